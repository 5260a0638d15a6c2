//! Grows a model until more bytes no longer pay, a tolerance is met, or the work runs out.

use super::fitter::Fitter;
use super::lineage::{Lineage, SMALL_BYTES, Taste};
use super::moves::as_one_table;
use super::trial::Trial;
use crate::model::Spec;
use crate::train::random::Random;
use crate::{Result, enforce};

/// Greed can take a wrong turn early, so two lineages race. One builds a few fine tables, and the
/// other a sum of coarse ones.
const TABLES: Taste = Taste { knot: 0.45, vertices: 1.0, term: 0.4, is_one_table: false };
const SUMS: Taste = Taste { vertices: 0.2, term: 1.0, ..TABLES };
/// One table is scored without loops. A model that gives this up may have no time left to grow.
const ONE_TABLE: Taste = Taste { is_one_table: true, ..TABLES };
/// The steps of that table's first fit.
const TABLE_STEPS: usize = 12;
/// With one input, knots alone are sure to get there.
const CURVES: [Taste; 2] =
    [Taste { knot: 1.0, ..TABLES }, Taste { knot: 1.0, vertices: 0.01, term: 0.01, ..TABLES }];
/// The share of the work that the race takes, under a small budget and otherwise.
const RACE_SHARES: [f64; 2] = [0.5, 0.35];
/// The share of the work by which a second try must end.
const SECOND_TRY: f64 = 1.45;
/// The loss falls with about this power of the size.
const STEEPNESS: f64 = 4.0;
/// The least power that is worth its bytes: by default, and if the user has set a limit.
const PRICES: [f64; 2] = [0.3, 0.2];
/// The same for a model that is within a tolerance, and lacks only a margin.
const MARGIN_PRICE: f64 = 1.0;

/// A lineage ends after so many rounds that save less than this share, likewise.
const MOST_SETBACKS: [usize; 2] = [4, 8];
const LEAST_GAIN: f64 = 0.02;
/// To give up on a tolerance is to fail, so that takes so many times the work.
const STAMINA: f64 = 5.0;
/// Evening out the errors may meet a tolerance that is missed by less than this factor.
const WITHIN_REACH: f64 = 1.7;

/// From this work on, each doubling of it must leave no more than this share of a noisy loss.
const FIRST_CHECK: f64 = 3e7;
const LEFT_PER_DOUBLING: f64 = 0.7;

/// How far a growth is to go.
#[derive(Clone, Copy)]
pub struct Aim {
    /// The loss that a teacher has itself, beside which a much smaller one is of no use.
    pub floor: f64,
    /// The rows count as noisy, and growth gives up, if it stalls above this loss.
    pub noisy: f64,
    pub work: f64,
}

/// A lineage, and its best model so far.
struct Runner {
    lineage: Lineage,
    best: Trial,
    setbacks: usize,
}

struct Growth<'a> {
    fitter: &'a Fitter<'a>,
    aim: Aim,
    work: f64,
}

pub fn grow(fitter: &Fitter, seed: Spec, aim: Aim, random: &mut Random) -> Result<Trial> {
    let (mut growth, first) = (Growth { fitter, aim, work: 0.0 }, fitter.measure(seed)?);
    let tastes = if fitter.inputs.len() == 1 { CURVES } else { [TABLES, SUMS] };
    let mut runners = tastes.map(|taste| Runner::new(&first, taste, random));
    let is_precise = growth.is_precise(&mut runners[0])?;
    if is_precise {
        growth.race(&mut runners)?;
    }
    growth.rank(&mut runners);
    if is_precise && let Some(other) = growth.second_try(&first, &runners[0].best, random)? {
        runners[1] = other;
        growth.run(&mut runners[1..], f64::INFINITY)?;
        growth.rank(&mut runners);
    }
    let [Runner { best, .. }, _] = runners;
    Ok(best)
}

/// Whether a model soon grows to a loss that shows the rows not to be `noisy`.
pub fn gets_below(
    fitter: &Fitter,
    seed: Spec,
    noisy: f64,
    work: f64,
    random: &mut Random,
) -> Result<bool> {
    let mut growth = Growth { fitter, aim: Aim { floor: 0.0, noisy, work }, work: 0.0 };
    growth.is_precise(&mut Runner::new(&fitter.measure(seed)?, TABLES, random))
}

impl Runner {
    fn new(first: &Trial, taste: Taste, random: &mut Random) -> Self {
        Self {
            lineage: Lineage::new(first.clone(), taste, random.fork()),
            best: first.clone(),
            setbacks: 0,
        }
    }
}

impl Growth<'_> {
    /// Grows until the loss is low, or falls too slowly for the work.
    fn is_precise(&mut self, runner: &mut Runner) -> Result<bool> {
        let (mut checked, mut next_check) = (f64::INFINITY, FIRST_CHECK);
        while runner.best.loss > self.aim.noisy {
            let is_due = self.work > next_check;
            if !self.is_running(runner)
                || (is_due && runner.best.loss > LEFT_PER_DOUBLING * checked)
            {
                return Ok(false);
            } else if is_due {
                (checked, next_check) = (runner.best.loss, 2.0 * self.work);
            }
            self.advance(runner)?;
        }
        Ok(true)
    }

    /// Keeps the lineages at about the same size, and then goes on with the better one alone.
    fn race(&mut self, runners: &mut [Runner]) -> Result<()> {
        self.run(runners, RACE_SHARES[usize::from(!self.is_small())] * self.aim.work)?;
        let standing = |runner: &Runner| self.priced(&runner.best, STEEPNESS);
        runners.sort_by(|a, b| standing(a).total_cmp(&standing(b)));
        self.run(&mut runners[..1], f64::INFINITY)?;
        if self.has_limit() && !(self.is_small() && self.fitter.has_many_inputs()) {
            // The winner may have left work for the other.
            self.run(runners, f64::INFINITY)?;
        }
        Ok(())
    }

    /// Another lineage, if one is worth a try after the race. It is given its own work.
    fn second_try(
        &mut self,
        first: &Trial,
        best: &Trial,
        random: &mut Random,
    ) -> Result<Option<Runner>> {
        let fitter = self.fitter;
        if fitter.has_many_inputs() {
            // There are so many ways to sum them that luck matters, and a small model is quick.
            self.aim.work *= SECOND_TRY;
            return Ok(self.is_small().then(|| Runner::new(first, SUMS, random)));
        }
        let is_pressed =
            fitter.options.max_instructions.is_some_and(|most| 2 * best.cost.instructions > most);
        if !is_pressed || fitter.is_met(best) || best.spec.lattices.is_empty() {
            return Ok(None);
        }
        let mut table = as_one_table(&best.spec, fitter.inputs);
        enforce::restrict(&mut table)?;
        let points = fitter.draw(&fitter.strains(best), fitter.rows_for(best), random);
        let table = fitter.fit(table, &points, best.loss, TABLE_STEPS)?;
        self.aim.work += self.work;
        Ok(fitter.can_afford(table.cost).then(|| Runner::new(&table, ONE_TABLE, random)))
    }

    fn run(&mut self, runners: &mut [Runner], until: f64) -> Result<()> {
        while self.work < until {
            let met =
                runners.iter().map(|runner| &runner.best).filter(|best| self.fitter.is_met(best));
            let to_beat = met.map(|best| best.cost.bytes).min().unwrap_or(usize::MAX);
            let running = runners.iter_mut().filter(|runner| self.is_running(runner));
            match running.min_by_key(|runner| runner.lineage.now.cost.bytes) {
                Some(last) if last.lineage.now.cost.bytes < to_beat => self.advance(last)?,
                _ => break,
            }
        }
        Ok(())
    }

    fn is_running(&self, Runner { lineage, best, setbacks }: &Runner) -> bool {
        let is_short = self.fitter.has_tolerance() && !self.fitter.is_within(best);
        let stamina = if is_short { STAMINA } else { 1.0 };
        *setbacks < MOST_SETBACKS[usize::from(self.has_limit())]
            && self.work + lineage.now.work < stamina * self.aim.work
            && best.loss > 0.0
            && !self.fitter.is_met(best)
    }

    fn advance(&mut self, Runner { lineage, best, setbacks }: &mut Runner) -> Result<()> {
        let Fitter { options, progress, .. } = self.fitter;
        let filled = options.budget().filled_by(best.cost);
        progress.update("growing", filled.max(self.work / self.aim.work).min(1.0));

        let (cost, work) = (self.cost(best), lineage.work);
        let has_moves = lineage.grow(self.fitter)?;
        let measure = if self.fitter.is_within(best) || self.fitter.has_many_inputs() {
            Trial::reach
        } else {
            Trial::worst_but_strays
        };
        let is_near = self.fitter.has_tolerance() && measure(&lineage.now) < WITHIN_REACH;
        let levelled = is_near.then(|| lineage.levelled(self.fitter)).transpose()?;
        self.work += lineage.work - work;
        for trial in
            levelled.iter().filter(|each| self.fitter.is_within(each)).chain([&lineage.now])
        {
            if self.cost(trial) < self.cost(best) {
                *best = trial.clone();
            }
        }
        *setbacks = match self.cost(best) < cost - LEAST_GAIN {
            _ if !has_moves => usize::MAX,
            true => 0,
            false => *setbacks + 1,
        };
        Ok(())
    }

    fn cost(&self, trial: &Trial) -> f64 {
        self.priced(trial, PRICES[usize::from(self.has_limit())])
    }

    fn rank(&self, runners: &mut [Runner]) {
        runners.sort_by(|a, b| self.cost(&a.best).total_cmp(&self.cost(&b.best)));
    }

    fn is_small(&self) -> bool {
        self.fitter.options.max_bytes.is_some_and(|most| most <= SMALL_BYTES)
    }

    fn has_limit(&self) -> bool {
        self.fitter.options.budget().is_set() || self.fitter.has_tolerance()
    }

    /// The loss and the size in one figure. A model within a tolerance beats all others, and one
    /// with a margin beats those.
    fn priced(&self, trial: &Trial, power: f64) -> f64 {
        const BONUS: f64 = 1e4;
        let (size, loss) =
            (libm::log(trial.cost.bytes as f64), trial.loss + self.aim.floor + f64::MIN_POSITIVE);
        if self.fitter.is_met(trial) {
            size - 2.0 * BONUS
        } else if self.fitter.is_within(trial) {
            libm::log(loss) + power.max(MARGIN_PRICE) * size - BONUS
        } else {
            libm::log(loss) + power * size
        }
    }
}
