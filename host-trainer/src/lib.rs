//! Trains, merges, proves and exports monolattice models.
//!
//! Data flows one way: a [`data::Table`] is trained into an editable [`spec::Spec`], which is
//! quantised into a [`file::ModelFile`] that the `monolattice` crate scores.

mod error;
mod wording;

pub mod cli;
pub mod constraint;
pub mod data;
pub mod evaluate;
pub mod explain;
pub mod export;
pub mod file;
pub mod grid_table;
pub mod merge;
pub mod output;
pub mod report;
pub mod score;
pub mod simulate;
pub mod spec;
pub mod train;
pub mod verify;

pub use error::{Error, Result};
