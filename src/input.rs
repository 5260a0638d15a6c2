//! The two types that a row can hold.

use crate::format::InputType;

/// The missing value of an integer row, as NaN is of a float row.
pub const MISSING_INT: i32 = i32::MIN;

/// A value of a row: `f32`, or `i32` for a model exported for integer input.
pub trait Input: Value {}

impl Input for f32 {}
impl Input for i32 {}

/// What calibration asks of a value. It is not exported, which seals [`Input`].
pub trait Value: Copy + PartialOrd {
    const TYPE: InputType;

    fn from_key(bytes: [u8; 4]) -> Self;
    fn is_missing(self) -> bool;
    /// The category that this value stands for; out of every range if it stands for none.
    fn code(self) -> usize;
    /// `floor(2^bits * (self - low) / (high - low))`, for `low <= self < high`. At most `2^bits`.
    fn fraction(self, low: Self, high: Self, bits: u32) -> u32;
    /// The raw score of a row of the right length and type.
    fn raw_units(model: &crate::Model, row: &[Self]) -> i32;
}

impl Value for f32 {
    const TYPE: InputType = InputType::Float;

    #[inline(always)]
    fn from_key(bytes: [u8; 4]) -> Self {
        Self::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn is_missing(self) -> bool {
        self.is_nan()
    }

    #[inline(always)]
    fn code(self) -> usize {
        let code = self as u32;
        if code as Self == self { code as usize } else { usize::MAX }
    }

    #[inline(always)]
    fn fraction(self, low: Self, high: Self, bits: u32) -> u32 {
        ((self - low) / (high - low) * (1u32 << bits) as Self) as u32
    }

    #[inline(always)]
    fn raw_units(model: &crate::Model, row: &[Self]) -> i32 {
        model.kernels.raw_units(&model.tables, row)
    }
}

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
    fn code(self) -> usize {
        self as u32 as usize
    }

    #[inline(always)]
    fn fraction(self, low: Self, high: Self, bits: u32) -> u32 {
        ratio(self.wrapping_sub(low) as u32, high.wrapping_sub(low) as u32, bits)
    }

    #[inline(always)]
    fn raw_units(model: &crate::Model, row: &[Self]) -> i32 {
        crate::scalar::raw_units(&model.tables, row)
    }
}

/// `floor(2^bits * part / whole)`, for `part < whole`.
pub(crate) fn ratio(mut part: u32, whole: u32, bits: u32) -> u32 {
    if cfg!(target_pointer_width = "64") {
        return (u64::from(part) << bits).checked_div(whole.into()).unwrap_or(0) as u32;
    }
    // Long division is smaller than the 64-bit routine, and needs no divide instruction.
    let mut quotient = 0;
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
