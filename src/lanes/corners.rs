//! Reads the corners of a face under one bounds check, into plain registers.

use core::marker::PhantomData;

use bytemuck::Pod;

/// The faces of an array of bytes that span up to four axes, with a `T` at each corner.
pub(crate) struct Faces<'a, T> {
    bytes: &'a [u8],
    strides: [usize; 4],
    /// The places at which a face can start and still end within the array.
    origins: usize,
    corner: PhantomData<T>,
}

/// A face that lies within its array, or a part of one that spans only its first `AXES` axes.
#[derive(Clone, Copy)]
pub(crate) struct Corners<'a, T, const AXES: usize> {
    first: *const u8,
    faces: &'a Faces<'a, T>,
}

impl<'a, T: Pod> Faces<'a, T> {
    /// Strides count in bytes. An axis that a face lacks has a stride of zero.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], strides: [usize; 4]) -> Option<Self> {
        let [a, b, c, d] = strides;
        // So that their sum cannot overflow.
        if a | b | c | d > usize::MAX / 8 {
            return None;
        }
        let origins = bytes.len().checked_sub(a + b + c + d + size_of::<T>() - 1)?;
        Some(Self { bytes, strides, origins, corner: PhantomData })
    }

    #[inline(always)]
    pub fn at(&self, origin: usize) -> Option<Corners<'_, T, 4>> {
        let first = hidden(self.bytes.as_ptr().wrapping_add(origin));
        (origin < self.origins).then_some(Corners { first, faces: self })
    }
}

macro_rules! halves {
    ($($axes:literal)*) => {$(
        impl<'a, T> Corners<'a, T, $axes> {
            /// The near end of its last axis.
            #[inline(always)]
            pub fn low(self) -> Corners<'a, T, { $axes - 1 }> {
                Corners { first: self.first, faces: self.faces }
            }

            /// The far end.
            #[inline(always)]
            pub fn high(self) -> Corners<'a, T, { $axes - 1 }> {
                let first = self.first.wrapping_add(self.faces.strides[$axes - 1]);
                Corners { first: if $axes > 1 { hidden(first) } else { first }, faces: self.faces }
            }
        }
    )*};
}

halves!(1 2 3 4);

impl<T: Pod> Corners<'_, T, 0> {
    #[inline(always)]
    pub fn read(self) -> T {
        // SAFETY: the origin leaves room for each stride once and for a `T`, which any bytes are.
        unsafe { self.first.cast::<T>().read_unaligned() }
    }
}

/// The same pointer. Otherwise the compiler lists every corner's address before a loop, on the stack.
#[inline(always)]
#[cfg_attr(not(target_arch = "arm"), expect(unused_mut))]
pub(super) fn hidden(mut pointer: *const u8) -> *const u8 {
    #[cfg(target_arch = "arm")]
    // SAFETY: it is no instruction at all.
    unsafe {
        core::arch::asm!("/* {} */", inout(reg) pointer, options(pure, readonly, nostack, preserves_flags));
    }
    pointer
}
