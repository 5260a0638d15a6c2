//! The one way from an editable model to a file that users get.

use crate::Result;
use crate::error::invalid;
use crate::file::{JointFile, ModelFile};
use crate::model::{Joint, Precision, Spec};
use crate::verify::{Claims, findings};

/// Rounds a model, packs it, and proves every claim that it declares from what was stored.
pub fn seal(spec: &Spec, precision: Precision) -> Result<ModelFile> {
    let file = ModelFile::unproved(spec, precision)?;
    prove(&file)?;
    Ok(file)
}

/// The same for a model of one output or more.
pub fn seal_joint(joint: &Joint, precision: Precision) -> Result<JointFile> {
    let file = JointFile::unproved(joint, precision)?;
    joint.try_map(|index, _| prove(&file.outputs()[index]))?;
    Ok(file)
}

/// Refuses a file unless every claim that it declares is proved.
pub(crate) fn prove(file: &ModelFile) -> Result<()> {
    match findings(file, &Claims::default())?.iter().find(|each| !each.verdict.is_proved()) {
        Some(open) => {
            let (claim, verdict) = (&open.claim, &open.verdict);
            Err(invalid!("the claim \"{claim}\" is {}: {}", verdict.name(), verdict.reason()))
        }
        None => Ok(()),
    }
}
