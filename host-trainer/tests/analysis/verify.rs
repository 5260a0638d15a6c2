//! What is proved survives a dense probe, and what is damaged is not proved.

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use monolattice_trainer::data::{Column, Rows, Table, Values};
use monolattice_trainer::export::Conversion;
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::import::{ImportOptions, Imported};
use monolattice_trainer::merge::{MergeOptions, merge};
use monolattice_trainer::model::{
    Constraint, Direction, Feature, Interpolation, LinearTerm, Link, Precision, Spec,
};
use monolattice_trainer::seal::seal;
use monolattice_trainer::verify::{Claims, Verdict, Witness, verify};
use monolattice_trainer::{enforce, train};

use crate::probe::{Probe, constraints};
use crate::{
    PRECISIONS, RULES, add_calibrator, add_lattice, ensemble, features, random_row, raw_score,
    score,
};
use monolattice_trainer::score::scores;

/// The verdict on the model's last claim.
pub fn last_verdict(file: &ModelFile, extra: &Claims) -> Verdict {
    verify(file, extra).unwrap().findings.pop().unwrap().verdict
}

/// Checks that every declared claim is proved, and that a probe agrees within its tolerance.
pub fn assert_holds(file: &ModelFile, rows: usize) {
    let (spec, probe) = (file.spec(), Probe::new(file, rows));
    let monotone =
        spec.features.iter().filter_map(|f| Some((probe.monotone(&f.name, f.monotonic?), true)));
    let shapes =
        spec.constraints.iter().map(|each| (probe.constraint(each), !each.is_on_raw_score()));
    let findings = verify(file, &Claims::default()).unwrap().findings;
    for (finding, (seen, is_exact)) in findings.iter().zip_eq(monotone.chain(shapes)) {
        let Verdict::Proved { tolerance, .. } = finding.verdict else { panic!("{finding:?}") };
        assert!(seen <= tolerance, "saw {seen}: {finding:?}");
        assert!(if is_exact { tolerance == 0.0 } else { tolerance < 0.05 }, "{finding:?}");
    }
}

fn shaped(constraints: &[Constraint], rule: Interpolation, rng: &mut Rng) -> Option<Spec> {
    let mut spec = Spec { constraints: constraints.to_vec(), ..ensemble(rule, rng) };
    enforce::finish(&mut spec).ok().map(|()| spec)
}

fn row_of(example: &Witness, spec: &Spec) -> Vec<f64> {
    let values = example.values.iter().zip(&spec.features).map(|((_, value), feature)| {
        let code = feature.categories.iter().flatten().position(|label| value == label);
        code.map(|code| code as f64).or(value.as_f64()).unwrap_or(f64::NAN)
    });
    values.collect()
}

#[test]
fn any_accepted_mix_of_constraints_is_proved_and_holds() {
    let (mut rng, mut accepted) = (Rng::with_seed(1), 0);
    let alone = constraints().into_iter().map(|each| vec![each]);
    let mixes =
        (0..60).map(|count| rng.choose_multiple(constraints(), 2 + count % 3)).collect_vec();
    for (mix, rule, precision) in iproduct!(alone.chain(mixes), RULES, PRECISIONS) {
        let Some(spec) = shaped(&mix, rule, &mut rng) else {
            assert!(mix.len() > 1 || rule == Interpolation::Simplex, "{mix:?}");
            continue;
        };
        assert_holds(&ModelFile::unproved(&spec, precision).unwrap(), 8);
        accepted += 1;
    }
    assert!(accepted > 150, "{accepted}");
}

/// Any one claim on the numeric features `x0` to `x3`.
fn random_claim(rng: &mut Rng) -> Constraint {
    let mut names = ["x0", "x1", "x2", "x3"].map(String::from);
    rng.shuffle(&mut names);
    let [feature, other, ..] = names;
    let direction = rng.choice([Direction::Increasing, Direction::Decreasing]).unwrap();
    match rng.u8(..10) {
        0..3 => Constraint::Trapezoid { feature, given: other, direction },
        3..6 => Constraint::RangeDominance { feature, over: other },
        6 => Constraint::Edgeworth { feature, given: other, direction },
        7 => Constraint::Convex { feature },
        8 => Constraint::Concave { feature },
        _ => Constraint::Clamped { feature },
    }
}

#[test]
fn chains_of_trust_and_dominance_are_proved_in_any_structure() {
    let (mut rng, mut accepted) = (Rng::with_seed(6), 0);
    for (rule, lattices, _) in iproduct!(RULES, 0..3, 0..40) {
        let ways = [Some(Direction::Increasing), Some(Direction::Decreasing)];
        let features = (0..4).map(|index| Feature {
            name: format!("x{index}"),
            monotonic: ways[rng.usize(..2)].filter(|_| index < 3 || rng.bool()),
            ..Feature::default()
        });
        let mut spec =
            Spec { features: features.collect(), interpolation: rule, ..Spec::default() };
        for feature in 0..4 {
            let calibrator = add_calibrator(&mut spec, feature, &mut rng);
            spec.linear.push(LinearTerm { calibrator, weight: 1.0 });
        }
        for _ in 0..lattices {
            let read = rng.choose_multiple(0..4, 2);
            let axes = read.iter().map(|&at| add_calibrator(&mut spec, at, &mut rng)).collect();
            add_lattice(&mut spec, axes, vec![rng.usize(2..4), 2], &mut rng);
        }
        spec.constraints = (0..rng.usize(2..5)).map(|_| random_claim(&mut rng)).collect();
        if enforce::finish(&mut spec).is_ok() {
            let file = seal(&spec, PRECISIONS[accepted % 2]);
            assert_holds(
                &file.unwrap_or_else(|cause| panic!("{:?}: {cause}", spec.constraints)),
                2,
            );
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}

/// A proved model whose knots lie on no round numbers, and whose calibrators do not share their ends.
fn awkward(claims: &[Constraint], rng: &mut Rng) -> Option<ModelFile> {
    let mut spec = Spec { constraints: claims.to_vec(), ..ensemble(RULES[rng.usize(..2)], rng) };
    let stretch = 0.7 + 0.2 * rng.f64();
    for calibrator in &mut spec.calibrators {
        let shift = if rng.u8(..4) == 0 { 0.3 * rng.f64() } else { 0.123_456 };
        calibrator.inputs.iter_mut().for_each(|x| *x = f64::from((*x * stretch + shift) as f32));
    }
    if !claims.iter().any(|each| matches!(each, Constraint::Bounds { .. })) || rng.bool() {
        spec.output.link = rng.choice([Link::Identity, Link::Exponential]).unwrap();
    } else {
        spec.output.link = Link::Logistic;
        spec.constraints.retain(|each| !matches!(each, Constraint::Bounds { .. }));
        spec.constraints.push(Constraint::Bounds { min: Some(0.8), max: Some(0.9) });
    }
    enforce::finish(&mut spec).ok()?;
    Some(seal(&spec, PRECISIONS[rng.usize(..2)]).unwrap())
}

/// The model after its JSON form or a merge, with itself or with a refit, at some precision.
fn rebuilt(file: &ModelFile, rng: &mut Rng) -> ModelFile {
    let (claims, precision) = (&file.spec().constraints, rng.choice(PRECISIONS));
    // Narrow tables may not hold a result in fine steps.
    let precision = precision.filter(|_| file.spec().output.scale.is_none());
    let merged = |other: &ModelFile| {
        let options = MergeOptions { weights: vec![1.0, 2.0], precision, single: false };
        merge(&[file, other], &options).map(|merged| merged.file)
    };
    let way = rng.u8(..3);
    let next = match way {
        0 => {
            let spec = Spec::from_json(&file.spec().to_json()).unwrap();
            let options = ImportOptions { precision, ..ImportOptions::default() };
            Imported::new(spec, &options).and_then(|imported| imported.file.alone(0))
        }
        1 => merged(file),
        _ => merged(&refitted(file, rng)),
    };
    let context = format!("way {way} from {:?} to {precision:?} of {claims:?}", file.precision());
    let next = next.unwrap_or_else(|cause| panic!("{context}: {cause}"));
    // A refit may move a turn that has no stated place, and two peaks do not add up to one.
    let is_free = |claim: &Constraint| {
        matches!(claim, Constraint::Peak { at: None, .. } | Constraint::Valley { at: None, .. })
    };
    let owed = claims.iter().filter(|claim| way != 2 || !is_free(claim));
    let lost = owed.filter(|claim| !next.spec().constraints.contains(claim)).collect_vec();
    assert!(lost.is_empty(), "{context}: {lost:?}");
    let directions =
        |file: &ModelFile| file.spec().features.iter().map(|it| it.monotonic).collect_vec();
    assert_eq!(directions(&next), directions(file), "{context}");
    assert_holds(&next, 3);
    next
}

fn refitted(file: &ModelFile, rng: &mut Rng) -> ModelFile {
    let column = |name: &str| {
        let values = match name {
            "kind" => Values::Labels {
                labels: ["a", "b", "c", "d"].map(String::from).into(),
                codes: (0..40).map(|_| rng.u32(..4)).collect(),
            },
            "y" => Values::Numbers((0..40).map(|_| f32::from(rng.u8(..2))).collect()),
            _ => Values::Numbers((0..40).map(|_| 10.0 * rng.f32()).collect()),
        };
        Column { name: name.into(), values }
    };
    let table = Table { columns: ["up", "down", "free", "kind", "y"].map(column).into() };
    let options = train::Options {
        target: vec!["y".into()],
        epochs: Some(2),
        pull: Some(1.0),
        ..Default::default()
    };
    train::train(Some(file), &table, None, &options, &()).unwrap().file
}

#[test]
fn many_terms_on_their_own_knots_add_up_their_slopes() {
    let (mut spec, mut rng) = (Spec { features: features(), ..Spec::default() }, Rng::with_seed(1));
    for _ in 0..37 {
        let calibrator = add_calibrator(&mut spec, 2, &mut rng);
        let shift = f64::from(rng.u8(..64)) / 8.0;
        spec.calibrators[calibrator].inputs.iter_mut().for_each(|knot| *knot += shift);
        spec.linear.push(LinearTerm { calibrator, weight: 1.0 });
        let file = seal(&spec, Precision::Bits32).unwrap();
        let scores =
            (0..=144).map(|eighth| file.spec().score(&[0.0, 0.0, f64::from(eighth) / 8.0, 0.0]));
        let steepest = scores.tuple_windows().map(|(a, b)| 8.0 * (b - a).abs()).fold(0.0, f64::max);
        let found = verify(&file, &Claims::default()).unwrap().sensitivities[2].raw_per_unit;
        assert!((found.unwrap() - steepest).abs() < 1e-9, "{found:?} {steepest}");
    }
}

#[test]
fn a_proved_model_keeps_its_claims_through_any_chain_of_conversions() {
    let (mut rng, mut converted) = (Rng::with_seed(7), 0);
    let alone = constraints().into_iter().cycle().take(60).map(|each| vec![each]);
    let mixes =
        (0..60).map(|count| rng.choose_multiple(constraints(), 2 + count % 3)).collect_vec();
    for claims in alone.chain(mixes) {
        let Some(mut file) = awkward(&claims, &mut rng) else { continue };
        for _ in 0..3 {
            let scales =
                ["up=100", "down=37", "free=1", "free=20", "up=2", "score=1000", "score=64"];
            let scale = rng.choice(scales).filter(|_| rng.bool());
            let has_link = file.spec().output.link != Link::Identity;
            let scale = scale.filter(|scale| !has_link || !scale.starts_with("score"));
            let conversion = Conversion {
                integer: rng.bool(),
                scale: scale.into_iter().map(String::from).collect(),
                precision: rng.choice(PRECISIONS),
            };
            let context = format!("{conversion:?} of {claims:?}");
            let result =
                conversion.apply(&file).unwrap_or_else(|cause| panic!("{context}: {cause}"));
            let Some((next, report)) = result else { continue };
            assert_eq!(next.spec().constraints, file.spec().constraints);
            assert_holds(&next, 3);
            for row in (0..20).map(|_| random_row(&file.spec().features, &mut rng)) {
                // Whole numbers need no rounding at these scales.
                let row = row.into_iter().map(f64::round).collect_vec();
                let moved = (score(&next, &row) - score(&file, &row)).abs();
                assert!(moved <= report.outputs[0].bound, "{context}: {moved} {report:?}");
            }
            (file, converted) = (rebuilt(&next, &mut rng), converted + 1);
        }
    }
    assert!(converted > 200, "{converted}");
}

#[test]
fn a_false_claim_is_not_made_true_by_converting() {
    let mut rng = Rng::with_seed(8);
    for constraint in [
        Constraint::Convex { feature: "free".into() },
        Constraint::Bounds { min: None, max: Some(1.0) },
    ] {
        let spec = Spec { constraints: vec![constraint], ..ensemble(RULES[0], &mut rng) };
        let file = ModelFile::unproved(&spec, Precision::Bits16).unwrap();
        let conversion = Conversion { precision: Some(Precision::Bits32), ..Conversion::default() };
        assert!(conversion.apply(&file).unwrap_err().to_string().contains("is refuted"));
    }
}

#[test]
fn nothing_is_proved_of_a_file_without_claims() {
    let file = seal(&ensemble(RULES[0], &mut Rng::with_seed(9)), Precision::Bits16).unwrap();
    let is_proved = |file: &ModelFile, claims: &Claims| verify(file, claims).unwrap().is_proved();
    assert!(is_proved(&file, &Claims::default()));
    assert!(!is_proved(&file.stripped(), &Claims::default()));
    let stripped = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&stripped, file.stripped().bytes()).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_monolattice"));
    assert_eq!(command.arg("verify").arg(stripped.path()).output().unwrap().status.code(), Some(1));
    assert!(is_proved(
        &file.stripped(),
        &Claims { increasing: vec!["x0".into()], ..Claims::default() }
    ));
}

#[test]
fn each_special_value_is_listed_as_an_exception_to_its_direction() {
    let mut spec = Spec { features: features(), ..Spec::default() };
    spec.features[0].special = vec![-9999.0, 0.1];
    let calibrator = add_calibrator(&mut spec, 0, &mut Rng::with_seed(0));
    spec.linear.push(LinearTerm { calibrator, weight: 1.0 });
    let found = verify(&seal(&spec, Precision::Bits16).unwrap(), &Claims::default()).unwrap();
    assert_eq!(found.to_string().matches("except where").count(), 1);
    assert!(found.to_string().contains("except where up is -9999 or 0.1:"), "{found}");
    let json = serde_json::to_value(&found).unwrap();
    assert_eq!(
        json["findings"][0]["exceptions"],
        serde_json::json!([{"feature": "up", "value": -9999.0}, {"feature": "up", "value": 0.1}])
    );
}

#[test]
fn damage_that_a_probe_can_see_is_refuted_with_real_rows() {
    let mut rng = Rng::with_seed(2);
    for constraint in constraints() {
        let mut caught = 0;
        for rule in RULES.into_iter().cycle().take(24) {
            let Some(mut spec) = shaped(std::slice::from_ref(&constraint), rule, &mut rng) else {
                continue;
            };
            damage(&mut spec, &constraint, &mut rng);
            let file = ModelFile::unproved(&spec, Precision::Bits32).unwrap();
            let seen = Probe::new(&file, 12).constraint(&constraint);
            match last_verdict(&file, &Claims::default()) {
                Verdict::Proved { tolerance, .. } => {
                    assert!(seen <= tolerance, "{constraint}: {seen}")
                }
                Verdict::Undecided { .. } => assert!(seen < 0.03, "{constraint}: {seen}"),
                Verdict::Refuted { rows, .. } => {
                    assert!(
                        rows.iter().all(|each| score(&file, &row_of(each, &spec)) == each.score)
                    );
                    assert!(seal(&spec, Precision::Bits32).is_err());
                    caught += 1;
                }
            }
        }
        assert!(caught >= 3, "{constraint}: {caught}");
    }
}

/// Moves a few entries of the tables that the constraint is about.
pub fn damage(spec: &mut Spec, constraint: &Constraint, rng: &mut Rng) {
    let named = constraint.features();
    let is_named = |feature: usize| named.contains(&spec.features[feature].name.as_str());
    if let Some(curve) = &mut spec.output.calibrator {
        *curve.outputs.last_mut().unwrap() += 0.3;
    } else if named.len() == 2 && rng.bool() {
        let calibrators =
            spec.features.iter().positions(|each| named.contains(&each.name.as_str()));
        let calibrators =
            calibrators.collect_vec().into_iter().map(|at| add_calibrator(spec, at, rng)).collect();
        add_lattice(spec, calibrators, vec![3, 3], rng);
    } else {
        for calibrator in spec.calibrators.iter_mut().filter(|each| is_named(each.feature)) {
            let at = rng.usize(..calibrator.outputs.len());
            calibrator.outputs[at] = rng.f64();
        }
    }
}

#[test]
fn one_bit_of_damage_to_a_direction_is_refuted() {
    let mut spec = Spec { features: features(), ..Spec::default() };
    let calibrator = add_calibrator(&mut spec, 0, &mut Rng::with_seed(0));
    spec.linear.push(LinearTerm { calibrator, weight: 1.0 });
    spec.calibrators[0].outputs = vec![0.0, 9.0, 9.0, 8.0, 9.0, 30000.0];
    let verification =
        verify(&ModelFile::unproved(&spec, Precision::Bits16).unwrap(), &Claims::default())
            .unwrap();
    let Verdict::Refuted { rows, .. } = &verification.findings[0].verdict else { panic!() };
    assert_eq!(
        [0, 1].map(|at| (rows[at].values[0].1.as_f64().unwrap(), rows[at].score)),
        [(2.0, 9.0), (5.0, 8.0)]
    );
}

#[test]
fn undeclared_claims_get_all_three_answers() {
    let mut spec = Spec { features: features(), ..Spec::default() };
    let calibrator = add_calibrator(&mut spec, 2, &mut Rng::with_seed(0));
    spec.calibrators[0].outputs.sort_by(f64::total_cmp);
    spec.linear.push(LinearTerm { calibrator, weight: 1.0 });
    let answers = |spec: &Spec| {
        let claims = Claims {
            increasing: vec!["free".into()],
            decreasing: vec!["FREE".into()],
            constraints: vec![],
        };
        let findings = verify(&ModelFile::unproved(spec, Precision::Bits16).unwrap(), &claims)
            .unwrap()
            .findings;
        findings.iter().filter(|each| !each.declared).map(|each| each.verdict.name()).collect_vec()
    };
    assert_eq!(answers(&spec), ["proved", "refuted"]);
    add_lattice(&mut spec, vec![0], vec![2], &mut Rng::with_seed(0));
    spec.lattices[0].values = vec![0.1, 0.0];
    assert_eq!(answers(&spec), ["undecided", "refuted"]);
}

#[test]
fn a_valley_in_a_lattice_axis_is_proved_only_on_one_calibrator() {
    let mut rng = Rng::with_seed(3);
    let mut spec = Spec { features: features(), ..Spec::default() };
    let claims = Claims {
        constraints: vec![Constraint::Valley { feature: "free".into(), at: None }],
        ..Claims::default()
    };
    let verdicts =
        [[0.0, 0.1, 0.2, 0.7, 0.9, 1.0], [0.0, 0.8, 0.8, 0.8, 0.9, 1.0]].map(|outputs| {
            let calibrator = add_calibrator(&mut spec, 2, &mut rng);
            spec.calibrators[calibrator].outputs = outputs.into();
            add_lattice(&mut spec, vec![calibrator], vec![3], &mut rng);
            spec.lattices[calibrator].values = vec![1.0, 0.0, 2.0];
            last_verdict(&ModelFile::unproved(&spec, Precision::Bits32).unwrap(), &claims).name()
        });
    assert_eq!(verdicts, ["proved", "refuted"]);
}

#[test]
fn bounds_hold_through_every_link() {
    let mut rng = Rng::with_seed(4);
    for (link, precision, _) in
        iproduct!([Link::Identity, Link::Logistic, Link::Exponential], PRECISIONS, 0..10)
    {
        let mut spec = ensemble(Interpolation::Multilinear, &mut rng);
        (spec.output.link, spec.bias) = (link, -4.0 * rng.f64());
        let min = 0.5 * rng.f64();
        spec.constraints = vec![Constraint::Bounds { min: Some(min), max: Some(min + 0.3) }];
        let free = spec.clone();
        enforce::finish(&mut spec).unwrap();
        let file = ModelFile::unproved(&spec, precision).unwrap();
        assert_holds(&file, 4);
        for row in (0..20).map(|_| random_row(&spec.features, &mut rng)) {
            assert!((score(&file, &row) - free.score(&row).clamp(min, min + 0.3)).abs() < 2e-3);
        }
    }
}

/// The least and the greatest score over every knot, category, special and missing value. With one
/// axis for each feature and one cell for each lattice, no other row goes further.
fn extremes(file: &ModelFile) -> (f64, f64) {
    let spec = file.spec();
    let values = spec.features.iter().enumerate().map(|(index, feature)| {
        let own = spec.calibrators.iter().filter(|each| each.feature == index);
        let codes = (0..feature.categories.as_ref().map_or(0, Vec::len)).map(|code| code as f64);
        let numbers = own.flat_map(|each| &each.inputs).chain(&feature.special).copied();
        numbers.chain(codes).chain([f64::NAN]).unique_by(|value| value.to_bits()).collect_vec()
    });
    let rows = Rows::from_real(spec, &values.multi_cartesian_product().concat());
    scores(file, &rows).unwrap().into_iter().minmax().into_option().unwrap()
}

#[test]
fn bounds_that_only_the_most_extreme_rows_reach_hold_for_them() {
    let mut rng = Rng::with_seed(5);
    let links = [Link::Identity, Link::Logistic, Link::Exponential];
    for (link, precision, has_lattice, _) in iproduct!(links, PRECISIONS, [false, true], 0..8) {
        let mut spec = ensemble(Interpolation::Multilinear, &mut rng);
        (spec.output.link, spec.bias) = (link, -4.0 * rng.f64());
        spec.lattices.clear();
        if has_lattice {
            let calibrators =
                (0..4).map(|feature| add_calibrator(&mut spec, feature, &mut rng)).collect();
            add_lattice(&mut spec, calibrators, vec![2; 4], &mut rng);
        }
        let (least, most) = extremes(&ModelFile::unproved(&spec, precision).unwrap());
        let hair = (most - least) * 10f64.powi(-rng.i32(2..8));
        let (min, max) = (least + hair, most - hair);
        spec.constraints = vec![Constraint::Bounds { min: Some(min), max: Some(max) }];
        assert!(seal(&spec, precision).is_err(), "a row scores outside {min} to {max}");

        enforce::finish(&mut spec).unwrap();
        let (least, most) = extremes(&seal(&spec, precision).unwrap());
        assert!(min <= least && most <= max, "{least} to {most} is outside {min} to {max}");
        assert!(
            most - least > 0.99 * (max - min),
            "{least} to {most} is far inside {min} to {max}"
        );
    }
}

#[test]
fn ranges_and_slopes_bound_every_row_of_random_models() {
    for (seed, precision) in (0..80).zip(PRECISIONS.into_iter().cycle()) {
        let spec =
            if seed % 5 == 0 { simulate::integer_model(seed) } else { simulate::model(seed) };
        let file = ModelFile::unproved(&spec, precision).unwrap();
        let found = verify(&file, &Claims::default()).unwrap();
        assert!(found.findings.iter().all(|each| each.verdict.is_proved()), "seed {seed}: {found}");
        let probes = simulate::probes::values(&spec, 100, seed);
        let unscaled = probes.iter().zip(spec.features.iter().cycle());
        let probes =
            unscaled.map(|(value, feature)| value / feature.scale.unwrap_or(1.0)).collect_vec();
        for (index, (row, other)) in probes.chunks(spec.features.len()).tuple_windows().enumerate()
        {
            assert!((found.score_range.low..=found.score_range.high).contains(&score(&file, row)));
            let (at, mut moved) = (index % row.len(), row.to_vec());
            moved[at] = other[at];
            let (limits, rounding) = (&found.sensitivities[at], 2.0 * found.raw_rounding);
            let change = (raw_score(&file, &moved) - raw_score(&file, row)).abs() - rounding;
            assert!(change <= limits.raw_overall, "seed {seed}");
            let distance = (moved[at] - row[at]).abs();
            if let Some(slope) = limits
                .raw_per_unit
                .filter(|_| distance.is_finite() && spec.features[at].special.is_empty())
            {
                assert!(change <= slope * distance * 1.001, "seed {seed}");
            }
        }
    }
}

#[test]
fn combinations_that_cannot_hold_are_refused_with_the_reason() {
    let refusal = |json: &str, interpolation| {
        let mut spec = Spec { features: features(), interpolation, ..Spec::default() };
        let mut rng = Rng::with_seed(0);
        let calibrators =
            (0..4).map(|feature| add_calibrator(&mut spec, feature, &mut rng)).collect();
        add_lattice(&mut spec, calibrators, vec![2; 4], &mut rng);
        spec.constraints = serde_json::from_str(&format!("[{json}]")).unwrap();
        enforce::restrict(&mut spec).unwrap_err().to_string()
    };
    let cases = [
        (r#"{"kind": "convex", "feature": "up"}"#, "simplex lattices cannot stay convex"),
        (r#"{"kind": "peak", "feature": "up"}"#, "cannot both be monotone"),
        (r#"{"kind": "peak", "feature": "fre"}"#, "did you mean `free`"),
        (r#"{"kind": "peak", "feature": "kind"}"#, "must be numeric"),
        (
            r#"{"kind": "peak", "feature": "free"}, {"kind": "valley", "feature": "free"}"#,
            "only one of",
        ),
        (r#"{"kind": "clamped", "feature": "free"}"#, "must be declared increasing or decreasing"),
        (r#"{"kind": "bounds", "min": 2}, {"kind": "bounds", "max": 1}"#, "leave no room"),
        (
            r#"{"kind": "category-order", "feature": "kind", "order": ["a", "b", "c"]},
            {"kind": "category-order", "feature": "kind", "order": ["c", "a"]}"#,
            "run in a circle",
        ),
    ];
    for (json, cause) in cases {
        let message = refusal(json, Interpolation::Simplex);
        assert!(message.contains(cause), "{message}");
    }
}
