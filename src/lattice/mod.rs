//! The multilinear and the simplex evaluator, for every back end.
//!
//! A lane may be a lattice or a row: [`Vertices`] hides where its vertices come from.

#[cfg(simd)]
mod cell;
#[cfg(simd)]
mod multilinear;
pub(crate) mod simplex;
#[cfg(simd)]
mod sort;
mod walk;

#[cfg(simd)]
pub(crate) use self::cell::{Lattice, interpolate, interpolate_cell};
pub(crate) use self::walk::Walk;
use crate::lanes::{Lanes, Word};
#[cfg(simd)]
use crate::{format::Interpolation, lanes::Face};

/// What a kernel knows about its blocks while it is compiled.
///
/// Code for other forms sits behind constant conditions, so it is never even generated.
#[cfg_attr(not(simd), expect(dead_code, reason = "the scalar driver needs only `AXES`"))]
pub(crate) trait Form {
    /// Whether a block may be multilinear.
    const MULTILINEAR: bool = cfg!(feature = "multilinear");
    /// Whether a block may be simplex.
    const SIMPLEX: bool = cfg!(feature = "simplex");
    /// Whether every axis is known to have two vertices.
    const CUBE: bool = false;
    const AXES: Option<usize> = None;
    /// If the number is not known: how many a multilinear kernel writes out, inside its loop over
    /// the others. Its blocks have at least so many.
    const INNER: usize = 0;
    /// The rule, for a form that has only one.
    #[cfg(simd)]
    const RULE: Interpolation =
        if Self::SIMPLEX { Interpolation::Simplex } else { Interpolation::Multilinear };
}

/// The most axes that a [`Form`] may know.
#[cfg(simd)]
pub(crate) const MAX_KNOWN_AXES: usize = 8;

/// The vertices of the lattice in each lane.
pub(crate) trait Vertices<V: Lanes> {
    type Form: Form;

    /// The vertex at each lane's index, which lies `steps` edges from the start of its cell.
    fn vertex(&self, index: V, steps: usize) -> V;

    /// The corners of a face that starts `offset` vertices into each lane's cell.
    #[cfg(simd)]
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

/// Where a point lies along one axis of its cell.
#[derive(Clone, Copy)]
pub(crate) struct Axis<V, Extra = ()> {
    /// Negated, as [`blend`](crate::lanes::blend) takes it.
    pub fraction: V,
    pub stride: usize,
    /// Multilinear parks a finished face here. Simplex sorts the stride along with the fraction.
    pub work: V,
    /// What a driver keeps of the axis.
    pub extra: Extra,
}

#[cfg(simd)]
impl<V: Lanes> Axis<V> {
    #[inline(always)]
    pub fn new(fraction: V, stride: usize) -> Self {
        Self { fraction, stride, work: fraction.splat(stride as i32), extra: () }
    }
}

/// The negated fraction of a position on an axis of two vertices.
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
