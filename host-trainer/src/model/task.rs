//! What a model is trained to predict.

use serde::{Deserialize, Serialize};

use super::Link;

/// The name of the input that takes the level, in a model of several quantiles.
pub const LEVEL_FEATURE: &str = "quantile";

/// What is to be predicted, and from which columns that is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// The column of targets.
    pub target: String,
    /// How a score is judged against its target.
    pub loss: Loss,
    /// The negative and the positive label, or all classes in the order of the outputs, or none.
    pub labels: Vec<String>,
    /// The column of row weights.
    pub weight: Option<String>,
    /// The column that names each row's group.
    pub group: Option<String>,
}

/// A [`LossKind`] with its parameters.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "`LossKind` describes each")]
pub enum Loss {
    Logistic,
    Squared,
    /// It turns linear at an error of `delta`. Without one, training finds it from the noise.
    Huber {
        delta: Option<f64>,
    },
    Poisson,
    /// Training puts the `levels` in rising order.
    Quantile {
        levels: Vec<f32>,
    },
    Ranking,
    Softmax,
    Ordinal,
}

/// What a score estimates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LossKind {
    /// The probability of the positive label.
    Logistic,
    /// The mean.
    Squared,
    /// A mean that outliers barely move.
    Huber,
    /// The rate of a count.
    Poisson,
    /// One or more quantiles.
    Quantile,
    /// The order of the rows within each group.
    Ranking,
    /// The probability of each of several classes.
    Softmax,
    /// The same for classes that have an order.
    Ordinal,
}

impl Task {
    /// A task with no labels, weights or groups.
    pub fn new(target: impl Into<String>, loss: Loss) -> Self {
        Self { target: target.into(), loss, labels: Vec::new(), weight: None, group: None }
    }

    /// The negative and the positive label, if the score is the probability of one of two.
    pub fn two_labels(&self) -> Option<&[String; 2]> {
        self.labels.as_slice().try_into().ok().filter(|_| !self.loss.has_classes())
    }

    /// A row gives one example for each of these. Only the quantile loss reads their values.
    pub fn levels(&self) -> &[f32] {
        if let Loss::Quantile { levels } = &self.loss { levels } else { &[0.5] }
    }

    /// Whether the quantile level is the model's last input.
    pub fn has_level_feature(&self) -> bool {
        self.levels().len() > 1
    }
}

impl Loss {
    /// The loss of a kind, with its default parameters.
    pub fn of(kind: LossKind) -> Self {
        match kind {
            LossKind::Logistic => Self::Logistic,
            LossKind::Squared => Self::Squared,
            LossKind::Huber => Self::Huber { delta: None },
            LossKind::Poisson => Self::Poisson,
            LossKind::Quantile => Self::Quantile { levels: vec![0.5] },
            LossKind::Ranking => Self::Ranking,
            LossKind::Softmax => Self::Softmax,
            LossKind::Ordinal => Self::Ordinal,
        }
    }

    /// What to assume of a model that names no loss that this release knows.
    pub fn for_link(link: Link) -> Self {
        match link {
            Link::Identity => Self::Squared,
            Link::Logistic => Self::Logistic,
            Link::Exponential => Self::Poisson,
        }
    }

    /// Whether a score is the expected target, so that the scores of many rows add up to theirs.
    pub fn estimates_mean(&self) -> bool {
        match self {
            Self::Logistic | Self::Squared | Self::Poisson => true,
            Self::Huber { .. } | Self::Quantile { .. } | Self::Ranking => false,
            Self::Softmax | Self::Ordinal => false,
        }
    }

    /// Whether a target is the index of a class, and the model has an output for each.
    pub fn has_classes(&self) -> bool {
        matches!(self, Self::Softmax | Self::Ordinal)
    }

    /// The loss without its parameters.
    pub fn kind(&self) -> LossKind {
        match self {
            Self::Logistic => LossKind::Logistic,
            Self::Squared => LossKind::Squared,
            Self::Huber { .. } => LossKind::Huber,
            Self::Poisson => LossKind::Poisson,
            Self::Quantile { .. } => LossKind::Quantile,
            Self::Ranking => LossKind::Ranking,
            Self::Softmax => LossKind::Softmax,
            Self::Ordinal => LossKind::Ordinal,
        }
    }
}

impl LossKind {
    /// The name on the command line and in a model file.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn link(self) -> Link {
        match self {
            Self::Logistic | Self::Softmax | Self::Ordinal => Link::Logistic,
            Self::Poisson => Link::Exponential,
            Self::Squared | Self::Huber | Self::Quantile | Self::Ranking => Link::Identity,
        }
    }
}
