//! The reference row that a model stores, and the reasons that are measured against it.

use itertools::Itertools;

use serde::{Deserialize, Serialize};

use super::TypicalRow;
use crate::Result;
use crate::data::{Column, RowValues, Rows, Table, Values, encode_table};
use crate::error::{ensure, invalid};
use crate::file::{JointFile, ModelFile};
use crate::model::{Feature, Input, Spec, category_index, feature_index};
use crate::seal::{seal, seal_joint};

/// Which reasons come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Rank {
    /// Those that move the raw score furthest, either way
    #[default]
    Largest,
    /// Only those that raise it
    Raising,
    /// Only those that lower it
    Lowering,
}

/// One feature's part in a score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Reason {
    /// The index of the feature.
    pub feature: usize,
    /// The raw score, less what it would be with this feature at its reference value.
    pub effect: f32,
}

/// Up to `count` reasons for each row, in the order that the C library gives them.
pub fn reasons(
    file: &ModelFile,
    rows: &Rows,
    rank: Rank,
    count: usize,
) -> Result<Vec<Vec<Reason>>> {
    reference_row(file.spec())?;
    let rank = match rank {
        Rank::Largest => monolattice::Rank::Largest,
        Rank::Raising => monolattice::Rank::Raising,
        Rank::Lowering => monolattice::Rank::Lowering,
    };
    let (model, mut found) =
        (file.model(), vec![monolattice::Reason::default(); count.min(rows.width)]);
    let of_row = |row: usize| {
        let range = row * rows.width..(row + 1) * rows.width;
        let written = match &rows.values {
            RowValues::Float(values) => model.reasons(&values[range], rank, &mut found),
            RowValues::Integer(values) => model.reasons(&values[range], rank, &mut found),
        };
        let reason = |&monolattice::Reason { feature, effect }| Reason {
            feature: feature as usize,
            effect: effect as f32 * model.raw_unit(),
        };
        Ok(found[..written.map_err(|cause| invalid!("{cause}"))?].iter().map(reason).collect())
    };
    (0..rows.len()).map(of_row).collect()
}

/// The stored reference row, as a background of one row.
pub fn reference_row(spec: &Spec) -> Result<Rows> {
    let reference = spec.reference.as_ref().ok_or_else(|| {
        invalid!(
            "the model stores no reference row; add one with \
             `monolattice explain MODEL DATA.csv --store-reference NEW.mlat`"
        )
    })?;
    Ok(Rows::from_real(
        spec,
        &reference.iter().map(|value| value.unwrap_or(f64::NAN)).collect_vec(),
    ))
}

/// The same model, with a reference row: the `given` pairs of a feature and its value as text
/// in a file of rows, and for other features the `typical` row, or else the one that it had.
pub fn with_reference(
    file: &ModelFile,
    typical: Option<TypicalRow>,
    given: &[(String, String)],
) -> Result<ModelFile> {
    let reference = Some(new_reference(file.spec(), typical, given)?);
    seal(&Spec { reference, ..file.spec().clone() }, file.precision())
}

/// The same for a model of one output or more, which all share the row.
pub fn joint_with_reference(
    file: &JointFile,
    typical: Option<TypicalRow>,
    given: &[(String, String)],
) -> Result<JointFile> {
    let (reference, mut joint) =
        (new_reference(file.inputs(), typical, given)?, file.joint().clone());
    joint.specs_mut().for_each(|spec| spec.reference = Some(reference.clone()));
    seal_joint(&joint, file.precision())
}

fn new_reference(
    spec: &Spec,
    typical: Option<TypicalRow>,
    given: &[(String, String)],
) -> Result<TypicalRow> {
    let mut values = match typical.or(spec.reference.clone()) {
        Some(row) => row.into_iter().map(Some).collect(),
        None => vec![None; spec.features.len()],
    };
    for (name, text) in given {
        let index = feature_index(&spec.features, name)?;
        values[index] = Some(parse_value(&spec.features[index], spec.input, text)?);
    }
    let unset = spec.features.iter().zip(&values).filter(|(_, value)| value.is_none());
    let unset = unset.map(|(feature, _)| format!("`{}`", feature.name)).join(", ");
    ensure!(unset.is_empty(), "there is no reference value for {unset}; give one, or a data file");
    Ok(values.into_iter().flatten().collect())
}

/// Reads a value by the rules for a cell, but refuses an unseen category.
fn parse_value(feature: &Feature, input: Input, text: &str) -> Result<Option<f64>> {
    let alone = Spec { features: vec![feature.clone()], input, ..Spec::default() };
    let values = Values::Labels { labels: vec![text.to_owned()], codes: vec![0] };
    let cell = Table { columns: vec![Column { name: feature.name.clone(), values }] };
    let (row, unseen) = encode_table(&cell, &alone)?;
    let value = match unseen.is_empty() {
        true => row.real_row(0, &alone)[0],
        false => category_index(feature, text)? as f64,
    };
    ensure!(!value.is_infinite(), "the reference value of `{}` must be finite", feature.name);
    Ok((!value.is_nan()).then_some(value))
}
