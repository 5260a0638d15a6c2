//! One feature's partial dependence, drawn over the distribution of its values.

use itertools::Itertools;

use super::chart::{Chart, Scale, shorten, widened};
use super::dependence::Dependence;
use super::spread::{Level, Spread};
use crate::Result;
use crate::model::Interval;
use crate::wording::brief;

pub(super) const WIDTH: f64 = 330.0;
pub(super) const HEIGHT: f64 = 210.0;
const TOP: f64 = 4.0;
const FLOOR: f64 = HEIGHT - 20.0;
const LEVEL_WIDTH: f64 = 42.0;
const MOST_LEVELS: usize = 16;
/// A curve has even steps, and also its knots. A merged model may have more than a plot can show.
const STEPS: usize = 24;
const MOST_KNOTS: usize = 96;
pub(super) const MOST_POINTS: usize = STEPS + 1 + MOST_KNOTS;

/// The mean scores along a feature's axis, and at its most common levels.
pub(super) struct Profile<'a> {
    pub spread: &'a Spread,
    pub curve: Vec<(f64, Vec<f64>)>,
    pub levels: Vec<(&'a Level, Vec<f64>)>,
}

/// Where the scores of a numeric feature go, once the axes and the data are drawn.
pub(super) struct CurveFrame {
    pub x: Scale,
    pub y: Scale,
}

impl CurveFrame {
    /// The place of a special or missing value, beside the curve.
    pub fn level_x(&self, place: usize) -> f64 {
        self.x.pixels[1] + LEVEL_WIDTH * (place as f64 + 0.7)
    }

    pub fn name_level(&self, chart: &mut Chart, place: usize, level: &Level) {
        chart.text("middle", (self.level_x(place), FLOOR - 3.0), percent(level.share));
        chart.text("middle", (self.level_x(place), FLOOR + 15.0), shorten(&level.label, 7));
    }
}

/// The same for a feature that has only levels, each on a line of its own.
pub(super) struct LevelFrame {
    pub x: Scale,
    left: f64,
    pitch: f64,
    largest_share: f64,
}

impl LevelFrame {
    /// Labels a line, and gives its height.
    pub fn name_level(&self, chart: &mut Chart, place: usize, level: &Level) -> f64 {
        let y = TOP + self.pitch * (place as f64 + 0.5);
        let class = if level.value.is_nan() { "end note" } else { "end name" };
        chart.text(class, (self.left, y + 3.5), shorten(&level.label, 19));
        y
    }

    pub fn draw_share(&self, chart: &mut Chart, y: f64, level: &Level) {
        let length = 44.0 * level.share / self.largest_share;
        chart.boxes("rows", [[(WIDTH - 48.0, y - 4.0), (WIDTH - 47.5 + length, y + 4.0)]]);
    }
}

impl<'a> Profile<'a> {
    pub fn new(dependence: &Dependence, feature: usize, spread: &'a Spread) -> Result<Self> {
        let mut grid = Vec::new();
        if let Some(scale) = spread.scale {
            let calibrators = dependence.subject.inputs().calibrators.iter();
            let knots =
                calibrators.filter(|each| each.feature == feature).flat_map(|each| &each.inputs);
            let shown =
                knots.copied().filter(|x| (scale.values.low..scale.values.high).contains(x));
            let shown = shown.sorted_by(f64::total_cmp).dedup().collect_vec();
            grid.extend(shown.iter().step_by(shown.len().div_ceil(MOST_KNOTS).max(1)));
            grid.extend((0..=STEPS).map(|step| scale.value(step as f64 / STEPS as f64)));
            grid.retain(|&x| spread.levels.iter().all(|level| level.value as f32 != x as f32));
            grid.sort_by(f64::total_cmp);
        }
        let room = if spread.scale.is_some() { 3 } else { MOST_LEVELS };
        let levels = spread.levels.iter().take(room);
        let values = grid.iter().copied().chain(levels.clone().map(|level| level.value));
        let mut means = dependence.all_means([feature], &values.map(|x| [x]).collect_vec())?;
        let levels = levels.zip(means.split_off(grid.len())).collect();
        Ok(Self { spread, curve: grid.into_iter().zip(means).collect(), levels })
    }

    /// The mean scores at each point and each level.
    pub fn means(&self) -> impl Iterator<Item = &Vec<f64>> {
        self.curve.iter().map(|point| &point.1).chain(self.levels.iter().map(|level| &level.1))
    }

    /// The mean scores that it reaches.
    pub fn range(&self) -> Interval {
        Interval::around(self.means().flatten().copied())
    }

    /// What a reader could otherwise get wrong.
    pub fn caveat(&self) -> Option<String> {
        let (shown, all) = (self.levels.len(), self.spread.levels.len());
        let root = self.spread.scale.is_some_and(|scale| scale.square_root);
        let notes = [
            root.then(|| "square-root axis".to_owned()),
            (shown < all).then(|| format!("the {shown} most common of {all} values")),
        ];
        notes.into_iter().flatten().reduce(|a, b| a + "; " + &b)
    }

    /// The score's axis spans at least `least_span`, so that a weak feature looks weak.
    pub fn draw(&self, mean: f64, least_span: f64, possible: Interval) -> Chart {
        let mut scores =
            widened(Interval::around([self.range().low, self.range().high, mean]), least_span);
        let shift = (possible.low - scores.low).max(0.0) + (possible.high - scores.high).min(0.0);
        scores = Interval {
            low: (scores.low + shift).max(possible.low),
            high: (scores.high + shift).min(possible.high),
        };
        let mut chart = Chart::new(WIDTH, HEIGHT);
        match self.spread.scale {
            Some(scale) => self.draw_curve(&mut chart, scale, scores, mean),
            None => self.draw_levels(&mut chart, scores, mean),
        }
        chart
    }

    pub fn frame_curve(&self, chart: &mut Chart, scale: Scale, scores: Interval) -> CurveFrame {
        let (left, right) = (46.0, WIDTH - 14.0 - LEVEL_WIDTH * self.levels.len() as f64);
        let (x, y) =
            (Scale { pixels: [left, right], ..scale }, Scale::linear(scores, [FLOOR - 36.0, 8.0]));
        chart.y_axis(y, 5, left, WIDTH - 14.0);
        chart.x_axis(x, 6, FLOOR, FLOOR);
        let bins = self.spread.bins(scale, 40);
        let counts = self.spread.counts(&bins);
        let tallest = counts.iter().copied().max().unwrap_or(1) as f64;
        let bars = bins.iter().zip(counts).filter(|&(_, count)| count > 0).map(|(bin, count)| {
            let height = (30.0 * count as f64 / tallest).max(1.0);
            [(x.at(bin.span.low) + 0.4, FLOOR), (x.at(bin.span.high) - 0.4, FLOOR - height)]
        });
        chart.boxes("rows", bars);
        chart.line("axis", [(left, FLOOR), (right, FLOOR)]);
        CurveFrame { x, y }
    }

    pub fn frame_levels(&self, chart: &mut Chart, scores: Interval) -> LevelFrame {
        let longest = self.levels.iter().map(|level| level.0.label.chars().count()).max();
        let left = 12.0 + 5.9 * longest.unwrap_or(0).clamp(4, 19) as f64;
        let x = Scale::linear(scores, [left + 6.0, WIDTH - 62.0]);
        chart.x_axis(x, 4, FLOOR, TOP);
        chart.text("start", (WIDTH - 42.0, FLOOR + 15.0), "rows");
        let pitch = (FLOOR - TOP) / self.levels.len() as f64;
        let largest_share = self.levels.first().map_or(1.0, |level| level.0.share);
        LevelFrame { x, left, pitch, largest_share }
    }

    fn draw_curve(&self, chart: &mut Chart, scale: Scale, scores: Interval, mean: f64) {
        let frame @ CurveFrame { x, y } = self.frame_curve(chart, scale, scores);
        chart.line("guide", [(x.pixels[0], y.at(mean)), (WIDTH - 14.0, y.at(mean))]);
        chart.line("curve", self.curve.iter().map(|(value, means)| (x.at(*value), y.at(means[0]))));
        for (place, (level, means)) in self.levels.iter().enumerate() {
            chart.dots("dot apart", [(frame.level_x(place), y.at(means[0]))]);
            chart.annotate(Some(tip(level, means[0])), None);
            frame.name_level(chart, place, level);
        }
    }

    fn draw_levels(&self, chart: &mut Chart, scores: Interval, mean: f64) {
        let frame @ LevelFrame { x, .. } = self.frame_levels(chart, scores);
        chart.line("guide", [(x.at(mean), TOP), (x.at(mean), FLOOR)]);
        let levels = self.levels.iter().map(|(level, means)| (*level, means[0]));
        for (place, (level, score)) in levels.sorted_by(|a, b| b.1.total_cmp(&a.1)).enumerate() {
            let y = frame.name_level(chart, place, level);
            chart.line("stem", [(x.at(mean), y), (x.at(score), y)]);
            chart.dots(if level.value.is_nan() { "dot apart" } else { "dot" }, [(x.at(score), y)]);
            chart.annotate(Some(tip(level, score)), None);
            frame.draw_share(chart, y, level);
            chart.annotate(Some(tip(level, score)), None);
        }
    }
}

fn tip(level: &Level, score: f64) -> String {
    format!("{}: mean score {}, {} of rows", level.label, brief(score), percent(level.share))
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
