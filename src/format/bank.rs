//! Banks: the knots of up to 16 grids, interleaved so that a vector searches them all at once.
//!
//! A grid is one feature's knots or categories, with the calibrators that share them. Its outputs
//! form an array with a column per calibrator, and these rows: missing, each special value, then
//! each knot or category.
//!
//! ```text
//! count: u8 | kind: u8 | specials: u8 | knots: u16
//! features: [u16; count] | rows: [u16; count] | widths: [u16; count]
//! keys: [[f32 or i32; count]; specials + knots]
//! ```

use super::read_u16;
use crate::lanes::Knots;

/// What the grids of a bank have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BankKind {
    /// Numeric grids. Those with fewer knots than the bank are padded with [`Bank::PADDING`].
    Numeric = 0,
    /// Numeric grids without padding, and with one calibrator each.
    Uniform = 1,
    /// Categorical grids, which have no keys.
    Categorical = 2,
}

/// A view of one bank.
#[derive(Clone, Copy, Debug)]
pub struct Bank<'a> {
    /// The number of grids.
    pub count: usize,
    /// What they have in common.
    pub kind: BankKind,
    /// The special values of each grid.
    pub specials: usize,
    /// The knots of the longest grid.
    pub knots: usize,
    /// The bytes from `features` on, running past the bank.
    pub(crate) body: &'a [u8],
}

/// A view of one grid.
#[derive(Clone, Copy, Debug)]
pub struct Grid<'a> {
    /// The index of its value in a row.
    pub feature: usize,
    /// The rows of its array of outputs.
    pub rows: usize,
    /// The columns of that array.
    pub width: usize,
    /// Its special values.
    pub specials: usize,
    /// Whether the value is a category's index.
    pub is_categorical: bool,
    keys: &'a [[u8; 4]],
    stride: usize,
}

/// The banks at the start of some bytes. It stops at a zero byte, or where they make no sense.
#[derive(Clone, Debug)]
pub struct Banks<'a>(pub &'a [u8]);

impl<'a> Iterator for Banks<'a> {
    type Item = Bank<'a>;

    #[cfg_attr(any(simd, feature = "small"), inline(always))]
    fn next(&mut self) -> Option<Bank<'a>> {
        let (&[count @ 1..=u8::MAX, kind, specials, low, high], body) =
            self.0.split_first_chunk()?
        else {
            return None;
        };
        let kind = match kind {
            0 => BankKind::Numeric,
            1 => BankKind::Uniform,
            2 => BankKind::Categorical,
            _ => return None,
        };
        let knots = u16::from_le_bytes([low, high]).into();
        let bank = Bank { count: count.into(), kind, specials: specials.into(), knots, body };
        self.0 = body.get(bank.count * (6 + 4 * (bank.specials + bank.knots))..)?;
        Some(bank)
    }
}

impl<'a> Bank<'a> {
    /// The most grids in a bank.
    pub const MAX_GRIDS: usize = 16;
    /// The key after a grid's last knot. As a float it is NaN, which no value reaches.
    pub const PADDING: [u8; 4] = [0xFF; 4];

    /// The keys, running past the bank.
    #[inline(always)]
    pub(crate) fn keys(&self) -> &'a [u8] {
        self.body.get(6 * self.count..).unwrap_or_default()
    }

    /// One of the bank's grids.
    #[cfg_attr(any(simd, feature = "small"), inline(always))]
    pub fn grid(&self, index: usize) -> Grid<'a> {
        Grid {
            feature: read_u16(self.body, index),
            rows: read_u16(self.body, self.count + index),
            width: read_u16(self.body, 2 * self.count + index),
            specials: self.specials,
            is_categorical: self.kind == BankKind::Categorical,
            keys: self.keys().as_chunks().0.get(index..).unwrap_or_default(),
            stride: self.count,
        }
    }

    /// The bank's grids, in order.
    #[inline(always)]
    pub fn grids(self) -> impl Iterator<Item = Grid<'a>> {
        (0..self.count).map(move |index| self.grid(index))
    }
}

impl<'a> Grid<'a> {
    /// A grid to search, whose keys lie `stride` apart.
    #[cfg(simd)]
    pub(crate) fn numeric(
        rows: usize,
        specials: usize,
        keys: &'a [[u8; 4]],
        stride: usize,
    ) -> Self {
        Self { feature: 0, rows, width: 1, specials, is_categorical: false, keys, stride }
    }

    /// The number of knots or categories.
    #[inline(always)]
    pub fn knots(&self) -> usize {
        self.rows.wrapping_sub(1 + self.specials)
    }

    /// The bytes from the first key on, and how many keys lie from each of the grid's to its next.
    #[cfg(simd)]
    #[inline(always)]
    pub(crate) fn keys(&self) -> (&'a [u8], usize) {
        (self.keys.as_flattened(), self.stride)
    }

    /// The knots of a numeric grid, for searching.
    #[inline(always)]
    pub(crate) fn checked_knots(&self) -> Option<Knots<'a>> {
        Knots::new(self.keys, self.specials * self.stride, self.stride as u8, self.knots() as u16)
    }

    /// The key of the row after `index`: the special values come first, then the knots.
    #[inline(always)]
    pub fn key(&self, index: usize) -> [u8; 4] {
        self.keys.get(index * self.stride).copied().unwrap_or_default()
    }
}
