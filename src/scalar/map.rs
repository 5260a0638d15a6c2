//! Scores a model that is one curve or one map of two axes, as a calibration table is.
//!
//! Reading the file's headers would take longer than the scoring, so loading keeps what they say.

use super::calibrate::{Among, among};
use super::cells::Cells;
use super::face::square;
use super::{SMALL, is_multilinear, is_short};
use crate::format::{Block, Blocks, Head};
use crate::input::Value;
use crate::invariant::Assured;
use crate::lanes::{Faces, Knots, Scalar, Slots, Word, blend};
use crate::model::Contents;
use crate::outputs::Lists;

/// What loading keeps of a model with one term.
#[derive(Clone, Copy)]
pub(crate) struct Map<'a> {
    first: MapAxis<'a>,
    second: Option<MapAxis<'a>>,
    /// Empty for an additive term.
    vertices: &'a [u8],
}

#[derive(Clone, Copy)]
struct MapAxis<'a> {
    knots: Knots<'a>,
    outputs: &'a [u8],
    cells: Cells,
    feature: u16,
    /// The bytes of one line of vertices along it.
    length: u16,
}

impl<'a> Map<'a> {
    /// The map that a model is, if it is one.
    #[inline(always)]
    pub fn new(contents: &Contents<'a>) -> Option<Self> {
        if SMALL {
            return None;
        }
        let mut blocks = Blocks(contents.blocks, contents.precision.as_built());
        let block =
            blocks.next().filter(|block| block.count == 1 && blocks.0.first() == Some(&0))?;
        let second = match block.axis_count {
            0 | 1 => None,
            2 if is_multilinear(contents) => Some(MapAxis::new(contents, &block, 1)?),
            _ => return None,
        };
        let vertices = if block.axis_count == 0 { &[] } else { block.values };
        Some(Self { first: MapAxis::new(contents, &block, 0)?, second, vertices })
    }

    /// The value of the term.
    #[inline(always)]
    pub fn value<T: Value>(&self, contents: &Contents, row: &[T]) -> i32 {
        let row = bytemuck::must_cast_slice(row);
        if is_short(contents) {
            self.value_in::<i16>(row, among::<T>)
        } else {
            self.value_in::<i32>(row, among::<T>)
        }
    }

    #[inline(never)]
    fn value_in<W: Word>(&self, row: &[u32], among: Among) -> i32 {
        let value = {
            #[inline(always)]
            || {
                let along = self.first.position::<W>(row, among)?;
                if self.second.is_none() && !self.has_cells() {
                    return Some(along.0);
                }
                let cell = self.cell(along, row, among)?;
                cell.value(&cell.faces(self.vertices)?, 0)
            }
        };
        value().or_broken(0)
    }

    /// Whether it is a lattice, whose cell other outputs can share.
    #[inline(always)]
    pub fn has_cells(&self) -> bool {
        !self.vertices.is_empty()
    }

    /// Pushes the raw score of each output. Their lists must be alike.
    #[inline(always)]
    pub fn push_each<T: Value>(
        &self,
        contents: &Contents,
        lists: &Lists,
        row: &[T],
        raws: &mut Slots<i32>,
    ) -> Option<()> {
        if is_short(contents) {
            self.push_in::<T, i16>(contents, lists, row, raws)
        } else {
            self.push_in::<T, i32>(contents, lists, row, raws)
        }
    }

    #[inline(always)]
    fn push_in<T: Value, W: Word>(
        &self,
        contents: &Contents,
        lists: &Lists,
        row: &[T],
        raws: &mut Slots<i32>,
    ) -> Option<()> {
        let row = bytemuck::must_cast_slice(row);
        let cell = self.cell(self.first.position::<W>(row, among::<T>)?, row, among::<T>)?;
        let header = contents.blocks.len().wrapping_sub(self.vertices.len());
        let (faces, stride, mut further) = (cell.faces(lists.blocks)?, lists.stride?.get(), header);
        raws.push_each(
            lists.heads.heads,
            #[inline(always)]
            |head| {
                let value = cell.value(&faces, further)?;
                further += stride;
                Some(value.wrapping_add(Head::without_link(head).bias))
            },
        )
    }

    #[inline(always)]
    fn cell<W: Word>(&self, along: Scalar<W>, row: &[u32], among: Among) -> Option<Cell<W>> {
        let (mut line, mut stride, mut across) = (0, 0, Scalar::new(0));
        if let Some(second) = &self.second {
            let position = second.position(row, among)?;
            (line, across) = second.cells.split(position);
            stride = usize::from(self.first.length);
        }
        let (column, along) = self.first.cells.split(along);
        Some(Cell { origin: line * stride + column * W::BYTES, stride, fractions: [across, along] })
    }
}

/// Where a row lies in a map.
struct Cell<W> {
    /// The bytes from the first vertex to the cell, and from one line of vertices to the next.
    origin: usize,
    stride: usize,
    fractions: [Scalar<W>; 2],
}

impl<W: Word> Cell<W> {
    #[inline(always)]
    fn faces<'a>(&self, bytes: &'a [u8]) -> Option<Faces<'a, W::Bytes>> {
        Faces::new(bytes, [self.stride, W::BYTES, 0, 0])
    }

    /// The value of the map whose vertices start so many bytes into `faces`.
    #[inline(always)]
    fn value(&self, faces: &Faces<W::Bytes>, start: usize) -> Option<i32> {
        Some(square(faces.at(start + self.origin)?.low().low(), self.fractions).0)
    }
}

impl<'a> MapAxis<'a> {
    #[inline(never)]
    fn new(contents: &Contents<'a>, block: &Block, axis: usize) -> Option<Self> {
        let (grid, outputs) = contents.grid_of(block.calibrator(0, axis))?;
        let (size, precision) = (block.size(axis), contents.precision.as_built());
        let is_plain = !grid.is_categorical && (grid.specials, grid.width) == (0, 1);
        Some(Self {
            knots: grid.checked_knots().filter(|_| is_plain)?,
            outputs,
            cells: Cells::new(size, precision),
            feature: grid.feature as u16,
            length: (size * precision.word_bytes()) as u16,
        })
    }

    /// The output of its calibrator.
    #[inline(always)]
    fn position<W: Word>(&self, row: &[u32], among: Among) -> Option<Scalar<W>> {
        let place = among(self.knots, *row.get(usize::from(self.feature))?, W::FRACTION_BITS);
        // After the last row comes some other part of the file, which gets no weight.
        let outputs = W::words(self.outputs);
        let output = |row| Some(Scalar::new(W::from_le(*outputs.get(row)?)));
        // No grid has more rows. Knowing that, the compiler checks both reads at once.
        let row = usize::from(place.row as u16);
        let high = output(row + 1)?;
        Some(blend(output(row)?, high, Scalar::new(place.fraction)))
    }
}
