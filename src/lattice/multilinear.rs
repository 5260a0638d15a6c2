//! Multilinear interpolation within a cell.

use super::{Axis, Form, Vertices};
use crate::lanes::{Face, Lanes, blend};

/// Blends the cell's corners along each axis in turn, the last axis first.
#[inline(always)]
pub(super) fn multilinear<V: Lanes, L: Vertices<V>>(
    lattice: &L,
    cell: V,
    axes: &mut [Axis<V>],
) -> V {
    match axes {
        [f, e, d, c, b, a] if const { matches!(L::Form::AXES, Some(6)) } => {
            let low = five_axes(lattice, cell, 0, [*a, *b, *c, *d, *e]);
            blend(low, five_axes(lattice, cell, f.stride, [*a, *b, *c, *d, *e]), f.fraction)
        }
        [e, d, c, b, a] if const { matches!(L::Form::AXES, Some(5)) } => {
            five_axes(lattice, cell, 0, [*a, *b, *c, *d, *e])
        }
        [outer @ .., d, c, b, a] if const { matches!(L::Form::AXES, None | Some(4)) } => {
            let mut walk = Walk::new(outer);
            loop {
                let value = four_axes(lattice, cell, walk.offset, [*a, *b, *c, *d]);
                if let Some(value) = walk.finish_face(value) {
                    return value;
                }
            }
        }
        [c, b, a] if const { matches!(L::Form::AXES, None | Some(3)) } => {
            let inner = [*a, *b, *c];
            collapse(lattice.corners(cell, 0, &face::<V, 8>(&inner)), &inner)
        }
        [b, a] if const { matches!(L::Form::AXES, None | Some(2)) } => {
            let inner = [*a, *b];
            collapse(lattice.corners(cell, 0, &face::<V, 4>(&inner)), &inner)
        }
        [a] if const { matches!(L::Form::AXES, None | Some(1)) } => {
            collapse(lattice.corners(cell, 0, &face::<V, 2>(&[*a])), &[*a])
        }
        _ => cell,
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

/// Visits a cell's faces depth first, so that only one value per axis waits for its partner.
struct Walk<'a, V> {
    outer: &'a mut [Axis<V>],
    finished: usize,
    offset: usize,
}

impl<'a, V: Lanes> Walk<'a, V> {
    #[inline(always)]
    fn new(outer: &'a mut [Axis<V>]) -> Self {
        Self { outer, finished: 0, offset: 0 }
    }

    /// Takes the value of the face at `offset` and moves on. After the last, returns the result.
    #[inline(always)]
    fn finish_face(&mut self, mut value: V) -> Option<V> {
        let mut waiting = self.finished;
        self.finished += 1;
        for axis in self.outer.iter_mut().rev() {
            if waiting & 1 == 0 {
                axis.work = value;
                self.offset += axis.stride;
                return None;
            }
            value = blend(axis.work, value, axis.fraction);
            self.offset -= axis.stride;
            waiting >>= 1;
        }
        Some(value)
    }
}
