//! An array of rows that is checked once, so that reading it takes few branches or none.

use bytemuck::Pod;

use super::Face;
use crate::format::SLACK_BYTES;

/// Rows that lie a fixed distance apart. `READ` bytes can be read from the start of each:
/// by default, a whole register.
///
/// An index past the last row is clamped. Where the number of rows is a constant, that costs nothing.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, const READ: usize = SLACK_BYTES> {
    /// Holds `READ` bytes from `last * pitch` on.
    bytes: &'a [u8],
    pitch: u32,
    last: u32,
}

impl<'a, const READ: usize> Matrix<'a, READ> {
    /// `rows` rows of `bytes`, `pitch` bytes apart, if they are all there.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], rows: usize, pitch: usize) -> Option<Self> {
        let (last, pitch) = (rows.wrapping_sub(1) as u32, pitch as u32);
        let reach = u64::from(last) * u64::from(pitch) + READ as u64;
        (reach <= bytes.len() as u64).then_some(Self { bytes, pitch, last })
    }

    /// The first `rows` rows. A constant here lets constant indices go unchecked.
    #[inline(always)]
    pub fn first(self, rows: usize) -> Option<Self> {
        let last = rows.wrapping_sub(1) as u32;
        (last <= self.last).then_some(Self { last, ..self })
    }

    /// The same rows, if this is their pitch. A constant here saves multiplying by it.
    #[inline(always)]
    pub fn with_pitch(self, pitch: usize) -> Option<Self> {
        (pitch == self.pitch()).then_some(Self { pitch: pitch as u32, ..self })
    }

    #[inline(always)]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline(always)]
    pub fn pitch(&self) -> usize {
        self.pitch as usize
    }

    #[inline(always)]
    pub fn last(&self) -> usize {
        self.last as usize
    }

    /// What a row starts with.
    #[inline(always)]
    pub fn row<T: Pod>(&self, index: usize) -> T {
        // SAFETY: the row is clamped.
        unsafe { self.read(index.min(self.last()), 0) }
    }

    /// The rows at the corners of a face that starts at row `origin`, if they are there.
    #[inline(always)]
    pub fn face<T: Pod, const N: usize>(&self, origin: usize, face: &Face<N>) -> Option<[T; N]> {
        if self.last().checked_sub(*face.offsets().last()?).is_none_or(|latest| origin > latest) {
            return rarely(None);
        }
        let mut rows = [T::zeroed(); N];
        for (row, &offset) in rows.iter_mut().zip(face.offsets()) {
            // SAFETY: no offset passes the face's last, for which `origin` leaves room.
            *row = unsafe { self.read(origin, offset) };
        }
        Some(rows)
    }

    /// `N` rows from `origin` on and the one after them, if that many are there.
    #[inline(always)]
    pub fn run<T: Pod, const N: usize>(&self, origin: usize) -> Option<([T; N], T)> {
        self.last().checked_sub(N).filter(|&latest| origin <= latest)?;
        let mut rows = [T::zeroed(); N];
        for (offset, row) in rows.iter_mut().enumerate() {
            // SAFETY: `origin` leaves room for `N` more rows.
            *row = unsafe { self.read(origin, offset) };
        }
        // SAFETY: as above.
        Some((rows, unsafe { self.read(origin, N) }))
    }

    /// # Safety
    ///
    /// `origin + offset` must not pass the last row.
    #[inline(always)]
    unsafe fn read<T: Pod>(&self, origin: usize, offset: usize) -> T {
        const { assert!(size_of::<T>() <= READ) };
        // SAFETY: `new` has checked that these bytes are there, and any bytes are a valid `T`.
        unsafe {
            self.bytes
                .as_ptr()
                .add(origin * self.pitch())
                .add(offset * self.pitch())
                .cast::<T>()
                .read_unaligned()
        }
    }
}

/// Marks a path that is seldom taken, so that nothing is prepared for it.
#[cold]
#[inline(always)]
fn rarely<T>(value: T) -> T {
    value
}
