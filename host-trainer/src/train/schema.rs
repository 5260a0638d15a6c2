//! Decides what is predicted, and from which features.

use itertools::Itertools;

use super::clock::is_clock;
use super::engine::Regularisers;
use super::limits;
use super::options::{FeatureOptions, Knots, Monotonic, Options};
use crate::data::{Column, Table, Values, count_labels};
use crate::error::{ensure, invalid};
use crate::model::{Direction, Feature, Input, LEVEL_FEATURE, Spec, Task};
use crate::task::Outcomes;
use crate::task::outcomes::as_labels;
use crate::wording::find_name;
use crate::{Result, enforce};

/// Each column's settings, gathered from the lists and the per-feature tables of the options.
fn settings(names: &[&str], options: &Options) -> Result<Vec<FeatureOptions>> {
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

/// The direction that the options give each feature.
pub fn directions(features: &[Feature], options: &Options) -> Result<Vec<Option<Direction>>> {
    let names = features.iter().map(|feature| feature.name.as_str()).collect_vec();
    let direction = |(settings, Feature { name, categories, .. }): (FeatureOptions, &Feature)| {
        ensure!(
            settings.direction().is_none() || categories.is_none(),
            "`{name}` is categorical, and so has no direction"
        );
        Ok(settings.direction())
    };
    settings(&names, options)?.into_iter().zip(features).map(direction).collect()
}

impl FeatureOptions {
    fn direction(&self) -> Option<Direction> {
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

/// The starting model with the options' directions and constraints added, and each feature's settings.
pub fn continued(
    start: &Spec,
    task: &Task,
    options: &Options,
) -> Result<(Spec, Vec<FeatureOptions>)> {
    let mut spec = Spec { scales: None, ..start.clone() };
    ensure!(
        spec.output.link == task.loss.kind().link(),
        "the {} loss does not suit the starting model's link",
        task.loss.kind().name()
    );
    match start.task().filter(Task::has_level_feature) {
        Some(earlier) => {
            ensure!(
                earlier.loss == task.loss,
                "the starting model has knots for the quantiles {}, and can be refitted only for \
                 those; for others, or for another loss, train a new model",
                earlier.levels().iter().join(", ")
            );
        }
        None => {
            ensure!(
                !task.has_level_feature(),
                "several quantiles need the input `{LEVEL_FEATURE}`, which the starting model \
                 was not trained with; train a new model"
            );
        }
    }
    let names: Vec<&str> = start.features.iter().map(|feature| feature.name.as_str()).collect();
    let settings = settings(&names, options)?;
    for (feature, settings) in spec.features.iter_mut().zip(&settings) {
        let name = &feature.name;
        let wanted = settings.direction().or(feature.monotonic);
        ensure!(
            feature.monotonic.is_none_or(|own| Some(own) == wanted),
            "the starting model has `{name}` the other way"
        );
        ensure!(
            wanted.is_none() || feature.categories.is_none(),
            "`{name}` is categorical, and so has no direction"
        );
        for &value in &settings.special {
            let index = (feature.special_index(value)).ok_or_else(|| {
                invalid!("the starting model lacks that special value of `{name}`")
            })?;
            // The start may know only the float that the code was rounded to.
            if start.input == Input::Float {
                feature.special[index] = Feature::as_special(value);
            }
        }
        feature.monotonic = wanted;
    }
    let added = options.constraints.iter().filter(|claim| !start.constraints.contains(claim));
    spec.constraints.extend(added.cloned());
    enforce::restrict(&mut spec)?;
    Ok((spec, settings))
}

/// The columns that a new model reads, and the clocks that it leaves out.
pub fn columns<'a>(
    table: &'a Table,
    task: &Task,
    options: &Options,
) -> Result<[Vec<&'a Column>; 2]> {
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
        let is_role = |name: &&String| table.column(name).is_ok_and(|c| Some(&c.name) == column);
        if let Some(name) = options.increasing.iter().chain(&options.decreasing).find(is_role) {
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

    let named = read.required.iter().chain(&read.categorical);
    let named = named.filter_map(|name| Some(&table.column(name).ok()?.name)).collect_vec();
    let (others, clocks): (Vec<&Column>, _) =
        columns.iter().partition(|column| named.contains(&&column.name) || !is_clock(column));
    Ok(if others.iter().any(|column| varies(column)) {
        [others, clocks]
    } else {
        [columns, vec![]]
    })
}

fn varies(column: &Column) -> bool {
    match &column.values {
        Values::Numbers(numbers) => !numbers.iter().filter(|number| !number.is_nan()).all_equal(),
        Values::Labels { labels, .. } => labels.len() > 1,
    }
}

/// A new model's features and constraints, and each feature's settings.
pub fn blank(
    columns: Vec<&Column>,
    task: &Task,
    outcomes: &Outcomes,
    options: &Options,
) -> Result<(Spec, Vec<FeatureOptions>)> {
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
        let levels = task.levels().iter().copied().map(f64::from).collect();
        settings[count - 1].knots = Some(Knots::At(levels));
    }
    Ok((Spec { features, constraints: options.constraints.clone(), ..Spec::default() }, settings))
}

fn feature(column: &Column, settings: &FeatureOptions, outcomes: &Outcomes) -> Result<Feature> {
    let name = column.name.clone();
    if !settings.categorical && matches!(column.values, Values::Numbers(_)) {
        let special = settings.special.iter().map(|&value| value + 0.0);
        let special = special.sorted_by(f64::total_cmp).dedup().collect_vec();
        for (&low, &high) in special.iter().tuple_windows() {
            ensure!(
                (low as f32) < high as f32,
                "the special values {low} and {high} of `{name}` are the same 32-bit float; \
                 give them smaller codes in the data"
            );
        }
        let special = special.into_iter().map(Feature::as_special).collect_vec();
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
    let values = as_labels(column)?;
    let Values::Labels { labels, codes } = &*values else { return Ok(Vec::new()) };
    let counts = count_labels(labels.len(), outcomes.rows().map(|row| codes[row as usize]));
    let seen = (0..labels.len()).filter(|&code| counts[code] > 0);
    let commonest =
        seen.sorted_by_key(|&code| std::cmp::Reverse(counts[code])).take(limits::CATEGORIES);
    Ok(commonest.sorted().map(|code| labels[code].clone()).collect())
}
