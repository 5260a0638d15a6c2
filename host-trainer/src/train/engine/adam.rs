//! One step of Adam under the built-in smoothing, then back into the monotone set.

use std::ops::Range;

use super::Settings;
use super::lanes::{Block, Buffer, Cpu, Kernel, LANES, Lanes};
use super::layout::{Bank, Layout, Table};
use super::positions::Grid;
use super::regularisers::Differences;

const MOMENTUM: f32 = 0.9;
const SQUARE_MOMENTUM: f32 = 0.99;
/// Keeps idle moments above the subnormal range, where some CPUs are slow.
const FLOOR: f32 = 1e-30;
/// What a difference across a jump pays, relative to any other.
const JUMP_WEIGHT: f32 = 0.01;

pub struct Adam<'a> {
    layout: &'a Layout,
    settings: &'a Settings<'a>,
    banks: Vec<BankRules>,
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

/// What each lane of a bank pays, and whether it may move.
struct BankRules {
    slope: Block,
    bend: Block,
    level: Block,
    free: Block,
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
        layout: &'a Layout,
        grids: &[Grid],
        settings: &'a Settings,
        held: &[bool],
        parameters: Buffer,
    ) -> Self {
        let rules = |bank: &Bank| BankRules::new(bank, &grids[bank.column], settings, held);
        Self {
            layout,
            settings,
            banks: layout.banks.iter().map(rules).collect(),
            differences: Differences::new(layout, grids, settings.regularisers),
            average: parameters.clone(),
            origin: parameters.clone(),
            parameters,
            moments: layout.zeros(),
            squares: layout.zeros(),
            envelope: Buffer::zeros(layout.banks.iter().map(|bank| bank.knots).max().unwrap_or(0)),
            steps: 0,
        }
    }

    /// Takes a step against the gradient of the mean loss, and zeroes that.
    pub fn step(&mut self, gradient: &mut [Block], rate: f32, penalty_scale: f32) {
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

    /// Updates the second moments of some blocks, and returns their sum.
    #[inline(always)]
    fn track_squares<C: Cpu>(
        &mut self,
        cpu: C,
        blocks: Range<usize>,
        gradient: &[Block],
    ) -> C::Lanes {
        let mut total = cpu.splat(0.0);
        for (square, gradient) in self.squares[blocks.clone()].iter_mut().zip(&gradient[blocks]) {
            let gradient = cpu.load(*gradient);
            let fresh =
                gradient.mul_add(gradient * cpu.splat(1.0 - SQUARE_MOMENTUM), cpu.splat(FLOOR));
            let mixed = cpu.load(*square).mul_add(cpu.splat(SQUARE_MOMENTUM), fresh);
            *square = mixed.block();
            total = total + mixed;
        }
        total
    }

    /// Moves some blocks. Each second moment is mixed with its table's `mean_square`, so that
    /// entries with few rows move slowly, and `stiffness` keeps a strong penalty from ringing.
    #[inline(always)]
    fn descend<C: Cpu>(
        &mut self,
        cpu: C,
        blocks: Range<usize>,
        gradient: &mut [Block],
        step: Step,
        [mean_square, stiffness, free]: [C::Lanes; 3],
    ) {
        let pull = cpu.splat(self.settings.pull * step.penalty_scale);
        let damping = (stiffness + pull).mul_add(cpu.splat(step.rate / 8.0), cpu.splat(1e-12));
        let (most, least) = (cpu.splat(step.rate) * free, cpu.splat(-step.rate) * free);
        let parameters =
            self.parameters[blocks.clone()].iter_mut().zip(&self.origin[blocks.clone()]);
        let moments = self.moments[blocks.clone()].iter_mut().zip(&self.squares[blocks.clone()]);
        for (((parameter, origin), (moment, square)), gradient) in
            parameters.zip(moments).zip(&mut gradient[blocks])
        {
            let value = cpu.load(*parameter);
            let mut slope = cpu.load(std::mem::take(gradient));
            if self.settings.pull > 0.0 {
                slope = (value - cpu.load(*origin)).mul_add(pull, slope);
            }
            let fresh = slope.mul_add(cpu.splat(1.0 - MOMENTUM), cpu.splat(FLOOR));
            let mean = cpu.load(*moment).mul_add(cpu.splat(MOMENTUM), fresh);
            *moment = mean.block();
            let spread = ((cpu.load(*square) + mean_square) * cpu.splat(step.square_scale)).sqrt();
            let change = mean * cpu.splat(step.moment_scale) / (spread + damping);
            *parameter = (value - change.min(most).max(least)).block();
        }
    }

    #[inline(always)]
    fn update_bank<C: Cpu>(&mut self, cpu: C, index: usize, gradient: &mut [Block], step: Step) {
        let bank = &self.layout.banks[index];
        let blocks = bank.blocks.clone();
        let mean_square =
            self.track_squares(cpu, blocks.clone(), gradient) / cpu.splat(blocks.len() as f32);
        let rules = &self.banks[index];
        let (values, slopes) = (&self.parameters[blocks.clone()], &mut gradient[blocks.clone()]);
        let stiffness = rules.smooth(cpu, values, slopes, cpu.splat(step.penalty_scale));
        let free = cpu.load(rules.free);
        self.descend(cpu, blocks.clone(), gradient, step, [mean_square, stiffness, free]);
        project_bank(cpu, bank, &mut self.parameters[blocks], &mut self.envelope);
    }

    #[inline(always)]
    fn update_table<C: Cpu>(&mut self, cpu: C, table: &Table, gradient: &mut [Block], step: Step) {
        let blocks = table.blocks.clone();
        let vertices: usize = table.sizes.iter().product();
        let mean_square = self.track_squares(cpu, blocks.clone(), gradient).sum() / vertices as f32;
        let mut norm = cpu.splat(0.0);
        for &value in &self.parameters[blocks.clone()] {
            norm = cpu.load(value).mul_add(cpu.load(value), norm);
        }
        let shrink = self.settings.smoothing.lattice * step.penalty_scale;
        let shrink = cpu.splat(shrink / (norm.sum() + 1e-4).sqrt());
        for (slope, value) in
            gradient[blocks.clone()].iter_mut().zip(&self.parameters[blocks.clone()])
        {
            *slope = cpu.load(*value).mul_add(shrink, cpu.load(*slope)).block();
        }
        let scales = [cpu.splat(mean_square), shrink, cpu.splat(1.0)];
        self.descend(cpu, blocks.clone(), gradient, step, scales);
        level(self.parameters[blocks].as_flattened_mut(), &table.ordered);
    }

    #[inline(always)]
    fn update_head<C: Cpu>(&mut self, cpu: C, gradient: &mut [Block], step: Step) {
        let blocks = self.layout.head.clone();
        let total = self.track_squares(cpu, blocks.clone(), gradient).sum();
        let mean_square = cpu.splat(total / (1 + self.layout.curve.len()) as f32);
        let free = cpu.splat(f32::from(!self.settings.holds_head));
        self.descend(cpu, blocks.clone(), gradient, step, [mean_square, cpu.splat(0.0), free]);
        let head = self.parameters[blocks].as_flattened_mut();
        project_curve(&mut head[1..=self.layout.curve.len()], self.layout.curve_sign);
    }

    /// The averaged parameters, exactly monotone.
    pub fn finish(mut self) -> Buffer {
        Finish(&mut self).dispatch();
        for table in &self.layout.tables {
            let vertices = self.average[table.blocks.clone()].as_flattened_mut();
            (0..16).for_each(|_| level(vertices, &table.ordered));
            // A running maximum along one axis keeps the order along the others.
            for &[low, high] in &table.ordered {
                vertices[high as usize] = vertices[high as usize].max(vertices[low as usize]);
            }
        }
        let head = self.average[self.layout.head.clone()].as_flattened_mut();
        project_curve(&mut head[1..=self.layout.curve.len()], self.layout.curve_sign);
        self.average
    }
}

impl BankRules {
    fn new(bank: &Bank, grid: &Grid, settings: &Settings, held: &[bool]) -> Self {
        let smoothing = settings.smoothing;
        let by_kind = |axis: f32, factor: f32| {
            bank.axes.map(|is_axis| factor * if is_axis > 0.0 { axis } else { smoothing.additive })
        };
        // These factors make a curve's penalty independent of how finely it is cut.
        let span = bank.knots.saturating_sub(1) as f32;
        let jumps = settings.jumps.get(grid.feature).map_or(&[][..], Vec::as_slice);
        let weight = |knot| if jumps.contains(knot) { JUMP_WEIGHT } else { 1.0 };
        Self {
            slope: by_kind(smoothing.slope, span),
            bend: by_kind(smoothing.bend, span * span * span / 256.0),
            level: by_kind(smoothing.slope, 4.0),
            free: std::array::from_fn(|lane| {
                f32::from(bank.calibrators.get(lane).is_some_and(|&c| !held[c]))
            }),
            segments: grid.knots.iter().take(span as usize).map(weight).collect(),
        }
    }

    /// Adds the gradient of the penalties, and returns a bound on their curvature.
    #[inline(always)]
    fn smooth<C: Cpu>(
        &self,
        cpu: C,
        values: &[Block],
        gradient: &mut [Block],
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
            gradient[knot] = (cpu.load(gradient[knot]) + tension - next_tension).block();
            (tension, kink) = (next_tension, next_kink);
        }
        let last = self.segments.len();
        gradient[last] = (cpu.load(gradient[last]) + tension).block();

        // Categories, `missing` and special values are drawn towards the table's mean.
        let mut total = zero;
        for &value in values {
            total = total + cpu.load(value);
        }
        let mean = total / cpu.splat(values.len() as f32);
        let level = cpu.load(self.level) * scale;
        let knots = if last == 0 { 0 } else { last + 1 };
        for (slope, &value) in gradient[knots..].iter_mut().zip(&values[knots..]) {
            *slope = (cpu.load(value) - mean).mul_add(level, cpu.load(*slope)).block();
        }
        slope.mul_add(cpu.splat(4.0), bend.mul_add(cpu.splat(16.0), level))
    }
}

/// Clamps the lanes that lattices read to `[0, 1]`, and sets each monotone lane to the mean of its
/// running maximum from the left and its running minimum from the right.
#[inline(always)]
fn project_bank<C: Cpu>(cpu: C, bank: &Bank, values: &mut [Block], envelope: &mut [Block]) {
    let one = cpu.splat(1.0);
    let slack = (one - cpu.load(bank.axes)) * cpu.splat(f32::MAX);
    for value in &mut *values {
        *value = cpu.load(*value).min(one + slack).max(cpu.splat(0.0) - slack).block();
    }
    if bank.signs == [0.0; LANES] {
        return;
    }
    let sign = cpu.load(bank.signs);
    let (half, unordered) = (sign * cpu.splat(0.5), one - sign * sign);
    let (mut most, mut least) = (cpu.splat(f32::MIN), cpu.splat(f32::MAX));
    for (envelope, value) in envelope.iter_mut().zip(&values[..bank.knots]) {
        most = most.max(cpu.load(*value) * sign);
        *envelope = most.block();
    }
    for (envelope, value) in envelope.iter().zip(&mut values[..bank.knots]).rev() {
        least = least.min(cpu.load(*value) * sign);
        *value = (cpu.load(*envelope) + least).mul_add(half, cpu.load(*value) * unordered).block();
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
    gradient: &'a mut [Block],
    step: Step,
}

impl Kernel for Update<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Self { adam, gradient, step } = self;
        adam.differences.add_gradient(adam.parameters.as_flattened(), gradient.as_flattened_mut());
        for bank in 0..adam.banks.len() {
            adam.update_bank(cpu, bank, gradient, step);
        }
        for table in &adam.layout.tables {
            adam.update_table(cpu, table, gradient, step);
        }
        adam.update_head(cpu, gradient, step);
        for (average, &value) in adam.average.iter_mut().zip(adam.parameters.iter()) {
            let old = cpu.load(*average);
            *average = (cpu.load(value) - old).mul_add(cpu.splat(step.average_rate), old).block();
        }
    }
}

struct Finish<'a, 'b>(&'a mut Adam<'b>);

impl Kernel for Finish<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) {
        let Adam { layout, average, envelope, .. } = self.0;
        for bank in &layout.banks {
            project_bank(cpu, bank, &mut average[bank.blocks.clone()], envelope);
        }
    }
}
