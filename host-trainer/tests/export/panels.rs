//! Sheets that hold several tables on the same axes.

use itertools::Itertools;
use monolattice_trainer::Result;
use monolattice_trainer::data::Rows;
use monolattice_trainer::export::Format;
use monolattice_trainer::file::JointFile;
use monolattice_trainer::import::ImportOptions;
use monolattice_trainer::model::Direction::{Decreasing, Increasing};
use monolattice_trainer::score::output_scores;

use crate::{export_text, import_joint};

const STACKED: &str = "\
a,,,\nrpm\\load,10,20,40\n800,1,2,3\n3000,4,5,6\n\n\
b,,,\nrpm\\load,10,20,40\n800,19,18,17\n3000,26,25,24\n";
const LIST: &str = "\
rpm,load,a,b\n800,10,1,19\n800,20,2,18\n800,40,3,17\n3000,10,4,26\n3000,20,5,25\n3000,40,6,24\n";

fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map_into().collect()
}

fn import(sheet: &str, features: &str, targets: &str) -> Result<JointFile> {
    let (features, target) = (names(features), names(targets));
    import_joint("sheet.csv", sheet, &ImportOptions { features, target, ..Default::default() })
}

fn scores(file: &JointFile, rows: &[f64]) -> Vec<f64> {
    output_scores(file, &Rows::from_real(file.inputs(), rows)).unwrap()
}

fn assert_is_both_maps(file: &JointFile, sheet: &str) {
    let features = file.inputs().features.iter().map(|feature| &feature.name);
    assert_eq!(features.chain(file.names()).join(" "), "rpm load a b", "{sheet}");
    assert_eq!(scores(file, &[800.0, 40.0, 1900.0, 15.0]), [3.0, 17.0, 3.0, 22.0], "{sheet}");
    assert_eq!(file.model().calibrator_count(), 2);
}

#[test]
fn maps_go_back_into_the_cells_that_they_came_from() {
    let side_by_side = "a,,,,,b,,,\nrpm\\load,10,20,40,,rpm\\load,10,20,40\n\
        800,1,2,3,,800,19,18,17\n3000,4,5,6,,3000,26,25,24\n";
    let one_side =
        ",a,,,b,,\nrpm\\load,10,20,40,10,20,40\n800,1,2,3,19,18,17\n3000,4,5,6,26,25,24\n";
    let one_top =
        "rpm\\load,10,20,40\na,,,\n800,1,2,3\n3000,4,5,6\n\nb,,,\n800,19,18,17\n3000,26,25,24\n";
    let untitled = STACKED.replace("a,,,\n", "").replace("b,,,\n", "");
    let in_corners = untitled.replacen("rpm\\load", "a", 1).replace("rpm\\load", "b");
    for (sheet, features, targets) in [
        (STACKED, "", ""),
        (&STACKED.replace("\n\n", "\n"), "", ""),
        (&STACKED.replace("\n\n", "\n\n\n").replace(',', ";"), "", ""),
        (side_by_side, "", ""),
        (one_side, "", ""),
        (one_top, "", ""),
        (&untitled, "", "a b"),
        (&untitled.replace("\n\n", "\n"), "", "a b"),
        (&in_corners, "rpm load", ""),
        (LIST, "", "a b"),
    ] {
        let file = import(sheet, features, targets).expect(sheet);
        assert_is_both_maps(&file, sheet);
        assert_eq!(export_text(&file, Format::Table), sheet);
    }
}

#[test]
fn maps_may_be_both_stacked_and_side_by_side() {
    let sheet =
        "a,,,,b,,\nx\\y,1,2,,x\\y,1,2\n0,1,2,,0,5,6\n9,3,4,,9,7,8\n\nc,,\nx\\y,1,2\n0,9,8\n9,7,6\n";
    let file = import(sheet, "", "").unwrap();
    assert_eq!(
        (file.names(), scores(&file, &[9.0, 1.0])),
        (&names("a b c")[..], vec![3.0, 7.0, 7.0])
    );
    assert_eq!(export_text(&file, Format::Table), sheet);
}

#[test]
fn titles_are_found_among_other_text() {
    for sheet in [
        format!("Engine 7 calibration\n\n{STACKED}\nChecked on the bench\n"),
        format!("Engine 7 calibration\n{STACKED}").replace(",,,", ",,,\ndeg"),
        STACKED.replace("a,,,", "Name,a\nUnit,deg").replace("b,,,", "Name,b\nUnit,ms"),
        STACKED.replace("\n\n", "\n,,,\n").replace('\n', "\r\n"),
        STACKED.replace(",,,", ",,,\n,load").replace("rpm\\load", "rpm"),
        STACKED.replace("a,,,", ",a").replace("b,,,", ",b").replacen("rpm\\load", "", 1),
        STACKED.replace(
            "10,20,40\n800,19,18,17\n3000,26,25,24",
            "40,20,10\n3000,24,25,26\n800,17,18,19",
        ),
    ] {
        assert_is_both_maps(&import(&sheet, "", "").expect(&sheet), &sheet);
    }
}

#[test]
fn curves_may_share_their_breakpoints_or_repeat_them() {
    for (sheet, targets) in [
        ("x,0,1,4\na,0,1,4\nb,9,7,1\n", ""),
        ("x,0,1,4\na,0,1,4\n\nx,0,1,4\nb,9,7,1\n", ""),
        ("x,a,b\n0,0,9\n1,1,7\n4,4,1\n", "a b"),
        ("x,a,,x,b\n0,0,,0,9\n1,1,,1,7\n4,4,,4,1\n", ""),
        ("x,a\n0,0\n1,1\n4,4\n\nx,b\n0,9\n1,7\n4,1\n", ""),
    ] {
        let file = import(sheet, "", targets).expect(sheet);
        assert_eq!((file.names(), scores(&file, &[2.5])), (&names("a b")[..], vec![2.5, 4.0]));
        assert_eq!(export_text(&file, Format::Table), sheet);
    }
}

#[test]
fn targets_choose_tables_and_their_order() {
    for sheet in [STACKED, LIST] {
        let swapped = import(sheet, "rpm load", "B a").unwrap();
        assert_eq!(
            (swapped.names(), scores(&swapped, &[800.0, 10.0])),
            (&names("b a")[..], vec![19.0, 1.0])
        );
        let one = import(sheet, "rpm load", "b").unwrap();
        assert_eq!(scores(&one, &[800.0, 10.0]), [19.0]);
    }
    assert_eq!(import(STACKED, "", "p q").unwrap().names(), ["p", "q"]);
}

#[test]
fn tables_that_cannot_be_one_model_are_refused() {
    for (sheet, targets, cause) in [
        (STACKED.replace("3000,26", "3500,26"), "", "different breakpoints for \"rpm\""),
        (STACKED.replace("40\n800,19", "50\n800,19"), "", "different breakpoints for \"load\""),
        (STACKED.replacen("load", "boost", 1), "", "\"boost\" where another has \"load\""),
        (STACKED.replace(",25,", ",2S,"), "", "line 9, column 3: expected a number"),
        (STACKED.replace("3000,4,5,6", "3000"), "", "line 4, column 2: expected a number"),
        ("x,n/a,1,4\na,0,1,4\nb,9,7,1\n".into(), "", "line 1, column 2: expected a number"),
        ("x\\y,1,2\n0,1,2\n1,2,3\nnote\n2,3,4\n3,4,5\n".into(), "", "found \"note\""),
        (STACKED.into(), "a c", "no table is named `c`"),
        (STACKED.into(), "a A", "one table twice"),
        (LIST.into(), "a a", "twice"),
        ("rpm\\load,10,20\n800,1,2\n900,3,4\n".into(), "a b", "has 1 table, but"),
        ("x,0,1,4\na,0,1,4\n\ny,1,2,3\nb,9,7,1\n".into(), "", "is this a map"),
    ] {
        let error = import(&sheet, "", targets).expect_err(&sheet).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_direction_holds_for_all_maps_or_for_one() {
    let claim = |increasing, decreasing| {
        let (increasing, decreasing) = (names(increasing), names(decreasing));
        let options = ImportOptions { increasing, decreasing, ..Default::default() };
        import_joint("sheet.csv", STACKED, &options).map_err(|error| error.to_string())
    };
    let file = claim("rpm load:a", "load:b").unwrap();
    let features = file.joint().specs().flat_map(|spec| &spec.features);
    let directions = features.filter_map(|feature| feature.monotonic).collect_vec();
    assert_eq!(directions, [Increasing, Increasing, Increasing, Decreasing]);
    assert!(claim("load", "").unwrap_err().contains("output \"b\""));
    assert!(claim("load:c", "").unwrap_err().contains("no output is named `c`"));

    let options = ImportOptions { increasing: names("rpm:b"), ..Default::default() };
    let file = import_joint("sheet.csv", &STACKED.replace("rpm", "rpm:b"), &options).unwrap();
    assert!(file.joint().specs().all(|spec| spec.features[0].monotonic.is_some()));
}
