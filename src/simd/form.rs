//! Turns the [`Shape`] that the plan chose into a [`Form`], which a kernel is compiled for.

use super::plan::{Shape, unrolled_shapes};
use crate::format::Block;
use crate::lanes::Word;
use crate::lattice::Form;

pub(super) const ANY_AXES: usize = usize::MAX;

/// A [`Form`] with its rule fixed, and perhaps its shape.
pub(super) struct Known<const SIMPLEX: bool, const CUBE: bool, const AXES: usize>;

impl<const SIMPLEX: bool, const CUBE: bool, const AXES: usize> Form for Known<SIMPLEX, CUBE, AXES> {
    const MULTILINEAR: bool = cfg!(feature = "multilinear") && !SIMPLEX && AXES > 0;
    const SIMPLEX: bool = cfg!(feature = "simplex") && SIMPLEX;
    const CUBE: bool = CUBE;
    const AXES: Option<usize> = if AXES == ANY_AXES { None } else { Some(AXES) };
    const INNER: usize = if CUBE { 4 } else { 3 };
}

/// Something to do with the form of a block.
pub(super) trait WithForm: Sized {
    type Word: Word;
    type Result;

    fn with<F: Form>(self) -> Self::Result;

    #[inline(always)]
    fn with_form_of(self, shape: Shape) -> Self::Result {
        macro_rules! forms {
            ($($simplex:literal $cube:literal [$($axes:literal)*] [$($short:literal)*],)*) => {
                match (shape.is_simplex, shape.is_cube, shape.axis_count) {
                    $(
                        $(($simplex, $cube, $axes) => self.with::<Known<$simplex, $cube, $axes>>(),)*
                        // A guard would not keep the unused kernel from being generated.
                        $(($simplex, $cube, $short) => match const { Self::Word::BYTES == 2 } {
                            true => self.with::<Known<$simplex, $cube, $short>>(),
                            false => self.with::<Known<$simplex, $cube, ANY_AXES>>(),
                        },)*
                        ($simplex, $cube, _) => self.with::<Known<$simplex, $cube, ANY_AXES>>(),
                    )*
                }
            };
        }
        unrolled_shapes!(forms)
    }
}

/// Restates what `F` knows about a block, so that the compiler sees constants.
#[inline(always)]
pub(super) fn restate<'a, F: Form>(block: Block<'a>) -> Option<Block<'a>> {
    let axis_count = F::AXES.unwrap_or(block.axis_count);
    Some(if F::CUBE {
        Block { axis_count, vertices: 1 << (axis_count % 32), sizes: &[], ..block }
    } else if matches!(F::AXES, None | Some(1)) {
        // It may still be a cube, which lists no sizes.
        Block { axis_count, ..block }
    } else {
        Block { axis_count, sizes: block.sizes.get(..2 * axis_count)?, ..block }
    })
}
