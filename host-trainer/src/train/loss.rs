//! What training minimises.

use itertools::Itertools;
use libm::{expf, log1pf, logf};

use super::random::Random;
use crate::model::LossKind::{Huber, Logistic, Poisson, Quantile, Ranking, Squared};
use crate::model::{Loss, LossKind};
use crate::task::Outcome;

/// The partners that each row is compared with, under the ranking loss.
const PAIRS_PER_ROW: usize = 8;

/// The gradient and the curvature of an example's loss.
pub type Residual = (f32, f32);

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
    pub loss: LossKind,
    pub units: Units,
    /// The residual at which the Huber loss turns linear.
    pub delta: f32,
}

impl Objective {
    /// Centres the scores on the best constant for these outcomes, which are in the user's units.
    pub fn new(loss: &Loss, outcomes: &[Outcome]) -> Self {
        let mean = weighted_mean(outcomes, |outcome| outcome.target.into());
        let deviation =
            weighted_mean(outcomes, |outcome| (f64::from(outcome.target) - mean).powi(2)).sqrt();
        let first_positive = |scales: [f64; 2]| {
            let least = mean.abs().max(f64::from(f32::MIN_POSITIVE));
            scales.into_iter().find(|&scale| scale > 1e-9 * least).unwrap_or(1e-6 * least.max(1e-9))
        };
        let units = match loss.kind() {
            Squared => Units { centre: mean, scale: first_positive([deviation; 2]) },
            Huber | Quantile => {
                let sorted =
                    outcomes.iter().map(|outcome| outcome.target).sorted_by(f32::total_cmp);
                let at = |tenths: usize| f64::from(sorted.as_slice()[outcomes.len() * tenths / 10]);
                Units { centre: at(5), scale: first_positive([(at(9) - at(1)) / 2.56, deviation]) }
            }
            Logistic => {
                let share = mean.clamp(1e-7, 1.0 - 1e-7);
                Units { centre: libm::log(share / (1.0 - share)), scale: 1.0 }
            }
            Poisson => Units { centre: libm::log(mean.max(1e-30)), scale: 1.0 },
            Ranking => Units::PLAIN,
        };
        let delta =
            if let Loss::Huber { delta: Some(delta) } = loss { delta / units.scale } else { 1.0 };
        Self { loss: loss.kind(), units, delta: delta as f32 }
    }

    /// A target in the user's units as this objective takes it.
    pub fn standardise(self, target: f32) -> f32 {
        match self.loss {
            Logistic | Ranking => target,
            Poisson => (f64::from(target) / libm::exp(self.units.centre)) as f32,
            Squared | Huber | Quantile => self.units.standardise(target.into()),
        }
    }

    /// Whether targets are in the same standard units as scores.
    pub fn scales_targets(self) -> bool {
        match self.loss {
            Squared | Huber | Quantile => true,
            Logistic | Poisson | Ranking => false,
        }
    }

    /// The score that a user would see.
    pub fn finish(self, score: f32) -> f64 {
        self.loss.link().apply(self.units.restore(score))
    }

    /// The objective under which a student copies a teacher's scores.
    pub fn for_copying(self) -> Self {
        match self.loss {
            // These estimate a mean, so a score can stand in for a target.
            Logistic | Squared | Poisson => self,
            Huber | Quantile | Ranking => Self { loss: Squared, ..self },
        }
    }

    /// The standardised target that a score expects.
    #[inline]
    pub fn expectation(self, score: f32) -> f32 {
        match self.loss {
            Logistic => sigmoid(score + self.units.centre as f32),
            Poisson => expf(score.min(20.0)),
            Squared | Huber | Quantile | Ranking => score,
        }
    }

    /// The rows in one example: ranking takes a better and a worse one.
    pub fn arity(self) -> usize {
        if self.loss == Ranking { 2 } else { 1 }
    }

    /// The examples that some rows give, one after another.
    pub fn examples(self, rows: &[u32], outcomes: &[Outcome], random: &mut Random) -> Vec<u32> {
        if self.loss != Ranking {
            return rows.to_vec();
        }
        let outcome = |row: u32| outcomes[row as usize];
        let mut sorted = rows.to_vec();
        sorted.sort_by(|&a, &b| {
            let (a, b) = (outcome(a), outcome(b));
            a.group.cmp(&b.group).then(a.target.total_cmp(&b.target))
        });
        let mut pairs = Vec::new();
        for group in sorted.chunk_by(|&a, &b| outcome(a).group == outcome(b).group) {
            for &better in group {
                let worse = &group
                    [..group.partition_point(|&row| outcome(row).target < outcome(better).target)];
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
    pub fn value(self, score: f32, outcome: Outcome) -> f32 {
        let (target, residual) = (outcome.target, score - outcome.target);
        match self.loss {
            Logistic => {
                let logit = score + self.units.centre as f32;
                softplus(logit) - target * logit
            }
            Squared => 0.5 * residual * residual,
            Huber => {
                let inner = residual.abs().min(self.delta);
                inner * (residual.abs() - 0.5 * inner)
            }
            Poisson => {
                self.expectation(score) - target + target * (logf(target.max(1e-30)) - score)
            }
            Quantile => residual * (f32::from(residual > 0.0) - outcome.level),
            Ranking => softplus(-score),
        }
    }

    /// The unweighted first and second derivative of [`Self::value`], or a stand-in for the second.
    #[inline]
    pub fn derivatives(self, score: f32, outcome: Outcome) -> Residual {
        let expected = self.expectation(score);
        let residual = expected - outcome.target;
        match self.loss {
            Logistic => (residual, expected * (1.0 - expected)),
            Squared => (residual, 1.0),
            Huber => (residual.clamp(-self.delta, self.delta), 1.0),
            Poisson => (residual, expected),
            Quantile => (f32::from(residual > 0.0) - outcome.level, 1.0),
            Ranking => (-sigmoid(-score), 0.25),
        }
    }

    /// Replaces the scores of some examples by the slope of their weighted loss.
    ///
    /// Returns the sum of their dispersion: the noise that a prior has to be weighed against.
    pub fn differentiate(self, scores: &mut [f32], outcomes: &[Outcome]) -> f32 {
        if self.loss == Ranking {
            for (pair, outcomes) in scores.as_chunks_mut().0.iter_mut().zip(outcomes.as_chunks().0)
            {
                let (&mut [better, worse], &[first, second]) = (&mut *pair, outcomes);
                let weight = first.weight.midpoint(second.weight);
                let slope = weight * self.derivatives(better - worse, first).0;
                *pair = [slope, -slope];
            }
            return scores.len() as f32;
        }
        let mut dispersion = 0.0;
        for (score, &outcome) in scores.iter_mut().zip(outcomes) {
            let slope = self.derivatives(*score, outcome).0;
            dispersion += match self.loss {
                Logistic => 1.0,
                Quantile => 0.5 * outcome.weight * (*score - outcome.target).abs(),
                Squared | Huber | Poisson | Ranking => outcome.weight * slope * slope,
            };
            *score = outcome.weight * slope;
        }
        dispersion
    }

    /// The weighted mean loss of some examples.
    pub fn mean_loss(self, scores: &[f32], outcomes: &[Outcome]) -> f64 {
        let (mut total, mut weight) = (0.0, f64::MIN_POSITIVE);
        for (scores, outcomes) in scores.chunks(self.arity()).zip(outcomes.chunks(self.arity())) {
            let (score, share) = match (scores, outcomes) {
                ([better, worse], [a, b]) => (better - worse, a.weight.midpoint(b.weight)),
                _ => (scores[0], outcomes[0].weight),
            };
            total += f64::from(share * self.value(score, outcomes[0]));
            weight += f64::from(share);
        }
        total / weight
    }

    /// The ratio of two mean losses as they are reported: squared errors by their root.
    pub fn reported_ratio(self, loss: f64, base: f64) -> f64 {
        let ratio = loss / base.max(1e-12);
        match self.loss {
            Squared | Huber => ratio.sqrt(),
            Logistic | Poisson | Quantile | Ranking => ratio,
        }
    }

    /// The share by which a student's reported loss exceeds its teacher's, given the teacher's mean
    /// loss and their `gap` under [`Self::for_copying`].
    pub fn excess(self, gap: f64, teacher_loss: f64) -> f64 {
        let loss = teacher_loss.max(1e-12);
        match self.loss {
            // The curvature is the density at the quantile; this is its value under normal noise.
            Quantile => (1.0 + 0.25 * gap / (loss * loss)).sqrt() - 1.0,
            Ranking => 0.4 * gap / loss,
            Logistic | Squared | Huber | Poisson => self.reported_ratio(loss + gap, loss) - 1.0,
        }
    }
}

fn weighted_mean(outcomes: &[Outcome], value: impl Fn(&Outcome) -> f64) -> f64 {
    let total: f64 = outcomes.iter().map(|each| f64::from(each.weight) * value(each)).sum();
    total / outcomes.iter().map(|outcome| f64::from(outcome.weight)).sum::<f64>()
}

#[inline]
fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + expf(-logit.clamp(-40.0, 40.0)))
}

fn softplus(value: f32) -> f32 {
    value.max(0.0) + log1pf(expf(-value.abs()))
}
