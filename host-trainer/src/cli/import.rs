//! `monolattice import`.

use std::path::PathBuf;

use super::export::report;
use crate::export::{ImportOptions, import};
use crate::{Result, output};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  monolattice import model.json -o model.mlat
  monolattice import ignition.csv --features rpm,load --decreasing load -o ignition.mlat")]
pub struct Args {
    /// A model in the JSON form, or a curve or grid in a .csv, .tsv or .txt file
    #[arg(value_name = "MODEL.json|TABLE.csv")]
    source: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.mlat")]
    output: PathBuf,
    #[command(flatten)]
    options: ImportOptions,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let imported = import(&args.source, &args.options)?;
    output::write_file(&args.output, imported.file.bytes(), &[&args.source])?;
    output::warn(&imported.warnings);
    report(&imported, args.json, &args.output)
}
