//! Scores one row, with its grids, its calibrators and then its lattices side by side.
//!
//! A small model takes only a few hundred instructions, so reading its headers would double them.
//! Loading therefore keeps a step for each vector of grids and each block, with its arrays checked
//! and its kernel found. A model with too many steps to keep prepares them as it goes.

mod calibrate;
mod corner;
mod lone;
mod map;
mod search;
mod terms;

use core::marker::PhantomData;

use bytemuck::Zeroable;
use heapless::vec::{Vec, VecView};

use self::calibrate::{GridStep, InOrder};
use self::map::Map;
use self::terms::BlockStep;
use super::Line;
use super::plan::{KEPT_BLOCK_STEPS, KEPT_GRID_STEPS, RowDriver, Widths, row_lines};
use crate::format::Precision;
use crate::lanes::{Compiled, Isa, Kernel, Word, subject};
use crate::limits::MAX_CALIBRATORS;
use crate::model::Contents;
use crate::scalar;

/// A [`RowDriver`], with all that it keeps of one model.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub(super) enum Driver<'a> {
    Map(Map<'a>),
    Kept(Steps<'a>),
    AsItGoes(Large<'a>),
    Scalar,
}

/// The steps of a small model.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    kernel: Compiled<OnSteps>,
    bias: i32,
    grids: [Option<GridStep<'a>>; KEPT_GRID_STEPS],
    blocks: [Option<BlockStep<'a>>; KEPT_BLOCK_STEPS],
}

/// A model with too many steps to keep.
#[derive(Clone, Copy)]
pub(super) struct Large<'a> {
    kernel: Compiled<OnLarge>,
    contents: Contents<'a>,
    in_order: InOrder,
}

subject!(OnSteps = Steps, [f32] => i32);
subject!(OnLarge = Large, [f32] => i32);

impl<'a> Driver<'a> {
    pub fn new<I: Isa, W: Word>(
        isa: I,
        chosen: RowDriver,
        contents: &Contents<'a>,
    ) -> Option<Self> {
        let in_order = || InOrder::new(Widths::of::<I, W>(), contents);
        Some(match chosen {
            RowDriver::Scalar => Self::Scalar,
            RowDriver::Map(kernel) => Self::Map(Map::new::<I, W>(isa, kernel, contents)?),
            RowDriver::Kept { lines } => {
                Self::Kept(Steps::new::<I, W>(isa, lines, contents, in_order())?)
            }
            RowDriver::AsItGoes => Self::AsItGoes(Large {
                kernel: isa.compile::<RunLarge<W>>(),
                contents: *contents,
                in_order: in_order(),
            }),
        })
    }

    /// The raw score, in the model's units.
    #[inline(always)]
    pub fn raw_units(&self, contents: &Contents, row: &[f32]) -> i32 {
        match self {
            Self::Map(map) => (map.kernel)(map, row, &mut []),
            Self::Kept(steps) => (steps.kernel)(steps, row, &mut []),
            _ => self.slowly(contents, row),
        }
    }

    /// Apart, so that the quick drivers are not reached through a table of jumps.
    #[inline(never)]
    fn slowly(&self, contents: &Contents, row: &[f32]) -> i32 {
        match self {
            Self::AsItGoes(large) => (large.kernel)(large, row, &mut []),
            _ => scalar::raw_units(contents, row),
        }
    }
}

impl<'a> Steps<'a> {
    fn new<I: Isa, W: Word>(
        isa: I,
        lines: usize,
        contents: &Contents<'a>,
        in_order: InOrder,
    ) -> Option<Self> {
        let kernel = match lines {
            4 => isa.compile::<RunSteps<4>>(),
            8 => isa.compile::<RunSteps<8>>(),
            16 => isa.compile::<RunSteps<16>>(),
            32 => isa.compile::<RunSteps<32>>(),
            _ => return None,
        };
        let mut steps = Self { kernel, bias: contents.bias, grids: [None; _], blocks: [None; _] };
        let (mut grids, mut blocks) = (steps.grids.iter_mut(), steps.blocks.iter_mut());
        calibrate::each_step::<I, W>(isa, contents, in_order, |step| {
            grids.next().map(|kept| *kept = Some(step))
        })?;
        terms::each_step::<I, W>(isa, contents, |step| {
            blocks.next().map(|kept| *kept = Some(step))
        })?;
        Some(steps)
    }
}

/// Runs kept steps. It clears all of its scratch, which is quicker than clearing part of it.
struct RunSteps<const LINES: usize>;

impl<const LINES: usize> Kernel for RunSteps<LINES> {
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
struct RunLarge<W>(PhantomData<W>);

impl<W: Word> Kernel for RunLarge<W> {
    type On = OnLarge;

    #[inline(always)]
    fn run<I: Isa>(isa: I, large: &Large, row: &[f32], _: &mut [u8]) -> Option<i32> {
        let contents = &large.contents;
        let lines = row_lines(contents.calibrators, W::PRECISION);
        let job = |scratch: &mut VecView<Line>| {
            scratch.resize(lines, Line::zeroed()).ok()?;
            let bytes = bytemuck::must_cast_slice_mut(scratch);
            calibrate::each_step::<I, W>(isa, contents, large.in_order, |step| {
                step.run(row, bytes);
                Some(())
            })?;
            let mut sum = contents.bias;
            terms::each_step::<I, W>(isa, contents, |step| {
                sum = sum.wrapping_add(step.run(bytes));
                Some(())
            })?;
            Some(sum)
        };
        match lines {
            ..=48 => on_stack::<48>(&job),
            49..=256 => on_stack::<256>(&job),
            _ => on_stack::<{ row_lines(MAX_CALIBRATORS, Precision::Bits32) }>(&job),
        }
    }
}

/// Never inlined, or the caller's frame would have the size of the largest.
#[inline(never)]
fn on_stack<const LINES: usize>(job: &dyn Fn(&mut VecView<Line>) -> Option<i32>) -> Option<i32> {
    job(&mut Vec::<Line, LINES>::new())
}
