//! Checks the outputs of a version 2 file.

use core::num::NonZeroUsize;

use super::{onward, require, require_built, start, validate_blocks, validate_output};
use crate::format::{
    Blocks, Head, Heads, Link, OutputKind, PROBABILITY_EXPONENT, Payload, Precision,
};
use crate::outputs::{Joint, Lists};
use crate::{Feature, LoadError, Part};

/// From this base-2 logarithm on, the logistic link gives exactly 1, for floats and for integers.
const CERTAIN: i32 = 31;

/// Checks each output as an ordinary model, and returns the last. A list is checked only once.
#[inline(always)]
pub(super) fn validate<'a>(
    file: &'a [u8],
    payload: &Payload<'a>,
    heads: Heads<'a>,
    calibrators: usize,
) -> Result<(Payload<'a>, Joint<'a>), LoadError> {
    let shared = &payload.settings;
    require(
        Part::Payload,
        shared.link == Link::Identity
            && shared.bias | shared.output_bias == 0
            && shared.raw_exponent | shared.output_exponent | shared.score_exponent == 0,
    )?;
    let malformed = LoadError::Malformed(Part::Heads);
    let (mut last, mut rest, mut points) = (*payload, payload.blocks, 0);
    let (mut previous, mut stride) = (None::<Head>, None);
    for (index, head) in heads.heads.iter().enumerate() {
        let head = Head::from_bytes(head).ok_or(malformed)?;
        last = head.payload(payload).ok_or(malformed)?;
        require_built((head.link != Link::Identity).then_some(Feature::Links))?;
        if previous.is_some_and(|previous| previous.blocks == head.blocks) {
            stride = None;
        } else {
            require(Part::Heads, last.blocks.len() == rest.len())?;
            rest = validate_blocks(rest, shared.precision, calibrators)?;
            let len = last.blocks.len() - rest.len();
            let is_alike = index == 0
                || stride == NonZeroUsize::new(len)
                    && is_like(payload.blocks, last.blocks, shared.precision);
            stride = NonZeroUsize::new(len).filter(|_| is_alike);
        }
        validate_output(last.curve, &last.settings)?;
        require(
            Part::Heads,
            usize::from(head.first_point) == points
                && suits(heads.kind, index, &head, &previous.unwrap_or(head)),
        )?;
        points += usize::from(head.points);
        previous = Some(head);
    }
    let is_alone = heads.heads.len() == 1;
    let suits_kind = match heads.kind {
        OutputKind::Targets => true,
        OutputKind::Classes => !is_alone,
        OutputKind::OrderedClasses => !is_alone && matches!(payload.blocks, [0, ..]),
    };
    require(Part::Heads, suits_kind && rest.is_empty() && 8 * points == payload.curve.len())?;
    let joint = Joint {
        lists: Lists { heads, blocks: onward(file, payload.blocks), stride },
        curve: payload.curve,
        settings: last.settings,
        viewed: is_alone.then_some(0),
        share: None,
    };
    Ok((last, joint))
}

/// Whether a list of the same length as the first differs from it only in its vertices and in the
/// calibrators of its additive terms.
fn is_like(first: &[u8], other: &[u8], precision: Precision) -> bool {
    let (mut blocks, mut from) = (Blocks(first, precision), 0);
    while let Some(block) = blocks.next() {
        let own = if block.axis_count == 0 { block.calibrators } else { block.values };
        if (from..start(first, own)).any(|index| first.get(index) != other.get(index)) {
            return false;
        }
        from = start(first, blocks.0);
    }
    true
}

/// Whether a head is one that this kind of model may have, after `previous`.
fn suits(kind: OutputKind, index: usize, head: &Head, previous: &Head) -> bool {
    let is_probability = head.link == Link::Logistic
        && head.points == 0
        && head.score_exponent == PROBABILITY_EXPONENT;
    let has_same_units = head.raw_exponent == previous.raw_exponent
        && head.output_exponent == previous.output_exponent;
    match (kind, index) {
        (OutputKind::Targets, _) => true,
        _ if !is_probability => false,
        (OutputKind::Classes, _) => has_same_units,
        (_, 0) => head.bias.wrapping_shr(head.output_exponent.unsigned_abs().into()) >= CERTAIN,
        (_, 1) => true,
        _ => has_same_units && head.blocks == previous.blocks && head.bias <= previous.bias,
    }
}
