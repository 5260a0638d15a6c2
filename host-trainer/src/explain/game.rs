//! The parts of Shapley's formula that both interpolations share.

use itertools::Itertools;

use crate::model::{Lattice, Spec};

/// The features of a lattice. One that feeds two axes is still one player.
#[derive(Debug)]
pub(super) struct Players {
    pub features: Vec<usize>,
    /// The player of each axis.
    pub of_axis: Vec<usize>,
    /// `chances[n][k]`: that a given `k` of `n` players come just before a given other one.
    chances: Vec<Vec<f64>>,
}

impl Players {
    pub fn new(spec: &Spec, lattice: &Lattice) -> Self {
        let read = lattice.calibrators.iter().map(|&index| spec.calibrators[index].feature);
        let features = read.clone().unique().collect_vec();
        let of_axis =
            read.filter_map(|own| features.iter().position(|&each| each == own)).collect();
        let factorial = |n: usize| (1..=n).map(|factor| factor as f64).product::<f64>();
        let chance = |n, k| factorial(k) * factorial(n - 1 - k) / factorial(n);
        let chances =
            (0..=features.len()).map(|n| (0..n).map(|k| chance(n, k)).collect()).collect();
        Self { features, of_axis, chances }
    }

    pub fn len(&self) -> usize {
        self.features.len()
    }

    /// Calls `visit(offset, players' weights)` for each coalition of the players whose `offsets`
    /// are not zero, with the sum of its members' offsets. A player's Shapley value is the sum of
    /// its weights times the coalitions' values.
    pub fn for_each_coalition(
        &self,
        offsets: &[isize],
        mut visit: impl FnMut(isize, &[(usize, f64)]),
    ) {
        let mut weights = offsets.iter().positions(|&by| by != 0).map(|at| (at, 0.0)).collect_vec();
        let chances = &self.chances[weights.len()];
        for members in 0..1usize << weights.len() {
            let size = members.count_ones() as usize;
            let inside = size.checked_sub(1).map_or(0.0, |others| chances[others]);
            let outside = chances.get(size).map_or(0.0, |chance| -chance);
            let mut offset = 0;
            for (bit, (player, weight)) in weights.iter_mut().enumerate() {
                let is_member = members >> bit & 1 == 1;
                offset += if is_member { offsets[*player] } else { 0 };
                *weight = if is_member { inside } else { outside };
            }
            visit(offset, &weights);
        }
    }
}
