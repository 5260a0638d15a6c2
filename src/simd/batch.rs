//! Scores a batch, a row to a lane.
//!
//! Rows go through in tiles. Each table is fetched into registers once for a tile, and each
//! calibrator's outputs for the tile wait on the stack until the lattices have read them.

use core::marker::PhantomData;

use bytemuck::Zeroable;
use heapless::Vec;

use super::place::Places;
use super::{Line, PerForm};
use crate::format::{Banks, Block, Blocks, Grid, Interpolation};
use crate::lanes::{Face, Floats, Isa, Lanes, Lookup, Scalar, Vector, Word, blend};
use crate::lattice::{Form, Lattice, interpolate};
use crate::model::Tables;

/// The calibrated inputs of a tile: 32 KiB, so that they stay in the first-level cache.
const SCRATCH_LINES: usize = 512;
/// The most vectors of rows in a tile.
const TILE: usize = 16;
/// Room for the longest table that any instruction set permutes.
type Buffer = [Line; 24];

/// Scores as many of the first rows as pays, and returns how many.
#[inline(always)]
pub(super) fn score<I: Isa, W: Word>(
    isa: I,
    tables: &Tables,
    rows: &[f32],
    scores: &mut [f32],
) -> usize {
    let lanes = Vector::<I, W>::LANES;
    let registers = SCRATCH_LINES * size_of::<Line>() / size_of::<I::Register>();
    let most_vectors = TILE.min(registers / tables.calibrators.max(1));
    // A few rows are quicker one by one than in a vector that is mostly empty.
    let vectors = (scores.len() + lanes / 2) / lanes;
    if vectors == 0 || most_vectors == 0 {
        return 0;
    }
    let done = scores.len().min(vectors * lanes);
    let vectors = vectors.div_ceil(vectors.div_ceil(most_vectors));
    score_tiles::<I, W>(isa, tables, rows, scores.get_mut(..done).unwrap_or_default(), vectors);
    done
}

#[inline(never)]
fn score_tiles<I: Isa, W: Word>(
    isa: I,
    tables: &Tables,
    mut rows: &[f32],
    scores: &mut [f32],
    vectors: usize,
) {
    let lanes = Vector::<I, W>::LANES;
    let mut scratch = Vec::<Line, SCRATCH_LINES>::new();
    let bytes = vectors * tables.calibrators * size_of::<I::Register>();
    // The caller has sized the tile to fit.
    let _ = scratch.resize(bytes.div_ceil(size_of::<Line>()), Line::zeroed());
    let calibrated: &mut [I::Register] = bytemuck::must_cast_slice_mut(&mut scratch);
    let mut buffer = Buffer::zeroed();
    let buffer = bytemuck::bytes_of_mut(&mut buffer);
    for scores in scores.chunks_mut((vectors * lanes).max(1)) {
        let tile = Tile { isa, tables, vectors: scores.len().div_ceil(lanes) };
        isa.run(
            #[inline(always)]
            || tile.calibrate::<W>(rows, calibrated, buffer),
        );
        isa.run(
            #[inline(always)]
            || tile.finish::<W>(calibrated, buffer, scores),
        );
        rows = rows.get(scores.len() * tables.features..).unwrap_or_default();
    }
}

#[derive(Clone, Copy)]
struct Tile<'a, I> {
    isa: I,
    tables: &'a Tables<'a>,
    vectors: usize,
}

impl<I: Isa> Tile<'_, I> {
    /// Fills `calibrated`, in `[calibrator][vector]` order.
    #[inline(always)]
    fn calibrate<W: Word>(self, rows: &[f32], calibrated: &mut [I::Register], buffer: &mut [u8]) {
        let Self { isa, tables, vectors } = self;
        let mut calibrated = calibrated.chunks_exact_mut(vectors.max(1));
        let mut outputs = tables.outputs;
        let mut places = Vec::<[Vector<I, W>; 2], TILE>::new();
        for bank in Banks(tables.banks) {
            for grid in bank.grids() {
                self.locate(&grid, rows, buffer, &mut places);
                for (column, results) in (0..grid.width).zip(&mut calibrated) {
                    let bytes = outputs.get(column * W::BYTES..).unwrap_or_default();
                    let table = Lookup::column(isa, bytes, grid.rows, grid.width, buffer);
                    for (result, &[row, fraction]) in results.iter_mut().zip(&places) {
                        let low = table.get(row);
                        *result = if grid.is_categorical {
                            low.register
                        } else {
                            blend(low, table.get(row + row.splat(1)), fraction).register
                        };
                    }
                }
                outputs = outputs.get(grid.rows * grid.width * W::BYTES..).unwrap_or_default();
            }
        }
    }

    /// Finds the row and the fraction of each of the tile's values of one feature.
    #[inline(always)]
    fn locate<W: Word>(
        self,
        grid: &Grid,
        rows: &[f32],
        buffer: &mut [u8],
        places: &mut Vec<[Vector<I, W>; 2], TILE>,
    ) {
        let Self { isa, tables, vectors } = self;
        let part_lanes = Vector::<I, i32>::LANES;
        let (keys, stride) = grid.keys();
        let keys = Lookup::column(
            isa,
            keys,
            if grid.is_categorical { 0 } else { grid.rows - 1 },
            stride,
            buffer,
        );
        let mut rest: &[u8] =
            bytemuck::must_cast_slice(rows.get(grid.feature..).unwrap_or_default());
        places.clear();
        for _ in 0..vectors {
            let zero = Vector::filled(isa, 0);
            let mut values = [Floats(zero); 2];
            for value in values.iter_mut().take(Vector::<I, W>::PARTS) {
                *value = Floats(Lookup::load_strided(isa, rest, part_lanes, tables.features));
                rest = rest.get(4 * part_lanes * tables.features..).unwrap_or_default();
            }
            let [low, high] = if grid.is_categorical {
                let rows = zero.splat(grid.rows as i32);
                [Places::of_categories(values[0], rows), Places::of_categories(values[1], rows)]
            } else {
                search::<I, W>(grid, &keys, values)
            };
            // A tile has no more vectors than there is room for.
            let _ = places.push([
                Vector::from_parts([low.row, high.row]),
                Vector::from_parts([low.fraction, high.fraction]),
            ]);
        }
    }

    /// Sums the terms and writes the scores.
    #[inline(always)]
    fn finish<W: Word>(self, calibrated: &[I::Register], buffer: &mut [u8], scores: &mut [f32]) {
        let Self { isa, tables, vectors } = self;
        let mut sums = Vec::<[Vector<I, i32>; 2], TILE>::new();
        // A tile has no more vectors than there is room for.
        let _ = sums.resize(vectors, [Vector::filled(isa, tables.bias); 2]);
        for block in Blocks(tables.blocks, W::PRECISION) {
            let job = AddBlock::<I, W> {
                zero: Vector::filled(isa, 0),
                calibrated,
                buffer,
                sums: &mut sums,
            };
            job.specialise(isa, &block, tables.interpolation);
        }
        let sums = sums.iter().flat_map(|parts| parts.iter().take(Vector::<I, W>::PARTS));
        for (scores, &(mut value)) in scores.chunks_mut(Vector::<I, i32>::LANES).zip(sums) {
            if tables.output.has_curve() {
                for lane in bytemuck::bytes_of_mut(&mut value.register).as_chunks_mut().0 {
                    *lane = tables.output.calibrate(i32::from_le_bytes(*lane)).to_le_bytes();
                }
            }
            let Floats(found) = tables.output.to_floats(value);
            if scores.len() == Vector::<I, i32>::LANES {
                found.store(bytemuck::must_cast_slice_mut(scores), 0);
            } else {
                let lanes = bytemuck::bytes_of(&found.register).as_chunks().0;
                scores
                    .iter_mut()
                    .zip(lanes)
                    .for_each(|(score, &lane)| *score = f32::from_le_bytes(lane));
            }
        }
    }
}

/// A binary search of one grid in each lane. Two vectors go together, to hide each step's latency.
#[inline(always)]
fn search<I: Isa, W: Word>(
    grid: &Grid,
    keys: &Lookup<I, i32>,
    values: [Floats<I>; 2],
) -> [Places<I>; 2] {
    let first = values[0].0.splat(grid.specials as i32);
    let mut places = [Places { row: first, fraction: first }; 2];
    let mut segments = grid.knots().wrapping_sub(1);
    while segments > 1 {
        let half = segments / 2;
        for (Places { row: segment, .. }, value) in
            places.iter_mut().zip(values).take(Vector::<I, W>::PARTS)
        {
            let middle = *segment + first.splat(half as i32);
            *segment = value.if_reaches(Floats(keys.get(middle)), middle, *segment);
        }
        segments -= half;
    }
    for (place, value) in places.iter_mut().zip(values).take(Vector::<I, W>::PARTS) {
        let (segment, next) = (place.row, place.row + first.splat(1));
        *place = Places::of_numbers::<W>(
            value,
            next,
            [Floats(keys.get(segment)), Floats(keys.get(next))],
        );
        for special in (0..grid.specials).rev() {
            place.divert(value, value.splat(f32::from_le_bytes(grid.key(special))), special);
        }
    }
    places
}

struct AddBlock<'a, I: Isa, W> {
    zero: Vector<I, W>,
    calibrated: &'a [I::Register],
    buffer: &'a mut [u8],
    sums: &'a mut [[Vector<I, i32>; 2]],
}

impl<I: Isa, W: Word> PerForm<I> for AddBlock<'_, I, W> {
    #[inline(always)]
    fn run<F: Form>(self, block: &Block, interpolation: Interpolation) {
        let Self { zero, calibrated, buffer, sums } = self;
        let vectors = sums.len();
        for term in 0..block.count {
            let values = block.values.get(term * W::BYTES..).unwrap_or_default();
            // A multilinear cube's vertices are the same for every row, so it needs no look-ups.
            let table = if const { F::CUBE && !F::SIMPLEX } {
                Lookup::new(&[], 0)
            } else {
                Lookup::column(zero.isa, values, block.vertices, block.count, buffer)
            };
            for (vector, sum) in sums.iter_mut().enumerate() {
                let rows = Rows::<I, W, F> {
                    form: PhantomData,
                    zero,
                    block,
                    term,
                    values,
                    table,
                    calibrated,
                    vectors,
                    vector,
                };
                let parts = interpolate(&rows, block, interpolation).to_parts();
                for (sum, part) in sum.iter_mut().zip(parts).take(Vector::<I, W>::PARTS) {
                    *sum = *sum + part;
                }
            }
        }
    }
}

/// One term of a block, for one vector of a tile's rows.
struct Rows<'a, I: Isa, W, F> {
    form: PhantomData<F>,
    zero: Vector<I, W>,
    block: &'a Block<'a>,
    term: usize,
    /// From the term's first vertex on.
    values: &'a [u8],
    table: Lookup<'a, I, W>,
    calibrated: &'a [I::Register],
    vectors: usize,
    vector: usize,
}

impl<I: Isa, W: Word, F: Form> Lattice<Vector<I, W>> for Rows<'_, I, W, F> {
    type Form = F;

    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, W> {
        let index = self.block.calibrator(self.term, axis) * self.vectors + self.vector;
        self.calibrated.get(index).map_or(self.zero, |&register| self.zero.with(register))
    }

    #[inline(always)]
    fn pitch(&self) -> usize {
        if F::CUBE { self.block.count * W::BYTES } else { 1 }
    }

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Vector<I, W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Vector<I, W>; N] {
        let mut corners = [cell; N];
        if F::CUBE {
            for (corner, bytes) in
                corners.iter_mut().zip(face.read(self.values, offset * self.pitch()))
            {
                *corner = cell.splat(W::from_le(bytes));
            }
        } else {
            for (corner, &further) in corners.iter_mut().zip(face.offsets()) {
                *corner = self.table.get(cell + cell.splat((offset + further) as i32));
            }
        }
        corners
    }

    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, steps: usize) -> Vector<I, W> {
        let (rank, Block { vertices, count, .. }) = (F::rank(self.block), *self.block);
        if F::CUBE && (steps == 0 || steps == rank) {
            let vertex = if steps == 0 { 0 } else { vertices - 1 };
            return index.splat(Scalar::<W>::read(self.values, vertex * count).0);
        }
        self.table.get(index)
    }
}
