//! Moves one output onto the knots and calibrators of others, where it stays as good.

use itertools::Itertools;

use super::SURE_WITH_TEACHER;
use super::fitter::Fitter;
use super::rows::{self, Division};
use super::trial::Trial;
use crate::Result;
use crate::cost::joint_bytes;
use crate::model::edit::{on_knots, outputs_mut};
use crate::model::{Calibrator, Joint, Loss, Spec};
use crate::train::problem::Problem;
use crate::train::random::Random;
use crate::train::solver;

/// About the most work for one output, and for one try, in nanoseconds.
const WORK: f64 = 2e9;
const TRY_WORK: f64 = 1.5e8;
/// The loss may rise by this many times the share of its bytes that an output saves.
const PRICE: f64 = 0.3;

/// Only precise rows can show that a model is no worse, so others keep theirs.
pub fn adopt(problem: &Problem, spec: Spec, others: &[&Spec], random: &mut Random) -> Result<Spec> {
    let (&Problem { options, split, .. }, scale) = (problem, problem.sample.objective.units.scale);
    if split.job.task.loss != Loss::Squared
        || !options.suits_solver()
        || !solver::can_afford(&spec)
        || spec.output.calibrator.is_some()
    {
        return Ok(spec);
    }
    let rows = Division::new(problem)?;
    let inputs = rows::inputs(problem, &rows.fitted);
    let fitter = Fitter::new(problem, &inputs, &rows.fitted, &rows.held_out);
    let precision = options.precision.or(spec.precision).unwrap_or(fitter.precision);
    // Without inputs, no knot slides or is dropped.
    let fitter = Fitter { inputs: &[], precision, ..fitter };
    let first = fitter.measure(spec)?;
    if !fitter.has_tolerance() && first.loss > (SURE_WITH_TEACHER * scale).powi(2) {
        return Ok(first.spec);
    }
    problem.progress.update("sharing", 0.0);
    let others = others.iter().copied().filter(|it| are_alike(it, &first.spec)).collect_vec();
    let bytes = |spec: &Spec| {
        let specs =
            others.iter().copied().chain([spec]).map(|it| Spec { reference: None, ..it.clone() });
        joint_bytes(&Joint::targets((0..=others.len()).map(|at| at.to_string()), specs), precision)
    };
    let whole = Fitter { fitted: &rows.all, ..fitter };
    let strains = whole.strains(&whole.measure(first.spec.clone())?);
    let points = whole.draw(&strains, 4 * fitter.rows_for(&first), random);
    let first_bytes = bytes(&first.spec)?;
    let is_as_good = |trial: &Trial, bytes: usize| match fitter.has_tolerance() {
        true => trial.worst() <= 1.0 && trial.reach() <= first.reach().max(1.0),
        false => {
            let saved = (first_bytes - bytes) as f64 / first.cost.bytes as f64;
            trial.loss <= first.loss * (1.0 + PRICE * saved)
        }
    };

    let (mut best, mut least, mut work) = (first.spec.clone(), first_bytes, 0.0);
    let donors = others.iter().flat_map(|other| &other.calibrators).collect_vec();
    for (change, donor) in [take_knots, take_calibrator].iter().cartesian_product(&donors) {
        let Some(mut spec) = change(&best, donor).filter(|_| work < WORK) else { continue };
        if bytes(&spec)? >= least {
            continue;
        }
        let is_held = |it: &mut Calibrator| vec![donors.contains(&&*it); outputs_mut(it).count()];
        let held = spec.calibrators.iter_mut().flat_map(is_held).collect_vec();
        let fitter = Fitter { held: &held, ..fitter };
        let mut trial =
            fitter.converge(fitter.fit(spec, &points, first.loss, 2)?, &points, TRY_WORK)?;
        if fitter.has_tolerance() && !is_as_good(&trial, least) {
            trial = fitter.levelled(&trial, &points)?;
        }
        work += TRY_WORK.max(trial.work);
        let size = bytes(&trial.spec)?;
        if size < least && is_as_good(&trial, size) {
            (best, least) = (trial.spec, size);
        }
    }
    Ok(best)
}

fn are_alike(first: &Spec, second: &Spec) -> bool {
    let mut features = first.features.iter().zip(&second.features);
    features.all(|(a, b)| a.categories == b.categories && a.special == b.special)
}

/// The model with the donor's feature on the donor's knots, if those span the same range.
fn take_knots(spec: &Spec, donor: &Calibrator) -> Option<Spec> {
    let ends = |it: &Calibrator| it.inputs.first().copied().zip(it.inputs.last().copied());
    let mut moved = spec.clone();
    for own in moved.calibrators.iter_mut().filter(|own| own.feature == donor.feature) {
        (ends(own)? == ends(donor)?).then(|| *own = on_knots(own, &donor.inputs))?;
    }
    (moved != *spec).then_some(moved)
}

/// The model with the donor on the lattice axis whose calibrator is most like it.
fn take_calibrator(spec: &Spec, donor: &Calibrator) -> Option<Spec> {
    let mut moved = take_knots(spec, donor).unwrap_or_else(|| spec.clone());
    let distance = |&index: &usize| -> f64 {
        let pairs = moved.calibrators[index].outputs.iter().zip(&donor.outputs);
        pairs.map(|(own, theirs)| (own - theirs).abs()).sum()
    };
    let suits = |&index: &usize| {
        let own = &moved.calibrators[index];
        own.feature == donor.feature && own.inputs == donor.inputs
    };
    let axes = spec.lattices.iter().flat_map(|lattice| lattice.calibrators.iter().copied());
    let nearest = axes.filter(suits).min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    moved.calibrators[nearest] = donor.clone();
    (donor.all_outputs().all(|y| (0.0..=1.0).contains(&y)) && moved != *spec).then_some(moved)
}
