//! [`crate::calibrate`] for a vector of values, but for the search, which each kernel does its way.
//!
//! Values are brought into range before any arithmetic, so that none raises a floating-point
//! exception that a program may have turned into a trap.

use crate::MISSING_INT;
use crate::calibrate::MISSING_ROW;
use crate::format::KNOT_BOUND;
use crate::input::CODE_BOUND;
use crate::lanes::{Floats, IntoFloats, Isa, Lanes, Vector};

/// A point between two rows of a grid's outputs, in each lane.
#[derive(Clone, Copy)]
pub(super) struct Places<I: Isa> {
    pub row: Vector<I, i32>,
    /// Negated, as [`blend`](crate::lanes::blend) takes it.
    pub fraction: Vector<I, i32>,
}

impl<I: Isa> Places<I> {
    /// The places of category codes in arrays of `rows` rows.
    #[inline(always)]
    pub fn of_categories(value: Floats<I>, rows: Vector<I, i32>) -> Self {
        let missing = rows.splat(MISSING_ROW as i32);
        let code = Floats(value.0.max(rows.splat(0))).at_most(value.splat(CODE_BOUND)).truncate();
        let row = code + code.splat(1);
        let row = value.if_equals(code.to_floats(), rows.if_greater(row, row, missing), missing);
        Self { row, fraction: rows.splat(0) }
    }

    /// The places of numbers, given the nearest segment: its first row and its two knots.
    /// Past a grid's last knot, the second may be infinite.
    #[inline(always)]
    pub fn of_numbers(
        value: Floats<I>,
        row: Vector<I, i32>,
        [low, high]: [Floats<I>; 2],
        bits: u32,
    ) -> Self {
        let bounded = value.at_most(value.splat(KNOT_BOUND));
        let (reached, length) = (Floats(value.if_reaches(low, bounded.0, low.0)), high - low);
        let part = (reached - low).at_most(length) / length;
        Self {
            row: value.if_equals(value, row, row.splat(MISSING_ROW as i32)),
            fraction: (part * value.splat(-((1u32 << bits) as f32))).truncate(),
        }
    }

    /// The same for integers, whose segments must be shorter than 2^31.
    #[inline(always)]
    pub fn of_integers(
        value: Vector<I, i32>,
        row: Vector<I, i32>,
        ends: [Vector<I, i32>; 2],
        bits: u32,
    ) -> Self {
        Self {
            row: value.if_greater(value.splat(MISSING_INT), row, row.splat(MISSING_ROW as i32)),
            fraction: integer_fraction(value, ends, bits),
        }
    }

    /// [`divert`](Self::divert) for integers. A missing one stays so, even if it is special too.
    #[inline(always)]
    pub fn divert_integers(
        &mut self,
        value: Vector<I, i32>,
        special: Vector<I, i32>,
        index: usize,
    ) {
        let special =
            special.if_greater(special.splat(MISSING_INT), special, value + value.splat(1));
        let if_special = {
            #[inline(always)]
            |then, otherwise| value.max(special).if_greater(value.min(special), otherwise, then)
        };
        self.row = if_special(value.splat(index as i32 + 1), self.row);
        self.fraction = if_special(value.splat(0), self.fraction);
    }

    /// Moves the lanes that hold special value `index`. Of equal ones, the last call wins.
    #[inline(always)]
    pub fn divert(&mut self, value: Floats<I>, special: Floats<I>, index: usize) {
        self.row = value.if_equals(special, self.row.splat(index as i32 + 1), self.row);
        self.fraction = value.if_equals(special, self.row.splat(0), self.fraction);
    }
}

/// The negated fraction of an integer, once it is brought within a segment shorter than 2^31.
///
/// No CPU divides integers in lanes. Floats give some bits of the quotient at a time, to within
/// one, and the remainder then settles them.
#[inline(always)]
pub(super) fn integer_fraction<I: Isa>(
    value: Vector<I, i32>,
    [low, high]: [Vector<I, i32>; 2],
    bits: u32,
) -> Vector<I, i32> {
    let zero = value.splat(0);
    // Spare lanes may hold anything.
    let whole = (high - low).max(value.splat(1));
    let (mut part, mut negated) = ((value.min(high).max(low) - low).max(zero).min(whole), zero);
    let mut left = bits;
    while left > 0 {
        let step = left.min(16);
        let scale = Floats(zero).splat((1 << step) as f32) / whole.to_floats();
        let digit = (part.to_floats() * scale + scale.splat(0.5)).truncate();
        let rest = (part << step) - digit * whole;
        let borrow = rest >> 31;
        (part, negated) = (rest + (whole & borrow), (negated << step) - digit - borrow);
        left -= step;
    }
    negated
}
