//! Fits the features one by one, and reads from the residuals which pairs interact.

use itertools::Itertools;
use rayon::prelude::*;

use super::blueprint::{Blueprint, Group};
use super::engine::{self, FitGrid, Sample, Settings};
use super::loss::Residual;
use super::options::SmoothingLevel;
use super::problem::Problem;
use super::random::Random;
use crate::Result;
use crate::model::{LossKind, Spec};

/// Past so many features, those that show no effect are left out.
const WIDE: usize = 64;
/// Categories past this share bins.
const MOST_BINS: usize = 32;
/// The work of all pairs' histograms is held to about so many rows in total.
const PAIR_ROWS: usize = 300_000_000;

/// Each training example's score under a quick additive fit.
pub fn additive_scores(
    problem: &Problem,
    blueprint: &Blueprint,
    random: &mut Random,
) -> Result<Vec<f32>> {
    let mut spec = Spec { constraints: vec![], ..blueprint.additive() };
    let settings = problem.settings(SmoothingLevel::Heavy.smoothing(), random.seed());
    let settings = Settings { steps: 600, rates: [0.03, 0.003], ..settings };
    engine::fit(&mut spec, problem.sample.examples(), &problem.rows, &settings)?;
    Ok(engine::predict(&spec, problem.sample.examples(), &problem.rows))
}

/// Each example's gradient and curvature at these scores, in units of the noise.
pub fn residuals(
    sample: &Sample,
    rows: &[u32],
    scores: &[f32],
    random: &mut Random,
) -> Vec<Residual> {
    let objective = sample.objective;
    let mut residuals = vec![(0.0, 0.0); rows.len()];
    for example in objective.examples(rows, &sample.outcomes, random).chunks(objective.arity()) {
        let (first, outcome) = (example[0] as usize, sample.outcomes[example[0] as usize]);
        let lead = scores[first] - example.get(1).map_or(0.0, |&worse| scores[worse as usize]);
        let (gradient, curvature) = objective.derivatives(lead, outcome);
        for (&row, sign) in example.iter().zip([1.0, -1.0]) {
            residuals[row as usize].0 += sign * outcome.weight * gradient;
            residuals[row as usize].1 += outcome.weight * curvature;
        }
    }
    if objective.loss != LossKind::Logistic {
        let total =
            |part: fn(&Residual) -> f32| residuals.iter().map(|r| f64::from(part(r))).sum::<f64>();
        let noise = (total(|r| r.0 * r.0) / total(|r| r.1).max(1e-30)).max(1e-12) as f32;
        residuals.iter_mut().for_each(|r| *r = (r.0 / noise, r.1 / noise));
    }
    residuals
}

/// The evidence that each two features interact.
pub struct Interactions {
    weights: Vec<Vec<f64>>,
}

impl Interactions {
    pub fn measure(sample: &Sample, residuals: &[Residual]) -> Self {
        let count = sample.positions.grids.len();
        let pairs: Vec<(usize, usize)> = (0..count).tuple_combinations().collect();
        let binned = Binned::new(sample, residuals, pairs.len());
        // Less most of what chance would gain.
        let evidence = |&(a, b): &_| {
            binned.gain(a, b).map(|(gain, chance)| gain - 0.7 * chance).sum::<f64>().max(0.0)
        };
        let evidence: Vec<f64> = pairs.par_iter().map(evidence).collect();
        let floor = 0.2 * evidence.iter().sum::<f64>() / pairs.len() as f64 + 1e-9;
        let mut weights = vec![vec![0.0; count]; count];
        for ((a, b), evidence) in pairs.into_iter().zip(evidence) {
            (weights[a][b], weights[b][a]) = (evidence + floor, evidence + floor);
        }
        Self { weights }
    }

    /// Lattices that each start from the strongest pair not yet much used, and add the features
    /// that interact most with those that they have.
    pub fn draw(&self, lattices: usize, axes: usize, random: &mut Random) -> Vec<Group> {
        let count = self.weights.len();
        let mut uses = vec![vec![0_u32; count]; count];
        let mut worth = self.weights.clone();
        let lattice = |_| {
            let pairs = (0..count).tuple_combinations::<(_, _)>();
            let best = pairs.max_by(|&(a, b), &(c, d)| worth[a][b].total_cmp(&worth[c][d]));
            let mut group = best.map_or(vec![0], |(a, b)| vec![a, b]);
            group.truncate(axes);
            while group.len() < axes.min(count) {
                let pull = |f: usize| group.iter().map(|&member| worth[f][member]).sum::<f64>();
                let others = (0..count).filter(|f| !group.contains(f));
                let noisy = others.map(|f| (f, pull(f) * f64::from(random.between(0.7, 1.0))));
                group.extend(noisy.max_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0));
            }
            for (&a, &b) in group.iter().cartesian_product(&group) {
                uses[a][b] += 1;
                let used = f64::from(1 + uses[a][b]);
                worth[a][b] = self.weights[a][b] / (used * used.sqrt());
            }
            group
        };
        (0..lattices).map(lattice).collect()
    }
}

/// Of many features, the columns that bear on the target, alone or in a pair. The best few
/// always pass.
pub fn screen(problem: &Problem, residuals: &[Residual], random: &mut Random) -> Vec<bool> {
    /// The deviations above chance that a feature needs. A pair needs twice as many, being one of many.
    const EVIDENCE: f64 = 3.0;
    let Problem { sample, rows, .. } = problem;
    let count = sample.positions.grids.len();
    if count <= WIDE {
        return vec![true; count];
    }
    let alone =
        Binned::new(sample, &self::residuals(sample, rows, &vec![0.0; rows.len()], random), count);
    let paired = Binned::new(sample, residuals, count * count / 2);
    let best_pairs = |a: usize| {
        (a + 1..count)
            .map(|b| (b, paired.deviations(a, b) / 2.0))
            .filter(|pair| pair.1 > EVIDENCE)
            .collect()
    };
    let mut evidence: Vec<f64> =
        (0..count).map(|column| alone.deviations(column, column)).collect();
    for (a, pairs) in
        (0..count).into_par_iter().map(best_pairs).collect::<Vec<Vec<_>>>().into_iter().enumerate()
    {
        for (b, strength) in pairs {
            (evidence[a], evidence[b]) = (evidence[a].max(strength), evidence[b].max(strength));
        }
    }
    let mut passes: Vec<bool> = evidence.iter().map(|&strength| strength > EVIDENCE).collect();
    let ranked = (0..count).sorted_by(|&a, &b| evidence[b].total_cmp(&evidence[a]));
    ranked.take(WIDE / 2).for_each(|column| passes[column] = true);
    passes
}

/// Residuals, with each of their rows' features in a few bins.
struct Binned {
    columns: Vec<Vec<u8>>,
    residuals: Vec<Residual>,
    prior: f64,
}

impl Binned {
    /// Thins the rows so that so many histograms stay affordable.
    fn new(sample: &Sample, residuals: &[Residual], histograms: usize) -> Self {
        let stride = residuals.len().saturating_mul(histograms).div_ceil(PAIR_ROWS).max(1);
        let residuals: Vec<Residual> = residuals.iter().copied().step_by(stride).collect();
        let numeric_bins = if residuals.len() > 8000 { 12 } else { 5 };
        let column = |(column, grid): (usize, &FitGrid)| {
            let knots = grid.knots.len();
            let bin = |position: f32| match grid.is_ordered(position) {
                true if knots > numeric_bins => {
                    (position * numeric_bins as f32 / knots as f32) as usize
                }
                true => position.round() as usize,
                false => (position as usize - knots + knots.min(numeric_bins)) % MOST_BINS,
            } as u8;
            sample.positions.column(column).step_by(stride).take(residuals.len()).map(bin).collect()
        };
        let curvature =
            residuals.iter().map(|r| f64::from(r.1)).sum::<f64>() / residuals.len() as f64;
        let columns = sample.positions.grids.par_iter().enumerate().map(column).collect();
        Self { columns, residuals, prior: 10.0 * curvature }
    }

    /// For each cell of a pair's histogram, what a constant there would gain, and what it would
    /// by chance.
    fn gain(&self, a: usize, b: usize) -> impl Iterator<Item = (f64, f64)> {
        let mut cells = vec![(0.0_f32, 0.0_f32); MOST_BINS * MOST_BINS];
        for ((&a, &b), residual) in
            self.columns[a].iter().zip(&self.columns[b]).zip(&self.residuals)
        {
            let cell = &mut cells[usize::from(a) * MOST_BINS + usize::from(b)];
            *cell = (cell.0 + residual.0, cell.1 + residual.1);
        }
        let cells = cells
            .into_iter()
            .filter(|cell| cell.1 > 0.0)
            .map(|(g, h)| (f64::from(g), f64::from(h)));
        cells.map(|(g, h)| (g * g / (h + self.prior), h / (h + self.prior)))
    }

    /// By how many standard deviations a pair gains more than chance would.
    fn deviations(&self, a: usize, b: usize) -> f64 {
        let (excess, variance) =
            self.gain(a, b).fold((0.0, 1.0), |(excess, variance), (gain, chance)| {
                (excess + gain - chance, variance + 2.0 * chance * chance)
            });
        excess / variance.sqrt()
    }
}
