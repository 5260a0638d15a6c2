//! Multilinear interpolation within a cell.

use super::{Axis, Form, Vertices, Walk};
use crate::invariant::broken;
use crate::lanes::{Face, Lanes, blend};

/// Blends the cell's corners along each axis in turn, the last axis first.
#[inline(always)]
pub(super) fn multilinear<V: Lanes, L: Vertices<V>>(
    lattice: &L,
    cell: V,
    axes: &mut [Axis<V>],
) -> V {
    let inner_count = const { written_axes::<L::Form>() };
    let Some((outer, inner)) = axes.split_at_mut_checked(axes.len().wrapping_sub(inner_count))
    else {
        return broken(cell);
    };
    let mut walk = Walk::new(outer, 0);
    loop {
        let value = written_out(lattice, cell, walk.offset, inner);
        if const { L::Form::AXES.is_some() } {
            return value;
        }
        if let Some(value) = walk.finish_face(
            value,
            #[inline(always)]
            |low, high, fraction| blend(low, high, fraction),
        ) {
            return value;
        }
    }
}

const fn written_axes<F: Form>() -> usize {
    if let Some(all) = F::AXES { all } else { F::INNER }
}

/// The value of the face that starts `offset` vertices into the cell.
#[inline(always)]
fn written_out<V: Lanes, L: Vertices<V>>(
    lattice: &L,
    cell: V,
    offset: usize,
    axes: &[Axis<V>],
) -> V {
    match *axes {
        [f, e, d, c, b, a] if const { written_axes::<L::Form>() == 6 } => {
            let low = five_axes(lattice, cell, offset, [a, b, c, d, e]);
            blend(low, five_axes(lattice, cell, offset + f.stride, [a, b, c, d, e]), f.fraction)
        }
        [e, d, c, b, a] if const { written_axes::<L::Form>() == 5 } => {
            five_axes(lattice, cell, offset, [a, b, c, d, e])
        }
        [d, c, b, a] if const { written_axes::<L::Form>() == 4 } => {
            four_axes(lattice, cell, offset, [a, b, c, d])
        }
        [c, b, a] if const { written_axes::<L::Form>() == 3 } => {
            collapse(lattice.corners(cell, offset, &face::<V, 8>(&[a, b, c])), &[a, b, c])
        }
        [b, a] if const { written_axes::<L::Form>() == 2 } => {
            collapse(lattice.corners(cell, offset, &face::<V, 4>(&[a, b])), &[a, b])
        }
        [a] if const { written_axes::<L::Form>() == 1 } => {
            collapse(lattice.corners(cell, offset, &face::<V, 2>(&[a])), &[a])
        }
        _ => broken(cell),
    }
}

#[inline(always)]
fn five_axes<V: Lanes>(
    lattice: &impl Vertices<V>,
    cell: V,
    offset: usize,
    [inner @ .., e]: [Axis<V>; 5],
) -> V {
    let low = four_axes(lattice, cell, offset, inner);
    blend(low, four_axes(lattice, cell, offset + e.stride, inner), e.fraction)
}

#[inline(always)]
fn four_axes<V: Lanes>(
    lattice: &impl Vertices<V>,
    cell: V,
    offset: usize,
    [inner @ .., d]: [Axis<V>; 4],
) -> V {
    let face = face::<V, 8>(&inner);
    let low = collapse(lattice.corners(cell, offset, &face), &inner);
    blend(low, collapse(lattice.corners(cell, offset + d.stride, &face), &inner), d.fraction)
}

#[inline(always)]
fn face<V: Lanes, const N: usize>(axes: &[Axis<V>]) -> Face<N> {
    Face::new(|bit| axes.get(bit).map_or(0, |axis| axis.stride))
}

/// Blends the `N = 2^AXES` corners of a face down to one value.
#[inline(always)]
#[expect(clippy::indexing_slicing, reason = "the indices are constants below `N`")]
fn collapse<V: Lanes, const N: usize, const AXES: usize>(
    mut corners: [V; N],
    axes: &[Axis<V>; AXES],
) -> V {
    const { assert!(N == 1 << AXES) };
    for (level, axis) in axes.iter().enumerate() {
        for pair in 0..N / 2 {
            if pair < N >> (level + 1) {
                corners[pair] = blend(corners[2 * pair], corners[2 * pair + 1], axis.fraction);
            }
        }
    }
    corners[0]
}
