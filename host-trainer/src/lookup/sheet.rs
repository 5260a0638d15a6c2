//! Finds a table among the cells of a sheet, or of one panel of it.
//!
//! The table starts at the first row with two numbers. Text around it may name its axes; a number
//! that it cannot place is an error.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::listing::{ListedAxis, Listing, check_order};
use super::panel::{Panel, Row};
use crate::Result;
use crate::data::{Cells, Skipped, Symbols, is_underline, number_advice, unmarked};
use crate::error::{ensure, invalid};
use crate::model::Orientation;
use crate::wording::{find_name, find_target};

/// A sheet's rows, split around those with numbers.
pub(super) struct Sheet<'a> {
    cells: &'a Cells,
    panel: &'a Panel,
    above: Vec<Row<'a>>,
    /// The indices of the table's own rows.
    body: Vec<usize>,
    /// The columns in which the body has any text.
    columns: Vec<usize>,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
}

pub(super) fn name(text: &str) -> Option<String> {
    Some(unmarked(text.trim()).to_owned()).filter(|name| !name.is_empty())
}

fn filled(row: Row<'_>) -> impl Iterator<Item = usize> {
    row.cells().positions(|cell| !cell.is_empty())
}

impl<'a> Sheet<'a> {
    pub fn new(cells: &'a Cells, panel: &'a Panel) -> Result<Self> {
        let row = |index: usize| panel.row(cells, index);
        let numbers = |index: usize| row(index).numbers(cells).count();
        let rows = 0..panel.row_count();
        let start = rows.clone().find(|&index| numbers(index) >= 2);
        let start =
            start.ok_or_else(|| invalid!("no row holds two numbers, so this is no table"))?;
        let is_note = |&index: &usize| numbers(index) == 0 && filled(row(index)).count() <= 1;
        let end = rows.end - rows.clone().rev().take_while(is_note).count();
        let above = (0..start).map(row).collect_vec();
        // A table that ran over several pages has its headings on each.
        let is_heading = |&index: &usize| {
            above.iter().any(|heading| heading.cells().eq(row(index).cells()))
                && numbers(index) == 0
        };
        let (headings, body): (Vec<_>, Vec<_>) = (start..end).partition(is_heading);
        ensure!(body.len() >= 2, "a table needs at least two rows of numbers");
        let mut skipped = Skipped::default();
        headings.into_iter().chain(end..rows.end).for_each(|at| skipped.add(|| row(at).line));
        let mut columns = BTreeSet::new();
        body.iter().for_each(|&index| columns.extend(filled(row(index))));
        let columns = columns.into_iter().collect();
        Ok(Self { cells, panel, above, body, columns, skipped, warnings: Vec::new() })
    }

    fn rows(&self) -> impl Iterator<Item = Row<'a>> + Clone {
        self.body.iter().map(|&index| self.panel.row(self.cells, index))
    }

    fn row(&self, index: usize) -> Row<'a> {
        self.panel.row(self.cells, self.body[index])
    }

    fn is_number(&self, row: Row<'_>, column: usize) -> bool {
        row.is_number(self.cells, column)
    }

    fn has_numbers(&self, column: usize) -> bool {
        self.rows().any(|row| self.is_number(row, column))
    }

    /// The numbers of one quantity, from its cells' rows and columns.
    fn numbers(&self, places: impl Iterator<Item = (Row<'a>, usize)>) -> Result<Vec<f64>> {
        let mut symbols = Symbols::default();
        let number = |(row, column): (Row<'_>, usize)| {
            let (cell, line, column) = (row.cell(column), row.line, column + 1);
            let Some(number) = self.cells.number(cell).filter(|number| number.is_finite()) else {
                let found =
                    if cell.is_empty() { "an empty cell".into() } else { format!("{cell:?}") };
                let advice = number_advice(cell);
                return Err(invalid!(
                    "line {line}, column {column}: expected a number, found {found}{advice}"
                ));
            };
            symbols.add(cell.as_bytes(), number, || (line, column));
            Ok(number)
        };
        let numbers = places.map(number).try_collect()?;
        match symbols.clash() {
            Some(((line, column), clash)) => Err(invalid!("line {line}, column {column}: {clash}")),
            None => Ok(numbers),
        }
    }

    fn across(&self, row: Row<'a>, columns: &[usize]) -> Result<Vec<f64>> {
        self.numbers(columns.iter().map(|&column| (row, column)))
    }

    /// The table. A list gives one for each of the `targets`, and curves in rows one for each row.
    pub fn listings(&mut self, names: &[String], targets: &[String]) -> Result<Vec<Listing>> {
        let start = self.columns.iter().position(|&column| self.has_numbers(column));
        let (labels, columns) = self.columns.split_at(start.unwrap_or(0));
        let (top, first, last) = (self.row(0), columns[0], columns[columns.len() - 1]);
        if self.is_number(top, first) {
            // With no corner to mark the start, a row with one number may be the first, mistyped.
            let is_nearest = |row: Row<'_>| self.above.last().is_some_and(|it| it.line == row.line);
            let is_entry = |&&row: &&Row<'_>| {
                self.is_number(row, first) || (is_nearest(row) && self.is_number(row, last))
            };
            if let Some(&row) = self.above.iter().find(is_entry) {
                self.across(row, columns)?;
            }
        }
        if let Some(header) = self.header(targets.first().or(names.first()).map(String::as_str)) {
            return self.vertices(Some(header), names, targets);
        }
        let width = columns.len();
        let lacks_corner = top.cells().len() == last && width > 2 && self.is_number(top, first);
        // Named rows are curves even if the first breakpoint is mistyped, and so looks like a corner.
        let are_curves = (width > 2 || targets.len() > 1)
            && !top.cell(first).contains('\\')
            && self.has_named_rows(labels);
        if lacks_corner {
            Ok(vec![self.map(labels, columns, &columns[..width - 1], "")?])
        } else if are_curves || (self.body.len() == 2 && !labels.is_empty()) {
            self.curves(labels, columns)
        } else if !self.is_number(top, first) {
            Ok(vec![self.map(labels, columns, &columns[1..], top.cell(first))?])
        } else if self.body.len() == 2 && width > 2 {
            self.curves(labels, columns)
        } else {
            ensure!(
                width == 2 && self.body.len() > 2,
                "line {}: is this a map, or one row per vertex? For a map, put the names of its \
                 axes in the corner, as in `rpm\\load`; otherwise add a row that names each column",
                top.line
            );
            self.vertices(None, names, targets)
        }
    }

    fn label(row: Row<'_>, labels: &[usize]) -> Option<String> {
        labels.iter().find_map(|&column| name(row.cell(column)))
    }

    /// Whether each row has a name of its own, and no blank line sets some of the later ones apart.
    fn has_named_rows(&self, labels: &[usize]) -> bool {
        let names = || self.rows().map(|row| Self::label(row, labels));
        let mut steps = self.rows().tuple_windows().map(|(row, next)| next.line - row.line);
        let first = steps.next();
        steps.all(|step| Some(step) <= first)
            && names().all(|it| it.is_some())
            && names().all_unique()
    }

    /// The row that names every column, by preference with the `wanted` name. Of two that adjoin,
    /// the second gives units.
    fn header(&self, wanted: Option<&str>) -> Option<Row<'a>> {
        let is_name =
            |row: Row<'_>, column| !row.cell(column).is_empty() && !self.is_number(row, column);
        let is_full = |row| self.columns.iter().all(|&column| is_name(row, column));
        let has_wanted = |row: Row<'_>| {
            wanted.is_some_and(|name| find_name(&row.cells().collect_vec(), name, "column").is_ok())
        };
        let above =
            self.above.iter().copied().filter(|row| !is_underline(row.cells())).collect_vec();
        above.iter().copied().find(|&row| is_full(row) && has_wanted(row)).or(match above[..] {
            [.., names, units] if is_full(names) && names.line + 1 == units.line => Some(names),
            [.., names] if is_full(names) => Some(names),
            _ => None,
        })
    }

    fn vertices(
        &mut self,
        header: Option<Row<'_>>,
        names: &[String],
        targets: &[String],
    ) -> Result<Vec<Listing>> {
        let title = |column| header.and_then(|header| name(header.cell(column)));
        let mut columns = self.columns.clone();
        // Remarks can be passed over: were they an axis or the values, vertices would repeat.
        columns.retain(|&column| self.has_numbers(column));
        let titles = columns.iter().filter_map(|&column| title(column)).collect_vec();
        let find = |name: &str| find_name(&titles, name, "column").map(|at| columns[at]);
        // Names that are all in the header choose columns; others rename them.
        let chosen: Vec<usize> =
            names.iter().map(|name| find(name)).try_collect().unwrap_or_default();
        let others =
            columns.iter().copied().filter(|column| !chosen.contains(column)).collect_vec();
        let values: Vec<usize> = match (targets, &others[..]) {
            ([_, ..], _) if header.is_some() => targets
                .iter()
                .map(|it| find_target(&titles, it).map(|at| columns[at]))
                .try_collect()?,
            (_, &[only]) => vec![only],
            (_, &[.., last]) if columns.last() == Some(&last) => vec![last],
            _ => return Err(invalid!("name the column of values with `--target`")),
        };
        ensure!(values.iter().all_unique(), "`--target` names one column twice");
        ensure!(
            !values.iter().any(|column| chosen.contains(column)),
            "the column of values cannot be an axis as well"
        );
        columns.retain(|it| !values.contains(it) && (chosen.is_empty() || chosen.contains(it)));

        let is_unread = |column: &usize| !values.contains(column) && !columns.contains(column);
        let unread = header.into_iter().flat_map(filled).filter(is_unread).filter_map(title);
        self.warnings.extend(unread.map(|title| format!("the column {title:?} is left out")));
        let mut around = Skipped::default();
        let lines = self.above.iter().map(|row| row.line);
        lines
            .filter(|&line| header.is_none_or(|it| it.line != line))
            .for_each(|line| around.add(|| line));
        self.skipped.merge(around);

        let down = |column| self.numbers(self.rows().map(|row| (row, column)));
        let axis = |&column: &usize| Ok(ListedAxis { name: title(column), numbers: down(column)? });
        let axes: Vec<ListedAxis> = columns.iter().map(axis).collect::<Result<_>>()?;
        let listing = |(axes, &column)| {
            Ok(Listing {
                orientation: Orientation::Vertices,
                axes,
                target: title(column),
                values: down(column)?,
                lines: self.rows().map(|row| row.line).collect(),
            })
        };
        std::iter::repeat_n(axes, values.len()).zip(&values).map(listing).collect()
    }

    /// A row of breakpoints, and then a row of values for each curve.
    fn curves(&self, labels: &[usize], columns: &[usize]) -> Result<Vec<Listing>> {
        let top = self.row(0);
        let axis =
            ListedAxis { name: Self::label(top, labels), numbers: self.across(top, columns)? };
        let listing = |row| {
            Ok(Listing {
                orientation: Orientation::TwoRows,
                axes: vec![axis.clone()],
                target: Self::label(row, labels),
                values: self.across(row, columns)?,
                lines: vec![top.line; columns.len()],
            })
        };
        self.rows().skip(1).map(listing).collect()
    }

    /// `columns` hold the side and the values, and `tops` the breakpoints above those values.
    fn map(
        &self,
        labels: &[usize],
        columns: &[usize],
        tops: &[usize],
        corner: &str,
    ) -> Result<Listing> {
        let (top, rows) = (self.row(0), self.rows().skip(1));
        let tops = self.across(top, tops)?;
        check_order(&tops, |_| top.line)?;
        let sides = self.numbers(rows.clone().map(|row| (row, columns[0])))?;
        let values = self.numbers(rows.clone().cartesian_product(columns[1..].iter().copied()))?;

        let beside =
            || self.rows().cartesian_product(labels).find_map(|(row, &at)| name(row.cell(at)));
        let over = || columns[1..].iter().find_map(|&at| name(self.above.last()?.cell(at)));
        let (side, top) = ["\\", " / ", "/"]
            .iter()
            .find_map(|mark| corner.split_once(mark).filter(|(_, top)| !top.contains(mark)))
            .unwrap_or((corner, ""));
        let side = ListedAxis { name: name(side).or_else(beside), numbers: sides };
        let top = ListedAxis { name: name(top).or_else(over), numbers: tops };
        Ok(Listing {
            orientation: Orientation::Map,
            axes: vec![side, top],
            target: None,
            values,
            lines: rows.map(|row| row.line).collect(),
        })
    }
}
