//! Finds error codes among a feature's values, and makes special values of them.
//!
//! A value that a gap sets apart has a knot of its own, and so does no harm while it fits the
//! feature's order. It is a code if that order plainly holds a fit back from its rows.

use itertools::Itertools;
use rayon::prelude::*;

use super::blueprint::Blueprint;
use super::engine::Settings;
use super::job::Job;
use super::knots::{Apart, Sorted};
use super::loss::{Objective, Residual};
use super::options::{Knots, SmoothingLevel};
use super::random::Random;
use super::{knots, limits, probe, split};
use crate::Result;
use crate::model::{Direction, Feature, Link, Loss};
use crate::wording::{exact, shortest};

/// The chi-squared that a value's rows must show against the order.
const EVIDENCE: f64 = 12.0;
/// The same for a value that looks like a code in every way, under a declared direction.
const EVIDENCE_OF_PLAIN_CODE: f64 = 6.0;

/// A value that may be a code, and the order that it has to fit.
struct Suspect {
    feature: usize,
    apart: Apart,
    direction: Direction,
    evidence: f64,
}

/// Adds the codes of a new model's features to their special values.
pub fn set_apart(job: &mut Job) -> Result<()> {
    // Classes without an order have no one trend for a code to go against.
    if job.is_refit || job.task.loss == Loss::Softmax {
        return Ok(());
    }
    let stride = job.dataset.outcomes.rows().count().div_ceil(split::capacity(job));
    let rows = job.dataset.outcomes.rows().step_by(stride).collect_vec();
    let features = (0..job.model.features.len()).into_par_iter();
    let mut suspects: Vec<Suspect> =
        features.flat_map_iter(|feature| suspects(job, &rows, feature)).collect();
    let declared = job.model.features.iter().map(|feature| feature.special.len()).collect_vec();

    // One code can hide another, by dragging the end of the curve towards it.
    while !suspects.is_empty() {
        let mut verdicts = contradict_their_order(job, &rows, &suspects)?.into_iter();
        let codes = suspects.extract_if(.., |_| verdicts.next() == Some(true)).collect_vec();
        if codes.is_empty() {
            break;
        }
        for Suspect { feature, apart: Apart { value, .. }, .. } in codes {
            if value.is_finite() {
                job.model.features[feature].special.push(value.into());
            } else {
                blank_infinity(job, feature, value);
            }
        }
    }

    for (Feature { name, special, .. }, declared) in job.model.features.iter_mut().zip(declared) {
        if special.len() > declared {
            let codes = special[declared..].iter().map(|&code| exact(shortest(code))).join(", ");
            job.warnings.push(format!(
                "column `{name}` seems to hold codes, which become special values outside its order: \
                 {codes}; to keep them in it, name the column with `as-is`"
            ));
            special.sort_by(f64::total_cmp);
        }
    }
    Ok(())
}

/// A special value must be finite, so an infinite code can only be kept from the curve as missing.
fn blank_infinity(job: &mut Job, feature: usize, infinity: f32) {
    for dataset in [&mut job.dataset].into_iter().chain(&mut job.validation) {
        dataset.blank(feature, infinity);
    }
    job.warnings.push(format!(
        "column `{}` seems to hold {infinity} as a code, so training reads it as missing; empty such \
         cells before scoring, or, to keep them in its order, name the column with `as-is`",
        job.model.features[feature].name
    ));
}

fn suspects(job: &Job, rows: &[u32], index: usize) -> Vec<Suspect> {
    let feature = &job.model.features[index];
    if feature.categories.is_some()
        || matches!(job.settings[index].knots, Some(Knots::At(_)))
        || job.options.takes_as_is(&feature.name)
    {
        return vec![];
    }
    let mut sorted = Sorted::new(job.dataset.column(rows, index), feature);
    let mut apart = sorted.take_apart();
    // Only a declared direction can tell a code from a far setting of an experiment.
    apart.retain(|each| each.is_conventional || (each.is_repeated && feature.monotonic.is_some()));
    apart.truncate(limits::SPECIALS - feature.special.len());
    let infinities = job.dataset.column(rows, index).filter(|value| value.is_infinite());
    apart.extend(infinities.unique_by(|value| value.to_bits()).map(Apart::infinite));
    if apart.is_empty() || sorted.len() == 0 {
        return vec![];
    }
    let direction = feature.monotonic.unwrap_or_else(|| {
        let outcomes = job.dataset.outcomes_of(rows);
        let middle = (sorted.len() - 1) as f64 / 2.0;
        let lean = |(rank, example): (usize, usize)| {
            (rank as f64 - middle) * f64::from(outcomes[example].target)
        };
        let rises = sorted.examples().enumerate().map(lean).sum::<f64>() >= 0.0;
        if rises { Direction::Increasing } else { Direction::Decreasing }
    });
    let suspect = |apart: Apart| {
        let is_plain = apart.is_plain_code() && feature.monotonic.is_some();
        let evidence = if is_plain { EVIDENCE_OF_PLAIN_CODE } else { EVIDENCE };
        Suspect { feature: index, apart, direction, evidence }
    };
    apart.into_iter().map(suspect).collect()
}

/// For each suspect, whether an additive fit that keeps the orders misses its rows on the side that
/// its order forbids.
fn contradict_their_order(job: &Job, rows: &[u32], suspects: &[Suspect]) -> Result<Vec<bool>> {
    let (grids, jumps) = knots::first_grids(job, rows)?;
    let objective = Objective::new(&job.task.loss, &job.dataset.outcomes_of(rows));
    let sample = job.dataset.sample(rows, grids, objective);
    let mut spec = Blueprint::new(job, &sample).additive().swap_remove(0);
    suspects.iter().for_each(|each| spec.features[each.feature].monotonic = Some(each.direction));

    let (examples, smoothing) = (sample.all_rows(), SmoothingLevel::Heavy.smoothing());
    let settings = job.options.settings(examples.len(), 0, &());
    let settings = Settings { smoothing, jumps: &jumps, ..settings };
    let scores = probe::fit(&mut spec, &sample, &examples, settings)?;
    let residuals = probe::residuals(&sample, &examples, &scores, &mut Random::new(0));

    let add = |sums: (f64, f64), &(g, h): &Residual| (sums.0 + f64::from(g), sums.1 + f64::from(h));
    let all = residuals.iter().fold((0.0, f64::MIN_POSITIVE), add);
    let contradicts = |Suspect { feature, apart, direction, evidence }: &Suspect| {
        let own = job.dataset.column(rows, *feature).zip(&residuals);
        let own = own.filter(|entry| entry.0 == apart.value).map(|entry| entry.1);
        let own = own.fold((0.0, 0.0), add);
        // The more rows a value has, the more of its miss the fit's level has taken up.
        let share = own.1 / all.1;
        let (gradient, curvature) = (own.0 - share * all.0, own.1 * (1.0 - share));
        // Under a link, one surprising event has a large gradient, and proves little.
        let skew = if objective.loss.link() == Link::Identity { 0.0 } else { gradient.abs() / 2.0 };
        gradient * apart.side * direction.sign() > (evidence * (curvature + skew)).sqrt()
    };
    Ok(suspects.iter().map(contradicts).collect())
}
