//! Tells which inputs of a row a model had no training for.

use crate::format::{Banks, Grid};
use crate::{Input, Model, RowError, Slots};

/// How a model reads one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum InputStatus {
    /// A known category, or a number within the trained range.
    Ok = 0,
    /// NaN, or [`MISSING_INT`](crate::MISSING_INT).
    Missing = 1,
    /// One of the feature's special values.
    Special = 2,
    /// Not the code of a category. It is scored as missing.
    Unseen = 3,
    /// Below the trained range. It is scored as the lowest value of that range.
    Below = 4,
    /// Above the trained range. It is scored as the highest value of that range.
    Above = 5,
    /// The model does not read this feature.
    Unused = 6,
}

impl Model<'_> {
    /// Writes the status of each input of a row. `statuses` may also hold their `u8` codes.
    pub fn check_row<T: Input, S>(&self, row: &[T], statuses: &mut [S]) -> Result<(), RowError>
    where
        S: From<InputStatus> + Ord + Copy,
    {
        self.check_row_into::<T, S>(row, statuses.into())
    }

    /// [`check_row`](Self::check_row), into memory that need not be initialised.
    pub fn check_row_into<T: Input, S>(
        &self,
        row: &[T],
        mut statuses: Slots<S>,
    ) -> Result<(), RowError>
    where
        S: From<InputStatus> + Ord + Copy,
    {
        self.admit_rows(row, 1)?;
        if statuses.len() != row.len() {
            return Err(RowError::Length { expected: row.len(), found: statuses.len() });
        }
        row.iter().for_each(|_| statuses.push(InputStatus::Unused.into()));
        let statuses = statuses.pushed();
        for grid in Banks(self.contents.banks).flat_map(|bank| bank.grids()) {
            if let (Some(&value), Some(status)) =
                (row.get(grid.feature), statuses.get_mut(grid.feature))
            {
                // A feature may have several grids, and is in range if it is in any.
                *status = (*status).min(status_in(&grid, value).into());
            }
        }
        Ok(())
    }
}

impl From<InputStatus> for u8 {
    fn from(status: InputStatus) -> Self {
        status as Self
    }
}

fn status_in<T: Input>(grid: &Grid, value: T) -> InputStatus {
    let key = |index| T::from_key(grid.key(index));
    if value.is_missing() {
        InputStatus::Missing
    } else if grid.is_categorical {
        if value.code() < grid.knots() { InputStatus::Ok } else { InputStatus::Unseen }
    } else if (0..grid.specials).any(|index| key(index) == value) {
        InputStatus::Special
    } else if value < key(grid.specials) {
        InputStatus::Below
    } else if value > key(grid.specials + grid.knots() - 1) {
        InputStatus::Above
    } else {
        InputStatus::Ok
    }
}
