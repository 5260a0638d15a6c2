//! The caller's memory for results, which C leaves uninitialised.

use core::mem::MaybeUninit;
use core::ptr;

use bytemuck::Pod;
use heapless::vec::VecView;

/// Room for results, made from a `&mut [T]` or a `&mut [MaybeUninit<T>]`.
///
/// No slot is read before it has been written.
#[derive(Debug)]
pub struct Slots<'a, T> {
    /// Only ever given values, because it may be a `[T]`.
    room: &'a mut [MaybeUninit<T>],
    /// The first slots, which [`push`](Self::push) has filled.
    pushed: usize,
}

impl<'a, T: Copy> From<&'a mut [MaybeUninit<T>]> for Slots<'a, T> {
    #[inline(always)]
    fn from(room: &'a mut [MaybeUninit<T>]) -> Self {
        Self { room, pushed: 0 }
    }
}

impl<'a, T: Copy> From<&'a mut [T]> for Slots<'a, T> {
    #[inline(always)]
    fn from(values: &'a mut [T]) -> Self {
        // SAFETY: the two have one layout, and no method leaves a slot uninitialised.
        let room = unsafe { &mut *(ptr::from_mut(values) as *mut [MaybeUninit<T>]) };
        Self { room, pushed: 0 }
    }
}

impl<'a, T: Copy> Slots<'a, T> {
    /// The room that a vector has left.
    #[inline(always)]
    pub(crate) fn spare(vector: &'a mut VecView<T>) -> Self {
        // SAFETY: a vector never holds more than it has room for. Saying so keeps a panic unlinked.
        unsafe { core::hint::assert_unchecked(vector.len() <= vector.capacity()) };
        vector.spare_capacity_mut().into()
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.room.len()
    }

    /// Fills the slots from `first` on, if they are all there.
    #[inline(always)]
    pub(crate) fn write(&mut self, first: usize, values: &[T]) -> Option<()> {
        // SAFETY: the two have one layout, and these values are only read.
        let values = unsafe { &*(ptr::from_ref(values) as *const [MaybeUninit<T>]) };
        self.room.get_mut(first..)?.get_mut(..values.len())?.copy_from_slice(values);
        Some(())
    }

    /// The `len` slots from `first` on, or none if they are not all there.
    #[inline(always)]
    pub(crate) fn part(&mut self, first: usize, len: usize) -> Slots<'_, T> {
        let room = self.room.get_mut(first..).and_then(|rest| rest.get_mut(..len));
        Slots { room: room.unwrap_or_default(), pushed: 0 }
    }

    /// The same room, to be filled with the bits of its values.
    #[inline(always)]
    pub(crate) fn bits(&mut self) -> Slots<'_, i32>
    where
        T: Pod,
    {
        const { assert!(size_of::<T>() == size_of::<i32>() && align_of::<T>() == align_of::<i32>()) };
        // SAFETY: the two have one layout, and any `i32` is the bits of some `T`.
        let room = unsafe { &mut *(ptr::from_mut(self.room) as *mut [MaybeUninit<i32>]) };
        Slots { room, pushed: 0 }
    }

    /// Fills the next slot, if there is one.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: T) {
        if let Some(slot) = self.room.get_mut(self.pushed) {
            slot.write(value);
            self.pushed += 1;
        }
    }

    /// Starts again, and pushes a value for each item that there is room for, unless one has none.
    #[inline(always)]
    pub(crate) fn push_each<U>(
        &mut self,
        items: &[U],
        mut value: impl FnMut(&U) -> Option<T>,
    ) -> Option<()> {
        for (slot, item) in self.room.iter_mut().zip(items) {
            slot.write(value(item)?);
        }
        self.pushed = self.room.len().min(items.len());
        Some(())
    }

    /// Pushes `value` into every slot, so that they can be written in any order and read back.
    #[cfg(simd)]
    pub(crate) fn fill(&mut self, value: T) {
        self.room.fill(MaybeUninit::new(value));
        self.pushed = self.room.len();
    }

    /// What has been pushed.
    #[inline(always)]
    pub(crate) fn pushed(&mut self) -> &mut [T] {
        // SAFETY: a push or `fill` has initialised this many slots, which are all within the room.
        unsafe { core::slice::from_raw_parts_mut(self.room.as_mut_ptr().cast(), self.pushed) }
    }
}
