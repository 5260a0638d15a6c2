//! Models of several outputs in other forms.

use std::path::Path;

use itertools::Itertools;
use monolattice_trainer::data::Rows;
use monolattice_trainer::export::{Conversion, Format, export};
use monolattice_trainer::file::JointFile;
use monolattice_trainer::import::ImportOptions;
use monolattice_trainer::model::{OutputKind, Precision};
use monolattice_trainer::score::{output_scores, scores};
use serde_json::{Value, json};
use simulate::{KINDS, probes};

use crate::{PRECISIONS, export_options, export_text, import_joint};

const CURVES: &str = "volts,0.5,2.5,4.5\nbar,0,4.2,10\ncelsius,90,20,-40\n";

fn random_file(seed: usize) -> JointFile {
    let make = [simulate::joint, simulate::integer_joint][seed / 6 % 2];
    JointFile::unproved(&make(seed as u64, KINDS[seed % 3]), PRECISIONS[seed / 3 % 2]).unwrap()
}

fn curves() -> JointFile {
    import_joint("t.csv", CURVES, &ImportOptions::default()).unwrap()
}

#[test]
fn json_gives_the_same_file_again() {
    for file in (0..24).map(random_file) {
        let text = export_text(&file, Format::Json);
        let again = import_joint("m.json", &text, &ImportOptions::default()).unwrap();
        assert!(again.bytes() == file.bytes());
    }
}

#[test]
fn json_outputs_that_disagree_are_refused() {
    let plain: Value = serde_json::from_str(&export_text(curves(), Format::Json)).unwrap();
    let error = |path: &str, value: Value| {
        let mut model = plain.clone();
        *model.pointer_mut(path).expect(path) = value;
        import_joint("m.json", &model.to_string(), &ImportOptions::default())
            .expect_err(path)
            .to_string()
    };
    for (path, value, cause) in [
        ("/outputs/1/name", json!("bar"), "two outputs are named \"bar\""),
        ("/outputs/1/model/features/0/name", json!("v"), "the `name` of feature \"v\""),
        ("/outputs/1/model/interpolation", json!("simplex"), "in `interpolation`"),
        ("/outputs/1/model/precision", json!(16), "differ in their `precision`"),
        ("/outputs/1/model/bias", json!("x"), "outputs[1].model.bias"),
        ("/outputs", json!([]), "has 0 outputs"),
        ("/kind", json!("classes"), "needs the logistic link"),
        ("/version", json!(3), "reads 1 and 2"),
    ] {
        let error = error(path, value);
        assert!(error.contains(cause), "{error}");
    }
    let mut crossed = simulate::joint(2, OutputKind::OrderedClasses);
    crossed.outputs.push(crossed.outputs[1].clone());
    let last = crossed.outputs.last_mut().unwrap();
    (last.name, last.spec.bias) = ("last".into(), 9.0);
    assert!(crossed.check().unwrap_err().to_string().contains("would cross"));
}

#[test]
fn a_conversion_moves_no_score_beyond_its_bound() {
    for seed in 0..12 {
        let mut joint = simulate::joint(seed as u64, KINDS[seed % 3]);
        // The bound says nothing of a special value that an integer row cannot hold.
        for spec in joint.specs_mut() {
            spec.features.iter_mut().for_each(|feature| feature.special.clear());
            spec.calibrators.iter_mut().for_each(|calibrator| calibrator.special.clear());
        }
        let file = JointFile::unproved(&joint, PRECISIONS[seed % 2]).unwrap();
        let precision = Some(PRECISIONS[1 - seed % 2]);
        let conversion = Conversion { integer: seed >= 6, precision, ..Default::default() };
        let (new, report) = conversion.apply_joint(&file).unwrap().unwrap();
        assert_eq!((new.kind(), new.names()), (file.kind(), file.names()));
        let rows = probes::rows(new.inputs(), 60, 5);
        let reals = (0..rows.len()).flat_map(|row| rows.real_row(row, new.inputs())).collect_vec();
        let before = output_scores(&file, &Rows::from_real(file.inputs(), &reals)).unwrap();
        let moves = before.iter().zip(output_scores(&new, &rows).unwrap());
        for ((before, after), output) in moves.zip(report.outputs.iter().cycle()) {
            assert!((before - after).abs() <= output.bound, "seed {seed}: {before} {after}");
        }
    }
}

#[test]
fn each_target_has_its_own_scale_and_the_features_have_one() {
    let convert = |scales: &str| {
        let scale = scales.split(',').map_into().collect();
        Conversion { scale, ..Conversion::default() }.apply_joint(&curves())
    };
    let results = |scales| {
        let (mut results, (file, _)) = ([0; 2], convert(scales).unwrap().unwrap());
        file.stripped().model().score_outputs_int(&[2500], &mut results).unwrap();
        results
    };
    assert_eq!(results("volts=1000,bar=100,celsius=10"), [420, 200]);
    assert_eq!(results("volts=1000,score=5"), [21, 100]);
    assert!(convert("bar=10,score=5").unwrap_err().to_string().contains("two scales"));
    let report = serde_json::to_value(convert("bar=100").unwrap().unwrap().1).unwrap();
    assert_eq!(
        (&report["outputs"][0]["name"], &report["outputs"][0]["score_scale"]),
        (&json!("bar"), &json!(100.0))
    );
}

#[test]
fn an_output_stands_alone_with_the_scores_of_its_view_unless_it_is_a_class() {
    for file in (0..6).map(random_file).flat_map(|file| [file.stripped(), file]) {
        let Ok(alone) = file.alone(1) else {
            assert_eq!(file.kind(), OutputKind::Classes);
            continue;
        };
        assert_ne!(file.kind(), OutputKind::Classes);
        assert_eq!(alone.bytes()[4], 1, "the format's version");
        let (rows, view) = (probes::rows(file.inputs(), 20, 6), file.model().output(1).unwrap());
        let values = probes::values(file.inputs(), 20, 6).iter().map(|&it| it as f32).collect_vec();
        let wanted =
            values.chunks(view.feature_count()).map(|row| f64::from(view.score(row).unwrap()));
        assert_eq!(scores(&alone, &rows).unwrap(), wanted.collect_vec());
    }
}

#[test]
fn a_table_of_classes_holds_their_probabilities() {
    let specs = curves().joint().specs().cloned().collect_vec();
    let classes = monolattice_trainer::model::Joint::classes(["p", "q"], specs);
    let file = JointFile::unproved(&classes, Precision::Bits32).unwrap();
    let exported = export(&file, &export_options(Format::Table), Path::new("-")).unwrap();
    assert!(exported.warnings.concat().contains("not multilinear"));
    let text = str::from_utf8(&exported.files[0].bytes).unwrap();
    let found: f64 = text.lines().nth(1).unwrap().split(',').nth(2).unwrap().parse().unwrap();
    assert!((found * (1.0 + f64::exp(20.0 - 4.2)) - 1.0).abs() < 1e-4, "{text}");
}
