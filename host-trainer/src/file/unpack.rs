//! Takes a loaded file apart: into its [`Stored`] integers, and those into a [`Spec`].

use std::collections::HashMap;
use std::ffi::CStr;

use itertools::Itertools;
use monolattice::format::{self, Banks, Blocks, InputType, Payload, Precision, section};
use monolattice::{Capacity, MISSING_INT, Model};

use super::knots::Domain;
use super::quantise::only_counts_steps;
use super::sections::Notes;
use super::steps::Steps;
use super::stored::{Stored, StoredGrid, StoredJoint, StoredOutput, StoredTerm, axis_end};
use crate::Result;
use crate::error::ensure;
use crate::model::{
    Calibrator, Curve, Exponents, Feature, Lattice, LinearTerm, Output, SCORE_SCALES, Spec, admit,
};

/// What an error calls the outputs of a file once each is a model of its own.
pub(super) const APART: &str = "its outputs, taken apart";

pub(super) fn stored(payload: &Payload) -> Result<Stored> {
    let settings = payload.settings;
    let (terms, curve) = (terms(payload.blocks, settings.precision), points(payload.curve));
    let stored = Stored { settings, grids: grids(payload), terms, curve };
    check_sums(&stored)?;
    Ok(stored)
}

/// The integers of a file with heads, whose offsets the loader has checked.
pub(super) fn stored_joint(model: &Model) -> Result<StoredJoint> {
    let payload = model.payload()?;
    let (heads, mut words) = (payload.heads()?, 0);
    let output = |own: Payload| {
        let terms = terms(own.blocks, own.settings.precision);
        // Heads may share a list, so a small file could unpack into more than memory holds.
        words += terms.iter().map(|term| term.values.len() + term.calibrators.len()).sum::<usize>();
        admit(Capacity::FileBytes, 2 * words as u128).map_err(|error| error.within(APART))?;
        Ok(StoredOutput { settings: own.settings, terms, curve: points(own.curve) })
    };
    let outputs = heads.iter().filter_map(|head| head.payload(&payload)).map(output);
    let outputs = outputs.collect::<Result<_>>()?;
    Ok(StoredJoint { kind: heads.kind.into(), grids: grids(&payload), outputs })
}

pub(super) fn output_names(model: &Model) -> Vec<String> {
    let prefix = if model.output_kind() == format::OutputKind::Targets { "y" } else { "" };
    let name = |index| model.output_name(index).map_or_else(|| format!("{prefix}{index}"), text);
    (0..model.output_count()).map(name).collect()
}

fn text(name: &CStr) -> String {
    name.to_string_lossy().into_owned()
}

fn grids(payload: &Payload) -> Vec<StoredGrid> {
    let settings = payload.settings;
    let precision = settings.precision;
    let mut outputs = payload.outputs;
    let grids = Banks(payload.banks).flat_map(|bank| bank.grids()).map(|grid| {
        let table;
        (table, outputs) = outputs.split_at(grid.rows * grid.width * precision.word_bytes());
        let key = |index| key_value(grid.key(index), settings.input);
        let knots = if grid.is_categorical { 0 } else { grid.knots() };
        StoredGrid {
            feature: grid.feature,
            specials: (0..grid.specials).map(key).collect(),
            knots: (grid.specials..grid.specials + knots).map(key).collect(),
            columns: (0..grid.width)
                .map(|first| column(table, precision, first, grid.width, grid.rows))
                .collect(),
        }
    });
    grids.collect()
}

/// The terms of the list at the start of `blocks`.
fn terms(blocks: &[u8], precision: Precision) -> Vec<StoredTerm> {
    let terms = Blocks(blocks, precision).flat_map(|block| {
        (0..block.count).map(move |term| StoredTerm {
            calibrators: (0..block.axis_count.max(1))
                .rev()
                .map(|axis| block.calibrator(term, axis))
                .collect(),
            sizes: (0..block.axis_count).rev().map(|axis| block.size(axis)).collect(),
            values: column(block.values, precision, term, block.count, block.vertices),
        })
    });
    terms.collect()
}

fn points(curve: &[u8]) -> Vec<(i32, i32)> {
    curve.as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes)).tuples().collect()
}

/// The scorer's sums wrap, which is safe but would make proofs about the real numbers false.
pub(super) fn check_sums(stored: &Stored) -> Result<()> {
    let most = stored.curve.iter().map(|point| point.1).max().unwrap_or(0);
    let greatest =
        stored.greatest_sum().max(i64::from(stored.settings.output_bias) + i64::from(most));
    ensure!(greatest <= i32::MAX.into(), "the model is malformed: its sums overflow");
    let settings = &stored.settings;
    ensure!(
        !stored.curve.is_empty() || settings.raw_exponent == settings.output_exponent,
        "the model is malformed: its exponents disagree"
    );
    Ok(())
}

fn column(
    table: &[u8],
    precision: Precision,
    first: usize,
    stride: usize,
    count: usize,
) -> Vec<i32> {
    let words = table.chunks_exact(precision.word_bytes()).skip(first).step_by(stride).take(count);
    words
        .map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | i32::from(byte)))
        .collect()
}

fn key_value(bytes: [u8; 4], input: InputType) -> f64 {
    match input {
        InputType::Float => f32::from_le_bytes(bytes).into(),
        InputType::Integer if bytes == MISSING_INT.to_le_bytes() => f64::NAN,
        InputType::Integer => i32::from_le_bytes(bytes).into(),
    }
}

/// One output in real numbers. `model` and `grids` are those of the whole file that it is from.
pub(super) fn spec(
    stored: &Stored,
    grids: &[StoredGrid],
    model: &Model,
    notes: Notes,
) -> Result<Spec> {
    let settings = &stored.settings;
    let sections = model.payload()?.sections;
    let unit = stored.raw_unit();
    let mut spec = Spec {
        features: features(grids, model, &notes)?,
        interpolation: settings.interpolation.into(),
        bias: f64::from(settings.bias) * unit,
        output: output(stored, notes.score_scale)?,
        input: settings.input.into(),
        constraints: notes.constraints,
        tolerance: notes.tolerance,
        training: notes.training,
        precision: Some(settings.precision.into()),
        scales: Some(Exponents { raw: settings.raw_exponent, output: settings.output_exponent }),
        ..Spec::default()
    };
    spec.reference = format::find_section(sections, section::REFERENCE).map(|keys| {
        let values = keys.as_chunks().0.iter().zip(&spec.features);
        let value =
            |(&key, feature)| Domain::of(feature, spec.input).value(key_value(key, settings.input));
        values.map(value).map(|value| Some(value).filter(|value| !value.is_nan())).collect()
    });

    let columns = stored.calibrators().collect_vec();
    let mut known = HashMap::new();
    // A column means one thing to an additive term, and another to an axis of each size.
    let mut calibrator = |column: usize, size: Option<usize>| {
        *known.entry((column, size)).or_insert_with(|| {
            let (grid, words) = columns[column];
            let end = size.map(|size| f64::from(axis_end(settings.precision, size)));
            let real = |&word: &i32| {
                end.map_or(f64::from(word) * unit, |end| (f64::from(word) / end).min(1.0))
            };
            let domain = Domain::of(&spec.features[grid.feature], spec.input);
            let (special, outputs) = words[1..].split_at(grid.specials.len());
            spec.calibrators.push(Calibrator {
                feature: grid.feature,
                inputs: grid.knots.iter().map(|&key| domain.value(key)).collect(),
                outputs: outputs.iter().map(real).collect(),
                missing: real(&words[0]),
                special: special.iter().map(real).collect(),
            });
            spec.calibrators.len() - 1
        })
    };
    for StoredTerm { calibrators, sizes, values } in &stored.terms {
        if sizes.is_empty() {
            spec.linear
                .push(LinearTerm { calibrator: calibrator(calibrators[0], None), weight: 1.0 });
        } else {
            spec.lattices.push(Lattice {
                calibrators: calibrators
                    .iter()
                    .zip(sizes)
                    .map(|(&column, &size)| calibrator(column, Some(size)))
                    .collect(),
                sizes: sizes.clone(),
                values: values.iter().map(|&word| f64::from(word) * unit).collect(),
                weight: 1.0,
            });
        }
    }
    spec.check().map_err(|error| error.within("the model is malformed"))?;
    Ok(spec)
}

fn features(grids: &[StoredGrid], model: &Model, notes: &Notes) -> Result<Vec<Feature>> {
    let mut names = model.feature_names().map(text);
    let grids = grids.iter().into_group_map_by(|grid| grid.feature);
    let feature = |index: usize| {
        let labels = model.category_names(index).map(text).collect_vec();
        let mut feature = Feature {
            name: names.next().unwrap_or_else(|| format!("x{index}")),
            monotonic: notes.monotonic.get(index).copied().flatten(),
            categories: Some(labels).filter(|labels| !labels.is_empty()),
            special: Vec::new(),
            scale: notes.scales.get(index).copied().flatten(),
        };
        if let Some(grids) = grids.get(&index) {
            let agree = grids.iter().map(|grid| &grid.specials).all_equal();
            ensure!(agree, "the model is malformed: a feature's special values disagree");
            let domain = Domain::of(&feature, model.input_type().into());
            let written = |&key: &f64| {
                let mut codes = notes.special.iter().filter(|entry| entry.0 == index);
                codes.find(|entry| domain.key(entry.1) == key).map_or(domain.value(key), |it| it.1)
            };
            feature.special = grids[0].specials.iter().map(written).collect();
            if grids[0].knots.is_empty() && feature.categories.is_none() {
                feature.categories =
                    Some((0..grids[0].rows() - 1).map(|code| code.to_string()).collect());
            }
            // Even those that no term reads: once the file is stripped, they alone describe it.
            let labels = feature.categories.as_ref().map(Vec::len);
            ensure!(
                grids.iter().all(|grid| grid.knots.is_empty().then(|| grid.rows() - 1) == labels),
                "the model is malformed: a feature's categories disagree with its calibrators"
            );
        }
        Ok(feature)
    };
    (0..model.feature_count()).map(feature).collect()
}

fn output(stored: &Stored, scale: Option<f64>) -> Result<Output> {
    let suits = |scale: f64| {
        SCORE_SCALES.contains(&scale)
            && Steps(scale).exponent() == stored.settings.score_exponent
            && (!stored.curve.is_empty() || scale * stored.raw_unit() == 1.0)
    };
    ensure!(scale.is_none_or(suits), "the model is malformed: its score's scale disagrees with it");
    let real = |output: i32| {
        let units = f64::from(output) + f64::from(stored.settings.output_bias);
        scale.map_or(units * stored.output_unit(), |scale| units / scale)
    };
    let points = stored.curve.iter().map(|&(raw, y)| (f64::from(raw) * stored.raw_unit(), real(y)));
    let (inputs, outputs) = points.unzip();
    // Such a curve is no part of the model, and would cut off the scores of a refit or a merge.
    let is_implied = scale.is_some_and(|scale| only_counts_steps(stored, scale));
    let calibrator = (!stored.curve.is_empty() && !is_implied).then_some(Curve { inputs, outputs });
    Ok(Output { calibrator, link: stored.settings.link.into(), scale })
}
