//! Sums the terms of a tile of rows, term by term.

use core::marker::PhantomData;

use super::calibrate::Sources;
use crate::format::{Block, Blocks, Interpolation};
use crate::invariant::broken;
use crate::lanes::{CopiedLookup, Face, Isa, Lanes, Matrix, Vector, Word};
use crate::lattice::{Form, Lattice, MAX_KNOWN_AXES, Vertices, interpolate};
use crate::limits::MAX_AXES;
use crate::model::Contents;
use crate::simd::form::{WithForm, restate};
use crate::simd::plan::{Shape, Widths, needs_wide_lanes};
use crate::simd::wide;

/// Half the vertices of the largest multilinear cube that has a form of its own.
const MOST_EDGES: usize = 32;

/// The outputs of the calibrators for a tile.
pub(super) struct Inputs<'a, I: Isa> {
    pub sources: &'a Sources<'a>,
    pub strips: &'a [I::Register],
    /// A strip for each axis of a term.
    pub spare: &'a mut [I::Register],
}

/// For each axis of a term, its calibrator's strip.
type AxisStrips<'a, I> = [&'a [<I as Isa>::Register]; MAX_AXES];

impl<I: Isa> Inputs<'_, I> {
    #[inline(always)]
    fn of_term<W: Word>(
        &mut self,
        isa: I,
        (block, term): (&Block, usize),
        vectors: usize,
        buffer: &mut [u8],
    ) -> Option<AxisStrips<'_, I>> {
        let (mut axes, mut spare): (AxisStrips<I>, _) = ([&[]; _], &mut *self.spare);
        for (axis, strip) in axes.iter_mut().enumerate().take(block.axis_count.max(1)) {
            let (calibrator, spare) =
                (block.calibrator(term, axis), spare.split_off_mut(..vectors)?);
            *strip = self
                .sources
                .get::<I, W>(isa, calibrator, self.strips, spare, buffer)?
                .get(..vectors)?;
        }
        Some(axes)
    }
}

/// Adds every term to `sums`, which has the parts of each vector as [`Vector::to_parts`] does.
#[inline(always)]
pub(super) fn add<I: Isa, W: Word>(
    isa: I,
    contents: &Contents,
    inputs: &mut Inputs<I>,
    buffer: &mut [u8],
    sums: &mut [I::Register],
) -> Option<()> {
    for block in Blocks(contents.blocks, W::PRECISION) {
        let add = AddBlock::<I, W> { isa, block, inputs, buffer, sums, word: PhantomData };
        if const { W::BYTES == 2 }
            && needs_wide_lanes(Widths::of::<I, W>(), &block, contents.interpolation)
        {
            isa.run(
                #[inline(always)]
                || add.run_wide(contents.interpolation),
            )?;
        } else {
            add.with_form_of(Shape::of(&block, contents.interpolation))?;
        }
    }
    Some(())
}

struct AddBlock<'a, 'b, I: Isa, W> {
    isa: I,
    block: Block<'a>,
    inputs: &'a mut Inputs<'b, I>,
    buffer: &'a mut [u8],
    sums: &'a mut [I::Register],
    word: PhantomData<W>,
}

impl<I: Isa, W: Word> WithForm for AddBlock<'_, '_, I, W> {
    type Word = W;
    type Result = Option<()>;

    #[inline(always)]
    fn with<F: Form>(self) -> Option<()> {
        self.isa.run(
            #[inline(always)]
            || self.run::<F>(),
        )
    }
}

impl<I: Isa, W: Word> AddBlock<'_, '_, I, W> {
    #[inline(always)]
    fn run<F: Form>(self) -> Option<()> {
        let Self { isa, block, inputs, buffer, sums, .. } = self;
        let (block, parts) = (&restate::<F>(block)?, Vector::<I, W>::PARTS);
        let mut edges = [[Vector::<I, W>::filled(isa, 0); 2]; MOST_EDGES];
        for term in 0..block.count {
            let vectors = sums.len() / parts;
            let axes = inputs.of_term::<W>(isa, (block, term), vectors, buffer)?;
            let values = block.values.get(term * W::BYTES..)?;
            let vertices = Matrix::new(values, block.vertices, block.count * W::BYTES)?;
            // Every row reads every vertex of a multilinear cube, so that needs no look-ups.
            let entries = if const { F::CUBE && !F::SIMPLEX } { 0 } else { block.vertices };
            let lookups = if TermOfRows::<I, W, F>::is_halved() {
                CopiedLookup::by_parity(isa, values, entries, block.count, buffer)?
            } else {
                [CopiedLookup::new(isa, values, entries, block.count, buffer)?; 2]
            };
            if const { TermOfRows::<I, W, F>::SPLATS } {
                let half = block.vertices / 2;
                for (vertex, [low, drop]) in edges.iter_mut().enumerate().take(half) {
                    *low = low.splat(W::from_le(vertices.row(vertex)));
                    *drop = *low - low.splat(W::from_le(vertices.row(half + vertex)));
                }
            }
            for (vector, sum) in sums.chunks_exact_mut(parts).enumerate() {
                let mut positions = [Vector::filled(isa, 0); MAX_KNOWN_AXES];
                if const { F::AXES.is_some() } {
                    for (position, strip) in
                        positions.iter_mut().zip(&axes).take(block.axis_count.max(1))
                    {
                        position.register = *strip.get(..vectors)?.get(vector)?;
                    }
                }
                let rows = TermOfRows::<I, W, F> {
                    isa,
                    block,
                    axes: &axes,
                    vector,
                    vertices,
                    edges: &edges,
                    positions,
                    lookups,
                    form: PhantomData,
                };
                for (sum, part) in sum.iter_mut().zip(interpolate(&rows, block, F::RULE).to_parts())
                {
                    *sum = (part.with(*sum) + part).register;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn run_wide(self, interpolation: Interpolation) -> Option<()> {
        let Self { isa, block, inputs, buffer, sums, .. } = self;
        for term in 0..block.count {
            let axes = inputs.of_term::<W>(isa, (&block, term), sums.len() / 2, buffer)?;
            for (part, sum) in sums.iter_mut().enumerate() {
                let value = wide::value(
                    &block,
                    interpolation,
                    Vector::filled(isa, term as i32),
                    #[inline(always)]
                    |axis| {
                        let [low, high] = position::<I, W>(isa, &axes, axis, part / 2).to_parts();
                        if part % 2 == 0 { low } else { high }
                    },
                );
                *sum = (value.with(*sum) + value).register;
            }
        }
        Some(())
    }
}

#[inline(always)]
fn position<I: Isa, W: Word>(
    isa: I,
    axes: &AxisStrips<I>,
    axis: usize,
    vector: usize,
) -> Vector<I, W> {
    let zero = Vector::filled(isa, 0);
    let Some(&register) = axes.get(axis).and_then(|strip| strip.get(vector)) else {
        return broken(zero);
    };
    zero.with(register)
}

/// One term, for one vector of a tile's rows.
struct TermOfRows<'a, I: Isa, W: Word, F> {
    isa: I,
    block: &'a Block<'a>,
    axes: &'a AxisStrips<'a, I>,
    vector: usize,
    vertices: Matrix<'a>,
    /// For a known number of axes, fetched beforehand.
    positions: [Vector<I, W>; MAX_KNOWN_AXES],
    /// Along the axis that is blended first: each edge's first vertex, and the drop to its second.
    edges: &'a [[Vector<I, W>; 2]; MOST_EDGES],
    /// The vertices at even and at odd steps from the first. Unless halved, each is the whole array.
    lookups: [CopiedLookup<'a, I, W>; 2],
    form: PhantomData<F>,
}

impl<I: Isa, W: Word, F: Form> TermOfRows<'_, I, W, F> {
    /// Whether the term's vertices are spread across the lanes once, rather than for each vector.
    const SPLATS: bool = F::CUBE && F::MULTILINEAR && F::AXES.is_some();

    /// Whether a simplex walk looks its vertices up in two arrays of half the size.
    #[inline(always)]
    fn is_halved() -> bool {
        let vertices = const {
            match F::AXES {
                Some(axis_count) if F::CUBE && F::SIMPLEX => 1 << axis_count,
                _ => 0,
            }
        };
        vertices * W::BYTES > size_of::<I::Window>()
            && CopiedLookup::<I, W>::is_copied(vertices / 2)
    }
}

impl<I: Isa, W: Word, F: Form> Lattice<Vector<I, W>> for TermOfRows<'_, I, W, F> {
    #[inline(always)]
    fn position(&self, axis: usize) -> Vector<I, W> {
        match self.positions.get(axis) {
            Some(&position) if const { F::AXES.is_some() } => position,
            _ => position(self.isa, self.axes, axis, self.vector),
        }
    }
}

impl<I: Isa, W: Word, F: Form> Vertices<Vector<I, W>> for TermOfRows<'_, I, W, F> {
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
                let (vertex, half) = (offset + further, (self.block.vertices / 2).max(1));
                let Some(&[low, drop]) = self.edges.get(vertex % half) else {
                    return broken([cell; N]);
                };
                // The blend subtracts this from `low` again, which cancels.
                *corner = if vertex < half { low } else { low - drop };
            }
            return corners;
        }
        if F::CUBE {
            let Some(words) = self.vertices.face::<_, N>(offset, face) else {
                return broken(corners);
            };
            for (corner, bytes) in corners.iter_mut().zip(words) {
                *corner = cell.splat(W::from_le(bytes));
            }
            return corners;
        }
        for (corner, &further) in corners.iter_mut().zip(face.offsets()) {
            *corner = cell + cell.splat((offset + further) as i32);
        }
        self.lookups[0].get_each(corners, N)
    }

    #[inline(always)]
    fn vertex(&self, index: Vector<I, W>, steps: usize) -> Vector<I, W> {
        if F::CUBE && (steps == 0 || steps == self.block.axis_count) {
            let vertex = if steps == 0 { 0 } else { self.block.vertices - 1 };
            return index.splat(W::from_le(self.vertices.row(vertex)));
        }
        let [even, odd] = &self.lookups;
        let lookup =
            if const { F::CUBE && F::AXES.is_some() } && steps % 2 == 1 { odd } else { even };
        lookup.get(if Self::is_halved() { index >> 1 } else { index })
    }
}
