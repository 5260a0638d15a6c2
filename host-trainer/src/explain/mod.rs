//! Why a row scores what it does: exact Shapley values, and reasons against a reference row.

mod background;
mod game;
mod joint;
mod multilinear;
mod reference;
mod shapley;
mod simplex;
mod typical;

pub use background::{Background, sample};
pub use joint::{JointExplainer, Line, Outputs, Reasons, Selection, Split};
pub use reference::{Rank, Reason, joint_with_reference, reasons, reference_row, with_reference};
pub use shapley::{Explainer, Explanation};
pub use typical::{TypicalRow, read_typical_row};
