//! Files of several outputs are ordinary models, linked.

use itertools::Itertools;
use monolattice::format::{self, section};
use monolattice_trainer::cost::joint_bytes;
use monolattice_trainer::file::{JointFile, ModelFile, rounding_bounds};
use monolattice_trainer::model::{
    Direction, Input, Joint, Loss, OutputKind, Precision, Task, Training,
};
use monolattice_trainer::score::{output_scores, scores};
use monolattice_trainer::seal::seal_joint;
use simulate::{KINDS, probes};

use crate::{PRECISIONS, build, parse};

/// Each kind, precision and input type, a few times over.
fn cases() -> impl Iterator<Item = (Joint, Precision)> {
    (0..36).map(|seed| {
        let make = [simulate::joint, simulate::integer_joint][seed / 6 % 2];
        (make(seed as u64, KINDS[seed % 3]), PRECISIONS[seed / 3 % 2])
    })
}

fn maps(lattices: [&str; 2]) -> Joint {
    Joint::targets(
        ["a", "b"],
        lattices.map(|lattices| {
            parse(&format!(
                r#""features": [{{"name": "x"}}, {{"name": "y"}}], "lattices": [{lattices}],
                "calibrators": [{{"feature": 0, "inputs": [0, 1], "outputs": [0, 1], "missing": 0}},
                                {{"feature": 1, "inputs": [0, 2], "outputs": [0, 1], "missing": 0}}]"#
            ))
        }),
    )
}

const XY: &str = r#"{"calibrators": [0, 1], "sizes": [2, 2], "values": [0, 1, 2, 4]}"#;
const YX: &str = r#"{"calibrators": [1, 0], "sizes": [2, 2], "values": [0, -1, 3, 5]}"#;

#[test]
fn targets_keep_the_bits_that_they_have_alone() {
    for (joint, precision) in cases().filter(|case| case.0.kind == OutputKind::Targets) {
        let file = JointFile::unproved(&joint, precision).unwrap();
        let rows = probes::rows(file.inputs(), 40, 1);
        let together = output_scores(&file, &rows).unwrap();
        for (index, (spec, output)) in joint.specs().zip(file.outputs()).enumerate() {
            let alone = build(spec, precision);
            let column = together.iter().copied().skip(index).step_by(joint.outputs.len());
            assert_eq!(column.collect_vec(), scores(&alone, &rows).unwrap());
            assert!(output.stored() == alone.stored());
        }
    }
}

#[test]
fn probabilities_are_those_of_the_real_model() {
    for (joint, precision) in cases().filter(|case| case.0.kind != OutputKind::Targets) {
        let file = seal_joint(&joint, precision).unwrap();
        // An integer row holds a special value's key, which only the file's own model knows.
        let joint = if file.inputs().input == Input::Float { &joint } else { file.joint() };
        let bounds = rounding_bounds(joint, precision).unwrap();
        let bound = 2e-6 + bounds.iter().map(|bound| bound.raw).fold(0.0, f64::max);
        let rows = probes::rows(file.inputs(), 40, 2);
        let found = output_scores(&file, &rows).unwrap();
        for (index, found) in found.chunks(joint.outputs.len()).enumerate() {
            let wanted = joint.scores(&rows.real_row(index, file.inputs()));
            let is_near = found.iter().zip(&wanted).all(|(a, b)| (a - b).abs() <= bound);
            assert!(is_near, "{found:?} against {wanted:?}, within {bound}");
        }
    }
}

#[test]
fn a_file_is_rebuilt_from_its_outputs_and_keeps_its_scores_when_stripped() {
    for (joint, precision) in cases() {
        let file = JointFile::unproved(&joint, precision).unwrap();
        assert_eq!((file.kind(), file.names()), (joint.kind, &joint.names()[..]));
        let joined = JointFile::join(file.kind(), file.names(), file.outputs()).unwrap();
        assert!(joined.bytes() == file.bytes());
        assert!(JointFile::unproved(file.joint(), precision).unwrap().bytes() == file.bytes());

        let (stripped, rows) = (file.stripped(), probes::rows(file.inputs(), 10, 3));
        assert!(stripped.is_stripped() && !file.is_stripped());
        assert_eq!(stripped.bytes().len(), joint_bytes(&joint, precision).unwrap());
        assert_eq!(stripped.model().identity(), file.model().identity());
        assert_eq!(output_scores(&stripped, &rows).unwrap(), output_scores(&file, &rows).unwrap());
    }
}

#[test]
fn one_output_is_an_ordinary_file_and_several_are_not() {
    let spec = simulate::model(1);
    let file = seal_joint(&spec.clone().into(), Precision::Bits16).unwrap();
    assert!(file.bytes() == build(&spec, Precision::Bits16).bytes());
    let several = seal_joint(&maps([XY, XY]), Precision::Bits16).unwrap();
    let error = ModelFile::from_bytes(several.bytes().to_vec()).unwrap_err();
    assert!(error.to_string().contains("has 2 outputs"), "{error}");
}

#[test]
fn alike_lattices_share_calibrators_and_come_in_one_order() {
    let joint = maps([&format!("{XY}, {YX}"), &format!("{YX}, {XY}")]);
    let file = seal_joint(&joint, Precision::Bits16).unwrap();
    assert_eq!(file.model().calibrator_count(), 2);
    let heads = file.model().payload().unwrap().heads().unwrap();
    assert!(heads.iter().map(|head| head.blocks).all_equal(), "equal lists are stored once");
}

#[test]
fn the_id_follows_every_head_and_the_schema_follows_the_names() {
    let identity = |edit: fn(&mut Joint)| {
        let mut joint = maps([XY, YX]);
        edit(&mut joint);
        seal_joint(&joint, Precision::Bits16).unwrap().model().identity().unwrap()
    };
    let (plain, shifted) = (identity(|_| ()), identity(|it| it.outputs[1].spec.bias = 1.0));
    assert!(shifted.id != plain.id && shifted.schema == plain.schema);
    let renamed = identity(|it| it.outputs[1].name = "c".into());
    assert!(renamed.id == plain.id && renamed.schema != plain.schema);
}

#[test]
fn classes_record_their_training_once() {
    let mut joint = simulate::joint(1, OutputKind::Classes);
    let training = Training::new(Task::new("the state", Loss::Softmax));
    joint.specs_mut().for_each(|spec| spec.training = Some(training.clone()));
    let file = seal_joint(&joint, Precision::Bits16).unwrap();
    let notes = format::find_section(file.model().payload().unwrap().sections, section::NOTES);
    assert_eq!(str::from_utf8(notes.unwrap()).unwrap().matches("the state").count(), 1);
    assert!(file.joint().specs().all(|spec| spec.training.as_ref() == Some(&training)));
}

#[test]
fn a_false_claim_is_refused_with_its_output() {
    let mut joint = maps([XY, YX]);
    joint.specs_mut().for_each(|spec| spec.features[0].monotonic = Some(Direction::Increasing));
    let error = seal_joint(&joint, Precision::Bits16).unwrap_err().to_string();
    assert!(error.starts_with("output \"b\": the claim"), "{error}");
}

#[test]
fn unifying_features_keeps_each_outputs_scores() {
    let spec = |labels: &str, special: f64| {
        parse(&format!(
            r#""features": [{{"name": "x", "special": [{special}]}}, {{"name": "c", "categories": {labels}}}],
            "calibrators": [{{"feature": 0, "inputs": [0, 4], "outputs": [0, 4], "missing": 0, "special": [9]}},
                            {{"feature": 1, "outputs": [10, 20], "missing": 30}}],
            "linear": [{{"calibrator": 0, "weight": 1}}, {{"calibrator": 1, "weight": 1}}]"#
        ))
    };
    let mut joint =
        Joint::targets(["a", "b"], [spec(r#"["p", "q"]"#, 1.0), spec(r#"["r", "p"]"#, 2.0)]);
    assert!(joint.check().is_err());
    joint.unify_features().unwrap();
    joint.check().unwrap();
    assert_eq!(joint.scores(&[1.0, 0.0]), [19.0, 21.0]);
    assert_eq!(joint.scores(&[2.0, 2.0]), [32.0, 19.0]);
}

#[test]
fn any_file_that_a_device_loads_is_split_or_refused() {
    let (mut rng, mut split, mut refused) = (fastrand::Rng::with_seed(4), 0, 0);
    for kind in KINDS {
        let mut joint = maps([XY, YX]);
        joint.outputs[0].spec.reference = Some(vec![Some(0.5), None]);
        joint.unify_features().unwrap();
        let specs = joint.specs().cloned().collect_vec();
        let joint = match kind {
            OutputKind::Targets => joint,
            OutputKind::Classes => Joint::classes(["a", "b"], specs),
            OutputKind::OrderedClasses => {
                Joint::ordered(["a", "b", "c"], specs[0].clone(), [1.0, 0.0])
            }
        };
        let file = JointFile::unproved(&joint, Precision::Bits16).unwrap();
        for _ in 0..1500 {
            let mut bytes = file.bytes().to_vec();
            let end = bytes.len() - format::CHECKSUM_BYTES;
            bytes[rng.usize(format::HEADER_BYTES..end)] =
                probes::pick(&mut rng, &[0, 1, 2, 97, 127, 255]);
            let sum = format::checksum(&bytes[..end]);
            bytes[end..].copy_from_slice(&sum.to_le_bytes());
            if monolattice::Model::load(&bytes).is_ok() {
                match JointFile::from_bytes(bytes) {
                    Ok(file) => split += usize::from(file.stripped().is_stripped()),
                    Err(_) => refused += 1,
                }
            }
        }
    }
    assert!(split > 100 && refused > 100, "{split} were split and {refused} refused");
}
