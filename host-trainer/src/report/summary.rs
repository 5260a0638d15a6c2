//! What a model is, and what it costs on a device, in words.

use itertools::Itertools;
use minijinja::{Value, context};

use crate::file::ModelFile;
use crate::spec::{Interpolation, Training};

/// A whole number with its thousands set apart.
pub(super) fn count(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub(super) fn id(file: &ModelFile) -> String {
    file.model().identity().map_or("with no ID".to_owned(), |each| format!("{:016x}", each.id))
}

pub(super) fn introduction(file: &ModelFile, rows: usize, source: Option<&str>) -> String {
    let meaning = match &file.spec().training {
        Some(Training { target, labels: Some([_, positive]), .. }) => {
            format!("The score is the probability that {target} is “{positive}”. ")
        }
        Some(Training { target, loss, .. }) => {
            format!("It was fitted to {target} with {loss} loss. ")
        }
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
    let lattices =
        widest.map(|axes| format!("{} of up to {axes} axes", counted(spec.lattices.len(), rule)));
    let additive = (!spec.linear.is_empty()).then(|| counted(spec.linear.len(), "additive term"));
    let terms =
        lattices.into_iter().chain(additive).pad_using(1, |_| "no terms".into()).join(" and ");
    let (features, bits) = (counted(spec.features.len(), "feature"), u8::from(file.precision()));
    let bytes = |number| format!("{} B", count(number));
    context! {
        structure => format!("The model has {terms}, over {features}, in {bits}-bit tables."),
        cost => [("Model, stripped", bytes(file.stripped().bytes().len())), ("With names", bytes(file.bytes().len()))],
        cost_note => "",
    }
}
