//! Scores a batch, a row to a lane.
//!
//! Rows go through in tiles. Each table is fetched into registers once for a tile, and each
//! calibrator's outputs for the tile wait on the stack until the lattices have read them.

mod calibrate;
mod terms;

use bytemuck::Zeroable;
use heapless::Vec;

use super::{Line, fits_lanes};
use crate::format::Blocks;
use crate::lanes::{Floats, Isa, Vector, Word};
use crate::model::Tables;

/// The calibrated inputs of a tile: 40 KiB, so that they stay in the first-level cache.
const SCRATCH_LINES: usize = 640;
/// The most vectors of rows in a tile.
const TILE: usize = 16;

/// Room for the longest table that any instruction set permutes.
type Buffer = [Line; 24];
/// The raw score of each row of a tile, in the parts of [`Vector::to_parts`].
type Sums<I> = Vec<[Vector<I, i32>; 2], TILE>;

/// Scores as many of the first rows as pays, and returns how many.
#[inline(always)]
pub(super) fn score<I: Isa, W: Word>(
    isa: I,
    tables: &Tables,
    rows: &[f32],
    scores: &mut [f32],
) -> usize {
    let lanes = Vector::<I, W>::LANES;
    let registers = SCRATCH_LINES * size_of::<Line>() / size_of::<I::Register>();
    if scores.len() < least_rows::<W>(tables, lanes)
        || 2 * tables.calibrators > registers
        || !fits_lanes(tables)
    {
        return 0;
    }
    // The last few rows are quicker one by one than in a vector that is mostly empty.
    let vectors = (scores.len() + lanes / 2) / lanes;
    let tiles = vectors.div_ceil(TILE.min(registers / tables.calibrators.max(1)).max(1));
    let done = scores.len().min(vectors * lanes);
    let scores = scores.get_mut(..done).unwrap_or_default();
    score_tiles::<I, W>(isa, tables, rows, scores, vectors.div_ceil(tiles.max(1)))
        .map_or(0, |()| done)
}

/// How many rows repay fetching every table for a tile. The constants fit counts of instructions.
fn least_rows<W: Word>(tables: &Tables, lanes: usize) -> usize {
    let vertices: usize =
        Blocks(tables.blocks, W::PRECISION).map(|block| block.count * block.vertices).sum();
    lanes / 2 + (lanes * (tables.calibrators + vertices / 4) / 320).min(5 * lanes / 2)
}

#[inline(never)]
fn score_tiles<I: Isa, W: Word>(
    isa: I,
    tables: &Tables,
    mut rows: &[f32],
    scores: &mut [f32],
    vectors: usize,
) -> Option<()> {
    let lanes = Vector::<I, W>::LANES;
    let mut scratch = Vec::<Line, SCRATCH_LINES>::new();
    let bytes = vectors * tables.calibrators * size_of::<I::Register>();
    scratch.resize(bytes.div_ceil(size_of::<Line>()), Line::zeroed()).ok()?;
    let calibrated: &mut [I::Register] = bytemuck::must_cast_slice_mut(&mut scratch);
    let mut buffer = Buffer::zeroed();
    let buffer = bytemuck::bytes_of_mut(&mut buffer);
    for scores in scores.chunks_mut((vectors * lanes).max(1)) {
        let vectors = scores.len().div_ceil(lanes);
        calibrate::calibrate::<I, W>(isa, tables, rows, vectors, calibrated, buffer)?;
        isa.run(
            #[inline(always)]
            || {
                let mut sums = Sums::new();
                sums.resize(vectors, [Vector::filled(isa, tables.bias); 2]).ok()?;
                terms::add::<I, W>(isa, tables, calibrated, buffer, &mut sums)?;
                finish::<I, W>(tables, &sums, scores);
                Some(())
            },
        )?;
        rows = rows.get(scores.len() * tables.features..)?;
    }
    Some(())
}

/// Turns raw scores into scores.
#[inline(always)]
fn finish<I: Isa, W: Word>(tables: &Tables, sums: &Sums<I>, scores: &mut [f32]) {
    let output = tables.output;
    let mut chunks = scores.chunks_mut(Vector::<I, i32>::LANES);
    for parts in sums {
        for (&(mut value), scores) in parts.iter().take(Vector::<I, W>::PARTS).zip(&mut chunks) {
            if output.has_curve() {
                for lane in bytemuck::bytes_of_mut(&mut value.register).as_chunks_mut().0 {
                    *lane = output.calibrate(i32::from_le_bytes(*lane)).to_le_bytes();
                }
            }
            let Floats(found) = output.to_floats(value);
            if found.store(bytemuck::must_cast_slice_mut(scores)).is_none() {
                let lanes = bytemuck::bytes_of(&found.register).as_chunks().0;
                scores
                    .iter_mut()
                    .zip(lanes)
                    .for_each(|(score, &lane)| *score = f32::from_le_bytes(lane));
            }
        }
    }
}
