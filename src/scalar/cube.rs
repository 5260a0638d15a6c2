//! Lattices of precision 16 with two vertices on every axis, which most are.

use super::lattices::{Axes, calibrators, list_axes};
use super::{SMALL, face, is_multilinear};
use crate::format::{Block, Precision};
use crate::lanes::{Faces, Lanes, Scalar, Widest, Word, Words};
use crate::model::Contents;

/// The most axes that are written out.
const INNER: usize = 4;

/// Whether there is a kernel here for a block of lattices.
#[inline(always)]
pub(super) fn takes<W: Word>(block: &Block, contents: &Contents) -> bool {
    !SMALL
        && W::PRECISION == Precision::Bits16
        && block.is_cube()
        && block.axis_count > 1
        && if is_multilinear(contents) {
            block.count >= Widest::LANES
        } else {
            block.axis_count <= INNER
        }
}

/// The sum of a block's multilinear lattices.
#[inline(never)]
pub(super) fn multilinear(block: &Block, calibrated: &[i16]) -> Option<i32> {
    let mut axes = Axes::new();
    let faces = Faces::new(block.values, list_axes(block, Precision::Bits16, &mut axes)?)?;
    let (indices, axes) = (calibrators(block)?, &mut axes[..]);
    let (mut sum, mut left) = (0i32, block.count);
    while left > 0 {
        // The lanes go from the last term to the first, where they may overlap.
        let first = left.saturating_sub(Widest::LANES);
        indices.at(2 * first)?.each(
            axes,
            #[inline(always)]
            |axis, indices| {
                axis.fraction = Widest::cube_fractions(indices, calibrated)?.register();
                Some(())
            },
        )?;
        let values = face::multilinear::<Widest, INNER>(&faces, 2 * first, axes)?;
        (sum, left) = (sum.wrapping_add(values.sum(left)), first);
    }
    Some(sum)
}

/// For up to four axes. A key holds an axis's fraction above its stride, so both are sorted at once.
#[inline(never)]
pub(super) fn simplex(block: &Block, calibrated: &[i16]) -> Option<i32> {
    let (count, indices) = (usize::from(block.count as u8), calibrators(block)?);
    let vertices = i16::words(block.values);
    let mut sum = 0i32;
    for term in 0..count {
        let mut indices = indices.at(2 * term)?;
        let mut key = {
            #[inline(always)]
            |axis: usize| {
                // An axis that the lattice lacks takes no step.
                let Some(index) = indices.next() else { return (axis >= 2).then_some(0) };
                Some(
                    Scalar::<i16>::cube_fractions(index, calibrated)?.0 << 16
                        | (count << axis) as i32,
                )
            }
        };
        let order = |a: i32, b: i32| if a > b { (b, a) } else { (a, b) };
        let ((a, b), (c, d)) = (order(key(0)?, key(1)?), order(key(2)?, key(3)?));
        let ((a, c), (b, d)) = (order(a, c), order(b, d));
        let (b, c) = order(b, c);
        let vertex =
            |index: usize| Some(Scalar::<i16>::new(<i16 as Word>::from_le(*vertices.get(index)?)));
        let first = vertex(term)?;
        let (mut index, mut previous, mut exact) = (term, first, first.splat(0).mul_exact(first));
        let mut step = {
            #[inline(always)]
            |key: i32| {
                index += usize::from(key as u16);
                let next = vertex(index)?;
                exact = next.add_exact(exact, (previous - next).mul_exact(Scalar::new(key >> 16)));
                previous = next;
                Some(())
            }
        };
        step(a)?;
        step(b)?;
        step(c)?;
        step(d)?;
        sum = sum.wrapping_add((first + first.round(exact)).0);
    }
    Some(sum)
}
