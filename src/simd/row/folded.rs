//! Sums a block of so few multilinear cubes that a vector has room for several vertices of each.
//!
//! The block's first axes are **folded** into the lanes. The others are blended as a smaller cube,
//! whose every vertex is a vector across the folded ones. Shuffles then blend along those.

use core::marker::PhantomData;

use super::terms::{BlockStep, OnBlock};
use crate::format::{Block, Interpolation};
use crate::invariant::{Assured, broken};
use crate::lanes::{Compiled, Face, Isa, Kernel, Lanes, Matrix, Scalar, Vector, Word, blend};
use crate::lattice::{Lattice, Vertices, cube_fraction, interpolate};
use crate::simd::form::{ANY_AXES, Known, restate};
use crate::simd::plan::FOLDED_INPUTS;

/// For each number of terms, the term of each lane.
const TERMS: [[i16; 32]; 17] = {
    let (mut terms, mut place) = ([[0; _]; _], 32);
    #[expect(clippy::indexing_slicing, reason = "evaluated while compiling")]
    while place < 17 * 32 {
        let (count, lane) = (place / 32, place % 32);
        terms[count][lane] = (lane % count) as i16;
        place += 1;
    }
    terms
};

/// The kernel for cubes with so many axes that are not folded.
#[inline(always)]
pub(super) fn compile<I: Isa, W: Word>(isa: I, outer_axes: usize) -> Compiled<OnBlock> {
    match outer_axes {
        3 => isa.compile::<Folded<W, 3>>(),
        4 if const { W::BYTES == 2 } => isa.compile::<Folded<i16, 4>>(),
        _ => isa.compile::<Folded<W, ANY_AXES>>(),
    }
}

struct Folded<W, const OUTER_AXES: usize>(PhantomData<W>);

impl<W: Word, const OUTER_AXES: usize> Kernel for Folded<W, OUTER_AXES> {
    type On = OnBlock;

    #[inline(always)]
    fn run<I: Isa>(isa: I, step: &BlockStep, _: &(), calibrated: &mut [u8]) -> Option<i32> {
        let (block, folds) = (&step.block, usize::from(step.folding.axes % 8));
        let outer = Block { axis_count: block.axis_count.wrapping_sub(folds), ..*block };
        let outer = restate::<Known<false, true, OUTER_AXES>>(outer)?;
        let (count, sharing) = (block.count, usize::from(step.folding.sharing % 8));
        let terms = Vector::<I, i16>::load(isa, bytemuck::bytes_of(const { &TERMS }.get(count)?))?;
        let mut cubes = Cubes::<I, W, OUTER_AXES> {
            block,
            calibrated,
            inputs: [Vector::filled(isa, 0); FOLDED_INPUTS],
            terms: Vector::from_halves(isa, terms.register),
            sharing,
            folds,
            vertices: Matrix::new(block.values, outer.vertices, (count << folds) * W::BYTES)?,
        };
        if count > 1 {
            let (calibrated, mut first) = (step.lookup::<I, W>(calibrated), 0);
            for input in &mut cubes.inputs {
                let indices = Vector::<I, i16>::load(isa, block.calibrators.get(2 * first..)?)?;
                *input = calibrated.get(Vector::from_halves(isa, indices.register));
                first += count << sharing;
                if first >= count * block.axis_count {
                    break;
                }
            }
        }
        let mut value = interpolate(&cubes, &outer, Interpolation::Multilinear);
        for axis in (0..folds).rev() {
            let further = Vector::lane_numbers(isa) + value.splat((count << axis) as i32);
            value = blend(value, value.shuffle(further), cube_fraction(cubes.input(axis)));
        }
        match count {
            1 => Some(value.first_lane()),
            _ => Vector::sum(isa, count.min(Vector::<I, W>::LANES / 2), |_| Some(value)),
        }
    }
}

/// The block as cubes over the axes that are not folded.
struct Cubes<'a, I: Isa, W, const OUTER_AXES: usize> {
    block: &'a Block<'a>,
    calibrated: &'a [u8],
    /// Each has the positions of every term, on `1 << sharing` axes. A lone term needs none.
    inputs: [Vector<I, W>; FOLDED_INPUTS],
    /// The term of each lane.
    terms: Vector<I, W>,
    sharing: usize,
    /// The axes that are folded.
    folds: usize,
    vertices: Matrix<'a>,
}

impl<I: Isa, W: Word, const OUTER_AXES: usize> Cubes<'_, I, W, OUTER_AXES> {
    /// The position of each lane's term on one of the block's axes.
    #[inline(always)]
    fn input(&self, axis: usize) -> Vector<I, W> {
        let count = self.block.count;
        if count == 1 {
            let calibrator = self.block.calibrator(0, axis);
            return self.terms.splat(Scalar::<W>::read(self.calibrated, calibrator).0);
        }
        let input = self.inputs.get((axis >> self.sharing) % FOLDED_INPUTS).copied();
        let first = axis % (1 << self.sharing) * count;
        input.or_broken(self.terms).shuffle(self.terms + self.terms.splat(first as i32))
    }
}

impl<I: Isa, W: Word, const OUTER_AXES: usize> Lattice<Vector<I, W>>
    for Cubes<'_, I, W, OUTER_AXES>
{
    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, W> {
        self.input(self.folds + axis)
    }
}

impl<I: Isa, W: Word, const OUTER_AXES: usize> Vertices<Vector<I, W>>
    for Cubes<'_, I, W, OUTER_AXES>
{
    type Form = Known<false, true, OUTER_AXES>;

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Vector<I, W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Vector<I, W>; N] {
        match self.vertices.face(offset, face) {
            Some(corners) => Vector::each(cell.isa, corners),
            None => broken([cell; N]),
        }
    }

    /// Every lane is at the same vertex of these axes.
    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, _: usize) -> Vector<I, W> {
        index.with(self.vertices.row(index.first_lane() as usize))
    }
}
