//! Removes lattices and additive terms, as optimal brain surgeon does: the other terms are
//! rescaled to make up for each one as far as they can.

use std::ops::Range;

use rayon::prelude::*;

use super::Cut;
use super::knots::KnotCuts;
use super::tariff::Tariff;
use crate::model::Spec;
use crate::model::edit::{drop_unread_calibrators, outputs_mut};
use crate::train::engine::{Anatomy, are_axes};

/// Added to each term's variance, as a share of it, so that near copies do not cancel wildly.
const RIDGE: f64 = 0.02;
const SCALES: Range<f64> = 0.0..3.0;

/// The terms of one output.
pub struct TermCuts {
    /// The inverse of the covariance of the terms that are left.
    inverse: Vec<Vec<f64>>,
    terms: Vec<Term>,
    /// The terms left that read each calibrator.
    readers: Vec<usize>,
    /// How much this output matters.
    weight: f64,
    /// The place of its first calibrator among those of all outputs.
    first: usize,
    /// One standard unit of its raw score.
    unit: f64,
    tariff: Tariff,
}

struct Term {
    calibrators: Vec<usize>,
    /// An additive term has none.
    vertices: usize,
    mean: f64,
    /// `None` once it is removed.
    scale: Option<f64>,
}

impl TermCuts {
    pub fn new(spec: &Spec, anatomy: &Anatomy, weight: f64, first: usize, tariff: Tariff) -> Self {
        let &Anatomy { terms: ref outputs, unit, .. } = anatomy;
        let lattices = spec.lattices.iter().map(|it| (it.calibrators.clone(), it.values.len()));
        let linear = spec.linear.iter().map(|term| (vec![term.calibrator], 0));
        let term = |((calibrators, vertices), outputs): (_, &Vec<f32>)| {
            let mean = outputs.iter().copied().map(f64::from).sum::<f64>() / outputs.len() as f64;
            Term { calibrators, vertices, mean, scale: Some(1.0) }
        };
        let terms: Vec<Term> = lattices.chain(linear).zip(outputs).map(term).collect();
        let mut readers = vec![0; spec.calibrators.len()];
        terms.iter().flat_map(|term| &term.calibrators).for_each(|&c| readers[c] += 1);
        Self {
            inverse: invert(covariance(outputs, &terms)),
            terms,
            readers,
            weight,
            first,
            unit,
            tariff,
        }
    }

    /// The last term stays, as a model needs one.
    pub fn cheapest(&self, knots: &KnotCuts, needed: f64) -> Option<Cut<usize>> {
        let cuts = self.terms.iter().enumerate().filter_map(|(index, term)| {
            let harm = self.weight * term.scale?.powi(2) / self.inverse[index][index];
            let own = term.calibrators.iter().filter(|&&c| self.readers[c] == 1);
            let worth = self.tariff.term(term.calibrators.len(), term.vertices)
                + own.map(|&c| self.calibrator_worth(c, knots)).sum::<f64>();
            Some(Cut { part: index, harm, worth })
        });
        self.terms
            .iter()
            .filter(|term| term.scale.is_some())
            .nth(1)
            .and(Cut::cheapest(needed, cuts))
    }

    pub fn remove(&mut self, index: usize, knots: &mut KnotCuts) {
        let scale = self.terms[index].scale.take().unwrap_or(0.0);
        let column = self.inverse[index].clone();
        for ((row, term), &link) in self.inverse.iter_mut().zip(&mut self.terms).zip(&column) {
            let share = link / column[index];
            term.scale = term.scale.map(|own| own - scale * share);
            row.iter_mut().zip(&column).for_each(|(entry, other)| *entry -= share * other);
        }
        for &calibrator in &self.terms[index].calibrators {
            self.readers[calibrator] -= 1;
            if self.readers[calibrator] == 0 {
                knots.forget(self.first + calibrator);
            }
        }
    }

    pub fn reads(&self, calibrator: usize) -> bool {
        self.readers[calibrator] > 0
    }

    pub fn calibrator_worth(&self, calibrator: usize, knots: &KnotCuts) -> f64 {
        knots.calibrator_worth(self.first + calibrator)
    }

    /// For each calibrator, what the axes of two vertices that read it add to their lattices, unless
    /// one of those would be left with fewer than the `least`.
    pub fn axis_worths(&self, least: usize) -> Vec<Option<f64>> {
        let mut worths = vec![Some(0.0); self.readers.len()];
        for Term { calibrators, vertices, .. } in self.terms.iter().filter(|it| it.scale.is_some())
        {
            let axes = calibrators.len();
            let worth =
                self.tariff.term(axes, *vertices) - self.tariff.term(axes - 1, vertices / 2);
            for &c in calibrators {
                let others = calibrators.iter().filter(|&&other| other != c).count();
                worths[c] = worths[c].filter(|_| others >= least).map(|sum| sum + worth);
            }
        }
        worths
    }

    /// Takes away the axes of two vertices that read a calibrator.
    pub fn drop_axes(&mut self, calibrator: usize, knots: &mut KnotCuts) {
        for Term { calibrators, vertices, .. } in &mut self.terms {
            *vertices >>= calibrators.extract_if(.., |c| *c == calibrator).count();
        }
        self.readers[calibrator] = 0;
        knots.forget(self.first + calibrator);
    }

    /// Has the axes that read a calibrator read another, on which so much more then hangs.
    pub fn redirect(&mut self, from: usize, to: usize, added: &[f64], knots: &mut KnotCuts) {
        let axes = self.terms.iter_mut().flat_map(|term| &mut term.calibrators);
        axes.filter(|c| **c == from).for_each(|c| *c = to);
        self.readers[to] += std::mem::take(&mut self.readers[from]);
        knots.burden(self.first + to, added);
        knots.forget(self.first + from);
    }

    /// Rescales and removes terms, keeping the mean score, and drops the calibrators that they freed.
    pub fn apply(&self, spec: &mut Spec) {
        let clamp = |scale: f64| scale.clamp(SCALES.start, SCALES.end);
        let mut scales = self.terms.iter().map(|term| term.scale.map(clamp));
        let lost = scales
            .clone()
            .zip(&self.terms)
            .map(|(scale, term)| (1.0 - scale.unwrap_or(0.0)) * term.mean);
        spec.bias += self.unit * lost.sum::<f64>();
        spec.lattices.retain_mut(|lattice| {
            let scale = scales.next().flatten();
            lattice.values.iter_mut().for_each(|value| *value *= scale.unwrap_or(0.0));
            scale.is_some()
        });
        let is_read = are_axes(spec);
        spec.linear.retain_mut(|term| {
            let Some(scale) = scales.next().flatten() else { return false };
            if is_read[term.calibrator] {
                term.weight *= scale;
            } else {
                outputs_mut(&mut spec.calibrators[term.calibrator])
                    .for_each(|output| *output *= scale);
            }
            true
        });
        drop_unread_calibrators(spec);
    }
}

fn covariance(outputs: &[Vec<f32>], terms: &[Term]) -> Vec<Vec<f64>> {
    let centre = |(outputs, term): (&Vec<f32>, &Term)| {
        outputs.iter().map(|x| x - term.mean as f32).collect()
    };
    let centred: Vec<Vec<f32>> = outputs.iter().zip(terms).map(centre).collect();
    let lower = |row: usize| {
        centred[..=row].iter().map(|other| mean_product(&centred[row], other)).collect()
    };
    let lower: Vec<Vec<f64>> = (0..terms.len()).into_par_iter().map(lower).collect();
    let entry = |a: usize, b: usize| match a == b {
        true => lower[a][a] * (1.0 + RIDGE) + 1e-14,
        false => lower[a.max(b)][a.min(b)],
    };
    (0..terms.len()).map(|a| (0..terms.len()).map(|b| entry(a, b)).collect()).collect()
}

fn mean_product(a: &[f32], b: &[f32]) -> f64 {
    let mut sums = [0.0; 32];
    for (a, b) in a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0) {
        (0..32).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    f64::from(sums.iter().sum::<f32>()) / a.len() as f64
}

/// Gauss-Jordan in place; a positive definite matrix needs no pivoting.
fn invert(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for pivot in 0..matrix.len() {
        let mut pivot_row = std::mem::take(&mut matrix[pivot]);
        let divisor = std::mem::replace(&mut pivot_row[pivot], 1.0);
        pivot_row.iter_mut().for_each(|entry| *entry /= divisor);
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&pivot_row).for_each(|(entry, other)| *entry -= factor * other);
        }
        matrix[pivot] = pivot_row;
    }
    matrix
}
