//! Fixed-point arithmetic on one word, or on a vector of them.
//!
//! The kernels are written once over [`Lanes`]. Every back end does the same integer operations,
//! so all give the same bits. The scalar driver works on [`Words`] instead, which may be two to a
//! plain register. This module holds all of the crate's `unsafe` code.
#![allow(unsafe_code)]

mod blender;
mod columns;
mod corners;
#[cfg(dsp)]
mod dsp;
#[cfg(simd)]
mod face;
mod knots;
mod scalar;
mod slots;
mod words;

#[cfg(all(simd, target_arch = "x86_64"))]
pub(crate) mod avx2;
#[cfg(all(simd, target_arch = "x86_64", not(feature = "avx2-only")))]
pub(crate) mod avx512;
#[cfg(simd)]
mod copied;
#[cfg(simd)]
mod isa;
#[cfg(simd)]
mod lookup;
#[cfg(simd)]
mod matrix;
#[cfg(all(simd, target_arch = "aarch64"))]
pub(crate) mod neon;
#[cfg(simd)]
mod vector;
#[cfg(all(simd, target_arch = "wasm32"))]
pub(crate) mod wasm;

use core::ops::{Add, Div, Mul, Shl, Shr, Sub};

pub(crate) use blender::{Blend, Blender};
pub(crate) use columns::Columns;
pub(crate) use corners::{Corners, Faces};
pub(crate) use knots::{KnotColumns, Knots, Segment};
pub(crate) use scalar::{Scalar, Word};
pub use slots::Slots;
pub(crate) use words::{Widest, Words};
#[cfg(simd)]
pub(crate) use {
    copied::CopiedLookup,
    face::Face,
    isa::{Compiled, Isa, Kernel, Subject, subject},
    lookup::Lookup,
    matrix::Matrix,
    vector::{Floats, Vector},
};

/// Signed words, side by side. Arithmetic wraps, and `>>` keeps the sign.
pub(crate) trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    type Word: Word;
    /// A sum of products, at twice the width.
    type Exact: Copy;

    /// `value` in every lane. It takes `self` as proof that the CPU has these lanes.
    fn splat(self, value: i32) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// `if self > other { then } else { otherwise }`
    #[cfg(simd)]
    fn if_greater(self, other: Self, then: Self, otherwise: Self) -> Self;
    fn mul_exact(self, fraction: Self) -> Self::Exact;
    fn add_exact(self, a: Self::Exact, b: Self::Exact) -> Self::Exact;
    /// Drops the fraction bits, rounding halves up.
    fn round(self, exact: Self::Exact) -> Self;
    /// `round(self.mul_exact(fraction))`, where `self` is a difference of two values.
    fn mul_round(self, fraction: Self) -> Self;

    /// Runs `job`, which must be `#[inline(always)]`, in a function that is compiled for these lanes.
    #[cfg(simd)]
    #[inline(always)]
    fn in_own_function(self, job: impl FnOnce()) {
        job();
    }

    /// The negated fraction of a position on an axis of two vertices, if there is a shorter way to
    /// it than [`cube_fraction`](crate::lattice::cube_fraction)'s.
    #[inline(always)]
    fn cube_fraction(self) -> Option<Self> {
        None
    }
}

/// 32-bit lanes that can end as floats.
pub(crate) trait IntoFloats: Lanes<Word = i32> {
    type Floats: Copy
        + Add<Output = Self::Floats>
        + Mul<Output = Self::Floats>
        + Div<Output = Self::Floats>;

    /// The nearest floats.
    fn to_floats(self) -> Self::Floats;
    /// The floats with these bits.
    fn as_floats(self) -> Self::Floats;
}

/// The point a fraction of the way from `low` to `high`, correctly rounded.
///
/// Being the rounding of an exact blend, it never falls as `low` or `high` rises, nor as it moves
/// towards the greater of them. Fractions are held negated, because -1 fits in a word and 1 does not.
#[inline(always)]
pub(crate) fn blend<V: Lanes>(low: V, high: V, fraction: V) -> V {
    low + (low - high).mul_round(fraction)
}
