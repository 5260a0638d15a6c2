//! Where one feature's values lie in the data, and so where to draw it.

use itertools::Itertools;

use super::chart::Scale;
use crate::model::{Feature, Interval};
use crate::wording::brief;

/// The values of a feature, as a plot shows them.
#[derive(Debug)]
pub(super) struct Spread {
    /// The axis of a numeric feature, from 0 to 1, unless no row has an ordinary value.
    pub scale: Option<Scale>,
    /// The ordinary values, in order.
    pub sorted: Vec<f64>,
    /// Categories, special values and the missing value, the most common first.
    pub levels: Vec<Level>,
}

/// A value that is not on an axis.
#[derive(Clone, Debug)]
pub(super) struct Level {
    pub label: String,
    pub value: f64,
    pub share: f64,
}

/// A stretch of an axis, or a level, with the value that stands for it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bin {
    pub value: f64,
    pub span: Interval,
}

/// The share of rows that an axis leaves off at each end, so that one stray value cannot squash it.
const TAIL: f64 = 0.001;

impl Spread {
    pub fn new(feature: &Feature, values: &[f64]) -> Self {
        let labels = feature.categories.iter().flatten().cloned();
        let specials = feature.special.iter().map(|&value| (brief(value), value));
        let mut levels = (labels.zip((0..).map(f64::from)).chain(specials))
            .chain([("missing".to_owned(), f64::NAN)])
            .map(|(label, value)| Level { label, value, share: 0.0 })
            .collect_vec();
        let mut sorted = Vec::new();
        for &value in values {
            let level = match value.is_nan() {
                true => Some(levels.len() - 1),
                false if feature.categories.is_some() => Some(value as usize),
                false => feature.special_index(value),
            };
            match level.and_then(|level| levels.get_mut(level)) {
                Some(level) => level.share += 1.0 / values.len() as f64,
                None => sorted.extend(value.is_finite().then_some(value)),
            }
        }
        levels.retain(|level| level.share > 0.0 || !level.value.is_nan());
        levels.sort_by(|a, b| b.share.total_cmp(&a.share));
        sorted.sort_unstable_by(f64::total_cmp);
        Self { scale: (!sorted.is_empty()).then(|| axis(&sorted)), sorted, levels }
    }

    /// About `count` bins along the axis. Whole numbers get bins of whole widths, which keeps a
    /// histogram from looking like a comb.
    pub fn bins(&self, scale: Scale, count: usize) -> Vec<Bin> {
        let Interval { low, high } = scale.values;
        let bin = |value, low, high| Bin { value, span: Interval { low, high } };
        if self.is_whole() && !scale.square_root {
            let width = ((high - low) / count as f64).ceil();
            let starts = (0..count).map(|index| low + index as f64 * width);
            let starts = starts.take_while(|&start| start < high);
            starts.map(|at| bin((at + width / 2.0).round(), at, (at + width).min(high))).collect()
        } else {
            let at = |index: f64| scale.value(index / count as f64);
            (0..count).map(|i| i as f64).map(|i| bin(at(i + 0.5), at(i), at(i + 1.0))).collect()
        }
    }

    fn is_whole(&self) -> bool {
        self.sorted.iter().all(|value| value.fract() == 0.0)
    }

    /// The number of rows in each bin. The end bins take what lies beyond them.
    pub fn counts(&self, bins: &[Bin]) -> Vec<usize> {
        let below = |bin: &Bin| self.sorted.partition_point(|&value| value < bin.span.low);
        let ends = [0].into_iter().chain(bins.iter().skip(1).map(below)).chain([self.sorted.len()]);
        ends.tuple_windows().map(|(start, end)| end - start).collect()
    }
}

pub(super) fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[(share * (sorted.len() - 1) as f64).round() as usize]
}

fn axis(sorted: &[f64]) -> Scale {
    let mut values = Interval::around([TAIL, 1.0 - TAIL].map(|share| quantile(sorted, share)));
    if values.width() == 0.0 {
        values = Interval::around(sorted.iter().copied());
    }
    let is_whole = sorted.iter().all(|value| value.fract() == 0.0);
    let has_long_tail = quantile(sorted, 0.9) - values.low < 0.2 * values.width();
    let square_root = has_long_tail && !(is_whole && values.width() <= 24.0);
    if is_whole && !square_root {
        values = values + Interval { low: -0.5, high: 0.5 };
    }
    Scale { square_root, ..Scale::linear(values, [0.0, 1.0]) }
}
