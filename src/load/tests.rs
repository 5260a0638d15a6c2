//! The two decoders agree with each other, and with payloads that are written out here by hand.

use std::vec::Vec;

use super::{derived, small};
use crate::format::{
    CHECKSUM_BYTES, HEADER_BYTES, InputType, Interpolation, Link, Precision, Settings,
};
use crate::{LoadError, Part};

const REFUSED: Result<Decoded, LoadError> = Err(LoadError::Malformed(Part::Payload));

/// The five byte strings of a payload, and its settings.
type Decoded = ([Vec<u8>; 5], Settings);

/// What both decoders make of a file.
#[track_caller]
fn decode(file: &[u8]) -> Result<Decoded, LoadError> {
    let [derived, small] = [derived::decode(file), small::decode(file)].map(|result| {
        result.map(|it| ([it.outputs, it.blocks, it.banks, it.curve, it.sections], it.settings))
    });
    assert_eq!(derived, small, "{file:02x?}");
    derived.map(|(strings, settings)| (strings.map(Vec::from), settings))
}

/// Xorshift.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 32) as u32
    }

    fn below(&mut self, end: usize) -> usize {
        self.next() as usize % end
    }

    /// A number whose varint is as likely to be short as long.
    fn any_size(&mut self) -> u32 {
        self.next() >> self.below(32)
    }
}

#[derive(Clone)]
enum Field {
    /// A value, and the fewest bytes to write it in.
    Varint(u64, usize),
    Bytes(Vec<u8>),
}

/// Where the four enums are among a sample's fields, and how many variants each has.
const ENUMS: [(usize, u64); 4] = [(8, 2), (9, 2), (10, 2), (11, 3)];

/// Random payloads: their fields as `docs/format.md` lists them, and what those mean.
fn samples(count: usize) -> impl Iterator<Item = (Vec<Field>, Decoded)> {
    let mut random = Random(0x9E37_79B9_7F4A_7C15);
    (0..count).map(move |_| {
        let strings: [Vec<u8>; 5] = core::array::from_fn(|_| {
            let len = [0, 1, 5, 127, 128][random.below(5)];
            (0..len).map(|_| random.next() as u8).collect()
        });
        let variants = ENUMS.map(|(_, count)| random.below(count as usize));
        let biases = [(); 2].map(|()| random.next() as i32 >> random.below(32));
        let exponents = [(); 3].map(|()| random.next() as u8);
        let settings = Settings {
            precision: [Precision::Bits16, Precision::Bits32][variants[0]],
            interpolation: [Interpolation::Multilinear, Interpolation::Simplex][variants[1]],
            input: [InputType::Float, InputType::Integer][variants[2]],
            link: [Link::Identity, Link::Logistic, Link::Exponential][variants[3]],
            feature_count: random.any_size(),
            bias: biases[0],
            output_bias: biases[1],
            raw_exponent: exponents[0] as i8,
            output_exponent: exponents[1] as i8,
            score_exponent: exponents[2] as i8,
        };
        let varint = |value| Field::Varint(value, 1);
        let string = |bytes: &Vec<u8>| [varint(bytes.len() as u64), Field::Bytes(bytes.clone())];
        let zigzag = |value: i32| 2 * u64::from(value.unsigned_abs()) - u64::from(value < 0);
        let mut fields: Vec<Field> = strings[..4].iter().flat_map(string).collect();
        fields.extend(variants.map(|variant| varint(variant as u64)));
        fields.push(varint(settings.feature_count.into()));
        fields.extend(biases.map(zigzag).map(varint));
        fields.push(Field::Bytes(exponents.into()));
        fields.extend(string(&strings[4]));
        (fields, (strings, settings))
    })
}

/// The decoders read neither the header nor the checksum, so those are zeros.
fn file(fields: &[Field]) -> Vec<u8> {
    let mut file = Vec::from([0; HEADER_BYTES]);
    for field in fields {
        match *field {
            Field::Bytes(ref bytes) => file.extend(bytes),
            Field::Varint(mut value, fewest) => {
                let last = file.len() + fewest - 1;
                while value >= 0x80 || file.len() < last {
                    file.push(value as u8 | 0x80);
                    value >>= 7;
                }
                file.push(value as u8);
            }
        }
    }
    file.extend([0; CHECKSUM_BYTES]);
    file
}

fn file_with(fields: &[Field], index: usize, field: Field) -> Vec<u8> {
    file(&[&fields[..index], &[field], &fields[index + 1..]].concat())
}

fn varints(fields: &[Field]) -> impl Iterator<Item = (usize, u64)> {
    fields.iter().enumerate().filter_map(|(index, field)| match *field {
        Field::Varint(value, _) => Some((index, value)),
        Field::Bytes(_) => None,
    })
}

#[test]
fn valid_payloads_decode_to_what_was_written() {
    for (fields, expected) in samples(500) {
        assert_eq!(decode(&file(&fields)), Ok(expected));
    }
}

#[test]
fn a_varint_may_be_padded_to_five_bytes_and_no_further() {
    for (fields, expected) in samples(20) {
        for (index, value) in varints(&fields) {
            for bytes in 2..=11 {
                let found = decode(&file_with(&fields, index, Field::Varint(value, bytes)));
                let expected = if bytes <= 5 { Ok(expected.clone()) } else { REFUSED };
                assert_eq!(found, expected, "field {index} in {bytes} bytes");
            }
        }
    }
}

#[test]
fn a_varint_past_32_bits_is_refused() {
    for (fields, _) in samples(20) {
        for (index, value) in varints(&fields) {
            for bit in [32, 34, 35, 63] {
                let field = Field::Varint(value | 1 << bit, 1);
                assert_eq!(decode(&file_with(&fields, index, field)), REFUSED);
            }
        }
    }
}

#[test]
fn an_unknown_variant_is_refused() {
    for (fields, _) in samples(20) {
        for (index, count) in ENUMS {
            for variant in [count, 127, 256, u32::MAX.into()] {
                assert_eq!(decode(&file_with(&fields, index, Field::Varint(variant, 1))), REFUSED);
            }
        }
    }
}

#[test]
fn every_truncation_and_any_trailing_bytes_are_refused() {
    for (fields, _) in samples(20) {
        let file = file(&fields);
        for len in 0..file.len() {
            assert_eq!(decode(&file[..len]), REFUSED);
        }
        for extra in 1..=8 {
            assert_eq!(decode(&[&file, &[0; 8][..extra]].concat()), REFUSED);
        }
    }
}

#[test]
fn the_decoders_agree_on_mutated_files() {
    let (mut random, mut accepted, mut refused) = (Random(0x2545_F491_4F6C_DD1D), 0, 0);
    for (fields, _) in samples(200) {
        let intact = file(&fields);
        for _ in 0..500 {
            let mut file = intact.clone();
            for _ in 0..=random.below(3) {
                let at = HEADER_BYTES + random.below(file.len() - HEADER_BYTES);
                let byte = [0, 1, 0x7F, 0x80, 0xFF, random.next() as u8][random.below(6)];
                match random.below(4) {
                    0 => file.insert(at, byte),
                    1 => _ = file.remove(at),
                    2 => file[at] ^= 1 << random.below(8),
                    _ => file[at] = byte,
                }
            }
            *if decode(&file).is_ok() { &mut accepted } else { &mut refused } += 1;
        }
    }
    assert!(accepted > 10_000 && refused > 10_000, "{accepted} accepted, {refused} refused");
}
