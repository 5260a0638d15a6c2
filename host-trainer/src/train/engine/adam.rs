//! One step of Adam under the built-in smoothing, then back into the monotone set.

use std::ops::Range;

use super::Settings;
use super::lanes::{Buffer, Cpu, Kernel, LANES, Lanes, Vector};
use super::packing::{Bundle, PackedLattice, Packing};
use super::positions::FitGrid;
use super::regularisers::Differences;

const MOMENTUM: f32 = 0.9;
const SQUARE_MOMENTUM: f32 = 0.99;
/// Keeps idle moments above the subnormal range, where some CPUs are slow.
const FLOOR: f32 = 1e-30;
/// What a difference across a jump pays, relative to any other.
const JUMP_WEIGHT: f32 = 0.01;

pub struct Adam<'a> {
    packing: &'a Packing,
    settings: &'a Settings<'a>,
    bundles: Vec<BundleRules>,
    differences: Differences,
    pub parameters: Buffer,
    /// A running mean of the parameters that favours recent steps: the result of the fit.
    pub average: Buffer,
    origin: Buffer,
    moments: Buffer,
    squares: Buffer,
    envelope: Buffer,
    steps: i32,
}

/// What each lane of a bundle pays, and whether it may move.
struct BundleRules {
    slope: Vector,
    bend: Vector,
    level: Vector,
    free: Vector,
    /// The weight of each segment between knots.
    segments: Vec<f32>,
}

/// The numbers of one step.
#[derive(Clone, Copy)]
struct Step {
    rate: f32,
    /// What turns a penalty into a share of the mean loss.
    penalty_scale: f32,
    moment_scale: f32,
    square_scale: f32,
    average_rate: f32,
}

impl<'a> Adam<'a> {
    pub fn new(
        packing: &'a Packing,
        grids: &[FitGrid],
        settings: &'a Settings,
        held: &[bool],
        parameters: Buffer,
    ) -> Self {
        let rules =
            |bundle: &Bundle| BundleRules::new(bundle, &grids[bundle.column], settings, held);
        Self {
            packing,
            settings,
            bundles: packing.bundles.iter().map(rules).collect(),
            differences: Differences::new(packing, grids, settings.regularisers),
            average: parameters.clone(),
            origin: parameters.clone(),
            parameters,
            moments: packing.zeros(),
            squares: packing.zeros(),
            envelope: Buffer::zeros(grids.iter().map(|grid| grid.knots.len()).max().unwrap_or(0)),
            steps: 0,
        }
    }

    /// Takes a step against the gradient of the mean loss, and zeroes that.
    pub fn step(&mut self, gradient: &mut [Vector], rate: f32, penalty_scale: f32) {
        self.steps += 1;
        let bias = |momentum: f32| 1.0 - libm::powf(momentum, self.steps.min(2000) as f32);
        let step = Step {
            rate,
            penalty_scale,
            moment_scale: rate / bias(MOMENTUM),
            square_scale: 0.5 / bias(SQUARE_MOMENTUM),
            average_rate: 6.0 / (self.steps as f32 + 5.0),
        };
        Update { adam: self, gradient, step }.dispatch();
    }

    /// Updates the second moments of some vectors, and returns their sum.
    #[inline(always)]
    fn track_squares<C: Cpu>(
        &mut self,
        cpu: C,
        vectors: Range<usize>,
        gradient: &[Vector],
    ) -> C::Lanes {
        let mut total = cpu.splat(0.0);
        for (square, gradient) in self.squares[vectors.clone()].iter_mut().zip(&gradient[vectors]) {
            let gradient = cpu.load(*gradient);
            let fresh =
                gradient.mul_add(gradient * cpu.splat(1.0 - SQUARE_MOMENTUM), cpu.splat(FLOOR));
            let mixed = cpu.load(*square).mul_add(cpu.splat(SQUARE_MOMENTUM), fresh);
            *square = mixed.vector();
            total = total + mixed;
        }
        total
    }

    /// Moves some vectors. Each second moment is mixed with its table's `mean_square`, so that
    /// entries with few rows move slowly, and `stiffness` keeps a strong penalty from ringing.
    #[inline(always)]
    fn descend<C: Cpu>(
        &mut self,
        cpu: C,
        vectors: Range<usize>,
        gradient: &mut [Vector],
        step: Step,
        [mean_square, stiffness, free]: [C::Lanes; 3],
    ) {
        let pull = cpu.splat(self.settings.pull * step.penalty_scale);
        let damping = (stiffness + pull).mul_add(cpu.splat(step.rate / 8.0), cpu.splat(1e-12));
        let (most, least) = (cpu.splat(step.rate) * free, cpu.splat(-step.rate) * free);
        let parameters =
            self.parameters[vectors.clone()].iter_mut().zip(&self.origin[vectors.clone()]);
        let moments = self.moments[vectors.clone()].iter_mut().zip(&self.squares[vectors.clone()]);
        for (((parameter, origin), (moment, square)), gradient) in
            parameters.zip(moments).zip(&mut gradient[vectors])
        {
            let value = cpu.load(*parameter);
            let mut slope = cpu.load(std::mem::take(gradient));
            if self.settings.pull > 0.0 {
                slope = (value - cpu.load(*origin)).mul_add(pull, slope);
            }
            let fresh = slope.mul_add(cpu.splat(1.0 - MOMENTUM), cpu.splat(FLOOR));
            let mean = cpu.load(*moment).mul_add(cpu.splat(MOMENTUM), fresh);
            *moment = mean.vector();
            let spread = ((cpu.load(*square) + mean_square) * cpu.splat(step.square_scale)).sqrt();
            let change = mean * cpu.splat(step.moment_scale) / (spread + damping);
            *parameter = (value - change.min(most).max(least)).vector();
        }
    }

    #[inline(always)]
    fn update_bundle<C: Cpu>(&mut self, cpu: C, index: usize, gradient: &mut [Vector], step: Step) {
        let bundle = &self.packing.bundles[index];
        let vectors = bundle.vectors.clone();
        let mean_square =
            self.track_squares(cpu, vectors.clone(), gradient) / cpu.splat(vectors.len() as f32);
        let rules = &self.bundles[index];
        let (values, slopes) = (&self.parameters[vectors.clone()], &mut gradient[vectors.clone()]);
        let stiffness = rules.smooth(cpu, values, slopes, cpu.splat(step.penalty_scale));
        let free = cpu.load(rules.free);
        self.descend(cpu, vectors.clone(), gradient, step, [mean_square, stiffness, free]);
        project_bundle(cpu, bundle, &mut self.parameters[vectors], &mut self.envelope);
    }

    #[inline(always)]
    fn update_lattice<C: Cpu>(
        &mut self,
        cpu: C,
        lattice: &PackedLattice,
        gradient: &mut [Vector],
        step: Step,
    ) {
        let vectors = lattice.vectors.clone();
        let vertices: usize = lattice.sizes.iter().product();
        let mean_square =
            self.track_squares(cpu, vectors.clone(), gradient).sum() / vertices as f32;
        let mut norm = cpu.splat(0.0);
        for &value in &self.parameters[vectors.clone()] {
            norm = cpu.load(value).mul_add(cpu.load(value), norm);
        }
        let shrink = self.settings.smoothing.lattice * step.penalty_scale;
        let shrink = cpu.splat(shrink / (norm.sum() + 1e-4).sqrt());
        for (slope, value) in
            gradient[vectors.clone()].iter_mut().zip(&self.parameters[vectors.clone()])
        {
            *slope = cpu.load(*value).mul_add(shrink, cpu.load(*slope)).vector();
        }
        let scales = [cpu.splat(mean_square), shrink, cpu.splat(1.0)];
        self.descend(cpu, vectors.clone(), gradient, step, scales);
        level(self.parameters[vectors].as_flattened_mut(), &lattice.ordered);
    }

    #[inline(always)]
    fn update_head<C: Cpu>(&mut self, cpu: C, gradient: &mut [Vector], step: Step) {
        let vectors = self.packing.head.clone();
        let total = self.track_squares(cpu, vectors.clone(), gradient).sum();
        let count = self.packing.outputs.len() + self.packing.curve.len();
        let mean_square = cpu.splat(total / count as f32);
        let free = cpu.splat(f32::from(!self.settings.holds_head));
        self.descend(cpu, vectors.clone(), gradient, step, [mean_square, cpu.splat(0.0), free]);
        let head = self.parameters[vectors].as_flattened_mut();
        project_curve(&mut head[1..=self.packing.curve.len()], self.packing.curve_sign);
    }

    /// The averaged parameters, exactly monotone.
    pub fn finish(mut self) -> Buffer {
        Finish(&mut self).dispatch();
        for lattice in &self.packing.lattices {
            let vertices = self.average[lattice.vectors.clone()].as_flattened_mut();
            (0..16).for_each(|_| level(vertices, &lattice.ordered));
            // A running maximum along one axis keeps the order along the others.
            for &[low, high] in &lattice.ordered {
                vertices[high as usize] = vertices[high as usize].max(vertices[low as usize]);
            }
        }
        let head = self.average[self.packing.head.clone()].as_flattened_mut();
        project_curve(&mut head[1..=self.packing.curve.len()], self.packing.curve_sign);
        self.average
    }
}

impl BundleRules {
    fn new(bundle: &Bundle, grid: &FitGrid, settings: &Settings, held: &[bool]) -> Self {
        let smoothing = settings.smoothing;
        let by_kind = |axis: f32, factor: f32| {
            bundle
                .axes
                .map(|is_axis| factor * if is_axis > 0.0 { axis } else { smoothing.additive })
        };
        // These factors make a curve's penalty independent of how finely it is cut.
        let span = bundle.knots.saturating_sub(1) as f32;
        let jumps = settings.jumps.get(grid.feature).map_or(&[][..], Vec::as_slice);
        let weight = |knot| if jumps.contains(knot) { JUMP_WEIGHT } else { 1.0 };
        Self {
            slope: by_kind(smoothing.slope, span),
            bend: by_kind(smoothing.bend, span * span * span / 256.0),
            level: by_kind(smoothing.slope, 4.0),
            free: std::array::from_fn(|lane| {
                f32::from(bundle.calibrators.get(lane).is_some_and(|&c| !held[c]))
            }),
            segments: grid.knots.iter().take(span as usize).map(weight).collect(),
        }
    }

    /// Adds the gradient of the penalties, and returns a bound on their curvature.
    #[inline(always)]
    fn smooth<C: Cpu>(
        &self,
        cpu: C,
        values: &[Vector],
        gradient: &mut [Vector],
        scale: C::Lanes,
    ) -> C::Lanes {
        let (slope, bend) = (cpu.load(self.slope) * scale, cpu.load(self.bend) * scale);
        let zero = cpu.splat(0.0);
        // Each segment is a spring, whose tension pulls its two knots together.
        let (mut tension, mut kink) = (zero, zero);
        for (knot, &weight) in self.segments.iter().enumerate() {
            let rise = cpu.load(values[knot + 1]) - cpu.load(values[knot]);
            let next_kink = match self.segments.get(knot + 1) {
                Some(&next) => {
                    let next_rise = cpu.load(values[knot + 2]) - cpu.load(values[knot + 1]);
                    (next_rise - rise) * bend * cpu.splat(if next < weight { next } else { weight })
                }
                None => zero,
            };
            let next_tension = (rise * slope).mul_add(cpu.splat(weight), kink - next_kink);
            gradient[knot] = (cpu.load(gradient[knot]) + tension - next_tension).vector();
            (tension, kink) = (next_tension, next_kink);
        }
        let last = self.segments.len();
        gradient[last] = (cpu.load(gradient[last]) + tension).vector();

        // Categories, `missing` and special values are drawn towards the table's mean.
        let mut total = zero;
        for &value in values {
            total = total + cpu.load(value);
        }
        let mean = total / cpu.splat(values.len() as f32);
        let level = cpu.load(self.level) * scale;
        let knots = if last == 0 { 0 } else { last + 1 };
        for (slope, &value) in gradient[knots..].iter_mut().zip(&values[knots..]) {
            *slope = (cpu.load(value) - mean).mul_add(level, cpu.load(*slope)).vector();
        }
        slope.mul_add(cpu.splat(4.0), bend.mul_add(cpu.splat(16.0), level))
    }
}

/// Clamps the lanes that lattices read to `[0, 1]`, and sets each monotone lane to the mean of its
/// running maximum from the left and its running minimum from the right.
#[inline(always)]
fn project_bundle<C: Cpu>(cpu: C, bundle: &Bundle, values: &mut [Vector], envelope: &mut [Vector]) {
    let one = cpu.splat(1.0);
    let slack = (one - cpu.load(bundle.axes)) * cpu.splat(f32::MAX);
    for value in &mut *values {
        *value = cpu.load(*value).min(one + slack).max(cpu.splat(0.0) - slack).vector();
    }
    if bundle.signs == [0.0; LANES] {
        return;
    }
    let sign = cpu.load(bundle.signs);
    let (half, unordered) = (sign * cpu.splat(0.5), one - sign * sign);
    let (mut most, mut least) = (cpu.splat(f32::MIN), cpu.splat(f32::MAX));
    for (envelope, value) in envelope.iter_mut().zip(&values[..bundle.knots]) {
        most = most.max(cpu.load(*value) * sign);
        *envelope = most.vector();
    }
    for (envelope, value) in envelope.iter().zip(&mut values[..bundle.knots]).rev() {
        least = least.min(cpu.load(*value) * sign);
        *value = (cpu.load(*envelope) + least).mul_add(half, cpu.load(*value) * unordered).vector();
    }
}

/// Moves each pair that is out of order to its mean.
#[inline(always)]
fn level(values: &mut [f32], ordered: &[[u32; 2]]) {
    for &[low, high] in ordered {
        let (a, b) = (values[low as usize], values[high as usize]);
        let mean = 0.5 * (a + b);
        values[low as usize] = if a < mean { a } else { mean };
        values[high as usize] = if b > mean { b } else { mean };
    }
}

fn project_curve(outputs: &mut [f32], sign: f32) {
    for knot in 1..outputs.len() {
        outputs[knot] = sign * (sign * outputs[knot]).max(sign * outputs[knot - 1]);
    }
}

struct Update<'a, 'b> {
    adam: &'a mut Adam<'b>,
    gradient: &'a mut [Vector],
    step: Step,
}

impl Kernel for Update<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Self { adam, gradient, step } = self;
        adam.differences.add_gradient(adam.parameters.as_flattened(), gradient.as_flattened_mut());
        for bundle in 0..adam.bundles.len() {
            adam.update_bundle(cpu, bundle, gradient, step);
        }
        for lattice in &adam.packing.lattices {
            adam.update_lattice(cpu, lattice, gradient, step);
        }
        adam.update_head(cpu, gradient, step);
        for (average, &value) in adam.average.iter_mut().zip(adam.parameters.iter()) {
            let old = cpu.load(*average);
            *average = (cpu.load(value) - old).mul_add(cpu.splat(step.average_rate), old).vector();
        }
    }
}

struct Finish<'a, 'b>(&'a mut Adam<'b>);

impl Kernel for Finish<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Adam { packing, average, envelope, .. } = self.0;
        for bundle in &packing.bundles {
            project_bundle(cpu, bundle, &mut average[bundle.vectors.clone()], envelope);
        }
    }
}
