//! Divides `max_bytes` among several targets.

use itertools::Itertools;

use super::Target;
use crate::cost::{EMPTY_FILE_BYTES, joining_bytes};
use crate::file::JointFile;
use crate::train::options::Options;

const MOST_TRIES: usize = 4;
/// Fewer spare bytes than this share of the budget are not worth another fit.
const NOTABLE_SPARE: f64 = 0.1;
/// An output that uses this much of its share could use more.
const FULL: f64 = 0.8;
/// Each cut goes this much further than it must, as sizes move in steps.
const OVERCUT: isize = 8;

/// Even shares at first. What outputs leave or save by sharing then goes to those that filled theirs.
pub struct Budget {
    limit: Option<usize>,
    /// An output with a tolerance has none: it is as small as it can be.
    shares: Vec<Option<usize>>,
    tries: usize,
}

impl Budget {
    pub(super) fn new(options: &Options, start: Option<&JointFile>, targets: &[Target]) -> Self {
        let count = start.map_or(targets.len(), |file| file.outputs().len());
        let even = options.max_bytes.map(|bytes| {
            bytes.saturating_sub(EMPTY_FILE_BYTES + joining_bytes(count)) / count + EMPTY_FILE_BYTES
        });
        let share = |target: &Target| even.filter(|_| target.options.max_error.is_empty());
        Self { limit: options.max_bytes, shares: targets.iter().map(share).collect(), tries: 0 }
    }

    /// The most bytes of an output, as a file of its own.
    pub fn share(&self, output: usize) -> Option<usize> {
        self.shares[output]
    }

    /// Takes in the size of a try and of each of its outputs. Returns whether to try again.
    pub fn revise(&mut self, bytes: usize, sizes: Vec<usize>) -> bool {
        let Some(limit) = self.limit else { return false };
        let spare = limit as isize - bytes as isize;
        let shares =
            self.shares.iter_mut().zip(sizes).filter_map(|(it, size)| Some((it.as_mut()?, size)));
        let moved =
            shares.filter(|(share, size)| spare < 0 || *size as f64 >= FULL * **share as f64);
        let moved = moved.collect_vec();
        self.tries += 1;
        let is_close = spare >= 0 && (spare as f64) < NOTABLE_SPARE * limit as f64;
        let is_last = self.tries >= if spare < 0 { MOST_TRIES } else { MOST_TRIES / 2 };
        if is_close || is_last || moved.is_empty() {
            return false;
        }
        let change = spare / moved.len() as isize - OVERCUT;
        moved.into_iter().for_each(|(share, size)| *share = size.saturating_add_signed(change));
        true
    }
}
