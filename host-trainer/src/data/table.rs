//! A table in memory, column by column.

use crate::Result;
use crate::wording::find_name;

/// The code of a missing label.
pub const NO_LABEL: u32 = u32::MAX;

/// Named columns of equal length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The columns, in the order of their source.
    pub columns: Vec<Column>,
}

/// One column of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// The name in the header.
    pub name: String,
    /// The cells.
    pub values: Values,
}

/// The cells of a [`Column`].
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Numbers; NaN is missing.
    Numbers(Vec<f32>),
    /// Text.
    Labels {
        /// The distinct labels, sorted.
        labels: Vec<String>,
        /// Each row's index into `labels`, or [`NO_LABEL`].
        codes: Vec<u32>,
    },
}

impl Table {
    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| match &column.values {
            Values::Numbers(numbers) => numbers.len(),
            Values::Labels { codes, .. } => codes.len(),
        })
    }

    /// The index of the column with this name, in any letter case.
    pub fn position(&self, name: &str) -> Result<usize> {
        let names: Vec<&str> = self.columns.iter().map(|column| column.name.as_str()).collect();
        find_name(&names, name, "column")
    }

    /// The column with this name, in any letter case.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.position(name)?])
    }
}
