//! What a model is, and what it costs on a device, in words.

use itertools::Itertools;
use minijinja::{Value, context};

use crate::cost::{Footprint, footprint};
use crate::file::ModelFile;
use crate::model::Interpolation;
use crate::wording::{counted, grouped};

pub(super) fn id(file: &ModelFile) -> String {
    file.model().identity().map_or("with no ID".to_owned(), |each| format!("{:016x}", each.id))
}

pub(super) fn introduction(file: &ModelFile, rows: usize, source: Option<&str>) -> String {
    let meaning = match file.spec().task().zip(file.spec().training.as_ref()) {
        Some((task, training)) => match (&task.target, task.two_labels()) {
            (target, Some([_, positive])) => {
                format!("The score is the probability that {target} is “{positive}”. ")
            }
            (target, None) => {
                format!("It was fitted to {target} with {} loss. ", training.loss_name())
            }
        },
        None => String::new(),
    };
    let source = source.map(|name| format!(" of {name}")).unwrap_or_default();
    format!("{meaning}Model {}, on {}{source}.", id(file), counted(rows, "row"))
}

pub(super) fn cost(file: &ModelFile) -> Value {
    let spec = file.spec();
    let rule = match spec.interpolation {
        Interpolation::Multilinear => "multilinear lattice",
        Interpolation::Simplex => "simplex lattice",
    };
    let widest = spec.lattices.iter().map(|lattice| lattice.sizes.len()).max();
    let lattices = widest.map(|axes| {
        format!(
            "{} of up to {axes} {}",
            counted(spec.lattices.len(), rule),
            if axes == 1 { "axis" } else { "axes" }
        )
    });
    let additive = (!spec.linear.is_empty()).then(|| counted(spec.linear.len(), "additive term"));
    let terms =
        lattices.into_iter().chain(additive).pad_using(1, |_| "no terms".into()).join(" and ");
    let (features, bits) = (counted(spec.features.len(), "feature"), u8::from(file.precision()));
    let Footprint { model, code, stack } = footprint(file);
    let bytes = |number| format!("{} B", grouped(number));
    let corners = spec.lattices.iter().map(|lattice| match spec.interpolation {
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
