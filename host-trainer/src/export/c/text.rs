//! Turns names and numbers into C that can only mean what it should.

use std::collections::HashSet;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Result;
use crate::error::ensure;

/// The characters of an identifier that every C99 compiler tells apart.
const SIGNIFICANT: usize = 63;
const LONGEST_PREFIX: usize = 24;
const LONGEST_COMMENT: usize = 60;
const LINE_WIDTH: usize = 100;

/// Refuses a prefix that cannot start a program's own identifiers.
pub fn check_prefix(prefix: &str) -> Result<()> {
    ensure!(
        prefix.starts_with(|first: char| first.is_ascii_alphabetic())
            && prefix.chars().all(|each| each.is_ascii_alphanumeric() || each == '_')
            && prefix.len() <= LONGEST_PREFIX,
        "the name {prefix:?} cannot start C identifiers: use up to {LONGEST_PREFIX} ASCII letters, \
         digits and underscores, with a letter first"
    );
    Ok(())
}

/// A valid prefix that resembles a file's name.
pub fn prefix_like(stem: &str) -> String {
    let words = stem.split(|each: char| !each.is_ascii_alphanumeric());
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    let has_letter = words.peek().is_some_and(|word| word.starts_with(char::is_alphabetic));
    let mut prefix = (!has_letter).then_some("model").into_iter().chain(words).join("_");
    prefix.truncate(LONGEST_PREFIX);
    prefix
}

/// Hands out distinct upper-case identifiers under one prefix.
pub struct Constants {
    prefix: String,
    taken: HashSet<String>,
}

impl Constants {
    /// Every name has two or more words after the prefix, so only such names of the templates' can clash.
    const RESERVED: [&str; 4] = ["FEATURE_COUNT", "SCHEMA_LOW", "SCORE_EXPONENT", "SCORE_ONE"];

    pub fn new(prefix: &str) -> Self {
        let mut constants = Self { prefix: prefix.to_ascii_uppercase(), taken: HashSet::new() };
        constants.reserve(&Self::RESERVED);
        constants
    }

    /// Keeps these names for the templates.
    pub fn reserve(&mut self, names: &[&str]) {
        for name in names {
            self.taken.insert(self.fixed(name));
        }
    }

    /// A reserved name, under the prefix.
    pub fn fixed(&self, name: &str) -> String {
        format!("{}_{name}", self.prefix)
    }

    /// `PREFIX_GROUP_MEMBER`, with the member's index after it if that is taken.
    pub fn name(&mut self, group: &str, member: &str, index: usize) -> String {
        let mut stem = format!("{}_{}_{}", self.prefix, words(group), words(member));
        stem.truncate(SIGNIFICANT);
        let numbered = (index..).map(|number| {
            let suffix = format!("_{number}");
            stem[..stem.len().min(SIGNIFICANT - suffix.len())].to_owned() + &suffix
        });
        let mut candidates = [stem.clone()].into_iter().chain(numbered);
        candidates.find(|name| self.taken.insert(name.clone())).expect("the numbers never end")
    }
}

/// Text as upper-case ASCII words. Signs are spelt out, since they are all that tells `A+` from `A-`.
fn words(text: &str) -> String {
    let letters = text.nfkd().filter(|&each| !is_combining_mark(each)).collect_vec();
    let spelt = letters.iter().enumerate().map(|(at, &letter)| match letter {
        '<' => " LT ".into(),
        '>' => " GT ".into(),
        '=' => " EQ ".into(),
        '+' => " PLUS ".into(),
        '-' if at == 0 || at + 1 == letters.len() => " MINUS ".into(),
        _ if letter.is_ascii_alphanumeric() => letter.to_ascii_uppercase().to_string(),
        _ if letter.is_alphanumeric() => format!(" U{:04X} ", u32::from(letter)),
        _ => " ".into(),
    });
    let words = spelt.collect::<String>().split_whitespace().join("_");
    if words.is_empty() { "X".into() } else { words }
}

/// Text for a comment: plain ASCII with no way to end it, form a trigraph or splice a line.
pub fn quoted(text: &str) -> String {
    let mut previous = ' ';
    let shown = text.chars().take(LONGEST_COMMENT).map(|each| {
        let is_repeat = std::mem::replace(&mut previous, each) == each;
        let is_safe = match each {
            '*' | '\\' => false,
            '?' | '/' => !is_repeat,
            _ => each == ' ' || each.is_ascii_graphic(),
        };
        if is_safe { each.to_string() } else { format!("<U+{:04X}>", u32::from(each)) }
    });
    let shown: String = shown.collect();
    format!("\"{shown}\"{}", if text.chars().count() > LONGEST_COMMENT { "..." } else { "" })
}

/// A literal that gives this float, even if a compiler reads it as a double first.
pub fn float(value: f32) -> String {
    let shortest = format!("{value:?}");
    let is_safe = shortest.parse().is_ok_and(|double: f64| double as f32 == value);
    if is_safe { shortest + "f" } else { format!("{value:.8e}f") }
}

/// A literal for an integer. The least has none of its own type.
pub fn integer(value: i32) -> String {
    if value == i32::MIN { format!("({} - 1)", value + 1) } else { value.to_string() }
}

/// The body of an array, with each group of entries on lines of its own.
pub fn initialiser(groups: &[Vec<String>]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for group in groups {
        for (at, entry) in group.iter().enumerate() {
            match lines.last_mut() {
                Some(line) if at > 0 && line.len() + entry.len() + 3 <= LINE_WIDTH => {
                    line.extend([", ", entry]);
                }
                _ => lines.push(format!("    {entry}")),
            }
        }
    }
    lines.join(",\n")
}
