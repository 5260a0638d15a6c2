//! Lays the [`Stored`] integers out as the bytes of a file.

use std::cmp::Reverse;

use monolattice::format::{
    self, Bank, BankKind, Block, Head, Heads, InputType, Interpolation, Link, Payload, Precision,
    Settings, section,
};
use monolattice::{Capacity, Model};

use super::sections;
use super::stored::{Stored, StoredGrid, StoredJoint, StoredOutput, StoredTerm};
use crate::Result;
use crate::error::invalid;
use crate::model::{Joint, Spec, admit};

/// The version of a file with heads.
const JOINT_VERSION: u16 = 2;

/// One more bank adds about a tenth to a row's time on a host. That is reckoned to be worth padding
/// of this share of the tables, within these bounds in bytes.
const BANK_PRICE_SHARE: usize = 32;
const BANK_PRICES: [usize; 2] = [64, 1024];

/// The file of `stored`, with the names, claims and notes of `spec`. It has the first version,
/// which every device in the field takes.
pub(super) fn pack(stored: &Stored, spec: &Spec) -> Result<Vec<u8>> {
    pack_with(stored, |payload| sections::describe(payload, spec))
}

/// The file of `stored`, with the sections that `describe` makes for its payload.
pub(super) fn pack_with(
    stored: &Stored,
    describe: impl FnOnce(&Payload) -> Vec<u8>,
) -> Result<Vec<u8>> {
    let Stored { settings, grids, terms, curve } = stored;
    let mut arrays = Arrays::default();
    arrays.put_terms(terms, settings);
    arrays.put_curve(curve);
    arrays.put_grids(grids, settings);
    let payload = arrays.payload(*settings);
    frame(format::FIRST_VERSION, payload, describe(&payload))
}

/// The file of several outputs, with the names, claims and notes of `joint`.
pub(super) fn pack_joint(stored: &StoredJoint, joint: &Joint) -> Result<Vec<u8>> {
    let mut arrays = Arrays::default();
    let mut heads = Vec::new();
    let (mut list, mut listed, mut points) = (0, None, 0);
    let count = |points: usize| {
        u16::try_from(points)
            .map_err(|_| invalid!("the output calibrators have more than {} points", u16::MAX))
    };
    for StoredOutput { settings, terms, curve } in &stored.outputs {
        if listed.replace(terms) != Some(terms) {
            list = arrays.blocks.len();
            arrays.put_terms(terms, settings);
        }
        let head = Head {
            blocks: list as u32,
            bias: settings.bias,
            output_bias: settings.output_bias,
            first_point: count(points)?,
            points: count(curve.len())?,
            link: settings.link,
            raw_exponent: settings.raw_exponent,
            output_exponent: settings.output_exponent,
            score_exponent: settings.score_exponent,
        };
        heads.push(head.to_bytes());
        arrays.put_curve(curve);
        points += curve.len();
    }
    let shared = Settings {
        link: Link::Identity,
        bias: 0,
        output_bias: 0,
        raw_exponent: 0,
        output_exponent: 0,
        score_exponent: 0,
        ..stored.outputs[0].settings
    };
    arrays.put_grids(&stored.grids, &shared);
    let payload = arrays.payload(shared);
    let heads: Vec<u8> = Heads { kind: stored.kind.into(), heads: &heads }.to_bytes().collect();
    frame(JOINT_VERSION, payload, sections::describe_joint(&payload, &heads, stored, joint))
}

/// Whether a file is of the version that can hold several outputs.
pub(super) fn has_heads(model: &Model) -> bool {
    !model.bytes()[format::MAGIC.len()..].starts_with(&format::FIRST_VERSION.to_le_bytes())
}

/// A model's file, with only the sections that a device can use.
pub(super) fn strip(model: &Model) -> Result<Vec<u8>> {
    let (payload, has_heads) = (model.payload()?, has_heads(model));
    let tags = [section::IDENTITY, section::REFERENCE];
    let mut kept = Vec::new();
    for tag in has_heads.then_some(section::HEADS).into_iter().chain(tags) {
        sections::copy(&mut kept, tag, payload.sections);
    }
    frame(if has_heads { JOINT_VERSION } else { format::FIRST_VERSION }, payload, kept)
}

/// The byte strings of a payload.
#[derive(Default)]
struct Arrays {
    outputs: Vec<u8>,
    blocks: Vec<u8>,
    banks: Vec<u8>,
    curve: Vec<u8>,
}

impl Arrays {
    /// Adds one list of blocks.
    fn put_terms(&mut self, terms: &[StoredTerm], settings: &Settings) {
        let Settings { precision, interpolation, .. } = *settings;
        for block in terms
            .chunk_by(|a, b| a.sizes == b.sizes)
            .flat_map(|alike| alike.chunks(terms_in_a_block(&alike[0], precision)))
        {
            let together = if is_quicker_apart(block, interpolation) { 1 } else { block.len() };
            block.chunks(together).for_each(|terms| put_block(&mut self.blocks, terms, precision));
        }
        self.blocks.push(0);
    }

    fn put_curve(&mut self, curve: &[(i32, i32)]) {
        let numbers = curve.iter().flat_map(|&(raw, output)| [raw, output]);
        self.curve.extend(numbers.flat_map(i32::to_le_bytes));
    }

    /// This comes last, because the size of the tables decides how much padding a bank is worth.
    fn put_grids(&mut self, grids: &[StoredGrid], settings: &Settings) {
        for grid in grids {
            let words = interleave(&grid.columns, |column| column);
            put_words(&mut self.outputs, words, settings.precision);
        }
        // The byte that ends the blocks is no table.
        let tables = self.outputs.len() + self.blocks.len() - 1;
        let price = (tables / BANK_PRICE_SHARE).clamp(BANK_PRICES[0], BANK_PRICES[1]);
        for bank in split_into_banks(grids, price) {
            put_bank(&mut self.banks, bank, settings.input);
        }
        self.banks.push(0);
    }

    fn payload(&self, settings: Settings) -> Payload<'_> {
        let Self { outputs, blocks, banks, curve } = self;
        Payload { outputs, blocks, banks, curve, settings, sections: &[] }
    }
}

fn frame(version: u16, payload: Payload, mut sections: Vec<u8>) -> Result<Vec<u8>> {
    let trailer: (&[u8], Settings, &[u8]) = (payload.curve, payload.settings, &sections);
    let slack = sections::encode(&trailer).len() + format::CHECKSUM_BYTES;
    if let Some(lacking @ 1..) = format::SLACK_BYTES.checked_sub(slack) {
        // The section's tag and length count too.
        sections::put(&mut sections, section::PADDING, &vec![0; lacking.saturating_sub(2)]);
    }
    let payload = sections::encode(&Payload { sections: &sections, ..payload });
    let length = format::HEADER_BYTES + payload.len() + format::CHECKSUM_BYTES;
    admit(Capacity::FileBytes, length as u128)?;
    let mut file =
        [&format::MAGIC[..], &version.to_le_bytes(), &(length as u32).to_le_bytes(), &payload]
            .concat();
    file.extend(format::checksum(&file).to_le_bytes());
    Ok(file)
}

/// Cuts grids, which come with the most knots first, where that saves the most.
fn split_into_banks(grids: &[StoredGrid], price: usize) -> Vec<&[StoredGrid]> {
    let mut banks = Vec::new();
    for alike in grids.chunk_by(|a, b| {
        (a.knots.is_empty(), a.specials.len()) == (b.knots.is_empty(), b.specials.len())
    }) {
        // For the grids from each one on: the least cost, and the length of their first bank.
        let mut best = vec![(0, Reverse(0)); alike.len() + 1];
        for start in (0..alike.len()).rev() {
            let cost =
                |count: usize| price + 4 * count * alike[start].knots.len() + best[start + count].0;
            let counts = 1..=Bank::MAX_GRIDS.min(alike.len() - start);
            best[start] =
                counts.map(|count| (cost(count), Reverse(count))).min().unwrap_or_default();
        }
        let mut start = 0;
        while let (_, Reverse(count @ 1..)) = best[start] {
            banks.push(&alike[start..start + count]);
            start += count;
        }
    }
    banks
}

fn put_bank(bytes: &mut Vec<u8>, grids: &[StoredGrid], input: InputType) {
    let (specials, knots) = (grids[0].specials.len(), grids[0].knots.len());
    let kind = if knots == 0 {
        BankKind::Categorical
    } else if grids.iter().all(|grid| grid.knots.len() == knots && grid.columns.len() == 1) {
        BankKind::Uniform
    } else {
        BankKind::Numeric
    };
    bytes.extend([grids.len() as u8, kind as u8, specials as u8]);
    put_counts(bytes, [knots]);
    put_counts(bytes, grids.iter().map(|grid| grid.feature));
    put_counts(bytes, grids.iter().map(StoredGrid::rows));
    put_counts(bytes, grids.iter().map(|grid| grid.columns.len()));
    for index in 0..specials + knots {
        for grid in grids {
            let key = grid.specials.iter().chain(&grid.knots).nth(index);
            bytes.extend(key.map_or(Bank::PADDING, |&key| key_bytes(key, input)));
        }
    }
}

/// Whole vectors of terms: several, while that keeps a block within the first-level cache.
fn terms_in_a_block(term: &StoredTerm, precision: Precision) -> usize {
    const LANES: usize = 32;
    let vectors = (16 << 10) / (LANES * term.values.len().max(1) * precision.word_bytes());
    LANES * vectors.clamp(1, Block::MAX_TERMS / LANES)
}

/// A large multilinear cube with a block to itself is scored with its vertices in the lanes, which
/// beats a block that leaves most lanes empty. The costs are instructions.
fn is_quicker_apart(terms: &[StoredTerm], interpolation: Interpolation) -> bool {
    let StoredTerm { sizes, values, .. } = &terms[0];
    interpolation == Interpolation::Multilinear
        && sizes.iter().all(|&size| size == 2)
        && terms.len() * (150 + values.len() / 8) < 4 * values.len()
}

fn put_block(bytes: &mut Vec<u8>, terms: &[StoredTerm], precision: Precision) {
    let StoredTerm { sizes, calibrators, values } = &terms[0];
    bytes.extend([terms.len() as u8, sizes.len() as u8]);
    bytes.extend((values.len() as u32).to_le_bytes());
    if sizes.iter().any(|&size| size != 2) {
        put_counts(bytes, sizes.iter().copied().rev());
    }
    for axis in (0..calibrators.len()).rev() {
        put_counts(bytes, terms.iter().map(|term| term.calibrators[axis]));
    }
    put_words(bytes, interleave(terms, |term| &term.values), precision);
}

/// The first entry of each item's table, then the second of each, and so on.
fn interleave<T>(items: &[T], table: fn(&T) -> &Vec<i32>) -> impl Iterator<Item = i32> {
    (0..table(&items[0]).len())
        .flat_map(move |entry| items.iter().map(move |item| table(item)[entry]))
}

pub(super) fn key_bytes(key: f64, input: InputType) -> [u8; 4] {
    match input {
        InputType::Float => (key as f32).to_le_bytes(),
        InputType::Integer => (key as i32).to_le_bytes(),
    }
}

fn put_counts(bytes: &mut Vec<u8>, counts: impl IntoIterator<Item = usize>) {
    bytes.extend(counts.into_iter().flat_map(|count| (count as u16).to_le_bytes()));
}

fn put_words(bytes: &mut Vec<u8>, words: impl Iterator<Item = i32>, precision: Precision) {
    words.for_each(|word| bytes.extend(&word.to_le_bytes()[..precision.word_bytes()]));
}
