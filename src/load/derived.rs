//! Decodes the payload with postcard's derived decoder, wherever flash is not counted.

use postcard::take_from_bytes;

use super::start;
use crate::format::{CHECKSUM_BYTES, HEADER_BYTES, Payload, Settings};
use crate::{LoadError, Part};

/// The payload of a framed file.
pub(crate) fn decode(file: &[u8]) -> Result<Payload<'_>, LoadError> {
    let body = file.get(HEADER_BYTES..).unwrap_or_default();
    match take_from_bytes::<Payload>(body) {
        Ok((payload, rest)) if rest.len() == CHECKSUM_BYTES && has_u32_lengths(body, &payload) => {
            Ok(payload)
        }
        _ => Err(LoadError::Malformed(Part::Payload)),
    }
}

/// Postcard reads a length as a `usize`, so a 64-bit CPU would take one that is padded past five
/// bytes. A file that loads on a host must also load on the device.
fn has_u32_lengths(body: &[u8], payload: &Payload) -> bool {
    let after = |part: &[u8]| body.get(start(body, part) + part.len()..).unwrap_or_default();
    take_from_bytes::<Settings>(after(payload.curve)).is_ok_and(|(_, sections)| {
        [body, after(payload.outputs), after(payload.blocks), after(payload.banks), sections]
            .into_iter()
            .all(|string| take_from_bytes::<u32>(string).is_ok())
    })
}
