//! Checks that the vertices which a sheet lists are a whole grid, and puts them in order.

use std::cmp::Ordering;

use itertools::Itertools;
use monolattice::limits::MAX_AXES;

use super::{Axis, DEFAULT_TARGET, LookupTable};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::model::{Arrangement, Orientation, Shape, check_sizes};

/// A table in the sheet's order, before it is known to be a whole grid.
pub(super) struct Listing {
    pub orientation: Orientation,
    pub axes: Vec<ListedAxis>,
    pub target: Option<String>,
    pub values: Vec<f64>,
    /// The line of each of the first axis's numbers.
    pub lines: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct ListedAxis {
    pub name: Option<String>,
    /// A map's breakpoints, or else one for each value.
    pub numbers: Vec<f64>,
}

/// Refuses breakpoints that turn back, which is a slip of the keys more often than not. The first
/// or the last may repeat, as in a table that is padded to a fixed size.
pub(super) fn check_order(breakpoints: &[f64], line: impl Fn(usize) -> usize) -> Result<()> {
    let mut rises = None;
    for (index, (&before, &next)) in breakpoints.iter().tuple_windows().enumerate() {
        let is_padding = rises.is_none() || breakpoints.last() == Some(&next);
        let is_in_order = match before == next {
            true => is_padding,
            false => *rises.get_or_insert(before < next) == (before < next),
        };
        ensure!(
            is_in_order,
            "line {}: breakpoints must all rise or all fall, but {next} follows {before}",
            line(index + 1)
        );
    }
    Ok(())
}

impl Listing {
    /// The table, with a warning for each axis that is left out.
    pub fn into_table(
        self,
        names: &[String],
        (delimiter, decimal): (char, char),
    ) -> Result<(LookupTable, Vec<String>)> {
        let count = self.axes.len();
        ensure!(count <= MAX_AXES, "the table has {count} axes, but the limit is {MAX_AXES}");
        ensure!(
            names.is_empty() || names.len() == count,
            "the table has {count} axes, but {} names were given",
            names.len()
        );
        if count == 1 || self.orientation == Orientation::Map {
            check_order(&self.axes[0].numbers, |index| self.lines[index])?;
        }
        let (mut axes, mut falling) = (Vec::new(), Vec::new());
        for (axis, ListedAxis { name: found, numbers }) in self.axes.iter().enumerate() {
            let fallback =
                if self.orientation == Orientation::Map { ["row", "column"][axis] } else { "x" };
            let name = names.get(axis).or(found.as_ref()).map_or(fallback, String::as_str);
            let is_named = |own: &Option<String>| {
                own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
            };
            ensure!(
                is_named(found) || !self.axes.iter().any(|other| is_named(&other.name)),
                "the sheet has {name:?} on another axis; give the names in the sheet's own order"
            );
            // Adding zero makes one breakpoint of -0 and 0.
            let mut breakpoints = numbers.iter().map(|number| number + 0.0).collect_vec();
            let is_falling =
                breakpoints.iter().unique_by(|each| each.to_bits()).is_sorted_by(|a, b| a > b);
            breakpoints.sort_unstable_by(f64::total_cmp);
            breakpoints.dedup();
            breakpoints.shrink_to_fit();
            falling.extend((is_falling && breakpoints.len() > 1).then(|| name.to_owned()));
            axes.push(Axis { name: name.to_owned(), breakpoints });
        }
        ensure!(count > 0, "the table has no column of breakpoints");
        let values = self.values(&axes)?;
        let (axes, fixed): (Vec<_>, Vec<_>) =
            axes.into_iter().partition(|axis| axis.breakpoints.len() > 1);
        ensure!(!axes.is_empty(), "{:?} has one breakpoint, but an axis needs two", fixed[0].name);
        let left_out = |Axis { name, breakpoints }: &Axis| {
            format!("{name:?} is {} throughout, so the model does not take it", breakpoints[0])
        };
        let whole = values.iter().all(|value| value.fract() == 0.0);
        let table = LookupTable {
            values,
            axes,
            target: self.target.as_deref().unwrap_or(DEFAULT_TARGET).to_owned(),
            arrangement: Arrangement {
                orientation: self.orientation,
                falling,
                delimiter,
                decimal,
                whole,
                panels: None,
            },
        };
        if table.axes.len() > 1 {
            check_sizes(&table.sizes())?;
        }
        Ok((table, fixed.iter().map(left_out).collect()))
    }

    /// Whether a list has its first column a second time.
    pub fn repeats_an_axis(&self) -> bool {
        self.orientation == Orientation::Vertices
            && self.axes.iter().skip(1).any(|axis| axis.numbers == self.axes[0].numbers)
    }

    /// Where one axis lists the breakpoint of a value.
    fn entry(&self, vertex: u32, axis: usize) -> usize {
        match (self.orientation, axis) {
            (Orientation::Map, 0) => vertex as usize / self.axes[1].numbers.len(),
            (Orientation::Map, _) => vertex as usize % self.axes[1].numbers.len(),
            _ => vertex as usize,
        }
    }

    fn point(&self, vertex: u32) -> impl Iterator<Item = f64> {
        self.axes.iter().enumerate().map(move |(axis, own)| own.numbers[self.entry(vertex, axis)])
    }

    /// The values with the last axis fastest, if each vertex is listed, and with only one value.
    fn values(&self, axes: &[Axis]) -> Result<Vec<f64>> {
        let place = |point: &mut dyn Iterator<Item = f64>| {
            axes.iter().zip(point).map(|(axis, at)| format!("{} = {at}", axis.name)).join(", ")
        };
        let value = |vertex: u32| self.values[vertex as usize];
        let order = |&a: &u32, &b: &u32| {
            self.point(a).partial_cmp(self.point(b)).unwrap_or(Ordering::Equal)
        };
        let mut sorted = (0..self.values.len() as u32).sorted_by(order).collect_vec();
        let clashes = |&(a, b): &(&u32, &u32)| order(a, b).is_eq() && value(*a) != value(*b);
        if let Some((&a, &b)) = sorted.iter().tuple_windows().find(clashes) {
            let [first, second] = [a, b].map(|vertex| self.lines[self.entry(vertex, 0)]);
            let lines = match first == second {
                true => format!("line {first} gives"),
                false => format!("lines {first} and {second} give"),
            };
            let place = place(&mut self.point(a));
            return Err(invalid!("{lines} both {} and {} for {place}", value(a), value(b)));
        }
        sorted.dedup_by(|a, b| order(a, b).is_eq());
        let sizes = axes.iter().map(|axis| axis.breakpoints.len()).collect_vec();
        let points = axes.iter().map(|axis| axis.breakpoints.iter().copied());
        for (index, point) in points.multi_cartesian_product().enumerate() {
            ensure!(
                sorted
                    .get(index)
                    .is_some_and(|&vertex| self.point(vertex).eq(point.iter().copied())),
                "no row gives {}: a grid of {} has {} vertices, but there are {} rows. Choose the \
                 columns with `--features` and `--target`, which can be repeated for several \
                 maps, or fit scattered points with `train`",
                place(&mut point.into_iter()),
                sizes.iter().join(" x "),
                Shape(&sizes).vertex_count(),
                sorted.len()
            );
        }
        Ok(sorted.into_iter().map(value).collect())
    }
}
