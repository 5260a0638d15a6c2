//! Scores a batch, a row to a lane.
//!
//! Rows go through in tiles, and each array is fetched into registers once for a tile. A **strip**
//! holds one value for each row of a tile. The strips wait on the stack for the lattices.

mod blend;
mod calibrate;
mod columns;
mod curve;
mod locate;
mod terms;

use bytemuck::Zeroable;
use heapless::Vec;

use self::calibrate::Sources;
use super::Line;
use super::plan::{Cut, TILE_LINES, Tiles, Widths};
use crate::format::OutputKind;
use crate::invariant::Assured;
use crate::lanes::{Floats, Isa, Slots, Vector, Word};
use crate::model::Contents;
use crate::output::Output;
use crate::outputs::Joint;

/// Room for two of the longest arrays that any instruction set permutes.
type Buffer = [Line; 50];

/// Some rows, and what to score them with.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub contents: &'a Contents<'a>,
    /// The outputs, if there are several.
    pub joint: Option<&'a Joint<'a>>,
    pub rows: &'a [f32],
    pub count: usize,
}

/// Scores as many of the first rows as pays, and returns how many.
#[inline(always)]
pub(super) fn score<I: Isa, W: Word>(
    isa: I,
    tiles: Tiles,
    batch: Batch,
    scores: &mut Slots<f32>,
) -> usize {
    if !tiles.pay_for(batch.count) {
        return 0;
    }
    score_tiles::<I, W>(isa, tiles, batch, scores).or_broken(0)
}

#[inline(never)]
fn score_tiles<I: Isa, W: Word>(
    isa: I,
    tiles: Tiles,
    batch: Batch,
    scores: &mut Slots<f32>,
) -> Option<usize> {
    let Batch { contents, joint, rows, count } = batch;
    let Cut { rows: done, vectors, keeps_outputs, working_strips: working } =
        tiles.cut(Widths::of::<I, W>(), count);
    let (lanes, parts) = (Vector::<I, W>::LANES, Vector::<I, W>::PARTS);
    let register = size_of::<I::Register>();
    let mut sources = Sources::new(contents);
    sources.list(keeps_outputs)?;

    let mut scratch = Vec::<Line, TILE_LINES>::new();
    let bytes = (sources.strips() + working) * vectors * register;
    scratch.resize(bytes.div_ceil(size_of::<Line>()), Line::zeroed()).ok()?;
    let scratch: &mut [I::Register] = bytemuck::must_cast_slice_mut(&mut scratch);
    let (working, strips) = scratch.split_at_mut_checked(working * vectors)?;
    let mut buffer = Buffer::zeroed();
    let buffer = bytemuck::bytes_of_mut(&mut buffer);
    let outputs = joint.map_or(1, |joint| joint.heads().heads.len());
    let stays_raw = joint.is_some_and(|joint| joint.heads().kind == OutputKind::Classes);
    if joint.is_some() {
        scores.fill(0.0);
    }
    let mut tile = Tile { first: 0, last: done.checked_sub(lanes)?, vectors };
    while tile.first < done {
        tile.vectors = vectors.min((done - tile.first).div_ceil(lanes));
        sources.fill::<I, W>(isa, rows, tile, strips, working, buffer)?;
        let (sums, spare) = working.split_at_mut_checked(parts * tile.vectors)?;
        let mut inputs = terms::Inputs { sources: &sources, strips, spare };
        let (mut own, mut summed) = (*contents, None);
        for output in 0..outputs {
            if let Some(joint) = joint {
                own = joint.contents(contents, &joint.heads().get(output)?);
            }
            match summed.replace((own.blocks.as_ptr(), own.bias)) {
                Some((list, bias)) if list == own.blocks.as_ptr() => {
                    let rise = own.bias.wrapping_sub(bias);
                    let lanes: &mut [i32] = bytemuck::try_cast_slice_mut(sums).ok()?;
                    lanes.iter_mut().for_each(|sum| *sum = sum.wrapping_add(rise));
                }
                _ => {
                    sums.fill(isa.run(
                        #[inline(always)]
                        || isa.splat::<i32>(own.bias),
                    ));
                    terms::add::<I, W>(isa, &own, &mut inputs, buffer, sums)?;
                }
            }
            if own.output.has_curve() {
                follow_curve(isa, &own.output, buffer, sums)?;
                summed = None;
            }
            let column = Column { output, outputs, stages: (!stays_raw).then_some(&own.output) };
            isa.run(
                #[inline(always)]
                || finish::<I, W>(isa, column, tile, sums, scores),
            )?;
        }
        tile.first += vectors * lanes;
    }
    if let Some(joint) = joint {
        let values: &mut [i32] = bytemuck::must_cast_slice_mut(scores.pushed());
        for values in values.chunks_exact_mut(outputs.max(1)).take(done) {
            joint.finish_together::<f32>(&contents.output, values);
        }
    }
    Some(done)
}

/// One copy serves both words.
#[inline(always)]
fn follow_curve<I: Isa>(
    isa: I,
    output: &Output,
    buffer: &mut [u8],
    sums: &mut [I::Register],
) -> Option<()> {
    isa.run(
        #[inline(always)]
        || curve::calibrate(isa, output, buffer, sums),
    )
}

/// One output's places among the scores.
#[derive(Clone, Copy)]
struct Column<'a> {
    output: usize,
    outputs: usize,
    /// `None` for an unordered class, whose place gets the bits of its raw score.
    stages: Option<&'a Output<'a>>,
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

/// Applies the link, and writes the scores.
#[inline(always)]
fn finish<I: Isa, W: Word>(
    isa: I,
    column: Column,
    tile: Tile,
    sums: &[I::Register],
    scores: &mut Slots<f32>,
) -> Option<()> {
    let Column { output, outputs, stages } = column;
    if outputs == 1 {
        return each_part::<I, W>(
            isa,
            Some(*stages?),
            tile,
            sums,
            #[inline(always)]
            |row, found| scores.write(row, found),
        );
    }
    let scores = scores.pushed();
    each_part::<I, W>(
        isa,
        stages.copied(),
        tile,
        sums,
        #[inline(always)]
        |row, found| {
            let mut place = row * outputs + output;
            for &score in found {
                *scores.get_mut(place)? = score;
                place += outputs;
            }
            Some(())
        },
    )
}

/// Hands `write` the scores of each part of a tile, with the first of their rows.
#[inline(always)]
fn each_part<I: Isa, W: Word>(
    isa: I,
    stages: Option<Output>,
    tile: Tile,
    sums: &[I::Register],
    mut write: impl FnMut(usize, &[f32]) -> Option<()>,
) -> Option<()> {
    for (part, &(mut sum)) in sums.iter().enumerate() {
        if let Some(output) = stages {
            let Floats(found) = output.to_floats(Vector::new(isa, sum));
            sum = found.register;
        }
        write(
            tile.start::<I, W>(part),
            bytemuck::try_cast_slice(core::slice::from_ref(&sum)).ok()?,
        )?;
    }
    Some(())
}
