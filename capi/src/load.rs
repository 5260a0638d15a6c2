//! Loading, and the numbers behind a refusal.

use core::mem::MaybeUninit;

use mlat::{LoadError, Model};

use crate::model::{mlat_model, store};
use crate::pointer::{array, status_of};
use crate::status::{MLAT_ERR_NULL, Outcome, mlat_status, of_load_error};

/// The two numbers behind a refusal to load. Both are 0 where there are none.
#[repr(C)]
pub struct mlat_mismatch {
    /// The file's version, the length that was given, or how much the model has of something.
    pub found: usize,
    /// The newest version that this library reads, the file's own length, or this build's limit.
    pub expected: usize,
}

/// Checks the model file in `bytes`, which may lie at any address, and makes `*model` a view of it.
///
/// Nothing is copied. On failure `*model` is untouched, so a model that it held is still usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_load(
    model: Option<&mut MaybeUninit<mlat_model>>,
    bytes: *const u8,
    len: usize,
) -> mlat_status {
    // SAFETY: the header's contract.
    status_of(|| load(model, unsafe { file(bytes, len) }?, Model::load))
}

/// As `mlat_model_load`, but anything may follow the file, as in a padded page of flash.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_load_prefix(
    model: Option<&mut MaybeUninit<mlat_model>>,
    bytes: *const u8,
    len: usize,
) -> mlat_status {
    // SAFETY: the header's contract.
    status_of(|| load(model, unsafe { file(bytes, len) }?, Model::load_prefix))
}

/// The numbers behind the status that `mlat_model_load` gives for these bytes.
///
/// For `MLAT_ERR_VERSION`, say, they are the file's version and the newest that this library reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_file_mismatch(bytes: *const u8, len: usize) -> mlat_mismatch {
    // SAFETY: the header's contract.
    let (found, expected) = match unsafe { file(bytes, len) }.map(Model::load) {
        Ok(Err(LoadError::Version { found, newest })) => (found.into(), newest.into()),
        Ok(Err(
            LoadError::Truncated { expected, found } | LoadError::TrailingBytes { expected, found },
        )) => (found, expected),
        Ok(Err(LoadError::Capacity { of, needed })) => (needed, of.limit()),
        _ => (0, 0),
    };
    mlat_mismatch { found, expected }
}

/// # Safety
/// As for [`array`], for as long as the model is used.
#[inline(always)]
unsafe fn file(bytes: *const u8, len: usize) -> Outcome<&'static [u8]> {
    // SAFETY: the caller's promise.
    if bytes.is_null() { Err(MLAT_ERR_NULL) } else { unsafe { array(bytes, len) } }
}

#[inline(always)]
fn load(
    place: Option<&mut MaybeUninit<mlat_model>>,
    bytes: &'static [u8],
    loader: impl FnOnce(&'static [u8]) -> Result<Model<'static>, LoadError>,
) -> Outcome<()> {
    let (place, model) = (place.ok_or(MLAT_ERR_NULL)?, loader(bytes).map_err(of_load_error)?);
    // SAFETY: the place is a unique reference.
    unsafe { store(place.as_mut_ptr(), model) };
    Ok(())
}
