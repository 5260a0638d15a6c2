//! Gives each lane its own entry of a table: by permutes if it is small, else by gathers.

use core::marker::PhantomData;

use super::{Isa, Lanes, Vector, Word};

/// A table of words, prepared for look-ups.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a, I: Isa, W> {
    /// Empty if the table is gathered from.
    windows: &'a [I::Window],
    bytes: &'a [u8],
    stride: usize,
    word: PhantomData<W>,
}

impl<'a, I: Isa, W: Word> Lookup<'a, I, W> {
    const WINDOW: usize = size_of::<I::Window>() / W::BYTES;
    /// The most entries that are permuted.
    const NEAR: usize = I::MAX_WINDOWS * Self::WINDOW;

    /// The first `entries` words of `bytes`.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], entries: usize) -> Self {
        let whole = bytes.get(..entries.div_ceil(Self::WINDOW) * size_of::<I::Window>());
        let near = whole.filter(|_| entries <= Self::NEAR).unwrap_or_default();
        Self { windows: bytemuck::try_cast_slice(near).unwrap_or_default(), ..Self::far(bytes, 1) }
    }

    #[inline(always)]
    fn far(bytes: &'a [u8], stride: usize) -> Self {
        Self { windows: &[], bytes, stride, word: PhantomData }
    }

    /// `entries` words of `bytes` that lie `stride` apart. If few, they are copied into `buffer`,
    /// which pays when many vectors are looked up.
    #[inline(always)]
    pub fn column(
        isa: I,
        bytes: &'a [u8],
        entries: usize,
        stride: usize,
        buffer: &'a mut [u8],
    ) -> Self {
        if stride == 1 {
            return Self::new(bytes, entries);
        } else if entries > Self::NEAR {
            return Self::far(bytes, stride);
        }
        let lanes = Vector::<I, W>::LANES;
        for first in (0..entries).step_by(lanes) {
            let rest = bytes.get(first * stride * W::BYTES..).unwrap_or_default();
            Self::load_strided(isa, rest, lanes.min(entries - first), stride).store(buffer, first);
        }
        Self::new(buffer, entries)
    }

    /// A vector whose first `lanes` lanes are the words of `bytes` that lie `stride` apart.
    #[inline(always)]
    pub fn load_strided(isa: I, bytes: &'a [u8], lanes: usize, stride: usize) -> Vector<I, W> {
        let lane = Vector::lane_numbers(isa);
        let table = Self::new(bytes, lanes.saturating_sub(1) * stride + 1);
        if table.windows.is_empty() {
            lane.gather(bytes, stride, 0, lanes)
        } else {
            table.get(lane * lane.splat(stride as i32))
        }
    }

    /// The entry at each lane's index; anything where that is out of range.
    #[inline(always)]
    pub fn get(&self, index: Vector<I, W>) -> Vector<I, W> {
        let Some((first, rest)) = self.windows.split_first() else {
            return index.gather(self.bytes, self.stride, 0, usize::MAX);
        };
        let isa = index.isa;
        let mut found = index.with(isa.permute::<W>(first, index.register));
        let mut passed = index.splat(-1);
        for window in rest {
            passed = passed + index.splat(Self::WINDOW as i32);
            found = index.if_greater(
                passed,
                index.with(isa.permute::<W>(window, index.register)),
                found,
            );
        }
        found
    }
}
