//! Errors, warnings and JSON on their way to and from Python.

use std::ffi::CString;

use monolattice_trainer::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A Python exception that `?` can also make of the library's errors.
pub struct Exception(PyErr);

pub type Result<T> = std::result::Result<T, Exception>;

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        Self(match error {
            // From these three, Python picks the subclass, such as `FileNotFoundError`.
            Error::Io { path, source } => {
                let path = path.into_os_string();
                PyOSError::new_err((source.raw_os_error(), source.kind().to_string(), path))
            }
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            invalid => PyValueError::new_err(invalid.to_string()),
        })
    }
}

impl From<PyErr> for Exception {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}

pub fn invalid(cause: impl ToString) -> Exception {
    Error::Invalid(cause.to_string()).into()
}

/// Raises each as a `UserWarning`, at the line that called into the package.
pub fn warn(py: Python<'_>, warnings: &[String]) -> Result<()> {
    for warning in warnings {
        let message = CString::new(warning.replace('\0', "")).map_err(invalid)?;
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), &message, 2)?;
    }
    Ok(())
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    let value: serde_json::Value = serde_json::from_str(text).map_err(invalid)?;
    serde_path_to_error::deserialize(value).map_err(invalid)
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(invalid)
}
