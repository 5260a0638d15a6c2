//! Refits that correct a map from a log, and that calibrate one unit against a golden model.

use std::f64::consts::PI;

use itertools::Itertools;
use monolattice_trainer::model::{
    Calibrator, Constraint, Direction, Feature, Lattice, LinearTerm, Precision, Spec,
};
use monolattice_trainer::train::finish;

use super::starts::refit;
use super::*;

type Surface = fn(f64, f64) -> f64;

/// Each rises in `u`, and ranges over about 100.
const GOLDEN: [Surface; 3] = [
    |u, v| 60.0 * (u + 0.05).sqrt() * (1.0 + 0.4 * v) + 20.0 * v * v,
    |u, v| 250.0 - 110.0 * (-2.0 * u).exp() * (1.0 - 0.3 * v) + 5.0 * v,
    |u, v| 90.0 * u + 6.0 * v + 4.0 * u * u,
];

/// Breakpoints from 0 to 1, which crowd at the start under a power above 1.
fn breakpoints(count: usize, power: f64) -> Vec<f64> {
    let at = |index| (index as f64 / (count - 1) as f64).powf(power) as f32;
    (0..count).map(|index| at(index).into()).collect()
}

fn curve(feature: usize, inputs: &[f64], output: impl Fn(usize, f64) -> f64) -> Calibrator {
    let outputs = inputs.iter().enumerate().map(|(index, &x)| output(index, x)).collect();
    Calibrator { feature, inputs: inputs.to_vec(), outputs, ..Calibrator::default() }
}

/// Saves terms of `u`, in which the score rises, and `v`.
fn saved(terms: Spec) -> ModelFile {
    let feature =
        |name: &str, monotonic| Feature { name: name.into(), monotonic, ..Feature::default() };
    let features = vec![feature("u", Some(Direction::Increasing)), feature("v", None)];
    let precision = terms.precision.or(Some(Precision::Bits32));
    finish(Spec { features, precision, ..terms }, &options("")).unwrap()
}

fn map(axes: &[Vec<f64>; 2], surface: Surface) -> ModelFile {
    let axis =
        |at: usize| curve(at, &axes[at], |index, _| index as f64 / (axes[at].len() - 1) as f64);
    let values = corners(axes).map(|(u, v)| surface(u, v)).collect();
    let sizes = axes.iter().map(Vec::len).collect();
    saved(Spec {
        calibrators: vec![axis(0), axis(1)],
        lattices: vec![Lattice { calibrators: vec![0, 1], sizes, values, weight: 1.0 }],
        ..Spec::default()
    })
}

/// Two lattices with their own calibrators, and an additive term.
fn ensemble(constraints: Vec<Constraint>, bias: f64) -> ModelFile {
    let knots = breakpoints(12, 1.2);
    let power = |feature, power| curve(feature, &knots, |_, x| x.powf(power));
    let lattice = |first: usize, values: [f64; 4]| Lattice {
        calibrators: vec![first, first + 1],
        sizes: vec![2, 2],
        values: values.into(),
        weight: 1.0,
    };
    saved(Spec {
        calibrators: vec![
            power(0, 0.8),
            power(1, 1.0),
            power(0, 2.0),
            power(1, 1.5),
            curve(0, &knots, |_, x| 20.0 * x),
        ],
        lattices: vec![lattice(0, [0.0, 5.0, 30.0, 50.0]), lattice(2, [0.0, 10.0, 25.0, 30.0])],
        linear: vec![LinearTerm { calibrator: 4, weight: 1.0 }],
        precision: Some(Precision::Bits16),
        constraints,
        bias,
        ..Spec::default()
    })
}

fn corners([us, vs]: &[Vec<f64>; 2]) -> impl Iterator<Item = (f64, f64)> + Clone {
    us.iter().copied().cartesian_product(vs.iter().copied())
}

fn at(file: &ModelFile, (u, v): (f64, f64)) -> f64 {
    file.spec().score(&[u, v])
}

fn table(rows: &[(f64, f64)], seed: u64, noise: f64, truth: impl Fn(f64, f64) -> f64) -> Table {
    simulate(["u", "v", "y"], rows.len(), seed, |row, random| {
        let (u, v) = rows[row];
        [u, v, truth(u, v) + noise * f64::from(normal(random))].map(|it| it as f32)
    })
}

fn targets(table: &Table) -> &[f32] {
    let Values::Numbers(targets) = &table.columns[2].values else { unreachable!() };
    targets
}

/// A drive that keeps to a band across the map, and mostly to its low end.
fn drive(rows: usize, seed: u64) -> Vec<(f64, f64)> {
    let random = &mut Rng::with_seed(seed + 100);
    let row = |_| {
        let u = 0.85 * random.f32() * random.f32().sqrt();
        (u.into(), (0.15 + 0.7 * u + 0.12 * normal(random)).clamp(0.0, 1.0).into())
    };
    (0..rows).map(row).collect()
}

fn largest(a: impl Fn((f64, f64)) -> f64, b: impl Fn((f64, f64)) -> f64) -> f64 {
    let grid = [41, 41].map(|count| breakpoints(count, 1.0));
    corners(&grid).map(|row| (a(row) - b(row)).abs()).fold(0.0, f64::max)
}

#[test]
fn thirty_five_points_calibrate_a_unit_everywhere() {
    // As shares of the range, from the golden score's share of it and the two inputs.
    let bows: [fn(f64, f64, f64) -> f64; 5] = [
        |_, _, _| 0.0,
        |y, _, _| 0.02 * y * (1.0 - y),
        |_, u, _| 0.005 * (PI * u).sin(),
        |_, u, v| 0.016 * u * (1.0 - u) - 0.01 * v * (1.0 - v),
        |y, _, v| 0.005 * y * v,
    ];
    let axes = [breakpoints(16, 1.3), breakpoints(12, 1.0)];
    let goldens = GOLDEN.map(|surface| map(&axes, surface));
    let goldens = [&goldens[..], &[ensemble(vec![], 10.0)]].concat();
    let points = corners(&[5, 7].map(|count| breakpoints(count, 1.0))).collect_vec();
    for (seed, (golden, bow)) in goldens.iter().cartesian_product(bows).enumerate() {
        let low = at(golden, (0.0, 0.0));
        let range = at(golden, (1.0, 1.0)) - low;
        let unit = |u, v| {
            let score = at(golden, (u, v));
            1.02 * score + range * (0.01 + bow((score - low) / range, u, v))
        };
        let bench = table(&points, seed as u64, 2e-4 * range, unit);
        let trained = refit(golden, &bench, "calibrate = true").unwrap();
        let error = largest(|row| at(&trained.file, row), |(u, v)| unit(u, v)) / range;
        assert!(error < 1e-3, "{seed}: {error}");
        let size = |file: &ModelFile| file.stripped().bytes().len();
        assert_eq!(size(&trained.file), size(golden));
        assert_eq!(trained.file.spec().features, golden.spec().features);
    }
}

#[test]
fn one_point_gives_an_offset_and_two_give_a_gain() {
    let golden = map(&[8, 6].map(|count| breakpoints(count, 1.0)), GOLDEN[0]);
    for (points, gain) in [(&[(0.3, 0.3)][..], 1.0), (&[(0.2, 0.2), (0.7, 0.6)], 1.05)] {
        let unit = |row| gain * at(&golden, row) + 2.0;
        let bench = table(points, 0, 0.0, |u, v| unit((u, v)));
        let file = refit(&golden, &bench, "calibrate = true").unwrap().file;
        assert_near(largest(|row| at(&file, row), unit), 0.0, 0.01);
    }
}

#[test]
fn under_the_huber_loss_a_wild_reading_spoils_no_calibration() {
    let golden = map(&[16, 12].map(|count| breakpoints(count, 1.0)), GOLDEN[0]);
    let points = corners(&[5, 7].map(|count| breakpoints(count, 1.0))).collect_vec();
    let unit = |(u, v): (f64, f64)| 1.02 * at(&golden, (u, v)) + 1.0 + 2.0 * u * (1.0 - u);
    let bench =
        table(&points, 0, 0.02, |u, v| unit((u, v)) + 30.0 * f64::from((u, v) == points[16]));
    let file = refit(&golden, &bench, "calibrate = true\nloss = 'huber'").unwrap().file;
    assert_near(largest(|row| at(&file, row), unit), 0.0, 0.1);
}

/// The share of each cell in a row.
fn shares(axes: &[Vec<f64>; 2], (u, v): (f64, f64)) -> Vec<(usize, f64)> {
    let along = |knots: &[f64], x: f64| {
        let low = knots.iter().rposition(|&knot| knot <= x).unwrap().min(knots.len() - 2);
        let t = (x - knots[low]) / (knots[low + 1] - knots[low]);
        [(low, 1.0 - t), (low + 1, t)]
    };
    let cells = along(&axes[0], u).into_iter().cartesian_product(along(&axes[1], v));
    cells.map(|((i, a), (j, b))| (i * axes[1].len() + j, a * b)).filter(|it| it.1 > 0.0).collect()
}

/// The changes of the cells that best fit some errors, under a penalty on second differences.
fn penalised_least_squares(
    axes: &[Vec<f64>; 2],
    rows: &[((f64, f64), f64)],
    smoothing: f64,
) -> Vec<f64> {
    let (width, count) = (axes[1].len(), axes[0].len() * axes[1].len());
    let mut equations = rows.iter().map(|&(row, y)| (shares(axes, row), y, 1.0)).collect_vec();
    for (cell, (stride, size)) in (0..count).cartesian_product([(width, axes[0].len()), (1, width)])
    {
        if cell / stride % size + 2 < size {
            let bend = vec![(cell, 1.0), (cell + stride, -2.0), (cell + 2 * stride, 1.0)];
            equations.push((bend, 0.0, smoothing));
        }
    }
    let mut matrix = vec![vec![0.0; count + 1]; count];
    for (terms, y, weight) in &equations {
        for &(i, a) in terms {
            terms.iter().chain([&(count, *y)]).for_each(|&(j, b)| matrix[i][j] += weight * a * b);
        }
    }
    for pivot in 0..count {
        let line = matrix[pivot].clone();
        for (_, other) in matrix.iter_mut().enumerate().filter(|it| it.0 != pivot) {
            let factor = other[pivot] / line[pivot];
            other.iter_mut().zip(&line).for_each(|(value, by)| *value -= factor * by);
        }
    }
    matrix.iter().enumerate().map(|(cell, line)| line[count] / line[cell]).collect()
}

#[test]
fn a_log_corrects_the_visited_cells_as_well_as_the_best_smoothing_would() {
    let errors: [Surface; 4] = [
        |u, v| 3.0 * (3.0 * u).sin() * (2.0 * v).cos() + 1.0,
        |u, v| 4.0 * (-((u - 0.4).powi(2) + (v - 0.5).powi(2)) / 0.06).exp(),
        |u, v| 2.0 + 3.0 * u - 2.0 * v * v + 2.0 * u * v,
        |u, v| 2.0 * (7.0 * u).sin() + v,
    ];
    for error in errors {
        let ratios = (0..6).map(|seed| {
            let axes = [16, 12].map(|count| breakpoints(count, [1.0, 1.4][seed % 2]));
            let (start, rows) =
                (map(&axes, GOLDEN[2]), drive([300, 2000, 6000][seed % 3], seed as u64));
            let truth = corners(&axes).map(|(u, v)| error(u, v)).collect_vec();
            let wrong = |row| shares(&axes, row).iter().map(|it| it.1 * truth[it.0]).sum::<f64>();
            let log = table(&rows, seed as u64, 1.0, |u, v| at(&start, (u, v)) + wrong((u, v)));
            let trained = refit(&start, &log, "").unwrap();
            let changes = corners(&axes).map(|row| at(&trained.file, row) - at(&start, row));
            let changes = changes.collect_vec();

            let mut counts = vec![0; truth.len()];
            rows.iter().flat_map(|&row| shares(&axes, row)).for_each(|it| counts[it.0] += 1);
            assert_eq!(trained.summary.refinement.unwrap().cells.unwrap().rows, counts);
            assert!(
                changes.iter().zip(&counts).all(|(change, &rows)| rows > 0 || change.abs() < 1e-11)
            );

            let visited = counts.iter().positions(|&rows| rows > 0).collect_vec();
            let miss = |found: &[f64]| {
                visited.iter().map(|&at| (found[at] - truth[at]).powi(2)).sum::<f64>().sqrt()
            };
            let left = rows
                .iter()
                .zip(targets(&log))
                .map(|(&row, &y)| (row, f64::from(y) - at(&start, row)));
            let left = left.collect_vec();
            let oracle = |power| miss(&penalised_least_squares(&axes, &left, 2f64.powi(power)));
            miss(&changes) / (-2..14).map(oracle).fold(f64::INFINITY, f64::min)
        });
        // The oracle knows the truth, so on a single log luck can favour it.
        let ratios = ratios.collect_vec();
        assert!(ratios.iter().sum::<f64>() / 6.0 < 1.1, "{ratios:?}");
    }
}

#[test]
fn cells_without_rows_stay_even_where_a_direction_presses_on_them() {
    let axes = [9, 5].map(|count| breakpoints(count, 1.0));
    let start = map(&axes, GOLDEN[2]);
    let rows = drive(500, 0).into_iter().filter(|row| row.0 < 0.5).collect_vec();
    let log = table(&rows, 0, 0.1, |u, v| at(&start, (u, v)) + 20.0);
    let spec = refit(&start, &log, "").unwrap().spec;
    assert_eq!(spec.lattices[0].values[25..], start.spec().lattices[0].values[25..]);
    assert_near(spec.score(&[0.5, 0.5]), at(&start, (0.625, 0.5)), 0.01);
}

#[test]
fn no_score_changes_by_more_than_max_change() {
    let rows = drive(400, 0);
    for start in
        [map(&[6, 9].map(|count| breakpoints(count, 1.0)), GOLDEN[2]), ensemble(vec![], 0.0)]
    {
        let log = table(&rows, 0, 0.1, |u, v| at(&start, (u, v)) + 0.5 + 6.0 * u);
        for way in ["", "calibrate = true", "epochs = 200"] {
            let trained = refit(&start, &log, &format!("max-change = 2\n{way}")).unwrap();
            let refinement = trained.summary.refinement.unwrap();
            assert_near(refinement.largest_change, 1.98, 0.02);
            assert!(largest(|row| at(&trained.file, row), |row| at(&start, row)) <= 2.0);
            if refinement.cells.is_some() {
                // A cell that needs less still gets all of it.
                assert_near(at(&trained.file, (0.0, 0.125)) - at(&start, (0.0, 0.125)), 0.5, 0.1);
            }
        }
        let refusal = refit(&start, &log, "max-change = 1e-9").unwrap_err();
        assert!(refusal.to_string().contains("rounding"), "{refusal}");
    }
}

#[test]
fn the_summary_shows_the_rows_of_each_cell_as_a_grid() {
    let start = map(&[2, 3].map(|count| breakpoints(count, 1.0)), GOLDEN[2]);
    let log =
        table(&[(0.0, 0.0), (0.0, 0.25), (0.5, 0.5)], 0, 0.0, |u, v| at(&start, (u, v)) + 1.0);
    let summary = refit(&start, &log, "").unwrap().summary.to_string();
    let grid =
        "rows bore on 3 of 6 cells\n  u\\v   0 0.5   1\n    0   2   2   .\n    1   .   1   .\n";
    assert!(summary.ends_with(grid), "{summary}");
}

#[test]
fn a_tolerance_is_met_where_least_squares_would_miss_it() {
    let start = map(&[3, 2].map(|count| breakpoints(count, 1.0)), |u, _| 50.0 * u);
    let rows = corners(&[41, 5].map(|count| breakpoints(count, 1.0))).collect_vec();
    // The best chords miss this by 1.25, and those of least squares by 1.55.
    let log = table(&rows, 0, 0.0, |u, _| 20.0 * u + 40.0 * u * u);
    let worst = |toml| refit(&start, &log, toml).unwrap().summary.largest_error.unwrap().error;
    assert!(worst("max-error = 1.45") <= 1.45 && worst("") > 1.45);
}

#[test]
fn a_refit_keeps_the_total_of_an_amount_with_a_floor() {
    let start = ensemble(vec![Constraint::Bounds { min: Some(0.0), max: None }], -40.0);
    let log = table(&drive(800, 0), 0, 0.0, |u, v| at(&start, (u, v)));
    for way in ["", "pull = 0", "epochs = 200"] {
        let totals = refit(&start, &log, way).unwrap().summary.training;
        assert_near(totals.get("predicted_over_actual").unwrap(), 1.0, 0.01);
    }
}

#[test]
fn a_refit_that_is_worse_than_its_start_gets_a_warning() {
    let start = map(&[4, 4].map(|count| breakpoints(count, 1.0)), GOLDEN[0]);
    let log = table(&drive(200, 0), 0, 0.1, |u, v| at(&start, (u, v)));
    assert!(!warns(&refit(&start, &log, "").unwrap(), "worse"));
    let bounded = "constraints = [{ kind = 'bounds', max = 40 }]";
    assert!(warns(&refit(&start, &log, bounded).unwrap(), "worse on these rows than its start"));
}

#[test]
fn readings_at_one_set_point_give_no_gain() {
    let golden = map(&[8, 6].map(|count| breakpoints(count, 1.0)), GOLDEN[2]);
    let points = (0..6).map(|row| (0.5 + 1e-4 * f64::from(row), 0.5)).collect_vec();
    let unit = |row| at(&golden, row) + 2.0;
    let bench = table(&points, 0, 0.2, |u, v| unit((u, v)));
    let file = refit(&golden, &bench, "calibrate = true").unwrap().file;
    assert_near(largest(|row| at(&file, row), unit), 0.0, 2.0);
}

#[test]
fn a_curve_is_corrected_like_a_map() {
    let start = saved(Spec {
        calibrators: vec![curve(0, &breakpoints(11, 1.0), |_, u| 100.0 * u)],
        linear: vec![LinearTerm { calibrator: 0, weight: 1.0 }],
        ..Spec::default()
    });
    let rows = drive(300, 0).into_iter().filter(|row| row.0 < 0.5).collect_vec();
    let log = table(&rows, 0, 0.05, |u, _| 103.0 * u + 1.0);
    let changes = |toml| {
        let file = refit(&start, &log, toml).unwrap().file;
        [0.2, 0.9].map(|u| at(&file, (u, 0.0)) - at(&start, (u, 0.0)))
    };
    let ways = [("", 0.0), ("calibrate = true", 3.7), ("calibrate = true\nmax-change = 2", 2.0)];
    for (toml, beyond) in ways {
        let [near, far] = changes(toml);
        assert_near(near, 1.6, 0.05);
        assert_near(far, beyond, 0.1);
    }
}

#[test]
fn options_that_a_calibration_would_ignore_are_refused() {
    let (start, log) = (ensemble(vec![], 0.0), table(&drive(20, 0), 0, 1.0, |_, _| 50.0));
    for (toml, cause) in [
        ("calibrate = true\npull = 1", "`pull` applies only without `calibrate`"),
        ("calibrate = true\nepochs = 5", "`calibrate` applies only without"),
        ("calibrate = true\nloss = 'quantile'", "only to the squared and Huber losses"),
        ("max-change = 1\nmax-bytes = 900", "`max-change` applies only without `max-bytes`"),
        ("max-change = 1\nmax-instructions = 900", "without `max-bytes` and `max-instructions`"),
        ("max-change = 0", "`max-change` must be above 0"),
    ] {
        let refusal = refit(&start, &log, toml).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_refused(&log, "calibrate = true", "applies only with `start`");
    assert_refused(&log, "max-change = 1", "applies only with `start`");
}
