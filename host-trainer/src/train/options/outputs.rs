//! The options as they stand for one output among several.

use itertools::Itertools;

use super::{Monotonic, Options};
use crate::Result;
use crate::data::Table;
use crate::error::invalid;
use crate::flags::feature_and_output;

impl Options {
    /// These options with only the directions that are for all `outputs`, or for one of them, and
    /// with each under its feature's plain name.
    pub(in crate::train) fn directed_for(
        &self,
        output: Option<usize>,
        outputs: &[String],
        table: &Table,
    ) -> Result<Self> {
        let columns = table.columns.iter().map(|column| &column.name).collect_vec();
        let own = |texts: &[String]| -> Result<Vec<String>> {
            let aims = texts.iter().map(|text| feature_and_output(text, &columns, outputs));
            let kept = aims.filter_ok(|aim| aim.1.is_none() || aim.1 == output);
            kept.map_ok(|aim| aim.0.to_owned()).collect()
        };
        let (increasing, decreasing) = (own(&self.increasing)?, own(&self.decreasing)?);
        Ok(Self { increasing, decreasing, ..self.clone() })
    }

    /// These options without the directions of unordered classes, each of which must name its class.
    pub(in crate::train) fn undirected(&self, labels: &[String], table: &Table) -> Result<Self> {
        let common = self.directed_for(None, labels, table)?;
        let in_tables = self.features.iter().filter(|it| it.1.monotonic != Monotonic::None);
        let mut names =
            common.increasing.iter().chain(&common.decreasing).chain(in_tables.map(|it| it.0));
        match names.next() {
            None => Ok(common),
            Some(name) => Err(invalid!(
                "the direction of `{name}` names no class, and the probabilities cannot all rise \
                 or fall; write it as `{name}:{}` for one class's raw score, or give the target's \
                 `order` if the classes have one",
                labels[0]
            )),
        }
    }
}
