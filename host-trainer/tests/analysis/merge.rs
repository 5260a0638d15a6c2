//! A merged model is the mean of its parts.

use fastrand::Rng;
use itertools::Itertools;
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::merge::{MergeOptions, Merged, merge};
use monolattice_trainer::model::{
    Constraint, Curve, Direction, Feature, Interpolation, LinearTerm, Link, Loss, Precision, Spec,
    Task, Training,
};
use monolattice_trainer::{Result, enforce};

use crate::{
    PRECISIONS, RULES, add_calibrator, add_lattice, ensemble, features, random_row, raw_score,
};
use monolattice_trainer::verify::{Claims, verify};

fn merged(specs: &[Spec], precision: Precision, options: &MergeOptions) -> Result<Merged> {
    let files =
        specs.iter().map(|spec| ModelFile::unproved(spec, precision).unwrap()).collect_vec();
    let merged = merge(&files.iter().collect_vec(), options)?;
    let weights = options.weights.iter().copied().pad_using(files.len(), |_| 1.0).collect_vec();
    let (whole, mut rng) = (merged.file.spec(), Rng::with_seed(0));
    let probes = simulate::probes::values(whole, 100, 1);
    let probes = probes.chunks(whole.features.len()).map(<[f64]>::to_vec);
    for row in probes.chain((0..100).map(|_| random_row(&whole.features, &mut rng))) {
        let parts = files.iter().map(|part| raw_score(part, &translate(&row, whole, part.spec())));
        let sum: f64 = parts.zip(&weights).map(|(raw, weight)| raw * weight).sum();
        let error = (raw_score(&merged.file, &row) - sum / weights.iter().sum::<f64>()).abs();
        assert!(error <= merged.summary.raw_rounding, "{error} at {row:?}");
    }
    let loosest = if precision == Precision::Bits16 { 0.05 } else { 1e-3 };
    assert!(merged.summary.raw_rounding < loosest, "{}", merged.summary.raw_rounding);
    let findings = verify(&merged.file, &Claims::default()).unwrap().findings;
    assert!(findings.iter().all(|each| each.verdict.is_proved()));
    Ok(merged)
}

/// A row of the merged model as a row of one part, by names and labels.
fn translate(row: &[f64], whole: &Spec, part: &Spec) -> Vec<f64> {
    let value = |own: &Feature| {
        let (union, &value) =
            whole.features.iter().zip(row).find(|(f, _)| f.name == own.name).unwrap();
        let (Some(all), Some(known)) = (&union.categories, &own.categories) else { return value };
        let label = (0..all.len()).find(|&code| code as f64 == value).map(|code| &all[code]);
        known
            .iter()
            .position(|each| label.is_some_and(|it| it.eq_ignore_ascii_case(each)))
            .map_or(f64::NAN, |code| code as f64)
    };
    part.features.iter().map(value).collect()
}

fn single() -> MergeOptions {
    MergeOptions { single: true, ..MergeOptions::default() }
}

fn refusal(specs: &[Spec], options: &MergeOptions) -> String {
    merged(specs, Precision::Bits32, options).unwrap_err().to_string()
}

/// A model with no terms, and one calibrator for each feature.
fn calibrated(interpolation: Interpolation, rng: &mut Rng) -> Spec {
    let mut spec = Spec { features: features(), interpolation, ..Spec::default() };
    (0..4).for_each(|feature| _ = add_calibrator(&mut spec, feature, rng));
    spec
}

#[test]
fn features_and_categories_are_matched_by_name() {
    let mut rng = Rng::with_seed(1);
    for (rule, precision) in RULES.into_iter().cartesian_product(PRECISIONS).cycle().take(60) {
        let mut specs = [(); 3].map(|()| ensemble(rule, &mut rng));
        specs[1].features[3].categories = Some(["d", "z", "A", "y"].map(String::from).into());
        specs[1].features[2].special = vec![5.0];
        specs[1].features[1].name = "other".into();
        specs[2].features.reverse();
        for calibrator in &mut specs[2].calibrators {
            calibrator.feature = 3 - calibrator.feature;
            calibrator.inputs.iter_mut().for_each(|knot| *knot = 0.75 * *knot + 1.0);
        }
        let weights = vec![rng.f64(), 2.0, 0.3];
        let result =
            merged(&specs, precision, &MergeOptions { weights, ..Default::default() }).unwrap();
        assert_eq!((result.summary.kept.len(), result.summary.dropped.len()), (3, 0));
    }
}

#[test]
fn any_model_merged_with_a_refit_of_itself_does_not_grow() {
    for (seed, precision) in (0..60).zip(PRECISIONS.into_iter().cycle()) {
        let first = simulate::model(seed);
        let mut second = first.clone();
        second.lattices.iter_mut().for_each(|lattice| lattice.weight *= 0.9);
        let size = ModelFile::unproved(&first, precision).unwrap().stripped().bytes().len();
        let result = merged(&[first, second], precision, &MergeOptions::default()).unwrap();
        // The bias is a varint.
        assert!(result.summary.stripped_bytes <= size + 2, "seed {seed}");
        assert_eq!(result.summary.dropped, [""; 0], "seed {seed}");
    }
}

#[test]
fn single_makes_one_lattice_under_both_rules_and_mixed_cell_sizes() {
    let mut rng = Rng::with_seed(2);
    for (rule, precision) in RULES.into_iter().cartesian_product(PRECISIONS).cycle().take(80) {
        let (base, cells) = (calibrated(rule, &mut rng), [(); 4].map(|()| rng.usize(1..=2)));
        let specs = [(); 2].map(|()| {
            let mut spec = base.clone();
            for _ in 0..rng.usize(1..4) {
                let count = rng.usize(1..=3);
                let mut axes = rng.choose_multiple(0..4, count);
                rng.shuffle(&mut axes);
                let cut = rng.usize(1..=3);
                let mut size = |&axis: &usize| match rule {
                    Interpolation::Simplex => cells[axis] * cut + 1,
                    Interpolation::Multilinear => rng.usize(2..=4),
                };
                let sizes = axes.iter().map(&mut size).collect();
                add_lattice(&mut spec, axes, sizes, &mut rng);
            }
            spec.linear.push(LinearTerm { calibrator: rng.usize(..4), weight: 0.5 + rng.f64() });
            spec
        });
        let result = merged(&specs, precision, &single()).unwrap();
        assert_eq!((result.summary.lattices, result.summary.additive_terms), (1, 0));
        assert!(result.file.spec().lattices[0].sizes.len() <= 4);
        assert_eq!(result.summary.dropped, [""; 0]);
    }
}

#[test]
fn single_says_which_condition_fails() {
    let mut rng = Rng::with_seed(3);
    let with = |base: &Spec, sizes: [usize; 2]| {
        let mut spec = base.clone();
        add_lattice(&mut spec, vec![0, 2], sizes.into(), &mut Rng::with_seed(0));
        spec
    };
    let [base, other] = [(); 2].map(|()| calibrated(Interpolation::Simplex, &mut rng));
    let message = refusal(&[with(&base, [2, 2]), with(&other, [2, 2])], &single());
    assert!(message.contains("`up` has 2 separate calibrators") && message.contains("16 vertices"));
    assert!(
        refusal(&[with(&base, [2, 3]), with(&base, [3, 2])], &single()).contains("same factor")
    );

    let wide = simulate::Ensemble {
        features: 40,
        lattices: 200,
        sizes: vec![2, 2],
        knots: 3,
        shared_calibrators: true,
        interpolation: Interpolation::Simplex,
    };
    assert!(refusal(&[wide.model(0)], &single()).contains("40 axes and 1099511627776 vertices"));
}

#[test]
fn models_that_mean_different_things_are_refused() {
    let mut base = calibrated(Interpolation::Multilinear, &mut Rng::with_seed(4));
    add_lattice(&mut base, vec![0, 1], vec![2, 2], &mut Rng::with_seed(4));
    fn classify(spec: &mut Spec, labels: [&str; 2]) {
        let task =
            Task { labels: labels.map(String::from).into(), ..Task::new("y", Loss::Logistic) };
        spec.training = Some(Training::new(task));
    }
    classify(&mut base, ["no", "yes"]);
    let refused = |change: fn(&mut Spec)| {
        let mut other = base.clone();
        change(&mut other);
        refusal(&[base.clone(), other], &MergeOptions::default())
    };
    assert!(refused(|spec| spec.output.link = Link::Logistic).contains("different links"));
    assert!(refused(|spec| spec.interpolation = Interpolation::Simplex).contains("interpolations"));
    let swap_labels = |spec: &mut Spec| classify(spec, ["yes", "no"]);
    assert!(refused(swap_labels).contains("`yes` is the positive label of one"));
    let bend = |spec: &mut Spec| {
        spec.output.calibrator = Some(Curve { inputs: vec![0.0, 1.0], outputs: vec![0.0, 3.0] });
    };
    assert!(refused(bend).contains("different output calibrators"));
    let swap_names = |spec: &mut Spec| {
        (spec.features[2].name, spec.features[3].name) = ("kind".into(), "free".into())
    };
    assert!(refused(swap_names).contains("categorical in one model"));
    for (weights, cause) in
        [(vec![1.0], "1 weights"), (vec![2.0, -1.0], "not negative"), (vec![0.0; 2], "above zero")]
    {
        let options = MergeOptions { weights, ..MergeOptions::default() };
        assert!(refusal(&[base.clone(), base.clone()], &options).contains(cause));
    }
}

#[test]
fn a_claim_is_kept_only_if_it_holds_in_the_result() {
    let mut rng = Rng::with_seed(5);
    let convex = Constraint::Convex { feature: "up".into() };
    let specs = [(2.0, 3.0), (6.0, 3.5)].map(|(at, max)| {
        let mut spec = ensemble(Interpolation::Multilinear, &mut rng);
        let peak = Constraint::Peak { feature: "free".into(), at: Some(at) };
        spec.constraints =
            vec![convex.clone(), peak, Constraint::Bounds { min: None, max: Some(max) }];
        if at > 5.0 {
            spec.features[1].monotonic = Some(Direction::Increasing);
            spec.calibrators
                .iter_mut()
                .filter(|each| each.feature == 1)
                .for_each(|each| each.outputs.reverse());
        }
        spec.calibrators[2].outputs =
            spec.calibrators[2].inputs.iter().map(|x| -(x - at) * (x - at) / 8.0).collect();
        spec.bias += 2.0;
        enforce::finish(&mut spec).unwrap();
        spec
    });
    let result = merged(&specs, Precision::Bits16, &MergeOptions::default()).unwrap();
    let spec = result.file.spec();
    assert_eq!(spec.constraints, [Constraint::Bounds { min: None, max: Some(3.5) }, convex]);
    assert_eq!([0, 1].map(|at| spec.features[at].monotonic), [Some(Direction::Increasing), None]);
    assert_eq!(result.summary.dropped.len(), 5, "{:?}", result.summary.dropped);
}

#[test]
fn a_stripped_model_is_not_matched_by_position() {
    let spec = ensemble(Interpolation::Multilinear, &mut Rng::with_seed(6));
    let file = ModelFile::unproved(&spec, Precision::Bits16).unwrap();
    let error = merge(&[&file, &file.stripped()], &MergeOptions::default()).unwrap_err();
    assert!(error.to_string().contains("no names"));
}

#[test]
fn an_additive_term_is_not_folded_into_an_almost_flat_axis() {
    let part = |calibrators: &str, terms: &str| {
        let json = format!(
            r#"{{"format": "monolattice-model", "version": 1, "calibrators": [{calibrators}], {terms},
                "features": [{{"name": "x"}}, {{"name": "c", "categories": ["no", "yes"]}}]}}"#
        );
        Spec::from_json(&json).unwrap()
    };
    let additive = part(
        r#"{"feature": 0, "inputs": [0, 1], "outputs": [0, 0.1], "missing": 0.05},
           {"feature": 1, "outputs": [0, 1], "missing": 0.5}"#,
        r#""linear": [{"calibrator": 0, "weight": 1}, {"calibrator": 1, "weight": 1}]"#,
    );
    let flat = part(
        r#"{"feature": 0, "inputs": [0, 1], "outputs": [0, 1], "missing": 0.5},
           {"feature": 1, "outputs": [0.250732421875, 0.2508544921875], "missing": 0.25079345703125}"#,
        r#""lattices": [{"calibrators": [0, 1], "sizes": [2, 2], "values": [0, 0.01, 0.1, 0.11]}]"#,
    );
    let result = merged(&[additive, flat], Precision::Bits16, &MergeOptions::default()).unwrap();
    assert!((raw_score(&result.file, &[0.6, 0.0]) - 0.06125).abs() < 2e-4);
}
