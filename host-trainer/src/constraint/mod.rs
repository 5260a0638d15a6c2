//! Shape constraints beyond a feature's direction: what they claim, and how training keeps them.

mod claim;
mod flags;

pub use claim::Constraint;
pub use flags::ShapeFlags;
