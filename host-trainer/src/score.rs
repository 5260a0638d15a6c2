//! Scores rows with a model file: in memory, or from one CSV file to another.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use monolattice::{Model, RowError};

use crate::Result;
use crate::data::{Chunk, RowStream, RowValues, Rows};
use crate::error::invalid;
use crate::feed::{Counts, Watch};
use crate::file::{JointFile, ModelFile};
use crate::io::csv_text;
use crate::model::OutputKind;
use crate::wording::quote;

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
    if file.kind() != OutputKind::Classes {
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

/// The columns that [`write_csv`] writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns<'a> {
    /// Columns of the input, which are copied in front of the scores.
    pub keep: &'a [&'a str],
    /// Whether the raw scores follow them.
    pub raw: bool,
    /// The one output whose view is scored, if not all are wanted.
    pub output: Option<usize>,
}

impl Columns<'_> {
    fn outputs<'f>(&self, file: &'f JointFile) -> &'f [ModelFile] {
        self.output.map_or(file.outputs(), |index| &file.outputs()[index..=index])
    }

    /// The header, and a warning for each kept column that must give way to a score's name.
    fn header(&self, file: &JointFile) -> (String, Vec<String>) {
        let scores = match self.outputs(file) {
            [_] => vec!["score".to_owned()],
            _ => file.names().to_vec(),
        };
        let mut taken: HashSet<String> = scores.iter().cloned().collect();
        let raw = scores.iter().filter(|_| self.raw).map(|name| unused(name, "raw_", &mut taken));
        let written = scores.iter().cloned().chain(raw).collect_vec();
        taken.extend(self.keep.iter().map(|&name| name.to_owned()));
        let mut warnings = Vec::new();
        let kept = self.keep.iter().map(|&name| {
            if !written.iter().any(|each| each == name) {
                return name.to_owned();
            }
            let copy = unused(name, "input_", &mut taken);
            let [old, new] = [name, &copy].map(|name| quote(name.as_bytes()));
            warnings.push(format!("the column {old} is kept as {new}, since a score has its name"));
            copy
        });
        let names = kept.chain(written.iter().cloned());
        (names.map(|name| csv_text(&name).into_owned()).join(",") + "\n", warnings)
    }
}

/// Takes the name that has the `prefix` before it as often as is needed to make it new.
fn unused(name: &str, prefix: &str, taken: &mut HashSet<String>) -> String {
    let longer = format!("{prefix}{name}");
    if taken.insert(longer.clone()) { longer } else { unused(&longer, prefix, taken) }
}

/// Scores a CSV file in constant memory, passes CSV text to `write`, and returns the warnings.
pub fn write_csv(
    file: impl Into<JointFile>,
    data: &Path,
    columns: Columns<'_>,
    mut write: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<Vec<String>> {
    let file = &file.into();
    let spec = match (columns.output, file.kind()) {
        (Some(index), OutputKind::Targets) => file.outputs()[index].spec(),
        _ => file.inputs(),
    };
    let stream = RowStream::open(data, spec, columns.keep)?;
    let (header, renamed) = columns.header(file);
    // The header waits for the first rows, so that a small file with a fault prints nothing.
    let mut header = Some(header.into_bytes());
    let (watch, mut counts) = (Watch::new(spec), Counts::default());
    let mut warnings = stream.run(
        |chunk| Ok((format_chunk(file, &chunk, columns)?, watch.count(&chunk.rows))),
        |(text, more)| {
            counts.add(&more);
            header.take().into_iter().chain([text]).try_for_each(&mut write)
        },
    )?;
    warnings.extend(watch.warnings(&counts).into_iter().chain(renamed));
    Ok(warnings)
}

fn format_chunk(file: &JointFile, chunk: &Chunk<'_>, columns: Columns<'_>) -> Result<Vec<u8>> {
    let outputs = columns.outputs(file);
    let scores = match columns.output {
        Some(index) => view_scores(file, index, &chunk.rows)?,
        None => output_scores(file, &chunk.rows)?,
    };
    let raw = outputs.iter().filter(|_| columns.raw).map(|each| raw_scores(each, &chunk.rows));
    let raw: Vec<Vec<f64>> = raw.try_collect()?;
    let is_float = matches!(chunk.rows.values, RowValues::Float(_));
    let mut digits = ryu::Buffer::new();
    let mut push_number = |text: &mut Vec<u8>, number: f64| {
        let shortest = if is_float { digits.format(number as f32) } else { digits.format(number) };
        text.extend_from_slice(shortest.strip_suffix(".0").unwrap_or(shortest).as_bytes());
    };
    let mut text = Vec::with_capacity(16 * scores.len());
    for (row, scores) in scores.chunks_exact(outputs.len()).enumerate() {
        for cell in chunk.kept(row) {
            text.extend_from_slice(csv_text(&String::from_utf8_lossy(cell)).as_bytes());
            text.push(b',');
        }
        push_number(&mut text, scores[0]);
        for &number in scores[1..].iter().chain(raw.iter().map(|column| &column[row])) {
            text.push(b',');
            push_number(&mut text, number);
        }
        text.push(b'\n');
    }
    Ok(text)
}
