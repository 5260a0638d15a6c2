//! Copies a column of an array together, for many vectors to look up.

use core::marker::PhantomData;

use super::lookup::Entries;
use super::{Isa, Lanes, Lookup, Vector, Word};

/// An array of words that lie apart. If few, they are copied, which pays for many look-ups.
pub(crate) type CopiedLookup<'a, I, W> = Entries<'a, I, W, true>;

impl<'a, I: Isa, W: Word> CopiedLookup<'a, I, W> {
    /// `entries` words of `bytes` that lie `stride` apart, with room for a copy.
    #[inline(always)]
    pub fn new(
        isa: I,
        bytes: &'a [u8],
        entries: usize,
        stride: usize,
        room: &'a mut [u8],
    ) -> Option<Self> {
        let room = room.get_mut(..Self::window_bytes(entries))?;
        if !room.is_empty() {
            Self::copy(isa, bytes, entries, stride, room)?;
        }
        Self::arranged(isa, room, bytes, stride)
    }

    /// The corners of a cube at an even distance from its first, and those at an odd one. Each is
    /// listed under half its index, so these arrays take half the work of the whole.
    #[inline(always)]
    pub fn by_parity(
        isa: I,
        bytes: &[u8],
        corners: usize,
        stride: usize,
        room: &'a mut [u8],
    ) -> Option<[Self; 2]> {
        /// Whether each of 0, 1, 2 and so on has an odd number of bits set.
        const PARITIES: [i16; 128 + 32] = {
            let (mut parities, mut index) = ([0; _], 0);
            #[expect(clippy::indexing_slicing, reason = "evaluated while compiling")]
            while index < parities.len() {
                parities[index] = (index.count_ones() % 2) as i16;
                index += 1;
            }
            parities
        };
        let size = Some(Self::window_bytes(corners / 2)).filter(|&size| size > 0)?;
        let (evens, odds) = room.split_at_mut_checked(size)?;
        let lanes = Vector::<I, W>::LANES;
        for first in (0..corners / 2).step_by(lanes) {
            let (rest, count) =
                (bytes.get(2 * first * stride * W::BYTES..)?, lanes.min(corners / 2 - first));
            let low = Lookup::<I, W>::load_strided(isa, rest, count, 2 * stride);
            let high = Lookup::<I, W>::load_strided(
                isa,
                rest.get(stride * W::BYTES..)?,
                count,
                2 * stride,
            );
            let parity = Vector::<I, W>::load(
                isa,
                bytemuck::must_cast_slice(const { &PARITIES }.get(first..)?),
            )?;
            let (parity, zero) = (Vector::from_halves(isa, parity.register), low.splat(0));
            parity.if_greater(zero, high, low).store(evens.get_mut(first * W::BYTES..)?)?;
            parity.if_greater(zero, low, high).store(odds.get_mut(first * W::BYTES..)?)?;
        }
        Some([
            Self::arranged(isa, evens, &[], 0)?,
            Self::arranged(isa, odds.get_mut(..size)?, &[], 0)?,
        ])
    }

    /// Whether an array of so many entries is copied.
    #[inline(always)]
    pub fn is_copied(entries: usize) -> bool {
        Self::windows_for(entries) > 0
    }

    #[inline(always)]
    fn copy(isa: I, bytes: &[u8], entries: usize, stride: usize, room: &mut [u8]) -> Option<()> {
        let (lanes, mut first) = (Vector::<I, W>::LANES, 0);
        while first < entries {
            let rest = bytes.get(first * stride * W::BYTES..)?;
            let words = match Vector::load(isa, rest) {
                Some(words) if stride == 1 || first + 1 == entries => words,
                _ => Lookup::<I, W>::load_strided(isa, rest, lanes.min(entries - first), stride),
            };
            words.store(room.get_mut(first * W::BYTES..)?)?;
            first += lanes;
        }
        Some(())
    }

    #[inline(always)]
    fn arranged(isa: I, copy: &'a mut [u8], bytes: &'a [u8], stride: usize) -> Option<Self> {
        let windows: &mut [I::Window] = bytemuck::try_cast_slice_mut(copy).ok()?;
        for window in &mut *windows {
            *window = isa.arrange::<W>(*window);
        }
        Some(Self { windows, bytes, stride, word: PhantomData })
    }

    /// The array's windows, if it has `N`. A loop keeps such a copy in registers.
    #[inline(always)]
    pub fn to_windows<const N: usize>(self) -> Option<[I::Window; N]> {
        self.windows.try_into().ok()
    }

    /// Undoes [`to_windows`](Self::to_windows).
    #[inline(always)]
    pub fn from_windows(windows: &'a [I::Window]) -> Self {
        Self { windows, bytes: &[], stride: 0, word: PhantomData }
    }
}
