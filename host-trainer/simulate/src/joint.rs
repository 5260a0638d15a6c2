//! Random models of several outputs.

use fastrand::Rng;
use itertools::Itertools;
use monolattice_trainer::model::{Direction, Input, Interpolation, Joint, OutputKind, Spec};

use crate::probes::pick;
use crate::{Ensemble, Maker, any_features, with_integer_input};

/// Every kind of outputs.
pub const KINDS: [OutputKind; 3] =
    [OutputKind::Targets, OutputKind::Classes, OutputKind::OrderedClasses];

/// A small model of several outputs, which share anything from nothing to all their calibrators and
/// the shapes of their lattices. Its `monotonic` claims are true.
pub fn joint(seed: u64, kind: OutputKind) -> Joint {
    let mut rng = Rng::with_seed(seed);
    let features = any_features(&mut rng);
    let count = pick(&mut rng, &[2, 3, 3, 4, 11]);
    let is_all_alike = rng.u8(..3) == 0;
    let mut specs = vec![features.clone().complete(&mut rng, seed)];
    while specs.len() < count {
        let before = &specs[specs.len() - 1];
        specs.push(match if is_all_alike { 0 } else { rng.u8(..5) } {
            0 | 1 => with_other_vertices(before, &mut rng),
            2 => Spec { bias: rng.f64(), ..before.clone() },
            share => on_own_calibrators(features.clone(), share == 3, &mut rng),
        });
    }
    let names = (0..count).map(|index| format!("y{index}"));
    if kind == OutputKind::Targets {
        return Joint::targets(names, specs);
    }
    specs.iter_mut().for_each(|spec| spec.output.calibrator = None);
    if kind == OutputKind::Classes {
        // Some classes are far too unlikely for a probability to show.
        specs.iter_mut().for_each(|spec| spec.bias *= pick(&mut rng, &[1.0, 1.0, 8.0, 150.0]));
        return Joint::classes(names, specs);
    }
    let biases = (1..count).map(|_| f64::from(rng.i8(-12..12)) / 3.0);
    Joint::ordered(names, specs.swap_remove(0), biases.sorted_by(|a, b| b.total_cmp(a)))
}

/// [`joint`] for integer input, with a scale that keeps each feature's knots apart.
pub fn integer_joint(seed: u64, kind: OutputKind) -> Joint {
    let mut joint = joint(seed, kind);
    let scaled = with_integer_input(joint.inputs());
    for spec in joint.specs_mut() {
        spec.input = Input::Integer;
        spec.features.iter_mut().zip(&scaled.features).for_each(|(own, all)| own.scale = all.scale);
    }
    joint
}

/// Several targets that are each one multilinear lattice, all on the same calibrators.
pub fn maps(count: usize, sizes: &[usize], seed: u64) -> Joint {
    let first = Ensemble {
        features: sizes.len(),
        lattices: 1,
        sizes: sizes.into(),
        knots: sizes.iter().copied().fold(2, usize::max),
        shared_calibrators: true,
        interpolation: Interpolation::Multilinear,
    }
    .model(seed);
    let mut rng = Rng::with_seed(seed);
    let specs = (0..count).map(|_| with_other_vertices(&first, &mut rng));
    Joint::targets((0..count).map(|index| format!("y{index}")), specs)
}

/// Alike lattices. A rising function of their values keeps every direction.
fn with_other_vertices(spec: &Spec, rng: &mut Rng) -> Spec {
    let mut spec = spec.clone();
    for lattice in &mut spec.lattices {
        let (gain, bow) = (0.1 + 2.0 * rng.f64(), rng.f64());
        lattice.values.iter_mut().for_each(|value| *value = gain * *value + bow * value.max(0.0));
    }
    spec.bias = rng.f64() * 2.0 - 1.0;
    spec
}

/// Other terms and directions, on the same knots or with some of them left out.
fn on_own_calibrators(mut maker: Maker, shares_grids: bool, rng: &mut Rng) -> Spec {
    maker.rng = rng.fork();
    for (feature, knots) in maker.spec.features.iter_mut().zip(&mut maker.knots) {
        if feature.categories.is_none() {
            let directions = [None, Some(Direction::Increasing), Some(Direction::Decreasing)];
            feature.monotonic = pick(rng, &directions);
        }
        if !shares_grids && knots.len() > 2 && rng.bool() {
            knots.remove(rng.usize(..knots.len()));
        }
    }
    let seed = rng.u64(..);
    maker.complete(rng, seed)
}
