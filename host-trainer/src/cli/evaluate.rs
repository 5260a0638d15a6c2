//! `monolattice evaluate`.

use std::path::PathBuf;

use crate::evaluate::{Evaluator, Options};
use crate::file::JointFile;
use crate::flags::OutputFlag;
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
    output: OutputFlag,
    #[command(flatten)]
    options: Options,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let file = JointFile::read(&args.model)?;
    let evaluator = Evaluator::new(&file, args.output.index(&file)?, &args.options);
    let evaluation = evaluator.on_csv(&args.data)?;
    io::warn(&evaluation.warnings);
    if args.json { io::print_json(&evaluation) } else { io::print(evaluation.to_string()) }
}
