//! Fits the features one by one, and reads from the residuals which pairs interact.

use itertools::Itertools;
use rayon::prelude::*;

use super::blueprint::Group;
use super::engine::{self, Examples, FitGrid, Outputs, Sample, Settings};
use super::loss::Residual;

use super::random::Random;
use crate::Result;
use crate::model::LossKind;

/// The deviations above chance that a feature needs. A pair needs twice as many, being one of many.
const EVIDENCE: f64 = 3.0;
/// Categories past this share bins.
const MOST_BINS: usize = 32;
/// The work of all pairs' histograms is held to about so many rows in total.
const PAIR_ROWS: usize = 300_000_000;

/// Fits a model quickly, without its constraints, and returns its score of every example.
pub fn fit(
    model: &mut dyn Outputs,
    sample: &Sample,
    rows: &[u32],
    settings: Settings,
) -> Result<Vec<f32>> {
    model.specs_mut().iter_mut().for_each(|spec| spec.constraints.clear());
    let positions = &*sample.positions.for_model(model);
    let examples = Examples { positions, ..sample.examples() };
    engine::fit(model, examples, rows, &Settings { steps: 600, rates: [0.03, 0.003], ..settings })?;
    Ok(engine::predict(model, examples, &sample.all_rows()))
}

/// Each example's gradient and curvature at these scores, in units of the noise; zero outside `rows`.
pub fn residuals(
    sample: &Sample,
    rows: &[u32],
    scores: &[f32],
    random: &mut Random,
) -> Vec<Residual> {
    let objective = sample.objective;
    let mut residuals = vec![(0.0, 0.0); scores.len()];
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

/// The same for each output.
pub fn all_residuals(
    sample: &Sample,
    rows: &[u32],
    scores: &[f32],
    random: &mut Random,
) -> Vec<Vec<Residual>> {
    let outputs = sample.objective.outputs;
    if outputs == 1 {
        return vec![residuals(sample, rows, scores, random)];
    }
    let mut residuals = vec![vec![(0.0, 0.0); scores.len() / outputs]; outputs];
    let all = sample.objective.weighted_derivatives(scores, &sample.outcomes);
    for row in rows.iter().map(|&row| row as usize) {
        residuals.iter_mut().zip(&all[row * outputs..]).for_each(|(own, each)| own[row] = *each);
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
            let gains = binned.cells(a, b).into_iter().map(|cell| binned.gain(&cell));
            gains.map(|(gain, chance)| gain - 0.7 * chance).sum::<f64>().max(0.0)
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

/// The pairs of columns that clearly interact in some output, the clearest first.
pub fn clear_pairs(sample: &Sample, residuals: &[Vec<Residual>]) -> Vec<[usize; 2]> {
    let count = sample.positions.grids.len();
    // The best of all pairs has a twist of about `4 ln(count)` by chance.
    let twist_bar =
        4.0 * libm::log(count as f64) + 2.0 * libm::log(residuals.len() as f64) + EVIDENCE;
    let in_output = |residuals: &Vec<Residual>| -> Vec<_> {
        let binned = Binned::new(sample, residuals, count * count / 2);
        let with = |a: usize| (a + 1..count).map(move |b| [a, b]);
        let pairs = (0..count).into_par_iter().flat_map_iter(with);
        let clarity = |[a, b]: [usize; 2]| {
            let cells = binned.cells(a, b);
            ([a, b], (binned.deviations(&cells) / (2.0 * EVIDENCE)).max(twist(&cells) / twist_bar))
        };
        pairs.map(clarity).filter(|pair| pair.1 > 1.0).collect()
    };
    let clear = residuals.iter().flat_map(in_output).sorted_by(|a, b| b.1.total_cmp(&a.1));
    clear.map(|pair| pair.0).unique().collect()
}

/// The columns that clearly bear on the target by themselves, and in any case the `least` best.
pub fn clear_columns(
    sample: &Sample,
    rows: &[u32],
    least: usize,
    random: &mut Random,
) -> Vec<usize> {
    let count = sample.positions.grids.len();
    let scores = sample.objective.constant(&sample.outcomes).repeat(rows.len());
    let residuals = all_residuals(sample, rows, &scores, random);
    let mut deviations = vec![0.0; count];
    for own in &residuals {
        let binned = Binned::new(sample, own, count);
        for (column, sum) in deviations.iter_mut().enumerate() {
            *sum +=
                binned.deviations(&binned.cells(column, column)) / (residuals.len() as f64).sqrt();
        }
    }
    let ranked =
        deviations.into_iter().enumerate().sorted_by(|a, b| b.1.total_cmp(&a.1)).enumerate();
    ranked
        .filter(|(place, each)| *place < least || each.1 > EVIDENCE)
        .map(|entry| entry.1.0)
        .collect()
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
        let stride = residuals
            .len()
            .saturating_mul(histograms * sample.objective.outputs.isqrt())
            .div_ceil(PAIR_ROWS)
            .max(1);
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

    /// The sums of gradient and curvature in each cell of a pair's histogram that has any, with its bins.
    fn cells(&self, a: usize, b: usize) -> Vec<Cell> {
        let mut sums = vec![(0.0_f32, 0.0_f32); MOST_BINS * MOST_BINS];
        for ((&a, &b), residual) in
            self.columns[a].iter().zip(&self.columns[b]).zip(&self.residuals)
        {
            let sum = &mut sums[usize::from(a) * MOST_BINS + usize::from(b)];
            *sum = (sum.0 + residual.0, sum.1 + residual.1);
        }
        let cell = |(index, (gradient, curvature)): (usize, (f32, f32))| Cell {
            bins: [index / MOST_BINS, index % MOST_BINS].map(|bin| bin as f64),
            gradient: gradient.into(),
            curvature: curvature.into(),
        };
        sums.into_iter().enumerate().filter(|entry| entry.1.1 > 0.0).map(cell).collect()
    }

    /// What a constant would gain in a cell, and what it would by chance.
    fn gain(&self, &Cell { gradient, curvature, .. }: &Cell) -> (f64, f64) {
        (gradient * gradient / (curvature + self.prior), curvature / (curvature + self.prior))
    }

    /// By how many standard deviations some cells gain more than chance would.
    fn deviations(&self, cells: &[Cell]) -> f64 {
        let gains = cells.iter().map(|cell| self.gain(cell));
        let (excess, variance) = gains.fold((0.0, 1.0), |(excess, variance), (gain, chance)| {
            (excess + gain - chance, variance + 2.0 * chance * chance)
        });
        excess / variance.sqrt()
    }
}

struct Cell {
    bins: [f64; 2],
    gradient: f64,
    curvature: f64,
}

/// The chi-squared that the product of a pair's features would gain. Being one number, it shows in
/// far fewer rows than a constant for each cell does.
fn twist(cells: &[Cell]) -> f64 {
    let sum = |term: &dyn Fn(&Cell) -> f64| cells.iter().map(term).sum::<f64>();
    let total = sum(&|cell| cell.curvature);
    let [a, b] = [0, 1].map(|axis| sum(&|cell| cell.curvature * cell.bins[axis]) / total);
    let product = |cell: &Cell| (cell.bins[0] - a) * (cell.bins[1] - b);
    sum(&|cell| cell.gradient * product(cell)).powi(2)
        / (1.0 + sum(&|cell| cell.curvature * product(cell).powi(2)))
}
