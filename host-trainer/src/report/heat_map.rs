//! The joint partial dependence of two features.

use itertools::{Itertools, iproduct};

use super::chart::{Chart, Scale, shorten};
use super::dependence::Dependence;
use super::spread::{Bin, Spread};
use crate::Result;
use crate::model::{Interval, locate};
use crate::wording::brief;

const WIDTH: f64 = 510.0;
const PLOT_HEIGHT: f64 = 250.0;
const BINS: usize = 24;
pub(super) const MOST_CELLS: usize = BINS * BINS;
const MOST_LEVELS: usize = 16;
/// From light to dark, so that the order survives grey print and colour blindness.
const COLOURS: [[f64; 3]; 5] = [
    [247.0, 250.0, 232.0],
    [176.0, 222.0, 190.0],
    [76.0, 172.0, 190.0],
    [36.0, 104.0, 170.0],
    [20.0, 36.0, 96.0],
];

/// One of the two features, with its values in the data.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub feature: usize,
    pub name: &'a str,
    pub spread: &'a Spread,
    pub values: &'a [f64],
}

/// A row or column of the map.
struct Band {
    value: f64,
    /// The values of the rows that it holds.
    span: Interval,
    /// Its edges, from 0 to 1.
    edges: [f64; 2],
    label: String,
}

impl Side<'_> {
    fn bands(self, dependence: &Dependence) -> Result<Vec<Band>> {
        if let Some(scale) = self.spread.scale {
            let bins = self.spread.bins(scale, BINS).into_iter();
            let band = |Bin { value, span }| {
                let edges = [span.low, span.high].map(|end| scale.at(end));
                Band { value, span, edges, label: brief(value) }
            };
            return Ok(bins.map(band).collect());
        }
        let levels = &self.spread.levels[..self.spread.levels.len().min(MOST_LEVELS)];
        let settings = levels.iter().map(|level| [level.value]).collect_vec();
        let means = dependence.means([self.feature], &settings)?;
        let by_score = levels.iter().zip(means).sorted_by(|a, b| a.1.total_cmp(&b.1));
        let bands = by_score.enumerate().map(|(place, (level, _))| Band {
            value: level.value,
            span: Interval { low: level.value, high: level.value },
            edges: [place, place + 1].map(|edge| edge as f64 / levels.len() as f64),
            label: level.label.clone(),
        });
        Ok(bands.collect())
    }

    /// The room that its labels need beside the map.
    fn margin(self, bands: &[Band]) -> Option<f64> {
        let longest = bands.iter().map(|band| band.label.chars().count().min(19)).max();
        longest.filter(|_| self.spread.scale.is_none()).map(|length| 5.9 * length as f64)
    }
}

fn band_of(bands: &[Band], value: f64) -> Option<usize> {
    bands.iter().position(|band| {
        (band.span.low..=band.span.high).contains(&value) || (band.value.is_nan() && value.is_nan())
    })
}

pub(super) fn draw(dependence: &Dependence, pair: [Side; 2]) -> Result<Chart> {
    // Labels read better down the side.
    let is_labelled = |side: Side| side.spread.scale.is_none();
    let [across, down] =
        if is_labelled(pair[0]) && !is_labelled(pair[1]) { [pair[1], pair[0]] } else { pair };
    let (columns, rows) = (across.bands(dependence)?, down.bands(dependence)?);
    let cells = iproduct!(&columns, &rows).collect_vec();
    let settings = cells.iter().map(|(column, row)| [column.value, row.value]).collect_vec();
    let means = dependence.means([across.feature, down.feature], &settings)?;

    let (left, right) = (28.0 + down.margin(&rows).unwrap_or(34.0), WIDTH - 76.0);
    let (top, floor) = (8.0, 8.0 + PLOT_HEIGHT);
    let height = floor + 38.0 + 0.6 * across.margin(&columns).unwrap_or(0.0);
    let unit = Interval { low: 0.0, high: 1.0 };
    let (x, y) = (Scale::linear(unit, [left, right]), Scale::linear(unit, [floor, top]));
    let key = Scale::linear(Interval::around(means.iter().copied()), [0.0, 1.0]);
    let mut chart = Chart::new(WIDTH, height);
    for ((column, row), &mean) in cells.iter().zip(&means) {
        chart.boxes("cell", [[0, 1].map(|end| (x.at(column.edges[end]), y.at(row.edges[end])))]);
        let tip = format!("{}, {}: {}", column.label, row.label, brief(mean));
        chart.annotate(Some(tip), Some(colour(key.at(mean))));
    }
    let middle = |band: &Band| band.edges[0].midpoint(band.edges[1]);
    let seen = across.values.iter().zip(down.values);
    let seen = seen.filter_map(|(&a, &b)| band_of(&columns, a).zip(band_of(&rows, b))).unique();
    let (on_dark, on_light): (Vec<_>, Vec<_>) =
        seen.partition(|(column, row)| key.at(means[column * rows.len() + row]) > 0.55);
    for (class, cells) in [("seen light", on_dark), ("seen", on_light)] {
        let place = |(a, b): (usize, usize)| (x.at(middle(&columns[a])), y.at(middle(&rows[b])));
        chart.dots(class, cells.into_iter().map(place));
    }

    match across.spread.scale {
        Some(scale) => chart.x_axis(Scale { pixels: x.pixels, ..scale }, 6, floor, floor),
        None => columns.iter().for_each(|band| {
            let place = (x.at(middle(band)) + 3.0, floor + 11.0);
            chart.turned_text("end name", place, -35, shorten(&band.label, 19));
        }),
    }
    match down.spread.scale {
        Some(scale) => chart.y_axis(Scale { pixels: y.pixels, ..scale }, 6, left, left),
        None => rows.iter().for_each(|band| {
            chart.text(
                "end name",
                (left - 6.0, y.at(middle(band)) + 3.5),
                shorten(&band.label, 19),
            );
        }),
    }
    chart.text("middle title", (x.at(0.5), height - 5.0), shorten(across.name, 50));
    chart.turned_text("middle title", (12.0, y.at(0.5)), -90, shorten(down.name, 40));
    draw_key(&mut chart, Scale { pixels: y.pixels, ..key }, right + 14.0);
    Ok(chart)
}

fn draw_key(chart: &mut Chart, key: Scale, left: f64) {
    for (low, high) in (0..=32).map(|step| f64::from(step) / 32.0).tuple_windows() {
        chart.boxes("cell", [[(left, key.across(low)), (left + 10.0, key.across(high))]]);
        chart.annotate(None, Some(colour(low.midpoint(high))));
    }
    for (value, label) in key.ticks(6) {
        chart.text("start", (left + 15.0, key.at(value) + 3.5), label);
    }
}

pub(super) fn colour(share: f64) -> String {
    let (below, t) = locate(share, COLOURS.len());
    let [red, green, blue] = [0, 1, 2].map(|channel| {
        let (low, high) = (COLOURS[below][channel], COLOURS[below + 1][channel]);
        (low + t * (high - low)).round() as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}
