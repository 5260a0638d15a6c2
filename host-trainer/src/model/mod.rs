//! The editable model, in real numbers: what training, importing and merging produce.
//!
//! A [`Spec`] is also the JSON form, field for field.

mod arrangement;
mod check;
mod claim;
pub(crate) mod edit;
mod interval;
mod joint;
mod json;
mod max_error;
mod places;
mod seen;
mod shape;
mod task;
mod training;
pub(crate) mod unite;
mod value;

use serde::{Deserialize, Serialize};

pub(crate) use arrangement::{Arrangement, Orientation, Panels, Titles};
pub(crate) use check::{MAX_SPECIALS, SCORE_SCALES, admit, check_sizes};
pub use claim::Constraint;
pub(crate) use claim::{category_index, feature_index};
pub use interval::Interval;
pub use joint::{Joint, MAX_OUTPUTS, NamedSpec, OutputKind};
pub use max_error::{Margin, MaxError};
pub(crate) use places::{Combination, Places};
pub(crate) use seen::{Oddity, Seen};
pub use shape::Shape;
pub use task::{LEVEL_FEATURE, Loss, LossKind, Task};
pub use training::Training;
pub(crate) use value::{cell_of, interpolate, locate};

/// A model whose score is `link(output(bias + Σ lattices + Σ linear terms))`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// The inputs, in the order of a row.
    pub features: Vec<Feature>,
    /// The curves and category tables that the terms read.
    pub calibrators: Vec<Calibrator>,
    /// The interacting terms.
    #[serde(default)]
    pub lattices: Vec<Lattice>,
    /// The additive terms.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub linear: Vec<LinearTerm>,
    /// The rule of every lattice.
    #[serde(default)]
    pub interpolation: Interpolation,
    /// The constant term.
    #[serde(default)]
    pub bias: f64,
    /// What turns the raw score into the score.
    #[serde(default)]
    pub output: Output,
    /// Whether rows hold floats or scaled integers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Input,
    /// Claims beyond each feature's direction.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<Constraint>,
    /// How far the tables may break a claim on the raw score, beyond what their own rounding
    /// explains. A conversion notes here what they inherit from coarser ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The row that reasons are measured against: a category is its index, `None` is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<Vec<Option<f64>>>,
    /// What the model was trained to predict, and how.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub training: Option<Training>,
    /// The precision of the file that this model came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
    /// That file's units, which let it be rebuilt exactly. Clear them after changing a table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scales: Option<Exponents>,
}

/// One input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feature {
    /// The column that holds it.
    pub name: String,
    /// The way that the score is claimed to move as this input rises.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub monotonic: Option<Direction>,
    /// The labels of a categorical feature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub categories: Option<Vec<String>>,
    /// Numbers that stand outside the order, such as an error code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub special: Vec<f64>,
    /// For integer input: the row holds `round(value * scale)`. Knots stay in the user's units.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<f64>,
}

/// A function of one feature. Its outputs lie in `[0, 1]` if a lattice reads it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibrator {
    /// The index of the feature.
    pub feature: usize,
    /// The rising knots of a numeric feature; empty for a categorical one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<f64>,
    /// One output per knot or category.
    pub outputs: Vec<f64>,
    /// The output for a missing value or an unknown category.
    pub missing: f64,
    /// One output per special value of the feature.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub special: Vec<f64>,
}

/// An interpolated table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lattice {
    /// The calibrator of each axis.
    pub calibrators: Vec<usize>,
    /// The vertices along each axis.
    pub sizes: Vec<usize>,
    /// The value at each vertex, with the last axis fastest.
    pub values: Vec<f64>,
    /// The factor of the term.
    #[serde(default = "one")]
    pub weight: f64,
}

/// A calibrator that is added to the raw score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinearTerm {
    /// The index of the calibrator.
    pub calibrator: usize,
    /// The factor of the term.
    pub weight: f64,
}

/// The stages after the raw score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// A curve that the raw score passes through first.
    #[serde(default)]
    pub calibrator: Option<Curve>,
    /// The last step.
    #[serde(default)]
    pub link: Link,
    /// For integer input and no link: the result is `round(score * scale)`. Without it, the result
    /// has the finest power of two that fits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<f64>,
}

/// A piecewise-linear curve, flat beyond its ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Curve {
    /// The rising knots.
    pub inputs: Vec<f64>,
    /// The value at each knot.
    pub outputs: Vec<f64>,
}

/// The powers of two that one unit of a file's tables stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exponents {
    /// The exponent of the raw score.
    pub raw: i8,
    /// The exponent of the output calibrator's result, or `raw` without one.
    pub output: i8,
}

/// The way that the score moves as an input rises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// It never falls.
    Increasing,
    /// It never rises.
    Decreasing,
}

/// How a lattice blends its vertices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Interpolation {
    /// Smooth; reads every corner of a cell.
    #[default]
    Multilinear,
    /// Reads one corner more than there are axes.
    Simplex,
}

/// The last step of scoring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// The value itself.
    #[default]
    Identity,
    /// A probability.
    Logistic,
    /// A positive rate.
    Exponential,
}

/// What a row holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    /// 32-bit floats.
    #[default]
    Float,
    /// 32-bit integers; scoring then uses no floating point.
    Integer,
}

/// The width of a file's table entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub enum Precision {
    /// Small and fast.
    Bits16,
    /// For imported models and noise-free tables.
    Bits32,
}

impl Direction {
    /// The names of two lists, each with its direction.
    pub(crate) fn of_each<'a>(
        increasing: &'a [String],
        decreasing: &'a [String],
    ) -> impl Iterator<Item = (&'a String, Self)> {
        let rising = increasing.iter().map(|name| (name, Self::Increasing));
        rising.chain(decreasing.iter().map(|name| (name, Self::Decreasing)))
    }

    /// `1.0` or `-1.0`.
    pub fn sign(self) -> f64 {
        match self {
            Self::Increasing => 1.0,
            Self::Decreasing => -1.0,
        }
    }
}

impl std::fmt::Display for Direction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Increasing => "increasing",
            Self::Decreasing => "decreasing",
        })
    }
}

impl From<Precision> for u8 {
    fn from(precision: Precision) -> Self {
        match precision {
            Precision::Bits16 => 16,
            Precision::Bits32 => 32,
        }
    }
}

impl TryFrom<u8> for Precision {
    type Error = String;

    fn try_from(bits: u8) -> Result<Self, String> {
        match bits {
            16 => Ok(Self::Bits16),
            32 => Ok(Self::Bits32),
            _ => Err(format!("precision must be 16 or 32, not {bits}")),
        }
    }
}

fn one() -> f64 {
    1.0
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
