//! The one-lane back end, and the two widths of word.

use core::marker::PhantomData;
use core::ops::{Add, Mul, Shl, Shr, Sub};

use bytemuck::Pod;

use super::{IntoFloats, Lanes};
use crate::format::Precision;
use crate::invariant::Assured;

/// An entry of an array: `i16` or `i32`.
pub(crate) trait Word: Pod + Into<i32> {
    const PRECISION: Precision;
    const BYTES: usize = Self::PRECISION.word_bytes();
    const FRACTION_BITS: u32 = Self::PRECISION.fraction_bits();
    /// A word as a file holds it.
    type Bytes: Pod;
    /// An integer of twice the width.
    type Exact: Copy;

    fn from_le(bytes: Self::Bytes) -> i32;
    fn truncate(value: i32) -> Self;
    fn mul_exact(a: i32, b: i32) -> Self::Exact;
    fn add_exact(a: Self::Exact, b: Self::Exact) -> Self::Exact;
    fn round(exact: Self::Exact) -> i32;
    fn whole_and_fraction(exact: Self::Exact) -> (u32, i32);
    fn words(bytes: &[u8]) -> &[Self::Bytes];
}

macro_rules! word {
    ($word:ty, $exact:ty, $precision:ident) => {
        impl Word for $word {
            const PRECISION: Precision = Precision::$precision;
            type Bytes = [u8; size_of::<$word>()];
            type Exact = $exact;

            #[inline(always)]
            fn from_le(bytes: Self::Bytes) -> i32 {
                Self::from_le_bytes(bytes).into()
            }
            #[inline(always)]
            fn truncate(value: i32) -> Self {
                value as Self
            }
            #[inline(always)]
            fn mul_exact(a: i32, b: i32) -> $exact {
                <$exact>::from(a).wrapping_mul(b.into())
            }
            #[inline(always)]
            fn add_exact(a: $exact, b: $exact) -> $exact {
                a.wrapping_add(b)
            }
            #[inline(always)]
            fn round(exact: $exact) -> i32 {
                (exact.wrapping_add(1 << (Self::FRACTION_BITS - 1)) >> Self::FRACTION_BITS) as i32
            }
            #[inline(always)]
            fn whole_and_fraction(exact: $exact) -> (u32, i32) {
                let whole = exact >> Self::FRACTION_BITS;
                (whole as u32, (exact - (whole << Self::FRACTION_BITS)) as i32)
            }
            #[inline(always)]
            fn words(bytes: &[u8]) -> &[Self::Bytes] {
                bytes.as_chunks().0
            }
        }
    };
}

word!(i16, i32, Bits16);
word!(i32, i64, Bits32);

/// One word, in a whole register. Loading has checked that no result needs more than a word.
#[derive(Clone, Copy)]
pub(crate) struct Scalar<W>(pub i32, PhantomData<W>);

impl<W: Word> Scalar<W> {
    #[inline(always)]
    pub const fn new(value: i32) -> Self {
        Self(value, PhantomData)
    }

    /// Entry `index` of an array, which must have it.
    #[inline(always)]
    pub fn read(array: &[u8], index: usize) -> Self {
        Self::new(W::words(array).get(index).map(|&bytes| W::from_le(bytes)).or_broken(0))
    }
}

macro_rules! operator {
    ($operator:ident<$other:ty>, $name:ident, |$a:ident, $b:ident| $result:expr) => {
        impl<W: Word> $operator<$other> for Scalar<W> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, $b: $other) -> Self {
                let $a = self.0;
                Self::new($result)
            }
        }
    };
}

operator!(Add<Self>, add, |a, b| a.wrapping_add(b.0));
operator!(Sub<Self>, sub, |a, b| a.wrapping_sub(b.0));
operator!(Mul<Self>, mul, |a, b| a.wrapping_mul(b.0));
operator!(Shl<u32>, shl, |a, bits| a.wrapping_shl(bits));
operator!(Shr<u32>, shr, |a, bits| a.wrapping_shr(bits));

impl<W: Word> Lanes for Scalar<W> {
    type Word = W;
    type Exact = W::Exact;

    #[inline(always)]
    fn splat(self, value: i32) -> Self {
        Self::new(value)
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self::new(self.0.min(other.0))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::new(self.0.max(other.0))
    }
    #[cfg(simd)]
    #[inline(always)]
    fn if_greater(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self::new(core::hint::select_unpredictable(self.0 > other.0, then.0, otherwise.0))
    }
    #[inline(always)]
    fn mul_exact(self, fraction: Self) -> W::Exact {
        W::mul_exact(self.0, fraction.0)
    }
    #[inline(always)]
    fn add_exact(self, a: W::Exact, b: W::Exact) -> W::Exact {
        W::add_exact(a, b)
    }
    #[inline(always)]
    fn round(self, exact: W::Exact) -> Self {
        Self::new(W::round(exact))
    }
    #[inline(always)]
    fn mul_round(self, fraction: Self) -> Self {
        #[cfg(dsp)]
        return Self::new(match W::PRECISION {
            Precision::Bits16 => super::dsp::mul_round_16(self.0, fraction.0),
            Precision::Bits32 => super::dsp::mul_round_32(self.0, fraction.0),
        });
        #[cfg(not(dsp))]
        self.round(self.mul_exact(fraction))
    }
    /// Bounded at both ends, so that it becomes a saturating shift where the CPU has one.
    #[inline(always)]
    fn cube_fraction(self) -> Option<Self> {
        let fraction =
            self.0.wrapping_neg().wrapping_mul(2).clamp(i16::MIN.into(), i16::MAX.into());
        (W::PRECISION == Precision::Bits16).then_some(Self::new(fraction))
    }
}

impl IntoFloats for Scalar<i32> {
    type Floats = f32;

    #[inline(always)]
    fn to_floats(self) -> f32 {
        self.0 as f32
    }
    #[inline(always)]
    fn as_floats(self) -> f32 {
        f32::from_bits(self.0 as u32)
    }
}
