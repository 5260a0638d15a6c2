//! `monolattice export`.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::export::{Options, export};
use crate::file::ModelFile;
use crate::{Error, Result, output};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  monolattice export pump.mlat --to c --name pump -o pump.c
  monolattice export pump.mlat --to c-array --scale volts=1000 -o pump_model.h")]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// The file to write, or - for standard output; a header goes beside a .c file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let exported = export(&ModelFile::read(&args.model)?, &args.options, &args.output)?;
    exported.write(&[&args.model])?;
    output::warn(&exported.warnings);
    report(&exported, args.json, &args.output)
}

/// Prints a summary: on standard output, unless the `written` file went there.
pub(super) fn report(
    summary: &(impl Serialize + Display),
    json: bool,
    written: &Path,
) -> Result<()> {
    match (written == Path::new("-"), json) {
        (false, true) => output::print_json(summary),
        (false, false) => output::print(summary.to_string()),
        (true, true) => {
            serde_json::to_writer(io::stderr(), summary).map_err(|e| Error::io("stderr")(e.into()))
        }
        (true, false) => write!(io::stderr(), "{summary}").map_err(Error::io("stderr")),
    }
}
