//! The verify module.

mod range;
mod terms;

pub use range::raw_range;
pub use terms::Interval;
