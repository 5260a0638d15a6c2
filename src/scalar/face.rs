//! Multilinear interpolation in plain registers: the last few axes are written out, and a loop goes
//! over any others.
//!
//! It does the blends of the vector drivers in the same order. Their code counts on the compiler to
//! unroll its loops, and takes three times the instructions without.

use super::SMALL;
use super::cells::Cells;
use crate::lanes::{Corners, Faces, Words};
use crate::lattice::{Axis, Walk};

/// It holds the [registers](Words::register) of any words, so that all share the code that lists
/// and sorts axes. Its stride counts in bytes.
pub(super) type ScalarAxis = Axis<i32, KeptCells>;

/// A small build saves their stack, and works them out for each lattice.
pub(super) type KeptCells = [Cells; !SMALL as usize];

/// Blends the corners of a square, given its fractions from the last axis on.
#[inline(always)]
pub(super) fn square<V: Words>(corners: Corners<V::Bytes, 2>, [a, b]: [V; 2]) -> V {
    let edge = {
        #[inline(always)]
        |edge: Corners<V::Bytes, 1>| {
            V::from_le(edge.low().read()).blend(V::from_le(edge.high().read()), a)
        }
    };
    edge(corners.low()).blend(edge(corners.high()), b)
}

/// The value of the cell at `origin`. The `faces` span its last `INNER` axes.
#[inline(always)]
pub(super) fn multilinear<V: Words, const INNER: usize>(
    faces: &Faces<V::Bytes>,
    origin: usize,
    axes: &mut [ScalarAxis],
) -> Option<V> {
    if axes.len() <= INNER && !SMALL {
        face::<V, INNER>(faces, origin, axes)
    } else {
        many_faces::<V, INNER>(faces, origin, axes)
    }
}

#[cfg_attr(not(feature = "small"), inline(never))]
#[cfg_attr(feature = "small", inline(always))]
fn many_faces<V: Words, const INNER: usize>(
    faces: &Faces<V::Bytes>,
    origin: usize,
    axes: &mut [ScalarAxis],
) -> Option<V> {
    let (outer, inner) = axes.split_at_mut_checked(axes.len().saturating_sub(INNER))?;
    let mut walk = Walk::new(outer, origin);
    let blend = |low, high, fraction| {
        V::from_register(low).blend(V::from_register(high), V::from_register(fraction)).register()
    };
    loop {
        let value = face::<V, INNER>(faces, walk.offset, inner)?.register();
        if let Some(value) = walk.finish_face(value, blend) {
            return Some(V::from_register(value));
        }
    }
}

/// For up to `INNER` axes, which is at most four.
#[cfg_attr(feature = "small", inline(always))]
fn face<V: Words, const INNER: usize>(
    faces: &Faces<V::Bytes>,
    origin: usize,
    axes: &[ScalarAxis],
) -> Option<V> {
    let corners = faces.at(origin)?;
    let fraction = |axis: &ScalarAxis| V::from_register(axis.fraction);
    let (rest, first) = match axes {
        [rest @ .., b, a] => (rest, [fraction(a), fraction(b)]),
        // The missing axis has no stride, so any fraction does for it.
        [a] => (&[][..], [fraction(a); 2]),
        [] => return None,
    };
    let value = square(corners.low().low(), first);
    let ([rest @ .., c], 3..) = (rest, INNER) else { return Some(value) };
    let value = value.blend(square(corners.low().high(), first), fraction(c));
    let ([.., d], 4) = (rest, INNER) else { return Some(value) };
    let high = corners.high();
    Some(value.blend(
        square(high.low(), first).blend(square(high.high(), first), fraction(c)),
        fraction(d),
    ))
}
