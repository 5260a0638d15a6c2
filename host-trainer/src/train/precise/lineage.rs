//! One model on its way up. Each round tries the most promising moves, and keeps the best.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::fitter::{Fitter, Power};
use super::moves::{Identity, Kind, Move, fuse, is_one_table, tidy};
use super::survey::{Prospect, Survey};
use super::trial::Trial;
use crate::cost::worst_instructions;
use crate::model::Spec;
use crate::train::budget::Cost;
use crate::train::random::Random;
use crate::train::solver::Points;
use crate::{Result, enforce};

/// Up to this size a model's shape is decided, and rounds are cheap enough to be thorough.
pub const SMALL_BYTES: usize = 1200;
/// The work that the trials of one round should take.
const ROUND_WORK: f64 = 1.5e8;
/// The steps of a trial. One that starts with a new or resampled table takes twice as many.
const STEPS: usize = 3;
/// A move that promises less than this share of the best of its kind waits.
const WEAKEST: f64 = 0.15;
/// More steps alone save something, so each trial is charged this share of the size as well.
const OVERHEAD: f64 = 0.04;
/// The least power of the size with which the loss must fall for a move to be kept, and the one
/// with which it must rise for a lattice to be.
const LEAST_POWER: f64 = 0.3;
const LATTICE_POWER: f64 = 3.0;
/// What is left of a row's strain after a round.
const FADING: f64 = 0.7;

/// How much a lineage likes some kinds of move, where 1 is no bias. A finer table pays at once, but
/// makes every later move dearer.
#[derive(Clone, Copy)]
pub struct Taste {
    pub knot: f64,
    pub vertices: f64,
    pub term: f64,
    /// Whether the model stays one lattice, with an axis for each feature.
    pub is_one_table: bool,
}

pub struct Lineage {
    pub now: Trial,
    /// The work of all its rounds.
    pub work: f64,
    taste: Taste,
    /// For each kind of move, what it has lately saved over what it promised.
    trust: HashMap<Kind, f64>,
    /// The same for single moves that have let it down. This fades.
    doubt: HashMap<Identity, f64>,
    /// The most that each fitted row has lately mattered to any trial. A row that one fit left out
    /// and then missed is thus in the next.
    strains: Vec<f64>,
    rounds: usize,
    random: Random,
}

/// Moves that are made together, and the model after them.
struct Proposal<'a> {
    moves: Vec<&'a Prospect>,
    spec: Spec,
}

impl Taste {
    fn of(self, kind: Kind) -> f64 {
        match kind {
            Kind::Knot => self.knot,
            Kind::Vertices => self.vertices,
            Kind::Term => self.term,
            Kind::Outline | Kind::Axis | Kind::Curve => 1.0,
        }
    }
}

impl Lineage {
    pub fn new(now: Trial, taste: Taste, random: Random) -> Self {
        let ((trust, doubt), strains) = (Default::default(), vec![0.0; now.fitted.len()]);
        Self { now, work: 0.0, taste, trust, doubt, strains, rounds: 0, random }
    }

    /// One round. Says whether any move was left to try.
    pub fn grow(&mut self, fitter: &Fitter) -> Result<bool> {
        self.rounds += 1;
        self.strains.iter_mut().for_each(|strain| *strain *= FADING);
        self.doubt.values_mut().for_each(|doubt| *doubt = doubt.sqrt());
        self.remember(fitter.strains(&self.now));
        let points = self.draw(fitter);
        let is_thorough = self.is_shaping(fitter) && 3.0 * self.now.work < ROUND_WORK;
        if is_thorough {
            self.simplify(fitter, &points)?;
        }
        let (mut prospects, work) = Survey::run(fitter, &self.now, &points, &mut self.random);
        prospects.retain(|each| self.may_make(fitter, &each.step));
        prospects.sort_by(|a, b| self.rate(b).total_cmp(&self.rate(a)));
        let proposals = self.proposals(fitter, &prospects)?;
        let fits =
            proposals.par_iter().map(|proposal| proposal.fit(fitter, &points, self.now.loss));
        let tried: Vec<Trial> = fits.collect::<Result<_>>()?;
        self.work += work;
        for (proposal, trial) in proposals.iter().zip(&tried) {
            self.learn(proposal, trial);
            self.account(fitter, trial);
        }

        if let Some(met) =
            tried.iter().filter(|each| fitter.is_met(each)).min_by_key(|met| met.cost.bytes)
        {
            self.now = met.clone();
            return Ok(true);
        }
        let merits = proposals
            .iter()
            .zip(tried)
            .map(|(proposal, trial)| (self.merit(proposal, &trial), trial));
        let Some((_, mut next)) = merits.max_by(|a, b| a.0.total_cmp(&b.0)) else {
            return Ok(false);
        };
        if is_thorough {
            let further =
                fitter.fit(next.spec.clone(), &self.draw(fitter), next.loss, STEPS + 1)?;
            self.work += further.work;
            if further.loss < next.loss {
                next = Trial { work: next.work, ..further };
            }
        }
        self.adopt(fitter, next, LEAST_POWER);
        Ok(true)
    }

    /// Moves are ranked by their bytes, so one that is too slow would otherwise keep those behind it
    /// from being tried.
    fn may_make(&self, fitter: &Fitter, step: &Move) -> bool {
        fitter.options.max_instructions.is_none_or(|most| {
            let mut moved = self.now.spec.clone();
            step.apply(&mut moved);
            let [before, after] = [&self.now.spec, &moved]
                .map(|spec| worst_instructions(&[tidy(spec)], fitter.precision));
            self.now.cost.instructions + after.saturating_sub(before) <= most
                && (!self.taste.is_one_table || is_one_table(&moved))
        })
    }

    /// The present model with its largest errors evened out.
    pub fn levelled(&mut self, fitter: &Fitter) -> Result<Trial> {
        let fitter = &fitter.with(Power::Eighth);
        let points = self.draw(fitter);
        let trial = fitter.levelled(&self.now, &points)?;
        self.account(fitter, &trial);
        Ok(trial)
    }

    /// Does without one lattice, a different one each round, if its bytes could be spent better.
    fn simplify(&mut self, fitter: &Fitter, points: &Points) -> Result<()> {
        let turn = self.rounds.checked_rem(self.now.spec.lattices.len());
        if let Some(mut spec) = turn.and_then(|lattice| fuse(&self.now.spec, lattice)) {
            enforce::restrict(&mut spec)?;
            let trial = fitter.fit(spec, points, self.now.loss, 3 * STEPS)?;
            self.work += trial.work;
            self.adopt(fitter, Trial { work: self.now.work, ..trial }, LATTICE_POWER);
        }
        Ok(())
    }

    fn adopt(&mut self, fitter: &Fitter, trial: Trial, power: f64) {
        let growth = libm::log(trial.cost.bytes as f64 / self.now.cost.bytes as f64);
        if libm::log(self.now.loss / trial.loss) > power * growth && fitter.can_afford(trial.cost) {
            self.now = trial;
        }
    }

    /// Not if all that it lacks is a wide margin, which takes many more bytes.
    fn is_shaping(&self, fitter: &Fitter) -> bool {
        let lacks_margin = || self.now.worst_but_strays() < 2.0 && self.now.reach() > 1.5;
        self.now.cost.bytes <= SMALL_BYTES && !(fitter.has_tolerance() && lacks_margin())
    }

    fn draw(&mut self, fitter: &Fitter) -> Points {
        fitter.draw(&self.strains, fitter.rows_for(&self.now), &mut self.random)
    }

    fn account(&mut self, fitter: &Fitter, trial: &Trial) {
        self.work += trial.work;
        self.remember(fitter.strains(trial));
    }

    fn remember(&mut self, strains: Vec<f64>) {
        self.strains.iter_mut().zip(strains).for_each(|(most, strain)| *most = most.max(strain));
    }

    /// The share of the loss that a move is expected to save per byte.
    fn rate(&self, Prospect { step, share, bytes }: &Prospect) -> f64 {
        let factors = [self.trust.get(&step.kind()), self.doubt.get(&step.identity())];
        self.taste.of(step.kind()) * factors.into_iter().flatten().product::<f64>() * share
            / *bytes as f64
    }

    /// What a trial did save per byte.
    fn merit(&self, proposal: &Proposal, trial: &Trial) -> f64 {
        let bytes = trial.cost.bytes.saturating_sub(self.now.cost.bytes) as f64
            + OVERHEAD * self.now.cost.bytes as f64;
        self.taste.of(proposal.moves[0].step.kind()) * libm::log(self.now.loss / trial.loss) / bytes
    }

    /// Each kind of move is tried alone while trials are cheap. Later, all go into one long stride.
    fn proposals<'a>(
        &self,
        fitter: &Fitter,
        prospects: &'a [Prospect],
    ) -> Result<Vec<Proposal<'a>>> {
        let (most_trials, stride) = if self.is_shaping(fitter) { (5, 0.07) } else { (3, 0.16) };
        let trials = most_trials.min((ROUND_WORK / (self.now.work + 1.0)) as usize);
        if trials < 2 {
            return Ok(Vec::from_iter(self.proposal(fitter, prospects.iter().collect(), 0.25)?));
        }
        let proposal = |best: &Prospect| {
            let alike = prospects.iter().filter(|each| each.step.kind() == best.step.kind());
            let strong = alike.take_while(|each| self.rate(each) >= WEAKEST * self.rate(best));
            self.proposal(fitter, strong.collect(), stride)
        };
        let best_of_each = prospects.iter().filter(|each| self.may_fit(fitter, each.bytes));
        best_of_each
            .unique_by(|each| each.step.kind())
            .take(trials)
            .map(proposal)
            .flatten_ok()
            .collect()
    }

    /// A knot may take the place of padding, and so cost less than it seems to.
    fn may_fit(&self, fitter: &Fitter, more: usize) -> bool {
        fitter.can_afford(Cost {
            bytes: self.now.cost.bytes + more - size_of::<f32>(),
            ..self.now.cost
        })
    }

    /// The first of some moves, until they add this share to the size or fill the budget.
    fn proposal<'a>(
        &self,
        fitter: &Fitter,
        prospects: Vec<&'a Prospect>,
        stride: f64,
    ) -> Result<Option<Proposal<'a>>> {
        let (mut moves, mut bytes) = (Vec::<&Prospect>::new(), 0);
        for each in prospects {
            if (bytes as f64) < stride * self.now.cost.bytes as f64
                && self.may_fit(fitter, bytes + each.bytes)
                && !moves.iter().any(|other| other.step.overlaps(&each.step))
            {
                moves.push(each);
                bytes += each.bytes;
            }
        }
        while !moves.is_empty() {
            let mut spec = self.now.spec.clone();
            moves.iter().for_each(|each| each.step.apply(&mut spec));
            enforce::restrict(&mut spec)?;
            if fitter.can_afford(fitter.round(&spec)?.1) {
                return Ok(Some(Proposal { moves, spec }));
            }
            moves.pop();
        }
        Ok(None)
    }

    fn learn(&mut self, proposal: &Proposal, trial: &Trial) {
        let promised = proposal.moves.iter().map(|each| each.share).sum::<f64>().min(1.0);
        let kept = ((1.0 - trial.loss / self.now.loss) / promised).clamp(0.05, 20.0);
        let identities = proposal.moves.iter().map(|each| each.step.identity()).unique();
        for (kind, identities) in identities.into_group_map_by(|identity| identity.0) {
            let trust = self.trust.entry(kind).or_insert(1.0);
            let surprise = kept / *trust;
            *trust *= surprise.sqrt().sqrt();
            for identity in identities {
                *self.doubt.entry(identity).or_insert(1.0) *= surprise.min(1.0);
            }
        }
    }
}

impl Proposal<'_> {
    fn fit(&self, fitter: &Fitter, points: &Points, loss: f64) -> Result<Trial> {
        let has = |kind| self.moves.iter().any(|each| each.step.kind() == kind);
        let steps = if has(Kind::Term) || has(Kind::Vertices) || has(Kind::Outline) {
            2 * STEPS
        } else {
            STEPS
        };
        if fitter.power == Power::Squares || !has(Kind::Vertices) {
            return fitter.fit(self.spec.clone(), points, loss, steps);
        }
        // A resampled table starts far off, from where a high power would take many steps.
        let near = fitter.with(Power::Squares).fit(self.spec.clone(), points, loss, 2)?;
        let trial = fitter.fit(near.spec, points, loss, steps)?;
        Ok(Trial { work: near.work + trial.work, ..trial })
    }
}
