//! Holds a [`Spec`] to its claims, term by term, and mends what float rounding has bent.

use std::fmt;

use itertools::Itertools;

use super::Spec;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::model::edit::outputs_mut;
use crate::model::{Direction, Interval, Lattice, Shape};

/// How far training in 32-bit floats can leave a value out of place, relative to its table.
const ROUNDING: f64 = 1e-6;

/// A violation no larger than float rounding, which was mended.
#[derive(Clone, Debug, PartialEq)]
pub struct Repair {
    /// Where it was.
    pub place: String,
    /// The largest change made there.
    pub amount: f64,
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} by {:.1e}", self.place, self.amount)
    }
}

/// [`check`](Spec::check)s the model, then that the calibrators of lattices stay in `[0, 1]`
/// and that each term moves as each `monotonic` claims.
pub fn repair(spec: &mut Spec) -> Result<Vec<Repair>> {
    spec.check()?;
    let mut mender = Mender { spec, repairs: Vec::new() };
    mender.mend_ranges()?;
    if mender.spec.features.iter().any(|feature| feature.monotonic.is_some()) {
        let output_sign = mender.mend_output()?;
        mender.mend_linear_terms(output_sign)?;
        mender.mend_lattices(output_sign)?;
    }
    Ok(mender.repairs)
}

struct Mender<'a> {
    spec: &'a mut Spec,
    repairs: Vec<Repair>,
}

impl Mender<'_> {
    fn mend_ranges(&mut self) -> Result<()> {
        let axes = self.spec.lattices.iter().flat_map(|lattice| &lattice.calibrators);
        for index in axes.copied().unique().collect_vec() {
            let place = self.calibrator_name(index);
            let calibrator = &mut self.spec.calibrators[index];
            let excess =
                calibrator.all_outputs().map(|y| (y - y.clamp(0.0, 1.0)).abs()).fold(0.0, f64::max);
            ensure!(
                excess <= ROUNDING,
                "{place} feeds a lattice, but leaves [0, 1] by {excess:.3e}"
            );
            outputs_mut(calibrator).for_each(|y| *y = y.clamp(0.0, 1.0));
            self.note(format!("clamped {place}"), excess);
        }
        Ok(())
    }

    /// Returns the direction of the output calibrator.
    fn mend_output(&mut self) -> Result<f64> {
        let Some(curve) = &mut self.spec.output.calibrator else { return Ok(1.0) };
        let sign = overall_sign(&curve.outputs);
        let tolerance = ROUNDING * Interval::around(curve.outputs.iter().copied()).magnitude();
        let amount = level_curve(&mut curve.outputs, sign, tolerance).map_err(|amount| {
            invalid!(
                "the output calibrator turns back by {amount:.3e}, so no feature can be monotonic"
            )
        })?;
        self.note("levelled the output calibrator".into(), amount);
        Ok(sign)
    }

    fn mend_linear_terms(&mut self, output_sign: f64) -> Result<()> {
        for (index, term) in self.spec.linear.clone().iter().enumerate() {
            let Some(claim) = self.claim(term.calibrator).filter(|_| term.weight != 0.0) else {
                continue;
            };
            let sign = claim.sign() * output_sign * term.weight.signum();
            self.level_calibrator(term.calibrator, sign).map_err(|amount| {
                self.refusal(term.calibrator, claim, &format!("linear term {index}"), amount)
            })?;
        }
        Ok(())
    }

    fn mend_lattices(&mut self, output_sign: f64) -> Result<()> {
        let reach = |each: &Lattice| Interval::around(each.values.iter().copied()) * each.weight;
        let largest =
            self.spec.lattices.iter().map(|each| reach(each).magnitude()).fold(0.0, f64::max);
        for index in 0..self.spec.lattices.len() {
            let weight = self.spec.lattices[index].weight;
            for (axis, calibrator) in
                self.spec.lattices[index].calibrators.clone().into_iter().enumerate()
            {
                let Some(claim) = self.claim(calibrator).filter(|_| weight != 0.0) else {
                    continue;
                };
                let sign = claim.sign() * output_sign * weight.signum();
                self.mend_axis(index, axis, sign, ROUNDING * largest / weight.abs())
                    .map_err(|(place, amount)| self.refusal(calibrator, claim, &place, amount))?;
            }
        }
        Ok(())
    }

    /// Makes a calibrator and the axis that it feeds move the lattice's value as `sign` says.
    fn mend_axis(
        &mut self,
        index: usize,
        axis: usize,
        sign: f64,
        tolerance: f64,
    ) -> Result<(), (String, f64)> {
        let calibrator = self.spec.lattices[index].calibrators[axis];
        let calibrator_sign = overall_sign(&self.spec.calibrators[calibrator].outputs);
        let place = format!("axis {axis} of lattice {index}");
        if let Err(amount) = self.level_calibrator(calibrator, calibrator_sign) {
            let lattice = &self.spec.lattices[index];
            let is_flat = lattice
                .shape()
                .edges(axis)
                .all(|(low, high)| lattice.values[low] == lattice.values[high]);
            return if is_flat {
                Ok(())
            } else {
                Err((format!("calibrator {calibrator}"), amount))
            };
        }
        let lattice = &mut self.spec.lattices[index];
        match level(
            &mut lattice.values,
            Shape(&lattice.sizes),
            axis,
            sign * calibrator_sign,
            tolerance,
        ) {
            Ok(amount) => self.note(format!("levelled {place}"), amount),
            // A calibrator that is flat but for rounding can as well be read the other way.
            Err(amount) => {
                self.level_calibrator(calibrator, -calibrator_sign).map_err(|_| (place, amount))?
            }
        }
        Ok(())
    }

    fn level_calibrator(&mut self, index: usize, sign: f64) -> Result<(), f64> {
        let calibrator = &mut self.spec.calibrators[index];
        let tolerance = ROUNDING * Interval::around(calibrator.all_outputs()).magnitude();
        let amount = level_curve(&mut calibrator.outputs, sign, tolerance)?;
        self.note(format!("levelled {}", self.calibrator_name(index)), amount);
        Ok(())
    }

    fn claim(&self, calibrator: usize) -> Option<Direction> {
        self.spec.features[self.spec.calibrators[calibrator].feature].monotonic
    }

    fn feature_name(&self, calibrator: usize) -> &str {
        &self.spec.features[self.spec.calibrators[calibrator].feature].name
    }

    fn calibrator_name(&self, index: usize) -> String {
        format!("calibrator {index} (of {:?})", self.feature_name(index))
    }

    fn refusal(
        &self,
        calibrator: usize,
        claim: Direction,
        place: &str,
        amount: f64,
    ) -> crate::Error {
        let name = self.feature_name(calibrator);
        invalid!("{name:?} is declared {claim}, but {place} goes the wrong way by {amount:.3e}")
    }

    fn note(&mut self, place: String, amount: f64) {
        if amount > 0.0 {
            self.repairs.push(Repair { place, amount });
        }
    }
}

fn overall_sign(outputs: &[f64]) -> f64 {
    if outputs.last() < outputs.first() { -1.0 } else { 1.0 }
}

fn level_curve(outputs: &mut [f64], sign: f64, tolerance: f64) -> Result<f64, f64> {
    level(outputs, Shape(&[outputs.len()]), 0, sign, tolerance)
}

/// Fills the dips along an axis, which keeps any order along the others, and returns the deepest.
/// If that passes the tolerance, it is the error and nothing changes.
fn level(
    values: &mut [f64],
    shape: Shape,
    axis: usize,
    sign: f64,
    tolerance: f64,
) -> Result<f64, f64> {
    let mut levelled = values.to_vec();
    let mut deepest = 0.0f64;
    for (low, high) in shape.edges(axis) {
        let dip = sign * (levelled[low] - levelled[high]);
        if dip > 0.0 {
            deepest = deepest.max(dip);
            levelled[high] = levelled[low];
        }
    }
    if deepest > tolerance {
        return Err(deepest);
    }
    values.copy_from_slice(&levelled);
    Ok(deepest)
}
