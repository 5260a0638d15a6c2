//! Unordered classes, against the probabilities that their rows were drawn from.

use monolattice_trainer::file::JointFile;
use monolattice_trainer::train::train_joint;

use super::*;

const CLASSES: &str = "categorical = ['y']\n";

/// The true probabilities: class 1 follows `a`, class 2 a twist of `a` and `b`, and `c` does nothing.
fn truth([a, b, _]: [f32; 3]) -> [f32; 3] {
    let weights = [0.0, 5.0 * a - 3.0, 14.0 * (a - 0.5) * (b - 0.5)].map(f32::exp);
    weights.map(|weight| weight / weights.iter().sum::<f32>())
}

fn draw(chances: &[f32], random: &mut Rng) -> f32 {
    let (point, mut total) = (random.f32(), 0.0);
    let below = chances[..chances.len() - 1].iter().filter(|&chance| {
        total += chance;
        total < point
    });
    below.count() as f32
}

fn three_classes(rows: usize, truth: impl Fn([f32; 3]) -> [f32; 3]) -> Table {
    simulate(["a", "b", "c", "y"], rows, 1, |_, random| {
        let row @ [a, b, c] = [(); 3].map(|()| random.f32());
        [a, b, c, draw(&truth(row), random)]
    })
}

fn fit(start: Option<&JointFile>, table: &Table, toml: &str) -> Result<JointFile, String> {
    let trained = train_joint(start, table, None, &options(&format!("{CLASSES}{toml}")), &());
    trained.map(|trained| trained.file).map_err(|error| error.to_string())
}

fn chances(file: &JointFile, row: &[f32]) -> Vec<f32> {
    let mut chances = vec![0.0; file.outputs().len()];
    file.model().score_outputs(row, &mut chances).unwrap();
    chances
}

/// The mean divergence of a model from the truth, on new rows.
fn divergence(file: &JointFile, truth: impl Fn([f32; 3]) -> [f32; 3]) -> f32 {
    let mut random = Rng::with_seed(2);
    let each = (0..500).flat_map(|_| {
        let row = [(); 3].map(|()| random.f32());
        truth(row).into_iter().zip(chances(file, &row)).map(|(p, q)| p * (p / q).ln())
    });
    each.sum::<f32>() / 500.0
}

fn numbers(table: &Table, row: usize) -> Vec<f32> {
    let cell = |column: &Column| match &column.values {
        Values::Numbers(values) => values[row],
        Values::Labels { codes, .. } => codes[row] as f32,
    };
    table.columns.iter().map(cell).collect()
}

/// For each class, its weighted mean probability and its share of the weight. A row holds the
/// features, the class and perhaps a weight.
fn means(file: &JointFile, table: &Table) -> Vec<[f64; 2]> {
    let (mut sums, mut total) = (vec![[0.0; 2]; file.outputs().len()], 0.0);
    for row in (0..table.row_count()).map(|row| numbers(table, row)) {
        let (features, rest) = row.split_at(file.model().feature_count());
        let weight = f64::from(rest.get(1).copied().unwrap_or(1.0));
        for (sum, chance) in sums.iter_mut().zip(chances(file, features)) {
            sum[0] += weight * f64::from(chance);
        }
        sums[rest[0] as usize][1] += weight;
        total += weight;
    }
    sums.into_iter().map(|pair| pair.map(|sum| sum / total)).collect()
}

#[test]
fn the_default_finds_the_probabilities_within_a_budget_on_any_number_of_threads() {
    let table = three_classes(1500, truth);
    let [file, other] = [1, 3].map(|threads| {
        fit(None, &table, &format!("epochs = 25\nmax-bytes = 900\nthreads = {threads}")).unwrap()
    });
    assert_eq!(file.bytes(), other.bytes());
    assert!(file.stripped().bytes().len() <= 900);
    // The best model without interactions diverges by 0.1.
    assert!(divergence(&file, truth) < 0.025, "{}", divergence(&file, truth));
}

#[test]
fn a_budget_counts_the_reference_row_and_is_refused_if_too_small() {
    let table = three_classes(300, truth);
    for budget in (400..440).step_by(8) {
        let toml = format!("{QUICK}epochs = 10\nreference = true\nmax-bytes = {budget}");
        assert!(fit(None, &table, &toml).unwrap().stripped().bytes().len() <= budget);
    }
    let refusal = fit(None, &table, &format!("{QUICK}epochs = 10\nmax-bytes = 80")).unwrap_err();
    assert!(refusal.contains("the least possible is"), "{refusal}");
}

#[test]
fn classes_share_calibrators_unless_their_directions_differ() {
    let table = three_classes(600, truth);
    let toml = "lattice = [['a', 'b'], ['b', 'c']]\nsmoothing = 'light'\nepochs = 60\n";
    let free = fit(None, &table, toml).unwrap();
    assert_eq!(free.model().calibrator_count(), 4);
    // The rows have class 1 rise with `a`.
    let held = fit(None, &table, &format!("{toml}decreasing = ['a:1']")).unwrap();
    assert_eq!(held.model().calibrator_count(), 5);
    let falls = |file: &JointFile, class: usize| {
        let raw = |b: f32, step: u8| {
            file.outputs()[class].spec().raw_score(&[f64::from(step) / 50.0, b.into(), 0.5])
        };
        [0.1, 0.9].iter().all(|&b| (0..50).all(|step| raw(b, step + 1) <= raw(b, step)))
    };
    assert_eq!([falls(&free, 1), falls(&held, 1), falls(&held, 2)], [false, true, false]);
}

#[test]
fn mean_probabilities_match_the_weighted_shares_even_of_a_class_of_one_row() {
    let table = simulate(["a", "b", "c", "y", "w"], 800, 3, |index, random| {
        let row @ [a, b, c] = [(); 3].map(|()| random.f32());
        let class = if index == 7 { 3.0 } else { draw(&truth(row), random) };
        [a, b, if index % 9 == 0 { f32::NAN } else { c }, class, 1.0 + 4.0 * class * b]
    });
    for toml in ["epochs = 5", "structure = 'crystals'\naxes = 2\nlattices = 3\nepochs = 5"] {
        let file = fit(None, &table, &format!("weight = 'w'\n{toml}")).unwrap();
        for [mean, share] in means(&file, &table) {
            assert_near(mean / share, 1.0, 0.002);
        }
    }
}

#[test]
fn categories_missing_and_special_values_each_tell_their_class() {
    let mut table = simulate(["x", "y"], 600, 4, |index, random| match index % 5 {
        0 => [f32::NAN, 0.0],
        1 => [-9.0, 1.0],
        kind => [random.f32(), kind as f32],
    });
    let kinds = (0..600)
        .map(|index| ["p", "q", "r"][if index % 5 < 2 { index % 3 } else { index % 5 - 2 }]);
    table.columns.insert(1, text_column("kind", kinds));
    let file = fit(None, &table, "special = ['x=-9']\nepochs = 40").unwrap();
    let rows = [[f32::NAN, 1.0], [-9.0, 2.0], [0.0, 0.0], [0.5, 1.0], [0.9, 2.0]];
    for (class, row) in rows.iter().enumerate() {
        assert!(chances(&file, row)[class] > 0.9, "{class}: {:?}", chances(&file, row));
    }
}

#[test]
fn a_refit_follows_new_rows_and_keeps_the_size_and_the_directions() {
    let toml =
        "lattice = [['a', 'b'], ['c']]\nknots = 5\nsmoothing = 'light'\nincreasing = ['a:1']";
    let start = fit(None, &three_classes(1000, truth), toml).unwrap();
    let moved = |[a, b, c]: [f32; 3]| truth([a, 1.0 - b, c]);
    let table = three_classes(1500, moved);
    let refit = fit(Some(&start), &table, "pull = 0.1").unwrap();
    assert!(divergence(&start, moved) > 0.2 && divergence(&refit, moved) < 0.03);
    assert_eq!(refit.stripped().bytes().len(), start.stripped().bytes().len());
    assert!(refit.outputs()[1].spec().features[0].monotonic.is_some());
    let refusal = fit(Some(&start), &table, "decreasing = ['a:1']").unwrap_err();
    assert!(refusal.contains("`a` the other way for `1`"), "{refusal}");
}

#[test]
fn a_large_table_is_fitted_whole_and_its_rare_class_keeps_its_share() {
    let rare = |row: [f32; 3]| {
        let [first, second, third] = truth(row);
        [first + 0.99 * third, second, 0.01 * third]
    };
    let table = three_classes(80_000, rare);
    let toml = "lattice = [['a', 'b'], ['a', 'b']]\nknots = 6\nsmoothing = 'light'\nepochs = 3";
    let file = fit(None, &table, toml).unwrap();
    assert!(divergence(&file, rare) < 0.005, "{}", divergence(&file, rare));
    for [mean, share] in means(&file, &table) {
        assert_near(mean / share, 1.0, 0.002);
    }
}
