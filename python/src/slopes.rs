//! Slopes and the inverse for many rows, in the user's units.

use monolattice::{Model, Slope, SolveError};
use monolattice_trainer::data::{RowValues, Rows};
use monolattice_trainer::model::Feature;

use crate::convert::{Result, invalid};

/// One output's scorer, with what turns an integer model's counts into the user's units.
pub struct Output<'a> {
    pub model: Model<'a>,
    pub features: &'a [Feature],
    pub score_scale: f64,
}

impl Output<'_> {
    /// The change of the score per unit of each feature, row after row.
    pub fn slopes(&self, rows: &Rows) -> Result<Vec<f64>> {
        let mut all = Vec::with_capacity(rows.len() * rows.width);
        match &rows.values {
            RowValues::Float(values) => {
                let mut slopes = vec![0.0; rows.width];
                for row in values.chunks(rows.width) {
                    self.model.slopes(row, &mut slopes).map_err(invalid)?;
                    all.extend(slopes.iter().copied().map(f64::from));
                }
            }
            RowValues::Integer(values) => {
                let mut slopes = vec![Slope::default(); rows.width];
                for row in values.chunks(rows.width) {
                    self.model.slopes_int(row, &mut slopes).map_err(invalid)?;
                    all.extend(slopes.iter().enumerate().map(|(feature, slope)| {
                        let per_count = f64::from(slope.mantissa) * 2f64.powi(slope.exponent);
                        per_count * self.scale(feature) / self.score_scale
                    }));
                }
            }
        }
        Ok(all)
    }

    /// For each row, the least value of a feature that reaches its wanted score, or else NaN.
    pub fn solve(&self, rows: &Rows, feature: usize, wanted: &[f64]) -> Result<Vec<f64>> {
        let solve = |(index, &wanted): (usize, &f64)| {
            let row = index * rows.width..(index + 1) * rows.width;
            let found = match &rows.values {
                RowValues::Float(values) => {
                    self.model.solve(&values[row], feature, wanted as f32).map(f64::from)
                }
                RowValues::Integer(values) => self.solve_int(&values[row], feature, wanted),
            };
            match found {
                Err(SolveError::OutOfReach) => Ok(f64::NAN),
                _ => found.map_err(|cause| {
                    invalid(format!("cannot solve for `{}`: {cause}", self.features[feature].name))
                }),
            }
        };
        wanted.iter().enumerate().take(rows.len()).map(solve).collect()
    }

    /// A score between two results is reached where both are, whether the score rises or falls.
    fn solve_int(
        &self,
        row: &[i32],
        feature: usize,
        wanted: f64,
    ) -> std::result::Result<f64, SolveError> {
        if wanted.is_nan() {
            return Err(SolveError::WantedIsMissing);
        }
        let solve =
            |result: f64| self.model.solve_int(row, feature, (result as i32).max(-i32::MAX));
        let nearest = (wanted * self.score_scale).round();
        let rest = wanted - nearest / self.score_scale;
        let mut count = solve(nearest)?;
        if rest.is_normal() {
            count = count.max(solve(nearest + rest.signum())?);
        }
        Ok(f64::from(count) / self.scale(feature))
    }

    fn scale(&self, feature: usize) -> f64 {
        self.features[feature].scale.unwrap_or(1.0)
    }
}
