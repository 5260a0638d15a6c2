//! A model file of one output or more.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use monolattice::{Capacity, Model};

use super::sections::{self, Notes};
use super::stored::{Stored, StoredJoint, StoredOutput};
use super::{Loaded, ModelFile, link, pack, quantise, read_with, unpack};
use crate::Result;
use crate::error::ensure;
use crate::model::{Joint, OutputKind, Precision, Spec, admit};
use crate::wording::find_name;

/// Any valid model file in memory, with each output as an ordinary model. Clones share it.
#[derive(Clone)]
pub struct JointFile(Arc<Contents>);

struct Contents {
    /// The file, unless it is that of the only output.
    linked: Option<Loaded>,
    kind: OutputKind,
    names: Vec<String>,
    outputs: Vec<ModelFile>,
    // These copy tables, and most commands need none of them.
    stored: OnceLock<StoredJoint>,
    joint: OnceLock<Joint>,
    inputs: OnceLock<Spec>,
}

impl JointFile {
    /// Rounds a model to a file, as [`ModelFile::unproved`] does.
    ///
    /// What users get comes from [`seal_joint`](crate::seal::seal_joint).
    pub fn unproved(joint: &Joint, precision: Precision) -> Result<Self> {
        Self::from_bytes(round_and_pack(joint, precision)?)
    }

    /// Links ordinary models, each of which keeps its scores to the last bit.
    ///
    /// Classes must have been rounded together, as [`JointFile::unproved`] does.
    pub fn join(kind: OutputKind, names: &[impl AsRef<str>], files: &[ModelFile]) -> Result<Self> {
        ensure!(names.len() == files.len(), "each output needs one name");
        let specs = files.iter().map(|file| file.spec().clone());
        let joint = Joint { kind, ..Joint::targets(names.iter().map(AsRef::as_ref), specs) };
        joint.check()?;
        ensure!(
            files.iter().map(ModelFile::precision).all_equal(),
            "the outputs differ in their precision, which they must share"
        );
        if let [only] = files {
            return Ok(only.clone().into());
        }
        Self::from_bytes(link_and_pack(&joint, &files.iter().map(ModelFile::stored).collect_vec())?)
    }

    /// Checks the bytes of a file.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let loaded = Loaded::load(bytes)?;
        let model = loaded.borrow_dependent();
        if !pack::has_heads(model) {
            return ModelFile::from_loaded(loaded).map(Self::from);
        }
        let (stored, names) = (unpack::stored_joint(model)?, unpack::output_names(model));
        let (kind, outputs) = (stored.kind, split(&stored, model)?);
        let file = Self::new(Some(loaded), kind, names, outputs);
        file.0.stored.get_or_init(|| stored);
        file.joint().check().map_err(|error| error.within("the model is malformed"))?;
        Ok(file)
    }

    /// Reads and checks a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        read_with(path.as_ref(), Self::from_bytes)
    }

    fn new(
        linked: Option<Loaded>,
        kind: OutputKind,
        names: Vec<String>,
        outputs: Vec<ModelFile>,
    ) -> Self {
        let (stored, joint, inputs) = Default::default();
        Self(Arc::new(Contents { linked, kind, names, outputs, stored, joint, inputs }))
    }

    /// The bytes of the file.
    pub fn bytes(&self) -> &[u8] {
        self.model().bytes()
    }

    /// The scorer.
    pub fn model(&self) -> Model<'_> {
        let linked = self.0.linked.as_ref();
        linked.map_or_else(|| self.0.outputs[0].model(), |loaded| *loaded.borrow_dependent())
    }

    /// What the outputs mean together.
    pub fn kind(&self) -> OutputKind {
        self.0.kind
    }

    /// Each output as an ordinary model. Of an unordered class, only the raw score has a meaning.
    pub fn outputs(&self) -> &[ModelFile] {
        &self.0.outputs
    }

    /// The output of a model that has only one.
    pub fn only(&self) -> Option<&ModelFile> {
        self.outputs().iter().exactly_one().ok()
    }

    /// One output as a model that stands alone, with the scores of that output's view.
    pub fn alone(&self, index: usize) -> Result<ModelFile> {
        let output = &self.outputs()[index];
        ensure!(
            self.kind() != OutputKind::Classes,
            "the probability of {:?} depends on the other classes, so it cannot stand alone",
            self.names()[index]
        );
        if self.kind() == OutputKind::Targets || self.is_stripped() {
            return Ok(output.clone());
        }
        // The record is of all the classes, and would mislead `evaluate` and a refit.
        let spec = Spec { training: None, ..output.spec().clone() };
        ModelFile::from_bytes(pack::pack(output.stored(), &spec)?)
    }

    /// Each output's name. A stripped file's targets are `y0`, `y1` and so on, and its classes are
    /// named by their numbers.
    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    /// The index of the output that a user names.
    pub fn find(&self, name: &str) -> Result<usize> {
        find_name(self.names(), name, "output")
    }

    /// The stored integers.
    pub fn stored(&self) -> &StoredJoint {
        self.0.stored.get_or_init(|| {
            let Stored { settings, grids, terms, curve } = self.0.outputs[0].stored().clone();
            let outputs = vec![StoredOutput { settings, terms, curve }];
            StoredJoint { kind: self.kind(), grids, outputs }
        })
    }

    /// The stored model in real numbers. Building it gives this file's scores again.
    pub fn joint(&self) -> &Joint {
        self.0.joint.get_or_init(|| {
            let specs = self.outputs().iter().map(|output| output.spec().clone());
            Joint { kind: self.kind(), ..Joint::targets(self.names(), specs) }
        })
    }

    /// The model to read rows with, as [`Joint::inputs`] gives it.
    pub fn inputs(&self) -> &Spec {
        match self.only() {
            Some(only) => only.spec(),
            None => self.0.inputs.get_or_init(|| self.joint().inputs()),
        }
    }

    /// The same for one `output`, if given. A class needs the features of all the others too.
    pub fn inputs_of(&self, output: Option<usize>) -> &Spec {
        let target = output.filter(|_| self.kind() == OutputKind::Targets);
        target.map_or_else(|| self.inputs(), |index| self.outputs()[index].spec())
    }

    /// The indices of the outputs whose scores depend on the row: all but the first ordered class.
    pub fn varying(&self) -> std::ops::Range<usize> {
        usize::from(self.kind() == OutputKind::OrderedClasses)..self.outputs().len()
    }

    /// Refuses an output that is not among those.
    pub(crate) fn check_varies(&self, output: usize) -> Result<()> {
        ensure!(output < self.outputs().len(), "the model has no output {output}");
        ensure!(
            self.varying().contains(&output),
            "every row is in the first class, `{}`, or a later one, so name a later class",
            self.names()[output]
        );
        Ok(())
    }

    /// The width of the file's table entries.
    pub fn precision(&self) -> Precision {
        self.0.outputs[0].precision()
    }

    /// Whether the file lacks names, claims and notes.
    pub fn is_stripped(&self) -> bool {
        self.0.outputs[0].is_stripped()
    }

    /// The same model without names, claims and notes, for a device.
    pub fn stripped(&self) -> Self {
        let stripped = || Self::from_bytes(pack::strip(&self.model())?);
        stripped().expect("dropping sections leaves a valid file")
    }
}

impl From<ModelFile> for JointFile {
    fn from(file: ModelFile) -> Self {
        let name = file.spec().output_name().to_owned();
        Self::new(None, OutputKind::Targets, vec![name], vec![file])
    }
}

impl From<&ModelFile> for JointFile {
    fn from(file: &ModelFile) -> Self {
        file.clone().into()
    }
}

impl From<&Self> for JointFile {
    fn from(file: &Self) -> Self {
        file.clone()
    }
}

impl std::fmt::Debug for JointFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.model().fmt(f)
    }
}

/// The length of [`JointFile::unproved`] once it is stripped, found without taking it apart.
pub(crate) fn stripped_length(joint: &Joint, precision: Precision) -> Result<usize> {
    Ok(pack::strip(&Model::load(&round_and_pack(joint, precision)?)?)?.len())
}

fn round_and_pack(joint: &Joint, precision: Precision) -> Result<Vec<u8>> {
    let rounded = quantise::quantise_joint(joint, precision)?;
    link_and_pack(joint, &rounded.iter().map(|output| &output.0).collect_vec())
}

fn link_and_pack(joint: &Joint, outputs: &[&Stored]) -> Result<Vec<u8>> {
    match outputs {
        [only] => pack::pack(only, &joint.outputs[0].spec),
        _ => pack::pack_joint(&link::join(joint.kind, outputs.iter().copied())?, joint),
    }
}

fn split(joint: &StoredJoint, model: &Model) -> Result<Vec<ModelFile>> {
    let notes = Notes::read_each(model.payload()?.sections, joint.outputs.len())?;
    let mut length = 0;
    let output = |(index, (output, notes))| {
        let stored = link::split(&joint.grids, output)?;
        unpack::check_sums(&stored)?;
        // All the grids describe the features, also those that this output does not read.
        let spec = unpack::spec(&stored, &joint.grids, model, notes?)?;
        let bytes = match model.feature_names().next() {
            Some(_) => pack::pack(&stored, &spec)?,
            None => pack::pack_with(&stored, |own| sections::pass_on(own, model, index))?,
        };
        // Each output gets a copy of the calibrators and names that they share.
        length += bytes.len() as u128;
        admit(Capacity::FileBytes, length).map_err(|error| error.within(unpack::APART))?;
        Ok(ModelFile::new(Loaded::load(bytes)?, stored, spec))
    };
    joint.outputs.iter().zip(notes).enumerate().map(output).collect()
}
