//! Scores monotone lattice models in place, from a server to a microcontroller with no FPU.
//!
//! [`Model::load`] checks a model file once and returns a small view of it. From then on:
//!
//! - a score that the model declares monotone never moves the wrong way, not by one bit;
//! - one file and one row give the same bits on every CPU, alone or in a batch;
//! - nothing allocates, panics or writes to the model, which may lie in flash at any address.
//!
//! ```
//! use monolattice::Model;
//!
//! fn risk(file: &[u8], temperature: f32, wear: f32) -> Option<f32> {
//!     let model = Model::load(file).ok()?;
//!     model.score(&[temperature, wear]).ok()
//! }
//! assert_eq!(risk(b"not a model", 300.0, 0.2), None);
//! ```
#![no_std]
#![cfg_attr(
    not(test),
    warn(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used, clippy::expect_used)
)]

#[cfg(test)]
extern crate std;

mod backend;
mod calibrate;
mod check;
mod error;
mod input;
mod invariant;
mod lanes;
mod lattice;
mod load;
mod model;
mod names;
mod output;
mod outputs;
mod reasons;
mod scalar;
mod scratch;
#[cfg(simd)]
mod simd;
mod slopes;
mod softmax;
mod solve;

pub mod format;
pub mod limits;

pub use backend::Backend;
pub use check::InputStatus;
pub use error::{Capacity, Feature, LoadError, Part, RowError};
pub use input::{Input, MISSING_INT};
pub use lanes::Slots;
pub use model::Model;
pub use names::{Identity, bare_label};
pub use reasons::{Rank, Reason};
pub use slopes::Slope;
pub use solve::SolveError;
