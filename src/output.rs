//! From the raw score to the score: the output calibrator, then the link.
//!
//! Every step is a monotone function of integers or one correctly rounded float operation, so the
//! whole is monotone and the same on every CPU.

use crate::format::{EXP2_COEFFICIENTS, Head, Link, Precision};
use crate::input::ratio;
use crate::lanes::{IntoFloats, Lanes, Scalar, blend};

/// A probability of 1, in an integer model.
pub(crate) const ONE: u32 = 1 << 30;
const FLOAT_ONE: i32 = 1f32.to_bits() as i32;
const FLOAT_LN_2: i32 = core::f32::consts::LN_2.to_bits() as i32;

/// The stages of a model after its raw score.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a> {
    pub curve: &'a [[u8; 8]],
    pub bias: i32,
    /// The link saturates beyond this, where its power of two would leave the normal floats.
    limit: i32,
    pub precision: Precision,
    link: Link,
    /// Whether it has neither a curve nor a link.
    is_plain: bool,
    raw_exponent: i8,
    pub exponent: i8,
    pub score_exponent: i8,
}

/// A raw score and its output.
pub(crate) fn curve_point(&[a, b, c, d, e, f, g, h]: &[u8; 8]) -> (i32, i32) {
    (i32::from_le_bytes([a, b, c, d]), i32::from_le_bytes([e, f, g, h]))
}

/// The float `2^whole * (1 + mantissa / 2^30)`, cut to its bits.
#[inline(always)]
pub(crate) fn float_power<V: IntoFloats>(whole: V, mantissa: V) -> V::Floats {
    (whole.splat(FLOAT_ONE) + (whole << 23) + (mantissa >> 7)).as_floats()
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub fn new(curve: &'a [u8], precision: Precision, head: &Head) -> Self {
        let fraction_bits = head.output_exponent.unsigned_abs();
        Self {
            curve: curve.as_chunks().0,
            bias: head.output_bias,
            limit: if fraction_bits < 25 { 126 << fraction_bits } else { i32::MAX },
            precision,
            link: head.link,
            is_plain: curve.is_empty() && head.link == Link::Identity,
            raw_exponent: head.raw_exponent,
            exponent: head.output_exponent,
            score_exponent: head.score_exponent,
        }
    }

    #[inline(always)]
    pub fn has_curve(&self) -> bool {
        cfg!(feature = "output-calibrator") && !self.curve.is_empty()
    }

    #[inline(always)]
    pub fn link(&self) -> Link {
        if cfg!(feature = "links") { self.link } else { Link::Identity }
    }

    /// What one unit of the raw score is worth. Where a link reads it, it is a base-2 logarithm.
    pub fn raw_unit(&self) -> f32 {
        let is_logarithm = self.link != Link::Identity && self.curve.is_empty();
        let base = if is_logarithm { FLOAT_LN_2 } else { FLOAT_ONE };
        f32::from_bits((base + (i32::from(self.raw_exponent) << 23)) as u32)
    }

    /// What a unit is worth, if the raw score is the score.
    #[cfg(simd)]
    pub fn plain_unit(&self) -> Option<f32> {
        (self.is_plain && self.raw_exponent == self.exponent).then(|| self.raw_unit())
    }

    /// The output calibrator, if there is one.
    #[inline(always)]
    pub fn calibrate(&self, raw: i32) -> i32 {
        if self.has_curve() { self.follow_curve(raw) } else { raw }
    }

    fn follow_curve(&self, raw: i32) -> i32 {
        let above = self.curve.partition_point(|point| curve_point(point).0 <= raw);
        let point = |index| self.curve.get(index).map(curve_point);
        let output = match (point(above.wrapping_sub(1)), point(above)) {
            (Some(low), Some(high)) => {
                let bits = self.precision.fraction_bits();
                let [part, whole] = [raw, high.0].map(|end| end.wrapping_sub(low.0) as u32);
                // A short fraction, widened, blends to the same value.
                let fraction = (ratio(part, whole, bits) << (31 - bits)).wrapping_neg() as i32;
                blend::<Scalar<i32>>(Scalar::new(low.1), Scalar::new(high.1), Scalar::new(fraction))
                    .0
            }
            (low, high) => low.or(high).map_or(0, |end| end.1),
        };
        output.wrapping_add(self.bias)
    }

    /// The link, for a float model.
    #[inline(always)]
    pub fn to_floats<V: IntoFloats>(self, value: V) -> V::Floats {
        let power_of_two = |exponent: i8| value.splat(FLOAT_ONE + (i32::from(exponent) << 23));
        if self.link() == Link::Identity {
            return value.to_floats() * power_of_two(self.exponent).as_floats();
        }
        let is_logistic = self.link == Link::Logistic;
        let value = self.clamp(value);
        let (whole, mantissa) = self.exp2(if is_logistic { value.splat(0) - value } else { value });
        let (one, power) = (value.splat(FLOAT_ONE).as_floats(), float_power(whole, mantissa));
        if is_logistic { one / (one + power) } else { power }
    }

    /// The score of an integer model, in units of `2^score_exponent`.
    #[inline(always)]
    pub fn fixed_score(&self, raw: i32) -> i32 {
        if self.is_plain { raw } else { self.fixed_in_stages(raw) }
    }

    #[inline(never)]
    fn fixed_in_stages(&self, raw: i32) -> i32 {
        let value = self.calibrate(raw);
        if self.link() == Link::Identity {
            return value;
        }
        let is_logistic = self.link == Link::Logistic;
        let value = self.clamp(Scalar::<i32>::new(value)).0;
        let (whole, mantissa) =
            self.exp2(Scalar::new(if is_logistic { -value.abs() } else { value }));
        let Ok(shift) = u32::try_from(30 + i32::from(self.score_exponent) - whole.0) else {
            return i32::MAX;
        };
        let power = (ONE + mantissa.0 as u32).checked_shr(shift).unwrap_or(0);
        if !is_logistic {
            return power as i32;
        }
        // The lesser of p and 1 - p is `power / (1 + power)`.
        let lesser = ratio(power, ONE + power, 30);
        (if value < 0 { lesser } else { ONE - lesser }) as i32
    }

    #[inline(always)]
    fn clamp<V: Lanes>(&self, value: V) -> V {
        value.min(value.splat(self.limit)).max(value.splat(-self.limit))
    }

    /// `2^value` as `2^whole * (1 + mantissa / 2^30)`.
    #[inline(always)]
    pub fn exp2<V: Lanes<Word = i32>>(&self, value: V) -> (V, V) {
        let bits = u32::from(self.exponent.unsigned_abs());
        let whole = value >> bits;
        let fraction = (value - (whole << bits)) << (31 - bits);
        let mut mantissa = value.splat(0);
        for &coefficient in &EXP2_COEFFICIENTS {
            mantissa = (mantissa + value.splat(coefficient)).mul_round(fraction);
        }
        (whole, mantissa)
    }
}
