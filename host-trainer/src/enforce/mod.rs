//! Makes a model's claims true.
//!
//! Training calls [`restrict()`] on each new structure, applies a `Projection` between its steps,
//! and calls [`finish`] on the result. A model from elsewhere gets only a [`repair()`].
//! One that is converted has its claims carried over by [`carry()`], and one that is to cover
//! more than its data keeps them through [`extend()`].

mod around;
mod carry;
pub(crate) mod clip;
mod curve;
mod demands;
mod extend;
mod inequalities;
mod project;
mod repair;
mod restrict;
mod rules;
mod slope;
mod widen;

pub(crate) use around::mend_around;
pub use carry::{carry, carry_joint};
pub use extend::extend;
pub(crate) use project::Projection;
pub use repair::{Repair, repair};
pub use restrict::restrict;
pub(crate) use rules::{Rules, Trends};

use crate::Result;
use crate::model::Spec;

/// Makes a trained model keep its constraints, so that any file built from it can be proved.
pub fn finish(spec: &mut Spec) -> Result<()> {
    if spec.constraints.is_empty() {
        return Ok(());
    }
    (spec.scales, spec.tolerance) = (None, None);
    restrict(spec)?;
    Projection::new(spec)?.settle(spec);
    clip::add(spec)
}
