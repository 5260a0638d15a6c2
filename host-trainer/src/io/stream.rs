//! Results on standard output, and warnings on standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use crate::error::invalid;
use crate::{Error, Result};

/// Writes to standard output. Unlike `print!`, it does not panic when the reader has gone.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_ref()).and_then(|()| stdout.flush());
    written.map_err(Error::io("standard output"))
}

/// Writes a value to standard output as JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).map_err(|cause| invalid!("{cause}"))? + "\n")
}

/// Writes a line to standard error, if it will take it. Unlike `eprintln!`, it does not panic.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes warnings to standard error.
pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
}

/// Whether the reader of the output left early, as `head` does. That is no failure.
pub fn is_closed_pipe(error: &Error) -> bool {
    matches!(error, Error::Io { source, .. } if source.kind() == io::ErrorKind::BrokenPipe)
}

/// A user's text as one CSV cell, which a spreadsheet will not run as a formula.
pub fn csv_text(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && !text.parse().is_ok_and(f64::is_finite);
    let text = if is_formula { Cow::Owned(format!("'{text}")) } else { Cow::Borrowed(text) };
    if text.contains([',', ';', '"', '\t', '\r', '\n']) {
        Cow::Owned(format!("\"{}\"", text.replace('"', "\"\"")))
    } else {
        text
    }
}

/// Prints a summary as text or JSON: on standard output, unless the `written` file went there.
pub fn print_summary(
    summary: &(impl Serialize + Display),
    json: bool,
    written: &Path,
) -> Result<()> {
    match (written == Path::new("-"), json) {
        (false, true) => print_json(summary),
        (false, false) => print(summary.to_string()),
        (true, true) => {
            serde_json::to_writer(io::stderr(), summary).map_err(|e| Error::io("stderr")(e.into()))
        }
        (true, false) => write!(io::stderr(), "{summary}").map_err(Error::io("stderr")),
    }
}
