//! From the positions on a lattice's axes to its value, for the vector drivers.

use heapless::Vec;

use super::multilinear::multilinear;
use super::sort::sort;
use super::{Axis, Form, MAX_KNOWN_AXES, Vertices, cube_fraction, each_axis, simplex};
use crate::format::{Block, Interpolation};
use crate::invariant::{Assured, broken};
use crate::lanes::{Lanes, Word};
use crate::limits::MAX_AXES;

/// The lattice in each lane, with its inputs.
pub(crate) trait Lattice<V: Lanes>: Vertices<V> {
    /// The output of the calibrator that feeds an axis.
    fn position(&self, axis: usize) -> V;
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
fn in_cell<V: Lanes, L: Lattice<V>, R>(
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
        sort::<V, L::Form>(axes);
        simplex::walk(
            lattice,
            cell,
            axes.len(),
            #[inline(always)]
            |step| axes.get(step).map(|axis| (axis.fraction, axis.work)),
        )
    } else {
        broken(cell)
    }
}

/// The cell that a position lies in along an axis, and its negated fraction there.
#[inline(always)]
fn split<V: Lanes>(position: V, size: usize) -> (V, V) {
    let precision = V::Word::PRECISION;
    let bits = precision.cell_bits(size);
    let position = position.min(position.splat((size as i32 - 1) << bits));
    let cell = (position >> bits).min(position.splat(size as i32 - 2));
    (cell, ((cell << bits) - position) << (precision.fraction_bits() - bits))
}
