//! `monolattice export`.

use std::path::PathBuf;

use crate::export::{Format, Options, export};
use crate::file::JointFile;
use crate::flags::OutputFlag;
use crate::{Result, io};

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
    #[command(flatten)]
    only: OutputFlag,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    if args.options.to == Format::Arduino {
        io::check_folder(&args.output)?;
    } else {
        io::check_destination(&args.output, &[&args.model])?;
    }
    let mut file = JointFile::read(&args.model)?;
    if let Some(index) = args.only.index(&file)? {
        file = file.alone(index)?.into();
    }
    let exported = export(file, &args.options, &args.output)?;
    exported.write(&[&args.model])?;
    io::warn(&exported.warnings);
    io::print_summary(&exported, args.json, &args.output)
}
