//! The values that each feature takes, which say where it can have knots.

use itertools::Itertools;

use super::outline::Outline;
use crate::model::edit::{on_knots, union_of_knots};
use crate::model::{Calibrator, Constraint, Direction, Feature, Interval, Spec, interpolate};
use crate::train::job::Job;
use crate::train::solver::Points;

/// A feature with no more values than this has its knots on them. Nothing is known in between.
pub const FEW_VALUES: usize = 64;
/// The rows that must bear on each output at a knot that slides, or it could hide a spike.
const LEAST_SUPPORT: usize = 4;
/// The bins of a numeric feature's ordinary values.
const BINS: usize = 8;
/// A profile bends if it leaves its chord by this share of its span.
const BEND: f64 = 0.3;

pub struct Input {
    pub feature: usize,
    /// The different ordinary values, in rising order; none if it is categorical.
    values: Vec<f64>,
    /// The knots that each of its grids starts with.
    first_knots: Vec<f64>,
    /// The values between its bins.
    edges: Vec<f64>,
    /// Its bins, in the order of [`Calibrator::all_outputs`].
    pub bins: usize,
    /// Whether the solver may move its knots.
    pub slides: bool,
    /// Whether each segment must have a value inside it, to show the error between knots.
    is_checked: bool,
}

/// The different ordinary values of a numeric feature, in rising order.
pub fn distinct(feature: &Feature, values: impl Iterator<Item = f32>) -> Vec<f64> {
    let ordinary =
        values.map(f64::from).filter(|&x| feature.categories.is_none() && feature.is_ordinary(x));
    ordinary.sorted_by(f64::total_cmp).dedup().collect()
}

/// Whether a feature's values seem to be all that it can take, as those of a switch or a gear are.
pub fn are_settings(values: &[f64]) -> bool {
    let counts_up = values.iter().tuple_windows().all(|(low, high)| *high == low.round() + 1.0);
    values.len() <= 2 || (values.len() <= 12 && counts_up)
}

impl Input {
    /// `fixed` holds the knots that it must have.
    pub fn new(job: &Job, feature: usize, points: &Points, mut fixed: Vec<f64>) -> Self {
        let (model, own) = (&job.model, &job.model.features[feature]);
        let values = distinct(own, points.column(feature));
        let count = BINS.min(values.len());
        let edges = (1..count).map(|bin| values[bin * values.len() / count]).collect_vec();
        let is_stated = |claim: &Constraint| {
            matches!(
                claim,
                Constraint::Peak { at: Some(_), .. } | Constraint::Valley { at: Some(_), .. }
            )
        };
        let has_fixed_knots = job.has_placed_knots(feature)
            || model.is_bent(feature)
            || model.claims_on(feature).any(is_stated);
        fixed.extend(values.first().into_iter().chain(values.last()));
        fixed.sort_by(f64::total_cmp);
        fixed.dedup();
        Self {
            feature,
            bins: 1 + own.special.len() + own.categories.as_ref().map_or(edges.len() + 1, Vec::len),
            slides: values.len() > FEW_VALUES && !has_fixed_knots,
            is_checked: values.len() > FEW_VALUES
                || (job.options.tolerance().is_some() && !are_settings(&values)),
            first_knots: fixed,
            values,
            edges,
        }
    }

    /// The most vertices that its values can tell apart.
    pub fn most_vertices(&self) -> usize {
        if self.first_knots.is_empty() {
            self.bins
        } else {
            self.values.len().div_ceil(1 + usize::from(self.is_checked))
        }
    }

    /// The knots that all of its calibrators in a model have.
    pub fn knots_in<'a>(&self, spec: &'a Spec) -> Option<&'a [f64]> {
        spec.calibrators
            .iter()
            .find(|each| each.feature == self.feature)
            .map(|each| &each.inputs[..])
    }

    /// Removes the knots that have slid to where too few rows bear on them.
    pub fn drop_loose_knots(&self, spec: &mut Spec) {
        let Some(knots) = self.knots_in(spec).filter(|_| self.slides) else { return };
        let own =
            spec.calibrators.iter().positions(|each| each.feature == self.feature).collect_vec();
        let rank = |knot: f64| self.values.partition_point(|&value| value < knot);
        let mut kept = vec![knots[0]];
        for (&knot, &next) in knots[1..].iter().tuple_windows() {
            let support = rank(next) - rank(kept[kept.len() - 1]);
            if support >= LEAST_SUPPORT * own.len() || self.first_knots.contains(&knot) {
                kept.push(knot);
            }
        }
        kept.extend(knots.last());
        own.into_iter()
            .for_each(|at| spec.calibrators[at] = on_knots(&spec.calibrators[at], &kept));
    }

    /// The place for a knot, this share of the way between two others, if there are rows to put it by.
    pub fn between(&self, low: f64, high: f64, share: f64) -> Option<f64> {
        let first = self.values.partition_point(|&value| value <= low);
        let count = self.values.partition_point(|&value| value < high).checked_sub(first)?;
        let spare = usize::from(self.is_checked);
        let choices = count.checked_sub(2 * spare).filter(|&choices| choices > 0)?;
        Some(self.values[first + spare + (share * choices as f64) as usize])
    }

    pub fn bin(&self, spec: &Spec, value: f64) -> usize {
        let own = &spec.features[self.feature];
        let first = 1 + own.special.len();
        match own.special_index(value) {
            _ if value.is_nan() => 0,
            Some(index) => 1 + index,
            None if own.categories.is_some() => first + value as usize,
            None => first + self.edges.partition_point(|&edge| edge <= value),
        }
    }

    /// A calibrator that follows a value for each bin as far as the feature's direction allows.
    /// It shares the feature's knots; the first has no more than a line's, unless the profile bends.
    pub fn calibrator(&self, spec: &Spec, profile: &[f64]) -> Calibrator {
        let own = &spec.features[self.feature];
        let (unordered, profile) = profile.split_at(1 + own.special.len());
        let (mut inputs, mut outputs) = (Vec::new(), profile.to_vec());
        if own.categories.is_none() {
            inputs = self.knots_in(spec).map_or_else(|| self.knots(profile), <[f64]>::to_vec);
            if let Some(sign) = own.monotonic.map(Direction::sign) {
                outputs = ramp(profile, sign);
            }
            outputs = self.on_knots(&outputs, &inputs);
        }
        let all = outputs.iter().chain(unordered.iter().filter(|_| own.monotonic.is_none()));
        let (low, high) = all.copied().minmax().into_option().unwrap_or_default();
        let place =
            |y: &f64| if low < high { ((y - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 };
        Calibrator {
            feature: self.feature,
            inputs,
            outputs: outputs.iter().map(place).collect(),
            missing: place(&unordered[0]),
            special: unordered[1..].iter().map(place).collect(),
        }
    }

    /// A calibrator with the corners of an outline, and its heights unless it has a direction.
    pub fn outlined(&self, spec: &Spec, Outline { inputs, outputs, .. }: &Outline) -> Calibrator {
        let line = self.line(spec);
        let is_spare = |knot: &&f64| {
            !self.is_checked
                || self.slides
                || self.values.binary_search_by(|x| x.total_cmp(knot)).is_ok_and(|at| at % 2 == 0)
        };
        let inner = inputs[1..inputs.len() - 1].iter().filter(is_spare).copied().collect_vec();
        let mut calibrator = on_knots(&line, &union_of_knots([&line.inputs[..], &inner]));
        let span = Interval::around(outputs.iter().copied());
        if spec.features[self.feature].monotonic.is_none() && span.width() > 0.0 {
            let height =
                |&knot: &f64| (interpolate(inputs, outputs, knot) - span.low) / span.width();
            calibrator.outputs = calibrator.inputs.iter().map(height).collect();
        }
        calibrator
    }

    /// A calibrator that moves evenly from bin to bin.
    pub fn line(&self, spec: &Spec) -> Calibrator {
        self.calibrator(spec, &(0..self.bins).map(|bin| bin as f64).collect_vec())
    }

    fn knots(&self, profile: &[f64]) -> Vec<f64> {
        let chord = |bin: usize| {
            interpolate(
                &[0.0, (profile.len() - 1) as f64],
                &[profile[0], profile[profile.len() - 1]],
                bin as f64,
            )
        };
        let span = Interval::around(profile.iter().copied()).width();
        let bends = profile
            .iter()
            .enumerate()
            .any(|(bin, height)| (height - chord(bin)).abs() > BEND * span);
        let inner = self.edges.iter().skip(1).step_by(2).filter(|_| bends);
        self.first_knots.iter().chain(inner).copied().sorted_by(f64::total_cmp).dedup().collect()
    }

    /// A line through the bins' middles, which goes on beyond them.
    fn on_knots(&self, profile: &[f64], knots: &[f64]) -> Vec<f64> {
        let &[first, second, ..] = profile else { return vec![0.0; knots.len()] };
        let (&last, before) = (&profile[profile.len() - 1], profile[profile.len() - 2]);
        let heights =
            [&[1.5 * first - 0.5 * second], profile, &[1.5 * last - 0.5 * before]].concat();
        let middles = (0..profile.len()).map(|bin| (bin as f64 + 0.5) / profile.len() as f64);
        let shares = [0.0].into_iter().chain(middles).chain([1.0]).collect_vec();
        let rank = |knot: f64| self.values.partition_point(|&value| value < knot) as f64;
        let share = |knot: f64| rank(knot) / (self.values.len() - 1) as f64;
        knots.iter().map(|&knot| interpolate(&shares, &heights, share(knot))).collect()
    }
}

/// Moves one way only, and fastest where the profile does.
fn ramp(profile: &[f64], sign: f64) -> Vec<f64> {
    let steps = profile.iter().tuple_windows().map(|(low, high)| (high - low).abs());
    let least = 0.3 * steps.clone().sum::<f64>() / profile.len() as f64 + f64::MIN_POSITIVE;
    let heights = steps.scan(0.0, |height, step| {
        *height += sign * (step + least);
        Some(*height)
    });
    [0.0].into_iter().chain(heights).collect()
}
