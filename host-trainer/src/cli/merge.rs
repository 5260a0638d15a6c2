//! `monolattice merge`.

use std::path::PathBuf;

use itertools::Itertools;

use crate::Result;
use crate::file::JointFile;
use crate::io::{check_destination, print, print_json, warn, write_file};
use crate::merge::{MergeOptions, merge_joint};

#[derive(clap::Args)]
#[command(after_help = "Example:
  monolattice merge north.mlat south.mlat --weights 3,1 -o both.mlat")]
pub struct Args {
    /// The model files
    #[arg(required = true)]
    models: Vec<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    options: MergeOptions,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let inputs = args.models.iter().map(PathBuf::as_path).collect_vec();
    check_destination(&args.output, &inputs)?;
    let models: Vec<JointFile> = inputs.iter().map(JointFile::read).try_collect()?;
    let merged = merge_joint(&models.iter().collect_vec(), &args.options)?;
    write_file(&args.output, merged.file.bytes(), &inputs)?;
    warn(&merged.summary.warnings);
    match (args.output.as_os_str() == "-", args.json) {
        (true, _) => Ok(()),
        (false, true) => print_json(&merged.summary),
        (false, false) => print(merged.summary.to_string()),
    }
}
