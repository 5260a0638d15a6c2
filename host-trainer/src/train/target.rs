//! Decides what is predicted: the target, its labels and its loss.

use itertools::Itertools;

use super::limits;
use super::options::Options;
use crate::Result;
use crate::data::{Column, Table, Values, without_marks};
use crate::error::{ensure, invalid};
use crate::model::{Constraint, Loss, LossKind, MAX_OUTPUTS, Spec, Task};
use crate::task::classes;
use crate::task::outcomes::is_present;
use crate::wording::find_name;

/// A numeric target with at most so many whole values may have been meant as classes.
const FEW_VALUES: usize = 12;

/// The task that the options ask for. What they leave open comes from `start`, or from the data.
pub fn task(table: &Table, options: &Options, start: Option<&Spec>) -> Result<Task> {
    start.map_or(Ok(()), Spec::check_task)?;
    let earlier = start.and_then(Spec::task);
    let target = options.target.first().or(earlier.as_ref().map(|task| &task.target));
    let column = table
        .column(target.ok_or_else(|| invalid!("name the column to predict with `target`"))?)?;
    options.check_tolerances(std::slice::from_ref(&column.name))?;
    let (kind, labels) = match (options.loss_from(start), &earlier) {
        (Some(kind), Some(known)) if kind == known.loss.kind() && !known.labels.is_empty() => {
            let is_same = |order: &[String]| {
                order
                    .iter()
                    .map(|it| classes::class_index(&known.labels, it).ok())
                    .eq((0..known.labels.len()).map(Some))
            };
            ensure!(
                order(column, options).is_none_or(is_same),
                "the starting model has the labels {}, in this order",
                known.labels.iter().format(", ")
            );
            (kind, known.labels.clone())
        }
        (kind, _) => read_labels(column, kind, options)?,
    };
    let loss = match (kind, earlier.map(|task| task.loss)) {
        (LossKind::Huber, _) => Loss::Huber {
            delta: options.huber_delta.or_else(|| start?.training.as_ref()?.fixed_delta()),
        },
        (LossKind::Quantile, _) if !options.quantiles.is_empty() => {
            let levels = options.quantiles.iter().map(|&level| level as f32);
            Loss::Quantile { levels: levels.sorted_by(f32::total_cmp).collect() }
        }
        (_, earlier) => earlier.filter(|loss| loss.kind() == kind).unwrap_or(Loss::of(kind)),
    };
    let group = options.ranking_group(start).or(options.group.clone());
    ensure!(loss != Loss::Ranking || group.is_some(), "the ranking loss needs a `group` column");
    let group = group.map(|name| table.column(&name).map(|it| it.name.clone())).transpose()?;
    let weight = options.weighting(start).find(table)?;
    if let Some(known) = start.and_then(Spec::task).map(|task| task.loss) {
        ensure!(
            known == loss || !(known.has_classes() || loss.has_classes()),
            "a model under the {} loss cannot be refitted under the {} loss; train a new one",
            known.kind().name(),
            kind.name()
        );
    }
    let task = Task { target: column.name.clone(), loss, labels, weight, group };
    if let (Some(labels), Some(positive)) = (task.two_labels(), &options.positive) {
        classes::check_positive(labels, positive, "the starting model")?;
    }
    Ok(task)
}

/// The loss, if it was left open, and the labels that it takes from the target's column.
fn read_labels(
    column: &Column,
    kind: Option<LossKind>,
    options: &Options,
) -> Result<(LossKind, Vec<String>)> {
    use LossKind::{Logistic, Ordinal, Softmax, Squared};
    let name = &column.name;
    let is_declared = options.read_options().categorical.iter().any(|each| names(each, column));
    let has_labels = is_declared || matches!(column.values, Values::Labels { .. });
    ensure!(
        !has_labels || options.max_error.is_empty(),
        "`max-error` is a tolerance on numbers, but target `{name}` has labels; if other targets \
         need it, write it as TARGET=E for each"
    );
    // A mark such as `NA` is a class only on the user's word.
    let column = &*without_marks(column, |mark| match order(column, options) {
        Some(order) => classes::class_index(order, mark).is_ok(),
        None => {
            let has_room =
                || kind.is_none_or(|it| it == Softmax) || classes::distinct(column, 3).len() == 2;
            classes::class_index(options.positive.as_slice(), mark).is_ok()
                || (is_declared && has_room())
        }
    });
    if let Some(order) = order(column, options) {
        let labels = classes::in_order(column, order, limits::ORDERED_CLASSES)?;
        let is_pair = labels.len() == 2;
        let kind = kind.unwrap_or(if is_pair { Logistic } else { Ordinal });
        ensure!(
            kind == Ordinal || (kind == Logistic && is_pair && options.positive.is_none()),
            "an order of the target `{name}` applies only to the ordinal loss, without `positive`"
        );
        return Ok((kind, labels));
    }
    match kind.or((has_labels && classes::distinct(column, 3).len() > 2).then_some(Softmax)) {
        Some(Softmax) => {
            let labels = classes::all(column, MAX_OUTPUTS)?;
            let (count, rows) = (labels.len(), is_present(column).filter(|&it| it).count());
            ensure!(
                kind.is_some() || is_declared || 2 * count <= rows,
                "target `{name}` has {count} labels in {rows} rows; if they really are classes, \
                 name it as `categorical`"
            );
            Ok((Softmax, labels))
        }
        Some(Ordinal) => {
            let labels = classes::all(column, limits::ORDERED_CLASSES)?;
            ensure!(
                classes::are_numbers(&labels),
                "the ordinal loss needs the order of the labels of `{name}`; give it with `order`"
            );
            Ok((Ordinal, labels))
        }
        None | Some(Logistic) => {
            let labels = classes::two(column, options.positive.as_deref())?;
            Ok((kind.unwrap_or(if labels.is_empty() { Squared } else { Logistic }), labels))
        }
        Some(kind) => Ok((kind, Vec::new())),
    }
}

fn names(name: &str, column: &Column) -> bool {
    find_name(&[&column.name], name, "column").is_ok()
}

/// The labels, if a constraint is the order of a target's classes, and so no claim on the score.
pub fn as_order<'a>(claim: &'a Constraint, target: &str) -> Option<&'a [String]> {
    let Constraint::CategoryOrder { feature, order } = claim else { return None };
    find_name(&[target], feature, "column").ok().map(|_| &order[..])
}

fn order<'a>(column: &Column, options: &'a Options) -> Option<&'a [String]> {
    options.constraints.iter().rev().find_map(|claim| as_order(claim, &column.name))
}

/// A hint, if numbers that are fitted as amounts by default look like the codes of classes.
pub fn hint(table: &Table, task: &Task, options: &Options) -> Option<String> {
    let name = &task.target;
    if task.loss != Loss::Squared || options.loss_from(None).is_some() || options.takes_as_is(name)
    {
        return None;
    }
    let column = table.column(name).ok()?;
    let values = classes::distinct(column, FEW_VALUES + 1);
    let (count, rows) = (values.len(), is_present(column).filter(|&it| it).count());
    let are_whole = values.iter().all(|value| value.parse::<i32>().is_ok());
    (are_whole && (3..=FEW_VALUES.min(rows / 4)).contains(&count)).then(|| {
        format!(
            "target `{name}` has only {count} whole values, and is fitted as a number; if they \
             are classes, name it as `categorical`, or if they are grades, give its `order`"
        )
    })
}
