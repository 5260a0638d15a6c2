//! Removes knots. A knot leaves all the calibrators of its grid at once, and the end knots stay,
//! because they mark the trained range.

use std::rc::Rc;

use itertools::Itertools;

use super::Cut;
use crate::model::{Calibrator, Constraint, Spec};
use crate::train::engine::{self, FitGrid, Outputs, Positions};
use crate::train::options::Options;

const KNOT_BYTES: usize = 4;

/// Calibrators are numbered through all outputs.
pub struct KnotCuts<'a> {
    calibrators: Vec<&'a Calibrator>,
    bearings: Vec<Bearing>,
    grids: Vec<GridCuts>,
    /// The grid of each calibrator.
    homes: Vec<usize>,
    /// The first of the calibrators that share a column of the file with each.
    originals: Vec<usize>,
    /// For each original, the calibrators left that share its column.
    sharers: Vec<usize>,
    value_bytes: usize,
}

/// How a calibrator bears on the loss.
pub struct Bearing {
    /// The share of rows at each knot.
    mass: Rc<[f64]>,
    /// The mean squared slope of its output's score in it, times that output's weight.
    leverage: f64,
}

impl Bearing {
    pub fn of_each(spec: &Spec, positions: &Positions, leverage: &[f64], weight: f64) -> Vec<Self> {
        let mass = |column| Rc::from(positions.mass(column, std::iter::repeat(1.0)));
        let masses = (0..positions.grids.len()).map(mass).collect_vec();
        let bearing = |(calibrator, leverage): (&Calibrator, &f64)| {
            let column = positions.grids.iter().position(|grid| grid.serves(calibrator));
            Self { mass: Rc::clone(&masses[column.unwrap_or(0)]), leverage: weight * leverage }
        };
        spec.calibrators.iter().zip(leverage).map(bearing).collect()
    }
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
        bearings: Vec<Bearing>,
        value_bytes: usize,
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
        let mut cuts =
            Self { calibrators, bearings, grids, homes, originals, sharers, value_bytes };
        (0..cuts.grids.len()).for_each(|grid| cuts.review(grid));
        cuts
    }

    pub fn cheapest(&self) -> Option<Cut> {
        Cut::cheapest(self.grids.iter().enumerate().filter_map(|(index, grid)| {
            let bytes = KNOT_BYTES + self.value_bytes * grid.columns;
            Some(Cut { index, harm: grid.best?.1, bytes })
        }))
    }

    pub fn remove(&mut self, grid: usize) {
        if let Some((place, _)) = self.grids[grid].best {
            self.grids[grid].kept.remove(place);
            self.review(grid);
        }
    }

    /// What removing a calibrator saves; the last one of a grid takes the knots with it. Outputs
    /// that share a column each count their part of it.
    pub fn calibrator_bytes(&self, calibrator: usize) -> usize {
        let (grid, each) = (&self.grids[self.homes[calibrator]], self.calibrators[calibrator]);
        let outputs =
            1 + each.special.len() + each.outputs.len() - each.inputs.len() + grid.kept.len();
        let knots = usize::from(grid.columns == 1) * (6 + KNOT_BYTES * grid.kept.len());
        (self.value_bytes * outputs + knots) / self.sharers[self.originals[calibrator]]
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
                let Bearing { mass, leverage } = &self.bearings[c];
                let line = y[low] + (y[high] - y[low]) * (x[knot] - x[low]) / (x[high] - x[low]);
                total += mass[knot] * leverage * (line - y[knot]).powi(2);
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

/// Whether the user has set a feature's knots. Only a byte budget overrules that.
fn are_chosen(options: &Options, feature: &str) -> bool {
    let mut own = options.features.iter().filter(|entry| entry.0.eq_ignore_ascii_case(feature));
    options.max_bytes.is_none()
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
