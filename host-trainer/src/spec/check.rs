//! Checks.

/// A violation no larger than float rounding, which was mended.
#[derive(Clone, Debug, PartialEq)]
pub struct Repair {
    /// Where it was.
    pub place: String,
    /// The largest change made there.
    pub amount: f64,
}
