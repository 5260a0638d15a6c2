//! How the scores compare with what was observed.

use itertools::Itertools;
use serde::Serialize;

use super::chart::{Chart, Scale, widened};
use super::spread::quantile;
use crate::evaluate::Example;
use crate::spec::Link;
use crate::verify::{Interval, brief};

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

/// The two plots that suit a model's link. Each row counts once, whatever its weight.
pub(super) fn figures(link: Link, examples: &[Example]) -> [Figure; 2] {
    let pairs = examples.iter().map(|example| (example.score, example.target));
    let pairs = pairs.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    match link {
        Link::Logistic => [calibration(&pairs), separation(&pairs)],
        Link::Identity | Link::Exponential => [observed(&pairs), residuals(&pairs)],
    }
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

/// Groups of neighbouring scores, of about equal size.
fn groups(pairs: &[(f64, f64)]) -> impl Iterator<Item = &[(f64, f64)]> + Clone {
    let count = (pairs.len() / 15).clamp(2, 20);
    let ends = (0..=count).map(move |index| index * pairs.len() / count);
    // Equal scores stay together, as their order among themselves means nothing.
    let start_of =
        |end: usize| pairs.get(end).map_or(end, |at| pairs.partition_point(|p| p.0 < at.0));
    ends.map(start_of).dedup().tuple_windows().map(|(start, end)| &pairs[start..end])
}

fn means(group: &[(f64, f64)]) -> (f64, f64) {
    let (x, y) = group.iter().fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
    (x / group.len() as f64, y / group.len() as f64)
}

/// Wilson's 95% interval for a share of `count` rows.
fn confidence(share: f64, count: f64) -> [f64; 2] {
    let prior = 1.96f64.powi(2) / count;
    let half = (prior * share * (1.0 - share) + prior * prior / 4.0).sqrt();
    [-half, half].map(|side| (share + prior / 2.0 + side) / (1.0 + prior))
}

fn calibration(pairs: &[(f64, f64)]) -> Figure {
    let points = groups(pairs).map(|group| (means(group), group.len())).collect_vec();
    let reach = points.iter().flat_map(|&((x, y), rows)| [x, confidence(y, rows as f64)[1]]);
    let range = Interval { low: 0.0, high: (1.05 * Interval::around(reach).high).min(1.0) };
    let (mut chart, x, y) = frame(range, range, ["Mean score", "Share of positives"]);
    chart.line("guide", [(LEFT, FLOOR), (RIGHT, TOP)]);
    for ((score, share), rows) in points {
        chart.line("stem", confidence(share, rows as f64).map(|end| (x.at(score), y.at(end))));
        chart.dots("dot", [(x.at(score), y.at(share))]);
        let tip = format!("{rows} rows: mean score {}, observed {}", brief(score), brief(share));
        chart.annotate(Some(tip), None);
    }
    let caption = "Rows in groups of similar score, with 95% intervals. On the dashed line, scores \
                   are true probabilities.";
    Figure { title: "Calibration", caption, chart }
}

fn separation(pairs: &[(f64, f64)]) -> Figure {
    let positives: f64 = pairs.iter().map(|pair| pair.1).sum();
    let totals = [pairs.len() as f64 - positives, positives];
    let unit = Interval { low: 0.0, high: 1.0 };
    let (mut chart, x, y) = frame(unit, unit, ["Threshold", "Share that scores at least this"]);
    for (outcome, class) in [(0, "curve apart"), (1, "curve")] {
        let scores =
            pairs.iter().filter(|pair| pair.1.round() == f64::from(outcome)).map(|pair| pair.0);
        let (scores, total) = (scores.collect_vec(), totals[outcome as usize].max(1.0));
        let above = |limit: f64| (scores.len() - scores.partition_point(|&s| s < limit)) as f64;
        let thresholds = (0..=200).map(|step| f64::from(step) / 200.0);
        chart.line(class, thresholds.map(|limit| (x.at(limit), y.at(above(limit) / total))));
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

fn scatter(chart: &mut Chart, (x, y): (Scale, Scale), pairs: &[(f64, f64)]) {
    let shown = pairs.iter().step_by(pairs.len().div_ceil(MOST_POINTS));
    let class = if pairs.len() < 300 { "point few" } else { "point" };
    chart.dots(class, shown.map(|pair| (x.at(pair.0), y.at(pair.1))));
}

fn observed(pairs: &[(f64, f64)]) -> Figure {
    let range = bulk(pairs.iter().flat_map(|pair| [pair.0, pair.1]));
    let (mut chart, x, y) = frame(range, range, ["Score", "Observed"]);
    scatter(&mut chart, (x, y), pairs);
    chart.line("guide", [(LEFT, FLOOR), (RIGHT, TOP)]);
    let caption = "Each dot is a row, of at most 2,000. On the dashed line the score is right.";
    Figure { title: "Observed against score", caption, chart }
}

fn residuals(pairs: &[(f64, f64)]) -> Figure {
    let pairs = pairs.iter().map(|&(score, observed)| (score, observed - score)).collect_vec();
    let reach = bulk(pairs.iter().map(|pair| pair.1)).magnitude();
    let (scores, errors) =
        (bulk(pairs.iter().map(|pair| pair.0)), Interval::around([-reach, reach]));
    let (mut chart, x, y) = frame(scores, errors, ["Score", "Observed less score"]);
    scatter(&mut chart, (x, y), &pairs);
    chart.line("guide", [(LEFT, y.at(0.0)), (RIGHT, y.at(0.0))]);
    chart.line("curve apart", groups(&pairs).map(means).map(|mean| (x.at(mean.0), y.at(mean.1))));
    let caption = "The orange line is the mean error of rows with similar scores.";
    Figure { title: "Residuals", caption, chart }
}
