//! The score module.
