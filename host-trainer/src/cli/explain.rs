//! `monolattice explain`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::bar::Bar;
use crate::Result;
use crate::data::Rows;
use crate::error::{ensure, invalid};
use crate::explain::{
    Line, Outputs, Rank, Reason, Reasons, Selection, Split, joint_with_reference, read_typical_row,
};
use crate::file::JointFile;
use crate::flags::OutputFlag;
use crate::io::{check_destination, csv_text, note, print_data, print_json, warn, write_file};
use crate::model::{OutputKind, Spec};
use crate::task::{Weighting, read_inputs};
use crate::train::Progress;
use crate::wording::shortest;

/// The rows whose results are held in memory at once.
const CHUNK_ROWS: usize = 2048;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  monolattice explain model.mlat rows.csv --background train.csv
  monolattice explain model.mlat train.csv --store-reference with-reasons.mlat
  monolattice explain with-reasons.mlat rows.csv --reasons 3 --rank lowering")]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// The rows to explain, as CSV
    #[arg(required_unless_present = "store_reference")]
    data: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlag,
    /// Explain every class of each row, and not only its likeliest
    #[arg(long, conflicts_with_all = ["for", "store_reference"])]
    all_classes: bool,
    /// Rows to compare with [default: the model's reference row if it has one, else DATA]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["reasons", "store_reference"])]
    background: Option<PathBuf>,
    /// Use a sample of the background [default: all of it, or 64 rows for a simplex model]
    #[arg(long, value_name = "N", conflicts_with_all = ["reasons", "store_reference"])]
    background_rows: Option<NonZeroUsize>,
    /// Print each row's top reasons instead, as the C library gives them
    #[arg(long, value_name = "N", conflicts_with = "store_reference")]
    reasons: Option<NonZeroUsize>,
    /// Which reasons come first
    #[arg(long, value_enum, default_value_t, requires = "reasons")]
    rank: Rank,
    /// Write a copy of the model that stores a reference row: the typical values of DATA
    #[arg(long, value_name = "MODEL", conflicts_with = "for")]
    store_reference: Option<PathBuf>,
    /// Set one value of that row, with NA for missing; repeat for others
    #[arg(long, value_name = "F=VALUE", requires = "store_reference", value_parser = assignment)]
    reference: Vec<(String, String)>,
    /// The column that weighs DATA for that row [default: the one that the model was trained with]
    #[arg(long, value_name = "COLUMN", requires_all = ["store_reference", "data"])]
    weight: Option<String>,
    /// Count DATA's rows equally for that row
    #[arg(long, requires = "store_reference", conflicts_with = "weight")]
    no_weight: bool,
    /// Print JSON instead of CSV
    #[arg(long, conflicts_with = "store_reference")]
    json: bool,
}

fn assignment(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').ok_or_else(|| invalid!("expected FEATURE=VALUE"))?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn run(args: Args) -> Result<()> {
    let inputs = args.data.iter().chain([&args.model]).map(PathBuf::as_path).collect_vec();
    args.store_reference.iter().try_for_each(|output| check_destination(output, &inputs))?;
    let file = JointFile::read(&args.model)?;
    if let Some(output) = &args.store_reference {
        return store_reference(&file, output, &args);
    }
    ensure!(
        !args.all_classes || file.kind() == OutputKind::Classes,
        "`--all-classes` applies only to a model of unordered classes, each with its own raw score"
    );
    let unnamed = if args.all_classes { Outputs::All } else { Outputs::Usual };
    let selection = Selection::new(&file, args.output.index(&file)?.map_or(unnamed, Outputs::One))?;
    let data = args.data.as_deref().ok_or_else(|| invalid!("there are no rows to explain"))?;
    let rows = read(data, selection.inputs())?;
    selection.description().iter().for_each(|words| note(format_args!("explained: {words}")));
    let printer = Printer { file: &file, selection: &selection, rows: &rows, bar: Bar::new() };
    match args.reasons {
        Some(count) => printer.reasons(count.get().min(rows.width), &args),
        None => printer.contributions(&args),
    }
}

fn store_reference(file: &JointFile, output: &Path, args: &Args) -> Result<()> {
    let (column, model) = (args.weight.as_deref(), Some(file.inputs()));
    let weighting = Weighting { column, is_off: args.no_weight, model };
    let read = args.data.as_ref().map(|path| read_typical_row(path, file.inputs(), weighting));
    let (typical, warnings) = read.transpose()?.unzip();
    warn(&warnings.unwrap_or_default());
    let inputs = args.data.iter().chain([&args.model]).map(PathBuf::as_path).collect_vec();
    write_file(output, joint_with_reference(file, typical, &args.reference)?.bytes(), &inputs)
}

fn read(path: &Path, spec: &Spec) -> Result<Rows> {
    let (rows, warnings) = read_inputs(path, spec)?;
    warn(&warnings);
    Ok(rows)
}

/// Prints a line for each row and output. If the outputs vary, each line starts with both.
struct Printer<'a> {
    file: &'a JointFile,
    selection: &'a Selection<'a>,
    rows: &'a Rows,
    bar: Bar,
}

impl Printer<'_> {
    /// The lines that `find` gives, a chunk of rows at a time, while the bar follows.
    fn chunks<T>(
        &self,
        find: impl Fn(&Rows) -> Result<Vec<Line<T>>>,
    ) -> impl Iterator<Item = Result<Vec<Line<T>>>> {
        let count = self.rows.len();
        (0..count).step_by(CHUNK_ROWS).map(move |start| {
            self.bar.update("explaining", start as f64 / count as f64);
            let mut lines =
                find(&self.rows.select(&(start..count).take(CHUNK_ROWS).collect_vec()))?;
            lines.iter_mut().for_each(|line| line.row += start);
            Ok(lines)
        })
    }

    fn is_labelled(&self) -> bool {
        self.selection.only().is_none()
    }

    fn print_csv<T: Sync>(
        &self,
        columns: String,
        find: impl Fn(&Rows) -> Result<Vec<Line<T>>>,
        cells: impl Fn(&T) -> String + Sync,
    ) -> Result<()> {
        let (is_labelled, names) = (self.is_labelled(), self.file.names());
        let line = |Line { row, output, found }: &Line<T>| match is_labelled {
            true => format!("{},{},{}\n", row + 1, csv_text(&names[*output]), cells(found)),
            false => cells(found) + "\n",
        };
        let mut text = format!("{}{columns}\n", if is_labelled { "row,output," } else { "" });
        for lines in self.chunks(find) {
            text.par_extend(lines?.par_iter().map(line));
            self.bar.hidden(|| print_data(std::mem::take(&mut text)))?;
        }
        Ok(())
    }

    fn contributions(self, args: &Args) -> Result<()> {
        let spec = self.selection.inputs();
        let given = args.background.as_deref().map(|path| self.bar.hidden(|| read(path, spec)));
        let limit = args.background_rows.map(NonZeroUsize::get);
        let background =
            self.selection.background(given.transpose()?.as_ref(), self.rows, limit)?;
        self.bar.update("preparing", 0.0);
        let explainer = self.selection.explainer(&background.rows)?;
        let find = |rows: &Rows| explainer.explain(rows);
        let names = spec.features.iter().map(|feature| &feature.name).collect_vec();
        if args.json {
            let lines: Vec<_> = self.chunks(find).flatten_ok().try_collect()?;
            let splits = || lines.iter().map(|line| &line.found);
            let mut all = json!({
                "background": background.description,
                "base": lines[0].found.base,
                "features": names,
                "contributions": splits().map(|split| &split.contributions).collect_vec(),
                "raw_scores": splits().map(|split| split.raw_score).collect_vec(),
            });
            if self.is_labelled() {
                all["base"] = splits().map(|split| split.base).collect();
                all["rows"] = lines.iter().map(|line| line.row + 1).collect();
                all["outputs"] =
                    lines.iter().map(|line| &*self.file.names()[line.output]).collect();
            }
            if let Some(words) = self.selection.description() {
                all["explained"] = words.into();
            }
            drop(self.bar);
            return print_json(&all);
        }
        self.bar.hidden(|| note(format_args!("background: {}", background.description)));
        let columns =
            format!("{},base,raw_score", names.iter().map(|name| csv_text(name)).join(","));
        self.print_csv(columns, find, |Split { base, contributions, raw_score }| {
            let (mut line, mut digits) = (String::new(), ryu::Buffer::new());
            for &value in contributions.iter().chain([base]) {
                line.extend([digits.format(value), ","]);
            }
            line + digits.format(*raw_score)
        })
    }

    fn reasons(self, count: usize, args: &Args) -> Result<()> {
        let features = &self.selection.inputs().features;
        let name = |reason: &Reason| &features[reason.feature].name;
        let find = |rows: &Rows| self.selection.reasons(rows, args.rank, count);
        if args.json {
            let reason = |it: &Reason| json!({"feature": name(it), "effect": shortest(it.effect)});
            let entry = |Line { row, output, found }: Line<Reasons>| {
                let reasons = found.reasons.iter().map(reason).collect_vec();
                let mut entry = json!({"score": shortest(found.score), "reasons": reasons});
                if self.is_labelled() {
                    entry["row"] = (row + 1).into();
                    entry["output"] = self.file.names()[output].as_str().into();
                }
                entry
            };
            let all: Vec<_> = self.chunks(find).flatten_ok().map_ok(entry).try_collect()?;
            drop(self.bar);
            return print_json(&all);
        }
        let columns = (1..=count).map(|place| format!("reason_{place},effect_{place}")).join(",");
        self.print_csv(format!("score,{columns}"), find, |Reasons { score, reasons }| {
            let cells =
                reasons.iter().map(|each| format!("{},{}", csv_text(name(each)), each.effect));
            format!("{},{}", shortest(*score), cells.pad_using(count, |_| ",".to_owned()).join(","))
        })
    }
}
