//! Training, on one machine or round by round on many.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use monolattice_trainer::file::JointFile;
use monolattice_trainer::model::Spec;
use monolattice_trainer::seal::seal_joint;
use monolattice_trainer::train::{self, Options, Progress, Totals};
use monolattice_trainer::{Error, file};
use pyo3::prelude::*;

use crate::convert::{Result, from_json, invalid, to_json, warn};
use crate::frame::Frame;
use crate::importance::importances;
use crate::model::ModelFile;

/// How soon Ctrl-C is noticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Cancellation(AtomicBool);

impl Progress for Cancellation {
    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Runs `work` without the GIL, while this thread listens for Ctrl-C.
///
/// The work has a pool of its own, since a process that forks loses the threads of a shared one.
pub fn in_threads<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Cancellation) -> monolattice_trainer::Result<T> + Send,
) -> Result<T> {
    let cancellation = &Cancellation::default();
    py.detach(|| {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move || {
                let result = Options::default().with_threads(|| work(cancellation));
                sender.send(result).ok();
            });
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(result) => return Ok(result?),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| cancellation.0.store(true, Ordering::Relaxed))?,
                    Err(lost) => return Err(invalid(lost)),
                }
            }
        })
    })
}

/// Every option, with those that are not given taken from the config file.
#[pyfunction]
pub fn options(given: &str, config: Option<PathBuf>) -> Result<String> {
    let options: Options = from_json(given)?;
    to_json(&if let Some(path) = config {
        options.with_config(Default::default(), &path)?
    } else {
        options
    })
}

/// The model, its summary, and the importance of each column.
///
/// With `is_weight_made_up`, no data of the user's has the weight column, so it is not recorded.
#[pyfunction]
pub fn fit(
    py: Python<'_>,
    frame: Frame<'_>,
    validation: Option<Frame<'_>>,
    start: Option<PyRef<'_, ModelFile>>,
    options: &str,
    is_weight_made_up: bool,
) -> Result<(ModelFile, String, Vec<f64>)> {
    let options: Options = from_json(options)?;
    options.check()?;
    let start = start.map(|start| start.standing_alone()).transpose()?;
    let model = start.as_ref().map(JointFile::inputs);
    let table = frame.table(&options.read_options_from(model))?;
    let alike =
        |frame: Frame<'_>| frame.named_columns(options.validation_read_options(&table, model));
    let validation = validation.map(alike).transpose()?;
    let names = &frame.names;
    let (trained, importances) = in_threads(py, |progress| {
        let mut trained =
            train::train_joint(start.as_ref(), &table, validation.as_ref(), &options, progress)?;
        if is_weight_made_up {
            trained.file = without_weight(&trained.file, options.weight.as_deref())?;
        }
        let importances = importances(&trained.file, &table, names)?;
        Ok((trained, importances))
    })?;
    warn(py, &trained.summary.warnings())?;
    Ok((trained.file.into(), to_json(&trained.summary)?, importances))
}

fn without_weight(
    file: &JointFile,
    column: Option<&str>,
) -> monolattice_trainer::Result<JointFile> {
    let mut joint = file.joint().clone();
    for record in joint.specs_mut().filter_map(|spec| spec.training.as_mut()) {
        record.task.weight.take_if(|own| Some(own.as_str()) == column);
    }
    seal_joint(&joint, file.precision())
}

#[pyfunction]
pub fn fit_partition(
    py: Python<'_>,
    model: &str,
    frame: Frame<'_>,
    options: &str,
    round: &str,
) -> Result<String> {
    let (model, round) = (Spec::from_json(model)?, from_json(round)?);
    let options: Options = from_json(options)?;
    let table = frame.named_columns(options.read_options_from(Some(&model)))?;
    let work =
        |progress: &Cancellation| train::fit_partition(&model, &table, &options, round, progress);
    Ok(in_threads(py, work)?.to_json())
}

#[pyfunction]
pub fn average(fits: Vec<(String, f64)>) -> Result<String> {
    let parse = |(fit, weight): &(String, f64)| Ok((Spec::from_json(fit)?, *weight));
    Ok(train::average(&fits.iter().map(parse).collect::<Result<Vec<_>>>()?)?.to_json())
}

#[pyfunction]
pub fn partition_totals(
    py: Python<'_>,
    model: PyRef<'_, ModelFile>,
    frame: Frame<'_>,
    options: &str,
) -> Result<String> {
    let (file, options): (_, Options) = (model.chosen()?, from_json(options)?);
    let table = frame.named_columns(options.read_options_from(Some(file.spec())))?;
    to_json(&in_threads(py, |_| train::partition_totals(file, &table, &options))?)
}

/// With `measure`, which gives a file's totals on each partition, the model is balanced first.
#[pyfunction]
pub fn finish(model: &str, options: &str, measure: Option<Bound<'_, PyAny>>) -> Result<ModelFile> {
    let (mut spec, options) = (Spec::from_json(model)?, from_json(options)?);
    if let Some(measure) = measure {
        let sum = |file: &file::ModelFile| -> Result<Totals> {
            let model = ModelFile::from(JointFile::from(file.clone()));
            let parts: Vec<String> = measure.call1((model,))?.extract()?;
            parts.iter().map(|part| from_json::<Totals>(part)).sum()
        };
        let raised = Cell::new(None);
        let balanced = train::balance(&mut spec, &options, |file| {
            sum(file).map_err(|exception| {
                raised.set(Some(exception));
                Error::Interrupted
            })
        });
        raised.take().map_or(Ok(()), Err)?;
        balanced?;
    }
    Ok(JointFile::from(train::finish(spec, &options)?).into())
}
