//! Where the lattices lie: those with code of their own, and the rest.

use itertools::Itertools;
use monolattice::format::Precision;
use serde::Serialize;

use crate::cost::outline::{self, Outline, Stack};
use crate::file::StoredTerm;

#[derive(Serialize)]
pub struct AxisPlace {
    pub calibrator: usize,
    pub size: usize,
    /// The low bits of the calibrator's output, which say how far across a cell it lies.
    pub bits: usize,
    pub stride: usize,
    /// Whether a cohort may take its last vertex as the start of one more cell.
    pub overshoots: bool,
}

/// Where some lattices begin in each array.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Start {
    lattice: usize,
    axis: usize,
    reader: usize,
    vertex: usize,
}

/// Lattices of one shape and with equally many readers, whose code has constant sizes.
#[derive(Serialize)]
pub struct Cohort {
    start: Start,
    count: usize,
    readers: usize,
    vertices: usize,
    /// Those of its first lattice.
    pub axes: Vec<AxisPlace>,
}

/// The lattices that are left to a loop for any shape.
#[derive(Serialize)]
pub struct Rest {
    start: Start,
    most_axes: usize,
    are_cubes: bool,
}

impl Start {
    fn after(self, stack: &Stack) -> Self {
        let (sizes, readers) = (stack.sizes(), stack.readers.len());
        Self {
            lattice: self.lattice + 1,
            axis: self.axis + sizes.len(),
            reader: self.reader + readers,
            vertex: self.vertex + readers * sizes.iter().product::<usize>(),
        }
    }
}

/// The cohorts, the rest, and how far beyond all their vertices a cohort may read.
pub fn place(outline: &Outline) -> (Vec<Cohort>, Option<Rest>, usize) {
    let (mut cohorts, mut start, mut furthest) = (Vec::new(), Start::default(), 0);
    for stacks in &outline.cohorts {
        let readers = &stacks[0].readers;
        let axes = place_axes(readers[0].1, outline.settings.precision).collect_vec();
        let beyond: usize = axes.iter().filter(|it| it.overshoots).map(|it| it.stride).sum();
        let vertices = stacks[0].sizes().iter().product();
        cohorts.push(Cohort { start, count: stacks.len(), readers: readers.len(), vertices, axes });
        start = stacks.iter().fold(start, Start::after);
        furthest = furthest.max(start.vertex + beyond);
    }
    let shapes = outline.rest.iter().map(Stack::sizes);
    let are_cubes = shapes.clone().flatten().all(|&size| size == 2);
    let rest = shapes.map(<[_]>::len).max().map(|most_axes| Rest { start, most_axes, are_cubes });
    let end = outline.rest.iter().fold(start, Start::after);
    (cohorts, rest, furthest.saturating_sub(end.vertex))
}

pub fn place_axes(term: &StoredTerm, precision: Precision) -> impl Iterator<Item = AxisPlace> {
    term.calibrators.iter().zip(&term.sizes).scan(1, move |next, (&calibrator, &size)| {
        let stride = std::mem::replace(next, *next * size);
        let (bits, overshoots) =
            (precision.cell_bits(size) as usize, outline::overshoots(size, stride));
        Some(AxisPlace { calibrator, size, bits, stride, overshoots })
    })
}
