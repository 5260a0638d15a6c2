//! `monolattice inspect`.

use std::path::PathBuf;

use crate::file::JointFile;
use crate::flags::OutputFlag;
use crate::inspect::inspect_joint;
use crate::{Result, io};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  monolattice inspect loans.mlat --tables")]
pub struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    output: OutputFlag,
    /// Also show each calibrator's outputs and each lattice's vertices
    #[arg(long)]
    tables: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let file = JointFile::read(&args.model)?;
    let inspection = inspect_joint(&file, args.output.index(&file)?, args.tables)?;
    if args.json { io::print_json(&inspection) } else { io::print(inspection.to_string()) }
}
