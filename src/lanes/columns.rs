//! Reads a column of an array under one bounds check, into plain registers.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::corners::hidden;

/// Rows of bytes that lie a fixed distance apart, from which a `T` is read at a time.
pub(crate) struct Columns<'a, T> {
    bytes: &'a [u8],
    rows: usize,
    pitch: usize,
    /// The bytes of the first row at which a column can start and still end within the array.
    starts: usize,
    entry: PhantomData<T>,
}

/// The entries of a column that are still to be read.
pub(crate) struct Column<'a, T> {
    next: *const u8,
    left: usize,
    of: &'a Columns<'a, T>,
}

impl<'a, T: Pod> Columns<'a, T> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], rows: u8, pitch: u16) -> Option<Self> {
        let (rows, pitch) = (usize::from(rows), usize::from(pitch));
        let starts = bytes.len().checked_sub(rows.checked_sub(1)? * pitch + size_of::<T>() - 1)?;
        Some(Self { bytes, rows, pitch, starts, entry: PhantomData })
    }

    /// The column that starts at a byte of the first row.
    #[inline(always)]
    pub fn at(&self, start: usize) -> Option<Column<'_, T>> {
        let next = self.bytes.as_ptr().wrapping_add(start);
        (start < self.starts).then_some(Column { next, left: self.rows, of: self })
    }
}

impl<T: Pod> Iterator for Column<'_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.left = self.left.checked_sub(1)?;
        // SAFETY: the start leaves room for a `T` in every row, and any bytes are one.
        let entry = unsafe { self.next.cast::<T>().read_unaligned() };
        self.next = hidden(self.next.wrapping_add(self.of.pitch));
        Some(entry)
    }
}

impl<T: Pod> Column<'_, T> {
    /// Hands each item to `take` with its entry. Unlike `zip`, it keeps only one count.
    #[inline(always)]
    pub fn each<U>(
        mut self,
        items: &mut [U],
        mut take: impl FnMut(&mut U, T) -> Option<()>,
    ) -> Option<()> {
        if items.len() > self.left {
            return None;
        }
        items.iter_mut().try_for_each(
            #[inline(always)]
            |item| {
                self.left = 1;
                take(item, self.next()?)
            },
        )
    }
}
