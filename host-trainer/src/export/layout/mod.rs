//! A model's integers as generated code reads them, in a form that knows no language.

mod known;
mod lattices;
mod spans;

use itertools::Itertools;
use monolattice::format::{InputType, Interpolation, Precision, Settings};
use serde::Serialize;

use crate::Result;
use crate::cost::outline::{self, Outline, Stack, Summand};
use crate::error::ensure;
use crate::file::{JointFile, StoredGrid, StoredJoint, StoredOutput};
use crate::model::{OutputKind, Shape};
pub use known::Known;
use lattices::{AxisPlace, Cohort, Rest, place_axes};
pub use spans::Spans;

/// What generated code offers beside the score, and in which form.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Extras {
    /// The rows of a self-test.
    pub test_rows: usize,
    pub has_slopes: bool,
    pub has_solve: bool,
    /// Whether it is the least code, rather than the fastest.
    pub is_small: bool,
}

/// Flat arrays, and where each grid and axis lies in them. An array comes in groups, which a printer
/// may keep on lines of their own. A template sees all but the long ones.
#[derive(Serialize)]
pub struct Layout {
    pub input: InputType,
    pub interpolation: Interpolation,
    #[serde(skip)]
    pub extras: Extras,
    /// The bits of a fraction between two knots or vertices.
    pub bits: u32,
    /// Whether the model is one curve, or a few maps on the same axes, which can be scored without loops.
    pub is_unrolled: bool,
    /// If such a map's calibrators only number its breakpoints: each one's output for a missing
    /// value, and the bits of its step. They then need no `outputs`.
    pub ladders: Option<Vec<(i32, u32)>>,
    /// The numeric ones first.
    pub grids: Vec<GridPlace>,
    pub calibrators: usize,
    /// Whether any float knot is below zero.
    pub has_negative_floats: bool,
    /// How many plain 32-bit divisions the fraction between two integer knots would take.
    pub divisions: u32,
    /// Whether one serves between any two points of the curve.
    pub has_short_curve: bool,
    /// Each numeric grid's special values, and then its knots.
    #[serde(skip)]
    pub keys: Vec<Vec<f64>>,
    /// Each grid's outputs as `[row][calibrator]`, then zeros for the last row to blend with.
    #[serde(skip)]
    pub outputs: Vec<Vec<i32>>,
    /// How many sums the terms go into: one for each output, unless ordered classes share one.
    pub sums: usize,
    pub additive: Vec<Additive>,
    /// Those of each cohort, and then the rest.
    pub lattices: Vec<LatticePlace>,
    pub cohorts: Vec<Cohort>,
    pub rest: Option<Rest>,
    /// Their axes, lattice by lattice.
    pub axes: Vec<AxisPlace>,
    /// Each lattice's values for each of its readers, with the first axis fastest, as its pairs are
    /// blended first.
    #[serde(skip)]
    pub vertices: Vec<Vec<i32>>,
    /// How far beyond those a cohort may read.
    #[serde(skip)]
    pub spare_vertices: usize,
    /// Each output's way from its sum to its score.
    pub heads: Vec<HeadPlace>,
    /// The points of every output calibrator: raw scores and their outputs.
    pub curve: Vec<(i32, i32)>,
    /// Where the inverse searches, if it is offered.
    #[serde(skip)]
    pub spans: Spans,
    /// The rows of the self-test.
    #[serde(skip)]
    pub known: Vec<Known>,
}

#[derive(Serialize)]
pub struct GridPlace {
    pub feature: usize,
    pub specials: usize,
    /// The knots or categories.
    pub count: usize,
    /// The segments that the first step of a search leaves, if it has knots.
    pub reach: Option<usize>,
    /// The calibrators.
    pub width: usize,
    pub first_key: usize,
    pub first_output: usize,
    pub first_calibrator: usize,
    /// Whether no other grid of its feature has a higher knot.
    pub is_top: bool,
}

/// A calibrator whose output is added to a sum.
#[derive(Serialize)]
pub struct Additive {
    pub calibrator: usize,
    pub sum: usize,
}

/// Lattices of one shape on the same calibrators, which share their cell and fractions.
#[derive(Serialize)]
pub struct LatticePlace {
    pub axes: usize,
    pub vertices: usize,
    /// The sum that each goes into.
    pub readers: Vec<usize>,
}

#[derive(Serialize)]
pub struct HeadPlace {
    #[serde(flatten)]
    pub settings: Settings,
    /// Its part of the curve.
    pub first_point: usize,
    pub points: usize,
}

impl Layout {
    pub fn new(file: &JointFile, extras: Extras) -> Result<Self> {
        let stored = file.stored();
        let Settings { precision, input, interpolation, .. } = stored.outputs[0].settings;
        ensure!(
            is_canonical(stored, precision),
            "this file is irregular; export it to JSON and import that"
        );
        let outline = if extras.is_small { Outline::small(stored) } else { Outline::fast(stored) };
        let Outline { summed, ref additive, is_unrolled, .. } = outline;
        ensure!(
            !(extras.has_slopes || extras.has_solve) || outline.numeric().next().is_some(),
            "the model reads no number, so it has no slopes and no inverse"
        );
        ensure!(
            !(extras.has_solve && stored.kind == OutputKind::Classes),
            "the probability of an unordered class need not be monotone, so it has no inverse"
        );
        let stacks = outline.cohorts.iter().flatten().chain(&outline.rest);
        let (cohorts, rest, spare_vertices) = lattices::place(&outline);
        let (grids, outputs) = place_grids(&stored.grids);
        let first_axis_fastest = |&(_, term): &Summand| {
            let sources = Shape(&term.sizes).reordered((0..term.sizes.len()).rev());
            sources.iter().map(|&source| term.values[source]).collect()
        };
        let place_lattice = |stack: &Stack| LatticePlace {
            axes: stack.sizes().len(),
            vertices: stack.sizes().iter().product(),
            readers: stack.readers.iter().map(|&(sum, _)| sum).collect(),
        };
        let additive =
            additive.iter().map(|&(sum, term)| Additive { calibrator: term.calibrators[0], sum });
        Ok(Self {
            input,
            interpolation,
            extras,
            bits: precision.fraction_bits(),
            is_unrolled,
            ladders: outline.ladders(),
            grids,
            calibrators: columns(stored).count(),
            has_negative_floats: outline.has_negative_floats(),
            divisions: outline.divisions(),
            has_short_curve: outline.has_short_curves(),
            keys: outline
                .numeric()
                .map(|grid| [&grid.specials[..], &grid.knots].concat())
                .collect(),
            outputs,
            sums: summed.len(),
            additive: additive.collect(),
            lattices: stacks.clone().map(place_lattice).collect(),
            cohorts,
            rest,
            axes: stacks
                .clone()
                .flat_map(|each| place_axes(each.readers[0].1, precision))
                .collect(),
            vertices: stacks.flat_map(|each| &each.readers).map(first_axis_fastest).collect(),
            spare_vertices,
            heads: place_heads(&stored.outputs),
            curve: stored.outputs.iter().flat_map(|output| &output.curve).copied().collect(),
            spans: if extras.has_solve { Spans::new(stored, summed) } else { Spans::default() },
            known: known::rows(file, extras)?,
        })
    }

    /// The knots of each numeric grid.
    pub fn knots(&self) -> impl Iterator<Item = &[f64]> {
        self.keys.iter().zip(&self.grids).map(|(keys, grid)| &keys[grid.specials..])
    }
}

/// Each calibrator's outputs, in the order that terms number them.
fn columns(stored: &StoredJoint) -> impl Iterator<Item = &Vec<i32>> {
    stored.grids.iter().flat_map(|grid| &grid.columns)
}

fn place_heads(outputs: &[StoredOutput]) -> Vec<HeadPlace> {
    let heads = outputs.iter().scan(0, |next, StoredOutput { settings, curve, .. }| {
        let first_point = std::mem::replace(next, *next + curve.len());
        Some(HeadPlace { settings: *settings, first_point, points: curve.len() })
    });
    heads.collect()
}

fn place_grids(grids: &[StoredGrid]) -> (Vec<GridPlace>, Vec<Vec<i32>>) {
    let (mut places, mut outputs) = (Vec::new(), Vec::new());
    let (mut first_key, mut first_output, mut first_calibrator, mut reach) = (0, 0, 0, 0);
    let tops = grids.iter().filter_map(|grid| Some((grid.feature, *grid.knots.last()?)));
    let tops = tops.into_grouping_map().max_by(|_, a, b| a.total_cmp(b));
    for grid @ StoredGrid { feature, knots, columns, .. } in grids {
        let (rows, width, specials) = (grid.rows(), columns.len(), grid.specials.len());
        let (feature, count) = (*feature, rows - 1 - specials);
        outputs.push((0..rows).flat_map(|row| columns.iter().map(move |c| c[row])).collect());
        places.push(GridPlace {
            feature,
            specials,
            count,
            reach: (!knots.is_empty()).then(|| outline::reach(count)),
            width,
            first_key,
            first_output,
            first_calibrator,
            is_top: knots.last() == tops.get(&feature),
        });
        first_key += specials + knots.len();
        first_output += rows * width;
        first_calibrator += width;
        reach = reach.max(first_output + width);
    }
    outputs.push(vec![0; reach - first_output]);
    (places, outputs)
}

/// Whether the tables keep the rules that every built file does, which spare generated code some checks.
fn is_canonical(stored: &StoredJoint, precision: Precision) -> bool {
    let most = columns(stored).map(|outputs| outputs.iter().max()).collect_vec();
    let stays_on_axis = |(&calibrator, &size): (&usize, &usize)| {
        most[calibrator] <= Some(&((size as i32 - 1) << precision.cell_bits(size)))
    };
    let is_regular = |StoredOutput { settings, terms, .. }: &StoredOutput| {
        terms.iter().all(|term| term.calibrators.iter().zip(&term.sizes).all(stays_on_axis))
            && settings.bias.min(settings.output_bias) > i32::MIN
    };
    stored.grids.is_sorted_by_key(|grid| grid.knots.is_empty())
        && stored.grids.iter().all(|grid| grid.specials.iter().all(|key| key.is_finite()))
        && stored.outputs.iter().all(is_regular)
}
