//! Removes knots. A knot leaves all the calibrators of its grid at once, and the end knots stay,
//! because they mark the trained range.

use itertools::Itertools;

use super::Cut;
use crate::model::{Constraint, Spec};
use crate::train::engine::Positions;
use crate::train::options::Options;

const KNOT_BYTES: usize = 4;

pub struct KnotCuts<'a> {
    spec: &'a Spec,
    grids: Vec<GridCuts>,
    /// The grid of each calibrator.
    homes: Vec<usize>,
    /// The mean squared slope of the score in each calibrator.
    leverage: Vec<f64>,
    value_bytes: usize,
}

struct GridCuts {
    calibrators: Vec<usize>,
    /// The share of rows at each knot.
    mass: Vec<f64>,
    kept: Vec<usize>,
    /// Knots that the user, or a constraint, asked for.
    pinned: Vec<bool>,
    /// The least harmful knot, as an index into `kept`, and its harm.
    best: Option<(usize, f64)>,
}

impl<'a> KnotCuts<'a> {
    pub fn new(
        spec: &'a Spec,
        positions: &Positions,
        leverage: Vec<f64>,
        value_bytes: usize,
        options: &Options,
    ) -> Self {
        let mut homes = vec![0; spec.calibrators.len()];
        let grids = positions.grids.iter().enumerate().map(|(column, grid)| {
            let calibrators: Vec<usize> = spec.calibrators.iter().positions(|each| grid.serves(each)).collect();
            calibrators.iter().for_each(|&c| homes[c] = column);
            let is_chosen = are_chosen(options, &spec.features[grid.feature].name);
let is_turning_point = |knot: f32| {
                spec.constraints.iter().any(|claim| {
                    matches!(claim, Constraint::Peak { feature, at } | Constraint::Valley { feature, at }
                        if *feature == spec.features[grid.feature].name && at.is_some_and(|at| at as f32 == knot))
                })
            };
            GridCuts {
                calibrators,
                mass: positions.mass(column, std::iter::repeat(1.0)),
                kept: (0..grid.knots.len()).collect(),
                pinned: grid.knots.iter().map(|&knot| is_chosen || is_turning_point(knot)).collect(),
                best: None,
            }
        });
        let grids = grids.collect();
        let mut cuts = Self { spec, grids, homes, leverage, value_bytes };
        (0..cuts.grids.len()).for_each(|grid| cuts.review(grid));
        cuts
    }

    pub fn cheapest(&self) -> Option<Cut> {
        Cut::cheapest(self.grids.iter().enumerate().filter_map(|(index, grid)| {
            let bytes = KNOT_BYTES + self.value_bytes * grid.calibrators.len();
            Some(Cut { index, harm: grid.best?.1, bytes })
        }))
    }

    pub fn remove(&mut self, grid: usize) {
        if let Some((place, _)) = self.grids[grid].best {
            self.grids[grid].kept.remove(place);
            self.review(grid);
        }
    }

    /// What removing a calibrator saves; the last one of a grid takes the knots with it.
    pub fn calibrator_bytes(&self, calibrator: usize) -> usize {
        let (grid, each) =
            (&self.grids[self.homes[calibrator]], &self.spec.calibrators[calibrator]);
        let outputs = each.all_outputs().count() - each.inputs.len() + grid.kept.len();
        self.value_bytes * outputs
            + usize::from(grid.calibrators.len() == 1) * (6 + KNOT_BYTES * grid.kept.len())
    }

    pub fn forget(&mut self, calibrator: usize) {
        self.grids[self.homes[calibrator]].calibrators.retain(|&c| c != calibrator);
        self.review(self.homes[calibrator]);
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
                let (x, y) = (&self.spec.calibrators[c].inputs, &self.spec.calibrators[c].outputs);
                let line = y[low] + (y[high] - y[low]) * (x[knot] - x[low]) / (x[high] - x[low]);
                total += grid.mass[knot] * self.leverage[c] * (line - y[knot]).powi(2);
            }
        }
        total
    }
}

/// Whether the user has set a feature's knots. Only a byte budget overrules that.
fn are_chosen(options: &Options, feature: &str) -> bool {
    let mut own = options.features.iter().filter(|entry| entry.0.eq_ignore_ascii_case(feature));
    options.max_bytes.is_none()
        && (options.knots.is_some() || own.any(|entry| entry.1.knots.is_some()))
}

pub fn apply(spec: &mut Spec, kept: &[Vec<usize>]) {
    for (calibrator, kept) in
        spec.calibrators.iter_mut().zip(kept).filter(|entry| !entry.1.is_empty())
    {
        for values in [&mut calibrator.inputs, &mut calibrator.outputs] {
            *values = kept.iter().map(|&knot| values[knot]).collect();
        }
    }
}
