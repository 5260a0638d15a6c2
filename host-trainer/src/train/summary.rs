//! What training did, for the user to read.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::refine::Coverage;
use super::worst::{Miss, Tolerance};
use crate::cost::instructions;
use crate::file::JointFile;
use crate::model::{Interpolation, NamedSpec, OutputKind, Precision};
use crate::task::Metrics;
use crate::wording::{brief, brief_limit, counted};

/// The choices that training made, and how good the result is.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The predicted column.
    pub target: String,
    /// The name of the loss.
    pub loss: String,
    /// The label whose probability is the score.
    pub positive: Option<String>,
    /// The labels, if there is an output for each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
    /// The rows that were fitted.
    pub rows: usize,
    /// The size and shape of the model.
    #[serde(flatten)]
    pub size: Size,
    /// The smoothing and the like, in words.
    pub choices: String,
    /// Every direction and shape constraint, in words.
    pub constraints: Vec<String>,
    /// The saved model on the training rows, or on a sample of many. Its means and its largest
    /// error are of all.
    pub training: Metrics,
    /// The worst of all training rows, for a regression.
    pub largest_error: Option<Miss>,
    /// How all training rows stand against `max_error`.
    pub max_error: Option<Tolerance>,
    /// The saved model on rows that it was not fitted to.
    pub validation: Option<Metrics>,
    /// Failing that, the same recipe on folds of the training rows.
    pub cross_validation: Option<CrossValidation>,
    /// How far a starting model was moved.
    pub refinement: Option<Refinement>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// The same for a model of any number of outputs.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum JointSummary {
    /// Of one target, which may have classes.
    One(Box<Summary>),
    /// Of several.
    Targets {
        /// Each as if it were a model of its own.
        outputs: Vec<Summary>,
        /// The size of the file that holds them all.
        bytes: usize,
        /// Its size without names and notes.
        stripped_bytes: usize,
        /// The most that a row takes for all of them, in the C export on a Cortex-M4F.
        instructions: usize,
    },
}

/// The size and shape of a model.
#[derive(Clone, Debug, Serialize)]
pub struct Size {
    /// The inputs.
    pub features: usize,
    /// The inputs that no term reads.
    pub unused: Vec<String>,
    /// The additive terms.
    pub curves: usize,
    /// The lattices.
    pub lattices: usize,
    /// The axes of the widest lattice.
    pub axes: usize,
    /// How the lattices are read.
    pub interpolation: Interpolation,
    /// The knots of the finest calibrator.
    pub knots: usize,
    /// The width of the table entries.
    pub precision: Precision,
    /// The size of the file.
    pub bytes: usize,
    /// Its size without names and notes.
    pub stripped_bytes: usize,
    /// The most that a row takes in the C export on a Cortex-M4F.
    pub instructions: usize,
}

/// Scores of held-out folds, from fits on the other folds.
#[derive(Clone, Debug, Serialize)]
pub struct CrossValidation {
    /// The figures of those fits, which were not made small.
    pub metrics: Metrics,
    /// The share by which making the model small is estimated to raise its loss.
    pub compression_cost: f64,
}

/// The difference between a starting model and its refit.
#[derive(Clone, Debug, Serialize)]
pub struct Refinement {
    /// No row's score has changed by more.
    pub largest_change: f64,
    /// The starting model on the training rows.
    pub before: Metrics,
    /// The rows that bore on each cell, if the model is a look-up table.
    pub cells: Option<Coverage>,
}

impl Size {
    pub(super) fn of(file: &JointFile) -> Self {
        let (inputs, specs) = (file.inputs(), distinct_outputs(file).iter().map(|it| &it.spec));
        let lattices = specs.clone().flat_map(|spec| &spec.lattices);
        let is_read = |feature| inputs.calibrators.iter().any(|each| each.feature == feature);
        let unused = inputs.features.iter().enumerate().filter(|entry| !is_read(entry.0));
        Self {
            features: inputs.features.len(),
            unused: unused.map(|entry| entry.1.name.clone()).collect(),
            curves: specs.map(|spec| spec.linear.len()).sum(),
            lattices: lattices.clone().count(),
            axes: lattices.map(|lattice| lattice.sizes.len()).max().unwrap_or(0),
            interpolation: inputs.interpolation,
            knots: inputs.calibrators.iter().map(|each| each.inputs.len()).max().unwrap_or(0),
            precision: file.precision(),
            bytes: file.bytes().len(),
            stripped_bytes: file.stripped().bytes().len(),
            instructions: instructions(file).cortex_m4f.worst,
        }
    }
}

/// Ordered classes all have the terms and claims of the second.
fn distinct_outputs(file: &JointFile) -> &[NamedSpec] {
    let outputs = &file.joint().outputs;
    if file.kind() == OutputKind::OrderedClasses { &outputs[1..2] } else { outputs }
}

pub(super) fn constraints(file: &JointFile) -> Vec<String> {
    let claims = |NamedSpec { name, spec }: &NamedSpec| {
        let class =
            if file.kind() == OutputKind::Classes { format!(" for {name}") } else { "".into() };
        let directions = spec
            .features
            .iter()
            .filter_map(|f| Some(format!("{} {}{class}", f.name, f.monotonic?)));
        directions.chain(spec.constraints.iter().map(ToString::to_string)).collect_vec()
    };
    distinct_outputs(file).iter().flat_map(claims).collect()
}

impl JointSummary {
    /// What the user should know. What is not so for every target comes under its name.
    pub fn warnings(&self) -> Vec<String> {
        let outputs = match self {
            Self::One(summary) => return summary.warnings.clone(),
            Self::Targets { outputs, .. } => outputs,
        };
        let own = |summary: &Summary| {
            let named = summary.warnings.iter().map(|warning| {
                let is_common = outputs.iter().all(|each| each.warnings.contains(warning));
                if is_common {
                    warning.clone()
                } else {
                    format!("output `{}`: {warning}", summary.target)
                }
            });
            named.collect_vec()
        };
        outputs.iter().flat_map(own).unique().collect()
    }
}

impl fmt::Display for JointSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(summary) => summary.fmt(f),
            Self::Targets { outputs, bytes, stripped_bytes, instructions } => {
                outputs.iter().try_for_each(|summary| writeln!(f, "{summary}"))?;
                writeln!(f, "{:<17}{bytes} bytes, {stripped_bytes} stripped", "all in one file")?;
                writeln!(f, "{:<17}{}", "", time(*instructions))
            }
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |name: &str, text: fmt::Arguments| writeln!(f, "{name:<17}{text}");
        let Self { target, loss, rows, size, .. } = self;
        match &self.positive {
            Some(label) => line("score", format_args!("the probability that {target} is {label}"))?,
            None if !self.classes.is_empty() => {
                let labels =
                    self.classes.iter().format(if loss == "ordinal" { " < " } else { ", " });
                line("scores", format_args!("the probability of each {target}: {labels}"))?
            }
            None => line("score", format_args!("{target}, under the {loss} loss"))?,
        }
        line("data", format_args!("{rows} rows, {}", counted(size.features, "feature")))?;
        if !size.unused.is_empty() {
            line("unused", format_args!("{}", size.unused.iter().format(", ")))?;
        }
        let Size { curves, lattices, axes, knots, bytes, stripped_bytes, .. } = size;
        let is_simplex = size.interpolation == Interpolation::Simplex;
        let lattice = if is_simplex { "simplex lattice" } else { "lattice" };
        let (additive, lattices) = (counted(*curves, "additive term"), counted(*lattices, lattice));
        let axes = if *axes > 1 { format!(" of up to {axes} axes") } else { String::new() };
        line("structure", format_args!("{additive}, {lattices}{axes}, up to {knots} knots"))?;
        line("choices", format_args!("{}", self.choices))?;
        let precision = u8::from(size.precision);
        line(
            "size",
            format_args!("{bytes} bytes, {stripped_bytes} stripped, at precision {precision}"),
        )?;
        line("time", format_args!("{}", time(size.instructions)))?;
        let constraints =
            if self.constraints.is_empty() { "none".into() } else { self.constraints.join("; ") };
        line("claims", format_args!("{constraints}"))?;
        if let Some(Refinement { largest_change, before, .. }) = &self.refinement {
            let change = brief_limit(*largest_change);
            line("largest change", format_args!("at most {change}, for any row"))?;
            line("before refitting", format_args!("{before}"))?;
        }
        line("training rows", format_args!("{}", self.training))?;
        if let [Some(predicted), Some(actual)] =
            ["mean_predicted", "mean_actual"].map(|name| self.training.get(name).map(brief))
        {
            line("", format_args!("mean score {predicted}, against a mean target of {actual}"))?;
        }
        if let Some(worst) = &self.largest_error {
            line("largest error", format_args!("{worst}"))?;
        }
        if let Some(Tolerance { margin, worst }) = &self.max_error {
            let (tolerance, used) = (margin.tolerance, brief_limit(100.0 * margin.used));
            let row = worst.row;
            line(
                "tolerance",
                format_args!("{tolerance}; the worst row, {row}, uses {used}% of it"),
            )?;
        }
        if let Some(metrics) = &self.validation {
            line("validation", format_args!("{metrics}"))?;
        }
        if let Some(CrossValidation { metrics, compression_cost }) = &self.cross_validation {
            line("cross-validation", format_args!("{metrics}"))?;
            if *compression_cost >= 0.0005 && self.max_error.is_some() {
                // Such a model gives up all the accuracy that it may, so the share means nothing.
                line("", format_args!("before shrinking to the tolerance"))?;
            } else if *compression_cost >= 0.0005 {
                let cost = format!("{:.1}% to the loss", 100.0 * compression_cost);
                line("", format_args!("before shrinking, which adds an estimated {cost}"))?;
            }
        }
        if let Some(Refinement { cells: Some(cells), .. }) = &self.refinement {
            line("coverage", format_args!("{cells}"))?;
        }
        Ok(())
    }
}

fn time(instructions: usize) -> String {
    format!("at most {instructions} instructions for a row, as exported C on a Cortex-M4F")
}
