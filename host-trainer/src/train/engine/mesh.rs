//! Multilinear lattices of several cells, with rows in the lanes.

use super::cube::divide;
use super::lanes::{Block, Cpu, LANES, Lanes};
use super::layout::Table;
use super::pass::{BLOCKS, Strip};

/// The blocks of scratch space that a lattice of so many axes needs.
pub fn scratch_blocks(axes: usize) -> usize {
    axes + (3 << axes)
}

/// The cell of an axis that holds a calibrator's output, and the fraction across it.
#[inline(always)]
pub fn cell_of(output: f32, size: usize) -> (u32, f32) {
    let position = output.clamp(0.0, 1.0) * (size - 1) as f32;
    let cell = (position as u32).min(size as u32 - 2);
    (cell, position - cell as f32)
}

pub struct Mesh<'a> {
    pub table: &'a Table,
    /// The output of every calibrator.
    pub inputs: &'a [Strip],
}

impl Mesh<'_> {
    /// Returns each row's first corner. Writes its fraction along each axis, and a binary tree in
    /// heap order, whose level `d` shares out `root` by the first `d` axes.
    #[inline(always)]
    fn locate<C: Cpu>(
        &self,
        cpu: C,
        block: usize,
        root: Block,
        point: &mut [Block],
        tree: &mut [Block],
    ) -> [u32; LANES] {
        let mut origins = [0; LANES];
        tree[1] = root;
        for (axis, &size) in self.table.sizes.iter().enumerate() {
            let outputs = &self.inputs[self.table.calibrators[axis]][block];
            for lane in 0..LANES {
                let (cell, fraction) = cell_of(outputs[lane], size);
                (origins[lane], point[axis][lane]) = (origins[lane] * size as u32 + cell, fraction);
            }
            for node in 1 << axis..2 << axis {
                let [low, high] = divide(cpu.load(tree[node]), cpu.load(point[axis]));
                (tree[2 * node], tree[2 * node + 1]) = (low.block(), high.block());
            }
        }
        origins
    }

    /// Writes `keep` times the lattice's value, and adds `keep` times its slopes to `slopes`.
    #[inline(always)]
    pub fn forward<C: Cpu>(
        &self,
        cpu: C,
        vertices: &[f32],
        keep: &Strip,
        output: &mut Strip,
        slopes: &mut [Strip],
        scratch: &mut [Block],
    ) {
        let Table { calibrators, sizes, corners, .. } = self.table;
        let (point, rest) = scratch.split_at_mut(sizes.len());
        let (tree, values) = rest.split_at_mut(2 * corners.len());
        for block in 0..BLOCKS {
            let origins = self.locate(cpu, block, keep[block], point, tree);
            for (values, &corner) in values.iter_mut().zip(corners) {
                for lane in 0..LANES {
                    values[lane] = vertices[corner + origins[lane] as usize];
                }
            }
            for axis in (0..sizes.len()).rev() {
                let mut slope = cpu.splat(0.0);
                for index in 0..1 << axis {
                    let low = cpu.load(values[2 * index]);
                    let rise = cpu.load(values[2 * index + 1]) - low;
                    slope = rise.mul_add(cpu.load(tree[(1 << axis) + index]), slope);
                    values[index] = rise.mul_add(cpu.load(point[axis]), low).block();
                }
                let total = &mut slopes[calibrators[axis]][block];
                *total =
                    slope.mul_add(cpu.splat((sizes[axis] - 1) as f32), cpu.load(*total)).block();
            }
            output[block] = (cpu.load(values[0]) * cpu.load(keep[block])).block();
        }
    }

    /// Adds each row's `pull`, shared out by its weights, to the gradient of the vertices.
    #[inline(always)]
    pub fn backward<C: Cpu>(
        &self,
        cpu: C,
        pull: &Strip,
        gradient: &mut [f32],
        scratch: &mut [Block],
    ) {
        let corners = &self.table.corners;
        let (point, tree) = scratch.split_at_mut(self.table.sizes.len());
        for (block, &pull) in pull.iter().enumerate() {
            let origins = self.locate(cpu, block, pull, point, tree);
            for (lane, origin) in origins.into_iter().enumerate() {
                for (corner, shares) in corners.iter().zip(&tree[corners.len()..]) {
                    gradient[origin as usize + corner] += shares[lane];
                }
            }
        }
    }
}
