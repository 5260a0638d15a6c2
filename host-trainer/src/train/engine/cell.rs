//! Lattices of any shape, under either interpolation, one row at a time.

use super::layout::Table;
use super::pass::{CHUNK, Strip};
use crate::spec::Interpolation;

/// One row's cell, and the vertices of it that the row reads.
#[derive(Default)]
pub struct Cell {
    axes: Vec<Axis>,
    /// Vertices and their weights. Under multilinear interpolation this is a binary tree in heap
    /// order, whose level `d` covers the first `d` axes.
    corners: Vec<(usize, f32)>,
    values: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Axis {
    calibrator: usize,
    stride: usize,
    cells: f32,
    t: f32,
}

pub struct Mesh<'a> {
    pub table: &'a Table,
    pub interpolation: Interpolation,
    /// The output of every calibrator.
    pub inputs: &'a [Strip],
}

impl Mesh<'_> {
    /// Finds a row's cell, and returns where its weighted vertices start in `cell.corners`.
    fn locate(&self, row: usize, weight: f32, cell: &mut Cell) -> usize {
        let Cell { axes, corners, .. } = cell;
        let (mut origin, mut stride) = (0, 1);
        axes.clear();
        for (&calibrator, &size) in self.table.calibrators.iter().zip(&self.table.sizes).rev() {
            let cells = (size - 1) as f32;
            let position = self.inputs[calibrator].as_flattened()[row].clamp(0.0, 1.0) * cells;
            let index = (position as u32).min(size as u32 - 2);
            axes.push(Axis { calibrator, stride, cells, t: position - index as f32 });
            origin += index as usize * stride;
            stride *= size;
        }
        corners.clear();
        if self.interpolation == Interpolation::Simplex {
            axes.sort_by(|a, b| b.t.total_cmp(&a.t));
            let mut previous = 1.0;
            for axis in axes {
                corners.push((origin, weight * (previous - axis.t)));
                (origin, previous) = (origin + axis.stride, axis.t);
            }
            corners.push((origin, weight * previous));
            return 0;
        }
        corners.resize(2 << axes.len(), (origin, weight));
        for (level, axis) in axes.iter().enumerate() {
            for node in 1 << level..2 << level {
                let (vertex, weight) = corners[node];
                corners[2 * node] = (vertex, weight - weight * axis.t);
                corners[2 * node + 1] = (vertex + axis.stride, weight * axis.t);
            }
        }
        1 << axes.len()
    }

    /// Writes `keep` times the lattice's value, and adds `keep` times its slopes to `slopes`.
    pub fn forward(
        &self,
        vertices: &[f32],
        keep: &Strip,
        output: &mut Strip,
        slopes: &mut [Strip],
        cell: &mut Cell,
    ) {
        for (row, &keep) in keep.as_flattened().iter().enumerate() {
            let start = self.locate(row, keep, cell);
            let Cell { axes, corners, values } = cell;
            values.clear();
            values.extend(corners[start..].iter().map(|&(vertex, _)| vertices[vertex]));
            output.as_flattened_mut()[row] =
                values.iter().zip(&corners[start..]).map(|(value, corner)| value * corner.1).sum();
            for (level, axis) in axes.iter().enumerate().rev() {
                let slope = match self.interpolation {
                    Interpolation::Simplex => keep * (values[level + 1] - values[level]),
                    Interpolation::Multilinear => (0..1 << level).fold(0.0, |slope, index| {
                        let rise = values[2 * index + 1] - values[2 * index];
                        values[index] = values[2 * index] + axis.t * rise;
                        slope + rise * corners[(1 << level) + index].1
                    }),
                };
                slopes[axis.calibrator].as_flattened_mut()[row] += slope * axis.cells;
            }
        }
    }

    /// Adds each row's `pull`, shared out by its weights, to the gradient of the vertices.
    pub fn backward(&self, pull: &Strip, gradient: &mut [f32], cell: &mut Cell) {
        for row in 0..CHUNK {
            let start = self.locate(row, pull.as_flattened()[row], cell);
            cell.corners[start..].iter().for_each(|&(vertex, share)| gradient[vertex] += share);
        }
    }
}
