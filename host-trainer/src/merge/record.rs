//! What a merged model records of its parts' training.

use itertools::Itertools;

use crate::Result;
use crate::error::ensure;
use crate::model::{Arrangement, Loss, Seen, Spec, Task, Training};
use crate::wording::{fold, quote};

/// The parts' task, with each note that none of them contradicts. Their losses must agree.
pub(super) fn common(specs: &[&Spec], warnings: &mut Vec<String>) -> Result<Option<Training>> {
    let records = specs.iter().filter_map(|spec| spec.training.as_ref());
    let records = records.sorted_by_key(|record| is_sheet(record)).collect_vec();
    let Some(&first) = records.first() else { return Ok(None) };
    let fitted = records.iter().filter(|record| !is_sheet(record));
    let losses = fitted.map(|record| describe_loss(record)).unique().collect_vec();
    ensure!(
        losses.len() <= 1,
        "the models estimate different things, so their mean would be none of them: they have {}",
        losses.join("; ")
    );
    let outcome = |record: &&Training| {
        let Task { target, labels, loss, .. } = &record.task;
        // The classes of a softmax may come in any order.
        let labels =
            labels.iter().cloned().sorted_by_key(|it| (*loss == Loss::Softmax).then(|| it.clone()));
        (fold(target), labels.collect_vec())
    };
    if !records.iter().map(outcome).all_equal() {
        let target = quote(first.task.target.as_bytes());
        warnings.push(format!(
            "the models have different targets or labels; the result records those of {target}"
        ));
    }

    let mut votes = Votes { records: &records, warnings };
    let weight = votes.agreed("weight columns", |record| record.task.weight.clone());
    let group = votes.agreed("group columns", |record| record.task.group.clone());
    let delta = votes.agreed("values of `huber-delta`", Training::fixed_delta);
    let whole = records.iter().flat_map(|record| &record.arrangement).all(|each| each.whole);
    let arrangement = votes.agreed("layouts of a sheet", |record| {
        Some(Arrangement { whole, ..record.arrangement.clone()? })
    });
    let notes = records.iter().flat_map(|record| record.lasting_notes());
    let other_notes = notes.map(|note| note.0).unique().filter_map(|key| {
        let what = format!("notes {}", quote(key.as_bytes()));
        let note = votes.agreed(&what, |record| record.other_notes.get(&key).cloned())?;
        Some((key, note))
    });
    let loss = match &first.task.loss {
        Loss::Huber { .. } => Loss::Huber { delta },
        other => other.clone(),
    };
    // One part that says nothing of its rows leaves those of the whole unknown.
    let seen = specs.iter().try_fold(Seen::default(), |seen, spec| {
        Some(seen.union(spec.training.as_ref()?.seen.as_ref()?))
    });
    Ok(Some(Training {
        foreign_loss: first.foreign_loss.clone(),
        is_delta_fixed: delta.is_some(),
        rows: records.iter().filter_map(|record| record.rows).reduce(usize::saturating_add),
        seen,
        arrangement,
        other_notes: other_notes.collect(),
        ..Training::new(Task { loss, weight, group, ..first.task.clone() })
    }))
}

/// Whether this is a look-up table that was never fitted, and so goes with any loss.
fn is_sheet(record: &Training) -> bool {
    record.arrangement.is_some() && record.rows.is_none()
}

fn describe_loss(record: &Training) -> String {
    let name = quote(record.loss_name().as_bytes());
    match &record.task.loss {
        Loss::Quantile { levels } => format!("the {name} loss at {}", levels.iter().join(", ")),
        _ => format!("the {name} loss"),
    }
}

struct Votes<'a> {
    records: &'a [&'a Training],
    warnings: &'a mut Vec<String>,
}

impl Votes<'_> {
    /// The value of those records that state one, unless they differ.
    fn agreed<T: PartialEq>(
        &mut self,
        what: &str,
        value: impl Fn(&Training) -> Option<T>,
    ) -> Option<T> {
        let mut stated = self.records.iter().filter_map(|record| value(record));
        let first = stated.next()?;
        if stated.any(|other| other != first) {
            self.warnings.push(format!("the models have different {what}, so the result has none"));
            return None;
        }
        Some(first)
    }
}
