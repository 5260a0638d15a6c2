//! Scores a row one word at a time: the whole scorer of a microcontroller.

mod calibrate;
mod cells;
mod cube;
mod face;
mod lattices;
mod map;

use heapless::vec::VecView;

use self::calibrate::{Locator, calibrate};
pub(crate) use self::map::Map;
use crate::Feature;
use crate::format::{Block, Blocks, Interpolation, Precision};
use crate::input::Value;
use crate::invariant::Assured;
use crate::lanes::{Widest, Word, Words};
use crate::model::Contents;
use crate::outputs::Lists;
use crate::scratch::with_scratch;

/// Whether the build leaves out all that only saves time.
const SMALL: bool = cfg!(feature = "small");

/// A row of either type.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub bits: &'a [u32],
    locator: &'a Locator,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn new<T: Value>(row: &'a [T]) -> Self {
        Self { bits: bytemuck::must_cast_slice(row), locator: Locator::of::<T>() }
    }
}

/// The raw score, in the model's units. `map` is what [`Map::new`] made of the contents.
#[inline(always)]
pub(crate) fn raw_units<T: Value>(contents: &Contents, map: Option<&Map>, row: &[T]) -> i32 {
    match map {
        Some(map) => map.value(contents, row).wrapping_add(contents.bias),
        None => score_bits(contents, bytemuck::must_cast_slice(row), Locator::of::<T>()),
    }
}

fn score_bits(contents: &Contents, row: &[u32], locator: &Locator) -> i32 {
    if is_short(contents) {
        score::<i16>(contents, row, locator)
    } else {
        score::<i32>(contents, row, locator)
    }
}

#[inline(always)]
fn is_short(contents: &Contents) -> bool {
    contents.precision.as_built() == Precision::Bits16
}

#[inline(always)]
fn is_multilinear(contents: &Contents) -> bool {
    Feature::Multilinear
        .rather_than(Feature::Simplex, contents.interpolation == Interpolation::Multilinear)
}

#[inline(always)]
fn score<W: Word>(contents: &Contents, row: &[u32], locator: &Locator) -> i32 {
    with_scratch(contents.calibrators, &mut {
        #[inline(never)]
        |calibrated: &mut VecView<W>| {
            calibrate(contents, row, locator, calibrated).or_broken(());
            sum_terms(contents, calibrated)
        }
    })
}

/// Adds each output's terms to its place in `sums`.
pub(crate) fn add_lists(contents: &Contents, lists: &Lists, row: Row, sums: &mut [i32]) {
    if is_short(contents) {
        add::<i16>(contents, lists, row, sums)
    } else {
        add::<i32>(contents, lists, row, sums)
    }
}

#[inline(always)]
fn add<W: Word>(contents: &Contents, lists: &Lists, row: Row, sums: &mut [i32]) {
    with_scratch(contents.calibrators, &mut {
        #[inline(never)]
        |calibrated: &mut VecView<W>| {
            calibrate(contents, row.bits, row.locator, calibrated).or_broken(());
            match lists.stride {
                Some(stride) => {
                    add_alike(contents, lists, stride.get(), calibrated, sums).or_broken(())
                }
                None => add_unlike(contents, lists, calibrated, sums),
            }
        }
    });
}

/// Finds each lattice's cell only once for all the lists.
#[inline(never)]
fn add_alike<W: Word>(
    contents: &Contents,
    lists: &Lists,
    stride: usize,
    calibrated: &[W],
    sums: &mut [i32],
) -> Option<()> {
    for block in Blocks(lists.blocks, W::PRECISION) {
        // Two lanes save more on a large cube than sharing its fractions does.
        let is_apart = Widest::LANES > 1
            && block.axis_count > 3
            && is_multilinear(contents)
            && cube::takes::<W>(&block, contents);
        if block.axis_count > 0 && !is_apart {
            lattices::add_alike(&block, is_multilinear(contents), calibrated, stride, sums)?;
            continue;
        }
        for (list, sum) in sums.iter_mut().enumerate() {
            *sum =
                sum.wrapping_add(sum_block(&block.further(list * stride)?, contents, calibrated)?);
        }
    }
    Some(())
}

#[inline(never)]
fn add_unlike<W: Word>(contents: &Contents, lists: &Lists, calibrated: &[W], sums: &mut [i32]) {
    let mut own = *contents;
    for (sum, head) in sums.iter_mut().zip(lists.heads.iter()) {
        (own.blocks, own.bias) = (lists.of(&head), *sum);
        *sum = sum_terms(&own, calibrated);
    }
}

#[inline(never)]
fn sum_terms<W: Word>(contents: &Contents, calibrated: &[W]) -> i32 {
    let (mut blocks, mut sum) = (Blocks(contents.blocks, W::PRECISION), contents.bias);
    while let Some(block) = &blocks.next() {
        sum = sum.wrapping_add(sum_block(block, contents, calibrated).or_broken(0));
    }
    sum
}

/// The sum of a block's terms, given the output of every calibrator.
#[inline(always)]
fn sum_block<W: Word>(block: &Block, contents: &Contents, calibrated: &[W]) -> Option<i32> {
    if block.axis_count == 0 {
        let mut indices = block.calibrators.as_chunks().0.get(..block.count)?.iter();
        indices.try_fold(0i32, |sum, &index| {
            Some(
                sum.wrapping_add((*calibrated.get(usize::from(u16::from_le_bytes(index)))?).into()),
            )
        })
    } else if cube::takes::<W>(block, contents) {
        let calibrated = bytemuck::try_cast_slice(calibrated).ok()?;
        if is_multilinear(contents) {
            cube::multilinear(block, calibrated)
        } else {
            cube::simplex(block, calibrated)
        }
    } else {
        lattices::sum(block, is_multilinear(contents), calibrated)
    }
}
