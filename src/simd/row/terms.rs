//! Sums the terms of one row, a lattice to a lane.

use core::marker::PhantomData;

use crate::format::{Block, Blocks, Interpolation};
use crate::lanes::{Face, Isa, Lanes, Lookup, Vector, Word};
use crate::lattice::{Form, Lattice, interpolate};
use crate::model::Tables;
use crate::scalar;
use crate::simd::{Line, PerForm, fits_lanes};

/// The raw score, given the output of every calibrator.
#[inline(always)]
pub(super) fn sum<I: Isa, W: Word>(isa: I, tables: &Tables, calibrated: &[Line]) -> i32 {
    isa.run(
        #[inline(always)]
        || {
            let positions =
                Lookup::<I, W>::new(bytemuck::must_cast_slice(calibrated), tables.calibrators);
            let (mut sums, mut sum) = (Vector::<I, i32>::filled(isa, 0), tables.bias);
            for block in Blocks(tables.blocks, W::PRECISION) {
                if fits_lanes(&block, tables) {
                    AddBlock { positions: &positions, sums: &mut sums }.specialise(
                        isa,
                        &block,
                        tables.interpolation,
                    );
                } else {
                    let calibrated: &[W] = bytemuck::must_cast_slice(calibrated);
                    sum = sum.wrapping_add(scalar::sum_block(
                        &block,
                        tables.interpolation,
                        calibrated,
                    ));
                }
            }
            sum.wrapping_add(isa.sum(sums.register))
        },
    )
}

struct AddBlock<'a, I: Isa, W> {
    positions: &'a Lookup<'a, I, W>,
    sums: &'a mut Vector<I, i32>,
}

impl<I: Isa, W: Word> PerForm<I> for AddBlock<'_, I, W> {
    #[inline(always)]
    fn run<F: Form>(self, block: &Block, interpolation: Interpolation) {
        let Self { positions, sums } = self;
        let isa = sums.isa;
        let mut first = 0;
        while first < block.count {
            let values = block.values.get(first * W::BYTES..).unwrap_or_default();
            let terms =
                Terms::<I, W, F> { isa, block, first, values, positions, form: PhantomData };
            let value = interpolate(&terms, block, interpolation);
            let left = value.splat((block.count - first) as i32);
            let value = left.if_greater(Vector::lane_numbers(isa), value, value.splat(0));
            for part in value.to_parts().into_iter().take(Vector::<I, W>::PARTS) {
                *sums = *sums + part;
            }
            first += Vector::<I, W>::LANES;
        }
    }
}

/// The terms of a block from `first` on.
struct Terms<'a, I: Isa, W, F> {
    form: PhantomData<F>,
    isa: I,
    block: &'a Block<'a>,
    first: usize,
    /// From the first lane's first vertex on.
    values: &'a [u8],
    positions: &'a Lookup<'a, I, W>,
}

impl<I: Isa, W: Word, F: Form> Terms<'_, I, W, F> {
    /// The lanes in use. A gather costs about as much as scanning that many vertices.
    #[inline(always)]
    fn lanes(&self) -> usize {
        Vector::<I, W>::LANES.min(self.block.count - self.first)
    }

    #[inline(always)]
    fn load(&self, vertex: usize) -> Vector<I, W> {
        Vector::load(self.isa, self.values, vertex * self.block.count)
    }

    #[inline(always)]
    fn load_face<const N: usize>(&self, vertex: usize, face: &Face<N>) -> [Vector<I, W>; N] {
        let mut corners = [Vector::filled(self.isa, 0); N];
        for (corner, register) in
            corners.iter_mut().zip(face.read(self.values, vertex * self.pitch()))
        {
            corner.register = register;
        }
        corners
    }

    /// The index of the first corner of the last cell.
    #[inline(always)]
    fn last_cell(&self) -> usize {
        let (mut stride, mut diagonal) = (1, 0);
        for axis in 0..F::rank(self.block) {
            diagonal += stride;
            stride *= self.block.size(axis);
        }
        self.block.vertices - 1 - diagonal
    }
}

impl<I: Isa, W: Word, F: Form> Lattice<Vector<I, W>> for Terms<'_, I, W, F> {
    type Form = F;

    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, W> {
        let index = axis * self.block.count + self.first;
        self.positions.get(Vector::load_halves(self.isa, self.block.calibrators, index))
    }

    #[inline(always)]
    fn pitch(&self) -> usize {
        self.block.count * W::BYTES
    }

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Vector<I, W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Vector<I, W>; N] {
        let mut corners = self.load_face(offset, face);
        if F::CUBE {
            return corners;
        }
        let last_cell = self.last_cell();
        if last_cell > 3 * self.lanes() {
            for (corner, &bytes) in corners.iter_mut().zip(face.offsets()) {
                let values = self.values.get(offset * self.pitch() + bytes..).unwrap_or_default();
                *corner = cell.gather(values, self.block.count, 1, self.lanes());
            }
            return corners;
        }
        let mut passed = cell.splat(0);
        for start in 1..last_cell + 1 {
            for (corner, next) in corners.iter_mut().zip(self.load_face(start + offset, face)) {
                *corner = cell.if_greater(passed, next, *corner);
            }
            passed = passed + cell.splat(1);
        }
        corners
    }

    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, steps: usize) -> Vector<I, W> {
        let (rank, Block { vertices, count, .. }) = (F::rank(self.block), *self.block);
        if F::CUBE && (steps == 0 || steps == rank) {
            return self.load(if steps == 0 { 0 } else { vertices - 1 });
        }
        match corners_at(rank, steps) {
            Some([first, rest @ ..])
                if F::CUBE && (rank <= 4 || rest.len() <= 2 * self.lanes()) =>
            {
                let mut found = self.load((*first).into());
                for &corner in rest {
                    let skipped = index.splat(corner.into());
                    found = skipped.if_greater(index, found, self.load(corner.into()));
                }
                found
            }
            _ => index.gather(self.values, count, 1, self.lanes()),
        }
    }
}

/// The corners of a cube of up to eight axes that lie `steps` edges from its first, in rising order.
#[inline(always)]
fn corners_at(rank: usize, steps: usize) -> Option<&'static [u8]> {
    /// The corners at each distance, and how many of them a cube of each rank has.
    #[expect(clippy::indexing_slicing, reason = "evaluated while compiling")]
    static BY_DISTANCE: [([u8; 70], [u8; 9]); 9] = {
        let mut table = [([0; 70], [0; 9]); 9];
        let mut corner = 0u32;
        while corner < 256 {
            let (corners, counts) = &mut table[corner.count_ones() as usize];
            corners[counts[8] as usize] = corner as u8;
            let mut rank = (u32::BITS - corner.leading_zeros()) as usize;
            while rank <= 8 {
                counts[rank] += 1;
                rank += 1;
            }
            corner += 1;
        }
        table
    };
    let (corners, counts) = BY_DISTANCE.get(steps)?;
    corners.get(..(*counts.get(rank)?).into())
}
