//! `monolattice inspect`.

use std::path::PathBuf;

use crate::file::ModelFile;
use crate::inspect::inspect;
use crate::{Result, io};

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
    if args.json { io::print_json(&inspection) } else { io::print(inspection.to_string()) }
}
