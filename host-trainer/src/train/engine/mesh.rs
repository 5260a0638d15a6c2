//! Multilinear lattices of several cells, with rows in the lanes.

use super::cube::divide;
use super::lanes::{Cpu, LANES, Lanes, Vector};
use super::packing::PackedLattice;
use super::pass::{Strip, VECTORS};
use crate::model::locate;

/// The vectors of scratch space that a lattice of so many axes needs.
pub fn scratch_vectors(axes: usize) -> usize {
    axes + (3 << axes)
}

pub struct Mesh<'a> {
    pub lattice: &'a PackedLattice,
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
        vector: usize,
        root: Vector,
        point: &mut [Vector],
        tree: &mut [Vector],
    ) -> [u32; LANES] {
        let mut origins = [0; LANES];
        tree[1] = root;
        for (axis, &size) in self.lattice.sizes.iter().enumerate() {
            let outputs = &self.inputs[self.lattice.calibrators[axis]][vector];
            for lane in 0..LANES {
                let (cell, fraction) = locate(outputs[lane], size);
                (origins[lane], point[axis][lane]) =
                    (origins[lane] * size as u32 + cell as u32, fraction);
            }
            for node in 1 << axis..2 << axis {
                let [low, high] = divide(cpu.load(tree[node]), cpu.load(point[axis]));
                (tree[2 * node], tree[2 * node + 1]) = (low.vector(), high.vector());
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
        scratch: &mut [Vector],
    ) {
        let PackedLattice { calibrators, sizes, corners, .. } = self.lattice;
        let (point, rest) = scratch.split_at_mut(sizes.len());
        let (tree, values) = rest.split_at_mut(2 * corners.len());
        for vector in 0..VECTORS {
            let origins = self.locate(cpu, vector, keep[vector], point, tree);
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
                    values[index] = rise.mul_add(cpu.load(point[axis]), low).vector();
                }
                let total = &mut slopes[calibrators[axis]][vector];
                *total =
                    slope.mul_add(cpu.splat((sizes[axis] - 1) as f32), cpu.load(*total)).vector();
            }
            output[vector] = (cpu.load(values[0]) * cpu.load(keep[vector])).vector();
        }
    }

    /// Adds each row's `pull`, shared out by its weights, to the gradient of the vertices.
    #[inline(always)]
    pub fn backward<C: Cpu>(
        &self,
        cpu: C,
        pull: &Strip,
        gradient: &mut [f32],
        scratch: &mut [Vector],
    ) {
        let corners = &self.lattice.corners;
        let (point, tree) = scratch.split_at_mut(self.lattice.sizes.len());
        for (vector, &pull) in pull.iter().enumerate() {
            let origins = self.locate(cpu, vector, pull, point, tree);
            for (lane, origin) in origins.into_iter().enumerate() {
                for (corner, shares) in corners.iter().zip(&tree[corners.len()..]) {
                    gradient[origin as usize + corner] += shares[lane];
                }
            }
        }
    }
}
