//! The ways in which a model grows. Most leave its scores as they are.

use itertools::Itertools;

use super::inputs::Input;
use crate::model::edit::{drop_unread_calibrators, on_knots, resize_axis, union_of_knots};
use crate::model::{Calibrator, Lattice, LinearTerm, Spec};

/// The most vertices that a lattice gains by taking on another's features.
const MOST_FUSED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Knot,
    Outline,
    Vertices,
    Axis,
    Curve,
    Term,
}

/// What a move shares with the same one in another round.
pub type Identity = (Kind, usize, usize);

#[derive(Clone, Debug)]
pub enum Move {
    /// One more knot for all calibrators of a feature.
    Knot { feature: usize, at: f64 },
    /// A calibrator's knots for all those of its feature. If there are none yet, it becomes a term.
    Outline { calibrator: Calibrator, rise: f64 },
    /// A longer axis.
    Vertices { lattice: usize, axis: usize, size: usize },
    /// One more axis, which reads the same curve as some other if it can.
    Axis { lattice: usize, calibrator: Calibrator },
    /// An axis gets a calibrator to itself.
    Curve { lattice: usize, axis: usize },
    /// One more lattice, which starts out with this `rise` along each axis.
    Term { calibrators: Vec<Calibrator>, rise: f64 },
}

impl Move {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Knot { .. } => Kind::Knot,
            Self::Vertices { .. } => Kind::Vertices,
            Self::Axis { .. } => Kind::Axis,
            Self::Curve { .. } => Kind::Curve,
            Self::Outline { .. } => Kind::Outline,
            Self::Term { .. } => Kind::Term,
        }
    }

    /// Whether both may well be after the same errors.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.kind() == other.kind()
            && matches!(self.kind(), Kind::Outline | Kind::Axis | Kind::Term)
    }

    pub fn identity(&self) -> Identity {
        let (first, second) = match *self {
            Self::Knot { feature, .. } => (feature, 0),
            Self::Vertices { lattice, axis, .. } | Self::Curve { lattice, axis } => (lattice, axis),
            Self::Axis { lattice, ref calibrator } => (lattice, calibrator.feature),
            Self::Outline { ref calibrator, .. } => (calibrator.feature, 0),
            Self::Term { ref calibrators, .. } => (calibrators.len(), 0),
        };
        (self.kind(), first, second)
    }

    pub fn apply(&self, spec: &mut Spec) {
        match *self {
            Self::Knot { feature, at } => add_knots(spec, feature, &[at]),
            Self::Outline { ref calibrator, rise } => {
                if spec.calibrators.iter().all(|each| each.feature != calibrator.feature) {
                    Self::Term { calibrators: vec![calibrator.clone()], rise }.apply(spec);
                }
                add_knots(spec, calibrator.feature, &calibrator.inputs);
            }
            Self::Vertices { lattice, axis, size } => {
                // The file would hold a copy for each size of axis anyway.
                Self::Curve { lattice, axis }.apply(spec);
                resize_axis(&mut spec.lattices[lattice], axis, size);
            }
            Self::Axis { lattice, ref calibrator } => {
                let index = spec.calibrators.iter().position(|each| each == calibrator);
                let index = index.unwrap_or_else(|| add(spec, calibrator));
                let lattice = &mut spec.lattices[lattice];
                lattice.calibrators.push(index);
                lattice.sizes.push(2);
                lattice.values = lattice.values.iter().flat_map(|&value| [value; 2]).collect();
            }
            Self::Curve { lattice, axis } => {
                let index = spec.lattices[lattice].calibrators[axis];
                if is_shared(spec, index) {
                    spec.lattices[lattice].calibrators[axis] =
                        add(spec, &spec.calibrators[index].clone());
                }
            }
            Self::Term { ref calibrators, rise } => {
                let calibrators = calibrators.iter().map(|each| add(spec, each)).collect_vec();
                let sizes = vec![2; calibrators.len()];
                let height = |vertex: u32| {
                    rise * (f64::from(vertex.count_ones()) - sizes.len() as f64 / 2.0)
                };
                let values = (0..1 << sizes.len()).map(height).collect();
                spec.lattices.push(Lattice { calibrators, sizes, values, weight: 1.0 });
            }
        }
    }
}

/// The model without one lattice, whose features the most similar other one takes on if it has room.
pub fn fuse(spec: &Spec, lattice: usize) -> Option<Spec> {
    let mut fused = spec.clone();
    let gone = fused.lattices.remove(lattice);
    let feature = |index: &usize| spec.calibrators[*index].feature;
    let lacking = |host: &Lattice| {
        let own = gone.calibrators.iter().unique_by(|index| feature(index));
        own.filter(|index| !host.calibrators.iter().map(feature).contains(&feature(index)))
            .collect_vec()
    };
    let growth = |host: &Lattice| (host.values.len() << lacking(host).len()) - host.values.len();
    let host = fused.lattices.iter().position_min_by_key(|host| growth(host))?;
    (growth(&fused.lattices[host]) <= MOST_FUSED).then_some(())?;
    for &index in lacking(&fused.lattices[host]) {
        Move::Axis { lattice: host, calibrator: spec.calibrators[index].clone() }.apply(&mut fused);
    }
    fused.bias += gone.values.iter().sum::<f64>() / gone.values.len() as f64;
    drop_unread_calibrators(&mut fused);
    Some(fused)
}

/// The same model, in which a lattice of two vertices is an additive term. That rounds once less.
pub fn tidy(spec: &Spec) -> Spec {
    let mut tidy = Spec { lattices: Vec::new(), ..spec.clone() };
    for lattice in &spec.lattices {
        match (&lattice.calibrators[..], &lattice.values[..]) {
            (&[calibrator], &[low, high]) if !is_shared(spec, calibrator) => {
                tidy.linear.push(LinearTerm { calibrator, weight: high - low });
                tidy.bias += low;
            }
            _ => tidy.lattices.push(lattice.clone()),
        }
    }
    tidy
}

/// Whether the model has no more than one lattice, which reads no feature twice.
pub fn is_one_table(spec: &Spec) -> bool {
    let axes = spec.lattices.iter().flat_map(|lattice| &lattice.calibrators);
    spec.lattices.len() <= 1 && axes.map(|&each| spec.calibrators[each].feature).all_unique()
}

/// One flat look-up table in place of all the terms, with an even axis for each input that they read.
pub fn as_one_table(spec: &Spec, inputs: &[Input]) -> Spec {
    const VERTICES: usize = 5;
    let read = inputs.iter().filter(|input| input.knots_in(spec).is_some());
    let mut table = Spec { calibrators: Vec::new(), lattices: Vec::new(), ..spec.clone() };
    let calibrators = read.clone().map(|input| input.line(&table)).collect();
    Move::Term { calibrators, rise: 0.0 }.apply(&mut table);
    for (axis, input) in read.enumerate() {
        resize_axis(&mut table.lattices[0], axis, input.most_vertices().clamp(2, VERTICES));
    }
    table
}

/// Whether several axes read a calibrator.
pub fn is_shared(spec: &Spec, calibrator: usize) -> bool {
    let axes = spec.lattices.iter().flat_map(|lattice| &lattice.calibrators);
    axes.filter(|&&each| each == calibrator).count() > 1
}

fn add_knots(spec: &mut Spec, feature: usize, knots: &[f64]) {
    for calibrator in spec.calibrators.iter_mut().filter(|each| each.feature == feature) {
        *calibrator = on_knots(calibrator, &union_of_knots([&calibrator.inputs[..], knots]));
    }
}

/// Adds a calibrator, on the knots that its feature now has.
fn add(spec: &mut Spec, calibrator: &Calibrator) -> usize {
    let first = spec.calibrators.iter().find(|each| each.feature == calibrator.feature);
    spec.calibrators.push(on_knots(calibrator, &first.unwrap_or(calibrator).inputs));
    spec.calibrators.len() - 1
}
