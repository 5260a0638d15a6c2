//! Cuts a sheet into panels that each hold one table, and finds their titles.
//!
//! Tables that are stacked lie in bands of rows, and a band may hold several side by side. A cut
//! needs a clear sign, such as a title or breakpoints that start again, so that a slip of the keys
//! in one table is not taken for the start of another.

use std::num::NonZeroU8;
use std::ops::Range;

use itertools::Itertools;

use super::sheet::name;
use crate::data::{CellRow, Cells, is_underline};
use crate::model::{MAX_OUTPUTS, Panels, Titles};

/// Some rows and columns of a sheet.
pub(super) struct Panel {
    /// The rows above the table, and then its own.
    rows: Vec<usize>,
    /// How many are above it.
    headings: usize,
    columns: Window,
}

/// A panel's own columns, and before them those that it shares with its neighbours.
#[derive(Clone)]
struct Window {
    shared: usize,
    own: Range<usize>,
}

/// A row of a sheet, in which all cells outside one panel are empty.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub line: usize,
    whole: CellRow<'a>,
    columns: &'a Window,
}

const EVERY_COLUMN: Window = Window { shared: 0, own: 0..usize::MAX };

impl Window {
    fn row<'a>(&'a self, cells: &'a Cells, index: usize) -> Row<'a> {
        let whole = cells.row(index);
        Row { line: whole.line, whole, columns: self }
    }
}

impl<'a> Row<'a> {
    pub fn cells(self) -> impl ExactSizeIterator<Item = &'a str> + Clone {
        (0..self.whole.cells().len().min(self.columns.own.end)).map(move |column| self.cell(column))
    }

    pub fn cell(self, column: usize) -> &'a str {
        let is_inside = column < self.columns.shared || self.columns.own.contains(&column);
        if is_inside { self.whole.cell(column) } else { "" }
    }

    pub fn is_number(self, cells: &Cells, column: usize) -> bool {
        cells.number(self.cell(column)).is_some_and(f64::is_finite)
    }

    /// The columns that hold numbers.
    pub fn numbers(self, cells: &Cells) -> impl Iterator<Item = usize> {
        (0..self.cells().len()).filter(move |&column| self.is_number(cells, column))
    }

    /// The names in some of its columns.
    fn names(self, columns: Range<usize>) -> Vec<String> {
        self.cells().take(columns.end).skip(columns.start).filter_map(name).collect()
    }
}

impl Panel {
    pub fn whole(cells: &Cells) -> Self {
        Self { rows: (0..cells.row_count()).collect(), headings: 0, columns: EVERY_COLUMN }
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn row<'a>(&'a self, cells: &'a Cells, index: usize) -> Row<'a> {
        self.columns.row(cells, self.rows[index])
    }

    /// The names in each row of the paragraph above the table, from the nearest row up.
    fn paragraph(&self, cells: &Cells, is_leftmost: bool) -> Vec<Vec<String>> {
        let rows = (0..self.headings).rev().map(|index| self.row(cells, index)).collect_vec();
        let adjoining = rows.chunk_by(|below, above| below.line == above.line + 1).next();
        let names = |row: &Row| match row.names(self.columns.own.clone()) {
            own if own.is_empty() && is_leftmost => row.names(0..self.columns.shared),
            own => own,
        };
        let rows = adjoining.into_iter().flatten().filter(|row| !is_underline(row.cells()));
        rows.map(names).collect()
    }

    /// The names in the table's first row, and then those beside its other rows.
    fn inner_names(&self, cells: &Cells) -> Vec<String> {
        let names = |index| self.row(cells, index).names(self.columns.own.clone());
        let texts = (self.headings..self.rows.len()).flat_map(names);
        texts.filter(|text| cells.number(text).is_none()).collect()
    }
}

/// A sheet of several tables.
pub(super) struct Cut {
    pub panels: Vec<Panel>,
    /// Each table's title, if all have one that tells it from the others.
    pub titles: Option<Vec<String>>,
    pub layout: Panels,
}

impl Cut {
    /// Nothing, unless the sheet shows signs of several tables.
    pub fn of(cells: &Cells) -> Option<Self> {
        let sheet = Outline::new(cells)?;
        let mut layout = Panels::default();
        let mut bands = sheet.bands();
        let top = bands[0].rows[bands[0].headings];
        let is_map = !sheet.has_side(top);
        // A note between the rows of one table does not start another.
        bands[1..].iter().all(|band| sheet.may_start(band.rows[band.headings])).then_some(())?;
        if is_map && bands.len() > 1 && bands[0].rows.last() == Some(&top) {
            bands.remove(0);
        }
        if let [first, second, ..] = &bands[..] {
            let [end, start] = [first.rows[first.rows.len() - 1], second.rows[0]];
            layout.blank_lines = count(sheet.row(start).line - sheet.row(end).line - 1);
        }
        let mut panels = Vec::new();
        for (number, mut band) in bands.into_iter().enumerate() {
            if is_map && sheet.has_side(band.rows[band.headings]) {
                band.rows.insert(band.headings, top);
                layout.shares_top = true;
            }
            let (windows, blank_columns) = sheet.windows(&band);
            if number == 0 {
                layout.across = NonZeroU8::new(count(windows.len()))?;
                layout.shares_side = windows[0].shared > 0;
                layout.blank_columns = blank_columns;
            }
            // One more than a model holds is enough to refuse the sheet.
            let room = (MAX_OUTPUTS + 1).saturating_sub(panels.len());
            let panel =
                |columns| Panel { rows: band.rows.clone(), headings: band.headings, columns };
            panels.extend(windows.into_iter().take(room).map(panel));
        }
        let titles;
        (titles, layout.titles) = find_titles(cells, &panels);
        (panels.len() > 1).then_some(Self { panels, titles, layout })
    }
}

fn count(number: usize) -> u8 {
    number.try_into().unwrap_or(u8::MAX)
}

/// The first place above the tables, or else in them, where each has a name of its own.
fn find_titles(cells: &Cells, panels: &[Panel]) -> (Option<Vec<String>>, Titles) {
    let distinct = |lists: &[&Vec<String>]| {
        let places = 0..lists.iter().map(|names| names.len()).min().unwrap_or(0);
        let mut choices =
            places.map(|at| lists.iter().map(|names| names[at].clone()).collect_vec());
        choices.find(|names| names.iter().all_unique())
    };
    let is_leftmost = |panel: &Panel| panel.columns.own.start == panel.columns.shared;
    let above = panels.iter().map(|panel| panel.paragraph(cells, is_leftmost(panel))).collect_vec();
    let mut rows = (0..above.iter().map(Vec::len).min().unwrap_or(0)).rev();
    let above = rows.find_map(|row| distinct(&above.iter().map(|it| &it[row]).collect_vec()));
    let inner = panels.iter().map(|panel| panel.inner_names(cells)).collect_vec();
    match (above, distinct(&inner.iter().collect_vec())) {
        (Some(titles), _) => (Some(titles), Titles::Above),
        (None, Some(titles)) => (Some(titles), Titles::Corner),
        (None, None) => (None, Titles::Nowhere),
    }
}

/// Where a sheet's first table starts.
struct Outline<'a> {
    cells: &'a Cells,
    /// Its first row, and the one after that with numbers.
    top: usize,
    second: usize,
    /// Its first column with numbers.
    side: usize,
}

impl<'a> Outline<'a> {
    fn new(cells: &'a Cells) -> Option<Self> {
        let numbers = |index| EVERY_COLUMN.row(cells, index).numbers(cells).take(2).collect_vec();
        let mut rows = (0..cells.row_count()).filter(|&index| numbers(index).len() == 2);
        let (top, second) = rows.next_tuple()?;
        Some(Self { cells, top, second, side: numbers(top)[0].min(numbers(second)[0]) })
    }

    fn row(&self, index: usize) -> Row<'a> {
        EVERY_COLUMN.row(self.cells, index)
    }

    fn has_side(&self, index: usize) -> bool {
        self.row(index).is_number(self.cells, self.side)
    }

    /// A row that starts with a number is a table's, even if it was cut short.
    fn is_heading(&self, index: usize) -> bool {
        let row = self.row(index);
        let first = row.cells().position(|cell| !cell.is_empty());
        index < self.top
            || (row.numbers(self.cells).nth(1).is_none()
                && first.is_none_or(|column| !row.is_number(self.cells, column)))
    }

    /// Whether a row has the top of a map, or else the first table's first breakpoint or its name.
    fn may_start(&self, index: usize) -> bool {
        let first = if self.has_side(self.top) { self.top } else { self.second };
        !(self.has_side(index) || self.has_side(self.top))
            || self.row(index).cell(self.side) == self.row(first).cell(self.side)
            || self.starts_again(index)
    }

    /// Whether a row starts a table, although it follows another's last row with no title between.
    fn starts_again(&self, index: usize) -> bool {
        let [row, top, second] = [index, self.top, self.second].map(|index| self.row(index));
        let is_apart = row.line > self.row(index - 1).line + 1;
        if self.has_side(self.top) {
            let labels = row.names(0..self.side);
            return !labels.is_empty()
                && labels == top.names(0..self.side)
                && labels != second.names(0..self.side);
        }
        if self.has_side(index) {
            return is_apart
                && index > self.second
                && row.cell(self.side) == second.cell(self.side);
        }
        is_apart || top.numbers(self.cells).take(2).all(|at| row.cell(at) == top.cell(at))
    }

    /// The bands of rows, each with the headings above it. Notes below the last stay with it.
    fn bands(&self) -> Vec<Panel> {
        let (mut bands, mut headings) = (Vec::<Panel>::new(), Vec::new());
        for index in 0..self.cells.row_count() {
            if self.is_heading(index) {
                headings.push(index);
                continue;
            }
            match bands.last_mut() {
                Some(band) if headings.is_empty() && !self.starts_again(index) => {
                    band.rows.push(index)
                }
                _ => {
                    let rows = headings.drain(..).chain([index]).collect_vec();
                    bands.push(Panel { headings: rows.len() - 1, rows, columns: EVERY_COLUMN });
                }
            }
        }
        bands.last_mut().into_iter().for_each(|band| band.rows.append(&mut headings));
        bands
    }

    /// The columns of each table in a band, and how many lie blank between the first two.
    fn windows(&self, band: &Panel) -> (Vec<Window>, u8) {
        let Some((top, second)) =
            band.rows[band.headings..].iter().map(|&at| self.row(at)).next_tuple()
        else {
            return (vec![EVERY_COLUMN], 0);
        };
        let columns = second.numbers(self.cells).collect_vec();
        let is_map = !top.is_number(self.cells, self.side);
        let repeats = |row: Row, at: usize, from: usize| {
            columns.get(at).is_some_and(|&column| row.cell(column) == row.cell(columns[from]))
        };
        let is_apart = |at: usize| columns[at] > columns[at - 1] + 1;
        let has_own_side = |&at: &usize| match is_map {
            true => {
                !top.is_number(self.cells, columns[at]) && (is_apart(at) || repeats(second, at, 0))
            }
            false => is_apart(at) && repeats(top, at, 0),
        };
        let has_only_top = |&at: &usize| {
            is_map && repeats(top, at, 1) && repeats(top, at + 1, 2) && !repeats(top, at - 1, 1)
        };
        let mut starts = (2..columns.len()).filter(has_own_side).collect_vec();
        let mut shared = 0;
        if starts.is_empty() {
            starts = (3..columns.len()).filter(has_only_top).collect();
            shared = if starts.is_empty() { 0 } else { self.side + 1 };
        }
        let ends = starts.iter().map(|&at| columns[at - 1] + 1);
        let bounds = [shared].into_iter().chain(ends).chain([usize::MAX]);
        let windows = bounds.tuple_windows().map(|(start, end)| Window { shared, own: start..end });
        let between = starts.first().map_or(0..0, |&at| columns[at - 1] + 1..columns[at]);
        (windows.collect(), count(between.filter(|&at| second.cell(at).is_empty()).count()))
    }
}
