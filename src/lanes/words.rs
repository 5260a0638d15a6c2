//! The words of neighbouring terms that fit a plain register.

use bytemuck::Pod;

use super::{Scalar, Word, blend};
use crate::lattice::cube_fraction;

/// What the scalar driver's multilinear kernels ask of a register.
pub(crate) trait Words: Copy {
    const LANES: usize;
    type Word: Word;
    /// A word for each lane, as a file holds them.
    type Bytes: Pod;
    /// The same for the index of a calibrator.
    type Indices: Pod;

    fn from_le(bytes: Self::Bytes) -> Self;
    fn from_register(register: i32) -> Self;
    fn register(self) -> i32;
    /// The [`cube_fraction`] of each lane's calibrator, if they are all there.
    fn cube_fractions(indices: Self::Indices, calibrated: &[Self::Word]) -> Option<Self>;
    /// [`blend`], from these words to `high`.
    fn blend(self, high: Self, fraction: Self) -> Self;
    /// The sum of the first `lanes` words, or of all.
    fn sum(self, lanes: usize) -> i32;
}

/// The most 16-bit words that this CPU's plain registers work on.
#[cfg(dsp)]
pub(crate) type Widest = super::dsp::Pair;
#[cfg(not(dsp))]
pub(crate) type Widest = Scalar<i16>;

impl<W: Word> Words for Scalar<W> {
    const LANES: usize = 1;
    type Word = W;
    type Bytes = W::Bytes;
    type Indices = [u8; 2];

    #[inline(always)]
    fn from_le(bytes: W::Bytes) -> Self {
        Self::new(W::from_le(bytes))
    }

    #[inline(always)]
    fn from_register(register: i32) -> Self {
        Self::new(register)
    }

    #[inline(always)]
    fn register(self) -> i32 {
        self.0
    }

    #[inline(always)]
    fn cube_fractions(index: [u8; 2], calibrated: &[W]) -> Option<Self> {
        let position = *calibrated.get(usize::from(u16::from_le_bytes(index)))?;
        Some(cube_fraction(Self::new(position.into())))
    }

    #[inline(always)]
    fn blend(self, high: Self, fraction: Self) -> Self {
        blend(self, high, fraction)
    }

    #[inline(always)]
    fn sum(self, _: usize) -> i32 {
        self.0
    }
}
