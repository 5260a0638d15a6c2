//! A [`Task`](crate::model::Task) on some rows: their outcomes, how well scores fit those, and the
//! typical row.

pub(crate) mod classes;
mod confusion;
mod levels;
mod metrics;
pub(crate) mod outcomes;
mod ranking;
mod reference;
mod weight;

pub use classes::evident_positive;
pub use confusion::Confusion;
pub(crate) use confusion::likeliest;
pub(crate) use levels::read_inputs;
pub use levels::{at_each_level, without_level};
pub use metrics::Metrics;
pub(crate) use metrics::threshold_for;
pub(crate) use outcomes::{Outcome, Outcomes};
pub(crate) use reference::typical_row;
pub use weight::Weighting;
