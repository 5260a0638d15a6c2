//! The layout of a model file, for tools that write or take apart models.
//!
//! `docs/format.md` is the specification. Programs that only score need none of this.
//!
//! ```text
//! "MLAT" | version: u16 | file length: u32 | postcard Payload | CRC-32 of all before it
//! ```

mod bank;
mod block;
mod head;

use serde::{Deserialize, Serialize};

use crate::{Feature, LoadError};
pub use bank::{Bank, BankKind, Banks, Grid};
pub use block::{Block, Blocks};
pub use head::{Head, Heads, OutputKind};

/// The first bytes of every file.
pub const MAGIC: [u8; 4] = *b"MLAT";
/// The newest version, which a file of several outputs has.
pub const VERSION: u16 = 2;
/// The version of a file of one output, which every release reads.
pub const FIRST_VERSION: u16 = 1;
/// The bytes before the payload.
pub const HEADER_BYTES: usize = 10;
/// The bytes after the payload.
pub const CHECKSUM_BYTES: usize = 4;
/// The file goes on for this long after its last bank, so that whole vectors can be loaded.
pub const SLACK_BYTES: usize = 64;
/// The exponents that keep every score a normal, finite float.
pub const EXPONENTS: core::ops::RangeInclusive<i8> = -125..=96;
/// The exponents of the value that a logistic or exponential link reads.
pub const LINK_EXPONENTS: core::ops::RangeInclusive<i8> = -30..=-1;
/// The `score_exponent` of a probability.
pub const PROBABILITY_EXPONENT: i8 = -30;
/// Float knots lie below this in magnitude, so that their differences are finite.
pub const KNOT_BOUND: f32 = f32::from_bits(0x7E80_0000);

/// The links' power of two:
/// `2^f - 1 = f * (c[4] + f * (c[3] + ...))` on `[0, 1]` within 1e-7 of `2^f`, in 30-bit fixed point.
/// No coefficient is negative, which makes it monotone, and their sum is just below 1.
pub const EXP2_COEFFICIENTS: [i32; 5] =
    [2_017_903, 9_654_007, 59_934_847, 257_869_054, 744_266_012];

/// The tags of the sections. Readers skip those that they do not know.
pub mod section {
    /// Zeros that make up [`SLACK_BYTES`](super::SLACK_BYTES).
    pub const PADDING: u8 = 0;
    /// The model's ID and its schema's hash.
    pub const IDENTITY: u8 = 1;
    /// The row that reasons are measured against.
    pub const REFERENCE: u8 = 2;
    /// Feature names and category labels.
    pub const NAMES: u8 = 3;
    /// Claims, input scales and training notes, as JSON.
    pub const NOTES: u8 = 4;
    /// The [`Heads`](super::Heads), which a version 2 file must have.
    pub const HEADS: u8 = 5;
    /// The name of each output of a version 2 file, ended by a zero byte.
    pub const OUTPUT_NAMES: u8 = 6;
}

/// Everything between the header and the checksum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Payload<'a> {
    /// Each grid's calibrator outputs, as words in `[row][calibrator]` order.
    pub outputs: &'a [u8],
    /// The terms: [`Block`]s, then a zero byte. Version 2 has one such list after another.
    pub blocks: &'a [u8],
    /// The grids: [`Bank`]s, then a zero byte.
    pub banks: &'a [u8],
    /// The output calibrator, if any: pairs of `i32`, a raw score and its output.
    pub curve: &'a [u8],
    /// How to read the arrays.
    pub settings: Settings,
    /// Pairs of a [`section`] tag and a byte string.
    pub sections: &'a [u8],
}

/// The choices that hold for a whole model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The width of a word.
    pub precision: Precision,
    /// The rule of every lattice.
    pub interpolation: Interpolation,
    /// The type of a row's values, and of the knots.
    pub input: InputType,
    /// The last step.
    pub link: Link,
    /// The values in a row.
    pub feature_count: u32,
    /// Added to the sum of the terms to give the raw score.
    pub bias: i32,
    /// Added to the output calibrator's result.
    pub output_bias: i32,
    /// One unit of the raw score is two to this power.
    pub raw_exponent: i8,
    /// The same after the output calibrator. A link reads base-2 logarithms.
    pub output_exponent: i8,
    /// The same for an integer model's score.
    pub score_exponent: i8,
}

/// The width of the words that hold outputs and vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Precision {
    /// 15-bit values in two bytes.
    Bits16,
    /// 30-bit values in four bytes.
    Bits32,
}

/// How a lattice blends its vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interpolation {
    /// From every corner of a cell.
    Multilinear,
    /// From the corners of one simplex of a cell.
    Simplex,
}

/// What a row holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputType {
    /// `f32`
    Float,
    /// `i32`
    Integer,
}

/// The last step of scoring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Link {
    /// The value itself.
    Identity,
    /// `1 / (1 + 2^-value)`
    Logistic,
    /// `2^value`
    Exponential,
}

impl Precision {
    /// The bytes in a word.
    pub const fn word_bytes(self) -> usize {
        match self {
            Self::Bits16 => 2,
            Self::Bits32 => 4,
        }
    }

    /// The same, for a model that has loaded. It is a constant if the build has only one precision.
    #[inline(always)]
    pub(crate) fn as_built(self) -> Self {
        let is_short = Feature::Precision16.rather_than(Feature::Precision32, self == Self::Bits16);
        if is_short { Self::Bits16 } else { Self::Bits32 }
    }

    /// Words lie in `0..2^value_bits`.
    pub const fn value_bits(self) -> u32 {
        match self {
            Self::Bits16 => 15,
            Self::Bits32 => 30,
        }
    }

    /// The bits of a fraction between two knots or vertices.
    pub const fn fraction_bits(self) -> u32 {
        8 * self.word_bytes() as u32 - 1
    }

    /// A calibrator puts vertex `i` of an axis of `size` at `i << cell_bits(size)`.
    #[inline(always)]
    pub const fn cell_bits(self, size: usize) -> u32 {
        let last = (size as u32).wrapping_sub(1);
        self.value_bits().wrapping_sub(u32::BITS - last.leading_zeros())
    }
}

impl<'a> Payload<'a> {
    /// The build features that scoring this model takes. One with [`Heads`] counts as version 2.
    pub fn needs(&self) -> [Option<Feature>; 6] {
        let [precision, interpolation, input, links, curve] = self.stated_needs();
        let heads = self.heads().ok();
        let has_link = heads.is_some_and(|it| it.iter().any(|head| head.link != Link::Identity));
        let links = links.or(has_link.then_some(Feature::Links));
        [precision, interpolation, input, links, curve, heads.map(|_| Feature::Outputs)]
    }

    /// The outputs of a version 2 file.
    pub fn heads(&self) -> Result<Heads<'a>, LoadError> {
        Heads::from_bytes(find_section(self.sections, section::HEADS).unwrap_or_default())
    }

    /// The build features that the payload's own fields call for.
    pub(crate) fn stated_needs(&self) -> [Option<Feature>; 5] {
        let Settings { precision, interpolation, input, link, .. } = self.settings;
        [
            Some(match precision {
                Precision::Bits16 => Feature::Precision16,
                Precision::Bits32 => Feature::Precision32,
            }),
            Some(match interpolation {
                Interpolation::Multilinear => Feature::Multilinear,
                Interpolation::Simplex => Feature::Simplex,
            }),
            Some(match input {
                InputType::Float => Feature::FloatInput,
                InputType::Integer => Feature::IntegerInput,
            }),
            (link != Link::Identity).then_some(Feature::Links),
            (!self.curve.is_empty()).then_some(Feature::OutputCalibrator),
        ]
    }
}

/// The CRC-32 (as in zip) that ends a file.
pub fn checksum(bytes: &[u8]) -> u32 {
    // Firmware loads once and counts bytes; a host would rather spend 1 KiB on a table. The
    // code for larger tables would link a panic, and with it the standard library.
    #[cfg(target_os = "none")]
    type Method = crc::NoTable;
    #[cfg(not(target_os = "none"))]
    type Method = crc::Table<1>;
    static CRC: crc::Crc<u32, Method> = crc::Crc::<u32, Method>::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}

/// The body of the first section with this tag.
pub fn find_section(mut sections: &[u8], wanted: u8) -> Option<&[u8]> {
    loop {
        // As a `u32`, so that every CPU takes the same spellings of a length.
        let ((tag, len), rest): ((u8, u32), _) = postcard::take_from_bytes(sections).ok()?;
        let (body, rest) = rest.split_at_checked(len as usize)?;
        if tag == wanted {
            return Some(body);
        }
        sections = rest;
    }
}

/// Entry `index` of a little-endian `u16` array, or 0 past its end.
#[inline(always)]
fn read_u16(array: &[u8], index: usize) -> usize {
    array.as_chunks().0.get(index).map_or(0, |&bytes| u16::from_le_bytes(bytes).into())
}
