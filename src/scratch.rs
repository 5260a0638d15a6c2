//! Stack space in proportion to the model, without a copy of the kernels for each size.

use heapless::vec::{Vec, VecView};

use crate::limits::{MAX_CALIBRATORS, SCRATCH_STEPS};

/// Runs `job` with an empty vector that has room for `len` items, up to [`MAX_CALIBRATORS`].
#[inline(always)]
pub(crate) fn with_scratch<T, R>(len: usize, job: &mut dyn FnMut(&mut VecView<T>) -> R) -> R {
    const HOST_STEP: usize = 4096;
    if len <= SCRATCH_STEPS[0] {
        on_stack::<T, R, { SCRATCH_STEPS[0] }>(job)
    } else if len <= SCRATCH_STEPS[1] {
        on_stack::<T, R, { SCRATCH_STEPS[1] }>(job)
    } else if len <= SCRATCH_STEPS[2] {
        on_stack::<T, R, { SCRATCH_STEPS[2] }>(job)
    } else if MAX_CALIBRATORS > HOST_STEP && len <= HOST_STEP {
        on_stack::<T, R, HOST_STEP>(job)
    } else {
        on_stack::<T, R, MAX_CALIBRATORS>(job)
    }
}

/// Never inlined, or the caller's frame would have the size of the largest.
#[inline(never)]
pub(crate) fn on_stack<T, R, const N: usize>(job: &mut dyn FnMut(&mut VecView<T>) -> R) -> R {
    job(&mut Vec::<T, N>::new())
}
