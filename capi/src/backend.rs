//! The instruction set that scores float rows.

use core::ffi::c_char;

use mlat::Backend;

use crate::model::{loaded, mlat_model, store};
use crate::pointer::{status_of, text};
use crate::status::{MLAT_ERR_ARGUMENT, MLAT_ERR_BACKEND, MLAT_ERR_NULL, mlat_status};

/// The back end that scores float rows: "scalar", "avx2", "avx512", "neon" or "simd128".
///
/// Loading picks the fastest that the CPU has. NULL if no model is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_backend(model: Option<&mlat_model>) -> *const c_char {
    loaded(model).map_or(core::ptr::null(), |model| model.backend().name().as_ptr())
}

/// Makes a model use the back end with this name. Its scores do not change.
///
/// It writes to `*model`, so no other thread may be using that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_set_backend(
    model: Option<&mut mlat_model>,
    name: *const c_char,
) -> mlat_status {
    status_of(|| {
        let place = model.ok_or(MLAT_ERR_NULL)?;
        // SAFETY: the header's contract.
        let name = unsafe { text(name) }?;
        let backend = Backend::ALL.into_iter().find(|each| each.name().to_bytes() == name);
        let model = loaded(Some(place))?.with_backend(backend.ok_or(MLAT_ERR_ARGUMENT)?);
        // SAFETY: the place is a unique reference.
        unsafe { store(place, model.ok_or(MLAT_ERR_BACKEND)?) };
        Ok(())
    })
}
