//! A table seen through a model's features, and samples of it that are ready to fit.
//!
//! With several quantiles, each row gives one example per level.

use itertools::Itertools;

use super::engine::{Examples, Grid, Positions};
use super::loss::{Label, Loss, Objective};
use super::outcomes::{Outcomes, Reader, Task};
use super::random::Random;
use crate::Result;
use crate::data::{Column, Table, Values, encode_table};
use crate::spec::{Feature, Spec};

/// The name of the input that takes the level, in a model of several quantiles.
pub const LEVEL_FEATURE: &str = "quantile";

pub struct Dataset<'a> {
    readers: Vec<Reader<'a>>,
    pub outcomes: Outcomes<'a>,
    levels: Vec<f32>,
}

/// Examples with their positions, and their labels in standard units.
pub struct Sample {
    pub positions: Positions,
    pub labels: Vec<Label>,
    pub objective: Objective,
}

impl<'a> Dataset<'a> {
    pub fn new(
        table: &'a Table,
        features: &[Feature],
        task: &Task,
        outcomes: Outcomes<'a>,
    ) -> Result<Self> {
        let read = |feature: &Feature| {
            let column = table.column(&feature.name)?;
            match feature.categories {
                Some(_) => Reader::labels(column, |labels| category_codes(feature, labels)),
                None => Reader::numbers(column),
            }
        };
        let in_table = &features[..features.len() - usize::from(task.has_level_feature())];
        let levels = if task.levels.is_empty() { vec![0.5] } else { task.levels.clone() };
        Ok(Self { readers: in_table.iter().map(read).try_collect()?, outcomes, levels })
    }

    /// The labels in a categorical feature's column that the feature lacks.
    pub fn unknown_labels(&self, feature: usize) -> Vec<&str> {
        self.readers.get(feature).map_or(Vec::new(), Reader::unknown_labels)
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
        self.readers
            .get(feature)
            .map_or(self.levels[level], |reader| reader.get(rows[row] as usize))
    }

    /// One feature of all the examples that these rows give.
    pub fn column(&self, rows: &[u32], feature: usize) -> impl Iterator<Item = f32> {
        (0..rows.len() * self.levels.len()).map(move |example| self.value(rows, example, feature))
    }

    pub fn is_constant(&self, rows: &[u32], feature: usize) -> bool {
        self.column(rows, feature).map(|value| (!value.is_nan()).then_some(value)).all_equal()
    }

    /// `count` of some shuffled rows, with as many of the rarer class as make up a quarter, and the
    /// weights of the negative and positive class that undo this.
    pub fn favour_rare_class(&self, rows: &[u32], count: usize) -> (Vec<u32>, [f32; 2]) {
        let class = |row: u32| usize::from(self.outcomes.label(row).target > 0.5);
        let mut totals = [0usize; 2];
        self.outcomes.rows().for_each(|row| totals[class(row)] += 1);
        let rare = usize::from(totals[1] < totals[0]);
        if 4 * totals[rare] >= totals[0] + totals[1] || totals[rare] == 0 {
            return (rows[..count].to_vec(), [1.0; 2]);
        }
        let mut sampled: Vec<u32> =
            rows.iter().copied().filter(|&row| class(row) == rare).take(count / 4).collect();
        let taken = sampled.len();
        sampled.extend(rows.iter().filter(|&&row| class(row) != rare).take(count - taken));
        // Where the rare class ran out, `rows` holds no more of it, and its share there is exact.
        let odds = match taken < count / 4 {
            true => (rows.len() - taken) as f64 / taken.max(1) as f64,
            false => totals[1 - rare] as f64 / totals[rare] as f64,
        };
        let mut weights = [1.0; 2];
        weights[1 - rare] = (odds * taken.max(1) as f64 / (count - taken) as f64) as f32;
        (sampled, weights)
    }

    /// The labels of the examples that these rows give, in the user's units.
    pub fn labels(&self, rows: &[u32]) -> Vec<Label> {
        let labels = rows.iter().map(|&row| self.outcomes.label(row));
        labels
            .flat_map(|label| self.levels.iter().map(move |&level| Label { level, ..label }))
            .collect()
    }

    pub fn sample(&self, rows: &[u32], grids: Vec<Grid>, objective: Objective) -> Sample {
        let mut labels = self.labels(rows);
        labels.iter_mut().for_each(|label| label.target = objective.standardise(label.target));
        let fetch =
            |feature: usize, first: usize, values: &mut [f32]| match self.readers.get(feature) {
                Some(reader) if self.levels.len() == 1 => reader.fetch(&rows[first..], values),
                _ => values
                    .iter_mut()
                    .zip(first..)
                    .for_each(|(value, example)| *value = self.value(rows, example, feature)),
            };
        Sample { positions: Positions::new(grids, labels.len(), fetch), labels, objective }
    }

    /// Takes about `count(rows.len())` rows off the end, but only whole groups, and never all rows.
    pub fn split_off(&self, rows: &mut Vec<u32>, count: impl Fn(usize) -> usize) -> Vec<u32> {
        let group = |index: usize| self.outcomes.label(rows[index]).group;
        let wanted = rows.len() - count(rows.len()).max(1);
        let start = (1..=wanted).rev().find(|&index| group(index) != group(index - 1));
        let mut taken =
            rows.split_off(start.filter(|&start| start >= wanted / 2).unwrap_or(rows.len()));
        taken.truncate(4 * count(rows.len()));
        taken
    }

    /// The rows that count, in random order; those of one group stay together if `by_group`.
    pub fn shuffled(&self, by_group: bool, random: &mut Random) -> Vec<u32> {
        let mut rows = self.outcomes.rows().collect_vec();
        if by_group {
            let seed = random.seed();
            let group = |row: u32| u64::from(self.outcomes.label(row).group);
            rows.sort_unstable_by_key(|&row| (Random::new(seed ^ group(row)).seed(), row));
        } else {
            random.shuffle(&mut rows);
        }
        rows
    }
}

impl Sample {
    pub fn examples(&self) -> Examples<'_> {
        Examples { positions: &self.positions, labels: &self.labels, objective: self.objective }
    }

    pub fn append(&mut self, more: Self) {
        self.positions.cells.extend(more.positions.cells);
        self.labels.extend(more.labels);
    }

    /// Puts the Huber loss's turning point where it is 95% efficient under normal noise, given
    /// scores of the first examples.
    pub fn tune_delta(&mut self, scores: &[f32]) {
        self.objective.delta = (2.0 * self.median_error(scores)).max(1e-3);
    }

    fn median_error(&self, scores: &[f32]) -> f32 {
        let errors =
            scores.iter().zip(&self.labels).map(|(score, label)| (score - label.target).abs());
        errors.sorted_by(f32::total_cmp).as_slice()[scores.len() / 2]
    }

    /// Widens the standard units to the typical error of these scores of the first examples, so that
    /// a model that starts far from its targets can reach them.
    pub fn widen_units(&mut self, scores: &[f32]) {
        let factor = self.median_error(scores);
        if factor > 1.0
            && matches!(self.objective.loss, Loss::Squared | Loss::Huber | Loss::Quantile)
        {
            self.labels.iter_mut().for_each(|label| label.target /= factor);
            self.objective.units.scale *= f64::from(factor);
            self.objective.delta /= factor;
        }
    }

    pub fn labels_of(&self, rows: &[u32]) -> Vec<Label> {
        rows.iter().map(|&row| self.labels[row as usize]).collect()
    }

    pub fn all_rows(&self) -> Vec<u32> {
        (0..self.labels.len() as u32).collect()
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
