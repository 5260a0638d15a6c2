//! How far the score can go, and how fast.

use itertools::Itertools;
use serde::Serialize;

use super::slack::steepest;
use super::terms::{Terms, vertices_around};
use crate::file::ModelFile;
use crate::model::{Feature, Interval, Link, Spec};

/// The most that one input can move the score, whatever the others are, before rounding.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sensitivity {
    /// The input.
    pub feature: String,
    /// The largest change of the raw score per unit; none for a categorical feature.
    pub raw_per_unit: Option<f64>,
    /// The largest change of the score per unit.
    pub score_per_unit: Option<f64>,
    /// The largest change of the raw score between any two values, missing ones included.
    pub raw_overall: f64,
}

impl Sensitivity {
    /// Limits that hold for both of two outputs.
    pub(super) fn max(self, other: Self) -> Self {
        let max = |a: Option<f64>, b: Option<f64>| Some(a?.max(b?));
        Self {
            feature: self.feature,
            raw_per_unit: max(self.raw_per_unit, other.raw_per_unit),
            score_per_unit: max(self.score_per_unit, other.score_per_unit),
            raw_overall: self.raw_overall.max(other.raw_overall),
        }
    }
}

/// Limits that no row's raw score passes. A rounded blend stays between its ends, so for a file's
/// tables they hold to the last bit.
pub fn raw_range(spec: &Spec) -> Interval {
    let terms = Terms::new(spec);
    let bias = Interval::around([spec.bias]);
    (0..terms.all.len()).map(|term| term_range(&terms, term)).fold(bias, |sum, term| sum + term)
}

fn term_range(terms: &Terms, term: usize) -> Interval {
    let lattice = &terms.all[term];
    if terms.is_additive(term) {
        return terms.axis(term, 0).reach() * lattice.weight;
    }
    let vertices = (0..lattice.sizes.len()).fold(vec![0], |starts, index| {
        let Interval { low, high } = terms.axis(term, index).reach();
        let reached = *vertices_around(low).start()..=*vertices_around(high).end();
        let vertices = starts.into_iter().cartesian_product(reached);
        vertices.map(|(start, at)| start * lattice.sizes[index] + at).collect()
    });
    Interval::around(vertices.into_iter().map(|vertex| lattice.values[vertex])) * lattice.weight
}

/// Limits that no row's score passes, to the last bit.
pub fn score_range(file: &ModelFile) -> Interval {
    Interval::around(turning_points(file.spec()).into_iter().map(|raw| file.finish(raw)))
}

/// The ends of the raw range and the output calibrator's knots between them: from each to the next
/// the score is monotone.
fn turning_points(spec: &Spec) -> Vec<f64> {
    let Interval { low, high } = raw_range(spec);
    let knots = spec.output.calibrator.iter().flat_map(|curve| curve.inputs.iter().copied());
    [low].into_iter().chain(knots.filter(|&knot| low < knot && knot < high)).chain([high]).collect()
}

pub(super) fn sensitivities(terms: &Terms) -> Vec<Sensitivity> {
    let gain = output_gain(terms.spec);
    let sensitivity = |(index, feature): (usize, &Feature)| {
        let raw_per_unit = feature.categories.is_none().then(|| {
            terms.profile(index, None).iter().map(|step| step.net.magnitude()).fold(0.0, f64::max)
        });
        let moves = terms.axes(index).map(|axis| steepest(terms, axis) * axis.reach().width());
        Sensitivity {
            feature: feature.name.clone(),
            raw_per_unit,
            score_per_unit: raw_per_unit.map(|slope| slope * gain),
            raw_overall: moves.fold(0.0, |sum, each| sum + each),
        }
    };
    terms.spec.features.iter().enumerate().map(sensitivity).collect()
}

/// The steepest that the score gets as a function of the raw score.
fn output_gain(spec: &Spec) -> f64 {
    let calibrated = |raw| spec.output.calibrator.as_ref().map_or(raw, |curve| curve.at(raw));
    let gains = turning_points(spec).into_iter().dedup().tuple_windows().map(|(from, to)| {
        let span = Interval::around([calibrated(from), calibrated(to)]);
        let link = match spec.output.link {
            Link::Identity => 1.0,
            Link::Exponential => Link::Exponential.apply(span.high),
            Link::Logistic => {
                let nearest_half = Link::Logistic.apply(0f64.clamp(span.low, span.high));
                nearest_half * (1.0 - nearest_half)
            }
        };
        link * span.width() / (to - from)
    });
    gains.fold(0.0, f64::max)
}
