//! The rows that contributions are measured against.

use super::reference_row;
use crate::Result;
use crate::data::Rows;
use crate::error::ensure;
use crate::model::{Interpolation, Spec};

/// The work of preparing a simplex lattice grows with the background; a multilinear one's does not.
const SIMPLEX_ROWS: usize = 64;

/// Some rows, and words that say which.
#[derive(Clone, Debug)]
pub struct Background {
    /// The rows.
    pub rows: Rows,
    /// Where they came from.
    pub description: String,
}

impl Background {
    /// The `given` rows; without them the model's reference row; without that the `explained` rows.
    ///
    /// At most `limit` rows are used: by default all of them, or 64 for a simplex model.
    pub fn choose(
        spec: &Spec,
        given: Option<&Rows>,
        explained: &Rows,
        limit: Option<usize>,
    ) -> Result<Self> {
        let (rows, source) = match given {
            Some(rows) => (rows, "given rows"),
            None if spec.reference.is_some() => {
                let description = "the model's reference row".to_owned();
                return Ok(Self { rows: reference_row(spec)?, description });
            }
            None => {
                ensure!(
                    explained.len() > 1,
                    "one row cannot be its own background; give other rows as the background, or \
                     store a reference row in the model"
                );
                (explained, "explained rows")
            }
        };
        let is_simplex = spec.interpolation == Interpolation::Simplex && !spec.lattices.is_empty();
        let (all, limit) = (rows.len(), limit.or(is_simplex.then_some(SIMPLEX_ROWS)));
        Ok(match limit.filter(|&limit| limit < all) {
            Some(limit) => Self {
                rows: sample(rows, limit),
                description: format!("a fixed sample of {limit} of the {all} {source}"),
            },
            None => Self { rows: rows.clone(), description: format!("all {all} {source}") },
        })
    }
}

/// Up to `count` of the rows in a random order, which is the same on every run and every CPU.
pub fn sample(rows: &Rows, count: usize) -> Rows {
    let mut random = fastrand::Rng::with_seed(0);
    let mut order: Vec<usize> = (0..rows.len()).collect();
    let count = count.min(order.len());
    for place in 0..count {
        order.swap(place, random.u64(place as u64..rows.len() as u64) as usize);
    }
    rows.select(&order[..count])
}
