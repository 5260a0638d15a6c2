//! The JSON form, and `inspect`.

use std::fs;
use std::path::Path;

use monolattice_trainer::data::read_rows;
use monolattice_trainer::export::Format;
use monolattice_trainer::import::{ImportOptions, import};
use monolattice_trainer::inspect::inspect;
use monolattice_trainer::model::{Loss, Precision, Task};
use monolattice_trainer::score;

use crate::{export_text, import_text, probes, random_file, scores};

const RISING: &str = r#"{"format": "monolattice-model", "version": 1,
    "features": [{"name": "age", "monotonic": "increasing"}, {"name": "job", "categories": ["a", "b"]}],
    "calibrators": [{"feature": 0, "inputs": [18, 40, 90], "outputs": [0, 0.75, 1], "missing": 0.5},
                    {"feature": 1, "outputs": [0.25, 1], "missing": 0.5}],
    "lattices": [{"calibrators": [0, 1], "sizes": [2, 3], "values": [0, 1, 2, 1, 3, 4]}]}"#;

/// The expected scores are TensorFlow Lattice 2.1.1's, on simulated rows.
#[test]
fn imported_models_match_tensorflow_lattice() {
    let cases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/tfl_cases"));
    for case in cases.unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let expected = fs::read_to_string(case.join("expected.csv")).unwrap();
        let expected: Vec<f64> = expected.lines().skip(1).map(|x| x.parse().unwrap()).collect();
        let largest = expected.iter().fold(0.0, |largest: f64, score| largest.max(score.abs()));
        for (precision, tolerance) in [(None, 1e-5), (Some(Precision::Bits16), 2e-3)] {
            let options = ImportOptions { precision, ..ImportOptions::default() };
            let file = import(&case.join("model.json"), &options).unwrap().file.alone(0).unwrap();
            let rows = read_rows(case.join("rows.csv"), file.spec(), &[]).unwrap().rows;
            let scores = score::scores(&file, &rows).unwrap();
            for (score, expected) in itertools::zip_eq(scores, &expected) {
                assert!((score - expected).abs() <= tolerance * largest, "{}", case.display());
            }
        }
    }
}

#[test]
fn a_round_trip_keeps_every_score_and_the_schema() {
    for seed in 0..40 {
        let file = random_file(seed);
        let again = import_text("m.json", &export_text(&file, Format::Json), &Default::default());
        let (again, rows) = (again.unwrap(), probes(file.spec(), 100));
        assert_eq!(scores(&again, &rows), scores(&file, &rows), "seed {seed}");
        let schemas = [&again, &file].map(|file| file.model().identity().unwrap().schema);
        assert_eq!(schemas[0], schemas[1]);
    }
}

#[test]
fn a_rounding_dip_is_repaired_and_a_real_one_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.json");
    let with_outputs = |outputs| {
        fs::write(&path, RISING.replace("[0, 0.75, 1]", outputs)).unwrap();
        import(&path, &ImportOptions::default())
    };
    let text = with_outputs("[0, 0.7500001, 0.75]").unwrap().to_string();
    assert!(text.contains("calibrator 0") && text.contains("1.0e-7"), "{text}");
    let error = with_outputs("[0, 0.8, 0.75]").unwrap_err().to_string();
    assert!(error.contains("calibrator 0") && error.contains("age"), "{error}");
}

#[test]
fn inspect_shows_knot_outputs_and_labelled_vertices() {
    let file = import_text("m.json", RISING, &ImportOptions::default()).unwrap();
    let text = inspect(&file, true).unwrap().to_string();
    let wanted = [
        "increasing; 3 knots from 18 to 90",
        "precision-32,multilinear,float-input,small\n",
        " 40 -> 0.75\n",
        " 90 -> 1\n",
        "[job=1, age=1] 3\n",
        "[job=2, age=0] 2\n",
    ];
    wanted.iter().for_each(|line| assert!(text.contains(line), "{line:?} in\n{text}"));
}

#[test]
fn a_training_record_survives_whatever_its_notes_hold() {
    let cases = [
        (
            r#""loss": "huber", "notes": {"huber_delta": 0.25, "rows": 7, "mine": [1]}"#,
            Loss::Huber { delta: Some(0.25) },
        ),
        (
            r#""loss": "huber", "notes": {"huber_delta": "wide", "rows": -1, "table": 3}"#,
            Loss::Huber { delta: None },
        ),
        (
            r#""loss": "quantile", "notes": {"quantiles": [0.9], "group": "g"}"#,
            Loss::Quantile { levels: vec![0.9] },
        ),
        (
            r#""loss": "quantile", "notes": {"quantiles": "all"}"#,
            Loss::Quantile { levels: vec![0.5] },
        ),
        (
            r#""loss": "squared", "notes": {"table": {"layout": "map", "falling": [], "mine": 1}}"#,
            Loss::Squared,
        ),
        (r#""loss": "gamma", "notes": {"quantiles": [0.1, 0.9]}"#, Loss::Poisson),
    ];
    for (record, loss) in cases {
        let more = format!(
            r#"{{"output": {{"link": "exponential"}}, "training": {{"target": "y", {record}}},"#
        );
        let text = RISING.replacen('{', &more, 1);
        let file = import_text("model.json", &text, &ImportOptions::default()).unwrap();
        assert_eq!(file.spec().task(), Some(Task::new("y", loss)));
        let [given, written] = [text, export_text(&file, Format::Json)].map(|text| {
            serde_json::from_str::<serde_json::Value>(&text).unwrap()["training"].take()
        });
        assert_eq!(written, given);
    }
}
