//! Shape constraints beyond a feature's direction.

use serde::{Deserialize, Serialize};

/// A property that a model claims as a whole. Features are named, so claims survive merging.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Constraint {
    /// The score stays within these limits.
    Bounds {
        /// The least score.
        min: Option<f64>,
        /// The greatest score.
        max: Option<f64>,
    },
}
