//! Warnings about what a run had to assume, or could not use.

use super::dataset::Dataset;
use super::job::Job;
use super::knots::Sorted;
use super::limits;
use super::options::Options;
use super::problem::Problem;
use crate::data::Rows;
use crate::feed;
use crate::model::{Feature, Interval, LossKind, Task};
use crate::task::Metrics;
use crate::task::classes::evident_positive;
use crate::wording::{brief, exact, shortest};

/// A correlation against a declared direction is reported once it is both so strong, and so many
/// standard errors from zero.
const CONTRARY_CORRELATION: f64 = 0.2;
const CONTRARY_ERRORS: f64 = 4.0;
/// Under a robust loss, a target counts as at most so far from the median.
const WILD_DEVIATIONS: f32 = 4.0;
/// A refit's loss may rise by this share through rounding alone.
const LEAST_SETBACK: f64 = 1e-3;
/// A target is wild if it lies so many widths of the others' range beyond them.
const WILD_REMOTENESS: f64 = 10.0;

pub fn warnings(problem: &Problem) -> Vec<String> {
    let Job { options, task, model, is_refit, dataset, validation, warnings, .. } =
        problem.split.job;
    let mut warnings = [&dataset.outcomes.warnings[..], warnings].concat();
    let of_validation = validation.iter().flat_map(|rows| &rows.outcomes.warnings);
    warnings.extend(of_validation.map(|warning| format!("validation data: {warning}")));
    if *is_refit {
        warnings.extend(unknown_categories(dataset, &model.features));
        warnings.extend(feed::warnings(model, &watched_rows(problem)));
    } else {
        warnings.extend(constant_columns(dataset, &problem.split.sampled, &model.features));
        warnings.extend(rare_categories(dataset, &model.features));
        warnings.extend(guessed_label(task, options));
        warnings.extend(wild_target(problem));
    }
    warnings.extend(contrary_directions(problem, &model.features));
    if problem.folds.is_empty() && task.group.is_some() {
        warnings.push("there are too few groups to hold any out".into());
    }
    warnings
}

/// New claims, a budget or a step size that is too large can all make a refit lose ground.
pub fn worse_than_start(before: &Metrics, after: &Metrics) -> Option<String> {
    let (name, loss) = after.iter().next()?;
    (loss > before.loss() * (1.0 + LEAST_SETBACK)).then(|| {
        let [before, after] = [before.loss(), loss].map(brief);
        format!("the refit is worse on these rows than its start: {name} {after}, against {before}")
    })
}

/// A random share of the rows, each at its first level, on which odd values are counted.
pub fn watched_rows(problem: &Problem) -> Rows {
    let (split, Job { model, dataset, .. }) = (problem.split, problem.split.job);
    let rows = &split.rows[..split.sampled.len()];
    let mut watched = Rows::missing(model, rows.len());
    for (index, feature) in model.features.iter().enumerate() {
        let values = dataset.column(rows, index).step_by(dataset.examples_per_row());
        watched.set(index, feature, values.map(f64::from));
    }
    watched
}

fn constant_columns(dataset: &Dataset, rows: &[u32], features: &[Feature]) -> Vec<String> {
    let constant = features.iter().enumerate().filter(|entry| dataset.is_constant(rows, entry.0));
    constant
        .map(|(_, Feature { name, .. })| {
            format!("column `{name}` has no effect: it is constant or empty")
        })
        .collect()
}

fn unknown_categories(dataset: &Dataset, features: &[Feature]) -> Vec<String> {
    let warning = |(index, Feature { name, .. }): (usize, &Feature)| {
        let example = *dataset.unknown_labels(index).first()?;
        Some(format!(
            "column `{name}`: categories that the starting model lacks, such as `{example}`, count as missing"
        ))
    };
    features.iter().enumerate().filter_map(warning).collect()
}

fn rare_categories(dataset: &Dataset, features: &[Feature]) -> Vec<String> {
    let most = limits::CATEGORIES;
    let warning = |(index, Feature { name, categories, .. }): (usize, &Feature)| {
        categories.as_ref().filter(|labels| labels.len() == most)?;
        let rest = dataset.unknown_labels(index).len();
        (rest > 0).then(|| {
            format!(
                "column `{name}` has over {most} categories; the rarest {rest} count as missing"
            )
        })
    };
    features.iter().enumerate().filter_map(warning).collect()
}

fn guessed_label(task: &Task, options: &Options) -> Option<String> {
    let classes @ [negative, positive] = task.two_labels()?;
    (options.positive.is_none() && evident_positive(classes).is_none()).then(|| {
        format!("the score is the probability of `{positive}`; for `{negative}`, name that as `positive`")
    })
}

/// A direction that is the wrong way round gives a flat model, which is rarely what was meant.
fn contrary_directions(problem: &Problem, features: &[Feature]) -> Vec<String> {
    let Problem { sample, rows, .. } = problem;
    let targets = sample.outcomes[..rows.len()].iter().map(|outcome| outcome.target);
    let wild = if sample.objective.is_robust() { WILD_DEVIATIONS } else { f32::INFINITY };
    let targets = targets.map(|target| f64::from(target.clamp(-wild, wild)));
    let mut warnings = Vec::new();
    for (column, grid) in sample.positions.grids.iter().enumerate() {
        let Feature { name, monotonic, .. } = &features[grid.feature];
        // Ranking compares rows only within groups, and so may well go against the overall trend.
        let Some(direction) = monotonic.filter(|_| sample.objective.loss != LossKind::Ranking)
        else {
            continue;
        };
        let points = sample.positions.column(column).zip(targets.clone());
        let points = points.filter(|point| grid.is_ordered(point.0));
        let points: Vec<[f64; 2]> = points.map(|(x, target)| [x.into(), target]).collect();
        if direction.sign() * clear_trend(&points) < 0.0 {
            let trend = if direction.sign() > 0.0 { "falls" } else { "rises" };
            warnings.push(format!(
                "the target mostly {trend} as `{name}` rises, against its declared direction"
            ));
        }
    }
    warnings.dedup();
    warnings
}

/// The correlation of some positions and targets, or zero if it is weak or could be chance.
fn clear_trend(points: &[[f64; 2]]) -> f64 {
    let count = points.len() as f64;
    let means = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / count);
    let product = |a: usize, b: usize| {
        points.iter().map(|p| (p[a] - means[a]) * (p[b] - means[b])).sum::<f64>() / count
    };
    let correlation = product(0, 1) / (product(0, 0) * product(1, 1)).sqrt();
    // A rare event correlates weakly with anything, as its mean has so little room to fall.
    let range = Interval::around(points.iter().map(|point| point[1]));
    let room = (means[1] - range.low).min(range.high - means[1]) / product(1, 1).sqrt();
    let bar = (CONTRARY_CORRELATION * room.min(1.0)).max(CONTRARY_ERRORS / count.sqrt());
    if correlation.abs() > bar { correlation } else { 0.0 }
}

/// A mean has to follow even a target that is far from all the others.
fn wild_target(problem: &Problem) -> Option<String> {
    let Job { dataset, task, .. } = problem.split.job;
    let (value, remedy) = match problem.sample.objective.loss {
        LossKind::Squared => {
            (remote_target(problem).or_else(|| outsized_target(problem))?, " or use the huber loss")
        }
        LossKind::Poisson => (remote_target(problem)?, ""),
        _ => return None,
    };
    let mut rows = dataset.outcomes.rows().filter(|&row| dataset.outcome(row).target == value);
    let (first, more) = (rows.next()? + 1, rows.count());
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    Some(format!(
        "row {first}{more}: `{}` is {}, far from all other targets, and sways the whole model; \
         if it is an error, correct it{remedy}",
        task.target,
        exact(shortest(value))
    ))
}

/// The target that a wide gap sets furthest apart, however many rows have it.
fn remote_target(Problem { split, .. }: &Problem) -> Option<f32> {
    let targets = split.sampled.iter().map(|&row| split.job.dataset.outcome(row).target);
    let apart = Sorted::new(targets, &Feature::default()).take_apart().into_iter();
    let wild = apart.filter(|each| each.is_plain_code() || each.remoteness > WILD_REMOTENESS);
    wild.max_by(|a, b| a.remoteness.total_cmp(&b.remoteness)).map(|each| each.value)
}

/// The target furthest from the mean, if it dwarfs all but a few, with or without a gap.
fn outsized_target(Problem { sample, rows, split, .. }: &Problem) -> Option<f32> {
    let sizes = sample.outcomes[..rows.len()].iter().map(|outcome| outcome.target.abs());
    let (place, largest) = sizes.clone().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (largest > sample.objective.wild_from(sizes))
        .then(|| split.job.dataset.outcome(split.sampled[place]).target)
}
