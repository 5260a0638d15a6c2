//! Curves and grids as spreadsheets hold them.

use std::path::Path;

use itertools::Itertools;
use monolattice_trainer::export::{Format, export};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::import::{ImportOptions, import};
use monolattice_trainer::model::{Interpolation, Precision};
use simulate::Ensemble;

use crate::{PRECISIONS, export_options, export_text, import_table, import_text, probes, scores};

const MAP: &str = "rpm\\load,20,50,100\n800,14,10,-6\n3000,38,31,22\n6500,40,36,29\n";

#[test]
fn every_arrangement_gives_the_same_model() {
    let arrangements = [
        "rpm\\load,100,50,20\n6500,29,36,40\n3000,22,31,38\n800,-6,10,14\n",
        "Ignition advance\n\n,rpm / load,20,50,100,\n,800,14,10,-6,\n,3000,38,31,22,\n\
         ,6500,40,36,29,\n\nDegrees before top\n",
        ",,load,,\n,,20,50,100\n,800,14,10,-6\nrpm,3000,38,31,22\n,6500,40,36,29\n",
        "rpm\\load,20,50,100,100\n800,14,10,-6,-6\n3000,38,31,22,22\n6500,40,36,29,29\n6500,40,36,29,29\n",
        "# rpm\\load,20%,50%,100%\n800,14,10,-6\n# 2,3\n3000,38,31,22\n6500,40,36,29\n",
        "rpm\\load  20  50 100\n     800  14  10  -6\n    3000  38  31  22\n    6500  40  36  29\n",
        "rpm/load;20,0;50,0;100,0\r\n800;14,0;10;-6\r\n3000;38;31;22\r\n6500;40;36;29\r\n",
        "rpm,load,advance\n[1/min],[%],[deg]\n3000,50,31\n800,20,14\n800,50,10\n800,100,-6\n\
         3000,20,38\n3000,100,22\n6500,100,29\n6500,20,40\n6500,50,36\n",
    ];
    let identity = import_table(MAP).model().identity();
    for text in arrangements {
        assert_eq!(import_table(text).model().identity(), identity, "{text}");
    }
    let options =
        ImportOptions { features: vec!["rpm".into(), "load".into()], ..Default::default() };
    for corner in [",", ""] {
        let file = import_text("t.csv", &MAP.replace("rpm\\load,", corner), &options).unwrap();
        assert_eq!(file.model().identity(), identity);
    }
}

#[test]
fn names_that_would_swap_the_sheets_axes_are_refused() {
    let options =
        ImportOptions { features: vec!["load".into(), "rpm".into()], ..Default::default() };
    let message = import_text("t.csv", MAP, &options).unwrap_err().to_string();
    assert!(message.contains("\"load\" on another axis"), "{message}");
}

#[test]
fn units_and_remarks_are_passed_over() {
    let file = import_table("volts,bar,remark\nV,-,\n0.5,0,checked\n4.5,10,\n");
    assert_eq!(export_text(&file, Format::Table), "volts,bar\n0.5,0\n4.5,10\n");
}

#[test]
fn a_datasheet_gives_the_columns_that_are_named() {
    let sheet = "Type 4, at 25 C\n\nT (F)  T (C)  R (ohm)\n-----  -----  -----\n32  0  16000\n\
                 77  25  5000\nT (F)  T (C)  R (ohm)\n122  50  1800\n";
    let import = |target: Option<&str>| {
        let (features, target) = (vec!["r (ohm)".into()], Vec::from_iter(target.map(String::from)));
        import_text("t.txt", sheet, &ImportOptions { features, target, ..Default::default() })
    };
    assert_eq!(
        scores(&import(Some("T (C)")).unwrap(), &[16000.0, 5000.0, 1800.0]),
        [0.0, 25.0, 50.0]
    );
    assert!(import(None).unwrap_err().to_string().contains("--target"));
}

#[test]
fn an_axis_with_one_breakpoint_is_left_out() {
    let file = import_table("charge,celsius,volts\n0,25,3\n100,25,4\n");
    assert_eq!(export_text(&file, Format::Table), "charge,volts\n0,3\n100,4\n");
}

#[test]
fn a_table_is_written_back_as_it_was() {
    let tables = [
        MAP,
        "rpm\\load,100,50,20\n800,-6.25,10.1,14.3333\n3000,22,31,38\n",
        "ohms,celsius\n32650,0\n10000,25\n3603,50.5\n",
        "volts,0.1,0.25,4.9\nbar,0,0.7,10\n",
        "a,b,c,y\n0,0,0,1\n0,0,1,2\n0,1,0,3\n0,1,1,4\n5,0,0,5\n5,0,1,6\n5,1,0,7\n5,1,1,8\n",
        "rpm\\load;20;60,5\n1000;1,5;2,5\n5000;3,5;-4,5\n",
        "volts 0 1 2\nbar 0 5 9\n",
        "x\ty\n0.5\t1\n2\t3\n",
        "x,y\n\"0,5\",1\n2,3\n",
        "x \"y z\"\n0.5 1\n2 3\n",
        "x,y\n1e-30,16777217\n0.1,1\n16777218,2\n",
    ];
    for text in tables {
        let file = import_table(text);
        assert_eq!(export_text(&file, Format::Table), text);
        let json = export_text(&file, Format::Json);
        let again = import_text("t.json", &json, &ImportOptions::default()).unwrap();
        assert_eq!(export_text(&again, Format::Table), text);
    }
}

#[test]
fn maps_match_plain_bilinear_interpolation_and_are_exact_at_breakpoints() {
    let mut rng = fastrand::Rng::with_seed(1);
    for precision in PRECISIONS.repeat(10) {
        let [side, top] = [(); 2].map(|()| {
            let steps = (0..rng.usize(2..17)).map(|_| f64::from(rng.u16(1..900))).collect_vec();
            (0..steps.len()).map(|end| steps[..=end].iter().sum::<f64>() / 10.0).collect_vec()
        });
        let entries = side.iter().map(|_| top.iter().map(|_| rng.i16(-9999..9999)).collect_vec());
        let entries = entries.collect_vec();
        let lines =
            side.iter().zip(&entries).map(|(x, row)| format!("{x},{}", row.iter().join(",")));
        let text = format!(",{}\n{}", top.iter().join(","), lines.format("\n"));
        let options = ImportOptions { precision: Some(precision), ..ImportOptions::default() };
        let file = import_text("t.csv", &text, &options).unwrap();
        let entry = |row: usize, column: usize| f64::from(entries[row][column]);
        for (row, column) in (0..side.len()).cartesian_product(0..top.len()) {
            assert_eq!(scores(&file, &[side[row], top[column]]), [entry(row, column)]);
        }
        for (row, column) in (1..side.len()).cartesian_product(1..top.len()) {
            let mix = |low: f64, high: f64, share: f64| low + (high - low) * share;
            let point =
                [mix(side[row - 1], side[row], 0.3), mix(top[column - 1], top[column], 0.8)];
            let along = |row| mix(entry(row, column - 1), entry(row, column), 0.8);
            let error = scores(&file, &point)[0] - mix(along(row - 1), along(row), 0.3);
            assert!(
                error.abs() < if precision == Precision::Bits16 { 25.0 } else { 3.0 },
                "{error}"
            );
        }
    }
}

#[test]
fn a_slip_in_a_table_is_named() {
    let cases = [
        (MAP.replace("31", ""), "line 3, column 3: expected a number, found an empty cell"),
        (MAP.replace("31", "3l"), "line 3, column 3: expected a number, found \"3l\""),
        (MAP.replace("3000", "300"), "line 4: breakpoints must all rise or all fall"),
        (MAP.replace("50,100", "50,50"), "line 2 gives both 10 and -6 for rpm = 800, load = 50"),
        ("x,y\n0,1\n1,2\n1,2\n2,3\n".into(), "line 4: breakpoints must all rise or all fall"),
        (MAP.replace(",20,", ",20%,"), "line 1, column 3: a number with no sign follows"),
        (MAP.replace("rpm\\load", "0"), "is this a map, or one row per vertex?"),
        (format!("{MAP}Total,92,77,45\n"), "line 5, column 1"),
        (MAP.replace(",29", ""), "line 4, column 4"),
        (MAP.replace(",29", ",29,5"), "line 1, column 5"),
        ("x,y\n0,\n1,2\n2,3\n3,4\n".into(), "line 2, column 2"),
        ("x,y\n,1\n1,2\n2,3\n3,4\n".into(), "line 2, column 1"),
        ("a,b,y\n0,0,1\n0,1,2\n1,0,3\n".into(), "no row gives a = 1, b = 1"),
        (
            "a,b,y\n0,0,1\n0,1,2\n1,0,3\n0,1,4\n".into(),
            "lines 3 and 5 give both 2 and 4 for a = 0, b = 1",
        ),
        ("a,y\n0,1\n0,1\n".into(), "\"a\" has one breakpoint"),
        ("x,y\n20270100,1\n20270101,2\n".into(), "are one 32-bit float"),
        ("x,n/a,2,3\ny,1,2,3\n".into(), "line 1, column 2"),
        ("x,y\n1,0\n2,1\n\"3,000\",2\n".into(), "no thousands separator"),
        ("x,y\n".into(), "no table"),
    ];
    for (text, wanted) in cases {
        let error = import_text("t.csv", &text, &ImportOptions::default()).expect_err(&text);
        assert!(error.to_string().contains(wanted), "{text}\n{error}");
    }
}

#[test]
fn a_claim_is_kept_if_true_and_refused_if_false() {
    let claim = |increasing: &str, decreasing: &str| {
        let (increasing, decreasing) = (vec![increasing.into()], vec![decreasing.into()]);
        import_text("t.csv", MAP, &ImportOptions { increasing, decreasing, ..Default::default() })
    };
    assert!(claim("rpm", "load").unwrap().spec().features.iter().all(|f| f.monotonic.is_some()));
    assert!(claim("load", "rpm").is_err());
}

#[test]
fn a_calibrated_model_becomes_a_table_that_scores_alike_or_says_that_it_does_not() {
    let ensemble = |interpolation| {
        let sizes = vec![4, 3];
        let shape = Ensemble {
            features: 2,
            lattices: 3,
            sizes,
            knots: 5,
            shared_calibrators: false,
            interpolation,
        };
        ModelFile::unproved(&shape.model(1), Precision::Bits32).unwrap()
    };
    let file = ensemble(Interpolation::Multilinear);
    let table = import_table(&export_text(&file, Format::Table));
    let rows = probes(file.spec(), 500).into_iter().map(|x| if x.is_nan() { 0.0 } else { x });
    let rows = rows.collect_vec();
    for (before, after) in scores(&file, &rows).iter().zip(scores(&table, &rows)) {
        assert!((before - after).abs() < 1e-5, "{before} {after}");
    }
    let warnings =
        |file| export(file, &export_options(Format::Table), Path::new("-")).unwrap().warnings;
    assert!(warnings(&file).is_empty());
    assert!(warnings(&ensemble(Interpolation::Simplex))[0].contains("not multilinear"));
}

#[test]
fn a_name_never_becomes_a_formula() {
    let text = export_text(import_table("=1+1,@y\n0,0\n1,1\n"), Format::Table);
    assert_eq!(text, "'=1+1,'@y\n0,0\n1,1\n");
}

#[test]
fn a_curve_that_could_be_read_either_way_says_which_way_it_was() {
    let warnings = |text: &str, target: Option<&str>| {
        let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
        std::fs::write(file.path(), text).unwrap();
        let options = ImportOptions {
            target: Vec::from_iter(target.map(String::from)),
            ..Default::default()
        };
        import(file.path(), &options).unwrap().warnings.concat()
    };
    let curve = "bar,volts\n0,0.5\n4,2.5\n10,4.5\n";
    assert!(warnings(curve, None).contains(r#"gives "volts", the last column, from "bar""#));
    assert_eq!(warnings(curve, Some("bar")), "");
    assert_eq!(warnings(&curve.replace("4.5", "1"), None), "");
}
