//! Boosted trees with random thresholds: the part of the teacher that sees sharp, local structure.
//!
//! Random thresholds need no histograms, so even a node of two rows is cheap, and their sum is
//! smoother than that of greedy trees. The trees never reach a model file.

use rayon::prelude::*;

use crate::spec::{Direction, Feature};
use crate::train::Progress;
use crate::train::engine::lanes::{Block, Buffer, Cpu, Kernel, LANES, Lanes};
use crate::train::engine::{Examples, Positions};
use crate::train::knob::knob;
use crate::train::random::Random;
use crate::{Error, Result};

/// How the trees are grown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    pub depth: usize,
    /// The thresholds that a node tries on each feature.
    pub tries: usize,
    /// The chance that a node may split on a feature.
    pub feature_share: f32,
    /// The curvature that each leaf is shrunk by.
    pub prior: f32,
    pub rate: f32,
    pub rounds: usize,
}

pub struct Forest {
    trees: Vec<Vec<Node>>,
    /// For each categorical column, the place of each slot in the order of its mean target.
    ranks: Vec<Vec<f32>>,
}

/// A leaf has an infinite threshold, and is its own first child.
#[derive(Clone, Copy)]
struct Node {
    column: u32,
    threshold: f32,
    first_child: u32,
    value: f32,
}

#[derive(Clone, Copy)]
struct Item {
    row: u32,
    gradient: f32,
    curvature: f32,
}

/// Rows with their categories ranked, in whole blocks.
struct Matrix {
    blocks: Buffer,
    width: usize,
}

impl Matrix {
    fn new(positions: &Positions, rows: &[u32], ranks: &[Vec<f32>]) -> Self {
        let width = ranks.len().div_ceil(LANES);
        let mut blocks = Buffer::zeros(rows.len() * width);
        for (cells, &row) in blocks.chunks_mut(width).zip(rows) {
            let columns = positions.row(row as usize).iter().zip(ranks);
            for (cell, (&position, ranks)) in cells.as_flattened_mut().iter_mut().zip(columns) {
                *cell = if ranks.is_empty() { position } else { ranks[position as usize] };
            }
        }
        Self { blocks, width }
    }

    /// Adds a tree's value to the score of each row.
    fn add(&self, tree: &[Node], scores: &mut [f32]) {
        // Rows descend together, so that their loads overlap.
        const TOGETHER: usize = 16;
        let (cells, stride) = (self.blocks.as_flattened(), self.width * LANES);
        for (scores, cells) in scores.chunks_mut(TOGETHER).zip(cells.chunks(TOGETHER * stride)) {
            let mut places = [0; TOGETHER];
            let mut has_moved = true;
            while std::mem::take(&mut has_moved) {
                for (place, row) in places.iter_mut().zip(cells.chunks_exact(stride)) {
                    let node = tree[*place as usize];
                    let next =
                        node.first_child + u32::from(row[node.column as usize] > node.threshold);
                    has_moved |= std::mem::replace(place, next) != next;
                }
            }
            scores
                .iter_mut()
                .zip(places)
                .for_each(|(score, leaf)| *score += tree[leaf as usize].value);
        }
    }
}

impl Forest {
    /// Boosts on some rows. Given `held_out` rows, it keeps the trees up to their least loss.
    pub fn fit(
        examples: Examples,
        features: &[Feature],
        [rows, held_out]: [&[u32]; 2],
        growth: Growth,
        mut random: Random,
        progress: &dyn Progress,
    ) -> Result<Self> {
        const ROUNDS_PER_CHECK: usize = 5;
        let Examples { positions, objective, .. } = examples;
        let [labels, held_labels] = [rows, held_out]
            .map(|rows| rows.iter().map(|&row| examples.labels[row as usize]).collect::<Vec<_>>());
        let ranks = rank_categories(examples, rows);
        let [matrix, held_matrix] =
            [rows, held_out].map(|rows| Matrix::new(positions, rows, &ranks));
        let mut signs = vec![[0.0; LANES]; matrix.width];
        for (sign, grid) in signs.as_flattened_mut().iter_mut().zip(&positions.grids) {
            *sign = features[grid.feature].monotonic.map_or(0.0, Direction::sign) as f32;
        }
        let pool: Vec<f32> = (0..4096).map(|_| random.unit()).collect();
        let (mut scores, mut held_scores) = (vec![0.0; rows.len()], vec![0.0; held_out.len()]);
        let (mut trees, mut best) = (Vec::new(), (f64::INFINITY, growth.rounds));
        let mut items = Vec::with_capacity(rows.len());
        let mut spare = Vec::new();
        while trees.len() < growth.rounds {
            if progress.is_cancelled() {
                return Err(Error::Interrupted);
            }
            items.clear();
            items.extend(scores.iter().zip(&labels).zip(0..).map(|((&score, &label), row)| {
                let (gradient, curvature) = objective.derivatives(score, label);
                Item { row, gradient: label.weight * gradient, curvature: label.weight * curvature }
            }));
            spare.clone_from(&items);
            let grower = Grower {
                matrix: &matrix,
                signs: &signs,
                pool: &pool,
                growth,
                random: random.fork(),
            };
            let tree = Grow { grower, items: &mut items, spare: &mut spare, scores: &mut scores }
                .dispatch();
            held_matrix.add(&tree, &mut held_scores);
            trees.push(tree);
            if !held_out.is_empty() && trees.len() % ROUNDS_PER_CHECK == 0 {
                let loss = objective.mean_loss(&held_scores, &held_labels);
                if loss < best.0 * (1.0 - 2e-4) {
                    best = (loss, trees.len());
                } else if trees.len() >= best.1 + 3 * ROUNDS_PER_CHECK {
                    break;
                }
            }
        }
        trees.truncate(best.1);
        Ok(Self { trees, ranks })
    }

    pub fn rounds(&self) -> usize {
        self.trees.len()
    }

    pub fn predict(&self, positions: &Positions, rows: &[u32]) -> Vec<f32> {
        const ROWS_PER_TASK: usize = 2048;
        let mut scores = vec![0.0; rows.len()];
        scores.par_chunks_mut(ROWS_PER_TASK).zip(rows.par_chunks(ROWS_PER_TASK)).for_each(
            |(scores, rows)| {
                let matrix = Matrix::new(positions, rows, &self.ranks);
                self.trees.iter().for_each(|tree| matrix.add(tree, scores));
            },
        );
        scores
    }
}

fn rank_categories(examples: Examples, rows: &[u32]) -> Vec<Vec<f32>> {
    /// Rare categories stay near the middle, where their own targets cannot single them out.
    const PRIOR_ROWS: f32 = 10.0;
    let rank = |(column, grid): (usize, &crate::train::engine::Grid)| {
        let mut sums = vec![(0.0, PRIOR_ROWS); if grid.is_numeric() { 0 } else { grid.slots() }];
        for &row in rows.iter().filter(|_| !grid.is_numeric()) {
            let label = examples.labels[row as usize];
            let sum = &mut sums[examples.positions.row(row as usize)[column] as usize];
            *sum = (
                sum.0 + label.weight * examples.objective.derivatives(0.0, label).0,
                sum.1 + label.weight,
            );
        }
        let mut order: Vec<usize> = (0..sums.len()).collect();
        order.sort_by(|&a, &b| (sums[a].0 / sums[a].1).total_cmp(&(sums[b].0 / sums[b].1)));
        let mut ranks = vec![0.0; sums.len()];
        order.iter().enumerate().for_each(|(rank, &slot)| ranks[slot] = rank as f32);
        ranks
    };
    examples.positions.grids.iter().enumerate().map(rank).collect()
}

struct Grower<'a> {
    matrix: &'a Matrix,
    /// The way that each column must move the score, or zero.
    signs: &'a [Block],
    /// Uniform draws, read a block at a time from a random place.
    pool: &'a [f32],
    growth: Growth,
    random: Random,
}

#[derive(Clone, Copy)]
struct Split {
    gain: f32,
    column: usize,
    threshold: f32,
    /// The sums of gradient and curvature above the threshold.
    above: [f32; 2],
}

impl Grower<'_> {
    #[inline(always)]
    fn uniform<C: Cpu>(&mut self, cpu: C) -> C::Lanes {
        let start = self.random.below(self.pool.len() - LANES);
        cpu.load(self.pool[start..].as_chunks().0[0])
    }

    /// The best of some random thresholds on every feature. A split must agree with its feature's
    /// direction.
    #[inline(always)]
    fn split<C: Cpu>(
        &mut self,
        cpu: C,
        items: &[Item],
        sums: [f32; 2],
        mode: u32,
    ) -> Option<Split> {
        let (blocks, width) = (&*self.matrix.blocks, self.matrix.width);
        let (zero, prior) = (cpu.splat(0.0), cpu.splat(self.growth.prior));
        let mut best = Split { gain: 0.0, column: 0, threshold: 0.0, above: [0.0; 2] };
        let base = cpu.splat(sums[0] * sums[0] / (sums[1] + self.growth.prior));
        for block in 0..width {
            let (mut least, mut most) = (cpu.splat(f32::MAX), cpu.splat(f32::MIN));
            for item in items.iter().step_by(items.len() / 64 + 1) {
                let cells = cpu.load(blocks[item.row as usize * width + block]);
                (least, most) = (least.min(cells), most.max(cells));
            }
            for attempt in 0..self.growth.tries {
                let mut threshold = self.uniform(cpu).mul_add(most - least, least);
                if mode == 1 || (mode == 2 && attempt % 2 == 1) {
                    let a = cpu.load(
                        blocks[items[self.random.below(items.len())].row as usize * width + block],
                    );
                    threshold = self.uniform(cpu).mul_add(threshold - a, a);
                }
                let (mut gradient, mut curvature) = (zero, zero);
                for item in items {
                    let cells = cpu.load(blocks[item.row as usize * width + block]);
                    gradient = gradient + cells.if_above(threshold, cpu.splat(item.gradient));
                    curvature = curvature + cells.if_above(threshold, cpu.splat(item.curvature));
                }
                let (rest, rest_curvature) =
                    (cpu.splat(sums[0]) - gradient, cpu.splat(sums[1]) - curvature);
                let (above, below) =
                    (gradient / (curvature + prior), rest / (rest_curvature.max(zero) + prior));
                let mut gain = above * gradient + below * rest - base;
                if mode < 10 {
                    gain = cpu
                        .splat(1e-12)
                        .if_above((above - below) * cpu.load(self.signs[block]), gain);
                }
                gain = most.if_above(threshold, gain);
                gain = cpu.splat(self.growth.feature_share).if_above(self.uniform(cpu), gain);
                for (lane, gain) in gain.block().into_iter().enumerate() {
                    if gain > best.gain {
                        let above = [gradient.block()[lane], curvature.block()[lane]];
                        best = Split {
                            gain,
                            column: block * LANES + lane,
                            threshold: threshold.block()[lane],
                            above,
                        };
                    }
                }
            }
        }
        (best.gain > 0.0).then_some(best)
    }

    /// Moves the items above a threshold to the end, and returns where they start.
    #[inline(always)]
    fn partition(&self, items: &mut [Item], spare: &mut [Item], split: Split) -> usize {
        let (cells, stride) = (self.matrix.blocks.as_flattened(), self.matrix.width * LANES);
        let (mut below, mut above) = (0, 0);
        for index in 0..items.len() {
            let item = items[index];
            let is_above = cells[item.row as usize * stride + split.column] > split.threshold;
            (items[below], spare[above]) = (item, item);
            (below, above) = (below + usize::from(!is_above), above + usize::from(is_above));
        }
        items[below..].copy_from_slice(&spare[..above]);
        below
    }
}

/// Grows one tree, and adds it to the scores.
struct Grow<'a> {
    grower: Grower<'a>,
    items: &'a mut [Item],
    spare: &'a mut [Item],
    scores: &'a mut [f32],
}

impl Kernel for Grow<'_> {
    type Output = Vec<Node>;

    #[inline(always)]
    fn run<C: Cpu>(mut self, cpu: C) -> Vec<Node> {
        /// Keeps a leaf of little curvature from overshooting.
        const LARGEST_STEP: f32 = 8.0;
        let growth = self.grower.growth;
        let mode = knob("TMODE", 0.0) as u32;
        let leaf = |index: usize| Node {
            column: 0,
            threshold: f32::INFINITY,
            first_child: index as u32,
            value: 0.0,
        };
        let sums = self
            .items
            .iter()
            .fold([0.0; 2], |[g, h], item| [g + item.gradient, h + item.curvature]);
        let mut tree = vec![leaf(0)];
        let mut open = vec![(0, 0..self.items.len(), sums, growth.depth)];
        while let Some((index, range, sums, depth)) = open.pop() {
            let items = &mut self.items[range.clone()];
            let may_split = depth > 0 && items.len() > 1;
            let Some(split) =
                (if may_split { self.grower.split(cpu, items, sums, mode) } else { None })
            else {
                let step = -sums[0] / (sums[1].max(0.0) + growth.prior);
                tree[index].value = growth.rate * step.clamp(-LARGEST_STEP, LARGEST_STEP);
                items.iter().for_each(|item| self.scores[item.row as usize] += tree[index].value);
                continue;
            };
            let middle = range.start + self.grower.partition(items, self.spare, split);
            let first = tree.len();
            tree[index] =
                Node { column: split.column as u32, threshold: split.threshold, ..leaf(first) };
            tree.extend([leaf(first), leaf(first + 1)]);
            let below = [sums[0] - split.above[0], sums[1] - split.above[1]];
            open.push((first + 1, middle..range.end, split.above, depth - 1));
            open.push((first, range.start..middle, below, depth - 1));
        }
        tree
    }
}
