//! Scores a row one word at a time: the whole scorer of a microcontroller.

use heapless::vec::VecView;

use crate::calibrate::locate;
use crate::format::{Banks, Block, Blocks, Interpolation, Precision};
use crate::input::Value;
use crate::lanes::{Face, Scalar, Word, blend};
use crate::lattice::{AnyForm, Lattice, interpolate};
use crate::model::Tables;
use crate::scratch::with_scratch;

/// The raw score, in the model's units.
pub(crate) fn raw_units<T: Value>(tables: &Tables, row: &[T]) -> i32 {
    match tables.precision {
        Precision::Bits16 if cfg!(feature = "precision-16") => score::<i16, T>(tables, row),
        Precision::Bits32 if cfg!(feature = "precision-32") => score::<i32, T>(tables, row),
        _ => 0,
    }
}

fn score<W: Word, T: Value>(tables: &Tables, row: &[T]) -> i32 {
    with_scratch(tables.calibrators, &mut |calibrated: &mut VecView<W>| {
        calibrate(tables, row, calibrated);
        sum_terms(tables, calibrated)
    })
}

/// Appends the output of every calibrator. Not inlined, to share its stack with `sum_terms`.
#[inline(never)]
fn calibrate<W: Word, T: Value>(tables: &Tables, row: &[T], calibrated: &mut VecView<W>) {
    let mut outputs = W::words(tables.outputs);
    for bank in Banks(tables.banks) {
        for grid in bank.grids() {
            let Some(&value) = row.get(grid.feature) else { return };
            let place = locate(&grid, value, W::FRACTION_BITS);
            let low = outputs.get(place.row * grid.width..).unwrap_or_default();
            // Only a place between two rows may read the second.
            let high =
                if place.fraction == 0 { low } else { low.get(grid.width..).unwrap_or_default() };
            for (&low, &high) in low.iter().zip(high).take(grid.width) {
                let [low, high] = [low, high].map(|bytes| Scalar::<W>::new(W::from_le(bytes)));
                // Loading has counted the calibrators, so there is room.
                let _ =
                    calibrated.push(W::truncate(blend(low, high, Scalar::new(place.fraction)).0));
            }
            outputs = outputs.get(grid.rows * grid.width..).unwrap_or_default();
        }
    }
}

#[inline(never)]
fn sum_terms<W: Word>(tables: &Tables, calibrated: &[W]) -> i32 {
    Blocks(tables.blocks, W::PRECISION).fold(tables.bias, |sum, block| {
        sum.wrapping_add(sum_block(&block, tables.interpolation, calibrated))
    })
}

/// The sum of a block's terms, given the output of every calibrator.
pub(crate) fn sum_block<W: Word>(
    block: &Block,
    interpolation: Interpolation,
    calibrated: &[W],
) -> i32 {
    (0..block.count).fold(0, |sum: i32, term| {
        sum.wrapping_add(interpolate(&Term { block, term, calibrated }, block, interpolation).0)
    })
}

/// One term of a block.
struct Term<'a, W> {
    block: &'a Block<'a>,
    term: usize,
    calibrated: &'a [W],
}

impl<W: Word> Lattice<Scalar<W>> for Term<'_, W> {
    type Form = AnyForm;
    const UNROLL: bool = !cfg!(target_os = "none");

    #[inline(always)]
    fn position(&self, axis: usize) -> Scalar<W> {
        let output = self.calibrated.get(self.block.calibrator(self.term, axis));
        Scalar::new(output.map_or(0, |&word| word.into()))
    }

    #[inline(always)]
    fn pitch(&self) -> usize {
        self.block.count * W::BYTES
    }

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Scalar<W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Scalar<W>; N] {
        let origin = (cell.0 as usize + offset) * self.pitch() + self.term * W::BYTES;
        let mut corners = [cell; N];
        for (corner, bytes) in corners.iter_mut().zip(face.read(self.block.values, origin)) {
            *corner = Scalar::new(W::from_le(bytes));
        }
        corners
    }

    #[inline(always)]
    fn vertex(&self, index: Scalar<W>, _: usize) -> Scalar<W> {
        Scalar::read(self.block.values, index.0 as usize * self.block.count + self.term)
    }
}
