//! How the probabilities of all classes move with one feature, in one plot.

use itertools::Itertools;
use serde::Serialize;

use super::chart::{Chart, shorten};
use super::feature_plot::{CurveFrame, HEIGHT, Profile, WIDTH};
use super::heat_map::colour;
use super::spread::Level;
use super::subject::Subject;
use crate::model::{Interval, OutputKind};
use crate::wording::brief;

/// As many colours as can be told apart, also with colour blindness.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1b2430"];
const GREY: &str = "#c3cad3";
/// Among more classes than there are colours, so many get one in each plot.
const HIGHLIGHTED: usize = 5;

/// Unordered classes are lines. Ordered ones are stacked, so that the top of each band is the chance
/// of its class or a later one, which is what a direction is about.
pub(super) struct Classes<'a> {
    labels: &'a [String],
    is_ordered: bool,
}

/// One entry of a plot's key.
#[derive(Clone, Serialize)]
pub(super) struct Swatch {
    label: String,
    colour: String,
}

/// A class as one plot draws it.
struct Series {
    class: usize,
    colour: String,
}

impl<'a> Classes<'a> {
    pub fn of(subject: Subject<'a>) -> Option<Self> {
        let is_ordered = subject.file.kind() == OutputKind::OrderedClasses;
        subject.classes().map(|labels| Self { labels, is_ordered })
    }

    pub fn draw(&self, profile: &Profile) -> (Chart, Vec<Swatch>) {
        let reach = |class: usize| Interval::around(profile.means().map(|means| means[class]));
        let series = self.series(|class| reach(class).width());
        let high = if self.is_ordered { 1.0 } else { (1.06 * profile.range().high).min(1.0) };
        let (mut chart, chances) = (Chart::new(WIDTH, HEIGHT), Interval { low: 0.0, high });
        let Some(scale) = profile.spread.scale else {
            let frame = profile.frame_levels(&mut chart, chances);
            for (place, (level, means)) in profile.levels.iter().enumerate() {
                let y = frame.name_level(&mut chart, place, level);
                let at = |chance, aside| (frame.x.at(chance), y + 0.5 * aside);
                self.draw_level(&mut chart, &series, level, means, at);
                frame.draw_share(&mut chart, y, level);
            }
            return (chart, self.key(&series));
        };
        let frame @ CurveFrame { x, y } = profile.frame_curve(&mut chart, scale, chances);
        for Series { class, colour } in &series {
            let curve = profile.curve.iter();
            let line = curve.map(|(value, means)| (x.at(*value), y.at(self.height(*class, means))));
            if self.is_ordered {
                let floor = [x.pixels[1], x.pixels[0]].map(|end| (end, y.at(0.0)));
                chart.line("band", line.chain(floor));
            } else {
                chart.line(if colour == GREY { "class faint" } else { "class" }, line);
            }
            let [low, high] = [reach(*class).low, reach(*class).high].map(brief);
            chart.paint(format!("{}: from {low} to {high}", self.labels[*class]), colour);
        }
        for (place, (level, means)) in profile.levels.iter().enumerate() {
            let at = |chance, aside| (frame.level_x(place) + aside, y.at(chance));
            self.draw_level(&mut chart, &series, level, means, at);
            frame.name_level(&mut chart, place, level);
        }
        (chart, self.key(&series))
    }

    /// `at` places a chance, moved aside by so much.
    fn draw_level(
        &self,
        chart: &mut Chart,
        series: &[Series],
        level: &Level,
        means: &[f64],
        at: impl Fn(f64, f64) -> (f64, f64),
    ) {
        for (place, &Series { class, ref colour }) in series.iter().enumerate() {
            if self.is_ordered {
                chart.boxes("band", [[at(0.0, -9.0), at(self.height(class, means), 9.0)]]);
            } else {
                let style = if colour == GREY { "class faint mark" } else { "class mark" };
                // Staggered, so that equal chances do not hide each other.
                chart.dots(style, [at(means[class], 6.0 * (place % 3) as f64 - 6.0)]);
            }
            let tip = format!("{} at {}: {}", self.labels[class], level.label, brief(means[class]));
            chart.paint(tip, colour);
        }
    }

    fn height(&self, class: usize, means: &[f64]) -> f64 {
        if self.is_ordered { means[class..].iter().sum() } else { means[class] }
    }

    /// The classes in the order of drawing. If there are many, those that move least are grey.
    fn series(&self, movement: impl Fn(usize) -> f64) -> Vec<Series> {
        let classes = 0..self.labels.len();
        if self.is_ordered {
            let shade = |class| 0.12 + 0.88 * class as f64 / (self.labels.len() - 1) as f64;
            return classes.map(|class| Series { class, colour: colour(shade(class)) }).collect();
        }
        let mut ranked = classes.collect_vec();
        let mut others = Vec::new();
        if ranked.len() > COLOURS.len() {
            ranked.sort_by(|&a, &b| movement(b).total_cmp(&movement(a)));
            others = ranked.split_off(HIGHLIGHTED);
        }
        let all =
            others.into_iter().map(|class| (class, GREY)).chain(ranked.into_iter().zip(COLOURS));
        all.map(|(class, colour)| Series { class, colour: colour.to_owned() }).collect()
    }

    fn key(&self, series: &[Series]) -> Vec<Swatch> {
        let (grey, named): (Vec<_>, Vec<_>) = series.iter().partition(|each| each.colour == GREY);
        let swatch = |each: &Series| Swatch {
            label: shorten(&self.labels[each.class], 24),
            colour: each.colour.clone(),
        };
        let others = Swatch { label: format!("the other {}", grey.len()), colour: GREY.to_owned() };
        named.into_iter().map(swatch).chain((!grey.is_empty()).then_some(others)).collect()
    }
}
