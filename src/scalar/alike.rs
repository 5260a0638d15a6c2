//! Sums lists of blocks that are alike, and finds each lattice's cell only once for them all.

use heapless::Vec;

use super::{AnySimplex, Term, is_multilinear, multilinear, sum_additive};
use crate::format::{Block, Interpolation};
use crate::lanes::{Scalar, Word};
use crate::lattice::{Lattice, in_cell, simplex};

/// Adds a block to the first of `sums`, the block `stride` bytes further to the second, and so on.
#[inline(always)]
pub(super) fn add<W: Word>(
    block: &Block,
    stride: usize,
    interpolation: Interpolation,
    calibrated: &[W],
    sums: &mut [i32],
) -> Option<()> {
    if block.axis_count == 0 {
        add_each(block, stride, sums, |block| Some(sum_additive(block, calibrated)))
    } else if is_multilinear(interpolation) {
        let mut axes = Vec::new();
        let strides = multilinear::list_axes(block, &mut axes)?;
        (0..block.count).try_for_each(|term| {
            let cell = multilinear::find_cell(block, term, calibrated, &mut axes)?;
            add_each(block, stride, sums, |block| {
                let faces = Scalar::<W>::faces(W::words(block.values), strides);
                multilinear::value(&faces, strides, cell, multilinear::outer(block, &mut axes)?)
            })
        })
    } else {
        (0..block.count).try_for_each(|term| {
            let first = Term { block, term, calibrated };
            in_cell(&first, block, first.position(0), |cell, axes| {
                simplex::sort::<_, AnySimplex>(axes);
                add_each(block, stride, sums, |block| {
                    Some(simplex::walk(&Term { block, term, calibrated }, cell, axes).0)
                })
            })
        })
    }
}

#[inline(always)]
fn add_each(
    first: &Block,
    stride: usize,
    sums: &mut [i32],
    mut value: impl FnMut(&Block) -> Option<i32>,
) -> Option<()> {
    let mut offset = 0;
    for sum in sums {
        *sum = sum.wrapping_add(value(&first.further(offset)?)?);
        offset += stride;
    }
    Some(())
}
