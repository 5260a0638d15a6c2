//! Checks what a version 2 file adds: how its outputs fit the payload and each other.

use core::num::NonZeroUsize;

use super::require;
use crate::format::{Head, Heads, Link, OutputKind, PROBABILITY_EXPONENT, Payload};
use crate::{LoadError, Part};

/// From this base-2 logarithm on, the logistic link gives exactly 1, for floats and for integers.
const CERTAIN: i32 = 31;

/// The heads of a file, if the payload's own fields suit them.
#[inline(always)]
pub(super) fn find<'a>(payload: &Payload<'a>) -> Result<Heads<'a>, LoadError> {
    let (heads, shared) = (payload.heads()?, &payload.settings);
    let exponents = shared.raw_exponent | shared.output_exponent | shared.score_exponent;
    let unused = shared.link as i32 | shared.bias | shared.output_bias | i32::from(exponents);
    require(Part::Payload, unused == 0)?;
    let suits_kind = match heads.kind {
        OutputKind::Targets => true,
        OutputKind::Classes => heads.heads.len() > 1,
        OutputKind::OrderedClasses => heads.heads.len() > 1 && matches!(payload.blocks, [0, ..]),
    };
    require(Part::Heads, suits_kind).map(|()| heads)
}

/// A head, if it may follow the one before it in this kind of model.
#[inline(always)]
pub(super) fn next(heads: Heads, index: usize, previous: &Head) -> Option<Head> {
    let head = heads.get(index)?;
    let is_probability = head.link == Link::Logistic
        && head.points == 0
        && head.score_exponent == PROBABILITY_EXPONENT;
    let has_same_units = head.raw_exponent == previous.raw_exponent
        && head.output_exponent == previous.output_exponent;
    let suits_kind = match (heads.kind, index) {
        (OutputKind::Targets, _) => true,
        _ if !is_probability => false,
        (OutputKind::Classes, _) => index == 0 || has_same_units,
        (_, 0) => head.bias.wrapping_shr(head.output_exponent.unsigned_abs().into()) >= CERTAIN,
        (_, 1) => true,
        _ => has_same_units && head.blocks == previous.blocks && head.bias <= previous.bias,
    };
    suits_kind.then_some(head)
}

/// Finds out whether every output has a list of its own that is like the first.
pub(super) struct Likeness<'a> {
    blocks: &'a [u8],
    /// The length of the first list, while all are alike.
    stride: usize,
}

impl<'a> Likeness<'a> {
    #[inline(always)]
    pub fn new(blocks: &'a [u8]) -> Self {
        Self { blocks, stride: 0 }
    }

    /// Compares some bytes of the list at `offset` with their counterparts in the first list.
    #[inline(always)]
    pub fn compare(&mut self, offset: usize, bytes: &[u8]) {
        let first = self.blocks.iter().skip(super::start(self.blocks, bytes) - offset);
        if first.zip(bytes).any(|(first, own)| first != own) {
            self.stride = 0;
        }
    }

    /// Takes note of how many bytes an output added to the lists.
    #[inline(always)]
    pub fn end_output(&mut self, index: usize, len: usize) {
        self.stride = if index == 0 || self.stride == len { len } else { 0 };
    }

    #[inline(always)]
    pub fn stride(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(self.stride)
    }
}
