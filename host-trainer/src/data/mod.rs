//! Tables of rows, and reading them from CSV.
//!
//! One reader serves every caller: [`read_table`] for training, [`RowStream`] and [`read_rows`]
//! for a model's features, and [`read_cells`] for a grid. The path `-` is standard input. What a
//! reader decides on the user's behalf comes back as warnings; what is ambiguous is an error.

mod assemble;
mod cell;
mod columns;
mod dates;
mod digits;
mod encode;
mod faults;
mod labels;
mod narrowing;
mod number;
mod rows;
mod screen;
mod stream;
mod table;
mod text;
mod vocabulary;

pub use assemble::{RawValues, ReadOptions, assemble_table};
pub(crate) use cell::is_mark;
pub use columns::read_table;
pub use encode::{Encoder, Tally, encode_table};
pub(crate) use labels::{count as count_labels, without_marks};
pub use number::parse_number;
pub(crate) use number::{Symbols, number_advice};
pub use rows::{RowValues, Rows};
pub use stream::{Chunk, FileRows, RowStream, read_rows, read_rows_with};
pub use table::{Column, NO_LABEL, Table, Values};
pub use text::{CellRow, Cells, read_cells};
pub(crate) use text::{Skipped, is_underline, unmarked};
