//! A table seen through a model's features.
//!
//! With several quantiles, each row gives one example per level.

use itertools::Itertools;

use super::engine::{FitGrid, Positions, Sample};
use super::loss::Objective;
use super::random::Random;
use crate::data::{Column, Rows, Table, Values, encode_table};
use crate::file::{JointFile, ModelFile};
use crate::model::{Feature, Spec, Task};
use crate::task::outcomes::ColumnReader;
use crate::task::{Outcome, Outcomes};
use crate::{Result, score};

pub struct Dataset<'a> {
    readers: Vec<ColumnReader<'a>>,
    pub outcomes: Outcomes<'a>,
    levels: Vec<f32>,
    grouping: Grouping,
    /// The infinities that count as missing, each after its feature.
    blanked: Vec<(usize, f32)>,
}

/// Which rows are held out together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grouping {
    None,
    ByColumn,
    /// Runs of so many consecutive rows.
    Runs(u32),
}

impl<'a> Dataset<'a> {
    pub fn new(
        table: &'a Table,
        model: &Spec,
        task: &Task,
        outcomes: Outcomes<'a>,
    ) -> Result<Self> {
        let read = |(feature, is_needed): (&Feature, bool)| {
            let column = match table.column(&feature.name) {
                Err(_) if !is_needed => return Ok(ColumnReader::missing(table.row_count())),
                column => column?,
            };
            match feature.categories {
                Some(_) => ColumnReader::labels(column, |labels| category_codes(feature, labels)),
                None => ColumnReader::numbers(column),
            }
        };
        let in_table = model.features.len() - usize::from(task.has_level_feature());
        let readers = model.features[..in_table].iter().zip(model.is_needed()).map(read);
        let levels = task.levels().to_vec();
        let grouping = if task.group.is_some() { Grouping::ByColumn } else { Grouping::None };
        Ok(Self {
            readers: readers.try_collect()?,
            outcomes,
            levels,
            grouping,
            blanked: Vec::new(),
        })
    }

    /// For rows in time order, where a row's neighbours give it away. A column of groups comes first.
    pub fn group_in_runs(&mut self) {
        const RUNS: u32 = 25;
        const LONGEST_RUN: u32 = 4096;
        if self.grouping == Grouping::None {
            let rows = self.outcomes.rows().last().unwrap_or(0) + 1;
            self.grouping = Grouping::Runs(rows.div_ceil(RUNS).min(LONGEST_RUN));
        }
    }

    /// Has an infinity in one feature count as missing.
    pub fn blank(&mut self, feature: usize, infinity: f32) {
        self.blanked.push((feature, infinity));
    }

    #[inline]
    fn unless_blanked(&self, feature: usize, value: f32) -> f32 {
        if value.is_infinite() && self.blanked.contains(&(feature, value)) {
            f32::NAN
        } else {
            value
        }
    }

    pub fn has_groups(&self) -> bool {
        self.grouping != Grouping::None
    }

    #[inline]
    pub fn outcome(&self, row: u32) -> Outcome {
        match self.grouping {
            Grouping::Runs(length) => Outcome { group: row / length, ..self.outcomes.get(row) },
            Grouping::None | Grouping::ByColumn => self.outcomes.get(row),
        }
    }

    /// The labels in a categorical feature's column that the feature lacks.
    pub fn unknown_labels(&self, feature: usize) -> Vec<&str> {
        self.readers.get(feature).map_or(Vec::new(), ColumnReader::unknown_labels)
    }

    pub fn examples_per_row(&self) -> usize {
        self.levels.len()
    }

    /// A feature of the `example`th example that these rows give.
    #[inline]
    pub fn value(&self, rows: &[u32], example: usize, feature: usize) -> f32 {
        let (row, level) = match self.levels.len() {
            1 => (example, 0),
            count => (example / count, example % count),
        };
        let Some(reader) = self.readers.get(feature) else { return self.levels[level] };
        self.unless_blanked(feature, reader.get(rows[row] as usize))
    }

    /// One feature of all the examples that these rows give.
    pub fn column(&self, rows: &[u32], feature: usize) -> impl Iterator<Item = f32> {
        (0..rows.len() * self.levels.len()).map(move |example| self.value(rows, example, feature))
    }

    pub fn is_constant(&self, rows: &[u32], feature: usize) -> bool {
        self.column(rows, feature).map(|value| (!value.is_nan()).then_some(value)).all_equal()
    }

    /// The outcomes of the examples that these rows give, in the user's units.
    pub fn outcomes_of(&self, rows: &[u32]) -> Vec<Outcome> {
        let outcomes = rows.iter().map(|&row| self.outcome(row));
        outcomes
            .flat_map(|outcome| self.levels.iter().map(move |&level| Outcome { level, ..outcome }))
            .collect()
    }

    pub fn sample(&self, rows: &[u32], grids: Vec<FitGrid>, objective: Objective) -> Sample {
        let mut outcomes = self.outcomes_of(rows);
        outcomes.iter_mut().for_each(|each| each.target = objective.standardise(each.target));
        let fetch =
            |feature: usize, first: usize, values: &mut [f32]| match self.readers.get(feature) {
                Some(reader) if self.levels.len() == 1 && self.blanked.is_empty() => {
                    reader.fetch(&rows[first..], values)
                }
                _ => values
                    .iter_mut()
                    .zip(first..)
                    .for_each(|(value, example)| *value = self.value(rows, example, feature)),
            };
        Sample::new(Positions::new(grids, outcomes.len(), fetch), outcomes, objective)
    }

    /// A saved model's scores of the examples that these rows give, from the scorer that users run.
    pub fn scores(&self, file: &ModelFile, rows: &[u32]) -> Result<Vec<f64>> {
        self.in_parts(file.spec(), rows, |part| score::scores(file, part))
    }

    /// The same for each output, example after example.
    pub fn output_scores(&self, file: &JointFile, rows: &[u32]) -> Result<Vec<f64>> {
        self.in_parts(file.inputs(), rows, |part| score::output_scores(file, part))
    }

    /// Scores the examples that these rows give, as a model's inputs and a few at a time.
    fn in_parts(
        &self,
        spec: &Spec,
        rows: &[u32],
        score: impl Fn(&Rows) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        const ROWS_AT_A_TIME: usize = 4096;
        let (mut scores, width) = (Vec::new(), spec.features.len());
        for rows in rows.chunks(ROWS_AT_A_TIME) {
            let cells = (0..rows.len() * self.levels.len()).cartesian_product(0..width);
            let values = cells.map(|(example, feature)| {
                spec.features[feature].widen(self.value(rows, example, feature).into())
            });
            scores.extend(score(&Rows::from_real(spec, &values.collect_vec()))?);
        }
        Ok(scores)
    }

    /// The rows that count, in random order; those of one group stay together if `by_group`.
    pub fn shuffled(&self, by_group: bool, random: &mut Random) -> Vec<u32> {
        let mut rows = self.outcomes.rows().collect_vec();
        if by_group {
            let seed = random.seed();
            let group = |row: u32| u64::from(self.outcome(row).group);
            rows.sort_unstable_by_key(|&row| (Random::new(seed ^ group(row)).seed(), row));
        } else {
            random.shuffle(&mut rows);
        }
        rows
    }
}

/// The code that scoring gives to each label; NaN for one that the feature lacks.
fn category_codes(feature: &Feature, labels: &[String]) -> Result<Vec<f32>> {
    let spec = Spec { features: vec![feature.clone()], ..Spec::default() };
    let values =
        Values::Labels { labels: labels.to_vec(), codes: (0..labels.len() as u32).collect() };
    let table = Table { columns: vec![Column { name: feature.name.clone(), values }] };
    let (rows, _) = encode_table(&table, &spec)?;
    Ok((0..labels.len()).map(|row| rows.real_row(row, &spec)[0] as f32).collect())
}
