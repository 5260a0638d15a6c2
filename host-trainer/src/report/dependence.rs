//! Partial dependence: the mean score of a sample of rows, with some features set in all of them.

use itertools::Itertools;
use rayon::prelude::*;

use super::subject::Subject;
use crate::Result;
use crate::data::Rows;
use crate::model::{Lattice, Spec};

pub(super) struct Dependence<'a> {
    pub subject: Subject<'a>,
    pub sample: Rows,
}

/// Two features that share a lattice.
#[derive(Clone, Copy)]
pub(super) struct Interaction {
    pub pair: [usize; 2],
    /// The mean size of the part of a raw score that needs both.
    pub strength: f64,
    /// The output in which that is greatest.
    pub output: usize,
}

impl Dependence<'_> {
    /// The same rows, for one output.
    pub fn of(&self, output: usize) -> Self {
        Self {
            subject: Subject { output: Some(output), ..self.subject },
            sample: self.sample.clone(),
        }
    }

    /// The subject's mean scores at each setting of the features.
    pub fn all_means<const N: usize>(
        &self,
        features: [usize; N],
        settings: &[[f64; N]],
    ) -> Result<Vec<Vec<f64>>> {
        let means = |rows: &mut Rows, setting: &[f64; N]| {
            for (&feature, &value) in features.iter().zip(setting) {
                rows.set(
                    feature,
                    &self.subject.inputs().features[feature],
                    std::iter::repeat(value),
                );
            }
            self.subject.means(rows)
        };
        settings.par_iter().map_init(|| self.sample.clone(), means).collect()
    }

    /// The same for a subject of one score.
    pub fn means<const N: usize>(
        &self,
        features: [usize; N],
        settings: &[[f64; N]],
    ) -> Result<Vec<f64>> {
        Ok(self.all_means(features, settings)?.concat())
    }

    /// Each pair that shares a lattice, the strongest first.
    pub fn interactions(&self) -> Vec<Interaction> {
        let outputs = self.subject.outputs().zip(self.subject.models());
        let all = outputs.flat_map(|(output, file)| self.interactions_in(output, file.spec()));
        let ranked =
            all.sorted_by(|x, y| y.strength.total_cmp(&x.strength).then(x.pair.cmp(&y.pair)));
        ranked.unique_by(|each| each.pair).collect()
    }

    fn interactions_in(&self, output: usize, spec: &Spec) -> Vec<Interaction> {
        let rows = (ROWS_PER_PAIR / self.subject.models().len()).max(FEWEST_ROWS_PER_PAIR);
        let calibrated = (0..self.sample.len().min(rows))
            .map(|row| spec.calibrate(&self.sample.real_row(row, spec)))
            .collect_vec();
        let feature = |calibrator: usize| spec.calibrators[calibrator].feature;
        let holders = spec.lattices.iter().flat_map(|lattice| {
            let features = lattice.calibrators.iter().map(|&each| feature(each)).sorted().dedup();
            features
                .collect_vec()
                .into_iter()
                .tuple_combinations()
                .map(move |(a, b)| ([a, b], lattice))
        });
        let holders = holders.into_group_map();
        let strength = |(&[a, b], lattices): (&[usize; 2], &Vec<&Lattice>)| {
            // Swap in one feature, the other, and both, from the next row.
            let twist = |(own, next): (&Vec<f64>, &Vec<f64>)| {
                let swaps = [(1.0, &[][..]), (-1.0, &[a]), (-1.0, &[b]), (1.0, &[a, b])];
                let terms =
                    lattices.iter().cartesian_product(swaps).map(|(lattice, (sign, swapped))| {
                        let pick = |&at: &usize| {
                            if swapped.contains(&feature(at)) { next[at] } else { own[at] }
                        };
                        let point = lattice.calibrators.iter().map(pick).collect_vec();
                        sign * lattice.weight * lattice.at(&point, spec.interpolation)
                    });
                terms.sum::<f64>().abs()
            };
            let total: f64 = calibrated.iter().circular_tuple_windows().map(twist).sum();
            Interaction { pair: [a, b], strength: total / calibrated.len() as f64 / 2.0, output }
        };
        holders.par_iter().map(strength).collect()
    }
}

/// The outputs share these, so that many classes take little longer than one.
const ROWS_PER_PAIR: usize = 256;
const FEWEST_ROWS_PER_PAIR: usize = 32;
