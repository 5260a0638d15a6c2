//! The two types that a row can hold.

use bytemuck::Pod;

use crate::format::{InputType, Precision};
use crate::lanes::Scalar;
use crate::output::Output;
use crate::softmax::{Power, Total};
use crate::{Model, RowError};

/// The missing value of an integer row, as NaN is of a float row.
pub const MISSING_INT: i32 = i32::MIN;

/// Past every category's code. Converting a float that fits no integer would raise an exception.
pub(crate) const CODE_BOUND: f32 = 65536.0;

/// A value of a row: `f32`, or `i32` for a model exported for integer input.
pub trait Input: Value {}

impl Input for f32 {}
impl Input for i32 {}

/// What calibration asks of a value. It is not exported, which seals [`Input`].
#[allow(private_interfaces, reason = "no other crate can name this trait")]
pub trait Value: Pod + PartialOrd {
    const TYPE: InputType;

    fn from_key(bytes: [u8; 4]) -> Self;
    fn is_missing(self) -> bool;
    /// An integer, and a mask. A key's bits, XORed with the mask, order against the integer as the
    /// key does against this value, so a search needs no FPU.
    fn search_key(self) -> (i32, i32);
    /// The category that this value stands for; out of every range if it stands for none.
    fn code(self) -> usize;
    /// `-floor(2^bits * (self - low) / (high - low))`, for `low <= self < high`. At least `-2^bits`.
    fn fraction(self, low: Self, high: Self, bits: u32) -> i32;
    /// The raw score of a row of the right length and type.
    fn raw_units(model: &Model, row: &[Self]) -> i32;
    /// The score of a model of one output, which has the type of its row.
    fn score(model: &Model, row: &[Self]) -> Result<Self, RowError>;
    /// The score that a raw score gives.
    fn finish(output: &Output, raw: i32) -> Self;
    /// An unordered class's power of two, as [`part_of`](Self::part_of) takes it.
    fn of_power(power: Power) -> Self;
    /// The probability of an unordered class.
    fn part_of(self, total: Total) -> Self;
    /// How far one probability lies above another, or 0.
    fn excess_over(self, other: Self) -> Self;
}

#[allow(private_interfaces, reason = "as for the trait")]
impl Value for f32 {
    const TYPE: InputType = InputType::Float;

    #[inline(always)]
    fn from_key(bytes: [u8; 4]) -> Self {
        Self::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn is_missing(self) -> bool {
        self.to_bits() << 1 > Self::INFINITY.to_bits() << 1
    }

    #[inline(always)]
    fn search_key(self) -> (i32, i32) {
        // A knot at either zero must count as reached by both.
        let bits = if self.to_bits() == (-0f32).to_bits() { 0 } else { self.to_bits() as i32 };
        let mask = (bits >> 31) & i32::MAX;
        (bits ^ mask, mask)
    }

    #[inline(always)]
    fn code(self) -> usize {
        let code = Self::from_bits(self.abs().to_bits().min(CODE_BOUND.to_bits())) as i32;
        if code as Self == self { code as usize } else { usize::MAX }
    }

    #[inline(always)]
    fn fraction(self, low: Self, high: Self, bits: u32) -> i32 {
        // From its bits, which saves a chip without an FPU a conversion.
        let scale = Self::from_bits((-1f32).to_bits() + (bits << 23));
        ((self - low) / (high - low) * scale) as i32
    }

    #[inline(always)]
    fn raw_units(model: &Model, row: &[Self]) -> i32 {
        model.kernels.raw_units(&model.contents, row)
    }

    #[inline(always)]
    fn score(model: &Model, row: &[Self]) -> Result<Self, RowError> {
        model.score(row)
    }

    #[inline(always)]
    fn finish(output: &Output, raw: i32) -> Self {
        output.to_floats(Scalar::new(output.calibrate(raw)))
    }

    #[inline(always)]
    fn of_power(power: Power) -> Self {
        power.to_float()
    }

    #[inline(always)]
    fn part_of(self, total: Total) -> Self {
        self / total.to_float()
    }

    #[inline(always)]
    fn excess_over(self, other: Self) -> Self {
        // A negative float has negative bits.
        Self::from_bits(((self - other).to_bits() as i32).max(0) as u32)
    }
}

#[allow(private_interfaces, reason = "as for the trait")]
impl Value for i32 {
    const TYPE: InputType = InputType::Integer;

    #[inline(always)]
    fn from_key(bytes: [u8; 4]) -> Self {
        Self::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn is_missing(self) -> bool {
        self == MISSING_INT
    }

    #[inline(always)]
    fn search_key(self) -> (i32, i32) {
        (self, 0)
    }

    #[inline(always)]
    fn code(self) -> usize {
        self as u32 as usize
    }

    #[inline(always)]
    fn fraction(self, low: Self, high: Self, bits: u32) -> i32 {
        let (part, whole) = (self.wrapping_sub(low) as u32, high.wrapping_sub(low) as u32);
        let fraction = match u16::try_from(whole.wrapping_sub(1)) {
            Ok(last) if bits == SHORT_BITS => short_ratio(part, u32::from(last) + 1),
            _ => ratio(part, whole, bits),
        };
        fraction.wrapping_neg() as i32
    }

    #[inline(always)]
    fn raw_units(model: &Model, row: &[Self]) -> i32 {
        model.kernels.raw_units(&model.contents, row)
    }

    #[inline(always)]
    fn score(model: &Model, row: &[Self]) -> Result<Self, RowError> {
        model.score_int(row)
    }

    #[inline(always)]
    fn finish(output: &Output, raw: i32) -> Self {
        output.fixed_score(raw)
    }

    #[inline(always)]
    fn of_power(power: Power) -> Self {
        power.weight() as Self
    }

    #[inline(always)]
    fn part_of(self, total: Total) -> Self {
        total.divide(self as u32) as Self
    }

    #[inline(always)]
    fn excess_over(self, other: Self) -> Self {
        self.saturating_sub(other).max(0)
    }
}

/// The Arm cores that cannot divide are those without atomic operations.
const DIVIDES: bool = cfg!(any(not(target_arch = "arm"), target_has_atomic = "32"));
const SHORT_BITS: u32 = Precision::Bits16.fraction_bits();

/// [`ratio`] to [`SHORT_BITS`], for a `whole` of at most `2^16`, such as a span of ADC counts.
#[inline(always)]
fn short_ratio(part: u32, whole: u32) -> u32 {
    if DIVIDES {
        return (part << SHORT_BITS).checked_div(whole).unwrap_or(0);
    }
    // The quotient grows in the low bits of the word as the remainder moves up.
    let divisor = (whole << SHORT_BITS).wrapping_sub(1);
    let step = |word: u32| if word << 1 > divisor { (word << 1) - divisor } else { word << 1 };
    let mut word = part << SHORT_BITS;
    for _ in 0..SHORT_BITS / 5 {
        word = step(step(step(step(step(word)))));
    }
    word % (1 << SHORT_BITS)
}

/// `floor(2^bits * part / whole)`, for `part < whole`.
#[cfg_attr(dsp, cold)]
pub(crate) fn ratio(mut part: u32, mut whole: u32, mut bits: u32) -> u32 {
    if cfg!(target_pointer_width = "64") {
        return (u64::from(part) << bits).checked_div(whole.into()).unwrap_or(0) as u32;
    }
    let mut quotient = 0;
    if DIVIDES && !cfg!(feature = "small") && whole <= i32::MAX as u32 {
        let spare = whole.leading_zeros().wrapping_sub(1);
        (part, whole) = (part.wrapping_shl(spare), whole.wrapping_shl(spare));
        while bits >= SHORT_BITS {
            // Dividing by the top of `whole` gives the next digit, or one less.
            let digit = part / ((whole >> SHORT_BITS) + 1);
            part = (part << SHORT_BITS).wrapping_sub(digit.wrapping_mul(whole));
            quotient = (quotient << SHORT_BITS) + digit + u32::from(part >= whole);
            part = if part >= whole { part - whole } else { part };
            bits -= SHORT_BITS;
        }
    }
    // Long division is smaller than the 64-bit routine, and needs no divide instruction.
    for _ in 0..bits {
        let gap = whole.wrapping_sub(part);
        quotient <<= 1;
        if part >= gap {
            part -= gap;
            quotient += 1;
        } else {
            part <<= 1;
        }
    }
    quotient
}
