//! A file as plain cells, for a caller with its own idea of a header.

use std::path::Path;

use super::dialect::punctuation;
use super::record::Splitter;
use super::source::{Source, count_lines, name_of};
use crate::data::cell::{Decimal, not_utf8, trim};
use crate::error::invalid;
use crate::{Result, io};

/// The largest file, since every cell is held as text.
const MAX_BYTES: usize = 256 << 20;

/// The rows of a file that hold any text.
#[derive(Clone, Debug)]
pub struct Cells {
    /// The rows, which may differ in length.
    pub rows: Vec<CellRow>,
    decimal: Decimal,
}

/// One row of [`Cells`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellRow {
    /// The line on which it starts, from 1.
    pub line: usize,
    /// The cells, without padding.
    pub cells: Vec<String>,
}

impl Cells {
    /// The number in a cell, with the file's decimal mark; NaN if the cell says that it is missing.
    pub fn number(&self, cell: &str) -> Option<f64> {
        self.decimal.number(cell.as_bytes())
    }
}

/// Reads every cell of a file.
pub fn read_cells(path: impl AsRef<Path>) -> Result<Cells> {
    let path = path.as_ref();
    io::check_size(path, MAX_BYTES)?;
    read(path).map_err(|error| error.within(name_of(path)))
}

fn read(path: &Path) -> Result<Cells> {
    let mut source = Source::open(path)?;
    let (delimiter, decimal) = punctuation(source.head()?);
    let mut rows = Vec::new();
    while let Some(piece) = source.next(delimiter)? {
        let mut splitter = Splitter::new(&piece.text, delimiter);
        let (mut line, mut counted) = (piece.first_line, 0);
        while let Some(record) = splitter.next() {
            line += count_lines(&piece.text[counted..record.start]);
            counted = record.start;
            let text = |cell| match str::from_utf8(cell) {
                Ok(text) => Ok(trim(text).to_owned()),
                Err(_) => Err(invalid!("line {line}: {}", not_utf8(cell))),
            };
            if !record.is_empty() {
                rows.push(CellRow {
                    line,
                    cells: record.cells().map(text).collect::<Result<_>>()?,
                });
            }
        }
    }
    Ok(Cells { rows, decimal })
}
