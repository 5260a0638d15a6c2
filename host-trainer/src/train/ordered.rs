//! Ordered classes: one raw score, which thresholds cut into classes.
//!
//! The score is fitted like any other, between fixed thresholds. The better it tells the classes
//! apart, the further apart they belong, which held-out rows show. If that is much further than
//! they stood, the score is fitted again.

use itertools::Itertools;

use super::loss::{Objective, Thresholds};
use super::problem::{Classified, Fitted, HeldOut, Problem};
use super::random::Random;
use super::{engine, fit, refine};
use crate::model::{Joint, Link, Precision, Spec};
use crate::seal::seal;
use crate::task::Outcome;
use crate::{Result, enforce};

/// The least and the most by which one fit's scores are multiplied.
const GAINS: [f64; 2] = [0.5, 5.0];
/// A larger gain is worth another fit.
const NOTABLE_GAIN: f64 = 1.2;
const MOST_FITS: usize = 2;
/// What a class without rows weighs, so that it still lies between two different thresholds.
const EMPTY_CLASS: f64 = 0.1;

/// Fits a new model, or refits the job's, which is any output of its start but the first.
pub fn fit(problem: &Problem, random: &mut Random) -> Result<Classified> {
    let grids = &problem.sample.positions.grids;
    let between = |biases: &[f64]| {
        let mut copy = problem.on_grids(grids.clone());
        copy.sample.objective.thresholds = thresholds(biases);
        copy
    };
    let (job, outcomes) = (problem.split.job, problem.split.sampled_outcomes());
    let labels = &job.task.labels;
    let first = match job.is_refit {
        true => engine::predict(&job.model, problem.sample.examples(), &problem.rows),
        false => vec![0.0; outcomes.len()],
    };
    let mut biases = balance(&first, &outcomes, labels.len());
    let mut fits = 0;
    let (fitted, gain) = loop {
        let problem = between(&biases);
        if job.is_refit {
            let fitted = refine::descend(&problem, &job.model, random)?;
            break (fit::to_all_rows(&problem, fitted, random)?, 1.0);
        }
        let (problem, fitted) = fit::new_model(problem, random)?;
        let Some(held_out) = &fitted.held_out else { break (fitted, 1.0) };
        let gain;
        (gain, biases) = sharpen(&problem, held_out, labels.len());
        fits += 1;
        if gain < NOTABLE_GAIN || fits == MOST_FITS {
            break (fitted, gain);
        }
    };

    let Fitted { mut spec, choices, held_out, excess, .. } = fitted;
    let held_out = held_out.map(|HeldOut { rows, scores, .. }| {
        let chances = scores.iter().flat_map(|&score| chances(gain * f64::from(score), &biases));
        (rows, chances.collect())
    });
    spec.lattices.iter_mut().for_each(|lattice| lattice.weight *= gain);
    spec.linear.iter_mut().for_each(|term| term.weight *= gain);
    spec.bias = 0.0;
    enforce::finish(&mut spec)?;
    let biases = balance_all_rows(problem, &spec)?;
    Ok(Classified { joint: Joint::ordered(labels, spec, biases), choices, held_out, excess })
}

fn thresholds(biases: &[f64]) -> Thresholds {
    // Scores that tell the classes apart fully may leave an empty one no room.
    const LEAST_GAP: f64 = 1e-3;
    let apart = biases.iter().scan(f64::NEG_INFINITY, |last, bias| {
        *last = (-bias).max(*last + LEAST_GAP);
        Some(*last)
    });
    Thresholds::new(apart)
}

fn chances(score: f64, biases: &[f64]) -> impl Iterator<Item = f64> {
    let or_later = biases.iter().map(move |bias| Link::Logistic.apply(score + bias));
    [1.0].into_iter().chain(or_later).chain([0.0]).tuple_windows().map(|(this, next)| this - next)
}

/// The factor on held-out scores that suits their rows best, and the biases that go with it.
fn sharpen(problem: &Problem, held_out: &HeldOut, classes: usize) -> (f64, Vec<f64>) {
    const STEPS: i32 = 40;
    /// Few rows cannot show a gain, so its logarithm costs so many nats for each unit squared.
    const DOUBT: f64 = 2.0;
    let outcomes = problem.sample.outcomes_of(&held_out.rows);
    // The held-out rows may lack a rare class.
    let weights = class_weights(&problem.split.sampled_outcomes(), classes);

    let trial = |step: i32| {
        let gain = GAINS[0] * libm::pow(GAINS[1] / GAINS[0], f64::from(step) / f64::from(STEPS));
        let scores = held_out.scores.iter().map(|score| gain as f32 * score).collect_vec();
        let biases = biases_for(&scores, &outcomes, &weights);
        let objective = Objective { thresholds: thresholds(&biases), ..problem.sample.objective };
        let doubt = DOUBT * libm::log(gain).powi(2) / outcomes.len() as f64;
        (objective.mean_loss(&scores, &outcomes) + doubt, gain, biases)
    };
    // The loss has one valley, so its slope can be bisected.
    let steps = (0..STEPS).collect_vec();
    let (_, gain, biases) =
        trial(steps.partition_point(|&at| trial(at + 1).0 < trial(at).0) as i32);
    (gain, biases)
}

fn balance_all_rows(Problem { split, .. }: &Problem, spec: &Spec) -> Result<Vec<f64>> {
    let (dataset, rows) = (&split.job.dataset, split.job.dataset.outcomes.rows().collect_vec());
    let mut raw = spec.clone();
    raw.output.link = Link::Identity;
    let scores = dataset.scores(&seal(&raw, Precision::Bits32)?, &rows)?;
    let scores = scores.into_iter().map(|score| score as f32).collect_vec();
    Ok(balance(&scores, &dataset.outcomes_of(&rows), split.job.task.labels.len()))
}

/// For each class but the first, the bias with which the scores expect as many rows of it or a later
/// class as there are.
fn balance(scores: &[f32], outcomes: &[Outcome], classes: usize) -> Vec<f64> {
    biases_for(scores, outcomes, &class_weights(outcomes, classes))
}

fn class_weights(outcomes: &[Outcome], classes: usize) -> Vec<f64> {
    let mut weights = vec![0.0; classes];
    outcomes.iter().for_each(|each| weights[each.target as usize] += f64::from(each.weight));
    weights.into_iter().map(|weight| if weight > 0.0 { weight } else { EMPTY_CLASS }).collect()
}

fn biases_for(scores: &[f32], outcomes: &[Outcome], classes: &[f64]) -> Vec<f64> {
    const MOST_STEPS: usize = 100;
    let rows =
        || scores.iter().zip(outcomes).map(|(&y, each)| (f64::from(y), f64::from(each.weight)));
    let (total, weight) = (classes.iter().sum::<f64>(), rows().map(|row| row.1).sum::<f64>());
    let (mut bias, mut ceiling) = (0.0, f64::INFINITY);
    let solve = |class: usize| {
        let wanted = weight * classes[class..].iter().sum::<f64>() / total;
        let mut floor = f64::NEG_INFINITY;
        // Newton's steps, which halve the bracket instead where they would leave it.
        for _ in 0..MOST_STEPS {
            let (expected, slope) =
                rows().fold((0.0, f64::MIN_POSITIVE), |sums, (score, weight)| {
                    let chance = Link::Logistic.apply(score + bias);
                    (sums.0 + weight * chance, sums.1 + weight * chance * (1.0 - chance))
                });
            let step = ((wanted - expected) / slope).clamp(-2.0, 2.0);
            if step.abs() < 1e-6 {
                break;
            }
            *(if step > 0.0 { &mut floor } else { &mut ceiling }) = bias;
            let next = bias + step;
            bias = if floor < next && next < ceiling { next } else { floor.midpoint(ceiling) };
        }
        ceiling = bias;
        bias
    };
    (1..classes.len()).map(solve).collect()
}
