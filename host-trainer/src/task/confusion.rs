//! Which classes a model takes for which.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::Outcome;
use crate::wording::printable;

/// In a wider table, the columns are headed by the classes' numbers.
const WIDEST_TABLE: usize = 100;

/// The rows of each class, by the class that the model finds likeliest for them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Confusion {
    /// The classes.
    pub labels: Vec<String>,
    /// For each true class, its rows that were taken for each class. Weights have a mean of one.
    pub rows: Vec<Vec<f64>>,
}

impl Confusion {
    /// Counts rows whose probabilities come row after row.
    pub(crate) fn new(labels: &[String], chances: &[f64], outcomes: &[Outcome]) -> Self {
        let mut rows = vec![vec![0.0; labels.len()]; labels.len()];
        for (chances, outcome) in chances.chunks(labels.len()).zip(outcomes) {
            rows[outcome.target as usize][likeliest(chances)] += f64::from(outcome.weight);
        }
        Self { labels: labels.to_vec(), rows }
    }

    /// The share of a class's rows that were taken for it, if it has any.
    pub fn recall(&self, class: usize) -> Option<f64> {
        self.share(class, self.rows[class].iter().sum())
    }

    /// The share of the rows taken for a class that are of it, if any were.
    pub fn precision(&self, class: usize) -> Option<f64> {
        self.share(class, self.rows.iter().map(|row| row[class]).sum())
    }

    fn share(&self, class: usize, total: f64) -> Option<f64> {
        (total > 0.0).then(|| self.rows[class][class] / total)
    }

    /// Each count as text. Weighted ones have a decimal, and more if they would seem to be zero.
    pub(crate) fn cells(&self) -> Vec<Vec<String>> {
        let is_whole = self.rows.iter().flatten().all(|count| count.fract() == 0.0);
        let text = |&count: &f64| match count {
            _ if is_whole || count == 0.0 => format!("{count:.0}"),
            ..0.05 => format!("{count:.0e}"),
            _ => format!("{count:.1}"),
        };
        self.rows.iter().map(|row| row.iter().map(text).collect()).collect()
    }

    fn table(&self, is_numbered: bool) -> String {
        let share = |share: Option<f64>| share.map_or("-".into(), |share| format!("{share:.3}"));
        let labels = self.labels.iter().map(|label| printable(label)).enumerate();
        let (heads, sides): (Vec<_>, Vec<_>) = labels
            .map(|(class, label)| match is_numbered {
                true => (class.to_string(), format!("{class:>2} {label}")),
                false => (label.clone(), label),
            })
            .unzip();
        let ends = ["recall", "precision"].map(String::from);
        let mut lines = vec![[vec!["actual \\ predicted".into()], heads, ends.into()].concat()];
        for (class, (side, cells)) in sides.into_iter().zip(self.cells()).enumerate() {
            let ends = [self.recall(class), self.precision(class)].map(share);
            lines.push([vec![side], cells, ends.into()].concat());
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let widths = (0..lines[0].len()).filter_map(width).collect_vec();
        let aligned = |line: &Vec<String>| {
            let cells =
                line.iter().zip(&widths).skip(1).map(|(cell, &width)| format!("{cell:>width$}"));
            format!("{:<1$}  {2}\n", line[0], widths[0], cells.format("  "))
        };
        lines.iter().map(aligned).collect()
    }
}

/// A line for each true class, and a column for each that its rows were taken for.
impl fmt::Display for Confusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [labelled, numbered] = [false, true].map(|is_numbered| self.table(is_numbered));
        let width = |table: &str| table.chars().take_while(|&letter| letter != '\n').count();
        let fits = width(&labelled) <= WIDEST_TABLE.max(width(&numbered));
        f.write_str(if fits { &labelled } else { &numbered })
    }
}

/// A tie goes to the earlier class.
pub(crate) fn likeliest(chances: &[f64]) -> usize {
    (0..chances.len()).min_by(|&a, &b| chances[b].total_cmp(&chances[a])).unwrap_or(0)
}
