//! Shape constraints beyond a feature's direction: what they claim, and how training keeps them.
//!
//! Training calls [`restrict`] on each new structure, applies a [`Projection`] between its steps,
//! and calls [`finish`] on the result.

mod claim;
pub(crate) mod clip;
mod curve;
mod flags;
mod inequalities;
mod plan;
mod project;
mod restrict;

pub use claim::Constraint;
pub(crate) use claim::{category_index, feature_index};
pub use flags::ShapeFlags;
pub use project::Projection;
pub use restrict::restrict;

use crate::Result;
use crate::spec::Spec;

/// Makes a trained model keep its constraints, so that any file built from it can be proved.
pub fn finish(spec: &mut Spec) -> Result<()> {
    if spec.constraints.is_empty() {
        return Ok(());
    }
    spec.scales = None;
    restrict(spec)?;
    Projection::new(spec)?.settle(spec);
    clip::add(spec)
}
