//! How a sheet held a look-up table.

use std::num::NonZeroU8;

use serde::{Deserialize, Serialize};

/// What it takes to write a table back so that it fits the same cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrangement {
    #[serde(rename = "layout")]
    pub orientation: Orientation,
    /// The axes whose breakpoints were listed from the greatest.
    pub falling: Vec<String>,
    #[serde(default = "mark::<','>", skip_serializing_if = "is_mark::<','>")]
    pub delimiter: char,
    #[serde(default = "mark::<'.'>", skip_serializing_if = "is_mark::<'.'>")]
    pub decimal: char,
    /// Whether every value was a whole number.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    /// Where the tables of several outputs lay, unless they were the columns or rows of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub panels: Option<Panels>,
}

impl Arrangement {
    /// Rising breakpoints, between commas and with decimal points.
    pub fn plain(orientation: Orientation) -> Self {
        Self {
            orientation,
            falling: Vec::new(),
            delimiter: ',',
            decimal: '.',
            whole: false,
            panels: None,
        }
    }
}

fn mark<const MARK: char>() -> char {
    MARK
}

fn is_mark<const MARK: char>(mark: &char) -> bool {
    *mark == MARK
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Orientation {
    /// A column for each axis and one for the values.
    Vertices,
    /// Breakpoints down the side and along the top.
    Map,
    /// A curve's breakpoints in one row, and its values in the next.
    TwoRows,
}

/// How several tables on the same axes share a sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Panels {
    /// How many stand side by side. The rest come below them.
    pub across: NonZeroU8,
    pub blank_columns: u8,
    pub blank_lines: u8,
    /// Whether the breakpoints down the side stand only once, to the left of all.
    pub shares_side: bool,
    /// Whether the breakpoints along the top stand only once, above all.
    pub shares_top: bool,
    pub titles: Titles,
}

impl Default for Panels {
    fn default() -> Self {
        Self {
            across: NonZeroU8::MIN,
            blank_columns: 1,
            blank_lines: 1,
            shares_side: false,
            shares_top: false,
            titles: Titles::Above,
        }
    }
}

/// Where each of several tables has a title that names its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Titles {
    Above,
    Corner,
    Nowhere,
}
