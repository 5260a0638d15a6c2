//! Decides what is predicted, and from which features.

use itertools::Itertools;

use super::dataset::LEVEL_FEATURE;
use super::engine::Regularisers;
use super::options::{FeatureOptions, Monotonic};
use super::outcomes::{self, Outcomes, Reader, Task, as_labels, labels_of};
use super::{Loss, Options};
use crate::Result;
use crate::data::{Column, Table, Values, find_name};
use crate::error::{ensure, invalid};
use crate::spec::{Direction, Feature, Spec};
use crate::train::limits;

/// The task that the options ask for. What they leave open comes from `start`, or from the data.
pub fn task(table: &Table, options: &Options, start: Option<&Spec>) -> Result<Task> {
    let earlier = start.and_then(Task::of_model);
    let target = options.target.as_ref().or(earlier.as_ref().map(|task| &task.target));
    let column = table
        .column(target.ok_or_else(|| invalid!("name the column to predict with `target`"))?)?;
    let implied = [
        (!options.quantiles.is_empty(), Loss::Quantile),
        (options.huber_delta.is_some(), Loss::Huber),
        (options.positive.is_some(), Loss::Logistic),
    ];
    let loss = (options.loss.or(implied.iter().find(|entry| entry.0).map(|entry| entry.1)))
        .or(earlier.as_ref().map(|task| task.loss))
        .or(start.map(|spec| Loss::for_link(spec.output.link)));
    let known = earlier.as_ref().and_then(|task| task.classes.clone());
    let classes = match (loss, known) {
        (Some(Loss::Logistic), Some(known)) => Some(known),
        (None | Some(Loss::Logistic), _) => outcomes::classes(column, options.positive.as_deref())?,
        _ => None,
    };
    if let (Some(classes), Some(positive)) = (&classes, &options.positive) {
        let is_same = outcomes::class_index(classes, positive)? == 1;
        ensure!(
            is_same,
            "the starting model's positive label is `{}`, not `{positive}`",
            classes[1]
        );
    }
    let loss = loss.unwrap_or(if classes.is_some() { Loss::Logistic } else { Loss::Squared });
    let levels = match earlier {
        _ if loss != Loss::Quantile => vec![],
        _ if !options.quantiles.is_empty() => {
            options.quantiles.iter().map(|&level| level as f32).sorted_by(f32::total_cmp).collect()
        }
        Some(earlier) if earlier.loss == loss => earlier.levels,
        _ => vec![0.5],
    };
    ensure!(
        loss != Loss::Ranking || options.group.is_some(),
        "the ranking loss needs a `group` column"
    );
    let name = |name: &Option<String>| {
        name.as_ref().map(|name| Ok(table.column(name)?.name.clone())).transpose()
    };
    let (weight, group): (Result<_>, Result<_>) = (name(&options.weight), name(&options.group));
    Ok(Task { target: column.name.clone(), loss, classes, levels, weight: weight?, group: group? })
}

/// Each column's settings, gathered from the lists and the per-feature tables of the options.
pub fn settings(names: &[&str], options: &Options) -> Result<Vec<FeatureOptions>> {
    let mut all = vec![FeatureOptions::default(); names.len()];
    let find = |name: &str| find_name(names, name, "column");
    for (name, settings) in options.features.iter().filter(|(_, settings)| !settings.ignore) {
        all[find(name)?] = settings.clone();
    }
    for (list, monotonic) in
        [(&options.increasing, Monotonic::Increasing), (&options.decreasing, Monotonic::Decreasing)]
    {
        for name in list {
            let earlier = std::mem::replace(&mut all[find(name)?].monotonic, monotonic);
            ensure!(
                earlier == Monotonic::None || earlier == monotonic,
                "`{name}` cannot be both increasing and decreasing"
            );
        }
    }
    for special in &options.special {
        all[find(&special.feature)?].special.push(special.value);
    }
    for name in &options.categorical {
        find(name).map(|index| all[index].categorical = true).ok();
    }
    Ok(all)
}

impl FeatureOptions {
    pub(super) fn direction(&self) -> Option<Direction> {
        match self.monotonic {
            Monotonic::None => None,
            Monotonic::Increasing => Some(Direction::Increasing),
            Monotonic::Decreasing => Some(Direction::Decreasing),
        }
    }

    pub(super) fn regularisers(&self, shared: &Options) -> Regularisers {
        let pick = |own: Option<_>, shared| own.or(shared).unwrap_or_default();
        Regularisers {
            calibrator: [
                pick(self.laplacian, shared.laplacian),
                pick(self.hessian, shared.hessian),
                pick(self.wrinkle, shared.wrinkle),
            ],
            lattice_laplacian: pick(self.lattice_laplacian, shared.lattice_laplacian),
            torsion: pick(self.torsion, shared.torsion),
        }
    }
}

/// The features of a new model, and their settings.
pub fn features(
    table: &Table,
    task: &Task,
    outcomes: &Outcomes,
    options: &Options,
) -> Result<(Vec<Feature>, Vec<FeatureOptions>)> {
    let read = options.read_options();
    // A table that was read with these options has already lost the ignored columns.
    let ignored: Vec<usize> =
        read.ignore.iter().filter_map(|name| table.position(name).ok()).collect();
    read.categorical
        .iter()
        .filter(|name| !read.ignore.contains(name))
        .try_for_each(|name| table.position(name).map(drop))?;
    let roles = [
        ("target", Some(&task.target)),
        ("weight", task.weight.as_ref()),
        ("group", task.group.as_ref()),
    ];
    for (role, column) in roles {
        let mut constrained = options.increasing.iter().chain(&options.decreasing);
        if let Some(name) = constrained.find(|name| {
            table.column(name).ok().map(|c| &c.name).is_some_and(|name| Some(name) == column)
        }) {
            return Err(invalid!(
                "`{name}` is the {role}, and so cannot be a feature with a direction"
            ));
        }
    }
    let is_feature = |(index, column): &(usize, &Column)| {
        !ignored.contains(index) && roles.iter().all(|role| role.1 != Some(&column.name))
    };
    let columns: Vec<&Column> =
        table.columns.iter().enumerate().filter(is_feature).map(|entry| entry.1).collect();
    ensure!(!columns.is_empty(), "there is no column to predict `{}` from", task.target);
    let mut names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    if task.has_level_feature() {
        ensure!(
            find_name(&names, LEVEL_FEATURE, "column").is_err(),
            "several quantiles add an input `{LEVEL_FEATURE}`; rename or ignore the column of that name"
        );
        names.push(LEVEL_FEATURE);
    }
    let (count, most) = (names.len(), limits::FEATURES);
    ensure!(count <= most, "there are {count} features, but a model has at most {most}");

    let mut settings = settings(&names, options)?;
    let describe = |(column, settings)| feature(column, settings, outcomes);
    let mut features: Vec<Feature> =
        columns.into_iter().zip(&settings).map(describe).try_collect()?;
    if task.has_level_feature() {
        let monotonic = Some(Direction::Increasing);
        features.push(Feature { name: LEVEL_FEATURE.to_owned(), monotonic, ..Feature::default() });
        let levels = task.levels.iter().copied().map(f64::from).collect();
        settings[count - 1].knots = Some(super::Knots::At(levels));
    }
    Ok((features, settings))
}

fn feature(column: &Column, settings: &FeatureOptions, outcomes: &Outcomes) -> Result<Feature> {
    let name = column.name.clone();
    if !settings.categorical && matches!(column.values, Values::Numbers(_)) {
        let special = settings.special.iter().map(|&value| value as f32 + 0.0);
        let special = special.sorted_by(f32::total_cmp).dedup().map(f64::from).collect_vec();
        let (count, most) = (special.len(), limits::SPECIALS);
        ensure!(count <= most, "`{name}` has {count} special values, but the limit is {most}");
        return Ok(Feature {
            name,
            monotonic: settings.direction(),
            special,
            ..Feature::default()
        });
    }
    ensure!(
        settings.direction().is_none(),
        "`{name}` is categorical, and so cannot be increasing or decreasing; give a category order instead"
    );
    ensure!(
        settings.special.is_empty() && settings.knots.is_none(),
        "`{name}` is categorical, and so has neither knots nor special values"
    );
    let categories = vocabulary(column, outcomes)?;
    ensure!(!categories.is_empty(), "categorical column `{name}` is empty; ignore it");
    Ok(Feature { name, categories: Some(categories), ..Feature::default() })
}

/// The labels of the rows that count. Past the limit, the rarest are left to score as missing.
fn vocabulary(column: &Column, outcomes: &Outcomes) -> Result<Vec<String>> {
    let column = Column { name: column.name.clone(), values: as_labels(column)?.into_owned() };
    let labels = labels_of(&column.values);
    let codes =
        Reader::labels(&column, |labels| Ok((0..labels.len()).map(|code| code as f32).collect()))?;
    let mut counts = vec![0_u32; labels.len()];
    for code in outcomes.rows().map(|row| codes.get(row as usize)).filter(|code| !code.is_nan()) {
        counts[code as usize] += 1;
    }
    let seen = (0..labels.len()).filter(|&code| counts[code] > 0);
    let commonest =
        seen.sorted_by_key(|&code| std::cmp::Reverse(counts[code])).take(limits::CATEGORIES);
    Ok(commonest.sorted().map(|code| labels[code].clone()).collect())
}
