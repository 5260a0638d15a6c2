//! The commands on models of several outputs, against the model in real numbers and the core's views.

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use monolattice_trainer::data::{RowValues, Rows};
use monolattice_trainer::explain::{Explainer, Outputs, Rank, Selection, joint_with_reference};
use monolattice_trainer::file::JointFile;
use monolattice_trainer::inspect::inspect_joint;
use monolattice_trainer::model::{
    Constraint, Interpolation, Joint, Loss, OutputKind, Precision, Spec, Task, Training,
};
use monolattice_trainer::report::{ReportOptions, report_joint};
use monolattice_trainer::verify::{Claims, verify_joint};
use serde_json::Value;
use simulate::KINDS;

use crate::folder::Folder;
use crate::{ensemble, random_row};

const NAMES: [&str; 3] = ["low", "mid", "<b>high"];

/// Three outputs that rise with `up` and fall with `down`. Classes have the column `y`.
fn model(kind: OutputKind) -> Joint {
    let mut rng = Rng::with_seed(5);
    let specs = NAMES.map(|name| {
        let classes =
            |loss| Task { labels: NAMES.map(String::from).into(), ..Task::new("y", loss) };
        let task = match kind {
            OutputKind::Targets => Task::new(name, Loss::Squared),
            OutputKind::Classes => classes(Loss::Softmax),
            OutputKind::OrderedClasses => classes(Loss::Ordinal),
        };
        let spec = ensemble(Interpolation::Multilinear, &mut rng);
        let bias = spec.bias - spec.raw_score(&[4.0, 4.0, 4.0, 1.0]);
        Spec { training: Some(Training::new(task)), bias, ..spec }
    });
    match kind {
        OutputKind::Targets => Joint::targets(NAMES, specs),
        OutputKind::Classes => Joint::classes(NAMES, specs),
        OutputKind::OrderedClasses => {
            Joint::ordered(NAMES, specs[0].clone(), [0.7, -0.7].map(|step| specs[0].bias + step))
        }
    }
}

struct Row {
    inputs: Vec<f64>,
    class: usize,
    weight: f64,
    low: f64,
}

/// A folder with `m.mlat` and `rows.csv`, which has no column for the target `mid`.
fn set_up(joint: &Joint) -> (Folder, Vec<Row>) {
    let (folder, mut rng) = (Folder::new(), Rng::with_seed(6));
    let file = JointFile::unproved(joint, Precision::Bits32).unwrap();
    folder.write("m.mlat", file.bytes());
    folder.write("stripped.mlat", file.stripped().bytes());
    let row = |_| Row {
        inputs: random_row(&file.inputs().features, &mut rng),
        class: rng.usize(..3),
        weight: rng.u8(..4).into(),
        low: rng.f32().into(),
    };
    let rows = (0..200).map(row).collect_vec();
    let line = |at: usize, kinds: [&str; 4], labels: [&str; 3]| {
        let Row { inputs, class, weight, low } = &rows[at];
        let kind = if inputs[3].is_nan() { "" } else { kinds[inputs[3] as usize] };
        format!("{},{kind},{},{weight},{low},1", inputs[..3].iter().format(","), labels[*class])
    };
    let header = "up,down,free,kind,y,w,low,<b>high";
    folder.table("rows.csv", header, 200, |at, _| line(at, ["a", "b", "c", "d"], NAMES));
    let header = "x0,x1,x2,x3,y,w,y0,y2";
    folder.table("codes.csv", header, 200, |at, _| line(at, ["0", "1", "2", "3"], ["0", "1", "2"]));
    (folder, rows)
}

fn json(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&folder.ok(&format!("{line} --json"))).unwrap()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-4, "{found} {expected}");
}

fn mean(rows: &[Row], value: impl Fn(&Row) -> f64) -> f64 {
    let total = rows.iter().map(|row| row.weight * value(row)).sum::<f64>();
    total / rows.iter().map(|row| row.weight).sum::<f64>()
}

fn likeliest(joint: &Joint, row: &Row) -> usize {
    joint.scores(&row.inputs).into_iter().position_max_by(f64::total_cmp).unwrap()
}

#[test]
fn each_target_gets_its_own_figures_and_an_absent_one_a_warning() {
    let joint = model(OutputKind::Targets);
    let (folder, rows) = set_up(&joint);
    let found = json(&folder, "evaluate m.mlat rows.csv --weight w");
    assert_near(
        &found["low"]["mae"],
        mean(&rows, |it| (joint.scores(&it.inputs)[0] - it.low).abs()),
    );
    assert_near(
        &found[NAMES[2]]["mae"],
        mean(&rows, |it| (joint.scores(&it.inputs)[2] - 1.0).abs()),
    );
    assert!(found.get("mid").is_none());
    assert!(folder.warnings("evaluate m.mlat rows.csv").contains("no values of `mid`"));
    assert_eq!(json(&folder, "evaluate m.mlat rows.csv --weight w --for low"), found["low"]);
    assert_eq!(json(&folder, "evaluate stripped.mlat codes.csv --weight w")["y0"], found["low"]);
    folder.ok("evaluate m.mlat rows.csv --for mid --target low");
    folder.refuses("evaluate m.mlat rows.csv --for mid", "`mid`");
    folder.refuses("evaluate m.mlat rows.csv --target low", "say with `for`");
    folder.refuses("evaluate m.mlat rows.csv --threshold 0.5", "only to a model of probabilities");
    folder.write("bare.csv", b"up,down,free,kind\n1,2,3,a\n");
    folder.refuses("evaluate m.mlat bare.csv", "none of the model's targets");
}

#[test]
fn the_figures_of_classes_count_each_row_by_its_weight() {
    for kind in [OutputKind::Classes, OutputKind::OrderedClasses] {
        let joint = model(kind);
        let (folder, rows) = set_up(&joint);
        let found = json(&folder, "evaluate m.mlat rows.csv --weight w");
        assert_near(&found["log_loss"], mean(&rows, |it| -joint.scores(&it.inputs)[it.class].ln()));
        assert_near(
            &found["accuracy"],
            mean(&rows, |it| (likeliest(&joint, it) == it.class).into()),
        );
        let counted = rows.iter().filter(|row| row.weight > 0.0).count() as f64;
        for (actual, called) in iproduct!(0..3, 0..3) {
            let share =
                mean(&rows, |it| ((it.class, likeliest(&joint, it)) == (actual, called)).into());
            assert_near(&found["confusion"]["rows"][actual][called], share * counted);
        }
        let stripped = json(&folder, "evaluate stripped.mlat codes.csv --weight w --target y");
        assert_eq!(stripped["log_loss"], found["log_loss"]);

        let side = if kind == OutputKind::Classes { 1..2 } else { 1..3 };
        let surprise = |row: &Row| {
            let chance: f64 = joint.scores(&row.inputs)[side.clone()].iter().sum();
            -(if side.contains(&row.class) { chance } else { 1.0 - chance }).ln()
        };
        let one = json(&folder, "evaluate m.mlat rows.csv --weight w --for mid --threshold 0.3");
        assert_near(&one["log_loss"], mean(&rows, surprise));

        for flag in ["--threshold 0.3", "--positive-share 0.1", "--positive mid", "--group w"] {
            assert!(!folder.run(&format!("evaluate m.mlat rows.csv {flag}")).0, "{flag}");
        }
        folder.write("new.csv", b"up,down,free,kind,y\n1,2,3,a,low\n1,2,3,a,odd\n");
        assert!(folder.warnings("evaluate m.mlat new.csv").contains("`odd`, are left out: 1"));
    }
}

#[test]
fn a_direction_of_unordered_classes_is_about_the_raw_score_of_the_one_that_it_names() {
    let mut joint = model(OutputKind::Classes);
    // As a logistic model of its own, a class would then score 1 on every row.
    joint.specs_mut().for_each(|spec| spec.bias += 50.0);
    let (folder, _) = set_up(&joint);
    let text = folder.ok("verify m.mlat");
    assert!(text.contains("proved     mid: the raw score never falls as up rises"), "{text}");
    assert!(text.contains("probability need not follow"));
    folder.refuses("verify m.mlat --increasing up", "names no class");
    folder.refuses("verify m.mlat --convex up", "names no class");
    folder.refuses("verify m.mlat --for mid --max-score 0.9", "depends on the other classes");
    folder.refuses("verify m.mlat --for mid --increasing up:low", "another output");
    folder.refuses("verify stripped.mlat", "nothing to prove");
    folder.ok("verify stripped.mlat --increasing x0:1");

    let (succeeded, text) = folder.run("verify m.mlat --decreasing up:mid --json");
    let found: Value = serde_json::from_str(&text).unwrap();
    let open = found["findings"].as_array().unwrap().iter().filter(|it| it["verdict"] != "proved");
    let open = open.exactly_one().unwrap();
    assert!(!succeeded && open["output"] == "mid" && open["verdict"] == "refuted");
    for witness in open["rows"].as_array().unwrap() {
        let number = |name: &str| witness["values"][name].as_f64().unwrap_or(f64::NAN);
        let kind = ["a", "b", "c", "d"].iter().position(|kind| witness["values"]["kind"] == *kind);
        let row =
            [number("up"), number("down"), number("free"), kind.map_or(f64::NAN, |it| it as f64)];
        assert_near(&witness["score"], joint.scores(&row)[1]);
    }
}

#[test]
fn ordered_classes_share_one_proof_but_for_their_bounds() {
    let (folder, _) = set_up(&model(OutputKind::OrderedClasses));
    let text = folder.ok("verify m.mlat --increasing up:mid --max-score 1");
    assert_eq!(text.matches("each class or a later one never falls as up rises").count(), 1);
    assert_eq!(text.matches(": the score is at most 1").count(), 2);
    assert!(text.contains("proved     the classes never cross"), "{text}");
    folder.refuses("verify m.mlat --decreasing up", "not proved: 1 of 4");
    folder.refuses("verify m.mlat --for low", "name a later class");
    folder.refuses("verify stripped.mlat", "nothing to prove");

    let mut joint = model(OutputKind::OrderedClasses);
    joint.outputs[2]
        .spec
        .constraints
        .push(Constraint::Peak { feature: "down".into(), at: Some(9.0) });
    set_up(&joint).0.refuses("verify m.mlat", "not proved: 1 of 4");
}

#[test]
fn an_extra_claim_is_for_every_target_unless_it_names_one() {
    let (folder, _) = set_up(&model(OutputKind::Targets));
    folder.refuses("verify m.mlat --decreasing up", "not proved: 3 of 9");
    folder.refuses("verify m.mlat --decreasing up:mid", "not proved: 1 of 7");
    folder.refuses("verify m.mlat --decreasing up --for mid", "not proved: 1 of 3");
    folder.refuses("verify m.mlat --decreasing up:top", "no output is named `top`");
}

#[test]
fn explain_labels_its_lines_when_they_are_about_different_outputs() {
    for (kind, flag, per_row) in [
        (OutputKind::Targets, "", 3),
        (OutputKind::Classes, "", 1),
        (OutputKind::Classes, " --all-classes", 3),
    ] {
        let joint = model(kind);
        let (folder, rows) = set_up(&joint);
        let text = folder.ok(&format!("explain m.mlat rows.csv{flag}"));
        assert_eq!(text.lines().next(), Some("row,output,up,down,free,kind,base,raw_score"));
        assert_eq!(text.lines().count(), 1 + per_row * rows.len());
        for (at, line) in text.lines().skip(1).enumerate() {
            let (row, cells) = (&rows[at / per_row], line.split(',').collect_vec());
            let output = if per_row == 1 { likeliest(&joint, row) } else { at % 3 };
            assert_eq!(cells[..2], [&(at / per_row + 1).to_string(), NAMES[output]]);
            let sum: f64 = cells[2..7].iter().map(|cell| cell.parse::<f64>().unwrap()).sum();
            assert_near(&sum.into(), joint.outputs[output].spec.raw_score(&row.inputs));
        }
        assert!(folder.ok("explain m.mlat rows.csv --for mid").starts_with("up,"));
    }
    let (folder, _) = set_up(&model(OutputKind::OrderedClasses));
    assert!(folder.warnings("explain m.mlat rows.csv").contains("log-odds of `mid` or a later"));
    assert_eq!(folder.ok("explain m.mlat rows.csv").lines().count(), 201);
    folder.refuses("explain m.mlat rows.csv --all-classes", "unordered classes");
}

/// Random models of every kind, input type and precision, with rows for each.
fn any_models(seeds: std::ops::Range<u64>) -> impl Iterator<Item = (JointFile, Rows)> {
    iproduct!(seeds, KINDS).map(|(seed, kind)| {
        let make = if seed % 3 == 0 { simulate::integer_joint } else { simulate::joint };
        let precision = crate::PRECISIONS[seed as usize % 2];
        let file = JointFile::unproved(&make(seed, kind), precision).unwrap();
        let values = simulate::probes::values(file.inputs(), 12, seed);
        let rows = Rows::from_real(file.inputs(), &values);
        (file, rows)
    })
}

#[test]
fn reasons_and_scores_are_those_of_the_views() {
    for (plain, rows) in any_models(0..12) {
        let typical = rows.real_row(0, plain.inputs()).into_iter();
        let typical = typical.map(|value| value.is_finite().then_some(value)).collect();
        let file = joint_with_reference(&plain, Some(typical), &[]).unwrap();
        assert_eq!(
            file.model().identity().unwrap().schema,
            plain.model().identity().unwrap().schema
        );
        let last = Outputs::One(file.outputs().len() - 1);
        for wanted in [Outputs::Usual, Outputs::All, last] {
            let selection = Selection::new(&file, wanted).unwrap();
            for line in selection.reasons(&rows, Rank::Largest, 2).unwrap() {
                let view = file.model().output(line.output).unwrap();
                let mut found = [monolattice::Reason::default(); 2];
                let (count, score) = match &rows.select(&[line.row]).values {
                    RowValues::Float(row) => (
                        view.reasons(row, monolattice::Rank::Largest, &mut found),
                        f64::from(view.score(row).unwrap()),
                    ),
                    RowValues::Integer(row) => (
                        view.reasons(row, monolattice::Rank::Largest, &mut found),
                        f64::from(view.score_int(row).unwrap())
                            / file.outputs()[line.output].score_scale(),
                    ),
                };
                let expected = found[..count.unwrap()].iter();
                let expected =
                    expected.map(|it| (it.feature as usize, it.effect as f32 * view.raw_unit()));
                let reasons = line.found.reasons.iter().map(|it| (it.feature, it.effect));
                assert_eq!(
                    (line.found.score, reasons.collect_vec()),
                    (score, expected.collect_vec())
                );
            }
        }
    }
}

#[test]
fn contributions_are_those_of_the_output_alone() {
    for (file, rows) in any_models(0..6) {
        let selection = Selection::new(&file, Outputs::Usual).unwrap();
        for line in selection.explainer(&rows).unwrap().explain(&rows).unwrap() {
            let alone = Explainer::new(&file.outputs()[line.output], &rows).unwrap();
            let alone = alone.explain(&rows.select(&[line.row])).unwrap();
            assert_eq!(
                (line.found.base, line.found.contributions),
                (alone.base, alone.contributions)
            );
        }
    }
}

#[test]
fn any_model_is_proved_described_and_reported() {
    for (full, rows) in any_models(0..3) {
        let rows = rows.select(&[0, 1]);
        let verification = verify_joint(&full, None, &Claims::default()).unwrap();
        assert!(verification.findings().iter().all(|it| it.verdict.is_proved()), "{verification}");
        for (file, output) in [(full.stripped(), None), (full, Some(1))] {
            assert!(inspect_joint(&file, output, true).unwrap().to_string().contains(",outputs"));
            let page =
                report_joint(&file, output, &rows, None, &ReportOptions::default(), &()).unwrap();
            assert!(!page.contains("NaN") && !page.contains("inf"));
        }
    }
}

#[test]
fn inspect_gives_each_output_its_own_directions_and_counts_what_is_shared() {
    let mut joint = model(OutputKind::Targets);
    joint.outputs[1].spec = joint.outputs[0].spec.clone();
    joint.outputs[1].spec.features[0].monotonic = None;
    let (folder, _) = set_up(&joint);
    let found = json(&folder, "inspect m.mlat");
    assert_eq!((&found["kind"], &found["format_version"]), (&"targets".into(), &2.into()));
    assert_eq!(found["outputs"][0]["increasing"], Value::from(["up"]));
    assert_eq!(found["outputs"][1]["increasing"], Value::Array(vec![]));
    assert_eq!(found["shared"]["calibrators"], joint.outputs[0].spec.calibrators.len());
}

#[test]
fn the_report_has_a_part_for_each_target_and_one_for_all_classes() {
    for (kind, parts, texts) in [
        (OutputKind::Targets, 3, ["RMSE", "Not measured", "6 of 6 constraints proved"]),
        (OutputKind::Classes, 1, ["Log loss", "Confusion", "probability need not follow"]),
        (OutputKind::OrderedClasses, 1, ["Confusion", "never cross", "3 of 3 constraints proved"]),
    ] {
        let (folder, _) = set_up(&model(kind));
        let page = folder.ok("report m.mlat rows.csv --weight w -o -");
        assert_eq!(page.matches("Each feature</h2>").count(), parts);
        texts.iter().for_each(|text| assert!(page.contains(text), "{text}"));
        assert!(
            page.contains("&lt;b&gt;high") && !page.contains("<b>high") && !page.contains("NaN")
        );
        let ids = page.split(" id=\"").skip(1).map(|rest| rest.split('"').next());
        assert!(ids.into_iter().all_unique());
        let one = folder.ok("report m.mlat rows.csv --for <b>high -o -");
        assert_eq!(one.matches("Each feature</h2>").count(), 1);
    }
}
