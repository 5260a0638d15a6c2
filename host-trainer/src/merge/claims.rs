//! Builds the merged file with those of the parts' claims that can be proved for it.

use itertools::Itertools;

use crate::enforce::clip;
use crate::file::ModelFile;
use crate::model::{Constraint, Direction, Precision, Spec, feature_index};
use crate::seal::seal;
use crate::verify::{
    Claims, Finding, Subject, Verdict, findings, findings_about, needed_tolerance,
};
use crate::{Result, enforce};

/// How far the result may break a claim on the raw score: as far as a part does, and by `rounding`
/// in each of the four scores that a claim can compare.
pub(super) fn inherited_tolerance<'a>(
    parts: impl Iterator<Item = &'a ModelFile>,
    rounding: f64,
) -> Result<f64> {
    let mut most = 0.0;
    for part in parts.filter(|part| part.spec().constraints.iter().any(Constraint::is_on_raw_score))
    {
        for finding in findings(part, &Claims::default())? {
            if let Verdict::Proved { tolerance, .. } = finding.verdict {
                most = tolerance.max(most);
            }
        }
    }
    Ok(most + 4.0 * rounding)
}

/// `spec` comes with no claims, and is left with those that are kept. Returns its file, and the
/// claims that are kept and dropped, in words.
pub(super) fn build(
    spec: &mut Spec,
    parts: &[&Spec],
    precision: Precision,
    inherited_tolerance: f64,
    subject: Subject,
) -> Result<(ModelFile, [Vec<String>; 2])> {
    let features = parts.iter().flat_map(|part| &part.features);
    let directions = features.filter_map(|each| Some((&each.name, each.monotonic?)));
    let directions = directions.unique_by(|&(name, way)| (name, way.sign() > 0.0)).collect_vec();
    mend_rounding(spec, parts);
    spec.constraints.extend(common_bounds(parts));
    clip::add(spec)?;
    let mut shapes = std::mem::take(&mut spec.constraints);
    for constraint in parts.iter().flat_map(|part| &part.constraints) {
        if !shapes.contains(constraint) {
            shapes.push(constraint.clone());
        }
    }

    spec.tolerance = Some(inherited_tolerance);
    let unclaimed = seal(spec, precision)?;
    let named = |wanted| {
        directions.iter().filter(|each| each.1 == wanted).map(|each| each.0.clone()).collect_vec()
    };
    let (increasing, decreasing) = (named(Direction::Increasing), named(Direction::Decreasing));
    let claims = Claims { increasing, decreasing, constraints: shapes };
    let mut found = findings_about(&unclaimed, &claims, subject, &mut |_| true)?.into_iter();
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    let mut next_is_kept = |makes_sense: bool| {
        found.next().is_some_and(|Finding { claim, verdict, .. }| {
            let keep = makes_sense && verdict.is_proved();
            if keep { &mut kept } else { &mut dropped }.push(claim);
            keep
        })
    };
    for (name, direction) in Direction::of_each(&claims.increasing, &claims.decreasing) {
        let index = feature_index(&spec.features, name)?;
        if next_is_kept(spec.features[index].monotonic.is_none()) {
            spec.features[index].monotonic = Some(direction);
        }
    }
    for constraint in &claims.constraints {
        if next_is_kept(constraint.check(&spec.features).is_ok()) {
            spec.constraints.push(constraint.clone());
        }
    }
    spec.tolerance = needed_tolerance(&unclaimed, spec)?;
    Ok((seal(spec, precision)?, [kept, dropped]))
}

/// Resampling in floats can bend a flat stretch by one bit, which rounding may then enlarge.
fn mend_rounding(spec: &mut Spec, parts: &[&Spec]) {
    let mut mended = spec.clone();
    for feature in &mut mended.features {
        let own =
            parts.iter().flat_map(|part| &part.features).filter(|own| own.name == feature.name);
        feature.monotonic = own.map(|own| own.monotonic).all_equal_value().ok().flatten();
    }
    // More than rounding is left for the proof to find, and name.
    if enforce::repair(&mut mended).is_ok() {
        *spec = Spec { features: std::mem::take(&mut spec.features), ..mended };
    }
}

/// The tightest bounds that every part keeps.
fn common_bounds(parts: &[&Spec]) -> Option<Constraint> {
    let allowed = parts.iter().map(|part| part.allowed_scores());
    let (low, high) =
        allowed.map(|each| (each.low, each.high)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let [min, max] = [low, high].map(|end| Some(end).filter(|end| end.is_finite()));
    min.or(max).map(|_| Constraint::Bounds { min, max })
}
