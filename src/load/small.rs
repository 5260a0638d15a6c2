//! Decodes the payload on firmware, field by field.
//!
//! The derived decoder holds a copy of postcard's varint reader for each field, which costs flash.
//! This one must accept exactly the same files.

use super::require;
use crate::format::{
    CHECKSUM_BYTES, HEADER_BYTES, InputType, Interpolation, Link, Payload, Precision, Settings,
};
use crate::{LoadError, Part};

/// The payload of a framed file.
#[inline(always)]
pub(crate) fn decode(file: &[u8]) -> Result<Payload<'_>, LoadError> {
    let mut fields = Fields(file.get(HEADER_BYTES..).unwrap_or_default());
    let payload = Payload {
        outputs: fields.bytes(),
        blocks: fields.bytes(),
        banks: fields.bytes(),
        curve: fields.bytes(),
        settings: Settings {
            precision: match fields.variant(2) {
                0 => Precision::Bits16,
                _ => Precision::Bits32,
            },
            interpolation: match fields.variant(2) {
                0 => Interpolation::Multilinear,
                _ => Interpolation::Simplex,
            },
            input: match fields.variant(2) {
                0 => InputType::Float,
                _ => InputType::Integer,
            },
            link: match fields.variant(3) {
                0 => Link::Identity,
                1 => Link::Logistic,
                _ => Link::Exponential,
            },
            feature_count: fields.unsigned(),
            bias: fields.signed(),
            output_bias: fields.signed(),
            raw_exponent: fields.small(),
            output_exponent: fields.small(),
            score_exponent: fields.small(),
        },
        sections: fields.bytes(),
    };
    require(Part::Payload, fields.0.len() == CHECKSUM_BYTES)?;
    Ok(payload)
}

/// Postcard values still to be read. A bad one takes all that is left, so one check at the end does.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    #[inline(never)]
    fn unsigned(&mut self) -> u32 {
        match postcard::take_from_bytes(self.0) {
            Ok((value, rest)) => {
                self.0 = rest;
                value
            }
            Err(_) => self.fail(0),
        }
    }

    fn signed(&mut self) -> i32 {
        let zigzag = self.unsigned();
        (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32)
    }

    #[inline(never)]
    fn small(&mut self) -> i8 {
        self.0.split_off_first().map_or(0, |&byte| byte as i8)
    }

    #[inline(never)]
    fn variant(&mut self, count: u32) -> u32 {
        let index = self.unsigned();
        if index < count { index } else { self.fail(0) }
    }

    #[inline(never)]
    fn bytes(&mut self) -> &'a [u8] {
        let len = self.unsigned() as usize;
        self.0.split_off(..len).unwrap_or_else(|| self.fail(self.0))
    }

    #[inline(always)]
    fn fail<T>(&mut self, stand_in: T) -> T {
        self.0 = self.0.get(..0).unwrap_or_default();
        stand_in
    }
}
