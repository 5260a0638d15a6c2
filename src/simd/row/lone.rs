//! Scores one large multilinear cube that has a block to itself, a vertex to a lane.

use core::marker::PhantomData;

use super::terms::{BlockStep, OnBlock};
use crate::format::{Block, Interpolation};
use crate::invariant::{Assured, broken};
use crate::lanes::{Compiled, Face, Isa, Kernel, Lanes, Matrix, Scalar, Vector, Word, blend};
use crate::lattice::{Lattice, Vertices, cube_fraction, interpolate};
use crate::simd::form::{ANY_AXES, Known, restate};

/// The kernel for a cube with so many axes beyond those that one vector spans.
#[inline(always)]
pub(super) fn compile<I: Isa, W: Word>(isa: I, slow_axes: Option<usize>) -> Compiled<OnBlock> {
    macro_rules! kernels {
        ($($axes:literal)*) => {
            match slow_axes {
                $(Some($axes) => isa.compile::<Lone<W, $axes>>(),)*
                _ => isa.compile::<Lone<W, ANY_AXES>>(),
            }
        };
    }
    kernels!(1 2 3)
}

/// The axes that one vector spans.
const fn fast_axes<I: Isa, W: Word>() -> usize {
    Vector::<I, W>::LANES.ilog2() as usize
}

struct Lone<W, const SLOW_AXES: usize>(PhantomData<W>);

impl<W: Word, const SLOW_AXES: usize> Kernel for Lone<W, SLOW_AXES> {
    type On = OnBlock;

    #[inline(always)]
    fn run<I: Isa>(
        isa: I,
        BlockStep { block, .. }: &BlockStep,
        _: &(),
        calibrated: &mut [u8],
    ) -> Option<i32> {
        let fast_axes = fast_axes::<I, W>();
        let slow_axes = restate::<Known<false, true, SLOW_AXES>>(Block {
            axis_count: block.axis_count - fast_axes,
            ..*block
        })?;
        let vectors = Matrix::new(block.values, slow_axes.vertices, size_of::<I::Register>())?;
        let calibrators =
            block.calibrators.as_chunks().0.get(..fast_axes + slow_axes.axis_count)?;
        let cube = LoneCube::<I, W, SLOW_AXES> {
            isa,
            calibrators,
            calibrated,
            vectors,
            word: PhantomData,
        };
        let mut value = interpolate(&cube, &slow_axes, Interpolation::Multilinear);
        for axis in (0..fast_axes).rev() {
            let high = value.shuffle(Vector::lane_numbers(isa) + value.splat(1 << axis));
            value = blend(value, high, cube_fraction(cube.input(axis)));
        }
        Some(value.first_lane())
    }
}

/// The cube as a lattice over its slow axes, whose every vertex is a vector across the fast ones.
struct LoneCube<'a, I, W, const SLOW_AXES: usize> {
    isa: I,
    calibrators: &'a [[u8; 2]],
    calibrated: &'a [u8],
    vectors: Matrix<'a>,
    word: PhantomData<W>,
}

impl<I: Isa, W: Word, const SLOW_AXES: usize> LoneCube<'_, I, W, SLOW_AXES> {
    #[inline(always)]
    fn input(&self, axis: usize) -> Vector<I, W> {
        let calibrator = u16::from_le_bytes(self.calibrators.get(axis).copied().or_broken([0; 2]));
        Vector::filled(self.isa, Scalar::<W>::read(self.calibrated, calibrator.into()).0)
    }
}

impl<I: Isa, W: Word, const SLOW_AXES: usize> Lattice<Vector<I, W>>
    for LoneCube<'_, I, W, SLOW_AXES>
{
    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, W> {
        self.input(fast_axes::<I, W>() + axis)
    }
}

impl<I: Isa, W: Word, const SLOW_AXES: usize> Vertices<Vector<I, W>>
    for LoneCube<'_, I, W, SLOW_AXES>
{
    type Form = Known<false, true, SLOW_AXES>;

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Vector<I, W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Vector<I, W>; N] {
        match self.vectors.face(offset, face) {
            Some(corners) => Vector::each(self.isa, corners),
            None => broken([cell; N]),
        }
    }

    /// Every lane is at the same vertex of the slow axes.
    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, _: usize) -> Vector<I, W> {
        index.with(self.vectors.row(index.first_lane() as usize))
    }
}
