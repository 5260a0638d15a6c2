//! Writes a model in other forms.
//!
//! Source code comes from a `Layout`, which knows no language. Each language is a printer of it.
//!
//! ```text
//! c  table
//! convert  document  layout
//! codes  probes  scales  tolerance
//! ```

mod c;
mod codes;
mod convert;
mod document;
mod layout;
mod probes;
mod scales;
mod table;
mod tolerance;

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::file::JointFile;
use crate::wording::brief_limit;
use crate::{Error, Result, io};
pub use convert::{Conversion, Converted, ConvertedOutput};
pub use document::Document;
use document::MARKER;
use layout::{Extras, Layout};
pub use tolerance::Kept;

const MOST_TEST_ROWS: usize = 10_000;

/// What a model can be written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// The JSON form, which imports to the same scores
    Json,
    /// A curve, a map, or one row per vertex, as CSV
    Table,
    /// A whole model file, to keep what --integer or --precision made
    Mlat,
    /// A model file without names and notes, for a device
    Stripped,
    /// The stripped file as a C array, with enums for features and categories
    CArray,
    /// C89 source that scores rows without the library, and its header
    C,
    /// That source as an Arduino library, in a folder
    Arduino,
}

/// What to write.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "export")]
pub struct Options {
    /// The form to write
    #[arg(long, value_name = "FORMAT")]
    pub to: Format,
    /// The prefix of C identifiers [default: from the output's name]
    #[arg(long, value_name = "PREFIX")]
    pub name: Option<String>,
    /// Add PREFIX_self_test() to C source, with 16 known rows or this many
    #[arg(long, value_name = "ROWS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "16")]
    pub self_test: Option<usize>,
    /// Add PREFIX_slopes() to C source: the change of the score per unit of each feature
    #[arg(long)]
    pub slopes: bool,
    /// Add PREFIX_solve() to C source: the input at which the score reaches a wanted value
    #[arg(long)]
    pub solve: bool,
    /// Write the least C code, rather than the fastest
    #[arg(long)]
    pub small: bool,
    /// Move a table onto these breakpoints of a feature; repeat it for other features
    #[arg(long, value_name = "FEATURE=A,B,C")]
    pub breakpoints: Vec<String>,
    /// Changes to the model itself.
    #[command(flatten)]
    pub conversion: Conversion,
}

/// The result of [`export`], not yet written.
#[derive(Clone, Debug, Serialize)]
pub struct Export {
    /// The files, the main one first.
    pub files: Vec<Document>,
    /// What converting the model did, if it was converted.
    pub conversion: Option<Converted>,
    /// The most that whole numbers or other breakpoints make a table differ from the model.
    pub table_change: Option<f64>,
    /// What the form could not hold.
    pub warnings: Vec<String>,
    /// A folder that is made if need be.
    #[serde(skip)]
    folder: Option<PathBuf>,
}

/// A model in another form, as files at and beside `destination`.
pub fn export(file: impl Into<JointFile>, options: &Options, destination: &Path) -> Result<Export> {
    let Options { to, name, self_test, slopes, solve, small, breakpoints, conversion } = options;
    let is_source = matches!(to, Format::C | Format::Arduino);
    ensure!(is_source || self_test.is_none(), "a self-test goes only with `c` and `arduino`");
    ensure!(
        is_source || !(*slopes || *solve),
        "`slopes` and `solve` go only with `c` and `arduino`"
    );
    ensure!(is_source || !small, "`small` goes only with `c` and `arduino`");
    ensure!(
        self_test.is_none_or(|rows| (1..=MOST_TEST_ROWS).contains(&rows)),
        "a self-test has 1 to {MOST_TEST_ROWS} rows"
    );
    ensure!(*to == Format::Table || breakpoints.is_empty(), "breakpoints go only with `table`");
    let file = &file.into();
    let (converted, conversion) = conversion.apply_joint(file)?.unzip();
    let file = converted.as_ref().unwrap_or(file);
    let extras = Extras {
        test_rows: self_test.unwrap_or(0),
        has_slopes: *slopes,
        has_solve: *solve,
        is_small: *small,
    };
    let writer = || c::Writer::new(file, name.as_deref(), destination, extras);
    let layout = || Layout::new(file, extras);
    let single = |bytes: &[u8]| vec![Document::named(destination, bytes)];
    let mut warnings = conversion.iter().flat_map(|each| each.warnings.clone()).collect();
    let mut table_change = None;
    let files = match to {
        Format::Json => single(file.joint().to_json().as_bytes()),
        Format::Table => {
            let text;
            (text, table_change) = table::write(file, breakpoints, &mut warnings)?;
            single(text.as_bytes())
        }
        Format::Mlat => single(file.bytes()),
        Format::Stripped => single(file.stripped().bytes()),
        Format::CArray => writer()?.array(destination),
        Format::C => writer()?.source(&layout()?, destination)?,
        Format::Arduino => writer()?.arduino_library(&layout()?, destination)?,
    };
    let folder = (*to == Format::Arduino).then(|| destination.to_owned());
    Ok(Export { files, conversion, table_change, warnings, folder })
}

impl Export {
    /// Writes the files, once it is known that none replaces an input or a file of the user's own.
    pub fn write(&self, inputs: &[&Path]) -> Result<()> {
        for Document { path, .. } in self.files.iter().filter(|file| file.is_implied) {
            let is_ours = |old: Vec<u8>| memchr::memmem::find(&old, MARKER.as_bytes()).is_some();
            ensure!(
                !path.exists() || fs::read(path).map(is_ours).map_err(Error::io(path))?,
                "{}: this file would be replaced, but no export wrote it; move it or choose another name",
                path.display()
            );
        }
        for Document { path, .. } in self.files.iter().filter(|file| file.path != Path::new("-")) {
            if let Some(parent) = self.folder.as_ref().and(path.parent()) {
                fs::create_dir_all(parent).map_err(Error::io(parent))?;
            }
            io::check_destination(path, inputs)?;
        }
        self.files.iter().try_for_each(|file| io::write_file(&file.path, &file.bytes, inputs))
    }
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.conversion.iter().try_for_each(|conversion| conversion.fmt(f))?;
        if let Some(change) = self.table_change {
            writeln!(f, "The table differs from the model by at most {}.", brief_limit(change))?;
        }
        for Document { path, bytes, .. } in self.files.iter().filter(|f| f.path != Path::new("-")) {
            writeln!(f, "Wrote {} ({} bytes).", path.display(), bytes.len())?;
        }
        Ok(())
    }
}
