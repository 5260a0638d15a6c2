//! Looks for rows that break a claim. Only a refutation depends on this; a proof never does.

use itertools::Itertools;

use super::terms::Terms;
use crate::data::Rows;
use crate::file::ModelFile;
use crate::model::Feature;
use crate::score::raw_units;

/// One row of a [`Test`]: a shared row with some features set, and the factor of its score.
pub(super) type Leg = (f64, Vec<(usize, f64)>);

/// A family of inequalities, each of which says that a sum of scores is at least `floor`.
pub(super) struct Test<'a> {
    /// The features that the legs set.
    pub features: &'a [usize],
    /// The family has a member for each pair of indices below these.
    pub cases: [usize; 2],
    pub legs: &'a dyn Fn([usize; 2]) -> Vec<Leg>,
    pub on_raw_score: bool,
    pub floor: f64,
}

/// Rows that fail one member of a [`Test`].
pub(super) struct Failure {
    pub case: [usize; 2],
    pub rows: Vec<Vec<f64>>,
    pub sum: f64,
}

/// Climbs from random rows, one feature at a time, towards a failure.
pub(super) struct Search<'a> {
    file: &'a ModelFile,
    terms: &'a Terms<'a>,
    /// For each feature, the ordinary values at which some term turns.
    values: Vec<Vec<f64>>,
}

const RESTARTS: usize = 400;
/// Table entries read in one search, which keeps it under a second or so.
const EFFORT: usize = 1 << 29;

impl<'a> Search<'a> {
    pub fn new(file: &'a ModelFile, terms: &'a Terms<'a>) -> Self {
        let values = terms.spec.features.iter().enumerate().map(|(index, feature)| {
            let mut values = match &feature.categories {
                Some(labels) => (0..labels.len()).map(|code| code as f64).collect(),
                None => terms.breaks(index),
            };
            values.resize(values.len().max(1), 0.0);
            values
        });
        Self { file, terms, values: values.collect() }
    }

    /// The value nearest to `value` that a row can hold.
    pub fn held(&self, feature: usize, value: f64) -> f64 {
        let scale = self.terms.spec.features[feature].scale;
        scale.map_or(f64::from(value as f32), |scale| (value * scale).round() / scale)
    }

    /// The first such value from `value` on that is not special.
    pub fn ordinary(&self, feature: usize, value: f64) -> f64 {
        let Feature { special, scale, .. } = &self.terms.spec.features[feature];
        let next = |x: f64| scale.map_or(f64::from((x as f32).next_up()), |scale| x + 1.0 / scale);
        let mut value = self.held(feature, value);
        while special.iter().any(|&special| self.held(feature, special) == value) {
            value = self.held(feature, next(value));
        }
        value
    }

    /// A numeric feature's breaks, as ordinary values.
    pub fn grid(&self, feature: usize) -> Vec<f64> {
        self.values[feature].iter().map(|&value| self.ordinary(feature, value)).dedup().collect()
    }

    /// A row of middling values.
    pub fn typical_row(&self) -> Vec<f64> {
        let middle = |(at, values): (usize, &Vec<f64>)| self.ordinary(at, values[values.len() / 2]);
        self.values.iter().enumerate().map(middle).collect()
    }

    pub fn run(&self, test: &Test) -> Option<Failure> {
        if test.cases.contains(&0) {
            return None;
        }
        let free = self.interacting(test.features);
        let grids = (0..self.values.len()).map(|feature| self.grid(feature)).collect_vec();
        let per_row: usize =
            self.terms.all.iter().map(|term| 16 + term.values.len().min(256)).sum();
        let tries = EFFORT / (per_row + grids.len() + 256);
        let mut random = fastrand::Rng::with_seed(0);
        let mut climb = Climb { file: self.file, test, tries };
        (0..RESTARTS).find_map(|restart| {
            let mut row = grids.iter().map(|grid| grid[random.usize(..grid.len())]).collect_vec();
            let mut case = test.cases.map(|count| random.usize(..count));
            let mut sum = climb.sum(&row, case)?;
            loop {
                let before = sum;
                for &feature in &free {
                    // Ordinary rows make the clearer example, so they get the first try.
                    let special = &self.terms.spec.features[feature].special;
                    let odd = special.iter().chain([&f64::NAN]).filter(|_| restart % 2 == 1);
                    for &value in grids[feature].iter().chain(odd) {
                        let old = std::mem::replace(&mut row[feature], value);
                        if !climb.lowers(&mut sum, &row, case) {
                            row[feature] = old;
                        }
                    }
                }
                for (side, index) in (0..2).flat_map(|s| (0..test.cases[s]).map(move |i| (s, i))) {
                    let old = std::mem::replace(&mut case[side], index);
                    if !climb.lowers(&mut sum, &row, case) {
                        case[side] = old;
                    }
                }
                if sum >= before {
                    break;
                }
            }
            let rows = || (test.legs)(case).iter().map(|leg| with(&row, &leg.1)).collect();
            (sum < test.floor).then(|| Failure { case, rows: rows(), sum })
        })
    }

    /// The features that share a term with any of these; all if there are none.
    fn interacting(&self, features: &[usize]) -> Vec<usize> {
        if features.is_empty() {
            return (0..self.values.len()).collect();
        }
        let axes = features.iter().flat_map(|&feature| self.terms.axes(feature));
        let calibrators = axes.flat_map(|axis| &axis.lattice.calibrators);
        calibrators.map(|&index| self.terms.spec.calibrators[index].feature).unique().collect()
    }
}

struct Climb<'a> {
    file: &'a ModelFile,
    test: &'a Test<'a>,
    tries: usize,
}

impl Climb<'_> {
    /// The test's sum, while any effort is left.
    fn sum(&mut self, row: &[f64], case: [usize; 2]) -> Option<f64> {
        self.tries = self.tries.checked_sub(1)?;
        let legs = (self.test.legs)(case).into_iter().map(|(factor, settings)| {
            let raw = exact_raw_score(self.file, &with(row, &settings));
            factor * if self.test.on_raw_score { raw } else { self.file.finish(raw) }
        });
        Some(legs.sum())
    }

    fn lowers(&mut self, best: &mut f64, row: &[f64], case: [usize; 2]) -> bool {
        self.sum(row, case).filter(|sum| sum < best).map(|sum| *best = sum).is_some()
    }
}

/// A row's raw score, with none of its bits lost to a 32-bit float.
pub(super) fn exact_raw_score(file: &ModelFile, row: &[f64]) -> f64 {
    let units = raw_units(file, &Rows::from_real(file.spec(), row));
    f64::from(units.expect("the row was made for this model")[0]) * file.stored().raw_unit()
}

pub(super) fn with(row: &[f64], settings: &[(usize, f64)]) -> Vec<f64> {
    let mut row = row.to_vec();
    settings.iter().for_each(|&(feature, value)| row[feature] = value);
    row
}

/// Pairs of indices below `count`: neighbours, and ever wider spans up to the whole.
pub(super) fn spans(count: usize) -> Vec<(usize, usize)> {
    let widths = (0..usize::BITS).map(|power| 1 << power).take_while(|&width| width / 2 < count);
    let at = |width: usize| {
        let starts = (0..count.saturating_sub(1)).step_by(width.div_ceil(2));
        starts.map(move |start| (start, (start + width).min(count - 1)))
    };
    widths.flat_map(at).unique().collect()
}
