//! A declared direction holds, whatever the data and the options.

use super::*;

#[track_caller]
fn assert_never_falls(file: &ModelFile, row: impl Fn(f32) -> Vec<f32>, from: f32, to: f32) {
    let scores =
        (0..10_000).map(|step| score(file, &row(from + (to - from) * step as f32 / 9999.0)));
    assert!(scores.is_sorted());
}

#[test]
fn data_that_only_falls_gives_a_flat_model() {
    let table = simulate(["x", "y"], 200, 0, |row, _| [row as f32 + 1.0, -(row as f32) - 1.0]);
    for epochs in ["", "epochs = 0", "epochs = 3"] {
        let file = train(&table, &format!("increasing = ['x']\n{epochs}")).file;
        assert_never_falls(&file, |x| vec![x], -10.0, 210.0);
        assert!(score(&file, &[200.0]) - score(&file, &[1.0]) < 4.0, "{epochs}");
    }
}

#[test]
fn no_loss_interpolation_or_structure_bypasses_a_direction() {
    let table = |is_binary: bool| {
        simulate(["x", "u", "v", "query", "y"], 400, 1, |row, random| {
            let x = 8.0 * random.f32();
            let y = x + 3.0 * (2.0 * x).cos() + 3.0;
            [
                x,
                random.f32(),
                random.f32(),
                (row / 10) as f32,
                if is_binary { f32::from(y > 7.0) } else { y },
            ]
        })
    };
    let structures = [
        "lattices = 4\nsmoothing = 'dropout'",
        "structure = 'crystals'\naxes = 2\nlattices = 3\nsmoothing = 'none'",
        "structure = 'rtl'\naxes = 2\nlattices = 3\ncalibrators = 'shared'\noutput-knots = 6",
        "structure = 'single'\naxis-size = 3\nsmoothing = 'light'",
        "structure = 'additive'",
    ];
    for loss in ["logistic", "squared", "huber", "poisson", "quantile", "ranking"] {
        let table = table(loss == "logistic");
        for interpolation in ["multilinear", "simplex"] {
            for structure in structures {
                let common = "increasing = ['x']\ngroup = 'query'\nepochs = 20\nrate = 0.05";
                let toml = format!(
                    "{common}\nloss = '{loss}'\ninterpolation = '{interpolation}'\n{structure}"
                );
                let file = train(&table, &toml).file;
                assert_never_falls(&file, |x| vec![x, 0.3, 0.8], -1.0, 9.0);
                assert!(score(&file, &[8.0, 0.3, 0.8]) > score(&file, &[1.0, 0.3, 0.8]), "{toml}");
            }
        }
    }
}

#[test]
fn moving_any_features_in_their_better_direction_never_lowers_the_score() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "y"];
    let signs: [f32; 12] = std::array::from_fn(|feature| if feature < 4 { -1.0 } else { 1.0 });
    let table = simulate(names, 600, 2, |_, random| {
        let mut row = [(); 13].map(|()| random.f32());
        let sum: f32 = row.iter().zip(signs).map(|(x, sign)| x * sign).sum();
        row[12] = sum + (9.0 * row[0] * row[5]).sin() + normal(random);
        row
    });
    let directions =
        format!("decreasing = {:?}\nincreasing = {:?}\nepochs = 40", &names[..4], &names[4..12]);
    let file = train(&table, &directions).file;
    let mut random = Rng::with_seed(3);
    for _ in 0..20_000 {
        let row = signs.map(|_| 1.4 * random.f32() - 0.2);
        let mut better = row;
        for (value, sign) in better.iter_mut().zip(signs) {
            *value += sign * f32::from(random.bool()) * random.f32().powi(8);
        }
        assert!(score(&file, &better) >= score(&file, &row), "{row:?} {better:?}");
    }
}

#[test]
fn mistakes_in_the_directions_are_named() {
    let mut table = simulate(["income", "y"], 20, 0, |row, _| [row as f32; 2]);
    table.columns.push(text_column("job", ["a", "b"].into_iter().cycle().take(20)));
    assert_refused(&table, "increasing = ['incme']", "income");
    assert_refused(&table, "increasing = ['income']\ndecreasing = ['income']", "both");
    assert_refused(&table, "increasing = ['job']", "categorical");
    assert_refused(&table, "increasing = ['y']", "is the target");
}

#[test]
fn spelling_out_the_default_changes_nothing() {
    let table = interacting(200, 0);
    let spelled =
        ["a", "b", "c", "d", "e", "f"].map(|name| format!("features.{name}.monotonic = 'none'\n"));
    let spelled = train(&table, &format!("epochs = 5\n{}", spelled.concat()));
    assert_eq!(spelled.file.bytes(), train(&table, "epochs = 5").file.bytes());
}
