//! Gives each lane its own entry of an array: by permutes if it is small, else by gathers.

use core::marker::PhantomData;

use super::isa::Windows;
use super::{Isa, Lanes, Vector, Word};

/// An array of words that is looked up where it lies.
pub(crate) type Lookup<'a, I, W> = Entries<'a, I, W, false>;

#[derive(Clone, Copy)]
pub(crate) struct Entries<'a, I: Isa, W, const ARRANGED: bool> {
    /// Empty if the array is gathered from.
    pub(super) windows: &'a [I::Window],
    pub(super) bytes: &'a [u8],
    pub(super) stride: usize,
    pub(super) word: PhantomData<W>,
}

impl<'a, I: Isa, W: Word> Lookup<'a, I, W> {
    /// The words at the start of `bytes`, which take [so many windows](Self::windows_for).
    #[inline(always)]
    pub fn in_windows(bytes: &'a [u8], windows: usize) -> Self {
        let near = bytes.get(..windows * size_of::<I::Window>());
        let windows = near.and_then(|near| bytemuck::try_cast_slice(near).ok()).unwrap_or_default();
        Self { windows, bytes, stride: 1, word: PhantomData }
    }

    /// A vector whose first `lanes` lanes are the words of `bytes` that lie `stride` apart.
    #[inline(always)]
    pub fn load_strided(isa: I, bytes: &'a [u8], lanes: usize, stride: usize) -> Vector<I, W> {
        let lane = Vector::lane_numbers(isa);
        let array = Self::in_windows(bytes, Self::windows_for(lanes.wrapping_sub(1) * stride + 1));
        match array.permute([lane * lane.splat(stride as i32)], 1) {
            Some([found]) => found,
            None => lane.gather(bytes, stride, 0, lanes),
        }
    }
}

impl<I: Isa, W: Word, const ARRANGED: bool> Entries<'_, I, W, ARRANGED> {
    /// How many windows hold so many entries, or 0 if they are better gathered.
    #[inline(always)]
    pub fn windows_for(entries: usize) -> usize {
        let windows = entries.wrapping_sub(1) / (size_of::<I::Window>() / W::BYTES) + 1;
        if windows <= I::MAX_WINDOWS { windows } else { 0 }
    }

    /// The bytes of those windows.
    #[inline(always)]
    pub(super) fn window_bytes(entries: usize) -> usize {
        Self::windows_for(entries) * size_of::<I::Window>()
    }

    /// The entry at each lane's index; anything where that is out of range.
    #[inline(always)]
    pub fn get(&self, index: Vector<I, W>) -> Vector<I, W> {
        let [found] = self.get_each([index], 1);
        found
    }

    /// [`get`](Self::get) for the first `used` of several vectors, in one pass over the array.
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

    #[inline(always)]
    fn permute<const N: usize>(
        &self,
        indices: [Vector<I, W>; N],
        used: usize,
    ) -> Option<[Vector<I, W>; N]> {
        let (&Vector { isa, register, .. }, (first, later)) =
            (indices.first()?, self.windows.split_first()?);
        let mut registers = [register; N];
        for (register, index) in registers.iter_mut().zip(indices) {
            *register = index.register;
        }
        let array = Windows { first, later, is_arranged: ARRANGED };
        Some(Vector::each(isa, isa.look_up::<W, N>(array, registers, used)))
    }
}
