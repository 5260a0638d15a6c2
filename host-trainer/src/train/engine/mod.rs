//! The one training engine: mini-batch Adam on every table of a model at once.
//!
//! A fit leaves the model exactly monotone. Its result does not depend on the CPU or on the number
//! of threads.

mod adam;
mod cube;
mod fit;
pub mod lanes;
mod mesh;
mod outputs;
mod packing;
mod pass;
mod positions;
mod regularisers;
mod sample;
mod simplex;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use super::random::Random;
use crate::model::Spec;
pub use fit::{fit, fit_in_parts};
pub use outputs::{Outputs, are_axes, calibrators, originals};
use packing::Packing;
pub use packing::{slots, slots_mut};
pub use pass::CHUNK;
use pass::{Noise, Pass};
pub use positions::{FitGrid, Positions};
pub use regularisers::Regularisers;
pub use sample::{Examples, Sample};

/// Watches a run, and can stop it. Both methods are called from worker threads.
pub trait Progress: Sync {
    /// Says which stage is running, and the share of it that is done.
    fn update(&self, _stage: &str, _done: f64) {}

    /// Once this is true, training soon ends with [`Error::Interrupted`](crate::Error::Interrupted).
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl Progress for () {}

/// Penalties and noise. A penalty is a log-prior, so it fades as rows are added.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Smoothing {
    /// On the first differences of the calibrators that lattices read.
    pub slope: f32,
    /// On their second differences.
    pub bend: f32,
    /// On both differences of the additive terms.
    pub additive: f32,
    /// On the Euclidean norm of each lattice.
    pub lattice: f32,
    /// The chance that a row does without a lattice.
    pub dropout: f32,
    /// The deviation of the noise on each lattice's inputs.
    pub jitter: f32,
}

/// How to run one fit.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub steps: usize,
    /// Rows per step and replica; a multiple of [`CHUNK`].
    pub batch: usize,
    /// The copies of the model that take steps side by side. More than one lets threads help.
    pub replicas: usize,
    /// The step size after the warm-up, and at the end.
    pub rates: [f32; 2],
    /// The standard units that one unit of a term's parameters stands for. More of them lengthen
    /// its steps, and weaken its penalties.
    pub stride: f32,
    pub smoothing: Smoothing,
    /// For each feature, the knots after which its curves may jump.
    pub jumps: &'a [Vec<f32>],
    pub regularisers: &'a [Regularisers],
    /// How many rows' worth of evidence holds each parameter at its starting value.
    pub pull: f32,
    /// The calibrators that do not change.
    pub held: &'a [usize],
    /// Whether the bias and the output calibrator stay as they are.
    pub holds_head: bool,
    /// The rows that the penalties are weighed against, if more than this fit sees.
    pub total_rows: Option<usize>,
    pub seed: u64,
    pub progress: &'a dyn Progress,
}

/// The scores of some rows before the link, in standard units: row after row, one for each output.
pub fn predict(model: &dyn Outputs, examples: Examples, rows: &[u32]) -> Vec<f32> {
    const ROWS_PER_TASK: usize = 64 * CHUNK;
    let (positions, specs) = (&*examples.positions.for_model(model), model.specs());
    let packing = Packing::new(specs, &positions.grids, examples.objective.units);
    let (parameters, noise, width) = (packing.pack(specs), Noise::none(), specs.len());
    let mut scores = vec![0.0; rows.len() * width];
    let tasks = scores.par_chunks_mut(ROWS_PER_TASK * width).zip(rows.par_chunks(ROWS_PER_TASK));
    tasks.for_each(|(scores, rows)| {
        let mut pass = Pass::new(&packing, positions, &noise, Random::new(0));
        let mut by_output = vec![[0.0; CHUNK]; width];
        for (scores, rows) in scores.chunks_mut(CHUNK * width).zip(rows.chunks(CHUNK)) {
            pass.forward(&parameters, rows, &mut by_output);
            for (output, own) in by_output.iter().enumerate() {
                scores[output..]
                    .iter_mut()
                    .step_by(width)
                    .zip(own)
                    .for_each(|(to, from)| *to = *from);
            }
        }
    });
    scores
}

/// What the parts of a model do on some rows, in standard units.
pub struct Anatomy {
    /// The output of each lattice, then of each additive term, on each row.
    pub terms: Vec<Vec<f32>>,
    /// For each calibrator, the mean squared slope of the raw score in it, shared out among its slots.
    pub leverage: Vec<Vec<f64>>,
    /// One standard unit of the raw score.
    pub unit: f64,
}

pub fn dissect(spec: &Spec, examples: Examples, rows: &[u32]) -> Anatomy {
    let positions = &*examples.positions.for_model(spec);
    let packing = Packing::new(spec.specs(), &positions.grids, examples.objective.units);
    let (parameters, noise) = (packing.pack(spec.specs()), Noise::none());
    let mut pass = Pass::new(&packing, positions, &noise, Random::new(0));
    let mut terms = vec![Vec::new(); spec.lattices.len() + spec.linear.len()];
    let column = |each| positions.grids.iter().position(|grid| grid.serves(each)).unwrap_or(0);
    let columns: Vec<usize> = spec.calibrators.iter().map(column).collect();
    // A spare slot follows, so that every slot has a next one.
    let mut leverage: Vec<_> =
        columns.iter().map(|&column| vec![0.0; positions.grids[column].slots() + 1]).collect();
    for rows in rows.chunks(CHUNK) {
        pass.forward(&parameters, rows, &mut [[0.0; CHUNK]]);
        let (lattices, linear) = terms.split_at_mut(spec.lattices.len());
        for (lattice, outputs) in lattices.iter_mut().enumerate() {
            outputs.extend(&pass.term(lattice)[..rows.len()]);
        }
        for (term, outputs) in spec.linear.iter().zip(linear) {
            let [inputs, _] = pass.calibrator(term.calibrator);
            outputs
                .extend(inputs[..rows.len()].iter().map(|x| x * packing.linear[term.calibrator]));
        }
        for (calibrator, leverage) in leverage.iter_mut().enumerate() {
            for (&row, slope) in rows.iter().zip(pass.calibrator(calibrator)[1]) {
                let position = positions.row(row as usize)[columns[calibrator]];
                let (slot, square) = (position as usize, slope * slope);
                let high = square * (position - slot as f32);
                leverage[slot] += f64::from(square - high);
                leverage[slot + 1] += f64::from(high);
            }
        }
    }
    for (calibrator, leverage) in leverage.iter_mut().enumerate() {
        let divisor = rows.len() as f64 * packing.scale_of(calibrator).powi(2);
        leverage.pop();
        leverage.iter_mut().for_each(|each| *each /= divisor);
    }
    Anatomy { terms, leverage, unit: packing.raw_units.scale }
}
