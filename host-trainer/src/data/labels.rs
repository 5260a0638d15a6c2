//! Turns the distinct texts of a column into its categories.

use std::borrow::{Borrow, Cow};
use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::cell::is_mark;
use super::{Column, NO_LABEL, Values};
use crate::wording::{bare_label, fold, label_key, quote};

/// How many rows hold each label.
pub fn count(label_count: usize, codes: impl IntoIterator<Item = impl Borrow<u32>>) -> Vec<usize> {
    let mut counts = vec![0; label_count];
    for code in codes {
        if let Some(count) = counts.get_mut(*code.borrow() as usize) {
            *count += 1;
        }
    }
    counts
}

/// Numbers as the labels that a CSV file would hold, and each one's code.
pub(super) fn of_numbers(numbers: &[f64]) -> (Vec<String>, Vec<u32>) {
    let mut known = HashMap::default();
    let mut labels = Vec::new();
    let code = |number: &f64| {
        *known.entry(number.to_bits()).or_insert_with(|| {
            labels.push(of_number(*number));
            labels.len() as u32 - 1
        })
    };
    let codes = numbers.iter().map(code).collect();
    (labels, codes)
}

/// The shortest text of a number, which may have been an `f32`.
pub(super) fn of_number(number: f64) -> String {
    let is_short = number.fract() != 0.0 && f64::from(number as f32) == number;
    if is_short { (number as f32).to_string() } else { (number + 0.0).to_string() }
}

/// A target's column in which the marks that are no class are missing.
pub fn without_marks(column: &Column, is_class: impl Fn(&str) -> bool) -> Cow<'_, Column> {
    match &column.values {
        Values::Labels { labels, codes } if labels.iter().any(|label| is_mark(label)) => {
            let (values, _) = tidy(labels, codes.clone(), true, is_class);
            Cow::Owned(Column { name: column.name.clone(), values })
        }
        _ => Cow::Borrowed(column),
    }
}

/// Sorted labels without padding, unused entries, or the marks for missing values that are not kept.
///
/// Spellings that scoring takes for one label become the commonest of them, unless `keep_apart`.
/// No others merge, since a model would not find them again. Also returns two that merged, quoted.
pub(super) fn tidy(
    texts: &[String],
    mut codes: Vec<u32>,
    keep_apart: bool,
    keeps_mark: impl Fn(&str) -> bool,
) -> (Values, Option<[String; 2]>) {
    let counts = count(texts.len(), &codes);
    let trimmed = |index: usize| bare_label(&texts[index]);
    let used = || (0..texts.len()).filter(|&index| counts[index] > 0);
    // Among codes such as `DE` and `FR`, `NA` is one more.
    let is_code = |text: &str| text.len() == 2 && text.bytes().all(|b| b.is_ascii_uppercase());
    let are_codes = used().map(trimmed).all(|text| is_code(text) || is_mark(text));
    let is_label = |text: &str| {
        !is_mark(text) || (are_codes && is_code(text)) || (!text.is_empty() && keeps_mark(text))
    };
    let groups = used().into_group_map_by(|&index| label_key(&texts[index]));

    let mut chosen = vec![None; texts.len()];
    let mut merged = Vec::new();
    for group in groups.values().filter(|group| group.iter().any(|&at| is_label(trimmed(at)))) {
        let spellings = group.iter().map(|&index| (trimmed(index), counts[index]));
        let spellings = spellings.into_grouping_map().sum();
        let preference =
            |&(&text, &count): &(&&str, &usize)| (!is_label(text), Reverse(count), text.to_owned());
        let Some((&commonest, _)) = spellings.iter().min_by_key(preference) else { continue };
        let stay_apart = keep_apart && spellings.len() > 1;
        for &index in group {
            // Between `m` and `M` only an exact spelling decides, so these keep their padding too.
            chosen[index] = Some(if stay_apart { texts[index].as_str() } else { commonest });
            if !stay_apart && trimmed(index) != commonest {
                merged.push([trimmed(index), commonest]);
            }
        }
    }

    let labels: Vec<&str> = chosen.iter().flatten().copied().sorted_unstable().dedup().collect();
    let code_of = |text: &Option<&str>| Some(labels.binary_search(text.as_ref()?).ok()? as u32);
    let recoded: Vec<u32> = chosen.iter().map(|text| code_of(text).unwrap_or(NO_LABEL)).collect();
    for code in &mut codes {
        *code = recoded.get(*code as usize).copied().unwrap_or(NO_LABEL);
    }
    let labels = labels.into_iter().map(str::to_owned).collect();
    let example = merged.into_iter().min().map(|pair| pair.map(|text| quote(text.as_bytes())));
    (Values::Labels { labels, codes }, example)
}

/// A warning, if two labels look like spellings of one, and not just in ASCII case.
pub(super) fn look_alikes(labels: &[String]) -> Option<String> {
    let mut seen = HashMap::default();
    let mut unlike = labels.iter().unique_by(|label| label_key(label));
    let pair = unlike.find_map(|label| Some([seen.insert(fold(label), label)?, label]))?;
    let [first, second] = pair.map(|label| quote(label.as_bytes()));
    Some(format!(
        "spellings such as {first} and {second} stay apart; if they are one category, spell them alike"
    ))
}
