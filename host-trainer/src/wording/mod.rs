//! Numbers as people read them, and names as people type them.

mod names;

pub use names::{bare_label, feature_and_output, find_name};
pub(crate) use names::{find_target, fold, label_key, list, printable, quote};

/// A number to four significant digits, with an exponent only if it is very large or small.
pub(crate) fn brief(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e4 => rounded.to_string(),
        1e4..1e9 => format!("{value:.0}"),
        _ => format!("{rounded:e}"),
    }
}

/// An upper limit as [`brief`] writes it, but never rounded down.
pub(crate) fn brief_limit(limit: f64) -> String {
    let text = brief(limit);
    if text.parse().is_ok_and(|shown: f64| shown >= limit) { text } else { brief(limit * 1.0005) }
}

/// If a number is an `f32`, the one with the fewest digits that reads back to it. A whole number
/// that may be a count stays as it is.
pub(crate) fn shortest(value: impl Into<f64>) -> f64 {
    let value: f64 = value.into();
    let is_count = value.fract() == 0.0 && value.abs() <= f64::from(i32::MAX as f32);
    if is_count || f64::from(value as f32) != value {
        return value;
    }
    (value as f32).to_string().parse().unwrap_or(value)
}

/// A number with all its digits, and an exponent only if it would otherwise be long.
pub(crate) fn exact(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").to_owned()
}

/// A whole number with its thousands set apart.
pub(crate) fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A count with its noun, such as `1 row` or `2,000 rows`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}
