//! Why a row scores what it does: exact Shapley values, and reasons against a reference row.

mod background;
mod game;
mod multilinear;
mod reference;
mod shapley;
mod simplex;

pub use background::{Background, sample};
pub use reference::{Ranking, Reason, reasons, reference_row, typical_row, with_reference};
pub use shapley::{Explainer, Explanation};

use crate::data::Rows;
use crate::spec::Spec;

/// Each feature's values, in the user's units.
pub(crate) fn columns(spec: &Spec, rows: &Rows) -> Vec<Vec<f64>> {
    let mut columns = vec![Vec::new(); rows.width];
    for row in 0..rows.len() {
        columns.iter_mut().zip(rows.real_row(row, spec)).for_each(|(all, value)| all.push(value));
    }
    columns
}
