//! Carries a proved model's claims over to other keys or another precision.
//!
//! Rounding keeps an order, but it can miss the very place where a feature ends or turns, pass a
//! bound, or leave a difference less exact than finer tables would excuse.

use itertools::Itertools;

use super::clip;
use crate::Result;
use crate::file::{Domain, JointFile, ModelFile};
use crate::model::edit::on_knots;
use crate::model::{
    Constraint, Interval, Joint, OutputKind, Precision, Spec, feature_index, interpolate,
};
use crate::verify::{Claims, Sensitivity, needed_tolerance, score_range, turning_point, verify};
use crate::wording::shortest;

/// Changes `spec`, which is the model of `proved` with another input or scale, as little as its
/// claims need to hold at this precision. Returns the most that this moves a score.
pub fn carry(spec: &mut Spec, proved: &ModelFile, precision: Precision) -> Result<f64> {
    carry_by(spec, proved, precision, |slopes| slopes.score_per_unit)
}

/// The same for each output of a model, taken as an ordinary one.
pub fn carry_joint(
    joint: &mut Joint,
    proved: &JointFile,
    precision: Precision,
) -> Result<Vec<f64>> {
    let slope: fn(&Sensitivity) -> Option<f64> = match joint.kind {
        // The other classes can bring any raw score to where the link is steepest.
        OutputKind::Classes => |slopes| Some(slopes.raw_per_unit? / 4.0),
        _ => |slopes| slopes.score_per_unit,
    };
    let outputs = joint.specs_mut().zip(proved.outputs());
    outputs.map(|(spec, proved)| carry_by(spec, proved, precision, slope)).collect()
}

fn carry_by(
    spec: &mut Spec,
    proved: &ModelFile,
    precision: Precision,
    slope: fn(&Sensitivity) -> Option<f64>,
) -> Result<f64> {
    if spec.constraints.is_empty() {
        return Ok(0.0);
    }
    let named = spec.constraints.iter().flat_map(Constraint::features);
    let named: Vec<usize> = named.map(|name| feature_index(&spec.features, name)).try_collect()?;
    let slopes = verify(proved, &Claims::default())?.sensitivities;
    let mut moved = 0.0;
    for feature in named.into_iter().unique() {
        if let Some(slope) = slope(&slopes[feature]) {
            moved += slope * anchor(spec, feature, turning_point(proved, feature)?);
        }
    }
    let uncut = spec.output.calibrator.clone();
    clip::add_at(spec, &[precision])?;
    let file = ModelFile::unproved(spec, precision)?;
    if spec.output.calibrator != uncut {
        let (before, after) = (score_range(proved), score_range(&file));
        moved += (before.high - after.high).max(after.low - before.low).max(0.0);
    }
    spec.tolerance = needed_tolerance(&file, spec)?.or(spec.tolerance);
    Ok(moved)
}

/// Stretches a feature's axis, so that its ends and its turn lie exactly on keys. Stretching keeps
/// every shape, and so does sampling at the keys between. Returns the furthest that a value moved.
fn anchor(spec: &mut Spec, feature: usize, turn: Option<(f64, f64)>) -> f64 {
    let Some(Interval { low, high }) = spec.knot_ranges()[feature] else { return 0.0 };
    let domain = Domain::of(&spec.features[feature], spec.input);
    let nearest = |value| domain.value(domain.key(value));
    let last = nearest(high).max(domain.value(domain.next(domain.key(low), true)));
    // Each anchor is a value, and where it goes.
    let mut anchors = vec![(low, nearest(low)), (high, last)];
    if let Some((turn, claimed)) = turn {
        let knots = spec.calibrators.iter().filter(|each| each.feature == feature);
        let mut knots = knots.flat_map(|each| each.inputs.iter().copied());
        let from = knots.find(|&knot| knot == shortest(turn)).unwrap_or(turn);
        let to = nearest(claimed);
        // A turn that reaches an end takes its place.
        anchors.retain(|end| (end.0 - from) * (end.1 - to) > 0.0);
        if anchors.len() < 2 || (low < from && from < high) {
            anchors.push((from, to));
            anchors.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
    }
    let (from, to): (Vec<f64>, Vec<f64>) = anchors.iter().copied().unzip();
    for calibrator in spec.calibrators.iter_mut().filter(|each| each.feature == feature) {
        let inner =
            calibrator.inputs.iter().filter(|&&knot| from[0] < knot && knot < from[from.len() - 1]);
        let knots = inner.chain(&from).copied().sorted_by(f64::total_cmp).dedup().collect_vec();
        *calibrator = on_knots(calibrator, &knots);
        if from != to {
            calibrator.inputs.iter_mut().for_each(|knot| *knot = interpolate(&from, &to, *knot));
        }
    }
    anchors.iter().map(|(from, to)| (from - to).abs()).fold(0.0, f64::max)
}
