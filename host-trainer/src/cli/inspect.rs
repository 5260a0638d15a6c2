//! `monolattice inspect`.

use std::path::PathBuf;

use crate::export::inspect;
use crate::file::ModelFile;
use crate::{Result, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  monolattice inspect loans.mlat --tables")]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// Also show each calibrator's outputs and each lattice's vertices
    #[arg(long)]
    tables: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let inspection = inspect(&ModelFile::read(&args.model)?, args.tables)?;
    if args.json { output::print_json(&inspection) } else { output::print(inspection.to_string()) }
}
