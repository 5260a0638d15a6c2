//! Rows in the form that a model scores.

use monolattice::MISSING_INT;

use crate::model::{Feature, Input, Spec};

/// Row after row, each with a model's features in order and a category as its index.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows {
    /// The number of values in a row.
    pub width: usize,
    /// The values.
    pub values: RowValues,
}

/// The values of [`Rows`], in the type that the model takes.
#[derive(Clone, Debug, PartialEq)]
pub enum RowValues {
    /// NaN is missing.
    Float(Vec<f32>),
    /// A number is `round(value * scale)`, and `i32::MIN` is missing.
    Integer(Vec<i32>),
}

impl Rows {
    /// Rows for a model, with every value missing.
    pub fn missing(spec: &Spec, count: usize) -> Self {
        let width = spec.features.len();
        let values = match spec.input {
            Input::Float => RowValues::Float(vec![f32::NAN; count * width]),
            Input::Integer => RowValues::Integer(vec![MISSING_INT; count * width]),
        };
        Self { width, values }
    }

    /// Rows from values in the user's units, row after row, as [`Self::real_row`] gives them.
    pub fn from_real(spec: &Spec, reals: &[f64]) -> Self {
        let width = spec.features.len();
        let mut rows = Self::missing(spec, reals.len().checked_div(width).unwrap_or(0));
        for (index, feature) in spec.features.iter().enumerate() {
            rows.set(index, feature, reals.iter().copied().skip(index).step_by(width));
        }
        rows
    }

    /// These rows, in this order.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let width = self.width;
        let places = rows.iter().flat_map(|row| row * width..(row + 1) * width);
        let values = match &self.values {
            RowValues::Float(values) => RowValues::Float(places.map(|at| values[at]).collect()),
            RowValues::Integer(values) => RowValues::Integer(places.map(|at| values[at]).collect()),
        };
        Self { width, values }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        let values = match &self.values {
            RowValues::Float(values) => values.len(),
            RowValues::Integer(values) => values.len(),
        };
        values.checked_div(self.width).unwrap_or(0)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One row in the user's units, as [`Spec::score`] takes it.
    pub fn real_row(&self, row: usize, spec: &Spec) -> Vec<f64> {
        let places = (row * self.width..).zip(&spec.features);
        places.map(|(place, feature)| self.real(place, feature)).collect()
    }

    /// One feature of every row, likewise.
    pub fn real_column(&self, index: usize, feature: &Feature) -> impl Iterator<Item = f64> {
        (0..self.len()).map(move |row| self.real(row * self.width + index, feature))
    }

    fn real(&self, place: usize, feature: &Feature) -> f64 {
        match &self.values {
            RowValues::Float(values) => values[place].into(),
            RowValues::Integer(values) if values[place] == MISSING_INT => f64::NAN,
            RowValues::Integer(values) => f64::from(values[place]) / scale(feature),
        }
    }

    /// Sets one feature of each row from numbers in the user's units, or from category codes.
    #[inline]
    pub fn set(&mut self, index: usize, feature: &Feature, reals: impl Iterator<Item = f64>) {
        match &mut self.values {
            RowValues::Float(values) => {
                let rows = values.chunks_exact_mut(self.width);
                rows.zip(reals).for_each(|(row, real)| row[index] = real as f32);
            }
            RowValues::Integer(values) => {
                let scale = scale(feature);
                let rows = values.chunks_exact_mut(self.width);
                rows.zip(reals).for_each(|(row, real)| row[index] = to_integer(real * scale));
            }
        }
    }

    /// Adds more rows of the same model.
    pub fn append(&mut self, more: Self) {
        match (&mut self.values, more.values) {
            (RowValues::Float(values), RowValues::Float(more)) => values.extend(more),
            (RowValues::Integer(values), RowValues::Integer(more)) => values.extend(more),
            _ => unreachable!("one model's rows have one type"),
        }
    }
}

fn scale(feature: &Feature) -> f64 {
    feature.scale.filter(|_| feature.categories.is_none()).unwrap_or(1.0)
}

/// Saturates, since a calibrator is flat out there, but never into the missing value.
fn to_integer(scaled: f64) -> i32 {
    if scaled.is_nan() { MISSING_INT } else { (scaled.round() as i32).max(MISSING_INT + 1) }
}
