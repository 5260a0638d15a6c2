//! The teacher: a blend of lattice ensembles, trees and smooth models, weighted on held-out rows.

use itertools::Itertools;
use rayon::prelude::*;

use super::Planner;
use super::network::Network;
use super::trees::{Forest, Growth};
use crate::Result;
use crate::model::{Link, LossKind, Spec};
use crate::train::engine::{self, Examples, FitGrid, Positions, Smoothing};
use crate::train::options::SmoothingLevel;
use crate::train::problem::{Fold, HeldOut, Problem};
use crate::train::process::{self, Process, QUICK};
use crate::train::random::Random;

const LATTICES: usize = 24;
/// About so many held-out rows weigh the members.
pub const JUDGING_ROWS: usize = 1600;
/// The blend is made of so many equal shares.
const SHARES: usize = 8;
/// Past so many rows, ever larger nodes are left whole, which bounds the memory of the trees.
const FULLY_SPLIT_ROWS: usize = 6000;
/// Shallow trees suit noisy data, and deep ones data that can be memorised.
const TREES: [Growth; 2] = [
    Growth { depth: 4, pairs: 2, prior: 1.0, rate: 0.15, rounds: 300 },
    Growth { depth: 14, pairs: 1, prior: 10.0, rate: 0.06, rounds: 500 },
];
/// The priors on the weights of networks, which only classes get.
const DECAYS: [f32; 2] = [0.5, 4.0];
/// What the scores of a blend of classes may be multiplied by. A mean of models is too unsure where
/// the classes hardly overlap.
const SHARPNESSES: [f32; 5] = [1.0, 1.1, 1.25, 1.5, 1.8];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Recipe {
    Lattices(SmoothingLevel),
    Trees(Growth),
    Process,
    Network { decay: f32 },
}

enum Member {
    Lattices(Vec<Spec>),
    Trees(Forest),
    /// There is none if its rows could not be solved for; it then predicts the mean.
    Process(Option<Process>),
    Network(Network),
}

pub struct Teacher {
    members: Vec<(Member, f32)>,
    sharpness: f32,
    /// Its typical loss on held-out rows, if there were any.
    pub loss: Option<f64>,
}

/// The members that a teacher is to have, before they are fitted to all rows.
pub struct Blend {
    /// Each one's recipe, part, weight and seed.
    members: Vec<(Recipe, usize, f32, u64)>,
    sharpness: f32,
    pub held_out: Option<HeldOut>,
    /// The smoothing with the greatest share.
    pub level: SmoothingLevel,
    /// The shares, in words.
    pub description: String,
}

impl Recipe {
    /// The members whose mean makes one fit. Boosting is serial, and would keep the other threads
    /// waiting, so a large table's sample gets a forest for each half.
    fn parts(self, problem: &Problem) -> usize {
        if matches!(self, Self::Trees(_)) && problem.split.is_large() { 2 } else { 1 }
    }

    fn fit(self, planner: &Planner, rows: [&[u32]; 2], part: usize, seed: u64) -> Result<Member> {
        let Planner { problem, blueprint, .. } = planner;
        let mut random = Random::new(seed);
        let examples = problem.sample.examples();
        match self {
            Self::Lattices(level) => {
                let mut specs =
                    planner.grow(blueprint, planner.share(LATTICES), super::AXES, &mut random)?;
                let settings = problem.settings(level.smoothing(), seed);
                engine::fit(&mut specs, examples, rows[0], &settings)?;
                // Noise and averaging leave a fit short of rare events, and the more so the freer it is.
                if specs[0].output.link != Link::Identity {
                    let scores = engine::predict(&specs, examples, rows[0]);
                    let shifts = examples
                        .objective
                        .shortfalls(&scores, &problem.sample.outcomes_of(rows[0]));
                    specs.iter_mut().zip(shifts).for_each(|(spec, shift)| spec.bias += shift);
                }
                Ok(Member::Lattices(specs))
            }
            Self::Network { decay } => {
                let settings = problem.settings(Smoothing::default(), seed);
                Network::fit(examples, rows[0], decay, &settings).map(Member::Network)
            }
            Self::Trees(growth) => {
                let least_rows = (rows[0].len() / FULLY_SPLIT_ROWS).pow(2).max(1);
                let [fitted, held_out] = rows.map(|rows| {
                    rows.iter().copied().skip(part).step_by(self.parts(problem)).collect_vec()
                });
                let rows = [&fitted[..], &held_out];
                Forest::fit(
                    examples,
                    &blueprint.blanks,
                    rows,
                    growth,
                    least_rows,
                    random,
                    problem.progress,
                )
                .map(Member::Trees)
            }
            Self::Process => {
                let Examples { positions, outcomes, .. } = examples;
                let values = rows[0].iter().flat_map(|&row| places(positions, row)).collect_vec();
                let is_categorical =
                    positions.grids.iter().map(|grid| !grid.is_numeric()).collect_vec();
                let outcomes = rows[0].iter().map(|&row| outcomes[row as usize]);
                let (targets, weights): (Vec<_>, Vec<_>) =
                    outcomes.map(|each| (f64::from(each.target), f64::from(each.weight))).unzip();
                Ok(Member::Process(Process::fit(
                    &values,
                    &is_categorical,
                    &targets,
                    &weights,
                    QUICK,
                )))
            }
        }
    }

    fn name(self) -> String {
        match self {
            Self::Lattices(level) => format!("{} lattices", level.name()),
            Self::Trees(growth) => format!("trees of depth {}", growth.depth),
            Self::Process => "a Gaussian process".into(),
            Self::Network { decay } => format!("networks with a weight decay of {decay}"),
        }
    }
}

impl Member {
    fn predict(&self, examples: Examples, rows: &[u32]) -> Vec<f32> {
        match self {
            Self::Network(network) => network.predict(examples.positions, rows),
            Self::Lattices(specs) => engine::predict(specs, examples, rows),
            Self::Trees(forest) => forest.predict(examples.positions, rows),
            Self::Process(None) => vec![0.0; rows.len()],
            Self::Process(Some(process)) => {
                let score = |&row: &u32| process.predict(&places(examples.positions, row)) as f32;
                rows.par_iter().map(score).collect()
            }
        }
    }
}

/// A row's positions, of which those of missing and special numbers are NaN.
fn places(positions: &Positions, row: u32) -> Vec<f32> {
    let place = |(grid, &at): (&FitGrid, &f32)| {
        if grid.is_numeric() && !grid.is_ordered(at) { f32::NAN } else { at }
    };
    positions.grids.iter().zip(positions.row(row as usize)).map(place).collect()
}

impl Blend {
    pub fn choose(planner: &Planner, random: &mut Random) -> Result<Self> {
        let problem = planner.problem;
        let levels = problem.smoothing_levels();
        let mut recipes: Vec<Recipe> = levels.iter().copied().map(Recipe::Lattices).collect();
        let folds = problem.folds_for(JUDGING_ROWS);
        if problem.sample.objective.arity() == 1 && !folds.is_empty() {
            recipes.extend(TREES.map(|growth| Recipe::Trees(growth.hastened(planner.crowding()))));
            let is_small = problem.rows.len() <= process::MOST_ROWS
                && problem.sample.positions.grids.len() <= process::MOST_FEATURES;
            recipes.extend(
                (is_small && problem.sample.objective.loss == LossKind::Squared)
                    .then_some(Recipe::Process),
            );
        }
        if problem.outputs() > 1 && !folds.is_empty() {
            recipes.extend(DECAYS.map(|decay| Recipe::Network { decay }));
        }
        let trials = try_out(planner, &mut recipes, folds, random)?;
        let (shares, sharpness, held_out) = share_out(problem, folds, &trials);

        // Each share of lattices or networks is a fit of its own, as they gain from being averaged.
        let mut members = Vec::new();
        for (&recipe, &share) in recipes.iter().zip(&shares).filter(|entry| *entry.1 > 0) {
            let fits = if matches!(recipe, Recipe::Lattices(_) | Recipe::Network { .. }) {
                share
            } else {
                recipe.parts(problem)
            };
            let weight = share as f32 / (fits * SHARES) as f32;
            members.extend((0..fits).map(|part| (recipe, part, weight, random.seed())));
        }
        let used = recipes.iter().zip(&shares).filter(|entry| *entry.1 > 0);
        Ok(Self {
            members,
            sharpness,
            held_out: (!folds.is_empty()).then_some(held_out),
            level: levels[shares.iter().take(levels.len()).position_max().unwrap_or(0)],
            description: used
                .map(|(recipe, share)| format!("{share}/{SHARES} {}", recipe.name()))
                .join(", "),
        })
    }

    pub fn fit(&self, planner: &Planner) -> Result<Teacher> {
        let problem = planner.problem;
        let members =
            problem.run_all("teacher", &self.members, |&(recipe, part, weight, seed)| {
                Ok((recipe.fit(planner, [&problem.rows, &[]], part, seed)?, weight))
            })?;
        Ok(Teacher {
            members,
            sharpness: self.sharpness,
            loss: self.held_out.as_ref().map(|held_out| problem.typical_loss(held_out)),
        })
    }
}

impl Teacher {
    pub fn predict(&self, examples: Examples, rows: &[u32]) -> Vec<f32> {
        let mut blend = vec![0.0; rows.len() * examples.objective.outputs];
        let mut total = 0.0;
        for (member, weight) in &self.members {
            total += weight;
            examples.objective.blend(&mut blend, &member.predict(examples, rows), weight / total);
        }
        blend.iter_mut().for_each(|score| *score *= self.sharpness);
        blend
    }
}

/// Each recipe's scores of the held-out rows. Recipes for trees learn their number of rounds.
fn try_out(
    planner: &Planner,
    recipes: &mut [Recipe],
    folds: &[Fold],
    random: &mut Random,
) -> Result<Vec<Vec<f32>>> {
    let problem = planner.problem;
    let tasks = recipes
        .iter()
        .flat_map(|&recipe| (0..recipe.parts(problem)).map(move |part| (recipe, part)))
        .cartesian_product(folds)
        .map(|((recipe, part), fold)| (recipe, part, fold, random.seed()));
    let results = problem.run_all(
        "cross-validation",
        &tasks.collect_vec(),
        |&(recipe, part, fold, seed)| {
            let member = recipe.fit(planner, [&fold.fitted, &fold.held_out], part, seed)?;
            let rounds = if let Member::Trees(forest) = &member { forest.rounds() } else { 0 };
            Ok((member.predict(problem.sample.examples(), &fold.held_out), rounds))
        },
    )?;
    let mut results = results.into_iter();
    let gather = |recipe: &mut Recipe| {
        let parts = recipe.parts(problem);
        let (scores, rounds): (Vec<_>, Vec<_>) = results.by_ref().take(parts * folds.len()).unzip();
        if let Recipe::Trees(growth) = recipe {
            growth.rounds = rounds.iter().sum::<usize>() * 11 / (10 * rounds.len());
        }
        let scores = scores.concat();
        let rows = scores.len() / parts;
        (0..rows)
            .map(|row| scores[row..].iter().step_by(rows).sum::<f32>() / parts as f32)
            .collect()
    };
    Ok(recipes.iter_mut().map(gather).collect())
}

/// Gives each share in turn to the recipe that most lowers the held-out loss of the blend so far.
/// Returns the shares, the sharpness, and the scores that these give.
fn share_out(problem: &Problem, folds: &[Fold], trials: &[Vec<f32>]) -> (Vec<usize>, f32, HeldOut) {
    let sharpnesses = if problem.outputs() > 1 { &SHARPNESSES[..] } else { &[1.0] };
    let (mut shares, mut blend) = (vec![0; trials.len()], trials[0].clone());
    let mut best = (1.0, problem.judge(folds, blend.clone()));
    for count in 1..=SHARES {
        let with = |trial: usize| {
            let mut scores = blend.clone();
            problem.sample.objective.blend(&mut scores, &trials[trial], 1.0 / count as f32);
            scores
        };
        let judge = |trial: usize| {
            let scores = with(trial);
            sharpnesses.iter().map(move |&factor| {
                (trial, factor, problem.judge(folds, scores.iter().map(|x| factor * x).collect()))
            })
        };
        let judged = (0..trials.len()).flat_map(judge);
        if let Some((trial, sharpness, held_out)) =
            judged.min_by(|a, b| a.2.loss.total_cmp(&b.2.loss))
        {
            shares[trial] += 1;
            (blend, best) = (with(trial), (sharpness, held_out));
        }
    }
    (shares, best.0, best.1)
}
