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
        // No place lies past the last segment's first row.
        if !is_categorical
            && let Some([lows, drops]) =
                CopiedLookup::<I, W>::with_drops(isa, outputs, entries - 1, width, buffer)
        {
            macro_rules! in_registers {
                ($($count:literal)*) => {$(
                    if let Some(lows) = lows.to_windows::<$count>()
                        && let Some(drops) = drops.to_windows::<$count>()
                    {
                        let (lows, drops) = (CopiedLookup::from_windows(&lows), CopiedLookup::from_windows(&drops));
                        by_drops::<I, W>(isa, lows, drops, places);
                        return Some(());
                    }
                )*};
            }
            in_registers!(1 2 3);
            by_drops(isa, lows, drops, places);
            return Some(());
        }
        let array = CopiedLookup::<I, W>::new(isa, outputs, entries, width, buffer)?;
        for (output, (&row, &fraction)) in places {
            let row = Vector::new(isa, row);
            *output = if is_categorical {
                array.get(row).register
            } else {
                let [low, high] = array.get_each([row, row + row.splat(1)], 2);
                blend(low, high, row.with(fraction)).register
            };
        }
        Some(())
    }
}

/// [`blend`], with two arrays that share the work of preparing an index.
#[inline(always)]
fn by_drops<'a, I: Isa, W: Word>(
    isa: I,
    lows: CopiedLookup<I, W>,
    drops: CopiedLookup<I, W>,
    places: impl Iterator<Item = (&'a mut I::Register, (&'a I::Register, &'a I::Register))>,
) {
    for (output, (&row, &fraction)) in places {
        let row = Vector::new(isa, row);
        *output = (lows.get(row) + drops.get(row).mul_round(row.with(fraction))).register;
    }
}
