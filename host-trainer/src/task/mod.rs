//! A [`Task`](crate::model::Task) on some rows: their outcomes, how well scores fit those, and the
//! typical row.

mod metrics;
pub(crate) mod outcomes;
mod ranking;

use std::cmp::Reverse;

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
        let mut values: Vec<f64> =
            column(index).filter(|&value| feature.is_ordinary(value)).collect();
        let middle = values.len().checked_sub(1)? / 2;
        if feature.categories.is_none() {
            return Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1);
        }
        values.sort_unstable_by(f64::total_cmp);
        values.chunk_by(f64::eq).min_by_key(|run| Reverse(run.len())).map(|run| run[0])
    };
    features.iter().enumerate().map(typical).collect()
}
