//! What training minimises.

use itertools::Itertools;
use libm::{expf, expm1f, log1pf, logf};

use super::limits::ORDERED_CLASSES;
use super::random::Random;
use super::softmax;
use crate::model::LossKind::{
    Huber, Logistic, Ordinal, Poisson, Quantile, Ranking, Softmax, Squared,
};
use crate::model::{Link, Loss, LossKind};
use crate::task::Outcome;

/// The partners that each row is compared with, under the ranking loss.
const PAIRS_PER_ROW: usize = 8;

/// No fit gets so far from the centre, so under a robust loss a target beyond it pulls no differently
/// from one at it. Left where it is, it would swamp the sums of losses.
const REACH: f32 = 1e4;
/// The most that one error counts for in the noise of a quantile.
const LARGEST_ERROR: f32 = 3.0;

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
    /// Where the target is at one of these bounds, any score beyond it is right.
    pub cut: [f32; 2],
    pub thresholds: Thresholds,
    /// The scores of a row: one, or one for each unordered class. Lists run row after row.
    pub outputs: usize,
}

/// Where each ordered class begins on the scale of the scores, and where the last one ends.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds([f32; ORDERED_CLASSES + 1]);

impl Thresholds {
    /// From those that lie between two classes.
    pub fn new(between: impl IntoIterator<Item = f64>) -> Self {
        let mut all = [f32::INFINITY; _];
        all[0] = f32::NEG_INFINITY;
        all[1..].iter_mut().zip(between).for_each(|(place, each)| *place = each as f32);
        Self(all)
    }

    /// How far a score lies past the start and the end of a class.
    #[inline]
    fn leads(&self, score: f32, class: f32) -> [f32; 2] {
        [0, 1].map(|side| score - self.0[class as usize + side])
    }
}

impl Objective {
    /// Centres the scores on the best constant for these outcomes, which are in the user's units.
    pub fn new(loss: &Loss, outcomes: &[Outcome]) -> Self {
        let targets = outcomes.iter().map(|each| (f64::from(each.target), each.weight));
        let mean = weighted_mean(targets.clone());
        let deviation =
            weighted_mean(targets.map(|(y, weight)| ((y - mean).powi(2), weight))).sqrt();
        let around = |centre: f64, spread: f64| {
            let least = centre.abs().max(f64::from(f32::MIN_POSITIVE));
            Units {
                centre,
                scale: if spread > 1e-9 * least { spread } else { 1e-6 * least.max(1e-9) },
            }
        };
        let units = match loss.kind() {
            Squared => around(mean, deviation),
            Huber | Quantile => {
                let (median, spread) = median_and_spread(outcomes);
                around(median, spread)
            }
            Logistic => {
                let share = mean.clamp(1e-7, 1.0 - 1e-7);
                Units { centre: libm::log(share / (1.0 - share)), scale: 1.0 }
            }
            Poisson => Units { centre: libm::log(mean.max(1e-30)), scale: 1.0 },
            Ranking | Softmax | Ordinal => Units::PLAIN,
        };
        let delta =
            if let Loss::Huber { delta: Some(delta) } = loss { delta / units.scale } else { 1.0 };
        Self {
            loss: loss.kind(),
            units,
            delta: delta as f32,
            cut: [f32::NEG_INFINITY, f32::INFINITY],
            thresholds: Thresholds::new([]),
            outputs: 1,
        }
    }

    /// A target in the user's units as this objective takes it.
    pub fn standardise(self, target: f32) -> f32 {
        match self.loss {
            Logistic | Ranking | Softmax | Ordinal => target,
            Poisson => (f64::from(target) / libm::exp(self.units.centre)) as f32,
            Squared => self.units.standardise(target.into()),
            Huber | Quantile => self.units.standardise(target.into()).clamp(-REACH, REACH),
        }
    }

    /// Whether targets are in the same standard units as scores.
    pub fn scales_targets(self) -> bool {
        match self.loss {
            Squared | Huber | Quantile => true,
            Logistic | Poisson | Ranking | Softmax | Ordinal => false,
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
            Logistic | Squared | Poisson | Softmax => self,
            Huber | Quantile | Ranking | Ordinal => Self { loss: Squared, ..self },
        }
    }

    /// The standardised target that a score expects.
    #[inline]
    pub fn expectation(self, score: f32) -> f32 {
        match self.loss {
            Logistic | Softmax => sigmoid(score + self.units.centre as f32),
            Poisson => expf(score.min(20.0)),
            Squared | Huber | Quantile | Ranking | Ordinal => score,
        }
    }

    /// The scores of a row of which nothing is known.
    pub fn constant(self, outcomes: &[Outcome]) -> Vec<f32> {
        if self.outputs > 1 { softmax::prior(outcomes, self.outputs) } else { vec![0.0] }
    }

    /// Gives `others` a share in the scores of a blend.
    pub fn blend(self, blend: &mut [f32], others: &[f32], share: f32) {
        if self.outputs > 1 {
            blend.chunks_mut(self.outputs).for_each(softmax::to_chances);
            for (old, new) in blend.iter_mut().zip(softmax::chances(others, self.outputs)) {
                *old = logf((1.0 - share) * *old + share * new);
            }
        } else {
            blend.iter_mut().zip(others).for_each(|(old, &new)| *old = self.mix(*old, new, share));
        }
    }

    /// The score that expects a weighted mean of what two scores expect. Under a link, the mean of
    /// the scores themselves would expect too few of a rare event.
    fn mix(self, first: f32, second: f32, share: f32) -> f32 {
        let link = self.loss.link();
        if link == Link::Identity || self.loss == Ordinal {
            return first + share * (second - first);
        }
        let [first, second] = [first, second].map(|score| self.finish(score.clamp(-20.0, 20.0)));
        self.units.standardise(link.invert(first + f64::from(share) * (second - first)))
    }

    /// What to add to each output's scores so that they expect about the total of their targets.
    pub fn shortfalls(self, scores: &[f32], outcomes: &[Outcome]) -> Vec<f64> {
        if self.outputs > 1 {
            return softmax::Tally::new(scores, outcomes).shifts().unwrap_or_default();
        }
        let newton_step = |shift: f32, _| {
            let each = scores.iter().zip(outcomes);
            let each =
                each.map(|(score, each)| (self.derivatives(score + shift, *each), each.weight));
            let (gradient, curvature) = each.fold((0.0, 1e-9), |sums, ((g, h), weight)| {
                (sums.0 + f64::from(weight * g), sums.1 + f64::from(weight * h))
            });
            shift - (gradient / curvature).clamp(-1.0, 1.0) as f32
        };
        vec![(0..3).fold(0.0, newton_step).into()]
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

    #[inline]
    fn residual(self, expected: f32, target: f32) -> f32 {
        let [low, high] = self.cut;
        let is_cut = (expected <= low && target <= low) || (expected >= high && target >= high);
        if is_cut { 0.0 } else { expected - target }
    }

    /// The unweighted loss of a score; for ranking, of the better row's lead.
    pub fn value(self, score: f32, outcome: Outcome) -> f32 {
        let (target, residual) = (outcome.target, self.residual(score, outcome.target));
        match self.loss {
            Logistic | Softmax => {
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
            Ordinal => {
                let [start, end] = self.thresholds.leads(score, target);
                softplus(-start) + softplus(end) - logf(-expm1f(end - start))
            }
        }
    }

    /// The unweighted first and second derivative of [`Self::value`], or a stand-in for the second.
    #[inline]
    pub fn derivatives(self, score: f32, outcome: Outcome) -> Residual {
        let expected = self.expectation(score);
        let residual = self.residual(expected, outcome.target);
        match self.loss {
            Logistic | Softmax => (residual, expected * (1.0 - expected)),
            Squared => (residual, 1.0),
            Huber => (residual.clamp(-self.delta, self.delta), 1.0),
            Poisson => (residual, expected),
            Quantile => (f32::from(residual > 0.0) - outcome.level, 1.0),
            Ranking => (-sigmoid(-score), 0.25),
            Ordinal => {
                let [start, end] = self.thresholds.leads(score, outcome.target).map(sigmoid);
                (start + end - 1.0, start * (1.0 - start) + end * (1.0 - end))
            }
        }
    }

    /// The derivatives of each row's weighted loss in each of its scores.
    pub fn weighted_derivatives(self, scores: &[f32], outcomes: &[Outcome]) -> Vec<Residual> {
        let weigh = |(g, h): Residual, outcome: &Outcome| (outcome.weight * g, outcome.weight * h);
        if self.outputs == 1 {
            let rows = scores.iter().zip(outcomes);
            return rows
                .map(|(&score, each)| weigh(self.derivatives(score, *each), each))
                .collect();
        }
        let mut residuals = Vec::with_capacity(scores.len());
        for (chances, each) in
            softmax::chances(scores, self.outputs).chunks(self.outputs).zip(outcomes)
        {
            residuals.extend(chances.iter().enumerate().map(|(class, &p)| {
                weigh((p - f32::from(class == each.target as usize), p * (1.0 - p)), each)
            }));
        }
        residuals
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
                Logistic | Softmax | Ordinal => 1.0,
                Quantile => {
                    0.5 * outcome.weight * (*score - outcome.target).abs().min(LARGEST_ERROR)
                }
                Squared | Huber | Poisson | Ranking => outcome.weight * slope * slope,
            };
            *score = outcome.weight * slope;
        }
        dispersion
    }

    /// The loss and the weight of each of some examples.
    pub fn losses(self, scores: &[f32], outcomes: &[Outcome]) -> impl Iterator<Item = (f32, f32)> {
        let examples =
            scores.chunks(self.arity() * self.outputs).zip(outcomes.chunks(self.arity()));
        examples.map(move |example| match example {
            ([better, worse], [a, b]) => {
                (self.value(better - worse, *a), a.weight.midpoint(b.weight))
            }
            (scores @ [_, _, ..], [each]) => {
                (softmax::losses(scores).nth(each.target as usize).unwrap_or(0.0), each.weight)
            }
            (scores, outcomes) => (self.value(scores[0], outcomes[0]), outcomes[0].weight),
        })
    }

    /// The weighted mean loss of some examples.
    pub fn mean_loss(self, scores: &[f32], outcomes: &[Outcome]) -> f64 {
        weighted_mean(self.losses(scores, outcomes))
    }

    /// The same with the wildest losses cut down, as the scale against which a gain is large or small.
    pub fn typical_loss(self, scores: &[f32], outcomes: &[Outcome]) -> f64 {
        let losses = self.losses(scores, outcomes).collect_vec();
        let cap = self.wild_from(losses.iter().map(|entry| entry.0));
        weighted_mean(losses.into_iter().map(|(loss, weight)| (loss.min(cap), weight)))
    }

    /// The size past which one of some errors or losses is wild. A robust loss expects many such.
    pub fn wild_from(self, sizes: impl Iterator<Item = f32>) -> f32 {
        let mut sizes = sizes.collect_vec();
        let wild = if self.is_robust() { sizes.len() / 10 } else { (sizes.len() / 10).min(3) };
        10.0 * *sizes.select_nth_unstable_by(wild, |a, b| b.total_cmp(a)).1
    }

    pub fn is_robust(self) -> bool {
        matches!(self.loss, Huber | Quantile)
    }

    /// A rise in the mean loss as a share of a typical loss, as they are reported: squared errors by
    /// their root.
    pub fn share(self, rise: f64, typical: f64) -> f64 {
        let share = rise / typical.max(1e-12);
        match self.loss {
            Squared | Huber => (1.0 + share).max(0.0).sqrt() - 1.0,
            Logistic | Poisson | Quantile | Ranking | Softmax | Ordinal => share,
        }
    }

    /// The share by which a student's reported loss exceeds its teacher's, given the teacher's mean
    /// loss and their `gap` under [`Self::for_copying`].
    pub fn excess(self, gap: f64, teacher_loss: f64) -> f64 {
        let loss = teacher_loss.max(1e-12);
        match self.loss {
            // The curvature is the density at the quantile; this is its value under normal noise.
            Quantile => (1.0 + 0.25 * gap / (loss * loss)).sqrt() - 1.0,
            Ranking | Ordinal => 0.4 * gap / loss,
            Logistic | Squared | Huber | Poisson | Softmax => self.share(gap, loss),
        }
    }
}

pub fn weighted_mean(entries: impl Iterator<Item = (impl Into<f64>, f32)>) -> f64 {
    let (total, weight) = entries.fold((0.0, f64::MIN_POSITIVE), |sums, (value, weight)| {
        (sums.0 + f64::from(weight) * value.into(), sums.1 + f64::from(weight))
    });
    total / weight
}

/// The median target, and a deviation that the outer tenths cannot move.
fn median_and_spread(outcomes: &[Outcome]) -> (f64, f64) {
    let targets = outcomes.iter().map(|outcome| f64::from(outcome.target));
    let sorted = targets.sorted_by(f64::total_cmp).collect_vec();
    let [low, median, high] = [1, 5, 9].map(|tenths| sorted[sorted.len() * tenths / 10]);
    if low < high {
        return (median, (high - low) / 2.56);
    }
    let others = sorted.iter().map(|target| (target - median).abs()).filter(|&gap| gap > 0.0);
    let others = others.sorted_by(f64::total_cmp).collect_vec();
    (median, others.get(others.len() / 2).copied().unwrap_or(0.0))
}

#[inline]
fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + expf(-logit.clamp(-40.0, 40.0)))
}

fn softplus(value: f32) -> f32 {
    value.max(0.0) + log1pf(expf(-value.abs()))
}
