//! Shapley values of a multilinear lattice, against any number of background rows.
//!
//! The background matters only through the mean weight that it puts on each vertex, and each
//! feature's Shapley value is itself a multilinear lattice over the same axes. So one pass over
//! the background gives tables from which a row is explained as cheaply as it is scored.

use super::game::Players;
use crate::model::{Lattice, locate};

/// The corners of a row's cell, each with its interpolation weight.
pub(super) fn corners(lattice: &Lattice, calibrated: &[f64], corners: &mut Vec<(usize, f64)>) {
    corners.resize(1 << lattice.sizes.len(), (0, 0.0));
    corners[0] = (0, 1.0);
    for (axis, &size) in lattice.sizes.iter().enumerate() {
        let (cell, t) = locate(calibrated[lattice.calibrators[axis]], size);
        let (lower, upper) = corners.split_at_mut(1 << axis);
        for (low, high) in lower.iter_mut().zip(upper) {
            let vertex = low.0 * size + cell;
            (*low, *high) = ((vertex, low.1 * (1.0 - t)), (vertex + 1, low.1 * t));
        }
    }
}

/// The number of steps that [`shapley_tables`] takes.
pub(super) fn cost(lattice: &Lattice) -> f64 {
    let coalitions: f64 = lattice.sizes.iter().map(|&size| (2 * size - 1) as f64).product();
    coalitions * lattice.sizes.len() as f64
}

/// Each player's Shapley value at each vertex, as `[vertex][player]`, against a background that
/// puts `mass` on the vertices.
///
/// Written in differences from vertex 0 of each axis, the lattice is a sum of products, each over
/// only some players. A coalition takes its own factors from the row and the rest from the
/// background, whose mean products are its `moments`.
pub(super) fn shapley_tables(lattice: &Lattice, players: &Players, mass: &[f64]) -> Vec<f64> {
    let (shape, width) = (lattice.shape(), players.len());
    let (mut coefficients, mut moments) = (lattice.values.clone(), mass.to_vec());
    along_every_line(lattice, &mut coefficients, 1, |first, other| *other -= *first);
    along_every_line(lattice, &mut moments, 1, |first, other| *first += *other);
    let mut tables = vec![0.0; lattice.values.len() * width];
    let mut offsets = vec![0; width];
    for (product, coefficient) in coefficients.into_iter().enumerate() {
        offsets.fill(0);
        for (axis, &player) in players.of_axis.iter().enumerate() {
            offsets[player] += (shape.coordinate(product, axis) * shape.stride(axis)) as isize;
        }
        players.for_each_coalition(&offsets, |own, weights| {
            let own = own as usize;
            let value = lattice.weight * coefficient * moments[product - own];
            for &(player, weight) in weights {
                tables[own * width + player] += weight * value;
            }
        });
    }
    along_every_line(lattice, &mut tables, width, |first, other| *other += *first);
    tables
}

/// Axis by axis, pairs the first vertex of each line with each other one. A vertex has `width`
/// entries.
fn along_every_line(
    lattice: &Lattice,
    table: &mut [f64],
    width: usize,
    pair: fn(&mut f64, &mut f64),
) {
    for (axis, size) in lattice.sizes.iter().enumerate() {
        let stride = lattice.shape().stride(axis) * width;
        for slab in table.chunks_mut(stride * size) {
            let (firsts, others) = slab.split_at_mut(stride);
            for others in others.chunks_mut(stride) {
                firsts.iter_mut().zip(others).for_each(|(first, other)| pair(first, other));
            }
        }
    }
}
