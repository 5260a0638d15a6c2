//! The instructions that the default C export takes for one row.

use std::fmt;

use monolattice::format;
use serde::Serialize;

use super::outline::Outline;
use super::prices::prices;
use super::skeleton::skeleton;
use super::steps::steps;
use crate::file::{JointFile, StoredJoint};
use crate::model::{Link, OutputKind, Precision, Spec};

/// What the counts hold for.
const COMPILER: &str = "arm-none-eabi-gcc 12.2 -O2";

/// The instructions for one row of the default C export, with the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Instructions {
    /// The compiler and its flags.
    pub compiler: &'static str,
    /// With hardware floats.
    pub cortex_m4f: Count,
    /// With the compiler's own routines for floats and for division.
    pub cortex_m0: Count,
}

/// The instructions on one chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Count {
    /// The mean of rows whose numbers lie between knots.
    pub typical: usize,
    /// No row takes more.
    pub worst: usize,
}

/// The instructions of a file.
pub fn instructions(file: &JointFile) -> Instructions {
    count(file.stored())
}

/// The instructions of outputs that are not yet a file, from their structure alone. The file takes
/// no more, and takes fewer only where the rounded tables allow a short cut.
pub fn planned_instructions(
    kind: OutputKind,
    specs: &[Spec],
    precision: Precision,
) -> Instructions {
    count(&skeleton(kind, specs, precision))
}

/// The most that a row takes on a Cortex-M4F, whatever kind of outputs these are.
pub fn worst_instructions(specs: &[Spec], precision: Precision) -> usize {
    let worst = |kind| planned_instructions(kind, specs, precision).cortex_m4f.worst;
    let may_be_classes = specs.len() > 1 && specs.iter().all(|it| it.output.link == Link::Logistic);
    worst(OutputKind::Targets).max(if may_be_classes { worst(OutputKind::Classes) } else { 0 })
}

fn count(stored: &StoredJoint) -> Instructions {
    let outline = Outline::fast(stored);
    let steps = steps(&outline);
    let is_wide = outline.settings.precision == format::Precision::Bits32;
    let [cortex_m4f, cortex_m0] = [0, 2].map(|chip| {
        let (mut typical, mut worst) = (0.0, 0.0);
        for &(step, times) in &steps {
            let price = prices(step)[chip + usize::from(is_wide)];
            typical += times as f64 * price.0;
            worst += times as f64 * price.1;
        }
        Count { typical: typical.round() as usize, worst: worst.ceil() as usize }
    });
    Instructions { compiler: COMPILER, cortex_m4f, cortex_m0 }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "about {} and at most {}", self.typical, self.worst)
    }
}
