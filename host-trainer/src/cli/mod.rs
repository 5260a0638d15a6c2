//! The command line: a thin layer over the library.

mod evaluate;
mod explain;
mod export;
mod import;
mod inspect;
mod merge;
mod report;
mod score;
mod train;
mod verify;

use std::ffi::OsString;

use clap::Parser;

#[derive(Parser)]
#[command(name = "monolattice", version, about)]
enum Command {
    Train(train::Args),
    Score(score::Args),
    Evaluate(evaluate::Args),
    Inspect(inspect::Args),
    Import(import::Args),
    Export(export::Args),
    Merge(merge::Args),
    Verify(verify::Args),
    Explain(explain::Args),
    Report(report::Args),
}

/// Runs the command with these arguments, the program's name first, and returns its exit code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let result = match Command::parse_from(arguments) {
        Command::Train(args) => train::run(args),
        Command::Score(args) => score::run(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Report(args) => report::run(args),
    };
    u8::from(result.inspect_err(|error| eprintln!("error: {error}")).is_err())
}
