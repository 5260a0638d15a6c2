//! `monolattice report`.

use std::path::PathBuf;

use super::bar::Bar;
use crate::Result;
use crate::error::invalid;
use crate::evaluate::{self, Evaluator};
use crate::file::JointFile;
use crate::flags::OutputFlag;
use crate::io::{check_destination, warn, write_file};
use crate::model::OutputKind;
use crate::report::{ReportOptions, report_joint};
use crate::task::read_inputs;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:
  monolattice report model.mlat test.csv --pair age:education -o report.html")]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// A CSV file of rows, best ones that the model was not trained on
    data: PathBuf,
    /// The page to write
    #[arg(short, long, value_name = "HTML")]
    output: PathBuf,
    #[command(flatten)]
    only: OutputFlag,
    /// The pairs of features to map [default: the four that interact most]
    #[arg(long, value_name = "A:B", value_delimiter = ',', value_parser = pair)]
    pair: Vec<[String; 2]>,
    /// The heading of the page [default: the target]
    #[arg(long)]
    title: Option<String>,
    /// The rows have no targets, so leave out the fit
    #[arg(long, conflicts_with = "Options")]
    no_target: bool,
    #[command(flatten)]
    fit: evaluate::Options,
}

fn pair(text: &str) -> Result<[String; 2]> {
    let (a, b) = text.split_once(':').ok_or_else(|| invalid!("expected FEATURE:FEATURE"))?;
    Ok([a, b].map(String::from))
}

pub fn run(args: Args) -> Result<()> {
    let inputs = [args.model.as_path(), args.data.as_path()];
    check_destination(&args.output, &inputs)?;
    let file = JointFile::read(&args.model)?;
    let only = args.only.index(&file)?;
    let source = args.data.file_name().filter(|&name| name != "-");
    let source = source.map(|name| name.to_string_lossy().into_owned());
    let mut options =
        ReportOptions { pairs: args.pair, title: args.title, source, warnings: vec![] };
    let has_names =
        file.only().is_none() && file.kind() == OutputKind::Targets && !file.is_stripped();
    let knows_target =
        has_names || file.inputs().training.is_some() || args.fit != evaluate::Options::default();
    let page = if knows_target && !args.no_target {
        let evaluation = Evaluator::new(&file, only, &args.fit).on_csv(&args.data)?;
        warn(&evaluation.warnings);
        report_joint(&file, only, &evaluation.rows, Some(&evaluation), &options, &Bar::new())?
    } else {
        let rows;
        (rows, options.warnings) = read_inputs(&args.data, file.inputs_of(only))?;
        warn(&options.warnings);
        report_joint(&file, only, &rows, None, &options, &Bar::new())?
    };
    write_file(&args.output, page.as_bytes(), &inputs)
}
