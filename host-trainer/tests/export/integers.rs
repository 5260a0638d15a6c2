//! Converting a model for integer input.

use monolattice_trainer::Result;
use monolattice_trainer::export::{Conversion, Converted};
use monolattice_trainer::file::ModelFile;

use crate::{import_table, import_text, probes, random_file, scores};

fn convert(file: &ModelFile, scales: &[&str]) -> Result<(ModelFile, Converted)> {
    let scale = scales.iter().map(|&each| each.into()).collect();
    Ok(Conversion { integer: true, scale, precision: None }.apply(file)?.unwrap())
}

#[test]
fn counts_keep_a_scale_of_one_and_their_exact_entries() {
    let (file, report) = convert(&import_table("adc,y\n0,-400\n1023,7\n4095,1250\n"), &[]).unwrap();
    assert_eq!(report.scales, [("adc".to_owned(), 1.0)]);
    let result = file.model().score_int(&[1023]).unwrap();
    assert_eq!(result, 7 << -report.score_exponent.unwrap());
}

#[test]
fn small_fractions_are_not_lost() {
    let table = import_table("x,y\n0.001,0.1\n0.005,0.5\n0.009,0.9\n");
    let (file, report) = convert(&table, &[]).unwrap();
    assert_eq!(report.scales, [("x".to_owned(), 1e6)]);
    let scores = scores(&file, &[0.002, 0.008]);
    assert!((scores[0] - 0.2).abs() < 1e-7 && (scores[1] - 0.8).abs() < 1e-7, "{scores:?}");
}

#[test]
fn a_coarse_scale_reports_what_it_costs() {
    let table = import_table("x,y\n0,0\n0.5,50\n1,100\n");
    let (_, report) = convert(&table, &["x=10"]).unwrap();
    assert!((4.9..=5.0001).contains(&report.largest_error), "{report:?}");
    assert!(report.bound < 1e-3);
}

#[test]
fn categories_lose_nothing() {
    let json = r#"{"format": "monolattice-model", "version": 1,
        "features": [{"name": "tree", "categories": ["ash", "elm", "oak"]}],
        "calibrators": [{"feature": 0, "outputs": [1, 5, 7], "missing": 9}],
        "linear": [{"calibrator": 0, "weight": 1}]}"#;
    let file = import_text("m.json", json, &Default::default()).unwrap();
    assert_eq!(convert(&file, &[]).unwrap().1.largest_error, 0.0);
}

#[test]
fn the_bound_holds_where_inputs_need_no_rounding() {
    for seed in (0..80).filter(|seed| seed % 4 < 2) {
        let file = random_file(seed);
        let (integer, report) = convert(&file, &[]).unwrap();
        let rows = probes(integer.spec(), 100);
        // A float has too few bits to tell a special value from the integers beside it.
        let features = &integer.spec().features;
        let is_clear = |row: &[f64]| {
            let is_beside =
                |value: f64, special: f64| value != special && value as f32 == special as f32;
            !row.iter().zip(features).any(|(&x, f)| f.special.iter().any(|&s| is_beside(x, s)))
        };
        let rows =
            rows.chunks(features.len()).filter(|row| is_clear(row)).collect::<Vec<_>>().concat();
        for (before, after) in scores(&file, &rows).iter().zip(scores(&integer, &rows)) {
            assert!((before - after).abs() <= report.bound, "seed {seed}: {before} {after}");
        }
    }
}

#[test]
fn a_bad_scale_is_refused_by_name() {
    let table = import_table("volts,y\n0,0\n0.5,50\n5,100\n");
    let cases = [
        ("volt=10", "volts"),
        ("volts", "FEATURE=NUMBER"),
        ("volts=0", "positive"),
        ("volts=-1", "positive"),
        ("volts=1e9", "32 bits"),
    ];
    for (scale, wanted) in cases {
        let error = convert(&table, &[scale]).unwrap_err().to_string();
        assert!(error.contains(wanted), "{scale}: {error}");
    }
}
