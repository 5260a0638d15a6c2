//! The grid_table module.
