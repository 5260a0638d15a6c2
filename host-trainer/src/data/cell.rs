//! What the text of one cell means.

use crate::wording::quote;

/// The ways to write a missing value, in any letter case.
const MISSING: [&str; 7] = ["", "na", "n/a", "#n/a", "nan", "null", "?"];

/// The mark between a number's whole part and its fraction. A file uses one throughout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Decimal {
    Point = b'.',
    Comma = b',',
}

impl Decimal {
    /// 1 for a cell with a decimal comma and -1 for one with a point. `1,234` may be a thousand,
    /// and so has no vote.
    pub fn comma_vote(cell: &[u8]) -> isize {
        let cell = cell.trim_ascii();
        let Some(at) = memchr::memchr2(b'.', b',', cell) else { return 0 };
        let (mark, vote) = if cell[at] == b',' { (Self::Comma, 1) } else { (Self::Point, -1) };
        let whole = cell[..at].strip_prefix(b"-").unwrap_or(&cell[..at]);
        let may_be_thousands =
            cell.len() - at == 4 && (1..=3).contains(&whole.len()) && whole[0] != b'0';
        if !may_be_thousands && mark.parse(cell).is_some() { vote } else { 0 }
    }

    /// The number in a cell, NaN if it is missing, or `None` if it holds anything else.
    pub fn number(self, cell: &[u8]) -> Option<f64> {
        self.parse(cell).or_else(|| self.untidy_number(cell))
    }

    #[cold]
    fn untidy_number(self, cell: &[u8]) -> Option<f64> {
        let cell = cell.trim_ascii();
        // Among text, `None` is an ordinary label.
        if is_missing(cell) || cell.eq_ignore_ascii_case(b"none") {
            return Some(f64::NAN);
        }
        let cell = trim(str::from_utf8(cell).ok()?);
        // Data sheets and some locales have a minus sign of their own.
        match cell.strip_prefix('−') {
            Some(size) => self.parse(format!("-{size}").as_bytes()),
            None => self.parse(cell.as_bytes()),
        }
    }

    #[inline]
    fn parse(self, cell: &[u8]) -> Option<f64> {
        match self {
            Self::Point => fast_float2::parse(cell).ok(),
            Self::Comma => parse_with_comma(cell),
        }
    }
}

fn parse_with_comma(cell: &[u8]) -> Option<f64> {
    let mut buffer = [0; 64];
    let swapped = buffer.get_mut(..cell.len())?;
    for (to, &from) in swapped.iter_mut().zip(cell) {
        *to = match from {
            b',' => b'.',
            b'.' => return None,
            other => other,
        };
    }
    fast_float2::parse(swapped).ok()
}

/// Whether a trimmed cell stands for a missing value.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Removes padding, and the quotes that are left when padding stood outside them.
pub(super) fn trim(cell: &str) -> &str {
    let is_padding = |letter: char| letter.is_whitespace() || letter == '\0';
    let cell = cell.trim_matches(is_padding);
    let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| !inner.contains('"')).map_or(cell, |inner| inner.trim_matches(is_padding))
}

/// Whether a person would read this as a number, though it has thousands marks or a currency.
pub(super) fn resembles_number(cell: &str) -> bool {
    let digits = cell.trim_matches(|letter| "$€£¥%+-−() \u{a0}".contains(letter));
    let is_mark = |letter| ".,' \u{a0}\u{202f}".contains(letter);
    let groups: Vec<&str> = digits.split(is_mark).collect();
    let all_digits = |group: &&str| !group.is_empty() && group.chars().all(char::is_numeric);
    let inner = groups.get(1..groups.len() - 1).unwrap_or_default();
    groups.iter().all(all_digits) && inner.iter().all(|group| group.len() == 3)
}

/// Says why a cell is not a number.
pub(super) fn not_a_number(cell: &[u8]) -> String {
    let cell = cell.trim_ascii();
    format!("{} is not a number{}", quote(cell), str::from_utf8(cell).map_or("", number_advice))
}

/// The end of a message about a cell that is not a number, if it resembles one.
pub(crate) fn number_advice(cell: &str) -> &'static str {
    if resembles_number(cell) {
        "; write numbers in plain digits, with no thousands separator or unit, and with one \
         decimal mark throughout the file"
    } else {
        ""
    }
}

/// Says that a cell is not text.
pub(super) fn not_utf8(cell: &[u8]) -> String {
    format!("{} is not UTF-8 text; save the file as CSV in UTF-8", quote(cell))
}
