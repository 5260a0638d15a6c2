//! Sums the terms of a tile of rows, term by term.

use core::marker::PhantomData;

use crate::format::{Block, Blocks};
use crate::lanes::{Face, Isa, Lanes, Lookup, Matrix, Vector, Word};
use crate::lattice::{Form, Lattice, Vertices, interpolate};
use crate::limits::MAX_AXES;
use crate::model::Tables;
use crate::simd::form::{WithForm, restate};

/// The vertices of the largest multilinear cube that has a form of its own.
const MOST_SPLATS: usize = 64;

/// Adds every term to `sums`, given the output of every calibrator.
#[inline(always)]
pub(super) fn add<I: Isa, W: Word>(
    isa: I,
    tables: &Tables,
    calibrated: &[I::Register],
    buffer: &mut [u8],
    sums: &mut [[Vector<I, i32>; 2]],
) -> Option<()> {
    for block in Blocks(tables.blocks, W::PRECISION) {
        Add::<I, W> { isa, block, calibrated, buffer, sums, word: PhantomData }
            .with_form_of(&block, tables.interpolation)?;
    }
    Some(())
}

struct Add<'a, I: Isa, W> {
    isa: I,
    block: Block<'a>,
    calibrated: &'a [I::Register],
    buffer: &'a mut [u8],
    sums: &'a mut [[Vector<I, i32>; 2]],
    word: PhantomData<W>,
}

impl<I: Isa, W: Word> WithForm for Add<'_, I, W> {
    type Result = Option<()>;

    #[inline(always)]
    fn with<F: Form>(self) -> Option<()> {
        self.isa.run(
            #[inline(always)]
            || self.run::<F>(),
        )
    }
}

impl<I: Isa, W: Word> Add<'_, I, W> {
    #[inline(always)]
    fn run<F: Form>(self) -> Option<()> {
        let Self { isa, block, calibrated, buffer, sums, .. } = self;
        let block = &restate::<F>(block)?;
        let vectors = sums.len();
        let mut inputs = [calibrated.get(..vectors)?; MAX_AXES];
        let mut splats = [Vector::<I, W>::filled(isa, 0); MOST_SPLATS];
        for term in 0..block.count {
            for (axis, input) in inputs.iter_mut().enumerate().take(block.rank.max(1)) {
                *input =
                    calibrated.get(block.calibrator(term, axis) * vectors..)?.get(..vectors)?;
            }
            let values = block.values.get(term * W::BYTES..)?;
            let vertices = Matrix::new(values, block.vertices, block.count * W::BYTES)?;
            // Every row reads every vertex of a multilinear cube, so that needs no look-ups.
            let table = if const { F::CUBE && !F::SIMPLEX } {
                Lookup::new(&[], 0)
            } else {
                Lookup::column(isa, values, block.vertices, block.count, buffer)?
            };
            if const { Rows::<I, W, F>::SPLATS } {
                for (vertex, splat) in splats.iter_mut().enumerate().take(block.vertices) {
                    *splat = splat.splat(W::from_le(vertices.row(vertex)));
                }
            }
            for (vector, sum) in sums.iter_mut().enumerate() {
                let rows = Rows::<I, W, F> {
                    isa,
                    block,
                    inputs: &inputs,
                    vector,
                    vertices,
                    splats: &splats,
                    table,
                    form: PhantomData,
                };
                let parts = interpolate(&rows, block, F::RULE).to_parts();
                for (sum, part) in sum.iter_mut().zip(parts).take(Vector::<I, W>::PARTS) {
                    *sum = *sum + part;
                }
            }
        }
        Some(())
    }
}

/// One term, for one vector of a tile's rows.
struct Rows<'a, I: Isa, W: Word, F> {
    isa: I,
    block: &'a Block<'a>,
    /// For each axis, its calibrator's outputs for the tile.
    inputs: &'a [&'a [I::Register]; MAX_AXES],
    vector: usize,
    vertices: Matrix<'a>,
    splats: &'a [Vector<I, W>; MOST_SPLATS],
    table: Lookup<'a, I, W>,
    form: PhantomData<F>,
}

impl<I: Isa, W: Word, F: Form> Rows<'_, I, W, F> {
    /// Whether the term's vertices are spread across the lanes once, rather than for each vector.
    const SPLATS: bool = F::CUBE && F::MULTILINEAR && F::RANK.is_some();
}

impl<I: Isa, W: Word, F: Form> Lattice<Vector<I, W>> for Rows<'_, I, W, F> {
    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, W> {
        let register = self.inputs.get(axis).and_then(|input| input.get(self.vector));
        register.map_or(Vector::filled(self.isa, 0), |&register| Vector::new(self.isa, register))
    }
}

impl<I: Isa, W: Word, F: Form> Vertices<Vector<I, W>> for Rows<'_, I, W, F> {
    type Form = F;

    #[inline(always)]
    fn corners<const N: usize>(
        &self,
        cell: Vector<I, W>,
        offset: usize,
        face: &Face<N>,
    ) -> [Vector<I, W>; N] {
        let mut corners = [cell; N];
        if Self::SPLATS {
            for (corner, &further) in corners.iter_mut().zip(face.offsets()) {
                *corner = self.splats.get(offset + further).copied().unwrap_or(cell);
            }
            return corners;
        }
        if F::CUBE {
            let Some(words) = self.vertices.face::<_, N>(offset, face) else { return corners };
            for (corner, bytes) in corners.iter_mut().zip(words) {
                *corner = cell.splat(W::from_le(bytes));
            }
            return corners;
        }
        for (corner, &further) in corners.iter_mut().zip(face.offsets()) {
            *corner = cell + cell.splat((offset + further) as i32);
        }
        self.table.get_each(corners, N)
    }

    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, steps: usize) -> Vector<I, W> {
        if F::CUBE && (steps == 0 || steps == self.block.rank) {
            let vertex = if steps == 0 { 0 } else { self.block.vertices - 1 };
            return index.splat(W::from_le(self.vertices.row(vertex)));
        }
        self.table.get(index)
    }
}
