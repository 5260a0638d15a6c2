//! The inverse of a monotone score: the value of one feature that gives a wanted score.
//!
//! It bisects the feature's values with the scorer itself. That is exact, because a monotone score
//! never moves the wrong way by even one bit, and its worst case is its usual one.

use core::fmt;

use heapless::vec::VecView;

use crate::format::{Banks, Blocks, Grid, InputType};
use crate::invariant::Assured;
use crate::model::Contents;
use crate::scratch::with_scratch;
use crate::{Input, Model, RowError};

/// Why [`Model::solve`] gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SolveError {
    /// No value within the knots reaches the wanted score. The last knot comes closest.
    OutOfReach,
    /// The model does not score this row.
    Row(RowError),
    /// The feature's index is past the end of a row.
    NoSuchFeature,
    /// The feature is categorical, so its values have no order.
    Categorical,
    /// The score does not depend on the feature.
    Unread,
    /// The wanted score is NaN, or [`MISSING_INT`](crate::MISSING_INT).
    WantedIsMissing,
    /// The score is the probability of an unordered class, which need not be monotone.
    ClassProbability,
}

impl Model<'_> {
    /// The least value of a feature, within its knots, at which the score reaches `wanted`.
    ///
    /// If the score is higher at the last knot than at the first, it reaches `wanted` by being at
    /// least that, and otherwise by being at most that. The float just below the result does not
    /// reach it, unless the result is the first knot. Special values are skipped, and the row's own
    /// value of the feature is ignored. It takes at most 34 scores.
    ///
    /// The caller vouches that the feature is monotone. If not, the result may not be the least.
    pub fn solve(&self, row: &[f32], feature: usize, wanted: f32) -> Result<f32, SolveError> {
        self.solve_by(row, feature, wanted)
    }

    /// [`solve`](Self::solve) for an integer row, with `wanted` in the unit of
    /// [`score_int`](Self::score_int). It uses no floating point.
    pub fn solve_int(&self, row: &[i32], feature: usize, wanted: i32) -> Result<i32, SolveError> {
        self.solve_by(row, feature, wanted)
    }

    fn solve_by<T: Input>(&self, row: &[T], feature: usize, wanted: T) -> Result<T, SolveError> {
        self.admit(row, 1)?;
        if self.class_index().is_some() {
            return Err(SolveError::ClassProbability);
        } else if feature >= row.len() {
            return Err(SolveError::NoSuchFeature);
        } else if wanted.is_missing() {
            return Err(SolveError::WantedIsMissing);
        }
        let domain = Domain::of::<T>(&self.contents, feature)?;
        with_scratch(row.len(), &mut |probe: &mut VecView<T>| {
            // No model has more features than the scratch has room for.
            probe.extend_from_slice(row).ok().or_broken(());
            let found = domain.search::<T>(ordinal(wanted), &mut |at| {
                probe.get_mut(feature).map(|value| *value = from_ordinal(at)).or_broken(());
                T::score(self, probe).ok().map(ordinal).or_broken(0)
            });
            found.map(from_ordinal).ok_or(SolveError::OutOfReach)
        })
    }
}

/// The values that a feature may take, as [`ordinal`]s.
struct Domain<'a> {
    first: i32,
    last: i32,
    /// A grid of the feature. They all have the same special values.
    grid: Grid<'a>,
}

impl<'a> Domain<'a> {
    /// The span of the feature's grids that a term reads. The rest belong to other outputs.
    fn of<T: Input>(contents: &Contents<'a>, feature: usize) -> Result<Self, SolveError> {
        let (mut found, mut next) = (None::<Self>, 0);
        for grid in Banks(contents.banks).flat_map(|bank| bank.grids()) {
            let calibrators = next..next + grid.width;
            next = calibrators.end;
            let is_read = || {
                Blocks(contents.blocks, contents.precision).any(|block| {
                    let inputs = 0..block.count * block.axis_count.max(1);
                    inputs.map(|at| block.calibrator(at, 0)).any(|at| calibrators.contains(&at))
                })
            };
            if grid.feature == feature && grid.is_categorical {
                return Err(SolveError::Categorical);
            } else if grid.feature == feature && is_read() {
                let (first, last) =
                    (key::<T>(&grid, grid.specials), key::<T>(&grid, grid.rows - 2));
                let span = found.get_or_insert(Self { first, last, grid });
                (span.first, span.last) = (span.first.min(first), span.last.max(last));
            }
        }
        found.ok_or(SolveError::Unread)
    }

    /// The least value whose score reaches `wanted`.
    fn search<T: Input>(&self, wanted: i32, score: &mut dyn FnMut(i32) -> i32) -> Option<i32> {
        let is_ordinary =
            |&at: &i32| (0..self.grid.specials).all(|i| key::<T>(&self.grid, i) != at);
        let mut low = (self.first..=self.last).find(is_ordinary)?;
        let mut high = (low..=self.last).rfind(is_ordinary)?;
        let (at_low, at_high) = (score(low), score(high));
        let reaches = |score| if at_high > at_low { score >= wanted } else { score <= wanted };
        if reaches(at_low) {
            return Some(low);
        } else if !reaches(at_high) {
            return None;
        }
        // No value up to `low` reaches it, and `least` is the first ordinary one from `high` on.
        let mut least = high;
        while high.abs_diff(low) > 1 {
            let middle = low.wrapping_add_unsigned(high.abs_diff(low) / 2);
            let probe = (middle..least).find(is_ordinary).unwrap_or(least);
            if reaches(score(probe)) {
                (high, least) = (middle, probe);
            } else {
                low = middle;
            }
        }
        Some(least)
    }
}

fn key<T: Input>(grid: &Grid, index: usize) -> i32 {
    ordinal(T::from_key(grid.key(index)))
}

/// Numbers the values in their order, with no gaps. Both zeros of a float are one value.
fn ordinal<T: Input>(value: T) -> i32 {
    flip::<T>(bytemuck::must_cast(value))
}

fn from_ordinal<T: Input>(ordinal: i32) -> T {
    bytemuck::must_cast(flip::<T>(ordinal))
}

/// Between a float's sign and magnitude and two's complement, either way.
fn flip<T: Input>(bits: i32) -> i32 {
    if T::TYPE == InputType::Float && bits < 0 { i32::MIN.wrapping_sub(bits) } else { bits }
}

impl From<RowError> for SolveError {
    fn from(cause: RowError) -> Self {
        Self::Row(cause)
    }
}

impl fmt::Display for SolveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Row(cause) => return cause.fmt(f),
            Self::OutOfReach => "no value within the feature's knots reaches the wanted score",
            Self::NoSuchFeature => "the model has no feature with this index",
            Self::Categorical => "the feature is categorical, so it has no least value",
            Self::Unread => "the score does not depend on this feature",
            Self::WantedIsMissing => "the wanted score is NaN or missing",
            Self::ClassProbability => {
                "the probability of an unordered class need not be monotone, so it has no inverse"
            }
        })
    }
}

impl core::error::Error for SolveError {}
