//! The line of stages for one target, from its rows to a fitted model.

use super::engine::Progress;
use super::job::Job;
use super::options::Options;
use super::problem::{Fitted, Problem};
use super::random::Random;
use super::split::Split;
use super::{codes, fit, knots, range, refine};
use crate::Result;
use crate::data::Table;
use crate::file::ModelFile;
use crate::model::Spec;

/// All that training is given, but for a starting model.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub table: &'a Table,
    pub validation: Option<&'a Table>,
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
}

impl Run<'_> {
    /// Takes the stages up to the knots, which come out the same each time, and hands them to `rest`.
    pub fn on_problem<T>(
        self,
        start: Option<&Spec>,
        rest: impl FnOnce(Problem, &mut Random) -> Result<T>,
    ) -> Result<T> {
        let random = &mut Random::new(self.options.seed.unwrap_or(0));
        let mut job = Job::read(start, self.table, self.validation, self.options)?;
        codes::set_apart(&mut job)?;
        range::reach_rows(&mut job.model, &job.dataset, self.options)?;
        let split = Split::new(&job, random)?;
        let grids = knots::first_grids(&job, &split.sampled)?;
        rest(Problem::new(&split, grids, self.progress, random)?, random)
    }
}

/// Fits a new model of one output, or refits `start`.
pub fn fit_output<'a>(
    problem: Problem<'a>,
    start: Option<&ModelFile>,
    random: &mut Random,
) -> Result<(Problem<'a>, Fitted)> {
    let Some(start) = start else { return fit::new_model(problem, random) };
    let problem = refine::adapt_loss(problem);
    let fitted = match refine::solve(&problem, start.spec(), random)? {
        Some(fitted) => fitted,
        None => fit::to_all_rows(
            &problem,
            refine::descend(&problem, &problem.split.job.model, random)?,
            random,
        )?,
    };
    let fitted = refine::limit_change(problem.split.job, start, fitted)?;
    Ok((problem, fitted))
}
