//! Tables of rows, and reading them from CSV.

mod table;

pub use table::{Column, NO_LABEL, Table, Values};
