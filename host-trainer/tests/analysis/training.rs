//! Training on data that contradicts a constraint, and on data that agrees with it.

use fastrand::Rng;
use itertools::Itertools;
use monolattice_trainer::data::{Column, Table, Values};
use monolattice_trainer::evaluate::{self, evaluate};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::merge::{MergeOptions, merge};
use monolattice_trainer::model::{Constraint, Interpolation};
use monolattice_trainer::train::{self, Options};
use monolattice_trainer::verify::Claims;

use crate::probe::{Probe, constraints};
use crate::verify::{assert_holds, damage, last_verdict};
use crate::{RULES, features};

/// Rows over [`features`], with a target `y` of `up`, `down`, `free` and the code of `kind`.
fn table(rows: usize, seed: u64, target: impl Fn([f32; 4]) -> f32) -> Table {
    let mut rng = Rng::with_seed(seed);
    let mut row = || [10.0 * rng.f32(), 10.0 * rng.f32(), 10.0 * rng.f32(), rng.u8(..4).into()];
    let rows = (0..rows).map(|_| row()).collect_vec();
    let columns = features().into_iter().enumerate().map(|(index, feature)| {
        let values = rows.iter().map(|row| row[index]);
        let values = match feature.categories {
            Some(labels) => {
                Values::Labels { labels, codes: values.map(|code| code as u32).collect() }
            }
            None => Values::Numbers(values.collect()),
        };
        Column { name: feature.name, values }
    });
    let noisy = rows.iter().map(|&row| target(row) + 0.2 * (rng.f32() - 0.5)).collect();
    Table {
        columns: columns
            .chain([Column { name: "y".into(), values: Values::Numbers(noisy) }])
            .collect(),
    }
}

fn options(constraints: &[Constraint], rule: Interpolation) -> Options {
    let json = serde_json::json!({
        "target": "y", "increasing": ["up"], "decreasing": ["down"],
        "structure": "rtl", "lattices": 4, "axes": 3, "knots": 12, "smoothing": "light",
        "epochs": 60, "interpolation": rule, "constraints": constraints,
    });
    serde_json::from_value(json).unwrap()
}

fn train(table: &Table, options: &Options) -> ModelFile {
    train::train(None, table, None, options, &()).unwrap().file
}

fn rmse(file: &ModelFile, table: &Table) -> f64 {
    evaluate(file, table, &evaluate::Options::default()).unwrap().metrics.loss()
}

/// Monotone as declared, and otherwise against every one of [`constraints`].
fn contrary([up, down, free, kind]: [f32; 4]) -> f32 {
    let wave = free.sin();
    up * up / 100.0 * (1.1 + wave) - down * down / 30.0 * (1.0 + up / 20.0) + wave
        - (kind - 2.0).abs()
        + 4.0
}

#[test]
fn each_constraint_holds_on_data_that_contradicts_it() {
    let (data, mut rng) = (table(1000, 1, contrary), Rng::with_seed(1));
    for rule in RULES {
        let free = train(&data, &options(&[], rule));
        for constraint in constraints() {
            let bends =
                matches!(constraint, Constraint::Convex { .. } | Constraint::Concave { .. });
            if bends && rule == Interpolation::Simplex {
                continue;
            }
            // Clamped ends are about the tables, so no data can contradict them.
            let is_clamp = matches!(constraint, Constraint::Clamped { .. });
            assert!(
                is_clamp || Probe::new(&free, 20).constraint(&constraint) > 0.02,
                "{constraint}"
            );
            let file = train(&data, &options(std::slice::from_ref(&constraint), rule));
            assert_eq!(file.spec().constraints, std::slice::from_ref(&constraint));
            assert_holds(&file, 20);

            let mut spec = file.spec().clone();
            let mut damaged = (0..50).map(|_| {
                damage(&mut spec, &constraint, &mut rng);
                ModelFile::unproved(&spec, file.precision()).unwrap()
            });
            let broken = damaged.find(|file| Probe::new(file, 4).constraint(&constraint) > 0.05);
            assert!(
                !last_verdict(&broken.unwrap(), &Claims::default()).is_proved(),
                "{constraint}"
            );
        }
    }
}

#[test]
fn true_constraints_cost_no_accuracy() {
    let truth = |[up, down, free, kind]: [f32; 4]| {
        (up + 1.0).sqrt() * (1.0 + free / 10.0) - 0.1 * down + kind / 2.0
            - (free - 4.0).powi(2) / 20.0
    };
    let (data, test) = (table(2000, 2, truth), table(1000, 3, truth));
    let free = rmse(&train(&data, &options(&[], Interpolation::Multilinear)), &test);
    let stated: Vec<Constraint> = serde_json::from_str(
        r#"[{"kind": "concave", "feature": "up"},
            {"kind": "category-order", "feature": "kind", "order": ["a", "b", "c", "d"]},
            {"kind": "range-dominance", "feature": "up", "over": "down"},
            {"kind": "edgeworth", "feature": "up", "given": "free"},
            {"kind": "bounds", "min": -2, "max": 9}]"#,
    )
    .unwrap();
    for constraint in stated.chunks(1) {
        let error = rmse(&train(&data, &options(constraint, Interpolation::Multilinear)), &test);
        assert!(error < 1.1 * free, "{constraint:?}: {error} against {free}");
    }
}

#[test]
fn a_peak_is_found_wherever_it_lies() {
    for top in [1.5, 5.0, 8.5] {
        let hill = |[up, _, free, _]: [f32; 4]| up / 5.0 - (free - top).abs() / 2.0;
        let peak = [Constraint::Peak { feature: "free".into(), at: None }];
        let file = train(&table(1500, 4, hill), &options(&peak, Interpolation::Multilinear));
        let error = rmse(&file, &table(500, 5, hill));
        assert!(error < 0.1, "{error} with the peak at {top}");
    }
}

#[test]
fn shards_on_fixed_calibrators_merge_with_no_growth() {
    let shards = [0, 1, 2, 3].map(|seed| table(300, seed, contrary));
    let first = train(&shards[0], &options(&[], Interpolation::Multilinear));
    let refit =
        serde_json::json!({"target": "y", "keep_calibrators": true, "pull": 0, "epochs": 200});
    let refit: Options = serde_json::from_value(refit).unwrap();
    let parts =
        shards.map(|shard| train::train(Some(&first), &shard, None, &refit, &()).unwrap().file);
    let merged = merge(&parts.each_ref(), &MergeOptions::default()).unwrap();
    assert!(merged.summary.stripped_bytes <= first.stripped().bytes().len() + 2);
    assert_eq!(merged.summary.kept.len(), 2);
    let test = table(1000, 9, contrary);
    assert!(rmse(&merged.file, &test) < rmse(&first, &test));
}
