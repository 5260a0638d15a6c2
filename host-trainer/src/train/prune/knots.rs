//! Removes knots. A knot leaves all the calibrators of its grid at once, and the end knots stay,
//! because they mark the trained range.

use itertools::Itertools;

use super::Cut;
use super::tariff::Tariff;
use crate::model::{Calibrator, Constraint, Spec};
use crate::train::engine::{self, FitGrid, Outputs};
use crate::train::options::Options;

/// Calibrators are numbered through all outputs.
pub struct KnotCuts<'a> {
    calibrators: Vec<&'a Calibrator>,
    /// How the loss hangs on each slot of each calibrator.
    leverage: Vec<Vec<f64>>,
    grids: Vec<GridCuts>,
    /// The grid of each calibrator.
    homes: Vec<usize>,
    /// The first of the calibrators that share a column of the file with each.
    originals: Vec<usize>,
    /// For each original, the calibrators left that share its column.
    sharers: Vec<usize>,
    tariff: Tariff,
}

struct GridCuts {
    calibrators: Vec<usize>,
    /// The columns that they take in the file.
    columns: usize,
    kept: Vec<usize>,
    /// Knots that the user, or a constraint, asked for.
    pinned: Vec<bool>,
    /// The least harmful knot, as an index into `kept`, and its harm.
    best: Option<(usize, f64)>,
}

impl<'a> KnotCuts<'a> {
    pub fn new(
        model: &'a dyn Outputs,
        grids: &[FitGrid],
        leverage: Vec<Vec<f64>>,
        tariff: Tariff,
        options: &Options,
    ) -> Self {
        let specs = model.specs();
        let (calibrators, originals) =
            (engine::calibrators(specs).collect_vec(), engine::originals(specs));
        let (mut homes, mut sharers) = (vec![0; calibrators.len()], vec![0; calibrators.len()]);
        originals.iter().for_each(|&original| sharers[original] += 1);
        let grids = grids.iter().enumerate().map(|(home, grid)| {
            let members = calibrators.iter().positions(|each| grid.serves(each)).collect_vec();
            members.iter().for_each(|&c| homes[c] = home);
            let name = &specs[0].features[grid.feature].name;
            let is_pinned =
                |&knot: &f32| are_chosen(options, name) || is_turning_point(specs, name, knot);
            GridCuts {
                columns: members.iter().filter(|&&c| originals[c] == c).count(),
                calibrators: members,
                kept: (0..grid.knots.len()).collect(),
                pinned: grid.knots.iter().map(is_pinned).collect(),
                best: None,
            }
        });
        let grids = grids.collect();
        let mut cuts = Self { calibrators, leverage, grids, homes, originals, sharers, tariff };
        (0..cuts.grids.len()).for_each(|grid| cuts.review(grid));
        cuts
    }

    pub fn cheapest(&self, needed: f64) -> Option<Cut<usize>> {
        Cut::cheapest(
            needed,
            self.grids.iter().enumerate().filter_map(|(index, grid)| {
                let worth = self.tariff.knot(grid.kept.len(), grid.columns);
                Some(Cut { part: index, harm: grid.best?.1, worth })
            }),
        )
    }

    pub fn remove(&mut self, grid: usize) {
        if let Some((place, _)) = self.grids[grid].best {
            self.grids[grid].kept.remove(place);
            self.review(grid);
        }
    }

    /// What removing a calibrator saves; the last one of a grid takes the knots with it. Outputs
    /// that share a column each count their part of it.
    pub fn calibrator_worth(&self, calibrator: usize) -> f64 {
        let (grid, each) = (&self.grids[self.homes[calibrator]], self.calibrators[calibrator]);
        let outputs =
            1 + each.special.len() + each.outputs.len() - each.inputs.len() + grid.kept.len();
        let knots = if grid.columns == 1 { self.tariff.grid(grid.kept.len()) } else { 0.0 };
        (self.tariff.calibrator(outputs) + knots) / self.sharers[self.originals[calibrator]] as f64
    }

    /// Notes that more now hangs on a calibrator.
    pub fn burden(&mut self, calibrator: usize, added: &[f64]) {
        self.leverage[calibrator].iter_mut().zip(added).for_each(|(own, more)| *own += more);
    }

    pub fn forget(&mut self, calibrator: usize) {
        let (home, sharers) =
            (self.homes[calibrator], &mut self.sharers[self.originals[calibrator]]);
        *sharers -= 1;
        self.grids[home].columns -= usize::from(*sharers == 0);
        self.grids[home].calibrators.retain(|&c| c != calibrator);
        self.review(home);
    }

    /// The knots that each calibrator keeps.
    pub fn kept(&self) -> Vec<Vec<usize>> {
        self.homes.iter().map(|&grid| self.grids[grid].kept.clone()).collect()
    }

    fn review(&mut self, index: usize) {
        let grid = &self.grids[index];
        let inner = grid
            .kept
            .iter()
            .tuple_windows()
            .zip(1..)
            .filter(|((_, knot, _), _)| !grid.pinned[**knot]);
        let harms = inner.map(|((&low, &knot, &high), place)| {
            (
                place,
                self.error(grid, low, high)
                    - self.error(grid, low, knot)
                    - self.error(grid, knot, high),
            )
        });
        let best =
            harms.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| !grid.calibrators.is_empty());
        self.grids[index].best = best;
    }

    /// The mean squared change of the score if the knots between two give way to a line.
    fn error(&self, grid: &GridCuts, low: usize, high: usize) -> f64 {
        let mut total = 0.0;
        for knot in low + 1..high {
            for &c in &grid.calibrators {
                let (x, y) = (&self.calibrators[c].inputs, &self.calibrators[c].outputs);
                let line = y[low] + (y[high] - y[low]) * (x[knot] - x[low]) / (x[high] - x[low]);
                total += self.leverage[c][knot] * (line - y[knot]).powi(2);
            }
        }
        total
    }
}

fn is_turning_point(specs: &[Spec], name: &str, knot: f32) -> bool {
    specs.iter().flat_map(|spec| &spec.constraints).any(|claim| match claim {
        Constraint::Peak { feature, at } | Constraint::Valley { feature, at } => {
            feature == name && at.is_some_and(|at| at as f32 == knot)
        }
        _ => false,
    })
}

/// Whether the user has set a feature's knots. Only a budget overrules that.
fn are_chosen(options: &Options, feature: &str) -> bool {
    let mut own = options.features.iter().filter(|entry| entry.0.eq_ignore_ascii_case(feature));
    !options.budget().is_set()
        && (options.knots.is_some() || own.any(|entry| entry.1.knots.is_some()))
}

pub fn apply(specs: &mut [Spec], kept: &[Vec<usize>]) {
    let calibrators = specs.iter_mut().flat_map(|spec| &mut spec.calibrators);
    for (calibrator, kept) in calibrators.zip(kept).filter(|entry| !entry.1.is_empty()) {
        for values in [&mut calibrator.inputs, &mut calibrator.outputs] {
            *values = kept.iter().map(|&knot| values[knot]).collect();
        }
    }
}
