//! The scores of a chunk of rows, and the gradient of their loss.

use super::cube::{self, Cube};
use super::lanes::{Buffer, Cpu, Kernel, LANES, Lanes, Vector, transpose};
use super::mesh::{self, Mesh};
use super::packing::{Evaluator, Packing};
use super::positions::Positions;
use super::simplex::{Edges, Simplex};
use crate::train::random::Random;

pub const VECTORS: usize = 8;
/// The rows of one pass.
pub const CHUNK: usize = VECTORS * LANES;

/// One number for each row of a chunk.
pub type Strip = [Vector; VECTORS];
/// The same, row by row.
pub type Scores = [f32; CHUNK];

/// Random disturbances that keep a fit from leaning on any one term.
///
/// Each use reads a chunk's worth from a random place in a fixed pool.
pub struct Noise {
    /// What each lattice is multiplied by: zero, or enough to make up for the zeros.
    keep: Vec<f32>,
    /// What is added to the calibrators that lattices read; empty for nothing.
    jitter: Vec<f32>,
}

impl Noise {
    pub fn new(dropout: f32, deviation: f32, random: &mut Random) -> Self {
        const POOL: usize = 2048;
        let mut keep = vec![1.0 / (1.0 - dropout); if dropout > 0.0 { POOL } else { CHUNK }];
        let dropped = (dropout * keep.len() as f32).round() as usize;
        keep[..dropped].fill(0.0);
        random.shuffle(&mut keep);
        let pairs = if deviation > 0.0 { POOL / 2 } else { 0 };
        let draws = (0..pairs).map(|_| deviation * random.normal());
        let mut jitter: Vec<f32> = draws.flat_map(|draw| [draw, -draw]).collect();
        random.shuffle(&mut jitter);
        Self { keep, jitter }
    }

    pub fn none() -> Self {
        Self { keep: vec![1.0; CHUNK], jitter: Vec::new() }
    }
}

#[inline(always)]
fn strip_at(pool: &[f32], start: usize) -> &Strip {
    pool[start..].as_chunks().0.first_chunk().expect("a start leaves room for a chunk")
}

#[inline(always)]
fn strips(buffer: &mut Buffer) -> &mut [Strip] {
    buffer.as_chunks_mut().0
}

/// A model's working memory for one chunk.
pub struct Pass<'a> {
    packing: &'a Packing,
    positions: &'a Positions,
    noise: &'a Noise,
    random: Random,
    /// Each row's slot and fraction on each grid, `[row][column]`.
    slots: Vec<u32>,
    fractions: Vec<f32>,
    /// Each calibrator's output.
    inputs: Buffer,
    /// The slope of the raw score in each calibrator's output.
    slopes: Buffer,
    /// Each lattice's output.
    terms: Buffer,
    /// Where each lattice's dropout starts in the pool.
    keep_starts: Vec<usize>,
    /// Each output's raw score.
    raw: Buffer,
    scratch: Buffer,
    walk: Vec<Edges>,
}

impl<'a> Pass<'a> {
    pub fn new(
        packing: &'a Packing,
        positions: &'a Positions,
        noise: &'a Noise,
        random: Random,
    ) -> Self {
        let scratch = packing.lattices.iter().map(|lattice| match lattice.evaluator {
            Evaluator::Cube => cube::scratch_vectors(lattice.sizes.len()),
            Evaluator::Mesh => mesh::scratch_vectors(lattice.sizes.len()),
            Evaluator::Simplex => 0,
        });
        Self {
            packing,
            positions,
            noise,
            random,
            slots: vec![0; CHUNK * positions.grids.len()],
            fractions: vec![0.0; CHUNK * positions.grids.len()],
            inputs: Buffer::zeros(VECTORS * packing.linear.len()),
            slopes: Buffer::zeros(VECTORS * packing.linear.len()),
            terms: Buffer::zeros(VECTORS * packing.lattices.len()),
            keep_starts: vec![0; packing.lattices.len()],
            raw: Buffer::zeros(VECTORS * packing.outputs.len()),
            scratch: Buffer::zeros(scratch.fold(LANES * packing.bundles.len(), usize::max)),
            walk: Vec::new(),
        }
    }

    /// Writes each output's scores of up to [`CHUNK`] rows, before the link.
    pub fn forward(&mut self, parameters: &[Vector], rows: &[u32], scores: &mut [Scores]) {
        Forward { pass: self, parameters, rows }.dispatch();
        scores.as_flattened_mut().copy_from_slice(self.raw.as_flattened());
        if !self.packing.curve.is_empty() {
            let outputs = &parameters[self.packing.head.clone()].as_flattened()[1..];
            for score in &mut scores[0] {
                let (knot, t) = segment(&self.packing.curve, *score);
                *score = outputs[knot] + t * (outputs[knot + 1] - outputs[knot]);
            }
        }
    }

    /// Adds to `gradient`, given the slope of the loss in each score of the last forward pass.
    pub fn backward(
        &mut self,
        parameters: &[Vector],
        pulls: &mut [Scores],
        gradient: &mut [Vector],
    ) {
        let knots = &self.packing.curve;
        let head = gradient[self.packing.head.clone()].as_flattened_mut();
        if !knots.is_empty() {
            let outputs = &parameters[self.packing.head.clone()].as_flattened()[1..];
            for (pull, &raw) in pulls[0].iter_mut().zip(self.raw.as_flattened()) {
                let (knot, t) = segment(knots, raw);
                head[1 + knot] += *pull * (1.0 - t);
                head[2 + knot] += *pull * t;
                // Past its ends the curve is flat; only a pull back inside is passed on.
                let is_outward = (raw - raw.clamp(knots[0], knots[knots.len() - 1])) * *pull < 0.0;
                let slope = (outputs[knot + 1] - outputs[knot]) / (knots[knot + 1] - knots[knot]);
                *pull *= if is_outward { 0.0 } else { slope };
            }
        }
        head.iter_mut().zip(&*pulls).for_each(|(bias, pull)| *bias += pull.iter().sum::<f32>());
        Backward { pass: self, pulls: bytemuck::cast_slice(pulls), gradient }.dispatch();
    }

    /// A lattice's output in the last forward pass.
    pub fn term(&self, lattice: usize) -> &[f32] {
        self.terms[lattice * VECTORS..][..VECTORS].as_flattened()
    }

    /// A calibrator's output in the last forward pass, and the raw score's slope in it.
    pub fn calibrator(&self, calibrator: usize) -> [&[f32]; 2] {
        [&self.inputs, &self.slopes]
            .map(|all| all[calibrator * VECTORS..][..VECTORS].as_flattened())
    }

    #[inline(always)]
    fn gather(&mut self, rows: &[u32]) {
        let width = self.positions.grids.len();
        for (index, &row) in rows.iter().enumerate() {
            self.fractions[index * width..][..width]
                .copy_from_slice(self.positions.row(row as usize));
        }
        for (slot, position) in self.slots.iter_mut().zip(&mut self.fractions) {
            // Adding 2²³ leaves a whole number in the low bits; unlike a cast, it vectorises.
            const SHIFT: f32 = (1 << 23) as f32;
            let whole = position.floor();
            *slot = (whole + SHIFT).to_bits() - SHIFT.to_bits();
            *position -= whole;
        }
    }

    #[inline(always)]
    fn calibrate<C: Cpu>(&mut self, cpu: C, parameters: &[Vector]) {
        let width = self.positions.grids.len();
        let inputs = strips(&mut self.inputs);
        for bundle in &self.packing.bundles {
            let table = &parameters[bundle.vectors.start..=bundle.vectors.end];
            #[expect(clippy::needless_range_loop, reason = "it indexes the inner arrays")]
            for vector in 0..VECTORS {
                let mut outputs = [cpu.splat(0.0); LANES];
                let mut cell = vector * LANES * width + bundle.column;
                for output in &mut outputs {
                    let slot = self.slots[cell] as usize;
                    let (high, low) = (cpu.load(table[slot + 1]), cpu.load(table[slot]));
                    *output = (high - low).mul_add(cpu.splat(self.fractions[cell]), low);
                    cell += width;
                }
                let outputs = transpose(outputs);
                for (lane, output) in outputs.iter().enumerate() {
                    if let Some(&calibrator) = bundle.calibrators.get(lane) {
                        inputs[calibrator][vector] = output.vector();
                    }
                }
            }
        }
        for &[copy, original] in &self.packing.copies {
            #[expect(clippy::needless_range_loop, reason = "it indexes the inner arrays")]
            for vector in 0..VECTORS {
                inputs[copy][vector] = cpu.load(inputs[original][vector]).vector();
            }
        }
    }

    /// Starts a raw score and its slopes from the additive terms, and disturbs the other inputs.
    #[inline(always)]
    fn add_linear_terms<C: Cpu>(&mut self, cpu: C, output: usize, bias: f32) {
        let (jitter, own) = (&self.noise.jitter, &self.packing.outputs[output]);
        let mut raw = [cpu.splat(bias); VECTORS];
        let calibrators = strips(&mut self.inputs)[own.clone()].iter_mut();
        let calibrators = calibrators.zip(&mut strips(&mut self.slopes)[own.clone()]);
        for ((input, slope), &weight) in calibrators.zip(&self.packing.linear[own.clone()]) {
            *slope = [cpu.splat(weight).vector(); VECTORS];
            if weight != 0.0 {
                for vector in 0..VECTORS {
                    raw[vector] = cpu.load(input[vector]).mul_add(cpu.splat(weight), raw[vector]);
                }
            } else if !jitter.is_empty() {
                let jitter = strip_at(jitter, self.random.below(jitter.len() - CHUNK + 1));
                for vector in 0..VECTORS {
                    input[vector] = (cpu.load(input[vector]) + cpu.load(jitter[vector])).vector();
                }
            }
        }
        for (total, raw) in strips(&mut self.raw)[output].iter_mut().zip(raw) {
            *total = raw.vector();
        }
    }

    #[inline(always)]
    fn add_lattices<C: Cpu>(&mut self, cpu: C, parameters: &[Vector]) {
        let (inputs, slopes) = (&*strips(&mut self.inputs), strips(&mut self.slopes));
        let outputs = strips(&mut self.terms).iter_mut().zip(&mut self.keep_starts);
        for (lattice, (term, keep_start)) in self.packing.lattices.iter().zip(outputs) {
            *keep_start = self.random.below(self.noise.keep.len() - CHUNK + 1);
            let keep = strip_at(&self.noise.keep, *keep_start);
            let vertices = &parameters[lattice.vectors.clone()];
            let (floats, scratch) = (vertices.as_flattened(), &mut *self.scratch);
            match lattice.evaluator {
                Evaluator::Cube => Cube { axes: &lattice.calibrators, inputs }
                    .forward(cpu, vertices, keep, term, slopes, scratch),
                Evaluator::Mesh => {
                    Mesh { lattice, inputs }.forward(cpu, floats, keep, term, slopes, scratch)
                }
                Evaluator::Simplex => {
                    Simplex { lattice, inputs }.forward(floats, keep, term, slopes, &mut self.walk)
                }
            }
            for (raw, term) in strips(&mut self.raw)[lattice.output].iter_mut().zip(term) {
                *raw = (cpu.load(*raw) + cpu.load(*term)).vector();
            }
        }
    }

    #[inline(always)]
    fn pull_vertices<C: Cpu>(&mut self, cpu: C, pulls: &[Strip], gradient: &mut [Vector]) {
        let inputs = &*strips(&mut self.inputs);
        for (lattice, &keep_start) in self.packing.lattices.iter().zip(&self.keep_starts) {
            let mut kept = *strip_at(&self.noise.keep, keep_start);
            for (kept, pull) in kept.iter_mut().zip(&pulls[lattice.output]) {
                *kept = (cpu.load(*kept) * cpu.load(*pull)).vector();
            }
            let gradient = &mut gradient[lattice.vectors.clone()];
            let scratch = &mut *self.scratch;
            match lattice.evaluator {
                Evaluator::Cube => Cube { axes: &lattice.calibrators, inputs }
                    .backward(cpu, &kept, gradient, scratch),
                Evaluator::Mesh => Mesh { lattice, inputs }.backward(
                    cpu,
                    &kept,
                    gradient.as_flattened_mut(),
                    scratch,
                ),
                Evaluator::Simplex => Simplex { lattice, inputs }.backward(
                    &kept,
                    gradient.as_flattened_mut(),
                    &mut self.walk,
                ),
            }
        }
    }

    /// Turns the slopes of several raw scores into those of the loss, in each original calibrator.
    #[inline(always)]
    fn gather_slopes<C: Cpu>(&mut self, cpu: C, pulls: &[Strip]) {
        let slopes = strips(&mut self.slopes);
        for (own, pull) in self.packing.outputs.iter().zip(pulls) {
            for slope in &mut slopes[own.clone()] {
                for vector in 0..VECTORS {
                    slope[vector] = (cpu.load(slope[vector]) * cpu.load(pull[vector])).vector();
                }
            }
        }
        for &[copy, original] in &self.packing.copies {
            #[expect(clippy::needless_range_loop, reason = "it indexes the inner arrays")]
            for vector in 0..VECTORS {
                let total = cpu.load(slopes[original][vector]) + cpu.load(slopes[copy][vector]);
                slopes[original][vector] = total.vector();
            }
        }
    }

    #[inline(always)]
    fn pull_calibrators<C: Cpu>(&mut self, cpu: C, pull: &Strip, gradient: &mut [Vector]) {
        let width = self.positions.grids.len();
        let slopes = strips(&mut self.slopes);
        let by_bundle = self.scratch.as_chunks_mut::<LANES>().0;
        for vector in 0..VECTORS {
            let pull = cpu.load(pull[vector]);
            for (bundle, by_row) in self.packing.bundles.iter().zip(&mut *by_bundle) {
                let mut pulls = [cpu.splat(0.0); LANES];
                for (lane, each) in pulls.iter_mut().enumerate() {
                    if let Some(&calibrator) = bundle.calibrators.get(lane) {
                        *each = cpu.load(slopes[calibrator][vector]) * pull;
                    }
                }
                let pulls = transpose(pulls);
                for row in 0..LANES {
                    by_row[row] = pulls[row].vector();
                }
            }
            // Bundles run fastest, so that rows with equal values do not wait for each other.
            for row in 0..LANES {
                let cells = (vector * LANES + row) * width..(vector * LANES + row + 1) * width;
                let (slots, fractions) = (&self.slots[cells.clone()], &self.fractions[cells]);
                for (bundle, by_row) in self.packing.bundles.iter().zip(&*by_bundle) {
                    let slot = bundle.vectors.start + slots[bundle.column] as usize;
                    let shares =
                        cube::divide(cpu.load(by_row[row]), cpu.splat(fractions[bundle.column]));
                    let pair = &mut gradient[slot..slot + 2];
                    pair[0] = (cpu.load(pair[0]) + shares[0]).vector();
                    pair[1] = (cpu.load(pair[1]) + shares[1]).vector();
                }
            }
        }
    }
}

/// The segment of a curve that is nearest to a value, and the fraction along it.
fn segment(knots: &[f32], value: f32) -> (usize, f32) {
    let knot = knots[1..knots.len() - 1].partition_point(|&knot| knot <= value);
    (knot, ((value - knots[knot]) / (knots[knot + 1] - knots[knot])).clamp(0.0, 1.0))
}

struct Forward<'a, 'b> {
    pub pass: &'a mut Pass<'b>,
    pub parameters: &'a [Vector],
    pub rows: &'a [u32],
}

impl Kernel for Forward<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Self { pass, parameters, rows } = self;
        pass.gather(rows);
        pass.calibrate(cpu, parameters);
        let biases = parameters[pass.packing.head.clone()].as_flattened();
        for (output, &bias) in biases[..pass.packing.outputs.len()].iter().enumerate() {
            pass.add_linear_terms(cpu, output, bias);
        }
        pass.add_lattices(cpu, parameters);
    }
}

struct Backward<'a, 'b> {
    pub pass: &'a mut Pass<'b>,
    pub pulls: &'a [Strip],
    pub gradient: &'a mut [Vector],
}

impl Kernel for Backward<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Self { pass, pulls, gradient } = self;
        pass.pull_vertices(cpu, pulls, gradient);
        let pull = if let [only] = pulls {
            only
        } else {
            pass.gather_slopes(cpu, pulls);
            &[[1.0; LANES]; VECTORS]
        };
        pass.pull_calibrators(cpu, pull, gradient);
    }
}
