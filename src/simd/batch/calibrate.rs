//! Calibrates a tile of rows.
//!
//! A strip for each of hundreds of calibrators would leave room for only a short tile. So a grid
//! with many may keep just its places, and each calibrator is blended when a term asks for it.

use heapless::Vec;

use super::Tile;
use super::blend::Calibrator;
use super::columns::{groups, transpose};
use super::locate::locate;
use crate::format::Banks;
use crate::lanes::{Isa, Vector, Word};
use crate::model::Contents;
use crate::simd::plan::{PLACES, TILE_GRIDS};

/// Where each calibrator's outputs come from.
pub(super) struct Sources<'a> {
    contents: &'a Contents<'a>,
    grids: Vec<Source, TILE_GRIDS>,
    strips: usize,
    /// The widest grid whose calibrators have strips.
    widest_kept: usize,
}

/// One grid.
#[derive(Clone, Copy)]
struct Source {
    /// Where its array starts in the outputs.
    array: u32,
    first_calibrator: u16,
    first_strip: u16,
    width: u16,
    rows: u16,
    is_categorical: bool,
}

impl<'a> Sources<'a> {
    #[inline(always)]
    pub fn new(contents: &'a Contents<'a>) -> Self {
        Self { contents, grids: Vec::new(), strips: 0, widest_kept: usize::MAX }
    }

    /// Lists the grids. The list is too long for a loaded model to keep.
    pub fn list<W: Word>(&mut self, keeps_outputs: bool) -> Option<()> {
        self.widest_kept = if keeps_outputs { usize::MAX } else { PLACES };
        let (mut array, mut calibrators) = (0, 0);
        for grid in Banks(self.contents.banks).flat_map(|bank| bank.grids()) {
            let source = Source {
                array: array as u32,
                first_calibrator: calibrators as u16,
                first_strip: self.strips as u16,
                width: grid.width as u16,
                rows: grid.rows as u16,
                is_categorical: grid.is_categorical,
            };
            self.grids.push(source).ok()?;
            array += grid.rows * grid.width * W::BYTES;
            calibrators += grid.width;
            self.strips += if grid.width <= self.widest_kept { grid.width } else { PLACES };
        }
        Some(())
    }

    #[inline(always)]
    pub fn strips(&self) -> usize {
        self.strips
    }

    /// Fills the strips for a tile. `working` has room for one grid's places and some columns.
    #[inline(always)]
    pub fn fill<I: Isa, W: Word>(
        &self,
        isa: I,
        rows: &[f32],
        tile: Tile,
        strips: &mut [I::Register],
        working: &mut [I::Register],
        buffer: &mut [u8],
    ) -> Option<()> {
        let (features, parts) = (self.contents.features, tile.vectors * Vector::<I, W>::PARTS);
        let (places, columns) = working.split_at_mut_checked(PLACES * tile.vectors)?;
        let mut sources = &self.grids[..];
        for bank in Banks(self.contents.banks) {
            let sources = sources.split_off(..bank.count)?;
            for (first, grids) in groups(&bank, features) {
                isa.run(
                    #[inline(always)]
                    || transpose::<I, W>(isa, (rows, features), tile, first, columns),
                )?;
                for index in grids {
                    let (grid, source) = (bank.grid(index), sources.get(index)?);
                    let values = columns.get((grid.feature - first) * parts..)?.get(..parts)?;
                    let own = strips.get_mut(usize::from(source.first_strip) * tile.vectors..)?;
                    let kept = if grid.width <= self.widest_kept { grid.width } else { 0 };
                    let found = if kept > 0 { &mut *places } else { own.get_mut(..places.len())? };
                    isa.run(
                        #[inline(always)]
                        || locate::<I, W>(isa, &grid, values, buffer, found),
                    )?;
                    for (column, strip) in
                        own.chunks_exact_mut(tile.vectors.max(1)).take(kept).enumerate()
                    {
                        self.blend::<I, W>(isa, source, column, places, buffer, strip)?;
                    }
                }
            }
        }
        Some(())
    }

    /// A calibrator's strip: one of `strips`, or else `spare`, which this then fills.
    #[inline(always)]
    pub fn get<'s, I: Isa, W: Word>(
        &self,
        isa: I,
        calibrator: usize,
        strips: &'s [I::Register],
        spare: &'s mut [I::Register],
        buffer: &mut [u8],
    ) -> Option<&'s [I::Register]> {
        let vectors = spare.len();
        if self.widest_kept == usize::MAX {
            return strips.get(calibrator * vectors..)?.get(..vectors);
        }
        let after =
            self.grids.partition_point(|each| usize::from(each.first_calibrator) <= calibrator);
        let source = self.grids.get(after.wrapping_sub(1))?;
        let column = calibrator - usize::from(source.first_calibrator);
        let own = strips.get(usize::from(source.first_strip) * vectors..)?;
        if usize::from(source.width) <= self.widest_kept {
            return own.get(column * vectors..)?.get(..vectors);
        }
        self.blend::<I, W>(isa, source, column, own, buffer, spare)?;
        Some(spare)
    }

    /// Fills a strip with one column of a grid's outputs at some places.
    #[inline(never)]
    fn blend<I: Isa, W: Word>(
        &self,
        isa: I,
        source: &Source,
        column: usize,
        places: &[I::Register],
        buffer: &mut [u8],
        strip: &mut [I::Register],
    ) -> Option<()> {
        let calibrator = Calibrator {
            outputs: self.contents.outputs.get(source.array as usize + column * W::BYTES..)?,
            rows: source.rows.into(),
            width: source.width.into(),
            is_categorical: source.is_categorical,
        };
        isa.run(
            #[inline(always)]
            move || calibrator.blend::<I, W>(isa, places, buffer, strip),
        )
    }
}
