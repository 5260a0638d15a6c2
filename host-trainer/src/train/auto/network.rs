//! A small neural network: the part of a teacher of classes that sees smooth borders at any angle.
//!
//! Lattices and trees read one feature at a time, and need many rows to learn a border that runs
//! across several. The network never reaches a model file.

use itertools::Itertools;
use rayon::prelude::*;

use crate::train::engine::lanes::{Buffer, Cpu, Kernel, LANES, Lanes, Vector};
use crate::train::engine::{Examples, FitGrid, Positions, Settings};
use crate::train::random::Random;
use crate::{Error, Result};

/// The rows of one step.
const BATCH: usize = 128;
/// The rows of a matrix that are multiplied at once.
const BLOCK: usize = 8;
/// The units of each hidden layer.
const WIDTH: usize = 64;
const DEPTH: usize = 2;
const RATE: f32 = 0.02;
/// How gently a unit turns from flat to rising.
const SOFTNESS: f32 = 0.25;
/// A number further from its mean than so many deviations counts as that far.
const REACH: f32 = 6.0;
/// The commonest categories get an input each: about so many in all, but a few of every feature.
const FLAGS: usize = 512;
const LEAST_FLAGS: usize = 4;

pub struct Network {
    columns: Vec<Column>,
    layers: Vec<Layer>,
    classes: usize,
}

/// How a grid's positions become inputs.
struct Column {
    /// The place of its standardised number, and its mean and deviation.
    number: Option<(usize, f32, f32)>,
    /// For each slot that stands outside the order, the place of its flag.
    flags: Vec<Option<usize>>,
}

/// The weights from each input to the units, and then the units' biases.
#[derive(Clone)]
struct Layer {
    weights: Buffer,
    inputs: usize,
    /// The vectors that the units fill.
    width: usize,
}

impl Column {
    fn of_each(positions: &Positions, rows: &[u32]) -> (Vec<Self>, usize) {
        let (mut places, most_flags) = (0.., LEAST_FLAGS.max(FLAGS / positions.grids.len()));
        let column = |(column, grid): (usize, &FitGrid)| {
            let cells = rows.iter().map(|&row| positions.row(row as usize)[column]);
            let (ordered, others): (Vec<_>, Vec<_>) = cells.partition(|&at| grid.is_ordered(at));
            let values = ordered.iter().map(|&at| f64::from(grid.value(at))).collect_vec();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let variance =
                values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / values.len() as f64;
            let deviation = variance.sqrt() as f32;
            let place = deviation.is_normal().then(|| places.next()).flatten();
            let slots = others.into_iter().map(|at| at as usize).sorted().dedup_with_count();
            let mut flags = vec![None; grid.slots()];
            for (_, slot) in slots.sorted().rev().take(most_flags) {
                flags[slot] = places.next();
            }
            Self { number: place.map(|place| (place, mean as f32, deviation)), flags }
        };
        (positions.grids.iter().enumerate().map(column).collect(), places.start)
    }

    fn encode(&self, grid: &FitGrid, position: f32, inputs: &mut [f32]) {
        if let Some(flag) = self.flags[position as usize] {
            inputs[flag] = 1.0;
        } else if let Some((place, mean, deviation)) =
            self.number.filter(|_| grid.is_ordered(position))
        {
            inputs[place] = ((grid.value(position) - mean) / deviation).clamp(-REACH, REACH);
        }
    }
}

impl Layer {
    fn new(inputs: usize, units: usize, random: &mut Random) -> Self {
        let width = units.div_ceil(LANES);
        let mut weights = Buffer::zeros((inputs + 1) * width);
        for own in weights.as_flattened_mut().chunks_mut(width * LANES).take(inputs) {
            own[..units].fill_with(|| random.normal() / (inputs as f32).sqrt());
        }
        Self { weights, inputs, width }
    }

    fn zeros(&self) -> Buffer {
        Buffer::zeros(self.weights.len())
    }
}

impl Network {
    /// `decay` is the precision of the normal prior on each weight.
    pub fn fit(examples: Examples, rows: &[u32], decay: f32, settings: &Settings) -> Result<Self> {
        let (mut random, classes) = (Random::new(settings.seed), examples.objective.outputs);
        let (columns, inputs) = Column::of_each(examples.positions, rows);
        let sizes = [inputs.max(1).next_multiple_of(BLOCK)]
            .into_iter()
            .chain(vec![WIDTH; DEPTH])
            .chain([classes]);
        let layer = |(inputs, units)| Layer::new(inputs, units, &mut random);
        let mut network =
            Self { columns, layers: sizes.tuple_windows().map(layer).collect(), classes };

        let (encoded, inputs) =
            (network.encode(examples.positions, rows), network.layers[0].inputs);
        let mut pass = Pass::new(&network);
        let mut moments =
            network.layers.iter().map(|each| [each.zeros(), each.zeros()]).collect_vec();
        let (mut order, mut batch) = (Vec::new(), [0; BATCH]);
        for step in 0..settings.steps {
            if settings.progress.is_cancelled() {
                return Err(Error::Interrupted);
            }
            for (row, own) in
                batch.iter_mut().zip(pass.values[0].as_flattened_mut().chunks_mut(inputs))
            {
                if order.is_empty() {
                    order.extend(0..rows.len());
                    random.shuffle(&mut order);
                }
                let index = order.pop().unwrap_or(0);
                own.copy_from_slice(&encoded[index * inputs..][..inputs]);
                *row = rows[index];
            }
            Forward { layers: &network.layers, pass: &mut pass }.dispatch();
            for (scores, &row) in pass.scores().zip(&batch) {
                examples.differentiate_classes(&mut scores[..classes], row);
            }
            let done = step as f32 / settings.steps as f32;
            let rate = RATE * (1.0 - done).min(20.0 * done + 0.01);
            let decay = decay * BATCH as f32 / rows.len() as f32;
            let (layers, moments) = (&mut network.layers[..], &mut moments[..]);
            Descend { layers, moments, pass: &mut pass, rate, decay }.dispatch();
        }
        Ok(network)
    }

    /// Each class's score, row after row.
    pub fn predict(&self, positions: &Positions, rows: &[u32]) -> Vec<f32> {
        let part = |rows: &[u32]| {
            let (mut pass, mut scores) = (Pass::new(self), Vec::new());
            for rows in rows.chunks(BATCH) {
                let encoded = self.encode(positions, rows);
                pass.values[0].as_flattened_mut()[..encoded.len()].copy_from_slice(&encoded);
                Forward { layers: &self.layers, pass: &mut pass }.dispatch();
                pass.scores().take(rows.len()).for_each(|own| scores.extend(&own[..self.classes]));
            }
            scores
        };
        rows.par_chunks(32 * BATCH).flat_map_iter(part).collect()
    }

    fn encode(&self, positions: &Positions, rows: &[u32]) -> Vec<f32> {
        let mut encoded = vec![0.0; rows.len() * self.layers[0].inputs];
        for (inputs, &row) in encoded.chunks_mut(self.layers[0].inputs).zip(rows) {
            let cells = positions.grids.iter().zip(positions.row(row as usize));
            for (column, (grid, &position)) in self.columns.iter().zip(cells) {
                column.encode(grid, position, inputs);
            }
        }
        encoded
    }
}

/// The working memory for one batch, row after row.
struct Pass {
    /// What each layer reads, and then the scores. Going back, each gives way to the loss's slope in it.
    values: Vec<Buffer>,
    /// The slope of each hidden unit.
    slopes: Vec<Buffer>,
    scratch: Buffer,
    gradient: Buffer,
}

impl Pass {
    fn new(Network { layers, .. }: &Network) -> Self {
        let outputs = layers.iter().map(|layer| Buffer::zeros(BATCH * layer.width));
        let largest = layers.iter().map(|layer| layer.weights.len()).max().unwrap_or(0);
        Self {
            values: [Buffer::zeros(BATCH / LANES * layers[0].inputs)]
                .into_iter()
                .chain(outputs.clone())
                .collect(),
            slopes: outputs.collect(),
            scratch: Buffer::zeros(largest),
            gradient: Buffer::zeros(largest),
        }
    }

    fn scores(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let last = self.values.len() - 1;
        let scores = self.values[last].as_flattened_mut();
        scores.chunks_mut(scores.len() / BATCH)
    }
}

/// Writes the product of two matrices. The entries of `left` lie `strides` apart, down and across,
/// and each row of the others fills `width` vectors.
#[inline(always)]
fn multiply<C: Cpu>(
    cpu: C,
    (left, [down, across]): (&[f32], [usize; 2]),
    right: &[Vector],
    width: usize,
    product: &mut [Vector],
) {
    for (block, product) in product.chunks_exact_mut(BLOCK * width).enumerate() {
        let length = (right.len() / width - 1) * across + 1;
        let rows: [&[f32]; BLOCK] =
            std::array::from_fn(|row| &left[(block * BLOCK + row) * down..][..length]);
        for vector in 0..width {
            let (mut sums, mut place, mut index) = ([cpu.splat(0.0); BLOCK], 0, vector);
            while place < length {
                let factor = cpu.load(right[index]);
                for row in 0..BLOCK {
                    sums[row] = cpu.splat(rows[row][place]).mul_add(factor, sums[row]);
                }
                (place, index) = (place + across, index + width);
            }
            for row in 0..BLOCK {
                product[row * width + vector] = sums[row].vector();
            }
        }
    }
}

struct Forward<'a> {
    layers: &'a [Layer],
    pass: &'a mut Pass,
}

impl Kernel for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let (half, softness) = (cpu.splat(0.5), cpu.splat(SOFTNESS));
        for (index, &Layer { ref weights, inputs, width }) in self.layers.iter().enumerate() {
            let (before, after) = self.pass.values.split_at_mut(index + 1);
            let (weights, biases) = weights.split_at(inputs * width);
            multiply(
                cpu,
                (before[index].as_flattened(), [inputs, 1]),
                weights,
                width,
                &mut after[0],
            );
            let units = after[0].iter_mut().zip(self.pass.slopes[index].iter_mut());
            for ((value, slope), bias) in units.zip(biases.iter().cycle()) {
                let mut output = cpu.load(*value) + cpu.load(*bias);
                if index + 1 < self.layers.len() {
                    let root = output.mul_add(output, softness).sqrt();
                    output = (output + root) * half;
                    *slope = (output / root).vector();
                }
                *value = output.vector();
            }
        }
    }
}

/// One step of Adam, given the slope of the loss in place of the scores.
struct Descend<'a> {
    layers: &'a mut [Layer],
    /// For each layer, the running means of the gradient and of its square.
    moments: &'a mut [[Buffer; 2]],
    pass: &'a mut Pass,
    rate: f32,
    decay: f32,
}

impl Kernel for Descend<'_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Pass { values, slopes, scratch, gradient } = self.pass;
        for (index, (layer, [means, squares])) in
            self.layers.iter_mut().zip(self.moments).enumerate().rev()
        {
            let (inputs, width) = (layer.inputs, layer.width);
            let (before, after) = values.split_at_mut(index + 1);
            let (own, pulls) = (&mut before[index], &after[0]);
            let (for_weights, for_biases) =
                gradient[..layer.weights.len()].split_at_mut(inputs * width);
            multiply(cpu, (own.as_flattened(), [1, inputs]), pulls, width, for_weights);
            for (slope, weight) in for_weights.iter_mut().zip(layer.weights.iter()) {
                *slope =
                    cpu.load(*weight).mul_add(cpu.splat(self.decay), cpu.load(*slope)).vector();
            }
            add_rows(cpu, pulls, for_biases);
            if index > 0 {
                let (units, turned) = (width * LANES, &mut scratch[..inputs * width]);
                for (input, weights) in
                    layer.weights.as_flattened().chunks(units).take(inputs).enumerate()
                {
                    let column = turned.as_flattened_mut()[input..].iter_mut().step_by(inputs);
                    column.zip(weights).for_each(|(to, from)| *to = *from);
                }
                multiply(cpu, (pulls.as_flattened(), [units, 1]), turned, inputs / LANES, own);
                for (pull, slope) in own.iter_mut().zip(slopes[index - 1].iter()) {
                    *pull = (cpu.load(*pull) * cpu.load(*slope)).vector();
                }
            }
            let moments = means.iter_mut().zip(squares.iter_mut());
            for ((weight, slope), (mean, square)) in
                layer.weights.iter_mut().zip(gradient.iter()).zip(moments)
            {
                // The small terms keep an idle unit's numbers normal.
                let slope = cpu.load(*slope) + cpu.splat(1e-9);
                let new_mean = (slope - cpu.load(*mean)).mul_add(cpu.splat(0.1), cpu.load(*mean));
                let new_square = slope
                    .mul_add(slope, cpu.splat(1e-6) - cpu.load(*square))
                    .mul_add(cpu.splat(0.01), cpu.load(*square));
                (*mean, *square) = (new_mean.vector(), new_square.vector());
                *weight = (cpu.load(*weight) - cpu.splat(self.rate) * new_mean / new_square.sqrt())
                    .vector();
            }
        }
    }
}

/// Writes the sum of a matrix's rows.
#[inline(always)]
fn add_rows<C: Cpu>(cpu: C, matrix: &[Vector], sums: &mut [Vector]) {
    sums.fill([0.0; LANES]);
    for row in matrix.chunks_exact(sums.len()) {
        for (sum, entry) in sums.iter_mut().zip(row) {
            *sum = (cpu.load(*sum) + cpu.load(*entry)).vector();
        }
    }
}
