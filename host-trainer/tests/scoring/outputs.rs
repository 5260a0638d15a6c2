//! Scoring several outputs at once, and through views.

use itertools::{Itertools, iproduct};
use monolattice::format::PROBABILITY_EXPONENT;
use monolattice::{Backend, MISSING_INT, Model, Rank, Reason, RowError};
use monolattice_trainer::file::{JointFile, rounding_bounds};
use monolattice_trainer::model::{Input, Joint, OutputKind, Precision};
use simulate::{KINDS, probes};

use crate::{PRECISIONS, back_ends, floats, integers, oracle, parse};

/// Each kind and precision, and maps with each number of axes and both lengths of the map kernel.
fn cases(input: Input, seeds: u64) -> impl Iterator<Item = (Joint, JointFile)> {
    let make = if input == Input::Float { simulate::joint } else { simulate::integer_joint };
    let random = iproduct!(0..seeds, KINDS).map(move |(seed, kind)| make(seed, kind));
    let shapes: [&[usize]; 6] = [&[5], &[16, 12], &[30, 3], &[3, 4, 2], &[2; 4], &[2; 7]];
    let maps = iproduct!(shapes, [2, 5]).map(|(sizes, count)| simulate::maps(count, sizes, 1));
    let joints = random.chain(maps.filter(move |_| input == Input::Float));
    joints.zip(PRECISIONS.into_iter().cycle()).map(|(joint, precision)| {
        // A stripped file leaves the least room after its last list.
        let file = JointFile::unproved(&joint, precision).unwrap().stripped();
        (joint, file)
    })
}

fn both_inputs(seeds: u64) -> impl Iterator<Item = (Joint, JointFile)> {
    cases(Input::Float, seeds).chain(cases(Input::Integer, seeds))
}

fn takes_integers(model: &Model) -> bool {
    model.input_type() == monolattice::format::InputType::Integer
}

/// The exact scores of a row, in the model's own type.
pub fn outputs(model: &Model, row: &[f64]) -> Vec<f64> {
    if takes_integers(model) {
        let mut scores = vec![MISSING_INT; model.output_count()];
        model.score_outputs_int(&integers(row), &mut scores).unwrap();
        scores.into_iter().map_into().collect()
    } else {
        let mut scores = vec![f32::NAN; model.output_count()];
        model.score_outputs(&floats(row), &mut scores).unwrap();
        scores.into_iter().map_into().collect()
    }
}

/// The exact score and raw score of a model of one output.
fn alone(model: &Model, row: &[f64]) -> (f64, i32) {
    if takes_integers(model) {
        let row = integers(row);
        (model.score_int(&row).unwrap().into(), model.raw_units(&row).unwrap())
    } else {
        let row = floats(row);
        (model.score(&row).unwrap().into(), model.raw_units(&row).unwrap())
    }
}

pub fn views<'a>(model: &Model<'a>) -> Vec<Model<'a>> {
    (0..model.output_count()).map(|output| model.output(output).unwrap()).collect()
}

fn probabilities(model: &Model, row: &[f64]) -> Vec<f64> {
    let unit = if takes_integers(model) { 2f64.powi(PROBABILITY_EXPONENT.into()) } else { 1.0 };
    outputs(model, row).iter().map(|score| score * unit).collect()
}

fn softmax(raws: &[f64]) -> Vec<f64> {
    raws.iter().map(|own| 1.0 / raws.iter().map(|raw| (raw - own).exp()).sum::<f64>()).collect()
}

#[test]
fn every_back_end_gives_the_same_bits_alone_and_in_batches_of_any_length() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (joint, file) in cases(Input::Float, 40) {
        let (width, count) = (file.model().feature_count(), joint.outputs.len());
        let values = probes::values(&joint.inputs(), 1300, 1);
        let scalar = file.model().with_backend(Backend::Scalar).unwrap();
        let expected = values.chunks(width).flat_map(|row| outputs(&scalar, row)).collect_vec();
        let bits = |scores: &[f64]| scores.iter().map(|score| score.to_bits()).collect_vec();
        for model in back_ends(file.model()) {
            for (row, expected) in values.chunks(width).zip(expected.chunks(count)).take(60) {
                assert_eq!(bits(&outputs(&model, row)), bits(expected), "{model:?}");
            }
            for rows in [0, 1, rng.usize(2..64), rng.usize(64..200), 1300] {
                let mut scores = vec![f32::NAN; rows * count];
                model.score_outputs_batch(&floats(&values[..rows * width]), &mut scores).unwrap();
                let scores = scores.into_iter().map_into().collect_vec();
                assert!(bits(&scores) == bits(&expected[..rows * count]), "{rows} rows, {model:?}");
            }
        }
        assert_eq!(back_ends(file.model()).count(), back_ends(file.outputs()[0].model()).count());
    }
}

#[test]
fn a_view_gives_its_output_and_the_raw_score_of_the_ordinary_model() {
    for (joint, file) in both_inputs(20) {
        let values = probes::values(&joint.inputs(), 100, 2);
        for model in back_ends(file.model()) {
            let (views, width) = (views(&model), model.feature_count());
            for row in values.chunks(width).take(25) {
                let (mut scores, raws): (Vec<_>, Vec<_>) =
                    views.iter().map(|view| alone(view, row)).unzip();
                let (own_scores, own_raws): (Vec<_>, Vec<_>) =
                    file.outputs().iter().map(|it| alone(&it.model(), row)).unzip();
                assert_eq!(raws, own_raws, "{model:?}");
                assert!(joint.kind == OutputKind::Classes || scores == own_scores, "{model:?}");
                assert_eq!(outputs(&views[1], row), [scores[1]]);
                if joint.kind == OutputKind::OrderedClasses {
                    let round = |exact: f64| {
                        if takes_integers(&model) { exact } else { (exact as f32).into() }
                    };
                    scores = scores
                        .into_iter()
                        .chain([0.0])
                        .tuple_windows()
                        .map(|(own, later)| round(own - later))
                        .collect();
                }
                assert_eq!(outputs(&model, row), scores, "{model:?}");
            }
            if !takes_integers(&model) {
                let singly = values.chunks(width).map(|row| alone(&views[1], row).0 as f32);
                assert_eq!(crate::score_all(&views[1], &floats(&values)), singly.collect_vec());
            }
        }
    }
}

#[test]
fn scores_are_those_of_a_naive_scorer() {
    for (joint, file) in cases(Input::Float, 40) {
        let bounds = rounding_bounds(&joint, file.precision()).unwrap();
        let raw_bound = bounds.iter().map(|bound| bound.raw).fold(0.0, f64::max);
        for row in probes::values(&joint.inputs(), 30, 3).chunks(file.model().feature_count()) {
            let row = floats(row).into_iter().map_into().collect_vec();
            let (raws, scores): (Vec<_>, Vec<_>) =
                joint.specs().map(|spec| oracle::score(spec, &row)).unzip();
            let found = outputs(&file.model(), &row);
            let expected = match joint.kind {
                OutputKind::Targets => {
                    for (view, raw) in views(&file.model()).iter().zip(raws) {
                        let found = f64::from(view.raw_score(&floats(&row)).unwrap());
                        assert!(
                            (found - raw).abs() <= raw_bound + 1e-6 * raw.abs(),
                            "{found}, {raw}"
                        );
                    }
                    continue;
                }
                OutputKind::Classes => softmax(&raws),
                OutputKind::OrderedClasses => {
                    let later = scores.into_iter().chain([0.0]);
                    later.tuple_windows().map(|(own, later)| own - later).collect()
                }
            };
            let is_near =
                found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= raw_bound + 1e-6);
            assert!(is_near, "{found:?} against {expected:?}, within {raw_bound}");
        }
    }
}

/// Classes whose raw scores are lines in one feature, which spread over so much.
fn lines(kind: OutputKind, count: usize, spread: f64, input: Input) -> Joint {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    let mut draw = || spread * (rng.f64() - 0.5);
    let mut line = || {
        let mut spec = parse(&format!(
            r#""features": [{{"name": "x"}}], "linear": [{{"calibrator": 0, "weight": 1}}], "bias": {},
               "calibrators": [{{"feature": 0, "inputs": [0, 1000], "outputs": [{}, {}], "missing": 0}}]"#,
            draw(),
            draw(),
            draw()
        ));
        (spec.input, spec.features[0].scale) = (input, (input == Input::Integer).then_some(1.0));
        spec
    };
    let (labels, specs) =
        ((0..count).map(|class| class.to_string()), (0..count).map(|_| line()).collect_vec());
    if kind == OutputKind::Classes {
        return Joint::classes(labels, specs);
    }
    let biases = specs[1..].iter().map(|spec| spec.bias).sorted_by(|a, b| b.total_cmp(a));
    Joint::ordered(labels, specs[0].clone(), biases)
}

fn many_classes(kind: OutputKind) -> impl Iterator<Item = JointFile> {
    let (counts, spreads) = ([2, 3, 17, 255], [0.0, 1e-3, 1.0, 25.0, 300.0, 2000.0]);
    iproduct!(counts, spreads, [Input::Float, Input::Integer], PRECISIONS).map(
        move |(count, spread, input, precision)| {
            JointFile::unproved(&lines(kind, count, spread, input), precision).unwrap()
        },
    )
}

#[test]
fn probabilities_sum_to_one_for_any_number_of_classes_and_any_raw_scores() {
    for file in many_classes(OutputKind::Classes) {
        let (model, views) = (file.model(), views(&file.model()));
        let unit = 2f64.ln() * f64::from(model.raw_unit() / 2f32.ln());
        for row in (0..=1000).step_by(125).map(|x| [f64::from(x)]) {
            let found = probabilities(&model, &row);
            assert!((found.iter().sum::<f64>() - 1.0).abs() <= 1e-6, "{found:?}");
            let raw = |view: &Model| {
                if takes_integers(view) {
                    view.raw_units(&integers(&row))
                } else {
                    view.raw_units(&floats(&row))
                }
            };
            let raws = views.iter().map(|view| f64::from(raw(view).unwrap()) * unit).collect_vec();
            for (found, expected) in found.into_iter().zip(softmax(&raws)) {
                // A float keeps its relative precision, and an integer has only its unit.
                let floor = if takes_integers(&model) { 3e-9 } else { 1e-30 };
                assert!((found - expected).abs() <= 1e-6 * expected + floor, "{found}, {expected}");
                assert!(takes_integers(&model) || found > 0.0);
            }
        }
    }
}

#[test]
fn ordered_classes_never_cross() {
    let random =
        both_inputs(40).map(|case| case.1).filter(|file| file.kind() == OutputKind::OrderedClasses);
    for file in random.chain(many_classes(OutputKind::OrderedClasses)) {
        let (model, views) = (file.model(), views(&file.model()));
        let one = if takes_integers(&model) { f64::from(1 << 30) } else { 1.0 };
        for row in probes::values(file.inputs(), 30, 4).chunks(model.feature_count()) {
            let later = views.iter().map(|view| alone(view, row).0).collect_vec();
            assert!(later[0] == one && later.is_sorted_by(|own, next| own >= next), "{later:?}");
            let found = probabilities(&model, row);
            assert!((found.iter().sum::<f64>() - 1.0).abs() <= 1e-6, "{found:?}");
        }
    }
}

#[test]
fn what_needs_one_output_refuses_several_and_works_on_a_view() {
    for kind in KINDS {
        let mut joint = simulate::joint(3, kind);
        let (width, count) = (joint.inputs().features.len(), joint.outputs.len());
        joint.specs_mut().for_each(|spec| spec.reference = Some(vec![Some(0.0); width]));
        let file = JointFile::unproved(&joint, Precision::Bits16).unwrap();
        let (model, row, refusal) = (file.model(), vec![1.0; width], RowError::SeveralOutputs);
        let reasons = |model: Model| {
            let mut reasons = [Reason::default(); 4];
            model.reasons(&row, Rank::Largest, &mut reasons).map(|_| reasons)
        };
        assert_eq!((model.score(&row), model.raw_score(&row)), (Err(refusal), Err(refusal)));
        assert_eq!(
            (model.score_batch(&row, &mut [0.0]), reasons(model)),
            (Err(refusal), Err(refusal))
        );
        assert!(model.finish(0).is_nan() && model.finish_int(0) == MISSING_INT);
        assert_eq!(model.check_row(&row, &mut vec![0u8; width]), Ok(()));
        let is_targets = kind == OutputKind::Targets;
        assert_eq!(model.score_exponent(), if is_targets { MISSING_INT } else { -30 });
        assert_eq!(model.raw_unit().is_nan(), is_targets);

        let view = model.output(1).unwrap();
        assert_eq!(reasons(view), reasons(file.outputs()[1].model()));
        assert_eq!(view.finish(0).is_nan(), kind == OutputKind::Classes);
        assert_eq!(
            (view.output_count(), view.output_kind(), view.identity()),
            (1, kind.into(), model.identity())
        );
        assert_eq!((view.output_name(0), view.output_name(1)), (Some(c"y1"), None));
        assert_eq!((model.output_name(1), model.output_name(count)), (Some(c"y1"), None));
        assert!(model.output(count).is_none() && view.output(1).is_none());
        assert_eq!(view.output(0).unwrap().score(&row), view.score(&row));
        assert_eq!(view.score_int(&vec![0; width]), Err(RowError::InputType));
        assert_eq!(view.score(&[]), Err(RowError::Length { expected: width, found: 0 }));
    }
}

#[test]
fn wrong_lengths_and_types_are_refused_before_anything_is_written() {
    let file = JointFile::unproved(&simulate::maps(3, &[4, 4], 1), Precision::Bits16).unwrap();
    let (model, mut scores) = (file.model(), [7.0; 7]);
    let room = |expected, found| Err(RowError::OutputCount { expected, found });
    let length = |expected, found| Err(RowError::Length { expected, found });
    assert_eq!(model.score_outputs(&[0.0; 2], &mut scores), room(3, 7));
    assert_eq!(model.score_outputs(&[0.0; 3], &mut scores[..3]), length(2, 3));
    assert_eq!(model.score_outputs_batch(&[0.0; 4], &mut scores), room(6, 7));
    assert_eq!(model.score_outputs_batch(&[0.0; 3], &mut scores[..6]), length(4, 3));
    assert_eq!(model.score_outputs_int(&[0; 2], &mut [0; 3]), Err(RowError::InputType));
    assert_eq!(scores, [7.0; 7]);
}
