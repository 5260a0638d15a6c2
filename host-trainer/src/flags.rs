//! How flags and configs spell the model's choices and constraints, for the commands that share them.

use clap::builder::PossibleValue;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::{ensure, invalid};
use crate::file::{JointFile, ModelFile};
use crate::model::{Constraint, Direction, Interpolation, LossKind, Precision};
pub use crate::wording::feature_and_output;
use crate::wording::list;

/// Gives each variant its word on the command line, and its help.
macro_rules! choices {
    ($type:ty { $($variant:ident = $word:literal: $help:literal,)* }) => {
        impl clap::ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self { $(Self::$variant => PossibleValue::new($word).help($help)),* })
            }
        }
    };
}

choices!(Precision {
    Bits16 = "16": "Small and fast",
    Bits32 = "32": "For imported models and noise-free tables",
});
choices!(Interpolation {
    Multilinear = "multilinear": "Smooth; reads every corner of a cell",
    Simplex = "simplex": "Reads one corner more than there are axes",
});
choices!(LossKind {
    Logistic = "logistic": "The probability of the positive label",
    Squared = "squared": "The mean",
    Huber = "huber": "A mean that outliers barely move",
    Poisson = "poisson": "The rate of a count",
    Quantile = "quantile": "One or more quantiles",
    Ranking = "ranking": "The order of the rows within each group",
    Softmax = "softmax": "The probability of each class",
    Ordinal = "ordinal": "The same for classes that have an order",
});

/// The flag that picks one output of a model.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct OutputFlag {
    /// Use only this output: a target's name, or a class's label
    #[arg(long = "for", id = "for", value_name = "NAME", allow_negative_numbers = true)]
    pub name: Option<String>,
}

impl OutputFlag {
    /// The index of the output that the flag names, if it was given.
    pub fn index(&self, file: &JointFile) -> Result<Option<usize>> {
        self.name.as_deref().map(|name| file.find(name)).transpose()
    }

    /// The output that the flag names, or else the only one.
    pub fn one<'a>(&self, file: &'a JointFile) -> Result<&'a ModelFile> {
        let named = self.index(file)?.map(|index| &file.outputs()[index]);
        named.or(file.only()).ok_or_else(|| {
            let names = list(file.names().iter().map(String::as_str));
            invalid!("the model has several outputs, so choose one with `--for`: {names}")
        })
    }
}

/// Flags that each state a [`Constraint`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Shapes")]
pub struct ShapeFlags {
    /// The score is never below this
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
    min_score: Option<f64>,
    /// The score is never above this
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
    max_score: Option<f64>,
    /// The score never falls along these categories, as in grade=low,mid,high
    #[arg(long, value_name = "F=A,B,...")]
    order: Vec<String>,
    /// The score rises and then falls in these features; F=X fixes where it turns
    #[arg(long, value_name = "F[=X]", value_delimiter = ',')]
    peak: Vec<String>,
    /// The score falls and then rises in these features; F=X fixes where it turns
    #[arg(long, value_name = "F[=X]", value_delimiter = ',')]
    valley: Vec<String>,
    /// The raw score's slope never falls in these features
    #[arg(long, value_name = "F", value_delimiter = ',')]
    convex: Vec<String>,
    /// The raw score's slope never rises in these features: diminishing returns
    #[arg(long, value_name = "F", value_delimiter = ',')]
    concave: Vec<String>,
    /// Monotone F counts for more as G rises, or with F:-G as G falls
    #[arg(long, value_name = "F:G", value_delimiter = ',')]
    edgeworth: Vec<String>,
    /// The range of scores over monotone F widens as G rises, or with F:-G as G falls
    #[arg(long, value_name = "F:G", value_delimiter = ',')]
    trapezoid: Vec<String>,
    /// From end to end, monotone F moves the raw score at least as much as monotone G
    #[arg(long, value_name = "F:G", value_delimiter = ',')]
    dominates: Vec<String>,
    /// These monotone features reach both ends of their lattice axes
    #[arg(long, value_name = "F", value_delimiter = ',')]
    clamped: Vec<String>,
}

impl ShapeFlags {
    /// The constraints that the flags state.
    pub fn constraints(&self) -> Result<Vec<Constraint>> {
        let is_finite = self.min_score.iter().chain(&self.max_score).all(|bound| bound.is_finite());
        ensure!(is_finite, "`min-score` and `max-score` must be finite");
        let mut all = Vec::new();
        if self.min_score.or(self.max_score).is_some() {
            all.push(Constraint::Bounds { min: self.min_score, max: self.max_score });
        }
        for text in &self.order {
            let (feature, labels) = split(text, '=', "--order FEATURE=LOW,HIGH")?;
            let order = labels.split(',').map(|label| label.trim().to_owned()).collect();
            all.push(Constraint::CategoryOrder { feature, order });
        }
        for text in &self.peak {
            all.push(turn(text).map(|(feature, at)| Constraint::Peak { feature, at })?);
        }
        for text in &self.valley {
            all.push(turn(text).map(|(feature, at)| Constraint::Valley { feature, at })?);
        }
        all.extend(names(&self.convex).map(|feature| Constraint::Convex { feature }));
        all.extend(names(&self.concave).map(|feature| Constraint::Concave { feature }));
        for text in &self.edgeworth {
            let (feature, given, direction) = trust(text, "--edgeworth FEATURE:GIVEN")?;
            all.push(Constraint::Edgeworth { feature, given, direction });
        }
        for text in &self.trapezoid {
            let (feature, given, direction) = trust(text, "--trapezoid FEATURE:GIVEN")?;
            all.push(Constraint::Trapezoid { feature, given, direction });
        }
        for text in &self.dominates {
            let (feature, over) = split(text, ':', "--dominates STRONG:WEAK")?;
            all.push(Constraint::RangeDominance { feature, over });
        }
        all.extend(names(&self.clamped).map(|feature| Constraint::Clamped { feature }));
        Ok(all)
    }
}

fn names(texts: &[String]) -> impl Iterator<Item = String> {
    texts.iter().map(|text| text.trim().to_owned())
}

fn split(text: &str, separator: char, form: &str) -> Result<(String, String)> {
    let (left, right) =
        text.split_once(separator).ok_or_else(|| invalid!("`{text}` is not of the form {form}"))?;
    Ok((left.trim().to_owned(), right.trim().to_owned()))
}

fn turn(text: &str) -> Result<(String, Option<f64>)> {
    let Some((feature, at)) = text.rsplit_once('=') else {
        return Ok((text.trim().to_owned(), None));
    };
    let at = at.trim().parse().map_err(|_| invalid!("in `{text}`, `{at}` is not a number"))?;
    Ok((feature.trim().to_owned(), Some(at)))
}

fn trust(text: &str, form: &str) -> Result<(String, String, Direction)> {
    let (feature, given) = split(text, ':', form)?;
    Ok(match given.strip_prefix('-') {
        Some(given) => (feature, given.to_owned(), Direction::Decreasing),
        None => (feature, given, Direction::Increasing),
    })
}
