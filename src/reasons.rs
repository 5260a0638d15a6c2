//! The features that most set a row's score apart from that of a stored reference row.

use heapless::vec::VecView;

use crate::format::{find_section, section};
use crate::scratch::with_scratch;
use crate::{Input, Model, RowError};

/// One feature's part in a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Reason {
    /// The feature's place in a row.
    pub feature: u32,
    /// The raw score, less what it would be with this feature at its reference value.
    /// It counts in [`Model::raw_unit`]s.
    pub effect: i32,
}

/// Which reasons are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    /// Those that raise the raw score, the most first.
    Raising,
    /// Those that lower it, the most first.
    Lowering,
    /// Those that move it either way, the furthest first.
    Largest,
}

impl Rank {
    fn strength(self, reason: Reason) -> i32 {
        match self {
            Self::Raising => reason.effect,
            Self::Lowering => reason.effect.saturating_neg(),
            Self::Largest => reason.effect.saturating_abs(),
        }
    }
}

impl Model<'_> {
    /// Fills the start of `reasons` with a row's top reasons, and returns how many it wrote.
    ///
    /// Ties go to the earlier feature. It takes about one score for each feature.
    pub fn reasons<T: Input>(
        &self,
        row: &[T],
        rank: Rank,
        reasons: &mut [Reason],
    ) -> Result<usize, RowError> {
        let raw = self.raw_units(row)?;
        let reference = find_section(self.sections, section::REFERENCE)
            .map(|bytes| bytes.as_chunks().0)
            .filter(|reference| reference.len() == row.len())
            .ok_or(RowError::NoReference)?;
        Ok(with_scratch(row.len(), &mut |probe: &mut VecView<T>| {
            // No model has more features than the scratch has room for.
            let _ = probe.extend_from_slice(row);
            let mut count = 0;
            for (feature, (&value, &key)) in row.iter().zip(reference).enumerate() {
                set(probe, feature, T::from_key(key));
                let effect = raw.saturating_sub(T::raw_units(self, probe));
                set(probe, feature, value);
                count = insert(reasons, count, Reason { feature: feature as u32, effect }, rank);
            }
            count
        }))
    }
}

fn set<T>(row: &mut [T], feature: usize, value: T) {
    if let Some(place) = row.get_mut(feature) {
        *place = value;
    }
}

/// Puts a reason in its place among the first `count`, and returns the new count.
fn insert(reasons: &mut [Reason], count: usize, new: Reason, rank: Rank) -> usize {
    if rank.strength(new) <= 0 {
        return count;
    }
    let (mut carried, mut is_placed) = (new, false);
    for (index, held) in reasons.iter_mut().enumerate().take(count + 1) {
        is_placed |= index == count || rank.strength(new) > rank.strength(*held);
        if is_placed {
            core::mem::swap(held, &mut carried);
        }
    }
    reasons.len().min(count + 1)
}
