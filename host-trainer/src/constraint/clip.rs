//! Keeps bounds with an output calibrator that cuts the score off at them.
//!
//! Bounding each term instead would cost accuracy, as the terms' extremes never meet in one row.

use itertools::Itertools;

use super::Constraint;
use crate::Result;
use crate::error::ensure;
use crate::spec::{Curve, Link, Spec};
use crate::verify::{Interval, raw_range};

/// The scores that all of a model's bounds allow.
fn allowed_scores(spec: &Spec) -> Interval {
    let mut allowed = Interval { low: f64::NEG_INFINITY, high: f64::INFINITY };
    for constraint in &spec.constraints {
        if let Constraint::Bounds { min, max } = *constraint {
            allowed.low = min.map_or(allowed.low, |min| min.max(allowed.low));
            allowed.high = max.map_or(allowed.high, |max| max.min(allowed.high));
        }
    }
    allowed
}

/// The same before the link.
pub(super) fn limits(spec: &Spec) -> Result<Interval> {
    let Interval { low, high } = allowed_scores(spec);
    let (inverse, scores): (fn(f64) -> f64, _) = match spec.output.link {
        Link::Identity => (|score| score, "numbers"),
        Link::Exponential => (|rate| libm::log(rate.max(0.0)), "positive"),
        Link::Logistic => {
            (|p| libm::log(p.max(0.0)) - libm::log((1.0 - p).max(0.0)), "probabilities")
        }
    };
    let limits = Interval { low: inverse(low), high: inverse(high) };
    ensure!(limits.low < limits.high, "the bounds leave no room for scores that are {scores}");
    Ok(limits)
}

/// Takes away an output calibrator that does nothing but keep the model's bounds.
pub(crate) fn remove(spec: &mut Spec) {
    let is_bounded = spec.constraints.iter().any(|each| matches!(each, Constraint::Bounds { .. }));
    spec.output.calibrator.take_if(|curve| {
        let (&[x0, x1], &[y0, y1]) = (&curve.inputs[..], &curve.outputs[..]) else { return false };
        is_bounded && (x0 - y0).abs().max((x1 - y1).abs()) <= 1e-3 * (x1 - x0)
    });
}

/// Cuts the score off so that its bounds hold to the last bit, at either precision.
pub(crate) fn add(spec: &mut Spec) -> Result<()> {
    let limits = limits(spec)?;
    if limits.low.is_finite() || limits.high.is_finite() {
        let raw = raw_range(spec);
        let ends = vec![raw.low, raw.high];
        let uncut = spec.output.calibrator.clone();
        let uncut = uncut.unwrap_or(Curve { inputs: ends.clone(), outputs: ends });
        spec.output.calibrator = Some(cut(&uncut, limits));
    }
    Ok(())
}

/// The curve, held within the limits, with no more knots than that takes.
fn cut(curve: &Curve, limits: Interval) -> Curve {
    let knots = curve.inputs.iter().copied().zip(curve.outputs.iter().copied());
    let crossings = knots.clone().tuple_windows().flat_map(|((x0, y0), (x1, y1))| {
        let crossed =
            [limits.low, limits.high].into_iter().filter(move |y| (y - y0) * (y - y1) < 0.0);
        crossed.map(move |y| (x0 + (y - y0) / (y1 - y0) * (x1 - x0), y))
    });
    let held = knots.map(|(x, y)| (x, y.clamp(limits.low, limits.high)));
    let mut points = held.chain(crossings).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    points.dedup_by_key(|point| point.0);
    for _end in 0..2 {
        while matches!(points[..], [.., _, inner, outer] if inner.1 == outer.1) {
            points.pop();
        }
        points.reverse();
    }
    let (inputs, outputs) = points.into_iter().unzip();
    Curve { inputs, outputs }
}
