//! Reads a whole file into typed columns.

use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;

use super::assemble::{Assembly, ReadOptions, Role};
use super::cell::not_utf8;
use super::screen::{self, Narrowing};
use super::text::{Dialect, EmptyRows, Page, Reader, name_of};
use super::{NO_LABEL, Table, labels};
use crate::error::{ensure, invalid};
use crate::{Error, Result};

/// Past this many distinct labels a column is no longer read, unless it is named categorical.
const MAX_LABELS: usize = 1 << 17;

/// Reads a CSV file for training, with warnings about what it left out or merged.
pub fn read_table(path: impl AsRef<Path>, options: &ReadOptions) -> Result<(Table, Vec<String>)> {
    let path = path.as_ref();
    read(path, options).map_err(|error| error.within(name_of(path)))
}

fn read(path: &Path, options: &ReadOptions) -> Result<(Table, Vec<String>)> {
    let expected = options.required.iter().chain(&options.categorical).chain(&options.ignore);
    let expected: Vec<&str> = expected.map(String::as_str).collect();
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
            |builder: &mut Builder| pages.iter().try_for_each(|each| builder.push(each, &dialect));
        let (next, filled): (_, Vec<Result<()>>) =
            rayon::join(|| reader.map_batch(Ok), || builders.par_iter_mut().map(fill).collect());
        filled.into_iter().collect::<Result<()>>()?;
        pages = next?;
    }
    ensure!(row_count > 0, "there are no rows below the header");
    let mut assembly = Assembly { table: Table::default(), warnings: reader.warnings };
    // The first column is often an index, and the last is left by delimiters that end each line.
    let names = &reader.dialect.names;
    let last_named = names.iter().rposition(|name| !name.is_empty()).unwrap_or(0);
    for column in (1..last_named).filter(|&column| names[column].is_empty()) {
        assembly.warnings.push(format!("column {} is left out: it has no name", column + 1));
    }
    for builder in builders {
        builder.finish(&reader.dialect, &mut assembly)?;
    }
    ensure!(
        !screen::ends_in_totals(&assembly.table),
        "the last row holds the totals of the columns, not data; remove it"
    );
    Ok((assembly.table, assembly.warnings))
}

/// A column that is being read. Its first page with a value decides between numbers and text.
pub(super) struct Builder {
    column: usize,
    role: Role,
    state: State,
}

enum State {
    Numbers { numbers: Vec<f32>, narrowing: Narrowing, any: bool },
    Text(Text),
    TooVaried,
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
        let state = match role {
            Role::Categorical => State::Text(Text::default()),
            _ => {
                State::Numbers { numbers: Vec::new(), narrowing: Narrowing::default(), any: false }
            }
        };
        Self { column, role, state }
    }

    pub fn push(&mut self, page: &Page, dialect: &Dialect) -> Result<()> {
        let column = self.column;
        if let State::Numbers { numbers, narrowing, any } = &mut self.state {
            let mut parsed = Vec::new();
            match page.numbers(column, dialect.decimal, &mut parsed) {
                Ok(()) => {
                    *any = *any || parsed.iter().any(|number| !number.is_nan());
                    narrowing.extend(numbers, &parsed);
                }
                Err(row) if *any => {
                    return Err(stray(dialect, page.line(row), column, page.cell(row, column)));
                }
                Err(_) => {
                    let codes = vec![NO_LABEL; numbers.len()];
                    self.state = State::Text(Text { codes, ..Text::default() });
                }
            }
        }
        if let State::Text(text) = &mut self.state {
            text.push(page, dialect, column)?;
            if text.labels.len() > MAX_LABELS && self.role != Role::Categorical {
                self.refuse_stray(dialect)?;
                let name = &dialect.names[column];
                ensure!(self.role == Role::Free, "column `{name}` has over {MAX_LABELS} labels");
                self.state = State::TooVaried;
            }
        }
        Ok(())
    }

    pub fn finish(self, dialect: &Dialect, assembly: &mut Assembly) -> Result<()> {
        self.refuse_stray(dialect)?;
        let name = &dialect.names[self.column];
        match self.state {
            State::Numbers { numbers, narrowing, .. } => {
                assembly.add_numbers(name, self.role, numbers, narrowing);
            }
            State::Text(text) => assembly.add_labels(name, self.role, &text.labels, text.codes),
            State::TooVaried => assembly.leave_out(name, screen::RARELY_REPEATS),
        }
        Ok(())
    }

    fn refuse_stray(&self, dialect: &Dialect) -> Result<()> {
        if self.role != Role::Categorical
            && let State::Text(Text { labels, codes, first_word: Some((word, line)), .. }) =
                &self.state
            && screen::are_numbers(labels, &labels::count(labels.len(), codes), dialect.decimal)
        {
            return Err(stray(dialect, *line, self.column, labels[*word].as_bytes()));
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
            let label = str::from_utf8(cell).map_err(|_| {
                invalid!("{}: {}", dialect.place(page.line(row), column), not_utf8(cell))
            })?;
            let code = self.labels.len();
            if self.first_word.is_none() && dialect.decimal.number(cell).is_none() {
                self.first_word = Some((code, page.line(row)));
            }
            self.labels.push(label.to_owned());
            self.known.insert(cell.into(), code as u32);
            self.codes.push(code as u32);
        }
        Ok(())
    }
}

fn stray(dialect: &Dialect, line: usize, column: usize, cell: &[u8]) -> Error {
    screen::stray(cell).within(dialect.place(line, column))
}
