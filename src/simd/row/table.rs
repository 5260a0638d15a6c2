//! Scores a model that is one curve or one small map, as a calibration table is.
//!
//! Its few values would leave the lanes nearly empty, so they only search the knots, and the plan
//! keeps a copy of those.

use core::marker::PhantomData;

use crate::calibrate::MISSING_ROW;
use crate::format::{Banks, Blocks, Grid, Interpolation};
use crate::lanes::{
    Compiled, Face, Isa, Kernel, Scalar, Vector, Word, blend, rarely, subject, truncate_fraction,
};
use crate::lattice::{Axis, Form, Vertices, interpolate_cell};
use crate::model::Tables;
use crate::simd::form::Known;

const MAX_AXES: usize = 4;
const MAX_KNOTS: usize = 33;

/// The plan for a model with one term.
#[derive(Clone, Copy)]
pub(in crate::simd) struct Table<'a> {
    pub(super) kernel: Compiled<OnTable>,
    axes: [TableAxis; MAX_AXES],
    vertices: &'a [u8],
}

subject!(OnTable = Table, [f32]);

#[derive(Clone, Copy)]
struct TableAxis {
    /// Padded with NaN, which no value reaches.
    knots: [f32; MAX_KNOTS + 1],
    /// The last is repeated.
    outputs: [i32; MAX_KNOTS + 1],
    missing: i32,
    feature: u32,
    cell_bits: u32,
    /// What shifts a place in a cell up to a fraction.
    spare_bits: u32,
    stride: u32,
}

impl<'a> Table<'a> {
    pub fn new<I: Isa, W: Word>(isa: I, tables: &Tables<'a>) -> Option<Self> {
        let mut blocks = Blocks(tables.blocks, W::PRECISION);
        let block = blocks.next().filter(|block| block.count == 1 && blocks.next().is_none())?;
        let axis = |index: usize, stride: usize| {
            let (grid, outputs) = calibrator::<W>(tables, block.calibrator(0, index))?;
            TableAxis::new::<W>(&grid, outputs, (block.rank > 0).then(|| block.size(index)), stride)
        };
        let mut axes = [axis(0, 1)?; MAX_AXES];
        let (mut stride, mut diagonal) = (1, 0);
        for index in 0..block.rank {
            *axes.get_mut(index)? = axis(index, stride)?;
            diagonal += stride;
            stride *= block.size(index);
        }
        let is_short = axes
            .iter()
            .all(|axis| axis.knots.get(MAX_KNOTS / 2 + 1).is_some_and(|knot| knot.is_nan()));
        macro_rules! kernels {
            ($($simplex:literal [$($rank:literal)*],)*) => {
                match (tables.interpolation == Interpolation::Simplex && block.rank > 1, block.rank, is_short) {
                    $($(
                        ($simplex, $rank, true) => isa.compile::<Score<W, Known<$simplex, false, $rank>, 16>>(),
                        ($simplex, $rank, false) => isa.compile::<Score<W, Known<$simplex, false, $rank>, 32>>(),
                    )*)*
                    _ => return None,
                }
            };
        }
        let kernel = kernels! { false [0 1 2 3 4], true [2 3 4], };
        // A position at the end of an axis counts as the start of one more cell, whose far corners
        // get no weight.
        Some(Self { kernel, axes, vertices: block.values.get(..(stride + diagonal) * W::BYTES)? })
    }
}

/// The grid of a calibrator, and that grid's outputs.
fn calibrator<'a, W: Word>(tables: &Tables<'a>, mut index: usize) -> Option<(Grid<'a>, &'a [u8])> {
    let mut outputs = tables.outputs;
    for grid in Banks(tables.banks).flat_map(|bank| bank.grids()) {
        if index < grid.width {
            return Some((grid, outputs));
        }
        index -= grid.width;
        outputs = outputs.get(grid.rows * grid.width * W::BYTES..)?;
    }
    None
}

impl TableAxis {
    /// An axis of this size, or with none an additive term, if the kernel can score it.
    fn new<W: Word>(
        grid: &Grid,
        outputs: &[u8],
        size: Option<usize>,
        stride: usize,
    ) -> Option<Self> {
        let cell_bits = W::PRECISION.cell_bits(size.unwrap_or(2));
        let end = size.map_or(i32::MAX, |size| (size as i32 - 1) << cell_bits);
        let is_plain = !grid.is_categorical
            && (grid.specials, grid.width) == (0, 1)
            && grid.knots() <= MAX_KNOTS
            && (0..grid.rows).all(|row| Scalar::<W>::read(outputs, row).0 <= end);
        let knot = |index| {
            if index < grid.knots() { f32::from_le_bytes(grid.key(index)) } else { f32::NAN }
        };
        is_plain.then(|| Self {
            knots: core::array::from_fn(knot),
            outputs: core::array::from_fn(|knot| {
                Scalar::<W>::read(outputs, grid.knots().min(knot + 1)).0
            }),
            missing: Scalar::<W>::read(outputs, MISSING_ROW).0,
            feature: grid.feature as u32,
            cell_bits,
            spare_bits: W::FRACTION_BITS - cell_bits,
            stride: stride as u32,
        })
    }

    /// The calibrator's output, searching the `SEARCHED` knots after the first.
    #[inline(always)]
    fn position<I: Isa, W: Word, const SEARCHED: usize>(
        &self,
        isa: I,
        row: &[f32],
    ) -> Option<Scalar<W>> {
        let value = *row.get(self.feature as usize)?;
        if value.is_nan() {
            return rarely(Some(Scalar::new(self.missing)));
        }
        let values = isa.splat::<i32>(value.to_bits() as i32);
        let mut segment = 0;
        for knots in self.knots.get(1..=SEARCHED)?.chunks_exact(Vector::<I, i32>::LANES) {
            let knots = Vector::<I, i32>::load(isa, bytemuck::must_cast_slice(knots))?;
            segment += isa.floats_reach_bits(values, knots.register).count_ones() as usize;
        }
        let (&low, &high) = (self.knots.get(segment)?, self.knots.get(segment + 1)?);
        let fraction = Scalar::new(truncate_fraction::<W>((value - low) / (high - low)));
        let (&low, &high) = (self.outputs.get(segment)?, self.outputs.get(segment + 1)?);
        Some(blend(Scalar::new(low), Scalar::new(high), fraction))
    }
}

struct Score<W, F, const SEARCHED: usize>(PhantomData<(W, F)>);

impl<W: Word, F: Form, const SEARCHED: usize> Kernel for Score<W, F, SEARCHED> {
    type On = OnTable;

    #[inline(always)]
    fn run<I: Isa>(isa: I, table: &Table, row: &[f32], _: &mut [u8]) -> Option<i32> {
        let (rank, zero) = (F::RANK?, Scalar::<W>::new(0));
        if rank == 0 {
            return Some(table.axes.first()?.position::<I, W, SEARCHED>(isa, row)?.0);
        }
        let (mut axes, mut cell) = ([Axis::new(zero, 0); MAX_AXES], 0);
        for index in 0..rank {
            let axis = table.axes.get(index)?;
            let position = axis.position::<I, W, SEARCHED>(isa, row)?;
            let stride = if index == 0 { 1 } else { axis.stride };
            let within =
                (position << axis.spare_bits).0 & (u32::MAX >> (32 - W::FRACTION_BITS)) as i32;
            cell += (position >> axis.cell_bits).0.wrapping_mul(stride as i32);
            *axes.get_mut(index)? = Axis::new(Scalar::new(-within), stride as usize);
        }
        let vertices = Words::<F>(table.vertices, PhantomData);
        Some(interpolate_cell(&vertices, Scalar::new(cell), axes.get_mut(..rank)?, F::RULE).0)
    }
}

struct Words<'a, F>(&'a [u8], PhantomData<F>);

impl<W: Word, F: Form> Vertices<Scalar<W>> for Words<'_, F> {
    type Form = F;

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Scalar<W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Scalar<W>; N] {
        let mut corners = [cell; N];
        let start = cell.0 as u32 as usize + offset;
        for (corner, &further) in corners.iter_mut().zip(face.offsets()).rev() {
            let Some(&word) = W::words(self.0).get(start + further) else {
                return rarely([cell; N]);
            };
            *corner = Scalar::new(W::from_le(word));
        }
        corners
    }

    #[inline(always)]
    fn vertex(&self, index: Scalar<W>, _: usize) -> Scalar<W> {
        Scalar::read(self.0, index.0 as usize)
    }
}
