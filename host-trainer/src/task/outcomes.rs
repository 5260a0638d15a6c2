//! The columns that say what happened to each row: target, weight and group.

use std::borrow::Cow;
use std::collections::HashMap;

use itertools::{Either, Itertools, izip};

use super::classes::class_index;
use crate::Result;
use crate::data::{
    Column, NO_LABEL, RawValues, ReadOptions, Table, Values, assemble_table, count_labels, is_mark,
};
use crate::error::{ensure, invalid};
use crate::model::{Loss, Task};
use crate::wording::{list, quote};

/// The largest target. A file's tables hold terms of about a thousand times this.
const MAX_TARGET: f32 = 1e30;

/// A column read as numbers: its own, or one for each of its labels.
pub struct ColumnReader<'a> {
    values: Cow<'a, Values>,
    by_label: Vec<f32>,
}

impl<'a> ColumnReader<'a> {
    pub fn numbers(column: &'a Column) -> Result<Self> {
        let parse = |label: &String| {
            let number = label.parse().ok().or(is_mark(label).then_some(f32::NAN));
            number.ok_or_else(|| {
                invalid!("column `{}` must hold numbers, not `{label}`", column.name)
            })
        };
        let by_label = labels_of(&column.values).iter().map(parse).try_collect()?;
        Ok(Self { values: Cow::Borrowed(&column.values), by_label })
    }

    /// Stands in for a column that the table lacks.
    pub fn missing(rows: usize) -> Self {
        Self { values: Cow::Owned(Values::Numbers(vec![f32::NAN; rows])), by_label: Vec::new() }
    }

    /// Reads even numbers as labels. `number_each` is given the distinct labels.
    pub fn labels(
        column: &'a Column,
        number_each: impl FnOnce(&[String]) -> Result<Vec<f32>>,
    ) -> Result<Self> {
        let values = as_labels(column)?;
        Ok(Self { by_label: number_each(labels_of(&values))?, values })
    }

    pub fn unknown_labels(&self) -> Vec<&str> {
        let labels = labels_of(&self.values).iter().zip(&self.by_label);
        labels.filter(|entry| entry.1.is_nan()).map(|entry| entry.0.as_str()).collect()
    }

    /// The unknown labels that are no mark for a missing value, each with its number of rows.
    fn strangers(&self) -> Vec<(&str, usize)> {
        let Values::Labels { labels, codes } = &*self.values else { return Vec::new() };
        izip!(labels, &self.by_label, count_labels(labels.len(), codes))
            .filter(|&(label, number, rows)| number.is_nan() && rows > 0 && !is_mark(label))
            .map(|(label, _, rows)| (label.as_str(), rows))
            .collect()
    }

    /// Two labels that are read as the same class.
    fn twins(&self) -> Option<[&str; 2]> {
        let mut seen = HashMap::new();
        let labels = labels_of(&self.values).iter().zip(&self.by_label);
        labels
            .filter(|entry| !entry.1.is_nan())
            .find_map(|(label, class)| Some([seen.insert(class.to_bits(), label.as_str())?, label]))
    }

    /// [`get`](Self::get) for many rows, in a loop short enough for their cache misses to overlap.
    pub fn fetch(&self, rows: &[u32], values: &mut [f32]) {
        let cells = values.iter_mut().zip(rows);
        match &*self.values {
            Values::Numbers(numbers) => {
                cells.for_each(|(value, &row)| *value = numbers[row as usize])
            }
            Values::Labels { .. } => {
                cells.for_each(|(value, &row)| *value = self.get(row as usize))
            }
        }
    }

    /// NaN if the cell is missing.
    #[inline]
    pub fn get(&self, row: usize) -> f32 {
        match &*self.values {
            Values::Numbers(numbers) => numbers[row],
            Values::Labels { codes, .. } => {
                self.by_label.get(codes[row] as usize).copied().unwrap_or(f32::NAN)
            }
        }
    }
}

pub fn labels_of(values: &Values) -> &[String] {
    match values {
        Values::Numbers(_) => &[],
        Values::Labels { labels, .. } => labels,
    }
}

/// For each row, whether the column has a value.
pub fn is_present(column: &Column) -> impl Iterator<Item = bool> {
    match &column.values {
        Values::Numbers(numbers) => Either::Left(numbers.iter().map(|number| !number.is_nan())),
        Values::Labels { codes, .. } => Either::Right(codes.iter().map(|&code| code != NO_LABEL)),
    }
}

pub fn is_empty(column: &Column) -> bool {
    !is_present(column).any(|is_present| is_present)
}

/// A column as it would have been read if it had been declared categorical.
pub fn as_labels(column: &Column) -> Result<Cow<'_, Values>> {
    let Values::Numbers(numbers) = &column.values else { return Ok(Cow::Borrowed(&column.values)) };
    let names = [column.name.clone()];
    let fetch = |_| Ok(RawValues::Numbers(numbers.iter().copied().map(f64::from).collect()));
    let options = ReadOptions { categorical: names.to_vec(), ..ReadOptions::default() };
    Ok(Cow::Owned(assemble_table(&names, fetch, &options)?.0.columns.remove(0).values))
}

/// What is known about a row's outcome.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub target: f32,
    pub weight: f32,
    /// The quantile that this row asks for.
    pub level: f32,
    /// Rows of one group are held out together, and ranked against each other.
    pub group: u32,
}

/// The outcome of each row of a table, in the user's units.
pub struct Outcomes<'a> {
    target: ColumnReader<'a>,
    weight: Option<ColumnReader<'a>>,
    group: Option<Cow<'a, Values>>,
    mean_weight: f64,
    table_rows: u32,
    pub warnings: Vec<String>,
}

impl<'a> Outcomes<'a> {
    /// Reads rows to fit, each of which must be of one of the task's classes, if it has any.
    pub fn read(table: &'a Table, task: &Task) -> Result<Self> {
        let outcomes = Self::read_held_out(table, task)?;
        for (label, _) in
            outcomes.target.strangers().into_iter().filter(|_| !task.labels.is_empty())
        {
            class_index(&task.labels, label)
                .map_err(|error| error.within(format_args!("target `{}`", task.target)))?;
        }
        Ok(outcomes)
    }

    /// Reads rows to measure on. Those of a class that the task lacks are left out, with a warning.
    pub fn read_held_out(table: &'a Table, task: &Task) -> Result<Self> {
        let count = u32::try_from(table.row_count())
            .map_err(|_| invalid!("a table may have at most {} rows", u32::MAX))?;
        let column = table.column(&task.target)?;
        let optional =
            |name: &Option<String>| name.as_ref().map(|name| table.column(name)).transpose();
        let mut outcomes = Self {
            target: read_target(column, task)?,
            weight: optional(&task.weight)?.map(ColumnReader::numbers).transpose()?,
            group: optional(&task.group)?.map(as_labels).transpose()?,
            mean_weight: 1.0,
            table_rows: count,
            warnings: Vec::new(),
        };
        let mut without_target: usize = 0;
        for row in 0..count {
            let Outcome { target, weight, .. } = outcomes.get(row);
            if target.is_nan() {
                without_target += 1;
            } else {
                check_row(task, target, weight)
                    .map_err(|error| error.within(format_args!("row {}", row + 1)))?;
            }
        }
        let weights = outcomes.rows().map(|row| f64::from(outcomes.get(row).weight));
        let (counted, total_weight) =
            weights.fold((0u32, 0.0), |sums, each| (sums.0 + 1, sums.1 + each));
        let name = &column.name;
        let (strangers, rows): (Vec<_>, Vec<_>) = outcomes.target.strangers().into_iter().unzip();
        let (strangers, of_strangers) = (list(strangers.into_iter()), rows.iter().sum::<usize>());
        ensure!(
            counted > 0 || of_strangers == 0,
            "target `{name}` holds {strangers}, but the model's classes are {}",
            list(task.labels.iter().map(String::as_str))
        );
        ensure!(counted > 0, "no row has both a value of `{name}` and a weight above zero");
        outcomes.mean_weight = total_weight / f64::from(counted);
        let left_out = [
            (format!("without a value of `{name}`"), without_target - of_strangers),
            (format!("whose `{name}` is a class that the model lacks, {strangers},"), of_strangers),
        ];
        for (which, rows) in left_out.into_iter().filter(|entry| entry.1 > 0) {
            outcomes.warnings.push(format!("rows {which} are left out: {rows}"));
        }
        if let Some(twins) = outcomes.target.twins().filter(|_| !task.labels.is_empty()) {
            let [first, second] = twins.map(|label| quote(label.as_bytes()));
            outcomes.warnings.push(format!(
                "target `{name}`: spellings such as {first} and {second} are read as one; rename \
                 one to keep them apart"
            ));
        }
        Ok(outcomes)
    }

    /// The rows that count: those with a target and a weight above zero.
    pub fn rows(&self) -> impl Iterator<Item = u32> {
        (0..self.table_rows).filter(|&row| {
            let row = row as usize;
            !self.target.get(row).is_nan()
                && self.weight.as_ref().is_none_or(|weight| weight.get(row) > 0.0)
        })
    }

    /// A row's weight as it was given, so that equal sums of whole numbers stay equal.
    pub fn given_weight(&self, row: u32) -> f64 {
        self.weight.as_ref().map_or(1.0, |weight| weight.get(row as usize).into())
    }

    /// Weights have a mean of one. A row without a group is a group of its own.
    #[inline]
    pub fn get(&self, row: u32) -> Outcome {
        let weight = self.weight.as_ref().map(|weight| f64::from(weight.get(row as usize)));
        let group = match self.group.as_deref() {
            Some(Values::Labels { labels, codes })
                if (codes[row as usize] as usize) < labels.len() =>
            {
                codes[row as usize]
            }
            _ => !row,
        };
        Outcome {
            target: self.target.get(row as usize),
            weight: weight.map_or(1.0, |weight| (weight / self.mean_weight) as f32),
            level: 0.5,
            group,
        }
    }
}

fn read_target<'a>(column: &'a Column, task: &Task) -> Result<ColumnReader<'a>> {
    let classes = &task.labels;
    let is_binary = |numbers: &[f32]| numbers.iter().all(|&x| x == 0.0 || x == 1.0 || x.is_nan());
    if classes.is_empty()
        || matches!(&column.values, Values::Numbers(numbers) if classes == &["0", "1"] && is_binary(numbers))
    {
        return ColumnReader::numbers(column);
    }
    let index = |label: &String| class_index(classes, label).map_or(f32::NAN, |at| at as f32);
    ColumnReader::labels(column, |labels| Ok(labels.iter().map(index).collect()))
        .map_err(|error| error.within(format_args!("target `{}`", column.name)))
}

fn check_row(task: &Task, target: f32, weight: f32) -> Result<()> {
    let name = &task.target;
    ensure!(target.is_finite(), "target `{name}` is {target}, but must be finite");
    ensure!(
        target.abs() <= MAX_TARGET,
        "target `{name}` is {target:e}, which is too large to train on; the limit is ±{MAX_TARGET:e}"
    );
    match task.loss {
        Loss::Logistic => {
            ensure!(
                (0.0..=1.0).contains(&target),
                "target `{name}` is {target}, but the logistic loss needs two labels, or shares from 0 to 1"
            );
        }
        Loss::Poisson => {
            ensure!(target >= 0.0, "target `{name}` is {target}, but a count cannot be negative");
        }
        Loss::Squared | Loss::Huber { .. } | Loss::Quantile { .. } | Loss::Ranking => {}
        Loss::Softmax | Loss::Ordinal => {}
    }
    task.weight.as_ref().map_or(Ok(()), |column| check_weight(column, weight))
}

pub fn check_weight(column: &str, weight: f32) -> Result<()> {
    ensure!(!weight.is_nan(), "the weight is missing from `{column}`");
    ensure!(
        weight >= 0.0 && weight.is_finite(),
        "the weight is {weight}, but `{column}` must be finite and not negative"
    );
    Ok(())
}
