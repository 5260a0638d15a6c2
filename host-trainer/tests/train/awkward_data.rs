//! Columns, labels and weights that trip up trainers.

use super::*;

fn knots(trained: &Trained, feature: usize) -> Vec<f64> {
    let mut calibrators = trained.file.spec().calibrators.iter();
    calibrators.find(|each| each.feature == feature).unwrap().inputs.clone()
}

#[test]
fn a_dominant_value_does_not_swallow_the_knots() {
    let value = |row| [0.0, 5.0, 9.0][usize::from(row >= 970) + usize::from(row >= 990)];
    let trained = train(&simulate(["x", "y"], 1000, 0, |row, _| [value(row); 2]), "knots = 10");
    assert_eq!(knots(&trained, 0), [0.0, 5.0, 9.0]);
    for x in [0.0, 5.0, 9.0] {
        assert_near(score(&trained.file, &[x]), x.into(), 0.1);
    }
}

#[test]
fn constant_and_empty_columns_are_ignored_by_name() {
    let table = simulate(["rare", "constant", "empty", "flag", "y"], 100, 0, |row, random| {
        let flag = if row % 2 == 0 { f32::NAN } else { 7.0 };
        [
            if row == 40 { 0.7 } else { 0.3 },
            1.0,
            f32::NAN,
            flag,
            (row % 2) as f32 * 5.0 + random.f32(),
        ]
    });
    let trained = train(&table, QUICK);
    assert_eq!(knots(&trained, 0), [0.3_f32, 0.7].map(f64::from));
    assert_eq!(trained.summary.size.unused, ["constant", "empty"]);
    assert!(
        trained.summary.warnings[0].contains("`constant`")
            && trained.summary.warnings[1].contains("`empty`")
    );
    assert_near(score(&trained.file, &[0.3, 1.0, f32::NAN, 7.0]), 5.5, 0.2);
    assert_near(score(&trained.file, &[0.3, 1.0, f32::NAN, f32::NAN]), 0.5, 0.2);
}

#[test]
fn separable_labels_at_a_large_step_stay_finite() {
    let table = simulate(["x", "y"], 100, 0, |row, _| [row as f32 - 49.5, f32::from(row >= 50)]);
    let trained =
        train(&table, "structure = 'single'\nsmoothing = 'none'\nepochs = 5000\nrate = 5");
    assert!(trained.summary.training.loss() < 0.05);
}

#[test]
fn equal_targets_give_a_constant_or_a_clear_error() {
    let table = simulate(["x", "y"], 50, 0, |row, _| [row as f32, 1.0]);
    assert_refused(&table, "loss = 'logistic'", "only one class");
    assert_near(score(&train(&table, "epochs = 20").file, &[7.0]), 1.0, 1e-4);
}

#[test]
fn more_than_two_labels_need_an_output_each() {
    let mut table = simulate(["x"], 30, 0, |row, _| [row as f32]);
    table.columns.push(text_column("y", ["ash", "elm", "oak"].into_iter().cycle().take(30)));
    assert_refused(&table, "", "a model of one output");
    assert_refused(&table, "loss = 'squared'", "must hold numbers");
}

fn weighted(scale: f32, extra: Option<[f32; 3]>) -> Table {
    simulate(["x", "w", "y"], 200 + usize::from(extra.is_some()), 5, |row, random| {
        let x = random.f32();
        extra.filter(|_| row == 200).unwrap_or([
            x,
            scale * (0.5 + random.f32()),
            x * x + 0.1 * normal(random),
        ])
    })
}

#[test]
fn the_scale_of_the_weights_and_rows_of_no_weight_change_nothing() {
    let bytes = |table| train(&table, "weight = 'w'\nepochs = 20").file.bytes().to_vec();
    let expected = bytes(weighted(1.0, None));
    assert_eq!(bytes(weighted(1024.0, None)), expected);
    assert_eq!(bytes(weighted(1.0 / 1024.0, None)), expected);
    assert_eq!(bytes(weighted(1.0, Some([1e9, 0.0, 1e9]))), expected);
    assert_refused(
        &weighted(1.0, Some([0.5, -1.0, 0.5])),
        "weight = 'w'",
        "row 201: the weight is -1",
    );
}

#[test]
fn weights_decide_between_conflicting_rows() {
    let table = simulate(["x", "w", "y"], 400, 0, |row, random| {
        if row % 2 == 0 { [random.f32(), 9.0, 10.0] } else { [random.f32(), 1.0, 0.0] }
    });
    let file =
        train(&table, "weight = 'w'\nloss = 'squared'\nstructure = 'additive'\nknots = 2").file;
    assert_near(score(&file, &[0.5]), 9.0, 0.1);
}

#[test]
fn settings_out_of_range_are_named_with_their_range() {
    let table = interacting(20, 0);
    assert_refused(&table, "knots = 1", "`knots` must be from 2 to 255, not 1");
    assert_refused(&table, "features.a.knots = 0", "feature `a`: `knots` must be from 2");
    assert_refused(&table, "axis-size = 1", "`axis-size` must be from 2");
    assert_refused(&table, "lattices = 0", "`lattices` must be from 1");
    let crystals =
        "structure = 'crystals'\nlattices = 4096\naxes = 5\naxis-size = 9\nepochs = 1000000";
    assert_refused(&table, crystals, "but the limit");
    assert_refused(&table, "draws = 3", "only to the rtl structure");
    assert_refused(&table, "structure = 'rtl'\nlattices = 2\naxes = 2", "cannot hold 6 features");
    let wide = simulate(["a", "b", "c", "d", "y"], 9, 0, |row, _| [row as f32; 5]);
    assert_refused(
        &wide,
        "structure = 'single'\naxis-size = 255",
        "4228250625 vertices, but the limit",
    );
}

#[test]
fn validation_rows_do_not_shape_the_knots() {
    let table = simulate(["x", "y"], 100, 0, |row, _| [row as f32; 2]);
    let validation =
        simulate(["x", "y"], 20, 0, |row, _| [if row == 0 { 1e6 } else { row as f32 }, 3.0]);
    let trained = monolattice_trainer::train::train(
        None,
        &table,
        Some(&validation),
        &options("epochs = 50"),
        &(),
    )
    .unwrap();
    assert_eq!(knots(&trained, 0).last(), Some(&99.0));
    assert_eq!(
        trained.summary.validation.unwrap().get("rmse"),
        Some(figure(&trained.file, &validation, "rmse"))
    );
}

#[test]
fn a_missing_category_is_not_the_first_one() {
    let mut table = simulate(["y"], 90, 0, |row, _| [[1.0, 5.0, 9.0][row % 3]]);
    table.columns.push(text_column("kind", ["0", "1", ""].into_iter().cycle().take(90)));
    let file = train(&table, "").file;
    for (code, expected) in [(f32::NAN, 9.0), (0.0, 1.0), (-0.0, 1.0), (1.0, 5.0)] {
        assert_near(score(&file, &[code]), expected, 0.05);
    }
}

#[test]
fn numbers_declared_categorical_give_the_same_file_as_labels() {
    let numbers = simulate(["y", "kind"], 90, 0, |row, random| {
        [(row % 3) as f32 + random.f32(), [2.0, 10.0, 0.5][row % 3]]
    });
    let mut labels = numbers.clone();
    labels.columns[1] = text_column("kind", ["2", "10", "0.5"].into_iter().cycle().take(90));
    let toml = format!("{QUICK}categorical = ['kind']");
    assert_eq!(train(&numbers, &toml).file.bytes(), train(&labels, &toml).file.bytes());
}

#[test]
fn special_values_stand_outside_the_order_and_unseen_missing_scores_as_the_mean() {
    let table = simulate(["x", "y"], 500, 0, |row, random| {
        let x = random.f32();
        if row % 5 == 0 { [-9.0, 3.0] } else { [x, x] }
    });
    let trained = train(&table, "increasing = ['x']\nspecial = ['x=-9']");
    assert!(knots(&trained, 0)[0] >= 0.0);
    assert_near(score(&trained.file, &[-9.0]), 3.0, 0.02);
    assert_near(score(&trained.file, &[f32::NAN]), 0.2 * 3.0 + 0.8 * 0.5, 0.05);
}

#[test]
fn the_units_of_features_and_target_do_not_matter() {
    for (x_unit, y_unit) in [(1e-3, 0.1), (1e30, 1e-12), (1e-20, 1e12)] {
        let table = simulate(["x", "y"], 200, 0, |row, _| {
            [x_unit, y_unit].map(|unit| unit * (1.0 + row as f32 / 25.0))
        });
        let file = train(&table, QUICK).file;
        assert_near(score(&file, &[2.0 * x_unit]) / y_unit, 2.0, 0.05);
        assert_near(score(&file, &[8.0 * x_unit]) / y_unit, 8.0, 0.05);
    }
}

#[test]
fn groups_are_held_out_whole() {
    // The feature only tells the groups apart, so it predicts nothing about a new one.
    let table = simulate(["x", "unit", "y"], 600, 0, |row, _| {
        let mut random = Rng::with_seed(row as u64 / 20);
        [random.f32(), (row / 20) as f32, normal(&mut random)]
    });
    let r2 =
        |toml| train(&table, toml).summary.cross_validation.unwrap().metrics.get("r2").unwrap();
    assert!(r2("ignore = ['unit']\nepochs = 40") > 0.8);
    assert!(r2("group = 'unit'\nepochs = 40") < 0.3);
}

#[test]
fn two_rows_are_enough() {
    let file = train(&simulate(["x", "y"], 2, 0, |row, _| [row as f32; 2]), "epochs = 5000").file;
    assert!(score(&file, &[1.0]) >= score(&file, &[0.0]));
}

#[test]
fn the_positive_label_is_the_evident_one_or_a_warning_names_the_guess() {
    for (labels, positive, is_guess) in [
        (["Yes", "no"], "Yes", false),
        (["Fault", "None"], "Fault", false),
        (["bad", "Good"], "Good", true),
    ] {
        let mut table = simulate(["x"], 40, 0, |row, _| [row as f32]);
        table.columns.push(text_column("y", labels.into_iter().cycle().take(40)));
        let summary = train(&table, &format!("{QUICK}epochs = 1")).summary;
        assert_eq!(summary.positive.as_deref(), Some(positive));
        assert_eq!(summary.warnings.len(), usize::from(is_guess));
    }
}

#[test]
fn a_direction_that_fights_the_data_gets_a_warning() {
    let warnings =
        |toml| train(&interacting(300, 0), &format!("{QUICK}epochs = 1\n{toml}")).summary.warnings;
    assert!(warnings("decreasing = ['a']")[0].contains("`a`"));
    assert!(warnings("increasing = ['a', 'f']").is_empty());
}

#[test]
fn held_out_figures_respect_the_bounds() {
    let toml = "structure = 'additive'\nepochs = 50\n[[constraints]]\nkind = 'bounds'\nmax = 50";
    let summary = train(&simulate(["x", "y"], 200, 0, |row, _| [row as f32; 2]), toml).summary;
    assert_near(summary.cross_validation.unwrap().metrics.loss(), summary.training.loss(), 2.0);
}
