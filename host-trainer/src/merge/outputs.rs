//! Merges models of several outputs, one output at a time.

use itertools::{Itertools, izip};

use super::{MergeOptions, MergeSummary, Merged, check_schemas, merge, merge_unrounded, shares};
use crate::Result;
use crate::error::ensure;
use crate::file::{JointFile, ModelFile, rounding_bound, rounding_bounds};
use crate::model::{Joint, OutputKind, Spec};
use crate::seal::seal_joint;
use crate::verify::Subject;
use crate::wording::{counted, list};

/// Merges models of one output or more. Outputs are matched by name, and keep the first model's order.
pub fn merge_joint(models: &[&JointFile], options: &MergeOptions) -> Result<Merged<JointFile>> {
    if let Some(models) = models.iter().map(|file| file.only()).collect::<Option<Vec<_>>>() {
        let Merged { file, summary } = merge(&models, options)?;
        return Ok(Merged { file: file.into(), summary });
    }
    let shares = shares(models.len(), &options.weights)?;
    check_schemas(models.iter().map(|file| file.model()))?;
    // A model with no weight has no say, not even in the order of the outputs.
    let first = models[shares.iter().position(|&share| share > 0.0).unwrap_or(0)];
    let matched = match_outputs(first, models)?;
    let kind = first.kind();
    // Ordered classes have one raw score, which every threshold but the first has whole.
    let own = if kind == OutputKind::OrderedClasses { 1..2 } else { 0..matched.len() };
    let (specs, merged): (Vec<Spec>, Vec<Merged>) = (own.clone())
        .map(|index| {
            let merged = merge_unrounded(&matched[index], Subject::of(kind), options);
            merged.map_err(|error| error.within(format!("output {:?}", first.names()[index])))
        })
        .collect::<Result<_>>()?;

    let precision = merged[0].file.precision();
    // What rounding each output alone added to its summary, which the joint file's takes the place of.
    let alone: Vec<_> = specs.iter().map(|spec| rounding_bound(spec, precision)).try_collect()?;
    let joint = link(first, specs, &matched, &shares);
    let file = seal_joint(&joint, precision)?;
    let summaries = merged.into_iter().map(|each| each.summary).collect_vec();
    let before = izip!(&summaries, alone).map(|(summary, alone)| summary.raw_rounding - alone.raw);
    let after = rounding_bounds(&joint, precision)?.into_iter().skip(own.start);
    let rounding = before.cycle().zip(after).map(|(before, after)| before + after.raw);
    let summary = MergeSummary {
        stripped_bytes: file.stripped().bytes().len(),
        raw_rounding: rounding.fold(0.0, f64::max),
        ..total(&joint, &summaries)
    };
    Ok(Merged { file, summary })
}

/// For each output of `first`, that output of every model.
fn match_outputs<'a>(
    first: &JointFile,
    models: &[&'a JointFile],
) -> Result<Vec<Vec<&'a ModelFile>>> {
    let mut matched = vec![Vec::new(); first.outputs().len()];
    for file in models {
        let places =
            first.names().iter().filter_map(|name| file.find(name).ok()).unique().collect_vec();
        ensure!(
            file.kind() == first.kind()
                && places.len() == matched.len()
                && places.len() == file.outputs().len()
                && (file.kind() != OutputKind::OrderedClasses || places.is_sorted()),
            "the models must have the same outputs, but one has {} and another {}",
            describe(first),
            describe(file)
        );
        ensure!(
            file.inputs().interpolation == first.inputs().interpolation,
            "the models have different interpolations, and all outputs of a model share one"
        );
        matched.iter_mut().zip(places).for_each(|(all, place)| all.push(&file.outputs()[place]));
    }
    Ok(matched)
}

fn describe(file: &JointFile) -> String {
    let count = file.outputs().len();
    let outputs = match file.kind() {
        OutputKind::Targets => counted(count, "target"),
        OutputKind::Classes => format!("{count} classes"),
        OutputKind::OrderedClasses => format!("{count} ordered classes"),
    };
    format!("{outputs} ({})", list(file.names().iter().map(String::as_str)))
}

/// The merged outputs as one model like `first`.
fn link(
    first: &JointFile,
    mut specs: Vec<Spec>,
    matched: &[Vec<&ModelFile>],
    shares: &[f64],
) -> Joint {
    if first.kind() != OutputKind::Targets {
        // The parts may spell a label differently, or list the labels in another order.
        let tasks = specs.iter_mut().flat_map(|spec| &mut spec.training).map(|it| &mut it.task);
        tasks
            .filter(|task| !task.labels.is_empty())
            .for_each(|it| it.labels = first.names().to_vec());
    }
    if first.kind() != OutputKind::OrderedClasses {
        return Joint { kind: first.kind(), ..Joint::targets(first.names(), specs) };
    }
    // A mean of biases that never rise never rises, also in floats.
    let mean = |parts: &Vec<&ModelFile>| -> f64 {
        parts.iter().zip(shares).map(|(part, share)| share * part.spec().bias).sum()
    };
    let spec = specs.swap_remove(0);
    let shift = spec.bias - mean(&matched[1]);
    Joint::ordered(first.names(), spec, matched[1..].iter().map(|parts| mean(parts) + shift))
}

/// The counts and the remarks of all outputs together.
fn total(joint: &Joint, summaries: &[MergeSummary]) -> MergeSummary {
    let sum = |count: fn(&MergeSummary) -> usize| summaries.iter().map(count).sum();
    let remarks = |own: fn(&MergeSummary) -> &Vec<String>| {
        joint.attribute(&summaries.iter().map(own).cloned().collect_vec())
    };
    MergeSummary {
        lattices_before: sum(|each| each.lattices_before),
        lattices: sum(|each| each.lattices),
        additive_terms: sum(|each| each.additive_terms),
        kept: remarks(|each| &each.kept),
        dropped: remarks(|each| &each.dropped),
        warnings: remarks(|each| &each.warnings),
        ..MergeSummary::default()
    }
}
