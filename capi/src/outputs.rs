//! Models of several outputs.

use core::ffi::{CStr, c_char};
use core::ptr::null;

use mlat::format::OutputKind;
use mlat::{Input, Model};

use crate::model::{loaded, mlat_model, store};
use crate::pointer::{slots, status_of};
use crate::score::{admit, admit_batch};
use crate::status::{
    MLAT_ERR_NOT_FOUND, MLAT_ERR_NULL, MLAT_ERR_OUTPUT_COUNT, Outcome, mlat_status, of_row_error,
};

/// How the outputs of a model belong together: one of the `MLAT_OUTPUTS_` constants.
pub type mlat_output_kind = i32;
/// Each is a value of its own. A file of one output has this kind.
pub const MLAT_OUTPUTS_TARGETS: mlat_output_kind = 0;
/// They are the probabilities of classes, and sum to one.
pub const MLAT_OUTPUTS_CLASSES: mlat_output_kind = 1;
/// The same, for classes that have an order.
pub const MLAT_OUTPUTS_ORDERED_CLASSES: mlat_output_kind = 2;

const _: () = {
    assert!(MLAT_OUTPUTS_TARGETS == OutputKind::Targets as i32);
    assert!(MLAT_OUTPUTS_CLASSES == OutputKind::Classes as i32);
    assert!(MLAT_OUTPUTS_ORDERED_CLASSES == OutputKind::OrderedClasses as i32);
};

/// The number of outputs, from 1 to 255, or 0 if no model is loaded. A view has one.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_output_count(model: Option<&mlat_model>) -> usize {
    loaded(model).map_or(0, Model::output_count)
}

/// How the outputs of the model's file belong together, or 0 if no model is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_output_kind(model: Option<&mlat_model>) -> mlat_output_kind {
    loaded(model).map_or(0, |model| model.output_kind() as mlat_output_kind)
}

/// The name of a target or the label of a class, inside the model's bytes.
///
/// NULL if there is none, as in a stripped file or a file of one output.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_model_output_name(
    model: Option<&mlat_model>,
    output: usize,
) -> *const c_char {
    let name = loaded(model).ok().and_then(|model| model.output_name(output));
    name.map_or(null(), CStr::as_ptr)
}

/// Makes `*view_out` a view of one output, which is a model of its own. It may be `model` itself.
///
/// Its score is the target's value, the class's probability, or the chance of that ordered class or
/// a later one. It needs the file's bytes, but not `*model`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_output(
    model: *const mlat_model,
    output: usize,
    view_out: *mut mlat_model,
) -> mlat_status {
    status_of(|| {
        if view_out.is_null() {
            return Err(MLAT_ERR_NULL);
        }
        // SAFETY: the header's contract. The reference ends before the view is stored.
        let view = loaded(unsafe { model.as_ref() })?.output(output).ok_or(MLAT_ERR_NOT_FOUND)?;
        // SAFETY: the header's contract.
        unsafe { store(view_out, view) };
        Ok(())
    })
}

/// Writes the score of each output for one row: a target's value, or a class's probability.
///
/// `output_count` must be the model's number of outputs, which may be 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_score_outputs(
    model: Option<&mlat_model>,
    row: *const f32,
    row_len: usize,
    scores_out: *mut f32,
    output_count: usize,
) -> mlat_status {
    // SAFETY: the header's contract.
    unsafe { score_outputs(model, row, row_len, scores_out, output_count) }
}

/// As `mlat_model_score_outputs`, for an integer row and with no floating point.
///
/// A probability counts in units of 2^-30. A target counts in the `mlat_model_score_exponent` of
/// its own view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_score_outputs_int(
    model: Option<&mlat_model>,
    row: *const i32,
    row_len: usize,
    scores_out: *mut i32,
    output_count: usize,
) -> mlat_status {
    // SAFETY: the header's contract.
    unsafe { score_outputs(model, row, row_len, scores_out, output_count) }
}

/// Scores `row_count` rows that lie one after another, with the bits of `mlat_model_score_outputs`.
///
/// `scores_out` has room for `row_count * output_count` scores, and gets the outputs of one row after
/// another. With no rows, both arrays may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_score_outputs_batch(
    model: Option<&mlat_model>,
    rows: *const f32,
    row_count: usize,
    row_len: usize,
    scores_out: *mut f32,
    output_count: usize,
) -> mlat_status {
    status_of(|| {
        let model = loaded(model)?;
        admit_outputs(model, output_count)?;
        // SAFETY: the header's contract.
        let (rows, scores) =
            unsafe { admit_batch(model, rows, row_count, row_len, scores_out, output_count) }?;
        model.score_outputs_batch_into(rows, scores).map_err(of_row_error)
    })
}

/// # Safety
/// That of [`mlat_model_score_outputs`].
#[inline(always)]
unsafe fn score_outputs<T: Input>(
    model: Option<&mlat_model>,
    row: *const T,
    row_len: usize,
    scores_out: *mut T,
    output_count: usize,
) -> mlat_status {
    status_of(|| {
        // SAFETY: the caller's promise.
        let (model, row) = unsafe { admit(model, row, row_len) }?;
        admit_outputs(model, output_count)?;
        // SAFETY: the caller's promise.
        let scores = unsafe { slots(scores_out, output_count) }?;
        model.score_outputs_into(row, scores).map_err(of_row_error)
    })
}

/// Before a slice is made: a wrong count may be longer than any array.
#[inline(always)]
fn admit_outputs(model: &Model, output_count: usize) -> Outcome<()> {
    if output_count == model.output_count() { Ok(()) } else { Err(MLAT_ERR_OUTPUT_COUNT) }
}
