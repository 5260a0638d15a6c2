//! The loop of a fit: deal a batch, take a step.
//!
//! A step is too short to share among threads. So a long fit runs several replicas of the model,
//! each on its own batches, and every so many steps they meet at their mean.

use itertools::Itertools;
use rayon::prelude::*;

use super::adam::Adam;
use super::lanes::Buffer;
use super::packing::Packing;
use super::pass::{CHUNK, Noise, Pass, Scores};
use super::{Examples, FitGrid, Outputs, Sample, Settings};
use crate::enforce::Projection;
use crate::error::ensure;
use crate::model::Spec;
use crate::train::loss::{Objective, Units};
use crate::train::random::Random;
use crate::{Error, Result};

const WARM_UP_STEPS: f32 = 20.0;
/// Shape constraints work on a [`Spec`], which takes longer to unpack than a step does.
const STEPS_PER_PROJECTION: usize = 4;
/// The steps between meetings, for replicas that share their rows.
const STEPS_APART: usize = 32;

/// Fits a model to some of the rows, starting from the values that it has.
pub fn fit(
    model: &mut dyn Outputs,
    examples: Examples,
    rows: &[u32],
    settings: &Settings,
) -> Result<()> {
    let positions = &*examples.positions.for_model(model);
    let examples = Examples { positions, ..examples };
    let setup = Setup::new(model.specs(), &positions.grids, examples.objective, settings)?;
    let mut replicas = setup.replicas(model.specs());
    let mut decks = replicas.iter_mut().map(|each| each.deck(examples, rows)).collect_vec();
    let apart = if replicas.len() > 1 { STEPS_APART } else { settings.steps.max(1) };
    for done in (0..settings.steps).step_by(apart) {
        let steps = apart.min(settings.steps - done);
        let runs = replicas.par_iter_mut().zip(&mut decks);
        runs.try_for_each(|(replica, deck)| replica.run(examples, deck, steps))?;
        meet(&mut replicas, |adam| &mut adam.parameters);
    }
    setup.finish(replicas, model.specs_mut())
}

/// Fits a model to more rows than are held at once, in at least `count` samples of equal length.
///
/// `draw` makes the sample of an index, on the grids that it is given.
pub fn fit_in_parts(
    model: &mut dyn Outputs,
    objective: Objective,
    count: usize,
    draw: impl Fn(usize, Vec<FitGrid>) -> Sample + Sync,
    settings: &Settings,
) -> Result<()> {
    let grids = FitGrid::all(model);
    let setup = Setup::new(model.specs(), &grids, objective, settings)?;
    let mut replicas = setup.replicas(model.specs());
    let rounds = count.div_ceil(settings.replicas);
    for round in 0..rounds {
        replicas.par_iter_mut().enumerate().try_for_each(|(number, replica)| {
            let sample = draw(round * settings.replicas + number, grids.clone());
            let mut deck = replica.deck(sample.examples(), &sample.all_rows());
            let steps = (settings.steps - replica.step) / (rounds - round);
            replica.run(sample.examples(), &mut deck, steps)
        })?;
        meet(&mut replicas, |adam| &mut adam.parameters);
    }
    setup.finish(replicas, model.specs_mut())
}

/// Moves a buffer of each replica to their mean. Every entry is summed in the same order, so an
/// order that all of them keep is kept.
fn meet(replicas: &mut [Replica], buffer: impl for<'a> Fn(&'a mut Adam) -> &'a mut Buffer) {
    let share = 1.0 / replicas.len() as f32;
    let [first, others @ ..] = replicas else { return };
    let mean = buffer(&mut first.adam).as_flattened_mut();
    for other in &mut *others {
        let values = buffer(&mut other.adam).as_flattened();
        mean.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }
    mean.iter_mut().for_each(|sum| *sum *= share);
    for other in others {
        buffer(&mut other.adam).as_flattened_mut().copy_from_slice(mean);
    }
}

/// What the replicas of a fit share.
struct Setup<'a> {
    packing: Packing,
    grids: &'a [FitGrid],
    settings: &'a Settings<'a>,
    held: Vec<bool>,
    /// For each output that has shape constraints.
    projections: Vec<(usize, Projection)>,
}

impl<'a> Setup<'a> {
    fn new(
        specs: &[Spec],
        grids: &'a [FitGrid],
        objective: Objective,
        settings: &'a Settings,
    ) -> Result<Self> {
        let mut held = vec![false; specs.iter().map(|spec| spec.calibrators.len()).sum()];
        settings.held.iter().for_each(|&calibrator| held[calibrator] = true);
        let scale = objective.units.scale * f64::from(settings.stride);
        let packing = Packing::new(specs, grids, Units { scale, ..objective.units });
        let mut projections = Vec::new();
        for (output, spec) in specs.iter().enumerate() {
            projections.extend(Projection::of_shapes(spec)?.map(|projection| (output, projection)));
        }
        Ok(Self { packing, grids, settings, held, projections })
    }

    fn replicas(&self, specs: &[Spec]) -> Vec<Replica<'_>> {
        let Self { packing, grids, settings, held, .. } = self;
        let replica = |number: u64| {
            let mut random = Random::new(settings.seed ^ number << 56);
            let smoothing = settings.smoothing;
            Replica {
                setup: self,
                specs: specs.to_vec(),
                adam: Adam::new(packing, grids, settings, held, packing.pack(specs)),
                noise: Noise::new(smoothing.dropout, smoothing.jitter, &mut random),
                random,
                step: 0,
                dispersion: 0.0,
            }
        };
        (0..settings.replicas as u64).map(replica).collect()
    }

    fn finish(&self, mut replicas: Vec<Replica>, specs: &mut [Spec]) -> Result<()> {
        meet(&mut replicas, |adam| &mut adam.average);
        let Replica { adam, dispersion, .. } = replicas.swap_remove(0);
        let parameters = adam.finish();
        ensure!(
            dispersion.is_finite() && parameters.as_flattened().iter().all(|x| x.is_finite()),
            "training diverged; try a smaller `rate`"
        );
        self.packing.unpack(&parameters, &self.held, specs);
        Ok(())
    }
}

/// One copy of the model, on its way.
struct Replica<'a> {
    setup: &'a Setup<'a>,
    /// Where it is unpacked for a projection.
    specs: Vec<Spec>,
    adam: Adam<'a>,
    noise: Noise,
    random: Random,
    step: usize,
    dispersion: f32,
}

impl Replica<'_> {
    fn deck(&mut self, examples: Examples, rows: &[u32]) -> Deck {
        Deck {
            evidence: self.setup.settings.total_rows.unwrap_or(rows.len()) as f32,
            rows: examples.objective.examples(rows, examples.outcomes, &mut self.random),
            arity: examples.objective.arity(),
            dealt: 0,
            random: self.random.fork(),
        }
    }

    fn run(&mut self, examples: Examples, deck: &mut Deck, steps: usize) -> Result<()> {
        if deck.rows.is_empty() {
            return Ok(());
        }
        let Setup { packing, settings, held, projections, .. } = self.setup;
        let mut pass = Pass::new(packing, examples.positions, &self.noise, self.random.fork());
        let mut gradient = packing.zeros();
        let mut batch = vec![0; settings.batch];
        let scale = 1.0 / settings.batch as f32;
        let mut scores = vec![[0.0; CHUNK]; packing.outputs.len()];
        let multiply = |scores: &mut [Scores], factor: f32| {
            scores.as_flattened_mut().iter_mut().for_each(|score| *score *= factor);
        };

        for step in self.step..self.step + steps {
            if step % 64 == 0 && settings.progress.is_cancelled() {
                return Err(Error::Interrupted);
            }
            deck.deal(&mut batch);
            let (parameters, mut fresh) = (&self.adam.parameters, 0.0);
            for rows in batch.as_chunks::<CHUNK>().0 {
                pass.forward(parameters, rows, &mut scores);
                multiply(&mut scores, settings.stride);
                fresh += scale * examples.differentiate(&mut scores, rows);
                multiply(&mut scores, scale * settings.stride);
                pass.backward(parameters, &mut scores, &mut gradient);
            }
            self.dispersion += (fresh - self.dispersion) * (1.0 / (step + 1) as f32).max(0.02);

            let [first, last] = settings.rates;
            let rate = first + (last - first) * step as f32 / settings.steps as f32;
            let warmth = ((step + 1) as f32 / WARM_UP_STEPS).min(1.0);
            self.adam.step(&mut gradient, rate * warmth, self.dispersion / deck.evidence);
            if !projections.is_empty() && step % STEPS_PER_PROJECTION == 0 {
                packing.unpack(&self.adam.parameters, held, &mut self.specs);
                projections.iter().for_each(|(output, each)| each.apply(&mut self.specs[*output]));
                self.adam.parameters = packing.pack(&self.specs);
            }
        }
        self.step += steps;
        Ok(())
    }
}

/// Deals out examples without replacement, and starts again when they run out.
struct Deck {
    rows: Vec<u32>,
    /// The number of rows that the penalties are weighed against.
    evidence: f32,
    /// The rows in one example.
    arity: usize,
    dealt: usize,
    random: Random,
}

impl Deck {
    fn deal(&mut self, batch: &mut [u32]) {
        let count = self.rows.len() / self.arity;
        for example in batch.chunks_exact_mut(self.arity) {
            let pick = self.dealt + self.random.below(count - self.dealt);
            for (member, row) in example.iter_mut().enumerate() {
                self.rows.swap(self.dealt * self.arity + member, pick * self.arity + member);
                *row = self.rows[self.dealt * self.arity + member];
            }
            self.dealt = if self.dealt + 1 == count { 0 } else { self.dealt + 1 };
        }
    }
}
