//! The merge module.
