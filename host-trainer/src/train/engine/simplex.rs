//! Simplex lattices, with a chunk's rows side by side.
//!
//! A row walks from the first corner of its cell to the last, along the axes by falling fraction.
//! Nothing is sorted: an axis's edge starts after the strides of all the axes that come before it.

use super::packing::PackedLattice;
use super::pass::{CHUNK, Scores, Strip};
use crate::model::locate;

/// Each row's step along one axis.
pub struct Edges {
    calibrator: usize,
    cells: f32,
    stride: u32,
    fractions: Scores,
    starts: [u32; CHUNK],
}

pub struct Simplex<'a> {
    pub lattice: &'a PackedLattice,
    /// The output of every calibrator.
    pub inputs: &'a [Strip],
}

impl Simplex<'_> {
    /// Returns each row's first corner, and writes the edges of each axis.
    #[inline(always)]
    fn locate(&self, walk: &mut Vec<Edges>) -> [u32; CHUNK] {
        let (mut origins, mut stride) = ([0; CHUNK], 1);
        walk.clear();
        for (&calibrator, &size) in self.lattice.calibrators.iter().zip(&self.lattice.sizes).rev() {
            let mut fractions: Scores = bytemuck::cast(self.inputs[calibrator]);
            if size == 2 {
                fractions.iter_mut().for_each(|fraction| *fraction = fraction.clamp(0.0, 1.0));
            } else {
                for (origin, fraction) in origins.iter_mut().zip(&mut fractions) {
                    let cell;
                    (cell, *fraction) = locate(*fraction, size);
                    *origin += cell as u32 * stride;
                }
            }
            let cells = (size - 1) as f32;
            walk.push(Edges { calibrator, cells, stride, fractions, starts: [0; CHUNK] });
            stride *= size as u32;
        }
        for axis in 0..walk.len() {
            let (earlier, rest) = walk.split_at_mut(axis);
            let own = &mut rest[0];
            own.starts = origins;
            for other in earlier {
                for row in 0..CHUNK {
                    let is_first = own.fractions[row] > other.fractions[row];
                    other.starts[row] += if is_first { own.stride } else { 0 };
                    own.starts[row] += if is_first { 0 } else { other.stride };
                }
            }
        }
        origins
    }

    /// Writes `keep` times the lattice's value, and adds `keep` times its slopes to `slopes`.
    #[inline(always)]
    pub fn forward(
        &self,
        vertices: &[f32],
        keep: &Strip,
        output: &mut Strip,
        slopes: &mut [Strip],
        walk: &mut Vec<Edges>,
    ) {
        let (keep, output) = (keep.as_flattened(), output.as_flattened_mut());
        for (row, origin) in self.locate(walk).into_iter().enumerate() {
            output[row] = keep[row] * vertices[origin as usize];
        }
        for Edges { calibrator, cells, stride, fractions, starts } in &*walk {
            let mut rises = [0.0; CHUNK];
            for (rise, &start) in rises.iter_mut().zip(starts) {
                *rise = vertices[(start + stride) as usize] - vertices[start as usize];
            }
            let slopes = slopes[*calibrator].as_flattened_mut();
            for row in 0..CHUNK {
                slopes[row] += keep[row] * rises[row] * cells;
                output[row] += keep[row] * rises[row] * fractions[row];
            }
        }
    }

    /// Adds each row's `pull`, shared out by its weights, to the gradient of the vertices.
    #[inline(always)]
    pub fn backward(&self, pull: &Strip, gradient: &mut [f32], walk: &mut Vec<Edges>) {
        let origins = self.locate(walk);
        for (row, &pull) in pull.as_flattened().iter().enumerate() {
            gradient[origins[row] as usize] += pull;
            for Edges { stride, fractions, starts, .. } in &*walk {
                gradient[starts[row] as usize] -= pull * fractions[row];
                gradient[(starts[row] + stride) as usize] += pull * fractions[row];
            }
        }
    }
}
