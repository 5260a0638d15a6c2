//! What training minimises.

use itertools::Itertools;
use libm::{expf, log1pf, logf};
use serde::{Deserialize, Serialize};

use super::random::Random;
use crate::spec::Link;

/// The partners that each row is compared with, under the ranking loss.
const PAIRS_PER_ROW: usize = 8;

/// How a score is judged against its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// The probability of the positive label
    Logistic,
    /// The mean
    Squared,
    /// A mean that outliers barely move
    Huber,
    /// The rate of a count
    Poisson,
    /// One or more quantiles
    Quantile,
    /// The order of the rows within each group
    Ranking,
}

impl Loss {
    /// The name on the command line and in a model file.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        clap::ValueEnum::from_str(name, true).ok()
    }

    pub(crate) fn for_link(link: Link) -> Self {
        match link {
            Link::Identity => Self::Squared,
            Link::Logistic => Self::Logistic,
            Link::Exponential => Self::Poisson,
        }
    }

    pub(crate) fn link(self) -> Link {
        match self {
            Self::Logistic => Link::Logistic,
            Self::Poisson => Link::Exponential,
            Self::Squared | Self::Huber | Self::Quantile | Self::Ranking => Link::Identity,
        }
    }

    /// Whether the score estimates the target's mean, so that a score can stand in for a target.
    pub(crate) fn estimates_mean(self) -> bool {
        matches!(self, Self::Logistic | Self::Squared | Self::Poisson)
    }
}

/// What is known about a row's outcome.
#[derive(Clone, Copy, Debug, Default)]
pub struct Label {
    pub target: f32,
    pub weight: f32,
    /// The quantile that this row asks for.
    pub level: f32,
    /// Rows of one group are held out together, and ranked against each other.
    pub group: u32,
}

/// The affine map under which scores have about unit spread, whatever the target's units.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    pub centre: f64,
    pub scale: f64,
}

impl Units {
    const PLAIN: Self = Self { centre: 0.0, scale: 1.0 };

    pub fn spanning(rising: &[f64]) -> Self {
        let (first, last) = (rising[0], rising[rising.len() - 1]);
        Self { centre: first.midpoint(last), scale: (last - first) / 4.0 }
    }

    pub fn standardise(self, value: f64) -> f32 {
        ((value - self.centre) / self.scale) as f32
    }

    pub fn restore(self, value: f32) -> f64 {
        self.centre + self.scale * f64::from(value)
    }
}

/// A loss on scores before the link, in standard units.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    pub loss: Loss,
    pub units: Units,
    /// The residual at which the Huber loss turns linear.
    pub delta: f32,
}

impl Objective {
    /// Centres the scores on the best constant for these labels, which are in the user's units.
    pub fn new(loss: Loss, labels: &[Label]) -> Self {
        let mean = weighted_mean(labels, |label| label.target.into());
        let deviation =
            weighted_mean(labels, |label| (f64::from(label.target) - mean).powi(2)).sqrt();
        let first_positive = |scales: [f64; 2]| {
            let least = mean.abs().max(f64::from(f32::MIN_POSITIVE));
            scales.into_iter().find(|&scale| scale > 1e-9 * least).unwrap_or(1e-6 * least.max(1e-9))
        };
        let units = match loss {
            Loss::Squared => Units { centre: mean, scale: first_positive([deviation; 2]) },
            Loss::Huber | Loss::Quantile => {
                let sorted = labels.iter().map(|label| label.target).sorted_by(f32::total_cmp);
                let at = |tenths: usize| f64::from(sorted.as_slice()[labels.len() * tenths / 10]);
                Units { centre: at(5), scale: first_positive([(at(9) - at(1)) / 2.56, deviation]) }
            }
            Loss::Logistic => {
                let share = mean.clamp(1e-7, 1.0 - 1e-7);
                Units { centre: libm::log(share / (1.0 - share)), scale: 1.0 }
            }
            Loss::Poisson => Units { centre: libm::log(mean.max(1e-30)), scale: 1.0 },
            Loss::Ranking => Units::PLAIN,
        };
        Self { loss, units, delta: 1.0 }
    }

    /// A target in the user's units as this objective takes it.
    pub fn standardise(self, target: f32) -> f32 {
        match self.loss {
            Loss::Logistic | Loss::Ranking => target,
            Loss::Poisson => (f64::from(target) / libm::exp(self.units.centre)) as f32,
            Loss::Squared | Loss::Huber | Loss::Quantile => self.units.standardise(target.into()),
        }
    }

    /// The score that a user would see.
    pub fn finish(self, score: f32) -> f64 {
        self.loss.link().apply(self.units.restore(score))
    }

    /// The objective under which a student copies a teacher's scores.
    pub fn for_copying(self) -> Self {
        if self.loss.estimates_mean() { self } else { Self { loss: Loss::Squared, ..self } }
    }

    /// The standardised target that a score expects.
    #[inline]
    pub fn expectation(self, score: f32) -> f32 {
        match self.loss {
            Loss::Logistic => sigmoid(score + self.units.centre as f32),
            Loss::Poisson => expf(score.min(20.0)),
            _ => score,
        }
    }

    /// The rows in one example: ranking takes a better and a worse one.
    pub fn arity(self) -> usize {
        if self.loss == Loss::Ranking { 2 } else { 1 }
    }

    /// The examples that some rows give, one after another.
    pub fn examples(self, rows: &[u32], labels: &[Label], random: &mut Random) -> Vec<u32> {
        if self.loss != Loss::Ranking {
            return rows.to_vec();
        }
        let label = |row: u32| labels[row as usize];
        let mut sorted = rows.to_vec();
        sorted.sort_by(|&a, &b| {
            label(a).group.cmp(&label(b).group).then(label(a).target.total_cmp(&label(b).target))
        });
        let mut pairs = Vec::new();
        for group in sorted.chunk_by(|&a, &b| label(a).group == label(b).group) {
            for &better in group {
                let worse = &group
                    [..group.partition_point(|&row| label(row).target < label(better).target)];
                if worse.len() <= PAIRS_PER_ROW {
                    pairs.extend(worse.iter().flat_map(|&worse| [better, worse]));
                } else {
                    pairs.extend(
                        (0..PAIRS_PER_ROW).flat_map(|_| [better, worse[random.below(worse.len())]]),
                    );
                }
            }
        }
        pairs
    }

    /// The unweighted loss of a score; for ranking, of the better row's lead.
    pub fn value(self, score: f32, label: Label) -> f32 {
        let (target, residual) = (label.target, score - label.target);
        match self.loss {
            Loss::Logistic => {
                let logit = score + self.units.centre as f32;
                softplus(logit) - target * logit
            }
            Loss::Squared => 0.5 * residual * residual,
            Loss::Huber => {
                let inner = residual.abs().min(self.delta);
                inner * (residual.abs() - 0.5 * inner)
            }
            Loss::Poisson => {
                self.expectation(score) - target + target * (logf(target.max(1e-30)) - score)
            }
            Loss::Quantile => residual * (f32::from(residual > 0.0) - label.level),
            Loss::Ranking => softplus(-score),
        }
    }

    /// The unweighted first and second derivative of [`Self::value`], or a stand-in for the second.
    #[inline]
    pub fn derivatives(self, score: f32, label: Label) -> (f32, f32) {
        let expected = self.expectation(score);
        let residual = expected - label.target;
        match self.loss {
            Loss::Logistic => (residual, expected * (1.0 - expected)),
            Loss::Squared => (residual, 1.0),
            Loss::Huber => (residual.clamp(-self.delta, self.delta), 1.0),
            Loss::Poisson => (residual, expected),
            Loss::Quantile => (f32::from(residual > 0.0) - label.level, 1.0),
            Loss::Ranking => (-sigmoid(-score), 0.25),
        }
    }

    /// Replaces the scores of some examples by the slope of their weighted loss.
    ///
    /// Returns the sum of their dispersion: the noise that a prior has to be weighed against.
    pub fn differentiate(self, scores: &mut [f32], labels: &[Label]) -> f32 {
        if self.loss == Loss::Ranking {
            for (pair, labels) in scores.as_chunks_mut().0.iter_mut().zip(labels.as_chunks().0) {
                let (&mut [better, worse], &[first, second]) = (&mut *pair, labels);
                let weight = first.weight.midpoint(second.weight);
                let slope = weight * self.derivatives(better - worse, first).0;
                *pair = [slope, -slope];
            }
            return scores.len() as f32;
        }
        let mut dispersion = 0.0;
        for (score, &label) in scores.iter_mut().zip(labels) {
            let slope = self.derivatives(*score, label).0;
            dispersion += match self.loss {
                Loss::Logistic => 1.0,
                Loss::Quantile => 0.5 * label.weight * (*score - label.target).abs(),
                _ => label.weight * slope * slope,
            };
            *score = label.weight * slope;
        }
        dispersion
    }

    /// The weighted mean loss of some examples.
    pub fn mean_loss(self, scores: &[f32], labels: &[Label]) -> f64 {
        let (mut total, mut weight) = (0.0, f64::MIN_POSITIVE);
        for (scores, labels) in scores.chunks(self.arity()).zip(labels.chunks(self.arity())) {
            let (score, share) = match (scores, labels) {
                ([better, worse], [a, b]) => (better - worse, a.weight.midpoint(b.weight)),
                _ => (scores[0], labels[0].weight),
            };
            total += f64::from(share * self.value(score, labels[0]));
            weight += f64::from(share);
        }
        total / weight
    }

    /// The ratio of two mean losses as they are reported: squared errors by their root.
    pub fn reported_ratio(self, loss: f64, base: f64) -> f64 {
        let ratio = loss / base.max(1e-12);
        if matches!(self.loss, Loss::Squared | Loss::Huber) { ratio.sqrt() } else { ratio }
    }

    /// The share by which a student's reported loss exceeds its teacher's, given the teacher's mean
    /// loss and their `gap` under [`Self::for_copying`].
    pub fn excess(self, gap: f64, teacher_loss: f64) -> f64 {
        let loss = teacher_loss.max(1e-12);
        match self.loss {
            // The curvature is the density at the quantile; this is its value under normal noise.
            Loss::Quantile => (1.0 + 0.25 * gap / (loss * loss)).sqrt() - 1.0,
            Loss::Ranking => 0.4 * gap / loss,
            _ => self.reported_ratio(loss + gap, loss) - 1.0,
        }
    }
}

pub fn weighted_mean(labels: &[Label], value: impl Fn(&Label) -> f64) -> f64 {
    let total: f64 = labels.iter().map(|label| f64::from(label.weight) * value(label)).sum();
    total / labels.iter().map(|label| f64::from(label.weight)).sum::<f64>()
}

#[inline]
fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + expf(-logit.clamp(-40.0, 40.0)))
}

fn softplus(value: f32) -> f32 {
    value.max(0.0) + log1pf(expf(-value.abs()))
}
