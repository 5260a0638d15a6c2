//! Calibrates a row, one grid after another.

use heapless::vec::VecView;

use super::SMALL;
use crate::calibrate::Place;
use crate::format::{Bank, Banks};
use crate::input::Value;
use crate::lanes::{Blend, Blender, Columns, KnotColumns, Knots, Word};
use crate::model::Contents;

/// Finds the places of values that are given as their bits.
///
/// It is all that differs between floats and integers, so they share the rest of the code.
pub(crate) struct Locator {
    among: Among,
    /// [`Place::of_category`].
    of_category: fn(u32, usize) -> Place,
    equals: fn([u8; 4], u32) -> bool,
}

/// [`Place::among`].
pub(super) type Among = fn(Knots, u32, u32) -> Place;

impl Locator {
    #[inline(always)]
    pub fn of<T: Value>() -> &'static Self {
        &const {
            Self {
                among: among::<T>,
                of_category: |bits, rows| Place::of_category::<T>(bytemuck::must_cast(bits), rows),
                equals: |key, bits| T::from_key(key) == bytemuck::must_cast(bits),
            }
        }
    }
}

pub(super) fn among<T: Value>(knots: Knots, bits: u32, fraction_bits: u32) -> Place {
    Place::among::<T>(knots, bytemuck::must_cast(bits), fraction_bits)
}

/// Gives `calibrated` the output of every calibrator.
#[cfg_attr(feature = "small", inline(never))]
#[cfg_attr(not(feature = "small"), inline(always))]
pub(super) fn calibrate<W: Word>(
    contents: &Contents,
    row: &[u32],
    locator: &Locator,
    calibrated: &mut VecView<W>,
) -> Option<()> {
    Blender::fill(contents.outputs, calibrated, |blender| {
        blend_all(contents, row, locator, blender)
    })
}

#[inline(never)]
fn blend_all(
    contents: &Contents,
    row: &[u32],
    locator: &Locator,
    blender: &mut dyn Blend,
) -> Option<()> {
    let bits = contents.precision.as_built().fraction_bits();
    let mut banks = Banks(contents.banks);
    while let Some(bank) = &banks.next() {
        if SMALL || bank.specials > 0 {
            blend_any(bank, row, locator, bits, blender)?;
            continue;
        }
        let lists = Columns::new(bank.body, 3, 2 * bank.count as u16)?;
        // A categorical bank has no knots.
        let knots =
            KnotColumns::new(bank.keys().as_chunks().0, bank.count as u8, bank.knots as u16);
        for index in 0..bank.count {
            let mut entries = lists.at(2 * index)?.map(u16::from_le_bytes);
            let value = *row.get(usize::from(entries.next()?))?;
            let (rows, width) = (entries.next()?, entries.next()?);
            let place = match &knots {
                Some(knots) => (locator.among)(
                    knots.column(index, usize::from(rows).wrapping_sub(1))?,
                    value,
                    bits,
                ),
                None => (locator.of_category)(value, rows.into()),
            };
            blender.blend([rows, width], place.row, place.fraction)?;
        }
    }
    Some(())
}

/// The slower way, which suits every bank.
#[cfg_attr(not(feature = "small"), inline(never))]
fn blend_any(
    bank: &Bank,
    row: &[u32],
    locator: &Locator,
    bits: u32,
    blender: &mut dyn Blend,
) -> Option<()> {
    for index in 0..bank.count {
        let grid = &bank.grid(index);
        let value = *row.get(grid.feature)?;
        let place = if SMALL && grid.is_categorical {
            (locator.of_category)(value, grid.rows)
        } else {
            (locator.among)(grid.checked_knots()?, value, bits)
                .with_specials(grid, |key| (locator.equals)(key, value))
        };
        blender.blend([grid.rows as u16, grid.width as u16], place.row, place.fraction)?;
    }
    Some(())
}
