//! Scores a row one word at a time: the whole scorer of a microcontroller.

mod alike;
mod multilinear;

use heapless::vec::VecView;

use crate::Feature;
use crate::calibrate::{Place, locate};
use crate::format::{Banks, Block, Blocks, Grid, Interpolation, Precision};
use crate::input::Value;
use crate::invariant::Assured;
use crate::lanes::{Scalar, Word};
use crate::lattice::{Form, Lattice, Vertices, interpolate};
use crate::model::Contents;
use crate::outputs::Lists;
use crate::scratch::with_scratch;

/// Finds the place of a value, given as its bits, with so many bits of fraction.
///
/// It is all that differs between floats and integers, so they share the rest of the code.
type Locate = fn(&Grid, u32, u32) -> Place;

/// A row of either type.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub bits: &'a [u32],
    locate: Locate,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn new<T: Value>(row: &'a [T]) -> Self {
        Self { bits: bytemuck::must_cast_slice(row), locate: locate_bits::<T> }
    }
}

/// The raw score, in the model's units.
#[inline(always)]
pub(crate) fn raw_units<T: Value>(contents: &Contents, row: &[T]) -> i32 {
    score_bits(contents, bytemuck::must_cast_slice(row), locate_bits::<T>)
}

fn locate_bits<T: Value>(grid: &Grid, value: u32, fraction_bits: u32) -> Place {
    locate(grid, bytemuck::must_cast::<_, T>(value), fraction_bits)
}

fn score_bits(contents: &Contents, row: &[u32], locate: Locate) -> i32 {
    if is_short(contents) {
        score::<i16>(contents, row, locate)
    } else {
        score::<i32>(contents, row, locate)
    }
}

#[inline(always)]
fn is_short(contents: &Contents) -> bool {
    contents.precision.as_built() == Precision::Bits16
}

#[inline(always)]
fn is_multilinear(interpolation: Interpolation) -> bool {
    Feature::Multilinear.rather_than(Feature::Simplex, interpolation == Interpolation::Multilinear)
}

#[inline(always)]
fn score<W: Word>(contents: &Contents, row: &[u32], locate: Locate) -> i32 {
    with_scratch(contents.calibrators, &mut {
        #[inline(never)]
        |calibrated: &mut VecView<W>| {
            calibrate(contents, row, locate, calibrated).or_broken(());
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
            calibrate(contents, row.bits, row.locate, calibrated).or_broken(());
            match lists.stride {
                Some(stride) => add_alike(contents, lists, stride.get(), calibrated, sums),
                None => add_unlike(contents, lists, calibrated, sums),
            }
        }
    });
}

#[inline(never)]
fn add_alike<W: Word>(
    contents: &Contents,
    lists: &Lists,
    stride: usize,
    calibrated: &[W],
    sums: &mut [i32],
) {
    for block in Blocks(lists.blocks, W::PRECISION) {
        alike::add(&block, stride, contents.interpolation, calibrated, sums).or_broken(());
    }
}

#[inline(never)]
fn add_unlike<W: Word>(contents: &Contents, lists: &Lists, calibrated: &[W], sums: &mut [i32]) {
    let mut own = *contents;
    for (sum, head) in sums.iter_mut().zip(lists.heads.iter()) {
        (own.blocks, own.bias) = (lists.of(&head), *sum);
        *sum = sum_terms(&own, calibrated);
    }
}

/// Appends the output of every calibrator.
///
/// Here and in [`multilinear`], `None` is a read past an array, which loading has ruled out.
#[inline(never)]
fn calibrate<W: Word>(
    contents: &Contents,
    row: &[u32],
    locate: Locate,
    calibrated: &mut VecView<W>,
) -> Option<()> {
    let mut outputs = W::words(contents.outputs);
    for bank in Banks(contents.banks) {
        for grid in bank.grids() {
            let place = locate(&grid, *row.get(grid.feature)?, W::FRACTION_BITS);
            let array;
            (array, outputs) = outputs.split_at_checked(grid.rows * grid.width)?;
            let (low, rest) = array.get(place.row * grid.width..)?.split_at_checked(grid.width)?;
            // Only a place between two rows may read the second.
            let high = if place.fraction == 0 { low } else { rest.get(..grid.width)? };
            Scalar::new(place.fraction).blend_rows(low, high, calibrated);
        }
    }
    Some(())
}

#[inline(never)]
fn sum_terms<W: Word>(contents: &Contents, calibrated: &[W]) -> i32 {
    Blocks(contents.blocks, W::PRECISION).fold(contents.bias, |sum, block| {
        sum.wrapping_add(sum_block(&block, contents.interpolation, calibrated))
    })
}

/// The sum of a block's terms, given the output of every calibrator.
#[inline(always)]
pub(crate) fn sum_block<W: Word>(
    block: &Block,
    interpolation: Interpolation,
    calibrated: &[W],
) -> i32 {
    let terms = (0..block.count).map(|term| Term { block, term, calibrated });
    if block.axis_count == 0 {
        sum_additive(block, calibrated)
    } else if is_multilinear(interpolation) {
        multilinear::sum(block, calibrated).or_broken(0)
    } else {
        terms.fold(0, |sum, term| sum.wrapping_add(interpolate(&term, block, interpolation).0))
    }
}

#[inline(always)]
fn sum_additive<W: Word>(block: &Block, calibrated: &[W]) -> i32 {
    let terms = (0..block.count).map(|term| Term { block, term, calibrated });
    terms.fold(0, |sum, term| sum.wrapping_add(term.position(0).0))
}

struct AnySimplex;

impl Form for AnySimplex {
    const MULTILINEAR: bool = false;
}

/// One term of a block.
struct Term<'a, W> {
    block: &'a Block<'a>,
    term: usize,
    calibrated: &'a [W],
}

impl<W: Word> Lattice<Scalar<W>> for Term<'_, W> {
    #[inline(always)]
    fn position(&self, axis: usize) -> Scalar<W> {
        let output = self.calibrated.get(self.block.calibrator(self.term, axis));
        Scalar::new(output.map(|&word| word.into()).or_broken(0))
    }
}

impl<W: Word> Vertices<Scalar<W>> for Term<'_, W> {
    type Form = AnySimplex;

    #[inline(always)]
    fn vertex(&self, index: Scalar<W>, _: usize) -> Scalar<W> {
        Scalar::read(self.block.values, index.0 as usize * self.block.count + self.term)
    }
}
