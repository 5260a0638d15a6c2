//! Rows as positions among the knots, so that a fit never searches.

use std::borrow::Cow;

use rayon::prelude::*;

use super::Outputs;
use crate::model::{Calibrator, Feature, Spec};

const ROWS_PER_TASK: usize = 1024;
/// A replica's part of a table has no more. Sharing that would leave its thread waiting on another.
const CELLS_PER_THREAD: usize = 1 << 18;

/// The inputs that some calibrators of one feature share.
///
/// A calibrator's slots are its knots or categories, then `missing`, then the special values.
/// A position is a slot, plus the fraction of the way to the next knot.
#[derive(Clone, Debug, PartialEq)]
pub struct FitGrid {
    pub feature: usize,
    /// Empty for a categorical feature.
    pub knots: Vec<f32>,
    pub categories: usize,
    pub special: Vec<f32>,
}

impl FitGrid {
    pub fn new(index: usize, feature: &Feature, knots: Vec<f32>) -> Self {
        Self {
            feature: index,
            knots,
            categories: feature.categories.as_ref().map_or(0, Vec::len),
            special: feature.special.iter().map(|&value| value as f32).collect(),
        }
    }

    pub fn of(spec: &Spec, calibrator: &Calibrator) -> Self {
        let knots = calibrator.inputs.iter().map(|&knot| knot as f32).collect();
        Self::new(calibrator.feature, &spec.features[calibrator.feature], knots)
    }

    /// The distinct grids of a model.
    pub fn all(model: &dyn Outputs) -> Vec<Self> {
        let mut grids = Vec::new();
        for spec in model.specs() {
            for calibrator in &spec.calibrators {
                if !grids.iter().any(|grid: &Self| grid.serves(calibrator)) {
                    grids.push(Self::of(spec, calibrator));
                }
            }
        }
        grids
    }

    pub fn serves(&self, calibrator: &Calibrator) -> bool {
        self.feature == calibrator.feature
            && self.knots.iter().copied().eq(calibrator.inputs.iter().map(|&knot| knot as f32))
    }

    pub fn is_numeric(&self) -> bool {
        !self.knots.is_empty()
    }

    pub fn missing_slot(&self) -> usize {
        self.knots.len() + self.categories
    }

    pub fn slots(&self) -> usize {
        self.missing_slot() + 1 + self.special.len()
    }

    /// Whether a position lies among the knots, where positions have an order.
    pub fn is_ordered(&self, position: f32) -> bool {
        position < self.knots.len() as f32
    }

    pub fn position(&self, value: f32) -> f32 {
        if value.is_nan() {
            return self.missing_slot() as f32;
        } else if !self.is_numeric() {
            return value;
        } else if let Some(index) = self.special.iter().position(|&special| special == value) {
            return (self.missing_slot() + 1 + index) as f32;
        }
        match self.knots.partition_point(|&knot| knot <= value) {
            0 => 0.0,
            above if above == self.knots.len() => (above - 1) as f32,
            above => {
                let (low, high) = (f64::from(self.knots[above - 1]), f64::from(self.knots[above]));
                (above - 1) as f32 + ((f64::from(value) - low) / (high - low)) as f32
            }
        }
    }

    /// The inverse of [`Self::position`].
    pub fn value(&self, position: f32) -> f32 {
        let slot = position as usize;
        match (self.knots.get(slot), self.knots.get(slot + 1)) {
            (Some(&low), Some(&high)) => {
                let fraction = f64::from(position) - slot as f64;
                (f64::from(low) + fraction * (f64::from(high) - f64::from(low))) as f32
            }
            (Some(&last), None) => last,
            _ if slot < self.missing_slot() => position,
            _ if slot == self.missing_slot() => f32::NAN,
            _ => self.special[slot - self.missing_slot() - 1],
        }
    }
}

/// Each row's position on each of some grids, row after row.
#[derive(Clone)]
pub struct Positions {
    pub grids: Vec<FitGrid>,
    pub cells: Vec<f32>,
}

impl Positions {
    /// Places rows, given `fetch(feature, first_row, values)` to fill in some values of a feature.
    pub fn new(
        grids: Vec<FitGrid>,
        rows: usize,
        fetch: impl Fn(usize, usize, &mut [f32]) + Sync,
    ) -> Self {
        let width = grids.len().max(1);
        let mut cells = vec![0.0; rows * width];
        let tasks = cells.par_chunks_mut(ROWS_PER_TASK * width).enumerate();
        tasks.with_min_len(CELLS_PER_THREAD.div_ceil(ROWS_PER_TASK * width)).for_each(
            |(task, cells)| {
                let mut values = vec![0.0; cells.len() / width];
                for (column, grid) in grids.iter().enumerate() {
                    fetch(grid.feature, task * ROWS_PER_TASK, &mut values);
                    let cells = cells[column..].iter_mut().step_by(width);
                    cells.zip(&values).for_each(|(cell, &value)| *cell = grid.position(value));
                }
            },
        );
        Self { grids, cells }
    }

    /// The same rows on a model's grids.
    pub fn for_model(&self, model: &dyn Outputs) -> Cow<'_, Self> {
        let grids = FitGrid::all(model);
        if grids.iter().all(|grid| self.grids.contains(grid)) {
            return Cow::Borrowed(self);
        }
        let features = self.grids.iter().map(|grid| grid.feature + 1).max().unwrap_or(0);
        let mut columns = vec![0; features];
        self.grids.iter().enumerate().for_each(|(column, grid)| columns[grid.feature] = column);
        let moves: Vec<Move> =
            grids.iter().map(|grid| Move::new(self, columns[grid.feature], grid)).collect();
        let mut cells = vec![0.0; self.len() * grids.len()];
        let rows = cells.par_chunks_mut(grids.len()).zip(self.cells.par_chunks(self.grids.len()));
        rows.with_min_len(ROWS_PER_TASK).for_each(|(new, old)| {
            new.iter_mut().zip(&moves).for_each(|(cell, each)| *cell = each.apply(old));
        });
        Cow::Owned(Self { grids, cells })
    }

    pub fn len(&self) -> usize {
        self.cells.len() / self.grids.len().max(1)
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.grids.len()..][..self.grids.len()]
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = f32> + Clone {
        self.cells[column..].iter().step_by(self.grids.len()).copied()
    }

    /// An amount of each of the first rows, shared out among the slots of a grid.
    pub fn spread(&self, column: usize, amounts: impl Iterator<Item = f32>) -> Vec<f64> {
        let mut sums = vec![0.0; self.grids[column].slots() + 1];
        for (position, amount) in self.column(column).zip(amounts) {
            let slot = position as usize;
            let upper = (position - slot as f32) * amount;
            sums[slot] += f64::from(amount - upper);
            sums[slot + 1] += f64::from(upper);
        }
        sums.pop();
        sums
    }

    /// The share of the rows' weight that falls on each slot of a grid.
    pub fn mass(&self, column: usize, weights: impl Iterator<Item = f32>) -> Vec<f64> {
        let mass = self.spread(column, weights);
        let total = mass.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        mass.iter().map(|share| share / total).collect()
    }
}

/// The way from one column's grid to another grid of its feature.
struct Move<'a> {
    column: usize,
    from: &'a FitGrid,
    to: &'a FitGrid,
    /// Where each slot lands, if the new grid only lacks some knots: then no search is needed.
    landings: Option<Vec<f32>>,
}

impl<'a> Move<'a> {
    fn new(positions: &'a Positions, column: usize, to: &'a FitGrid) -> Self {
        let from = &positions.grids[column];
        let landing = |slot: usize| to.position(from.value(slot.min(from.slots() - 1) as f32));
        let is_coarser = to.knots.iter().all(|knot| from.knots.contains(knot));
        Self {
            column,
            from,
            to,
            landings: is_coarser.then(|| (0..=from.slots()).map(landing).collect()),
        }
    }

    #[inline]
    fn apply(&self, row: &[f32]) -> f32 {
        let position = row[self.column];
        let Some(landings) = &self.landings else {
            return self.to.position(self.from.value(position));
        };
        let slot = position as u32;
        let (low, high) = (landings[slot as usize], landings[slot as usize + 1]);
        low + (position - slot as f32) * (high - low)
    }
}
