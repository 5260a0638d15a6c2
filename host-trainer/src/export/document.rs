//! The files that an export writes.

use std::path::{Path, PathBuf};

use serde::Serialize;

/// The start of every file whose name the user did not choose. Only such a file is replaced.
pub const MARKER: &str = "Written by monolattice export";

/// One file of an export.
#[derive(Clone, Debug, Serialize)]
pub struct Document {
    /// Where it goes.
    pub path: PathBuf,
    /// What it holds.
    #[serde(skip)]
    pub bytes: Vec<u8>,
    /// Whether its name follows from another's, so that the user may not know that it is written.
    #[serde(skip)]
    pub(super) is_implied: bool,
}

impl Document {
    pub(super) fn named(path: &Path, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.to_owned(), bytes: bytes.into(), is_implied: false }
    }

    pub(super) fn implied(self) -> Self {
        Self { is_implied: true, ..self }
    }
}
