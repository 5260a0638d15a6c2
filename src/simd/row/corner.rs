//! Fetches the corner that a simplex walk has reached in each lane's own cube, without a gather.

use core::marker::PhantomData;

use crate::lanes::{Isa, Lanes, Matrix, Vector, Word};
use crate::lattice::Form;
use crate::simd::plan::{Widths, selects_corner};

/// The corner at each lane's index, which lies `steps` edges from the first. `None` if the number
/// of axes is not known, or if so many corners lie at that distance that a gather is quicker.
#[inline(always)]
pub(super) fn select<I: Isa, W: Word, F: Form>(
    vertices: Matrix,
    index: Vector<I, W>,
    steps: usize,
) -> Option<Vector<I, W>> {
    if !selects_corner(Widths::of::<I, W>(), combinations(F::AXES?, steps)) {
        return None;
    }
    let picker = Picker::<I, W, F> { vertices, index, form: PhantomData };
    macro_rules! by_axes {
        ($($axes:literal $select:ident)*) => {$(
            if const { matches!(F::AXES, Some($axes)) } {
                return Some(picker.$select(steps, 0));
            }
        )*};
    }
    by_axes!(2 select_2 3 select_3 4 select_4 5 select_5 6 select_6 7 select_7 8 select_8);
    None
}

/// Picks each lane's corner of a cube by the bits of its index, from the highest.
struct Picker<'a, I: Isa, W, F> {
    vertices: Matrix<'a>,
    form: PhantomData<F>,
    index: Vector<I, W>,
}

macro_rules! selects {
    ($($name:ident $bits:literal $lower:ident,)*) => {$(
        /// The corner after `first` that has `ones` of so many bits set.
        #[inline(always)]
        fn $name(&self, ones: usize, first: usize) -> Vector<I, W> {
            if ones % $bits != 0 {
                let bit_as_sign = self.index << (8 * W::BYTES as u32 - $bits);
                let clear = self.$lower(ones, first);
                let set = self.$lower(ones - 1, first + (1 << ($bits - 1)));
                return self.index.splat(0).if_greater(bit_as_sign, set, clear);
            }
            self.select_1(ones, first)
        }
    )*};
}

impl<I: Isa, W: Word, F: Form> Picker<'_, I, W, F> {
    /// With all bits set or none, there is no choice.
    #[inline(always)]
    fn select_1(&self, ones: usize, first: usize) -> Vector<I, W> {
        self.index.with(self.vertices.row(first + (1 << (ones % 16)) - 1))
    }

    selects! {
        select_2 2 select_1,
        select_3 3 select_2,
        select_4 4 select_3,
        select_5 5 select_4,
        select_6 6 select_5,
        select_7 7 select_6,
        select_8 8 select_7,
    }
}

/// How many ways there are to pick `picked` of `all`.
#[inline(always)]
fn combinations(all: usize, picked: usize) -> usize {
    (0..picked).fold(1, |ways, earlier| ways * (all - earlier) / (earlier + 1))
}
