//! The loss of several classes. Scores come row after row, with one for each class.

use itertools::Itertools;
use libm::{expf, logf};

use crate::task::Outcome;

/// A score further below its row's greatest gives no smaller a chance, which keeps chances normal.
const LARGEST_LEAD: f32 = 40.0;

fn greatest(scores: &[f32]) -> f32 {
    scores.iter().copied().fold(f32::MIN, f32::max)
}

/// Replaces one row's scores by its chances.
#[inline]
pub fn to_chances(scores: &mut [f32]) {
    let (most, mut total) = (greatest(scores), 0.0);
    for score in &mut *scores {
        *score = expf((*score - most).max(-LARGEST_LEAD));
        total += *score;
    }
    scores.iter_mut().for_each(|chance| *chance /= total);
}

/// The chances of many rows.
pub fn chances(scores: &[f32], classes: usize) -> Vec<f32> {
    let mut chances = scores.to_vec();
    chances.chunks_mut(classes).for_each(to_chances);
    chances
}

/// The loss of one row's scores, if it were of each class in turn.
pub fn losses(scores: &[f32]) -> impl Iterator<Item = f32> {
    let most = greatest(scores);
    let spread = logf(scores.iter().map(|score| expf(score - most)).sum());
    scores.iter().map(move |score| spread + (most - score))
}

/// The best scores for rows of which nothing is known. A class without rows gets half of one.
pub fn prior(outcomes: &[Outcome], classes: usize) -> Vec<f32> {
    let mut totals = vec![0.0; classes];
    outcomes.iter().for_each(|each| totals[each.target as usize] += f64::from(each.weight));
    let total: f64 = totals.iter().sum();
    let share = |own: f64| if own > 0.0 { own / total } else { 0.5 / outcomes.len() as f64 };
    totals.into_iter().map(|own| libm::log(share(own)) as f32).collect()
}

/// How far the chances of some rows are from adding up to each class's weight.
pub struct Tally {
    actual: Vec<f64>,
    expected: Vec<f64>,
    /// For each two classes, the weighted sum of the product of their chances.
    overlaps: Vec<f64>,
}

impl Tally {
    /// How near each total must come, as a share of it.
    const TOLERANCE: f64 = 1e-4;

    pub fn new(scores: &[f32], outcomes: &[Outcome]) -> Self {
        let classes = scores.len() / outcomes.len();
        let [mut actual, mut expected, mut overlaps] =
            [classes, classes, classes * classes].map(|count| vec![0.0; count]);
        for (chances, outcome) in chances(scores, classes).chunks(classes).zip(outcomes) {
            actual[outcome.target as usize] += f64::from(outcome.weight);
            let rows = expected.iter_mut().zip(overlaps.chunks_mut(classes));
            for ((expected, overlaps), &own) in rows.zip(chances) {
                let own = f64::from(outcome.weight) * f64::from(own);
                *expected += own;
                overlaps.iter_mut().zip(chances).for_each(|(sum, &p)| *sum += own * f64::from(p));
            }
        }
        Self { actual, expected, overlaps }
    }

    /// The tally of the rows of both.
    pub fn join(mut self, other: Self) -> Self {
        let sums = self.actual.iter_mut().chain(&mut self.expected).chain(&mut self.overlaps);
        let more = [other.actual, other.expected, other.overlaps].concat();
        sums.zip(more).for_each(|(sum, more)| *sum += more);
        self
    }

    /// What a step of Newton's method adds to each class's score, unless the totals are met.
    pub fn shifts(self) -> Option<Vec<f64>> {
        const SWEEPS: usize = 200;
        let classes = self.actual.len();
        let gaps = self.actual.iter().zip(&self.expected).map(|(a, b)| a - b).collect_vec();
        let allowed = self.actual.iter().map(|total| Self::TOLERANCE * total).collect_vec();
        // No score could bring a class without rows down to none.
        let present = (0..classes).filter(|&class| self.actual[class] > 0.0);
        if present.clone().all(|class| gaps[class].abs() <= allowed[class]) {
            return None;
        }
        let mut shifts = vec![0.0; classes];
        for class in std::iter::repeat_n(present, SWEEPS).flatten() {
            let others = self.overlaps[class * classes..].iter().zip(&shifts).enumerate();
            let (pull, curvature) = others.filter(|entry| entry.0 != class).fold(
                (gaps[class], allowed[class]),
                |(pull, curvature), (_, (overlap, shift))| {
                    (pull + overlap * shift, curvature + overlap)
                },
            );
            shifts[class] = pull / curvature;
        }
        let longest = shifts.iter().fold(1.0, |longest, shift| shift.abs().max(longest));
        Some(shifts.into_iter().map(|shift| shift / longest).collect())
    }
}
