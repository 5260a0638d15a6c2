//! Brings models onto one list of features, matching features and categories by name.

use itertools::Itertools;

use crate::Result;
use crate::data::parse_number;
use crate::error::ensure;
use crate::model::edit::references;
use crate::model::unite::{absorb, widen};
use crate::model::{Calibrator, Feature, Interpolation, LEVEL_FEATURE, Spec};

/// The weighted sum of the models' raw scores, with every term as it was. It claims nothing.
pub(super) fn concatenate(parts: &[(&Spec, f64)]) -> Result<Spec> {
    let specs = parts.iter().map(|&(spec, _)| spec).collect_vec();
    let mut sum = common_ground(&specs)?;
    for &(part, weight) in parts {
        let mut terms = part.clone();
        references(&mut terms).for_each(|index| *index += sum.calibrators.len());
        terms.lattices.iter_mut().for_each(|lattice| lattice.weight *= weight);
        terms.linear.iter_mut().for_each(|term| term.weight *= weight);
        sum.lattices.extend(terms.lattices);
        sum.linear.extend(terms.linear);
        sum.bias += weight * part.bias;
        let place = |own: &Feature| sum.features.iter().position(|each| each.name == own.name);
        let places = part.features.iter().filter_map(place).collect_vec();
        sum.calibrators.extend(part.calibrators.iter().map(|calibrator| {
            let feature = places[calibrator.feature];
            let own = &part.features[calibrator.feature];
            Calibrator { feature, ..widen(calibrator, own, &sum.features[feature]) }
        }));
    }
    Ok(sum)
}

/// A model with no terms, over the features of all.
fn common_ground(specs: &[&Spec]) -> Result<Spec> {
    let first = specs[0];
    ensure!(
        specs.iter().all(|spec| spec.output.link == first.output.link),
        "the models have different links ({}), so their raw scores are in different units",
        specs.iter().map(|spec| format!("{:?}", spec.output.link).to_lowercase()).join(", ")
    );
    ensure!(
        specs.iter().all(|spec| spec.input == first.input),
        "some of the models take floats, and others integers"
    );
    ensure!(
        specs.iter().map(|spec| spec.output.scale).all_equal(),
        "the models' scores have different integer scales"
    );
    // Both rules agree on a single axis.
    let interacts = |spec: &&&Spec| spec.lattices.iter().any(|lattice| lattice.sizes.len() > 1);
    let rules = specs.iter().filter(interacts).map(|spec| spec.interpolation).dedup().collect_vec();
    ensure!(
        rules.len() <= 1,
        "the models have different interpolations, multilinear and simplex, and a model has only one"
    );
    let labels = specs.iter().filter_map(|spec| spec.task()?.two_labels().cloned());
    for [_, positive] in labels.clone() {
        let number = parse_number(&positive);
        let is_same = |label: String| {
            label == positive || (number.is_some() && parse_number(&label) == number)
        };
        ensure!(
            !labels.clone().any(|[negative, _]| is_same(negative)),
            "`{positive}` is the positive label of one model and the negative label of another"
        );
    }
    let interpolation: Interpolation = *rules.first().unwrap_or(&first.interpolation);
    let mut sum = Spec { interpolation, input: first.input, ..Spec::default() };
    (sum.output.link, sum.output.scale) = (first.output.link, first.output.scale);
    for feature in specs.iter().flat_map(|spec| &spec.features) {
        match sum.features.iter_mut().find(|each| each.name == feature.name) {
            Some(union) => absorb(union, feature, first.input)?,
            None => sum.features.push(Feature { monotonic: None, ..feature.clone() }),
        }
    }
    // The level of several quantiles is always the last input.
    if specs.iter().any(|spec| spec.columns().len() < spec.features.len()) {
        sum.features.sort_by_key(|feature| feature.name == LEVEL_FEATURE);
    }
    Ok(sum)
}

/// The reference row over `features`, if the models give each of them one value.
pub(super) fn common_reference(specs: &[&Spec], features: &[Feature]) -> Option<Vec<Option<f64>>> {
    let value = |union: &Feature| {
        let given = specs.iter().filter_map(|spec| {
            let index = spec.features.iter().position(|own| own.name == union.name)?;
            let value = spec.reference.as_ref()?[index];
            let Some((own, all)) =
                spec.features[index].categories.as_ref().zip(union.categories.as_ref())
            else {
                return Some(value);
            };
            let label = value.and_then(|code| own.get(code as usize));
            Some(all.iter().position(|each| Some(each) == label).map(|code| code as f64))
        });
        given.dedup().exactly_one().ok()
    };
    features.iter().map(value).collect()
}
