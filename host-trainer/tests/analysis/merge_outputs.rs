//! Merging models of several outputs.

use itertools::Itertools;
use monolattice_trainer::Result;
use monolattice_trainer::file::JointFile;
use monolattice_trainer::merge::{MergeOptions, Merged, merge_joint};
use monolattice_trainer::model::{Joint, OutputKind, Precision};
use monolattice_trainer::score::raw_scores;
use monolattice_trainer::seal::seal_joint;
use simulate::{Ensemble, KINDS, probes};

use crate::{PRECISIONS, RULES};

/// A refit: the same calibrators, with steeper lattices and other biases.
fn refitted(joint: &Joint) -> Joint {
    let mut joint = joint.clone();
    for spec in joint.specs_mut().filter(|spec| !spec.calibrators.is_empty()) {
        spec.lattices.iter_mut().for_each(|lattice| lattice.weight *= 1.7);
        spec.bias = 0.5 * spec.bias - 1.0;
    }
    joint
}

fn merged(
    parts: &[Joint],
    precision: Precision,
    options: &MergeOptions,
) -> Result<(Vec<JointFile>, Merged<JointFile>)> {
    let files = parts.iter().map(|part| seal_joint(part, precision).unwrap()).collect_vec();
    let merged = merge_joint(&files.iter().collect_vec(), options)?;
    Ok((files, merged))
}

/// Three outputs with alike lattices.
fn alike(kind: OutputKind) -> Joint {
    let (sizes, interpolation) = (vec![3, 3], RULES[0]);
    let shape = Ensemble {
        features: 3,
        lattices: 4,
        sizes,
        knots: 5,
        shared_calibrators: true,
        interpolation,
    };
    let (names, spec) = (["a", "b", "c"], shape.model(1));
    let specs = [1.0, 2.0, 3.0].map(|gain| {
        let mut spec = spec.clone();
        spec.lattices[0].weight *= gain;
        spec
    });
    match kind {
        OutputKind::Targets => Joint::targets(names, specs),
        OutputKind::Classes => Joint::classes(names, specs),
        OutputKind::OrderedClasses => Joint::ordered(names, spec, [1.0, -1.0]),
    }
}

#[test]
fn each_raw_score_is_the_mean_of_those_with_its_name() {
    for seed in 0..18 {
        let mut first = simulate::joint(seed as u64, KINDS[seed % 3]);
        first.specs_mut().for_each(|spec| spec.output.calibrator = None);
        let mut second = refitted(&first);
        if first.kind != OutputKind::OrderedClasses {
            second.outputs.reverse();
        }
        let options = MergeOptions { weights: vec![3.0, 1.0], ..MergeOptions::default() };
        let (parts, Merged { file, summary }) =
            merged(&[first, second], PRECISIONS[seed % 2], &options).unwrap();
        assert_eq!((file.kind(), file.names()), (parts[0].kind(), parts[0].names()));
        let rows = probes::rows(file.inputs(), 30, 1);
        for name in file.names().iter().skip((file.kind() == OutputKind::OrderedClasses).into()) {
            let raw = |file: &JointFile| {
                raw_scores(&file.outputs()[file.find(name).unwrap()], &rows).unwrap()
            };
            for (found, a, b) in itertools::izip!(raw(&file), raw(&parts[0]), raw(&parts[1])) {
                let error = (found - 0.75 * a - 0.25 * b).abs();
                assert!(error <= summary.raw_rounding, "seed {seed}: {error} {summary:?}");
            }
        }
    }
}

#[test]
fn what_was_shared_stays_shared_and_directions_are_kept() {
    for (kind, single) in KINDS.into_iter().cartesian_product([false, true]) {
        let options = MergeOptions { single, ..MergeOptions::default() };
        let (parts, Merged { file, summary }) =
            merged(&[alike(kind), refitted(&alike(kind))], Precision::Bits16, &options).unwrap();
        assert_eq!(file.model().calibrator_count(), parts[0].model().calibrator_count());
        let shapes = file.stored().outputs[1..]
            .iter()
            .map(|output| output.terms.iter().map(|term| &term.calibrators).collect_vec());
        assert!(
            shapes.clone().all_equal() && shapes.clone().all(|terms| terms.len() == 1 || !single)
        );
        assert!(single || summary.stripped_bytes <= parts[0].stripped().bytes().len());
        assert_eq!((summary.kept.len(), summary.warnings), (3, vec![]));
    }
}

#[test]
fn models_with_other_outputs_are_refused() {
    let [targets, classes, ordered] = KINDS.map(alike);
    let (mut fewer, mut renamed) = (targets.clone(), ordered.clone());
    fewer.outputs.pop();
    (renamed.outputs[1].name, renamed.outputs[2].name) = ("c".into(), "b".into());
    let one = targets.outputs[0].spec.clone().into();
    for pair in
        [[fewer, targets.clone()], [one, targets.clone()], [targets, classes], [ordered, renamed]]
    {
        let error = merged(&pair, Precision::Bits16, &MergeOptions::default()).unwrap_err();
        assert!(error.to_string().contains("must have the same outputs"), "{error}");
    }
}
