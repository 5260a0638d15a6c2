//! Scoring.

use core::mem::MaybeUninit;

use mlat::{Model, RowError, Slots};

use crate::model::{loaded, mlat_model};
use crate::pointer::{answer, array, slots, status_of};
use crate::status::{
    MLAT_ERR_NULL, MLAT_ERR_ROW_COUNT, MLAT_ERR_ROW_LEN, Outcome, mlat_status, of_row_error,
};

/// The missing value of an integer row, as NaN is of a float row.
pub const MLAT_MISSING_INT: i32 = -2147483647 - 1;

const _: () = assert!(MLAT_MISSING_INT == mlat::MISSING_INT);

/// Scores one row. `row` holds `row_len` values in the model's order, a category as its code.
///
/// NaN, and a number that is no category's code, count as missing. A model of several outputs gives
/// `MLAT_ERR_SEVERAL_OUTPUTS`, here and wherever one output is meant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_score(
    model: Option<&mlat_model>,
    row: *const f32,
    row_len: usize,
    score_out: Option<&mut MaybeUninit<f32>>,
) -> mlat_status {
    // SAFETY: the header's contract.
    answer(score_out, || unsafe { with_row(model, row, row_len, Model::score) })
}

/// Scores `row_count` rows that lie one after another, with the bits of `mlat_model_score`.
///
/// `scores_out` has room for `row_count` scores. With no rows, both arrays may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_score_batch(
    model: Option<&mlat_model>,
    rows: *const f32,
    row_count: usize,
    row_len: usize,
    scores_out: *mut f32,
) -> mlat_status {
    status_of(|| {
        let model = loaded(model)?;
        // SAFETY: the header's contract.
        let (rows, scores) =
            unsafe { admit_batch(model, rows, row_count, row_len, scores_out, 1) }?;
        model.score_batch_into(rows, scores).map_err(of_row_error)
    })
}

/// The sum of a row's terms, before the output calibrator and the link: for a classifier, log-odds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_raw_score(
    model: Option<&mlat_model>,
    row: *const f32,
    row_len: usize,
    raw_out: Option<&mut MaybeUninit<f32>>,
) -> mlat_status {
    // SAFETY: the header's contract.
    answer(raw_out, || unsafe { with_row(model, row, row_len, Model::raw_score) })
}

/// Scores one row of a model that was exported for integer input, with no floating point.
///
/// The score is `*score_out` times two to the power of `mlat_model_score_exponent`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_score_int(
    model: Option<&mlat_model>,
    row: *const i32,
    row_len: usize,
    score_out: Option<&mut MaybeUninit<i32>>,
) -> mlat_status {
    // SAFETY: the header's contract.
    answer(score_out, || unsafe { with_row(model, row, row_len, Model::score_int) })
}

/// The raw score of an integer row, counted in `mlat_model_raw_unit`s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_raw_score_int(
    model: Option<&mlat_model>,
    row: *const i32,
    row_len: usize,
    raw_out: Option<&mut MaybeUninit<i32>>,
) -> mlat_status {
    // SAFETY: the header's contract.
    answer(raw_out, || unsafe { with_row(model, row, row_len, Model::raw_units) })
}

/// # Safety
/// As for [`array`].
#[inline(always)]
unsafe fn with_row<T, R>(
    model: Option<&mlat_model>,
    row: *const T,
    row_len: usize,
    job: impl FnOnce(&Model<'static>, &[T]) -> Result<R, RowError>,
) -> Outcome<R> {
    // SAFETY: the caller's promise.
    let (model, row) = unsafe { admit(model, row, row_len) }?;
    job(model, row).map_err(of_row_error)
}

/// A loaded model, and a row of its length.
///
/// # Safety
/// As for [`array`].
#[inline(always)]
pub(crate) unsafe fn admit<T>(
    model: Option<&mlat_model>,
    row: *const T,
    row_len: usize,
) -> Outcome<(&Model<'static>, &[T])> {
    let model = loaded(model)?;
    if row.is_null() {
        return Err(MLAT_ERR_NULL);
    }
    // Before the slice is made: a wrong length may be longer than any array.
    if row_len != model.feature_count() {
        return Err(MLAT_ERR_ROW_LEN);
    }
    // SAFETY: the caller's promise.
    Ok((model, unsafe { array(row, row_len) }?))
}

/// Rows of the model's length, and room for so many scores of each.
///
/// # Safety
/// As for [`array`] and [`slots`].
#[inline(always)]
pub(crate) unsafe fn admit_batch<'a>(
    model: &Model,
    rows: *const f32,
    row_count: usize,
    row_len: usize,
    scores_out: *mut f32,
    output_count: usize,
) -> Outcome<(&'a [f32], Slots<'a, f32>)> {
    if row_len != model.feature_count() {
        return Err(MLAT_ERR_ROW_LEN);
    }
    if row_count.saturating_mul(row_len.max(output_count)) > isize::MAX as usize / size_of::<f32>()
    {
        return Err(MLAT_ERR_ROW_COUNT);
    }
    // SAFETY: the caller's promise.
    unsafe { Ok((array(rows, row_count * row_len)?, slots(scores_out, row_count * output_count)?)) }
}
