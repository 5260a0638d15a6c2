//! What the fuzz targets share.

#[cfg(feature = "trainer")]
#[path = "../../host-trainer/tests/data/readers.rs"]
pub mod readers;

use libfuzzer_sys::fuzzer_mutate;
use monolattice::format::{CHECKSUM_BYTES, HEADER_BYTES, FIRST_VERSION, MAGIC, Payload, checksum};

/// The file with a right header and checksum, so that its payload reaches the validation.
///
/// It fills its allocation, so that the address sanitizer sees any read past its end.
pub fn reframed(file: &[u8]) -> Vec<u8> {
    let payload = payload_of(file);
    let length = (HEADER_BYTES + payload.len() + CHECKSUM_BYTES) as u32;
    let body = [&MAGIC[..], &FIRST_VERSION.to_le_bytes(), &length.to_le_bytes(), payload].concat();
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
