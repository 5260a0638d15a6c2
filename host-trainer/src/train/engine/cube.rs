//! Multilinear lattices of one cell, with rows in the lanes.
//!
//! The table is read as a matrix: its columns run over the last three axes, whose eight weights
//! stay in registers, and its rows over the other axes.

use super::lanes::{Cpu, LANES, Lanes, Vector, sum_each};
use super::pass::{Strip, VECTORS};

const INNER_AXES: usize = 3;
const COLUMNS: usize = 1 << INNER_AXES;

/// The vectors of scratch space that a lattice of so many axes needs.
pub fn scratch_vectors(axes: usize) -> usize {
    VECTORS * (COLUMNS + (4 << axes.saturating_sub(INNER_AXES)))
}

pub struct Cube<'a> {
    /// The calibrator of each axis.
    pub axes: &'a [usize],
    /// The output of every calibrator.
    pub inputs: &'a [Strip],
}

impl Cube<'_> {
    #[inline(always)]
    fn split(&self) -> (&[usize], &[usize]) {
        self.axes.split_at(self.axes.len().saturating_sub(INNER_AXES))
    }

    /// The last three coordinates, fastest first. Axes that the lattice lacks stand at zero.
    #[inline(always)]
    fn inner_point<C: Cpu>(&self, cpu: C, vector: usize) -> [C::Lanes; INNER_AXES] {
        let mut point = [cpu.splat(0.0); INNER_AXES];
        let inner = self.split().1;
        for (index, t) in point.iter_mut().enumerate() {
            if index < inner.len() {
                *t = cpu.load(self.inputs[inner[inner.len() - 1 - index]][vector]);
            }
        }
        point
    }

    /// Fills a binary tree in heap order, whose level `d` has the weights of the first `d` axes.
    #[inline(always)]
    fn outer_weights<C: Cpu>(&self, cpu: C, vector: usize, root: Vector, tree: &mut [Vector]) {
        tree[1] = root;
        for (level, &calibrator) in self.split().0.iter().enumerate() {
            let t = cpu.load(self.inputs[calibrator][vector]);
            let (parents, children) = tree[1 << level..].split_at_mut(1 << level);
            for (parent, children) in parents.iter().zip(children.as_chunks_mut().0) {
                let [low, high] = divide(cpu.load(*parent), t);
                *children = [low.vector(), high.vector()];
            }
        }
    }

    /// Writes `keep` times the lattice's value, and adds `keep` times its slopes to `slopes`.
    #[inline(always)]
    pub fn forward<C: Cpu>(
        &self,
        cpu: C,
        vertices: &[Vector],
        keep: &Strip,
        output: &mut Strip,
        slopes: &mut [Strip],
        scratch: &mut [Vector],
    ) {
        let (outer, inner) = self.split();
        let rows = 1 << outer.len();
        let (tree, row_values) = scratch[..3 * rows].split_at_mut(2 * rows);
        let matrix = &vertices.as_flattened().as_chunks::<COLUMNS>().0[..rows];
        for vector in 0..VECTORS {
            let point = self.inner_point(cpu, vector);
            let weights = inner_weights(cpu, point);
            self.outer_weights(cpu, vector, keep[vector], tree);

            let mut columns = [cpu.splat(0.0); COLUMNS];
            for ((row, weight), value) in matrix.iter().zip(&tree[rows..]).zip(&mut *row_values) {
                let weight = cpu.load(*weight);
                let mut sum = cpu.splat(0.0);
                for column in 0..COLUMNS {
                    let vertex = cpu.splat(row[column]);
                    sum = vertex.mul_add(weights[column], sum);
                    columns[column] = vertex.mul_add(weight, columns[column]);
                }
                *value = sum.vector();
            }

            let (value, inner_slopes) = collapse(columns, point);
            output[vector] = value.vector();
            for (index, slope) in inner_slopes.into_iter().enumerate() {
                if index < inner.len() {
                    let total = &mut slopes[inner[inner.len() - 1 - index]][vector];
                    *total = (cpu.load(*total) + slope).vector();
                }
            }
            for (level, &calibrator) in outer.iter().enumerate().rev() {
                let t = cpu.load(self.inputs[calibrator][vector]);
                let mut slope = cpu.load(slopes[calibrator][vector]);
                for (index, weight) in tree[1 << level..2 << level].iter().enumerate() {
                    let low = cpu.load(row_values[2 * index]);
                    let rise = cpu.load(row_values[2 * index + 1]) - low;
                    slope = rise.mul_add(cpu.load(*weight), slope);
                    row_values[index] = rise.mul_add(t, low).vector();
                }
                slopes[calibrator][vector] = slope.vector();
            }
        }
    }

    /// Adds each row's `pull`, shared out by its weights, to the gradient of the vertices.
    #[inline(always)]
    pub fn backward<C: Cpu>(
        &self,
        cpu: C,
        pull: &Strip,
        gradient: &mut [Vector],
        scratch: &mut [Vector],
    ) {
        let rows = 1 << self.split().0.len();
        // A spare leaf gives a lattice of one row a second one, of weight zero.
        let tree_size = 2 * rows + 1;
        let (columns, trees) = scratch.split_at_mut(VECTORS * COLUMNS);
        let columns = columns.as_chunks_mut::<COLUMNS>().0;
        for (vector, tree) in trees.chunks_exact_mut(tree_size).take(VECTORS).enumerate() {
            let weights = inner_weights(cpu, self.inner_point(cpu, vector));
            for column in 0..COLUMNS {
                columns[vector][column] = weights[column].vector();
            }
            tree[2 * rows] = [0.0; LANES];
            self.outer_weights(cpu, vector, pull[vector], tree);
        }
        for (pair, gradient) in gradient.iter_mut().enumerate() {
            let mut sums = [cpu.splat(0.0); LANES];
            for (weights, tree) in columns.iter().zip(trees.chunks_exact(tree_size)) {
                let first = cpu.load(tree[rows + 2 * pair]);
                let second = cpu.load(tree[rows + 2 * pair + 1]);
                for column in 0..COLUMNS {
                    let weight = cpu.load(weights[column]);
                    sums[column] = weight.mul_add(first, sums[column]);
                    sums[COLUMNS + column] = weight.mul_add(second, sums[COLUMNS + column]);
                }
            }
            *gradient = (cpu.load(*gradient) + sum_each(sums)).vector();
        }
    }
}

/// Shares a weight between the two ends of an axis.
#[inline(always)]
pub fn divide<V: Lanes>(weight: V, t: V) -> [V; 2] {
    let high = weight * t;
    [weight - high, high]
}

#[inline(always)]
fn inner_weights<C: Cpu>(cpu: C, [x, y, z]: [C::Lanes; INNER_AXES]) -> [C::Lanes; COLUMNS] {
    let ([a, b], [c, d]) = (divide(cpu.splat(1.0) - z, y), divide(z, y));
    let (a, b, c, d) = (divide(a, x), divide(b, x), divide(c, x), divide(d, x));
    [a[0], a[1], b[0], b[1], c[0], c[1], d[0], d[1]]
}

/// The blend of two values, and their difference.
#[inline(always)]
fn blend<V: Lanes>(low: V, high: V, t: V) -> (V, V) {
    let rise = high - low;
    (rise.mul_add(t, low), rise)
}

/// The value of a three-axis cube at a point, and its slope along each axis.
#[inline(always)]
fn collapse<V: Lanes>(v: [V; COLUMNS], [x, y, z]: [V; INNER_AXES]) -> (V, [V; INNER_AXES]) {
    let (a, b) = (blend(v[0], v[1], x), blend(v[2], v[3], x));
    let (c, d) = (blend(v[4], v[5], x), blend(v[6], v[7], x));
    let (near, far) = (blend(a.0, b.0, y), blend(c.0, d.0, y));
    let (value, along_z) = blend(near.0, far.0, z);
    let along_x = blend(blend(a.1, b.1, y).0, blend(c.1, d.1, y).0, z).0;
    (value, [along_x, blend(near.1, far.1, z).0, along_z])
}
