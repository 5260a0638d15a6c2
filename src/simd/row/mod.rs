//! Scores one row, with its grids, its calibrators and then its lattices side by side.
//!
//! A small model takes only a few hundred instructions, so reading its headers would double them.
//! Loading therefore keeps a step for each vector of grids and each block, with its arrays checked
//! and its kernel found. A model with too many steps to keep prepares them as it goes.
//!
//! The kernels take every row as floats. Those of an integer model read their bits.

mod calibrate;
mod corner;
mod folded;
mod map;
mod search;
mod terms;

use core::marker::PhantomData;

use bytemuck::Zeroable;
use heapless::vec::{Vec, VecView};

use self::calibrate::{GridStep, Reading};
use self::map::Map;
use self::terms::BlockStep;
use super::Line;
use super::plan::{KEPT_BLOCK_STEPS, KEPT_GRID_STEPS, KEPT_LINES, RowDriver, Widths, row_lines};
use crate::format::{InputType, Precision};
use crate::input::Value;
use crate::invariant::Assured;
use crate::lanes::{Compiled, Isa, Kernel, Word, subject};
use crate::limits::MAX_CALIBRATORS;
use crate::model::Contents;
use crate::outputs::Lists;
use crate::scalar::{self, Row};

/// A [`RowDriver`], with all that it keeps of one model.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub(super) enum Driver<'a> {
    Map(Map<'a>),
    Kept(Steps<'a>),
    AsItGoes(Large<'a>),
    Scalar(Option<scalar::Map<'a>>),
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
    lists: Option<Lists<'a>>,
    reading: Reading,
}

subject!(OnSteps = Steps, [f32] => i32);
subject!(OnLarge = Large, [f32] => i32);

impl<'a> Driver<'a> {
    pub fn new<I: Isa, W: Word>(
        isa: I,
        chosen: RowDriver,
        contents: &Contents<'a>,
        input: InputType,
        lists: Option<Lists<'a>>,
    ) -> Option<Self> {
        let reading = || Reading::new(Widths::of::<I, W>(), contents, input);
        let first = || Some(Contents { blocks: lists?.blocks, ..*contents });
        Some(match chosen {
            RowDriver::Scalar => Self::scalar(contents),
            RowDriver::Map(kernel) => Self::Map(Map::new::<I, W>(isa, kernel, contents, None)?),
            RowDriver::Maps(kernel) => {
                Self::Map(Map::new::<I, W>(isa, kernel, &first()?, Some(lists?.stride?))?)
            }
            RowDriver::KeptAlike => {
                Self::Kept(Steps::new::<I, W>(isa, KEPT_LINES, &first()?, reading())?)
            }
            RowDriver::Kept { lines } => {
                Self::Kept(Steps::new::<I, W>(isa, lines, contents, reading())?)
            }
            RowDriver::AsItGoes => Self::AsItGoes(Large {
                kernel: isa.compile::<RunLarge<W>>(),
                contents: *contents,
                lists,
                reading: reading(),
            }),
        })
    }

    pub fn scalar(contents: &Contents<'a>) -> Self {
        Self::Scalar(scalar::Map::new(contents))
    }

    #[inline(always)]
    pub fn scalar_map(&self) -> Option<&scalar::Map<'a>> {
        if let Self::Scalar(map) = self { map.as_ref() } else { None }
    }

    /// The raw score, in the model's units.
    #[inline(always)]
    pub fn raw_units<T: Value>(&self, contents: &Contents, row: &[T]) -> i32 {
        let bits = bytemuck::must_cast_slice(row);
        match self {
            Self::Map(map) => (map.kernel)(map, bits, &mut []),
            Self::Kept(steps) => (steps.kernel)(steps, bits, &mut []),
            _ => self.slowly(contents, row),
        }
    }

    /// Adds each output's terms to its place in `sums`.
    #[inline(always)]
    pub fn add_lists(&self, contents: &Contents, lists: &Lists, row: Row, sums: &mut [i32]) {
        let floats = bytemuck::must_cast_slice(row.bits);
        match self {
            Self::Map(map) => _ = (map.kernel)(map, floats, bytemuck::must_cast_slice_mut(sums)),
            Self::Kept(steps) => steps.add_alike(contents, lists, floats, sums).or_broken(()),
            Self::AsItGoes(large) => {
                _ = (large.kernel)(large, floats, bytemuck::must_cast_slice_mut(sums))
            }
            Self::Scalar(_) => scalar::add_lists(contents, lists, row, sums),
        }
    }

    /// Apart, so that the quick drivers are not reached through a table of jumps.
    #[inline(never)]
    fn slowly<T: Value>(&self, contents: &Contents, row: &[T]) -> i32 {
        match self {
            Self::AsItGoes(large) => (large.kernel)(large, bytemuck::must_cast_slice(row), &mut []),
            _ => scalar::raw_units(contents, self.scalar_map(), row),
        }
    }
}

impl<'a> Steps<'a> {
    #[inline(never)]
    fn new<I: Isa, W: Word>(
        isa: I,
        lines: usize,
        contents: &Contents<'a>,
        reading: Reading,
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
        calibrate::each_step::<I, W>(isa, contents, reading, &mut |step| {
            grids.next().map(|kept| *kept = Some(*step))
        })?;
        terms::each_step::<I, W>(isa, contents, contents.blocks, &mut |step| {
            blocks.next().map(|kept| *kept = Some(*step))
        })?;
        Some(steps)
    }

    /// Runs the steps of the first list on every list.
    #[inline(never)]
    fn add_alike(
        &self,
        contents: &Contents,
        lists: &Lists,
        row: &[f32],
        sums: &mut [i32],
    ) -> Option<()> {
        let mut scratch = Vec::<Line, KEPT_LINES>::new();
        scratch.resize(row_lines(contents.calibrators, contents.precision), Line::zeroed()).ok()?;
        let (scratch, stride) = (bytemuck::must_cast_slice_mut(&mut scratch), lists.stride?.get());
        for step in self.grids.iter().map_while(Option::as_ref) {
            step.run(row, scratch);
        }
        for step in self.blocks.iter().map_while(Option::as_ref) {
            for (list, sum) in sums.iter_mut().enumerate() {
                *sum = sum.wrapping_add(step.further(list * stride)?.run(scratch));
            }
        }
        Some(())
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

/// Takes stack in proportion to the model. Given sums, it adds each output's terms to its own.
struct RunLarge<W>(PhantomData<W>);

impl<W: Word> Kernel for RunLarge<W> {
    type On = OnLarge;

    #[inline(always)]
    fn run<I: Isa>(isa: I, large: &Large, row: &[f32], sums: &mut [u8]) -> Option<i32> {
        let contents = &large.contents;
        let lines = row_lines(contents.calibrators, W::PRECISION);
        let (lists, mut own) =
            (large.lists.as_ref().filter(|_| !sums.is_empty()), [contents.bias.to_le_bytes()]);
        let sums = if lists.is_some() { sums.as_chunks_mut().0 } else { &mut own[..] };
        let mut job = |scratch: &mut VecView<Line>| {
            scratch.resize(lines, Line::zeroed()).ok()?;
            let bytes = bytemuck::must_cast_slice_mut(scratch);
            calibrate::each_step::<I, W>(isa, contents, large.reading, &mut |step| {
                step.run(row, bytes);
                Some(())
            })?;
            let mut sum = 0;
            for (output, place) in sums.iter_mut().enumerate() {
                let list = match lists {
                    Some(lists) => lists.of(&lists.heads.get(output)?),
                    None => contents.blocks,
                };
                sum = i32::from_le_bytes(*place);
                terms::each_step::<I, W>(isa, contents, list, &mut |step| {
                    sum = sum.wrapping_add(step.run(bytes));
                    Some(())
                })?;
                *place = sum.to_le_bytes();
            }
            Some(sum)
        };
        match lines {
            ..=48 => on_stack::<48>(&mut job),
            49..=256 => on_stack::<256>(&mut job),
            _ => on_stack::<{ row_lines(MAX_CALIBRATORS, Precision::Bits32) }>(&mut job),
        }
    }
}

/// Never inlined, or the caller's frame would have the size of the largest.
#[inline(never)]
fn on_stack<const LINES: usize>(
    job: &mut dyn FnMut(&mut VecView<Line>) -> Option<i32>,
) -> Option<i32> {
    job(&mut Vec::<Line, LINES>::new())
}
