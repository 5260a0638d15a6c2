//! Multilinear interpolation for a CPU with few registers, compiled for size.
//!
//! It does the blends of [`interpolate`](crate::lattice::interpolate) in the same order. That
//! counts on the compiler to unroll its loops, and takes three times the instructions without.

use heapless::Vec;

use crate::format::Block;
use crate::lanes::{Faces, Scalar, Word, blend};
use crate::lattice::split;
use crate::limits::MAX_AXES;

pub(super) struct ScalarAxis<W> {
    /// Negated, as [`blend`] takes it.
    fraction: Scalar<W>,
    /// The words from one vertex to the next.
    stride: usize,
    /// The value of the low half of the cell, while the high half is worked out.
    low: Scalar<W>,
}

type Axes<W> = Vec<ScalarAxis<W>, MAX_AXES>;

/// Where a row lies in one lattice.
#[derive(Clone, Copy)]
pub(super) struct Cell<W> {
    /// The word of its first corner.
    origin: usize,
    /// Of the last three axes, the last first.
    fractions: [Scalar<W>; 3],
}

/// The sum of a block's lattices.
#[inline(always)]
pub(super) fn sum<W: Word>(block: &Block, calibrated: &[W]) -> Option<i32> {
    let mut axes = Axes::new();
    let strides = list_axes(block, &mut axes)?;
    let axes = &mut axes[..];
    let faces = Scalar::<W>::faces(W::words(block.values), strides);
    let mut sum = 0i32;
    for term in 0..block.count {
        let cell = find_cell(block, term, calibrated, axes)?;
        sum = sum.wrapping_add(value(&faces, strides, cell, outer(block, axes)?)?);
    }
    Some(sum)
}

/// Returns the strides of the last three axes, the last first. Those that a lattice lacks are zero.
#[inline(always)]
pub(super) fn list_axes<W: Word>(block: &Block, axes: &mut Axes<W>) -> Option<[usize; 3]> {
    let zero = Scalar::<W>::new(0);
    let (mut strides, mut stride) = ([0; 3], block.count);
    for axis in 0..block.axis_count {
        axes.push(ScalarAxis { fraction: zero, stride, low: zero }).ok()?;
        strides = [stride, strides[0], strides[1]];
        stride *= block.size(axis);
    }
    Some(strides)
}

/// Also gives each axis its fraction.
#[inline(always)]
pub(super) fn find_cell<W: Word>(
    block: &Block,
    term: usize,
    calibrated: &[W],
    axes: &mut [ScalarAxis<W>],
) -> Option<Cell<W>> {
    let indices = block.calibrators.as_chunks().0;
    let (mut origin, mut at, mut fractions) = (term, term, [Scalar::new(0); 3]);
    let mut sizes = block.sizes.as_chunks().0.iter();
    for axis in axes {
        let index = u16::from_le_bytes(*indices.get(at)?);
        at += block.count;
        let position = Scalar::<W>::new((*calibrated.get(usize::from(index))?).into());
        axis.fraction = match sizes.next() {
            None => split(position, 2).1,
            Some(&size) => {
                let (cell, fraction) = split(position, u16::from_le_bytes(size).into());
                origin += cell.0 as usize * axis.stride;
                fraction
            }
        };
        fractions = [axis.fraction, fractions[0], fractions[1]];
    }
    Some(Cell { origin, fractions })
}

/// The axes before the last three.
#[inline(always)]
pub(super) fn outer<'a, W>(
    block: &Block,
    axes: &'a mut [ScalarAxis<W>],
) -> Option<&'a mut [ScalarAxis<W>]> {
    axes.get_mut(..block.axis_count.saturating_sub(3))
}

/// The value of one lattice.
#[inline(always)]
pub(super) fn value<W: Word>(
    faces: &Faces<W>,
    strides: [usize; 3],
    Cell { mut origin, fractions: [a, b, c] }: Cell<W>,
    outer: &mut [ScalarAxis<W>],
) -> Option<i32> {
    let mut finished = 0usize;
    'faces: loop {
        let face = faces.at(origin)?;
        let edge = {
            #[inline(always)]
            |first| blend(face.corner(first), face.corner(first + 1), a)
        };
        let mut value = blend(edge(0), edge(2), b);
        if strides[2] != 0 {
            value = blend(value, blend(edge(4), edge(6), b), c);
        }
        let mut is_high = finished;
        finished += 1;
        for axis in outer.iter_mut().rev() {
            if is_high & 1 == 0 {
                axis.low = value;
                origin += axis.stride;
                continue 'faces;
            }
            value = blend(axis.low, value, axis.fraction);
            origin -= axis.stride;
            is_high >>= 1;
        }
        return Some(value.0);
    }
}
