//! Scores a model that is one curve or one small map, as a calibration table is.
//!
//! Its few values would leave the lanes nearly empty, so they only search the knots, and loading
//! keeps what each segment needs. The rest runs in the first lane: it could run on plain integers,
//! but a CPU overlaps more calls when they wait in its vector queues.
//!
//! It places values and finds cells by shorter ways than `Places` and `lattice::split`, which hold
//! only for the models that the plan admits. Those two would add a twentieth and a quarter to the
//! instructions of a 16 × 12 map.

use core::marker::PhantomData;
use core::num::NonZeroUsize;

use crate::calibrate::MISSING_ROW;
use crate::format::{Blocks, Grid};
use crate::invariant::broken;
use crate::lanes::{
    Compiled, Face, Floats, Isa, Kernel, Lanes, Matrix, Scalar, Vector, Word, subject,
};
use crate::lattice::{Axis, Form, Vertices, interpolate_cell};
use crate::model::Contents;
use crate::simd::form::Known;
use crate::simd::plan::{LONG_MAP, MapKernel, SHORT_MAP, map_reach};

const MAP_AXES: usize = SHORT_MAP.0;
/// After the last entry in use, so that a narrow register can be loaded from it.
const SPARE: usize = 7;
const SLOTS: usize = LONG_MAP.0 * (LONG_MAP.1 + 1) + SPARE;
const _: () = assert!(MAP_AXES * (SHORT_MAP.1 + 1) + SPARE <= SLOTS);

/// What loading keeps of a model with one term.
///
/// Each axis has a slot for the missing value, then unused ones, then its segments from the last
/// to the first. So a value's slot is the number of `starts` that it does not pass.
#[derive(Clone, Copy)]
pub(in crate::simd) struct Map<'a> {
    pub(super) kernel: Compiled<OnMap>,
    /// Each segment's first knot; in other slots, infinity.
    starts: [f32; SLOTS],
    /// Scaled so that dividing by it gives the negated fraction.
    lengths: [f32; SLOTS],
    outputs: [i32; SLOTS],
    /// How far the output falls along the segment.
    drops: [i32; SLOTS],
    /// For each axis, the bits of a place within a cell, then what makes that a negated fraction.
    scales: [i32; 2 * MAP_AXES + SPARE],
    axes: [MapAxis; MAP_AXES],
    vertices: VertexWords<'a>,
    bias: i32,
    /// The bytes from one output's vertices to the next's, if there are several.
    stride: usize,
}

/// A row for each word. Four bytes are read, as spreading those takes only a load.
type VertexWords<'a> = Matrix<'a, 4>;

subject!(OnMap = Map, [f32] => i32);

#[derive(Clone, Copy, Default)]
struct MapAxis {
    feature: u16,
    /// The first knot and the last.
    ends: [f32; 2],
    cell_bits: u8,
    stride: u32,
}

impl<'a> Map<'a> {
    pub fn new<I: Isa, W: Word>(
        isa: I,
        kernel: MapKernel,
        contents: &Contents<'a>,
        stride: Option<NonZeroUsize>,
    ) -> Option<Self> {
        Self::with::<W>(compile::<I, W>(isa, kernel, stride.is_some())?, kernel, contents, stride)
    }

    #[inline(never)]
    fn with<W: Word>(
        compiled: Compiled<OnMap>,
        kernel: MapKernel,
        contents: &Contents<'a>,
        stride: Option<NonZeroUsize>,
    ) -> Option<Self> {
        let block = Blocks(contents.blocks, W::PRECISION).next()?;
        let mut map = Self {
            kernel: compiled,
            starts: [f32::INFINITY; _],
            lengths: [1.0; _],
            outputs: [0; _],
            drops: [0; _],
            bias: contents.bias,
            stride: stride.map_or(0, NonZeroUsize::get),
            scales: [0; _],
            axes: Default::default(),
            vertices: Matrix::new(block.values, map_reach(&block), W::BYTES)?,
        };
        let mut stride = 1;
        for index in 0..block.axis_count.max(1) {
            let (grid, outputs) = contents.grid_of(block.calibrator(0, index))?;
            let cell_bits = W::PRECISION.cell_bits(block.size(index));
            let output = |row| Scalar::<W>::read(outputs, row).0;
            map.fill::<W>(index * (kernel.segments + 1), kernel.segments, &grid, output)?;
            *map.axes.get_mut(index)? = MapAxis {
                feature: grid.feature as u16,
                ends: [0, grid.knots() - 1].map(|knot| f32::from_le_bytes(grid.key(knot))),
                cell_bits: cell_bits as u8,
                stride: stride as u32,
            };
            *map.scales.as_chunks_mut().0.get_mut(index)? =
                [(1 << cell_bits) - 1, -1 << (W::FRACTION_BITS - cell_bits)];
            stride *= block.size(index);
        }
        Some(map)
    }

    /// Fills the slots of one axis.
    fn fill<W: Word>(
        &mut self,
        first: usize,
        segments: usize,
        grid: &Grid,
        output: impl Fn(usize) -> i32,
    ) -> Option<()> {
        let knot = |index| f32::from_le_bytes(grid.key(index));
        *self.outputs.get_mut(first)? = output(MISSING_ROW);
        for (high, slot) in (1..grid.knots()).zip((first..=first + segments).rev()) {
            *self.starts.get_mut(slot)? = knot(high - 1);
            *self.lengths.get_mut(slot)? =
                (knot(high - 1) - knot(high)) / (1u32 << W::FRACTION_BITS) as f32;
            *self.outputs.get_mut(slot)? = output(high);
            // With zeros above it, a word leaves the whole 32-bit lane equal to the position.
            *self.drops.get_mut(slot)? =
                (output(high) - output(high + 1)) & (u32::MAX >> (32 - 8 * W::BYTES)) as i32;
        }
        Some(())
    }

    /// The output of an axis's calibrator, in the first lane.
    #[inline(always)]
    fn position<I: Isa, W: Word, const SEGMENTS: usize>(
        &self,
        isa: I,
        axis: usize,
        row: &[f32],
    ) -> Option<Vector<I::Narrow, W>> {
        let MapAxis { feature, ends: [least, most], .. } = *self.axes.get(axis)?;
        let value = *row.get(usize::from(feature))?;
        // Clamping the value, unlike the fraction, need not wait for the search. It signals for NaN.
        let number = if value.is_nan() { 0.0 } else { value };
        let inside = if number > least { number } else { least };
        let inside = if inside < most { inside } else { most };
        let (first, lanes) = (axis * (SEGMENTS + 1), Vector::<I, i32>::LANES);
        let mut slot = first;
        for starts in self.starts.get(first..first + SEGMENTS)?.chunks_exact(lanes) {
            let starts = Vector::<I, i32>::load(isa, bytemuck::must_cast_slice(starts))?;
            slot += isa
                .floats_reach_bits(starts.register, isa.splat::<i32>(value.to_bits() as i32))
                .count_ones() as usize;
        }
        let isa = isa.narrower();
        // Not in lanes: with the neighbouring segments, the division could overflow.
        let (start, length) = (*self.starts.get(slot)?, *self.lengths.get(slot)?);
        // A missing value's start is infinite, which no integer can hold.
        let start = if start < inside { start } else { inside };
        let fraction = Floats(Vector::filled(isa, 0)).splat((inside - start) / length).truncate();
        let drop = from_slot(isa, &self.drops, slot)?.cast::<W>();
        Some(from_slot(isa, &self.outputs, slot)?.cast() + drop.mul_round(fraction.cast()))
    }
}

/// An entry in the first lane. Loaded with its neighbours, it is an operand and not a step.
#[inline(always)]
fn from_slot<I: Isa, T: bytemuck::Pod>(isa: I, slots: &[T], slot: usize) -> Option<Vector<I, i32>> {
    Vector::load(isa, bytemuck::must_cast_slice(slots.get(slot..)?))
}

fn compile<I: Isa, W: Word>(isa: I, kernel: MapKernel, several: bool) -> Option<Compiled<OnMap>> {
    macro_rules! kernels {
        ($($several:literal $size:ident $simplex:literal [$($axes:literal)*],)*) => {
            match (several, kernel.is_simplex, kernel.axis_count) {
                $($(($several, $simplex, $axes) if kernel.segments == $size.1 => {
                    Some(isa.compile::<Score<W, Known<$simplex, false, $axes>, { $size.1 }, $several>>())
                })*)*
                _ => None,
            }
        };
    }
    kernels! {
        false SHORT_MAP false [0 1 2 3],
        false SHORT_MAP true [2],
        false LONG_MAP false [0 1 2],
        true SHORT_MAP false [2],
        true LONG_MAP false [2],
    }
}

/// For `SEVERAL` outputs, it adds each one's value to its place in some sums.
struct Score<W, F, const SEGMENTS: usize, const SEVERAL: bool>(PhantomData<(W, F)>);

impl<W: Word, F: Form, const SEGMENTS: usize, const SEVERAL: bool> Kernel
    for Score<W, F, SEGMENTS, SEVERAL>
{
    type On = OnMap;

    #[inline(always)]
    fn run<I: Isa>(isa: I, map: &Map, row: &[f32], sums: &mut [u8]) -> Option<i32> {
        let (axis_count, zero) = (F::AXES?, Vector::<_, W>::filled(isa.narrower(), 0));
        if axis_count == 0 {
            let output = map.position::<I, W, SEGMENTS>(isa, 0, row)?;
            return Some(output.first_lane().wrapping_add(map.bias));
        }
        let (mut axes, mut first) = ([Axis::new(zero, 0); MAP_AXES], 0u32);
        for index in 0..axis_count {
            let axis = map.axes.get(index)?;
            let position = map.position::<I, W, SEGMENTS>(isa, index, row)?;
            let stride = if index == 0 { 1 } else { axis.stride };
            let cell =
                (position.cast::<i32>().first_lane() as u32).wrapping_shr(axis.cell_bits.into());
            first = first.wrapping_add(cell.wrapping_mul(stride));
            let fraction = (position & from_slot(zero.isa, &map.scales, 2 * index)?.cast())
                * from_slot(zero.isa, &map.scales, 2 * index + 1)?.cast();
            *axes.get_mut(index)? = Axis::new(fraction, stride as usize);
        }
        let value = {
            #[inline(always)]
            |words| {
                let (cell, mut axes) =
                    (Cell::<F> { words, first: first as usize, form: PhantomData }, axes);
                Some(
                    interpolate_cell(&cell, zero, axes.get_mut(..axis_count)?, F::RULE)
                        .first_lane(),
                )
            }
        };
        if !SEVERAL {
            return Some(value(map.vertices.with_pitch(W::BYTES)?)?.wrapping_add(map.bias));
        }
        for (output, sum) in sums.as_chunks_mut().0.iter_mut().enumerate() {
            let bytes = map.vertices.bytes().get(output * map.stride..)?;
            let value = value(Matrix::new(bytes, map.vertices.last() + 1, W::BYTES)?)?;
            *sum = value.wrapping_add(i32::from_le_bytes(*sum)).to_le_bytes();
        }
        Some(0)
    }
}

/// The vertices from one cell's first corner on.
struct Cell<'a, F> {
    words: VertexWords<'a>,
    first: usize,
    form: PhantomData<F>,
}

/// The word that starts these bytes, in the first lane.
#[inline(always)]
fn spread<I: Isa, W: Word>(isa: I, bytes: [u8; 4]) -> Vector<I, W> {
    Vector::<I, i32>::filled(isa, i32::from_le_bytes(bytes)).cast()
}

impl<I: Isa, W: Word, F: Form> Vertices<Vector<I, W>> for Cell<'_, F> {
    type Form = F;

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        zero: Vector<I, W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Vector<I, W>; N] {
        let mut corners = [zero; N];
        let Some(words) = self.words.face::<_, N>(self.first + offset, face) else {
            return broken(corners);
        };
        for (corner, bytes) in corners.iter_mut().zip(words) {
            *corner = spread(zero.isa, bytes);
        }
        corners
    }

    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, _: usize) -> Vector<I, W> {
        spread(index.isa, self.words.row(self.first + index.first_lane() as u32 as usize))
    }
}
