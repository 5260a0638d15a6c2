//! Heads: what each output of a version 2 file has of its own.
//!
//! ```text
//! extensions: u16 | kind: u8 | heads: [[u8; 20]; n]
//!
//! blocks: u32 | bias: i32 | output_bias: i32 | first_point: u16 | points: u16
//! link: u8 | raw_exponent: i8 | output_exponent: i8 | score_exponent: i8
//! ```

use super::{Link, Payload, Settings};
use crate::{LoadError, Part};

/// How the outputs of a model belong together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// Each is a value of its own.
    Targets = 0,
    /// Probabilities that sum to one, from a raw score for each class.
    Classes = 1,
    /// Probabilities that sum to one, from one raw score and a threshold for each class.
    OrderedClasses = 2,
}

/// One output's terms, and its way from their sum to a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// Where its list of blocks starts in [`Payload::blocks`].
    pub blocks: u32,
    /// As [`Settings::bias`].
    pub bias: i32,
    /// As [`Settings::output_bias`].
    pub output_bias: i32,
    /// The points of [`Payload::curve`] that belong to earlier outputs.
    pub first_point: u16,
    /// The points of its output calibrator.
    pub points: u16,
    /// As [`Settings::link`].
    pub link: Link,
    /// As [`Settings::raw_exponent`].
    pub raw_exponent: i8,
    /// As [`Settings::output_exponent`].
    pub output_exponent: i8,
    /// As [`Settings::score_exponent`].
    pub score_exponent: i8,
}

/// The body of [`section::HEADS`](super::section::HEADS).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heads<'a> {
    /// How the outputs belong together.
    pub kind: OutputKind,
    /// Each output's [`Head`].
    pub heads: &'a [[u8; Head::BYTES]],
}

impl Head {
    /// The length of a head.
    pub const BYTES: usize = 20;

    /// The head with these bytes, unless its link is unknown.
    #[inline(always)]
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let link = match *bytes {
            [.., 0, _, _, _] => Link::Identity,
            [.., 1, _, _, _] => Link::Logistic,
            [.., 2, _, _, _] => Link::Exponential,
            _ => return None,
        };
        Some(Self { link, ..Self::without_link(bytes) })
    }

    /// The head with these bytes, as if its link were the identity.
    #[inline(always)]
    pub(crate) fn without_link(bytes: &[u8; Self::BYTES]) -> Self {
        let [blocks, bias, output_bias, [a, b, c, d], [_, raw, output, score]] =
            *bytemuck::must_cast_ref::<_, [[u8; 4]; 5]>(bytes);
        Self {
            blocks: u32::from_le_bytes(blocks),
            bias: i32::from_le_bytes(bias),
            output_bias: i32::from_le_bytes(output_bias),
            first_point: u16::from_le_bytes([a, b]),
            points: u16::from_le_bytes([c, d]),
            link: Link::Identity,
            raw_exponent: raw as i8,
            output_exponent: output as i8,
            score_exponent: score as i8,
        }
    }

    /// The bytes of this head.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let ([a, b], [c, d]) = (self.first_point.to_le_bytes(), self.points.to_le_bytes());
        let [raw, output, score] =
            [self.raw_exponent, self.output_exponent, self.score_exponent].map(|it| it as u8);
        bytemuck::must_cast([
            self.blocks.to_le_bytes(),
            self.bias.to_le_bytes(),
            self.output_bias.to_le_bytes(),
            [a, b, c, d],
            [self.link as u8, raw, output, score],
        ])
    }

    /// This output's part of a file's `curve`.
    #[inline(always)]
    pub fn curve<'a>(&self, curve: &'a [u8]) -> Option<&'a [u8]> {
        curve.get(8 * usize::from(self.first_point)..)?.get(..8 * usize::from(self.points))
    }

    /// The one output of a version 1 file, but for its curve.
    #[inline(always)]
    pub(crate) fn of(settings: &Settings) -> Self {
        let Settings {
            bias, output_bias, link, raw_exponent, output_exponent, score_exponent, ..
        } = *settings;
        Self {
            blocks: 0,
            first_point: 0,
            points: 0,
            bias,
            output_bias,
            link,
            raw_exponent,
            output_exponent,
            score_exponent,
        }
    }

    /// This output as a model of its own. Its `blocks` run on past its list.
    pub fn payload<'a>(&self, shared: &Payload<'a>) -> Option<Payload<'a>> {
        let Self { bias, output_bias, link, raw_exponent, output_exponent, score_exponent, .. } =
            *self;
        Some(Payload {
            blocks: shared.blocks.get(self.blocks as usize..)?,
            curve: self.curve(shared.curve)?,
            settings: Settings {
                bias,
                output_bias,
                link,
                raw_exponent,
                output_exponent,
                score_exponent,
                ..shared.settings
            },
            ..*shared
        })
    }
}

impl<'a> Heads<'a> {
    /// The most outputs of a model.
    pub const MAX: usize = u8::MAX as usize;

    /// Takes the section's body apart. The heads themselves are not checked.
    pub fn from_bytes(body: &'a [u8]) -> Result<Self, LoadError> {
        let malformed = LoadError::Malformed(Part::Heads);
        // An extension may change all that follows.
        let (&extensions, rest) = body.split_first_chunk().ok_or(malformed)?;
        if extensions != [0; 2] {
            return Err(LoadError::Extensions { found: u16::from_le_bytes(extensions) });
        }
        let (kind, heads) = match rest {
            [0, heads @ ..] => (OutputKind::Targets, heads),
            [1, heads @ ..] => (OutputKind::Classes, heads),
            [2, heads @ ..] => (OutputKind::OrderedClasses, heads),
            _ => return Err(malformed),
        };
        // A chip that cannot divide would link a routine for it. This is exact up to `MAX` heads.
        let count = (heads.len().wrapping_mul((1 << 16) / Head::BYTES + 1) >> 16) as u8;
        match heads.split_at_checked(usize::from(count) * Head::BYTES) {
            Some((heads, [])) if count > 0 => Ok(Self { kind, heads: heads.as_chunks().0 }),
            _ => Err(malformed),
        }
    }

    /// The bytes of the section's body.
    pub fn to_bytes(self) -> impl Iterator<Item = u8> + use<'a> {
        [0, 0, self.kind as u8].into_iter().chain(self.heads.as_flattened().iter().copied())
    }

    /// The head of one output.
    #[inline(always)]
    pub fn get(&self, output: usize) -> Option<Head> {
        Head::from_bytes(self.heads.get(output)?)
    }

    /// Each head. It stops at one that makes no sense.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Head> + Clone + use<'a> {
        self.heads.iter().map_while(Head::from_bytes)
    }
}
