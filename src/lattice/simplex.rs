//! Simplex interpolation within a cell.

use super::{Vertices, each_axis};
use crate::lanes::Lanes;

/// Walks from the cell's first corner to its last, given the negated fraction and the stride of each
/// axis. They must come by falling fraction.
///
/// The sum is exact and is rounded once, so it is as monotone as simplex interpolation itself, and
/// the order of tied axes does not matter.
#[inline(always)]
pub(crate) fn walk<V: Lanes, L: Vertices<V>>(
    lattice: &L,
    cell: V,
    axis_count: usize,
    axis: impl Fn(usize) -> Option<(V, V)>,
) -> V {
    let first = lattice.vertex(cell, 0);
    let (mut index, mut previous) = (cell, first);
    let mut sum = cell.splat(0).mul_exact(cell.splat(0));
    each_axis::<L::Form>(
        axis_count,
        #[inline(always)]
        |step| {
            let Some((fraction, stride)) = axis(step) else { return };
            index = index + stride;
            let next = lattice.vertex(index, step + 1);
            sum = cell.add_exact(sum, (previous - next).mul_exact(fraction));
            previous = next;
        },
    );
    first + cell.round(sum)
}
