//! The structures and sizes of trained models.

use std::sync::atomic::{AtomicUsize, Ordering};

use monolattice_trainer::Error;
use monolattice_trainer::model::{Lattice, Precision, Spec};
use monolattice_trainer::train::Progress;

use super::*;

fn features(spec: &Spec, lattice: &Lattice) -> Vec<usize> {
    let mut features: Vec<usize> =
        lattice.calibrators.iter().map(|&c| spec.calibrators[c].feature).collect();
    features.sort_unstable();
    features
}

fn groups(spec: &Spec) -> Vec<Vec<usize>> {
    spec.lattices.iter().map(|lattice| features(spec, lattice)).collect()
}

#[test]
fn crystals_pairs_the_features_that_interact() {
    let spec = train(
        &interacting(1000, 0),
        "structure = 'crystals'\nlattices = 4\naxes = 2\nsmoothing = 'light'",
    )
    .spec;
    assert!(
        groups(&spec).contains(&vec![0, 1]) && groups(&spec).contains(&vec![2, 3]),
        "{:?}",
        groups(&spec)
    );
}

#[test]
fn random_lattices_use_features_evenly_and_gain_from_more_draws() {
    let (table, test) = (interacting(1000, 0), interacting(1000, 1));
    let toml = "structure = 'rtl'\nlattices = 4\naxes = 2\nsmoothing = 'light'\nepochs = 30\n";
    let (one, best) = (train(&table, toml), train(&table, &format!("{toml}draws = 40")));
    let used = groups(&one.spec).concat();
    assert!(
        (0..6).all(|feature| (1..=2).contains(&used.iter().filter(|&&f| f == feature).count()))
    );
    assert!(figure(&best.file, &test, "rmse") < figure(&one.file, &test, "rmse"));
}

#[test]
fn explicit_lattices_sizes_and_knots_are_obeyed() {
    let toml = "lattice = [['a', 'b'], ['c', 'd', 'a']]\ncalibrators = 'shared'\nknots = 5\nsmoothing = 'none'\n\
                [features.a]\naxis-size = 4\nknots = [0, 0.25, 1]";
    let spec = train(&interacting(300, 0), toml).spec;
    assert_eq!(groups(&spec), [vec![0, 1], vec![0, 2, 3]]);
    assert_eq!(spec.lattices[1].sizes, [2, 2, 4]);
    assert_eq!(spec.calibrators.len(), 4);
    assert_eq!(
        (&spec.calibrators[0].inputs[..], spec.calibrators[1].inputs.len()),
        (&[0.0, 0.25, 1.0][..], 5)
    );
}

#[test]
fn an_output_calibrator_lets_an_additive_model_bend() {
    let table = simulate(["a", "b", "y"], 1000, 0, |_, random| {
        let (a, b) = (random.f32(), random.f32());
        [a, b, (a + b - 1.0).max(0.0)]
    });
    let rmse = |more| {
        train(&table, &format!("structure = 'additive'\nsmoothing = 'light'\n{more}"))
            .summary
            .training
            .loss()
    };
    assert!(rmse("output-knots = 12") < rmse("") / 4.0);
}

#[test]
fn torsion_makes_a_lattice_additive() {
    let twist = |more| {
        let toml = format!("lattice = [['a', 'b']]\nsmoothing = 'none'\n{more}");
        let v = train(&interacting(500, 0), &toml).spec.lattices.remove(0).values;
        (v[0] + v[3] - v[1] - v[2]).abs()
    };
    assert!(
        twist("") > 2.0 && twist("torsion = 10") < 0.05 && twist("torsion = {l1 = 0.2}") < 0.05
    );
}

#[test]
fn a_byte_budget_is_met_or_the_least_size_is_stated() {
    let table = interacting(600, 0);
    for structure in ["auto", "rtl"] {
        let toml = |budget| format!("structure = '{structure}'\nepochs = 60\nmax-bytes = {budget}");
        let file = train(&table, &toml(700)).file;
        assert!(
            (500..=700).contains(&file.stripped().bytes().len()),
            "{}",
            file.stripped().bytes().len()
        );
        assert!(figure(&file, &table, "rmse") < 0.4);
        let refusal =
            monolattice_trainer::train::train(None, &table, None, &options(&toml(10)), &())
                .unwrap_err();
        let least: usize = refusal.to_string().rsplit(' ').next().unwrap().parse().unwrap();
        assert!(train(&table, &toml(least)).file.stripped().bytes().len() <= least);
    }
}

#[test]
fn noise_free_data_gets_the_precision_that_it_needs() {
    let table = simulate(["x", "y"], 500, 0, |row, _| [row as f32, 30_000.0 + row as f32 / 100.0]);
    let trained = train(&table, "structure = 'additive'");
    assert!(trained.summary.training.loss() < 0.01);
    assert_eq!(trained.file.precision() == Precision::Bits32, !trained.summary.warnings.is_empty());
}

#[test]
fn training_can_be_cancelled() {
    struct Impatient(AtomicUsize);
    impl Progress for Impatient {
        fn is_cancelled(&self) -> bool {
            self.0.fetch_add(1, Ordering::Relaxed) > 20
        }
    }
    let result = monolattice_trainer::train::train(
        None,
        &interacting(500, 0),
        None,
        &options(""),
        &Impatient(0.into()),
    );
    assert!(matches!(result, Err(Error::Interrupted)));
}
