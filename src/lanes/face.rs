//! The corners of a cell that are read together.

use crate::limits::MAX_VERTICES;

/// The offsets of the `N` corners of a face of a cell. The last is the greatest.
pub(crate) struct Face<const N: usize>([usize; N]);

impl<const N: usize> Face<N> {
    /// Corner `i` lies `stride(b)` further for each bit `b` that is set in `i`.
    #[inline(always)]
    #[expect(clippy::indexing_slicing, reason = "`corner` is below `N`")]
    pub fn new(stride: impl Fn(usize) -> usize) -> Self {
        const { assert!(N.is_power_of_two() && N <= 16) };
        let mut offsets = [0; N];
        for corner in 1..N {
            let bit = corner.ilog2() as usize;
            // No stride of a loaded model is changed by this, and the sum cannot overflow.
            offsets[corner] = offsets[corner - (1 << bit)] + stride(bit) % MAX_VERTICES;
        }
        Self(offsets)
    }

    #[inline(always)]
    pub fn offsets(&self) -> &[usize; N] {
        &self.0
    }
}
