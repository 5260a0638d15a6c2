//! Tells a look-up table from other models, and counts the rows that bear on each of its cells.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use serde::Serialize;

use crate::model::{Places, Shape, Spec};
use crate::train::engine::Outputs;
use crate::train::options::Options;
use crate::train::solver::{Network, Points};
use crate::wording::{brief, counted, shortest};

/// The most lines, and the longest line, of a grid in the text of a summary.
const MOST_LINES: usize = 33;
const MOST_WIDTH: usize = 120;

/// How many rows bore on each cell of a look-up table.
#[derive(Clone, Debug, Serialize)]
pub struct Coverage {
    /// The table's axes, in the order of its features.
    pub axes: Vec<Axis>,
    /// The rows whose score depends on each cell, with the last axis fastest.
    pub rows: Vec<usize>,
}

/// One axis of a look-up table.
#[derive(Clone, Debug, Serialize)]
pub struct Axis {
    /// The feature.
    pub name: String,
    /// In rising order.
    pub breakpoints: Vec<f64>,
}

/// Where the cells of a look-up table are.
pub struct Cells {
    /// Among the model's parameters.
    pub places: Range<usize>,
    /// The calibrator of each axis.
    axes: Vec<usize>,
}

impl Cells {
    /// `None` unless the model is one term, with a value at each combination of its knots.
    pub fn of(spec: &Spec) -> Option<Self> {
        let places = Places::new(spec);
        let (axes, first) = match (&spec.lattices[..], &spec.linear[..]) {
            ([], [term]) => (vec![term.calibrator], places.outputs(spec, term.calibrator)),
            ([lattice], []) => {
                let mut axes = lattice.calibrators.iter().zip(&lattice.sizes);
                axes.all(|(&index, &size)| numbers_breakpoints(spec, index, size)).then_some(())?;
                (lattice.calibrators.clone(), places.lattices[0])
            }
            _ => return None,
        };
        let calibrators = || axes.iter().map(|&index| &spec.calibrators[index]);
        let count: usize = calibrators().map(|each| each.inputs.len()).product();
        let is_table = count > 0 && calibrators().map(|each| each.feature).all_unique();
        is_table.then_some(Self { places: first..first + count, axes })
    }
}

fn numbers_breakpoints(spec: &Spec, calibrator: usize, size: usize) -> bool {
    let outputs = &spec.calibrators[calibrator].outputs;
    let is_even =
        |(index, output): (usize, &f64)| (output - index as f64 / (size - 1) as f64).abs() < 1e-4;
    spec.lattices.len() == 1 && outputs.len() == size && outputs.iter().enumerate().all(is_even)
}

/// The calibrators that must not change. Those that only number a table's breakpoints always stay,
/// so that the result is still that table.
pub fn held_calibrators(model: &dyn Outputs, options: &Options) -> Vec<usize> {
    let (mut held, mut first) = (Vec::new(), 0);
    for spec in model.specs() {
        let axes = spec.lattices.iter().flat_map(|each| each.calibrators.iter().zip(&each.sizes));
        let axes = axes.filter(|&(&at, &size)| {
            options.keep_calibrators || numbers_breakpoints(spec, at, size)
        });
        held.extend(axes.map(|axis| first + axis.0).unique());
        first += spec.calibrators.len();
    }
    held
}

/// For each parameter, the rows whose score depends on it.
pub fn bearing_rows(spec: &Spec, points: &Points) -> Vec<usize> {
    let network = Network::new(spec);
    let (values, scratch) = (network.values(spec), &mut network.scratch());
    let mut counts = vec![0; values.len()];
    for row in points.rows() {
        // A row on a breakpoint may stray across it by the rounding of its position.
        let least = |place| if Some(&place) < network.places.lattices.first() { 0.0 } else { 1e-9 };
        network.slopes(&values, row, scratch, |place, slope| {
            counts[place] += usize::from(slope.abs() > least(place));
        });
    }
    counts.truncate(network.places.bias + 1);
    counts
}

impl Coverage {
    /// `None` unless the model is a look-up table. Only then are the `points` asked for.
    pub(in crate::train) fn of(spec: &Spec, points: impl FnOnce() -> Points) -> Option<Self> {
        let Cells { places, axes } = Cells::of(spec)?;
        let counts = &bearing_rows(spec, &points())[places];
        let axes = axes.iter().map(|&index| &spec.calibrators[index]).collect_vec();
        // A file holds the longest axis first.
        let order = (0..axes.len()).sorted_by_key(|&axis| axes[axis].feature).collect_vec();
        let sizes = axes.iter().map(|axis| axis.inputs.len()).collect_vec();
        let cells = Shape(&sizes).reordered(order.iter().copied());
        let axis = |&axis: &usize| Axis {
            name: spec.features[axes[axis].feature].name.clone(),
            breakpoints: axes[axis].inputs.iter().map(|&knot| shortest(knot)).collect(),
        };
        let rows = cells.iter().map(|&cell| counts[cell]).collect();
        Some(Self { axes: order.iter().map(axis).collect(), rows })
    }

    /// The counts as a sheet would hold them, if the table is a small curve or map.
    fn grid(&self) -> Option<Vec<String>> {
        let labels = |axis: &Axis| axis.breakpoints.iter().map(|&x| brief(x)).collect_vec();
        let (side, corner, top) = match &self.axes[..] {
            [side] => (side, side.name.clone(), vec!["rows".into()]),
            [side, top] => (side, format!("{}\\{}", side.name, top.name), labels(top)),
            _ => return None,
        };
        let counts = self.rows.iter().map(|&count| match count {
            0 => ".".into(),
            _ => count.to_string(),
        });
        let cells = top.iter().cloned().chain(counts).collect_vec();
        let heads = [vec![corner], labels(side)].concat();
        let widest = |texts: &[String]| texts.iter().map(|text| text.chars().count()).max();
        let (margin, width) = (widest(&heads)?, widest(&cells)? + 1);
        let line = |(head, cells): (&String, &[String])| {
            format!(
                "{head:>margin$}{}",
                cells.iter().map(|cell| format!("{cell:>width$}")).join("")
            )
        };
        (heads.len() <= MOST_LINES && margin + width * top.len() <= MOST_WIDTH)
            .then(|| heads.iter().zip(cells.chunks(top.len())).map(line).collect())
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reached = self.rows.iter().filter(|&&count| count > 0).count();
        write!(f, "rows bore on {reached} of {}", counted(self.rows.len(), "cell"))?;
        self.grid().iter().flatten().try_for_each(|line| write!(f, "\n  {line}"))
    }
}
