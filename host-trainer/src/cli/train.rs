//! `monolattice train`.

use std::path::{Path, PathBuf};

use super::bar::Bar;
use crate::data::{ReadOptions, Table, read_table};
use crate::error::ensure;
use crate::file::JointFile;
use crate::flags::ShapeFlags;
use crate::import::read_model;
use crate::train::{Options, train_joint};
use crate::{Result, io};

const EXAMPLES: &str = "\
Examples:
  monolattice train loans.csv --target default --increasing debt --decreasing income -o loans.mlat
  monolattice train loans.csv --config loans.toml --max-bytes 2048 -o small.mlat
  monolattice train gas.csv --target density --target enthalpy --max-error 0.1% -o gas.mlat";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A CSV file with a header; - is standard input
    data: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Rows that guide the choices and are not fitted, in place of a random split
    #[arg(long, value_name = "FILE")]
    validation: Option<PathBuf>,
    /// A TOML file of options; flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    shapes: ShapeFlags,
}

pub fn run(args: Args) -> Result<()> {
    let options = options(&args)?;
    let inputs =
        [Some(&args.data), args.validation.as_ref(), args.config.as_ref(), options.start.as_ref()];
    let inputs: Vec<&Path> = inputs.into_iter().flatten().map(PathBuf::as_path).collect();
    io::check_destination(&args.output, &inputs)?;
    let start = options.start.as_deref().map(read_model).transpose()?;
    let options = options.with_targets_of(start.as_ref());
    ensure!(
        !options.target.is_empty() || start.is_some(),
        "name the column to predict with --target"
    );

    let model = start.as_ref().map(JointFile::inputs);
    let mut columns = options.read_options_from(model);
    columns.optional.extend(after_labels(&options).cloned());
    let table = read(&args.data, &columns, &options)?;
    let validation = args.validation.as_ref().map(|path| {
        let alike = options.validation_read_options(&table, model);
        read(path, &ReadOptions { target: columns.target, ..alike }, &options)
    });
    let trained = train_joint(
        start.as_ref(),
        &table,
        validation.transpose()?.as_ref(),
        &options,
        &Bar::new(),
    )?;
    io::warn(&trained.summary.warnings());
    io::write_file(&args.output, trained.file.bytes(), &inputs)?;

    if args.output == Path::new("-") {
        Ok(())
    } else if args.json {
        io::print_json(&trained.summary)
    } else {
        let (model, data) = (args.output.display(), args.data.display());
        io::print(format!("{}\nNext: monolattice score {model} {data}\n", trained.summary))
    }
}

fn options(args: &Args) -> Result<Options> {
    let options = match &args.config {
        Some(path) => args.options.clone().with_config(args.shapes.clone(), path)?,
        None => args.options.clone().with_shapes(&args.shapes)?,
    };
    options.check()?;
    Ok(options)
}

/// The directions that follow an `F:A`. Each may be the rest of a label that a comma has cut, which
/// training can tell and the reader cannot.
fn after_labels(options: &Options) -> impl Iterator<Item = &String> {
    let lists = [&options.increasing, &options.decreasing].into_iter();
    lists.flat_map(|list| list.iter().skip_while(|text| !text.contains(':')))
}

fn read(path: &Path, read_options: &ReadOptions, options: &Options) -> Result<Table> {
    let (table, warnings) = options.with_threads(|| read_table(path, read_options))?;
    io::warn(&warnings);
    Ok(table)
}
