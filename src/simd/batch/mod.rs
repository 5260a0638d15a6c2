//! Scores a batch, a row to a lane.
//!
//! Rows go through in tiles, and each array is fetched into registers once for a tile. A **strip**
//! holds one value for each row of a tile. The strips wait on the stack for the lattices.

mod blend;
mod calibrate;
mod columns;
mod locate;
mod terms;

use bytemuck::Zeroable;
use heapless::Vec;

use self::calibrate::Sources;
use super::Line;
use crate::format::Blocks;
use crate::lanes::{Floats, Isa, Vector, Word};
use crate::model::Contents;

/// The strips of a tile: 48 KiB, so that they stay in or near the first-level cache.
const SCRATCH_LINES: usize = 768;
/// The longest strip.
const STRIP_BYTES: usize = 2048;

/// Room for two of the longest arrays that any instruction set permutes.
type Buffer = [Line; 50];

/// What a model's size says about batches, worked out as it loads.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// How many rows repay fetching every array for a tile.
    least_rows: u32,
    /// The most axes of any term.
    axes: u8,
    /// Whether terms seldom share a calibrator.
    is_separate: bool,
}

impl Plan {
    pub const NEVER: Self = Self { least_rows: u32::MAX, axes: 0, is_separate: false };

    pub fn new<I: Isa, W: Word>(contents: &Contents) -> Self {
        let lanes = Vector::<I, W>::LANES;
        let (mut inputs, mut axes) = (0, 1);
        for block in Blocks(contents.blocks, W::PRECISION) {
            inputs += block.count * block.axis_count.max(1);
            axes = block.axis_count.max(axes);
        }
        // A fit to timings. One row takes twice as long with wide words; fetching arrays does not.
        let rows = (56 + contents.calibrators.min(1024) / 2) / W::BYTES;
        Self {
            least_rows: rows.max(lanes) as u32,
            axes: axes as u8,
            is_separate: inputs <= 2 * contents.calibrators,
        }
    }

    /// Scores as many of the first rows as pays, and returns how many.
    #[inline(always)]
    pub fn score<I: Isa, W: Word>(
        self,
        isa: I,
        contents: &Contents,
        rows: &[f32],
        scores: &mut [f32],
    ) -> usize {
        if scores.len() < self.least_rows as usize {
            return 0;
        }
        // The last few rows are quicker one by one than in a vector of their own.
        let lanes = Vector::<I, W>::LANES;
        let done = scores.len().min((scores.len() + 3 * lanes / 4) / lanes * lanes);
        let scores = scores.get_mut(..done).unwrap_or_default();
        self.score_tiles::<I, W>(isa, contents, rows, scores).map_or(0, |()| done)
    }

    #[inline(never)]
    fn score_tiles<I: Isa, W: Word>(
        self,
        isa: I,
        contents: &Contents,
        rows: &[f32],
        scores: &mut [f32],
    ) -> Option<()> {
        let (lanes, parts) = (Vector::<I, W>::LANES, Vector::<I, W>::PARTS);
        let (all, register) = (scores.len().div_ceil(lanes), size_of::<I::Register>());
        let wanted = all.min(STRIP_BYTES / register);
        // After calibrating, they hold the sums and the inputs of one term.
        let working = calibrate::working_strips::<I, W>().max(parts + usize::from(self.axes));
        let fitting =
            |strips: usize| SCRATCH_LINES * size_of::<Line>() / register / (strips + working);
        let keeps_all = fitting(contents.calibrators) >= if self.is_separate { wanted } else { 2 };
        let mut sources = Sources::new(contents);
        sources.list::<W>(keeps_all)?;
        let most = Some(fitting(sources.strips()).min(wanted)).filter(|&most| most > 0)?;
        let vectors = all.div_ceil(all.div_ceil(most).max(1));

        let mut scratch = Vec::<Line, SCRATCH_LINES>::new();
        let bytes = (sources.strips() + working) * vectors * register;
        scratch.resize(bytes.div_ceil(size_of::<Line>()), Line::zeroed()).ok()?;
        let scratch: &mut [I::Register] = bytemuck::must_cast_slice_mut(&mut scratch);
        let (working, strips) = scratch.split_at_mut_checked(working * vectors)?;
        let mut buffer = Buffer::zeroed();
        let buffer = bytemuck::bytes_of_mut(&mut buffer);
        let mut tile = Tile { first: 0, last: scores.len().checked_sub(lanes)?, vectors };
        while tile.first < scores.len() {
            tile.vectors = vectors.min((scores.len() - tile.first).div_ceil(lanes));
            sources.fill::<I, W>(isa, rows, tile, strips, working, buffer)?;
            let (sums, spare) = working.split_at_mut_checked(parts * tile.vectors)?;
            sums.fill(isa.run(
                #[inline(always)]
                || isa.splat::<i32>(contents.bias),
            ));
            let inputs = terms::Inputs { sources: &sources, strips, spare };
            terms::add::<I, W>(isa, contents, inputs, buffer, sums)?;
            isa.run(
                #[inline(always)]
                || finish::<I, W>(isa, contents, tile, sums, scores),
            )?;
            tile.first += vectors * lanes;
        }
        Some(())
    }
}

/// Some vectors of a batch's rows.
#[derive(Clone, Copy)]
struct Tile {
    first: usize,
    /// The last row that a vector can start at. The batch's last one may overlap the one before.
    last: usize,
    vectors: usize,
}

impl Tile {
    /// The first row of one of the 32-bit parts of the tile's vectors.
    #[inline(always)]
    fn start<I: Isa, W: Word>(self, part: usize) -> usize {
        let (lanes, parts) = (Vector::<I, W>::LANES, Vector::<I, W>::PARTS);
        self.last.min(self.first + part / parts * lanes) + part % parts * Vector::<I, i32>::LANES
    }
}

/// Turns raw scores into scores.
#[inline(always)]
fn finish<I: Isa, W: Word>(
    isa: I,
    contents: &Contents,
    tile: Tile,
    sums: &[I::Register],
    scores: &mut [f32],
) -> Option<()> {
    let output = contents.output;
    for (part, &(mut sum)) in sums.iter().enumerate() {
        if output.has_curve() {
            for lane in bytemuck::bytes_of_mut(&mut sum).as_chunks_mut().0 {
                *lane = output.calibrate(i32::from_le_bytes(*lane)).to_le_bytes();
            }
        }
        let Floats(found) = output.to_floats(Vector::new(isa, sum));
        found.store(bytemuck::must_cast_slice_mut(scores.get_mut(tile.start::<I, W>(part)..)?))?;
    }
    Some(())
}
