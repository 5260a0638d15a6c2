//! Training: from a [`Table`] to a model file, which depends on neither the CPU nor the threads.
//!
//! [`train`] is a straight line of stages, and none reaches back into an earlier one. The modules
//! form layers as the crate's do:
//!
//! ```text
//! deliver  partition
//! fit  advice  summary
//! auto  precise  refine  codes
//! structure  balance
//! knots  prune  stream
//! probe
//! blueprint  problem
//! split
//! job  process
//! solver
//! range  worst
//! dataset  schema  target
//! engine
//! loss  options
//! limits  random  clock
//! ```

mod advice;
mod auto;
mod balance;
mod blueprint;
mod clock;
mod codes;
mod dataset;
mod deliver;
mod engine;
mod fit;
mod job;
mod knots;
mod limits;
mod loss;
mod options;
mod partition;
mod precise;
mod probe;
mod problem;
mod process;
mod prune;
mod random;
mod range;
mod refine;
mod schema;
mod solver;
mod split;
mod stream;
mod structure;
mod summary;
mod target;
mod worst;

use crate::Result;
use crate::data::Table;
use crate::file::ModelFile;

pub use balance::{Totals, balance, finish};
pub use deliver::Trained;
pub use engine::Progress;
use job::Job;
pub use limits::CATEGORIES as MOST_CATEGORIES;
pub use options::{
    AllowedError, FeatureOptions, Knots, Monotonic, Names, Options, Range, Sharing, SmoothingLevel,
    Special, Strength, Structure,
};
pub use partition::{Round, average, fit_partition, partition_totals};
use problem::Problem;
use random::Random;
pub use refine::{Axis, Coverage};
use split::Split;
pub use summary::{CrossValidation, Refinement, Size, Summary};
pub use worst::{Miss, Tolerance};

/// Trains a new model, or refits `start`. Rows of `validation` guide the choices, but are not fitted.
pub fn train(
    start: Option<&ModelFile>,
    table: &Table,
    validation: Option<&Table>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Trained> {
    options.check()?;
    options.check_start(start.is_some())?;
    options.with_threads(|| {
        let random = &mut Random::new(options.seed.unwrap_or(0));
        let mut job = Job::read(start.map(ModelFile::spec), table, validation, options)?;
        codes::set_apart(&mut job)?;
        range::reach_rows(&mut job.model, &job.dataset, options)?;
        let split = Split::new(&job, random)?;
        let grids = knots::first_grids(&job, &split.sampled)?;
        let problem = Problem::new(&split, grids, progress, random)?;
        if let Some(start) = start {
            return refit(&refine::adapt_loss(problem), start, random);
        }
        let (problem, fitted) = fit::new_model(problem, random)?;
        deliver::deliver(&problem, fitted, None)
    })
}

fn refit(problem: &Problem, start: &ModelFile, random: &mut Random) -> Result<Trained> {
    let fitted = match refine::solve(problem, start.spec(), random)? {
        Some(fitted) => fitted,
        None => fit::to_all_rows(problem, refine::descend(problem, random)?, random)?,
    };
    let fitted = refine::limit_change(problem.split.job, start, fitted)?;
    deliver::deliver(problem, fitted, Some(start))
}
