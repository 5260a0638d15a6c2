//! Simplex lattices, one row at a time.

use super::packing::PackedLattice;
use super::pass::Strip;
use crate::model::locate;

/// One step of a row's walk from the first corner of its cell to the last.
#[derive(Clone, Copy)]
pub struct Edge {
    axis: usize,
    stride: usize,
    fraction: f32,
}

pub struct Simplex<'a> {
    pub lattice: &'a PackedLattice,
    /// The output of every calibrator.
    pub inputs: &'a [Strip],
}

impl Simplex<'_> {
    /// Returns a row's first corner, and writes its steps by falling fraction.
    fn locate(&self, row: usize, walk: &mut Vec<Edge>) -> usize {
        let (mut origin, mut stride) = (0, 1);
        walk.clear();
        for (axis, &size) in self.lattice.sizes.iter().enumerate().rev() {
            let (cell, fraction) =
                locate(self.inputs[self.lattice.calibrators[axis]].as_flattened()[row], size);
            walk.push(Edge { axis, stride, fraction });
            origin += cell * stride;
            stride *= size;
        }
        walk.sort_by(|a, b| b.fraction.total_cmp(&a.fraction));
        origin
    }

    /// Writes `keep` times the lattice's value, and adds `keep` times its slopes to `slopes`.
    pub fn forward(
        &self,
        vertices: &[f32],
        keep: &Strip,
        output: &mut Strip,
        slopes: &mut [Strip],
        walk: &mut Vec<Edge>,
    ) {
        for (row, &keep) in keep.as_flattened().iter().enumerate() {
            let mut vertex = self.locate(row, walk);
            let mut value = vertices[vertex];
            for &Edge { axis, stride, fraction } in &*walk {
                let rise = vertices[vertex + stride] - vertices[vertex];
                let cells = (self.lattice.sizes[axis] - 1) as f32;
                slopes[self.lattice.calibrators[axis]].as_flattened_mut()[row] +=
                    keep * rise * cells;
                (vertex, value) = (vertex + stride, value + fraction * rise);
            }
            output.as_flattened_mut()[row] = keep * value;
        }
    }

    /// Adds each row's `pull`, shared out by its weights, to the gradient of the vertices.
    pub fn backward(&self, pull: &Strip, gradient: &mut [f32], walk: &mut Vec<Edge>) {
        for (row, &pull) in pull.as_flattened().iter().enumerate() {
            let (mut vertex, mut previous) = (self.locate(row, walk), 1.0);
            for step in &*walk {
                gradient[vertex] += pull * (previous - step.fraction);
                (vertex, previous) = (vertex + step.stride, step.fraction);
            }
            gradient[vertex] += pull * previous;
        }
    }
}
