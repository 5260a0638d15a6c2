//! What one part of the page is about.

use std::ops::Range;

use itertools::Itertools;

use crate::Result;
use crate::data::Rows;
use crate::file::{JointFile, ModelFile};
use crate::model::{OutputKind, Spec};
use crate::score::{output_scores, view_scores};

/// One output of a model, or all of its classes together.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub file: &'a JointFile,
    pub output: Option<usize>,
}

impl<'a> Subject<'a> {
    /// The features, with every calibrator that can move a score.
    pub fn inputs(self) -> &'a Spec {
        self.file.inputs_of(self.output)
    }

    /// The outputs whose raw scores it rests on. The middle one stands for all ordered classes.
    pub fn outputs(self) -> Range<usize> {
        let count = self.file.outputs().len();
        let middle = (self.file.kind() == OutputKind::OrderedClasses).then_some(count / 2);
        self.output.or(middle).map_or(0..count, |index| index..index + 1)
    }

    pub fn models(self) -> &'a [ModelFile] {
        &self.file.outputs()[self.outputs()]
    }

    /// The labels of the classes, if it is about all of them.
    pub fn classes(self) -> Option<&'a [String]> {
        self.output.is_none().then(|| self.file.names())
    }

    /// The mean of its one score, or of each class's probability.
    pub fn means(self, rows: &Rows) -> Result<Vec<f64>> {
        let (scores, count) = match self.output {
            Some(output) => (view_scores(self.file, output, rows)?, 1),
            None => (output_scores(self.file, rows)?, self.file.outputs().len()),
        };
        let total = |class| scores.iter().skip(class).step_by(count).sum::<f64>();
        Ok((0..count).map(|class| total(class) / rows.len() as f64).collect_vec())
    }

    /// What its score is, if it is about one class.
    pub fn class_score(self) -> Option<String> {
        let label = &self.file.names()[self.output?];
        match self.file.kind() {
            OutputKind::Targets => None,
            OutputKind::Classes => Some(format!("the probability of “{label}”")),
            OutputKind::OrderedClasses => Some(format!("the chance of “{label}” or a later class")),
        }
    }
}
