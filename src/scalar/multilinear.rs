//! Multilinear interpolation for a CPU with few registers, compiled for size.
//!
//! It does the blends of [`interpolate`](crate::lattice::interpolate) in the same order. That
//! counts on the compiler to unroll its loops, and takes three times the instructions without.

use heapless::Vec;

use crate::format::Block;
use crate::lanes::{Scalar, Word, blend};
use crate::lattice::split;
use crate::limits::MAX_AXES;

struct ScalarAxis<W> {
    /// Negated, as [`blend`] takes it.
    fraction: Scalar<W>,
    /// The words from one vertex to the next.
    stride: usize,
    /// The value of the low half of the cell, while the high half is worked out.
    low: Scalar<W>,
}

/// The sum of a block's lattices.
#[inline(always)]
pub(super) fn sum<W: Word>(block: &Block, calibrated: &[W]) -> Option<i32> {
    let zero = Scalar::<W>::new(0);
    let mut axes = Vec::<ScalarAxis<W>, MAX_AXES>::new();
    // Of the last three axes, the last first. A lattice with fewer keeps strides of zero.
    let (mut strides, mut stride) = ([0; 3], block.count);
    for axis in 0..block.axis_count {
        axes.push(ScalarAxis { fraction: zero, stride, low: zero }).ok()?;
        strides = [stride, strides[0], strides[1]];
        stride *= block.size(axis);
    }
    let faces = Scalar::<W>::faces(W::words(block.values), strides);
    let indices = block.calibrators.as_chunks().0;
    let mut sum = 0i32;
    for term in 0..block.count {
        let (mut origin, mut at, mut fractions) = (term, term, [zero; 3]);
        let mut sizes = block.sizes.as_chunks().0.iter();
        for axis in &mut axes {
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
        let [a, b, c] = fractions;
        let outer = axes.get_mut(..block.axis_count.saturating_sub(3))?;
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
            sum = sum.wrapping_add(value.0);
            break;
        }
    }
    Some(sum)
}
