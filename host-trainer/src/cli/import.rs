//! `monolattice import`.

use std::path::PathBuf;

use crate::file::{ModelFile, rounding_bound};
use crate::spec::{Precision, Spec};
use crate::{Result, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  monolattice import model.json -o model.mlat")]
pub struct Args {
    /// A model in the JSON form
    source: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.mlat")]
    output: PathBuf,
    /// The bits of each table entry [default: the JSON's own, or 32]
    #[arg(long)]
    precision: Option<Precision>,
}

pub fn run(args: Args) -> Result<()> {
    let within = |error: crate::Error| error.within(args.source.display());
    let mut spec = Spec::from_json(&output::read_text(&args.source)?).map_err(within)?;
    let repairs = spec.repair().map_err(within)?;
    let precision = args.precision.or(spec.precision).unwrap_or(Precision::Bits32);
    let file = ModelFile::build(&spec, precision).map_err(within)?;
    let bound = rounding_bound(&spec, precision)?;
    output::write_file(&args.output, file.bytes(), &[&args.source])?;
    output::warn(&repairs.iter().map(|repair| format!("repaired {repair}")).collect::<Vec<_>>());
    output::print(format!("Rounding moves a score by at most {:.2e}\n", bound.score))
}
