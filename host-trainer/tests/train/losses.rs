//! Each loss recovers what it is meant to estimate.

use super::*;

#[test]
fn logistic_gives_the_probability_of_the_chosen_label() {
    let mut table = simulate(["x"], 4000, 0, |row, _| [row as f32 / 4000.0]);
    let mut random = Rng::with_seed(1);
    let cells: Vec<&str> = (0..4000)
        .map(|row| if random.f32() < row as f32 / 4000.0 { "bad" } else { "good" })
        .collect();
    table.columns.push(text_column("y", cells.into_iter()));
    assert_near(score(&train(&table, "positive = 'bad'\nepochs = 20").file, &[0.8]), 0.8, 0.05);
    assert_near(score(&train(&table, QUICK).file, &[0.8]), 0.2, 0.05);
}

#[test]
fn huber_shrugs_off_outliers() {
    let table = simulate(["x", "y"], 1000, 2, |row, random| {
        let x = random.f32();
        [x, x + 0.05 * normal(random) + if row % 20 == 0 { 1000.0 } else { 0.0 }]
    });
    assert_near(score(&train(&table, "loss = 'huber'\nepochs = 60").file, &[0.7]), 0.7, 0.04);
}

#[test]
fn poisson_gives_the_rate() {
    let table = simulate(["x", "y"], 3000, 3, |_, random| {
        let x = random.f32();
        let count = (0..400).filter(|_| random.f32() < (3.0 * x).exp() / 400.0).count();
        [x, count as f32]
    });
    let file = train(&table, "loss = 'poisson'\nincreasing = ['x']\nepochs = 30").file;
    assert_near(score(&file, &[0.2]), 0.6_f64.exp(), 0.2);
    assert_near(score(&file, &[0.9]), 2.7_f64.exp(), 0.8);
    assert_refused(
        &simulate(["x", "y"], 5, 0, |row, _| [1.0 - row as f32; 2]),
        "loss = 'poisson'",
        "row 3",
    );
}

#[test]
fn quantiles_cover_their_share_and_never_cross() {
    let table = |seed| {
        simulate(["x", "y"], 2000, seed, |_, random| {
            let x = random.f32();
            [x, x + (0.1 + x) * normal(random)]
        })
    };
    let file = train(&table(4), "quantiles = [0.9, 0.1, 0.5]\nepochs = 20").file;
    for level in [0.1, 0.5, 0.9] {
        assert_near(figure(&file, &table(5), &format!("below_{level}")), level, 0.035);
    }
    let width = |x| score(&file, &[x, 0.9]) - score(&file, &[x, 0.1]);
    assert_near(width(0.1), 2.563 * 0.2, 0.2);
    assert_near(width(0.8), 2.563 * 0.9, 0.3);
    for step in -5..105 {
        assert!(
            (0..=100)
                .map(|level| score(&file, &[step as f32 / 100.0, level as f32 / 100.0]))
                .is_sorted()
        );
    }
}

#[test]
fn ranking_learns_the_order_within_groups_and_not_across_them() {
    // Across groups `x` falls with the target; within each it rises.
    let table = |seed| {
        simulate(["x", "query", "y"], 1000, seed, |row, random| {
            let (level, x) = ((row / 10 % 5) as f32, random.f32());
            [x + level, (row / 10) as f32, x - 3.0 * level]
        })
    };
    let file = train(&table(6), "loss = 'ranking'\ngroup = 'query'\nepochs = 60").file;
    assert!(figure(&file, &table(7), "wrong_pairs") < 0.1);
    assert_refused(&table(6), "loss = 'ranking'", "needs a `group`");
}
