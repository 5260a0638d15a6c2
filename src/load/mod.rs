//! Checks a model file, once.
//!
//! After these checks every length, index and order is known to be right, so all back ends read
//! the same entries and no word overflows its lane.

#[cfg(any(test, not(target_os = "none")))]
mod derived;
mod heads;
#[cfg(any(test, target_os = "none"))]
mod small;
#[cfg(test)]
mod tests;

#[cfg(not(target_os = "none"))]
pub(crate) use self::derived::decode;
use self::heads::Likeness;
#[cfg(target_os = "none")]
pub(crate) use self::small::decode;
use crate::format::{
    self, Bank, BankKind, Banks, Block, Blocks, Grid, HEADER_BYTES, Head, InputType, Link, Payload,
    Precision, Settings,
};
use crate::lanes::Word;
use crate::limits::MAX_AXIS_SIZE;
use crate::model::Contents;
use crate::output::Output;
use crate::outputs::{Joint, Lists};
use crate::{Capacity, Feature, LoadError, Part};

/// The file at the start of `bytes`, if its header and checksum are right.
pub(crate) fn frame(bytes: &[u8]) -> Result<&[u8], LoadError> {
    if !bytes.iter().zip(&format::MAGIC).all(|(found, expected)| found == expected) {
        return Err(LoadError::NotAModel);
    }
    let cut = |expected| LoadError::Truncated { expected, found: bytes.len() };
    let &[_, _, _, _, low, high, a, b, c, d] = bytes.first_chunk().ok_or(cut(HEADER_BYTES))?;
    match u16::from_le_bytes([low, high]) {
        format::FIRST_VERSION => {}
        format::VERSION => require_built(Some(Feature::Outputs))?,
        found => return Err(LoadError::Version { found, newest: format::VERSION }),
    }
    let length = u32::from_le_bytes([a, b, c, d]) as usize;
    let file = bytes.get(..length).ok_or(cut(length))?;
    Capacity::FileBytes.admit(length)?;
    match file.split_last_chunk() {
        Some((body, &sum)) if format::checksum(body) == u32::from_le_bytes(sum) => Ok(file),
        _ => Err(LoadError::Checksum),
    }
}

/// One of the parts of `file`, running on to its end if some kernel reads past it.
fn onward<'a>(file: &'a [u8], part: &'a [u8], is_read_past: bool) -> &'a [u8] {
    if is_read_past { file.get(start(file, part)..).unwrap_or_default() } else { part }
}

fn start(file: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr().wrapping_sub(file.as_ptr().addr())
}

/// Checks all that scoring relies on. Returns the contents of the last output, and for version 2
/// the list of them all.
#[inline(always)]
pub(crate) fn validate<'a>(
    file: &'a [u8],
    payload: &Payload<'a>,
) -> Result<(Contents<'a>, Option<Joint<'a>>), LoadError> {
    let is_joint = Feature::Outputs.is_built()
        && file.get(format::MAGIC.len()) == Some(&(format::VERSION as u8));
    // First, because an extension may give any other field a new meaning.
    let heads = if is_joint { Some(heads::find(payload)?) } else { None };
    if !Feature::SUIT_EVERY_PAYLOAD {
        payload.stated_needs().iter().try_for_each(|&need| require_built(need))?;
    }
    let settings = &payload.settings;
    Capacity::Features.admit(settings.feature_count as usize)?;
    require(
        Part::Payload,
        settings.feature_count > 0
            && start(file, payload.banks) + payload.banks.len() + format::SLACK_BYTES <= file.len(),
    )?;
    let precision = settings.precision.as_built();
    let calibrators = validate_banks(payload, precision)?;
    let malformed = LoadError::Malformed(Part::Heads);
    // A version 1 file is one output, which has all of the blocks and of the curve.
    let (mut head, mut list, mut curve) = (Head::of(settings), payload.blocks, payload.curve);
    let (mut unchecked, mut points, mut likeness) =
        (payload.blocks, 0, Likeness::new(payload.blocks));
    let count = heads.map_or(1, |heads| heads.heads.len());
    let mut are_plain = payload.curve.is_empty();
    for index in 0..count {
        let before = unchecked.len();
        let mut is_new = true;
        if let Some(heads) = heads {
            let previous = head.blocks;
            head = heads::next(heads, index, &head).ok_or(malformed)?;
            is_new = index == 0 || head.blocks != previous;
            let is_in_place = head.blocks as usize == payload.blocks.len() - before;
            require(
                Part::Heads,
                (is_in_place || !is_new) && usize::from(head.first_point) == points,
            )?;
            require_built((head.link != Link::Identity).then_some(Feature::Links))?;
            curve = head.curve(payload.curve).ok_or(malformed)?;
            are_plain &= head.link == Link::Identity;
            points += usize::from(head.points);
        }
        if is_new {
            list = unchecked;
            unchecked = validate_blocks(list, precision, calibrators, |outline| {
                if heads.is_some() {
                    likeness.compare(head.blocks as usize, outline);
                }
            })?;
        }
        likeness.end_output(index, before - unchecked.len());
        validate_output(curve, precision, &head)?;
    }
    require(Part::Terms, unchecked.is_empty())?;
    require(Part::Heads, heads.is_none() || 8 * points == payload.curve.len())?;
    let joint = heads.map(|heads| Joint {
        lists: Lists {
            heads,
            blocks: onward(file, payload.blocks, cfg!(simd)),
            stride: likeness.stride(),
        },
        curve: payload.curve,
        are_plain,
        viewed: (count == 1).then_some(0),
        share: None,
    });
    let contents = Contents {
        calibrators,
        banks: onward(file, payload.banks, cfg!(simd)),
        outputs: onward(file, payload.outputs, cfg!(simd) || !cfg!(feature = "small")),
        blocks: onward(file, list, cfg!(simd)),
        features: settings.feature_count as usize,
        bias: head.bias,
        precision,
        interpolation: settings.interpolation,
        output: Output::new(curve, precision, &head),
    };
    Ok((contents, joint))
}

/// Checks the stages after one raw score.
fn validate_output(curve: &[u8], precision: Precision, head: &Head) -> Result<(), LoadError> {
    let link_reads = match head.link {
        Link::Identity => format::EXPONENTS,
        _ => format::LINK_EXPONENTS,
    };
    require(
        Part::Payload,
        format::EXPONENTS.contains(&head.raw_exponent)
            && link_reads.contains(&head.output_exponent),
    )?;
    if cfg!(feature = "output-calibrator") {
        require(Part::Output, curve_is_valid(curve, precision))?;
    }
    Ok(())
}

fn validate_banks(payload: &Payload, precision: Precision) -> Result<usize, LoadError> {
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
    let bytes = outputs * precision.word_bytes();
    require(
        Part::Calibrators,
        matches!(banks.0, [0])
            && payload.outputs.len() == bytes
            && are_words(payload.outputs, precision),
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

/// Checks the list of blocks at the start of `bytes`, and returns what follows it.
///
/// `note` gets the bytes of each block that must be equal in lists that are alike.
fn validate_blocks(
    bytes: &[u8],
    precision: Precision,
    calibrators: usize,
    mut note: impl FnMut(&[u8]),
) -> Result<&[u8], LoadError> {
    let mut blocks = Blocks(bytes, precision);
    while let (from, Some(block)) = (blocks.0, blocks.next()) {
        let own = if block.axis_count == 0 { block.calibrators } else { block.values };
        note(from.get(..start(from, own)).unwrap_or_default());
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
                    .get(..block.values.len() - blocks.0.len())
                    .is_some_and(|values| are_words(values, precision)),
        )?;
    }
    match blocks.0 {
        [0, rest @ ..] => Ok(rest),
        _ => Err(LoadError::Malformed(Part::Terms)),
    }
}

fn curve_is_valid(curve: &[u8], precision: Precision) -> bool {
    let (points, rest) = curve.as_chunks::<8>();
    let mut previous = None;
    let is_valid = |(raw, output): (i32, i32)| {
        previous.replace(raw) < Some(raw) && output >> precision.value_bits() == 0
    };
    rest.is_empty() && points.iter().map(crate::output::curve_point).all(is_valid)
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
