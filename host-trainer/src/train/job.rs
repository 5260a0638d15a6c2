//! The first stage: what is to be predicted, from which features, and the rows to learn it from.

use super::dataset::Dataset;
use super::options::{FeatureOptions, Knots, Options};
use super::{range, schema, target};
use crate::Result;
use crate::data::{Column, Table};
use crate::error::ensure;
use crate::model::{Constraint, Direction, Link, Loss, Spec, Task, feature_index};
use crate::task::Outcomes;

/// A target is often zero if it is so in this many rows, and in one of every so many.
const LEAST_ZEROS: usize = 10;
const ROWS_PER_ZERO: usize = 10;

pub struct Job<'a> {
    pub options: &'a Options,
    pub task: Task,
    /// The starting model of a refit, or a new one's features and constraints.
    pub model: Spec,
    pub is_refit: bool,
    pub settings: Vec<FeatureOptions>,
    /// For each unordered class, the direction that the options give each feature in its raw score.
    pub directions: Vec<Vec<Option<Direction>>>,
    pub dataset: Dataset<'a>,
    pub validation: Option<Dataset<'a>>,
    /// What was made of columns that are not what they seem.
    pub warnings: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn read(
        start: Option<&Spec>,
        table: &'a Table,
        validation: Option<&'a Table>,
        options: &'a Options,
    ) -> Result<Self> {
        let task = target::task(table, options, start)?;
        let mut outcomes = Outcomes::read(table, &task)?;
        outcomes.warnings.extend(options.weighting(start).warning(table));
        outcomes.warnings.extend(target::hint(table, &task, options).filter(|_| start.is_none()));
        let [columns, clocks] = match start {
            Some(_) => Default::default(),
            None => schema::columns(table, &task, options)?,
        };
        let describe = |options: &Options| match start {
            Some(start) => schema::continued(start, &task, options),
            None => schema::blank(columns.clone(), &task, &outcomes, options),
        };
        let classes = if task.loss == Loss::Softmax { &task.labels[..] } else { &[] };
        let (mut model, settings) = match classes {
            [] => describe(&options.directed_for_all(&task, table)?)?,
            _ => describe(&options.undirected(classes, table)?)?,
        };
        let directions = |class| {
            let options = options.directed_for(Some(class), classes, table)?;
            schema::directions(&model.features, &options)
        };
        let directions = (0..classes.len()).map(directions).collect::<Result<_>>()?;
        model.constraints.retain(|claim| target::as_order(claim, &task.target).is_none());
        model.constraints.iter().try_for_each(|claim| claim.check(&model.features))?;
        let dataset = Dataset::new(table, &model, &task, outcomes)?;
        range::resolve(&model.features, options)?;
        let read = |table: &'a Table| {
            let weight = task.weight.clone().filter(|name| table.position(name).is_ok());
            let group = task.group.clone().filter(|_| task.loss == Loss::Ranking);
            let task = Task { weight, group, ..task.clone() };
            Dataset::new(table, &model, &task, Outcomes::read_held_out(table, &task)?)
        };
        let validation =
            validation.map(read).transpose().map_err(|e| e.within("validation data"))?;
        let (is_refit, warnings) = (start.is_some(), Vec::new());
        let mut job = Self {
            options,
            task,
            model,
            is_refit,
            settings,
            directions,
            dataset,
            validation,
            warnings,
        };
        for Column { name, .. } in clocks {
            job.dataset.group_in_runs();
            job.warnings.push(format!(
                "column `{name}` is left out: it is a clock or a counter; to keep it, name it with `as-is`"
            ));
        }
        job.add_floor();
        Ok(job)
    }

    /// Refuses a job whose model would have several outputs.
    pub fn check_one_output(&self) -> Result<()> {
        ensure!(
            self.options.target.len() <= 1 && !self.task.loss.has_classes(),
            "this trains a model of one output, not one of several targets or of classes"
        );
        Ok(())
    }

    /// Whether the user has said how many knots a feature has, or where.
    pub fn has_set_knots(&self, feature: usize) -> bool {
        self.options.knots.is_some() || self.settings[feature].knots.is_some()
    }

    /// Whether the user has said where a feature's knots are.
    pub fn has_placed_knots(&self, feature: usize) -> bool {
        matches!(self.settings[feature].knots, Some(Knots::At(_)))
    }

    /// Whether a constraint names a feature.
    pub fn constrains(&self, feature: usize) -> bool {
        let mut named = self.model.constraints.iter().flat_map(Constraint::features);
        named.any(|name| feature_index(&self.model.features, name).is_ok_and(|at| at == feature))
    }

    /// Claims that the score is at least zero, if the target is an amount that often is zero.
    fn add_floor(&mut self) {
        let Task { target, loss, .. } = &self.task;
        let allowed = self.model.allowed_scores();
        if self.is_refit
            || loss.kind().link() != Link::Identity
            || *loss == Loss::Ranking
            || allowed.low.is_finite()
            || allowed.high <= 0.0
            || !self.options.range.is_empty()
            || self.options.takes_as_is(target)
        {
            return;
        }
        let outcomes = &self.dataset.outcomes;
        let targets = || outcomes.rows().map(|row| outcomes.get(row).target);
        let (zeros, rows) = (targets().filter(|&target| target == 0.0).count(), targets().count());
        if (LEAST_ZEROS.max(rows / ROWS_PER_ZERO)..rows).contains(&zeros)
            && targets().all(|target| target >= 0.0)
        {
            self.model.constraints.push(Constraint::Bounds { min: Some(0.0), max: None });
            self.warnings.push(format!(
                "target `{target}` is often 0 and never less, so the score is kept at 0 or above; \
                 to allow less, name it with `as-is`"
            ));
        }
    }
}
