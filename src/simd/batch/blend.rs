//! Blends one calibrator's outputs for a tile of rows.

use crate::lanes::{CopiedLookup, Isa, Lanes, Vector, Word, blend};

/// One column of a grid's array of outputs.
pub(super) struct Calibrator<'a> {
    /// From the column's first word on.
    pub outputs: &'a [u8],
    pub rows: usize,
    pub width: usize,
    pub is_categorical: bool,
}

impl Calibrator<'_> {
    /// Fills a strip with the outputs at some places: a strip of rows, then one of fractions.
    #[inline(always)]
    pub fn blend<I: Isa, W: Word>(
        &self,
        isa: I,
        places: &[I::Register],
        buffer: &mut [u8],
        strip: &mut [I::Register],
    ) -> Option<()> {
        let Self { outputs, rows: entries, width, is_categorical } = *self;
        let (rows, fractions) = places.split_at_checked(strip.len())?;
        let places = strip.iter_mut().zip(rows.iter().zip(fractions));
        let array = CopiedLookup::<I, W>::new(isa, outputs, entries, width, buffer)?;
        if is_categorical {
            for (output, (&row, _)) in places {
                *output = array.get(Vector::new(isa, row)).register;
            }
            return Some(());
        }
        macro_rules! in_registers {
            ($($count:literal)*) => {$(
                if let Some(windows) = array.to_windows::<$count>() {
                    blend_rows::<I, W>(isa, CopiedLookup::from_windows(&windows), places);
                    return Some(());
                }
            )*};
        }
        in_registers!(1 2 3);
        blend_rows(isa, array, places);
        Some(())
    }
}

#[inline(always)]
fn blend_rows<'a, I: Isa, W: Word>(
    isa: I,
    array: CopiedLookup<I, W>,
    places: impl Iterator<Item = (&'a mut I::Register, (&'a I::Register, &'a I::Register))>,
) {
    for (output, (&row, &fraction)) in places {
        let row = Vector::new(isa, row);
        let [low, high] = array.get_each([row, row + row.splat(1)], 2);
        *output = blend(low, high, row.with(fraction)).register;
    }
}
