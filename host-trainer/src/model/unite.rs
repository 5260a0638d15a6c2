//! Gives models whose features differ in their categories or special values the same ones.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Calibrator, Feature, Input, Joint};
use crate::Result;
use crate::error::ensure;
use crate::wording::label_key;

impl Joint {
    /// Gives every output all the categories and special values that any has, and the reference row
    /// of the first. Each keeps its scores and its directions.
    pub fn unify_features(&mut self) -> Result<()> {
        let first = &self.outputs[0].spec;
        let (mut union, reference) = (first.features.clone(), first.reference.clone());
        for spec in self.specs() {
            let names = [&union, &spec.features].map(|all| all.iter().map(|each| &each.name));
            ensure!(names[0].clone().eq(names[1].clone()), "the outputs have different features");
            let mut pairs = union.iter_mut().zip(&spec.features);
            pairs.try_for_each(|(union, own)| absorb(union, own, spec.input))?;
        }
        for spec in self.specs_mut() {
            for each in &mut spec.calibrators {
                *each = widen(each, &spec.features[each.feature], &union[each.feature]);
            }
            for (own, union) in spec.features.iter_mut().zip(&union) {
                *own = Feature { monotonic: own.monotonic, ..union.clone() };
            }
            spec.reference.clone_from(&reference);
        }
        Ok(())
    }
}

/// Adds the categories and special values of `feature` that `union` lacks, after its own.
pub(crate) fn absorb(union: &mut Feature, feature: &Feature, input: Input) -> Result<()> {
    let name = &feature.name;
    ensure!(
        union.categories.is_some() == feature.categories.is_some(),
        "`{name}` is categorical in one model and numeric in another"
    );
    ensure!(union.scale == feature.scale, "`{name}` has different integer scales in the models");
    if let (Some(labels), Some(more)) = (&mut union.categories, &feature.categories) {
        *labels = labels.iter().chain(more).unique().cloned().collect();
    }
    for &value in &feature.special {
        match union.special_index(value).filter(|_| input == Input::Float) {
            Some(index) if Feature::is_long_code(value) => union.special[index] = value,
            None if !union.special.contains(&value) => union.special.push(value),
            _ => {}
        }
    }
    Ok(())
}

/// The same function, with an output for each category and special value of `union`.
pub(crate) fn widen(calibrator: &Calibrator, own: &Feature, union: &Feature) -> Calibrator {
    let mut wide = calibrator.clone();
    wide.special = union.special.iter().map(|&value| calibrator.at(own, value)).collect();
    if let (Some(known), Some(all)) = (&own.categories, &union.categories)
        && known != all
    {
        // As when reading a row: the same spelling, or else the first like it.
        let pairs = known.iter().zip(calibrator.outputs.iter().copied());
        let alike = pairs.clone().map(|(label, y)| (label_key(label), y)).into_group_map();
        let exact: HashMap<_, _> = pairs.collect();
        let output = |label: &String| {
            let first_alike = || alike.get(&label_key(label))?.first();
            *exact.get(label).or_else(first_alike).unwrap_or(&calibrator.missing)
        };
        wide.outputs = all.iter().map(output).collect();
    }
    wide
}
