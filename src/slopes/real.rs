//! Floating point in 32-bit integers.
//!
//! A slope is a rise over a gap, and gaps range from 2^-149 to 2^127. These numbers span that with
//! no FPU and no exception, and C89 can repeat every operation bit for bit.

use core::num::NonZeroU32;
use core::ops::{Add, Div, Mul, Neg, Sub};

use crate::input::ratio;

/// The Arm cores that cannot divide are those without atomic operations.
const HAS_DIVISION: bool = cfg!(any(not(target_arch = "arm"), target_has_atomic = "32"));
/// The bits of a mantissa.
const BITS: u32 = 30;
/// The bits of a fraction.
pub(super) const FRACTION_BITS: u32 = 31;
/// The fraction that stands for 1.
pub(super) const WHOLE: u32 = 1 << FRACTION_BITS;

/// `mantissa * 2^exponent`. The mantissa's magnitude has exactly [`BITS`] bits, unless both are 0.
///
/// Every operation rounds towards zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Real {
    pub mantissa: i32,
    pub exponent: i32,
}

/// That fraction of a number, rounded down.
#[inline(always)]
pub(super) fn portion(of: u32, fraction: u32) -> u32 {
    ((u64::from(of) * u64::from(fraction)) >> FRACTION_BITS) as u32
}

/// That fraction of a signed number, rounded towards zero.
#[inline(always)]
pub(super) fn signed_portion(of: i32, fraction: u32) -> i32 {
    signed(portion(of.unsigned_abs(), fraction), of < 0)
}

#[inline(always)]
fn signed(magnitude: u32, is_negative: bool) -> i32 {
    if is_negative { (magnitude as i32).wrapping_neg() } else { magnitude as i32 }
}

/// The ratio of the mantissas' magnitudes, as a fraction, rounded down.
#[inline(never)]
fn quotient(dividend: Real, divisor: Real) -> u32 {
    const DIGIT_BITS: u32 = BITS / 2;
    let divisor = divisor.magnitude();
    if !HAS_DIVISION {
        return ratio(dividend.magnitude(), divisor << 1, FRACTION_BITS + 1);
    }
    // Dividing by the divisor's top digit, plus one, gives a digit that is at most two too small.
    let top = NonZeroU32::MIN.saturating_add(divisor >> DIGIT_BITS);
    let (mut rest, mut quotient) = (dividend.magnitude() << 1, 0);
    for bits in [0, DIGIT_BITS, DIGIT_BITS] {
        let digit = if bits == 0 { 0 } else { rest / top };
        rest = (rest << bits).wrapping_sub(digit.wrapping_mul(divisor));
        quotient = (quotient << bits) + digit;
        // The divisor is 0 only if an FPU has been set to flush a tiny gap to zero.
        while rest >= divisor && divisor != 0 {
            (rest, quotient) = (rest - divisor, quotient + 1);
        }
    }
    quotient
}

impl Real {
    pub const ZERO: Self = Self { mantissa: 0, exponent: 0 };
    pub const ONE: Self = Self { mantissa: 1 << (BITS - 1), exponent: 1 - BITS as i32 };
    pub const LN_2: Self = Self { mantissa: 744_261_118, exponent: -(BITS as i32) };

    #[inline(never)]
    pub fn from_parts(magnitude: u32, is_negative: bool, exponent: i32) -> Self {
        if magnitude == 0 {
            return Self::ZERO;
        }
        let zeros = magnitude.leading_zeros();
        Self {
            mantissa: signed(magnitude << zeros >> (u32::BITS - BITS), is_negative),
            exponent: exponent + (u32::BITS - BITS) as i32 - zeros as i32,
        }
    }

    pub fn new(value: i32, exponent: i32) -> Self {
        Self::from_parts(value.unsigned_abs(), value < 0, exponent)
    }

    #[inline(never)]
    pub fn from_wide(value: i64, mut exponent: i32) -> Self {
        let mut magnitude = value.unsigned_abs();
        while magnitude > u32::MAX.into() {
            (magnitude, exponent) = (magnitude >> 2, exponent + 2);
        }
        Self::from_parts(magnitude as u32, value < 0, exponent)
    }

    /// The magnitude of a finite float.
    pub fn from_float(value: f32) -> Self {
        let bits = value.abs().to_bits();
        let binade = (bits >> 23).saturating_sub(1);
        Self::from_parts(bits - (binade << 23), false, binade as i32 - 149)
    }

    /// The nearest normal float. What is too small for one is zero.
    pub fn to_float(self) -> f32 {
        let binade = self.exponent + (BITS as i32 - 1) + 127;
        if self.is_zero() || binade < 1 {
            return 0.0;
        }
        // The mantissa's leading bit, and any carry of its rounding, add to the binade.
        let bits = ((binade.min(255) as u32 - 1) << 23) + ((self.magnitude() + 32) >> 6);
        f32::from_bits(bits.min(f32::MAX.to_bits()) | u32::from(self.mantissa < 0) << 31)
    }

    /// The nearest integer within `±i32::MAX`.
    pub fn round(self) -> i32 {
        let magnitude = match self.exponent {
            2.. => i32::MAX as u32,
            exponent @ -30..=1 => (((self.magnitude() << 2) >> (1 - exponent)) + 1) >> 1,
            _ => 0,
        };
        signed(magnitude, self.mantissa < 0)
    }

    pub fn is_zero(self) -> bool {
        self.mantissa == 0
    }

    /// This times `2^bits`.
    pub fn shifted(self, bits: i32) -> Self {
        if self.is_zero() { self } else { Self { exponent: self.exponent + bits, ..self } }
    }

    /// This as a fraction of a `whole` that is no less, rounded down.
    pub fn fraction_of(self, whole: Self) -> u32 {
        quotient(self, whole).checked_shr(whole.exponent.abs_diff(self.exponent)).unwrap_or(0)
    }

    fn magnitude(self) -> u32 {
        self.mantissa.unsigned_abs()
    }

    fn differs_in_sign(self, other: Self) -> bool {
        self.mantissa ^ other.mantissa < 0
    }
}

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        Self { mantissa: -self.mantissa, ..self }
    }
}

impl Add for Real {
    type Output = Self;

    #[inline(never)]
    fn add(self, other: Self) -> Self {
        let leads = other.is_zero() || !self.is_zero() && self.exponent >= other.exponent;
        let (major, minor) = if leads { (self, other) } else { (other, self) };
        let aligned = minor.magnitude() >> major.exponent.abs_diff(minor.exponent).min(BITS);
        Self::new(major.mantissa + signed(aligned, minor.mantissa < 0), major.exponent)
    }
}

impl Sub for Real {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Real {
    type Output = Self;

    #[inline(never)]
    fn mul(self, other: Self) -> Self {
        let product = portion(self.magnitude() << 1, other.magnitude() << 1);
        let exponent = self.exponent + other.exponent + (FRACTION_BITS as i32 - 2);
        Self::from_parts(product, self.differs_in_sign(other), exponent)
    }
}

impl Div for Real {
    type Output = Self;

    #[inline(never)]
    fn div(self, divisor: Self) -> Self {
        let exponent = self.exponent - divisor.exponent - FRACTION_BITS as i32;
        Self::from_parts(quotient(self, divisor), self.differs_in_sign(divisor), exponent)
    }
}
