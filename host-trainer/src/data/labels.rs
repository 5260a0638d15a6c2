//! Turns the distinct texts of a column into its categories.

use std::borrow::Borrow;
use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::cell::{is_missing, trim};
use super::{NO_LABEL, Values};
use crate::wording::{fold, quote, without_zero_fraction};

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

/// Sorted labels without padding, marks for missing values or unused entries.
///
/// Spellings that differ only in letter case or a final stop become the commonest one, unless `keep_case`.
/// Either way they earn a warning.
pub(super) fn tidy(
    name: &str,
    texts: &[String],
    mut codes: Vec<u32>,
    keep_case: bool,
) -> (Values, Option<String>) {
    let counts = count(texts.len(), &codes);
    let compose = |text: &String| without_zero_fraction(trim(text)).nfc().collect();
    let composed: Vec<String> = texts.iter().map(compose).collect();
    let spellings = composed.iter().map(String::as_str).enumerate();
    // Among codes such as `DE` and `FR`, `NA` is one more.
    let is_code = |text: &str| text.len() == 2 && text.bytes().all(|b| b.is_ascii_uppercase());
    let are_codes = composed.iter().all(|text| is_code(text) || is_missing(text.as_bytes()));
    let is_label = |text: &str| !is_missing(text.as_bytes()) || (are_codes && is_code(text));
    let groups = spellings
        .filter(|&(index, text)| counts[index] > 0 && is_label(text))
        .into_group_map_by(|(_, text)| fold(text));

    let mut chosen = vec![None; texts.len()];
    let mut clashes = Vec::new();
    for group in groups.values() {
        let preference = |&&(index, text): &&(usize, _)| (Reverse(counts[index]), text);
        let Some(&(_, commonest)) = group.iter().min_by_key(preference) else { continue };
        for &(index, text) in group {
            chosen[index] = Some(if keep_case { text } else { commonest });
            if text != commonest {
                clashes.push((text, commonest));
            }
        }
    }
    let warning = clashes.into_iter().min().map(|(rare, common)| {
        let outcome = match keep_case {
            true => "stay apart, because the column is named as categorical",
            false => "are read as one; name the column as categorical to keep them apart",
        };
        let [rare, common] = [rare, common].map(|text| quote(text.as_bytes()));
        format!("column `{name}`: spellings such as {rare} and {common} {outcome}")
    });

    let labels: Vec<&str> = chosen.iter().flatten().copied().sorted_unstable().dedup().collect();
    let code_of = |text: &Option<&str>| Some(labels.binary_search(text.as_ref()?).ok()? as u32);
    let recoded: Vec<u32> = chosen.iter().map(|text| code_of(text).unwrap_or(NO_LABEL)).collect();
    for code in &mut codes {
        *code = recoded.get(*code as usize).copied().unwrap_or(NO_LABEL);
    }
    let labels = labels.into_iter().map(str::to_owned).collect();
    (Values::Labels { labels, codes }, warning)
}
