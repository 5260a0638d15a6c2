//! `monolattice score`.

use std::path::PathBuf;

use crate::file::JointFile;
use crate::flags::OutputFlag;
use crate::score::{Columns, write_csv};
use crate::{Result, io};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  monolattice score loans.mlat new.csv --keep id > scores.csv")]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// The rows, with a column for each feature; `-` is standard input
    data: PathBuf,
    /// Copy these columns, such as an ID, to the output
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    keep: Vec<String>,
    /// Add `raw_score`, or `raw_NAME` for each output: the sum before the output calibrator and the link
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    only: OutputFlag,
}

pub fn run(args: Args) -> Result<()> {
    let file = JointFile::read(&args.model)?;
    let keep: Vec<&str> = args.keep.iter().map(String::as_str).collect();
    let columns = Columns { keep: &keep, raw: args.raw, output: args.only.index(&file)? };
    io::warn(&write_csv(&file, &args.data, columns, io::print_data)?);
    Ok(())
}
