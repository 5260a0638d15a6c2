//! Boosted trees with random thresholds: the part of the teacher that sees sharp, local structure.
//!
//! Random thresholds need no histograms, so even a node of two rows is cheap, and their sum is
//! smoother than that of greedy trees. The trees never reach a model file.

use itertools::Itertools;
use rayon::prelude::*;

use crate::model::{Direction, Spec};
use crate::train::engine::lanes::{Buffer, Cpu, Kernel, LANES, Lanes, Vector};
use crate::train::engine::{Examples, FitGrid, Positions, Progress};
use crate::train::loss::Residual;
use crate::train::random::Random;
use crate::{Error, Result};

/// The chance that a node may split on a feature.
const FEATURE_SHARE: f32 = 0.7;
/// Most rows plainly are not of a given class. A tree sees only a sample of the rows whose gradient
/// is below this.
const SMALL_GRADIENT: f32 = 0.1;
const MOST_HASTE: f32 = 3.0;

/// How the trees are grown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    pub depth: usize,
    /// The pairs of thresholds that a node tries on each feature.
    pub pairs: usize,
    /// The curvature that each leaf is shrunk by.
    pub prior: f32,
    pub rate: f32,
    pub rounds: usize,
}

impl Growth {
    /// The same with longer steps, and fewer of them.
    pub fn hastened(self, factor: f32) -> Self {
        let factor = factor.min(MOST_HASTE);
        Self { rate: self.rate * factor, rounds: (self.rounds as f32 / factor) as usize, ..self }
    }
}

pub struct Forest {
    /// Round after round, one for each output.
    trees: Vec<Box<[Node]>>,
    /// Each output's score before any tree.
    start: Vec<f32>,
    places: Vec<Places>,
}

/// For each categorical column, the place of each slot in the order of one output's mean target.
type Places = Vec<Vec<f32>>;

#[derive(Clone, Copy)]
enum Node {
    Leaf(f32),
    Split { column: u16, threshold: f32, first_child: u32 },
}

#[derive(Clone, Copy)]
struct Item {
    row: u32,
    gradient: f32,
    curvature: f32,
}

/// Rows with their categories in order, in whole vectors.
struct Matrix {
    vectors: Buffer,
    width: usize,
}

impl Matrix {
    fn new(positions: &Positions, rows: &[u32]) -> Self {
        let width = positions.grids.len().div_ceil(LANES);
        let mut vectors = Buffer::zeros(rows.len() * width);
        for (cells, &row) in vectors.chunks_mut(width).zip(rows) {
            cells.as_flattened_mut()[..positions.grids.len()]
                .copy_from_slice(positions.row(row as usize));
        }
        Self { vectors, width }
    }

    /// Puts the categories of some of its rows in one output's order.
    fn order(&mut self, positions: &Positions, rows: &[u32], items: &[Item], places: &Places) {
        for (column, places) in places.iter().enumerate().filter(|entry| !entry.1.is_empty()) {
            for index in items.iter().map(|item| item.row as usize) {
                self.vectors.as_flattened_mut()[index * self.width * LANES + column] =
                    places[positions.row(rows[index] as usize)[column] as usize];
            }
        }
    }
}

/// Rows that are being scored.
struct Scoring {
    columns: Vec<Vec<f32>>,
    /// Row after row, one for each output.
    scores: Vec<f32>,
    order: Vec<u32>,
    spare: Vec<u32>,
}

impl Scoring {
    fn new(positions: &Positions, rows: &[u32], start: &[f32]) -> Self {
        let column =
            |column: usize| rows.iter().map(|&row| positions.row(row as usize)[column]).collect();
        Self {
            columns: (0..positions.grids.len()).map(column).collect(),
            scores: start.repeat(rows.len()),
            order: (0..rows.len() as u32).collect(),
            spare: vec![0; rows.len()],
        }
    }

    /// Adds a tree's value to one output's scores. Rows go down together, which needs no branch per row.
    fn add(&mut self, tree: &[Node], output: usize, places: &[Places]) {
        let mut open = vec![(0, &mut self.order[..])];
        while let Some((index, rows)) = open.pop() {
            match tree[index] {
                Node::Leaf(value) => rows
                    .iter()
                    .for_each(|&row| self.scores[row as usize * places.len() + output] += value),
                Node::Split { column, threshold, first_child } => {
                    let (cells, spare) = (&self.columns[column as usize][..], &mut self.spare);
                    let middle = match &places[output][column as usize][..] {
                        [] => partition(rows, spare, |row| cells[row as usize] > threshold),
                        places => partition(rows, spare, |row| {
                            places[cells[row as usize] as usize] > threshold
                        }),
                    };
                    let (below, above) = rows.split_at_mut(middle);
                    let children =
                        [(first_child as usize + 1, above), (first_child as usize, below)];
                    open.extend(children.into_iter().filter(|child| !child.1.is_empty()));
                }
            }
        }
    }
}

/// Moves the items that are above to the end, and returns where they start.
#[inline(always)]
fn partition<T: Copy>(items: &mut [T], spare: &mut [T], is_above: impl Fn(T) -> bool) -> usize {
    let mut below = 0;
    for index in 0..items.len() {
        let item = items[index];
        (items[below], spare[index - below]) = (item, item);
        below += usize::from(!is_above(item));
    }
    let above = items.len() - below;
    items[below..].copy_from_slice(&spare[..above]);
    below
}

impl Forest {
    /// Boosts on some rows. Given `held_out` rows, it keeps the trees up to their least loss.
    pub fn fit(
        examples: Examples,
        blanks: &[Spec],
        [rows, held_out]: [&[u32]; 2],
        growth: Growth,
        least_rows: usize,
        mut random: Random,
        progress: &dyn Progress,
    ) -> Result<Self> {
        const ROUNDS_PER_CHECK: usize = 5;
        let Examples { positions, objective, .. } = examples;
        let [outcomes, held_outcomes] = [rows, held_out].map(|rows| {
            rows.iter().map(|&row| examples.outcomes[row as usize]).collect::<Vec<_>>()
        });
        let (start, outputs) = (objective.constant(&outcomes), objective.outputs);
        let first = objective.weighted_derivatives(&start.repeat(rows.len()), &outcomes);
        let order = |output: usize| {
            order_categories(examples, rows, first[output..].iter().step_by(outputs))
        };
        let places = (0..outputs).map(order).collect_vec();
        let mut matrix = Matrix::new(positions, rows);
        let mut held = Scoring::new(positions, held_out, &start);
        // A lone output's trees see every row, and score them as they grow.
        let mut fitted = Scoring::new(positions, if outputs > 1 { rows } else { &[] }, &start);
        let mut scores = vec![0.0; rows.len()];
        let signs = blanks.iter().map(|blank| signs(blank, &positions.grids)).collect_vec();
        let pool: Vec<f32> = (0..4096).map(|_| random.unit()).collect();
        let (mut trees, mut best) = (Vec::new(), (f64::INFINITY, growth.rounds));
        let mut items = Vec::with_capacity(rows.len());
        let mut spare = Vec::new();
        for round in 1..=growth.rounds {
            if progress.is_cancelled() {
                return Err(Error::Interrupted);
            }
            let residuals = objective.weighted_derivatives(
                if outputs > 1 { &fitted.scores } else { &scores },
                &outcomes,
            );
            for (output, signs) in signs.iter().enumerate() {
                items.clear();
                let own = residuals[output..].iter().step_by(outputs).zip(0..);
                items.extend(own.map(|(&(gradient, curvature), row)| Item {
                    row,
                    gradient,
                    curvature,
                }));
                if outputs > 1 {
                    thin(&mut items, &mut random);
                }
                if outputs > 1 || round == 1 {
                    matrix.order(positions, rows, &items, &places[output]);
                }
                spare.clone_from(&items);
                let grower = Grower {
                    matrix: &matrix,
                    signs,
                    pool: &pool,
                    growth,
                    least_rows,
                    random: random.fork(),
                };
                let tree =
                    Grow { grower, items: &mut items, spare: &mut spare, scores: &mut scores }
                        .dispatch();
                fitted.add(&tree, output, &places);
                held.add(&tree, output, &places);
                trees.push(tree.into_boxed_slice());
            }
            if !held_out.is_empty() && round % ROUNDS_PER_CHECK == 0 {
                let loss = objective.mean_loss(&held.scores, &held_outcomes);
                if loss < best.0 - 2e-4 * objective.typical_loss(&held.scores, &held_outcomes) {
                    best = (loss, round);
                } else if round >= best.1 + 3 * ROUNDS_PER_CHECK {
                    break;
                }
            }
        }
        trees.truncate(best.1 * outputs);
        Ok(Self { trees, start, places })
    }

    pub fn rounds(&self) -> usize {
        self.trees.len() / self.start.len()
    }

    pub fn predict(&self, positions: &Positions, rows: &[u32]) -> Vec<f32> {
        const ROWS_PER_TASK: usize = 8192;
        let part = |rows: &[u32]| {
            let mut scoring = Scoring::new(positions, rows, &self.start);
            for (tree, output) in self.trees.iter().zip((0..self.start.len()).cycle()) {
                scoring.add(tree, output, &self.places);
            }
            scoring.scores
        };
        rows.par_chunks(ROWS_PER_TASK).flat_map_iter(part).collect()
    }
}

/// The way that each column must move an output's score, or zero.
fn signs(blank: &Spec, grids: &[FitGrid]) -> Vec<Vector> {
    let mut signs = vec![[0.0; LANES]; grids.len().div_ceil(LANES)];
    for (sign, grid) in signs.as_flattened_mut().iter_mut().zip(grids) {
        *sign = blank.features[grid.feature].monotonic.map_or(0.0, Direction::sign) as f32;
    }
    signs
}

/// Keeps each item by a chance that follows its gradient, and weighs it up to match.
fn thin(items: &mut Vec<Item>, random: &mut Random) {
    let mut due = random.unit();
    items.retain_mut(|item| {
        let chance = (item.gradient.abs() / SMALL_GRADIENT).min(1.0);
        due -= chance;
        let is_kept = due < 0.0;
        if is_kept {
            (item.gradient, item.curvature, due) =
                (item.gradient / chance, item.curvature / chance, due + 1.0);
        }
        is_kept
    });
}

fn order_categories<'a>(
    examples: Examples,
    rows: &[u32],
    residuals: impl Iterator<Item = &'a Residual> + Clone,
) -> Places {
    /// Rare categories stay near the middle, where their own targets cannot single them out.
    const PRIOR_ROWS: f32 = 10.0;
    let place = |(column, grid): (usize, &FitGrid)| {
        let mut sums = vec![(0.0, PRIOR_ROWS); if grid.is_numeric() { 0 } else { grid.slots() }];
        for (&row, residual) in rows.iter().zip(residuals.clone()).filter(|_| !grid.is_numeric()) {
            let outcome = examples.outcomes[row as usize];
            let sum = &mut sums[examples.positions.row(row as usize)[column] as usize];
            *sum = (sum.0 + residual.0, sum.1 + outcome.weight);
        }
        let mut order: Vec<usize> = (0..sums.len()).collect();
        order.sort_by(|&a, &b| (sums[a].0 / sums[a].1).total_cmp(&(sums[b].0 / sums[b].1)));
        let mut places = vec![0.0; sums.len()];
        order.iter().enumerate().for_each(|(place, &slot)| places[slot] = place as f32);
        places
    };
    examples.positions.grids.iter().enumerate().map(place).collect()
}

struct Grower<'a> {
    matrix: &'a Matrix,
    /// The way that each column must move the score, or zero.
    signs: &'a [Vector],
    /// Uniform draws, read a vector at a time from a random place.
    pool: &'a [f32],
    growth: Growth,
    /// A node with no more rows is not split.
    least_rows: usize,
    random: Random,
}

#[derive(Clone, Copy, Default)]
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

    /// The least and greatest value of some columns, among a sample of the items.
    #[inline(always)]
    fn span<C: Cpu>(&self, cpu: C, items: &[Item], vector: usize) -> (C::Lanes, C::Lanes) {
        let (mut least, mut most) = (cpu.splat(f32::MAX), cpu.splat(f32::MIN));
        for item in items.iter().step_by(items.len() / 64 + 1) {
            let cells =
                cpu.load(self.matrix.vectors[item.row as usize * self.matrix.width + vector]);
            (least, most) = (least.min(cells), most.max(cells));
        }
        (least, most)
    }

    /// The best of some random thresholds on every feature. A split must agree with its feature's
    /// direction, but the tree as a whole need not: the student copies a free teacher better.
    #[inline(always)]
    fn split<C: Cpu>(&mut self, cpu: C, items: &[Item], totals: [f32; 2]) -> Option<Split> {
        let (vectors, width) = (&*self.matrix.vectors, self.matrix.width);
        let [gradient, curvature] = [cpu.splat(totals[0]), cpu.splat(totals[1])];
        let base = self.leaf(cpu, [gradient, curvature]).1;
        let mut best = Split::default();
        for vector in 0..width {
            let (least, most) = self.span(cpu, items, vector);
            for _ in 0..self.growth.pairs {
                let even = self.uniform(cpu).mul_add(most - least, least);
                let even_draw = self.uniform(cpu);
                // Every other threshold leans towards where the rows are.
                let odd = self.uniform(cpu).mul_add(most - least, least);
                let row = items[self.random.below(items.len())].row as usize;
                let cells = cpu.load(vectors[row * width + vector]);
                let odd = self.uniform(cpu).mul_add(odd - cells, cells);
                let tries = [(even, even_draw), (odd, self.uniform(cpu))];

                let mut all_sums = [[cpu.splat(0.0); 2]; 2];
                for item in items {
                    let cells = cpu.load(vectors[item.row as usize * width + vector]);
                    for (sums, (threshold, _)) in all_sums.iter_mut().zip(tries) {
                        sums[0] = sums[0] + cells.if_above(threshold, cpu.splat(item.gradient));
                        sums[1] = sums[1] + cells.if_above(threshold, cpu.splat(item.curvature));
                    }
                }
                for (sums, (threshold, draw)) in all_sums.into_iter().zip(tries) {
                    let above = self.leaf(cpu, sums);
                    let below = self.leaf(cpu, [gradient - sums[0], curvature - sums[1]]);
                    let rise = (above.0 - below.0) * cpu.load(self.signs[vector]);
                    let mut gain = rise.if_above(cpu.splat(-1e-12), above.1 + below.1 - base);
                    gain = most.if_above(threshold, gain);
                    gain = cpu.splat(FEATURE_SHARE).if_above(draw, gain);
                    for (lane, gain) in gain.vector().into_iter().enumerate() {
                        if gain > best.gain {
                            best = Split {
                                gain,
                                column: vector * LANES + lane,
                                threshold: threshold.vector()[lane],
                                above: [sums[0].vector()[lane], sums[1].vector()[lane]],
                            };
                        }
                    }
                }
            }
        }
        (best.gain > 0.0).then_some(best)
    }

    /// The best step for some sums of gradient and curvature, and what it gains.
    #[inline(always)]
    fn leaf<C: Cpu>(&self, cpu: C, [gradient, curvature]: [C::Lanes; 2]) -> (C::Lanes, C::Lanes) {
        let zero = cpu.splat(0.0);
        let descent = zero - gradient;
        let step = descent / (curvature.max(zero) + cpu.splat(self.growth.prior));
        (step, step * descent)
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
        let Grower { growth, least_rows, matrix, .. } = self.grower;

        let sums = self
            .items
            .iter()
            .fold([0.0; 2], |[g, h], item| [g + item.gradient, h + item.curvature]);
        let mut tree = vec![Node::Leaf(0.0)];
        let mut open = vec![(0, self.items, sums, 0)];
        while let Some((index, items, sums, depth)) = open.pop() {
            let may_split = depth < growth.depth && items.len() > least_rows;
            let split = if may_split { self.grower.split(cpu, items, sums) } else { None };
            let Some(split) = split else {
                let step = -sums[0] / (sums[1].max(0.0) + growth.prior);
                let value = growth.rate * step.clamp(-LARGEST_STEP, LARGEST_STEP);
                tree[index] = Node::Leaf(value);
                items.iter().for_each(|item| self.scores[item.row as usize] += value);
                continue;
            };
            let Split { column, threshold, .. } = split;
            let (cells, stride) = (&matrix.vectors.as_flattened()[column..], matrix.width * LANES);
            let middle =
                partition(items, self.spare, |item| cells[item.row as usize * stride] > threshold);
            let (below, above) = items.split_at_mut(middle);
            let rest = [sums[0] - split.above[0], sums[1] - split.above[1]];
            tree[index] =
                Node::Split { column: column as u16, threshold, first_child: tree.len() as u32 };
            open.extend([
                (tree.len() + 1, above, split.above, depth + 1),
                (tree.len(), below, rest, depth + 1),
            ]);
            tree.extend([Node::Leaf(0.0); 2]);
        }
        tree
    }
}
