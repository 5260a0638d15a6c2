//! Bytes and instructions side by side, so that one piece of code limits and prices both.

use std::array;

use super::options::Options;
use crate::Result;
use crate::error::ensure;

/// One value for each of the things that a model takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resources<T> {
    /// Of the stripped file.
    pub bytes: T,
    /// For the worst row, in the C export on a Cortex-M4F.
    pub instructions: T,
}

pub type Cost = Resources<usize>;
/// The most that a model may take, where the user has said.
pub type Budget = Resources<Option<usize>>;
/// What one byte and one instruction are worth, in any common unit.
pub type Rates = Resources<f64>;

const OPTIONS: Resources<&str> = Resources { bytes: "max-bytes", instructions: "max-instructions" };

impl<T> Resources<T> {
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Resources<U> {
        Resources { bytes: change(self.bytes), instructions: change(self.instructions) }
    }

    pub fn zip<U>(self, other: Resources<U>) -> Resources<(T, U)> {
        Resources {
            bytes: (self.bytes, other.bytes),
            instructions: (self.instructions, other.instructions),
        }
    }

    pub fn each(self) -> array::IntoIter<T, 2> {
        [self.bytes, self.instructions].into_iter()
    }
}

impl Rates {
    pub fn worth(self, cost: Cost) -> f64 {
        self.zip(cost).each().map(|(rate, amount)| rate * amount as f64).sum()
    }
}

impl Budget {
    pub fn is_set(self) -> bool {
        self != Self::default()
    }

    pub fn allows(self, cost: Cost) -> bool {
        self.zip(cost).each().all(|(limit, amount)| limit.is_none_or(|most| amount <= most))
    }

    /// The largest share of a limit that a cost takes up.
    pub fn filled_by(self, cost: Cost) -> f64 {
        let shares =
            self.zip(cost).each().filter_map(|(it, used)| Some(used as f64 / it?.max(1) as f64));
        shares.fold(0.0, f64::max)
    }

    /// What is left once so much is spent.
    pub fn less(self, spent: Cost) -> Self {
        self.zip(spent).map(|(limit, spent)| Some(limit?.saturating_sub(spent)))
    }

    /// The options that set the limits.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.zip(OPTIONS).each().filter_map(|(limit, name)| limit.and(Some(name)))
    }

    /// Refuses a model that has been made as small as it can be, and still takes too much.
    pub fn check(self, cost: Cost) -> Result<()> {
        for ((limit, least), name) in self.zip(cost).zip(OPTIONS).each() {
            let most = limit.unwrap_or(usize::MAX);
            ensure!(least <= most, "`{name}` is {most}, but the least possible is {least}");
        }
        Ok(())
    }
}

impl Options {
    pub(super) fn budget(&self) -> Budget {
        Budget { bytes: self.max_bytes, instructions: self.max_instructions }
    }

    pub(super) fn with_budget(&self, budget: Budget) -> Self {
        Self { max_bytes: budget.bytes, max_instructions: budget.instructions, ..self.clone() }
    }
}
