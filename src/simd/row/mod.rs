//! Scores one row, with its grids, its calibrators and then its lattices side by side.
//!
//! A small model takes only a few hundred instructions, so reading its headers would double them.
//! Loading therefore makes a plan: a step for each vector of grids and each block, with its arrays
//! checked and its kernel chosen. A model with too many steps to keep plans them as it goes.

mod calibrate;
mod corner;
mod lone;
mod map;
mod search;
mod terms;

use core::marker::PhantomData;

use bytemuck::Zeroable;
use heapless::vec::{Vec, VecView};

use self::calibrate::GridStep;
use self::map::Map;
use self::terms::BlockStep;
use super::Line;
use crate::lanes::{Compiled, Isa, Kernel, Word, subject};
use crate::limits::MAX_CALIBRATORS;
use crate::model::Contents;
use crate::scalar;

/// How to score a row of one model.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub(super) enum Driver<'a> {
    Map(Map<'a>),
    Kept(Steps<'a>),
    /// Plans each step when it comes to it.
    AsItGoes(Compiled<OnContents>),
    Scalar,
}

/// The steps of a small model.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    kernel: Compiled<OnSteps>,
    bias: i32,
    grids: [Option<GridStep<'a>>; 8],
    blocks: [Option<BlockStep<'a>>; 7],
}

subject!(OnSteps = Steps, [f32] => i32);
subject!(OnContents = Contents, [f32] => i32);

impl<'a> Driver<'a> {
    pub fn new<I: Isa, W: Word>(isa: I, contents: &Contents<'a>) -> Self {
        if let Some(map) = Map::new::<I, W>(isa, contents) {
            Self::Map(map)
        } else {
            Steps::new::<I, W>(isa, contents)
                .map_or(Self::AsItGoes(isa.compile::<Large<W>>()), Self::Kept)
        }
    }

    /// The raw score, in the model's units.
    #[inline(always)]
    pub fn raw_units(&self, contents: &Contents, row: &[f32]) -> i32 {
        match self {
            Self::Map(map) => (map.kernel)(map, row, &mut []),
            Self::Kept(steps) => (steps.kernel)(steps, row, &mut []),
            _ => self.unplanned(contents, row),
        }
    }

    /// Apart, so that the quick plans are not reached through a table of jumps.
    #[inline(never)]
    fn unplanned(&self, contents: &Contents, row: &[f32]) -> i32 {
        match self {
            Self::AsItGoes(kernel) => kernel(contents, row, &mut []),
            _ => scalar::raw_units(contents, row),
        }
    }
}

/// The lines of scratch for these calibrators. Vectors are stored and permuted whole, so it runs
/// past the last.
const fn lines<W: Word>(calibrators: usize) -> usize {
    calibrators * W::BYTES / size_of::<Line>() + 2
}

impl<'a> Steps<'a> {
    fn new<I: Isa, W: Word>(isa: I, contents: &Contents<'a>) -> Option<Self> {
        let kernel = match lines::<W>(contents.calibrators) {
            ..=4 => isa.compile::<Small<4>>(),
            5..=8 => isa.compile::<Small<8>>(),
            9..=16 => isa.compile::<Small<16>>(),
            17..=32 => isa.compile::<Small<32>>(),
            _ => return None,
        };
        let mut steps = Self { kernel, bias: contents.bias, grids: [None; _], blocks: [None; _] };
        let (mut grids, mut blocks) = (steps.grids.iter_mut(), steps.blocks.iter_mut());
        calibrate::plan::<I, W>(isa, contents, |step| grids.next().map(|kept| *kept = Some(step)))?;
        terms::plan::<I, W>(isa, contents, |step| blocks.next().map(|kept| *kept = Some(step)))?;
        Some(steps)
    }
}

/// Runs kept steps. It clears all of its scratch, which is quicker than clearing part of it.
struct Small<const LINES: usize>;

impl<const LINES: usize> Kernel for Small<LINES> {
    type On = OnSteps;

    #[inline(always)]
    fn run<I: Isa>(_: I, steps: &Steps, row: &[f32], _: &mut [u8]) -> Option<i32> {
        let mut scratch = [Line::zeroed(); LINES];
        let scratch = bytemuck::bytes_of_mut(&mut scratch);
        for step in steps.grids.iter().map_while(Option::as_ref) {
            step.run(row, scratch);
        }
        let blocks = steps.blocks.iter().map_while(Option::as_ref);
        Some(blocks.fold(steps.bias, |sum, step| sum.wrapping_add(step.run(scratch))))
    }
}

/// Takes stack in proportion to the model.
struct Large<W>(PhantomData<W>);

impl<W: Word> Kernel for Large<W> {
    type On = OnContents;

    #[inline(always)]
    fn run<I: Isa>(isa: I, contents: &Contents, row: &[f32], _: &mut [u8]) -> Option<i32> {
        let lines = lines::<W>(contents.calibrators);
        let job = |scratch: &mut VecView<Line>| {
            scratch.resize(lines, Line::zeroed()).ok()?;
            let bytes = bytemuck::must_cast_slice_mut(scratch);
            calibrate::plan::<I, W>(isa, contents, |step| {
                step.run(row, bytes);
                Some(())
            })?;
            let mut sum = contents.bias;
            terms::plan::<I, W>(isa, contents, |step| {
                sum = sum.wrapping_add(step.run(bytes));
                Some(())
            })?;
            Some(sum)
        };
        match lines {
            ..=48 => on_stack::<48>(&job),
            49..=256 => on_stack::<256>(&job),
            _ => on_stack::<{ self::lines::<i32>(MAX_CALIBRATORS) }>(&job),
        }
    }
}

/// Never inlined, or the caller's frame would have the size of the largest.
#[inline(never)]
fn on_stack<const LINES: usize>(job: &dyn Fn(&mut VecView<Line>) -> Option<i32>) -> Option<i32> {
    job(&mut Vec::<Line, LINES>::new())
}
