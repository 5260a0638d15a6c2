//! Refuses settings that are out of range, or that would be ignored, before any training.

use std::fmt::Display;
use std::ops::RangeInclusive;

use itertools::Itertools;
use monolattice::format::KNOT_BOUND;

use super::Structure::{Additive, Auto, Rtl, Single};
use super::{FeatureOptions, Knots, Options, Range, SmoothingLevel, Strength};
use crate::Result;
use crate::error::ensure;
use crate::model::Interpolation;
use crate::model::LossKind::{Huber, Logistic, Quantile, Squared};
use crate::train::limits;

impl Options {
    /// Checks all that can be checked without the data.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        self.check_combinations()?;
        for (name, settings) in &self.features {
            settings.check().map_err(|error| error.within(format_args!("feature `{name}`")))?;
        }
        Ok(())
    }

    /// Whether the data is to choose the structure.
    pub(in crate::train) fn is_auto(&self) -> bool {
        self.structure.unwrap_or_default() == Auto && self.lattice.is_empty()
    }

    /// Whether the data is to choose the structure, its sizes and how it is fitted.
    pub(in crate::train) fn leaves_all_open(&self) -> bool {
        let sizes = [self.lattices, self.axes, self.axis_size, self.knots];
        self.is_auto()
            && self.suits_solver()
            && sizes.iter().all(Option::is_none)
            && self.calibrators.is_none()
            && self.features.values().all(|each| each.knots.is_none() && each.axis_size.is_none())
    }

    /// Whether nothing is asked for that only Adam does.
    pub(in crate::train) fn suits_solver(&self) -> bool {
        let strengths = self.features.values().flat_map(FeatureOptions::strengths);
        strengths.chain(self.strengths()).all(|each| each.is_none())
            && [self.output_knots, self.epochs, self.batch].iter().all(Option::is_none)
            && self.rate.is_none()
            && self.smoothing.is_none_or(|level| level == SmoothingLevel::None)
    }

    pub(in crate::train) fn most_axes(&self) -> usize {
        match self.interpolation.unwrap_or_default() {
            Interpolation::Multilinear => limits::MULTILINEAR_AXES,
            Interpolation::Simplex => limits::SIMPLEX_AXES,
        }
    }

    fn check_ranges(&self) -> Result<()> {
        within("threads", self.threads, 1..=1024)?;
        within("lattices", self.lattices, 1..=limits::LATTICES)?;
        within("axes", self.axes, 1..=self.most_axes())?;
        within("axis-size", self.axis_size, 2..=limits::KNOTS)?;
        within("knots", self.knots, 2..=limits::KNOTS)?;
        within("output-knots", self.output_knots, 2..=limits::KNOTS)?;
        within("draws", self.draws, 1..=100_000)?;
        within("epochs", self.epochs, 0..=1_000_000)?;
        within("batch", self.batch, 1..=65_536)?;
        within("rate", self.rate, 1e-6..=10.0)?;
        within("pull", self.pull, 0.0..=1e9)?;
        let is_positive = |delta: f64| delta > 0.0 && delta.is_finite();
        ensure!(self.huber_delta.is_none_or(is_positive), "`huber-delta` must be above 0");
        ensure!(self.max_change.is_none_or(is_positive), "`max-change` must be above 0");
        ensure!(
            self.max_error.iter().all(|each| each.limit.is_valid()),
            "`max-error` must be above 0"
        );
        for &level in &self.quantiles {
            ensure!(level > 0.0 && level < 1.0, "a quantile must lie between 0 and 1, not {level}");
        }
        within("the number of quantiles", Some(self.quantiles.len()), 0..=32)?;
        let levels = self.quantiles.iter().map(|&level| (level as f32).to_bits());
        ensure!(levels.into_iter().all_unique(), "`quantiles` lists a level twice");
        for &Range { ref feature, low, high } in &self.range {
            ensure!(
                low < high && low.abs().max(high.abs()) < KNOT_BOUND.into(),
                "the range of `{feature}` must be finite, and run from low to high, not {low}:{high}"
            );
        }
        check_special(self.special.iter().map(|special| special.value))?;
        check_strengths(self.strengths())
    }

    fn strengths(&self) -> [Option<Strength>; 5] {
        [self.laplacian, self.hessian, self.wrinkle, self.lattice_laplacian, self.torsion]
    }

    fn check_combinations(&self) -> Result<()> {
        let allows = |loss| self.loss.is_none_or(|chosen| chosen == loss);
        // Among several targets, `positive` is only for those that have labels.
        let positive = self.positive.clone().filter(|_| self.target.len() <= 1);
        let is_squared = Self { positive, ..self.clone() }.loss_from(None) == Some(Squared);
        let structure = self.structure.unwrap_or_default();
        let is_ensemble = self.lattice.is_empty() && !matches!(structure, Single | Additive);
        let ensembles = "to the auto, crystals and rtl structures";
        for (name, is_set, is_met, condition) in [
            ("quantiles", !self.quantiles.is_empty(), allows(Quantile), "to the quantile loss"),
            ("huber-delta", self.huber_delta.is_some(), allows(Huber), "to the Huber loss"),
            ("positive", self.positive.is_some(), allows(Logistic), "to the logistic loss"),
            ("max-error", !self.max_error.is_empty(), is_squared, "to the squared loss"),
            ("draws", self.draws.is_some(), structure == Rtl, "to the rtl structure"),
            ("lattice", !self.lattice.is_empty(), structure == Auto, "without `structure`"),
            ("lattices", self.lattices.is_some(), is_ensemble, ensembles),
            ("axes", self.axes.is_some(), is_ensemble, ensembles),
            ("pull", self.pull.is_some(), !self.calibrate, "without `calibrate`"),
            (
                "calibrate",
                self.calibrate,
                self.suits_solver(),
                "without Adam's settings and penalties",
            ),
            (
                "max-change",
                self.max_change.is_some(),
                self.max_bytes.or(self.max_instructions).is_none(),
                "without `max-bytes` and `max-instructions`",
            ),
        ] {
            ensure!(!is_set || is_met, "`{name}` applies only {condition}");
        }
        Ok(())
    }

    /// Refuses what needs a starting model if there is none, and what would alter one if there is.
    pub(in crate::train) fn check_start(&self, has_start: bool) -> Result<()> {
        if !has_start {
            ensure!(self.start.is_none(), "`start` names a model, but none was passed in");
            ensure!(!self.keep_calibrators, "`keep-calibrators` applies only with `start`");
            ensure!(self.pull.is_none(), "`pull` applies only with `start`");
            ensure!(!self.calibrate, "`calibrate` applies only with `start`");
            ensure!(self.max_change.is_none(), "`max-change` applies only with `start`");
            return Ok(());
        }
        let mut features = self.features.values();
        let structural = [
            ("structure", self.structure.is_some_and(|structure| structure != Auto)),
            ("lattices", self.lattices.is_some()),
            ("axes", self.axes.is_some()),
            ("lattice", !self.lattice.is_empty()),
            (
                "axis-size",
                self.axis_size.is_some() || features.clone().any(|f| f.axis_size.is_some()),
            ),
            ("knots", self.knots.is_some() || features.any(|feature| feature.knots.is_some())),
            ("calibrators", self.calibrators.is_some()),
            ("interpolation", self.interpolation.is_some()),
            ("output-knots", self.output_knots.is_some()),
        ];
        for (name, is_set) in structural {
            ensure!(!is_set, "`{name}` cannot be set with `start`, whose structure is kept");
        }
        Ok(())
    }
}

impl FeatureOptions {
    fn check(&self) -> Result<()> {
        within("axis-size", self.axis_size, 2..=limits::KNOTS)?;
        match &self.knots {
            Some(Knots::Count(count)) => within("knots", Some(*count), 2..=limits::KNOTS)?,
            Some(Knots::At(knots)) => {
                within("the number of knots", Some(knots.len()), 2..=limits::KNOTS)?;
                let knots = knots.iter().map(|&knot| knot as f32);
                ensure!(
                    knots.clone().all(f32::is_finite) && knots.is_sorted_by(|a, b| a < b),
                    "`knots` must be finite, and rise strictly as 32-bit floats"
                );
            }
            None => {}
        }
        check_special(self.special.iter().copied())?;
        check_strengths(self.strengths())
    }

    fn strengths(&self) -> [Option<Strength>; 5] {
        [self.laplacian, self.hessian, self.wrinkle, self.lattice_laplacian, self.torsion]
    }
}

fn within<T: PartialOrd + Display>(
    name: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<()> {
    let Some(value) = value else { return Ok(()) };
    let (least, most) = (range.start(), range.end());
    ensure!(range.contains(&value), "`{name}` must be from {least} to {most}, not {value}");
    Ok(())
}

fn check_special(mut values: impl Iterator<Item = f64>) -> Result<()> {
    ensure!(values.all(|value| (value as f32).is_finite()), "a special value must be finite");
    Ok(())
}

fn check_strengths(strengths: [Option<Strength>; 5]) -> Result<()> {
    let names = ["laplacian", "hessian", "wrinkle", "lattice-laplacian", "torsion"];
    for (name, strength) in names.into_iter().zip(strengths) {
        let Strength { l1, l2 } = strength.unwrap_or_default();
        [l1, l2].into_iter().try_for_each(|factor| within(name, Some(factor), 0.0..=1e6))?;
    }
    Ok(())
}
