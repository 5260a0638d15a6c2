//! `monolattice verify`.

use std::path::PathBuf;

use crate::Result;
use crate::error::ensure;
use crate::file::JointFile;
use crate::flags::{OutputFlag, ShapeFlags};
use crate::io::{print, print_json};
use crate::verify::{Claims, verify_joint};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  monolattice verify model.mlat
  monolattice verify model.mlat --decreasing debt --max-score 0.99
  monolattice verify states.mlat --increasing vibration:worn

The flags add claims to those that the model declares. It fails unless there are claims, and all
are proved.")]
pub struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    output: OutputFlag,
    /// The score never falls as these features rise; F:A is for output A alone
    #[arg(long, value_name = "F", value_delimiter = ',')]
    increasing: Vec<String>,
    /// The score never rises as these features rise
    #[arg(long, value_name = "F", value_delimiter = ',')]
    decreasing: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    shapes: ShapeFlags,
}

pub fn run(args: Args) -> Result<()> {
    let Args { model, output, increasing, decreasing, json, shapes } = args;
    let claims = Claims { increasing, decreasing, constraints: shapes.constraints()? };
    let file = JointFile::read(model)?;
    let verification = verify_joint(&file, output.index(&file)?, &claims)?;
    let findings = verification.findings();
    let printed = if json { print_json(&verification) } else { print(verification.to_string()) };
    // A reader that leaves early must not turn a failed proof into success.
    let open = findings.iter().filter(|each| !each.verdict.is_proved()).count();
    ensure!(
        !findings.is_empty(),
        "there is nothing to prove: verify the full file if this one is stripped, or state a claim \
         with a flag such as --increasing"
    );
    ensure!(open == 0, "not proved: {open} of {} claims", findings.len());
    printed
}
