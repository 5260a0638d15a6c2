//! Writes tables as CSV, arranged and punctuated as the sheet that they came from.

use itertools::Itertools;

use super::LookupTable;
use crate::io::csv_cell;
use crate::model::{Arrangement, Orientation, Panels, Titles};
use crate::wording::exact;

type Line = Vec<String>;

/// Tables on the same axes, as one sheet. The first one's arrangement holds for all.
pub fn to_csv(tables: &[LookupTable]) -> String {
    let writer = Writer::new(&tables[0]);
    let panels = writer.arrangement.panels;
    let panels = panels.or((writer.orientation == Orientation::Map).then(Panels::default));
    match panels.filter(|_| tables.len() > 1) {
        Some(panels) => writer.join(writer.panels(tables, panels)),
        None => writer.join(writer.lines(tables)),
    }
}

struct Writer<'a> {
    first: &'a LookupTable,
    arrangement: &'a Arrangement,
    /// The arrangement's own, if the axes still suit it.
    orientation: Orientation,
    /// For each axis, the indices of its breakpoints in the sheet's order.
    orders: Vec<Vec<usize>>,
}

impl<'a> Writer<'a> {
    fn new(first: &'a LookupTable) -> Self {
        let LookupTable { axes, arrangement, .. } = first;
        let orientation = match (arrangement.orientation, &axes[..]) {
            (Orientation::Map, [_, _]) if !axes.iter().any(|axis| axis.name.contains('\\')) => {
                Orientation::Map
            }
            (Orientation::TwoRows, [_]) => Orientation::TwoRows,
            _ => Orientation::Vertices,
        };
        let orders = axes.iter().map(|axis| {
            let mut order = (0..axis.breakpoints.len()).collect_vec();
            if arrangement.falling.contains(&axis.name) {
                order.reverse();
            }
            order
        });
        Self { first, arrangement, orientation, orders: orders.collect() }
    }

    fn join(&self, lines: impl IntoIterator<Item = Line>) -> String {
        let between = self.arrangement.delimiter.to_string();
        lines.into_iter().map(|line| line.join(&between) + "\n").collect()
    }

    fn text(&self, name: &str) -> String {
        csv_cell(name, self.arrangement.delimiter).into_owned()
    }

    fn number(&self, number: f64) -> String {
        let Arrangement { delimiter, decimal, .. } = *self.arrangement;
        let digits = exact(number).replace('.', &decimal.to_string());
        if digits.contains(delimiter) { format!("\"{digits}\"") } else { digits }
    }

    fn breakpoint(&self, axis: usize, at: usize) -> String {
        self.number(self.first.axes[axis].breakpoints[at])
    }

    fn value(&self, table: &LookupTable, vertex: &[usize]) -> String {
        let places = vertex.iter().zip(&self.orders);
        self.number(table.values[places.fold(0, |index, (at, order)| index * order.len() + at)])
    }

    /// A first cell, and then one for each breakpoint of the last axis.
    fn across(&self, first: String, cell: impl Fn(usize) -> String) -> Line {
        let last = &self.orders[self.orders.len() - 1];
        [first].into_iter().chain(last.iter().map(|&at| cell(at))).collect()
    }

    /// One map, or any number of tables that are the rows or the columns of one.
    fn lines(&'a self, tables: &'a [LookupTable]) -> Box<dyn Iterator<Item = Line> + 'a> {
        let names = self.first.axes.iter().map(|axis| &axis.name);
        let top = || {
            let corner = self.text(&names.clone().join("\\"));
            [self.across(corner, |at| self.breakpoint(self.orders.len() - 1, at))].into_iter()
        };
        match self.orientation {
            Orientation::Map => Box::new(top().chain(self.orders[0].iter().map(|&row| {
                self.across(self.breakpoint(0, row), |at| self.value(&tables[0], &[row, at]))
            }))),
            Orientation::TwoRows => Box::new(top().chain(tables.iter().map(|table| {
                self.across(self.text(&table.target), |at| self.value(table, &[at]))
            }))),
            Orientation::Vertices => {
                let names = names.chain(tables.iter().map(|table| &table.target));
                let rows = self.orders.iter().cloned().multi_cartesian_product().map(|vertex| {
                    let point =
                        vertex.iter().enumerate().map(|(axis, &at)| self.breakpoint(axis, at));
                    point.chain(tables.iter().map(|table| self.value(table, &vertex))).collect()
                });
                Box::new([names.map(|name| self.text(name)).collect()].into_iter().chain(rows))
            }
        }
    }

    /// Each table in a panel of its own, band after band.
    fn panels(&self, tables: &[LookupTable], panels: Panels) -> Vec<Line> {
        let mut sheet = Vec::new();
        for (number, band) in tables.chunks(panels.across.get().into()).enumerate() {
            let start = sheet.len() + if number > 0 { panels.blank_lines.into() } else { 0 };
            for (place, table) in band.iter().enumerate() {
                let mut lines = self.panel(table, panels);
                if panels.shares_top && number > 0 {
                    lines.remove(0);
                }
                sheet.resize(start + lines.len(), Line::new());
                let (blank, shared) = match place {
                    0 => (0, 0..0),
                    _ => (usize::from(panels.blank_columns), 0..usize::from(panels.shares_side)),
                };
                for (whole, mut own) in sheet[start..].iter_mut().zip(lines) {
                    own.splice(shared.clone(), vec![String::new(); blank]);
                    whole.append(&mut own);
                }
            }
        }
        sheet
    }

    /// One table with its title, in lines of one length.
    fn panel(&self, table: &LookupTable, panels: Panels) -> Vec<Line> {
        let mut lines = self.lines(std::slice::from_ref(table)).collect_vec();
        let title = self.text(&table.target);
        match panels.titles {
            Titles::Above => {
                let mut line = vec![String::new(); lines[0].len()];
                line[usize::from(panels.shares_side)] = title;
                lines.insert(panels.shares_top.into(), line);
            }
            Titles::Corner => lines[0][0] = title,
            Titles::Nowhere => {}
        }
        lines
    }
}
