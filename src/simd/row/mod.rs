//! Scores one row, with its grids, its calibrators and then its lattices side by side.

mod calibrate;
mod terms;

use bytemuck::Zeroable;
use heapless::Vec;

use super::Line;
use crate::lanes::{Isa, Word};
use crate::limits::MAX_CALIBRATORS;
use crate::model::Tables;

/// Vectors are stored and permuted whole, so the scratch runs this far past the last calibrator.
const SLACK_LINES: usize = 2;
const MOST_LINES: usize = lines::<i32>(MAX_CALIBRATORS);

const fn lines<W: Word>(calibrators: usize) -> usize {
    (calibrators * W::BYTES) / size_of::<Line>() + SLACK_LINES
}

/// The raw score, in the model's units.
#[inline(always)]
pub(super) fn score<I: Isa, W: Word>(isa: I, tables: &Tables, row: &[f32]) -> i32 {
    if lines::<W>(tables.calibrators) > 8 {
        return score_large::<I, W>(isa, tables, row);
    }
    score_in::<I, W>(isa, tables, row, &mut [Line::zeroed(); 8])
}

#[inline(never)]
fn score_large<I: Isa, W: Word>(isa: I, tables: &Tables, row: &[f32]) -> i32 {
    /// Never inlined, or the caller's frame would have the size of the largest.
    #[inline(never)]
    fn on_stack<I: Isa, W: Word, const LINES: usize>(isa: I, tables: &Tables, row: &[f32]) -> i32 {
        let mut scratch = Vec::<Line, LINES>::new();
        // The caller has picked a size with room.
        let _ = scratch.resize(lines::<W>(tables.calibrators), Line::zeroed());
        score_in::<I, W>(isa, tables, row, &mut scratch)
    }
    match lines::<W>(tables.calibrators) {
        ..=48 => on_stack::<I, W, 48>(isa, tables, row),
        49..=256 => on_stack::<I, W, 256>(isa, tables, row),
        _ => on_stack::<I, W, MOST_LINES>(isa, tables, row),
    }
}

#[inline(always)]
fn score_in<I: Isa, W: Word>(isa: I, tables: &Tables, row: &[f32], scratch: &mut [Line]) -> i32 {
    calibrate::calibrate::<I, W>(isa, tables, row, bytemuck::must_cast_slice_mut(scratch));
    terms::sum::<I, W>(isa, tables, scratch)
}
