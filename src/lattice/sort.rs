//! Puts the axes of each lane in the order of a simplex walk.

use super::{Axis, Form, MAX_KNOWN_AXES};
use crate::lanes::Lanes;

/// Sorts by a network: no branch depends on the data, so each lane sorts for itself.
#[inline(always)]
pub(super) fn sort<V: Lanes, F: Form>(axes: &mut [Axis<V>]) {
    if const { F::AXES.is_some() } {
        merge_sort::<V, F, MAX_KNOWN_AXES>(axes);
    } else {
        sort_any(axes);
    }
}

/// Every kernel that loops over its axes calls the same copy.
#[inline(always)]
fn sort_any<V: Lanes>(axes: &mut [Axis<V>]) {
    struct Any;

    impl Form for Any {}

    let Some(&Axis { fraction: any, .. }) = axes.first() else { return };
    any.in_own_function(
        #[inline(always)]
        || match axes.len() {
            7..=16 => merge_sort::<V, Any, 16>(axes),
            _ => insertion_sort(axes),
        },
    );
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
