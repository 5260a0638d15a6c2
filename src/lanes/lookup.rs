//! Gives each lane its own entry of a table: by permutes if it is small, else by gathers.

use core::marker::PhantomData;

use super::{Isa, Lanes, Vector, Word};

/// A table of words, prepared for look-ups.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a, I: Isa, W> {
    bytes: &'a [u8],
    /// How many windows hold the table, or 0 if it is gathered from.
    windows: usize,
    stride: usize,
    lanes: PhantomData<(I, W)>,
}

impl<'a, I: Isa, W: Word> Lookup<'a, I, W> {
    const WINDOW: usize = size_of::<I::Window>() / W::BYTES;
    /// The most entries that are permuted.
    const NEAR: usize = I::MAX_WINDOWS * Self::WINDOW;

    /// The first `entries` words of `bytes`.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], entries: usize) -> Self {
        let windows = entries.wrapping_sub(1) / Self::WINDOW + 1;
        let windows = if windows <= I::MAX_WINDOWS { windows } else { 0 };
        Self { bytes, windows, stride: 1, lanes: PhantomData }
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
    ) -> Option<Self> {
        if stride == 1 || entries > Self::NEAR {
            return Some(Self { stride, ..Self::new(bytes, entries) });
        }
        let (lanes, mut first) = (Vector::<I, W>::LANES, 0);
        while first < entries {
            let rest = bytes.get(first * stride * W::BYTES..)?;
            Self::load_strided(isa, rest, lanes.min(entries - first), stride)
                .store(buffer.get_mut(first * W::BYTES..)?)?;
            first += lanes;
        }
        Some(Self::new(buffer, entries))
    }

    /// A vector whose first `lanes` lanes are the words of `bytes` that lie `stride` apart.
    #[inline(always)]
    pub fn load_strided(isa: I, bytes: &'a [u8], lanes: usize, stride: usize) -> Vector<I, W> {
        let lane = Vector::lane_numbers(isa);
        let table = Self::new(bytes, lanes.wrapping_sub(1) * stride + 1);
        match table.permute([lane * lane.splat(stride as i32)], 1) {
            Some([found]) => found,
            None => lane.gather(bytes, stride, 0, lanes),
        }
    }

    /// Whether the table is small enough to permute.
    #[inline(always)]
    pub fn is_near(&self) -> bool {
        self.windows > 0
    }

    /// The entry at each lane's index; anything where that is out of range.
    #[inline(always)]
    pub fn get(&self, index: Vector<I, W>) -> Vector<I, W> {
        let [found] = self.get_each([index], 1);
        found
    }

    /// [`get`](Self::get) for the first `used` of several vectors, in one pass over the table.
    #[inline(always)]
    pub fn get_each<const N: usize>(
        &self,
        mut indices: [Vector<I, W>; N],
        used: usize,
    ) -> [Vector<I, W>; N] {
        if let Some(found) = self.permute(indices, used) {
            return found;
        }
        for index in indices.iter_mut().take(used) {
            *index = index.gather(self.bytes, self.stride, 0, usize::MAX);
        }
        indices
    }

    /// `None` for a large table, or one whose last window is cut short.
    #[inline(always)]
    fn permute<const N: usize>(
        &self,
        indices: [Vector<I, W>; N],
        used: usize,
    ) -> Option<[Vector<I, W>; N]> {
        let bytes = self.bytes.get(..self.windows * size_of::<I::Window>())?;
        let (first, mut rest) =
            bytemuck::try_cast_slice::<_, I::Window>(bytes).ok()?.split_first()?;
        let mut found = indices;
        for index in found.iter_mut().take(used) {
            index.register = index.isa.permute::<W>(first, index.register);
        }
        let mut passed = indices.first()?.splat(-1);
        while let Some((window, later)) = rest.split_first() {
            passed = passed + passed.splat(Self::WINDOW as i32);
            for (found, index) in found.iter_mut().zip(indices).take(used) {
                *found = index.if_greater(
                    passed,
                    index.with(index.isa.permute::<W>(window, index.register)),
                    *found,
                );
            }
            rest = later;
        }
        Some(found)
    }
}
