//! Chooses the integers that stand for a feature's values.

use itertools::Itertools;

use crate::Result;
use crate::error::{ensure, invalid};
use crate::model::edit::union_of_knots;
use crate::model::{Calibrator, Feature, Interval, Spec, interpolate};
use crate::wording::{brief, exact};

/// A default scale gives a feature's range this many steps, as a 12-bit converter would.
const STEPS_IN_RANGE: f64 = 4096.0;
/// It also gives this many to the narrowest segment between two knots,
const STEPS_IN_SEGMENT: f64 = 16.0;
/// and this many to the height of a curve, at its steepest.
const STEPS_IN_HEIGHT: f64 = 256.0;
/// With fewer than this in that height, a scale does not serve the feature.
const LEAST_STEPS_IN_HEIGHT: f64 = 100.0;
/// Whole knots that span this many, as an 8-bit converter's do, are taken for counts.
const LEAST_COUNTS: f64 = 250.0;
/// A gap is wild if it is this many times as long as most of the others together.
const WILD: f64 = 100.0;

/// The greatest magnitude in a row.
const MOST: f64 = i32::MAX as f64;

/// A numeric feature's own scale, or else its default: no less than `least`, if that fits.
pub(super) fn choose(spec: &Spec, index: usize, least: f64) -> Result<f64> {
    let Feature { name, scale, special, .. } = &spec.features[index];
    let axis = Axis::new(&curves(spec, index), special);
    scale.or_else(|| axis.default_scale(least)).ok_or_else(|| {
        invalid!(
            "{name:?} cannot be served in 32-bit integers: no scale both reaches {} and resolves \
             its curve; narrow its range, or choose what to lose with --scale",
            exact(axis.largest())
        )
    })
}

fn curves(spec: &Spec, index: usize) -> Vec<&Calibrator> {
    spec.calibrators.iter().filter(|each| each.feature == index).collect()
}

/// Gives a numeric feature its scale, and brings its knots and special values within what a row can
/// hold. Returns a warning if a row cannot hold them all.
pub(super) fn serve(spec: &mut Spec, index: usize, scale: f64) -> Result<Option<String>> {
    let Feature { name, special, .. } = &spec.features[index].clone();
    let axis = Axis::new(&curves(spec, index), special);
    ensure!(scale.is_normal() && scale > 0.0, "{name:?}: its scale must be positive, not {scale}");
    ensure!(
        axis.only_wild_is_beyond(scale),
        "{name:?}: {} times the scale {scale} does not fit in 32 bits",
        exact(axis.largest())
    );
    if let Some(special) = special.iter().find(|&&each| !is_whole(each * scale)) {
        return Err(invalid!(
            "{name:?}: its special value {special} times the scale {scale} is not a whole number, \
             so it would take in other values; choose another scale"
        ));
    }
    let (largest, reach) = (axis.largest(), MOST / scale);
    spec.features[index].scale = Some(scale);
    if fits(largest, scale) {
        return Ok(None);
    }
    spec.features[index].special.iter_mut().for_each(|each| *each = each.clamp(-reach, reach));
    let keeps_ends = !spec.is_bent(index) || spec.has_claim_on_ends(index);
    for curve in spec.calibrators.iter_mut().filter(|each| each.feature == index) {
        cut(curve, scale, keeps_ends);
    }
    Ok(Some(format!(
        "{name:?} has a stray value of magnitude {}, which a row cannot hold at the scale {}; \
         pass it, and any other value beyond ±{}, as ±{MOST}",
        brief(largest),
        exact(scale),
        brief(reach),
    )))
}

/// Drops the knots that a row cannot hold, and keeps the curve for every value that it can. With
/// `keeps_ends`, the very last integer stands for the curve's end, so that the stray value scores
/// as it did.
fn cut(curve: &mut Calibrator, scale: f64, keeps_ends: bool) {
    let Calibrator { inputs, outputs, .. } = &*curve;
    let at = |key: f64| (key / scale, interpolate(inputs, outputs, key / scale));
    let edge = |end: usize| {
        let key = MOST.copysign(inputs[end]);
        match (fits(inputs[end], scale), keeps_ends) {
            (true, _) => vec![],
            (false, true) => vec![at(key - key.signum()), (key / scale, outputs[end])],
            (false, false) => vec![at(key)],
        }
    };
    let knots = inputs.iter().copied().zip(outputs.iter().copied());
    let points =
        knots.filter(|knot| fits(knot.0, scale)).chain(edge(0)).chain(edge(inputs.len() - 1));
    let points = points.sorted_by(|a, b| a.0.total_cmp(&b.0)).dedup_by(|a, b| a.0 == b.0);
    (curve.inputs, curve.outputs) = points.unzip();
}

/// What a feature's curves ask of its scale. No wild gap counts towards these figures.
struct Axis<'a> {
    knots: Vec<f64>,
    specials: &'a [f64],
    range: f64,
    narrowest: f64,
    /// The least distance in which a curve, at its steepest, would climb its whole height.
    climb: f64,
}

impl<'a> Axis<'a> {
    fn new(curves: &[&Calibrator], specials: &'a [f64]) -> Self {
        let knots = union_of_knots(curves.iter().map(|each| &each.inputs[..]));
        let gaps = knots.iter().tuple_windows().map(|(low, high)| high - low);
        let longest = longest_tame(gaps.clone());
        let range = gaps.filter(|&gap| gap <= longest).sum();
        let widths =
            curves.iter().flat_map(|each| each.inputs.windows(2).map(|two| two[1] - two[0]));
        let climbs = curves.iter().map(|each| climb(each, longest));
        let (narrowest, climb) =
            (widths.fold(range, f64::min), climbs.fold(f64::INFINITY, f64::min));
        Self { knots, specials, range, narrowest, climb }
    }

    /// 1 for counts, and otherwise a power of ten: the least that is fine enough, or else the
    /// greatest that fits. Wild values are given up only if no scale that holds them will serve.
    fn default_scale(&self, least: f64) -> Option<f64> {
        let serves = |&scale: &f64| {
            self.climb * scale >= LEAST_STEPS_IN_HEIGHT
                && self.specials.iter().all(|special| is_whole(special * scale))
        };
        let is_fine = |&scale: &f64| {
            self.range * scale >= STEPS_IN_RANGE
                && self.narrowest * scale >= STEPS_IN_SEGMENT
                && self.climb * scale >= STEPS_IN_HEIGHT
        };
        let are_counts = self.knots.iter().all(|knot| knot.fract() == 0.0)
            && (self.range >= LEAST_COUNTS || self.knots.is_empty());
        let candidates =
            are_counts.then_some(1.0).into_iter().chain(powers_of_ten()).filter(serves);
        let best = |holds: &dyn Fn(&f64) -> bool| {
            let is_enough =
                |scale: &f64| *scale >= least && (is_fine(scale) || (are_counts && *scale == 1.0));
            candidates.clone().filter(holds).find_or_last(is_enough)
        };
        let largest = self.largest();
        // Two knots close together may as well be a step, beside which the third is no stray.
        let has_body = |scale| {
            self.knots.iter().filter(|&&knot| fits(knot, scale)).count() != 2
                || self.knots.len() == 2
        };
        best(&|&scale| fits(largest, scale))
            .or_else(|| best(&|&scale| self.only_wild_is_beyond(scale) && has_body(scale)))
    }

    fn largest(&self) -> f64 {
        self.knots.iter().chain(self.specials).fold(0.0, |most, key| most.max(key.abs()))
    }

    /// Whether a row holds all but a few far knots, and all but one special value on either side.
    fn only_wild_is_beyond(&self, scale: f64) -> bool {
        let (held, lost): (Vec<f64>, Vec<f64>) =
            self.knots.iter().partition(|&&knot| fits(knot, scale));
        let body = Interval::around(held.iter().copied());
        let is_far = |knot: &f64| (knot - body.high).max(body.low - knot) > WILD * body.width();
        let are_wild =
            held.len() >= 2 && lost.len() <= 2.max(held.len() / 8) && lost.iter().all(is_far);
        let lost_specials = self.specials.iter().filter(|&&special| !fits(special, scale));
        (lost.is_empty() || are_wild) && lost_specials.map(|each| *each > 0.0).all_unique()
    }
}

/// The scales that are chosen from, in order.
pub(super) fn powers_of_ten() -> impl Iterator<Item = f64> + Clone {
    (-40..=50).filter_map(|power| format!("1e{power}").parse().ok())
}

/// The longest of some gaps that is not wild.
fn longest_tame(gaps: impl Iterator<Item = f64>) -> f64 {
    let gaps = gaps.sorted_by(f64::total_cmp).collect_vec();
    let (mut sum, mut longest) = (0.0, 0.0);
    for (shorter, &gap) in gaps.iter().enumerate() {
        if 2 * shorter >= gaps.len() && gap > WILD * sum {
            break;
        }
        (sum, longest) = (sum + gap, gap);
    }
    longest
}

/// See [`Axis::climb`]. A jump, which is far narrower than both of its neighbours, stays a jump at
/// any scale, and so does not count.
fn climb(curve: &Calibrator, longest: f64) -> f64 {
    let points = curve.inputs.iter().zip(&curve.outputs).tuple_windows();
    let segments = points.map(|((x0, y0), (x1, y1))| (x1 - x0, (y1 - y0).abs())).collect_vec();
    let is_jump = |at: usize| {
        let is_wide = |beside: usize| {
            segments
                .get(beside)
                .is_some_and(|(width, _)| *width > STEPS_IN_SEGMENT * segments[at].0)
        };
        is_wide(at.wrapping_sub(1)) && is_wide(at + 1)
    };
    let tame = segments.iter().enumerate().filter(|(_, (width, _))| *width <= longest);
    let height: f64 = tame.clone().map(|(_, (_, rise))| rise).sum();
    let sloped = tame.filter(|&(at, &(_, rise))| rise > 0.0 && !is_jump(at));
    sloped.map(|(_, (width, rise))| width * height / rise).fold(f64::INFINITY, f64::min)
}

/// Whether a row can hold this value of a feature.
pub(super) fn holds(feature: &Feature, value: f64) -> bool {
    feature.scale.is_none_or(|scale| fits(value, scale))
}

fn fits(value: f64, scale: f64) -> bool {
    (value * scale).round().abs() <= MOST
}

fn is_whole(value: f64) -> bool {
    (value - value.round()).abs() <= 1e-7 * value.abs()
}
