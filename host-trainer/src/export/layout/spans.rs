//! The values among which generated code looks for the inverse.
//!
//! They are ordinals, which number a type's values in their order: an integer is its own, and a
//! float's is its magnitude's bits with its sign.

use itertools::Itertools;
use monolattice::format::InputType;

use crate::file::{StoredJoint, StoredOutput};

#[derive(Default)]
pub struct Spans {
    /// For each sum and feature, the first and last values within its knots that are not special.
    /// There is one list if all sums agree.
    pub ends: Vec<Vec<Option<(i32, i32)>>>,
    /// Each feature and special value that lies between such ends, in rising order.
    pub skipped: Vec<(usize, i32)>,
}

impl Spans {
    pub(super) fn new(stored: &StoredJoint, summed: &[StoredOutput]) -> Self {
        let settings = summed[0].settings;
        let ordinal = |&key: &f64| match settings.input {
            InputType::Float => (key.abs() as f32).to_bits().cast_signed() * key.signum() as i32,
            InputType::Integer => key as i32,
        };
        let grids = stored.grids.iter();
        let specials = grids.clone().flat_map(|grid| {
            grid.specials.iter().map(move |special| (grid.feature, ordinal(special)))
        });
        let mut skipped = specials.sorted().dedup().collect_vec();
        let grid_of = grids.flat_map(|grid| grid.columns.iter().map(move |_| grid)).collect_vec();
        let ends_of = |output: &StoredOutput| {
            let read = output.terms.iter().flat_map(|term| &term.calibrators);
            let knots = read.map(|&calibrator| grid_of[calibrator]).flat_map(|grid| {
                let ends = grid.knots.first().into_iter().chain(grid.knots.last());
                ends.map(move |knot| (grid.feature, ordinal(knot)))
            });
            let knots = knots.into_grouping_map().minmax();
            let ends = |feature| {
                let (first, last) = knots.get(&feature)?.into_option()?;
                let is_ordinary = |&at: &i32| skipped.binary_search(&(feature, at)).is_err();
                (first..=last).find(is_ordinary).zip((first..=last).rfind(is_ordinary))
            };
            (0..settings.feature_count as usize).map(ends).collect_vec()
        };
        let mut ends = summed.iter().map(ends_of).collect_vec();
        if ends.iter().all_equal() {
            ends.truncate(1);
        }
        skipped.retain(|&(feature, at)| {
            ends.iter()
                .filter_map(|each| each[feature])
                .any(|(first, last)| first < at && at < last)
        });
        Self { ends, skipped }
    }
}
