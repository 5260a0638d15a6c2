//! Blends the outputs of one grid's calibrators after another's, in plain registers.

use core::marker::PhantomData;

use heapless::vec::VecView;

use super::{Scalar, Word, Words};

/// Appends to a vector. Pushing each word would check and store its length, which doubles the work.
pub(crate) struct Blender<'a, W: Word> {
    /// From the next grid's array on.
    outputs: &'a [W::Bytes],
    /// The first place that has not been written, and the end of the vector's room.
    next: *mut W,
    end: *mut W,
    blends: PhantomData<&'a mut W>,
}

impl<W: Word> Blender<'_, W> {
    /// Replaces the words of `blends` with those that `job` blends.
    #[inline(always)]
    pub fn fill(
        outputs: &[u8],
        blends: &mut VecView<W>,
        job: impl FnOnce(&mut dyn Blend) -> Option<()>,
    ) -> Option<()> {
        let (capacity, start) = (blends.capacity(), blends.as_mut_ptr());
        let (outputs, end) = (W::words(outputs), start.wrapping_add(capacity));
        let mut blender = Blender { outputs, next: start, end, blends: PhantomData };
        job(&mut blender)?;
        // SAFETY: `blend` has written every place before `next`, and stays within the room.
        unsafe { blends.set_len(blender.next.offset_from_unsigned(start)) };
        Some(())
    }
}

/// A [`Blender`] of either word.
pub(crate) trait Blend {
    /// Appends the blend of each word in one row of the next array with that in the row after it.
    fn blend(&mut self, rows_and_width: [u16; 2], row: usize, fraction: i32) -> Option<()>;
}

impl<W: Word> Blend for Blender<'_, W> {
    fn blend(&mut self, [rows, width]: [u16; 2], row: usize, fraction: i32) -> Option<()> {
        let (rows, width) = (usize::from(rows), usize::from(width));
        let (array, later) = self.outputs.split_at_checked(rows * width)?;
        if row >= rows || width * W::BYTES > self.end.addr() - self.next.addr() {
            return None;
        }
        // The last row blends with itself.
        let rise = if row + 1 == rows { 0 } else { width };
        // SAFETY: both rows lie within the array, and there is room for a row of blends.
        unsafe {
            let (mut low, mut place) = (array.as_ptr().add(row * width), self.next);
            (self.outputs, self.next) = (later, place.add(width));
            #[cfg(dsp)]
            if W::BYTES == 2 {
                if width % 2 == 1 {
                    blend_lanes(&mut low, rise, &mut place, Scalar::<W>::new(fraction));
                }
                let fraction = super::Widest::filled(fraction);
                for _ in 0..width / 2 {
                    blend_lanes(&mut low, rise, &mut place, fraction);
                }
                return Some(());
            }
            while place != self.next {
                blend_lanes(&mut low, rise, &mut place, Scalar::<W>::new(fraction));
            }
        }
        Some(())
    }
}

/// Blends one register of words, and moves both pointers past it.
///
/// # Safety
///
/// So many words can be read at `low` and `rise` further, and written at `place`.
#[inline(always)]
unsafe fn blend_lanes<W: Word, V: Words>(
    low: &mut *const W::Bytes,
    rise: usize,
    place: &mut *mut W,
    fraction: V,
) {
    // SAFETY: the caller's promise. Several lanes are only built for a little-endian CPU.
    unsafe {
        let read = |words: *const W::Bytes| V::from_le(words.cast::<V::Bytes>().read_unaligned());
        let blends = read(*low).blend(read(low.add(rise)), fraction).register();
        if V::LANES == 1 {
            place.write(W::truncate(blends))
        } else {
            place.cast::<i32>().write_unaligned(blends)
        }
        (*low, *place) = (low.add(V::LANES), place.add(V::LANES));
    }
}
