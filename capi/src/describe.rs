//! What a model says about itself.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use core::ptr::null;

use mlat::Model;
use mlat::format::InputType;

use crate::model::{loaded, mlat_model};
use crate::pointer::{answer, text};
use crate::status::{MLAT_ERR_NOT_FOUND, MLAT_ERR_NOT_STORED, Outcome, mlat_status};

/// Two hashes that a stripped file keeps too.
#[repr(C)]
pub struct mlat_identity {
    /// Of everything that decides a score.
    pub id: u64,
    /// Of the input type, each feature's name, categories and scale, in order, and the unit of an
    /// integer result. Code that is right for one model is right for any with the same schema.
    pub schema: u64,
}

/// The number of values in a row, or 0 if no model is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_feature_count(model: Option<&mlat_model>) -> usize {
    loaded(model).map_or(0, Model::feature_count)
}

/// The length of the model's file, without anything that followed it, or 0 if no model is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_file_size(model: Option<&mlat_model>) -> usize {
    loaded(model).map_or(0, |model| model.bytes().len())
}

/// Whether a model is loaded that takes integer rows, through the `_int` functions.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_takes_integers(model: Option<&mlat_model>) -> bool {
    loaded(model).is_ok_and(|model| model.input_type() == InputType::Integer)
}

/// The power of two that one unit of `mlat_model_score_int` is worth, or 0 if no model is loaded.
///
/// Several targets each have their own, so it is `MLAT_MISSING_INT` for them: ask each view.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_score_exponent(model: Option<&mlat_model>) -> i32 {
    loaded(model).map_or(0, Model::score_exponent)
}

/// What one unit of a reason's effect or of an integer raw score is worth, or 0 if no model is loaded.
///
/// Several targets each have their own, so it is NaN for them: ask each view.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_raw_unit(model: Option<&mlat_model>) -> f32 {
    loaded(model).map_or(0.0, Model::raw_unit)
}

/// The model's ID and the hash of its input schema.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_identity(
    model: Option<&mlat_model>,
    identity_out: Option<&mut MaybeUninit<mlat_identity>>,
) -> mlat_status {
    answer(identity_out, || {
        let identity = loaded(model)?.identity().ok_or(MLAT_ERR_NOT_STORED)?;
        Ok(mlat_identity { id: identity.id, schema: identity.schema })
    })
}

/// A feature's name, inside the model's bytes. NULL if there is none, as in a stripped file.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_feature_name(
    model: Option<&mlat_model>,
    feature: usize,
) -> *const c_char {
    let name = loaded(model).ok().and_then(|model| model.feature_names().nth(feature));
    name.map_or(null(), CStr::as_ptr)
}

/// The label of a feature's category, inside the model's bytes. NULL if there is none.
///
/// Codes count from 0, so the first NULL ends the list.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_category_name(
    model: Option<&mlat_model>,
    feature: usize,
    code: usize,
) -> *const c_char {
    let name = loaded(model).ok().and_then(|model| model.category_names(feature).nth(code));
    name.map_or(null(), CStr::as_ptr)
}

/// The place in a row of the feature with exactly this name.
///
/// It searches the names one by one, so look each up once. A stripped file gives `MLAT_ERR_NOT_STORED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_feature_index(
    model: Option<&mlat_model>,
    name: *const c_char,
    feature_out: Option<&mut MaybeUninit<usize>>,
) -> mlat_status {
    answer(feature_out, || {
        // SAFETY: the header's contract.
        let name = unsafe { text(name) }?;
        named(model)?.feature_index(name).ok_or(MLAT_ERR_NOT_FOUND)
    })
}

/// The value that a row holds for the category with this label.
///
/// A label that is not spelt exactly as any category takes the first that differs from it only in
/// ASCII case, in ASCII white space around either, or as `7.0` does from `7`. `monolattice score` does
/// the same. Any other label gives `MLAT_ERR_NOT_FOUND`: put a missing value in the row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_category_code(
    model: Option<&mlat_model>,
    feature: usize,
    label: *const c_char,
    code_out: Option<&mut MaybeUninit<usize>>,
) -> mlat_status {
    answer(code_out, || {
        // SAFETY: the header's contract.
        let label = unsafe { text(label) }?;
        named(model)?.category_code(feature, label).ok_or(MLAT_ERR_NOT_FOUND)
    })
}

fn named(model: Option<&mlat_model>) -> Outcome<&Model<'static>> {
    let model = loaded(model)?;
    model.feature_names().next().map(|_| model).ok_or(MLAT_ERR_NOT_STORED)
}
