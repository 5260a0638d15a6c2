//! Training and evaluation, on simulated tables.

mod auto;
mod awkward_data;
mod calibration;
mod classes;
mod command;
mod disguises;
mod instructions;
mod losses;
mod metrics;
mod monotone;
mod ordered;
mod precise;
mod reproducible;
mod starts;
mod structures;
mod targets;
mod totals;
mod wide;

use fastrand::Rng;
use monolattice_trainer::data::{Column, NO_LABEL, Table, Values};
use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::train::{Options, Trained, TrainedJoint};

/// A table of numeric columns, from a function that makes each row.
fn simulate<const N: usize>(
    names: [&str; N],
    rows: usize,
    seed: u64,
    mut row: impl FnMut(usize, &mut Rng) -> [f32; N],
) -> Table {
    let mut random = Rng::with_seed(seed);
    let rows: Vec<[f32; N]> = (0..rows).map(|index| row(index, &mut random)).collect();
    let column = |(index, name): (usize, &str)| Column {
        name: name.to_owned(),
        values: Values::Numbers(rows.iter().map(|row| row[index]).collect()),
    };
    Table { columns: names.into_iter().enumerate().map(column).collect() }
}

/// A column of text, where an empty cell is missing.
fn text_column<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Column {
    let mut labels: Vec<String> =
        cells.clone().filter(|cell| !cell.is_empty()).map(String::from).collect();
    labels.sort();
    labels.dedup();
    let code =
        |cell| labels.iter().position(|label| label == cell).map_or(NO_LABEL, |code| code as u32);
    let codes = cells.map(code).collect();
    Column { name: name.to_owned(), values: Values::Labels { labels, codes } }
}

fn normal(random: &mut Rng) -> f32 {
    (0..12).map(|_| random.f32()).sum::<f32>() - 6.0
}

/// Options that predict `y`, with more given as TOML.
fn options(toml: &str) -> Options {
    let defaults = Options { target: vec!["y".into()], threads: Some(1), ..Options::default() };
    Options::from_toml(toml).unwrap().or(&defaults)
}

fn train(table: &Table, toml: &str) -> Trained {
    monolattice_trainer::train::train(None, table, None, &options(toml), &())
        .unwrap_or_else(|error| panic!("{toml}: {error}"))
}

/// Trains a model of any number of outputs. The options name the targets, unless `start` does.
fn train_joint(
    start: Option<&JointFile>,
    table: &Table,
    toml: &str,
) -> monolattice_trainer::Result<TrainedJoint> {
    let options = Options { threads: Some(1), ..Options::from_toml(toml).unwrap() };
    monolattice_trainer::train::train_joint(start, table, None, &options, &())
}

fn outputs(file: &JointFile, row: &[f32]) -> Vec<f32> {
    let mut scores = vec![0.0; file.outputs().len()];
    file.model().score_outputs(row, &mut scores).unwrap();
    scores
}

#[track_caller]
fn assert_refused(table: &Table, toml: &str, cause: &str) {
    let result = monolattice_trainer::train::train(None, table, None, &options(toml), &());
    let message = result.expect_err(toml).to_string();
    assert!(message.contains(cause), "{toml}: {message}");
}

fn score(file: &ModelFile, row: &[f32]) -> f32 {
    file.model().score(row).unwrap()
}

fn figure(file: &ModelFile, table: &Table, name: &str) -> f64 {
    let options =
        monolattice_trainer::evaluate::Options { target: Some("y".into()), ..Default::default() };
    monolattice_trainer::evaluate::evaluate(file, table, &options)
        .unwrap()
        .metrics
        .get(name)
        .unwrap()
}

#[track_caller]
fn assert_near(found: impl Into<f64>, expected: f64, tolerance: f64) {
    let found = found.into();
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

fn warns(trained: &Trained, words: &str) -> bool {
    trained.summary.warnings.iter().any(|warning| warning.contains(words))
}

/// Six features: `a` and `b` interact, so do `c` and `d`, `e` adds a curve, and `f` does nothing.
fn interacting(rows: usize, seed: u64) -> Table {
    simulate(["a", "b", "c", "d", "e", "f", "y"], rows, seed, |_, random| {
        let [a, b, c, d, e, f] = [(); 6].map(|()| random.f32());
        let y = 4.0 * a * b + 6.0 * (c - 0.5) * (d - 0.5) + (5.0 * e).sin() + 0.1 * normal(random);
        [a, b, c, d, e, f, y]
    })
}

/// Settings that make one short fit, for tests that are not about accuracy.
const QUICK: &str = "structure = 'rtl'\nlattices = 4\nsmoothing = 'light'\n";
