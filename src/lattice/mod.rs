//! The multilinear and the simplex evaluator, for every back end.
//!
//! A lane may be a lattice or a row: [`Lattice`] hides where positions and vertices come from.

mod multilinear;
pub(crate) mod simplex;

use heapless::Vec;

use self::multilinear::multilinear;
use crate::format::{Block, Interpolation};
use crate::invariant::{Assured, broken};
use crate::lanes::{Face, Lanes, Word};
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
    const AXES: Option<usize> = None;
    /// Whether sorting any number of axes is worth several kilobytes of code.
    const SORTS_IN_REGISTERS: bool = false;
    /// The rule, for a form that has only one.
    #[cfg(simd)]
    const RULE: Interpolation =
        if Self::SIMPLEX { Interpolation::Simplex } else { Interpolation::Multilinear };
}

/// The most axes that a [`Form`] may know.
pub(crate) const MAX_KNOWN_AXES: usize = 8;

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
    /// Negated, as [`blend`](crate::lanes::blend) takes it.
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
    if block.axis_count == 0 {
        return first;
    }
    in_cell(
        lattice,
        block,
        first,
        #[inline(always)]
        |cell, axes| interpolate_cell(lattice, cell, axes, interpolation),
    )
}

/// Gives `job` each lane's cell and its place in that. `first` is the position on the first axis.
#[inline(always)]
pub(crate) fn in_cell<V: Lanes, L: Lattice<V>, R>(
    lattice: &L,
    block: &Block,
    first: V,
    job: impl FnOnce(V, &mut [Axis<V>]) -> R,
) -> R {
    // Only a plain array is kept in registers; only a `Vec` is not filled beforehand.
    let mut known = [Axis::new(first, 0); MAX_KNOWN_AXES];
    let mut unknown = Vec::<Axis<V>, MAX_AXES>::new();
    let (mut cell, mut stride) = (first.splat(0), 1);
    each_axis::<L::Form>(
        block.axis_count,
        #[inline(always)]
        |number| {
            let size = if L::Form::CUBE { 2 } else { block.size(number) };
            let position = if const { L::Form::AXES.is_some() } && number == 0 {
                first
            } else {
                lattice.position(number)
            };
            let fraction = if L::Form::CUBE {
                cube_fraction(position)
            } else {
                let (index, fraction) = split(position, size);
                cell = cell + index * first.splat(stride as i32);
                fraction
            };
            let axis = Axis::new(fraction, stride);
            match known.get_mut(number) {
                Some(place) if const { L::Form::AXES.is_some() } => *place = axis,
                _ => unknown.push(axis).ok().or_broken(()),
            }
            stride *= size;
        },
    );
    let axes = match L::Form::AXES {
        Some(axis_count) => known.get_mut(..axis_count).or_broken(&mut []),
        None => &mut unknown[..],
    };
    job(cell, axes)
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
        simplex::simplex(lattice, cell, axes)
    } else {
        broken(cell)
    }
}

/// The cell that a position lies in along an axis, and its negated fraction there.
#[inline(always)]
pub(crate) fn split<V: Lanes>(position: V, size: usize) -> (V, V) {
    let precision = V::Word::PRECISION;
    let bits = precision.cell_bits(size);
    let position = position.min(position.splat((size as i32 - 1) << bits));
    let cell = (position >> bits).min(position.splat(size as i32 - 2));
    (cell, ((cell << bits) - position) << (precision.fraction_bits() - bits))
}

/// The fraction of [`split`], on an axis of two vertices.
#[inline(always)]
pub(crate) fn cube_fraction<V: Lanes>(position: V) -> V {
    if let Some(fraction) = position.cube_fraction() {
        return fraction;
    }
    let (precision, bits) = (V::Word::PRECISION, V::Word::PRECISION.cell_bits(2));
    (position.splat(0) - position.min(position.splat(1 << bits)))
        << (precision.fraction_bits() - bits)
}

/// A loop over the axes, written out if their number is known, as the compiler would not.
#[inline(always)]
fn each_axis<F: Form>(axis_count: usize, mut body: impl FnMut(usize)) {
    macro_rules! written_out {
        ($($axis:literal)*) => {$(
            if const { matches!(F::AXES, Some(axis_count) if $axis < axis_count) } {
                body($axis);
            }
        )*};
    }
    written_out!(0 1 2 3 4 5 6 7);
    if const { F::AXES.is_none() } {
        for axis in 0..axis_count {
            body(axis);
        }
    }
}
