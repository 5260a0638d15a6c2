//! The words that are pinned for a row, which is given as its bits.

use monolattice::format::InputType;
use monolattice::{Model, Slope};

/// In place of a value that the inverse does not give.
const REFUSED: u32 = u32::MAX;

pub fn floats(bits: &[u32]) -> Vec<f32> {
    bits.iter().copied().map(f32::from_bits).collect()
}

fn integers(bits: &[u32]) -> Vec<i32> {
    bits.iter().copied().map(u32::cast_signed).collect()
}

/// The score of each output.
pub fn scores(model: &Model, row: &[u32]) -> Vec<u32> {
    if model.input_type() == InputType::Integer {
        let mut scores = vec![0; model.output_count()];
        model.score_outputs_int(&integers(row), &mut scores).unwrap();
        scores.into_iter().map(i32::cast_unsigned).collect()
    } else {
        let mut scores = vec![0.0; model.output_count()];
        model.score_outputs(&floats(row), &mut scores).unwrap();
        scores.into_iter().map(f32::to_bits).collect()
    }
}

/// The slopes of one output, then its score, and then the least value of one feature that reaches
/// that score. The number of the line picks the output and the feature, each in turn.
pub fn slopes(model: &Model, line: usize, row: &[u32]) -> Vec<u32> {
    let (view, feature) = (model.output(line % model.output_count()).unwrap(), line % row.len());
    if model.input_type() == InputType::Integer {
        let (row, mut slopes) = (integers(row), vec![Slope::default(); row.len()]);
        view.slopes_int(&row, &mut slopes).unwrap();
        let score = view.score_int(&row).unwrap();
        let solved = view.solve_int(&row, feature, score).map_or(REFUSED, i32::cast_unsigned);
        let words = slopes.iter().flat_map(|slope| [slope.mantissa, slope.exponent]);
        words.chain([score]).map(i32::cast_unsigned).chain([solved]).collect()
    } else {
        let (row, mut slopes) = (floats(row), vec![0.0; row.len()]);
        view.slopes(&row, &mut slopes).unwrap();
        let score = view.score(&row).unwrap();
        let solved = view.solve(&row, feature, score).map_or(REFUSED, f32::to_bits);
        slopes.into_iter().chain([score]).map(f32::to_bits).chain([solved]).collect()
    }
}
