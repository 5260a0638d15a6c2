//! Training: from a [`Table`] to a model file, which depends on neither the CPU nor the threads.
//!
//! [`train`] is a straight line of stages, and none reaches back into an earlier one. The modules
//! form layers as the crate's do:
//!
//! ```text
//! targets  classify
//! run  classes  ordered  deliver  partition
//! fit  advice  summary
//! auto  precise  refine  codes
//! structure  balance
//! knots  prune  stream
//! probe
//! blueprint  problem
//! split  cost
//! job  process
//! solver
//! range  worst
//! dataset  schema  target
//! engine  budget
//! loss  options
//! limits  random  clock  softmax
//! ```

mod advice;
mod auto;
mod balance;
mod blueprint;
mod budget;
mod classes;
mod classify;
mod clock;
mod codes;
mod cost;
mod dataset;
mod deliver;
mod engine;
mod fit;
mod job;
mod knots;
mod limits;
mod loss;
mod options;
mod ordered;
mod partition;
mod precise;
mod probe;
mod problem;
mod process;
mod prune;
mod random;
mod range;
mod refine;
mod run;
mod schema;
mod softmax;
mod solver;
mod split;
mod stream;
mod structure;
mod summary;
mod target;
mod targets;
mod worst;

use crate::Result;
use crate::data::Table;
use crate::file::{JointFile, ModelFile};
use crate::model::OutputKind;

pub use balance::{Totals, balance, finish};
pub use deliver::Trained;
pub use engine::Progress;
pub use limits::CATEGORIES as MOST_CATEGORIES;
pub use options::{
    AllowedError, FeatureOptions, Knots, Monotonic, Names, Options, Range, Sharing, SmoothingLevel,
    Special, Strength, Structure,
};
pub use partition::{Round, average, fit_partition, partition_totals};
pub use refine::{Axis, Coverage};
use run::Run;
pub use summary::{CrossValidation, JointSummary, Refinement, Size, Summary};
pub use worst::{Miss, Tolerance};

/// The result of [`train_joint`].
#[derive(Clone, Debug)]
pub struct TrainedJoint {
    /// The model to save.
    pub file: JointFile,
    /// What to tell the user.
    pub summary: JointSummary,
}

/// Trains a new model, or refits `start`. Rows of `validation` guide the choices, but are not fitted.
pub fn train_joint(
    start: Option<&JointFile>,
    table: &Table,
    validation: Option<&Table>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<TrainedJoint> {
    let options = &options.with_targets_of(start);
    options.check()?;
    options.check_start(start.is_some())?;
    let run = Run { table, validation, options, progress };
    let has_targets =
        start.is_some_and(|it| it.only().is_none() && it.kind() == OutputKind::Targets);
    if options.target.len() > 1 || has_targets {
        let (file, outputs) = options.with_threads(|| targets::train(run, start))?;
        let Size { bytes, stripped_bytes, instructions, .. } = Size::of(&file);
        return Ok(TrainedJoint {
            file,
            summary: JointSummary::Targets { outputs, bytes, stripped_bytes, instructions },
        });
    }
    let task = target::task(table, options, start.map(JointFile::inputs))?;
    let (file, summary) = if task.loss.has_classes() {
        options.with_threads(|| classify::train(run, &task, start))?
    } else {
        let trained = train(start.and_then(JointFile::only), table, validation, options, progress)?;
        (trained.file.into(), trained.summary)
    };
    Ok(TrainedJoint { file, summary: JointSummary::One(summary.into()) })
}

/// The same for a model of one output.
pub fn train(
    start: Option<&ModelFile>,
    table: &Table,
    validation: Option<&Table>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Trained> {
    options.check()?;
    options.check_start(start.is_some())?;
    let run = Run { table, validation, options, progress };
    options.with_threads(|| {
        run.on_problem(start.map(ModelFile::spec), |problem, random| {
            problem.split.job.check_one_output()?;
            let (problem, fitted) = run::fit_output(problem, start, random)?;
            deliver::deliver(&problem, fitted, start)
        })
    })
}
