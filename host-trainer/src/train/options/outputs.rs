//! The options as they stand for one output among several.

use std::slice;

use itertools::Itertools;

use super::{Monotonic, Options};
use crate::Result;
use crate::data::Table;
use crate::error::{ensure, invalid};
use crate::file::JointFile;
use crate::flags::feature_and_output;
use crate::model::{MAX_OUTPUTS, OutputKind, Task};
use crate::task::classes::can_be_positive;
use crate::wording::find_name;

impl Options {
    /// These options, naming every target of a starting model if they name none.
    #[must_use]
    pub fn with_targets_of(&self, start: Option<&JointFile>) -> Self {
        let is_several =
            |file: &&JointFile| file.kind() == OutputKind::Targets && file.only().is_none();
        match start.filter(is_several).filter(|_| self.target.is_empty()) {
            Some(start) => Self { target: start.names().to_vec(), ..self.clone() },
            None => self.clone(),
        }
    }

    /// The options of one of several `targets`, for which the others are no features.
    pub(in crate::train) fn for_target(
        &self,
        index: usize,
        targets: &[String],
        table: &Table,
    ) -> Result<Self> {
        ensure!(targets.len() <= MAX_OUTPUTS, "a model has at most {MAX_OUTPUTS} targets");
        if let Some(name) = targets.iter().duplicates().next() {
            return Err(invalid!("`{name}` is named as a target twice"));
        }
        self.check_tolerances(targets)?;
        let place = |name: &str| find_name(targets, name, "target").ok();
        let is_other = |name: &str| place(name).is_some_and(|place| place != index);
        let mut own = self.directed_for(Some(index), targets, table)?;
        if let Some(name) = own.increasing.iter().chain(&own.decreasing).find(|it| is_other(it)) {
            return Err(invalid!(
                "`{name}` is a target, and so cannot be a feature with a direction"
            ));
        }
        own.target = vec![targets[index].clone()];
        if let Some(label) = &self.positive {
            let has_it =
                |name: &String| table.column(name).is_ok_and(|it| can_be_positive(it, label));
            ensure!(
                targets.iter().any(has_it),
                "`positive` is `{label}`, but no target has two labels of which that is one"
            );
            own.positive.take_if(|_| !has_it(&targets[index]));
        }
        own.ignore.extend(targets.iter().filter(|name| is_other(name)).cloned());
        own.categorical.retain(|name| !is_other(name));
        own.as_is.retain(|name| !is_other(name));
        own.constraints.retain(|claim| !claim.features().into_iter().any(is_other));
        own.max_error.retain(|each| !each.target.as_deref().is_some_and(is_other));
        // The last one counts, and a target's own comes before one for all.
        own.max_error.sort_by_key(|each| each.target.is_some());
        Ok(own)
    }

    pub(in crate::train) fn check_tolerances(&self, targets: &[String]) -> Result<()> {
        let mut names = self.max_error.iter().filter_map(|each| each.target.as_deref());
        let found = names.try_for_each(|name| match find_name(targets, name, "target") {
            Err(_) if name.contains(',') => Err(invalid!(
                "no target is named `{name}`; for several tolerances, repeat `--max-error`"
            )),
            found => found.map(drop),
        });
        found.map_err(|error| error.within("`max-error`"))
    }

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

    /// The same for a task with one raw score, in whose directions no class can be named.
    pub(in crate::train) fn directed_for_all(&self, task: &Task, table: &Table) -> Result<Self> {
        self.directed_for(Some(0), slice::from_ref(&task.target), table).map_err(|error| {
            let columns = table.columns.iter().map(|column| &column.name).collect_vec();
            let aimed = self.increasing.iter().chain(&self.decreasing).find_map(|text| {
                let (feature, class) = feature_and_output(text, &columns, &task.labels).ok()?;
                class.and(Some((text, feature)))
            });
            let Some((text, feature)) = aimed else { return error };
            let (kind, subject) = match task.two_labels() {
                Some([_, positive]) => ("two labels", format!("`{positive}`")),
                None => ("ordered classes", "each class or a later one".to_owned()),
            };
            invalid!(
                "`{text}` names a class, but {kind} take a plain direction, `{feature}`, which \
                 holds for the chance of {subject}"
            )
        })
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
