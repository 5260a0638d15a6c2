//! Made-up rows that lie among the real ones, for the teacher to label.

use rayon::prelude::*;

use crate::train::engine::Positions;
use crate::train::engine::lanes::{Buffer, Cpu, Kernel, LANES, Lanes};

use crate::train::random::Random;

/// The chance that a column comes from a row's neighbour.
const CROSSOVER: f32 = 0.3;
/// The most that one column adds to a squared distance, and what another category adds.
const LARGEST_GAP: f32 = 4.0;

/// The first `real` rows followed by `count` new ones, and the real row that each new one came from.
///
/// A row is crossed with the nearest of so many `candidates`.
pub fn extend(
    positions: &Positions,
    real: usize,
    count: usize,
    candidates: usize,
    random: &mut Random,
) -> (Positions, Vec<u32>) {
    const ROWS_PER_TASK: usize = 4096;
    let width = positions.grids.len();
    let scaled = standardise(positions, real);
    let mut cells = vec![0.0; (real + count) * width];
    let (old, new) = cells.split_at_mut(real * width);
    old.copy_from_slice(&positions.cells[..real * width]);
    let mut sources = vec![0; count];
    let seeds: Vec<u64> = (0..count.div_ceil(ROWS_PER_TASK)).map(|_| random.seed()).collect();
    let tasks =
        new.par_chunks_mut(ROWS_PER_TASK * width).zip(sources.par_chunks_mut(ROWS_PER_TASK));
    tasks.zip(seeds).for_each(|((rows, sources), seed)| {
        let mut random = Random::new(seed);
        for (row, source) in rows.chunks_mut(width).zip(sources) {
            let own = random.below(real);
            let other =
                Neighbour { scaled: &scaled, real, row: own, candidates, random: &mut random }
                    .dispatch();
            *source = own as u32;

            for (column, cell) in row.iter_mut().enumerate() {
                let parent = if random.unit() < CROSSOVER { other } else { own };
                *cell = old[parent * width + column];
            }
        }
    });
    (Positions { grids: positions.grids.clone(), cells }, sources)
}

/// The real rows in whole vectors, scaled so that every column counts alike.
fn standardise(positions: &Positions, real: usize) -> Buffer {
    let width = positions.grids.len().div_ceil(LANES);
    let mut scaled = Buffer::zeros(real * width);
    for (column, grid) in positions.grids.iter().enumerate() {
        let values = positions.column(column).take(real).map(f64::from);
        let mean = values.clone().sum::<f64>() / real as f64;
        let variance =
            values.clone().map(|value| (value - mean).powi(2)).sum::<f64>() / real as f64;
        let scale =
            if grid.is_numeric() { variance.max(1e-12).sqrt().recip() } else { LARGEST_GAP.into() };
        for (cell, value) in
            scaled.as_flattened_mut()[column..].iter_mut().step_by(width * LANES).zip(values)
        {
            *cell = (value * scale) as f32;
        }
    }
    scaled
}

struct Neighbour<'a> {
    scaled: &'a Buffer,
    real: usize,
    row: usize,
    candidates: usize,
    random: &'a mut Random,
}

impl Kernel for Neighbour<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> usize {
        let width = self.scaled.len() / self.real;
        let own = &self.scaled[self.row * width..][..width];
        let mut nearest = (f32::INFINITY, self.row);
        for _ in 0..self.candidates {
            let other = self.random.below(self.real);
            let mut distance = cpu.splat(0.0);
            for (own, other) in own.iter().zip(&self.scaled[other * width..]) {
                let gap = cpu.load(*own) - cpu.load(*other);
                distance = distance + (gap * gap).min(cpu.splat(LARGEST_GAP));
            }
            let distance = distance.sum();
            if distance < nearest.0 && other != self.row {
                nearest = (distance, other);
            }
        }
        nearest.1
    }
}
