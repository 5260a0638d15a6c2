//! Blocks: terms of one shape, interleaved so that a vector scores many at once.
//!
//! Axes are listed from the one that runs fastest through the vertices. A term without axes is
//! additive: it has no vertices, and its value is the output of its one calibrator.
//!
//! ```text
//! count: u8 | axes: u8 | vertices: u32
//! sizes: [u16; axes], left out if all are 2
//! calibrators: [[u16; count]; max(axes, 1)]
//! values: [[word; count]; vertices]
//! ```

use super::{Precision, read_u16};

/// A view of one block.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// The number of terms.
    pub count: usize,
    /// The number of axes of each.
    pub axis_count: usize,
    /// The vertices of each.
    pub vertices: usize,
    /// Empty if every axis has two vertices.
    pub(crate) sizes: &'a [u8],
    /// The calibrator indices, running past the block.
    pub(crate) calibrators: &'a [u8],
    /// The words of the vertices, running past the block.
    pub values: &'a [u8],
}

/// The blocks at the start of some bytes. It stops at a zero byte, or where they make no sense.
#[derive(Clone, Debug)]
pub struct Blocks<'a>(pub &'a [u8], pub Precision);

impl<'a> Iterator for Blocks<'a> {
    type Item = Block<'a>;

    #[cfg_attr(any(simd, feature = "small"), inline(always))]
    fn next(&mut self) -> Option<Block<'a>> {
        let (&[count @ 1..=u8::MAX, axis_count, a, b, c, d], body) = self.0.split_first_chunk()?
        else {
            return None;
        };
        let (count, axis_count) = (usize::from(count), usize::from(axis_count));
        let vertices = u32::from_le_bytes([a, b, c, d]);
        let is_cube = vertices == 1u32.wrapping_shl(axis_count as u32);
        let vertices = vertices as usize;
        let (sizes, calibrators) =
            body.split_at_checked(if is_cube { 0 } else { 2 * axis_count })?;
        let values = calibrators.get(2 * count * axis_count.max(1)..)?;
        // A product that wraps only leads to a block that loading refuses for its size.
        self.0 = values.get(vertices.wrapping_mul(count * self.1.word_bytes())..)?;
        Some(Block { count, axis_count, vertices, sizes, calibrators, values })
    }
}

impl Block<'_> {
    /// The most terms in a block.
    pub const MAX_TERMS: usize = u8::MAX as usize;

    /// Whether every axis has two vertices, so that there is only one cell.
    #[inline(always)]
    pub fn is_cube(&self) -> bool {
        self.sizes.is_empty()
    }

    /// The block of the same shape that lies so many bytes further.
    #[inline(always)]
    pub(crate) fn further(&self, bytes: usize) -> Option<Self> {
        let (calibrators, values) = (self.calibrators.get(bytes..)?, self.values.get(bytes..)?);
        Some(Self { calibrators, values, ..*self })
    }

    /// The vertices along an axis.
    #[inline(always)]
    pub fn size(&self, axis: usize) -> usize {
        if self.is_cube() { 2 } else { read_u16(self.sizes, axis) }
    }

    /// The calibrator that feeds an axis of a term, counted through all grids in order.
    #[inline(always)]
    pub fn calibrator(&self, term: usize, axis: usize) -> usize {
        read_u16(self.calibrators, axis * self.count + term)
    }
}
