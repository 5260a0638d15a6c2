//! The values that options take, and how they are spelled.

use std::str::FromStr;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::model::MaxError;

/// Reads a list, a single value, or a table, whose entries count as `KEY=VALUE`.
pub(super) fn one_or_more<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    source: D,
) -> Result<Vec<T>, D::Error> {
    let entry = |(key, value): (String, Value)| Value::from(format!("{key}={}", spelling(&value)));
    let values = match Value::deserialize(source)? {
        Value::Null => Vec::new(),
        Value::Array(values) => values,
        Value::Object(table) => table.into_iter().map(entry).collect(),
        value => vec![value],
    };
    values.into_iter().map(|value| T::deserialize(value).map_err(D::Error::custom)).collect()
}

fn spelling(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// A tolerance for one target, spelled `TARGET=E`, or for all that have none of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct AllowedError {
    /// The target, if it is for one.
    pub target: Option<String>,
    /// The error that a row may have.
    pub limit: MaxError,
}

impl From<MaxError> for AllowedError {
    fn from(limit: MaxError) -> Self {
        Self { target: None, limit }
    }
}

impl FromStr for AllowedError {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (target, limit) = text.rsplit_once('=').unzip();
        Ok(Self {
            target: target.map(|it| it.trim().into()),
            limit: limit.unwrap_or(text).parse()?,
        })
    }
}

impl TryFrom<Value> for AllowedError {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        spelling(&value).parse()
    }
}

impl From<AllowedError> for String {
    fn from(AllowedError { target, limit }: AllowedError) -> Self {
        target.map_or_else(|| limit.to_string(), |target| format!("{target}={limit}"))
    }
}

/// How the lattices and their features are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Structure {
    /// From the data, along with the size
    #[default]
    Auto,
    /// Features that interact share a lattice
    Crystals,
    /// Random tiny lattices
    Rtl,
    /// One lattice over all features
    Single,
    /// A curve for each feature, and no lattices
    Additive,
}

/// Whether lattices share calibrators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Sharing {
    /// More accurate
    #[default]
    Separate,
    /// Smaller, and the lattices can be merged into one
    Shared,
}

/// A named mix of the built-in penalties and noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SmoothingLevel {
    /// Only the regularisers that you ask for
    None,
    /// Weak penalties
    Light,
    /// Rows do without some lattices
    Dropout,
    /// As dropout, with noise on the lattices' inputs
    Noisy,
    /// Strong penalties
    Heavy,
}

/// The way that the score may move as a feature rises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Monotonic {
    /// Either way.
    #[default]
    None,
    /// It never falls.
    Increasing,
    /// It never rises.
    Decreasing,
}

/// The knots of one feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number of knots, or a list of them")]
pub enum Knots {
    /// At most so many, placed by the data.
    Count(usize),
    /// Exactly these.
    At(Vec<f64>),
}

/// Some features: `A,B` on the command line, and a list elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Names(pub Vec<String>);

impl From<&str> for Names {
    fn from(text: &str) -> Self {
        Self(text.split(',').map(String::from).collect())
    }
}

/// A number that stands outside a feature's order, spelled `FEATURE=VALUE`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Special {
    /// The feature's column.
    pub feature: String,
    /// The number.
    pub value: f64,
}

impl FromStr for Special {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.rsplit_once('=');
        let parsed = parts.and_then(|(feature, value)| Some((feature, value.trim().parse().ok()?)));
        let (feature, value) =
            parsed.ok_or(format!("`{text}` is not of the form FEATURE=NUMBER; name the feature again for each value, as in a=-2,a=-1"))?;
        Ok(Self { feature: feature.to_owned(), value })
    }
}

impl TryFrom<String> for Special {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Special> for String {
    fn from(special: Special) -> Self {
        format!("{}={}", special.feature, special.value)
    }
}

/// The values of a feature that a model is to cover, spelled `FEATURE=LOW:HIGH`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Range {
    /// The feature's column.
    pub feature: String,
    /// The least value.
    pub low: f64,
    /// The greatest value.
    pub high: f64,
}

impl FromStr for Range {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.rsplit_once('=').and_then(|(feature, ends)| {
            let (low, high) = ends.split_once(':')?;
            let (low, high) = (low.trim().parse().ok()?, high.trim().parse().ok()?);
            Some(Self { feature: feature.to_owned(), low, high })
        });
        parsed.ok_or(format!("`{text}` is not of the form FEATURE=LOW:HIGH"))
    }
}

impl TryFrom<String> for Range {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Range> for String {
    fn from(Range { feature, low, high }: Range) -> Self {
        format!("{feature}={low}:{high}")
    }
}

/// The strength of a regulariser, which adds `l1·Σ|r| + l2·Σr²` to the mean loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StrengthForm")]
pub struct Strength {
    /// The factor of the absolute values.
    pub l1: f32,
    /// The factor of the squares.
    pub l2: f32,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a number, or a table of l1 and l2")]
enum StrengthForm {
    Squares(f32),
    Both { l1: Option<f32>, l2: Option<f32> },
}

impl From<StrengthForm> for Strength {
    fn from(form: StrengthForm) -> Self {
        match form {
            StrengthForm::Squares(l2) => Self { l1: 0.0, l2 },
            StrengthForm::Both { l1, l2 } => Self { l1: l1.unwrap_or(0.0), l2: l2.unwrap_or(0.0) },
        }
    }
}

impl FromStr for Strength {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut strength = Self::default();
        for part in text.split(',') {
            let (key, number) = part.split_once('=').unwrap_or(("l2", part));
            match (key.trim(), number.trim().parse()) {
                ("l1", Ok(number)) => strength.l1 = number,
                ("l2", Ok(number)) => strength.l2 = number,
                _ => return Err(format!("`{text}` is neither a number nor of the form l1=A,l2=B")),
            }
        }
        Ok(strength)
    }
}
