//! Writes a model as a look-up table, and says how far the table falls short of it.

use itertools::Itertools;

use super::convert;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::file::{JointFile, ModelFile, rounding_bound};
use crate::lookup::{self, LookupTable, is_multilinear};
use crate::model::{Interpolation, Precision, Spec, feature_index};
use crate::seal::seal_joint;
use crate::wording::brief_limit;

/// Each output's table, as one CSV file. If they are rounded or have other `breakpoints`, also the
/// most that this changes a score, where that can be proved. Whatever else is lost goes into the
/// warnings.
pub(super) fn write(
    file: &JointFile,
    breakpoints: &[String],
    warnings: &mut Vec<String>,
) -> Result<(String, Option<f64>)> {
    let inputs = file.inputs();
    let mut tables = LookupTable::sample(file, &parse(inputs, breakpoints)?)?;
    for feature in inputs.features.iter().filter(|feature| !feature.special.is_empty()) {
        warnings.push(format!("a table has no place for the special values of {:?}", feature.name));
    }
    let (mut changes, mut unproved) = (Vec::new(), Vec::new());
    for (table, output) in tables.iter_mut().zip(file.outputs()) {
        let spec = output.spec();
        let is_changed = table.round_as_sheet(spec.allowed_scores()) || !breakpoints.is_empty();
        let change = if is_changed { proved_change(table, output)? } else { None };
        unproved.push(change.is_none() && (is_changed || !is_multilinear(spec)));
        changes.extend(change);
    }
    if unproved.contains(&true) {
        let warning = |(error, is_unproved): (f64, bool)| {
            Vec::from_iter(is_unproved.then(|| {
                format!(
                    "the model is not multilinear between its breakpoints; interpolating the \
                     table that way differed from it by up to {} on probe rows",
                    brief_limit(error)
                )
            }))
        };
        let each = probed_changes(&tables, file)?.into_iter().zip(unproved).map(warning);
        warnings.extend(file.joint().attribute(&each.collect_vec()));
    }
    Ok((lookup::to_csv(&tables), changes.into_iter().reduce(f64::max)))
}

fn proved_change(table: &LookupTable, output: &ModelFile) -> Result<Option<f64>> {
    if !is_multilinear(output.spec()) {
        return Ok(None);
    }
    let rounding = rounding_bound(output.spec(), output.precision())?.score;
    // The scores are rounded both at the corners and between them.
    Ok(table.largest_difference(output)?.map(|at_corners| at_corners + 2.0 * rounding))
}

/// How far each table, interpolated multilinearly, lies from its output on probe rows.
fn probed_changes(tables: &[LookupTable], file: &JointFile) -> Result<Vec<f64>> {
    let plain =
        seal_joint(&lookup::to_joint(tables, Interpolation::Multilinear)?, Precision::Bits32)?;
    let is_ordinary = |row: &[f64]| {
        let mut values = row.iter().zip(&file.inputs().features);
        values.all(|(value, feature)| !value.is_nan() && feature.special_index(*value).is_none())
    };
    convert::largest_differences(file, &plain, is_ordinary)
}

/// For each feature, the breakpoints that are given for it, in their order.
fn parse(spec: &Spec, settings: &[String]) -> Result<Vec<Option<Vec<f64>>>> {
    let mut chosen = vec![None; spec.features.len()];
    let numbers = |list: &str| -> Option<Vec<f64>> {
        list.split(',').map(|it| it.trim().parse().ok()).collect()
    };
    for setting in settings {
        let (name, breakpoints) = (setting.rsplit_once('='))
            .and_then(|(name, list)| Some((name.trim(), numbers(list)?)))
            .ok_or_else(|| invalid!("write breakpoints as FEATURE=A,B,C, not {setting:?}"))?;
        let floats = breakpoints.iter().map(|&each| each as f32).collect_vec();
        ensure!(
            floats.len() > 1
                && floats.iter().all(|each| each.is_finite())
                && (floats.is_sorted_by(|a, b| a < b) || floats.is_sorted_by(|a, b| a > b)),
            "{name:?} needs two or more finite breakpoints that all rise or all fall"
        );
        let earlier = chosen[feature_index(&spec.features, name)?].replace(breakpoints);
        ensure!(earlier.is_none(), "{name:?} is given breakpoints twice");
    }
    Ok(chosen)
}
