//! Splits a position on an axis into a cell and a fraction.

use crate::format::Precision;
use crate::lanes::{Scalar, Word};

/// What an axis's size says about its cells, kept for many positions.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    /// Multiplying by it makes a cell as long as a whole fraction.
    scale: u16,
    last: u16,
}

impl Cells {
    pub fn new(size: usize, precision: Precision) -> Self {
        let bits = precision.fraction_bits().wrapping_sub(precision.cell_bits(size));
        Self { scale: 1u16.wrapping_shl(bits), last: size.wrapping_sub(2) as u16 }
    }

    /// The cell, and the negated fraction there.
    #[inline(always)]
    pub fn split<W: Word>(self, position: Scalar<W>) -> (usize, Scalar<W>) {
        let (cell, fraction) = W::whole_and_fraction(W::mul_exact(position.0, self.scale.into()));
        if cell > self.last.into() {
            // Keeps this a branch, which takes fewer instructions than two selects.
            core::hint::black_box(());
            return (self.last.into(), Scalar::new(-1 << W::FRACTION_BITS));
        }
        (cell as usize, Scalar::new(fraction.wrapping_neg()))
    }
}
