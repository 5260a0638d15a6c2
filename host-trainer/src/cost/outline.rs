//! Which code an export has for each part of a model. The export follows this, and its cost is
//! counted from it.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use monolattice::format::{InputType, Interpolation, Link, Precision, Settings};

use crate::file::{StoredGrid, StoredJoint, StoredOutput, StoredTerm};
use crate::model::OutputKind;

/// The code that a fast export of one output may take on a Cortex-M4F.
const CODE_BYTES: usize = 2560;
/// The most axes whose blends are written out. Further ones make a loop around those.
pub const WRITTEN_AXES: usize = 4;
/// The most axes of a lattice with a loop of its own.
const MOST_AXES: usize = 2 * WRITTEN_AXES;
/// The most maps on the same axes that are worth code without loops.
const MOST_UNROLLED: usize = 8;
/// The most knots on an axis of such a map, if it has more than two.
const MOST_UNROLLED_KNOTS: usize = 129;
/// The longest stride at which spare vertices are worth their flash. See [`overshoots`].
const MOST_SPARE_STRIDE: usize = 64;

/// A term, and the sum that it goes into.
pub type Summand<'a> = (usize, &'a StoredTerm);

/// Lattices of one shape on the same calibrators, which share their cell and fractions.
pub struct Stack<'a> {
    pub readers: Vec<Summand<'a>>,
}

/// A model's terms, sorted by the code that scores them.
pub struct Outline<'a> {
    pub stored: &'a StoredJoint,
    /// What all outputs agree on.
    pub settings: Settings,
    /// The outputs with a sum of their own: all, unless ordered classes share one.
    pub summed: &'a [StoredOutput],
    pub additive: Vec<Summand<'a>>,
    /// Whether the model is one curve, or a few maps on the same axes, and is scored without loops.
    pub is_unrolled: bool,
    /// Stacks of one shape and height, for which code is written with constant sizes.
    pub cohorts: Vec<Vec<Stack<'a>>>,
    /// The stacks that are left to a loop for any shape.
    pub rest: Vec<Stack<'a>>,
}

impl Stack<'_> {
    pub fn sizes(&self) -> &[usize] {
        &self.readers[0].1.sizes
    }
}

impl<'a> Outline<'a> {
    /// The outline of the least code, which has no cohorts.
    pub fn small(stored: &'a StoredJoint) -> Self {
        let summed = match stored.kind {
            OutputKind::OrderedClasses => &stored.outputs[1..2],
            _ => &stored.outputs[..],
        };
        let terms = summed.iter().enumerate();
        let terms = terms.flat_map(|(sum, each)| each.terms.iter().map(move |term| (sum, term)));
        let (additive, lattices): (Vec<_>, Vec<_>) = terms.partition(|it| it.1.sizes.is_empty());
        let (settings, rest) = (stored.outputs[0].settings, stack(&lattices, summed.len() > 1));
        let cohorts = Vec::new();
        let outline =
            Self { stored, settings, summed, additive, is_unrolled: false, cohorts, rest };
        Self { is_unrolled: outline.is_one_table(2), ..outline }
    }

    /// The outline of the default export. The cohorts that save the most for their bytes come first,
    /// for as long as the code stays within [`CODE_BYTES`].
    pub fn fast(stored: &'a StoredJoint) -> Self {
        let mut outline = Self::small(stored);
        outline.is_unrolled |= outline.is_one_table(WRITTEN_AXES)
            && outline.numeric().all(|grid| grid.knots.len() <= MOST_UNROLLED_KNOTS);
        let likeness = |stack: &Stack| (stack.sizes().to_vec(), stack.readers.len());
        let alike = outline.rest.drain(..).into_group_map_by(likeness).into_iter();
        let alike = alike.sorted_by(|a, b| a.0.cmp(&b.0));
        let priced = alike.map(|((sizes, _), stacks)| (outline.cohort_bytes(&sizes), stacks));
        let priced = priced
            .sorted_by_key(|(bytes, stacks)| {
                Reverse(bytes.map(|bytes| outline.gain(stacks) * CODE_BYTES / bytes))
            })
            .collect_vec();
        let mut room = CODE_BYTES.saturating_sub(outline.common_bytes());
        if priced.iter().map(|it| it.0).sum::<Option<usize>>().is_none_or(|all| all > room) {
            room = room.saturating_sub(outline.rest_bytes());
        }
        for (bytes, stacks) in priced {
            match bytes.filter(|&bytes| bytes <= room || outline.is_unrolled) {
                Some(bytes) => {
                    room = room.saturating_sub(bytes);
                    outline.cohorts.push(stacks);
                }
                None => outline.rest.extend(stacks),
            }
        }
        outline
    }

    pub fn numeric(&self) -> impl Iterator<Item = &'a StoredGrid> + Clone + use<'a> {
        self.stored.grids.iter().filter(|grid| !grid.knots.is_empty())
    }

    /// Whether the search needs a second form, since the bits of negative floats run backwards.
    pub fn has_negative_floats(&self) -> bool {
        self.settings.input == InputType::Float && self.numeric().any(|grid| grid.knots[0] < 0.0)
    }

    /// How many plain 32-bit divisions the fraction between two integer knots would take.
    pub fn divisions(&self) -> u32 {
        let gaps = self.numeric().flat_map(|grid| grid.knots.windows(2).map(|two| two[1] - two[0]));
        let room = (gaps.fold(2.0, f64::max) as u32 - 1).leading_zeros();
        // With a bit to spare, a core without a divider has a quicker way.
        (self.settings.precision.fraction_bits() + 1).div_ceil(room.max(1))
    }

    /// Whether one such division serves between any two points of an output calibrator.
    pub fn has_short_curves(&self) -> bool {
        let segments = self.stored.outputs.iter().flat_map(|output| output.curve.windows(2));
        let mut room = segments.map(|two| two[1].0.abs_diff(two[0].0).leading_zeros());
        room.all(|room| room >= self.settings.precision.fraction_bits())
    }

    /// If an unrolled map's calibrators only number its breakpoints: each one's output for a missing
    /// value, and the bits of its step.
    pub fn ladders(&self) -> Option<Vec<(i32, u32)>> {
        let map = self.summed[0].terms.first().filter(|_| self.is_unrolled)?;
        let ladder = |(index, grid): (usize, &StoredGrid)| {
            let size = *map.sizes.get(map.calibrators.iter().position(|&each| each == index)?)?;
            let step = self.settings.precision.cell_bits(size);
            let (&missing, outputs) = grid.columns[0].split_first()?;
            let rungs = (0..size as i32).map(|vertex| vertex << step);
            rungs.eq(outputs.iter().copied()).then_some((missing, step))
        };
        self.stored.grids.iter().enumerate().map(ladder).collect()
    }

    fn is_one_table(&self, most_axes: usize) -> bool {
        let is_plain = |grid: &StoredGrid| {
            !grid.knots.is_empty() && grid.specials.is_empty() && grid.columns.len() == 1
        };
        let is_map =
            |it: &Stack| it.sizes().len() <= most_axes && it.readers.len() <= MOST_UNROLLED;
        self.stored.grids.iter().all(is_plain)
            && self.summed.iter().all(|each| each.terms.len() == 1)
            && self.additive.len() + self.rest.len() == 1
            && self.rest.iter().all(is_map)
    }

    /// About how many instructions a loop of their own saves these stacks.
    fn gain(&self, stacks: &[Stack]) -> usize {
        let axes = stacks[0].sizes().len();
        let each = match self.settings.interpolation {
            Interpolation::Multilinear => 7 << axes,
            Interpolation::Simplex => 3 * axes * axes,
        };
        stacks.len() * (15 * axes + each * stacks[0].readers.len())
    }

    // The bytes below are upper bounds for gcc 12.2 at -O2 and -Os, which `.ci/export` checks.

    /// The code of a cohort, if this shape can have one.
    fn cohort_bytes(&self, sizes: &[usize]) -> Option<usize> {
        let (axes, is_wide) = (sizes.len(), self.settings.precision == Precision::Bits32);
        let (inner, outer) = sizes.split_at(axes.min(WRITTEN_AXES));
        let places = sizes.iter().map(|&size| if size == 2 { 14 } else { 36 }).sum::<usize>();
        let cell = match self.settings.interpolation {
            _ if axes > MOST_AXES => return None,
            Interpolation::Simplex => axes * (8 * axes + if is_wide { 20 } else { 10 }),
            // The loop needs evenly spaced faces.
            Interpolation::Multilinear if outer.iter().any(|&size| size > 2) => return None,
            Interpolation::Multilinear => {
                let corners = (1 << inner.len()) + (1 << outer.len()) + 3 * outer.len().min(1);
                corners * if is_wide { 26 } else { 12 }
            }
        };
        Some(32 + places + cell)
    }

    /// The code of the loop for any shape.
    fn rest_bytes(&self) -> usize {
        if self.settings.precision == Precision::Bits16 { 400 } else { 460 }
    }

    /// The code of everything but the lattices.
    fn common_bytes(&self) -> usize {
        let StoredJoint { grids, outputs, .. } = self.stored;
        let steps = self.numeric().map(|grid| reach(grid.knots.len()).ilog2() as usize + 1).max();
        let search =
            steps.map_or(0, |steps| 20 * steps * (1 + self.has_negative_floats() as usize));
        let has_curve = outputs.iter().any(|output| !output.curve.is_empty());
        let has_link = outputs.iter().any(|output| output.settings.link != Link::Identity);
        let parts = [
            (60 + search, true),
            (260, steps.is_some()),
            (90, grids.iter().any(|grid| !grid.specials.is_empty())),
            (160, grids.iter().any(|grid| grid.knots.is_empty())),
            (40, !self.additive.is_empty()),
            (130, has_curve),
            (170, has_link),
            (170, has_curve || self.settings.input == InputType::Integer),
        ];
        parts.into_iter().filter_map(|(bytes, is_there)| is_there.then_some(bytes)).sum()
    }
}

/// The segments that the first step of a search among so many knots leaves: a power of two.
pub fn reach(knots: usize) -> usize {
    ((knots - 1).next_power_of_two() / 2).max(1)
}

/// Whether a cohort takes the last vertex of an axis as the start of one more cell. That spares a
/// comparison, and what it reads beyond the lattice has no weight.
pub fn overshoots(size: usize, stride: usize) -> bool {
    size > 2 && stride <= MOST_SPARE_STRIDE
}

/// Unless `is_shared`, each lattice stays alone.
fn stack<'a>(lattices: &[Summand<'a>], is_shared: bool) -> Vec<Stack<'a>> {
    let (mut stacks, mut places) = (Vec::new(), HashMap::new());
    for (index, &(sum, term)) in lattices.iter().enumerate() {
        let likeness = (&term.calibrators, &term.sizes, if is_shared { 0 } else { index });
        let place = *places.entry(likeness).or_insert_with(|| {
            stacks.push(Stack { readers: Vec::new() });
            stacks.len() - 1
        });
        stacks[place].readers.push((sum, term));
    }
    stacks
}
