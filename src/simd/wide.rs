//! Lattices of precision 16 with more vertices than a 16-bit lane can count.
//!
//! They are scored in 32-bit lanes. A widened position has the same cell and fraction, so each
//! blend gives the same value.

use crate::format::{Block, Interpolation, Precision};
use crate::lanes::{Isa, Lanes, Vector};
use crate::lattice::{Form, Lattice, Vertices, interpolate};

/// The value of one of a block's terms in each lane, given the position on each axis.
#[inline(always)]
pub(super) fn value<I: Isa>(
    block: &Block,
    interpolation: Interpolation,
    term: Vector<I, i32>,
    position: impl Fn(usize) -> Vector<I, i32>,
) -> Vector<I, i32> {
    interpolate(&Wide { block, term, position }, block, interpolation)
}

struct Wide<'a, I: Isa, P> {
    block: &'a Block<'a>,
    term: Vector<I, i32>,
    position: P,
}

struct AnyForm;

impl Form for AnyForm {
    const INNER: usize = 2;
}

impl<I: Isa, P: Fn(usize) -> Vector<I, i32>> Lattice<Vector<I, i32>> for Wide<'_, I, P> {
    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, i32> {
        (self.position)(axis) << (Precision::Bits32.value_bits() - Precision::Bits16.value_bits())
    }
}

impl<I: Isa, P> Vertices<Vector<I, i32>> for Wide<'_, I, P> {
    type Form = AnyForm;

    #[inline(always)]
    fn vertex(&self, index: Vector<I, i32>, _: usize) -> Vector<I, i32> {
        let offset = (index * index.splat(self.block.count as i32) + self.term) << 1;
        index.with(index.isa.gather(self.block.values, offset.register)) << 16 >> 16
    }
}
