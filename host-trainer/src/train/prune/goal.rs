//! Where a round of pruning ends.

use crate::train::budget::{Budget, Cost, Rates};

/// The axes that a lattice keeps, unless a budget needs fewer. Each further shape of lattice takes
/// time and code of its own, which the small ones do not repay.
const LEAST_AXES: usize = 4;

/// A model that is worth no more than this, at these rates.
#[derive(Clone, Copy)]
pub struct Goal {
    pub(super) rates: Rates,
    pub(super) worth: f64,
    /// What the budget itself is worth. Nothing is gained below it.
    pub(super) enough: f64,
    pub(super) least_axes: usize,
}

impl Goal {
    /// Keeps this share of a cost.
    pub fn share_of(cost: Cost, kept: f64, rates: Rates) -> Self {
        Self { rates, worth: kept * rates.worth(cost), enough: 0.0, least_axes: LEAST_AXES }
    }

    /// Moves towards a budget, and keeps at least this share. The further a resource is over its
    /// limit, the more it counts. There is no goal within the budget.
    pub fn towards(budget: Budget, cost: Cost, kept: f64) -> Option<Self> {
        let limits = budget.zip(cost).map(|(limit, amount)| limit.unwrap_or(amount).min(amount));
        let spans = limits.zip(cost);
        let rates = spans.map(|(limit, amount)| (amount - limit) as f64 / (amount as f64).powi(2));
        let aims = spans.map(|(limit, amount)| limit.max((kept * amount as f64) as usize));
        let (worth, enough) = (rates.worth(aims), rates.worth(limits));
        (!budget.allows(cost)).then_some(Self { rates, worth, enough, least_axes: 2 })
    }
}
