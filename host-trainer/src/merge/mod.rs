//! The merge module.

pub(crate) mod regrid;
