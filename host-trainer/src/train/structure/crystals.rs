//! Crystals: features that twist a prefitted lattice together are put in the same lattices.

use itertools::Itertools;

use crate::model::{Lattice, Spec};
use crate::train::blueprint::{Blueprint, Group};
use crate::train::random::Random;

/// How much a feature's own slope counts towards its importance, against its torsions.
const LAPLACIAN_WEIGHT: f64 = 6.0;
const MOST_SWEEPS: usize = 1000;

/// Lattices of at most so many axes, such that every pair of features shares one.
pub fn cover_pairs(features: usize, axes: usize, random: &mut Random) -> Vec<Group> {
    let mut pairs: Vec<(usize, usize)> = (0..features).tuple_combinations().collect();
    random.shuffle(&mut pairs);
    let mut groups: Vec<Group> = Vec::new();
    let mut homes: Vec<Vec<usize>> = vec![Vec::new(); features];
    for (a, b) in pairs {
        if homes[a].iter().any(|&group| groups[group].contains(&b)) {
            continue;
        }
        let with_one =
            homes[a].iter().chain(&homes[b]).filter(|&&group| groups[group].len() < axes);
        let roomy = || groups.iter().position(|group| group.len() + 2 <= axes);
        let group = with_one.min().copied().or_else(roomy).unwrap_or(groups.len());
        groups.resize(groups.len().max(group + 1), Vec::new());
        for feature in [a, b] {
            if !groups[group].contains(&feature) {
                groups[group].push(feature);
                homes[feature].push(group);
            }
        }
    }
    groups
}

/// The mean squared torsion of each pair of features, with each one's Laplacian on the diagonal.
pub struct Torsions(Vec<Vec<f64>>);

impl Torsions {
    /// Lattices keep their own scale: stretched to `[0, 1]`, a nearly flat one would be all noise.
    pub fn measure(prefit: &[Spec], blueprint: &Blueprint) -> Self {
        let count = blueprint.grids.len();
        let mut sums = vec![vec![(0.0, 0.0); count]; count];
        let lattices =
            prefit.iter().flat_map(|spec| spec.lattices.iter().map(move |each| (spec, each)));
        for (spec, lattice) in lattices {
            let index = |axis: usize| {
                let feature = spec.calibrators[lattice.calibrators[axis]].feature;
                blueprint.grids.iter().position(|grid| grid.feature == feature).unwrap_or(0)
            };
            for (a, b) in (0..lattice.sizes.len()).cartesian_product(0..lattice.sizes.len()) {
                let (total, lattices) = &mut sums[index(a)][index(b)];
                *total += mean_square(lattice, a, b);
                *lattices += 1.0;
            }
        }
        let mean = |&(total, lattices): &(f64, f64)| total / lattices.max(1.0);
        Self(sums.iter().map(|row| row.iter().map(mean).collect()).collect())
    }

    /// Needs `axes` ≤ features ≤ `lattices · axes`.
    pub fn arrange(&self, lattices: usize, axes: usize) -> Vec<Group> {
        let uses = self.uses(lattices, axes);
        let mut seating = Seating {
            torsions: &self.0,
            groups: vec![Vec::new(); lattices],
            together: vec![vec![0; self.0.len()]; self.0.len()],
        };
        let pairs = (0..self.0.len()).tuple_combinations().map(|(a, b)| 2.0 * self.0[a][b]);
        let empty_score =
            pairs.sum::<f64>() / self.0.len().pow(2) as f64 * (axes * axes) as f64 / 2.0;
        for round in 0..lattices {
            for feature in (0..uses.len()).filter(|&feature| uses[feature] > round) {
                seating.place(feature, axes, empty_score);
            }
        }
        (0..MOST_SWEEPS).find(|_| !seating.sweep());
        // A repeat that no swap could remove is dropped.
        seating.groups.into_iter().map(|group| group.into_iter().unique().collect()).collect()
    }

    /// One use for each feature, and the rest by importance.
    fn uses(&self, lattices: usize, axes: usize) -> Vec<usize> {
        let importance =
            |f: usize| (LAPLACIAN_WEIGHT - 1.0) * self.0[f][f] + self.0[f].iter().sum::<f64>();
        let order = (0..self.0.len()).sorted_by(|&a, &b| importance(b).total_cmp(&importance(a)));
        let order = order.as_slice();
        let mut uses = vec![1; order.len()];
        let mut left = lattices * axes - order.len();
        for (place, &feature) in order.iter().enumerate() {
            let total: f64 = order[place..].iter().map(|&f| importance(f)).sum();
            let later = order.len() - place - 1;
            let share =
                if total > 0.0 { importance(feature) / total } else { 1.0 / (later + 1) as f64 };
            let least = left.saturating_sub(later * (lattices - 1));
            let more =
                ((left as f64 * share).round_ties_even() as usize).max(least).min(lattices - 1);
            uses[feature] += more;
            left -= more;
        }
        uses
    }
}

/// The mean squared twist of two axes, or the mean squared rise of one.
fn mean_square(lattice: &Lattice, a: usize, b: usize) -> f64 {
    let (shape, values) = (lattice.shape(), &lattice.values);
    let next = shape.stride(b);
    let edges = shape.edges(a).filter(|&(low, _)| shape.coordinate(low, b) + 1 < lattice.sizes[b]);
    let difference = |(low, high): (usize, usize)| {
        let neighbour = if a == b { 0.0 } else { values[high + next] - values[low + next] };
        (values[high] - values[low] - neighbour).powi(2)
    };
    edges.clone().map(difference).sum::<f64>() / edges.count() as f64
}

struct Seating<'a> {
    torsions: &'a [Vec<f64>],
    groups: Vec<Group>,
    /// The lattices that hold each pair.
    together: Vec<Vec<i32>>,
}

impl Seating<'_> {
    /// What a feature adds to a lattice. Each lattice that already holds a pair halves its worth.
    fn gain(&self, feature: usize, group: usize) -> f64 {
        let others = self.groups[group].iter().filter(|&&other| other != feature);
        others
            .map(|&other| {
                libm::scalbn(self.torsions[feature][other], -self.together[feature][other])
            })
            .sum()
    }

    fn count(&mut self, feature: usize, group: usize, change: i32) {
        for &other in self.groups[group].iter().filter(|&&other| other != feature) {
            self.together[feature][other] += change;
            self.together[other][feature] += change;
        }
    }

    fn insert(&mut self, feature: usize, group: usize, at: usize) -> f64 {
        let gain = self.gain(feature, group);
        self.count(feature, group, 1);
        self.groups[group].insert(at, feature);
        gain
    }

    /// Returns the feature, and what it had added.
    fn remove(&mut self, group: usize, at: usize) -> (usize, f64) {
        let feature = self.groups[group].remove(at);
        self.count(feature, group, -1);
        (feature, self.gain(feature, group))
    }

    fn place(&mut self, feature: usize, axes: usize, empty_score: f64) {
        let score = |group: usize| match &self.groups[group][..] {
            members if members.len() == axes => -2.0,
            members if members.contains(&feature) => -1.0,
            [] => empty_score,
            _ => self.gain(feature, group),
        };
        let best =
            (0..self.groups.len()).max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0);
        self.insert(feature, best, self.groups[best].len());
    }

    /// Exchanges two members, and returns the net gain.
    fn swap(&mut self, (first, i): (usize, usize), (second, j): (usize, usize)) -> f64 {
        let ((a, lost_a), (b, lost_b)) = (self.remove(first, i), self.remove(second, j));
        self.insert(b, first, i) + self.insert(a, second, j) - lost_a - lost_b
    }

    /// Tries every exchange between two lattices, and says whether any was kept.
    fn sweep(&mut self) -> bool {
        let largest = self.torsions.iter().flatten().copied().fold(0.0, f64::max);
        let mut changed = false;
        for (first, second) in (0..self.groups.len()).tuple_combinations() {
            for (i, j) in
                (0..self.groups[first].len()).cartesian_product(0..self.groups[second].len())
            {
                let (a, b) = (self.groups[first][i], self.groups[second][j]);
                if self.groups[first].contains(&b) || self.groups[second].contains(&a) {
                    continue;
                }
                let repeats =
                    |group: usize, f| self.groups[group].iter().filter(|&&m| m == f).count() > 1;
                let removes_repeat = repeats(first, a) || repeats(second, b);
                if self.swap((first, i), (second, j)) > 1e-9 * largest || removes_repeat {
                    changed = true;
                } else {
                    self.swap((first, i), (second, j));
                }
            }
        }
        changed
    }
}
