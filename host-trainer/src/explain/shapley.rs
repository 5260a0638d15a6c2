//! Exact Shapley values of a whole model: the sum of those of its terms.

use itertools::Itertools;
use rayon::prelude::*;

use super::game::Players;
use super::multilinear::{corners, cost, shapley_tables};
use super::simplex::{Running, Walk};
use crate::Result;
use crate::data::Rows;
use crate::error::ensure;
use crate::file::ModelFile;
use crate::model::{Interpolation, Lattice, Spec};
use crate::score::raw_scores;

/// About a minute of work on one multilinear lattice. Sixteen axes of two vertices take 7e8.
const MOST_STEPS: f64 = 2e10;
/// The numbers that may be stored to make simplex lattices quick to explain.
const RUNNING_BUDGET: usize = 1 << 24;

/// Splits raw scores among the features, against the rows of a background.
///
/// A coalition of features is worth the mean raw score of the background's rows with those
/// features taken from the explained row.
#[derive(Debug)]
pub struct Explainer<'a> {
    file: &'a ModelFile,
    base: f64,
    /// The background's mean output of each additive term's calibrator.
    additive_means: Vec<f64>,
    lattices: Vec<(Players, Method)>,
}

#[derive(Debug)]
enum Method {
    Tables(Vec<f64>),
    Running(Running),
    RowByRow(Vec<Walk>),
}

/// Rows' raw scores, each split among the features.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The mean raw score of the background.
    pub base: f64,
    /// Row after row, one value for each feature. With `base` they add up to the raw score.
    pub contributions: Vec<f64>,
    /// The raw score of each row, as the saved model gives it.
    pub raw_scores: Vec<f64>,
}

impl<'a> Explainer<'a> {
    /// Prepares to explain against all the rows of `background`.
    pub fn new(file: &'a ModelFile, background: &Rows) -> Result<Self> {
        ensure!(!background.is_empty(), "the background has no rows");
        let (spec, count) = (file.spec(), background.len());
        let base = raw_scores(file, background)?.iter().sum::<f64>() / count as f64;
        let calibrated = (0..count).map(|row| spec.calibrate(&background.real_row(row, spec)));
        let mut additive_means = vec![0.0; spec.linear.len()];
        let calibrated = calibrated.inspect(|row| {
            let outputs = spec.linear.iter().map(|term| row[term.calibrator]);
            additive_means.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += output);
        });
        let players = spec.lattices.iter().map(|each| Players::new(spec, each)).collect_vec();
        let methods = match spec.interpolation {
            Interpolation::Multilinear => multilinear_methods(spec, &players, calibrated)?,
            Interpolation::Simplex => simplex_methods(spec, &players, &calibrated.collect_vec()),
        };
        additive_means.iter_mut().for_each(|sum| *sum /= count as f64);
        let lattices = players.into_iter().zip(methods).collect();
        Ok(Self { file, base, additive_means, lattices })
    }

    /// The mean raw score of the background.
    pub fn base(&self) -> f64 {
        self.base
    }

    /// Explains each row.
    pub fn explain(&self, rows: &Rows) -> Result<Explanation> {
        let spec = self.file.spec();
        let raw_scores = raw_scores(self.file, rows)?;
        let mut contributions = vec![0.0; rows.len() * rows.width];
        let each_row = contributions.par_chunks_mut(rows.width.max(1)).enumerate();
        each_row.for_each_init(Vec::new, |scratch, (row, values)| {
            self.add_terms(&spec.calibrate(&rows.real_row(row, spec)), values, scratch);
            share_rounding(values, raw_scores[row] - self.base);
        });
        Ok(Explanation { base: self.base, contributions, raw_scores })
    }

    fn add_terms(&self, calibrated: &[f64], values: &mut [f64], scratch: &mut Vec<(usize, f64)>) {
        let spec = self.file.spec();
        for (term, mean) in spec.linear.iter().zip(&self.additive_means) {
            let feature = spec.calibrators[term.calibrator].feature;
            values[feature] += term.weight * (calibrated[term.calibrator] - mean);
        }
        for (lattice, (players, method)) in spec.lattices.iter().zip(&self.lattices) {
            let own = &mut [0.0; monolattice::limits::MAX_AXES][..players.len()];
            let walk = || Walk::new(lattice, players, calibrated);
            match method {
                Method::Tables(tables) => {
                    corners(lattice, calibrated, scratch);
                    for &(vertex, weight) in &*scratch {
                        let entries = &tables[vertex * own.len()..];
                        own.iter_mut().zip(entries).for_each(|(sum, entry)| *sum += weight * entry);
                    }
                }
                Method::Running(running) => running.explain(&walk(), own),
                Method::RowByRow(background) => {
                    let (walk, share) = (walk(), 1.0 / background.len() as f64);
                    background
                        .iter()
                        .for_each(|row| walk.against(row, (lattice, players), share, own));
                }
            }
            players.features.iter().zip(own).for_each(|(&feature, own)| values[feature] += *own);
        }
    }
}

fn multilinear_methods(
    spec: &Spec,
    players: &[Players],
    background: impl ExactSizeIterator<Item = Vec<f64>>,
) -> Result<Vec<Method>> {
    for (index, lattice) in spec.lattices.iter().enumerate() {
        ensure!(
            cost(lattice) <= MOST_STEPS,
            "lattice {index}, with {} axes and {} vertices, would take {:.0e} steps to explain; \
             the limit is {MOST_STEPS:e}",
            lattice.sizes.len(),
            lattice.values.len(),
            cost(lattice)
        );
    }
    let mut masses = spec.lattices.iter().map(|each| vec![0.0; each.values.len()]).collect_vec();
    let (share, mut scratch) = (1.0 / background.len() as f64, Vec::new());
    for calibrated in background {
        for (lattice, mass) in spec.lattices.iter().zip(&mut masses) {
            corners(lattice, &calibrated, &mut scratch);
            scratch.iter().for_each(|&(vertex, weight)| mass[vertex] += share * weight);
        }
    }
    let tables = |(lattice, players, mass): (&Lattice, &Players, Vec<f64>)| {
        Method::Tables(shapley_tables(lattice, players, &mass))
    };
    Ok((&spec.lattices, players, masses).into_par_iter().map(tables).collect())
}

fn simplex_methods(spec: &Spec, players: &[Players], background: &[Vec<f64>]) -> Vec<Method> {
    let mut budget = RUNNING_BUDGET;
    let can_store = spec.lattices.iter().map(|lattice| {
        let left = budget.checked_sub(Running::size(lattice, background.len()));
        // Against one row, a walk is as quick as a table.
        left.filter(|_| background.len() > 1).map(|left| budget = left).is_some()
    });
    let method = |(lattice, players, can_store): (&Lattice, &Players, bool)| {
        let walks = background.iter().map(|row| Walk::new(lattice, players, row)).collect_vec();
        if can_store {
            Method::Running(Running::new(lattice, players, &walks))
        } else {
            Method::RowByRow(walks)
        }
    };
    (&spec.lattices, players, can_store.collect_vec()).into_par_iter().map(method).collect()
}

/// The values are exact for the stored tables, but the scorer rounds. Its small difference is
/// shared out by size, so they add up to what it returns, and a feature with no effect keeps zero.
fn share_rounding(values: &mut [f64], total: f64) {
    let missing = total - values.iter().sum::<f64>();
    let size: f64 = values.iter().map(|value| value.abs()).sum();
    if size > 0.0 {
        values.iter_mut().for_each(|value| *value += missing * value.abs() / size);
    }
}
