//! Stack space in proportion to the model, without a copy of the kernels for each size.

use heapless::vec::{Vec, VecView};

use crate::limits::MAX_CALIBRATORS;

/// Runs `job` with an empty vector that has room for `len` items, up to [`MAX_CALIBRATORS`].
pub(crate) fn with_scratch<T, R>(len: usize, job: &mut dyn FnMut(&mut VecView<T>) -> R) -> R {
    match len {
        ..=64 => on_stack::<T, R, 64>(job),
        65..=160 => on_stack::<T, R, 160>(job),
        161..=512 => on_stack::<T, R, 512>(job),
        513..=4096 if MAX_CALIBRATORS > 4096 => on_stack::<T, R, 4096>(job),
        _ => on_stack::<T, R, MAX_CALIBRATORS>(job),
    }
}

/// Never inlined, or the caller's frame would have the size of the largest.
#[inline(never)]
fn on_stack<T, R, const N: usize>(job: &mut dyn FnMut(&mut VecView<T>) -> R) -> R {
    job(&mut Vec::<T, N>::new())
}
