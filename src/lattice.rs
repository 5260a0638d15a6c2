//! The multilinear and the simplex evaluator, for every back end.
//!
//! A lane may be a lattice or a row: [`Lattice`] hides where positions and vertices come from.

use heapless::Vec;

use crate::format::{Block, Interpolation};
use crate::lanes::{Face, Lanes, Word, blend};
use crate::limits::MAX_AXES;

/// What a kernel knows about its blocks while it is compiled.
///
/// Code for other forms sits behind constant conditions, so it is never even generated.
pub(crate) trait Form {
    /// Whether a block may be multilinear.
    const MULTILINEAR: bool = cfg!(feature = "multilinear");
    /// Whether a block may be simplex.
    const SIMPLEX: bool = cfg!(feature = "simplex");
    /// Whether every axis is known to have two vertices.
    const CUBE: bool = false;
    const RANK: Option<usize> = None;
    /// The rule, for a form that has only one.
    #[cfg(simd)]
    const RULE: Interpolation =
        if Self::SIMPLEX { Interpolation::Simplex } else { Interpolation::Multilinear };
}

/// The greatest rank that a [`Form`] may know.
pub(crate) const KNOWN_RANKS: usize = 8;

/// The vertices of the lattice in each lane.
pub(crate) trait Vertices<V: Lanes> {
    type Form: Form;

    /// The vertex at each lane's index, which lies `steps` edges from the start of its cell.
    fn vertex(&self, index: V, steps: usize) -> V;

    /// The corners of a face that starts `offset` vertices into each lane's cell.
    #[inline(always)]
    fn corners<const N: usize>(&self, cell: V, offset: usize, face: &Face<N>) -> [V; N] {
        let mut corners = [cell; N];
        for (number, (corner, further)) in corners.iter_mut().zip(face.offsets()).enumerate() {
            let index = cell + cell.splat((offset + further) as i32);
            *corner = self.vertex(index, number.count_ones() as usize);
        }
        corners
    }
}

/// The lattice in each lane, with its inputs.
pub(crate) trait Lattice<V: Lanes>: Vertices<V> {
    /// The output of the calibrator that feeds an axis.
    fn position(&self, axis: usize) -> V;
}

/// Where a point lies along one axis of its cell.
#[derive(Clone, Copy)]
pub(crate) struct Axis<V> {
    /// Negated, as [`blend`] takes it.
    fraction: V,
    stride: usize,
    /// Multilinear parks a finished face here. Simplex sorts the stride along with the fraction.
    work: V,
}

impl<V: Lanes> Axis<V> {
    #[inline(always)]
    pub fn new(fraction: V, stride: usize) -> Self {
        Self { fraction, stride, work: fraction.splat(stride as i32) }
    }
}

/// The value of one of `block`'s lattices in each lane.
#[inline(always)]
pub(crate) fn interpolate<V: Lanes, L: Lattice<V>>(
    lattice: &L,
    block: &Block,
    interpolation: Interpolation,
) -> V {
    let first = lattice.position(0);
    if block.rank == 0 {
        return first;
    }
    // Only a plain array is kept in registers; only a `Vec` is not filled beforehand.
    let mut known = [Axis::new(first, 0); KNOWN_RANKS];
    let mut unknown = Vec::<Axis<V>, MAX_AXES>::new();
    let (mut cell, mut stride) = (first.splat(0), 1);
    each_axis::<L::Form>(
        block.rank,
        #[inline(always)]
        |number| {
            let size = if L::Form::CUBE { 2 } else { block.size(number) };
            let position = if const { L::Form::RANK.is_some() } && number == 0 {
                first
            } else {
                lattice.position(number)
            };
            let (index, fraction) = split(position, size);
            if !L::Form::CUBE {
                cell = cell + index * first.splat(stride as i32);
            }
            let axis = Axis::new(fraction, stride);
            match known.get_mut(number) {
                Some(place) if const { L::Form::RANK.is_some() } => *place = axis,
                // Loading has checked the rank against the capacity.
                _ => _ = unknown.push(axis),
            }
            stride *= size;
        },
    );
    let axes = match L::Form::RANK {
        Some(rank) => known.get_mut(..rank).unwrap_or_default(),
        None => &mut unknown[..],
    };
    interpolate_cell(lattice, cell, axes, interpolation)
}

/// The value of a lattice, given each lane's cell and its place in that.
#[inline(always)]
pub(crate) fn interpolate_cell<V: Lanes, L: Vertices<V>>(
    lattice: &L,
    cell: V,
    axes: &mut [Axis<V>],
    interpolation: Interpolation,
) -> V {
    if L::Form::MULTILINEAR && (!L::Form::SIMPLEX || interpolation == Interpolation::Multilinear) {
        multilinear(lattice, cell, axes)
    } else if L::Form::SIMPLEX {
        simplex(lattice, cell, axes)
    } else {
        cell
    }
}

/// The cell that a position lies in along an axis, and its negated fraction there.
#[inline(always)]
pub(crate) fn split<V: Lanes>(position: V, size: usize) -> (V, V) {
    let precision = V::Word::PRECISION;
    let bits = precision.cell_bits(size);
    let position = position.min(position.splat((size as i32 - 1) << bits));
    let cell = if size == 2 {
        position.splat(0)
    } else {
        (position >> bits).min(position.splat(size as i32 - 2))
    };
    (cell, ((cell << bits) - position) << (precision.fraction_bits() - bits))
}

/// Blends the cell's corners along each axis in turn, the last axis first.
#[inline(always)]
fn multilinear<V: Lanes, L: Vertices<V>>(lattice: &L, cell: V, axes: &mut [Axis<V>]) -> V {
    match axes {
        [f, e, d, c, b, a] if const { matches!(L::Form::RANK, Some(6)) } => {
            let low = five_axes(lattice, cell, 0, [*a, *b, *c, *d, *e]);
            blend(low, five_axes(lattice, cell, f.stride, [*a, *b, *c, *d, *e]), f.fraction)
        }
        [e, d, c, b, a] if const { matches!(L::Form::RANK, Some(5)) } => {
            five_axes(lattice, cell, 0, [*a, *b, *c, *d, *e])
        }
        [outer @ .., d, c, b, a] if const { matches!(L::Form::RANK, None | Some(4)) } => {
            let mut walk = Walk::new(outer);
            loop {
                let value = four_axes(lattice, cell, walk.offset, [*a, *b, *c, *d]);
                if let Some(value) = walk.finish_face(value) {
                    return value;
                }
            }
        }
        [c, b, a] if const { matches!(L::Form::RANK, None | Some(3)) } => {
            let inner = [*a, *b, *c];
            collapse(lattice.corners(cell, 0, &face::<V, 8>(&inner)), &inner)
        }
        [b, a] if const { matches!(L::Form::RANK, None | Some(2)) } => {
            let inner = [*a, *b];
            collapse(lattice.corners(cell, 0, &face::<V, 4>(&inner)), &inner)
        }
        [a] if const { matches!(L::Form::RANK, None | Some(1)) } => {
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

/// Blends the `N = 2^RANK` corners of a face down to one value.
#[inline(always)]
#[expect(clippy::indexing_slicing, reason = "the indices are constants below `N`")]
fn collapse<V: Lanes, const N: usize, const RANK: usize>(
    mut corners: [V; N],
    axes: &[Axis<V>; RANK],
) -> V {
    const { assert!(N == 1 << RANK) };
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

/// Walks from the cell's first corner to its last, taking the axes by falling fraction.
///
/// The sum is exact and is rounded once, so it is as monotone as simplex interpolation itself, and
/// the order of tied axes does not matter.
#[inline(always)]
fn simplex<V: Lanes, L: Vertices<V>>(lattice: &L, cell: V, axes: &mut [Axis<V>]) -> V {
    sort::<V, L::Form>(axes);
    let first = lattice.vertex(cell, 0);
    let (mut index, mut previous) = (cell, first);
    let mut sum = cell.splat(0).mul_exact(cell.splat(0));
    each_axis::<L::Form>(
        axes.len(),
        #[inline(always)]
        |step| {
            let Some(axis) = axes.get(step) else { return };
            index = index + axis.work;
            let next = lattice.vertex(index, step + 1);
            sum = cell.add_exact(sum, (previous - next).mul_exact(axis.fraction));
            previous = next;
        },
    );
    first + cell.round(sum)
}

/// An insertion network: no branch depends on the data, so each lane sorts for itself.
#[inline(always)]
fn sort<V: Lanes, F: Form>(axes: &mut [Axis<V>]) {
    each_axis::<F>(
        axes.len(),
        #[inline(always)]
        |end| {
            let Some((sorted, [last, ..])) = axes.split_at_mut_checked(end) else { return };
            let (mut fraction, mut stride) = (last.fraction, last.work);
            for axis in sorted {
                let (held, held_stride) = (axis.fraction, axis.work);
                let later = held.if_greater(fraction, held_stride, stride);
                // In memory, a second select would become a masked store, which the next load waits for.
                axis.work = if const { F::RANK.is_some() } {
                    held.if_greater(fraction, stride, held_stride)
                } else {
                    held_stride + stride - later
                };
                stride = later;
                axis.fraction = held.min(fraction);
                fraction = held.max(fraction);
            }
            (last.fraction, last.work) = (fraction, stride);
        },
    );
}

/// A loop over the axes, written out if their number is known, as the compiler would not.
#[inline(always)]
fn each_axis<F: Form>(rank: usize, mut body: impl FnMut(usize)) {
    macro_rules! written_out {
        ($($axis:literal)*) => {$(
            if const { matches!(F::RANK, Some(rank) if $axis < rank) } {
                body($axis);
            }
        )*};
    }
    written_out!(0 1 2 3 4 5 6 7);
    if const { F::RANK.is_none() } {
        for axis in 0..rank {
            body(axis);
        }
    }
}
