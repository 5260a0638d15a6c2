//! Calibrates one row, a vector of grids at a time.

use core::marker::PhantomData;

use super::search::{Bisect, Codes, Scan, Search};
use crate::format::{Bank, BankKind, Banks};
use crate::lanes::{Compiled, Isa, Kernel, Lanes, Lookup, Matrix, Vector, Word, blend, subject};
use crate::model::Tables;
use crate::simd::place::Places;

/// With more knots than this for each grid, searching each alone beats scanning them together.
const SCAN_KNOTS: usize = 128;

/// As many grids of a bank as there are lanes.
#[derive(Clone, Copy)]
pub(super) struct GridStep<'a> {
    kernel: Compiled<OnGrids>,
    /// The feature, the rows and the width of each grid.
    pub lists: Matrix<'a>,
    /// The special values, then the knots.
    pub keys: Matrix<'a>,
    /// From the first grid's table on.
    outputs: &'a [u8],
    /// Where in the scratch the first calibrator's output goes.
    written: u32,
    pub count: u8,
    pub specials: u8,
}

subject!(OnGrids = GridStep, [f32]);

impl GridStep<'_> {
    /// Writes the output of each calibrator, and may write up to a register past the last.
    #[inline(always)]
    pub fn run(&self, row: &[f32], calibrated: &mut [u8]) {
        (self.kernel)(self, row, calibrated);
    }

    /// One of [`lists`](Self::lists).
    #[inline(always)]
    pub fn list<I: Isa>(&self, isa: I, index: usize) -> Option<Vector<I, i32>> {
        Some(Vector::from_halves(isa, self.lists.first(3)?.row(index)))
    }
}

/// Hands each step of a model to `take`, until that returns `None`.
#[inline(always)]
pub(super) fn plan<'a, I: Isa, W: Word>(
    isa: I,
    tables: &Tables<'a>,
    mut take: impl FnMut(GridStep<'a>) -> Option<()>,
) -> Option<()> {
    let lanes = Vector::<I, i32>::LANES;
    let (mut outputs, mut written) = (tables.outputs, 0);
    for bank in Banks(tables.banks) {
        for first in (0..bank.count).step_by(lanes) {
            let count = lanes.min(bank.count - first);
            let (mut entries, mut columns, mut widest) = (0, 0, 0);
            if bank.kind == BankKind::Uniform {
                (entries, columns, widest) = (count * bank.grid(first).rows, count, 1);
            } else {
                for grid in (first..first + count).map(|index| bank.grid(index)) {
                    (entries, columns, widest) = (
                        entries + grid.rows * grid.width,
                        columns + grid.width,
                        grid.width.max(widest),
                    );
                }
            }
            take(GridStep {
                kernel: kernel::<I, W>(isa, &bank, widest),
                lists: Matrix::new(bank.body.get(2 * first..)?, 3, 2 * bank.count)?,
                keys: Matrix::new(
                    bank.keys().get(4 * first..)?,
                    bank.specials + bank.knots,
                    4 * bank.count,
                )
                .or(Matrix::new(bank.body, 1, 0))?,
                outputs,
                written: written as u32,
                count: count as u8,
                specials: bank.specials as u8,
            })?;
            outputs = outputs.get(entries * W::BYTES..)?;
            written += columns * W::BYTES;
        }
    }
    Some(())
}

#[inline(always)]
fn kernel<I: Isa, W: Word>(isa: I, bank: &Bank, widest: usize) -> Compiled<OnGrids> {
    let is_uniform = bank.kind == BankKind::Uniform && bank.knots <= SCAN_KNOTS;
    macro_rules! blending {
        ($search:ty) => {
            if widest <= Vector::<I, W>::LANES {
                isa.compile::<Calibrate<W, $search, Each<false>>>()
            } else {
                isa.compile::<Calibrate<W, $search, Each<true>>>()
            }
        };
    }
    match bank.knots {
        0 => blending!(Codes),
        1..5 => blending!(Scan<1>),
        5..9 if is_uniform => isa.compile::<Calibrate<W, Scan<4>, Together>>(),
        5..9 => blending!(Scan<4>),
        _ if is_uniform => isa.compile::<Calibrate<W, Scan<8>, Together>>(),
        knots if knots <= SCAN_KNOTS * bank.count => blending!(Scan<8>),
        _ => isa.compile::<Calibrate<W, Bisect, Each<true>>>(),
    }
}

struct Calibrate<W, S, B>(PhantomData<(W, S, B)>);

impl<W: Word, S: Search, B: Blend> Kernel for Calibrate<W, S, B> {
    type On = OnGrids;

    #[inline(always)]
    fn run<I: Isa>(isa: I, step: &GridStep, row: &[f32], calibrated: &mut [u8]) -> Option<i32> {
        let places = S::places::<I, W>(isa, step, row)?;
        B::blend::<I, W, S>(step, places, calibrated.get_mut(step.written as usize..)?).map(|()| 0)
    }
}

/// A way from the places in some grids to the outputs of their calibrators.
trait Blend {
    fn blend<I: Isa, W: Word, S: Search>(
        step: &GridStep,
        places: Places<I>,
        calibrated: &mut [u8],
    ) -> Option<()>;
}

/// For a uniform bank: a grid to a lane.
struct Together;

/// One grid after another, a calibrator to a lane. A `WIDE` grid may take several registers.
struct Each<const WIDE: bool>;

impl Blend for Together {
    #[inline(always)]
    fn blend<I: Isa, W: Word, S>(
        step: &GridStep,
        places: Places<I>,
        calibrated: &mut [u8],
    ) -> Option<()> {
        let (isa, rows) = (places.row.isa, step.keys.last() + 2);
        let low = Vector::lane_numbers(isa) * Vector::filled(isa, rows as i32) + places.row;
        let high = low + low.splat(1);
        let table = Lookup::<I, W>::new(step.outputs, usize::from(step.count) * rows);
        let [low, high] = if Vector::<I, W>::PARTS == 2 {
            // Half of the lanes are spare, so one look-up finds both ends.
            let both = table.get(Vector::from_parts([low, high]));
            [
                both,
                both.shuffle(
                    Vector::lane_numbers(isa) + both.splat(Vector::<I, i32>::LANES as i32),
                ),
            ]
        } else {
            table.get_each([Vector::from_parts([low; 2]), Vector::from_parts([high; 2])], 2)
        };
        blend(low, high, Vector::from_parts([places.fraction; 2])).store(calibrated)
    }
}

impl<const WIDE: bool> Blend for Each<WIDE> {
    #[inline(always)]
    fn blend<I: Isa, W: Word, S: Search>(
        step: &GridStep,
        places: Places<I>,
        calibrated: &mut [u8],
    ) -> Option<()> {
        let (isa, register) = (places.row.isa, size_of::<I::Register>());
        let pitches = step.list(isa, 2)? << W::BYTES.ilog2();
        let lanes = [pitches, step.list(isa, 1)? * pitches, places.row * pitches, places.fraction];
        let lanes = [lanes[0].register, lanes[1].register, lanes[2].register, lanes[3].register];
        let [pitches, sizes, starts, fractions]: [&[u32]; 4] =
            lanes.each_ref().map(|lanes| bytemuck::cast_slice(core::slice::from_ref(lanes)));
        let (outputs, mut table, mut written) = (step.outputs, 0u32, 0u32);
        for lane in 0..pitches.len().min(step.count.into()) {
            let pitch = *pitches.get(lane)?;
            let fraction = Vector::<I, W>::filled(isa, *fractions.get(lane)? as i32);
            let (start, mut column) = (table.wrapping_add(*starts.get(lane)?), 0u32);
            loop {
                let (low, to) =
                    (start.wrapping_add(column) as usize, written.wrapping_add(column) as usize);
                let value = match outputs.get(low..low + pitch as usize + register) {
                    Some(rows) if S::BLENDS => blend(
                        Vector::load(isa, rows)?,
                        Vector::load(isa, rows.get(pitch as usize..)?)?,
                        fraction,
                    ),
                    // The row after a grid's last is never blended in, and may lie past the file.
                    _ => Vector::load(isa, outputs.get(low..low + register)?)?,
                };
                value.store(calibrated.get_mut(to..to + register)?)?;
                column += register as u32;
                if !WIDE || column >= pitch {
                    break;
                }
            }
            table = table.wrapping_add(*sizes.get(lane)?);
            written = written.wrapping_add(pitch);
        }
        Some(())
    }
}
