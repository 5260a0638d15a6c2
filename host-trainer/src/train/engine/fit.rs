//! The loop of a fit: deal a batch, share it among threads, take a step.

use rayon::prelude::*;

use super::adam::Adam;
use super::lanes::Buffer;
use super::layout::Layout;
use super::pass::{CHUNK, Noise, Pass};
use super::{Examples, Grid, Settings};
use crate::constraint::Projection;
use crate::error::ensure;
use crate::spec::Spec;
use crate::train::dataset::Sample;
use crate::train::loss::Objective;
use crate::train::random::Random;
use crate::{Error, Result};

const WARM_UP_STEPS: f32 = 20.0;
/// Shape constraints work on a [`Spec`], which takes longer to unpack than a step does.
const STEPS_PER_PROJECTION: usize = 4;
/// A batch is shared among threads in parts of at least this many rows.
const LEAST_SHARE: usize = 2 * CHUNK;
const MOST_SHARES: usize = 4;

/// One thread's part of each batch.
struct Share<'a> {
    pass: Pass<'a>,
    gradient: Buffer,
    dispersion: f32,
}

impl Share<'_> {
    fn accumulate(&mut self, parameters: &Buffer, examples: Examples, rows: &[u32], scale: f32) {
        self.dispersion = 0.0;
        for rows in rows.as_chunks::<CHUNK>().0 {
            let labels = rows.map(|row| examples.labels[row as usize]);
            let mut scores = self.pass.forward(parameters, rows);
            self.dispersion += scale * examples.objective.differentiate(&mut scores, &labels);
            self.pass.backward(parameters, scores.map(|pull| pull * scale), &mut self.gradient);
        }
    }
}

/// Deals out examples without replacement, and starts again when they run out.
struct Deck {
    rows: Vec<u32>,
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

/// Fits a model to some of the rows, starting from the values that it has.
pub fn fit(spec: &mut Spec, examples: Examples, rows: &[u32], settings: &Settings) -> Result<()> {
    let positions = &*examples.positions.for_model(spec);
    let layout = Layout::new(spec, &positions.grids, examples.objective.units);
    let mut fit = Fit::new(spec, &layout, &positions.grids, settings)?;
    fit.run(Examples { positions, ..examples }, rows, settings.steps)?;
    fit.finish()
}

/// Fits a model to more rows than are held at once, in `count` samples of equal length.
///
/// `draw` makes the sample of an index, on the grids that it is given.
pub fn fit_in_parts(
    spec: &mut Spec,
    objective: Objective,
    count: usize,
    mut draw: impl FnMut(usize, Vec<Grid>) -> Result<Sample>,
    settings: &Settings,
) -> Result<()> {
    let grids = Grid::all(spec);
    let layout = Layout::new(spec, &grids, objective.units);
    let mut fit = Fit::new(spec, &layout, &grids, settings)?;
    for part in 0..count {
        let sample = draw(part, grids.clone())?;
        let steps = (settings.steps - fit.step) / (count - part);
        fit.run(sample.examples(), &sample.all_rows(), steps)?;
    }
    fit.finish()
}

struct Fit<'a> {
    spec: &'a mut Spec,
    layout: &'a Layout,
    settings: &'a Settings<'a>,
    held: Vec<bool>,
    adam: Adam<'a>,
    projection: Option<Projection>,
    noise: Noise,
    random: Random,
    step: usize,
    dispersion: f32,
}

impl<'a> Fit<'a> {
    fn new(
        spec: &'a mut Spec,
        layout: &'a Layout,
        grids: &[Grid],
        settings: &'a Settings,
    ) -> Result<Self> {
        let mut random = Random::new(settings.seed);
        let mut held = vec![false; spec.calibrators.len()];
        settings.held.iter().for_each(|&calibrator| held[calibrator] = true);
        Ok(Self {
            adam: Adam::new(layout, grids, settings, &held, layout.pack(spec)),
            projection: (!spec.constraints.is_empty())
                .then(|| Projection::new(spec))
                .transpose()?,
            noise: Noise::new(settings.smoothing.dropout, settings.smoothing.jitter, &mut random),
            spec,
            layout,
            settings,
            held,
            random,
            step: 0,
            dispersion: 0.0,
        })
    }

    fn run(&mut self, examples: Examples, rows: &[u32], steps: usize) -> Result<()> {
        let Self { layout, settings, adam, random, .. } = self;
        let row_count = settings.total_rows.unwrap_or(rows.len()) as f32;
        let rows = examples.objective.examples(rows, examples.labels, random);
        if rows.is_empty() {
            return Ok(());
        }
        let mut deck =
            Deck { rows, arity: examples.objective.arity(), dealt: 0, random: random.fork() };
        let share_rows =
            LEAST_SHARE.max(settings.batch.div_ceil(MOST_SHARES).next_multiple_of(CHUNK));
        let share = |_| Share {
            pass: Pass::new(layout, examples.positions, &self.noise, random.fork()),
            gradient: layout.zeros(),
            dispersion: 0.0,
        };
        let mut shares: Vec<Share> = (0..settings.batch.div_ceil(share_rows)).map(share).collect();
        let mut batch = vec![0; settings.batch];
        let scale = 1.0 / settings.batch as f32;

        for step in self.step..self.step + steps {
            if step % 64 == 0 && settings.progress.is_cancelled() {
                return Err(Error::Interrupted);
            }
            deck.deal(&mut batch);
            let parts = shares.par_iter_mut().zip(batch.par_chunks(share_rows));
            parts.for_each(|(share, rows)| {
                share.accumulate(&adam.parameters, examples, rows, scale)
            });
            let fresh: f32 = shares.iter().map(|share| share.dispersion).sum();
            self.dispersion += (fresh - self.dispersion) * (1.0 / (step + 1) as f32).max(0.02);

            let [first, last] = settings.rates;
            let rate = first + (last - first) * step as f32 / settings.steps as f32;
            let warmth = ((step + 1) as f32 / WARM_UP_STEPS).min(1.0);
            let mut gradients: Vec<_> =
                shares.iter_mut().map(|share| &mut *share.gradient).collect();
            adam.step(&mut gradients, rate * warmth, self.dispersion / row_count);
            if let Some(projection) = &self.projection
                && step % STEPS_PER_PROJECTION == 0
            {
                layout.unpack(&adam.parameters, &self.held, self.spec);
                projection.apply(self.spec);
                adam.parameters = layout.pack(self.spec);
            }
        }
        self.step += steps;
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let parameters = self.adam.finish();
        ensure!(
            self.dispersion.is_finite() && parameters.as_flattened().iter().all(|x| x.is_finite()),
            "training diverged; try a smaller `rate`"
        );
        self.layout.unpack(&parameters, &self.held, self.spec);
        Ok(())
    }
}
