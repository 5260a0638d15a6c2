//! What a model costs on a device: flash, stack and instructions.
//!
//! ```text
//! instructions
//! prices  skeleton
//! steps
//! outline
//! ```

mod instructions;
pub(crate) mod outline;
mod prices;
mod skeleton;
mod steps;

use std::fmt;

use monolattice::format::{self, HEADER_BYTES, Head, SLACK_BYTES};
use monolattice::limits::SCRATCH_STEPS;
use serde::Serialize;

use crate::Result;
use crate::error::invalid;
use crate::file::{self, JointFile, ModelFile};
use crate::model::{Joint, Precision, Spec};
pub use instructions::{
    Count, Instructions, instructions, planned_instructions, worst_instructions,
};

// `.ci/firmware` measures on a Cortex-M4F that these are upper bounds.
/// The code of one precision, interpolation and input type, with the links.
const CODE_BYTES: usize = 4736;
/// What an output calibrator adds to that.
const CURVE_BYTES: usize = 448;
/// The frames of scoring, without the calibrators' outputs.
const FRAME_BYTES: usize = 416;
/// What several outputs add to the code, and to the frames.
const OUTPUTS_CODE_BYTES: usize = 3968;
const OUTPUTS_FRAME_BYTES: usize = 256;
// The limits of a firmware build, which are lower than those that a host's build reports.
const FIRMWARE_FEATURES: usize = 512;
const FIRMWARE_CALIBRATORS: usize = 2048;
const FIRMWARE_AXES: usize = 12;

/// Upper bounds for a Cortex-M4F, with `small` and only the build features that the model needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Footprint {
    /// The bytes of the stripped file.
    pub model: usize,
    /// The bytes of the loader and the scorer.
    pub code: usize,
    /// The bytes of stack for one row, or `None` if firmware cannot score the model.
    pub stack: Option<usize>,
}

/// A model as its file would hold it. Nothing is proved, so it can be measured but not saved.
pub(crate) struct Rounded(ModelFile);

impl Rounded {
    pub fn new(spec: &Spec, precision: Precision) -> Result<Self> {
        ModelFile::unproved(spec, precision).map(Self)
    }

    pub fn stripped_bytes(&self) -> usize {
        self.0.stripped().bytes().len()
    }

    /// The scores of rows of floats.
    pub fn scores(&self, rows: &[f32]) -> Result<Vec<f32>> {
        let mut scores = vec![0.0; rows.len() / self.0.model().feature_count()];
        self.0.model().score_batch(rows, &mut scores).map_err(|cause| invalid!("{cause}"))?;
        Ok(scores)
    }
}

/// The bytes that a model's stripped file would have. Nothing is proved.
pub fn joint_bytes(joint: &Joint, precision: Precision) -> Result<usize> {
    file::stripped_length(joint, precision)
}

/// About what a stripped file of one output takes beside its grids and terms.
pub(crate) const EMPTY_FILE_BYTES: usize = HEADER_BYTES + SLACK_BYTES + 6;

/// The most that a file of so many outputs takes beyond [`EMPTY_FILE_BYTES`].
pub(crate) fn joining_bytes(outputs: usize) -> usize {
    outputs * (Head::BYTES + 1) + 6
}

/// What a grid of so many knots takes, with so many calibrators on it.
pub(crate) fn grid_bytes(knots: usize, calibrators: usize, precision: Precision) -> usize {
    let word_bytes = format::Precision::from(precision).word_bytes();
    3 * size_of::<u16>() + knots * size_of::<f32>() + (1 + knots) * calibrators * word_bytes
}

/// The flash and stack that a model takes.
pub fn footprint(file: &ModelFile) -> Footprint {
    joint_footprint(&file.into())
}

/// The same for a model of one output or more.
pub fn joint_footprint(file: &JointFile) -> Footprint {
    let mut steps = SCRATCH_STEPS.into_iter().chain([FIRMWARE_CALIBRATORS]);
    let words = steps.find(|&words| file.model().calibrator_count() <= words);
    let outputs = || file.outputs().iter().map(ModelFile::stored);
    let fits = file.model().feature_count() <= FIRMWARE_FEATURES
        && outputs().flat_map(|each| &each.terms).all(|term| term.sizes.len() <= FIRMWARE_AXES);
    let word_bytes = file.outputs()[0].stored().settings.precision.word_bytes();
    let curve = if outputs().all(|each| each.curve.is_empty()) { 0 } else { CURVE_BYTES };
    let (code, frames) = match file.only() {
        Some(_) => (CODE_BYTES, FRAME_BYTES),
        None => (CODE_BYTES + OUTPUTS_CODE_BYTES, FRAME_BYTES + OUTPUTS_FRAME_BYTES),
    };
    Footprint {
        model: file.stripped().bytes().len(),
        code: code + curve,
        stack: words.filter(|_| fits).map(|words| frames + words * word_bytes),
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model, code, stack } = self;
        match stack {
            Some(stack) => write!(
                f,
                "flash for {model} bytes of model and up to {code} of code; up to {stack} of stack"
            ),
            None => write!(
                f,
                "too large for a firmware build of the library, which takes {FIRMWARE_FEATURES} \
                 features, {FIRMWARE_CALIBRATORS} calibrators and by default {FIRMWARE_AXES} axes; \
                 use `--to c`"
            ),
        }
    }
}
