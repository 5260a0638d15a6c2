//! Numbers for people to read.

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
