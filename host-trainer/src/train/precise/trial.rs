//! A fitted model, and its errors once it is rounded.

use itertools::Itertools;

use crate::model::{Interval, Spec};
use crate::train::budget::Cost;

/// One held-out row in so many may lie in a corner that no fitted row covers, and be off by so
/// many times the tolerance. The last fit takes those in.
const ROWS_PER_STRAY: usize = 1000;
const STRAY_FACTOR: f64 = 2.5;
/// The held-out errors that show how the largest thin out, and the logarithm of how many times
/// rarer an error the margin allows for.
const TAIL_ROWS: usize = 10;
const TAIL_LENGTH: f64 = 5.5;
/// Each feature past three adds this share, as no sample reaches all corners of so many.
const CORNER_MARGIN: f64 = 0.2;

#[derive(Clone)]
pub struct Trial {
    pub spec: Spec,
    pub cost: Cost,
    /// The errors of the fitted rows. Under a tolerance, 1 is what it allows.
    pub fitted: Vec<f64>,
    pub held_out: Vec<f64>,
    /// In the units of a squared error.
    pub loss: f64,
    /// What the fit took.
    pub work: f64,
}

impl Trial {
    pub fn worst(&self) -> f64 {
        Interval::around(self.fitted.iter().chain(&self.held_out).copied()).magnitude()
    }

    pub fn worst_but_strays(&self) -> f64 {
        let held_out = self.largest_held_out(self.held_out.len() / ROWS_PER_STRAY + 1);
        let fitted = Interval::around(self.fitted.iter().copied()).magnitude();
        fitted.max(held_out[held_out.len() - 1]).max(held_out[0] / STRAY_FACTOR)
    }

    /// The largest error to expect between the rows too, if large errors thin out as a power.
    pub fn reach(&self) -> f64 {
        let count = TAIL_ROWS.min(self.held_out.len() / 4);
        let largest = self.largest_held_out(count + 1);
        let least = largest[count].max(f64::MIN_POSITIVE);
        let excess: f64 = largest.iter().map(|size| libm::log(size.max(least) / least)).sum();
        let features = self.spec.is_read().into_iter().filter(|&is_read| is_read).count();
        let corners = 1.0 + CORNER_MARGIN * features.saturating_sub(3) as f64;
        self.worst().max(corners * least * libm::exp(TAIL_LENGTH * excess / count.max(1) as f64))
    }

    fn largest_held_out(&self, count: usize) -> Vec<f64> {
        self.held_out.iter().map(|error| error.abs()).k_largest_by(count, f64::total_cmp).collect()
    }
}
