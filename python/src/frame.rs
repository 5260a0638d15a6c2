//! The Rust side of `_frame.Frame`.

use monolattice_trainer::Error;
use monolattice_trainer::data::{RawValues, ReadOptions, Table, assemble_table};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::convert::{Result, warn};

/// Named columns, each of which Python converts when it is asked for.
#[derive(FromPyObject)]
pub struct Frame<'py> {
    pub names: Vec<String>,
    pub row_count: usize,
    column: Bound<'py, PyAny>,
}

#[derive(FromPyObject)]
pub enum Column<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Text(Vec<String>, PyReadonlyArray1<'py, u32>),
}

impl<'py> Frame<'py> {
    pub fn column(&self, index: usize) -> PyResult<Column<'py>> {
        self.column.call1((index,))?.extract()
    }

    /// The table that the command would read from the same columns as CSV.
    pub fn table(&self, options: &ReadOptions) -> Result<Table> {
        let mut raised = None;
        let fetch = |index| match self.column(index) {
            Ok(Column::Numbers(numbers)) => Ok(RawValues::Numbers(numbers.as_array().to_vec())),
            Ok(Column::Text(labels, codes)) => {
                Ok(RawValues::Text { labels, codes: codes.as_array().to_vec() })
            }
            Err(exception) => {
                raised = Some(exception);
                Err(Error::Interrupted)
            }
        };
        let assembled = assemble_table(&self.names, fetch, options);
        raised.map_or(Ok(()), Err)?;
        let (table, warnings) = assembled?;
        warn(self.column.py(), &warnings)?;
        Ok(table)
    }

    /// The same, with only the columns that the options name.
    pub fn named_columns(&self, mut options: ReadOptions) -> Result<Table> {
        options.ignore_others(&self.names);
        self.table(&options)
    }
}
