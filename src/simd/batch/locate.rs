//! Finds the places of a tile's rows in one grid.

use bytemuck::Zeroable;

use crate::format::Grid;
use crate::lanes::{CopiedLookup, Floats, Isa, Lanes, Vector, Word};
use crate::simd::place::Places;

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
    // Until the search ends, the two strips hold the nodes of each vector's first and last part.
    rows.fill(zero.register);
    fractions.fill(zero.register);
    for level in 0..search.depth {
        search.descend::<W>(level, values, [rows, fractions])?;
    }
    for (values, (row, fraction)) in values.chunks_exact(parts).zip(rows.iter_mut().zip(fractions))
    {
        let low = search.places::<W>(*values.first()?, *row);
        let high = if parts == 2 { search.places::<W>(*values.last()?, *fraction) } else { low };
        *row = Vector::<I, W>::from_parts([low.row, high.row]).register;
        *fraction = Vector::<I, W>::from_parts([low.fraction, high.fraction]).register;
    }
    Some(())
}

/// A binary search of one grid in each lane.
///
/// Each level doubles a lane's node, and adds one if its value reaches the knot in the middle of
/// that node. After the last, the node is the segment. A level takes the whole tile before the
/// next begins, so that no step waits for the one before it.
struct SearchTree<'a, I: Isa> {
    grid: &'a Grid<'a>,
    keys: CopiedLookup<'a, I, i32>,
    last_segment: i32,
    depth: u32,
    /// Hidden from the compiler, which would take three steps to add a constant under a mask.
    one: Vector<I, i32>,
}

impl<'a, I: Isa> SearchTree<'a, I> {
    #[inline(always)]
    fn new(isa: I, grid: &'a Grid<'a>, buffer: &'a mut [u8]) -> Option<Self> {
        let (keys, stride) = grid.keys();
        let last_segment = grid.knots().wrapping_sub(2) as i32;
        Some(Self {
            grid,
            keys: CopiedLookup::new(isa, keys, grid.rows - 1, stride, buffer)?,
            last_segment,
            depth: i32::BITS - last_segment.leading_zeros(),
            one: Vector::filled(isa, core::hint::black_box(1)),
        })
    }

    /// The knot in the middle of each node of a level.
    #[inline(always)]
    fn middle(&self, level: u32, node: Vector<I, i32>) -> Vector<I, i32> {
        self.keys.get(self.first_key((node + node + self.one) << (self.depth - 1 - level)))
    }

    /// The key that a segment starts at. The tree has more leaves than there are segments.
    #[inline(always)]
    fn first_key(&self, segment: Vector<I, i32>) -> Vector<I, i32> {
        segment.min(segment.splat(self.last_segment)) + segment.splat(self.grid.specials as i32)
    }

    /// Takes the nodes of a tile's values down one level.
    #[inline(always)]
    fn descend<W: Word>(
        &self,
        level: u32,
        values: &[I::Register],
        nodes: [&mut [I::Register]; 2],
    ) -> Option<()> {
        let isa = self.one.isa;
        if 4 << level > size_of::<I::Window>() {
            return self.compare::<W>(
                values,
                nodes,
                #[inline(always)]
                |node| self.middle(level, node),
            );
        }
        let (mut middles, mut node) = (I::Window::zeroed(), Vector::lane_numbers(isa));
        for room in bytemuck::bytes_of_mut(&mut middles).chunks_exact_mut(size_of::<I::Register>())
        {
            self.middle(level, node).store(room)?;
            node = node + node.splat(Vector::<I, i32>::LANES as i32);
        }
        self.compare::<W>(
            values,
            nodes,
            #[inline(always)]
            |node| node.with(isa.permute::<i32>(&middles, node.register)),
        )
    }

    #[inline(always)]
    fn compare<W: Word>(
        &self,
        values: &[I::Register],
        [firsts, lasts]: [&mut [I::Register]; 2],
        middle: impl Fn(Vector<I, i32>) -> Vector<I, i32>,
    ) -> Option<()> {
        let nodes = firsts.iter_mut().zip(lasts);
        for (values, (first, last)) in values.chunks_exact(Vector::<I, W>::PARTS).zip(nodes) {
            for (&value, place) in values.iter().zip([first, last]) {
                let (value, node) = (Floats(self.one.with(value)), self.one.with(*place));
                let below = node + node;
                *place = value.if_reaches(Floats(middle(node)), below + self.one, below).register;
            }
        }
        Some(())
    }

    /// The places of values in the segments that the search ended at.
    #[inline(always)]
    fn places<W: Word>(&self, value: I::Register, segment: I::Register) -> Places<I> {
        let (value, key) = (Floats(self.one.with(value)), self.first_key(self.one.with(segment)));
        let [low, high] = self.keys.get_each([key, key + self.one], 2);
        let ends = [Floats(low), Floats(high)];
        let mut places = Places::of_numbers(value, key + self.one, ends, W::FRACTION_BITS);
        for special in (0..self.grid.specials).rev() {
            places.divert(value, value.splat(f32::from_le_bytes(self.grid.key(special))), special);
        }
        places
    }
}
