//! What verifying a model finds, as data and as text.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::Sensitivity;
use super::search::exact_raw_score;
use crate::file::ModelFile;
use crate::io::csv_text;
use crate::model::{Interval, Spec};
use crate::wording::{brief_limit, exact, printable, shortest};

pub(super) const LARGEST: &str = "Largest change";

/// The verdict on each claim, and the limits that hold for every row.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    /// The declared claims, then the others that were asked about.
    pub findings: Vec<Finding>,
    /// No row's score lies outside this.
    pub score_range: Interval,
    /// Nor does its raw score lie outside this.
    pub raw_range: Interval,
    /// The most that the scorer's rounding can move a raw score.
    pub raw_rounding: f64,
    /// How far each feature can move the score.
    pub sensitivities: Vec<Sensitivity>,
}

/// The verdict on one claim.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The output that it is about, if that is one of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The claim, in words.
    pub claim: String,
    /// Whether the model itself makes it.
    pub declared: bool,
    /// Whether it holds.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The values that it says nothing about, besides missing ones.
    pub exceptions: Vec<Exception>,
}

/// A special value, which stands outside the order of its feature's other values.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Exception {
    /// The feature.
    pub feature: String,
    /// The value.
    pub value: f64,
}

impl Exception {
    pub(super) fn all(spec: &Spec, features: &[usize]) -> Vec<Self> {
        let features = features.iter().map(|&index| &spec.features[index]);
        let specials =
            features.flat_map(|each| each.special.iter().map(move |&value| (each, value)));
        specials
            .map(|(each, value)| Self { feature: each.name.clone(), value: shortest(value) })
            .collect()
    }
}

impl Finding {
    /// Its exceptions in words, if it has any.
    pub fn excepted(&self) -> Option<String> {
        let of_one = self.exceptions.chunk_by(|a, b| a.feature == b.feature).map(|all| {
            format!(
                "{} is {}",
                all[0].feature,
                all.iter().map(|each| exact(each.value)).join(" or ")
            )
        });
        let words = of_one.format(", or ");
        (!self.exceptions.is_empty())
            .then(|| format!("except where {words}: a special value stands outside the order"))
    }
}

/// Whether a claim holds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    /// It holds for every row.
    Proved {
        /// The heart of the proof.
        reason: String,
        /// The most that rounding can break it by, in units of the raw score; 0 for not one bit.
        tolerance: f64,
    },
    /// It fails.
    Refuted {
        /// How to read the rows.
        reason: String,
        /// Rows that show it.
        rows: Vec<Witness>,
    },
    /// There is neither a proof nor a counterexample.
    Undecided {
        /// What stood in the way of the proof.
        reason: String,
    },
}

/// A row, as the saved model scores it.
#[derive(Clone, Debug, Serialize)]
pub struct Witness {
    /// Each feature's name, with its number, its label, or null if it is missing.
    #[serde(serialize_with = "as_map")]
    pub values: Vec<(String, Value)>,
    /// The sum of the terms.
    pub raw_score: f64,
    /// The score.
    pub score: f64,
    /// The values as a model reads them.
    #[serde(skip)]
    pub(super) row: Vec<f64>,
}

fn as_map<S: serde::Serializer>(pairs: &[(String, Value)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

impl Witness {
    pub(super) fn new(file: &ModelFile, row: &[f64]) -> Self {
        let values = file.spec().features.iter().zip(row).map(|(feature, &value)| {
            let value = match &feature.categories {
                Some(labels) if !value.is_nan() => labels[value as usize].as_str().into(),
                _ => shortest(value).into(),
            };
            (feature.name.clone(), value)
        });
        let raw_score = exact_raw_score(file, row);
        Self {
            values: values.collect(),
            raw_score,
            score: file.finish(raw_score),
            row: row.to_vec(),
        }
    }

    /// The rows as CSV that `score` can read.
    pub(crate) fn to_csv(rows: &[Self]) -> String {
        let line = |row: &Self| {
            let cells = row.values.iter().map(|(_, value)| match value {
                Value::String(label) => csv_text(label).into_owned(),
                Value::Null => String::new(),
                number => number.to_string(),
            });
            cells
                .chain([(row.raw_score as f32).to_string(), shortest(row.score).to_string()])
                .join(",")
        };
        let names = rows.iter().take(1).flat_map(|row| &row.values).map(|value| csv_text(&value.0));
        let header = names.chain(["raw_score".into(), "score".into()]).join(",");
        [header].into_iter().chain(rows.iter().map(line)).join("\n")
    }
}

impl Verification {
    /// Whether there are claims, and every one is proved.
    pub fn is_proved(&self) -> bool {
        !self.findings.is_empty() && self.findings.iter().all(|finding| finding.verdict.is_proved())
    }
}

impl Verdict {
    /// Whether the claim is proved.
    pub fn is_proved(&self) -> bool {
        matches!(self, Self::Proved { .. })
    }

    /// `proved`, `refuted` or `undecided`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Proved { .. } => "proved",
            Self::Refuted { .. } => "refuted",
            Self::Undecided { .. } => "undecided",
        }
    }

    /// Why.
    pub fn reason(&self) -> &str {
        let (Self::Proved { reason, .. }
        | Self::Refuted { reason, .. }
        | Self::Undecided { reason }) = self;
        reason
    }

    /// How closely a proved claim holds, in words.
    pub fn closeness(&self) -> Option<String> {
        match *self {
            Self::Proved { tolerance: 0.0, .. } => Some("to the last bit".to_owned()),
            Self::Proved { tolerance, .. } => {
                Some(format!("within {} of the raw score", brief_limit(tolerance)))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_findings(f, &self.findings)?;
        let [low, high] = [self.score_range.low, self.score_range.high].map(shortest);
        writeln!(f, "\nEvery score lies between {low:?} and {high:?}.\n")?;
        write_sensitivities(f, LARGEST, &self.sensitivities)
    }
}

pub(super) fn write_findings(f: &mut fmt::Formatter<'_>, findings: &[Finding]) -> fmt::Result {
    if findings.is_empty() {
        writeln!(f, "The model declares no claims, so nothing is proved.")?;
    }
    for finding @ Finding { output, claim, verdict, .. } in findings {
        let output = output.as_ref().map(|name| printable(name) + ": ").unwrap_or_default();
        let closeness = verdict.closeness().map(|words| format!(", {words}"));
        writeln!(f, "{:<10} {output}{claim}{}", verdict.name(), closeness.unwrap_or_default())?;
        finding.excepted().iter().try_for_each(|words| writeln!(f, "{:<10} {words}", ""))?;
        writeln!(f, "{:<10} ({})", "", verdict.reason())?;
        if let Verdict::Refuted { rows, .. } = verdict {
            Witness::to_csv(rows).lines().try_for_each(|line| writeln!(f, "{:<10} {line}", ""))?;
        }
    }
    Ok(())
}

pub(super) fn write_sensitivities(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    sensitivities: &[Sensitivity],
) -> fmt::Result {
    let names = sensitivities.iter().map(|each| each.feature.chars().count());
    let width = names.fold(title.len(), usize::max);
    writeln!(f, "{title:width$}  score per unit  raw per unit  raw overall")?;
    for Sensitivity { feature, raw_per_unit, score_per_unit, raw_overall } in sensitivities {
        let [score, raw, overall] = [*score_per_unit, *raw_per_unit, Some(*raw_overall)]
            .map(|limit| limit.map_or("-".to_owned(), brief_limit));
        writeln!(f, "{feature:width$}  {score:>14}  {raw:>12}  {overall:>11}")?;
    }
    Ok(())
}
