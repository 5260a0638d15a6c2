//! Explanations for a model of one output or more. Each is that of an ordinary model.

use itertools::Itertools;

use super::{Background, Explainer, Rank, Reason, reasons};
use crate::Result;
use crate::data::Rows;
use crate::file::JointFile;
use crate::model::{OutputKind, Spec};
use crate::score::{output_scores, view_scores};
use crate::task::likeliest;
use crate::wording::quote;

/// Which outputs of a model to explain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outputs {
    /// Every target, each row's likeliest class, or the one raw score of ordered classes.
    #[default]
    Usual,
    /// Every target or unordered class. Ordered classes still have only one raw score.
    All,
    /// The one with this index.
    One(usize),
}

/// The outputs of a model that are explained for each row.
#[derive(Clone, Debug)]
pub struct Selection<'a> {
    file: &'a JointFile,
    outputs: Vec<usize>,
    /// Whether a row takes only its likeliest class from them.
    is_by_row: bool,
}

/// What was found for one output of one row. Lines come row after row.
#[derive(Clone, Debug, PartialEq)]
pub struct Line<T> {
    /// The index of the row.
    pub row: usize,
    /// The index of the output.
    pub output: usize,
    /// What was found.
    pub found: T,
}

/// A raw score, split among the features.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The mean raw score of the background.
    pub base: f64,
    /// One value for each feature. With `base` they add up to the raw score.
    pub contributions: Vec<f64>,
    /// The raw score.
    pub raw_score: f64,
}

/// A score, with the reasons for its raw score.
#[derive(Clone, Debug, PartialEq)]
pub struct Reasons {
    /// A target's value, a class's probability, or the chance of an ordered class or a later one.
    pub score: f64,
    /// As the C library gives them for the output's view.
    pub reasons: Vec<Reason>,
}

/// An [`Explainer`] for each output of a [`Selection`].
#[derive(Debug)]
pub struct JointExplainer<'a> {
    selection: &'a Selection<'a>,
    explainers: Vec<Explainer<'a>>,
}

impl<'a> Selection<'a> {
    /// Refuses the first of ordered classes, whose score is always 1.
    pub fn new(file: &'a JointFile, wanted: Outputs) -> Result<Self> {
        let outputs = match (wanted, file.kind()) {
            (Outputs::One(index), _) => file.check_varies(index).map(|()| vec![index])?,
            (_, OutputKind::OrderedClasses) => file.varying().take(1).collect(),
            _ => file.varying().collect(),
        };
        let is_by_row = (wanted, file.kind()) == (Outputs::Usual, OutputKind::Classes);
        Ok(Self { file, outputs, is_by_row })
    }

    /// The one output that every line is about, if there is one.
    pub fn only(&self) -> Option<usize> {
        self.outputs.iter().copied().exactly_one().ok()
    }

    /// The model that the rows are read for.
    pub fn inputs(&self) -> &'a Spec {
        self.file.inputs_of(self.only())
    }

    /// Which raw score is explained, if the model has classes.
    pub fn description(&self) -> Option<String> {
        let name = self.only().map(|index| quote(self.file.names()[index].as_bytes()));
        let each = if self.is_by_row { "each row's likeliest class" } else { "each class" };
        let name = name.as_deref().unwrap_or(each);
        match self.file.kind() {
            OutputKind::Targets => None,
            OutputKind::Classes => Some(format!(
                "the raw score of {name}; a probability also depends on the other classes"
            )),
            OutputKind::OrderedClasses => Some(format!(
                "the log-odds of {name} or a later class; those of the others differ by a constant"
            )),
        }
    }

    /// As [`Background::choose`], with the same rows for all outputs.
    pub fn background(
        &self,
        given: Option<&Rows>,
        explained: &Rows,
        limit: Option<usize>,
    ) -> Result<Background> {
        let specs = self.outputs.iter().map(|&index| self.file.outputs()[index].spec());
        let costliest = specs.max_by_key(|spec| spec.lattices.len()).unwrap_or(self.inputs());
        Background::choose(costliest, given, explained, limit)
    }

    /// Prepares to explain against all the rows of `background`.
    pub fn explainer(&'a self, background: &Rows) -> Result<JointExplainer<'a>> {
        let explainer = |&index: &usize| Explainer::new(&self.file.outputs()[index], background);
        let explainers = self.outputs.iter().map(explainer).try_collect()?;
        Ok(JointExplainer { selection: self, explainers })
    }

    /// Up to `count` reasons for each line.
    pub fn reasons(&self, rows: &Rows, rank: Rank, count: usize) -> Result<Vec<Line<Reasons>>> {
        self.lines(rows, |place, rows| {
            let index = self.outputs[place];
            let found = reasons(&self.file.outputs()[index], rows, rank, count)?;
            let scores = view_scores(self.file, index, rows)?;
            Ok(scores.into_iter().zip(found).map(|(score, reasons)| Reasons { score, reasons }))
        })
    }

    /// Gives `work` each output's place in the selection, with the rows that it is explained for.
    fn lines<Found: Iterator>(
        &self,
        rows: &Rows,
        work: impl Fn(usize, &Rows) -> Result<Found>,
    ) -> Result<Vec<Line<Found::Item>>> {
        let chances = self.is_by_row.then(|| output_scores(self.file, rows)).transpose()?;
        let called = chances.map(|all| all.chunks(self.outputs.len()).map(likeliest).collect_vec());
        let mut lines = Vec::new();
        for (place, &output) in self.outputs.iter().enumerate() {
            let is_own = |&row: &usize| called.as_ref().is_none_or(|called| called[row] == output);
            let own = (0..rows.len()).filter(is_own).collect_vec();
            let found = work(place, &rows.select(&own))?;
            lines.extend(own.into_iter().zip(found).map(|(row, found)| Line {
                row,
                output,
                found,
            }));
        }
        lines.sort_by_key(|line| line.row);
        Ok(lines)
    }
}

impl JointExplainer<'_> {
    /// The Shapley values of each line.
    pub fn explain(&self, rows: &Rows) -> Result<Vec<Line<Split>>> {
        self.selection.lines(rows, |place, rows| {
            let found = self.explainers[place].explain(rows)?;
            let split = |(values, &raw_score): (&[f64], &f64)| Split {
                base: found.base,
                contributions: values.to_vec(),
                raw_score,
            };
            let each_row = found.contributions.chunks(rows.width).zip(&found.raw_scores);
            Ok(each_row.map(split).collect_vec().into_iter())
        })
    }
}
