//! Bounds on how far a model is from the constraints that compare differences of raw scores.
//!
//! Rounding a table keeps an order but not a difference, so these hold only within a tolerance.

use itertools::{Itertools, iproduct};

use super::terms::{Axis, Terms};
use crate::file::Resolution;
use crate::model::{Curve, Interpolation, Interval};

/// The most by which the tables can break an inequality, in exact arithmetic.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slack {
    pub found: f64,
    /// How much of it rounding the tables can explain.
    pub excused: f64,
}

/// A merged model's tables were rounded more than once.
const ROUNDINGS: f64 = 3.0;

/// How far the raw score can lie above a chord in `feature`; below one if `sign` is -1.
pub(super) fn bend(terms: &Terms, resolution: Resolution, feature: usize, sign: f64) -> Slack {
    let breaks = terms.breaks(feature);
    let mut slack = Slack::default();
    for axis in terms.axes(feature) {
        let steepest = steepest(terms, axis);
        let is_blend_of_lines = axis.lattice.sizes.len() == 1
            || (terms.spec.interpolation == Interpolation::Multilinear
                && terms.axes_in(axis.term, feature).count() == 1);
        slack.found += if is_blend_of_lines {
            worst_line(axis, &breaks, sign)
        } else {
            steepest * Interval::around(axis.positions()).width()
        };
        let calibrator = if terms.is_additive(axis.term) { 0.0 } else { resolution.calibrator };
        slack.excused += ROUNDINGS * (resolution.raw + calibrator * steepest * axis.cells() as f64);
    }
    slack
}

/// The largest change of a term per cell along an axis.
pub(super) fn steepest(terms: &Terms, axis: Axis) -> f64 {
    terms.edges(axis, None).into_iter().map(Interval::magnitude).fold(0.0, f64::max)
}

/// The furthest that any line of vertices along the axis, read through its calibrator, is from
/// convex.
fn worst_line(axis: Axis, breaks: &[f64], sign: f64) -> f64 {
    let curve =
        Curve { inputs: axis.calibrator.inputs.clone(), outputs: axis.positions().collect() };
    let (shape, values) = (axis.lattice.shape(), &axis.lattice.values);
    let starts = (0..values.len()).filter(|&vertex| shape.coordinate(vertex, axis.index) == 0);
    let positions = breaks.iter().map(|&x| curve.at(x)).collect_vec();
    let gaps = starts.map(|start| {
        let height = |&position| sign * along(axis, start, position);
        height_above_hull(&breaks.iter().copied().zip(positions.iter().map(height)).collect_vec())
    });
    gaps.fold(0.0, f64::max)
}

/// The weighted value at a position on the line of vertices that begins at `start`.
fn along(axis: Axis, start: usize, position: f64) -> f64 {
    let (cell, stride) = (axis.cell_at(position), axis.lattice.shape().stride(axis.index));
    let [low, high] = [cell, cell + 1].map(|at| axis.lattice.values[start + at * stride]);
    axis.lattice.weight * (low + (position - cell as f64) * (high - low))
}

/// The greatest distance from a point down to the convex hull of all, which are in order.
fn height_above_hull(points: &[(f64, f64)]) -> f64 {
    let mut hull = Curve { inputs: vec![], outputs: vec![] };
    for &(x, y) in points {
        while let ([.., x0, x1], [.., y0, y1]) = (&hull.inputs[..], &hull.outputs[..])
            && (y1 - y0) * (x - x0) >= (y - y0) * (x1 - x0)
        {
            hull.inputs.pop();
            hull.outputs.pop();
        }
        hull.inputs.push(x);
        hull.outputs.push(y);
    }
    points.iter().map(|&(x, y)| y - hull.at(x)).fold(0.0, f64::max)
}

/// How far below zero `sign` times the raw score's mixed difference in two features can be.
pub(super) fn interaction(
    terms: &Terms,
    resolution: Resolution,
    [a, b]: [usize; 2],
    sign: f64,
) -> Slack {
    let mut slack = Slack::default();
    for main in terms.axes(a) {
        for other in terms.axes_in(main.term, b) {
            let twists = twists(main, other) * sign;
            for (main_way, other_way) in iproduct!([1.0, -1.0], [1.0, -1.0]) {
                let wrong = (-(twists * (main_way * other_way)).low).max(0.0);
                // A simplex lattice meets a whole twist at a tie, however short the move.
                let crossings = runs(other, other_way) * other.cells();
                slack.found += wrong * travel(main, main_way) * crossings as f64;
            }
            slack.excused +=
                ROUNDINGS * 2.0 * resolution.raw * (main.cells() * other.cells()) as f64;
        }
    }
    slack
}

/// The weighted mixed differences over every cell face of two axes.
fn twists(a: Axis, b: Axis) -> Interval {
    let (shape, values) = (a.lattice.shape(), &a.lattice.values);
    let step = shape.stride(b.index);
    let faces = shape.edges(a.index).filter(|edge| shape.coordinate(edge.0, b.index) < b.cells());
    let twist = |(low, high): (usize, usize)| {
        (values[high + step] - values[low + step]) - (values[high] - values[low])
    };
    Interval::around(faces.map(twist)) * a.lattice.weight
}

/// The cells that an axis covers in one direction as its feature rises.
fn travel(axis: Axis, way: f64) -> f64 {
    axis.positions().tuple_windows().map(|(from, to)| (way * (to - from)).max(0.0)).sum()
}

/// The number of separate stretches in which it does so.
fn runs(axis: Axis, way: f64) -> usize {
    let moves = axis.positions().dedup().tuple_windows().map(|(from, to)| way * (to - from) > 0.0);
    moves.dedup().filter(|&that_way| that_way).count()
}

/// How far below zero a signed sum of end-to-end sweeps, all from one row, can be.
pub(super) fn sweeps(terms: &Terms, resolution: Resolution, signed: [(usize, f64); 2]) -> Slack {
    let involved = signed.iter().flat_map(|&(feature, _)| terms.axes(feature));
    let (mut least, mut excused) = (0.0, 0.0);
    for term in involved.map(|axis| axis.term).sorted().dedup() {
        // The sum is itself a lattice, so its least vertex bounds it.
        let mut sum = vec![0.0; terms.all[term].values.len()];
        for (feature, sign) in signed {
            let axes = terms.axes_in(term, feature).collect_vec();
            match axes[..] {
                [axis] if sweep_is_lattice(terms, axis) => add_sweep(&mut sum, axis, sign),
                _ => least += axes.iter().map(|&axis| least_sweep(terms, axis, sign)).sum::<f64>(),
            }
        }
        least += Interval::around(sum).low;
        excused += ROUNDINGS * 2.0 * resolution.raw;
    }
    Slack { found: (-least).max(0.0), excused }
}

/// A simplex lattice is a lattice in its other axes only where this one is at a vertex.
fn sweep_is_lattice(terms: &Terms, axis: Axis) -> bool {
    terms.spec.interpolation == Interpolation::Multilinear
        || axis.lattice.sizes.len() == 1
        || [false, true].iter().all(|&last| axis.end(last).fract() == 0.0)
}

fn add_sweep(sum: &mut [f64], axis: Axis, sign: f64) {
    let shape = axis.lattice.shape();
    for (vertex, sum) in sum.iter_mut().enumerate() {
        let start = vertex - shape.coordinate(vertex, axis.index) * shape.stride(axis.index);
        *sum += sign * (along(axis, start, axis.end(true)) - along(axis, start, axis.end(false)));
    }
}

fn least_sweep(terms: &Terms, axis: Axis, sign: f64) -> f64 {
    let edges = terms.edges(axis, None);
    let path = axis.path(axis.end(false), axis.end(true));
    path.into_iter().map(|(cell, distance)| (edges[cell] * (sign * distance)).low).sum()
}
