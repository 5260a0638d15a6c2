//! Checks a model file, once.
//!
//! After these checks every length, index and order is known to be right, so all back ends read
//! the same entries and no word overflows its lane.

use crate::format::{
    self, Bank, BankKind, Banks, Block, Blocks, CHECKSUM_BYTES, Grid, HEADER_BYTES, InputType,
    Interpolation, Link, Payload, Precision, Settings,
};
use crate::lanes::Word;
use crate::limits::MAX_AXIS_SIZE;
use crate::{Capacity, Feature, LoadError, Part};

/// The file at the start of `bytes`, if its header and checksum are right.
pub(crate) fn frame(bytes: &[u8]) -> Result<&[u8], LoadError> {
    if !bytes.iter().zip(&format::MAGIC).all(|(found, expected)| found == expected) {
        return Err(LoadError::NotAModel);
    }
    let cut = |expected| LoadError::Truncated { expected, found: bytes.len() };
    let &[_, _, _, _, low, high, a, b, c, d] = bytes.first_chunk().ok_or(cut(HEADER_BYTES))?;
    let found = u16::from_le_bytes([low, high]);
    if found != format::VERSION {
        return Err(LoadError::Version { found, newest: format::VERSION });
    }
    let length = u32::from_le_bytes([a, b, c, d]) as usize;
    let file = bytes.get(..length).ok_or(cut(length))?;
    Capacity::FileBytes.admit(length)?;
    match file.split_last_chunk() {
        Some((body, &sum)) if format::checksum(body) == u32::from_le_bytes(sum) => Ok(file),
        _ => Err(LoadError::Checksum),
    }
}

/// The payload of a framed file.
///
/// A derived decoder would hold a copy of postcard's varint reader for each field.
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

/// One of the parts of `file`, running on to its end where vectors need that.
pub(crate) fn onward<'a>(file: &'a [u8], part: &'a [u8]) -> &'a [u8] {
    if cfg!(simd) { file.get(start(file, part)..).unwrap_or_default() } else { part }
}

fn start(file: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr().wrapping_sub(file.as_ptr().addr())
}

/// Checks all that scoring relies on, and returns the number of calibrators.
pub(crate) fn validate(file: &[u8], payload: &Payload) -> Result<usize, LoadError> {
    payload.needs().iter().try_for_each(|&need| require_built(need))?;
    let settings = &payload.settings;
    Capacity::Features.admit(settings.feature_count as usize)?;
    let link_reads = match settings.link {
        Link::Identity => format::EXPONENTS,
        _ => format::LINK_EXPONENTS,
    };
    require(
        Part::Payload,
        settings.feature_count > 0
            && format::EXPONENTS.contains(&settings.raw_exponent)
            && link_reads.contains(&settings.output_exponent)
            && start(file, payload.banks) + payload.banks.len() + format::SLACK_BYTES <= file.len(),
    )?;
    let calibrators = validate_banks(payload)?;
    validate_blocks(payload.blocks, settings.precision, calibrators)?;
    if cfg!(feature = "output-calibrator") {
        require(Part::Output, curve_is_valid(payload.curve, settings.precision))?;
    }
    Ok(calibrators)
}

fn validate_banks(payload: &Payload) -> Result<usize, LoadError> {
    let settings = &payload.settings;
    let (mut calibrators, mut outputs) = (0, 0);
    let mut banks = Banks(payload.banks);
    for bank in &mut banks {
        for grid in bank.grids() {
            calibrators += grid.width;
            Capacity::Calibrators.admit(calibrators)?;
            Capacity::Knots.admit(grid.rows.saturating_sub(1 + grid.specials).max(bank.knots))?;
            require(Part::Calibrators, grid_is_valid(&bank, &grid, settings))?;
            // Within the capacities, this cannot overflow.
            outputs += grid.rows * grid.width;
        }
    }
    let bytes = outputs * settings.precision.word_bytes();
    require(
        Part::Calibrators,
        matches!(banks.0, [0])
            && payload.outputs.len() == bytes
            && are_words(payload.outputs, settings.precision),
    )?;
    Ok(calibrators)
}

fn grid_is_valid(bank: &Bank, grid: &Grid, settings: &Settings) -> bool {
    let knots = grid.knots();
    let shape_is_valid = match bank.kind {
        BankKind::Numeric => (2..=bank.knots).contains(&knots),
        BankKind::Uniform => knots >= 2 && knots == bank.knots && grid.width == 1,
        BankKind::Categorical => grid.rows > 0 && bank.specials + bank.knots == 0,
    };
    let is_float =
        Feature::FloatInput.rather_than(Feature::IntegerInput, settings.input == InputType::Float);
    let mut previous = i32::MIN;
    let key_is_valid = |knot| {
        let key = i32::from_le_bytes(grid.key(bank.specials + knot));
        if knot >= knots {
            return key == i32::from_le_bytes(Bank::PADDING);
        }
        let order = if is_float { float_order(key) } else { key };
        core::mem::replace(&mut previous, order) < order
    };
    bank.count <= Bank::MAX_GRIDS
        && grid.feature < settings.feature_count as usize
        && grid.width > 0
        && shape_is_valid
        && (0..bank.knots).all(key_is_valid)
}

/// An integer that orders as the float with these bits does, so that loading needs no FPU.
/// A float out of bounds comes before all.
fn float_order(bits: i32) -> i32 {
    match bits & i32::MAX {
        magnitude if magnitude >= format::KNOT_BOUND.to_bits() as i32 => i32::MIN,
        magnitude if bits < 0 => -magnitude,
        magnitude => magnitude,
    }
}

fn validate_blocks(
    bytes: &[u8],
    precision: Precision,
    calibrators: usize,
) -> Result<(), LoadError> {
    let mut blocks = Blocks(bytes, precision);
    for block in &mut blocks {
        Capacity::Axes.admit(block.axis_count)?;
        Capacity::Vertices.admit(block.vertices)?;
        let mut vertices = usize::from(block.axis_count > 0);
        for size in (0..block.axis_count).map(|axis| block.size(axis)) {
            require(Part::Terms, (2..=MAX_AXIS_SIZE).contains(&size))?;
            vertices = vertices.saturating_mul(size);
        }
        require(
            Part::Terms,
            vertices == block.vertices
                && block.count <= Block::MAX_TERMS
                && (0..block.count * block.axis_count.max(1))
                    .all(|i| block.calibrator(i, 0) < calibrators)
                && block
                    .values
                    .get(..vertices * block.count * precision.word_bytes())
                    .is_some_and(|values| are_words(values, precision)),
        )?;
    }
    require(Part::Terms, matches!(blocks.0, [0]))
}

fn curve_is_valid(curve: &[u8], precision: Precision) -> bool {
    let (points, rest) = curve.as_chunks::<8>();
    let points = points.iter().map(crate::output::curve_point);
    rest.is_empty()
        && points.clone().is_sorted_by(|low, high| low.0 < high.0)
        && points.clone().all(|(_, output)| output >> precision.value_bits() == 0)
}

/// Whether every word of an array is in range.
#[inline(never)]
fn are_words(words: &[u8], precision: Precision) -> bool {
    let used = match precision {
        Precision::Bits16 if Feature::Precision16.is_built() => union::<i16>(words),
        Precision::Bits32 if Feature::Precision32.is_built() => union::<i32>(words),
        _ => 0,
    };
    used >> precision.value_bits() == 0
}

/// Every bit that is set in any word.
fn union<W: Word>(words: &[u8]) -> i32 {
    W::words(words).iter().fold(0, |used, &word| used | W::from_le(word))
}

#[inline(always)]
fn require_built(need: Option<Feature>) -> Result<(), LoadError> {
    match need {
        Some(feature) if !feature.is_built() => Err(LoadError::Unsupported(feature)),
        _ => Ok(()),
    }
}

fn require(part: Part, holds: bool) -> Result<(), LoadError> {
    if holds { Ok(()) } else { Err(LoadError::Malformed(part)) }
}
