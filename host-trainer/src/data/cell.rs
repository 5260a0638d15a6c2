//! The text of one cell: its padding, and the marks for a missing value.

use crate::wording::quote;

/// The ways to write a missing value, in any letter case.
const MISSING: [&str; 7] = ["", "na", "n/a", "#n/a", "nan", "null", "?"];

/// Whether a trimmed cell stands for a missing value.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a label is one of the ways to write a missing value.
pub fn is_mark(label: &str) -> bool {
    is_missing(label.trim_ascii().as_bytes())
}

/// A name or a number without padding of any kind, nor the quotes that padding stood outside.
pub(super) fn trim(cell: &str) -> &str {
    let is_padding = |letter: char| letter.is_whitespace() || ['\0', '\u{feff}'].contains(&letter);
    let cell = cell.trim_matches(is_padding);
    inside_quotes(cell).map_or(cell, |inner| inner.trim_matches(is_padding))
}

/// The label in a file's cell. It loses only what C would not see or ignores: the zero bytes of a
/// field of fixed width, and ASCII white space.
pub(super) fn label_in(cell: &str) -> &str {
    let label = cell.trim_end_matches('\0').trim_ascii();
    // The parser leaves the quotes of a cell that starts with a space.
    inside_quotes(label).filter(|_| !cell.starts_with('"')).map_or(label, str::trim_ascii)
}

fn inside_quotes(cell: &str) -> Option<&str> {
    cell.strip_prefix('"')?.strip_suffix('"').filter(|inner| !inner.contains('"'))
}

/// Says that a cell is not text.
pub(super) fn not_utf8(cell: &[u8]) -> String {
    format!("{} is not UTF-8 text; save the file as CSV in UTF-8", quote(cell))
}
