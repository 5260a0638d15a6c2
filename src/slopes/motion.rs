//! Where each calibrator's output is, and how fast its feature moves it.

use heapless::vec::VecView;

use super::real::{Real, WHOLE, signed_portion};
use crate::calibrate::locate;
use crate::format::{BankKind, Banks, Grid, InputType, Precision};
use crate::input::Value;
use crate::lanes::Scalar;
use crate::model::Contents;

/// Slopes treat every word as one of this precision, so a short word gains bits for its fraction.
pub(super) const WIDE: Precision = Precision::Bits32;

/// The bits that widening adds to a word.
pub(super) fn extra_bits(precision: Precision) -> u32 {
    WIDE.value_bits() - precision.value_bits()
}

/// An entry of an array of words, widened.
#[inline(always)]
pub(super) fn wide_word(array: &[u8], index: usize, precision: Precision) -> i32 {
    let is_short = crate::Feature::Precision16
        .rather_than(crate::Feature::Precision32, precision == Precision::Bits16);
    if is_short {
        Scalar::<i16>::read(array, index).0 << extra_bits(Precision::Bits16)
    } else {
        Scalar::<i32>::read(array, index).0
    }
}

/// A feature, as it moves a little from its value in the row.
#[derive(Clone, Copy)]
pub(super) struct Nudge {
    /// A feature rises, unless it has no knot above its value.
    pub rises: bool,
    /// The change that this makes, for each unit that it moves.
    pub effect: Real,
}

/// A calibrator, as its feature is nudged. It is packed, because there is one for each on the stack.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(super) struct Motion {
    /// The sum of the terms' slopes in this output, in units of 2^-30.
    pub pull: i64,
    /// The output, widened. It is rounded back, so it never enters a cell before the feature does.
    pub position: i32,
    speed: i32,
    speed_exponent: i16,
    pub feature: u16,
}

impl Motion {
    /// The change of the position, for each unit that the feature moves.
    pub fn speed(&self) -> Real {
        Real { mantissa: self.speed, exponent: self.speed_exponent.into() }
    }
}

/// A value's way through a grid, from one row of its outputs to another.
struct Passage {
    from: usize,
    to: usize,
    /// The fraction of the way that lies behind.
    done: u32,
    /// The fraction that each unit of the feature covers.
    rate: Real,
}

impl Passage {
    fn motion(&self, feature: usize, start: i32, rise: i32) -> Motion {
        let speed = Real::new(rise, 0) * self.rate;
        Motion {
            pull: 0,
            position: start + signed_portion(rise, self.done),
            speed: speed.mantissa,
            speed_exponent: speed.exponent as i16,
            feature: feature as u16,
        }
    }
}

/// Appends a nudge for each feature, and a motion for each calibrator.
///
/// `None` is a read past an array, which loading has ruled out.
#[inline(never)]
pub(super) fn set_in_motion<T: Value>(
    contents: &Contents,
    row: &[T],
    nudges: &mut VecView<Nudge>,
    motions: &mut VecView<Motion>,
) -> Option<()> {
    nudges.resize(row.len(), Nudge { rises: false, effect: Real::ZERO }).ok()?;
    for bank in Banks(contents.banks).filter(|bank| bank.kind != BankKind::Categorical) {
        for grid in bank.grids() {
            let value = *row.get(grid.feature)?;
            let last_knot = T::from_key(grid.key(grid.rows - 2));
            nudges.get_mut(grid.feature)?.rises |= !value.is_missing() && value < last_knot;
        }
    }
    let mut first = 0;
    for bank in Banks(contents.banks) {
        for grid in bank.grids() {
            let passage = passage(&grid, *row.get(grid.feature)?, nudges.get(grid.feature)?.rises);
            for column in first..first + grid.width {
                let at = |row| column + row * grid.width;
                let start = wide_word(contents.outputs, at(passage.from), contents.precision);
                let rise = wide_word(contents.outputs, at(passage.to), contents.precision) - start;
                motions.push(passage.motion(grid.feature, start, rise)).ok()?;
            }
            first += grid.rows * grid.width;
        }
    }
    Some(())
}

fn passage<T: Value>(grid: &Grid, value: T, rises: bool) -> Passage {
    let from = locate(grid, value, 0).row;
    let still = Passage { from, to: from, done: 0, rate: Real::ZERO };
    if grid.is_categorical || from <= grid.specials {
        return still;
    }
    let knot = |row: usize| T::from_key(grid.key(row - 1));
    if from + 1 < grid.rows && value >= knot(from) {
        let gap = distance(knot(from), knot(from + 1));
        // Rounding up lets a value that lies exactly on the edge of a cell reach it.
        let done = (distance(knot(from), value).fraction_of(gap) + 1).min(WHOLE - 1);
        Passage { to: from + 1, done, rate: Real::ONE / gap, ..still }
    } else if !rises && value == knot(from) {
        Passage { to: from - 1, rate: Real::ONE / distance(knot(from - 1), value), ..still }
    } else {
        still
    }
}

fn distance<T: Value>(low: T, high: T) -> Real {
    let [low, high]: [u32; 2] = [low, high].map(bytemuck::must_cast);
    match T::TYPE {
        InputType::Float => Real::from_float(f32::from_bits(high) - f32::from_bits(low)),
        InputType::Integer => Real::from_parts(high.wrapping_sub(low), false, 0),
    }
}
