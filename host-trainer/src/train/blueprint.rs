//! The untrained model, and the lattices that can be added to it.

use foldhash::HashMap;
use itertools::Itertools;

use super::engine::{FitGrid, Sample};
use super::job::Job;
use super::loss::Objective;
use super::options::Sharing;
use super::random::Random;
use super::{limits, softmax};
use crate::error::ensure;
use crate::model::{Calibrator, Curve, Direction, Lattice, LinearTerm, Shape, Spec};
use crate::task::Outcome;
use crate::{Result, enforce};

/// The axes of one lattice, as indices into [`Blueprint::grids`].
pub type Group = Vec<usize>;

/// All that is decided about a model before its lattices are chosen.
#[derive(Clone)]
pub struct Blueprint {
    /// Each output's features, constraints, link and bias, and no terms.
    pub blanks: Vec<Spec>,
    /// The grid of each feature that varies.
    pub grids: Vec<FitGrid>,
    /// The vertices along each feature's axes.
    pub axis_sizes: Vec<usize>,
    /// The most calibrators that an output's lattices have for one feature.
    pub most_calibrators: usize,
}

impl Blueprint {
    /// For a new model on the grids of this sample.
    pub fn new(job: &Job, sample: &Sample) -> Self {
        let (Job { options, settings, .. }, objective) = (job, sample.objective);
        let mut blank = job.model.clone();
        blank.bias = objective.units.centre;
        blank.interpolation = options.interpolation.unwrap_or_default();
        blank.output.link = objective.loss.link();
        blank.output.calibrator =
            options.output_knots.map(|knots| identity(knots, objective, &sample.outcomes));
        let shares = options.calibrators == Some(Sharing::Shared);
        Self {
            blanks: if objective.outputs > 1 { classes(&blank, job, sample) } else { vec![blank] },
            grids: sample.positions.grids.clone(),
            axis_sizes: settings
                .iter()
                .map(|each| each.axis_size.or(options.axis_size).unwrap_or(2))
                .collect(),
            most_calibrators: if shares { 1 } else { usize::MAX },
        }
    }

    /// The same, for a model on other grids.
    pub fn on_grids(&self, grids: Vec<FitGrid>) -> Self {
        Self { grids, blanks: self.blanks.clone(), axis_sizes: self.axis_sizes.clone(), ..*self }
    }

    /// The same, for the smallest lattices that can show which features interact.
    pub fn for_probing(&self) -> Self {
        let plain = |blank: &Spec| {
            let (constraints, interpolation) = Default::default();
            Spec { constraints, interpolation, ..blank.clone() }
        };
        Self {
            blanks: self.blanks.iter().map(plain).collect(),
            grids: self.grids.clone(),
            axis_sizes: vec![2; self.axis_sizes.len()],
            most_calibrators: 1,
        }
    }

    /// For each output, a model of one flat curve for each feature.
    pub fn additive(&self) -> Vec<Spec> {
        let mut specs = self.blanks.clone();
        for spec in &mut specs {
            for grid in &self.grids {
                spec.linear.push(LinearTerm { calibrator: spec.calibrators.len(), weight: 1.0 });
                spec.calibrators.push(calibrator(grid, vec![0.0; grid.missing_slot()], 0.0));
            }
        }
        specs
    }

    /// Gives every output the same lattices.
    pub fn add_lattices(
        &self,
        specs: Vec<Spec>,
        groups: &[Group],
        random: &mut Random,
    ) -> Result<Vec<Spec>> {
        self.add_own_lattices(specs, &vec![groups.to_vec(); self.blanks.len()], random)
    }

    /// Gives each output its first lattices. They are zero everywhere, and so change no score.
    ///
    /// A feature that the model already reads keeps its knots. Outputs share their first calibrator
    /// of a feature, and their second, and so on, unless their directions differ.
    pub fn add_own_lattices(
        &self,
        mut specs: Vec<Spec>,
        groups: &[Vec<Group>],
        random: &mut Random,
    ) -> Result<Vec<Spec>> {
        let mut ramps = HashMap::default();
        for (spec, groups) in specs.iter_mut().zip(groups) {
            self.check(spec, groups)?;
            let current = |grid: &FitGrid| {
                let first = spec.calibrators.iter().find(|each| each.feature == grid.feature);
                first.map_or_else(|| grid.clone(), |each| FitGrid::of(spec, each))
            };
            let grids: Vec<FitGrid> = self.grids.iter().map(current).collect();
            // For each column, the calibrator of each of its axes so far.
            let mut axes = vec![Vec::new(); grids.len()];
            for group in groups {
                let sizes = self.sizes(group);
                let mut calibrators = Vec::new();
                for (&column, &size) in group.iter().zip(&sizes) {
                    let (grid, uses) = (&grids[column], axes[column].len());
                    let index = if uses < self.most_calibrators {
                        let is_focused = self.most_calibrators > 1 && size == 2 && groups.len() > 1;
                        let direction = spec.features[grid.feature].monotonic;
                        let known = ramps.entry((column, uses, direction.map(|way| way as u8)));
                        let ramp =
                            known.or_insert_with(|| ramp(grid, direction, is_focused, random));
                        spec.calibrators.push(ramp.clone());
                        spec.calibrators.len() - 1
                    } else {
                        axes[column][uses - self.most_calibrators]
                    };
                    axes[column].push(index);
                    calibrators.push(index);
                }
                let values = vec![0.0; sizes.iter().product()];
                spec.lattices.push(Lattice { calibrators, sizes, values, weight: 1.0 });
            }
            enforce::restrict(spec)?;
        }
        Ok(specs)
    }

    pub fn sizes(&self, group: &Group) -> Vec<usize> {
        group.iter().map(|&index| self.axis_sizes[self.grids[index].feature]).collect()
    }

    /// Whether a lattice has at most four times the vertices of a cube of so many axes.
    pub fn is_small(&self, group: &Group, axes: usize) -> bool {
        Shape(&self.sizes(group)).vertex_count() <= 4 << axes
    }

    /// Refuses so many lattices of so many axes if no choice of their features would fit in a file.
    pub fn check_request(&self, lattices: usize, axes: usize) -> Result<()> {
        let size = |&index: &usize| self.axis_sizes[self.grids[index].feature];
        let smallest: Group = (0..self.grids.len()).sorted_by_key(size).take(axes).collect();
        self.check(&self.additive()[0], &vec![smallest; lattices])
    }

    /// Refuses lattices that no file could hold, before they are allocated.
    fn check(&self, spec: &Spec, groups: &[Group]) -> Result<()> {
        let counts = groups.iter().map(|group| Shape(&self.sizes(group)).vertex_count());
        let vertices =
            counts.fold(0, u128::saturating_add).saturating_mul(self.blanks.len() as u128);
        let most = limits::VERTICES;
        ensure!(
            vertices <= most as u128,
            "the lattices would have {vertices} vertices, but the limit is {most}"
        );
        let (axes, most) = (
            spec.calibrators.len() + groups.iter().map(Vec::len).sum::<usize>(),
            limits::CALIBRATORS,
        );
        ensure!(
            self.most_calibrators == 1 || axes <= most,
            "the lattices would have {axes} calibrators, but the limit is {most}; try shared calibrators"
        );
        Ok(())
    }
}

/// Each class's blank model, with its own directions and its share of the rows.
fn classes(blank: &Spec, job: &Job, sample: &Sample) -> Vec<Spec> {
    let prior = softmax::prior(&sample.outcomes, sample.objective.outputs);
    let class = |(bias, directions): (f32, &Vec<Option<Direction>>)| {
        let mut spec = Spec { bias: bias.into(), ..blank.clone() };
        spec.features.iter_mut().zip(directions).for_each(|(each, own)| each.monotonic = *own);
        spec
    };
    prior.into_iter().zip(&job.directions).map(class).collect()
}

/// An output calibrator that changes nothing yet, over the range that scores are likely to take.
fn identity(knots: usize, objective: Objective, outcomes: &[Outcome]) -> Curve {
    let targets = outcomes.iter().map(|each| each.target);
    let wild = objective.wild_from(targets.clone().map(f32::abs));
    let targets = targets.filter(|target| !objective.is_robust() || target.abs() <= wild);
    let widen = |(low, high), y: f32| (y.min(low), y.max(high));
    let (low, high) =
        if objective.scales_targets() { targets.fold((-1.0, 1.0), widen) } else { (-8.0, 8.0) };
    let at = |knot| objective.units.restore(low + (high - low) * knot as f32 / (knots - 1) as f32);
    let inputs: Vec<f64> = (0..knots).map(at).collect();
    Curve { outputs: inputs.clone(), inputs }
}

/// The first outputs of an axis. A focused one rises steeply at a random place, so that each
/// lattice starts out on a different part of the feature's range.
fn ramp(
    grid: &FitGrid,
    direction: Option<Direction>,
    is_focused: bool,
    random: &mut Random,
) -> Calibrator {
    if !grid.is_numeric() {
        let output = |_| f64::from(0.5 + 0.2 * random.normal()).clamp(0.0, 1.0);
        return calibrator(grid, (0..grid.categories).map(output).collect(), 0.5);
    }
    let (slope, centre) = if is_focused {
        (random.between(2.0, 6.0), random.between(0.15, 0.85))
    } else {
        (1.0, 0.5)
    };
    let slope = f64::from(slope) * direction.map_or(1.0, Direction::sign);
    let last = (grid.knots.len() - 1) as f64;
    let output = |knot| (0.5 + slope * (knot as f64 / last - f64::from(centre))).clamp(0.0, 1.0);
    calibrator(grid, (0..grid.knots.len()).map(output).collect(), 0.5)
}

fn calibrator(grid: &FitGrid, outputs: Vec<f64>, unordered: f64) -> Calibrator {
    Calibrator {
        feature: grid.feature,
        inputs: grid.knots.iter().copied().map_into().collect(),
        outputs,
        missing: unordered,
        special: vec![unordered; grid.special.len()],
    }
}
