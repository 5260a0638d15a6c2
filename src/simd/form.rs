//! The forms of block that have kernels of their own, so that their loops unroll into registers.

use crate::format::{Block, Interpolation};
use crate::lattice::Form;

pub(super) const ANY_AXES: usize = usize::MAX;

/// A [`Form`] with its rule fixed, and perhaps its shape.
pub(super) struct Known<const SIMPLEX: bool, const CUBE: bool, const AXES: usize>;

impl<const SIMPLEX: bool, const CUBE: bool, const AXES: usize> Form for Known<SIMPLEX, CUBE, AXES> {
    const MULTILINEAR: bool = cfg!(feature = "multilinear") && !SIMPLEX && AXES > 0;
    const SIMPLEX: bool = cfg!(feature = "simplex") && SIMPLEX;
    const CUBE: bool = CUBE;
    const AXES: Option<usize> = if AXES == ANY_AXES { None } else { Some(AXES) };
    const SORTS_IN_REGISTERS: bool = true;
}

/// Something to do with the form of a block.
pub(super) trait WithForm: Sized {
    type Result;

    fn with<F: Form>(self) -> Self::Result;

    #[inline(always)]
    fn with_form_of(self, block: &Block, interpolation: Interpolation) -> Self::Result {
        macro_rules! forms {
            ($($simplex:literal $cube:literal [$($axes:literal)*],)*) => {
                match (interpolation == Interpolation::Simplex && block.axis_count > 0, block.is_cube(), block.axis_count) {
                    $(
                        $(($simplex, $cube, $axes) => self.with::<Known<$simplex, $cube, $axes>>(),)*
                        ($simplex, $cube, _) => self.with::<Known<$simplex, $cube, ANY_AXES>>(),
                    )*
                }
            };
        }
        // Whether simplex, whether a cube, and the numbers of axes.
        forms! {
            false true [0 2 3 4 5 6],
            false false [2 3 4],
            true true [2 3 4 5 6 7 8],
            true false [2 3 4],
        }
    }
}

/// Restates what `F` knows about a block, so that the compiler sees constants.
#[inline(always)]
pub(super) fn restate<'a, F: Form>(block: Block<'a>) -> Option<Block<'a>> {
    let axis_count = F::AXES.unwrap_or(block.axis_count);
    Some(if F::CUBE {
        Block { axis_count, vertices: 1 << (axis_count % 32), sizes: &[], ..block }
    } else {
        Block { axis_count, sizes: block.sizes.get(..2 * axis_count)?, ..block }
    })
}
