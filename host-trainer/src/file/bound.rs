//! Worst-case bounds on what rounding does to a score.

use itertools::Itertools;
use monolattice::format::Precision;

use super::ModelFile;
use crate::model::{Interpolation, Interval, Link, Shape};

/// The relative error of one operation on 32-bit floats.
pub(super) const FLOAT_ROUNDING: f64 = f32::EPSILON as f64 / 2.0;
/// The relative error of a link's power of two, and of the float operations after it.
const LINK_ROUNDING: f64 = 4e-7;

/// The most that a file's results differ from those of the model that it was built from.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Bound {
    /// In the raw score.
    pub raw: f64,
    /// In the score.
    pub score: f64,
}

/// What one step of a file's tables stands for, at most.
#[derive(Clone, Copy, Default)]
pub(crate) struct Resolution {
    pub raw: f64,
    pub calibrator: f64,
}

impl Resolution {
    pub fn of(file: &ModelFile) -> Self {
        let bits = file.stored().settings.precision.cell_bits(2) as i32;
        // An axis of one cell has the fewest steps.
        Self { raw: file.stored().raw_unit(), calibrator: libm::ldexp(1.0, -bits) }
    }

    pub fn coarser(self, other: Self) -> Self {
        Self { raw: self.raw.max(other.raw), calibrator: self.calibrator.max(other.calibrator) }
    }
}

/// What blending adds to the error of a stored curve, in its own units.
pub(super) fn blend_error(outputs: &[i32], precision: Precision) -> f64 {
    let steepest =
        outputs.iter().tuple_windows().map(|(low, high)| high.abs_diff(*low)).max().unwrap_or(0);
    let fraction_error =
        libm::ldexp(1.0, -(precision.fraction_bits() as i32)) + 3.0 * FLOAT_ROUNDING;
    if steepest == 0 { 0.0 } else { 0.5 + f64::from(steepest) * fraction_error }
}

/// What interpolating adds to the error of a lattice's values, given that of each axis in cells.
pub(super) fn lattice_error(
    values: &[i32],
    shape: Shape,
    axis_errors: &[f64],
    rule: Interpolation,
) -> f64 {
    let steepest = |axis| {
        shape.edges(axis).map(|(low, high)| values[high].abs_diff(values[low])).max().unwrap_or(0)
    };
    let roundings = if rule == Interpolation::Simplex { 1 } else { axis_errors.len() };
    let moved: f64 =
        axis_errors.iter().enumerate().map(|(axis, error)| error * f64::from(steepest(axis))).sum();
    moved + 0.5 * roundings as f64
}

/// The error of the score, given that of the value which the link reads and that value's range.
pub(super) fn through_link(link: Link, error: f64, range: Interval) -> f64 {
    match link {
        Link::Identity => error + range.magnitude() * FLOAT_ROUNDING,
        Link::Logistic => (error / 4.0 + LINK_ROUNDING).min(1.0),
        Link::Exponential => libm::exp(range.high) * (libm::expm1(error) + LINK_ROUNDING),
    }
}
