//! Works out a file's delimiter, header and decimal mark from its first lines.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;

use super::record::Splitter;
use crate::Result;
use crate::data::cell::{Decimal, not_utf8, trim};
use crate::error::{ensure, invalid};
use crate::wording::{fold, quote};

/// The delimiters, from the most to the least likely to stand inside a cell as well.
const DELIMITERS: [u8; 4] = *b",|;\t";

/// How many records are searched for the header.
const SEARCHED: usize = 40;

const MAX_COLUMNS: usize = 1 << 16;

/// How a file is written.
#[derive(Clone)]
pub(in crate::data) struct Dialect {
    /// The header; an unnamed column has an empty name.
    pub names: Vec<String>,
    pub decimal: Decimal,
    pub(super) delimiter: u8,
    /// The number of records above the header.
    pub(super) titles: usize,
}

impl Dialect {
    /// The dialect, and the offset at which the data starts.
    pub(super) fn detect(head: &[u8], expected: &[&str]) -> Result<(Self, usize)> {
        let opening = Opening::best(head, expected);
        let titles = opening.header;
        let (header, body) = opening.records.get(titles).ok_or(invalid!("the file is empty"))?;
        ensure!(
            header.len() <= MAX_COLUMNS,
            "there are more columns than the limit of {MAX_COLUMNS}"
        );
        let name = |cell: &Vec<u8>| {
            ensure!(!cell.contains(&0), "this is not a text file; save it as CSV in UTF-8");
            let name = str::from_utf8(cell).map_err(|_| invalid!("{}", not_utf8(cell)))?;
            Ok(trim(name).to_owned())
        };
        let names = header.iter().map(name).collect::<Result<_>>()?;
        let decimal = decimal_mark(&head[*body..], opening.delimiter);
        Ok((Self { names, decimal, delimiter: opening.delimiter, titles }, *body))
    }

    /// Where a cell is, for a message.
    pub fn place(&self, line: usize, column: usize) -> String {
        format!("line {line}, column {} ({})", column + 1, quote(self.names[column].as_bytes()))
    }
}

/// The delimiter and decimal mark of a text that may have no header.
pub(super) fn punctuation(head: &[u8]) -> (u8, Decimal) {
    let delimiter = Opening::best(head, &[]).delimiter;
    (delimiter, decimal_mark(head, delimiter))
}

fn decimal_mark(text: &[u8], delimiter: u8) -> Decimal {
    if delimiter == b',' && !text.contains(&b'"') {
        return Decimal::Point;
    }
    let mut splitter = Splitter::new(text, delimiter);
    let mut lead = 0;
    while let Some(record) = splitter.next() {
        lead += record.cells().map(Decimal::comma_vote).sum::<isize>();
    }
    // Semicolons come from places that write a decimal comma, and a thousand as `1.000`.
    let is_open = lead == 0 && memchr::memchr2(b'.', b',', text).is_some();
    if lead > 0 || (is_open && delimiter == b';') { Decimal::Comma } else { Decimal::Point }
}

/// The first records, as one delimiter splits them.
struct Opening {
    delimiter: u8,
    /// The cells of each record that has any text, and the offset of its end.
    records: Vec<(Vec<Vec<u8>>, usize)>,
    /// The record that is most like a header.
    header: usize,
    /// How many expected names it holds.
    matches: usize,
    /// How many records have the usual number of cells, if that is more than one.
    agreement: usize,
}

impl Opening {
    fn best(head: &[u8], expected: &[&str]) -> Self {
        let expected: HashSet<String> = expected.iter().map(|name| fold(name)).collect();
        let preference = |opening: &Self| (opening.matches, opening.agreement);
        let mut best = Self::new(head, DELIMITERS[0], &expected);
        for &delimiter in DELIMITERS[1..].iter().filter(|&delimiter| head.contains(delimiter)) {
            let opening = Self::new(head, delimiter, &expected);
            if opening.agreement > 0 && preference(&opening) >= preference(&best) {
                best = opening;
            }
        }
        best
    }

    fn new(head: &[u8], delimiter: u8, expected: &HashSet<String>) -> Self {
        let mut splitter = Splitter::new(head, delimiter);
        let mut records: Vec<(Vec<Vec<u8>>, usize)> = Vec::new();
        while records.len() < SEARCHED
            && let Some(record) = splitter.next()
        {
            if !record.is_empty() {
                let cells = record.cells().take(MAX_COLUMNS + 1).map(<[u8]>::to_vec).collect_vec();
                records.push((cells, splitter.position));
            }
        }
        let widths = records.iter().map(|(cells, _)| cells.len()).counts();
        let (count, width) =
            widths.into_iter().map(|(w, count)| (count, w)).max().unwrap_or((0, 0));

        let filled =
            |cells: &[Vec<u8>]| cells.iter().filter(|c| !c.trim_ascii().is_empty()).count();
        let is_full = |cells: &[Vec<u8>]| 2 * filled(cells) > width;
        let is_number = |cell: &Vec<u8>| Decimal::Point.number(cell).is_some_and(f64::is_finite);
        let first_full = records.iter().position(|(cells, _)| is_full(cells)).unwrap_or(0);
        // Below the first full record, one with a number in it is data.
        let rows = records.iter().map(|(cells, _)| cells).enumerate();
        let rows =
            rows.filter(|(index, cells)| *index <= first_full || !cells.iter().any(is_number));
        let candidates = rows.map(|(index, cells)| {
            let names = cells.iter().map(|cell| fold(trim(&String::from_utf8_lossy(cell))));
            let matches = names.unique().filter(|name| expected.contains(name)).count();
            let fullness = if matches > 0 { filled(cells) } else { is_full(cells).into() };
            (matches, fullness, Reverse(index))
        });
        let (matches, _, Reverse(header)) = candidates.max().unwrap_or_default();
        let agreement = if width > 1 { count } else { 0 };
        Self { delimiter, records, header, matches, agreement }
    }
}
