//! Checks a model file, once.
//!
//! After these checks every length, index and order is known to be right, so all back ends read
//! the same entries and no word overflows its lane.

use crate::format::{
    self, Bank, BankKind, Banks, Block, Blocks, CHECKSUM_BYTES, Grid, HEADER_BYTES, InputType,
    Link, Payload, Precision, Settings,
};
use crate::limits::MAX_AXIS_SIZE;
use crate::{Capacity, LoadError, Part};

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
pub(crate) fn decode(file: &[u8]) -> Result<Payload<'_>, LoadError> {
    match file.get(HEADER_BYTES..).map(postcard::take_from_bytes) {
        Some(Ok((payload, rest))) if rest.len() == CHECKSUM_BYTES => Ok(payload),
        _ => Err(LoadError::Malformed(Part::Payload)),
    }
}

/// The rest of `file`, from the start of one of its parts.
pub(crate) fn onward<'a>(file: &'a [u8], part: &[u8]) -> &'a [u8] {
    file.get(part.as_ptr().addr().wrapping_sub(file.as_ptr().addr())..).unwrap_or_default()
}

/// Checks all that scoring relies on, and returns the number of calibrators.
pub(crate) fn validate(file: &[u8], payload: &Payload) -> Result<usize, LoadError> {
    for feature in payload.needs().into_iter().flatten() {
        if !feature.is_built() {
            return Err(LoadError::Unsupported(feature));
        }
    }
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
            && onward(file, payload.banks).len() >= payload.banks.len() + format::SLACK_BYTES,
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
    let (mut calibrators, mut outputs) = (0, payload.outputs);
    let mut banks = Banks(payload.banks);
    for bank in &mut banks {
        Capacity::Knots.admit(bank.knots)?;
        for grid in bank.grids() {
            calibrators += grid.width;
            Capacity::Calibrators.admit(calibrators)?;
            Capacity::Knots.admit(grid.rows.saturating_sub(1 + grid.specials))?;
            require(Part::Calibrators, grid_is_valid(&bank, &grid, settings))?;
            outputs = skip_words(outputs, grid.rows * grid.width, settings.precision)
                .ok_or(LoadError::Malformed(Part::Calibrators))?;
        }
    }
    require(Part::Calibrators, matches!(banks.0, [0]) && outputs.is_empty())?;
    Ok(calibrators)
}

fn grid_is_valid(bank: &Bank, grid: &Grid, settings: &Settings) -> bool {
    let knots = grid.knots();
    let shape_is_valid = match bank.kind {
        BankKind::Numeric => (2..=bank.knots).contains(&knots),
        BankKind::Uniform => knots >= 2 && knots == bank.knots && grid.width == 1,
        BankKind::Categorical => grid.rows > 0 && bank.specials + bank.knots == 0,
    };
    let mut previous = i32::MIN;
    let key_is_valid = |knot| {
        let key = i32::from_le_bytes(grid.key(bank.specials + knot));
        if knot >= knots {
            return key == i32::from_le_bytes(Bank::PADDING);
        }
        let rank = match settings.input {
            InputType::Integer => key,
            InputType::Float => float_rank(key),
        };
        core::mem::replace(&mut previous, rank) < rank
    };
    bank.count <= Bank::MAX_GRIDS
        && grid.feature < settings.feature_count as usize
        && grid.width > 0
        && shape_is_valid
        && (0..bank.knots).all(key_is_valid)
}

/// An integer that orders as the float with these bits does, so that loading needs no FPU.
/// A float out of bounds ranks below all.
fn float_rank(bits: i32) -> i32 {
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
        Capacity::Axes.admit(block.rank)?;
        Capacity::Vertices.admit(block.vertices)?;
        let mut vertices = usize::from(block.rank > 0);
        for size in (0..block.rank).map(|axis| block.size(axis)) {
            require(Part::Terms, (2..=MAX_AXIS_SIZE).contains(&size))?;
            vertices = vertices.saturating_mul(size);
        }
        require(
            Part::Terms,
            vertices == block.vertices
                && block.count <= Block::MAX_TERMS
                && (0..block.count * block.rank.max(1))
                    .all(|i| block.calibrator(i, 0) < calibrators)
                && skip_words(block.values, vertices * block.count, precision).is_some(),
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

/// What follows `count` words, if they are all there and in range.
fn skip_words(bytes: &[u8], count: usize, precision: Precision) -> Option<&[u8]> {
    let (words, rest) = bytes.split_at_checked(count * precision.word_bytes())?;
    // Four bytes at a time, whatever the word; a 16-bit table may end with half of that.
    let spare_bits = match precision {
        Precision::Bits16 => 0x8000_8000,
        Precision::Bits32 => 0xC000_0000,
    };
    let (fours, half) = words.as_chunks();
    let last = half.last().map_or(0, |&byte| u32::from(byte) << 8);
    let used = fours.iter().fold(last, |used, &four| used | u32::from_le_bytes(four));
    (used & spare_bits == 0).then_some(rest)
}

fn require(part: Part, holds: bool) -> Result<(), LoadError> {
    if holds { Ok(()) } else { Err(LoadError::Malformed(part)) }
}
