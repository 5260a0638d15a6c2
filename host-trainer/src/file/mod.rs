//! Model files: from a [`Spec`] to its [`Stored`] integers, to bytes, and back.
//!
//! A file of several outputs is ordinary models, linked. Each is rounded as if it were alone, and
//! reading the file takes them apart again.

mod bound;
mod joint;
mod knots;
mod link;
mod pack;
mod quantise;
mod sections;
mod steps;
mod stored;
mod unpack;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use monolattice::limits::MAX_FILE_BYTES;
use monolattice::{LoadError, Model};

use crate::error::{ensure, invalid};
use crate::model::{Input, Joint, Precision, Spec};
use crate::wording::{counted, exact};
use crate::{Error, Result, io};
pub use bound::Bound;
pub(crate) use bound::Resolution;
pub use joint::JointFile;
pub(crate) use joint::stripped_length;
pub(crate) use knots::Domain;
use sections::Notes;
pub use stored::{Stored, StoredGrid, StoredJoint, StoredOutput, StoredTerm};

/// A valid model file of one output, in memory. Clones share it.
#[derive(Clone)]
pub struct ModelFile(Arc<Contents>);

struct Contents {
    loaded: Loaded,
    stored: Stored,
    spec: Spec,
}

self_cell::self_cell!(
    struct Loaded {
        owner: Vec<u8>,
        #[covariant]
        dependent: Model,
    }
);

impl Loaded {
    fn load(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self::try_new(bytes, |bytes| Model::load(bytes))?)
    }
}

impl ModelFile {
    /// Rounds a model to a file. Every order within the model's tables holds in the file too.
    ///
    /// This is for trying a model out. What users get comes from [`seal`](crate::seal::seal).
    pub fn unproved(spec: &Spec, precision: Precision) -> Result<Self> {
        let (stored, _) = quantise::quantise(spec, precision)?;
        Self::from_bytes(pack::pack(&stored, spec)?)
    }

    /// Checks the bytes of a file.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::from_loaded(Loaded::load(bytes)?)
    }

    /// Reads and checks a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        read_with(path.as_ref(), Self::from_bytes)
    }

    fn from_loaded(loaded: Loaded) -> Result<Self> {
        let model = loaded.borrow_dependent();
        ensure!(
            !pack::has_heads(model),
            "the model has {} in format version 2, but this needs an ordinary model of one; \
             `export --to mlat --for NAME` takes one out",
            counted(model.output_count(), "output")
        );
        let payload = model.payload()?;
        let stored = unpack::stored(&payload)?;
        let spec = unpack::spec(&stored, &stored.grids, model, Notes::read(payload.sections)?)?;
        Ok(Self::new(loaded, stored, spec))
    }

    fn new(loaded: Loaded, stored: Stored, spec: Spec) -> Self {
        Self(Arc::new(Contents { loaded, stored, spec }))
    }

    /// The bytes of the file.
    pub fn bytes(&self) -> &[u8] {
        self.0.loaded.borrow_owner()
    }

    /// The scorer.
    pub fn model(&self) -> Model<'_> {
        *self.0.loaded.borrow_dependent()
    }

    /// The stored integers.
    pub fn stored(&self) -> &Stored {
        &self.0.stored
    }

    /// The stored model in real numbers. Building it gives this file's scores again.
    ///
    /// A stripped file's features are named `x0`, `x1` and so on, and its categories by their codes.
    pub fn spec(&self) -> &Spec {
        &self.0.spec
    }

    /// The width of the file's table entries.
    pub fn precision(&self) -> Precision {
        self.0.stored.settings.precision.into()
    }

    /// The exact score of any row whose raw score is the stored one nearest to `raw`.
    pub fn finish(&self, raw: f64) -> f64 {
        let (model, units) = (self.model(), (raw / self.stored().raw_unit()).round() as i32);
        match self.spec().input {
            Input::Float => model.finish(units).into(),
            Input::Integer => f64::from(model.finish_int(units)) / self.score_scale(),
        }
    }

    /// The result of an integer model that stands for a score of 1.
    pub fn score_scale(&self) -> f64 {
        stored::score_scale(&self.stored().settings, self.spec().output.scale)
    }

    /// How an integer model's result gives its score, in words.
    pub(crate) fn score_rule(&self) -> Option<String> {
        (self.spec().input == Input::Integer).then(|| match self.spec().output.scale {
            Some(scale) => format!("the result / {}", exact(scale)),
            None => format!("the result x 2^{}", self.model().score_exponent()),
        })
    }

    /// Whether the file lacks names, claims and notes.
    pub fn is_stripped(&self) -> bool {
        self.model().feature_names().next().is_none()
    }

    /// The same model without names, claims and notes, for a device.
    pub fn stripped(&self) -> Self {
        let stripped = || Self::from_bytes(pack::strip(&self.model())?);
        stripped().expect("dropping sections leaves a valid file")
    }
}

impl std::fmt::Debug for ModelFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.model().fmt(f)
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        invalid!("{error}")
    }
}

/// How far the scores of [`ModelFile::unproved`] can lie from those of `spec`, for any row.
pub fn rounding_bound(spec: &Spec, precision: Precision) -> Result<Bound> {
    Ok(quantise::quantise(spec, precision)?.1)
}

/// The same for each output of [`JointFile::unproved`], taken as an ordinary model.
pub fn rounding_bounds(joint: &Joint, precision: Precision) -> Result<Vec<Bound>> {
    Ok(quantise::quantise_joint(joint, precision)?.into_iter().map(|output| output.1).collect())
}

fn read_with<T>(path: &Path, from_bytes: fn(Vec<u8>) -> Result<T>) -> Result<T> {
    let file = File::open(path).map_err(Error::io(path))?;
    let bytes = io::read_at_most(file, path, MAX_FILE_BYTES)?;
    from_bytes(bytes).map_err(|error| error.within(path.display()))
}
