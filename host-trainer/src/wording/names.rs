//! Matching names and labels as people type them.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::Result;
use crate::error::invalid;

/// How many names or labels a message lists.
const LISTED: usize = 12;

/// What the labels share that the core's `category_code` takes for one, when none is exact.
pub fn label_key(label: &str) -> String {
    bare_label(label).to_ascii_lowercase()
}

/// What two spellings of one name share: letter case, Unicode form, the `#` that marks a header and
/// a final `.0` or `.` are gone.
pub fn fold(name: &str) -> String {
    let name = name.trim();
    let unmarked = name.strip_prefix('#').filter(|rest| !rest.is_empty());
    let name = bare_label(unmarked.map_or(name, str::trim_start));
    let name = name.strip_suffix('.').unwrap_or(name);
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        name.nfkc().flat_map(char::to_lowercase).collect()
    }
}

/// The core's [`monolattice::bare_label`] of a text, from which it only ever cuts ASCII.
pub fn bare_label(label: &str) -> &str {
    &label.trim_ascii()[..monolattice::bare_label(label.as_bytes()).len()]
}

/// The index of `wanted` among `names`: spelled exactly, or else in another letter case, or else
/// without its commas, which is how a list on the command line can hold it.
///
/// `kind` is what the error calls a name, such as `"column"`.
pub fn find_name(names: &[impl AsRef<str>], wanted: &str, kind: &str) -> Result<usize> {
    let names = || names.iter().map(AsRef::as_ref);
    let key = fold(wanted);
    let mut found: Vec<usize> = names().positions(|name| name == wanted).collect();
    if found.is_empty() {
        found = names().positions(|name| fold(name) == key).collect();
    }
    if found.is_empty() {
        let words = |name: &str| fold(&name.replace([',', ' '], ""));
        found =
            names().positions(|name| name.contains(',') && words(name) == words(wanted)).collect();
    }
    match found[..] {
        [index] => Ok(index),
        [first, second, ..] => {
            Err(invalid!("{kind}s {} and {} are both named `{wanted}`", first + 1, second + 1))
        }
        [] => {
            let has_part = |name: &&str| name.split(',').any(|part| fold(part) == key);
            if let Some(name) = names().find(has_part) {
                return Err(invalid!(
                    "no {kind} is named `{wanted}`; in a list, write `{name}` as `{}`",
                    name.replace(',', "")
                ));
            }
            let distance = |name: &str| strsim::damerau_levenshtein(&fold(name), &key);
            let nearest = names().min_by_key(|name| distance(name));
            Err(match nearest.filter(|name| distance(name) <= key.len() / 3) {
                Some(name) => invalid!("no {kind} is named `{wanted}`; did you mean `{name}`?"),
                None => invalid!("no {kind} is named `{wanted}`; there are {}", list(names())),
            })
        }
    }
}

/// The column of a target. Unlike most options, `target` takes no list, which the error says.
pub fn find_target(columns: &[impl AsRef<str>], wanted: &str) -> Result<usize> {
    let find = |name| find_name(columns, name, "column");
    find(wanted).map_err(|error| match wanted.split(',').all(|part| find(part).is_ok()) {
        true => invalid!("no column is named `{wanted}`; for several targets, repeat `--target`"),
        false => error,
    })
}

/// Reads `F` or `F:A`: a feature's name, and the index of the one output that it is meant for.
///
/// A text that names one of the `columns` is that column, even if it holds a colon.
pub fn feature_and_output<'a>(
    text: &'a str,
    columns: &[impl AsRef<str>],
    outputs: &[impl AsRef<str>],
) -> Result<(&'a str, Option<usize>)> {
    let column = |name: &str| find_name(columns, name, "column");
    let output = |name: &str| find_name(outputs, name, "output");
    let cuts = || text.match_indices(':').map(|(at, _)| (text[..at].trim(), text[at + 1..].trim()));
    let mut with_column = cuts().filter(|cut| column(cut.0).is_ok());
    let cut = (with_column.clone().find(|cut| output(cut.1).is_ok()))
        .or_else(|| with_column.next())
        .or_else(|| cuts().find(|cut| output(cut.1).is_ok()));
    match cut.filter(|_| column(text).is_err()) {
        Some((feature, name)) => {
            Ok((feature, Some(output(name).map_err(|error| error.within(format!("`{text}`")))?)))
        }
        None => Ok((text, None)),
    }
}

/// The first few names, each in backticks.
pub fn list<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = names.len().saturating_sub(LISTED);
    let shown = names.take(LISTED).map(|name| quote(name.as_bytes())).join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// A user's text for a message: in backticks, short, and with no control characters.
pub fn quote(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    let mut letters = text.chars().map(|letter| if letter.is_control() { '�' } else { letter });
    let shown: String = letters.by_ref().take(60).collect();
    format!("`{shown}{}`", if letters.next().is_some() { "…" } else { "" })
}

/// A name from a file, with nothing that a terminal would obey.
pub fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}
