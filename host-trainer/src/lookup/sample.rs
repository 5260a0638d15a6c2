//! Reads a model off at its breakpoints.

use itertools::Itertools;

use super::{Axis, DEFAULT_TARGET, LookupTable};
use crate::data::Rows;
use crate::error::{ensure, invalid};
use crate::file::{JointFile, ModelFile};
use crate::model::edit::union_of_knots;
use crate::model::{
    Arrangement, Feature, Input, Interpolation, Interval, Lattice, Link, Orientation, OutputKind,
    Shape, Spec,
};
use crate::wording::shortest;
use crate::{Result, score};

/// The rows that a spreadsheet holds under a header.
const MOST_VERTICES: u128 = (1 << 20) - 1;

/// Whether multilinear interpolation of the model's [table](LookupTable::sample) is the model itself.
pub fn is_multilinear(spec: &Spec) -> bool {
    let is_plain = |lattice: &Lattice| {
        (spec.interpolation == Interpolation::Multilinear || lattice.sizes.len() == 1)
            && lattice.calibrators.iter().map(|&at| spec.calibrators[at].feature).all_unique()
    };
    is_sum(spec) && spec.lattices.iter().all(is_plain)
}

fn is_sum(spec: &Spec) -> bool {
    spec.output.calibrator.is_none() && spec.output.link == Link::Identity
}

impl LookupTable {
    /// Each output's scores at every combination of breakpoints. A feature has those that are
    /// `chosen` for it, in rising or falling order, or else the inputs at which any output bends.
    pub fn sample(file: &JointFile, chosen: &[Option<Vec<f64>>]) -> Result<Vec<Self>> {
        let inputs = file.inputs();
        if let Some(feature) = inputs.features.iter().find(|feature| feature.categories.is_some()) {
            let name = &feature.name;
            return Err(invalid!("a table's axes are numbers, but {name:?} is categorical"));
        }
        let axis = |(index, Feature { name, .. }): (usize, &Feature)| {
            let breakpoints = match &chosen[index] {
                Some(given) => union_of_knots([&given[..]]),
                None => bends(file.outputs(), index),
            };
            Axis { name: name.clone(), breakpoints }
        };
        let axes = inputs.features.iter().enumerate().map(axis).collect_vec();
        let count =
            Shape(&axes.iter().map(|axis| axis.breakpoints.len()).collect_vec()).vertex_count();
        ensure!(
            count <= MOST_VERTICES,
            "a table of this model's {} features would have {:.1e} entries, but the limit is \
             {MOST_VERTICES}; export it to `c` or `json`",
            axes.len(),
            count as f64
        );
        let rows = rows(inputs, axes.iter().map(|axis| &axis.breakpoints));
        let table = |((name, output), values): ((&String, &ModelFile), Vec<f64>)| {
            let is_named = file.only().is_none() || output.spec().training.is_some();
            Self {
                axes: axes.clone(),
                values,
                target: if is_named { name } else { DEFAULT_TARGET }.to_owned(),
                arrangement: arrangement(output.spec(), chosen),
            }
        };
        let outputs = file.names().iter().zip(file.outputs());
        Ok(outputs.zip(entries_of_each(file, &rows)?).map(table).collect())
    }

    /// Rounds to whole numbers among the `allowed` scores, if the sheet had such values. That keeps
    /// every order. Says whether any value moved.
    pub(crate) fn round_as_sheet(&mut self, allowed: Interval) -> bool {
        if !self.arrangement.whole {
            return false;
        }
        // Adding zero turns -0 into 0.
        let round =
            |value: &f64| value.round().max(allowed.low.ceil()).min(allowed.high.floor()) + 0.0;
        let rounded = self.values.iter().map(round).collect_vec();
        std::mem::replace(&mut self.values, rounded) != self.values
    }

    /// How far this table is from a multilinear model at the corners of the cells that both
    /// are multilinear in, which is where they differ most. Nothing if there are too many.
    pub(crate) fn largest_difference(&self, file: &ModelFile) -> Result<Option<f64>> {
        let spec = file.spec();
        let both = |(index, axis): (usize, &Axis)| {
            union_of_knots([&axis.breakpoints[..], &bends(std::slice::from_ref(file), index)])
        };
        let axes = self.axes.iter().enumerate().map(both).collect_vec();
        if Shape(&axes.iter().map(Vec::len).collect_vec()).vertex_count() > MOST_VERTICES {
            return Ok(None);
        }
        let (own, scores) =
            (self.to_spec(Interpolation::Multilinear)?, entries(file, &rows(spec, axes.iter()))?);
        let corners = axes.into_iter().multi_cartesian_product().zip(scores);
        Ok(corners.map(|(corner, score)| (own.score(&corner) - score).abs()).reduce(f64::max))
    }
}

/// How a model's table lay in its sheet, with `chosen` breakpoints in the order that they are given.
fn arrangement(spec: &Spec, chosen: &[Option<Vec<f64>>]) -> Arrangement {
    let noted = spec.training.as_ref().and_then(|training| training.arrangement.clone());
    let usual = if spec.features.len() == 2 { Orientation::Map } else { Orientation::Vertices };
    let mut arrangement = noted.unwrap_or(Arrangement::plain(usual));
    for (Feature { name, .. }, given) in spec.features.iter().zip(chosen) {
        let Some(given) = given else { continue };
        arrangement.falling.retain(|each| each != name);
        arrangement.falling.extend((!given.is_sorted()).then(|| name.clone()));
    }
    arrangement
}

/// The inputs at which any of a model's outputs bends in a feature, as a row can hold them.
fn bends(outputs: &[ModelFile], feature: usize) -> Vec<f64> {
    let spec = outputs[0].spec();
    let inputs = outputs.iter().flat_map(|output| output.spec().bends(feature)).collect_vec();
    // A feature that nothing reads still needs an axis.
    let inputs = if inputs.is_empty() { vec![0.0, 1.0] } else { inputs };
    let held = inputs.into_iter().map(|input| nearest(spec, feature, input));
    held.sorted_by(f64::total_cmp).dedup().collect()
}

/// The nearest input that a row can hold. A special value has a score of its own, so the input just
/// above it stands in.
fn nearest(spec: &Spec, feature: usize, input: f64) -> f64 {
    let feature = &spec.features[feature];
    let scale = feature.scale.unwrap_or(1.0);
    match spec.input {
        Input::Float if feature.special_index(input).is_some() => {
            shortest((input as f32).next_up())
        }
        Input::Float => shortest(input as f32),
        Input::Integer => {
            ((input * scale).round() + f64::from(feature.special.contains(&input))) / scale
        }
    }
}

/// Every combination of some values of each feature, with the last changing fastest.
fn rows<'a>(spec: &Spec, axes: impl Iterator<Item = &'a Vec<f64>>) -> Rows {
    let held = |(feature, axis): (usize, &Vec<f64>)| {
        axis.iter().map(|&input| nearest(spec, feature, input)).collect_vec()
    };
    let rows = axes.enumerate().map(held).multi_cartesian_product();
    Rows::from_real(spec, &rows.flatten().collect_vec())
}

fn entries_of_each(file: &JointFile, rows: &Rows) -> Result<Vec<Vec<f64>>> {
    if file.kind() == OutputKind::Targets {
        return file.outputs().iter().map(|output| entries(output, rows)).collect();
    }
    let (chances, count) = (score::output_scores(file, rows)?, file.outputs().len());
    let of_class = |class| chances[class..].iter().step_by(count).map(|&it| shortest(it as f32));
    Ok((0..count).map(|class| of_class(class).collect()).collect())
}

/// The scores of rows, each with no more digits than it takes to store it again.
fn entries(file: &ModelFile, rows: &Rows) -> Result<Vec<f64>> {
    if !is_sum(file.spec()) {
        return Ok(score::scores(file, rows)?.into_iter().map(|s| shortest(s as f32)).collect());
    }
    let unit = file.stored().raw_unit();
    let tidy = |sum: i32| {
        let value = f64::from(sum) * unit;
        let mut decimals = (0..12).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
        decimals.find(|decimal: &f64| (decimal - value).abs() < unit / 2.0).unwrap_or(value)
    };
    Ok(score::raw_units(file, rows)?.into_iter().map(tidy).collect())
}
