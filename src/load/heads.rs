//! Checks the outputs of a version 2 file.

use super::{require, validate_blocks, validate_output};
use crate::format::{Head, Heads, Link, OutputKind, PROBABILITY_EXPONENT, Payload};
use crate::{Feature, LoadError, Part};

/// From this base-2 logarithm on, the logistic link gives exactly 1, for floats and for integers.
const CERTAIN: i32 = 31;

/// Checks each output as an ordinary model. A list that several share is checked once.
pub(super) fn validate(
    payload: &Payload,
    heads: Heads,
    calibrators: usize,
) -> Result<(), LoadError> {
    let shared = &payload.settings;
    require(
        Part::Payload,
        shared.link == Link::Identity
            && shared.bias | shared.output_bias == 0
            && shared.raw_exponent | shared.output_exponent | shared.score_exponent == 0,
    )?;
    let malformed = LoadError::Malformed(Part::Heads);
    let (mut lists, mut points) = (payload.blocks, 0);
    let mut previous: Option<Head> = None;
    for (index, head) in heads.heads.iter().enumerate() {
        let head = Head::from_bytes(head).ok_or(malformed)?;
        if head.link != Link::Identity {
            super::require_built(Some(Feature::Links))?;
        }
        if previous.is_none_or(|previous| previous.blocks != head.blocks) {
            require(Part::Heads, head.blocks as usize == payload.blocks.len() - lists.len())?;
            lists = validate_blocks(lists, shared.precision, calibrators)?;
        }
        require(Part::Heads, usize::from(head.first_point) == points)?;
        points += usize::from(head.points);
        validate_output(head.curve(payload.curve).ok_or(malformed)?, &head.settings(*shared))?;
        require(Part::Heads, suits(heads.kind, index, &head, previous.as_ref().unwrap_or(&head)))?;
        previous = Some(head);
    }
    let kind_is_valid = match heads.kind {
        OutputKind::Targets => true,
        OutputKind::Classes => heads.heads.len() > 1,
        OutputKind::OrderedClasses => heads.heads.len() > 1 && matches!(payload.blocks, [0, ..]),
    };
    require(Part::Heads, kind_is_valid && lists.is_empty() && 8 * points == payload.curve.len())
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
