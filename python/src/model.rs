//! A model file, and all that the library does with one.

use std::path::PathBuf;

use monolattice::Model;
use monolattice_trainer::data::{Encoder, Rows};
use monolattice_trainer::evaluate::{Evaluator, JointEvaluation};
use monolattice_trainer::explain::{Line, Outputs, Reasons, Selection};
use monolattice_trainer::file::JointFile;
use monolattice_trainer::import::{ImportOptions, Imported, read_model};
use monolattice_trainer::merge::merge_joint;
use monolattice_trainer::model::{Input, Joint, OutputKind, Precision, Spec};
use monolattice_trainer::report::ReportOptions;
use monolattice_trainer::{evaluate, export, file, inspect, report, score, verify};
use numpy::{IntoPyArray, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::convert::{Result, from_json, invalid, to_json, warn};
use crate::frame::Frame;
use crate::rows::{self, Encoded};
use crate::slopes;
use crate::train::in_threads;

/// Fewer rows than this are scored sooner than another thread could take the GIL.
const DETACHED_ROWS: usize = 256;

type Array<'py> = Bound<'py, PyAny>;

/// A whole file, or the view of one of its outputs, as the command's `--for` chooses one.
#[pyclass(frozen, module = "monolattice._native")]
pub struct ModelFile {
    file: JointFile,
    /// The output that is viewed, if the file has several.
    #[pyo3(get)]
    viewed: Option<usize>,
    encoder: Encoder,
    /// Whether an array of `float32` needs no encoding.
    #[pyo3(get)]
    takes_plain_floats: bool,
}

impl From<JointFile> for ModelFile {
    fn from(file: JointFile) -> Self {
        Self::showing(file, None)
    }
}

#[derive(FromPyObject)]
enum Numbers<'py> {
    Single(#[pyo3(from_py_with = rows::aligned)] PyReadonlyArrayDyn<'py, f32>),
    Double(#[pyo3(from_py_with = rows::aligned)] PyReadonlyArrayDyn<'py, f64>),
}

#[pymethods]
impl ModelFile {
    #[new]
    fn new(bytes: &[u8]) -> Result<Self> {
        Ok(JointFile::from_bytes(bytes.to_vec())?.into())
    }

    #[staticmethod]
    fn read(path: PathBuf) -> Result<Self> {
        Ok(JointFile::read(path)?.into())
    }

    /// A model in any form that a refit can start from.
    #[staticmethod]
    fn read_start(path: PathBuf) -> Result<Self> {
        Ok(read_model(&path)?.into())
    }

    #[staticmethod]
    fn from_json(text: &str, precision: Option<u8>) -> Result<Self> {
        let precision = precision.map(Precision::try_from).transpose().map_err(invalid)?;
        let options = ImportOptions { precision, ..ImportOptions::default() };
        Ok(Imported::new(Joint::from_json(text)?, &options)?.file.into())
    }

    fn view(&self, output: usize) -> Result<Self> {
        match self.shown().len() {
            count if output >= count => Err(invalid(format!("the model has no output {output}"))),
            1 => Ok(Self::showing(self.file.clone(), self.viewed)),
            _ => Ok(Self::showing(self.file.clone(), Some(output))),
        }
    }

    /// The file that this is a view of.
    fn whole(&self) -> Self {
        self.file.clone().into()
    }

    /// The features that come from the data, which are all but a quantile's level.
    #[getter]
    fn column_count(&self) -> usize {
        self.spec().columns().len()
    }

    /// The names of all the file's outputs, and their kind.
    fn outputs(&self) -> Result<String> {
        to_json(&(self.file.names(), self.file.kind()))
    }

    /// The JSON form of a model that has the features and knots, though perhaps no terms.
    fn outline(&self) -> String {
        self.spec().to_json()
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.standing_alone()?.bytes().to_vec())
    }

    fn to_json(&self) -> Result<String> {
        Ok(self.standing_alone()?.joint().to_json())
    }

    fn inspect(&self, tables: bool) -> Result<String> {
        Ok(inspect::inspect_joint(&self.file, self.viewed, tables)?.to_string())
    }

    fn export(&self, py: Python<'_>, path: PathBuf, options: &str) -> Result<String> {
        let (to, name, self_test, slopes, solve, small, breakpoints, conversion) =
            from_json(options)?;
        let options =
            export::Options { to, name, self_test, slopes, solve, small, breakpoints, conversion };
        let file = self.standing_alone()?;
        let exported = in_threads(py, |_| export::export(file, &options, &path))?;
        exported.write(&[])?;
        warn(py, &exported.warnings)?;
        to_json(&exported)
    }

    fn encode_frame<'py>(&self, py: Python<'py>, frame: Frame<'py>) -> Result<Array<'py>> {
        let (rows, warnings) = rows::encode_frame(&frame, self.spec(), &self.encoder)?;
        warn(py, &warnings)?;
        rows::to_array(py, rows)
    }

    fn encode_array<'py>(&self, array: Numbers<'py>) -> Result<Array<'py>> {
        match array {
            Numbers::Single(array) => rows::encode_array(&array, self.spec(), &self.encoder),
            Numbers::Double(array) => rows::encode_array(&array, self.spec(), &self.encoder),
        }
    }

    /// The same as `score_encoded`, but it warns of a broken feed.
    fn score<'py>(&self, py: Python<'py>, rows: Encoded<'py>, raw: bool) -> Result<Array<'py>> {
        warn(py, &rows.feed_warnings(self.spec())?)?;
        self.score_encoded(py, rows, raw)
    }

    /// Contiguous floats are scored where they lie. Other rows are copied first.
    fn score_encoded<'py>(
        &self,
        py: Python<'py>,
        rows: Encoded<'py>,
        raw: bool,
    ) -> Result<Array<'py>> {
        let spec = self.spec();
        if let (Encoded::Float(array), Input::Float, false) = (&rows, spec.input, raw)
            && array.is_c_contiguous()
            && let Ok(values) = array.as_slice()
        {
            let count = rows::row_count(array.shape(), spec)?;
            let result = match self.shown().len() {
                1 => PyArrayDyn::<f32>::zeros(py, &[count][..], false),
                outputs => PyArrayDyn::zeros(py, &[count, outputs][..], false),
            };
            let mut borrowed = result.readwrite();
            let scores = borrowed.as_slice_mut().map_err(invalid)?;
            let mut work = || self.scorer().score_outputs_batch(values, scores);
            if count < DETACHED_ROWS { work() } else { py.detach(work) }.map_err(invalid)?;
            return Ok(result.into_any());
        }
        let rows = rows.to_rows(spec)?;
        let scores = py.detach(|| match self.viewed {
            _ if raw => self.raw_scores(&rows),
            Some(output) => score::view_scores(&self.file, output, &rows),
            None => score::output_scores(&self.file, &rows),
        })?;
        match self.shown().len() {
            1 => self.to_array(py, scores, &[rows.len()]),
            outputs => self.to_array(py, scores, &[rows.len(), outputs]),
        }
    }

    fn slopes<'py>(&self, py: Python<'py>, rows: Encoded<'py>) -> Result<Array<'py>> {
        let output = self.in_real_units()?;
        warn(py, &rows.feed_warnings(self.spec())?)?;
        let rows = rows.to_rows(self.spec())?;
        self.to_array(py, py.detach(|| output.slopes(&rows))?, &[rows.len(), rows.width])
    }

    /// With a warning unless the model declares a direction, since the search relies on one.
    fn solve<'py>(
        &self,
        py: Python<'py>,
        rows: Encoded<'py>,
        feature: usize,
        wanted: Vec<f64>,
    ) -> Result<Array<'py>> {
        let (output, rows) = (self.in_real_units()?, rows.to_rows(self.spec())?);
        let own =
            output.features.get(feature).ok_or_else(|| invalid("there is no such feature"))?;
        let values = py.detach(|| output.solve(&rows, feature, &wanted))?;
        if own.monotonic.is_none() {
            let doubt = "so another value may reach the wanted score where this finds none, or \
                         finds a greater one";
            warn(py, &[format!("the model declares no direction for `{}`, {doubt}", own.name)])?;
        }
        self.to_array(py, values, &[rows.len()])
    }

    fn evaluate(&self, py: Python<'_>, frame: Frame<'_>, options: &str) -> Result<String> {
        to_json(&self.evaluation(py, &frame, &from_json(options)?)?)
    }

    /// With `fit`, the options of `evaluate`, the page also says how well the model fits.
    fn report(
        &self,
        py: Python<'_>,
        frame: Frame<'_>,
        fit: Option<&str>,
        options: &str,
    ) -> Result<String> {
        let mut options: ReportOptions = from_json(options)?;
        let page = |rows, evaluation, options| {
            in_threads(py, |progress| {
                report::report_joint(&self.file, self.viewed, rows, evaluation, options, progress)
            })
        };
        let Some(fit) = fit.map(from_json).transpose()? else {
            let rows;
            (rows, options.warnings) = rows::inputs(&frame, self.spec())?;
            warn(py, &options.warnings)?;
            return page(&rows, None, &options);
        };
        let evaluation = self.evaluation(py, &frame, &fit)?;
        page(&evaluation.rows, Some(&evaluation), &options)
    }

    /// The outputs that are explained; their bases, and their contributions and raw scores row
    /// after row; and the background, in words.
    fn explain<'py>(
        &self,
        py: Python<'py>,
        frame: Frame<'py>,
        background: Option<Frame<'py>>,
        background_rows: Option<usize>,
    ) -> Result<(Vec<usize>, [Array<'py>; 3], String)> {
        let selection = Selection::new(&self.file, self.viewed.map_or(Outputs::All, Outputs::One))?;
        let rows = self.inputs(py, &frame)?;
        let given = background.map(|frame| self.inputs(py, &frame)).transpose()?;
        let background = selection.background(given.as_ref(), &rows, background_rows)?;
        // The bases come with a row's lines, so one row stands in if there is none.
        let stand_in = rows.is_empty().then(|| Rows::missing(self.spec(), 1));
        let lines = in_threads(py, |_| {
            selection.explainer(&background.rows)?.explain(stand_in.as_ref().unwrap_or(&rows))
        })?;
        let first = || lines.iter().take_while(|line| line.row == 0);
        let splits = || lines.iter().filter(|_| !rows.is_empty()).map(|line| &line.found);
        let arrays: [Vec<f64>; 3] = [
            first().map(|line| line.found.base).collect(),
            splits().flat_map(|split| &split.contributions).copied().collect(),
            splits().map(|split| split.raw_score).collect(),
        ];
        let arrays = arrays.map(|values| values.into_pyarray(py).into_any());
        Ok((first().map(|line| line.output).collect(), arrays, background.description))
    }

    fn reasons(
        &self,
        py: Python<'_>,
        frame: Frame<'_>,
        count: usize,
        rank: &str,
    ) -> Result<Vec<Vec<(usize, f32)>>> {
        if self.file.kind() == OutputKind::Targets {
            self.chosen()?;
        }
        let rank = serde_json::from_value(rank.into()).map_err(invalid)?;
        let wanted = self.viewed.map_or(Outputs::Usual, Outputs::One);
        let rows = self.inputs(py, &frame)?;
        let pairs = |line: Line<Reasons>| {
            line.found.reasons.iter().map(|reason| (reason.feature, reason.effect)).collect()
        };
        let lines = Selection::new(&self.file, wanted)?.reasons(&rows, rank, count)?;
        Ok(lines.into_iter().map(pairs).collect())
    }

    fn verify(&self, py: Python<'_>, claims: &str) -> Result<(String, String)> {
        let claims = from_json(claims)?;
        let verification =
            in_threads(py, |_| verify::verify_joint(&self.file, self.viewed, &claims))?;
        Ok((to_json(&verification)?, verification.to_string()))
    }
}

impl ModelFile {
    fn showing(file: JointFile, viewed: Option<usize>) -> Self {
        let spec = file.inputs_of(viewed);
        let takes_plain_floats = spec.input == Input::Float
            && spec.features.iter().all(|feature| feature.categories.is_none());
        Self { encoder: Encoder::new(spec), takes_plain_floats, viewed, file }
    }

    /// The model that rows are read for.
    fn spec(&self) -> &Spec {
        self.file.inputs_of(self.viewed)
    }

    fn shown(&self) -> &[file::ModelFile] {
        let all = self.file.outputs();
        self.viewed.map_or(all, |output| &all[output..=output])
    }

    /// The one output that is shown.
    pub fn chosen(&self) -> Result<&file::ModelFile> {
        let [only] = self.shown() else {
            let names = self.file.names().join("`, `");
            let advice = "the model has several outputs, so choose one with `output(name)`";
            return Err(invalid(format!("{advice}: `{names}`")));
        };
        Ok(only)
    }

    /// A file that holds just what is shown.
    pub fn standing_alone(&self) -> Result<JointFile> {
        let alone = self.viewed.map(|output| self.file.alone(output)).transpose()?;
        Ok(alone.map_or_else(|| self.file.clone(), JointFile::from))
    }

    fn scorer(&self) -> Model<'_> {
        let whole = self.file.model();
        self.viewed.and_then(|output| whole.output(output)).unwrap_or(whole)
    }

    fn in_real_units(&self) -> Result<slopes::Output<'_>> {
        let output = self.chosen()?;
        let (features, score_scale) = (&output.spec().features, output.score_scale());
        Ok(slopes::Output { model: self.scorer(), features, score_scale })
    }

    /// Those of each output that is shown, row after row.
    fn raw_scores(&self, rows: &Rows) -> monolattice_trainer::Result<Vec<f64>> {
        let each = self.shown().iter().map(|output| score::raw_scores(output, rows));
        let each = each.collect::<monolattice_trainer::Result<Vec<_>>>()?;
        Ok((0..rows.len()).flat_map(|row| each.iter().map(move |own| own[row])).collect())
    }

    /// A float model's results are `f32`, and an integer model's need `f64` in the user's units.
    fn to_array<'py>(
        &self,
        py: Python<'py>,
        values: Vec<f64>,
        shape: &[usize],
    ) -> Result<Array<'py>> {
        Ok(match self.spec().input {
            Input::Float => {
                let narrow: Vec<_> = values.into_iter().map(|value| value as f32).collect();
                narrow.into_pyarray(py).reshape(shape)?.into_any()
            }
            Input::Integer => values.into_pyarray(py).reshape(shape)?.into_any(),
        })
    }

    fn inputs(&self, py: Python<'_>, frame: &Frame<'_>) -> Result<Rows> {
        let (rows, warnings) = rows::inputs(frame, self.spec())?;
        warn(py, &warnings)?;
        Ok(rows)
    }

    fn evaluation(
        &self,
        py: Python<'_>,
        frame: &Frame<'_>,
        options: &evaluate::Options,
    ) -> Result<JointEvaluation> {
        let evaluator = Evaluator::new(&self.file, self.viewed, options);
        let mut read = evaluator.read_options()?;
        read.expect(self.spec());
        let table = frame.named_columns(read)?;
        let evaluation = in_threads(py, |_| evaluator.on_table(&table))?;
        warn(py, &evaluation.warnings)?;
        Ok(evaluation)
    }
}

#[pyfunction]
pub fn merge(
    py: Python<'_>,
    models: Vec<PyRef<'_, ModelFile>>,
    options: &str,
) -> Result<ModelFile> {
    let files = models.iter().map(|model| model.standing_alone()).collect::<Result<Vec<_>>>()?;
    let options = from_json(options)?;
    let merged = in_threads(py, |_| merge_joint(&Vec::from_iter(&files), &options))?;
    warn(py, &merged.summary.warnings)?;
    Ok(merged.file.into())
}
