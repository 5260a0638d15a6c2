//! Lattices of any shape, one at a time.

use heapless::Vec;

use super::SMALL;
use super::cells::Cells;
use super::face::{ScalarAxis, multilinear};
use crate::format::{Block, Precision};
use crate::lanes::{Columns, Faces, Scalar, Word};
use crate::lattice::{Axis, Form, Vertices, simplex};
use crate::limits::MAX_AXES;

/// The axes that are written out.
const INNER: usize = if SMALL { 2 } else { 3 };

pub(super) type Axes = Vec<ScalarAxis, MAX_AXES>;

/// Lists a block's axes, and returns the strides of the last four, the last first.
#[cfg_attr(feature = "small", inline(always))]
pub(super) fn list_axes(
    block: &Block,
    precision: Precision,
    axes: &mut Axes,
) -> Option<[usize; 4]> {
    let (mut strides, mut stride) = ([0; 4], block.count * precision.word_bytes());
    for size in (0..block.axis_count).map(|axis| block.size(axis)) {
        axes.push(Axis { fraction: 0, stride, work: 0, extra: [Cells::new(size, precision); _] })
            .ok()?;
        strides = [stride, strides[0], strides[1], strides[2]];
        stride *= size;
    }
    Some(strides)
}

/// The calibrators of a block's terms.
#[inline(always)]
pub(super) fn calibrators<'a, T: bytemuck::Pod>(block: &Block<'a>) -> Option<Columns<'a, T>> {
    Columns::new(block.calibrators, block.axis_count as u8, 2 * block.count as u16)
}

/// The sum of a block's lattices.
#[cfg_attr(not(feature = "small"), inline(never))]
pub(super) fn sum<W: Word>(block: &Block, is_multilinear: bool, calibrated: &[W]) -> Option<i32> {
    let mut sum = [0];
    add(block, is_multilinear, calibrated, 0, &mut sum)?;
    Some(sum[0])
}

/// Adds a block to the first of `sums`, the block `stride` bytes further to the second, and so on.
#[inline(never)]
pub(super) fn add_alike<W: Word>(
    block: &Block,
    is_multilinear: bool,
    calibrated: &[W],
    stride: usize,
    sums: &mut [i32],
) -> Option<()> {
    add(block, is_multilinear, calibrated, stride, sums)
}

/// Inlined, so that one output pays for no loop over them.
#[inline(always)]
fn add<W: Word>(
    block: &Block,
    is_multilinear: bool,
    calibrated: &[W],
    stride: usize,
    sums: &mut [i32],
) -> Option<()> {
    let mut axes = Axes::new();
    let [a, b, c, _] = list_axes(block, W::PRECISION, &mut axes)?;
    let faces = Faces::new(block.values, [a, b, if INNER > 2 { c } else { 0 }, 0])?;
    let (indices, axes) = (calibrators(block)?, &mut axes[..]);
    for term in 0..block.count {
        let (mut origin, mut number) = (term * W::BYTES, 0);
        indices.at(2 * term)?.each(
            axes,
            #[inline(always)]
            |axis, index| {
                let position = *calibrated.get(usize::from(u16::from_le_bytes(index)))?;
                let cells = axis
                    .extra
                    .first()
                    .copied()
                    .unwrap_or_else(|| Cells::new(block.size(number), W::PRECISION));
                number += 1;
                let (cell, fraction) = cells.split(Scalar::<W>::new(position.into()));
                (origin, axis.fraction) = (origin + cell * axis.stride, fraction.0);
                Some(())
            },
        )?;
        if !is_multilinear {
            sort(axes);
        }
        for (list, sum) in sums.iter_mut().enumerate() {
            let value = if is_multilinear {
                multilinear::<Scalar<W>, INNER>(&faces, origin + list * stride, axes)?
            } else {
                walk(block.values.get(list * stride..)?, origin, axes)
            };
            *sum = sum.wrapping_add(value.0);
        }
    }
    Some(())
}

/// Sorts the fractions together with the strides. Branches take fewer instructions than a network.
#[inline(never)]
fn sort(axes: &mut [ScalarAxis]) {
    for end in 0..axes.len() {
        let Some((sorted, [last, ..])) = axes.split_at_mut_checked(end) else { return };
        let (fraction, stride, mut hole) = (last.fraction, last.stride as i32, last);
        for earlier in sorted.iter_mut().rev().take_while(|earlier| earlier.fraction > fraction) {
            (hole.fraction, hole.work) = (earlier.fraction, earlier.work);
            hole = earlier;
        }
        (hole.fraction, hole.work) = (fraction, stride);
    }
}

#[inline(never)]
fn walk<W: Word>(vertices: &[u8], origin: usize, axes: &[ScalarAxis]) -> Scalar<W> {
    let step = |step: usize| {
        axes.get(step).map(|axis| (Scalar::new(axis.fraction), Scalar::new(axis.work)))
    };
    simplex::walk(&Bytes(vertices), Scalar::new(origin as i32), axes.len(), step)
}

/// Vertices that are found by their first byte.
struct Bytes<'a>(&'a [u8]);

impl Form for Bytes<'_> {}

impl<W: Word> Vertices<Scalar<W>> for Bytes<'_> {
    type Form = Self;

    #[inline(always)]
    fn vertex(&self, byte: Scalar<W>, _: usize) -> Scalar<W> {
        Scalar::read(self.0, byte.0 as usize / W::BYTES)
    }
}
