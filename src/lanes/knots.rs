//! Searches a grid's knots under one bounds check.

use core::hint::select_unpredictable;
use core::marker::PhantomData;
use core::ptr::NonNull;

use super::corners::hidden;

type Key = [u8; 4];

/// At least two knots that lie a fixed distance apart. They fit two registers.
#[derive(Clone, Copy)]
pub(crate) struct Knots<'a> {
    first: NonNull<Key>,
    /// The segments, above the keys from each knot to the next in the lowest byte.
    shape: u32,
    keys: PhantomData<&'a [Key]>,
}

// SAFETY: it stands for a shared slice.
unsafe impl Send for Knots<'_> {}
// SAFETY: as above.
unsafe impl Sync for Knots<'_> {}

/// Two neighbouring knots.
pub(crate) struct Segment {
    pub number: usize,
    pub ends: [Key; 2],
}

/// The knots of some grids, with a column for each.
pub(crate) struct KnotColumns<'a>(Knots<'a>);

impl<'a> KnotColumns<'a> {
    /// So many rows of `count` keys, if they are all there.
    #[inline(always)]
    pub fn new(keys: &'a [Key], count: u8, rows: u16) -> Option<Self> {
        let last = Knots::new(keys, usize::from(count).checked_sub(1)?, count, rows)?;
        Some(Self(Knots { first: NonNull::from(keys).cast(), ..last }))
    }

    /// The first `knots` of one column.
    #[inline(always)]
    pub fn column(&self, index: usize, knots: usize) -> Option<Knots<'a>> {
        let Self(all @ Knots { first, shape, .. }) = *self;
        if index >= usize::from(shape as u8) || knots.wrapping_sub(2) >= (shape >> 8) as usize {
            return None;
        }
        // SAFETY: the first row has this index.
        let first = unsafe { first.add(index) };
        Some(Knots { first, shape: (knots as u32 - 1) << 8 | u32::from(shape as u8), ..all })
    }
}

impl<'a> Knots<'a> {
    /// So many keys that lie `stride` apart from key `first` on, if they are all there.
    #[inline(always)]
    pub fn new(keys: &'a [Key], first: usize, stride: u8, count: u16) -> Option<Self> {
        let segments = usize::from(count).checked_sub(2)? + 1;
        let keys = keys.get(first..).filter(|keys| segments * usize::from(stride) < keys.len())?;
        let shape = (segments as u32) << 8 | u32::from(stride);
        Some(Self { first: NonNull::from(keys).cast(), shape, keys: PhantomData })
    }

    /// The last segment whose first knot is reached, or else the first.
    #[inline(always)]
    pub fn search(self, is_reached: impl Fn(Key) -> bool) -> Segment {
        let (stride, mut left) = (usize::from(self.shape as u8), (self.shape >> 8) as usize);
        let mut number = 0;
        // SAFETY: `left` stays above zero, and `number + left` never passes the last knot.
        unsafe {
            loop {
                let middle = number + left / 2;
                let is_further = is_reached(self.first.add(middle * stride).read());
                number = select_unpredictable(is_further, middle, number);
                left -= left / 2;
                if left <= 1 {
                    let low = hidden(self.first.add(number * stride).as_ptr().cast()).cast::<Key>();
                    return Segment { number, ends: [low.read(), low.add(stride).read()] };
                }
            }
        }
    }
}
