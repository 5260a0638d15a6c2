//! Scores one large multilinear cube that has a block to itself, a vertex to a lane.

use core::marker::PhantomData;

use super::terms::{BlockStep, OnBlock};
use crate::format::{Block, Interpolation};
use crate::lanes::{Face, Isa, Kernel, Lanes, Matrix, Scalar, Vector, Word, blend};
use crate::lattice::{Lattice, Vertices, interpolate, split};
use crate::simd::form::{ANY_RANK, Known};

pub(super) struct Lone<W>(PhantomData<W>);

impl<W: Word> Lone<W> {
    /// Whether a block is one multilinear cube that fills a few vectors.
    #[inline(always)]
    pub fn suits<I: Isa>(block: &Block, interpolation: Interpolation) -> bool {
        block.count == 1
            && block.is_cube()
            && block.vertices >= 4 * Vector::<I, W>::LANES
            && interpolation == Interpolation::Multilinear
    }
}

impl<W: Word> Kernel for Lone<W> {
    type On = OnBlock;

    #[inline(always)]
    fn run<I: Isa>(
        isa: I,
        BlockStep { block, .. }: &BlockStep,
        _: &usize,
        calibrated: &mut [u8],
    ) -> Option<i32> {
        let fast_axes = Cube::<I, W>::FAST_AXES;
        let vectors =
            Matrix::new(block.values, block.vertices >> fast_axes, size_of::<I::Register>())?;
        let cube = Cube::<I, W> { isa, block, calibrated, vectors, word: PhantomData };
        let slow_axes = Block { rank: block.rank - fast_axes, ..*block };
        let mut value = interpolate(&cube, &slow_axes, Interpolation::Multilinear);
        for axis in (0..fast_axes).rev() {
            let high = value.shuffle(Vector::lane_numbers(isa) + value.splat(1 << axis));
            value = blend(value, high, split(cube.input(axis), 2).1);
        }
        Some(first_lane(value))
    }
}

/// The cube as a lattice over its slow axes, whose every vertex is a vector across the fast ones.
struct Cube<'a, I, W> {
    isa: I,
    block: &'a Block<'a>,
    calibrated: &'a [u8],
    vectors: Matrix<'a>,
    word: PhantomData<W>,
}

impl<I: Isa, W: Word> Cube<'_, I, W> {
    const FAST_AXES: usize = Vector::<I, W>::LANES.ilog2() as usize;

    #[inline(always)]
    fn input(&self, axis: usize) -> Vector<I, W> {
        Vector::filled(
            self.isa,
            Scalar::<W>::read(self.calibrated, self.block.calibrator(0, axis)).0,
        )
    }
}

impl<I: Isa, W: Word> Lattice<Vector<I, W>> for Cube<'_, I, W> {
    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, W> {
        self.input(Self::FAST_AXES + axis)
    }
}

impl<I: Isa, W: Word> Vertices<Vector<I, W>> for Cube<'_, I, W> {
    type Form = Known<false, true, ANY_RANK>;

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Vector<I, W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Vector<I, W>; N] {
        match self.vectors.face(offset, face) {
            Some(corners) => Vector::each(self.isa, corners),
            None => [cell; N],
        }
    }

    /// Every lane is at the same vertex of the slow axes.
    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, _: usize) -> Vector<I, W> {
        index.with(self.vectors.row(first_lane(index) as usize))
    }
}

#[inline(always)]
fn first_lane<I: Isa, W: Word>(vector: Vector<I, W>) -> i32 {
    Scalar::<W>::read(bytemuck::bytes_of(&vector.register), 0).0
}
