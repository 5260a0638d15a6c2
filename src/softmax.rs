//! From the raw scores of unordered classes to their probabilities.
//!
//! The sum of the classes' powers is an exact integer, so no order of adding them changes a bit.

use crate::format::PROBABILITY_EXPONENT;
use crate::input::ratio;
use crate::lanes::Scalar;
use crate::output::{FLOAT_ONE, ONE, Output, float_power};

/// A class that lies further below the likeliest, as a base-2 logarithm, counts as lying this far.
/// Its probability is then still a normal float.
const FURTHEST: i32 = 100;

/// What the classes of one row have in common.
#[derive(Clone, Copy)]
pub(crate) struct Softmax<'a> {
    output: &'a Output<'a>,
    highest: i32,
    /// The sum of the weights is `total << shift`, rounded down.
    total: u32,
    shift: u32,
}

/// One class's part of the total.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    whole: i32,
    mantissa: i32,
    total: u32,
    shift: u32,
}

impl<'a> Softmax<'a> {
    /// `output` is that of any class, as all have the same units.
    pub fn new(output: &'a Output<'a>, raws: &[i32]) -> Self {
        let highest = raws.iter().copied().fold(i32::MIN, i32::max);
        let mut softmax = Self { output, highest, total: 0, shift: 0 };
        let mut sum: u64 = raws.iter().map(|&raw| u64::from(softmax.share(raw).weight())).sum();
        while sum > i32::MAX as u64 {
            sum >>= 1;
            softmax.shift += 1;
        }
        Self { total: sum as u32, ..softmax }
    }

    pub fn share(&self, raw: i32) -> Share {
        let below = raw.saturating_sub(self.highest).max(-self.output.units_of(FURTHEST));
        let (whole, mantissa) = self.output.exp2(Scalar::<i32>::new(below));
        Share { whole: whole.0, mantissa: mantissa.0, total: self.total, shift: self.shift }
    }
}

impl Share {
    /// The class's power of two, where that of the likeliest is [`ONE`].
    fn weight(self) -> u32 {
        (ONE + self.mantissa as u32).checked_shr(self.whole.unsigned_abs()).unwrap_or(0)
    }

    pub fn to_float(self) -> f32 {
        let exponent = self.shift as i32 + i32::from(PROBABILITY_EXPONENT);
        let unit = f32::from_bits((FLOAT_ONE + (exponent << 23)) as u32);
        let power = float_power(Scalar::<i32>::new(self.whole), Scalar::new(self.mantissa));
        power / (self.total as i32 as f32 * unit)
    }

    pub fn to_fixed(self) -> i32 {
        let part = self.weight() >> self.shift;
        (if part < self.total { ratio(part, self.total, ONE.ilog2()) } else { ONE }) as i32
    }
}
