//! Simplex interpolation within a cell.

use super::{Axis, Form, MAX_KNOWN_AXES, Vertices, each_axis};
use crate::lanes::Lanes;

/// Walks from the cell's first corner to its last, taking the axes by falling fraction.
///
/// The sum is exact and is rounded once, so it is as monotone as simplex interpolation itself, and
/// the order of tied axes does not matter.
#[inline(always)]
pub(super) fn simplex<V: Lanes, L: Vertices<V>>(lattice: &L, cell: V, axes: &mut [Axis<V>]) -> V {
    sort::<V, L::Form>(axes);
    walk(lattice, cell, axes)
}

/// [`simplex`], on axes that are already sorted.
#[inline(always)]
pub(crate) fn walk<V: Lanes, L: Vertices<V>>(lattice: &L, cell: V, axes: &[Axis<V>]) -> V {
    let first = lattice.vertex(cell, 0);
    let (mut index, mut previous) = (cell, first);
    let mut sum = cell.splat(0).mul_exact(cell.splat(0));
    each_axis::<L::Form>(
        axes.len(),
        #[inline(always)]
        |step| {
            let Some(axis) = axes.get(step) else { return };
            index = index + axis.work;
            let next = lattice.vertex(index, step + 1);
            sum = cell.add_exact(sum, (previous - next).mul_exact(axis.fraction));
            previous = next;
        },
    );
    first + cell.round(sum)
}

/// Sorts by a network: no branch depends on the data, so each lane sorts for itself.
#[inline(always)]
pub(crate) fn sort<V: Lanes, F: Form>(axes: &mut [Axis<V>]) {
    if const { F::AXES.is_some() } {
        merge_sort::<V, F, MAX_KNOWN_AXES>(axes);
    } else if const { F::SORTS_IN_REGISTERS } && axes.len() <= 8 {
        merge_sort::<V, F, 8>(axes);
    } else if const { F::SORTS_IN_REGISTERS } && axes.len() <= 16 {
        merge_sort::<V, F, 16>(axes);
    } else {
        insertion_sort(axes);
    }
}

/// Batcher's odd-even merge sort, of up to `N` axes. Any more that it needs stay at the end.
#[inline(always)]
fn merge_sort<V: Lanes, F: Form, const N: usize>(axes: &mut [Axis<V>]) {
    let Some(first) = axes.first() else { return };
    let [mut fractions, mut strides] = [[first.fraction.splat(0); 16]; 2];
    macro_rules! each_held {
        ($($index:literal)*; $axis:ident, $held:ident => $action:expr) => {$(
            if const { $index < N } && let Some($axis) = axes.get_mut($index) {
                let $held = (&mut fractions[$index], &mut strides[$index]);
                $action;
            }
        )*};
        ($($rest:tt)*) => { each_held!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; $($rest)*) };
    }
    each_held!(axis, held => (*held.0, *held.1) = (axis.fraction, axis.work));
    macro_rules! network {
        ($($low:literal-$high:literal)*) => {$(
            if const { $high < N && !matches!(F::AXES, Some(axis_count) if $high >= axis_count) } {
                let (low, high, held) = (fractions[$low], fractions[$high], strides[$low]);
                (fractions[$low], fractions[$high]) = (low.min(high), low.max(high));
                strides[$low] = low.if_greater(high, strides[$high], held);
                strides[$high] = low.if_greater(high, held, strides[$high]);
            }
        )*};
    }
    network! {
        0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15
        0-2 1-3 4-6 5-7 8-10 9-11 12-14 13-15
        1-2 5-6 9-10 13-14
        0-4 1-5 2-6 3-7 8-12 9-13 10-14 11-15
        2-4 3-5 10-12 11-13
        1-2 3-4 5-6 9-10 11-12 13-14
        0-8 1-9 2-10 3-11 4-12 5-13 6-14 7-15
        4-8 5-9 6-10 7-11
        2-4 3-5 6-8 7-9 10-12 11-13
        1-2 3-4 5-6 7-8 9-10 11-12 13-14
    }
    each_held!(axis, held => (axis.fraction, axis.work) = (*held.0, *held.1));
}

#[inline(always)]
fn insertion_sort<V: Lanes>(axes: &mut [Axis<V>]) {
    for end in 0..axes.len() {
        let Some((sorted, [last, ..])) = axes.split_at_mut_checked(end) else { return };
        let (mut fraction, mut stride) = (last.fraction, last.work);
        for axis in sorted {
            let (held, held_stride) = (axis.fraction, axis.work);
            let later = held.if_greater(fraction, held_stride, stride);
            // A second select would become a masked store, which the next load waits for.
            axis.work = held_stride + stride - later;
            stride = later;
            axis.fraction = held.min(fraction);
            fraction = held.max(fraction);
        }
        (last.fraction, last.work) = (fraction, stride);
    }
}
