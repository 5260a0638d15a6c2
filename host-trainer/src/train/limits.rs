//! The largest things that training will make. Each fits in a model file.

pub use monolattice::limits::{
    MAX_AXES as SIMPLEX_AXES, MAX_CALIBRATORS as CALIBRATORS, MAX_FEATURES as FEATURES,
    MAX_VERTICES as VERTICES,
};

pub(crate) use crate::model::MAX_SPECIALS as SPECIALS;

pub const MULTILINEAR_AXES: usize = 16;
pub const LATTICES: usize = 4096;
pub const KNOTS: usize = 255;
/// The categories of one feature.
pub const CATEGORIES: usize = 4096;
pub const ORDERED_CLASSES: usize = 32;
