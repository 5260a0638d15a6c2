//! Shapley values of a simplex lattice.
//!
//! Let a level rise from 0 to 1, and round each axis up while its fraction is above the level. The
//! row then walks down through the corners of its simplex, and the lattice is the mean of the
//! vertices met. That holds for any mix of two rows' features, so a Shapley value is the mean, over
//! the levels, of the one that a vertex has against the background's vertices at the same level.

use itertools::Itertools;

use super::game::Players;
use super::multilinear::shapley_tables;
use crate::model::{Lattice, locate};

/// A row's way through the corners of its simplex.
#[derive(Debug)]
pub(super) struct Walk {
    /// The vertex at level 0.
    top: usize,
    /// Each player's share of that index.
    offsets: Vec<isize>,
    /// The steps down, by rising level.
    drops: Vec<Descent>,
}

#[derive(Clone, Copy, Debug)]
struct Descent {
    level: f64,
    player: usize,
    stride: usize,
}

/// Ends every walk.
const FINISH: Descent = Descent { level: 1.0, player: 0, stride: 0 };

impl Walk {
    pub fn new(lattice: &Lattice, players: &Players, calibrated: &[f64]) -> Self {
        let mut walk = Self { top: 0, offsets: vec![0; players.len()], drops: vec![FINISH] };
        for (axis, &player) in players.of_axis.iter().enumerate() {
            let (cell, level) = locate(calibrated[lattice.calibrators[axis]], lattice.sizes[axis]);
            let stride = lattice.shape().stride(axis);
            walk.top += (cell + 1) * stride;
            walk.offsets[player] += ((cell + 1) * stride) as isize;
            walk.drops.push(Descent { level, player, stride });
        }
        walk.drops.sort_by(|a, b| a.level.total_cmp(&b.level));
        walk
    }

    /// Adds `share` of each player's Shapley value against one background row.
    pub fn against(
        &self,
        background: &Self,
        (lattice, players): (&Lattice, &Players),
        share: f64,
        values: &mut [f64],
    ) {
        let mut apart =
            self.offsets.iter().zip(&background.offsets).map(|(a, b)| a - b).collect_vec();
        let (mut vertex, mut level) = (background.top, 0.0);
        let own = self.drops.iter().map(|drop| (drop, true));
        let other = background.drops.iter().map(|drop| (drop, false));
        for (drop, is_own) in own.merge_by(other, |a, b| a.0.level <= b.0.level) {
            if drop.level > level {
                let length = share * lattice.weight * (drop.level - level);
                players.for_each_coalition(&apart, |offset, weights| {
                    let value = length * lattice.values[vertex.wrapping_add_signed(offset)];
                    weights.iter().for_each(|&(player, weight)| values[player] += weight * value);
                });
            }
            level = drop.level;
            if is_own {
                apart[drop.player] -= drop.stride as isize;
            } else {
                apart[drop.player] += drop.stride as isize;
                vertex -= drop.stride;
            }
        }
    }
}

/// The Shapley tables against a whole background, summed up to each level at which it moves, so
/// that explaining a row costs the same for any background.
#[derive(Debug)]
pub(super) struct Running {
    levels: Vec<f64>,
    /// `[level][vertex][player]`.
    sums: Vec<Vec<f64>>,
}

impl Running {
    /// The most numbers that [`Running::new`] would store.
    pub fn size(lattice: &Lattice, rows: usize) -> usize {
        let axes = lattice.sizes.len();
        (rows * axes + 2).saturating_mul(lattice.values.len() * axes)
    }

    pub fn new(lattice: &Lattice, players: &Players, background: &[Walk]) -> Self {
        let share = 1.0 / background.len() as f64;
        let mut vertices = background.iter().map(|walk| walk.top).collect_vec();
        let (mut levels, mut sums) =
            (vec![0.0], vec![vec![0.0; lattice.values.len() * players.len()]]);
        let drops = background
            .iter()
            .enumerate()
            .map(|(row, walk)| walk.drops.iter().map(move |drop| (row, drop)));
        for (row, drop) in drops.kmerge_by(|a, b| a.1.level < b.1.level) {
            let length = drop.level - levels[levels.len() - 1];
            if length > 0.0 {
                let mut mass = vec![0.0; lattice.values.len()];
                vertices.iter().for_each(|&vertex| mass[vertex] += share * length);
                let mut sum = shapley_tables(lattice, players, &mass);
                sum.iter_mut().zip(&sums[sums.len() - 1]).for_each(|(sum, below)| *sum += below);
                sums.push(sum);
                levels.push(drop.level);
            }
            vertices[row] -= drop.stride;
        }
        Self { levels, sums }
    }

    /// Adds each player's Shapley value.
    pub fn explain(&self, walk: &Walk, values: &mut [f64]) {
        let (mut vertex, width) = (walk.top, values.len());
        for (index, drop) in walk.drops.iter().enumerate() {
            let above = self.levels.partition_point(|&level| level < drop.level).max(1);
            let (low, high) = (self.levels[above - 1], self.levels[above]);
            let t = (drop.level - low) / (high - low);
            let mut add = |vertex: usize, sign: f64| {
                let [low, high] = [above - 1, above].map(|at| &self.sums[at][vertex * width..]);
                for (value, low, high) in itertools::izip!(&mut *values, low, high) {
                    *value += sign * (low + t * (high - low));
                }
            };
            // The level ends the stay at this vertex, and starts the one at the next.
            add(vertex, 1.0);
            vertex -= drop.stride;
            if index + 1 < walk.drops.len() {
                add(vertex, -1.0);
            }
        }
    }
}
