//! The forms of block that have kernels of their own, so that their loops unroll into registers.

use crate::format::{Block, Interpolation};
use crate::lattice::Form;

pub(super) const ANY_RANK: usize = usize::MAX;

/// A [`Form`] with its rule fixed, and perhaps its shape.
pub(super) struct Known<const SIMPLEX: bool, const CUBE: bool, const RANK: usize>;

impl<const SIMPLEX: bool, const CUBE: bool, const RANK: usize> Form for Known<SIMPLEX, CUBE, RANK> {
    const MULTILINEAR: bool = cfg!(feature = "multilinear") && !SIMPLEX && RANK > 0;
    const SIMPLEX: bool = cfg!(feature = "simplex") && SIMPLEX;
    const CUBE: bool = CUBE;
    const RANK: Option<usize> = if RANK == ANY_RANK { None } else { Some(RANK) };
    const SORTS_IN_REGISTERS: bool = true;
}

/// Something to do with the form of a block.
pub(super) trait WithForm: Sized {
    type Result;

    fn with<F: Form>(self) -> Self::Result;

    #[inline(always)]
    fn with_form_of(self, block: &Block, interpolation: Interpolation) -> Self::Result {
        macro_rules! forms {
            ($($simplex:literal $cube:literal [$($rank:literal)*],)*) => {
                match (interpolation == Interpolation::Simplex && block.rank > 0, block.is_cube(), block.rank) {
                    $(
                        $(($simplex, $cube, $rank) => self.with::<Known<$simplex, $cube, $rank>>(),)*
                        ($simplex, $cube, _) => self.with::<Known<$simplex, $cube, ANY_RANK>>(),
                    )*
                }
            };
        }
        // Whether simplex, whether a cube, and the ranks.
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
    let rank = F::RANK.unwrap_or(block.rank);
    Some(if F::CUBE {
        Block { rank, vertices: 1 << (rank % 32), sizes: &[], ..block }
    } else {
        Block { rank, sizes: block.sizes.get(..2 * rank)?, ..block }
    })
}
