//! What a student's bytes and instructions must save of the loss to be worth having.

use std::f64::consts::LN_2;

use crate::train::budget::{Cost, Rates};
use crate::train::problem::Problem;

/// Shares of the teacher's loss.
#[derive(Clone, Copy)]
pub struct Prices {
    per_doubling: Rates,
    per_unit: Rates,
}

impl Prices {
    pub fn of(problem: &Problem) -> Self {
        let Problem { options, split, .. } = problem;
        let (mut per_doubling, mut per_thousand) = match problem.outputs() {
            1 => (
                Rates { bytes: 0.001, instructions: 0.004 },
                Rates { bytes: 0.00005, instructions: 0.0003 },
            ),
            // A row is scored for every class, so their lattices are held to a stricter price.
            classes => (
                Rates { bytes: 0.01, instructions: 0.006 },
                Rates { bytes: 0.0015 / classes as f64, instructions: 0.0 },
            ),
        };
        if options.max_instructions.is_some() {
            (per_doubling.instructions, per_thousand.instructions) = (0.0, 0.0);
        }
        // A budget says what cost is fine, and the rest of a large table will put more to use.
        let discount = if options.budget().is_set() {
            10.0
        } else if split.has_more_to_learn() {
            (split.rows.len() as f64 / split.sampled.len() as f64).min(4.0)
        } else {
            1.0
        };
        Self {
            per_doubling: per_doubling.map(|price| price / discount),
            per_unit: per_thousand.map(|price| price / 1000.0 / discount),
        }
    }

    pub fn total(self, cost: Cost) -> f64 {
        let doublings = cost.map(|amount| libm::log2(amount as f64));
        let prices = self.per_doubling.zip(doublings).each().map(|(price, count)| price * count);
        prices.sum::<f64>() + self.per_unit.worth(cost)
    }

    /// What one more byte, and one more instruction, would add to the total.
    pub fn marginal(self, cost: Cost) -> Rates {
        let rates = self.per_doubling.zip(cost).map(|(price, amount)| price / LN_2 / amount as f64);
        rates.zip(self.per_unit).map(|(falling, fixed)| falling + fixed)
    }
}
