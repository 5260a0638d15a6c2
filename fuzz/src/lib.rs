//! What the fuzz targets share.

#[cfg(feature = "trainer")]
#[path = "../../host-trainer/tests/data/readers.rs"]
pub mod readers;

use libfuzzer_sys::fuzzer_mutate;
use monolattice::format::{
    CHECKSUM_BYTES, FIRST_VERSION, HEADER_BYTES, MAGIC, Payload, VERSION, checksum,
};
use monolattice::{Input, MISSING_INT, Model, Rank, Reason, Slope};

/// The file with a right header and checksum, so that its payload reaches the validation.
///
/// It fills its allocation, so that the address sanitizer sees any read past its end.
pub fn reframed(file: &[u8]) -> Vec<u8> {
    let payload = payload_of(file);
    let length = (HEADER_BYTES + payload.len() + CHECKSUM_BYTES) as u32;
    let is_joint = file.get(MAGIC.len()) == Some(&(VERSION as u8));
    let version = if is_joint { VERSION } else { FIRST_VERSION };
    let body = [&MAGIC[..], &version.to_le_bytes(), &length.to_le_bytes(), payload].concat();
    [&body[..], &checksum(&body).to_le_bytes()].concat()
}

/// A mutator for model files. Half the time it changes one part and mends that part's length.
pub fn mutate_model(file: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    match with_one_part_changed(&file[..size], seed) {
        Some(payload) if HEADER_BYTES + payload.len() + CHECKSUM_BYTES <= max_size => {
            file[HEADER_BYTES..][..payload.len()].copy_from_slice(&payload);
            HEADER_BYTES + payload.len() + CHECKSUM_BYTES
        }
        _ => fuzzer_mutate(file, size, max_size),
    }
}

/// Calls all that takes a model of one output, and checks what holds for any file that loads.
pub fn use_one_output<T: Row>(view: &Model, row: &[T], feature: usize) {
    _ = view.reasons(row, Rank::Largest, &mut [Reason::default(); 3]);
    T::slopes_and_inverse(view, row, feature);
}

/// The calls that have a form for each type of row.
pub trait Row: Input {
    /// Slopes are finite, and a solved value is no missing one.
    fn slopes_and_inverse(view: &Model, row: &[Self], feature: usize);
}

impl Row for f32 {
    fn slopes_and_inverse(view: &Model, row: &[Self], feature: usize) {
        let mut slopes = vec![Self::NAN; row.len()];
        view.slopes(row, &mut slopes).unwrap();
        assert!(slopes.iter().all(|slope| slope.is_finite()));
        let solved = view.solve(row, feature, view.score(row).unwrap());
        assert!(solved.ok().is_none_or(Self::is_finite));
    }
}

impl Row for i32 {
    fn slopes_and_inverse(view: &Model, row: &[Self], feature: usize) {
        let mut slopes = vec![Slope::default(); row.len()];
        view.slopes_int(row, &mut slopes).unwrap();
        slopes.iter().for_each(|slope| _ = slope.times(row[feature]));
        assert_ne!(view.solve_int(row, feature, view.score_int(row).unwrap()), Ok(MISSING_INT));
    }
}

fn with_one_part_changed(file: &[u8], seed: u32) -> Option<Vec<u8>> {
    const ROOM_TO_GROW: usize = 64;
    let mut payload: Payload = postcard::from_bytes(payload_of(file)).ok()?;
    let Payload { outputs, blocks, banks, curve, sections, .. } = &mut payload;
    let part = [outputs, blocks, banks, curve, sections].into_iter().nth(seed as usize % 10)?;
    let mut changed = [*part, &[0; ROOM_TO_GROW]].concat();
    let size = fuzzer_mutate(&mut changed, part.len(), part.len() + ROOM_TO_GROW);
    *part = &changed[..size];
    postcard::to_allocvec(&payload).ok()
}

fn payload_of(file: &[u8]) -> &[u8] {
    file.get(HEADER_BYTES..file.len().saturating_sub(CHECKSUM_BYTES)).unwrap_or_default()
}
