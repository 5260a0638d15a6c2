//! Several targets in one model.

use monolattice_trainer::model::{Direction, Link};
use monolattice_trainer::train::JointSummary;

use super::*;

const GAS: &str = "target = ['density', 'enthalpy', 'entropy']\n";

/// The properties of a made-up gas, at a pressure in bar and a temperature in kelvin.
fn properties(p: f32, t: f32) -> [f32; 3] {
    let excess = 0.001 - 300.0 / (t * t);
    [
        1.0 / (0.002 * t / p + excess),
        0.5 * t + 0.0008 * t * t + 300.0 * p * excess,
        0.5 * t.ln() + 0.0016 * t - 0.2 * p.ln(),
    ]
}

fn gas(rows: usize, seed: u64) -> Table {
    simulate(["p", "t", "density", "enthalpy", "entropy"], rows, seed, |_, random| {
        let (p, t) = (2.0 + 18.0 * random.f32(), 300.0 + 300.0 * random.f32());
        let [density, enthalpy, entropy] = properties(p, t);
        [p, t, density, enthalpy, entropy]
    })
}

/// `y` rises with `a` and `z` falls, `ok` has two values, and `z` lacks every row of one kind.
fn noisy(rows: usize) -> Table {
    let mut table = simulate(["a", "b", "y", "z", "ok"], rows, 0, |row, random| {
        let (a, b) = (random.f32(), random.f32());
        let y = 2.0 * a * b + 0.2 * normal(random) + if row % 3 == 0 { 1.0 } else { 0.0 };
        let z = if row % 3 == 0 { f32::NAN } else { b - a * a + 0.2 * normal(random) };
        [a, b, y, z, f32::from(random.f32() < a)]
    });
    table.columns.push(text_column("kind", (0..rows).map(|row| ["p", "q", "r"][row % 3])));
    table
}

#[test]
fn each_target_meets_its_own_tolerance_in_fewer_bytes_than_apart() {
    let (table, tolerances) = (gas(1000, 0), [0.1, 1.0, 0.004]);
    let toml = format!("{GAS}max-error = [1, 'density=0.1', 'entropy = 0.004']");
    let file = train_joint(None, &table, &toml).unwrap().file;
    assert_eq!(file.names(), ["density", "enthalpy", "entropy"]);
    for (p, t) in itertools::iproduct!(3..20, (310..600).step_by(20)) {
        let (row, truth) = ([p as f32, t as f32], properties(p as f32, t as f32));
        for ((found, truth), tolerance) in
            outputs(&file, &row).into_iter().zip(truth).zip(tolerances)
        {
            assert_near(found, truth.into(), 1.5 * tolerance);
        }
    }

    let apart = file.names().iter().zip(tolerances).map(|(name, tolerance)| {
        let others: Vec<_> = file.names().iter().filter(|other| *other != name).collect();
        let toml = format!("target = {name:?}\nignore = {others:?}\nmax-error = {tolerance}");
        train(&table, &toml).summary.size.stripped_bytes
    });
    let (together, apart) = (file.stripped().bytes().len(), apart.sum::<usize>());
    assert!(together < apart, "{together} against {apart}");
    let grids = file.outputs().iter().map(|output| output.stored().grids.len());
    assert!(file.stored().grids.len() < grids.sum(), "no knots are shared");
}

#[test]
fn targets_of_the_same_shape_share_their_calibrators() {
    let table = simulate(["a", "b", "y", "z"], 600, 0, |_, random| {
        let (a, b) = (random.f32(), random.f32());
        let (u, v) = ((4.0 * a).exp() / 55.0, (0.1 + b).sqrt());
        [a, b, u * v, 3.0 + u - 2.0 * v + u * v]
    });
    let toml = "target = ['y', 'z']\nlattice = [['a', 'b']]\nknots = 12\nmax-error = 0.02";
    let file = train_joint(None, &table, toml).unwrap().file;
    assert_eq!(file.model().calibrator_count(), 2);
}

#[test]
fn each_target_has_its_own_directions_link_and_rows() {
    let toml = "target = ['y', 'z', 'ok']\nstructure = 'single'\nsmoothing = 'light'\n\
                increasing = ['b', 'a:y']\ndecreasing = ['A : Z']\nreference = true";
    let trained = train_joint(None, &noisy(1500), toml).unwrap();
    let specs: Vec<_> = trained.file.joint().specs().collect();
    let directions = |feature: usize| specs.iter().map(move |it| it.features[feature].monotonic);
    assert!(directions(0).eq([Some(Direction::Increasing), Some(Direction::Decreasing), None]));
    assert!(directions(1).eq([Some(Direction::Increasing); 3]));
    assert!(specs.iter().map(|it| it.output.link).eq([
        Link::Identity,
        Link::Identity,
        Link::Logistic
    ]));
    for (code, kind) in specs[0].features[2].categories.iter().flatten().enumerate() {
        let scores = outputs(&trained.file, &[0.5, 0.5, code as f32]);
        assert_near(scores[0], if kind == "p" { 1.5 } else { 0.5 }, 0.08);
        assert_near(scores[1], 0.25, 0.08);
        assert_near(scores[2], 0.5, 0.12);
    }
    let JointSummary::Targets { outputs, .. } = &trained.summary else { panic!() };
    assert!(outputs.iter().map(|each| each.rows).eq([1500, 1000, 1500]));
    assert!(trained.summary.warnings()[0].starts_with("output `z`: rows without"));
}

#[test]
fn a_budget_is_for_the_whole_file_and_is_mostly_used() {
    let toml =
        "target = ['y', 'z', 'ok']\nstructure = 'single'\nsmoothing = 'light'\nepochs = 10\n";
    for budget in [520, 700] {
        let trained = train_joint(None, &noisy(600), &format!("{toml}max-bytes = {budget}"));
        let bytes = trained.unwrap().file.stripped().bytes().len();
        assert!((budget * 3 / 4..=budget).contains(&bytes), "{bytes} of {budget}");
    }
}

#[test]
fn a_refusal_names_the_least_size_of_the_whole_file_which_is_then_enough() {
    let toml = "target = ['y', 'z']\nignore = ['ok']\nstructure = 'additive'\nsmoothing = 'light'\n\
                epochs = 2\n";
    let within =
        |budget: &str| train_joint(None, &noisy(90), &format!("{toml}max-bytes = {budget}"));
    let refusal = within("50").unwrap_err().to_string();
    let least =
        refusal.strip_prefix("`max-bytes` is 50, but the least possible is ").expect(&refusal);
    assert!(within(least).unwrap().file.stripped().bytes().len() <= least.parse().unwrap());
}

#[test]
fn a_refit_moves_only_the_targets_that_it_names() {
    let table = noisy(600);
    let start = train_joint(
        None,
        &table,
        &format!("target = ['y', 'z']\nignore = ['ok']\n{QUICK}axes = 2"),
    );
    let (start, mut shifted) = (start.unwrap().file, table.clone());
    for column in &mut shifted.columns[2..4] {
        let Values::Numbers(numbers) = &mut column.values else { panic!() };
        numbers.iter_mut().for_each(|number| *number += 1.0);
    }
    let row = [0.4, 0.6, 1.0];
    let before = outputs(&start, &row);
    let after = |toml| outputs(&train_joint(Some(&start), &shifted, toml).unwrap().file, &row);
    let (one, both) = (after("target = 'z'"), after(""));
    assert_eq!(one[0], before[0]);
    for (found, output) in [(one[1], 1), (both[0], 0), (both[1], 1)] {
        assert_near(found - before[output], 1.0, 0.1);
    }
}

#[test]
fn what_cannot_be_meant_is_refused() {
    for (toml, cause) in [
        ("target = ['y', 'Y']", "twice"),
        ("target = ['y', 'kind']", "`kind` has classes"),
        ("target = ['y', 'z']\nincreasing = ['a:ok']", "`a:ok`"),
        ("target = ['y', 'z']\nincreasing = ['z']", "`z` is a target"),
        ("target = ['y', 'z']\nincreasing = ['a']\ndecreasing = ['a:y']", "both increasing"),
        ("target = ['y', 'z']\nmax-error = { ok = 1 }", "`max-error`"),
        ("target = 'y'\nmax-error = 'z=1'", "`max-error`"),
    ] {
        let message = train_joint(None, &noisy(50), toml).expect_err(toml).to_string();
        assert!(message.contains(cause), "{toml}: {message}");
    }
}
