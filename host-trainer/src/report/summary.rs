//! What a model is, and what it costs on a device, in words.

use itertools::Itertools;
use minijinja::{Value, context};

use super::subject::Subject;
use crate::cost::{Footprint, joint_footprint};
use crate::file::JointFile;
use crate::model::{Interpolation, OutputKind, Spec};
use crate::wording::{counted, grouped};

pub(super) fn id(file: &JointFile) -> String {
    file.model().identity().map_or("with no ID".to_owned(), |each| format!("{:016x}", each.id))
}

/// What the scores of a part are, if the model says.
pub(super) fn meaning(subject: Subject) -> Option<String> {
    let (spec, classes) = (subject.inputs(), subject.file.outputs().len());
    let of = spec.task().map(|task| format!(" of {}", task.target)).unwrap_or_default();
    let classes = match subject.file.kind() {
        OutputKind::Targets => return fitted_to(spec),
        OutputKind::Classes => format!("{classes} classes{of}"),
        OutputKind::OrderedClasses => format!("{classes} ordered classes{of}"),
    };
    Some(match subject.class_score() {
        Some(score) => format!("The score is {score}, among {classes}."),
        None => format!("It gives the probabilities of {classes}."),
    })
}

fn fitted_to(spec: &Spec) -> Option<String> {
    let (task, loss) = (spec.task()?, spec.training.as_ref()?.loss_name());
    Some(match (&task.target, task.two_labels()) {
        (target, Some([_, positive])) => {
            format!("The score is the probability that {target} is “{positive}”.")
        }
        (target, None) => format!("It was fitted to {target} with {loss} loss."),
    })
}

pub(super) fn introduction(
    file: &JointFile,
    meaning: Option<String>,
    rows: usize,
    source: Option<&str>,
) -> String {
    let source = source.map(|name| format!(" of {name}")).unwrap_or_default();
    let origin = format!("Model {}, on {}{source}.", id(file), counted(rows, "row"));
    meaning.into_iter().chain([origin]).join(" ")
}

pub(super) fn cost(file: &JointFile) -> Value {
    let spec = file.inputs();
    // Ordered classes have one set of terms.
    let sets = if file.kind() == OutputKind::OrderedClasses { 1 } else { usize::MAX };
    let specs = file.varying().take(sets).map(|index| file.outputs()[index].spec());
    let all_lattices = specs.clone().flat_map(|spec| &spec.lattices).collect_vec();
    let linear: usize = specs.map(|spec| spec.linear.len()).sum();
    let rule = match spec.interpolation {
        Interpolation::Multilinear => "multilinear lattice",
        Interpolation::Simplex => "simplex lattice",
    };
    let widest = all_lattices.iter().map(|lattice| lattice.sizes.len()).max();
    let lattices = widest.map(|axes| {
        format!(
            "{} of up to {axes} {}",
            counted(all_lattices.len(), rule),
            if axes == 1 { "axis" } else { "axes" }
        )
    });
    let additive = (linear > 0).then(|| counted(linear, "additive term"));
    let terms =
        lattices.into_iter().chain(additive).pad_using(1, |_| "no terms".into()).join(" and ");
    let (features, bits) = (counted(spec.features.len(), "feature"), u8::from(file.precision()));
    let Footprint { model, code, stack } = joint_footprint(file);
    let bytes = |number| format!("{} B", grouped(number));
    let corners = all_lattices.iter().map(|lattice| match spec.interpolation {
        Interpolation::Multilinear => 1 << lattice.sizes.len(),
        Interpolation::Simplex => lattice.sizes.len() + 1,
    });
    let reads = 2 * file.model().calibrator_count() + corners.sum::<usize>();
    let mut cost = vec![("Flash for the model", bytes(model))];
    if let Some(stack) = stack {
        cost.extend([("Flash for the code", bytes(code)), ("Stack", bytes(stack))]);
    }
    cost.push(("Table reads per row", grouped(reads)));
    context! {
        structure => format!("The model has {terms}, over {features}, in {bits}-bit tables."),
        cost,
        fits_firmware => stack.is_some(),
    }
}
