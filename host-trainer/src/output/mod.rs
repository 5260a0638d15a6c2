//! Files and the standard streams.

mod file;
mod stream;

pub(crate) use file::open_text;
pub use file::{check_destination, defer_signals_while_writing, read_text, write_file};
pub use stream::{csv_text, is_closed_pipe, print, print_json, warn};
