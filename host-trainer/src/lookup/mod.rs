//! Look-up tables as spreadsheets hold them: curves, maps, and lists with one row per vertex.
//!
//! Several tables on the same axes are the outputs of one model.

mod listing;
mod panel;
mod read;
mod sample;
mod sheet;
mod write;

use itertools::Itertools;

use crate::Result;
use crate::error::invalid;
use crate::model::{
    Arrangement, Calibrator, Feature, Interpolation, Joint, Lattice, LinearTerm, Loss, Orientation,
    Spec, Task, Training,
};
use crate::wording::counted;
pub use read::read;
pub use sample::is_multilinear;
pub use write::to_csv;

/// What values are called if the table does not say.
const DEFAULT_TARGET: &str = "value";

/// A value at each combination of breakpoints.
#[derive(Clone, Debug, PartialEq)]
pub struct LookupTable {
    axes: Vec<Axis>,
    /// With the last axis fastest.
    values: Vec<f64>,
    target: String,
    arrangement: Arrangement,
}

#[derive(Clone, Debug, PartialEq)]
struct Axis {
    name: String,
    /// Rising, whichever way the sheet lists them.
    breakpoints: Vec<f64>,
}

impl LookupTable {
    /// The model that interpolates this table. A missing input counts as the least breakpoint.
    fn to_spec(&self, interpolation: Interpolation) -> Result<Spec> {
        let mut spec = Spec { interpolation, ..Spec::default() };
        for (feature, Axis { name, breakpoints }) in self.axes.iter().enumerate() {
            if let Some((low, high)) =
                breakpoints.iter().tuple_windows().find(|&(&low, &high)| low as f32 == high as f32)
            {
                return Err(invalid!(
                    "the breakpoints {low} and {high} of {name:?} are one 32-bit float; subtract \
                     an offset from that axis"
                ));
            }
            let last = (breakpoints.len() - 1) as f64;
            let outputs = match self.axes.len() {
                1 => self.values.clone(),
                _ => (0..breakpoints.len()).map(|vertex| vertex as f64 / last).collect(),
            };
            spec.features.push(Feature { name: name.clone(), ..Feature::default() });
            spec.calibrators.push(Calibrator {
                feature,
                inputs: breakpoints.clone(),
                missing: outputs[0],
                outputs,
                special: Vec::new(),
            });
        }
        match self.axes.len() {
            1 => spec.linear.push(LinearTerm { calibrator: 0, weight: 1.0 }),
            axes => spec.lattices.push(Lattice {
                calibrators: (0..axes).collect(),
                sizes: self.sizes(),
                values: self.values.clone(),
                weight: 1.0,
            }),
        }
        let training = spec.training.insert(Training::new(Task::new(&self.target, Loss::Squared)));
        training.arrangement = Some(self.arrangement.clone());
        Ok(spec)
    }

    /// A warning, if this is a curve in two columns that would also be one the other way round.
    pub fn guessed_target(&self) -> Option<String> {
        let [Axis { name, .. }] = &self.axes[..] else { return None };
        let is_invertible =
            self.values.is_sorted_by(|a, b| a < b) || self.values.is_sorted_by(|a, b| a > b);
        let is_named =
            self.arrangement.orientation == Orientation::Vertices && self.target != DEFAULT_TARGET;
        (is_named && is_invertible).then(|| {
            format!(
                "the model gives {:?}, the last column, from {name:?}; for the reverse, name {name:?} as `target`",
                self.target
            )
        })
    }

    fn sizes(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.breakpoints.len()).collect()
    }
}

/// The model that has an output for each table.
pub fn to_joint(tables: &[LookupTable], interpolation: Interpolation) -> Result<Joint> {
    let specs: Vec<Spec> = tables.iter().map(|table| table.to_spec(interpolation)).try_collect()?;
    Ok(Joint::targets(tables.iter().map(|table| &table.target), specs))
}

/// Tables on the same axes, in words.
pub fn describe(tables: &[LookupTable]) -> String {
    let count = if tables.len() == 1 { "a table".into() } else { counted(tables.len(), "table") };
    let targets = tables.iter().map(|table| format!("{:?}", table.target)).format(", ");
    let axes =
        tables[0].axes.iter().map(|axis| format!("{} {:?}", axis.breakpoints.len(), axis.name));
    format!("{count} of {targets} over {} breakpoints", axes.format(" x "))
}
