//! Takes features out of a tile's rows, a few neighbours at a time.

use super::Tile;
use crate::lanes::{Floats, Isa, Lookup, Matrix, Vector, Word};
use crate::simd::plan::COLUMNS;

/// Copies [`COLUMNS`] features from `feature` on, or all of a shorter row, one after another.
#[inline(always)]
pub(super) fn transpose<I: Isa, W: Word>(
    isa: I,
    (rows, features): (&[f32], usize),
    tile: Tile,
    feature: usize,
    columns: &mut [I::Register],
) -> Option<()> {
    let (lanes, parts) = (Vector::<I, i32>::LANES, tile.vectors * Vector::<I, W>::PARTS);
    let bytes: &[u8] = bytemuck::must_cast_slice(rows);
    for part in 0..parts {
        let bytes = bytes.get(4 * (tile.start::<I, W>(part) * features + feature)..)?;
        if features < COLUMNS {
            for column in 0..features {
                let values =
                    Lookup::<I, i32>::load_strided(isa, bytes.get(4 * column..)?, lanes, features);
                *columns.get_mut(column * parts + part)? = values.register;
            }
            continue;
        }
        let rows = Matrix::<{ 4 * COLUMNS }>::new(bytes, lanes, 4 * features)?;
        let found = Floats::transpose(
            isa,
            #[inline(always)]
            |row| rows.run(row).map(|([a, b, c], d)| [a, b, c, d]),
        )?;
        for (column, values) in found.into_iter().enumerate() {
            *columns.get_mut(column * parts + part)? = values;
        }
    }
    Some(())
}
