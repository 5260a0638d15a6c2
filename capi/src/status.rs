//! The result codes, their text, and the errors that they stand for.

use core::ffi::c_char;

use mlat::{Capacity, Feature, LoadError, RowError, SolveError};

/// `MLAT_OK`, or one of the `MLAT_ERR_` codes. The numbers never change.
pub type mlat_status = i32;

pub(crate) type Outcome<T> = Result<T, mlat_status>;

/// Success.
pub const MLAT_OK: mlat_status = 0;
/// A pointer is NULL.
pub const MLAT_ERR_NULL: mlat_status = 1;
/// No model has been loaded into this `mlat_model`.
pub const MLAT_ERR_NOT_LOADED: mlat_status = 2;
/// `row_len` is not the model's number of features.
pub const MLAT_ERR_ROW_LEN: mlat_status = 3;
/// That many rows cannot fit in memory.
pub const MLAT_ERR_ROW_COUNT: mlat_status = 4;
/// Floats were given to an integer model, or integers to a float model.
pub const MLAT_ERR_INPUT_TYPE: mlat_status = 5;
/// An argument has none of the values that it may have.
pub const MLAT_ERR_ARGUMENT: mlat_status = 6;
/// The model has no such feature, category or output.
pub const MLAT_ERR_NOT_FOUND: mlat_status = 7;
/// The file leaves out what was asked for, as a stripped file does its names.
pub const MLAT_ERR_NOT_STORED: mlat_status = 8;
/// This build or this CPU lacks the back end.
pub const MLAT_ERR_BACKEND: mlat_status = 9;
/// One value was asked of a model of several outputs.
pub const MLAT_ERR_SEVERAL_OUTPUTS: mlat_status = 10;
/// `output_count` is not the model's number of outputs.
pub const MLAT_ERR_OUTPUT_COUNT: mlat_status = 11;
/// No value within the feature's knots reaches the wanted score.
pub const MLAT_ERR_OUT_OF_REACH: mlat_status = 12;
/// The feature is categorical or is not read, or the score is the probability of an unordered class.
pub const MLAT_ERR_NO_INVERSE: mlat_status = 13;
/// The bytes do not start as a model file does.
pub const MLAT_ERR_NOT_A_MODEL: mlat_status = 20;
/// The file's format is not one that this library reads.
pub const MLAT_ERR_VERSION: mlat_status = 21;
/// The file is cut short.
pub const MLAT_ERR_TRUNCATED: mlat_status = 22;
/// Bytes follow the file; `mlat_model_load_prefix` allows that.
pub const MLAT_ERR_TRAILING_BYTES: mlat_status = 23;
/// The file is damaged.
pub const MLAT_ERR_CHECKSUM: mlat_status = 24;
/// The checksum is right, but the contents break the format's rules.
pub const MLAT_ERR_MALFORMED: mlat_status = 25;
/// The file uses an extension of its format that only a newer library knows.
pub const MLAT_ERR_EXTENSION: mlat_status = 26;
/// The model has more features than this build takes.
pub const MLAT_ERR_TOO_MANY_FEATURES: mlat_status = 40;
/// The model has more calibrators than this build takes.
pub const MLAT_ERR_TOO_MANY_CALIBRATORS: mlat_status = 41;
/// The model has more knots or categories in one calibrator than this build takes.
pub const MLAT_ERR_TOO_MANY_KNOTS: mlat_status = 42;
/// The model has more axes in one lattice than this build takes.
pub const MLAT_ERR_TOO_MANY_AXES: mlat_status = 43;
/// The model has more vertices in one lattice than this build takes.
pub const MLAT_ERR_TOO_MANY_VERTICES: mlat_status = 44;
/// The model has more bytes than this build takes.
pub const MLAT_ERR_TOO_MANY_BYTES: mlat_status = 45;
/// The model needs the build feature `precision-16`.
pub const MLAT_ERR_NEEDS_PRECISION_16: mlat_status = 60;
/// The model needs the build feature `precision-32`.
pub const MLAT_ERR_NEEDS_PRECISION_32: mlat_status = 61;
/// The model needs the build feature `multilinear`.
pub const MLAT_ERR_NEEDS_MULTILINEAR: mlat_status = 62;
/// The model needs the build feature `simplex`.
pub const MLAT_ERR_NEEDS_SIMPLEX: mlat_status = 63;
/// The model needs the build feature `float-input`.
pub const MLAT_ERR_NEEDS_FLOAT_INPUT: mlat_status = 64;
/// The model needs the build feature `integer-input`.
pub const MLAT_ERR_NEEDS_INTEGER_INPUT: mlat_status = 65;
/// The model needs the build feature `links`.
pub const MLAT_ERR_NEEDS_LINKS: mlat_status = 66;
/// The model needs the build feature `output-calibrator`.
pub const MLAT_ERR_NEEDS_OUTPUT_CALIBRATOR: mlat_status = 67;
/// The model needs the build feature `outputs`.
pub const MLAT_ERR_NEEDS_OUTPUTS: mlat_status = 68;

/// What a status means, in English. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_status_text(status: mlat_status) -> *const c_char {
    let text = match status {
        MLAT_OK => c"success",
        MLAT_ERR_NULL => c"a pointer is NULL",
        MLAT_ERR_NOT_LOADED => c"no model is loaded",
        MLAT_ERR_ROW_LEN => c"the row's length is not the model's number of features",
        MLAT_ERR_ROW_COUNT => c"that many rows cannot fit in memory",
        MLAT_ERR_INPUT_TYPE => c"the model takes the other input type (floats or integers)",
        MLAT_ERR_ARGUMENT => c"an argument has none of the values that it may have",
        MLAT_ERR_NOT_FOUND => c"the model has no such feature, category or output",
        MLAT_ERR_NOT_STORED => {
            c"the model file lacks this: it was stripped, or trained without --reference"
        }
        MLAT_ERR_BACKEND => c"this build or CPU lacks the back end",
        MLAT_ERR_SEVERAL_OUTPUTS => {
            c"the model has several outputs: use mlat_model_score_outputs or mlat_model_output"
        }
        MLAT_ERR_OUTPUT_COUNT => c"the room for scores is not the model's number of outputs",
        MLAT_ERR_OUT_OF_REACH => c"no value within the feature's knots reaches the wanted score",
        MLAT_ERR_NO_INVERSE => {
            c"there is no inverse for a categorical or unread feature, or for an unordered class"
        }
        MLAT_ERR_NOT_A_MODEL => c"not a monolattice model file",
        MLAT_ERR_VERSION => c"the model's format version is not one that this library reads",
        MLAT_ERR_TRUNCATED => c"the model is cut short",
        MLAT_ERR_TRAILING_BYTES => c"bytes follow the model; mlat_model_load_prefix allows that",
        MLAT_ERR_CHECKSUM => c"the model is damaged: its checksum does not match",
        MLAT_ERR_MALFORMED => c"the model breaks the rules of the format",
        MLAT_ERR_EXTENSION => {
            c"the model needs a newer library: it uses an extension of the format"
        }
        MLAT_ERR_TOO_MANY_FEATURES => c"the model has more features than this build takes",
        MLAT_ERR_TOO_MANY_CALIBRATORS => c"the model has more calibrators than this build takes",
        MLAT_ERR_TOO_MANY_KNOTS => {
            c"the model has more knots or categories in one calibrator than this build takes"
        }
        MLAT_ERR_TOO_MANY_AXES => c"the model has more axes in one lattice than this build takes",
        MLAT_ERR_TOO_MANY_VERTICES => {
            c"the model has more vertices in one lattice than this build takes"
        }
        MLAT_ERR_TOO_MANY_BYTES => c"the model has more bytes than this build takes",
        MLAT_ERR_NEEDS_PRECISION_16 => c"the model needs the build feature precision-16",
        MLAT_ERR_NEEDS_PRECISION_32 => c"the model needs the build feature precision-32",
        MLAT_ERR_NEEDS_MULTILINEAR => c"the model needs the build feature multilinear",
        MLAT_ERR_NEEDS_SIMPLEX => c"the model needs the build feature simplex",
        MLAT_ERR_NEEDS_FLOAT_INPUT => c"the model needs the build feature float-input",
        MLAT_ERR_NEEDS_INTEGER_INPUT => c"the model needs the build feature integer-input",
        MLAT_ERR_NEEDS_LINKS => c"the model needs the build feature links",
        MLAT_ERR_NEEDS_OUTPUT_CALIBRATOR => c"the model needs the build feature output-calibrator",
        MLAT_ERR_NEEDS_OUTPUTS => c"the model needs the build feature outputs",
        _ => c"unknown status",
    };
    text.as_ptr()
}

#[inline(always)]
pub(crate) fn of_row_error(error: RowError) -> mlat_status {
    match error {
        RowError::Length { .. } => MLAT_ERR_ROW_LEN,
        RowError::InputType => MLAT_ERR_INPUT_TYPE,
        RowError::NoReference => MLAT_ERR_NOT_STORED,
        RowError::SeveralOutputs => MLAT_ERR_SEVERAL_OUTPUTS,
        RowError::OutputCount { .. } => MLAT_ERR_OUTPUT_COUNT,
        _ => MLAT_ERR_ARGUMENT,
    }
}

pub(crate) fn of_solve_error(error: SolveError) -> mlat_status {
    match error {
        SolveError::Row(error) => of_row_error(error),
        SolveError::OutOfReach => MLAT_ERR_OUT_OF_REACH,
        SolveError::NoSuchFeature => MLAT_ERR_NOT_FOUND,
        SolveError::WantedIsMissing => MLAT_ERR_ARGUMENT,
        _ => MLAT_ERR_NO_INVERSE,
    }
}

pub(crate) fn of_load_error(error: LoadError) -> mlat_status {
    match error {
        LoadError::NotAModel => MLAT_ERR_NOT_A_MODEL,
        LoadError::Version { .. } => MLAT_ERR_VERSION,
        LoadError::Truncated { .. } => MLAT_ERR_TRUNCATED,
        LoadError::TrailingBytes { .. } => MLAT_ERR_TRAILING_BYTES,
        LoadError::Checksum => MLAT_ERR_CHECKSUM,
        LoadError::Capacity { of, .. } => match of {
            Capacity::Features => MLAT_ERR_TOO_MANY_FEATURES,
            Capacity::Calibrators => MLAT_ERR_TOO_MANY_CALIBRATORS,
            Capacity::Knots => MLAT_ERR_TOO_MANY_KNOTS,
            Capacity::Axes => MLAT_ERR_TOO_MANY_AXES,
            Capacity::Vertices => MLAT_ERR_TOO_MANY_VERTICES,
            Capacity::FileBytes => MLAT_ERR_TOO_MANY_BYTES,
            _ => MLAT_ERR_MALFORMED,
        },
        LoadError::Unsupported(feature) => match feature {
            Feature::Precision16 => MLAT_ERR_NEEDS_PRECISION_16,
            Feature::Precision32 => MLAT_ERR_NEEDS_PRECISION_32,
            Feature::Multilinear => MLAT_ERR_NEEDS_MULTILINEAR,
            Feature::Simplex => MLAT_ERR_NEEDS_SIMPLEX,
            Feature::FloatInput => MLAT_ERR_NEEDS_FLOAT_INPUT,
            Feature::IntegerInput => MLAT_ERR_NEEDS_INTEGER_INPUT,
            Feature::Links => MLAT_ERR_NEEDS_LINKS,
            Feature::OutputCalibrator => MLAT_ERR_NEEDS_OUTPUT_CALIBRATOR,
            Feature::Outputs => MLAT_ERR_NEEDS_OUTPUTS,
            _ => MLAT_ERR_MALFORMED,
        },
        LoadError::Extensions { .. } if Feature::Outputs.is_built() => MLAT_ERR_EXTENSION,
        _ => MLAT_ERR_MALFORMED,
    }
}
