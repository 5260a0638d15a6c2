//! Calibrates one row, a vector of grids at a time.

use core::marker::PhantomData;

use super::search::{Called, Codes, Scan, Searcher};
use crate::format::{Bank, Banks, InputType};
use crate::lanes::{Compiled, Isa, Kernel, Lanes, Matrix, Vector, Word, blend, subject};
use crate::model::Contents;
use crate::simd::place::Places;
use crate::simd::plan::{Blend, GridKernel, GridSpan, Search, Widths};

/// As many grids of a bank as there are lanes.
#[derive(Clone, Copy)]
pub(super) struct GridStep<'a> {
    kernel: Compiled<OnGrids>,
    /// The feature, the rows and the width of each grid.
    pub lists: Matrix<'a>,
    /// The special values, then the knots.
    pub keys: Matrix<'a>,
    /// From the first grid's array on.
    outputs: &'a [u8],
    /// Where in the scratch the first calibrator's output goes.
    written: u32,
    /// The first grid's feature, if the others' follow it in order. Else a place past any row.
    pub features_from: u16,
    pub count: u8,
    pub specials: u8,
    pub choice: GridKernel,
}

subject!(OnGrids = GridStep, [f32] => ());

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

/// How a model's steps read a row.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    input: InputType,
    /// A bit for each of the first steps, set if its grids read neighbouring features in order.
    /// Those take one load. Later steps fetch their features as if they were out of order.
    in_order: u64,
}

impl Reading {
    pub fn new(widths: Widths, contents: &Contents, input: InputType) -> Self {
        let lanes = widths.floats();
        let is_in_order = move |bank: Bank, first: usize| {
            let features = bank.grids().skip(first).take(lanes).map(|grid| grid.feature);
            features.zip(bank.grid(first).feature..).all(|(found, next)| found == next)
        };
        let steps = Banks(contents.banks).flat_map(|bank| {
            (0..bank.count).step_by(lanes).map(move |first| is_in_order(bank, first))
        });
        let in_order =
            (0..u64::BITS).zip(steps).fold(0, |bits, (bit, is)| bits | u64::from(is) << bit);
        Self { input, in_order }
    }
}

/// Hands each step of a model to `take`, until that returns `None`.
#[inline(never)]
pub(super) fn each_step<'a, I: Isa, W: Word>(
    isa: I,
    contents: &Contents<'a>,
    Reading { input, mut in_order }: Reading,
    take: &mut dyn FnMut(&GridStep<'a>) -> Option<()>,
) -> Option<()> {
    let widths = Widths::of::<I, W>();
    let (mut outputs, mut written) = (contents.outputs, 0);
    for bank in Banks(contents.banks) {
        for first in (0..bank.count).step_by(widths.floats()) {
            let span = GridSpan::new(widths, &bank, first, input);
            take(&GridStep {
                kernel: if span.kernel.is_narrow {
                    compile::<I::Narrow, W>(isa.narrower(), span.kernel)
                } else {
                    compile::<I, W>(isa, span.kernel)
                },
                lists: Matrix::new(bank.body.get(2 * first..)?, 3, 2 * bank.count)?,
                keys: Matrix::new(
                    bank.keys().get(4 * first..)?,
                    bank.specials + bank.knots,
                    4 * bank.count,
                )
                .or(Matrix::new(bank.body, 1, 0))?,
                outputs,
                written: written as u32,
                features_from: match in_order & 1 {
                    0 => u16::MAX,
                    _ => bank.grid(first).feature as u16,
                },
                count: span.count as u8,
                specials: bank.specials as u8,
                choice: span.kernel,
            })?;
            outputs = outputs.get(span.words * W::BYTES..)?;
            written += span.calibrators * W::BYTES;
            in_order >>= 1;
        }
    }
    Some(())
}

#[inline(always)]
fn compile<I: Isa, W: Word>(isa: I, kernel: GridKernel) -> Compiled<OnGrids> {
    macro_rules! blending {
        ($search:ty) => {
            if kernel.blend == Blend::Together {
                isa.compile::<Calibrate<W, $search, Together>>()
            } else {
                isa.compile::<Calibrate<W, $search, Each>>()
            }
        };
    }
    match kernel.search {
        Search::Codes => isa.compile::<Calibrate<W, Codes, Each>>(),
        Search::TwoRunsOf4 => blending!(Scan<4, false>),
        Search::TwoRunsOf8 => blending!(Scan<8, false>),
        Search::RunsOf8 => isa.compile::<Calibrate<W, Scan<8, true>, Each>>(),
        Search::Called(_) => blending!(Called),
    }
}

struct Calibrate<W, S, B>(PhantomData<(W, S, B)>);

impl<W: Word, S: Searcher, B: Blender> Kernel for Calibrate<W, S, B> {
    type On = OnGrids;

    #[inline(always)]
    fn run<I: Isa>(isa: I, step: &GridStep, row: &[f32], calibrated: &mut [u8]) -> Option<()> {
        let places = S::places(isa, step, row, W::FRACTION_BITS)?;
        B::blend::<I, W, S>(step, places, calibrated.get_mut(step.written as usize..)?)
    }
}

/// A way from the places in some grids to the outputs of their calibrators.
trait Blender {
    fn blend<I: Isa, W: Word, S: Searcher>(
        step: &GridStep,
        places: Places<I>,
        calibrated: &mut [u8],
    ) -> Option<()>;
}

/// For a uniform bank: a grid to a lane.
struct Together;

/// One grid after another, a calibrator to a lane.
struct Each;

impl Blender for Together {
    #[inline(always)]
    fn blend<I: Isa, W: Word, S>(
        step: &GridStep,
        places: Places<I>,
        calibrated: &mut [u8],
    ) -> Option<()> {
        let (isa, rows) = (places.row.isa, step.keys.last() + 2);
        let entry = Vector::lane_numbers(isa) * Vector::filled(isa, rows as i32) + places.row;
        let low = entry.with(isa.gather(step.outputs, (entry << W::BYTES.ilog2()).register));
        // Four bytes hold both ends of a segment at precision 16.
        let high = match W::BYTES {
            2 => low >> 16,
            _ => (entry + entry.splat(1)).gather(step.outputs, 1, 0, usize::MAX),
        };
        let outputs = blend::<Vector<I, W>>(low.cast(), high.cast(), places.fraction.cast());
        Vector::<I, W>::from_parts([outputs.cast(); 2]).store(calibrated)
    }
}

impl Blender for Each {
    #[inline(always)]
    fn blend<I: Isa, W: Word, S: Searcher>(
        step: &GridStep,
        places: Places<I>,
        calibrated: &mut [u8],
    ) -> Option<()> {
        let isa = places.row.isa;
        let pitches = step.list(isa, 2)? << W::BYTES.ilog2();
        let lanes = [pitches, step.list(isa, 1)? * pitches, places.row * pitches, places.fraction];
        let lanes = [lanes[0].register, lanes[1].register, lanes[2].register, lanes[3].register];
        // From memory, a lane takes one load. Left in registers, it would take several shuffles.
        let lanes = core::hint::black_box(&lanes)
            .each_ref()
            .map(|lanes| bytemuck::cast_slice(core::slice::from_ref(lanes)));
        if step.choice.blend == Blend::EachNarrow {
            Self::blend_grids::<I::Narrow, W, S, false>(isa.narrower(), step, lanes, calibrated)
        } else {
            Self::blend_grids::<I, W, S, true>(isa, step, lanes, calibrated)
        }
    }
}

impl Each {
    /// For each grid: the bytes of a row and of its array, where its place is, and its fraction.
    #[inline(always)]
    fn blend_grids<I: Isa, W: Word, S: Searcher, const SEVERAL: bool>(
        isa: I,
        step: &GridStep,
        [pitches, sizes, starts, fractions]: [&[u32]; 4],
        calibrated: &mut [u8],
    ) -> Option<()> {
        let register = size_of::<I::Register>();
        let (outputs, mut array, mut written) = (step.outputs, 0u32, 0u32);
        for lane in 0..pitches.len().min(step.count.into()) {
            let pitch = *pitches.get(lane)?;
            let fraction = Vector::<I, W>::filled(isa, *fractions.get(lane)? as i32);
            let (start, mut column) = (array.wrapping_add(*starts.get(lane)?), 0u32);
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
                if !SEVERAL || column >= pitch {
                    break;
                }
            }
            array = array.wrapping_add(*sizes.get(lane)?);
            written = written.wrapping_add(pitch);
        }
        Some(())
    }
}
