//! Grows a model from straight lines, by adding only the knots and pairs that its residuals call for.
//!
//! Among many features, each explains little of the target, and shows only once the others are
//! accounted for. So every test here is against the rest of the model.

use itertools::Itertools;

use crate::Result;
use crate::model::{Interval, Spec};
use crate::train::blueprint::{Blueprint, Group};
use crate::train::engine::{self, FitGrid};
use crate::train::loss::Residual;
use crate::train::options::SmoothingLevel;
use crate::train::probe;
use crate::train::problem::Problem;
use crate::train::random::Random;
use crate::train::structure::Design;

/// The segments that a curve may have. The last stands for all that its grid has.
const SEGMENTS: [usize; 7] = [0, 1, 2, 4, 8, 16, usize::MAX];
const PAIRED_SEGMENTS: usize = 4;
const MOST_PAIRS: usize = 8;
const MOST_ROUNDS: usize = 4;
/// The chi-squared that a knot must gain. Chance gives 1.
const PRICE_PER_KNOT: f64 = 2.5;

/// The terms of a model, and a quick fit of them to some rows.
pub struct Terms<'a> {
    problem: &'a Problem<'a>,
    blueprint: &'a Blueprint,
    rows: &'a [u32],
    seed: u64,
    /// For each column, the segments of its curve, or 0 if it is left out.
    segments: Vec<usize>,
    pairs: Vec<[usize; 2]>,
    fitted: Vec<Spec>,
    residuals: Vec<Vec<Residual>>,
}

impl<'a> Terms<'a> {
    /// Starts with a line for each feature whose shape the user has left open.
    pub fn lines(
        problem: &'a Problem,
        blueprint: &'a Blueprint,
        rows: &'a [u32],
        seed: u64,
    ) -> Result<Self> {
        let mut terms = Self::unfitted(problem, blueprint, rows, seed, 1);
        terms.refit()?;
        Ok(terms)
    }

    /// Grows from the best line alone. Where the lines of all features could fit the rows exactly,
    /// they leave no residuals by which to tell the real ones.
    pub fn picked(
        problem: &'a Problem,
        blueprint: &'a Blueprint,
        rows: &'a [u32],
        seed: u64,
    ) -> Result<Self> {
        let mut terms = Self::unfitted(problem, blueprint, rows, seed, 0);
        let constant = problem.sample.objective.constant(&problem.sample.outcomes);
        terms.measure(&constant.repeat(problem.rows.len()));
        let worths = (0..terms.segments.len()).map(|column| terms.worth(column)(1));
        let best = worths.position_max_by(f64::total_cmp).unwrap_or(0);
        terms.segments[best] = terms.segments[best].max(1);
        terms.refit()?;
        // These rounds go to finding the features, and those that follow to their shapes.
        terms.bend_curves()?;
        terms.grow()?;
        Ok(terms)
    }

    /// Each feature whose shape the user has left open gets so many segments.
    fn unfitted(
        problem: &'a Problem,
        blueprint: &'a Blueprint,
        rows: &'a [u32],
        seed: u64,
        open: usize,
    ) -> Self {
        let job = problem.split.job;
        let segments = |&FitGrid { feature, .. }: &_| {
            if job.constrains(feature) || job.has_set_knots(feature) { usize::MAX } else { open }
        };
        Self {
            problem,
            blueprint,
            rows,
            seed,
            segments: blueprint.grids.iter().map(segments).collect(),
            pairs: Vec::new(),
            fitted: Vec::new(),
            residuals: Vec::new(),
        }
    }

    pub fn grown(mut self) -> Result<Self> {
        self.grow()?;
        self.drop_flat_lines();
        Ok(self)
    }

    fn grow(&mut self) -> Result<()> {
        self.bend_curves()?;
        self.pairs = probe::clear_pairs(&self.problem.sample, &self.residuals);
        self.pairs.truncate(MOST_PAIRS);
        if !self.pairs.is_empty() {
            for &column in self.pairs.as_flattened() {
                self.segments[column] = self.segments[column].max(PAIRED_SEGMENTS);
            }
            self.refit()?;
            self.bend_curves()?;
        }
        Ok(())
    }

    /// The columns that the model reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.segments.iter().positions(|&segments| segments > 0)
    }

    /// The untrained model. Its curves are held to about the size that they had in the quick fit.
    pub fn design(&self) -> Result<Design> {
        let (fitted, unit) = (
            &self.fitted,
            self.problem.sample.objective.units.scale * f64::from(self.problem.stride()),
        );
        let curves = fitted
            .iter()
            .flat_map(|spec| spec.linear.iter().map(|term| &spec.calibrators[term.calibrator]));
        let kept = self.columns().map(|column| self.blueprint.grids[column].feature).collect_vec();
        let squares = curves
            .filter(|curve| kept.contains(&curve.feature))
            .map(|curve| (Interval::around(curve.outputs.iter().copied()).width() / unit).powi(2));
        let (count, total) = squares.fold((0.0, 1e-3), |sums, each| (sums.0 + 1.0, sums.1 + each));
        let mut design = self.loose_design()?;
        if self.problem.options.smoothing.is_none() {
            design.smoothing.additive = (count / total) as f32;
        }
        Ok(design)
    }

    fn loose_design(&self) -> Result<Design> {
        let columns = self.columns().collect_vec();
        let grid = |&column: &usize| {
            let fine = &self.blueprint.grids[column];
            let knots = self.knots(column, self.segments[column]);
            FitGrid {
                knots: knots.into_iter().map(|knot| fine.knots[knot]).collect(),
                ..fine.clone()
            }
        };
        let blueprint = self.blueprint.on_grids(columns.iter().map(grid).collect());
        let place = |column: &usize| columns.partition_point(|other| other < column);
        let groups: Vec<Group> =
            self.pairs.iter().map(|pair| pair.iter().map(place).collect()).collect();
        let start =
            blueprint.add_lattices(blueprint.additive(), &groups, &mut Random::new(self.seed))?;
        let level = self.problem.options.smoothing.unwrap_or(SmoothingLevel::Light);
        Ok(Design { start, level, smoothing: level.for_continuing(), seed: self.seed })
    }

    fn refit(&mut self) -> Result<()> {
        let (Design { start, smoothing, .. }, problem) = (self.loose_design()?, self.problem);
        self.fitted = start;
        let settings = problem.settings(smoothing, self.seed);
        let scores = probe::fit(&mut self.fitted, &problem.sample, self.rows, settings)?;
        self.measure(&scores[..problem.rows.len() * problem.outputs()]);
        Ok(())
    }

    fn measure(&mut self, scores: &[f32]) {
        self.residuals = probe::all_residuals(
            &self.problem.sample,
            self.rows,
            scores,
            &mut Random::new(self.seed),
        );
    }

    /// Some of a column's knots, by index: evenly spaced ones, and both ends of every jump.
    fn knots(&self, column: usize, segments: usize) -> Vec<usize> {
        let FitGrid { feature, knots, .. } = &self.blueprint.grids[column];
        let Some(last) = knots.len().checked_sub(1) else { return vec![] };
        let segments = segments.min(last);
        let even = (0..=segments).map(|index| (index * last + segments / 2) / segments);
        let jumps = knots.iter().positions(|knot| self.problem.jumps[*feature].contains(knot));
        even.chain(jumps.flat_map(|low| [low, low + 1])).sorted().dedup().collect()
    }

    /// Each bend that is found lowers the noise, and so may bring others to light.
    fn bend_curves(&mut self) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            let columns = 0..self.segments.len();
            let wanted = columns.map(|column| self.best_segments(column)).collect_vec();
            if wanted == self.segments {
                break;
            }
            self.segments = wanted;
            self.refit()?;
        }
        Ok(())
    }

    /// What a column would gain with some number of segments, less their price.
    fn worth(&self, column: usize) -> impl Fn(usize) -> f64 {
        let (grid, own) = (&self.blueprint.grids[column], self.segments[column]);
        let positions = &self.problem.sample.positions;
        let sums = |own: &Vec<Residual>| {
            let at_knots =
                |part: fn(&Residual) -> f32| positions.spread(column, own.iter().map(part));
            at_knots(|each| each.0).into_iter().zip(at_knots(|each| each.1)).collect_vec()
        };
        let sums = self.residuals.iter().map(sums).collect_vec();
        let price = self.price(PRICE_PER_KNOT);
        // The best of many features gains this much by chance.
        let entry_fee = 2.0 * libm::log(self.segments.len() as f64);
        move |segments| {
            let fee = entry_fee * f64::from(segments > own);
            if segments == 0 {
                0.0
            } else if grid.is_numeric() {
                let knots = self.knots(column, segments);
                let gain: f64 = sums.iter().map(|own| gain(&grid.knots, own, &knots)).sum();
                gain - (price * knots.len() as f64 + fee)
            } else {
                let gain: f64 = sums.iter().flatten().map(|(g, h)| g * g / (h + 1.0)).sum();
                gain - (price * grid.categories as f64 + fee)
            }
        }
    }

    /// What all outputs together must gain, if one alone must gain `price` where chance gives 1.
    fn price(&self, price: f64) -> f64 {
        let outputs = self.problem.outputs() as f64;
        outputs + (price - 1.0) * outputs.sqrt()
    }

    fn best_segments(&self, column: usize) -> usize {
        let (own, worth) = (self.segments[column], self.worth(column));
        let finer = SEGMENTS.into_iter().filter(|&segments| segments >= own);
        let best =
            finer.map(|segments| (segments, worth(segments))).min_by(|a, b| b.1.total_cmp(&a.1));
        best.map_or(own, |best| best.0)
    }

    /// Leaves out the lines that chance could have given. The more features show an effect, the
    /// less the next one has to prove.
    fn drop_flat_lines(&mut self) {
        let (spec, examples) = (&self.fitted[0], self.problem.sample.examples());
        let freedoms =
            spec.linear.iter().map(|term| spec.calibrators[term.calibrator].outputs.len());
        let freedoms = freedoms.map(|outputs| (outputs - 1).max(1) as f64).collect_vec();
        // The fit has taken up this much of the noise, which makes every effect look larger.
        let left = (1.0 - freedoms.iter().sum::<f64>() / self.rows.len() as f64).max(1e-9);
        let mut spreads = vec![0.0; freedoms.len()];
        for (spec, residuals) in self.fitted.iter().zip(&self.residuals) {
            let outputs =
                engine::dissect(spec, examples, self.rows).terms.split_off(spec.lattices.len());
            let curvatures = self.rows.iter().map(|&row| f64::from(residuals[row as usize].1));
            for (spread, outputs) in spreads.iter_mut().zip(outputs) {
                let terms = curvatures.clone().zip(outputs.into_iter().map(f64::from));
                let [weight, sum, squares] =
                    terms.fold([1e-30; 3], |[w, s, q], (h, y)| [w + h, s + h * y, q + h * y * y]);
                *spread += squares - sum * sum / weight;
            }
        }
        let evidence = |column: usize| {
            if self.segments[column] == 1 { left * spreads[column] / freedoms[column] } else { 1e6 }
        };
        let count = self.segments.len();
        let ranked = (0..count).map(|column| (column, evidence(column)));
        let ranked = ranked.sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec();
        let profits = ranked.iter().zip(1..).scan(0.0, |profit, (entry, place)| {
            *profit += entry.1 - 2.0 * libm::log(count as f64 / f64::from(place)) - self.price(1.0);
            Some(*profit)
        });
        let kept = 1 + profits.position_max_by(f64::total_cmp).unwrap_or(0);
        ranked[kept..].iter().for_each(|entry| self.segments[entry.0] = 0);
    }
}

/// The chi-squared that a curve through some of a grid's knots would gain, given the sums of
/// gradient and curvature at all of them. Its equations are tridiagonal, and are eliminated in turn.
fn gain(knots: &[f32], sums: &[(f64, f64)], chosen: &[usize]) -> f64 {
    let (mut gain, mut gradient, mut curvature) = (0.0, 0.0, 0.0);
    for (&low, &high) in chosen.iter().chain(chosen.last()).tuple_windows() {
        let (mut next_gradient, mut next_curvature, mut link) = (0.0, 0.0, 0.0);
        let start = f64::from(knots[low]);
        let width = (f64::from(knots[high]) - start).max(f64::MIN_POSITIVE);
        for knot in low..high.max(low + 1) {
            let ((g, h), t) = (sums[knot], (f64::from(knots[knot]) - start) / width);
            (gradient, next_gradient) = (gradient + (1.0 - t) * g, next_gradient + t * g);
            curvature += (1.0 - t) * (1.0 - t) * h;
            (next_curvature, link) = (next_curvature + t * t * h, link + t * (1.0 - t) * h);
        }
        // A knot with next to no rows may not claim a large gain.
        let pivot = curvature + 1.0;
        gain += gradient * gradient / pivot;
        gradient = next_gradient - link * gradient / pivot;
        curvature = next_curvature - link * link / pivot;
    }
    gain
}

#[test]
fn a_curve_gains_all_of_a_residual_that_it_can_follow_and_none_of_one_that_it_cannot() {
    let knots = [0.0, 1.0, 3.0, 4.0, 8.0];
    let gain = |residuals: [f64; 5], chosen: &[usize]| {
        gain(&knots, &residuals.map(|residual| (1e6 * residual, 1e6)), chosen) / 1e6
    };
    let tent = [0.0, 1.0, 3.0, 2.0, -2.0];
    assert!((gain(tent, &[0, 2, 4]) - 18.0).abs() < 1e-3);
    assert!((gain(tent, &[0, 1, 2, 3, 4]) - 18.0).abs() < 1e-3);
    // This one has no mean and no slope.
    assert!(gain([2.0, -3.0, 1.0, 0.0, 0.0], &[0, 4]) < 1e-3);
}
