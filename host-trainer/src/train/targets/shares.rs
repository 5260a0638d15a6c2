//! Divides a budget among several targets.

use itertools::Itertools;

use super::Target;
use crate::cost::{EMPTY_FILE_BYTES, joining_bytes};
use crate::file::JointFile;
use crate::train::budget::{Budget, Cost};

const MOST_TRIES: usize = 4;
/// Less to spare than this share of a limit is not worth another fit.
const NOTABLE_SPARE: f64 = 0.1;
/// An output that uses this much of its share could use more.
const FULL: f64 = 0.8;
/// Each cut goes this much further than it must, as costs move in steps.
const OVERCUT: isize = 8;

/// Even shares at first. What outputs leave or save by sharing then goes to those that filled theirs.
pub struct Shares {
    whole: Budget,
    /// An output with a tolerance has none: it is as small as it can be.
    shares: Vec<Budget>,
    tries: usize,
}

impl Shares {
    pub(super) fn new(whole: Budget, start: Option<&JointFile>, targets: &[Target]) -> Self {
        let count = start.map_or(targets.len(), |file| file.outputs().len());
        let common = Cost { bytes: EMPTY_FILE_BYTES, instructions: 0 };
        let joining = Cost { bytes: joining_bytes(count), instructions: 0 };
        let divided = whole.less(common).less(joining).zip(common);
        let even = divided.map(|(left, common)| Some(left? / count + common));
        let share =
            |target: &Target| even.map(|it| it.filter(|_| target.options.max_error.is_empty()));
        Self { whole, shares: targets.iter().map(share).collect(), tries: 0 }
    }

    /// The most that an output may take, as a file of its own.
    pub fn of(&self, output: usize) -> Budget {
        self.shares[output]
    }

    /// Takes in the cost of a try and of each of its outputs. Returns whether to try again.
    pub fn revise(&mut self, total: Cost, costs: &[Cost]) -> bool {
        self.tries += 1;
        let is_over = !self.whole.allows(total);
        if self.tries >= if is_over { MOST_TRIES } else { MOST_TRIES / 2 }
            || (!is_over && self.whole.filled_by(total) > 1.0 - NOTABLE_SPARE)
        {
            return false;
        }
        if is_over && self.tries == MOST_TRIES - 1 {
            return self.cut_to_least(total);
        }
        // An output that has overrun its share can be no smaller.
        let is_moved = |(share, cost): &(&mut Budget, &Cost)| {
            share.is_set()
                && if is_over { share.allows(**cost) } else { share.filled_by(**cost) >= FULL }
        };
        let moved = self.shares.iter_mut().zip(costs).filter(is_moved).collect_vec();
        let count = moved.len() as isize;
        let spares = self.whole.zip(total).map(|(limit, used)| {
            limit.map(|it| it.min(isize::MAX as usize) as isize - used as isize)
        });
        for (share, &cost) in moved {
            let revised = |(spare, own): (Option<isize>, usize)| {
                Some(own.saturating_add_signed(spare? / count - OVERCUT))
            };
            *share = spares.zip(cost).map(revised);
        }
        count > 0
    }

    /// Leaves nothing of what is over its limit, so that the last try is the least possible.
    fn cut_to_least(&mut self, total: Cost) -> bool {
        let is_over = self.whole.zip(total).map(|(limit, used)| limit.is_some_and(|it| used > it));
        for share in &mut self.shares {
            *share =
                share.zip(is_over).map(|(own, is_over)| own.map(|it| if is_over { 0 } else { it }));
        }
        self.shares.iter().any(|share| share.is_set())
    }
}
