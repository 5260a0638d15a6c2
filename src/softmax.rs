//! From the raw scores of unordered classes to their probabilities.
//!
//! The sum of the classes' powers is an exact integer, so no order of adding them changes a bit.

use crate::format::PROBABILITY_EXPONENT;
use crate::input::{Value, ratio};
use crate::lanes::Scalar;
use crate::output::{ONE, Output, float_power};

/// A class that lies further below the likeliest, as a base-2 logarithm, counts as lying this far.
/// Its probability is then still a normal float.
const FURTHEST: u32 = 100;

/// One class's part of the total.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    power: Power,
    total: Total,
}

/// Raises two to the raw scores of one row, less the highest.
#[derive(Clone, Copy)]
struct Powers<'a> {
    /// That of any class, as all have the same units.
    output: &'a Output<'a>,
    highest: i32,
    /// [`FURTHEST`] in raw units, or else the most that fits.
    furthest: u32,
}

/// `2^whole * (1 + mantissa / 2^30)`, which is at most 1.
#[derive(Clone, Copy)]
pub(crate) struct Power {
    whole: i32,
    mantissa: i32,
}

/// The sum of the weights is `sum << shift`, rounded down.
#[derive(Clone, Copy)]
pub(crate) struct Total {
    sum: u32,
    shift: u32,
}

/// Replaces the raw scores of one row with the bits of their probabilities.
pub(crate) fn in_place<T: Value>(output: &Output, values: &mut [i32]) {
    let (powers, mut sum) = (Powers::new(output, values), 0);
    for value in values.iter_mut() {
        let power = powers.of(*value);
        sum += u64::from(power.weight());
        *value = bytemuck::must_cast(T::of_power(power));
    }
    let total = Total::new(sum);
    for value in bytemuck::must_cast_slice_mut::<_, T>(values) {
        *value = value.part_of(total);
    }
}

impl Share {
    pub const NONE: Self = Self {
        power: Power { whole: -(FURTHEST as i32), mantissa: 0 },
        total: Total { sum: ONE, shift: 0 },
    };

    pub fn new(output: &Output, raws: &[i32], class: usize) -> Option<Self> {
        let powers = Powers::new(output, raws);
        let sum = raws.iter().map(|&raw| u64::from(powers.of(raw).weight())).sum();
        Some(Self { power: powers.of(*raws.get(class)?), total: Total::new(sum) })
    }

    #[inline(always)]
    pub fn probability<T: Value>(self) -> T {
        T::of_power(self.power).part_of(self.total)
    }
}

impl<'a> Powers<'a> {
    #[inline(always)]
    fn new(output: &'a Output<'a>, raws: &[i32]) -> Self {
        let highest = raws.iter().copied().fold(i32::MIN, i32::max);
        let bits = u32::from(output.exponent.unsigned_abs());
        let fits = bits <= FURTHEST.leading_zeros();
        Self { output, highest, furthest: if fits { FURTHEST << bits } else { u32::MAX } }
    }

    #[inline(always)]
    fn of(&self, raw: i32) -> Power {
        // Two raw scores may lie further apart than an `i32` holds, so the whole part stays out.
        let gap = (self.highest.wrapping_sub(raw) as u32).min(self.furthest);
        let bits = u32::from(self.output.exponent.unsigned_abs());
        let (steps, rest) = (gap >> bits, gap & ((1 << bits) - 1));
        let (whole, mantissa) = self.output.exp2(Scalar::<i32>::new(-(rest as i32)));
        Power { whole: whole.0 - steps as i32, mantissa: mantissa.0 }
    }
}

impl Power {
    /// In units of which [`ONE`] make 1.
    #[inline(always)]
    pub fn weight(self) -> u32 {
        (ONE + self.mantissa as u32).checked_shr(self.whole.unsigned_abs()).unwrap_or(0)
    }

    #[inline(always)]
    pub fn to_float(self) -> f32 {
        float_power(Scalar::<i32>::new(self.whole), Scalar::new(self.mantissa))
    }
}

impl Total {
    #[inline(always)]
    fn new(weights: u64) -> Self {
        let shift = u32::BITS - ((weights >> 31) as u32).leading_zeros();
        Self { sum: (weights >> shift) as u32, shift }
    }

    #[inline(always)]
    pub fn to_float(self) -> f32 {
        // Scaling by a power of two is exact, so it may be done on the bits.
        let exponent = self.shift as i32 + i32::from(PROBABILITY_EXPONENT);
        f32::from_bits((self.sum as i32 as f32).to_bits().wrapping_add_signed(exponent << 23))
    }

    /// The probability of a class with this weight, for an integer model.
    #[inline(always)]
    pub fn divide(self, weight: u32) -> u32 {
        let part = weight >> self.shift;
        if part < self.sum { ratio(part, self.sum, ONE.ilog2()) } else { ONE }
    }
}
