//! Removes the calibrators of lattices' axes. The axes that read one either go, or read another
//! calibrator of the same grid.
//!
//! Both are one move. A cube is linear along each axis, so its vertices can take up any straight
//! line from the new calibrator to the old. Without a new one, that line is level.

use itertools::Itertools;

use super::Cut;
use super::knots::KnotCuts;
use super::terms::TermCuts;
use crate::model::{Calibrator, Constraint, Interpolation, Lattice, Spec, feature_index};
use crate::train::engine::{are_axes, slots};

// A harm is measured before the refit, which makes up for less of it than it does for a whole term.
const DROP_FACTOR: f64 = 2.0;
const SHARE_FACTOR: f64 = 4.0;
/// Keeps the pairs of a very large ensemble affordable.
const MOST_DONORS: usize = 64;

/// The kinds of cut that the options leave open.
#[derive(Clone, Copy)]
pub struct Freedom {
    /// The axes that a lattice must keep.
    pub least_axes: usize,
    /// Whether axes may come to share a calibrator.
    pub shares: bool,
}

/// The calibrators of one output.
pub struct CurveCuts<'a> {
    spec: &'a Spec,
    least_axes: usize,
    curves: Vec<Curve>,
    /// The calibrators that have gone, in order.
    gone: Vec<Swap>,
}

struct Curve {
    outputs: Vec<f64>,
    /// How the loss hangs on each output.
    leverage: Vec<f64>,
    /// What could take its place, the least harmful first.
    stand_ins: Vec<StandIn>,
}

/// A calibrator, and what takes its place.
pub type Swap = (usize, StandIn);

/// What takes a calibrator's place.
#[derive(Clone, Copy)]
pub struct StandIn {
    /// `None` if the axes go.
    donor: Option<usize>,
    /// The places along the old axis that the two ends of the new one stand for.
    ends: [f64; 2],
    harm: f64,
}

impl<'a> CurveCuts<'a> {
    pub fn new(spec: &'a Spec, leverage: &[Vec<f64>], freedom: Freedom) -> Self {
        let curve = |(calibrator, leverage): (&Calibrator, &Vec<f64>)| Curve {
            outputs: slots(calibrator).collect(),
            leverage: leverage.clone(),
            stand_ins: Vec::new(),
        };
        let mut curves = spec.calibrators.iter().zip(leverage).map(curve).collect_vec();
        let plain = are_plain(spec).into_iter().positions(|is_plain| is_plain).collect_vec();
        for &own in &plain {
            let Calibrator { feature, inputs, .. } = &spec.calibrators[own];
            let is_donor = |&other: &usize| {
                let theirs = &spec.calibrators[other];
                freedom.shares
                    && other != own
                    && theirs.feature == *feature
                    && theirs.inputs == *inputs
            };
            let donors = plain.iter().copied().filter(is_donor).take(MOST_DONORS).map(Some);
            curves[own].stand_ins = StandIn::ranked(spec, &curves, own, donors.chain([None]));
        }
        Self { spec, least_axes: freedom.least_axes, curves, gone: Vec::new() }
    }

    pub fn cheapest(&self, terms: &TermCuts, knots: &KnotCuts, needed: f64) -> Option<Cut<Swap>> {
        let axis_worths = terms.axis_worths(self.least_axes);
        let read = self.curves.iter().enumerate().filter(|entry| terms.reads(entry.0));
        let cuts = read.flat_map(|(index, Curve { stand_ins, .. })| {
            let worth = terms.calibrator_worth(index, knots);
            let cut =
                move |each: &StandIn, worth| Cut { part: (index, *each), harm: each.harm, worth };
            let shared = stand_ins.iter().find(|each| each.donor.is_some_and(|c| terms.reads(c)));
            let dropped =
                stand_ins.iter().find(|each| each.donor.is_none()).zip(axis_worths[index]);
            [shared.map(|it| cut(it, worth)), dropped.map(|(it, axes)| cut(it, worth + axes))]
        });
        Cut::cheapest(needed, cuts.flatten())
    }

    pub fn remove(&mut self, (index, stand_in): Swap, terms: &mut TermCuts, knots: &mut KnotCuts) {
        self.gone.push((index, stand_in));
        let Some(donor) = stand_in.donor else { return terms.drop_axes(index, knots) };
        let gain = (stand_in.ends[1] - stand_in.ends[0]).powi(2);
        let added = self.curves[index].leverage.iter().map(|each| gain * each).collect_vec();
        self.curves[donor].leverage.iter_mut().zip(&added).for_each(|(own, more)| *own += more);
        let donors = self.curves[donor].stand_ins.iter().map(|each| each.donor);
        self.curves[donor].stand_ins = StandIn::ranked(self.spec, &self.curves, donor, donors);
        terms.redirect(index, donor, &added, knots);
    }

    pub fn finish(self) -> Vec<Swap> {
        self.gone
    }
}

/// Whether each calibrator is read only by axes of two vertices, and no claim rests on it.
fn are_plain(spec: &Spec) -> Vec<bool> {
    let mut is_plain = are_axes(spec);
    let axes = spec.lattices.iter().flat_map(|each| each.calibrators.iter().zip(&each.sizes));
    axes.filter(|axis| *axis.1 != 2).for_each(|axis| is_plain[*axis.0] = false);
    spec.linear.iter().for_each(|term| is_plain[term.calibrator] = false);
    let claimed = spec.constraints.iter().flat_map(Constraint::features);
    let claimed = claimed.filter_map(|name| feature_index(&spec.features, name).ok()).collect_vec();
    for (is_plain, calibrator) in is_plain.iter_mut().zip(&spec.calibrators) {
        *is_plain &= !claimed.contains(&calibrator.feature);
    }
    is_plain
}

impl StandIn {
    fn ranked(
        spec: &Spec,
        curves: &[Curve],
        own: usize,
        donors: impl Iterator<Item = Option<usize>>,
    ) -> Vec<Self> {
        let all = donors.map(|donor| Self::fit(spec, curves, own, donor));
        all.sorted_by(|a, b| a.harm.total_cmp(&b.harm)).collect()
    }

    /// The line of least squares, held within the old axis so that every order of vertices is kept.
    fn fit(spec: &Spec, curves: &[Curve], own: usize, donor: Option<usize>) -> Self {
        let Curve { outputs, leverage, .. } = &curves[own];
        let inputs = &curves[donor.unwrap_or(own)].outputs;
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            itertools::izip!(inputs, outputs, leverage).map(|(&x, &y, w)| w * term(x, y)).sum()
        };
        let total = sum(&|_, _| 1.0).max(f64::MIN_POSITIVE);
        let (mean_x, mean_y) = (sum(&|x, _| x) / total, sum(&|_, y| y) / total);
        let ends = match (donor, spec.interpolation) {
            (None, _) => [mean_y; 2],
            // A simplex lattice bends where two axes tie, and that must stay where it is.
            (Some(_), Interpolation::Simplex) => [0.0, 1.0],
            (Some(_), Interpolation::Multilinear) => {
                let variance = sum(&|x, _| (x - mean_x).powi(2)).max(f64::MIN_POSITIVE);
                let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / variance;
                let is_free = spec.features[spec.calibrators[own].feature].monotonic.is_none();
                let slope = if is_free { slope } else { slope.max(0.0) };
                [0.0, 1.0].map(|x| mean_y + slope * (x - mean_x))
            }
        };
        let [low, high] = ends.map(|end| end.clamp(0.0, 1.0));
        let error = sum(&|x, y| (low + x * (high - low) - y).powi(2));
        let factor = if donor.is_some() { SHARE_FACTOR } else { DROP_FACTOR };
        Self { donor, ends: [low, high], harm: factor * error }
    }

    fn apply(self, lattice: &mut Lattice, axis: usize) {
        let stride = lattice.shape().stride(axis);
        let ends = &self.ends[..if self.donor.is_some() { 2 } else { 1 }];
        let slabs = lattice.values.chunks(2 * stride).cartesian_product(ends);
        let faces = slabs.flat_map(|(slab, t)| {
            slab.iter().zip(&slab[stride..]).map(move |(low, high)| (1.0 - t) * low + t * high)
        });
        lattice.values = faces.collect();
        if let Some(donor) = self.donor {
            lattice.calibrators[axis] = donor;
        } else {
            lattice.calibrators.remove(axis);
            lattice.sizes.remove(axis);
        }
    }
}

/// Leaves the calibrators that have gone unread.
pub fn apply(spec: &mut Spec, gone: &[Swap]) {
    for lattice in &mut spec.lattices {
        for (calibrator, stand_in) in gone {
            while let Some(axis) = lattice.calibrators.iter().position(|c| c == calibrator) {
                stand_in.apply(lattice, axis);
            }
        }
    }
}
