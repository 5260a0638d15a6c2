//! The native module of the Python package: a thin layer over `monolattice-trainer`.
//!
//! Options and results cross as JSON, so that they are spelled in one place. `_native.pyi` has the
//! signatures as Python sees them.

mod convert;
mod frame;
mod importance;
mod model;
mod rows;
mod slopes;
mod train;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use monolattice_trainer::model::MAX_OUTPUTS;
    use monolattice_trainer::{cli, io, task, train, wording};
    use pyo3::prelude::*;

    use crate::convert::Result;
    #[pymodule_export]
    use crate::model::{ModelFile, merge};
    #[pymodule_export]
    use crate::train::{average, finish, fit, fit_partition, options, partition_totals};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("MOST_CATEGORIES", train::MOST_CATEGORIES)?;
        module.add("MOST_OUTPUTS", MAX_OUTPUTS)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| cli::main(arguments))
    }

    #[pyfunction]
    fn write_file(path: PathBuf, content: &[u8]) -> Result<()> {
        Ok(io::write_file(path, content, &[])?)
    }

    #[pyfunction]
    fn find_name(names: Vec<String>, wanted: &str, kind: &str) -> Result<usize> {
        Ok(wording::find_name(&names, wanted, kind)?)
    }

    #[pyfunction]
    fn bare_label(label: &str) -> &str {
        wording::bare_label(label)
    }

    #[pyfunction]
    fn evident_positive(labels: [String; 2]) -> Option<usize> {
        task::evident_positive(&labels)
    }
}
