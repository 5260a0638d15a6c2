//! Sums the terms of one row, a lattice to a lane.

use core::marker::PhantomData;

use super::{corner, folded};
use crate::format::{Block, Blocks, Interpolation};
use crate::invariant::broken;
use crate::lanes::{Compiled, Face, Isa, Kernel, Lanes, Lookup, Matrix, Vector, Word, subject};
use crate::lattice::{Form, Lattice, MAX_KNOWN_AXES, Vertices, interpolate};
use crate::model::Contents;
use crate::simd::form::{WithForm, restate};
use crate::simd::plan::{BlockKernel, Folding, Widths};
use crate::simd::wide;

/// One block.
#[derive(Clone, Copy)]
pub(super) struct BlockStep<'a> {
    kernel: Compiled<OnBlock>,
    pub block: Block<'a>,
    /// The windows that hold the outputs of all calibrators, or 0 if those are gathered.
    windows: u8,
    pub folding: Folding,
    /// A bit for the first corner of each cell, or 0 if gathering beats scanning those.
    cells: u64,
}

subject!(OnBlock = BlockStep, () => i32);

impl BlockStep<'_> {
    /// The sum of the block's terms, given the output of every calibrator.
    #[inline(always)]
    pub fn run(&self, calibrated: &mut [u8]) -> i32 {
        (self.kernel)(self, &(), calibrated)
    }

    #[inline(always)]
    pub fn lookup<'a, I: Isa, W: Word>(&self, calibrated: &'a [u8]) -> Lookup<'a, I, W> {
        Lookup::in_windows(calibrated, self.windows.into())
    }

    /// The step for the block of the same shape that lies so many bytes further.
    #[inline(always)]
    pub fn further(&self, bytes: usize) -> Option<Self> {
        Some(Self { block: self.block.further(bytes)?, ..*self })
    }
}

/// Hands each step of a list of blocks to `take`, until that returns `None`.
#[inline(never)]
pub(super) fn each_step<'a, I: Isa, W: Word>(
    isa: I,
    contents: &Contents,
    list: &'a [u8],
    take: &mut dyn FnMut(&BlockStep<'a>) -> Option<()>,
) -> Option<()> {
    let (narrow, interpolation) = (isa.narrower(), contents.interpolation);
    let windows = Lookup::<I, W>::windows_for(contents.calibrators) as u8;
    for block in Blocks(list, W::PRECISION) {
        let step =
            |kernel| BlockStep { kernel, block, windows, folding: Folding::default(), cells: 0 };
        take(&match BlockKernel::new(Widths::of::<I, W>(), &block, interpolation) {
            BlockKernel::Terms { shape, cells } => BlockStep {
                cells,
                ..step(CompileSum::<I, W>(isa, PhantomData).with_form_of(shape))
            },
            BlockKernel::Wide { is_narrow: true } => BlockStep {
                windows: Lookup::<I::Narrow, W>::windows_for(contents.calibrators) as u8,
                ..step(compile_wide(narrow, interpolation))
            },
            BlockKernel::Wide { is_narrow: false } => step(compile_wide(isa, interpolation)),
            BlockKernel::Folded(folding) => {
                let outer_axes = block.axis_count - usize::from(folding.axes);
                BlockStep { folding, ..step(folded::compile::<I, W>(isa, outer_axes)) }
            }
        })?;
    }
    Some(())
}

#[inline(always)]
fn compile_wide<I: Isa>(isa: I, interpolation: Interpolation) -> Compiled<OnBlock> {
    match interpolation {
        Interpolation::Multilinear => isa.compile::<WideSum<false>>(),
        Interpolation::Simplex => isa.compile::<WideSum<true>>(),
    }
}

struct CompileSum<I, W>(I, PhantomData<W>);

impl<I: Isa, W: Word> WithForm for CompileSum<I, W> {
    type Word = W;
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
    fn run<I: Isa>(isa: I, step: &BlockStep, _: &(), calibrated: &mut [u8]) -> Option<i32> {
        let calibrated = step.lookup::<I, W>(calibrated);
        Vector::sum(
            isa,
            step.block.count,
            #[inline(always)]
            |first| {
                // Keeps the compiler from listing every vertex's address before the loop, which
                // does not pay for the usual block of one vector.
                let step = core::hint::black_box(step);
                let block = restate::<F>(step.block)?;
                let terms = Terms::<I, W, F>::new(isa, &block, first, calibrated, step.cells)?;
                Some(interpolate(&terms, &block, F::RULE))
            },
        )
    }
}

struct WideSum<const SIMPLEX: bool>;

impl<const SIMPLEX: bool> Kernel for WideSum<SIMPLEX> {
    type On = OnBlock;

    #[inline(always)]
    fn run<I: Isa>(isa: I, step: &BlockStep, _: &(), calibrated: &mut [u8]) -> Option<i32> {
        let block = &step.block;
        let rule = if SIMPLEX { Interpolation::Simplex } else { Interpolation::Multilinear };
        let calibrated = step.lookup::<I, i16>(calibrated);
        Vector::sum(
            isa,
            block.count,
            #[inline(always)]
            |first| {
                let calibrators = calibrators_from(block, first)?;
                // Spare lanes repeat the last term, which keeps their reads in the cache.
                let lane = Vector::lane_numbers(isa);
                let lane = lane.min(lane.splat((block.count - first - 1) as i32));
                Some(wide::value(
                    block,
                    rule,
                    lane + lane.splat(first as i32),
                    #[inline(always)]
                    |axis| {
                        calibrated.get(Vector::new(isa, calibrators.row(axis))).to_parts()[0]
                            .shuffle(lane)
                    },
                ))
            },
        )
    }
}

/// For each axis, the calibrators of the terms from `first` on.
#[inline(always)]
fn calibrators_from<'a>(block: &Block<'a>, first: usize) -> Option<Matrix<'a>> {
    Matrix::new(block.calibrators.get(2 * first..)?, block.axis_count.max(1), 2 * block.count)
}

/// Those terms of a block that are in the lanes.
struct Terms<'a, I: Isa, W, F> {
    isa: I,
    block: &'a Block<'a>,
    /// The lanes in use. Gathering them costs about as much as scanning that many vertices.
    lanes: usize,
    calibrators: Matrix<'a>,
    calibrated: Lookup<'a, I, W>,
    /// For a known number of axes, all fetched in one pass over `calibrated`.
    positions: [Vector<I, W>; MAX_KNOWN_AXES],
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
        let axes = block.axis_count.max(1);
        let calibrators = calibrators_from(block, first)?;
        let mut positions = [Vector::filled(isa, 0); MAX_KNOWN_AXES];
        if const { F::AXES.is_some() } {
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
            Some(&position) if const { F::AXES.is_some() } => position,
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
        let Some(mut corners) = self.vertices.face(offset, face) else { return broken([cell; N]) };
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
            let Some(next) = self.vertices.face::<_, N>(start + offset, face) else {
                return broken([cell; N]);
            };
            for (corner, next) in corners.iter_mut().zip(next) {
                *corner = cell.if_greater(passed, cell.with(next), cell.with(*corner)).register;
            }
        }
        Vector::each(self.isa, corners)
    }

    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, steps: usize) -> Vector<I, W> {
        let Block { axis_count, vertices, .. } = *self.block;
        if F::CUBE && (steps == 0 || steps == axis_count) {
            return self.load(if steps == 0 { 0 } else { vertices - 1 });
        }
        if const { F::CUBE && F::AXES.is_some() }
            && let Some(corner) = corner::select::<I, W, F>(self.vertices, index, steps)
        {
            return corner;
        }
        self.gather(index)
    }
}
