//! The same for a model of one output or more.

use std::fmt;
use std::path::Path;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::classes::{self, ClassEvaluation};
use super::{Evaluation, Options, measure, task};
use crate::data::{FileRows, ReadOptions, Rows, Table, encode_table, read_rows_with};
use crate::error::{ensure, invalid};
use crate::file::JointFile;
use crate::model::{OutputKind, Spec, Task};
use crate::task::outcomes::is_empty;
use crate::task::without_level;
use crate::wording::{list, printable, quote};
use crate::{Result, feed};

/// The figures of any model. It prints and serialises as the command does.
#[derive(Clone, Debug)]
pub struct JointEvaluation {
    /// The figures.
    pub fit: Fit,
    /// Every row that was read, in the form of [`without_level`].
    pub rows: Rows,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// What was measured.
#[derive(Clone, Debug)]
pub enum Fit {
    /// The only output, or the one that was asked for. A class is then set against the others, and
    /// an ordered class or a later one against the earlier ones.
    One(Evaluation),
    /// Each target that the rows have a column for, with its name.
    Targets(Vec<(String, Evaluation)>),
    /// All classes together.
    Classes(ClassEvaluation),
}

/// Measures a model, or one of its outputs.
#[derive(Clone, Debug)]
pub struct Evaluator<'a> {
    file: &'a JointFile,
    output: Option<usize>,
    options: &'a Options,
}

impl<'a> Evaluator<'a> {
    /// Measures the `output` with this index, or else all.
    pub fn new(file: &'a JointFile, output: Option<usize>, options: &'a Options) -> Self {
        Self { file, output: output.or(file.only().map(|_| 0)), options }
    }

    /// The model that the rows are read for.
    pub fn inputs(&self) -> &'a Spec {
        self.file.inputs_of(self.output)
    }

    /// How to read the columns of outcomes beside the features of [`inputs`](Self::inputs).
    pub fn read_options(&self) -> Result<ReadOptions> {
        let mut read = ReadOptions::default();
        if self.file.kind() != OutputKind::Targets {
            read.target.push(classes::task(self.file, self.output, self.options)?.target);
            // As numbers, long labels would merge.
            read.categorical.clone_from(&read.target);
            self.options.weighting(self.inputs()).add_to(&mut read);
            return Ok(read);
        }
        for (index, task) in self.targets()? {
            let role = if self.output.is_some() { &mut read.required } else { &mut read.optional };
            read.target.extend(task.two_labels().map(|_| task.target.clone()));
            role.push(task.target);
            self.options.add_to(&mut read, self.file.outputs()[index].spec(), task.group);
        }
        for names in [&mut read.required, &mut read.optional, &mut read.categorical] {
            *names = names.drain(..).unique().collect();
        }
        Ok(read)
    }

    /// Evaluates on a CSV file.
    pub fn on_csv(&self, path: &Path) -> Result<JointEvaluation> {
        let (columns, outcomes) = (without_level(self.inputs()), self.read_options()?);
        let FileRows { rows, extra, warnings } = read_rows_with(path, &columns, &outcomes)?;
        self.measure(rows, &extra, warnings)
    }

    /// Evaluates on a table that holds the features and the outcomes.
    pub fn on_table(&self, table: &Table) -> Result<JointEvaluation> {
        let (rows, warnings) = encode_table(table, &without_level(self.inputs()))?;
        self.measure(rows, table, warnings)
    }

    /// The targets to measure, each with its index. One that records no column has that of its name.
    fn targets(&self) -> Result<Vec<(usize, Task)>> {
        let (file, options) = (self.file, self.options);
        ensure!(
            self.output.is_some() || options.target.is_none(),
            "the model has several targets, so say with `for` which one `target` is the column of: {}",
            list(file.names().iter().map(String::as_str))
        );
        let tasks = file.joint().try_map(|index, spec| {
            if self.output.is_some_and(|chosen| chosen != index) {
                return Ok(None);
            }
            ensure!(
                spec.columns().len() == self.inputs().columns().len(),
                "only some outputs take a quantile's level, so measure one at a time with `for`"
            );
            let is_named = file.only().is_none() && spec.training.is_none();
            let target = options.target.clone().or(is_named.then(|| file.names()[index].clone()));
            Ok(Some((index, task(spec, &Options { target, ..options.clone() })?)))
        })?;
        Ok(tasks.into_iter().flatten().collect())
    }

    fn measure(
        &self,
        rows: Rows,
        table: &Table,
        mut warnings: Vec<String>,
    ) -> Result<JointEvaluation> {
        let (file, options) = (self.file, self.options);
        warnings.extend(feed::warnings(&without_level(self.inputs()), &rows));
        let fit = match (file.kind(), self.output) {
            (OutputKind::Targets, Some(index)) => {
                let task = self.targets()?.remove(0).1;
                Fit::One(measure(&file.outputs()[index], task, rows.clone(), table, options)?)
            }
            (OutputKind::Targets, None) => self.measure_targets(&rows, table, &mut warnings)?,
            (_, class) => {
                let task = classes::task(file, class, options)?;
                classes::measure(file, class, task, &rows, table, options)?
            }
        };
        warnings.extend(match &fit {
            Fit::One(only) => only.warnings.clone(),
            Fit::Targets(all) => all.iter().flat_map(|each| each.1.warnings.clone()).collect(),
            Fit::Classes(classes) => classes.warnings.clone(),
        });
        Ok(JointEvaluation { fit, rows, warnings: warnings.into_iter().unique().collect() })
    }

    fn measure_targets(
        &self,
        rows: &Rows,
        table: &Table,
        warnings: &mut Vec<String>,
    ) -> Result<Fit> {
        let is_given = |task: &Task| table.column(&task.target).is_ok_and(|it| !is_empty(it));
        let (given, absent): (Vec<_>, Vec<_>) =
            self.targets()?.into_iter().partition(|target| is_given(&target.1));
        let absent = absent.iter().map(|target| target.1.target.as_str());
        if given.is_empty() {
            return Err(invalid!(
                "the rows have none of the model's targets, {}; `for` and `target` give one of \
                 them another column",
                list(absent)
            ));
        }
        warnings.extend(absent.map(|name| {
            format!("the rows have no values of {}, so it is not measured", quote(name.as_bytes()))
        }));
        let evaluate = |(index, task): (usize, Task)| {
            let (name, output) = (&self.file.names()[index], &self.file.outputs()[index]);
            Ok((name.clone(), measure(output, task, rows.clone(), table, self.options)?))
        };
        given.into_iter().map(evaluate).try_collect().map(Fit::Targets)
    }
}

impl JointEvaluation {
    /// The figures of a model that has one output, with all the warnings.
    pub(super) fn into_only(self) -> Evaluation {
        let Fit::One(only) = self.fit else { unreachable!("one output has one evaluation") };
        Evaluation { warnings: self.warnings, ..only }
    }
}

impl Serialize for JointEvaluation {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match &self.fit {
            Fit::One(only) => only.metrics.serialize(to),
            Fit::Targets(all) => to.collect_map(all.iter().map(|(name, it)| (name, &it.metrics))),
            Fit::Classes(classes) => classes.serialize(to),
        }
    }
}

impl fmt::Display for JointEvaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.fit {
            Fit::One(only) => write!(f, "{:#}", only.metrics),
            Fit::Targets(all) => {
                let blocks = all.iter().map(|(name, evaluation)| {
                    let figures = format!("{:#}", evaluation.metrics);
                    format!("{}\n  {}\n", printable(name), figures.lines().format("\n  "))
                });
                blocks.format("\n").fmt(f)
            }
            Fit::Classes(classes) => write!(f, "{:#}\n{}", classes.metrics, classes.confusion),
        }
    }
}
