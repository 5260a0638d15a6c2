//! The figures that suit each loss. All respect row weights.

use std::fmt;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::confusion::likeliest;
use super::{Outcome, ranking};
use crate::model::{Loss, Task};
use crate::wording::brief;

/// The least probability that the log-loss counts, so that one row cannot make it infinite.
const LEAST_PROBABILITY: f64 = 1e-15;

pub type Scored = (f64, Outcome);

/// Named figures, the loss first. One that the rows leave undefined is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Metrics {
    rows: usize,
    figures: Vec<(String, f64)>,
    /// Predicted against actual, if the scores estimate a mean.
    totals: Vec<(&'static str, f64)>,
}

impl Metrics {
    pub(crate) fn new(task: &Task, mut scored: Vec<Scored>, threshold: Option<f64>) -> Self {
        let named = |figures: Vec<(&str, f64)>| {
            figures.into_iter().map(|(name, x)| (name.to_owned(), x)).collect()
        };
        let mut figures: Vec<(String, f64)> = match &task.loss {
            Loss::Logistic => named(classification(&mut scored, threshold)),
            Loss::Squared => named(errors(&scored)),
            Loss::Huber { .. } => {
                let mut figures = errors(&scored);
                figures.swap(0, 1);
                named(figures)
            }
            Loss::Poisson => {
                named([vec![("deviance", mean(&scored, deviance))], errors(&scored)].concat())
            }
            Loss::Quantile { levels } => quantiles(&scored, levels),
            Loss::Ranking => named(ranking::figures(&mut scored)),
            // One score says nothing of the other classes; see `of_classes`.
            Loss::Softmax | Loss::Ordinal => Vec::new(),
        };
        figures.retain(|figure| figure.1.is_finite());
        let metrics = Self { rows: scored.len() / task.levels().len(), figures, totals: vec![] };
        if !task.loss.estimates_mean() {
            return metrics;
        }
        metrics.with_means(mean(&scored, |score, _| score), mean(&scored, |_, target| target))
    }

    /// The figures of each row's probabilities, which come row after row.
    pub(crate) fn of_classes(task: &Task, chances: &[f64], outcomes: &[Outcome]) -> Self {
        let rows = || chances.chunks(task.labels.len()).zip(outcomes.iter().copied());
        let of_truth = rows().map(|(row, each)| (row[each.target as usize], each)).collect_vec();
        let called = rows().map(|(row, each)| (likeliest(row) as f64, each)).collect_vec();
        let mut figures = vec![
            ("log_loss".into(), mean(&of_truth, |chance, _| surprise(chance))),
            ("accuracy".into(), mean(&called, |class, target| f64::from(class == target))),
        ];
        if task.loss == Loss::Ordinal {
            let steps = mean(&called, |class, target| (class - target).abs());
            figures.push(("classes_off".into(), steps));
        }
        Self { rows: outcomes.len(), figures, totals: Vec::new() }
    }

    /// The same figures, with these for the mean score and the mean target.
    pub(crate) fn with_means(self, predicted: f64, actual: f64) -> Self {
        let mut totals = vec![
            ("mean_predicted", predicted),
            ("mean_actual", actual),
            ("predicted_over_actual", predicted / actual),
        ];
        totals.retain(|figure| figure.1.is_finite());
        Self { totals, ..self }
    }

    /// The same figures, with this for the largest error if that is among them.
    pub(crate) fn with_max_error(mut self, error: f64) -> Self {
        self.figures.iter_mut().filter(|it| it.0 == "max_error").for_each(|it| it.1 = error);
        self
    }

    /// The number of rows measured.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The figure that training minimises, or one that follows it; lower is better.
    pub fn loss(&self) -> f64 {
        self.figures.first().map_or(f64::NAN, |figure| figure.1)
    }

    /// A figure by name, such as `log_loss`, `rmse` or `predicted_over_actual`.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.iter().find(|figure| figure.0 == name).map(|figure| figure.1)
    }

    /// Every figure, with its name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f64)> {
        let figures = self.figures.iter().map(|(name, value)| (name.as_str(), *value));
        figures.chain(self.totals.iter().copied())
    }
}

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let figures = self.iter().map(|(name, value)| (name, serde_json::Value::from(value)));
        serializer.collect_map([("rows", self.rows.into())].into_iter().chain(figures))
    }
}

/// The errors on one line; with `{:#}`, every figure on a line of its own.
impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A threshold is for copying, and so keeps all its digits.
        let text = |name, value: f64| {
            if name == "threshold" { (value as f32).to_string() } else { brief(value) }
        };
        if f.alternate() {
            writeln!(f, "{:<23}{}", "rows", self.rows)?;
            return self
                .iter()
                .try_for_each(|(name, value)| writeln!(f, "{name:<23}{}", text(name, value)));
        }
        let errors = self.iter().take(self.figures.len());
        let figures = errors.map(|(name, value)| format!("{name} {}", text(name, value)));
        write!(f, "{}", figures.format(", "))
    }
}

/// The weighted mean of a function of score and target.
fn mean<'a>(scored: impl IntoIterator<Item = &'a Scored>, value: impl Fn(f64, f64) -> f64) -> f64 {
    let (total, weight) = scored.into_iter().fold((0.0, 0.0), |(total, sum), (score, outcome)| {
        let weight = f64::from(outcome.weight);
        (total + weight * value(*score, outcome.target.into()), sum + weight)
    });
    total / weight
}

fn errors(scored: &[Scored]) -> Vec<(&'static str, f64)> {
    let squared = mean(scored, |score, target| (score - target).powi(2));
    let centre = mean(scored, |_, target| target);
    let errors = scored.iter().map(|(score, outcome)| (score - f64::from(outcome.target)).abs());
    vec![
        ("rmse", squared.sqrt()),
        ("mae", mean(scored, |score, target| (score - target).abs())),
        ("max_error", errors.fold(0.0, f64::max)),
        ("r2", 1.0 - squared / mean(scored, |_, target| (target - centre).powi(2))),
    ]
}

fn deviance(rate: f64, count: f64) -> f64 {
    let surprise =
        if count > 0.0 { count * libm::log(count / rate.max(LEAST_PROBABILITY)) } else { 0.0 };
    2.0 * (surprise - count + rate)
}

/// The pinball loss, and the share of targets at or below each quantile.
fn quantiles(scored: &[Scored], levels: &[f32]) -> Vec<(String, f64)> {
    let at = |level: f32| scored.iter().filter(move |entry| entry.1.level == level);
    let pinball = |&level: &f32| {
        mean(at(level), |score, target| {
            (score - target) * (f64::from(score > target) - f64::from(level))
        })
    };
    let mut figures =
        vec![("pinball".to_owned(), levels.iter().map(pinball).sum::<f64>() / levels.len() as f64)];
    let below = |&level: &f32| {
        (format!("below_{level}"), mean(at(level), |score, target| f64::from(target <= score)))
    };
    figures.extend(levels.iter().map(below));
    figures
}

fn surprise(probability: f64) -> f64 {
    -libm::log(probability.max(LEAST_PROBABILITY))
}

fn classification(scored: &mut [Scored], threshold: Option<f64>) -> Vec<(&'static str, f64)> {
    // Scores are 32-bit, so a threshold that was copied from the output is rounded back to one.
    let limit = f64::from(threshold.unwrap_or(0.5) as f32);
    let called = |score: f64| f64::from(score >= limit);
    let mut figures = vec![
        (
            "log_loss",
            mean(&*scored, |p, target| target * surprise(p) + (1.0 - target) * surprise(1.0 - p)),
        ),
        ("auc", area_under_curve(scored)),
        ("accuracy", mean(&*scored, |score, target| 1.0 - (called(score) - target).abs())),
    ];
    if threshold.is_some() {
        let hits = mean(&*scored, |score, target| called(score) * target);
        let share = mean(&*scored, |score, _| called(score));
        let recall = hits / mean(&*scored, |_, target| target);
        figures.extend([
            ("threshold", limit),
            ("positive_share", share),
            ("precision", hits / share),
            ("recall", recall),
        ]);
    }
    figures
}

/// The chance that a positive row outscores a negative one, with a tie counting half.
fn area_under_curve(scored: &mut [Scored]) -> f64 {
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut area, mut positives, mut negatives) = (0.0, 0.0, 0.0);
    for tied in scored.chunk_by(|a, b| a.0 == b.0) {
        let weight = |share: fn(f32) -> f32| {
            tied.iter().map(|(_, row)| f64::from(row.weight * share(row.target))).sum::<f64>()
        };
        let (positive, negative) = (weight(|target| target), weight(|target| 1.0 - target));
        area += positive * (negatives + negative / 2.0);
        (positives, negatives) = (positives + positive, negatives + negative);
    }
    area / (positives * negatives)
}

/// The threshold whose share of positive calls is nearest to `share`; ties are never split.
pub fn threshold_for(scored: &mut [Scored], share: f64) -> f64 {
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let weight = |rows: &[Scored]| rows.iter().map(|entry| f64::from(entry.1.weight)).sum::<f64>();
    let mut left = share * weight(scored);
    let mut threshold = f64::from((scored[0].0 as f32).next_up());
    for tied in scored.chunk_by(|a, b| a.0 == b.0) {
        if weight(tied) > 2.0 * left {
            break;
        }
        (left, threshold) = (left - weight(tied), tied[0].0);
    }
    threshold
}
