//! Training: from a [`Table`] to a model file.
//!
//! A run reads the task and the features, places knots, chooses lattices, and fits them with one
//! engine. The same table and options give the same file on any CPU and number of threads.

mod advice;
mod auto;
mod dataset;
mod engine;
mod job;

mod knots;
mod limits;
mod loss;
mod options;
pub(crate) mod outcomes;
mod plan;
mod problem;
mod prune;
mod random;
mod refine;
mod schema;
mod stream;
mod structure;
mod summary;

use crate::data::Table;
use crate::file::ModelFile;
use crate::spec::{Feature, Precision, Spec};
use crate::{Result, constraint, verify};
pub use dataset::LEVEL_FEATURE;
use job::Job;
pub(crate) use loss::Label;
pub use loss::Loss;
pub use options::{
    FeatureOptions, Knots, Monotonic, Names, Options, Sharing, SmoothingLevel, Special, Strength,
    Structure,
};
use random::Random;
pub use stream::{Round, average, fit_partition};
pub use summary::{CrossValidation, Refinement, Size, Summary};

/// Watches a run, and can stop it. Both methods are called from worker threads.
pub trait Progress: Sync {
    /// Says which stage is running, and the share of it that is done.
    fn update(&self, _stage: &str, _done: f64) {}

    /// Once this is true, training soon ends with [`Error::Interrupted`](crate::Error::Interrupted).
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl Progress for () {}

/// The result of [`train`].
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model to save.
    pub file: ModelFile,
    /// The same before rounding, for [`fit_partition`] to continue.
    pub spec: Spec,
    /// What to tell the user.
    pub summary: Summary,
}

/// A model that has been fitted on the sample, and how.
struct Fitted {
    spec: Spec,
    level: SmoothingLevel,
    choices: String,
    held_out: Option<problem::HeldOut>,
    /// The share by which making the model small has raised its loss.
    excess: f64,
}

/// Trains a model. Rows of `validation` guide its choices, but are not fitted.
pub fn train(
    table: &Table,
    validation: Option<&Table>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Trained> {
    let start = options.read_start()?;
    train_from(start.as_ref(), table, validation, options, progress)
}

/// As [`train`], with the starting model in memory instead of at `options.start`.
pub fn train_from(
    start: Option<&ModelFile>,
    table: &Table,
    validation: Option<&Table>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Trained> {
    options.check()?;
    options.check_start(start.is_some())?;

    options.with_threads(|| {
        let mut random = Random::new(options.seed.unwrap_or(0));
        Job::new((table, validation), start, options, progress, &mut random)?.run(&mut random)
    })
}

/// The features of a model that are columns of its data: all but the level of several quantiles.
pub fn columns(spec: &Spec) -> &[Feature] {
    let has_level = outcomes::Task::of_model(spec).is_some_and(|task| task.has_level_feature());
    &spec.features[..spec.features.len() - usize::from(has_level)]
}

/// Makes a trained model keep its shape constraints exactly, and rounds it into a file.
pub fn finish(mut spec: Spec, options: &Options) -> Result<ModelFile> {
    constraint::finish(&mut spec)?;
    let file =
        ModelFile::build(&spec, options.precision.or(spec.precision).unwrap_or(Precision::Bits16))?;
    prune::check_budget(file.stripped().bytes().len(), options)?;
    verify::require_proof(&file)?;
    Ok(file)
}
