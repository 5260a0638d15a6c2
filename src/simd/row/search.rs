//! Finds the places of one row's values, a grid to a lane.

use super::calibrate::GridStep;
use crate::calibrate::locate;
use crate::format::{Bank, Grid, InputType};
use crate::lanes::{Floats, IntoFloats, Isa, Lanes, Vector};
use crate::simd::place::Places;
use crate::simd::plan::{CalledSearch, SHUFFLED_REGISTERS, Search};

type Keys<I> = Vector<I, i32>;

/// A way to find the places for the grids of a step.
pub(super) trait Searcher {
    /// Whether a place can lie between two rows.
    const BLENDS: bool = true;

    /// With so many bits of fraction.
    fn places<I: Isa>(isa: I, step: &GridStep, row: &[f32], bits: u32) -> Option<Places<I>>;
}

/// For a categorical bank.
pub(super) struct Codes;

/// Picks a run of `RUN` segments and then halves it, which is about one select for each knot.
/// The bank needs more than `RUN` knots. Unless it is `LONG`, two runs must cover them.
pub(super) struct Scan<const RUN: usize, const LONG: bool>;

/// Any [`CalledSearch`].
pub(super) struct Called;

impl Searcher for Codes {
    const BLENDS: bool = false;

    #[inline(always)]
    fn places<I: Isa>(isa: I, step: &GridStep, row: &[f32], _: u32) -> Option<Places<I>> {
        Some(Places::of_categories(fetch(isa, step, row)?, step.list(isa, 1)?))
    }
}

impl<const RUN: usize, const LONG: bool> Searcher for Scan<RUN, LONG> {
    #[inline(always)]
    fn places<I: Isa>(isa: I, step: &GridStep, row: &[f32], bits: u32) -> Option<Places<I>> {
        let value = fetch(isa, step, row)?;
        // Spare lanes load bytes from past the bank, which as floats could signal.
        let (count, lane) = (value.0.splat(step.count.into()), Vector::lane_numbers(isa));
        let padding = lane.splat(i32::from_le_bytes(Bank::PADDING));
        let padded = {
            #[inline(always)]
            |keys| Floats(count.if_greater(lane, keys, padding))
        };
        let (segment, [low, high]) = Self::scan(
            isa,
            step,
            #[inline(always)]
            |knot, _, then, otherwise| value.if_reaches(padded(knot), then, otherwise),
        )?;
        let (low, high) = (count.if_greater(lane, low, lane.splat(0)), padded(high));
        let ends = [low, high.if_equals(high, high.0, high.splat(f32::INFINITY).0)].map(Floats);
        let mut places = Places::of_numbers(value, segment + segment.splat(1), ends, bits);
        for special in (0..step.specials.into()).rev() {
            places.divert(value, padded(segment.with(step.keys.row(special))), special);
        }
        Some(places)
    }
}

impl<const RUN: usize, const LONG: bool> Scan<RUN, LONG> {
    /// The key that each lane's segment starts at, and its two knots.
    ///
    /// `if_reached` takes a knot and its key, and then what to give if the value reaches it or not.
    #[inline(always)]
    #[expect(clippy::indexing_slicing, reason = "the indices are constants below nine")]
    fn scan<I: Isa>(
        isa: I,
        step: &GridStep,
        if_reached: impl Fn(Keys<I>, Keys<I>, Keys<I>, Keys<I>) -> Keys<I>,
    ) -> Option<(Keys<I>, [Keys<I>; 2])> {
        let (mut run, last_run) = (usize::from(step.specials), step.keys.last().checked_sub(RUN)?);
        let mut knots = load_run::<I, RUN>(isa, step, run)?;
        let mut segment = Vector::filled(isa, run as i32);
        loop {
            run = if LONG { last_run.min(run + RUN) } else { last_run };
            let (next, key) = (load_run::<I, RUN>(isa, step, run)?, segment.splat(run as i32));
            segment = if_reached(next[0], key, key, segment);
            for index in 0..RUN + 1 {
                knots[index] = if_reached(next[0], key, next[index], knots[index]);
            }
            if run == last_run {
                break;
            }
        }
        for level in 1..RUN.ilog2() + 1 {
            let half = RUN >> level;
            let (middle, key) = (knots[half], segment + segment.splat(half as i32));
            segment = if_reached(middle, key, key, segment);
            for index in 0..5 {
                knots[index] = if_reached(middle, key, knots[index + half], knots[index]);
            }
        }
        Some((segment, [knots[0], knots[1]]))
    }

    #[inline(always)]
    fn integers<I: Isa>(isa: I, step: &GridStep, row: &[f32], bits: u32) -> Option<Places<I>> {
        let Floats(value) = fetch(isa, step, row)?;
        // Padding is a valid integer, so only its key gives it away. No segment starts at the last.
        let last = step.list(isa, 1)? - value.splat(2);
        let (never, sought) = (value.splat(i32::MAX), value.min(value.splat(i32::MAX - 1)));
        let (segment, ends) = Self::scan(
            isa,
            step,
            #[inline(always)]
            |knot, key, then, otherwise| {
                last.if_greater(key, knot, never).if_greater(sought, otherwise, then)
            },
        )?;
        let mut places = Places::of_integers(value, segment + segment.splat(1), ends, bits);
        for special in (0..step.specials.into()).rev() {
            places.divert_integers(value, value.with(step.keys.row(special)), special);
        }
        Some(places)
    }
}

impl Searcher for Called {
    #[inline(always)]
    fn places<I: Isa>(isa: I, step: &GridStep, row: &[f32], bits: u32) -> Option<Places<I>> {
        let Search::Called(search) = step.choice.search else { return None };
        isa.run(
            #[inline(always)]
            move || match search {
                CalledSearch::Segments => Scan::<1, true>::places(isa, step, row, bits),
                CalledSearch::IntegerCodes => {
                    let Floats(code) = fetch(isa, step, row)?;
                    Some(Places::of_categories(code.to_floats(), step.list(isa, 1)?))
                }
                CalledSearch::IntegerSegments => Scan::<1, true>::integers(isa, step, row, bits),
                CalledSearch::IntegerRunsOf4 => Scan::<4, true>::integers(isa, step, row, bits),
                CalledSearch::Bisect(input) => {
                    let [rows, fractions] = bisect(step, row, input, bits)?;
                    let row = Vector::load(isa, bytemuck::bytes_of(&rows))?;
                    Some(Places {
                        row,
                        fraction: Vector::load(isa, bytemuck::bytes_of(&fractions))?,
                    })
                }
            },
        )
    }
}

/// The rows and the fractions that a search of each grid alone finds.
#[inline(never)]
fn bisect(
    step: &GridStep,
    row: &[f32],
    input: InputType,
    fraction_bits: u32,
) -> Option<[[i32; Bank::MAX_GRIDS]; 2]> {
    let (mut rows, mut fractions) = ([0; Bank::MAX_GRIDS], [0; Bank::MAX_GRIDS]);
    let [features, grid_rows]: [[u16; Bank::MAX_GRIDS]; 2] = [step.lists.row(0), step.lists.row(1)];
    let grids = features.into_iter().zip(grid_rows).take(step.count.into());
    for (lane, (feature, grid_rows)) in grids.enumerate() {
        let keys = step.keys.bytes().as_chunks().0.get(lane..)?;
        let grid =
            Grid::numeric(grid_rows.into(), step.specials.into(), keys, step.keys.pitch() / 4);
        let value = *row.get(usize::from(feature))?;
        let place = match input {
            InputType::Float => locate(&grid, value, fraction_bits),
            InputType::Integer => locate(&grid, value.to_bits() as i32, fraction_bits),
        };
        (*rows.get_mut(lane)?, *fractions.get_mut(lane)?) = (place.row as i32, place.fraction);
    }
    Some([rows, fractions])
}

/// Each lane's feature of a row. The row may end where its page does, so no load may pass it.
#[inline(always)]
fn fetch<I: Isa>(isa: I, step: &GridStep, row: &[f32]) -> Option<Floats<I>> {
    if let Some(values) = row.get(usize::from(step.features_from)..) {
        return Some(Floats(Vector::new(isa, isa.load_floats(values))));
    }
    let (feature, lanes) = (step.list(isa, 0)?, Vector::<I, i32>::LANES);
    if row.len() <= lanes {
        return Some(Floats(feature.with(isa.load_floats(row)).shuffle(feature)));
    }
    let bytes = bytemuck::must_cast_slice(row);
    if row.len() > SHUFFLED_REGISTERS * lanes {
        return Some(Floats(feature.gather(bytes, 1, 0, lanes)));
    }
    let mut found = Vector::load(isa, bytes)?.shuffle(feature);
    let (mut start, last) = (0, row.len() - lanes);
    while start < last {
        start = last.min(start + lanes);
        let index = feature - feature.splat(start as i32);
        found = index.if_greater(
            index.splat(-1),
            Vector::load(isa, bytes.get(4 * start..)?)?.shuffle(index),
            found,
        );
    }
    Some(Floats(found))
}

/// The knots of `RUN` segments, up to eight.
#[inline(always)]
fn load_run<I: Isa, const RUN: usize>(
    isa: I,
    step: &GridStep,
    start: usize,
) -> Option<[Vector<I, i32>; 9]> {
    let (starts, end) = step.keys.run::<_, RUN>(start)?;
    let mut knots = [Vector::new(isa, end); 9];
    for (knot, register) in knots.iter_mut().zip(starts) {
        knot.register = register;
    }
    Some(knots)
}
