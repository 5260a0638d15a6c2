//! Partial dependence: the mean score of a sample of rows, with some features set in all of them.

use itertools::Itertools;
use rayon::prelude::*;

use crate::Result;
use crate::data::Rows;
use crate::file::ModelFile;
use crate::model::Lattice;
use crate::score::scores;

pub(super) struct Dependence<'a> {
    pub file: &'a ModelFile,
    pub sample: Rows,
}

impl Dependence<'_> {
    /// The mean score at each setting of the features.
    pub fn means<const N: usize>(
        &self,
        features: [usize; N],
        settings: &[[f64; N]],
    ) -> Result<Vec<f64>> {
        let mean = |rows: &mut Rows, setting: &[f64; N]| {
            for (&feature, &value) in features.iter().zip(setting) {
                rows.set(feature, &self.file.spec().features[feature], std::iter::repeat(value));
            }
            Ok(scores(self.file, rows)?.iter().sum::<f64>() / rows.len() as f64)
        };
        settings.par_iter().map_init(|| self.sample.clone(), mean).collect()
    }

    /// The pairs that share a lattice, the strongest first, each with the mean size of the
    /// part of the raw score that needs both features.
    pub fn interactions(&self) -> Vec<([usize; 2], f64)> {
        let spec = self.file.spec();
        let calibrated = (0..self.sample.len().min(ROWS_PER_PAIR))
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
            ([a, b], total / calibrated.len() as f64 / 2.0)
        };
        let mut pairs: Vec<_> = holders.par_iter().map(strength).collect();
        pairs.sort_by(|x, y| y.1.total_cmp(&x.1).then(x.0.cmp(&y.0)));
        pairs
    }
}

const ROWS_PER_PAIR: usize = 256;
