//! Reads several corners of a cell under one bounds check.

use bytemuck::Pod;

use super::rarely;
use crate::limits::MAX_FILE_BYTES;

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
            offsets[corner] = offsets[corner - (1 << bit)] + stride(bit) % MAX_FILE_BYTES;
        }
        Self(offsets)
    }

    #[cfg(simd)]
    #[inline(always)]
    pub fn offsets(&self) -> &[usize; N] {
        &self.0
    }

    /// What lies at each corner, in bytes from `origin`; zeros if the face leaves `table`.
    #[inline(always)]
    pub fn read<T: Pod>(&self, table: &[u8], origin: usize) -> [T; N] {
        let mut corners = [T::zeroed(); N];
        let origin = origin % MAX_FILE_BYTES;
        let reach = self.0.last().map_or(0, |last| last + size_of::<T>());
        let Some(bytes) = table.get(origin..origin + reach) else {
            debug_assert!(false, "a face leaves its table");
            return rarely(corners);
        };
        for (corner, &offset) in corners.iter_mut().zip(&self.0) {
            // SAFETY: no offset passes the last, and `bytes` holds a `T` from that one on.
            // Any bytes are a valid `T`.
            *corner = unsafe { bytes.as_ptr().add(offset).cast::<T>().read_unaligned() };
        }
        corners
    }
}
