//! No bytes can make loading or scoring misbehave.

use monolattice::format::{self, checksum};
use monolattice::{Backend, LoadError, Model};
use monolattice_trainer::file::ModelFile;

use crate::{PRECISIONS, back_ends, build, score_all};

fn small_files() -> impl Iterator<Item = Vec<u8>> {
    let specs = (0..200).map(|seed| {
        if seed % 5 == 0 { simulate::integer_model(seed) } else { simulate::model(seed) }
    });
    let files = specs.enumerate().map(|(number, spec)| build(&spec, PRECISIONS[number % 2]));
    files.map(|file| file.stripped().bytes().to_vec()).filter(|bytes| bytes.len() < 1500)
}

pub fn reframe(bytes: &mut [u8]) {
    let (body, sum) = bytes.split_last_chunk_mut().unwrap();
    *sum = checksum(body).to_le_bytes();
}

#[test]
fn every_flipped_bit_and_every_cut_is_refused() {
    let mut bytes = small_files().next().unwrap();
    for bit in 0..8 * bytes.len() {
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(Model::load(&bytes).is_err(), "bit {bit}");
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
    for found in 0..bytes.len() {
        let expected =
            if found < format::HEADER_BYTES { format::HEADER_BYTES } else { bytes.len() };
        assert_eq!(
            Model::load(&bytes[..found]).unwrap_err(),
            LoadError::Truncated { expected, found }
        );
    }
}

#[test]
fn trailing_bytes_are_refused_unless_a_prefix_is_asked_for() {
    let bytes = small_files().next().unwrap();
    let page = [&bytes[..], &[0xFF; 100]].concat();
    let error = LoadError::TrailingBytes { expected: bytes.len(), found: page.len() };
    assert_eq!(Model::load(&page).unwrap_err(), error);
    assert_eq!(Model::load_prefix(&page).unwrap().bytes(), bytes);
}

#[test]
fn a_newer_version_is_refused_with_both_numbers() {
    let mut bytes = small_files().next().unwrap();
    bytes[4] = 7;
    let message = Model::load(&bytes).unwrap_err().to_string();
    assert_eq!(message, "the model has format version 7, but this build reads up to 2");
}

#[test]
fn whatever_loads_after_reframing_scores_alike_on_every_back_end() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut loaded, mut refused) = (0, 0);
    for original in small_files() {
        for _ in 0..300 {
            let mut bytes = original.clone();
            for _ in 0..rng.usize(1..4) {
                let place = rng.usize(format::HEADER_BYTES..bytes.len());
                bytes[place] = [0, 1, 0x7F, 0xFF, bytes[place] ^ 1 << rng.u8(..8)][rng.usize(..5)];
            }
            reframe(&mut bytes);
            _ = ModelFile::from_bytes(bytes.clone());
            let Ok(model) = Model::load(&bytes) else {
                refused += 1;
                continue;
            };
            loaded += 1;
            let width = model.feature_count();
            if model.input_type() == format::InputType::Integer {
                model
                    .score_int(&(0..width).map(|_| rng.i32(..) >> rng.u8(..32)).collect::<Vec<_>>())
                    .unwrap();
                continue;
            }
            let rows: Vec<f32> = (0..50 * width).map(|_| (rng.i8(-20..20) as f32) / 4.0).collect();
            let expected = score_all(&model.with_backend(Backend::Scalar).unwrap(), &rows);
            for model in back_ends(model) {
                assert_eq!(score_all(&model, &rows), expected, "{bytes:?}");
                assert_eq!(model.score(&rows[..width]), Ok(expected[0]), "{bytes:?}");
            }
        }
    }
    assert!(loaded > 1000 && refused > 1000, "{loaded} loaded, {refused} refused");
}
