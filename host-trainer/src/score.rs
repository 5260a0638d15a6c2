//! Scores rows with a model file: in memory, or from one CSV file to another.

use std::path::Path;

use itertools::Itertools;
use monolattice::{Model, RowError};

use crate::Result;
use crate::data::{Chunk, RowStream, RowValues, Rows};
use crate::error::invalid;
use crate::feed::{Counts, Watch};
use crate::file::{JointFile, ModelFile};
use crate::io::csv_text;

/// The score of each row. Widening is exact, and an integer model's is its result over its scale.
pub fn scores(file: &ModelFile, rows: &Rows) -> Result<Vec<f64>> {
    let model = file.model();
    match &rows.values {
        RowValues::Float(values) => {
            let mut scores = vec![0.0; rows.len()];
            model.score_batch(values, &mut scores).map_err(unsuitable)?;
            Ok(scores.into_iter().map(f64::from).collect())
        }
        RowValues::Integer(values) => {
            let scale = file.score_scale();
            each_row(&model, values, |row| Ok(f64::from(model.score_int(row)?) / scale))
        }
    }
}

/// Each target's value or each class's probability, row after row.
pub fn output_scores(file: &JointFile, rows: &Rows) -> Result<Vec<f64>> {
    if let Some(only) = file.only() {
        return scores(only, rows);
    }
    let (model, count) = (file.model(), file.outputs().len());
    match &rows.values {
        RowValues::Float(values) => {
            let mut scores = vec![0.0; rows.len() * count];
            model.score_outputs_batch(values, &mut scores).map_err(unsuitable)?;
            Ok(scores.into_iter().map(f64::from).collect())
        }
        RowValues::Integer(values) => {
            let mut results = vec![0; rows.len() * count];
            for (row, results) in
                values.chunks(model.feature_count()).zip(results.chunks_mut(count))
            {
                model.score_outputs_int(row, results).map_err(unsuitable)?;
            }
            let scales = file.outputs().iter().map(ModelFile::score_scale).collect_vec();
            let scaled = results.into_iter().zip(scales.iter().cycle());
            Ok(scaled.map(|(result, scale)| f64::from(result) / scale).collect())
        }
    }
}

/// What the view of one output gives: a target's value, a class's probability, or the chance of an
/// ordered class or a later one.
pub fn view_scores(file: &JointFile, output: usize, rows: &Rows) -> Result<Vec<f64>> {
    if file.kind() != crate::model::OutputKind::Classes {
        return scores(&file.outputs()[output], rows);
    }
    Ok(output_scores(file, rows)?.into_iter().skip(output).step_by(file.outputs().len()).collect())
}

/// The raw score of each row: the sum of the terms, before the output calibrator and the link.
pub fn raw_scores(file: &ModelFile, rows: &Rows) -> Result<Vec<f64>> {
    let (model, unit) = (file.model(), f64::from(file.model().raw_unit()));
    match &rows.values {
        RowValues::Float(values) => {
            each_row(&model, values, |row| Ok(model.raw_score(row)?.into()))
        }
        RowValues::Integer(_) => {
            Ok(raw_units(file, rows)?.into_iter().map(|sum| f64::from(sum) * unit).collect())
        }
    }
}

/// The same as the exact sum in the file's units, which may have more digits than a float holds.
pub(crate) fn raw_units(file: &ModelFile, rows: &Rows) -> Result<Vec<i32>> {
    let model = file.model();
    match &rows.values {
        RowValues::Float(values) => each_row(&model, values, |row| model.raw_units(row)),
        RowValues::Integer(values) => each_row(&model, values, |row| model.raw_units(row)),
    }
}

fn each_row<T, U>(
    model: &Model<'_>,
    values: &[T],
    score: impl Fn(&[T]) -> Result<U, RowError>,
) -> Result<Vec<U>> {
    values.chunks(model.feature_count().max(1)).map(score).try_collect().map_err(unsuitable)
}

fn unsuitable(cause: RowError) -> crate::Error {
    invalid!("these rows are not for this model: {cause}")
}

/// The columns that [`write_csv`] writes beside `score`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns<'a> {
    /// Columns of the input, which are copied in front of it.
    pub keep: &'a [&'a str],
    /// Whether `raw_score` follows it.
    pub raw: bool,
}

/// Scores a CSV file in constant memory, passes CSV text to `write`, and returns the warnings.
pub fn write_csv(
    file: &ModelFile,
    data: &Path,
    columns: Columns<'_>,
    mut write: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<Vec<String>> {
    let stream = RowStream::open(data, file.spec(), columns.keep)?;
    let names = columns.keep.iter().copied().chain(["score"]);
    let header = names.chain(columns.raw.then_some("raw_score")).map(csv_text).join(",") + "\n";
    // The header waits for the first rows, so that a small file with a fault prints nothing.
    let mut header = Some(header.into_bytes());
    let (watch, mut counts) = (Watch::new(file.spec()), Counts::default());
    let mut warnings = stream.run(
        |chunk| Ok((format_chunk(file, &chunk, columns.raw)?, watch.count(&chunk.rows))),
        |(text, more)| {
            counts.add(&more);
            header.take().into_iter().chain([text]).try_for_each(&mut write)
        },
    )?;
    warnings.extend(watch.warnings(&counts));
    Ok(warnings)
}

fn format_chunk(file: &ModelFile, chunk: &Chunk<'_>, with_raw: bool) -> Result<Vec<u8>> {
    let scores = scores(file, &chunk.rows)?;
    let raw_scores = if with_raw { raw_scores(file, &chunk.rows)? } else { Vec::new() };
    let is_float = matches!(chunk.rows.values, RowValues::Float(_));
    let mut digits = ryu::Buffer::new();
    let mut push_number = |text: &mut Vec<u8>, number: f64| {
        let shortest = if is_float { digits.format(number as f32) } else { digits.format(number) };
        text.extend_from_slice(shortest.strip_suffix(".0").unwrap_or(shortest).as_bytes());
    };
    let mut text = Vec::with_capacity(16 * scores.len());
    for (row, &score) in scores.iter().enumerate() {
        for cell in chunk.kept(row) {
            text.extend_from_slice(csv_text(&String::from_utf8_lossy(cell)).as_bytes());
            text.push(b',');
        }
        push_number(&mut text, score);
        if let Some(&raw) = raw_scores.get(row) {
            text.push(b',');
            push_number(&mut text, raw);
        }
        text.push(b'\n');
    }
    Ok(text)
}
