//! The slopes of a score, and its inverse.

use core::mem::{MaybeUninit, offset_of};

use mlat::Slope;

use crate::model::mlat_model;
use crate::pointer::{answer, slots, status_of};
use crate::score::admit;
use crate::status::{mlat_status, of_row_error, of_solve_error};

/// A slope of an integer model: the result changes by `mantissa * 2^exponent` for each count of the
/// feature. The mantissa has the slope's sign, and is 0 only for a slope of zero.
#[repr(C)]
pub struct mlat_slope {
    /// The slope's sign and leading bits.
    pub mantissa: i32,
    /// The power of two that one unit of the mantissa is worth.
    pub exponent: i32,
}

// The core writes straight into the caller's array.
const _: () = {
    assert!(size_of::<mlat_slope>() == size_of::<Slope>());
    assert!(offset_of!(mlat_slope, mantissa) == offset_of!(Slope, mantissa));
    assert!(offset_of!(mlat_slope, exponent) == offset_of!(Slope, exponent));
};

/// Writes the change of the score per unit of each feature. `slopes_out` has room for `row_len` slopes.
///
/// Where the score bends, a slope is the one that holds as its feature rises. At the feature's last
/// knot, it is the one that holds just below. It is 0 beyond the knots, and for a category, a special
/// value or a missing value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_slopes(
    model: Option<&mlat_model>,
    row: *const f32,
    row_len: usize,
    slopes_out: *mut f32,
) -> mlat_status {
    status_of(|| {
        // SAFETY: the header's contract.
        let (model, row) = unsafe { admit(model, row, row_len) }?;
        // SAFETY: the header's contract.
        model.slopes_into(row, unsafe { slots(slopes_out, row_len) }?).map_err(of_row_error)
    })
}

/// As `mlat_model_slopes`, for the result of `mlat_model_score_int` and with no floating point.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_slopes_int(
    model: Option<&mlat_model>,
    row: *const i32,
    row_len: usize,
    slopes_out: *mut mlat_slope,
) -> mlat_status {
    status_of(|| {
        // SAFETY: the header's contract.
        let (model, row) = unsafe { admit(model, row, row_len) }?;
        // SAFETY: the header's contract, and the two types have one layout.
        let slopes = unsafe { slots(slopes_out.cast::<Slope>(), row_len) }?;
        model.slopes_int_into(row, slopes).map_err(of_row_error)
    })
}

/// The change of an integer result over `step` counts at this slope, rounded, and limited to
/// `INT32_MAX` either way. A step of 65536 gives the slope with 16 fraction bits.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_slope_times(slope: mlat_slope, step: i32) -> i32 {
    Slope { mantissa: slope.mantissa, exponent: slope.exponent }.times(step)
}

/// The least value of a feature, within its knots, at which the score reaches `wanted`.
///
/// If the score is higher at the last knot than at the first, it reaches `wanted` by being at least
/// that, and otherwise by being at most that. If no value does, the status is `MLAT_ERR_OUT_OF_REACH`.
/// The caller vouches that the feature is monotone. Special values are skipped, and the row's own
/// value of the feature is ignored. It takes at most 34 scores.
///
/// A feature past the row's end gives `MLAT_ERR_NOT_FOUND`, and a missing `wanted` `MLAT_ERR_ARGUMENT`.
/// A categorical or unread feature, and a view of an unordered class, give `MLAT_ERR_NO_INVERSE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_solve(
    model: Option<&mlat_model>,
    row: *const f32,
    row_len: usize,
    feature: usize,
    wanted: f32,
    value_out: Option<&mut MaybeUninit<f32>>,
) -> mlat_status {
    answer(value_out, || {
        // SAFETY: the header's contract.
        let (model, row) = unsafe { admit(model, row, row_len) }?;
        model.solve(row, feature, wanted).map_err(of_solve_error)
    })
}

/// As `mlat_model_solve`, for a result of `mlat_model_score_int` and with no floating point.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mlat_model_solve_int(
    model: Option<&mlat_model>,
    row: *const i32,
    row_len: usize,
    feature: usize,
    wanted: i32,
    value_out: Option<&mut MaybeUninit<i32>>,
) -> mlat_status {
    answer(value_out, || {
        // SAFETY: the header's contract.
        let (model, row) = unsafe { admit(model, row, row_len) }?;
        model.solve_int(row, feature, wanted).map_err(of_solve_error)
    })
}
