//! Sums the terms of one row, a lattice to a lane.

use core::marker::PhantomData;

use super::lone::Lone;
use crate::format::{Block, Blocks};
use crate::lanes::{Compiled, Face, Isa, Kernel, Lanes, Lookup, Matrix, Vector, Word, subject};
use crate::lattice::{Form, KNOWN_RANKS, Lattice, Vertices, interpolate};
use crate::model::Tables;
use crate::simd::form::{WithForm, restate};

/// One block.
#[derive(Clone, Copy)]
pub(super) struct BlockStep<'a> {
    kernel: Compiled<OnBlock>,
    pub block: Block<'a>,
    /// The calibrators of the whole model.
    calibrators: u32,
    /// The terms in a vector.
    lanes: u32,
    /// A bit for the first corner of each cell, or 0 if gathering beats scanning those.
    cells: u64,
}

// A kernel sums one vector of terms, and takes the number of the first.
subject!(OnBlock = BlockStep, usize);

impl BlockStep<'_> {
    /// The sum of the block's terms, given the output of every calibrator.
    #[inline(always)]
    pub fn run(&self, calibrated: &mut [u8]) -> i32 {
        let (mut sum, mut first) = (0i32, 0);
        loop {
            sum = sum.wrapping_add((self.kernel)(self, &first, calibrated));
            first += self.lanes as usize;
            if first >= self.block.count {
                return sum;
            }
        }
    }
}

/// Hands each step of a model to `take`, until that returns `None`.
#[inline(always)]
pub(super) fn plan<'a, I: Isa, W: Word>(
    isa: I,
    tables: &Tables<'a>,
    mut take: impl FnMut(BlockStep<'a>) -> Option<()>,
) -> Option<()> {
    let lanes = Vector::<I, W>::LANES;
    for block in Blocks(tables.blocks, W::PRECISION) {
        let kernel = if Lone::<W>::suits::<I>(&block, tables.interpolation) {
            isa.compile::<Lone<W>>()
        } else {
            Choice::<I, W>(isa, PhantomData).with_form_of(&block, tables.interpolation)
        };
        let cells = if block.is_cube() { None } else { cell_starts(&block) };
        let cells = cells.filter(|cells| cells.count_ones() as usize <= 2 * lanes.min(block.count));
        take(BlockStep {
            kernel,
            block,
            calibrators: tables.calibrators as u32,
            lanes: lanes as u32,
            cells: cells.unwrap_or(0),
        })?;
    }
    Some(())
}

struct Choice<I, W>(I, PhantomData<W>);

impl<I: Isa, W: Word> WithForm for Choice<I, W> {
    type Result = Compiled<OnBlock>;

    #[inline(always)]
    fn with<F: Form>(self) -> Self::Result {
        self.0.compile::<Sum<W, F>>()
    }
}

struct Sum<W, F>(PhantomData<(W, F)>);

impl<W: Word, F: Form> Kernel for Sum<W, F> {
    type On = OnBlock;

    #[inline(always)]
    fn run<I: Isa>(isa: I, step: &BlockStep, &first: &usize, calibrated: &mut [u8]) -> Option<i32> {
        let block = restate::<F>(step.block)?;
        let calibrated = Lookup::<I, W>::new(calibrated, step.calibrators as usize);
        let value = interpolate(
            &Terms::<I, W, F>::new(isa, &block, first, calibrated, step.cells)?,
            &block,
            F::RULE,
        );
        let left = value.splat((block.count - first) as i32);
        let [low, high] =
            left.if_greater(Vector::lane_numbers(isa), value, value.splat(0)).to_parts();
        Some(isa.sum(if Vector::<I, W>::PARTS == 2 { low + high } else { low }.register))
    }
}

/// Those terms of a block that are in the lanes.
struct Terms<'a, I: Isa, W, F> {
    isa: I,
    block: &'a Block<'a>,
    /// The lanes in use. Gathering them costs about as much as scanning that many vertices.
    lanes: usize,
    calibrators: Matrix<'a>,
    calibrated: Lookup<'a, I, W>,
    /// For a known rank, all fetched in one pass over `calibrated`.
    positions: [Vector<I, W>; KNOWN_RANKS],
    vertices: Matrix<'a>,
    cells: u64,
    form: PhantomData<F>,
}

impl<'a, I: Isa, W: Word, F: Form> Terms<'a, I, W, F> {
    #[inline(always)]
    fn new(
        isa: I,
        block: &'a Block<'a>,
        first: usize,
        calibrated: Lookup<'a, I, W>,
        cells: u64,
    ) -> Option<Self> {
        let axes = block.rank.max(1);
        let calibrators = Matrix::new(block.calibrators.get(2 * first..)?, axes, 2 * block.count)?;
        let mut positions = [Vector::filled(isa, 0); KNOWN_RANKS];
        if const { F::RANK.is_some() } {
            for (axis, position) in positions.iter_mut().enumerate().take(axes) {
                *position = Vector::from_halves(isa, calibrators.row(axis));
            }
            positions = calibrated.get_each(positions, axes);
        }
        let vertices = Matrix::new(
            block.values.get(first * W::BYTES..)?,
            block.vertices,
            block.count * W::BYTES,
        )?;
        let lanes = Vector::<I, W>::LANES.min(block.count - first);
        Some(Self {
            isa,
            block,
            lanes,
            calibrators,
            calibrated,
            positions,
            vertices,
            cells,
            form: PhantomData,
        })
    }

    #[inline(always)]
    fn load(&self, vertex: usize) -> Vector<I, W> {
        Vector::new(self.isa, self.vertices.row(vertex))
    }

    #[inline(always)]
    fn gather(&self, index: Vector<I, W>) -> Vector<I, W> {
        index.gather(self.vertices.bytes(), self.block.count, 1, self.lanes)
    }
}

impl<I: Isa, W: Word, F: Form> Lattice<Vector<I, W>> for Terms<'_, I, W, F> {
    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, W> {
        match self.positions.get(axis) {
            Some(&position) if const { F::RANK.is_some() } => position,
            _ => self.calibrated.get(Vector::from_halves(self.isa, self.calibrators.row(axis))),
        }
    }
}

impl<I: Isa, W: Word, F: Form> Vertices<Vector<I, W>> for Terms<'_, I, W, F> {
    type Form = F;

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Vector<I, W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Vector<I, W>; N] {
        let Some(mut corners) = self.vertices.face(offset, face) else { return [cell; N] };
        if F::CUBE {
            return Vector::each(self.isa, corners);
        }
        if self.cells == 0 {
            for (corner, &further) in corners.iter_mut().zip(face.offsets()) {
                *corner = self.gather(cell + cell.splat((offset + further) as i32)).register;
            }
        }
        let mut later = self.cells & !1;
        while later != 0 {
            let start = later.trailing_zeros() as usize;
            later &= later - 1;
            let passed = cell.splat(start as i32 - 1);
            let Some(next) = self.vertices.face::<_, N>(start + offset, face) else { break };
            for (corner, next) in corners.iter_mut().zip(next) {
                *corner = cell.if_greater(passed, cell.with(next), cell.with(*corner)).register;
            }
        }
        Vector::each(self.isa, corners)
    }

    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, steps: usize) -> Vector<I, W> {
        let Block { rank, vertices, .. } = *self.block;
        if F::CUBE && (steps == 0 || steps == rank) {
            return self.load(if steps == 0 { 0 } else { vertices - 1 });
        }
        if const { !F::CUBE || F::RANK.is_none() } {
            return self.gather(index);
        }
        match corners_at(rank, steps) {
            Some([first, rest @ ..]) if rest.len() < Vector::<I, W>::LANES => {
                let mut found = self.load((*first).into());
                for &corner in rest {
                    found = index.if_greater(
                        index.splat(i32::from(corner) - 1),
                        self.load(corner.into()),
                        found,
                    );
                }
                found
            }
            _ => self.gather(index),
        }
    }
}

/// A bit for the first corner of each cell, if they all fit.
#[inline(always)]
fn cell_starts(block: &Block) -> Option<u64> {
    let (mut starts, mut stride, mut last) = (1u64, 1, 0);
    for axis in 0..block.rank {
        let size = block.size(axis);
        last += size.wrapping_sub(2) * stride;
        if last >= 64 {
            return None;
        }
        for _ in 2..size {
            starts |= starts << stride;
        }
        stride *= size;
    }
    Some(starts)
}

/// The corners of a cube of up to eight axes that lie `steps` edges from its first, in rising order.
#[inline(always)]
fn corners_at(rank: usize, steps: usize) -> Option<&'static [u8]> {
    /// The corners at each distance, and how many of them a cube of each rank has.
    #[expect(clippy::indexing_slicing, reason = "evaluated while compiling")]
    const BY_DISTANCE: [([u8; 70], [u8; 9]); 9] = {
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
    let (corners, counts) = const { &BY_DISTANCE }.get(steps)?;
    corners.get(..(*counts.get(rank)?).into())
}
