//! Rounds a [`Spec`] to the [`Stored`] integers.
//!
//! Each weight is folded into its term, and all terms share one unit, a power of two. Each step is
//! a monotone function of a table's entries, so no order between them is lost.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use monolattice::format::{self, Settings};

use super::bound::{self, Bound, FLOAT_ROUNDING};
use super::knots::Domain;
use super::steps::Steps;
use super::stored::{Stored, StoredGrid, StoredTerm, axis_end, in_file_order, unit};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::model::{
    Curve, Exponents, Interval, Joint, Lattice, OutputKind, Precision, Shape, Spec,
};
use crate::wording::{brief, exact};

/// Rounds each output. Classes are compared by their raw scores, so they get one unit.
pub(super) fn quantise_joint(joint: &Joint, precision: Precision) -> Result<Vec<(Stored, Bound)>> {
    joint.check()?;
    let mut rounded = joint.try_map(|_, spec| quantise(spec, precision))?;
    let apart = match joint.kind {
        OutputKind::Targets => rounded.len(),
        OutputKind::Classes => 0,
        OutputKind::OrderedClasses => 1,
    };
    let exponent = |output: &(Stored, Bound)| output.0.settings.raw_exponent;
    let Some(raw) = rounded[apart..].iter().map(exponent).max() else { return Ok(rounded) };
    for (output, spec) in rounded.iter_mut().zip(joint.specs()).skip(apart) {
        if exponent(output) != raw {
            let scales = Some(Exponents { raw, output: raw });
            *output =
                quantise(&Spec { scales, precision: Some(precision), ..spec.clone() }, precision)?;
        }
    }
    Ok(rounded)
}

pub(super) fn quantise(spec: &Spec, precision: Precision) -> Result<(Stored, Bound)> {
    spec.check()?;
    let scales = spec.scales.filter(|_| spec.precision == Some(precision));
    let (precision, link) = (precision.into(), spec.output.link.into());
    let mut grids = Grids::new(spec, precision);
    let additive = grids.fold_linear_terms()?;
    let mut lattices = spec.lattices.iter().map(largest_axes_first).collect_vec();
    lattices.sort_by(|a, b| a.sizes.cmp(&b.sizes));

    let tables = additive
        .iter()
        .map(|term| &term.outputs[..])
        .chain(lattices.iter().map(|each| &each.values[..]));
    let raw_link = if spec.output.calibrator.is_some() { format::Link::Identity } else { link };
    let raw = FixedPoint::fit(
        &tables.map(span).collect_vec(),
        spec.bias,
        precision,
        raw_link,
        scales.map(|s| s.raw),
        // The line to a result in steps ends up to a step beyond the sums.
        spec.output.scale.map_or(0.0, f64::recip),
    )?;

    let mut error = rounding_error([spec.bias], raw.unit);
    let mut terms = Vec::new();
    for term in &additive {
        let (outputs, rounding) = raw.round(&term.outputs);
        error += term.error / raw.unit + rounding + grids.blend_error(term.grid, &outputs);
        terms.push((vec![grids.add_column(term.grid, outputs)], Vec::new(), Vec::new()));
    }
    for Lattice { calibrators, sizes, values, .. } in lattices {
        let axes =
            calibrators.iter().zip(&sizes).map(|(&calibrator, &size)| grids.axis(calibrator, size));
        let (columns, axis_errors): (Vec<_>, Vec<_>) = axes.collect::<Result<_>>()?;
        let (values, rounding) = raw.round(&values);
        error += rounding
            + bound::lattice_error(&values, Shape(&sizes), &axis_errors, spec.interpolation);
        terms.push((columns, sizes, values));
    }
    let (grids, first_columns) = in_file_order(grids.grids)?;
    let terms = terms.into_iter().map(|(columns, sizes, values)| StoredTerm {
        calibrators: columns
            .iter()
            .map(|column| first_columns[column.grid] + column.index)
            .collect(),
        sizes,
        values,
    });

    let raw_error = error * raw.unit;
    let (curve, output, output_error) = match (&spec.output.calibrator, spec.output.scale) {
        (Some(curve), None) => {
            let fit = |span| {
                FixedPoint::fit(&[span], 0.0, precision, link, scales.map(|s| s.output), 0.0)
            };
            quantise_curve(curve, &raw, raw_error, fit)?
        }
        (curve, Some(scale)) if curve.is_some() || scale * raw.unit != 1.0 => {
            quantise_in_steps(curve.as_ref(), &raw, raw_error, Steps(scale))?
        }
        _ => (Vec::new(), raw, raw_error),
    };
    let settings = Settings {
        precision,
        interpolation: spec.interpolation.into(),
        input: spec.input.into(),
        link,
        feature_count: spec.features.len() as u32,
        bias: raw.least,
        output_bias: if curve.is_empty() { 0 } else { output.least },
        raw_exponent: raw.exponent,
        output_exponent: output.exponent,
        score_exponent: output.score_exponent(link),
    };

    let bound = Bound {
        raw: raw_error + 3.0 * FLOAT_ROUNDING * raw.range().magnitude(),
        score: bound::through_link(spec.output.link, output_error, output.range()),
    };
    Ok((Stored { settings, grids, terms: terms.collect(), curve }, bound))
}

/// A unit in which each table fits a word, once its least entry has moved into the bias.
#[derive(Clone, Copy)]
struct FixedPoint {
    precision: format::Precision,
    exponent: i8,
    unit: f64,
    /// The least and the greatest sum, in units.
    least: i32,
    most: i32,
}

impl FixedPoint {
    /// This unit, if tables with these spans fit in it.
    fn new(
        spans: &[Interval],
        bias: f64,
        precision: format::Precision,
        exponent: i8,
        unit: f64,
    ) -> Option<Self> {
        let [mut least, mut most] = [(bias / unit).round(); 2];
        for span in spans {
            let [low, high] = [span.low, span.high].map(|end| (end / unit).round());
            (high - low < f64::from(1 << precision.value_bits())).then_some(())?;
            (least, most) = (least + low, most + high);
        }
        let fits = least > i32::MIN.into() && most <= i32::MAX.into();
        fits.then_some(Self { precision, exponent, unit, least: least as i32, most: most as i32 })
    }

    /// The finest scale, or the `wanted` one, for tables with these spans and a `margin` around
    /// their sum.
    fn fit(
        spans: &[Interval],
        bias: f64,
        precision: format::Precision,
        link: format::Link,
        wanted: Option<i8>,
        margin: f64,
    ) -> Result<Self> {
        let allowed =
            if link == format::Link::Identity { format::EXPONENTS } else { format::LINK_EXPONENTS };
        let has_margin =
            |it: &Self| (it.range().magnitude() + margin) / it.unit < -f64::from(i32::MIN);
        let scale = |exponent| {
            Self::new(spans, bias, precision, exponent, unit(exponent, link)).filter(has_margin)
        };
        let mut exponents =
            wanted.filter(|exponent| allowed.contains(exponent)).into_iter().chain(allowed);
        exponents.find_map(scale).ok_or_else(|| {
            let largest = spans.iter().map(|span| span.magnitude()).fold(bias.abs(), f64::max);
            invalid!("the model's terms reach {largest:.3e}, which is too large to store")
        })
    }

    /// A table's words, and the furthest that any moved, in units.
    fn round(&self, table: &[f64]) -> (Vec<i32>, f64) {
        let least = (span(table).low / self.unit).round();
        let words = table.iter().map(|value| ((value / self.unit).round() - least) as i32);
        (words.collect(), rounding_error(table.iter().copied(), self.unit))
    }

    fn range(&self) -> Interval {
        Interval::around([self.least, self.most].map(f64::from)) * self.unit
    }

    /// The finest unit in which an integer model's greatest score fits.
    fn score_exponent(&self, link: format::Link) -> i8 {
        match link {
            format::Link::Identity => self.exponent,
            format::Link::Logistic => -30,
            format::Link::Exponential => ((self.most >> -self.exponent).clamp(-95, 126) - 30) as i8,
        }
    }
}

fn span(table: &[f64]) -> Interval {
    Interval::around(table.iter().copied())
}

fn rounding_error(values: impl IntoIterator<Item = f64>, unit: f64) -> f64 {
    values
        .into_iter()
        .map(|value| (value / unit - (value / unit).round()).abs())
        .fold(0.0, f64::max)
}

/// The weighted lattice with its axes in a standard order, so that more lattices share a shape.
fn largest_axes_first(lattice: &Lattice) -> Lattice {
    let order =
        (0..lattice.sizes.len()).sorted_by_key(|&axis| Reverse(lattice.sizes[axis])).collect_vec();
    let sources = lattice.shape().reordered(order.iter().copied());
    Lattice {
        calibrators: order.iter().map(|&axis| lattice.calibrators[axis]).collect(),
        sizes: order.iter().map(|&axis| lattice.sizes[axis]).collect(),
        values: sources.iter().map(|&source| lattice.weight * lattice.values[source]).collect(),
        weight: 1.0,
    }
}

type Points = Vec<(i32, i32)>;

/// The output calibrator's points, the scale of its result, and that result's error.
fn quantise_curve(
    curve: &Curve,
    raw: &FixedPoint,
    raw_error: f64,
    fit: impl Fn(Interval) -> Result<FixedPoint>,
) -> Result<(Points, FixedPoint, f64)> {
    let keyed = Domain::Integers(1.0 / raw.unit).place(&curve.inputs, &curve.outputs);
    let scale = fit(span(&keyed.outputs))?;
    let (outputs, rounding) = scale.round(&keyed.outputs);
    let moved = (curve.steepest() * raw_error).min(span(&curve.outputs).width());
    let own_error =
        keyed.error + (rounding + bound::blend_error(&outputs, raw.precision)) * scale.unit;
    let points = keyed.keys.iter().map(|&key| key as i32).zip(outputs).collect();
    Ok((points, scale, moved + own_error))
}

/// The same for a result that counts in steps. Without a `curve`, it is the raw score in steps.
fn quantise_in_steps(
    curve: Option<&Curve>,
    raw: &FixedPoint,
    raw_error: f64,
    steps: Steps,
) -> Result<(Points, FixedPoint, f64)> {
    let curve = steps.align(curve.unwrap_or(&steps.line(raw.range())), raw.precision);
    let fit = |span: Interval| {
        let fitted = FixedPoint::new(&[span], 0.0, raw.precision, steps.exponent(), 1.0 / steps.0);
        fitted.ok_or_else(|| {
            let [low, high] = [span.low, span.high].map(brief);
            let (bits, scale) = (u8::from(Precision::from(raw.precision)), exact(steps.0));
            invalid!(
                "scores from {low} to {high} times the scale {scale} do not fit in precision \
                 {bits}; choose a smaller scale{}",
                if bits == 16 { ", or precision 32" } else { "" }
            )
        })
    };
    quantise_curve(&curve, raw, raw_error, fit)
}

/// Whether a file's output calibrator does nothing but count its raw score in steps.
pub(super) fn only_counts_steps(stored: &Stored, scale: f64) -> bool {
    let Settings { precision, raw_exponent: exponent, bias: least, output_bias, .. } =
        stored.settings;
    let (unit, most) = (stored.raw_unit(), stored.greatest_sum() as i32);
    let raw = FixedPoint { precision, exponent, unit, least, most };
    quantise_in_steps(None, &raw, 0.0, Steps(scale))
        .is_ok_and(|(points, output, _)| points == stored.curve && output.least == output_bias)
}

/// A calibrator's outputs on the rows of its grid.
#[derive(Clone)]
struct Placed {
    grid: usize,
    outputs: Vec<f64>,
    error: f64,
}

#[derive(Clone, Copy)]
struct ColumnId {
    grid: usize,
    index: usize,
}

/// Gathers the calibrators that terms read into grids.
struct Grids<'a> {
    spec: &'a Spec,
    precision: format::Precision,
    grids: Vec<StoredGrid>,
    by_knots: HashMap<(usize, Vec<u64>), usize>,
    /// A calibrator's column and error for an axis of some size.
    axes: HashMap<(usize, usize), (ColumnId, f64)>,
}

impl<'a> Grids<'a> {
    fn new(spec: &'a Spec, precision: format::Precision) -> Self {
        Self { spec, precision, grids: Vec::new(), by_knots: HashMap::new(), axes: HashMap::new() }
    }

    fn place(&mut self, calibrator: usize) -> Result<Placed> {
        let calibrator = &self.spec.calibrators[calibrator];
        let feature = &self.spec.features[calibrator.feature];
        let domain = Domain::of(feature, self.spec.input);
        if let Domain::Integers(scale) = domain {
            for value in calibrator.inputs.iter().chain(&feature.special) {
                let name = &feature.name;
                ensure!(
                    (value * scale).round().abs() <= i32::MAX.into(),
                    "{name:?}: {value} times the scale {scale} does not fit in 32 bits"
                );
            }
        }
        let mut outputs = calibrator.all_outputs().collect_vec();
        let (mut knots, mut error) = (Vec::new(), 0.0);
        if feature.categories.is_none() {
            let keyed = domain.place(&calibrator.inputs, &calibrator.outputs);
            outputs.splice(1 + feature.special.len().., keyed.outputs);
            (knots, error) = (keyed.keys, keyed.error);
        }
        let key = (calibrator.feature, knots.iter().map(|knot| knot.to_bits()).collect());
        let grid = *self.by_knots.entry(key).or_insert_with(|| {
            let specials = feature.special.iter().map(|&special| domain.key(special)).collect();
            let feature = calibrator.feature;
            self.grids.push(StoredGrid { feature, specials, knots, columns: Vec::new() });
            self.grids.len() - 1
        });
        Ok(Placed { grid, outputs, error })
    }

    /// The weighted sum of the linear terms on each grid.
    fn fold_linear_terms(&mut self) -> Result<Vec<Placed>> {
        let mut sums: Vec<Placed> = Vec::new();
        for term in &self.spec.linear {
            let Placed { grid, outputs, error } = self.place(term.calibrator)?;
            // These are the first grids, so their numbers count the sums.
            if grid == sums.len() {
                sums.push(Placed { grid, outputs: vec![0.0; outputs.len()], error: 0.0 });
            }
            let sum = &mut sums[grid];
            sum.outputs.iter_mut().zip(outputs).for_each(|(sum, y)| *sum += term.weight * y);
            sum.error += term.weight.abs() * error;
        }
        Ok(sums)
    }

    /// The column that feeds an axis from a calibrator, and its error in cells.
    fn axis(&mut self, calibrator: usize, size: usize) -> Result<(ColumnId, f64)> {
        if let Some(&known) = self.axes.get(&(calibrator, size)) {
            return Ok(known);
        }
        let Placed { grid, outputs, error } = self.place(calibrator)?;
        let end = f64::from(axis_end(self.precision, size));
        let positions = outputs.iter().map(|output| output.clamp(0.0, 1.0) * end);
        let words = positions.clone().map(|position| position.round() as i32).collect_vec();
        let error = error * end + rounding_error(positions, 1.0) + self.blend_error(grid, &words);
        let found = (self.add_column(grid, words), error * (size - 1) as f64 / end);
        self.axes.insert((calibrator, size), found);
        Ok(found)
    }

    fn blend_error(&self, grid: usize, column: &[i32]) -> f64 {
        bound::blend_error(&column[column.len() - self.grids[grid].knots.len()..], self.precision)
    }

    fn add_column(&mut self, grid: usize, outputs: Vec<i32>) -> ColumnId {
        let columns = &mut self.grids[grid].columns;
        columns.push(outputs);
        ColumnId { grid, index: columns.len() - 1 }
    }
}
