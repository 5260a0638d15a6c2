//! The slopes of the stages after the raw score: the output calibrator, and the link.

use super::real::{Real, portion};
use crate::format::{EXP2_COEFFICIENTS, Link};
use crate::output::{Output, curve_point};

/// The fraction bits of the logarithm that [`exp2`] reads.
const LOGARITHM_BITS: u32 = 24;
/// The links are flat beyond this logarithm.
const LIMIT: i32 = 126 << LOGARITHM_BITS;

/// The change of the score for each widened unit of the raw score, as that falls and as it rises.
#[inline(never)]
pub(super) fn gains(output: &Output, raw: i64, extra_bits: u32) -> [Real; 2] {
    let unit = i32::from(output.exponent) - extra_bits as i32;
    if !output.has_curve() {
        return [link_gain(output.link(), Real::from_wide(raw, unit)).shifted(unit); 2];
    }
    [false, true].map(|rises| {
        let (value, slope) = follow_curve(output, raw, extra_bits, rises);
        (slope * link_gain(output.link(), value.shifted(unit))).shifted(unit)
    })
}

fn link_gain(link: Link, value: Real) -> Real {
    let logarithm = fixed(value);
    match link {
        Link::Identity => Real::ONE,
        _ if logarithm.abs() > LIMIT => Real::ZERO,
        Link::Exponential => exp2(logarithm) * Real::LN_2,
        Link::Logistic => {
            let against = exp2(-logarithm);
            against * chance_gain(against)
        }
    }
}

/// The odds of a class against another, from how far its raw score leads in units of `2^unit`.
pub(super) fn odds(lead: i64, unit: i32) -> Real {
    exp2(fixed(Real::from_wide(lead, unit)).clamp(-LIMIT, LIMIT))
}

/// How fast the chance `1 / (1 + odds)` falls as the odds against it grow, times ln 2.
pub(super) fn chance_gain(odds_against: Real) -> Real {
    let total = Real::ONE + odds_against;
    Real::LN_2 / (total * total)
}

/// The output calibrator's result in widened units, and its slope.
fn follow_curve(output: &Output, raw: i64, extra_bits: u32, rises: bool) -> (Real, Real) {
    let widened = |units: i64| units << extra_bits;
    let ahead = raw - i64::from(!rises);
    let above = output.curve.partition_point(|point| widened(curve_point(point).0.into()) <= ahead);
    let point = |index| output.curve.get(index).map(curve_point);
    let (Some(low), Some(high)) = (point(above.wrapping_sub(1)), point(above)) else {
        return (Real::ZERO, Real::ZERO);
    };
    let slope = Real::new(high.1 - low.1, 0) / Real::from_parts(high.0.abs_diff(low.0), false, 0);
    let start = Real::new(low.1.wrapping_add(output.bias), extra_bits as i32);
    (start + slope * Real::from_wide(raw - widened(low.0.into()), 0), slope)
}

fn fixed(logarithm: Real) -> i32 {
    logarithm.shifted(LOGARITHM_BITS as i32).round()
}

fn exp2(logarithm: i32) -> Real {
    let fraction = (logarithm as u32) << (32 - LOGARITHM_BITS) >> 1;
    let step = |sum, &coefficient: &i32| portion(sum + coefficient as u32, fraction);
    let mantissa = (1 << 30) + EXP2_COEFFICIENTS.iter().fold(0, step);
    Real::from_parts(mantissa, false, (logarithm >> LOGARITHM_BITS) - 30)
}
