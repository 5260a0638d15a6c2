//! Reads a file as rows for a model, in constant memory.

use std::path::Path;

use itertools::Itertools;

use super::assemble::{Assembly, ReadOptions, Role};
use super::columns::Builder;
use super::encode::Findings;
use super::faults::Faults;
use super::text::{Content, EmptyRows, Expected, Page, Reader, name_of};
use super::vocabulary::Vocabulary;
use super::{Encoder, Rows, Table};
use crate::Result;
use crate::error::ensure;
use crate::model::Spec;
use crate::wording::{counted, find_name};

/// A file whose header holds every feature that a model reads.
pub struct RowStream<'a> {
    name: String,
    /// Whether it is standard input, which may never end.
    is_live: bool,
    reader: Reader,
    spec: &'a Spec,
    encoder: Encoder,
    feature_columns: Vec<Option<usize>>,
    kept_columns: Vec<usize>,
}

/// Some consecutive rows of a [`RowStream`].
pub struct Chunk<'a> {
    /// The model's inputs.
    pub rows: Rows,
    page: Page,
    kept_columns: &'a [usize],
}

impl Chunk<'_> {
    /// The text of one row's kept columns.
    pub fn kept(&self, row: usize) -> impl Iterator<Item = &[u8]> {
        self.kept_columns.iter().map(move |&column| self.page.cell(row, column).trim_ascii())
    }
}

impl<'a> RowStream<'a> {
    /// Opens a file, and finds the model's features and the columns to `keep` as text.
    pub fn open(path: impl AsRef<Path>, spec: &'a Spec, keep: &[&str]) -> Result<Self> {
        let expected = Expected::new(Content::Unread).with(keep, &Content::Unread);
        Self::open_with(path.as_ref(), spec, keep, expected, EmptyRows::Keep)
    }

    /// `others` has the columns that are wanted besides the features.
    fn open_with(
        path: &Path,
        spec: &'a Spec,
        keep: &[&str],
        others: Expected,
        empty: EmptyRows,
    ) -> Result<Self> {
        let name = name_of(path);
        let expected = spec.features.iter().fold(others, |expected, feature| {
            let known = feature.categories.as_deref().map(Vocabulary::new);
            expected.with([&feature.name], &known.map_or(Content::Numbers, Content::Labels))
        });
        let open = || {
            let (reader, encoder) = (Reader::open(path, &expected, empty)?, Encoder::new(spec));
            let names = &reader.dialect.names;
            Ok(Self {
                name: name.clone(),
                is_live: path == Path::new("-"),
                spec,
                feature_columns: encoder.columns(names)?,
                kept_columns: keep
                    .iter()
                    .map(|name| find_name(names, name, "column"))
                    .try_collect()?,
                encoder,
                reader,
            })
        };
        open().map_err(|error: crate::Error| error.within(&name))
    }

    /// Passes each chunk through `map`, on any thread, and the results to `sink`, in order, up to
    /// the first chunk with a bad cell.
    ///
    /// Returns the warnings.
    pub fn run<T: Send>(
        mut self,
        map: impl Fn(Chunk<'_>) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<Vec<String>> {
        let (warnings, faults) =
            self.scan(map, |result, is_sound| if is_sound { sink(result) } else { Ok(()) })?;
        faults.refuse().map(|()| warnings).map_err(|error| error.within(&self.name))
    }

    /// Reads on past bad cells, to find every column that has one. `sink` is told if none came yet.
    fn scan<T: Send>(
        &mut self,
        map: impl Fn(Chunk<'_>) -> Result<T> + Sync,
        mut sink: impl FnMut(T, bool) -> Result<()>,
    ) -> Result<(Vec<String>, Faults)> {
        let (dialect, columns) = (self.reader.dialect.clone(), &self.feature_columns);
        let work = |page: Page| {
            let mut rows = Rows::missing(self.spec, page.row_count());
            let found = self.encoder.put_page(&mut rows, &page, columns, &dialect);
            let gaps = [page.empty_rows, page.blank_lines];
            Ok((map(Chunk { rows, page, kept_columns: &self.kept_columns })?, found, gaps))
        };
        let (mut found, mut empty_rows, mut blank_lines) = (Findings::new(columns.len()), 0, 0);
        while found.faults.is_empty() || !self.is_live {
            let batch = self.reader.map_batch(work).map_err(|error| error.within(&self.name))?;
            if batch.is_empty() {
                break;
            }
            for (result, more, [rows, lines]) in batch {
                found.merge(more, columns, &dialect);
                sink(result, found.faults.is_empty())?;
                (empty_rows, blank_lines) = (empty_rows + rows, blank_lines + lines);
            }
        }
        let mut warnings = self.reader.warnings();
        warnings.extend(self.encoder.warnings(&found.tally));
        if empty_rows > 0 {
            let rows = counted(empty_rows, "empty row");
            warnings.push(format!("{rows} scored with every value missing"));
        }
        if blank_lines > 0 {
            let lines = counted(blank_lines, "blank line");
            warnings.push(format!("skipped {lines}; in one column, write a missing value as \"\""));
        }
        Ok((warnings, found.faults))
    }
}

/// A whole file, read for a model.
#[derive(Clone, Debug)]
pub struct FileRows {
    /// The model's inputs.
    pub rows: Rows,
    /// The other columns that were asked for, in that order.
    pub extra: Table,
    /// What to tell the user.
    pub warnings: Vec<String>,
}

/// Reads a model's rows and some `extra` columns, such as the target.
pub fn read_rows(path: impl AsRef<Path>, spec: &Spec, extra: &[&str]) -> Result<FileRows> {
    let required = extra.iter().copied().map(String::from).collect();
    read_rows_with(path, spec, &ReadOptions { required, ..ReadOptions::default() })
}

/// The same, with the extra columns that are required, categorical and optional, in that order.
/// Its targets say only which of those are read as such.
pub fn read_rows_with(
    path: impl AsRef<Path>,
    spec: &Spec,
    extra: &ReadOptions,
) -> Result<FileRows> {
    let needed = extra.required.iter().chain(&extra.categorical);
    let needed: Vec<&str> = needed.map(String::as_str).collect();
    let empty = if needed.is_empty() { EmptyRows::Keep } else { EmptyRows::Skip };
    let others = Expected::new(Content::Unread)
        .with(extra.required.iter().chain(&extra.optional), &Content::Open)
        .with(&extra.categorical, &Content::Labels(Vocabulary::default()));
    let mut stream = RowStream::open_with(path.as_ref(), spec, &needed, others, empty)?;
    let (name, dialect) = (stream.name.clone(), stream.reader.dialect.clone());
    let role =
        |place| if place < extra.required.len() { Role::Required } else { Role::Categorical };
    let needed = stream.kept_columns.iter().enumerate().map(|(at, &column)| (column, role(at)));
    let optional = extra.optional.iter().flat_map(|name| find_name(&dialect.names, name, "column"));
    let columns = needed.chain(optional.map(|column| (column, Role::Required)));
    let targets = extra.target.iter().flat_map(|name| find_name(&dialect.names, name, "column"));
    let targets = targets.collect_vec();
    let builder = |(at, role): (usize, Role)| {
        Builder::new(at, if targets.contains(&at) { role.of_target() } else { role })
    };
    let mut builders: Vec<Builder> = columns.map(builder).collect();
    let mut rows = Rows::missing(spec, 0);
    let (warnings, mut faults) = stream.scan(
        |chunk| Ok((chunk.rows, chunk.page)),
        |(more, page), _| {
            rows.append(more);
            builders.iter_mut().for_each(|each| each.push(&page, &dialect));
            Ok(())
        },
    )?;
    ensure!(!rows.is_empty(), "{name}: there are no rows below the header");
    let mut assembly = Assembly { table: Table::default(), warnings };
    for builder in builders {
        builder.finish(&dialect, &mut assembly, &mut faults);
    }
    faults.refuse().map_err(|error| error.within(&name))?;
    Ok(FileRows { rows, extra: assembly.table, warnings: assembly.warnings })
}
