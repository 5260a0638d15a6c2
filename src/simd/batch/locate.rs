//! Finds the places of a tile's rows in one grid.

use crate::format::Grid;
use crate::lanes::{CopiedLookup, Floats, Isa, Lanes, Vector, Word};
use crate::simd::place::Places;

/// This many vectors are searched together, to hide the latency of each step.
const TOGETHER: usize = 4;

/// Fills a strip of `places` with each value's row of a grid's outputs, and one with its fraction.
#[inline(always)]
pub(super) fn locate<I: Isa, W: Word>(
    isa: I,
    grid: &Grid,
    values: &[I::Register],
    buffer: &mut [u8],
    places: &mut [I::Register],
) -> Option<()> {
    let (parts, zero) = (Vector::<I, W>::PARTS, Vector::filled(isa, 0));
    let (rows, fractions) = places.split_at_mut_checked(values.len() / parts)?;
    if grid.is_categorical {
        let count = zero.splat(grid.rows as i32);
        for (row, values) in rows.iter_mut().zip(values.chunks_exact(parts)) {
            let low = Places::of_categories(Floats(zero.with(*values.first()?)), count);
            let high = Places::of_categories(Floats(zero.with(*values.last()?)), count);
            *row = Vector::<I, W>::from_parts([low.row, high.row]).register;
        }
        return Some(());
    }
    let search = SearchTree::new(isa, grid, buffer)?;
    for (group, values) in values.chunks(TOGETHER).enumerate() {
        let mut floats = [Floats(zero); TOGETHER];
        for (index, float) in floats.iter_mut().enumerate() {
            float.0.register = *values.get(index).or(values.first())?;
        }
        let places = if let Some(keys) = search.keys.to_windows::<1>() {
            SearchTree { keys: CopiedLookup::from_windows(&keys), ..search }.places::<W>(floats)
        } else if let Some(keys) = search.keys.to_windows::<2>() {
            SearchTree { keys: CopiedLookup::from_windows(&keys), ..search }.places::<W>(floats)
        } else {
            search.places::<W>(floats)
        };
        for (index, places) in places.chunks_exact(parts).enumerate() {
            let (low, high, vector) =
                (places.first()?, places.last()?, group * TOGETHER / parts + index);
            if let (Some(row), Some(fraction)) = (rows.get_mut(vector), fractions.get_mut(vector)) {
                *row = Vector::<I, W>::from_parts([low.row, high.row]).register;
                *fraction = Vector::<I, W>::from_parts([low.fraction, high.fraction]).register;
            }
        }
    }
    Some(())
}

/// A binary search of one grid in each lane.
///
/// Each level doubles a lane's node, and adds one if its value reaches the knot in the middle of
/// that node. After the last, the node is the segment.
struct SearchTree<'a, I: Isa> {
    grid: &'a Grid<'a>,
    keys: CopiedLookup<'a, I, i32>,
    last_segment: i32,
    depth: u32,
    /// Hidden from the compiler, which would take three steps to add a constant under a mask.
    one: Vector<I, i32>,
    /// The middle knots of the first levels, for as long as they fit a window each.
    levels: &'a [I::Window],
}

impl<'a, I: Isa> SearchTree<'a, I> {
    #[inline(always)]
    fn new(isa: I, grid: &'a Grid<'a>, buffer: &'a mut [u8]) -> Option<Self> {
        let (keys, stride) = grid.keys();
        let last_segment = grid.knots().wrapping_sub(2) as i32;
        let (buffer, levels) = buffer.split_at_mut(buffer.len() / 2);
        let search = Self {
            grid,
            keys: CopiedLookup::new(isa, keys, grid.rows - 1, stride, buffer)?,
            last_segment,
            depth: i32::BITS - last_segment.leading_zeros(),
            one: Vector::filled(isa, core::hint::black_box(1)),
            levels: &[],
        };
        let (window, register) = (size_of::<I::Window>(), size_of::<I::Register>());
        let levels =
            levels.get_mut(..window * search.depth.min((window / 4).ilog2() + 1) as usize)?;
        for (level, knots) in (0..).zip(levels.chunks_exact_mut(window)) {
            let mut nodes = Vector::lane_numbers(isa);
            for room in knots.chunks_exact_mut(register) {
                search.keys.get(search.middle(level, nodes)).store(room)?;
                nodes = nodes + nodes.splat(Vector::<I, i32>::LANES as i32);
            }
        }
        Some(Self { levels: bytemuck::try_cast_slice(levels).ok()?, ..search })
    }

    /// The key in the middle of each node of a level.
    #[inline(always)]
    fn middle(&self, level: u32, node: Vector<I, i32>) -> Vector<I, i32> {
        self.first_key((node + node + self.one) << (self.depth - 1 - level))
    }

    /// The key that a segment starts at. The tree has more leaves than there are segments.
    #[inline(always)]
    fn first_key(&self, segment: Vector<I, i32>) -> Vector<I, i32> {
        segment.min(segment.splat(self.last_segment)) + segment.splat(self.grid.specials as i32)
    }

    #[inline(always)]
    #[expect(clippy::indexing_slicing, reason = "the indices are constants below `TOGETHER`")]
    fn places<W: Word>(&self, values: [Floats<I>; TOGETHER]) -> [Places<I>; TOGETHER] {
        let (zero, one) = (self.one.splat(0), self.one);
        let mut nodes = [zero; TOGETHER];
        for window in self.levels {
            let knots =
                CopiedLookup::from_windows(core::slice::from_ref(window)).get_each(nodes, TOGETHER);
            self.descend(&mut nodes, values, knots);
        }
        for level in self.levels.len() as u32..self.depth {
            let mut middles = nodes;
            for middle in &mut middles {
                *middle = self.middle(level, *middle);
            }
            self.descend(&mut nodes, values, self.keys.get_each(middles, TOGETHER));
        }
        let mut places = [Places { row: zero, fraction: zero }; TOGETHER];
        for index in 0..TOGETHER {
            let key = self.first_key(nodes[index]);
            let [low, high] = self.keys.get_each([key, key + one], 2);
            places[index] = Places::of_numbers(
                values[index],
                key + one,
                [Floats(low), Floats(high)],
                W::FRACTION_BITS,
            );
        }
        for special in (0..self.grid.specials).rev() {
            let key = values[0].splat(f32::from_le_bytes(self.grid.key(special)));
            for index in 0..TOGETHER {
                places[index].divert(values[index], key, special);
            }
        }
        places
    }

    #[inline(always)]
    fn descend(
        &self,
        nodes: &mut [Vector<I, i32>; TOGETHER],
        values: [Floats<I>; TOGETHER],
        knots: [Vector<I, i32>; TOGETHER],
    ) {
        for ((node, value), knot) in nodes.iter_mut().zip(values).zip(knots) {
            let below = *node + *node;
            *node = value.if_reaches(Floats(knot), below + self.one, below);
        }
    }
}
