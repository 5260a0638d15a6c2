//! The sum of the terms, and its slope in each calibrator's output.
//!
//! Both are exact sums of integers, so the order of the terms does not matter.

use heapless::Vec;

use super::motion::{Motion, WIDE, extra_bits, wide_word};
use super::real::{FRACTION_BITS, Real, WHOLE, signed_portion};
use crate::Feature;
use crate::format::{Block, Blocks, Interpolation, Precision};
use crate::limits::MAX_AXES;
use crate::model::Contents;

/// Where a row lies along one axis of its cell.
struct Axis {
    calibrator: usize,
    /// The words from one vertex to the next.
    stride: usize,
    fraction: u32,
    /// A cell is two to this power long.
    cell_bits: u32,
    /// Whether the position goes anywhere. Past the last vertex, it does not.
    is_free: bool,
}

/// A lattice's gradient is its value, and then its rise across the cell along each axis. This has
/// room for that of half a cell along each axis.
type Gradients = [i32; MAX_AXES * (MAX_AXES + 1) / 2 + 1];

/// Adds to each calibrator's pull, and returns the raw score in widened units.
///
/// `None` is a read past an array, which loading has ruled out.
#[inline(never)]
pub(super) fn pull(contents: &Contents, motions: &mut [Motion]) -> Option<i64> {
    let mut sum = i64::from(contents.bias) << extra_bits(contents.precision);
    let mut gradients = [0; _];
    for block in Blocks(contents.blocks, contents.precision) {
        for term in 0..block.count {
            sum += i64::from(if block.axis_count == 0 {
                let motion = motions.get_mut(block.calibrator(term, 0))?;
                motion.pull += 1 << WIDE.value_bits();
                motion.position
            } else {
                pull_lattice(contents, &block, term, motions, &mut gradients)?
            });
        }
    }
    Some(sum)
}

fn pull_lattice(
    contents: &Contents,
    block: &Block,
    term: usize,
    motions: &mut [Motion],
    gradients: &mut Gradients,
) -> Option<i32> {
    let mut axes = Vec::<Axis, MAX_AXES>::new();
    let (mut origin, mut stride) = (term, block.count);
    for number in 0..block.axis_count {
        let (calibrator, size) = (block.calibrator(term, number), block.size(number));
        let motion = motions.get(calibrator)?;
        let cell_bits = WIDE.cell_bits(size);
        let end = (size as i32 - 1) << cell_bits;
        let position = motion.position.min(end);
        // On an edge, a position is in the cell that it is about to enter.
        let ahead = motion.position - i32::from(motion.speed().mantissa < 0);
        let cell = ahead.min(end - 1) >> cell_bits;
        let fraction = ((position - (cell << cell_bits)) as u32) << (FRACTION_BITS - cell_bits);
        axes.push(Axis { calibrator, stride, fraction, cell_bits, is_free: ahead < end }).ok()?;
        origin += cell as usize * stride;
        stride *= size;
    }
    // In the order that scoring blends them.
    axes.reverse();
    let cell = Cell { values: block.values, precision: contents.precision, origin, axes: &axes };
    let is_multilinear = Feature::Multilinear
        .rather_than(Feature::Simplex, contents.interpolation == Interpolation::Multilinear);
    if is_multilinear {
        cell.multilinear(gradients)?;
    } else {
        cell.simplex(motions, gradients)?;
    }
    let [value, rises @ ..] = &*gradients;
    for (axis, &rise) in axes.iter().zip(rises).filter(|(axis, _)| axis.is_free) {
        let slope = i64::from(rise) << (WIDE.value_bits() - axis.cell_bits);
        motions.get_mut(axis.calibrator)?.pull += slope;
    }
    Some(*value)
}

struct Cell<'a> {
    values: &'a [u8],
    precision: Precision,
    origin: usize,
    axes: &'a [Axis],
}

impl Cell<'_> {
    #[inline(always)]
    fn corner(&self, offset: usize) -> i32 {
        wide_word(self.values, self.origin + offset, self.precision)
    }

    /// Visits the edges along the first axis, depth first. Each pushes its gradient, and the two
    /// halves along any other axis merge as soon as both are there.
    fn multilinear(&self, stack: &mut Gradients) -> Option<()> {
        let (first, others) = self.axes.split_first()?;
        let (mut offset, mut top, mut edges) = (0, 0, 0u32);
        'edges: loop {
            let low = self.corner(offset);
            let rise = self.corner(offset + first.stride) - low;
            *stack.get_mut(top..)?.first_chunk_mut()? =
                [low + signed_portion(rise, first.fraction), rise];
            edges += 1;
            for (axis, length) in others.iter().zip(2..) {
                if edges >> (length - 2) & 1 == 1 {
                    (offset, top) = (offset + axis.stride, top + length);
                    continue 'edges;
                }
                (offset, top) = (offset - axis.stride, top - length);
                let (lows, highs) = stack.get_mut(top..)?.split_at_mut_checked(length)?;
                let rise = highs.first()? - lows.first()?;
                for (low, high) in lows.iter_mut().zip(&*highs) {
                    *low += signed_portion(high - *low, axis.fraction);
                }
                *highs.first_mut()? = rise;
            }
            return Some(());
        }
    }

    /// The rise along an axis is that of one edge: the one reached by stepping along every axis
    /// that is further across the cell.
    fn simplex(&self, motions: &[Motion], gradient: &mut Gradients) -> Option<()> {
        let [value, rises @ ..] = gradient;
        *value = self.corner(0);
        for ((number, axis), rise) in self.axes.iter().enumerate().zip(rises) {
            // The value needs one order of all axes, while each feature breaks ties its own way.
            let (mut now, mut soon) = (0, 0);
            for (other_number, other) in self.axes.iter().enumerate() {
                let is_earlier = other_number < number;
                let leads = other.fraction + u32::from(is_earlier) > axis.fraction;
                now += if leads { other.stride } else { 0 };
                let will_lead = if other.is_level_with(axis) && other_number != number {
                    other.gain_on(axis, motions)? + i32::from(is_earlier) > 0
                } else {
                    leads
                };
                soon += if will_lead { other.stride } else { 0 };
            }
            let edge = |start| self.corner(start + axis.stride) - self.corner(start);
            *rise = edge(now);
            *value = value.wrapping_add(signed_portion(*rise, axis.fraction));
            if soon != now {
                *rise = edge(soon);
            }
        }
        Some(())
    }
}

impl Axis {
    /// Whether the two are as far across the cell, but for the rounding of their positions.
    fn is_level_with(&self, other: &Self) -> bool {
        let apart = self.fraction.abs_diff(other.fraction);
        let is_on_edge = || matches!(self.fraction, 0 | WHOLE);
        apart <= WHOLE >> self.cell_bits.min(other.cell_bits) && (apart == 0 || !is_on_edge())
    }

    /// Positive if this fraction grows faster than the other, as the other's feature is nudged.
    fn gain_on(&self, other: &Self, motions: &[Motion]) -> Option<i32> {
        let (ours, theirs) = (motions.get(self.calibrator)?, motions.get(other.calibrator)?);
        let speed = if ours.feature == theirs.feature { ours.speed() } else { Real::ZERO };
        let speed = speed.shifted(other.cell_bits as i32 - self.cell_bits as i32);
        Some((speed - theirs.speed()).mantissa)
    }
}
