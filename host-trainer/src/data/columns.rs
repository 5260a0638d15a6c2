//! Reads a whole file into typed columns.

use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;

use super::assemble::{Assembly, ReadOptions, Role, numbers_of};
use super::cell::{label_in, not_utf8};
use super::faults::Faults;
use super::narrowing::{Narrowing, too_large};
use super::number::{Symbols, has_digit};
use super::screen;
use super::text::{Content, Dialect, EmptyRows, Expected, Page, Reader, name_of};
use super::vocabulary::Vocabulary;
use super::{Table, labels};
use crate::Result;
use crate::error::{ensure, invalid};

/// Past this many distinct labels a column is no longer read, unless it is named categorical.
const MAX_LABELS: usize = 1 << 17;

/// Reads a CSV file for training, with warnings about what it left out or merged.
pub fn read_table(path: impl AsRef<Path>, options: &ReadOptions) -> Result<(Table, Vec<String>)> {
    let path = path.as_ref();
    read(path, options).map_err(|error| error.within(name_of(path)))
}

fn read(path: &Path, options: &ReadOptions) -> Result<(Table, Vec<String>)> {
    let expected = Expected::new(Content::Open)
        .with(options.required.iter().chain(&options.target), &Content::Open)
        .with(&options.categorical, &Content::Labels(Vocabulary::default()))
        .with(&options.ignore, &Content::Unread);
    let mut reader = Reader::open(path, &expected, EmptyRows::Skip)?;
    let roles = options.roles(&reader.dialect.names)?.into_iter().enumerate();
    let mut builders: Vec<Builder> = roles
        .filter(|&(_, role)| role != Role::Ignored)
        .map(|(column, role)| Builder::new(column, role))
        .collect();
    let mut row_count = 0;
    let (mut pages, dialect) = (reader.map_batch(Ok)?, reader.dialect.clone());
    while !pages.is_empty() {
        row_count += pages.iter().map(Page::row_count).sum::<usize>();
        let fill =
            |builder: &mut Builder| pages.iter().for_each(|each| builder.push(each, &dialect));
        let (next, ()) =
            rayon::join(|| reader.map_batch(Ok), || builders.par_iter_mut().for_each(fill));
        pages = next?;
    }
    ensure!(row_count > 0, "there are no rows below the header");
    let mut assembly = Assembly { table: Table::default(), warnings: reader.warnings() };
    // The first column is often an index, and the last is left by delimiters that end each line.
    let names = &reader.dialect.names;
    let last_named = names.iter().rposition(|name| !name.is_empty()).unwrap_or(0);
    for column in (1..last_named).filter(|&column| names[column].is_empty()) {
        assembly.warnings.push(format!("column {} is left out: it has no name", column + 1));
    }
    let mut faults = Faults::default();
    for builder in builders {
        builder.finish(&dialect, &mut assembly, &mut faults);
    }
    faults.refuse()?;
    ensure!(
        !screen::ends_in_totals(&assembly.table),
        "the last row holds the totals of the columns, not data; remove it"
    );
    Ok((assembly.table, assembly.warnings))
}

/// A column that is being read. Its first page with a digit or a word decides between numbers and
/// text, since the likes of `true` and `-` may be either.
pub(super) struct Builder {
    column: usize,
    role: Role,
    state: Result<State>,
}

enum State {
    Numbers(Numbers),
    Text(Text),
    TooVaried,
}

#[derive(Default)]
struct Numbers {
    numbers: Vec<f32>,
    narrowing: Narrowing,
    symbols: Symbols,
}

#[derive(Default)]
struct Text {
    labels: Vec<String>,
    codes: Vec<u32>,
    known: HashMap<Box<[u8]>, u32>,
    /// The first label that is not a number, and its line.
    first_word: Option<(usize, usize)>,
}

impl Builder {
    pub fn new(column: usize, role: Role) -> Self {
        Self { column, role, state: Ok(State::Text(Text::default())) }
    }

    /// Adds a page's cells, unless an earlier one had a fault.
    pub fn push(&mut self, page: &Page, dialect: &Dialect) {
        if let Ok(state) = &mut self.state
            && let Err(fault) = state.push(page, dialect, self.column, self.role)
        {
            self.state = Err(fault);
        }
    }

    pub fn finish(self, dialect: &Dialect, assembly: &mut Assembly, faults: &mut Faults) {
        let Self { column, role, state } = self;
        let name = &dialect.names[column];
        let added = state.and_then(|state| {
            match state {
                State::Numbers(Numbers { mut numbers, narrowing, .. }) => {
                    numbers.shrink_to_fit();
                    let added = assembly.add_numbers(name, role, numbers, narrowing);
                    added.map_err(|error| error.within(format_args!("column `{name}`")))?;
                }
                State::Text(text) => {
                    text.refuse_stray(dialect, column, role)?;
                    assembly.add_text(name, role, &text.labels, text.codes, dialect.notation)?;
                }
                State::TooVaried => assembly.leave_out(name, screen::RARELY_REPEATS),
            }
            Ok(())
        });
        faults.note(column, added);
    }
}

impl State {
    fn push(&mut self, page: &Page, dialect: &Dialect, column: usize, role: Role) -> Result<()> {
        let mut parsed = Vec::new();
        if let Self::Text(Text { labels, codes, first_word: None, .. }) = self
            && !role.is_categorical()
            && page.column(column).any(has_digit)
            && page.numbers(column, dialect.notation, &mut parsed).is_ok()
        {
            let earlier = numbers_of(labels, codes, dialect.notation).into_iter();
            let numbers = earlier.map(|number| number as f32).collect();
            *self = Self::Numbers(Numbers { numbers, ..Numbers::default() });
        }
        let place = |row| dialect.place(page.line(row), column);
        match self {
            Self::Numbers(Numbers { numbers, narrowing, symbols }) => {
                let read = page.numbers(column, dialect.notation, &mut parsed);
                symbols.merge(
                    read.map_err(|row| screen::stray(page.cell(row, column)).within(place(row)))?,
                );
                dialect.check_symbols(symbols, column)?;
                let narrowed = narrowing.extend(numbers, &parsed);
                narrowed.map_err(|row| too_large(parsed[row]).within(place(row)))?;
            }
            Self::Text(text) => {
                text.push(page, dialect, column)?;
                if text.labels.len() > MAX_LABELS && !role.is_categorical() {
                    text.refuse_stray(dialect, column, role)?;
                    let name = &dialect.names[column];
                    ensure!(role == Role::Free, "column `{name}` has over {MAX_LABELS} labels");
                    *self = Self::TooVaried;
                }
            }
            Self::TooVaried => {}
        }
        Ok(())
    }
}

impl Text {
    fn push(&mut self, page: &Page, dialect: &Dialect, column: usize) -> Result<()> {
        for (row, cell) in page.column(column).enumerate() {
            if let Some(&code) = self.known.get(cell) {
                self.codes.push(code);
                continue;
            }
            let text = str::from_utf8(cell).map_err(|_| {
                invalid!("{}: {}", dialect.place(page.line(row), column), not_utf8(cell))
            })?;
            let code = self.labels.len();
            if self.first_word.is_none() && dialect.notation.number(cell).is_none() {
                self.first_word = Some((code, page.line(row)));
            }
            self.labels.push(label_in(text).to_owned());
            self.known.insert(cell.into(), code as u32);
            self.codes.push(code as u32);
        }
        Ok(())
    }

    fn refuse_stray(&self, dialect: &Dialect, column: usize, role: Role) -> Result<()> {
        let Self { labels, codes, first_word: Some((word, line)), .. } = self else {
            return Ok(());
        };
        let counts = labels::count(labels.len(), codes);
        if !role.is_categorical() && screen::are_numbers(labels, &counts, dialect.notation) {
            return Err(
                screen::stray(labels[*word].as_bytes()).within(dialect.place(*line, column))
            );
        }
        Ok(())
    }
}
