//! The `score` command, run as users run it.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::model::{Joint, Precision, Spec};

use crate::{Scratch, assert_mentions, lines};

/// `size`, clamped to 0..=8, plus 16, 32 or 48 for the tree. Missing values add 64 and 128.
pub const MODEL: &str = r#"{"format": "monolattice-model", "version": 1,
    "features": [{"name": "size"}, {"name": "tree", "categories": ["ash", "7", "oak"]}],
    "calibrators": [{"feature": 0, "inputs": [0, 8], "outputs": [0, 8], "missing": 64},
                    {"feature": 1, "outputs": [16, 32, 48], "missing": 128}],
    "linear": [{"calibrator": 0, "weight": 1}, {"calibrator": 1, "weight": 1}]}"#;

fn build(json: &str) -> ModelFile {
    ModelFile::unproved(&Spec::from_json(json).unwrap(), Precision::Bits32).unwrap()
}

pub fn monolattice(scratch: &Scratch, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_monolattice"));
    command.args(arguments.split_whitespace()).current_dir(scratch.path("."));
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn with_files(model: &str, rows: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.file("model.mlat", build(model).bytes());
    scratch.file("rows.csv", rows);
    scratch
}

/// The exit code, standard output and standard error.
pub fn outcome(output: Output) -> (i32, String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn score(model: &str, rows: &str, options: &str) -> (i32, String, String) {
    let arguments = format!("score model.mlat rows.csv {options}");
    outcome(monolattice(&with_files(model, rows), &arguments).output().unwrap())
}

#[test]
fn columns_and_categories_are_matched_by_name() {
    let expected = (0, "score\n50\n36\n".to_owned(), String::new());
    assert_eq!(score(MODEL, "size,tree\n2,oak\n4,7\n", ""), expected);
    assert_eq!(score(MODEL, "note;TREE ;Size\na b; Oak;2,0\nc;7;4\n", ""), expected);
    assert_eq!(score(MODEL, "size,tree\n$2, \"oak\"\n$4,7\n", ""), expected);
    assert_eq!(score(MODEL, "size,tree\n2,oak\n", "").1, "score\n50\n");
    assert_eq!(score(MODEL, "size,tree\n", "").1, "score\n");
}

#[test]
fn missing_and_unseen_take_the_missing_output_and_unseen_are_counted() {
    let (_, scores, warnings) = score(MODEL, "size,tree\n0,\n0,yew\nNA,ash\n0,fir\n,\n", "");
    assert_eq!(scores, "score\n128\n128\n80\n128\n192\n");
    assert_mentions(warnings, &["`tree`: 2 cells with an unseen category, such as `yew`"]);
}

#[test]
fn a_label_finds_the_category_that_the_cores_rule_gives() {
    let labels = ["Ash", "ash", "é", "no", "NA", "True"];
    let model = MODEL
        .replace(r#"["ash", "7", "oak"]"#, &format!("{labels:?}"))
        .replace("[16, 32, 48]", "[1, 2, 3, 4, 5, 6]");
    let cells =
        ["ash", "ASH", "É", "e\u{301}", "no.", " NO ", "no\u{a0}", "na", "TRUE", "1", "null"];
    let expected = cells.map(|cell| {
        let alike = || labels.iter().position(|it| it.eq_ignore_ascii_case(cell.trim_ascii()));
        let code = labels.iter().position(|&label| label == cell).or_else(alike);
        code.map_or(128, |code| code + 1)
    });
    let rows = format!("size,tree\n{}", lines(cells.len(), |row| format!("0,{}", cells[row])));
    let (_, scores, warnings) = score(&model, &rows, "");
    assert_eq!(scores, format!("score\n{}", lines(cells.len(), |row| expected[row].to_string())));
    assert_mentions(warnings, &["5 cells", "such as `É`", "knows labels such as `é`"]);
}

#[test]
fn units_and_comments_are_not_scored_and_an_unread_feature_may_be_absent() {
    let model = MODEL.replace(r#""oak"]}"#, r#""oak"]}, {"name": "rig"}"#);
    let (_, scores, warnings) =
        score(&model, "size,tree\nm,kind\n2,oak\n# wet\ntrue,ash\n-,7\n", "");
    assert_eq!(scores, "score\n50\n17\n96\n");
    assert_mentions(warnings, &["skipped 2 lines"]);
}

#[test]
fn a_row_is_not_taken_for_units_or_a_comment() {
    for (first, expected) in [("NA,ash,SW1A", 80), ("NA,,SW1A", 192)] {
        let (_, scores, warnings) =
            score(MODEL, &format!("size,tree,zip\n{first}\n2,oak,10001\n"), "");
        assert_eq!(scores, format!("score\n{expected}\n50\n"));
        assert!(!warnings.contains("skipped"), "{warnings}");
    }
    let faults = [
        ("A1,ERR,ash\nA2,2,oak\n", "line 2, column 2"),
        ("A1,2,oak\n#2 Smith, J,2,ash\n", "line 3 has 4 cells"),
        ("#1,2,oak\n#2 Smith, J,2,yew\n#3,2,oak\n", "line 3 has 4 cells"),
        ("#1 Smith, J,2,yew\n#2,2,oak\n#3,2,oak\n", "line 2 has 4 cells"),
    ];
    for (rows, fault) in faults {
        assert_mentions(score(MODEL, &format!("id,size,tree\n{rows}"), "--keep id").2, &[fault]);
    }
    assert_eq!(score(MODEL, "id,size,tree\n,m,\n#1,2,oak\n# wet\n", "").1, "score\n50\n");
}

#[test]
fn only_columns_of_numbers_show_the_decimal_mark() {
    for rows in [
        "note;size;tree\n1,2;1.250;ash\n",
        "note;size;tree\n14.03;1.250;ash\n",
        "note,size,tree\n1.2,\"1,250\",ash\n",
        "note;size;tree\na;1.250;7,5\n",
    ] {
        assert_mentions(score(MODEL, rows, "--keep note").2, &["column 2", "two readings"]);
    }
    assert_eq!(
        score(MODEL, "note;size;tree\n14.03;1,5;ash\n15.03;2;ash\n", "").1,
        "score\n17.5\n18\n"
    );
}

#[test]
fn a_sign_that_changes_far_down_is_found() {
    let rows = ["5%,ash", "5,ash"].map(|row| lines(100_000, |_| row.into())).concat();
    let (code, _, error) = score(MODEL, &format!("size,tree\n5%,ash\n{rows}"), "");
    assert_eq!(code, 1);
    assert_mentions(error, &["line 100003, column 1"]);
}

#[test]
fn escape_codes_reach_no_message_or_report() {
    let model = MODEL.replace(r#""size""#, r#""\u001b[2Jsize", "monotonic": "increasing""#);
    let rows = lines(30, |row| format!("{row},\x1b{row},{}", row % 7));
    let scratch = with_files(&model, &format!("\x1b[2Jsize,\u{9b}key,y\n{rows}"));
    for command in [
        "verify model.mlat",
        "inspect model.mlat --tables",
        "train rows.csv --target y --structure additive --epochs 1 -o out",
        "train rows.csv --target \x1b[2Jsise -o out",
    ] {
        let (_, report, messages) = outcome(monolattice(&scratch, command).output().unwrap());
        let text = report + &messages;
        assert!(!text.contains(['\x1b', '\u{9b}']), "{command}: {text:?}");
    }
    assert_eq!(score(MODEL, "id,size,tree\n\x1b,2,oak\n", "--keep id").1, "id,score\n\x1b,50\n");
}

#[test]
fn a_whole_number_finds_its_category_with_or_without_a_zero_fraction() {
    let scores = |rows: &str| score(MODEL, &format!("size,tree\n{rows}"), "").1;
    assert_eq!(scores("2,7.0\n2, 7.00\n2,7.\n"), scores("2,7\n2,7\n2,7\n"));
    assert_eq!(scores("2,7.01\n2,07\n2,7.0.0\n"), scores("2,\n2,\n2,\n"));
    assert_ne!(scores("2,7\n"), scores("2,\n"));
}

#[test]
fn values_past_the_knots_score_as_the_end_knots() {
    let rows = "size,tree\n-inf,ash\n-1e99,ash\n8,ash\ninf,ash\n";
    assert_eq!(score(MODEL, rows, "").1, "score\n16\n16\n24\n24\n");
}

#[test]
fn a_fault_is_named_and_nothing_is_printed() {
    let cases: [(&str, &[&str]); 4] = [
        ("other\n1\n", &["2 columns", "`size`", "`tree`"]),
        ("size,tree\n2,oak\nx,7.0\n", &["line 3, column 1"]),
        ("size\n1\n", &["rows.csv", "no column is named `tree`"]),
        ("tree,size\nash,1\nash,08:15:00\n", &["line 3, column 2 (`size`)", "08:15:00"]),
    ];
    for (rows, parts) in cases {
        let (code, scores, error) = score(MODEL, rows, "");
        assert_eq!((code, scores.as_str()), (1, ""));
        assert_mentions(error, parts);
    }
}

#[test]
fn kept_columns_stay_text_and_the_raw_score_is_before_the_link() {
    let model = MODEL.replace(r#""linear""#, r#""output": {"link": "logistic"}, "linear""#);
    let rows = "id,size,tree\n=1+1,2,oak\n\"a,b\",2,oak\n007,2,oak\n";
    let (_, scores, _) = score(&model, rows, "--keep id --raw");
    assert_eq!(scores, "id,score,raw_score\n'=1+1,1,50\n\"a,b\",1,50\n007,1,50\n");
}

#[test]
fn an_integer_model_reads_and_prints_numbers_that_f32_cannot_hold() {
    let model = r#"{"format": "monolattice-model", "version": 1, "input": "integer",
        "features": [{"name": "x", "scale": 10}], "linear": [{"calibrator": 0, "weight": 1}],
        "calibrators": [{"feature": 0, "inputs": [10000000.1, 10000000.2],
                         "outputs": [16777217, 16777219], "missing": 3}]}"#;
    let (_, scores, _) = score(model, "x\n10000000.1\n10000000.16\n\"\"\n-1e30\n", "");
    assert_eq!(scores, "score\n16777217\n16777219\n3\n16777217\n");
}

#[test]
fn a_long_stream_keeps_its_order_and_reads_back_to_the_same_bits() {
    let size = |row: usize| (row as f32 * 0.618).rem_euclid(8.0);
    let rows = format!("size,tree\n{}", lines(100_000, |row| format!("{},oak", size(row))));
    let scratch = with_files(MODEL, "");
    let mut command = monolattice(&scratch, "score model.mlat -");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let feeder = std::thread::spawn(move || stdin.write_all(rows.as_bytes()).unwrap());
    let (_, scores, _) = outcome(child.wait_with_output().unwrap());
    feeder.join().unwrap();

    let file = build(MODEL);
    let expected = (0..100_000).map(|row| file.model().score(&[size(row), 2.0]).unwrap());
    assert!(scores.lines().skip(1).map(|line| line.parse::<f32>().unwrap()).eq(expected));
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let scratch = Scratch::new();
    let run = |arguments: &str| outcome(monolattice(&scratch, arguments).output().unwrap());
    let (_, script, _) = run("completions bash");
    let commands = "train score evaluate inspect import export merge verify explain report";
    for command in commands.split(' ') {
        assert_mentions(run(&format!("{command} --help")), &["(0, ", "Example", "  monolattice "]);
        assert!(script.contains(&format!("monolattice,{command})")), "{command}");
    }
    assert_eq!(run("score").0, 2);
}

/// Two curves, of which the second alone reads `heat`.
const TARGETS: &str = r#"{"format": "monolattice-model", "version": 2, "outputs": [
    {"name": "mass", "model": {"features": [{"name": "size"}, {"name": "heat"}],
        "calibrators": [{"feature": 0, "inputs": [0, 8], "outputs": [0, 16], "missing": 0}],
        "linear": [{"calibrator": 0, "weight": 1}]}},
    {"name": "a, b", "model": {"features": [{"name": "size"}, {"name": "heat"}],
        "calibrators": [{"feature": 1, "inputs": [0, 8], "outputs": [8, 0], "missing": 0}],
        "linear": [{"calibrator": 0, "weight": 1}]}}]}"#;

fn score_joint(joint: &Joint, rows: &str, options: &str) -> (i32, String, String) {
    let scratch = with_files(MODEL, rows);
    scratch.file("model.mlat", JointFile::unproved(joint, Precision::Bits32).unwrap().bytes());
    let arguments = format!("score model.mlat rows.csv {options}");
    outcome(monolattice(&scratch, &arguments).output().unwrap())
}

#[test]
fn each_target_has_a_column_under_its_name() {
    let joint = Joint::from_json(TARGETS).unwrap();
    let score = |options| score_joint(&joint, "size,heat,mass\n2,3,x\n4,1,y\n", options);
    assert_eq!(score("").1, "mass,\"a, b\"\n4,5\n8,7\n");
    let (_, scores, warnings) = score("--keep mass --raw");
    assert_eq!(scores, "input_mass,mass,\"a, b\",raw_mass,\"raw_a, b\"\nx,4,5,4,5\ny,8,7,8,7\n");
    assert_mentions(warnings, &["`mass` is kept as `input_mass`"]);
    assert_mentions(score("--for weight").2, &["no output is named `weight`"]);

    assert_mentions(score_joint(&joint, "size\n2\n", "").2, &["heat"]);
    assert_eq!(score_joint(&joint, "size\n2\n", "--for mass --raw").1, "score,raw_score\n4,4\n");
    let stuck = "size,heat\n".to_owned() + &lines(60, |_| "1,900".into());
    assert_mentions(score_joint(&joint, &stuck, "").2, &["`heat` is above its last knot"]);
}

#[test]
fn a_view_gives_the_chance_of_a_class_or_for_ordered_ones_of_it_or_a_later_one() {
    let specs: Vec<Spec> = Joint::from_json(TARGETS).unwrap().specs().cloned().collect();
    let score = |joint, options| score_joint(joint, "size,heat\n0,8\n", options).1;
    let ordered = Joint::ordered(["-1", "0", "1"], specs[0].clone(), [0.0, 0.0]);
    assert_eq!(score(&ordered, ""), "-1,0,1\n0.5,0,0.5\n");
    assert_eq!(
        [score(&ordered, "--for -1"), score(&ordered, "--for 0")],
        ["score\n1\n", "score\n0.5\n"]
    );
    let classes = Joint::classes(["p", "q", "r", "s"], specs.iter().chain(&specs).cloned());
    assert_eq!(score(&classes, "--for r --raw"), "score,raw_score\n0.25,0\n");
}
