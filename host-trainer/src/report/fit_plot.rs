//! How the scores compare with what was observed.

use itertools::Itertools;
use serde::Serialize;

use super::chart::{Chart, Scale, widened};
use super::spread::quantile;
use crate::evaluate::{ClassEvaluation, Example};
use crate::model::{Interval, Link};
use crate::task::likeliest;
use crate::wording::brief;

const WIDTH: f64 = 510.0;
const HEIGHT: f64 = 290.0;
const LEFT: f64 = 66.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 10.0;
const FLOOR: f64 = HEIGHT - 40.0;
const MOST_POINTS: usize = 2000;

/// A chart with the words that go with it.
#[derive(Debug, Serialize)]
pub(super) struct Figure {
    title: &'static str,
    caption: &'static str,
    chart: Chart,
}

/// The two plots that suit a model's link.
pub(super) fn figures(link: Link, examples: &[Example]) -> [Figure; 2] {
    let rows = by_score(examples);
    match link {
        Link::Logistic => [calibration(&rows), separation(&rows)],
        Link::Identity | Link::Exponential => [observed(&rows), residuals(&rows)],
    }
}

/// Whether the probabilities of classes are true: of each row's likeliest, and of all.
pub(super) fn class_figures(evaluation: &ClassEvaluation) -> [Figure; 2] {
    let called = by_score(&evaluation.examples(likeliest));
    let likeliest = Figure {
        title: "Calibration of the likeliest class",
        caption: "Rows in groups of similar confidence, with 95% intervals. Below the dashed line, \
                  the model is too sure of itself.",
        chart: calibration_chart(
            groups(&called).map(Tally::of),
            ["Mean probability of the likeliest class", "Share that is right"],
        ),
    };
    let mut tenths = [Tally::default(); 10];
    for class in 0..evaluation.confusion.labels.len() {
        for example in evaluation.examples(|_| class) {
            tenths[((10.0 * example.score) as usize).min(9)].add(&example);
        }
    }
    let all = Figure {
        title: "Calibration of all classes",
        caption: "Every row counts once for each class, in the tenth that holds that class's \
                  probability. On the dashed line, the probabilities are true.",
        chart: calibration_chart(
            tenths.into_iter().filter(|tenth| tenth.rows > 0),
            ["Mean probability", "Share that is of the class"],
        ),
    };
    [likeliest, all]
}

fn by_score(examples: &[Example]) -> Vec<Example> {
    examples.iter().copied().sorted_by(|a, b| a.score.total_cmp(&b.score)).collect()
}

fn frame(x: Interval, y: Interval, [x_title, y_title]: [&str; 2]) -> (Chart, Scale, Scale) {
    let (x, y) = (Scale::linear(x, [LEFT, RIGHT]), Scale::linear(y, [FLOOR, TOP]));
    let mut chart = Chart::new(WIDTH, HEIGHT);
    chart.x_axis(x, 6, FLOOR, TOP);
    chart.y_axis(y, 6, LEFT, RIGHT);
    chart.text("middle title", (x.across(0.5), HEIGHT - 5.0), x_title);
    chart.turned_text("middle title", (12.0, y.across(0.5)), -90, y_title);
    (chart, x, y)
}

/// Groups of neighbouring scores, of about equally many rows.
fn groups(rows: &[Example]) -> impl Iterator<Item = &[Example]> + Clone {
    let count = (rows.len() / 15).clamp(2, 20);
    let ends = (0..=count).map(move |index| index * rows.len() / count);
    // Equal scores stay together, as their order among themselves means nothing.
    let start_of = |end: usize| {
        rows.get(end).map_or(end, |at| rows.partition_point(|row| row.score < at.score))
    };
    ends.map(start_of).dedup().tuple_windows().map(|(start, end)| &rows[start..end])
}

fn weighted_sum(rows: &[Example], value: impl Fn(&Example) -> f64) -> f64 {
    rows.iter().map(|row| row.weight * value(row)).sum()
}

/// The weighted sums of a group of examples.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    rows: usize,
    weight: f64,
    squared_weight: f64,
    score: f64,
    target: f64,
}

impl Tally {
    pub fn of(group: &[Example]) -> Self {
        let mut tally = Self::default();
        group.iter().for_each(|example| tally.add(example));
        tally
    }

    fn add(&mut self, &Example { score, target, weight, .. }: &Example) {
        self.rows += 1;
        self.weight += weight;
        self.squared_weight += weight * weight;
        self.score += weight * score;
        self.target += weight * target;
    }

    /// The mean score and the mean target.
    pub fn means(self) -> (f64, f64) {
        (self.score / self.weight, self.target / self.weight)
    }

    /// The number of equal rows that would give a mean as precise: Kish's effective sample size.
    fn effective_count(self) -> f64 {
        self.weight.powi(2) / self.squared_weight
    }
}

/// Wilson's 95% interval for a share of `count` rows.
fn confidence(share: f64, count: f64) -> [f64; 2] {
    let prior = 1.96f64.powi(2) / count;
    let half = (prior * share * (1.0 - share) + prior * prior / 4.0).sqrt();
    [-half, half].map(|side| (share + prior / 2.0 + side) / (1.0 + prior))
}

fn calibration(rows: &[Example]) -> Figure {
    let chart =
        calibration_chart(groups(rows).map(Tally::of), ["Mean score", "Share of positives"]);
    let caption = "Rows in groups of similar score, with 95% intervals. On the dashed line, scores \
                   are true probabilities.";
    Figure { title: "Calibration", caption, chart }
}

fn calibration_chart(groups: impl Iterator<Item = Tally>, titles: [&str; 2]) -> Chart {
    let point = |group: Tally| {
        let (score, share) = group.means();
        (score, share, confidence(share, group.effective_count()), group.rows)
    };
    let points = groups.map(point).collect_vec();
    let reach = points.iter().flat_map(|&(score, _, [_, high], _)| [score, high]);
    let range = Interval { low: 0.0, high: (1.05 * Interval::around(reach).high).min(1.0) };
    let (mut chart, x, y) = frame(range, range, titles);
    chart.line("guide", [(LEFT, FLOOR), (RIGHT, TOP)]);
    for (score, share, interval, rows) in points {
        chart.line("stem", interval.map(|end| (x.at(score), y.at(end))));
        chart.dots("dot", [(x.at(score), y.at(share))]);
        let tip = format!("{rows} rows: mean score {}, observed {}", brief(score), brief(share));
        chart.annotate(Some(tip), None);
    }
    chart
}

fn separation(rows: &[Example]) -> Figure {
    const STEPS: u32 = 200;
    let unit = Interval { low: 0.0, high: 1.0 };
    let (mut chart, x, y) = frame(unit, unit, ["Threshold", "Share that scores at least this"]);
    for (outcome, class) in [(0.0, "curve apart"), (1.0, "curve")] {
        let mass = |rows| weighted_sum(rows, |row| 1.0 - (row.target - outcome).abs());
        let total = mass(rows).max(f64::MIN_POSITIVE);
        let (mut above, mut rest) = (mass(rows), rows);
        let point = |step| {
            let limit = f64::from(step) / f64::from(STEPS);
            let below;
            (below, rest) = rest.split_at(rest.partition_point(|row| row.score < limit));
            above -= mass(below);
            (x.at(limit), y.at(above / total))
        };
        chart.line(class, (0..=STEPS).map(point));
    }
    let caption = "For each threshold, the share of positives (blue) and of negatives (orange) that \
                   would pass it.";
    Figure { title: "Thresholds", caption, chart }
}

/// Nearly all of the values, so that a stray one cannot squash the plot.
fn bulk(values: impl Iterator<Item = f64>) -> Interval {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    widened(Interval::around([0.001, 0.999].map(|share| quantile(&sorted, share))), 0.0)
}

fn scatter(chart: &mut Chart, (x, y): (Scale, Scale), rows: &[Example]) {
    let shown = rows.iter().step_by(rows.len().div_ceil(MOST_POINTS));
    let class = if rows.len() < 300 { "point few" } else { "point" };
    chart.dots(class, shown.map(|row| (x.at(row.score), y.at(row.target))));
}

fn observed(rows: &[Example]) -> Figure {
    let range = bulk(rows.iter().flat_map(|row| [row.score, row.target]));
    let (mut chart, x, y) = frame(range, range, ["Score", "Observed"]);
    scatter(&mut chart, (x, y), rows);
    chart.line("guide", [(LEFT, FLOOR), (RIGHT, TOP)]);
    let caption = "Each dot is a row, of at most 2,000. On the dashed line the score is right.";
    Figure { title: "Observed against score", caption, chart }
}

fn residuals(rows: &[Example]) -> Figure {
    let rows =
        rows.iter().map(|&row| Example { target: row.target - row.score, ..row }).collect_vec();
    let reach = bulk(rows.iter().map(|row| row.target)).magnitude();
    let (scores, errors) =
        (bulk(rows.iter().map(|row| row.score)), Interval::around([-reach, reach]));
    let (mut chart, x, y) = frame(scores, errors, ["Score", "Observed less score"]);
    scatter(&mut chart, (x, y), &rows);
    chart.line("guide", [(LEFT, y.at(0.0)), (RIGHT, y.at(0.0))]);
    let means = groups(&rows).map(|group| Tally::of(group).means());
    chart.line("curve apart", means.map(|mean| (x.at(mean.0), y.at(mean.1))));
    let caption = "The orange line is the mean error of rows with similar scores.";
    Figure { title: "Residuals", caption, chart }
}
