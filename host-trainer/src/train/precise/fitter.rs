//! Fits one structure, and measures it as a device would score it.

use itertools::Itertools;
use monolattice::format;

use super::inputs::Input;
use super::moves::tidy;
use super::smoothness;
use super::trial::Trial;
use crate::Result;
use crate::cost::Rounded;
use crate::model::{Precision, Spec};
use crate::train::budget::Cost;
use crate::train::engine::Progress;
use crate::train::options::Options;
use crate::train::problem::Problem;
use crate::train::random::Random;
use crate::train::range;
use crate::train::solver::{self, Norm, Points, Settings};

const FEW_INPUTS: usize = 4;
/// A fit takes so many rows, and so many more for each word of the model.
const LEAST_ROWS: usize = 1000;
const ROWS_PER_WORD: usize = 6;
/// The rows and the work of the last fit.
const LAST_ROWS: usize = 20_000;
const LAST_WORK: f64 = 6e8;
/// A step that saves less than this share of the loss is the last: in a trial, and in the end.
const PATIENCE: f64 = 0.02;
const LAST_PATIENCE: f64 = 0.002;

/// What a fit minimises.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Power {
    Squares = 2,
    /// For a tolerance. The largest error itself moves too much by chance to steer by, and with
    /// many inputs so does this.
    Fourth = 4,
    /// Evens out the largest errors at the cost of the others.
    Eighth = 8,
}

#[derive(Clone, Copy)]
pub struct Fitter<'a> {
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
    pub inputs: &'a [Input],
    pub fitted: &'a Points,
    pub held_out: &'a Points,
    pub precision: Precision,
    pub power: Power,
    pub patience: f64,
    /// The parameters that stay as they are, as the solver takes them.
    pub held: &'a [bool],
}

impl<'a> Fitter<'a> {
    pub fn new(
        problem: &'a Problem,
        inputs: &'a [Input],
        fitted: &'a Points,
        held_out: &'a Points,
    ) -> Self {
        let Problem { options, progress, .. } = *problem;
        let precision = options.precision.unwrap_or(Precision::Bits16);
        let is_steered = options.tolerance().is_some() && inputs.len() <= FEW_INPUTS;
        let power = if is_steered { Power::Fourth } else { Power::Squares };
        Self {
            options,
            progress,
            inputs,
            fitted,
            held_out,
            precision,
            power,
            patience: PATIENCE,
            held: &[],
        }
    }

    pub fn with(self, power: Power) -> Self {
        Self { power, ..self }
    }

    pub fn word_bytes(&self) -> usize {
        format::Precision::from(self.precision).word_bytes()
    }

    pub fn can_afford(&self, cost: Cost) -> bool {
        self.options.budget().allows(cost)
    }

    pub fn has_many_inputs(&self) -> bool {
        self.inputs.len() > FEW_INPUTS
    }

    pub fn has_tolerance(&self) -> bool {
        self.options.tolerance().is_some()
    }

    /// Whether there is a tolerance, and a trial's rows are within it.
    pub fn is_within(&self, trial: &Trial) -> bool {
        self.has_tolerance() && trial.worst_but_strays() <= 1.0
    }

    /// The same, with a margin.
    pub fn is_met(&self, trial: &Trial) -> bool {
        self.has_tolerance() && trial.reach() <= 1.0
    }

    /// The settings of a solve that starts from about this loss.
    pub fn settings(&self, loss: f64) -> Settings<'_> {
        let (power, typical) = (self.power as u32, loss.sqrt().max(f64::MIN_POSITIVE));
        let norm = match self.power {
            Power::Squares => Norm::Squares,
            Power::Fourth => Norm::Peaks { from: 0.7 * typical, power },
            Power::Eighth => Norm::Peaks { from: 1.4 * typical, power },
        };
        Settings {
            norm,
            spread: self.fitted.spread(),
            penalties: &[],
            held: self.held,
            sliding: &[],
            steps: 0,
            patience: self.patience,
            progress: self.progress,
        }
    }

    /// Takes up to so many steps on some rows, from about this loss.
    pub fn fit(&self, mut spec: Spec, points: &Points, loss: f64, steps: usize) -> Result<Trial> {
        let settings = self.settings(loss);
        let penalties =
            &smoothness::penalties(&spec, points, loss, settings.spread, self.precision);
        let sliding = self.inputs.iter().filter(|input| input.slides).map(|input| input.feature);
        let settings = Settings { penalties, sliding: &sliding.collect_vec(), steps, ..settings };
        let work = solver::solve(&mut spec, points, &settings)?;
        if self.options.leaves_all_open() {
            self.inputs.iter().for_each(|input| input.drop_loose_knots(&mut spec));
        }
        Ok(Trial { work, ..self.measure(spec)? })
    }

    /// Fits a trial further, for as long as that helps and up to about this much work.
    pub fn converge(&self, mut best: Trial, points: &Points, mut work: f64) -> Result<Trial> {
        const STEPS: usize = 4;
        while work > 0.0 {
            let next = Self { patience: LAST_PATIENCE, ..*self }.fit(
                best.spec.clone(),
                points,
                best.loss,
                STEPS,
            )?;
            work =
                if next.loss < (1.0 - LAST_PATIENCE) * best.loss { work - next.work } else { 0.0 };
            if next.loss < best.loss && self.can_afford(next.cost) {
                best = next;
            }
        }
        Ok(best)
    }

    /// Fits the chosen model to `all` rows, unless that would take it out of a tolerance.
    pub fn conclude(&self, chosen: Trial, all: &Points, random: &mut Random) -> Result<Trial> {
        self.progress.update("polishing", 0.0);
        let whole = Fitter { fitted: all, ..*self };
        let strains = whole.strains(&whole.measure(chosen.spec.clone())?);
        let points = whole.draw(&strains, LAST_ROWS.max(2 * self.rows_for(&chosen)), random);
        let last = self.converge(chosen.clone(), &points, LAST_WORK)?;
        if !self.has_tolerance() || last.worst() <= 1.0 {
            return Ok(last);
        }
        let levelled = self.levelled(&last, &points)?;
        let others = [last, levelled].into_iter().filter(|trial| self.can_afford(trial.cost));
        Ok(others.fold(
            chosen,
            |best, other| if other.worst() <= best.worst().max(1.0) { other } else { best },
        ))
    }

    pub fn levelled(&self, trial: &Trial, points: &Points) -> Result<Trial> {
        const STEPS: usize = 6;
        self.with(Power::Eighth).fit(trial.spec.clone(), points, trial.loss, STEPS)
    }

    /// The model as it would be saved, and what that takes.
    pub fn round(&self, spec: &Spec) -> Result<(Rounded, Cost)> {
        let mut spec = tidy(spec);
        range::complete(&mut spec, self.options)?;
        Cost::rounded(&spec, self.precision)
    }

    pub fn measure(&self, spec: Spec) -> Result<Trial> {
        let (rounded, cost) = self.round(&spec)?;
        let errors = |points: &Points| -> Result<Vec<f64>> {
            let scored = points.goals.iter().zip(rounded.scores(&points.values)?);
            Ok(scored.map(|(goal, score)| (f64::from(score) - goal.target) / goal.unit).collect())
        };
        let (fitted, held_out) = (errors(self.fitted)?, errors(self.held_out)?);
        let loss = if self.has_tolerance() {
            let powers = fitted.iter().chain(&held_out).map(|&error| num_traits::pow(error, 4));
            (powers.sum::<f64>() / (fitted.len() + held_out.len()) as f64).sqrt()
        } else {
            // Both kinds of row count equally, so that following the noise gains nothing.
            self.fitted.mean_square(&fitted).midpoint(self.held_out.mean_square(&held_out))
        };
        Ok(Trial { cost, spec, fitted, held_out, loss, work: 0.0 })
    }

    /// The rows that are enough to fit a model of about this size. Under a high power, few count.
    pub fn rows_for(&self, trial: &Trial) -> usize {
        (LEAST_ROWS + ROWS_PER_WORD * trial.cost.bytes / self.word_bytes()) * self.power as usize
            / 2
    }

    /// How much each fitted row matters to a trial, at 1 on average.
    pub fn strains(&self, trial: &Trial) -> Vec<f64> {
        let norm = self.settings(trial.loss).norm;
        let rows = self.fitted.goals.iter().zip(&trial.fitted);
        let losses = rows.map(|(goal, &error)| goal.weight * norm.at(error));
        let mean = (losses.clone().sum::<f64>() / self.fitted.len() as f64).max(f64::MIN_POSITIVE);
        losses.map(|loss| loss / mean).collect()
    }

    /// About so many fitted rows in random order. Strained ones are favoured, and have weights that
    /// undo this.
    pub fn draw(&self, strains: &[f64], count: usize, random: &mut Random) -> Points {
        let shares =
            strains.iter().map(|strain| 1.0 + 0.5 * strain.sqrt() + 0.1 * strain.min(100.0));
        let scale = count as f64 / shares.clone().sum::<f64>();
        let chances = shares.map(|share| (scale * share).min(1.0)).enumerate();
        let drawn = chances.filter(|entry| f64::from(random.unit()) < entry.1);
        let mut rows = drawn.map(|(row, chance)| (row, chance.recip())).collect_vec();
        random.shuffle(&mut rows);
        self.fitted.select(rows)
    }
}
