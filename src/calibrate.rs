//! Finds one value's place in a grid.

use crate::format::Grid;
use crate::input::Value;
use crate::invariant::Assured;
use crate::lanes::{Knots, Segment};

/// A point between two rows of a grid's outputs.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub row: usize,
    /// How far towards the next row, negated as [`blend`](crate::lanes::blend) takes it.
    pub fraction: i32,
}

/// The row of missing values and unknown categories.
pub(crate) const MISSING_ROW: usize = 0;

#[inline(always)]
pub(crate) fn locate<T: Value>(grid: &Grid, value: T, fraction_bits: u32) -> Place {
    if grid.is_categorical {
        return Place::of_category(value, grid.rows);
    }
    let place = grid.checked_knots().map(|knots| Place::among(knots, value, fraction_bits));
    place.or_broken(Place::at(MISSING_ROW)).with_specials(grid, |key| T::from_key(key) == value)
}

impl Place {
    #[inline(always)]
    pub fn at(row: usize) -> Self {
        Self { row, fraction: 0 }
    }

    /// In a categorical grid of so many rows.
    #[inline(always)]
    pub fn of_category<T: Value>(value: T, rows: usize) -> Self {
        let code = value.code();
        Self::at(if code < rows.wrapping_sub(1) { code + 1 } else { MISSING_ROW })
    }

    /// Turns the place [`among`](Self::among) a grid's knots into that in the whole grid.
    #[inline(always)]
    pub fn with_specials(self, grid: &Grid, is_the_value: impl Fn([u8; 4]) -> bool) -> Self {
        if self.row == MISSING_ROW {
            return self;
        }
        match (0..grid.specials).find(|&index| is_the_value(grid.key(index))) {
            Some(special) => Self::at(special + 1),
            None => Self { row: self.row + grid.specials, ..self },
        }
    }

    /// In a numeric grid without special values.
    #[inline(always)]
    pub fn among<T: Value>(knots: Knots, value: T, fraction_bits: u32) -> Self {
        let (target, mask) = value.search_key();
        let is_reached = {
            #[inline(always)]
            |key: [u8; 4]| i32::from_le_bytes(key) ^ mask <= target
        };
        let Segment { number, ends: [low, high] } = knots.search(is_reached);
        let row = 1 + number;
        // To the search, a missing value lies beyond every knot.
        let beyond = |row| Self::at(if value.is_missing() { MISSING_ROW } else { row });
        if is_reached(high) {
            return beyond(row + 1);
        }
        if !is_reached(low) {
            return beyond(row);
        }
        Self { row, fraction: value.fraction(T::from_key(low), T::from_key(high), fraction_bits) }
    }
}
