//! Calibrates one row: searches a bank's grids together, then blends each grid's calibrators together.

use heapless::Vec;

use crate::calibrate::locate;
use crate::format::{Bank, BankKind, Banks};
use crate::lanes::{Face, Floats, Isa, Lanes, Lookup, Vector, Word, blend};
use crate::model::Tables;
use crate::simd::place::Places;

/// Rows of up to this many registers are permuted rather than gathered from.
const STAGED: usize = 8;
/// With more knots than this for each grid, searching each alone beats scanning them together.
const SCAN_KNOTS: usize = 128;

/// Writes the output of every calibrator, and may write up to a register past the last.
#[inline(always)]
pub(super) fn calibrate<I: Isa, W: Word>(
    isa: I,
    tables: &Tables,
    row: &[f32],
    calibrated: &mut [u8],
) {
    isa.run(
        #[inline(always)]
        || {
            let mut staged = Vec::<I::Register, STAGED>::new();
            let values = stage(isa, row, &mut staged);
            let mut cursor =
                Cursor { outputs: tables.outputs, entry: 0, calibrated, calibrator: 0 };
            let lanes = Vector::<I, i32>::LANES;
            for bank in Banks(tables.banks) {
                let mut first = 0;
                while first < bank.count {
                    let count = lanes.min(bank.count - first);
                    let places = if bank.knots > SCAN_KNOTS * bank.count {
                        locate_each::<I, W>(isa, &bank, first, count, row)
                    } else {
                        let value = Floats(values.get(Vector::load_halves(isa, bank.body, first)));
                        locate_together::<I, W>(&bank, first, value)
                    };
                    if bank.kind == BankKind::Uniform && bank.knots <= SCAN_KNOTS {
                        cursor.blend_together::<I, W>(
                            places,
                            count,
                            1 + bank.specials + bank.knots,
                        );
                    } else {
                        cursor.blend_each::<I, W>(places, &bank, first, count);
                    }
                    first += lanes;
                }
            }
        },
    );
}

/// The row as a table. A short one is copied, since its own memory may end inside a window.
#[inline(always)]
fn stage<'a, I: Isa>(
    isa: I,
    row: &'a [f32],
    staged: &'a mut Vec<I::Register, STAGED>,
) -> Lookup<'a, I, i32> {
    let lanes = Vector::<I, i32>::LANES;
    if row.len() > STAGED * lanes {
        return Lookup::new(bytemuck::must_cast_slice(row), row.len());
    }
    let mut rest = row;
    while !rest.is_empty() {
        for _ in 0..size_of::<I::Window>() / size_of::<I::Register>() {
            // There is room, as the row is short.
            let _ = staged.push(isa.load_floats(rest));
            rest = rest.get(lanes..).unwrap_or_default();
        }
    }
    Lookup::new(bytemuck::must_cast_slice(staged), row.len())
}

#[inline(always)]
fn locate_each<I: Isa, W: Word>(
    isa: I,
    bank: &Bank,
    first: usize,
    count: usize,
    row: &[f32],
) -> Places<I> {
    let mut found = [[0; Bank::MAX_GRIDS]; 2];
    let [rows, fractions] = &mut found;
    for (index, (found_row, fraction)) in rows.iter_mut().zip(fractions).enumerate().take(count) {
        let grid = bank.grid(first + index);
        let place =
            locate(&grid, row.get(grid.feature).copied().unwrap_or_default(), W::FRACTION_BITS);
        (*found_row, *fraction) = (place.row as i32, place.fraction);
    }
    let found = bytemuck::bytes_of(&found);
    Places { row: Vector::load(isa, found, 0), fraction: Vector::load(isa, found, Bank::MAX_GRIDS) }
}

#[inline(always)]
fn locate_together<I: Isa, W: Word>(bank: &Bank, first: usize, value: Floats<I>) -> Places<I> {
    let isa = value.0.isa;
    if bank.kind == BankKind::Categorical {
        return Places::of_categories(
            value,
            Vector::load_halves(isa, bank.body, bank.count + first),
        );
    }
    let keys = Keys { isa, bytes: bank.keys(), first, count: bank.count };
    let (segment, knots) = keys.search(value, bank.specials, bank.knots.wrapping_sub(1));
    let mut places = Places::of_numbers::<W>(value, segment + segment.splat(1), knots);
    for special in (0..bank.specials).rev() {
        places.divert(value, Floats(keys.load(special)), special);
    }
    places
}

/// The keys of the grids in the lanes.
struct Keys<'a, I> {
    isa: I,
    bytes: &'a [u8],
    first: usize,
    count: usize,
}

impl<I: Isa> Keys<'_, I> {
    #[inline(always)]
    fn load(&self, index: usize) -> Vector<I, i32> {
        Vector::load(self.isa, self.bytes, index * self.count + self.first)
    }

    /// The knots of eight segments.
    #[inline(always)]
    fn load_nine(&self, index: usize) -> [Vector<I, i32>; 9] {
        let eight = Face::<8>::new(|bit| (4 * self.count) << bit);
        let mut knots = [self.load(index + 8); 9];
        let registers = eight.read(self.bytes, 4 * (index * self.count + self.first));
        for (knot, register) in knots.iter_mut().zip(registers) {
            knot.register = register;
        }
        knots
    }

    /// The last of the segments from `start` on that begins at or below `value`, or else the
    /// first, with its two knots.
    #[inline(always)]
    #[expect(clippy::indexing_slicing, reason = "the indices are constants below nine")]
    fn search(
        &self,
        value: Floats<I>,
        start: usize,
        segments: usize,
    ) -> (Vector<I, i32>, [Floats<I>; 2]) {
        let mut segment = value.0.splat(start as i32);
        if segments < 8 {
            let (mut low, mut high) = (self.load(start), self.load(start + 1));
            let (mut knot, mut number) = (high, segment);
            for index in start + 2..start + 1 + segments {
                let next = self.load(index);
                number = number + number.splat(1);
                segment = value.if_reaches(Floats(knot), number, segment);
                low = value.if_reaches(Floats(knot), knot, low);
                high = value.if_reaches(Floats(knot), next, high);
                knot = next;
            }
            return (segment, [Floats(low), Floats(high)]);
        }
        // Pick a run of eight segments, then halve it: about one select for each knot.
        let mut knots = self.load_nine(start);
        let (mut run, last_run) = (start, start + segments - 8);
        while run < last_run {
            run = last_run.min(run + 8);
            let next = self.load_nine(run);
            segment = value.if_reaches(Floats(next[0]), segment.splat(run as i32), segment);
            for index in 0..9 {
                knots[index] = value.if_reaches(Floats(next[0]), next[index], knots[index]);
            }
        }
        for half in [4, 2, 1] {
            let middle = Floats(knots[half]);
            segment = value.if_reaches(middle, segment + segment.splat(half as i32), segment);
            for index in 0..half + 1 {
                knots[index] = value.if_reaches(middle, knots[index + half], knots[index]);
            }
        }
        (segment, [Floats(knots[0]), Floats(knots[1])])
    }
}

/// Where the next grid's table starts, and where its calibrators' outputs go.
struct Cursor<'a> {
    outputs: &'a [u8],
    entry: usize,
    calibrated: &'a mut [u8],
    calibrator: usize,
}

impl Cursor<'_> {
    /// Blends `count` grids that have one calibrator each, a grid to a lane.
    #[inline(always)]
    fn blend_together<I: Isa, W: Word>(&mut self, places: Places<I>, count: usize, rows: usize) {
        let lane = Vector::lane_numbers(places.row.isa);
        let index = Vector::<I, W>::from_parts([lane * lane.splat(rows as i32) + places.row; 2]);
        let table = Lookup::new(
            self.outputs.get(self.entry * W::BYTES..).unwrap_or_default(),
            count * rows,
        );
        let fraction = Vector::from_parts([places.fraction; 2]);
        blend(table.get(index), table.get(index + index.splat(1)), fraction)
            .store(self.calibrated, self.calibrator);
        self.entry += count * rows;
        self.calibrator += count;
    }

    /// Blends one grid after another, a calibrator to a lane.
    #[inline(always)]
    fn blend_each<I: Isa, W: Word>(
        &mut self,
        places: Places<I>,
        bank: &Bank,
        first: usize,
        count: usize,
    ) {
        let isa = places.row.isa;
        let rows = Vector::<I, i32>::load_halves(isa, bank.body, bank.count + first);
        let widths = Vector::<I, i32>::load_halves(isa, bank.body, 2 * bank.count + first);
        let mut lanes = [[0i32; Bank::MAX_GRIDS]; 4];
        for (lane, vector) in
            lanes.iter_mut().zip([widths, rows * widths, places.row * widths, places.fraction])
        {
            vector.store(bytemuck::bytes_of_mut(lane), 0);
        }
        let [widths, sizes, starts, fractions] = &lanes;
        let grids = widths.iter().zip(sizes).zip(starts.iter().zip(fractions)).take(count);
        for ((&width, &size), (&start, &fraction)) in grids {
            let (width, low) = (width as u32 as usize, self.entry + start as u32 as usize);
            let fraction = Vector::<I, W>::filled(isa, fraction);
            let mut column = 0;
            loop {
                let high = Vector::load(isa, self.outputs, low + width + column);
                blend(Vector::load(isa, self.outputs, low + column), high, fraction)
                    .store(self.calibrated, self.calibrator + column);
                column += Vector::<I, W>::LANES;
                if column >= width {
                    break;
                }
            }
            self.entry += size as u32 as usize;
            self.calibrator += width;
        }
    }
}
