//! Why a model or a row was refused.

use core::fmt;

/// Why [`Model::load`](crate::Model::load) refused some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadError {
    /// The bytes do not start as a model file does.
    NotAModel,
    /// The file's format is not one that this build reads.
    Version {
        /// The version of the file.
        found: u16,
        /// The newest version that this build reads.
        newest: u16,
    },
    /// The file ends early.
    Truncated {
        /// The length that the file needs.
        expected: usize,
        /// The length that was given.
        found: usize,
    },
    /// Bytes follow the file. [`Model::load_prefix`](crate::Model::load_prefix) allows that.
    TrailingBytes {
        /// The length of the file.
        expected: usize,
        /// The length that was given.
        found: usize,
    },
    /// The contents do not match their checksum.
    Checksum,
    /// The checksum is right, but a part breaks the format's rules.
    Malformed(Part),
    /// The model is larger than this build takes.
    Capacity {
        /// What there is too much of.
        of: Capacity,
        /// How much the model has.
        needed: usize,
    },
    /// The model needs a feature that this build left out.
    Unsupported(Feature),
    /// The file uses extensions of its version that only a newer library knows.
    Extensions {
        /// A bit for each.
        found: u16,
    },
}

/// A part of a model file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// The framing of the payload, or one of its settings.
    Payload,
    /// The knots or outputs of a calibrator.
    Calibrators,
    /// The axes or vertices of a term.
    Terms,
    /// The output calibrator.
    Output,
    /// The list of a model's outputs.
    Heads,
}

/// A size that [`limits`](crate::limits) bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capacity {
    /// Values in a row.
    Features,
    /// Stored calibrators.
    Calibrators,
    /// Knots or categories of a calibrator.
    Knots,
    /// Axes of a lattice.
    Axes,
    /// Vertices of a lattice.
    Vertices,
    /// Bytes of the file.
    FileBytes,
}

/// A Cargo feature that some models need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// `precision-16`
    Precision16,
    /// `precision-32`
    Precision32,
    /// `multilinear`
    Multilinear,
    /// `simplex`
    Simplex,
    /// `float-input`
    FloatInput,
    /// `integer-input`
    IntegerInput,
    /// `links`: the logistic and the exponential link.
    Links,
    /// `output-calibrator`
    OutputCalibrator,
    /// `outputs`: several targets, or classes.
    Outputs,
}

/// Why a model refused to score. Nothing was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RowError {
    /// The rows or outputs do not have the length that the model calls for.
    Length {
        /// The number of values that the model calls for.
        expected: usize,
        /// The number that was given.
        found: usize,
    },
    /// Floats were given to an integer model, or integers to a float model.
    InputType,
    /// Reasons were asked of a model without a reference row.
    NoReference,
    /// One value was asked of a model of several outputs.
    SeveralOutputs,
    /// The room for scores is not what the model's outputs call for.
    OutputCount {
        /// The number of scores that there are.
        expected: usize,
        /// The number that there is room for.
        found: usize,
    },
}

impl Capacity {
    /// The most that this build takes.
    pub const fn limit(self) -> usize {
        use crate::limits::*;
        match self {
            Self::Features => MAX_FEATURES,
            Self::Calibrators => MAX_CALIBRATORS,
            Self::Knots => MAX_KNOTS,
            Self::Axes => MAX_AXES,
            Self::Vertices => MAX_VERTICES,
            Self::FileBytes => MAX_FILE_BYTES,
        }
    }

    /// What is counted, in words.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Features => "features",
            Self::Calibrators => "calibrators",
            Self::Knots => "knots or categories in one calibrator",
            Self::Axes => "axes in one lattice",
            Self::Vertices => "vertices in one lattice",
            Self::FileBytes => "bytes",
        }
    }

    pub(crate) fn admit(self, needed: usize) -> Result<(), LoadError> {
        if needed <= self.limit() { Ok(()) } else { Err(LoadError::Capacity { of: self, needed }) }
    }
}

impl Feature {
    /// Whether this build has all that a payload's own fields can call for, and so need not check.
    pub(crate) const SUIT_EVERY_PAYLOAD: bool = Self::Precision16.is_built()
        && Self::Precision32.is_built()
        && Self::Multilinear.is_built()
        && Self::Simplex.is_built()
        && Self::FloatInput.is_built()
        && Self::IntegerInput.is_built()
        && Self::Links.is_built()
        && Self::OutputCalibrator.is_built();

    /// The name in `Cargo.toml`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Precision16 => "precision-16",
            Self::Precision32 => "precision-32",
            Self::Multilinear => "multilinear",
            Self::Simplex => "simplex",
            Self::FloatInput => "float-input",
            Self::IntegerInput => "integer-input",
            Self::Links => "links",
            Self::OutputCalibrator => "output-calibrator",
            Self::Outputs => "outputs",
        }
    }

    /// Whether this build has it.
    #[inline(always)]
    pub const fn is_built(self) -> bool {
        match self {
            Self::Precision16 => cfg!(feature = "precision-16"),
            Self::Precision32 => cfg!(feature = "precision-32"),
            Self::Multilinear => cfg!(feature = "multilinear"),
            Self::Simplex => cfg!(feature = "simplex"),
            Self::FloatInput => cfg!(feature = "float-input"),
            Self::IntegerInput => cfg!(feature = "integer-input"),
            Self::Links => cfg!(feature = "links"),
            Self::OutputCalibrator => cfg!(feature = "output-calibrator"),
            Self::Outputs => cfg!(feature = "outputs"),
        }
    }

    /// Whether a loaded model has this feature and not its alternative, which `is_stated` tells.
    /// If only one of the two is built, the answer is a constant, and the other's code is dropped.
    #[inline(always)]
    pub(crate) const fn rather_than(self, alternative: Self, is_stated: bool) -> bool {
        !alternative.is_built() || self.is_built() && is_stated
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NotAModel => f.write_str("not a monolattice model file"),
            Self::Version { found, newest } => {
                write!(
                    f,
                    "the model has format version {found}, but this build reads up to {newest}"
                )
            }
            Self::Extensions { found } => {
                write!(f, "the model needs a newer library: it uses format extensions {found:#06x}")
            }
            Self::Truncated { expected, found } => {
                write!(f, "the model is cut short: {found} of {expected} bytes")
            }
            Self::TrailingBytes { expected, found } => {
                write!(f, "the model ends after {expected} bytes, but {found} were given")
            }
            Self::Checksum => f.write_str("the model is damaged: its checksum does not match"),
            Self::Malformed(part) => {
                let part = match part {
                    Part::Payload => "payload",
                    Part::Calibrators => "calibrators",
                    Part::Terms => "terms",
                    Part::Output => "output calibrator",
                    Part::Heads => "list of outputs",
                };
                write!(f, "the model is malformed in its {part}")
            }
            Self::Capacity { of, needed } => {
                write!(
                    f,
                    "the model has {needed} {}, but this build takes {}",
                    of.name(),
                    of.limit()
                )
            }
            Self::Unsupported(feature) => {
                write!(f, "the model needs the build feature `{}`", feature.name())
            }
        }
    }
}

impl fmt::Display for RowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Length { expected, found } => {
                write!(f, "expected {expected} values, found {found}")
            }
            Self::InputType => {
                f.write_str("the model takes the other input type (floats or integers)")
            }
            Self::NoReference => f.write_str("the model stores no reference row for reasons"),
            Self::SeveralOutputs => f.write_str(
                "the model has several outputs: use `score_outputs`, or pick one with `output`",
            ),
            Self::OutputCount { expected, found } => {
                write!(f, "expected room for {expected} scores, found {found}")
            }
        }
    }
}

impl core::error::Error for LoadError {}
impl core::error::Error for RowError {}
