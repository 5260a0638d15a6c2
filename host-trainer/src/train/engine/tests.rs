//! The engine against the plain `f64` scorer, and each instruction set against the portable one.

use super::lanes::{Cpu, Kernel, LANES, Lanes, Portable, Vector, sum_each, transpose};
use super::regularisers::Differences;
use super::*;
use crate::model::{Calibrator, Curve, Direction, Feature, Interpolation, Lattice, LinearTerm};
use crate::train::loss::Units;
use crate::train::options::Strength;

const UNITS: Units = Units { centre: 0.25, scale: 2.0 };
const KNOTS: [f64; 5] = [0.0, 0.25, 0.375, 0.5, 1.0];

/// A model over two numeric features, one with a special value, and a categorical one.
fn model(shapes: &[&[usize]], interpolation: Interpolation, random: &mut Random) -> Spec {
    let labels = ["a", "b", "c", "d", "e"].map(String::from).to_vec();
    let mut features = vec![Feature::default(); 3];
    (features[1].special, features[2].categories) = (vec![-9.0], Some(labels));
    let mut spec = Spec { features, interpolation, bias: 0.5, ..Spec::default() };
    let mut draw =
        |count| (0..count).map(|_| random.between(0.02, 0.98).into()).collect::<Vec<f64>>();
    for index in 0..=shapes.iter().map(|sizes| sizes.len()).sum() {
        let feature = index % 3;
        let inputs = if feature == 2 { vec![] } else { KNOTS.to_vec() };
        let special = draw(usize::from(feature == 1));
        spec.calibrators.push(Calibrator {
            feature,
            inputs,
            outputs: draw(5),
            missing: draw(1)[0],
            special,
        });
    }
    spec.linear.push(LinearTerm { calibrator: 0, weight: 0.7 });
    let mut unused = 1..;
    for sizes in shapes {
        let calibrators = unused.by_ref().take(sizes.len()).collect();
        let values = draw(sizes.iter().product());
        spec.lattices.push(Lattice { calibrators, sizes: sizes.to_vec(), values, weight: 1.5 });
    }
    spec
}

fn rows(random: &mut Random) -> Vec<[f64; 3]> {
    let row = |index: usize| {
        let [x, y] = [(); 2].map(|()| f64::from(random.between(-0.1, 1.1)));
        let row = [x, y, random.below(5) as f64];
        [row, [f64::NAN, -9.0, f64::NAN]][usize::from(index.is_multiple_of(9))]
    };
    (0..CHUNK).map(row).collect()
}

fn check_scores_and_gradient(model: &dyn Outputs, random: &mut Random) {
    let (rows, specs) = (rows(random), model.specs());
    let positions = Positions::new(FitGrid::all(model), CHUNK, |feature, first, values| {
        values.iter_mut().zip(&rows[first..]).for_each(|(value, row)| *value = row[feature] as f32);
    });
    let packing = Packing::new(specs, &positions.grids, UNITS);
    let (parameters, noise) = (packing.pack(specs), Noise::none());
    let mut pass = Pass::new(&packing, &positions, &noise, Random::new(0));
    let mut scores = vec![[0.0; CHUNK]; specs.len()];
    pass.forward(&parameters, &(0..CHUNK as u32).collect::<Vec<_>>(), &mut scores);
    let plain_scores = |specs: &[Spec]| -> Vec<f64> {
        specs.iter().flat_map(|spec| rows.iter().map(|row| spec.score(row))).collect()
    };
    for (plain, &score) in plain_scores(specs).iter().zip(scores.as_flattened()) {
        assert!((UNITS.restore(score) - plain).abs() < 1e-4, "{score} {plain}");
    }

    let mut pulls = scores;
    pulls.as_flattened_mut().fill_with(|| random.between(-1.0, 1.0));
    let mut gradient = packing.zeros();
    pass.backward(&parameters, &mut pulls.clone(), &mut gradient);
    for _ in 0..200 {
        let index = random.below(parameters.len() * LANES);
        let moved_by = |step: f32| {
            let (mut moved, mut specs) = (parameters.clone(), specs.to_vec());
            moved.as_flattened_mut()[index] += step;
            packing.unpack(&moved, &vec![false; packing.linear.len()], &mut specs);
            let scores = plain_scores(&specs).into_iter().zip(pulls.as_flattened());
            let total: f64 = scores.map(|(score, &pull)| score * f64::from(pull)).sum();
            (f64::from(moved.as_flattened()[index]), total / UNITS.scale)
        };
        // A step may cross a cell border or a simplex tie, but not in both directions.
        let (start, found) = (moved_by(0.0), f64::from(gradient.as_flattened()[index]));
        let slopes = [-1e-6, 1e-6].map(moved_by).map(|end| (end.1 - start.1) / (end.0 - start.0));
        assert!(slopes.iter().any(|slope| (slope - found).abs() < 2e-3), "{slopes:?} {found}");
    }
}

#[test]
fn scores_and_gradients_match_the_plain_scorer() {
    let mut random = Random::new(1);
    let shapes: [&[&[usize]]; 3] =
        [&[&[2], &[2; 2], &[2; 3], &[2; 4]], &[&[2; 6], &[2; 8]], &[&[5], &[3, 2, 4], &[2; 5]]];
    for interpolation in [Interpolation::Multilinear, Interpolation::Simplex] {
        for shapes in shapes {
            let mut spec = model(shapes, interpolation, &mut random);
            check_scores_and_gradient(&spec, &mut random);
            let curve =
                Curve { inputs: vec![-1.0, 2.5, 3.5, 9.0], outputs: vec![0.0, 1.0, 3.0, 4.0] };
            spec.output.calibrator = Some(curve);
            check_scores_and_gradient(&spec, &mut random);
        }
    }
}

#[test]
fn more_than_sixteen_calibrators_share_a_grid() {
    let mut random = Random::new(2);
    check_scores_and_gradient(
        &model(&[&[2; 5][..]; 12], Interpolation::Multilinear, &mut random),
        &mut random,
    );
}

#[test]
fn outputs_share_equal_calibrators_and_their_gradients_add_up() {
    let mut random = Random::new(5);
    let mut specs =
        [(); 3].map(|()| model(&[&[2; 3], &[3, 2]], Interpolation::Multilinear, &mut random));
    specs[0].calibrators[4] = specs[0].calibrators[1].clone();
    specs[2].calibrators = specs[0].calibrators.clone();
    specs[2].features[2].monotonic = Some(Direction::Increasing);
    // Neither an additive term nor a calibrator under another direction is shared.
    assert_eq!(originals(&specs)[12..], [12, 1, 14, 3, 4, 17]);
    assert_eq!(originals(&specs)[..12], Vec::from_iter(0..12));
    check_scores_and_gradient(&specs.to_vec(), &mut random);
}

#[test]
fn regularisers_pull_as_their_formulas_say() {
    let spec = model(&[&[2, 2]], Interpolation::Multilinear, &mut Random::new(3));
    let grids = FitGrid::all(&spec);
    let packing = Packing::new(spec.specs(), &grids, UNITS);
    let parameters = packing.pack(spec.specs());
    let gradient = |strengths: Regularisers| {
        let mut gradient = packing.zeros();
        Differences::new(&packing, &grids, &[strengths; 3])
            .add_gradient(parameters.as_flattened(), gradient.as_flattened_mut());
        gradient
    };
    let (off, on) = (Strength::default(), Strength { l1: 0.25, l2: 3.0 });
    let slope = |r: f32| 0.25 * r.signum() + 6.0 * r;
    let (curve, table) = (packing.bundles[0].vectors.start, packing.lattices[0].vectors.start);
    let y: [f32; 4] = std::array::from_fn(|knot| parameters[curve + knot][0]);
    let v = parameters[table];
    let only = Regularisers::default();
    let calibrator = |calibrator| gradient(Regularisers { calibrator, ..only })[curve][0];
    for (found, expected) in [
        (calibrator([on, off, off]), -slope(y[1] - y[0])),
        (calibrator([off, on, off]), slope(y[2] - 2.0 * y[1] + y[0])),
        (calibrator([off, off, on]), -slope(y[3] - 3.0 * y[2] + 3.0 * y[1] - y[0])),
        (
            gradient(Regularisers { torsion: on, ..only })[table][0],
            slope(v[0] + v[3] - v[1] - v[2]),
        ),
        (
            gradient(Regularisers { lattice_laplacian: on, ..only })[table][0],
            -slope(v[1] - v[0]) - slope(v[2] - v[0]),
        ),
    ] {
        assert!((found - expected).abs() < 1e-4, "{found} {expected}");
    }
}

/// The bits of every operation on some vectors.
#[derive(Clone, Copy)]
struct EveryOperation([Vector; LANES]);

impl Kernel for EveryOperation {
    type Output = Vec<[u32; LANES]>;

    fn run<C: Cpu>(self, cpu: C) -> Self::Output {
        let rows = self.0.map(|vector| cpu.load(vector));
        let [a, b, c, ..] = rows;
        let results =
            [a + b, a - b, a * b, a / c, a.mul_add(b, c), a.min(b), a.max(b), (a * a).sqrt()];
        let results =
            results.into_iter().chain([a.if_above(b, c), sum_each(rows), cpu.splat(c.sum())]);
        results.chain(transpose(rows)).map(|lanes| lanes.vector().map(f32::to_bits)).collect()
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let mut random = Random::new(4);
    for _ in 0..50 {
        let mut vectors: [Vector; LANES] =
            std::array::from_fn(|_| std::array::from_fn(|_| random.normal()));
        (vectors[0][0], vectors[1][0], vectors[0][1], vectors[1][1]) = (0.0, -0.0, -0.0, 0.0);
        let kernel = EveryOperation(vectors);
        let expected = kernel.run(Portable);
        assert_eq!(kernel.dispatch(), expected);
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            assert_eq!(kernel.run(avx2), expected);
        }
    }
}
