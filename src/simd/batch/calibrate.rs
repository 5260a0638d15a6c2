//! Calibrates a tile of rows, grid by grid.

use heapless::Vec;

use super::TILE;
use crate::format::{Banks, Grid};
use crate::lanes::{Floats, Isa, Lanes, Lookup, Vector, Word, blend};
use crate::model::Tables;
use crate::simd::place::Places;

/// This many vectors are searched together, to hide the latency of each step.
const TOGETHER: usize = 4;

/// One feature of a tile's rows.
type Values<I> = Vec<Floats<I>, { 2 * TILE }>;
/// Their rows and fractions in a grid.
type Found<I, W> = Vec<[Vector<I, W>; 2], TILE>;

/// Fills `calibrated` for the first `vectors` vectors of `rows`, in `[calibrator][vector]` order.
#[inline(always)]
pub(super) fn calibrate<I: Isa, W: Word>(
    isa: I,
    tables: &Tables,
    rows: &[f32],
    vectors: usize,
    mut calibrated: &mut [I::Register],
    buffer: &mut [u8],
) -> Option<()> {
    let (mut values, mut found) = (Values::new(), Found::<I, W>::new());
    let mut outputs = tables.outputs;
    for grid in Banks(tables.banks).flat_map(|bank| bank.grids()) {
        let results;
        (results, calibrated) = calibrated.split_at_mut_checked(grid.width * vectors)?;
        let column = rows.get(grid.feature..)?;
        isa.run(
            #[inline(always)]
            || fetch(isa, column, tables.features, vectors * Vector::<I, W>::PARTS, &mut values),
        )?;
        isa.run(
            #[inline(always)]
            || locate(isa, &grid, &values, buffer, &mut found),
        )?;
        isa.run(
            #[inline(always)]
            || blend_columns(isa, &grid, outputs, found.get(..vectors)?, buffer, results),
        )?;
        outputs = outputs.get(grid.rows * grid.width * W::BYTES..)?;
    }
    Some(())
}

/// Every `stride`th float, for at least `count` vectors. Lanes past the last row hold anything.
#[inline(always)]
fn fetch<I: Isa>(
    isa: I,
    floats: &[f32],
    stride: usize,
    count: usize,
    values: &mut Values<I>,
) -> Option<()> {
    let lanes = Vector::<I, i32>::LANES;
    let mut rest: &[u8] = bytemuck::must_cast_slice(floats);
    values.resize(count.next_multiple_of(TOGETHER), Floats(Vector::filled(isa, 0))).ok()?;
    for value in values.iter_mut().take(count) {
        *value = Floats(Lookup::load_strided(isa, rest, lanes, stride));
        rest = rest.get(4 * lanes * stride..).unwrap_or_default();
    }
    Some(())
}

#[inline(always)]
fn locate<I: Isa, W: Word>(
    isa: I,
    grid: &Grid,
    values: &[Floats<I>],
    buffer: &mut [u8],
    found: &mut Found<I, W>,
) -> Option<()> {
    let (keys, stride) = grid.keys();
    let keys = Lookup::column(
        isa,
        keys,
        if grid.is_categorical { 0 } else { grid.rows - 1 },
        stride,
        buffer,
    )?;
    let parts = Vector::<I, W>::PARTS;
    let zero = Vector::filled(isa, 0);
    found.resize(values.len() / parts, [Vector::filled(isa, 0); 2]).ok()?;
    for (values, found) in
        values.as_chunks::<TOGETHER>().0.iter().zip(found.chunks_exact_mut(TOGETHER / parts))
    {
        let mut places = [Places { row: zero, fraction: zero }; TOGETHER];
        if grid.is_categorical {
            for (place, &value) in places.iter_mut().zip(values) {
                *place = Places::of_categories(value, zero.splat(grid.rows as i32));
            }
        } else {
            search::<I, W>(grid, &keys, values, &mut places);
        }
        for (found, places) in found.iter_mut().zip(places.chunks_exact(parts)) {
            let (low, high) = (places.first()?, places.last()?);
            *found = [
                Vector::from_parts([low.row, high.row]),
                Vector::from_parts([low.fraction, high.fraction]),
            ];
        }
    }
    Some(())
}

/// A binary search of the grid in each lane.
#[inline(always)]
#[expect(clippy::indexing_slicing, reason = "the indices are constants below `TOGETHER`")]
fn search<I: Isa, W: Word>(
    grid: &Grid,
    keys: &Lookup<I, i32>,
    values: &[Floats<I>; TOGETHER],
    places: &mut [Places<I>; TOGETHER],
) {
    let first = values[0].0.splat(grid.specials as i32);
    let mut segments = [first; TOGETHER];
    let mut left = grid.knots().wrapping_sub(1);
    while left > 1 {
        let middles = further(segments, left / 2);
        let knots = keys.get_each(middles, TOGETHER);
        for index in 0..TOGETHER {
            segments[index] =
                values[index].if_reaches(Floats(knots[index]), middles[index], segments[index]);
        }
        left -= left / 2;
    }
    let rows = further(segments, 1);
    let (lows, highs) = (keys.get_each(segments, TOGETHER), keys.get_each(rows, TOGETHER));
    for index in 0..TOGETHER {
        places[index] = Places::of_numbers::<W>(
            values[index],
            rows[index],
            [Floats(lows[index]), Floats(highs[index])],
        );
    }
    for special in (0..grid.specials).rev() {
        let key = values[0].splat(f32::from_le_bytes(grid.key(special)));
        for index in 0..TOGETHER {
            places[index].divert(values[index], key, special);
        }
    }
}

#[inline(always)]
fn further<V: Lanes>(mut indices: [V; TOGETHER], by: usize) -> [V; TOGETHER] {
    for index in &mut indices {
        *index = *index + index.splat(by as i32);
    }
    indices
}

#[inline(always)]
fn blend_columns<I: Isa, W: Word>(
    isa: I,
    grid: &Grid,
    outputs: &[u8],
    found: &[[Vector<I, W>; 2]],
    buffer: &mut [u8],
    mut results: &mut [I::Register],
) -> Option<()> {
    let lanes = Vector::<I, W>::LANES;
    let whole = Lookup::<I, W>::new(outputs, grid.rows * grid.width);
    let lane = Vector::<I, W>::lane_numbers(isa);
    let first_column = lane * lane.splat(grid.width as i32);
    for column in 0..grid.width {
        let tile;
        (tile, results) = results.split_at_mut_checked(found.len())?;
        if grid.rows <= lanes && whole.is_near() {
            let outputs = whole.get(first_column + lane.splat(column as i32));
            for (result, &[row, fraction]) in tile.iter_mut().zip(found) {
                *result =
                    blend(outputs.shuffle(row), outputs.shuffle(row + row.splat(1)), fraction)
                        .register;
            }
            continue;
        }
        let table =
            Lookup::column(isa, outputs.get(column * W::BYTES..)?, grid.rows, grid.width, buffer)?;
        for (result, &[row, fraction]) in tile.iter_mut().zip(found) {
            *result = if grid.is_categorical {
                table.get(row).register
            } else {
                let [low, high] = table.get_each([row, row + row.splat(1)], 2);
                blend(low, high, fraction).register
            };
        }
    }
    Some(())
}
