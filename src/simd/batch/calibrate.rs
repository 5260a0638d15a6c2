//! Calibrates a tile of rows.
//!
//! A strip for each of hundreds of calibrators would leave room for only a short tile. So a grid
//! with many may keep just its places, and each calibrator is blended when a term asks for it.

use heapless::Vec;

use super::Tile;
use super::blend::Calibrator;
use super::columns::transpose;
use super::locate::locate;
use crate::format::Banks;
use crate::lanes::{Isa, Vector, Word};
use crate::model::Contents;
use crate::simd::plan::{COLUMNS, PLACES, TILE_GRIDS};

/// The most entries of [`Sources::signposts`].
const SIGNPOSTS: usize = 512;

/// Where each calibrator's outputs come from.
pub(super) struct Sources<'a> {
    contents: &'a Contents<'a>,
    grids: Vec<Source, TILE_GRIDS>,
    /// Each grid's feature and index, in order, so that a column is taken from the rows only once.
    by_feature: Vec<[u16; 2], TILE_GRIDS>,
    /// The grid of each calibrator whose last `spacing` bits are zero, if some have no strip.
    signposts: Vec<u16, SIGNPOSTS>,
    spacing: u32,
    strips: usize,
    /// The widest grid whose calibrators have strips.
    widest_kept: usize,
}

/// One grid.
#[derive(Clone, Copy)]
struct Source {
    /// Where its array starts in the outputs.
    array: u32,
    /// Where its bank starts in the banks, and its index there.
    bank: u32,
    index: u8,
    first_calibrator: u16,
    first_strip: u16,
    width: u16,
    rows: u16,
    is_categorical: bool,
}

impl<'a> Sources<'a> {
    #[inline(always)]
    pub fn new(contents: &'a Contents<'a>) -> Self {
        Self {
            contents,
            grids: Vec::new(),
            by_feature: Vec::new(),
            signposts: Vec::new(),
            spacing: usize::BITS - (contents.calibrators / SIGNPOSTS).leading_zeros(),
            strips: 0,
            widest_kept: usize::MAX,
        }
    }

    /// Lists the grids. The list is too long for a loaded model to keep.
    #[inline(never)]
    pub fn list(&mut self, keeps_outputs: bool) -> Option<()> {
        self.widest_kept = if keeps_outputs { usize::MAX } else { PLACES };
        let (mut banks, mut start) = (Banks(self.contents.banks), 0);
        let (mut array, mut calibrators) = (0, 0);
        while let Some(bank) = banks.next() {
            for (index, grid) in bank.grids().enumerate() {
                let entry = [grid.feature as u16, self.grids.len() as u16];
                let place = self.by_feature.partition_point(|each| *each < entry);
                self.by_feature.insert(place, entry).ok()?;
                let source = Source {
                    array: array as u32,
                    bank: start as u32,
                    index: index as u8,
                    first_calibrator: calibrators as u16,
                    first_strip: self.strips as u16,
                    width: grid.width as u16,
                    rows: grid.rows as u16,
                    is_categorical: grid.is_categorical,
                };
                self.grids.push(source).ok()?;
                array += grid.rows * grid.width * self.contents.precision.word_bytes();
                calibrators += grid.width;
                self.strips += if grid.width <= self.widest_kept { grid.width } else { PLACES };
                if !keeps_outputs {
                    self.signposts
                        .resize(calibrators.div_ceil(1 << self.spacing), entry[1])
                        .ok()?;
                }
            }
            start = self.contents.banks.len() - banks.0.len();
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
        let mut taken = 0..0;
        for &[feature, index] in &self.by_feature {
            let (feature, source) = (usize::from(feature), self.grids.get(usize::from(index))?);
            if !taken.contains(&feature) {
                let first = feature.min(features.saturating_sub(COLUMNS));
                taken = first..first + COLUMNS;
                isa.run(
                    #[inline(always)]
                    || transpose::<I, W>(isa, (rows, features), tile, first, columns),
                )?;
            }
            let bank = Banks(self.contents.banks.get(source.bank as usize..)?).next()?;
            let grid = bank.grid(source.index.into());
            let values = columns.get((feature - taken.start) * parts..)?.get(..parts)?;
            let own = strips.get_mut(usize::from(source.first_strip) * tile.vectors..)?;
            let kept = if grid.width <= self.widest_kept { grid.width } else { 0 };
            let found = if kept > 0 { &mut *places } else { own.get_mut(..places.len())? };
            isa.run(
                #[inline(always)]
                || locate::<I, W>(isa, &grid, values, buffer, found),
            )?;
            for (column, strip) in own.chunks_exact_mut(tile.vectors.max(1)).take(kept).enumerate()
            {
                self.blend::<I, W>(isa, source, column, places, buffer, strip)?;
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
        let nearest = usize::from(*self.signposts.get(calibrator >> self.spacing)?);
        let source = self.grids.get(nearest..)?.iter().find(|each| {
            calibrator < usize::from(each.first_calibrator) + usize::from(each.width)
        })?;
        let column = calibrator - usize::from(source.first_calibrator);
        let own = strips.get(usize::from(source.first_strip) * vectors..)?;
        if usize::from(source.width) <= self.widest_kept {
            return own.get(column * vectors..)?.get(..vectors);
        }
        self.blend::<I, W>(isa, source, column, own, buffer, spare)?;
        Some(spare)
    }

    /// Fills a strip with one column of a grid's outputs at some places.
    #[inline(always)]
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
