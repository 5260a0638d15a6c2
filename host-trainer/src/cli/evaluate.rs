//! `monolattice evaluate`.

use std::path::PathBuf;

use crate::evaluate::{Options, evaluate_csv};
use crate::file::ModelFile;
use crate::{Result, io};

#[derive(clap::Args)]
#[group(skip)]
#[command(
    after_help = "Example:\n  monolattice evaluate loans.mlat last-month.csv --positive-share 0.1"
)]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// A CSV file with the model's features and the target; - is standard input
    data: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let evaluation = evaluate_csv(&ModelFile::read(&args.model)?, &args.data, &args.options)?;
    io::warn(&evaluation.warnings);
    if args.json {
        return io::print_json(&evaluation.metrics);
    }
    io::print(format!("{:#}", evaluation.metrics))
}
