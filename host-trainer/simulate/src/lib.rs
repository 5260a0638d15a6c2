//! Seeded random models and rows, for tests and benchmarks.

// The rows that an export checks itself on, which the trainer keeps to itself.
#[path = "../../src/export/probes.rs"]
pub mod probes;

mod joint;

use fastrand::Rng;
use itertools::Itertools;

pub use joint::{KINDS, integer_joint, joint, maps};
use monolattice_trainer::model::{
    Calibrator, Curve, Direction, Feature, Input, Interpolation, Lattice, LinearTerm, Link, Shape,
    Spec,
};
use monolattice_trainer::{data, model};
use probes::pick;

/// An ensemble of one shape on increasing features whose knots lie in `[-2, 2]`, for timing.
#[derive(Clone, Debug)]
pub struct Ensemble {
    /// The values in a row.
    pub features: usize,
    /// The number of lattices.
    pub lattices: usize,
    /// The axis sizes of each.
    pub sizes: Vec<usize>,
    /// The knots of each feature.
    pub knots: usize,
    /// Whether there is one calibrator for each feature, rather than one for each axis.
    pub shared_calibrators: bool,
    /// The rule of the lattices.
    pub interpolation: Interpolation,
}

impl Ensemble {
    /// A model of this shape.
    pub fn model(&self, seed: u64) -> Spec {
        let mut maker = Maker::new(seed, self.interpolation, self.shared_calibrators);
        for _ in 0..self.features {
            let step = 4.0 / self.knots as f64;
            let knots = (0..self.knots)
                .map(|knot| (knot as f64 + 0.9 * maker.rng.f64()) * step - 2.0)
                .collect();
            maker.add_feature(
                Feature { monotonic: Some(Direction::Increasing), ..Feature::default() },
                knots,
            );
        }
        for _ in 0..self.lattices {
            let features = maker.rng.choose_multiple(0..self.features, self.sizes.len());
            maker.add_lattice(&features, &self.sizes, 1.0 / self.lattices as f64);
        }
        maker.spec
    }
}

/// A small model with any mix of what the format can hold. Its `monotonic` claims are true.
pub fn model(seed: u64) -> Spec {
    let mut rng = Rng::with_seed(seed);
    any_features(&mut rng).complete(&mut rng, seed)
}

fn any_features(rng: &mut Rng) -> Maker {
    let interpolation =
        if rng.bool() { Interpolation::Multilinear } else { Interpolation::Simplex };
    let mut maker = Maker::new(rng.u64(..), interpolation, rng.bool());
    let features = pick(rng, &[1, 2, 3, 5, 8, 19, 40]);
    let common_knots = rng.bool().then(|| rng.usize(2..20));
    for _ in 0..features {
        if rng.u8(..4) == 0 {
            let labels = (0..pick(rng, &[1, 2, 5, 70])).map(|code| format!("c{code}"));
            maker.add_feature(
                Feature { categories: Some(labels.collect()), ..Feature::default() },
                Vec::new(),
            );
        } else {
            let count =
                common_knots.unwrap_or_else(|| pick(rng, &[1, 2, 3, 8, 9, 10, 17, 40, 140]));
            let knots = random_knots(rng, count);
            let monotonic =
                pick(rng, &[None, Some(Direction::Increasing), Some(Direction::Decreasing)]);
            let special = pick(rng, &[&[][..], &[], &[], &[-9.0], &[0.0, 999.0]]).to_vec();
            maker.add_feature(Feature { monotonic, special, ..Feature::default() }, knots);
        }
    }
    maker
}

/// [`model`] for integer input, with a scale that keeps each feature's knots apart.
pub fn integer_model(seed: u64) -> Spec {
    with_integer_input(model(seed))
}

fn with_integer_input(mut spec: Spec) -> Spec {
    spec.input = Input::Integer;
    for (index, feature) in
        spec.features.iter_mut().enumerate().filter(|(_, each)| each.categories.is_none())
    {
        let knots = spec
            .calibrators
            .iter()
            .filter(|each| each.feature == index)
            .flat_map(|each| &each.inputs);
        let largest =
            knots.chain(&feature.special).fold(1.0, |largest: f64, knot| largest.max(knot.abs()));
        feature.scale = Some(if index % 2 == 0 { 2e9 } else { 4e4 } / largest);
    }
    spec
}

#[derive(Clone)]
struct Maker {
    rng: Rng,
    spec: Spec,
    knots: Vec<Vec<f64>>,
    /// Each feature's calibrator, where they are shared.
    shared: Option<Vec<Option<usize>>>,
}

impl Maker {
    fn new(seed: u64, interpolation: Interpolation, shares: bool) -> Self {
        let spec = Spec { interpolation, ..Spec::default() };
        Self { rng: Rng::with_seed(seed), spec, knots: Vec::new(), shared: shares.then(Vec::new) }
    }

    fn add_feature(&mut self, feature: Feature, knots: Vec<f64>) {
        self.spec.features.push(Feature { name: format!("x{}", self.knots.len()), ..feature });
        self.knots.push(knots);
        self.shared.iter_mut().for_each(|shared| shared.push(None));
    }

    /// Gives the features terms and output stages of any kind.
    fn complete(mut self, rng: &mut Rng, seed: u64) -> Spec {
        let features = self.spec.features.len();
        for _ in 0..rng.usize(..4) {
            let sizes = match rng.u8(..3) {
                0 => (0..rng.usize(1..=4)).map(|_| pick(rng, &[2, 3, 3, 4, 9])).collect(),
                _ => vec![2; rng.usize(1..=9)],
            };
            let count = pick(rng, &[1, 2, 7, 35]).min(1 + 4000 / sizes.iter().product::<usize>());
            for _ in 0..count {
                let read = sizes.iter().map(|_| rng.usize(..features)).collect_vec();
                self.add_lattice(&read, &sizes, (rng.f64() - 0.3) * 4.0 / count as f64);
            }
        }
        for feature in
            rng.choose_multiple(0..features, pick(&mut Rng::with_seed(seed), &[0, 1, 40]))
        {
            self.add_linear_term(feature);
        }
        let mut spec = self.spec;
        spec.bias = rng.f64() * 2.0 - 1.0;
        spec.output.link = pick(rng, &[Link::Identity, Link::Logistic, Link::Exponential]);
        if rng.u8(..4) == 0 {
            let inputs =
                (0..rng.usize(2..9)).map(|knot| knot as f64 - 3.0 + 0.7 * rng.f64()).collect_vec();
            let outputs =
                rising(rng, inputs.len()).iter().map(|output| 5.0 * output - 2.0).collect();
            spec.output.calibrator = Some(Curve { inputs, outputs });
        }
        spec
    }

    /// A calibrator that moves as its feature claims.
    fn calibrator(&mut self, index: usize) -> usize {
        if let Some(known) = self.shared.as_ref().and_then(|shared| shared[index]) {
            return known;
        }
        let (feature, inputs) = (&self.spec.features[index], self.knots[index].clone());
        let mut outputs =
            rising(&mut self.rng, feature.categories.as_ref().map_or(inputs.len(), Vec::len));
        match feature.monotonic {
            Some(Direction::Increasing) => {}
            Some(Direction::Decreasing) => outputs.reverse(),
            None => self.rng.shuffle(&mut outputs),
        }
        let special = feature.special.iter().map(|_| self.rng.f64()).collect();
        let number = self.spec.calibrators.len();
        self.spec.calibrators.push(Calibrator {
            feature: index,
            inputs,
            outputs,
            missing: self.rng.f64(),
            special,
        });
        self.shared.iter_mut().for_each(|shared| shared[index] = Some(number));
        number
    }

    fn add_lattice(&mut self, features: &[usize], sizes: &[usize], weight: f64) {
        let mut values =
            (0..sizes.iter().product()).map(|_| libm::pow(self.rng.f64(), 4.0)).collect_vec();
        for axis in
            (0..sizes.len()).filter(|&axis| self.spec.features[features[axis]].monotonic.is_some())
        {
            Shape(sizes).edges(axis).for_each(|(low, high)| values[high] += values[low]);
        }
        let most = values.iter().fold(f64::MIN_POSITIVE, |most, &value| most.max(value));
        values.iter_mut().for_each(|value| *value = (2.0 * *value / most - 1.0) * weight.signum());
        let calibrators = features.iter().map(|&feature| self.calibrator(feature)).collect();
        self.spec.lattices.push(Lattice { calibrators, sizes: sizes.to_vec(), values, weight });
    }

    fn add_linear_term(&mut self, feature: usize) {
        let term =
            LinearTerm { calibrator: self.calibrator(feature), weight: self.rng.f64() / 2.0 };
        self.spec.linear.push(term);
    }
}

/// Outputs in `[0, 1]` that never fall, with flat stretches, ties and both ends.
fn rising(rng: &mut Rng, count: usize) -> Vec<f64> {
    let output = |_| if rng.u8(..4) == 0 { pick(rng, &[0.0, 0.1, 0.5, 1.0]) } else { rng.f64() };
    (0..count).map(output).sorted_by(f64::total_cmp).collect()
}

fn random_knots(rng: &mut Rng, count: usize) -> Vec<f64> {
    let scale = pick(rng, &[1e-6, 1.0, 1.0, 1e4]);
    let mut knot = (rng.f64() - 0.7) * count as f64;
    let next = |_| {
        knot += 0.05 + rng.f64();
        f64::from((knot * scale) as f32)
    };
    (0..count).map(next).collect()
}
