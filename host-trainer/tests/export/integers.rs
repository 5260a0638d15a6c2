//! Converting a model for integer input.

use std::path::Path;

use itertools::{Itertools, iproduct};
use monolattice_trainer::Result;
use monolattice_trainer::export::{Conversion, Converted, Format, export};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::merge::merge;
use monolattice_trainer::model::{Feature, Link, Precision, Spec};
use monolattice_trainer::seal::seal;

use crate::{
    PRECISIONS, export_options, export_text, import_table, import_text, probes, random_file, scores,
};

fn convert(file: &ModelFile, scales: &[&str]) -> Result<(ModelFile, Converted)> {
    let scale = scales.iter().map(|&each| each.into()).collect();
    Ok(Conversion { integer: true, scale, precision: None }.apply(file)?.unwrap())
}

#[test]
fn counts_keep_a_scale_of_one_and_their_exact_entries() {
    let (file, report) = convert(&import_table("adc,y\n0,-400\n1023,7\n4095,1250\n"), &[]).unwrap();
    assert_eq!(report.scales, [("adc".to_owned(), 1.0)]);
    let result = file.model().score_int(&[1023]).unwrap();
    assert_eq!(result, 7 << -report.outputs[0].score_exponent.unwrap());
}

/// The largest difference between two models of one feature, at even steps over a range.
fn gap(first: &ModelFile, second: &ModelFile, low: f64, high: f64) -> f64 {
    let rows = (0..=997).map(|step| low + (high - low) * f64::from(step) / 997.0).collect_vec();
    let pairs = scores(first, &rows).into_iter().zip(scores(second, &rows));
    pairs.map(|(first, second)| (first - second).abs()).fold(0.0, f64::max)
}

/// An increasing curve that also makes these claims.
fn curve(inputs: &str, outputs: &str, special: &str, claims: &str) -> ModelFile {
    let json = format!(
        r#"{{"format": "monolattice-model", "version": 1, "constraints": [{claims}],
            "features": [{{"name": "x", "monotonic": "increasing", "special": [{special}]}}],
            "calibrators": [{{"feature": 0, "inputs": [{inputs}], "outputs": [{outputs}],
                             "missing": 0, "special": [{}]}}],
            "linear": [{{"calibrator": 0, "weight": 1}}]}}"#,
        special.split_terminator(',').map(|_| "-3").join(",")
    );
    import_text("m.json", &json, &Default::default()).unwrap()
}

#[test]
fn a_short_axis_of_whole_numbers_is_not_taken_for_counts() {
    for (inputs, top) in
        [("0, 2, 5", 5.0), ("0, 50, 100", 100.0), ("0, 5, 65535", 5.0), ("0, 3, 900", 3.0)]
    {
        let table = curve(inputs, "0, 8, 10", "", "");
        assert!(gap(&table, &convert(&table, &[]).unwrap().0, 0.0, top) < 0.02, "{inputs}");
    }
}

#[test]
fn a_wild_knot_costs_the_other_values_nothing_and_keeps_its_own_score() {
    let concave = r#"{"kind": "concave", "feature": "x"}"#;
    for (wild, claims) in iproduct!([1e3, 65535.0, 4294967296.0, 1e30], ["", concave]) {
        let model = curve(&format!("0, 0.3, 0.7, 1, {wild}"), "0, 5, 9, 10, 11", "", claims);
        let (file, report) = convert(&model, &[]).unwrap();
        assert!(gap(&model, &file, 0.0, 3.0) < 2e-3, "{wild}");
        assert_eq!(report.warnings.iter().any(|each| each.contains("\"x\"")), wild > 1e6);
        assert!(!claims.is_empty() || scores(&file, &[wild]) == [11.0], "{wild}");
    }
    let model = curve("-3e9, 0, 0.3, 0.7, 1, 4e9", "-900, 0, 5, 9, 10, 900", "", "");
    let (file, _) = convert(&model, &[]).unwrap();
    assert!(gap(&model, &file, -1.0, 2.0) < 2e-3);
    assert_eq!(scores(&file, &[-3e9, 4e9]), [-900.0, 900.0]);
}

#[test]
fn a_wild_special_value_stays_special() {
    let model = curve("0, 0.5, 1", "0, 8, 10", "-9999, 4294967295", "");
    let (file, _) = convert(&model, &[]).unwrap();
    assert!(gap(&model, &file, 0.0, 2.0) < 2e-3);
    assert_eq!(scores(&file, &[-9999.0, 4294967295.0, 1000.0]), [-3.0, -3.0, 10.0]);
}

#[test]
fn a_feature_that_no_scale_serves_is_named() {
    let decades = (-4..=9).map(|power| format!("1e{power}")).join(",");
    for model in
        [curve(&decades, &(0..14).join(","), "", ""), curve("0, 1, 4e9", "0, 9, 10", "", "")]
    {
        let error = convert(&model, &[]).unwrap_err().to_string();
        assert!(error.contains("\"x\" cannot be served"), "{error}");
    }
    let (flag, _) = convert(&curve("0, 1, 4e9", "0, 9, 10", "", ""), &["x=1"]).unwrap();
    assert_eq!(scores(&flag, &[0.0, 1.0, 4e9]), [0.0, 9.0, 10.0]);
}

fn schema(file: &ModelFile) -> u64 {
    file.model().identity().unwrap().schema
}

#[test]
fn the_schema_changes_with_the_results_unit_and_a_scale_holds_it() {
    let tables =
        [90, 300].map(|top| import_table(&format!("mv,charge\n3000,0.5\n4200,{top}.25\n")));
    let schemas =
        |scales: &[&str]| tables.each_ref().map(|each| schema(&convert(each, scales).unwrap().0));
    assert!(tables.iter().map(schema).all_equal());
    let [free, tenths, hundredths] = [&[][..], &["charge=10"], &["charge=100"]].map(schemas);
    assert!(tenths[0] == tenths[1] && hundredths[0] == hundredths[1]);
    assert!([free[0], free[1], tenths[0], hundredths[0]].iter().all_unique());

    // Firmware keeps the unit that it was built for, and the exponent that the library reports.
    let (first, _) = convert(&tables[1], &[]).unwrap();
    let (update, _) = convert(&tables[0], &[&format!("charge={}", first.score_scale())]).unwrap();
    assert_eq!(schema(&update), schema(&first));
    assert_eq!(update.model().score_exponent(), first.model().score_exponent());
}

#[test]
fn a_released_file_keeps_its_schema_when_it_is_copied_or_stripped() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/models");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut seen = 0;
    let has_one_output =
        |path: &Path| path.file_name().unwrap().to_string_lossy().starts_with("v1");
    for path in paths
        .filter(|path| has_one_output(path) && path.extension().is_some_and(|each| each == "mlat"))
    {
        let file = ModelFile::read(path).unwrap();
        for to in [Format::Mlat, Format::Stripped] {
            let copy = export(&file, &export_options(to), Path::new("-")).unwrap().files.remove(0);
            assert_eq!(schema(&ModelFile::from_bytes(copy.bytes).unwrap()), schema(&file));
        }
        let keeps_hash =
            file.spec().input == Default::default() || file.spec().output.link == Link::Logistic;
        if !file.is_stripped() {
            let rebuilt = seal(file.spec(), file.precision()).unwrap();
            assert_eq!(schema(&rebuilt) == schema(&file), keeps_hash);
            seen += 1;
        }
    }
    assert!(seen > 0);
}

#[test]
fn a_scaled_result_is_the_rounded_product() {
    let mut tried = 0;
    for (seed, scale) in (0..160)
        .filter(|seed| seed % 4 >= 2)
        .zip([0.4, 1.0, 7.5, 100.0, 1024.0, 1e5, 3.0].iter().cycle())
    {
        let file = random_file(seed);
        let mut spec = file.spec().clone();
        spec.output.link = Link::Identity;
        let file = seal(&Spec { scales: None, ..spec }, file.precision()).unwrap();
        let (scaled, _) = convert(&file, &[&format!("score={scale}")]).unwrap();
        if scaled.precision() != file.precision() {
            continue;
        }
        // The raw scores are the same, so all that differs is the last rounding.
        let rows = probes(file.spec(), 100);
        let unit = file.stored().raw_unit() * scale;
        let allowed =
            if file.spec().output.calibrator.is_some() { 0.85 + 40.0 * unit } else { 0.6 + unit };
        for (before, after) in scores(&file, &rows).iter().zip(scores(&scaled, &rows)) {
            let result = (after * scale).round();
            assert_eq!(result / scale, after);
            assert!((result - before * scale).abs() <= allowed, "seed {seed}: {before} {after}");
        }
        let again = import_text("m.json", &export_text(&scaled, Format::Json), &Default::default());
        assert_eq!(again.unwrap().stored(), scaled.stored(), "seed {seed}");
        tried += 1;
    }
    assert!(tried > 50, "{tried}");
}

#[test]
fn a_scaled_table_returns_its_entries_at_any_precision_that_holds_them() {
    let table = import_table("adc,charge\n0,-0.5\n300,17.31\n1023,300.28\n");
    let results =
        |file: &ModelFile| [0, 300, 1023].map(|adc| file.model().score_int(&[adc]).unwrap());
    for precision in PRECISIONS {
        let table = seal(table.spec(), precision).unwrap();
        assert_eq!(results(&convert(&table, &["charge=10"]).unwrap().0), [-5, 173, 3003]);
        assert_eq!(results(&convert(&table, &["charge=1000"]).unwrap().0)[0], -500);
    }
    let scale = vec!["charge=1000".into()];
    let narrow = Conversion { integer: true, scale, precision: Some(Precision::Bits16) };
    assert!(narrow.apply(&table).unwrap_err().to_string().contains("or precision 32"));
    assert!(convert(&table, &["charge=1e7"]).unwrap_err().to_string().contains("smaller scale"));
}

#[test]
fn a_merge_keeps_the_scores_scale() {
    let scaled = |top: u32, scale| {
        convert(&import_table(&format!("x,y\n0,0\n900,{top}\n")), &[scale]).unwrap().0
    };
    let (low, high) = (scaled(10, "y=10"), scaled(31, "y=10"));
    let merged = merge(&[&low, &high], &Default::default()).unwrap().file;
    assert_eq!(
        (merged.model().score_int(&[900]), scores(&merged, &[900.0])),
        (Ok(205), vec![20.5])
    );
    assert_eq!(schema(&merged), schema(&low));
    // A curve would cut a refit off at the old scores.
    assert_eq!(merged.spec().output.calibrator, None);
    assert!(merge(&[&low, &scaled(31, "y=100")], &Default::default()).is_err());
}

#[test]
fn a_scale_under_a_link_is_refused() {
    let mut spec = import_table("x,y\n0,0\n900,1\n").spec().clone();
    spec.output.link = Link::Logistic;
    let error = convert(&seal(&spec, Precision::Bits16).unwrap(), &["y=100"]).unwrap_err();
    assert!(error.to_string().contains("a probability or a rate"), "{error}");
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
    assert!((4.9..=5.0001).contains(&report.outputs[0].largest_error), "{report:?}");
    assert!(report.outputs[0].bound < 1e-3);
}

#[test]
fn categories_lose_nothing() {
    let json = r#"{"format": "monolattice-model", "version": 1,
        "features": [{"name": "tree", "categories": ["ash", "elm", "oak"]}],
        "calibrators": [{"feature": 0, "outputs": [1, 5, 7], "missing": 9}],
        "linear": [{"calibrator": 0, "weight": 1}]}"#;
    let file = import_text("m.json", json, &Default::default()).unwrap();
    assert_eq!(convert(&file, &[]).unwrap().1.outputs[0].largest_error, 0.0);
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
            // The last integer may stand for a special value that lies further out.
            let is_last = |x: f64, f: &Feature| (x * f.scale.unwrap_or(1.0)).abs() > 2147483646.0;
            let mut values = row.iter().zip(features);
            !values.any(|(&x, f)| f.special.iter().any(|&s| is_beside(x, s) || is_last(x, f)))
        };
        let rows =
            rows.chunks(features.len()).filter(|row| is_clear(row)).collect::<Vec<_>>().concat();
        for (before, after) in scores(&file, &rows).iter().zip(scores(&integer, &rows)) {
            assert!(
                (before - after).abs() <= report.outputs[0].bound,
                "seed {seed}: {before} {after}"
            );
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
        ("y=0", "positive"),
        ("y=nan", "positive"),
        ("y=1e308", "5e37"),
        ("y=1e37", "smaller scale"),
    ];
    for (scale, wanted) in cases {
        let error = convert(&table, &[scale]).unwrap_err().to_string();
        assert!(error.contains(wanted), "{scale}: {error}");
    }
}
