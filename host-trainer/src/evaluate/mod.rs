//! The evaluate module.
