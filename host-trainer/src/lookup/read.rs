//! Finds a table among the cells of a sheet.
//!
//! The table starts at the first row with two numbers. Text around it may name its axes; a number
//! that it cannot place is an error.

use std::path::Path;

use itertools::Itertools;
use monolattice::limits::MAX_AXES;

use super::{Axis, DEFAULT_TARGET, LookupTable};
use crate::Result;
use crate::data::{CellRow, Cells, number_advice, read_cells};
use crate::error::{ensure, invalid};
use crate::model::{Arrangement, Orientation, Shape, check_sizes};
use crate::wording::find_name;

impl LookupTable {
    /// Reads a table from CSV, with warnings. `names` and `target` override those in the sheet.
    pub fn read(
        path: &Path,
        names: &[String],
        target: Option<&str>,
    ) -> Result<(Self, Vec<String>)> {
        let cells = read_cells(path)?;
        let read = || {
            let sheet = Sheet::new(&cells)?;
            let listing = sheet.listing(target)?;
            let notes = sheet.below.iter().map(|row| format!("line {}", row.line));
            let warnings = listing.skipped.iter().cloned().chain(notes).map(|place| {
                format!("{}: {place} holds no number, and was skipped", path.display())
            });
            let warnings = warnings.collect();
            Ok((listing.into_table(names, target)?, warnings))
        };
        read().map_err(|error: crate::Error| error.within(path.display()))
    }
}

/// A sheet's rows, split around those with numbers.
struct Sheet<'a> {
    cells: &'a Cells,
    above: &'a [CellRow],
    body: &'a [CellRow],
    below: &'a [CellRow],
    /// The columns in which the body has any text.
    columns: Vec<usize>,
}

/// A table in the sheet's order, before it is known to be a whole grid.
struct Listing {
    orientation: Orientation,
    names: Vec<Option<String>>,
    target: Option<String>,
    vertices: Vec<Vertex>,
    skipped: Vec<String>,
}

struct Vertex {
    line: usize,
    point: Vec<f64>,
    value: f64,
}

fn text(row: &CellRow, column: usize) -> &str {
    row.cells.get(column).map_or("", String::as_str)
}

fn name(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty())
}

impl<'a> Sheet<'a> {
    fn new(cells: &'a Cells) -> Result<Self> {
        let numbers = |row: &CellRow| {
            row.cells.iter().filter(|cell| cells.number(cell).is_some_and(f64::is_finite)).count()
        };
        let rows = &cells.rows[..];
        let start = rows.iter().position(|row| numbers(row) >= 2);
        let start =
            start.ok_or_else(|| invalid!("no row holds two numbers, so this is no table"))?;
        let is_note = |row: &&CellRow| {
            numbers(row) == 0 && row.cells.iter().filter(|cell| !cell.is_empty()).count() <= 1
        };
        let end = rows.len() - rows.iter().rev().take_while(is_note).count();
        let (above, body, below) = (&rows[..start], &rows[start..end], &rows[end..]);
        ensure!(body.len() >= 2, "a table needs at least two rows of numbers");
        let filled =
            body.iter().flat_map(|row| row.cells.iter().positions(|cell| !cell.is_empty()));
        let columns = filled.unique().sorted().collect();
        Ok(Self { cells, above, body, below, columns })
    }

    fn is_number(&self, row: &CellRow, column: usize) -> bool {
        self.cells.number(text(row, column)).is_some_and(f64::is_finite)
    }

    fn number(&self, row: &CellRow, column: usize) -> Result<f64> {
        let cell = text(row, column);
        self.cells.number(cell).filter(|number| number.is_finite()).ok_or_else(|| {
            let found = if cell.is_empty() { "an empty cell".into() } else { format!("{cell:?}") };
            let (line, column, advice) = (row.line, column + 1, number_advice(cell));
            invalid!("line {line}, column {column}: expected a number, found {found}{advice}")
        })
    }

    fn listing(&self, target: Option<&str>) -> Result<Listing> {
        let start = self.columns.iter().position(|&column| self.has_numbers(column));
        let (labels, columns) = self.columns.split_at(start.unwrap_or(0));
        let (top, first, last) = (&self.body[0], columns[0], columns[columns.len() - 1]);
        if self.is_number(top, first) {
            // With no corner to mark the start, a row with one number may be the first, mistyped.
            let is_nearest = |row: &CellRow| self.above.last() == Some(row);
            let is_entry = |row: &&CellRow| {
                self.is_number(row, first) || (is_nearest(row) && self.is_number(row, last))
            };
            if let Some(row) = self.above.iter().find(is_entry) {
                columns.iter().try_for_each(|&column| self.number(row, column).map(drop))?;
            }
        }
        if let Some(header) = self.header() {
            return self.vertices(Some(header), target);
        }
        let width = columns.len();
        let lacks_corner = top.cells.len() == last && width > 2 && self.is_number(top, first);
        if lacks_corner {
            self.map(labels, columns, &columns[..width - 1], "")
        } else if self.body.len() == 2 && !labels.is_empty() {
            self.two_rows(labels, columns)
        } else if !self.is_number(top, first) {
            self.map(labels, columns, &columns[1..], text(top, first))
        } else if self.body.len() == 2 && width > 2 {
            self.two_rows(labels, columns)
        } else {
            ensure!(
                width == 2 && self.body.len() > 2,
                "line {}: is this a map, or one row per vertex? For a map, put the names of its \
                 axes in the corner, as in `rpm\\load`; otherwise add a row that names each column",
                top.line
            );
            self.vertices(None, target)
        }
    }

    /// The row that names every column. Of two that adjoin, the second gives units.
    fn header(&self) -> Option<&'a CellRow> {
        let is_name = |row, column| !text(row, column).is_empty() && !self.is_number(row, column);
        let is_full = |row| self.columns.iter().all(|&column| is_name(row, column));
        match self.above {
            [.., names, units] if is_full(names) && names.line + 1 == units.line => Some(names),
            [.., names] if is_full(names) => Some(names),
            _ => None,
        }
    }

    fn has_numbers(&self, column: usize) -> bool {
        self.body.iter().any(|row| self.is_number(row, column))
    }

    fn vertices(&self, header: Option<&CellRow>, target: Option<&str>) -> Result<Listing> {
        let title = |column| header.and_then(|header| name(text(header, column)));
        let named =
            header.iter().flat_map(|row| row.cells.iter().positions(|cell| !cell.is_empty()));
        // Remarks can be passed over: were they an axis or the values, vertices would repeat.
        let remarks = named.filter(|&column| !self.has_numbers(column));
        let remarks =
            remarks.map(|column| format!("the column {:?}", title(column).unwrap_or_default()));
        let mut columns = self.columns.clone();
        columns.retain(|&column| self.has_numbers(column));
        let titles = columns.iter().filter_map(|&column| title(column)).collect_vec();
        let values = columns.remove(match target {
            Some(target) if header.is_some() => find_name(&titles, target, "column")?,
            _ => columns.len() - 1,
        });
        let vertex = |row| {
            let point = columns.iter().map(|&column| self.number(row, column)).try_collect()?;
            Ok(Vertex { line: row.line, point, value: self.number(row, values)? })
        };
        Ok(Listing {
            orientation: Orientation::Vertices,
            names: columns.iter().map(|&column| title(column)).collect(),
            target: title(values),
            skipped: remarks.collect(),
            vertices: self.body.iter().map(vertex).collect::<Result<_>>()?,
        })
    }

    fn two_rows(&self, labels: &[usize], columns: &[usize]) -> Result<Listing> {
        let (inputs, outputs) = (&self.body[0], &self.body[1]);
        let label = |row| labels.iter().find_map(|&column| name(text(row, column)));
        let vertex = |&column: &usize| {
            let (point, value) =
                (vec![self.number(inputs, column)?], self.number(outputs, column)?);
            Ok(Vertex { line: inputs.line, point, value })
        };
        Ok(Listing {
            orientation: Orientation::TwoRows,
            names: vec![label(inputs)],
            target: label(outputs),
            skipped: Vec::new(),
            vertices: columns.iter().map(vertex).collect::<Result<_>>()?,
        })
    }

    /// `columns` hold the side and the values, and `tops` the breakpoints above those values.
    fn map(
        &self,
        labels: &[usize],
        columns: &[usize],
        tops: &[usize],
        corner: &str,
    ) -> Result<Listing> {
        let (top, rows) = (&self.body[0], &self.body[1..]);
        let breakpoints: Vec<f64> = tops.iter().map(|&at| self.number(top, at)).try_collect()?;
        check_order(breakpoints.iter().map(|&breakpoint| (top.line, breakpoint)))?;
        let (mut vertices, mut sides) = (Vec::new(), Vec::new());
        for row in rows {
            let side = self.number(row, columns[0])?;
            sides.push((row.line, side));
            for (&column, &breakpoint) in columns[1..].iter().zip(&breakpoints) {
                let value = self.number(row, column)?;
                vertices.push(Vertex { line: row.line, point: vec![side, breakpoint], value });
            }
        }
        check_order(sides)?;

        let beside = || {
            let cells = self.body.iter().cartesian_product(labels);
            cells.filter_map(|(row, &column)| name(text(row, column))).next()
        };
        let over = || columns[1..].iter().find_map(|&at| name(text(self.above.last()?, at)));
        let (side, top) = ["\\", " / ", "/"]
            .iter()
            .find_map(|mark| corner.split_once(mark).filter(|(_, top)| !top.contains(mark)))
            .unwrap_or((corner, ""));
        let names = vec![name(side).or_else(beside), name(top).or_else(over)];
        let orientation = Orientation::Map;
        Ok(Listing { orientation, names, target: None, vertices, skipped: Vec::new() })
    }
}

/// Refuses breakpoints that turn back, which is a slip of the keys more often than not.
fn check_order(breakpoints: impl IntoIterator<Item = (usize, f64)>) -> Result<()> {
    let mut rises = None;
    for ((_, before), (line, next)) in breakpoints.into_iter().tuple_windows() {
        ensure!(
            before != next && *rises.get_or_insert(before < next) == (before < next),
            "line {line}: breakpoints must all rise or all fall, but {next} follows {before}"
        );
    }
    Ok(())
}

impl Listing {
    fn into_table(self, names: &[String], target: Option<&str>) -> Result<LookupTable> {
        let count = self.names.len();
        ensure!(count <= MAX_AXES, "the table has {count} axes, but the limit is {MAX_AXES}");
        ensure!(
            names.is_empty() || names.len() == count,
            "the table has {count} axes, but {} names were given",
            names.len()
        );
        if count == 1 {
            check_order(self.vertices.iter().map(|vertex| (vertex.line, vertex.point[0])))?;
        }
        let (mut axes, mut falling) = (Vec::new(), Vec::new());
        for (axis, found) in self.names.iter().enumerate() {
            let fallback =
                if self.orientation == Orientation::Map { ["row", "column"][axis] } else { "x" };
            let name = names.get(axis).or(found.as_ref()).map_or(fallback, String::as_str);
            let is_named = |own: &Option<String>| {
                own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
            };
            ensure!(
                is_named(found) || !self.names.iter().any(is_named),
                "the sheet has {name:?} on another axis; give the names in the sheet's own order"
            );
            // Adding zero makes one breakpoint of -0 and 0.
            let listed = self.vertices.iter().map(|vertex| vertex.point[axis] + 0.0);
            let mut breakpoints = listed.unique_by(|each| each.to_bits()).collect_vec();
            ensure!(breakpoints.len() > 1, "{name:?} has one breakpoint, but an axis needs two");
            falling.extend(breakpoints.is_sorted_by(|a, b| a > b).then(|| name.to_owned()));
            breakpoints.sort_by(f64::total_cmp);
            axes.push(Axis { name: name.to_owned(), breakpoints });
        }
        let target =
            self.target.as_deref().filter(|_| self.orientation == Orientation::Vertices).or(target);
        Ok(LookupTable {
            values: self.values(&axes)?,
            axes,
            target: target.or(self.target.as_deref()).unwrap_or(DEFAULT_TARGET).to_owned(),
            arrangement: Arrangement { orientation: self.orientation, falling },
        })
    }

    /// The values with the last axis fastest, if each vertex is listed exactly once.
    fn values(&self, axes: &[Axis]) -> Result<Vec<f64>> {
        let place = |point: &[f64]| {
            axes.iter().zip(point).map(|(axis, at)| format!("{} = {at}", axis.name)).join(", ")
        };
        let sorted = self
            .vertices
            .iter()
            .sorted_by(|a, b| a.point.partial_cmp(&b.point).expect("breakpoints are finite"));
        let sorted = sorted.collect_vec();
        if let Some((a, b)) = sorted.iter().tuple_windows().find(|(a, b)| a.point == b.point) {
            return Err(invalid!("lines {} and {} both give {}", a.line, b.line, place(&a.point)));
        }
        let sizes = axes.iter().map(|axis| axis.breakpoints.len()).collect_vec();
        let points = axes.iter().map(|axis| axis.breakpoints.iter().copied());
        for (index, point) in points.multi_cartesian_product().enumerate() {
            ensure!(
                sorted.get(index).is_some_and(|vertex| vertex.point == point),
                "no row gives {}: a grid of {} has {} vertices, but there are {} rows. If the \
                 values are not the last column, name theirs with `--target`; to fit scattered \
                 points, use `train`",
                place(&point),
                sizes.iter().join(" x "),
                Shape(&sizes).vertex_count(),
                sorted.len()
            );
        }
        if sizes.len() > 1 {
            check_sizes(&sizes)?;
        }
        Ok(sorted.iter().map(|vertex| vertex.value).collect())
    }
}
