//! Measures what a model takes on a device.

use super::budget::Cost;
use super::engine::Outputs;
use super::job::Job;
use super::range;
use crate::Result;
use crate::cost::{Rounded, instructions, joint_bytes, planned_instructions, worst_instructions};
use crate::file::JointFile;
use crate::model::{Joint, Loss, Precision, Spec};

impl Cost {
    /// What a model in training will take once it is finished.
    pub fn of(model: &dyn Outputs, Job { options, task, .. }: &Job) -> Result<Self> {
        let (mut specs, precision) =
            (model.specs().to_vec(), options.precision.unwrap_or(Precision::Bits16));
        specs.iter_mut().try_for_each(|spec| range::complete(spec, options))?;
        if !task.loss.has_classes() {
            return Ok(Self::rounded(&specs[0], precision)?.1);
        }
        for spec in specs.iter_mut().filter(|_| options.reference) {
            spec.reference = Some(vec![None; spec.features.len()]);
        }
        let joint = if task.loss == Loss::Softmax {
            Joint::classes(&task.labels, specs)
        } else {
            let biases = (1..task.labels.len()).map(|class| -(class as f64));
            Joint::ordered(&task.labels, specs.swap_remove(0), biases)
        };
        let specs: Vec<Spec> = joint.specs().cloned().collect();
        Ok(Self {
            bytes: joint_bytes(&joint, precision)?,
            instructions: planned_instructions(joint.kind, &specs, precision).cortex_m4f.worst,
        })
    }

    /// A finished model as its file would hold it, and what that takes.
    pub fn rounded(spec: &Spec, precision: Precision) -> Result<(Rounded, Self)> {
        let rounded = Rounded::new(spec, precision)?;
        let (bytes, instructions) =
            (rounded.stripped_bytes(), worst_instructions(spec.specs(), precision));
        Ok((rounded, Self { bytes, instructions }))
    }

    pub fn of_file(file: &JointFile) -> Self {
        let bytes = file.stripped().bytes().len();
        Self { bytes, instructions: instructions(file).cortex_m4f.worst }
    }
}
