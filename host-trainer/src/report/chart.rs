//! The shapes of an SVG picture. The page's template writes them, and escapes their text.

use itertools::Itertools;
use serde::Serialize;

use crate::model::Interval;
use crate::wording::brief;

/// A picture, in the units of its view box.
#[derive(Debug, Serialize)]
pub(super) struct Chart {
    width: f64,
    height: f64,
    paths: Vec<Path>,
    texts: Vec<Text>,
}

#[derive(Debug, Serialize)]
struct Path {
    class: &'static str,
    data: String,
    fill: Option<String>,
    /// What its class draws it in, if that has no colour of its own.
    colour: Option<String>,
    /// Shown on hover.
    tip: Option<String>,
}

#[derive(Debug, Serialize)]
struct Text {
    class: &'static str,
    transform: String,
    text: String,
}

/// Maps values onto a stretch of the picture.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    pub values: Interval,
    pub pixels: [f64; 2],
    /// Spreads out the low end of a long-tailed feature.
    pub square_root: bool,
}

impl Scale {
    pub fn linear(values: Interval, pixels: [f64; 2]) -> Self {
        let values = if values.width() > 0.0 { values } else { widened(values, 0.0) };
        Self { values, pixels, square_root: false }
    }

    pub fn at(self, value: f64) -> f64 {
        let share = ((value - self.values.low) / self.values.width()).clamp(0.0, 1.0);
        self.across(if self.square_root { share.sqrt() } else { share })
    }

    /// The place that is `share` of the way along.
    pub fn across(self, share: f64) -> f64 {
        self.pixels[0] + share * (self.pixels[1] - self.pixels[0])
    }

    /// The value that is drawn `share` of the way along.
    pub fn value(self, share: f64) -> f64 {
        self.values.low + self.values.width() * if self.square_root { share * share } else { share }
    }

    /// Up to about `count` round values, each with its label.
    pub fn ticks(self, count: usize) -> Vec<(f64, String)> {
        let Interval { low, high } = self.values;
        let values: Vec<f64> = if self.square_root {
            let round = |share: f64| {
                let step = round_step((self.value(share) - low) / 2.0);
                (self.value(share) / step).floor() * step
            };
            let start = (low == 0.0).then_some(low);
            start.into_iter().chain([0.25, 0.6, 1.0].map(round)).dedup().collect()
        } else {
            let step = round_step((high - low) / count as f64);
            let multiples = (low / step - 1e-6).ceil() as i64..=(high / step + 1e-6).floor() as i64;
            multiples.map(|multiple| multiple as f64 * step).collect()
        };
        let thousands =
            values.iter().all(|value| value % 500.0 == 0.0) && self.values.magnitude() >= 1e4;
        let (unit, suffix) = match self.values.magnitude() {
            2e6..1e10 if values.iter().all(|value| value % 5e4 == 0.0) => (1e6, "M"),
            ..2e6 if thousands => (1e3, "k"),
            _ => (1.0, ""),
        };
        let label = |value: f64| match value / unit {
            0.0 => "0".to_owned(),
            scaled if (1e-4..1e9).contains(&scaled.abs()) => format!("{}{suffix}", scaled as f32),
            scaled => brief(scaled),
        };
        values.into_iter().map(|value| (value, label(value))).collect()
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = libm::exp10(libm::log10(least).floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|m| m * power)
        .find(|&step| step >= least)
        .unwrap_or(10.0 * power)
}

/// An interval about the same middle, with a margin, and at least this wide.
pub(super) fn widened(values: Interval, least_width: f64) -> Interval {
    let middle = values.low.midpoint(values.high);
    let width = (1.12 * values.width()).max(least_width);
    let half =
        if width > 1e-6 * middle.abs() { width / 2.0 } else { 0.5f64.max(middle.abs() / 10.0) };
    Interval { low: middle - half, high: middle + half }
}

impl Chart {
    pub fn new(width: f64, height: f64) -> Self {
        Self { width, height, paths: vec![], texts: vec![] }
    }

    pub fn line(&mut self, class: &'static str, points: impl IntoIterator<Item = (f64, f64)>) {
        let data =
            format!("M{}", points.into_iter().map(|(x, y)| format!("{x:.1} {y:.1}")).join("L"));
        self.paths.push(Path { class, data, fill: None, colour: None, tip: None });
    }

    /// Rectangles, each between two opposite corners.
    pub fn boxes(
        &mut self,
        class: &'static str,
        corners: impl IntoIterator<Item = [(f64, f64); 2]>,
    ) {
        let outline = |[(x0, y0), (x1, y1)]: [(f64, f64); 2]| {
            format!("M{x0:.1} {y0:.1}H{x1:.1}V{y1:.1}H{x0:.1}z")
        };
        let data = corners.into_iter().map(outline).collect();
        self.paths.push(Path { class, data, fill: None, colour: None, tip: None });
    }

    /// Dots, whose size is the stroke width of their class.
    pub fn dots(&mut self, class: &'static str, points: impl IntoIterator<Item = (f64, f64)>) {
        let data = points.into_iter().map(|(x, y)| format!("M{x:.1} {y:.1}h0")).collect();
        self.paths.push(Path { class, data, fill: None, colour: None, tip: None });
    }

    /// Gives the last shape a text to show on hover, and a colour of its own.
    pub fn annotate(&mut self, tip: Option<String>, fill: Option<String>) {
        if let Some(path) = self.paths.last_mut() {
            (path.tip, path.fill) = (tip, fill);
        }
    }

    /// The same for a shape of a class that takes its colour from the shape.
    pub fn paint(&mut self, tip: String, colour: &str) {
        if let Some(path) = self.paths.last_mut() {
            (path.tip, path.colour) = (Some(tip), Some(colour.to_owned()));
        }
    }

    pub fn text(&mut self, class: &'static str, place: (f64, f64), text: impl Into<String>) {
        self.turned_text(class, place, 0, text);
    }

    pub fn turned_text(
        &mut self,
        class: &'static str,
        (x, y): (f64, f64),
        degrees: i32,
        text: impl Into<String>,
    ) {
        let transform = format!("translate({x:.1} {y:.1})rotate({degrees})");
        self.texts.push(Text { class, transform, text: text.into() });
    }

    /// Labels along the bottom at height `y`, with grid lines up to `top`.
    pub fn x_axis(&mut self, scale: Scale, count: usize, y: f64, top: f64) {
        for (value, label) in scale.ticks(count) {
            self.line("grid", [(scale.at(value), y + 3.0), (scale.at(value), top)]);
            self.text("middle", (scale.at(value), y + 15.0), label);
        }
    }

    /// Labels down the side at `x`, with grid lines across to `right`.
    pub fn y_axis(&mut self, scale: Scale, count: usize, x: f64, right: f64) {
        for (value, label) in scale.ticks(count) {
            self.line("grid", [(x - 3.0, scale.at(value)), (right, scale.at(value))]);
            self.text("end", (x - 6.0, scale.at(value) + 3.5), label);
        }
    }
}

/// A label of at most this many characters.
pub(super) fn shorten(label: &str, most: usize) -> String {
    if label.chars().count() <= most {
        label.to_owned()
    } else {
        label.chars().take(most - 1).chain(['…']).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_distinct_at_any_size() {
        let labels = |low, high| {
            let ticks = Scale::linear(Interval { low, high }, [0.0, 1.0]).ticks(4);
            ticks.into_iter().map(|tick| tick.1).join(" ")
        };
        assert_eq!(labels(0.0, 0.31), "0 0.1 0.2 0.3");
        assert_eq!(labels(-5e3, 7e4), "0 20k 40k 60k");
        assert_eq!(labels(20001.0, 20003.0), "20001 20001.5 20002 20002.5 20003");
        assert_eq!(labels(0.0, 4e-9), "0 1e-9 2e-9 3e-9 4e-9");
        assert_eq!(labels(0.0, 0.0), "-0.5 0 0.5");
    }
}
