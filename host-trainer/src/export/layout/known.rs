//! Rows for a self-test, and what the library makes of them.

use itertools::Itertools;
use monolattice::{Input, Model, RowError, Slope, SolveError};

use super::Extras;
use crate::Result;
use crate::data::RowValues;
use crate::error::invalid;
use crate::export::probes;
use crate::file::JointFile;

/// One row and its results. Each value is given as its bits.
pub struct Known {
    pub row: Vec<u32>,
    pub scores: Vec<u32>,
    /// The output whose slopes and inverse this row tests.
    pub output: usize,
    /// Floats, or each mantissa and then its exponent. It is empty unless slopes are offered.
    pub slopes: Vec<u32>,
    pub solution: Option<Solution>,
}

/// A call of the inverse.
pub struct Solution {
    pub feature: usize,
    pub wanted: u32,
    pub found: Result<u32, SolveError>,
}

pub(super) fn rows(file: &JointFile, extras: Extras) -> Result<Vec<Known>> {
    let known = match probes::rows(file.inputs(), extras.test_rows, 0).values {
        RowValues::Float(values) => results(&file.model(), &values, extras),
        RowValues::Integer(values) => results(&file.model(), &values, extras),
    };
    known.map_err(|cause| invalid!("{cause}"))
}

fn results<T: Tested>(model: &Model, values: &[T], extras: Extras) -> Result<Vec<Known>, RowError> {
    let rows = values.chunks(model.feature_count()).collect_vec();
    let scores = |model: &Model, row: &[T]| {
        let mut scores = vec![T::default(); model.output_count()];
        model.score_outputs_into(row, (&mut scores[..]).into()).map(|()| scores)
    };
    let known = |(index, &row): (usize, &&[T])| {
        let output = index % model.output_count();
        let view = model.output(output).expect("it is below the count");
        let (feature, next) = (index / model.output_count() % row.len(), (index + 1) % rows.len());
        // A score that the feature can often reach, but not always.
        let mut moved = row.to_vec();
        moved[feature] = rows[next][feature];
        let wanted = scores(&view, if index % 5 == 4 { rows[next] } else { &moved })?[0];
        let found = || T::solve(&view, row, feature, wanted).map(T::bits);
        Ok(Known {
            row: row.iter().copied().map(T::bits).collect(),
            scores: scores(model, row)?.into_iter().map(T::bits).collect(),
            output,
            slopes: if extras.has_slopes { T::slopes(&view, row)? } else { Vec::new() },
            solution: (extras.has_solve).then(|| Solution {
                feature,
                wanted: wanted.bits(),
                found: found(),
            }),
        })
    };
    rows.iter().enumerate().map(known).collect()
}

/// The library's calls for one type of row.
trait Tested: Input + Default {
    fn bits(self) -> u32;
    fn slopes(model: &Model, row: &[Self]) -> Result<Vec<u32>, RowError>;
    fn solve(model: &Model, row: &[Self], feature: usize, wanted: Self)
    -> Result<Self, SolveError>;
}

impl Tested for f32 {
    fn bits(self) -> u32 {
        self.to_bits()
    }

    fn slopes(model: &Model, row: &[Self]) -> Result<Vec<u32>, RowError> {
        let mut slopes = vec![0.0; row.len()];
        model.slopes(row, &mut slopes)?;
        Ok(slopes.into_iter().map(Self::bits).collect())
    }

    fn solve(
        model: &Model,
        row: &[Self],
        feature: usize,
        wanted: Self,
    ) -> Result<Self, SolveError> {
        model.solve(row, feature, wanted)
    }
}

impl Tested for i32 {
    fn bits(self) -> u32 {
        self.cast_unsigned()
    }

    fn slopes(model: &Model, row: &[Self]) -> Result<Vec<u32>, RowError> {
        let mut slopes = vec![Slope::default(); row.len()];
        model.slopes_int(row, &mut slopes)?;
        Ok(slopes
            .iter()
            .flat_map(|slope| [slope.mantissa, slope.exponent])
            .map(Self::bits)
            .collect())
    }

    fn solve(
        model: &Model,
        row: &[Self],
        feature: usize,
        wanted: Self,
    ) -> Result<Self, SolveError> {
        model.solve_int(row, feature, wanted)
    }
}
