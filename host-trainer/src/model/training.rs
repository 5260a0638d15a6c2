//! What a model records of how it was made, and how that is spelled in a file and in JSON.

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Arrangement, Feature, LEVEL_FEATURE, Loss, Margin, Seen, Spec, Task};
use crate::Result;
use crate::error::ensure;
use crate::wording::shortest;

/// A model's [task](Spec::task), and notes on how it was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Record", into = "Record")]
pub struct Training {
    /// What the model was trained to predict.
    pub task: Task,
    /// The name of a loss that this release does not know. The link then stands in for it.
    pub(crate) foreign_loss: Option<String>,
    /// Whether the user chose Huber's delta. One that came from the noise is found anew by a refit.
    pub(crate) is_delta_fixed: bool,
    pub(crate) rows: Option<usize>,
    pub(crate) smoothing: Option<String>,
    pub(crate) seen: Option<Seen>,
    /// How the scores stand against the tolerance that they were fitted to.
    pub margin: Option<Margin>,
    pub(crate) arrangement: Option<Arrangement>,
    /// Notes of the user's own, or of a later release.
    pub(crate) other_notes: Map<String, Value>,
}

impl Training {
    /// The record of a task, with no notes.
    pub fn new(task: Task) -> Self {
        Self {
            task,
            foreign_loss: None,
            is_delta_fixed: false,
            rows: None,
            smoothing: None,
            seen: None,
            margin: None,
            arrangement: None,
            other_notes: Map::new(),
        }
    }

    pub(crate) fn loss_name(&self) -> String {
        self.foreign_loss.clone().unwrap_or_else(|| self.task.loss.kind().name())
    }

    /// Huber's delta, if the user chose it.
    pub(crate) fn fixed_delta(&self) -> Option<f64> {
        let Loss::Huber { delta } = self.task.loss else { return None };
        delta.filter(|_| self.is_delta_fixed)
    }

    /// The notes that say nothing about the fit, and so outlive it.
    pub(crate) fn lasting_notes(&self) -> Map<String, Value> {
        let mut notes = self.other_notes.clone();
        self.fit_notes().for_each(|(key, _)| _ = notes.remove(key));
        notes
    }

    /// This record of a refit, with what still holds of its starting model's.
    pub(crate) fn after(mut self, earlier: &Self) -> Self {
        if let Some(before) = &earlier.seen {
            self.seen = self.seen.map(|seen| seen.union(before));
        }
        // A refitted look-up table is to go back into its sheet as it was laid out there.
        self.arrangement.clone_from(&earlier.arrangement);
        self.other_notes = earlier.lasting_notes();
        Self { other_notes: self.lasting_notes(), ..self }
    }

    fn fit_notes(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        let parameters = match &self.task.loss {
            Loss::Huber { delta } => Some(("huber_delta", json!(delta))),
            Loss::Quantile { levels } => {
                Some(("quantiles", levels.iter().copied().map(shortest).collect()))
            }
            Loss::Ranking => Some(("group", json!(self.task.group))),
            Loss::Logistic | Loss::Squared | Loss::Poisson | Loss::Softmax | Loss::Ordinal => None,
        };
        let notes = [
            ("huber_delta_fixed", json!(self.is_delta_fixed.then_some(true))),
            ("weight", json!(self.task.weight)),
            ("rows", json!(self.rows)),
            ("smoothing", json!(self.smoothing)),
            ("seen", json!(self.seen)),
            ("max_error", json!(self.margin)),
        ];
        notes.into_iter().chain(parameters).filter(|note| !note.1.is_null())
    }
}

impl Spec {
    /// What the model was trained to predict, if it says.
    pub fn task(&self) -> Option<Task> {
        let Training { task, foreign_loss, .. } = self.training.as_ref()?;
        let assumed = foreign_loss.as_ref().map(|_| Loss::for_link(self.output.link));
        Some(Task { loss: assumed.unwrap_or_else(|| task.loss.clone()), ..task.clone() })
    }

    /// The features that are columns of the data: all but the level of several quantiles.
    pub fn columns(&self) -> &[Feature] {
        let has_levels = self.task().is_some_and(|task| task.has_level_feature());
        match self.features.split_last() {
            Some((last, columns))
                if has_levels && last.name == LEVEL_FEATURE && last.categories.is_none() =>
            {
                columns
            }
            _ => &self.features,
        }
    }

    /// Checks the parameters of the recorded loss. Scoring does not read them, so a file loads
    /// whatever they are.
    pub(crate) fn check_task(&self) -> Result<()> {
        let Some(task) = self.task() else { return Ok(()) };
        ensure!(
            match task.labels.len() {
                0 => !task.loss.has_classes(),
                count => count == 2 || (count > 2 && task.loss.has_classes()),
            },
            "the model's `labels` do not suit the {} loss",
            task.loss.kind().name()
        );
        let levels = task.levels();
        ensure!(
            levels.iter().all(|&level| level > 0.0 && level < 1.0)
                && levels.is_sorted_by(|a, b| a < b),
            "the model's note `quantiles` must hold different levels between 0 and 1, not {levels:?}"
        );
        ensure!(
            !task.has_level_feature() || self.columns().len() < self.features.len(),
            "the model's note `quantiles` has several levels, so its last feature must be the \
             level, a number named `{LEVEL_FEATURE}`"
        );
        ensure!(
            !matches!(task.loss, Loss::Huber { delta: Some(delta) } if delta < 0.0),
            "the model's note `huber_delta` cannot be negative"
        );
        Ok(())
    }
}

/// A [`Training`] as it is written. Anything may stand in its notes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Record {
    target: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<String>>,
    loss: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    notes: Map<String, Value>,
}

impl From<Record> for Training {
    fn from(Record { target, labels, loss: name, mut notes }: Record) -> Self {
        let kind = serde_json::from_value(name.to_lowercase().into()).ok();
        let labels = labels.unwrap_or_default();
        let mut task = Task { labels, ..Task::new(target, kind.map_or(Loss::Squared, Loss::of)) };
        task.weight = take(&mut notes, "weight");
        match &mut task.loss {
            Loss::Huber { delta } => *delta = take(&mut notes, "huber_delta"),
            Loss::Quantile { levels } => {
                let noted = take(&mut notes, "quantiles").filter(|all: &Vec<f32>| !all.is_empty());
                *levels = noted.unwrap_or(levels.clone());
                levels.sort_by(f32::total_cmp);
            }
            Loss::Ranking => task.group = take(&mut notes, "group"),
            Loss::Logistic | Loss::Squared | Loss::Poisson | Loss::Softmax | Loss::Ordinal => {}
        }
        Self {
            task,
            foreign_loss: kind.is_none().then_some(name),
            is_delta_fixed: take(&mut notes, "huber_delta_fixed").unwrap_or(false),
            rows: take(&mut notes, "rows"),
            smoothing: take(&mut notes, "smoothing"),
            seen: take(&mut notes, "seen"),
            margin: take(&mut notes, "max_error"),
            arrangement: take(&mut notes, "table"),
            other_notes: notes,
        }
    }
}

impl From<Training> for Record {
    fn from(training: Training) -> Self {
        let loss = training.loss_name();
        let table = training.arrangement.as_ref().map(|arrangement| ("table", json!(arrangement)));
        let known = training.fit_notes().chain(table).collect_vec();
        let Training { task, other_notes: mut notes, .. } = training;
        known.into_iter().for_each(|(key, value)| _ = notes.entry(key).or_insert(value));
        let labels = Some(task.labels).filter(|labels| !labels.is_empty());
        Self { target: task.target, labels, loss, notes }
    }
}

/// Reads a note of this type. It stays among the others unless it would be written back as it is.
fn take<T: DeserializeOwned + Serialize>(notes: &mut Map<String, Value>, key: &str) -> Option<T> {
    let note = T::deserialize(notes.get(key)?).ok()?;
    notes.retain(|name, written| name != key || *written != json!(note));
    Some(note)
}
