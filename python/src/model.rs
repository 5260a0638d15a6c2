//! A model file, and all that the library does with one.

use std::path::PathBuf;

use monolattice_trainer::data::{Encoder, Rows};
use monolattice_trainer::explain::{self, Background, Explainer};
use monolattice_trainer::flags::OutputFlag;
use monolattice_trainer::import::{ImportOptions, Imported, read_model};
use monolattice_trainer::model::{Input, Precision, Spec};
use monolattice_trainer::report::ReportOptions;
use monolattice_trainer::{evaluate, export, file, inspect, report, score, verify};
use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::convert::{Result, from_json, invalid, to_json, warn};
use crate::frame::Frame;
use crate::rows::{self, Encoded};
use crate::train::in_threads;

/// Fewer rows than this are scored sooner than another thread could take the GIL.
const DETACHED_ROWS: usize = 256;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, module = "monolattice._native")]
pub struct ModelFile {
    pub file: file::ModelFile,
    encoder: Encoder,
    /// Whether an array of `float32` needs no encoding.
    #[pyo3(get)]
    takes_plain_floats: bool,
}

impl From<file::ModelFile> for ModelFile {
    fn from(file: file::ModelFile) -> Self {
        let spec = file.spec();
        let takes_plain_floats = spec.input == Input::Float
            && spec.features.iter().all(|feature| feature.categories.is_none());
        Self { encoder: Encoder::new(spec), takes_plain_floats, file }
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
        Ok(file::ModelFile::from_bytes(bytes.to_vec())?.into())
    }

    #[staticmethod]
    fn read(path: PathBuf) -> Result<Self> {
        Ok(file::ModelFile::read(path)?.into())
    }

    /// A model in any form that a refit can start from.
    #[staticmethod]
    fn read_start(path: PathBuf) -> Result<Self> {
        Ok(OutputFlag::default().one(&read_model(&path)?)?.clone().into())
    }

    #[staticmethod]
    fn from_json(text: &str, precision: Option<u8>) -> Result<Self> {
        let precision = precision.map(Precision::try_from).transpose().map_err(invalid)?;
        let options = ImportOptions { precision, ..ImportOptions::default() };
        Ok(Imported::new(Spec::from_json(text)?, &options)?.file.alone(0)?.into())
    }

    /// The features that come from the data, which are all but a quantile's level.
    #[getter]
    fn column_count(&self) -> usize {
        self.file.spec().columns().len()
    }

    fn to_bytes(&self) -> &[u8] {
        self.file.bytes()
    }

    fn to_json(&self) -> String {
        self.file.spec().to_json()
    }

    fn inspect(&self, tables: bool) -> Result<String> {
        Ok(inspect::inspect(&self.file, tables)?.to_string())
    }

    fn export(&self, py: Python<'_>, path: PathBuf, options: &str) -> Result<String> {
        let (to, name, self_test, breakpoints, conversion) = from_json(options)?;
        let options = export::Options { to, name, self_test, slopes: false, solve: false, breakpoints, conversion };
        let exported = in_threads(py, |_| export::export(&self.file, &options, &path))?;
        exported.write(&[])?;
        warn(py, &exported.warnings)?;
        to_json(&exported)
    }

    fn encode_frame<'py>(&self, py: Python<'py>, frame: Frame<'py>) -> Result<Bound<'py, PyAny>> {
        let (rows, warnings) = rows::encode_frame(&frame, self.file.spec(), &self.encoder)?;
        warn(py, &warnings)?;
        rows::to_array(py, rows)
    }

    fn encode_array<'py>(&self, array: Numbers<'py>) -> Result<Bound<'py, PyAny>> {
        match array {
            Numbers::Single(array) => rows::encode_array(&array, self.file.spec(), &self.encoder),
            Numbers::Double(array) => rows::encode_array(&array, self.file.spec(), &self.encoder),
        }
    }

    /// The same as `score_encoded`, but it warns of a broken feed.
    fn score<'py>(
        &self,
        py: Python<'py>,
        rows: Encoded<'py>,
        raw: bool,
    ) -> Result<Bound<'py, PyAny>> {
        warn(py, &rows.feed_warnings(self.file.spec())?)?;
        self.score_encoded(py, rows, raw)
    }

    /// Contiguous floats are scored where they lie. Other rows are copied first.
    fn score_encoded<'py>(
        &self,
        py: Python<'py>,
        rows: Encoded<'py>,
        raw: bool,
    ) -> Result<Bound<'py, PyAny>> {
        let spec = self.file.spec();
        if let (Encoded::Float(array), Input::Float, false) = (&rows, spec.input, raw)
            && array.is_c_contiguous()
            && let Ok(values) = array.as_slice()
        {
            let count = rows::row_count(array.shape(), spec)?;
            let result = PyArray1::<f32>::zeros(py, count, false);
            let mut borrowed = result.readwrite();
            let scores = borrowed.as_slice_mut().map_err(invalid)?;
            let mut work = || self.file.model().score_batch(values, scores);
            if count < DETACHED_ROWS { work() } else { py.detach(work) }.map_err(invalid)?;
            return Ok(result.into_any());
        }
        let rows = rows.to_rows(spec)?;
        let work = if raw { score::raw_scores } else { score::scores };
        let scores = py.detach(|| work(&self.file, &rows))?;
        Ok(match spec.input {
            Input::Float => PyArray1::from_iter(py, scores.iter().map(|&x| x as f32)).into_any(),
            Input::Integer => scores.into_pyarray(py).into_any(),
        })
    }

    fn evaluate(&self, py: Python<'_>, frame: Frame<'_>, options: &str) -> Result<String> {
        to_json(&self.evaluation(py, &frame, &from_json(options)?)?.metrics)
    }

    /// With `fit`, the options of `evaluate`, the page also says how well the model fits.
    fn report(
        &self,
        py: Python<'_>,
        frame: Frame<'_>,
        fit: Option<&str>,
        options: &str,
    ) -> Result<String> {
        let (file, mut options): (_, ReportOptions) = (&self.file, from_json(options)?);
        let Some(fit) = fit.map(from_json).transpose()? else {
            let rows;
            (rows, options.warnings) = rows::inputs(&frame, file.spec())?;
            warn(py, &options.warnings)?;
            return in_threads(py, |_| report::report(file, &rows, None, &options));
        };
        let evaluation = self.evaluation(py, &frame, &fit)?;
        in_threads(py, |_| report::report(file, &evaluation.rows, Some(&evaluation), &options))
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        frame: Frame<'py>,
        background: Option<Frame<'py>>,
        background_rows: Option<usize>,
    ) -> Result<(f64, Floats<'py>, Floats<'py>, String)> {
        let spec = self.file.spec();
        let rows = self.inputs(py, &frame)?;
        let given = background.map(|frame| self.inputs(py, &frame)).transpose()?;
        let background = Background::choose(spec, given.as_ref(), &rows, background_rows)?;
        let result =
            in_threads(py, |_| Explainer::new(&self.file, &background.rows)?.explain(&rows))?;
        let (parts, sums) = (result.contributions, result.raw_scores);
        Ok((result.base, parts.into_pyarray(py), sums.into_pyarray(py), background.description))
    }

    fn reasons(
        &self,
        py: Python<'_>,
        frame: Frame<'_>,
        count: usize,
        rank: &str,
    ) -> Result<Vec<Vec<(usize, f32)>>> {
        let rank = serde_json::from_value(rank.into()).map_err(invalid)?;
        let found = explain::reasons(&self.file, &self.inputs(py, &frame)?, rank, count)?;
        Ok(found.iter().map(|row| row.iter().map(|r| (r.feature, r.effect)).collect()).collect())
    }

    fn verify(&self, py: Python<'_>, claims: &str) -> Result<(String, String)> {
        let claims = from_json(claims)?;
        let verification = in_threads(py, |_| verify::verify(&self.file, &claims))?;
        Ok((to_json(&verification)?, verification.to_string()))
    }
}

impl ModelFile {
    fn inputs(&self, py: Python<'_>, frame: &Frame<'_>) -> Result<Rows> {
        let (rows, warnings) = rows::inputs(frame, self.file.spec())?;
        warn(py, &warnings)?;
        Ok(rows)
    }

    fn evaluation(
        &self,
        py: Python<'_>,
        frame: &Frame<'_>,
        options: &evaluate::Options,
    ) -> Result<evaluate::Evaluation> {
        let mut read = options.read_options(self.file.spec())?;
        read.expect(self.file.spec());
        let table = frame.named_columns(read)?;
        let evaluation = in_threads(py, |_| evaluate::evaluate(&self.file, &table, options))?;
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
    let files: Vec<_> = models.iter().map(|model| &model.file).collect();
    let options = from_json(options)?;
    let merged = in_threads(py, |_| monolattice_trainer::merge::merge(&files, &options))?;
    warn(py, &merged.summary.warnings)?;
    Ok(merged.file.into())
}
