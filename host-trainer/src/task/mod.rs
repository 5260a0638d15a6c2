//! A [`Task`](crate::model::Task) on some rows: their outcomes, how well scores fit those, and the
//! typical row.

mod metrics;
pub(crate) mod outcomes;
mod ranking;

use std::cmp::Reverse;

use itertools::Itertools;

use crate::model::Feature;

pub use metrics::Metrics;
pub(crate) use metrics::threshold_for;
pub(crate) use outcomes::{Outcome, Outcomes};

/// The default reference row: each feature's median or most common category among the values that
/// `column` gives for it, leaving out missing and special ones. Of two candidates, it has the lower.
pub(crate) fn typical_row<C: Iterator<Item = f64>>(
    features: &[Feature],
    column: impl Fn(usize) -> C,
) -> Vec<Option<f64>> {
    let typical = |(index, feature): (usize, &Feature)| {
        let is_ordinary =
            |&value: &f64| value.is_finite() && feature.special_index(value).is_none();
        let values = column(index).filter(is_ordinary).sorted_unstable_by(f64::total_cmp);
        let values = values.as_slice();
        if feature.categories.is_some() {
            values.chunk_by(f64::eq).min_by_key(|run| Reverse(run.len())).map(|run| run[0])
        } else {
            values.get(values.len().saturating_sub(1) / 2).copied()
        }
    };
    features.iter().enumerate().map(typical).collect()
}
