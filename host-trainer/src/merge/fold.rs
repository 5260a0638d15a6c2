//! Folds terms together without changing their sum.
//!
//! By the merge theorem, a lattice over some of another's axes can be added into it: summing the
//! interpolation weights over an unused axis leaves the weights of the smaller lattice.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use monolattice::limits::{MAX_AXIS_SIZE, MAX_KNOTS};

use crate::Result;
use crate::error::{ensure, invalid};
use crate::model::edit::{
    add_into, drop_unread_calibrators, outputs_mut, references, sum_of_terms,
};
use crate::model::{Interpolation, Interval, Lattice, LinearTerm, Shape, Spec, check_sizes};

/// Folds all that can be folded with no table growing past the sum of its parts.
pub(super) fn fold(spec: &mut Spec) {
    let mut parts = std::mem::take(&mut spec.lattices);
    parts.sort_by_key(|lattice| Reverse(lattice.values.len()));
    for part in parts {
        if !absorb(&mut spec.lattices, &part, spec.interpolation) {
            spec.lattices.push(part);
        }
    }
    sum_additive_terms(spec);
    drop_unread_calibrators(spec);
}

/// Adds `part` to the first lattice that can hold it, if there is one.
fn absorb(lattices: &mut [Lattice], part: &Lattice, rule: Interpolation) -> bool {
    let host = lattices.iter_mut().find_map(|whole| {
        let axes = place(&part.calibrators, &whole.calibrators)?;
        let cells = axes.iter().zip(&part.sizes).map(|(&at, own)| (whole.sizes[at] - 1, own - 1));
        let fits = cells.clone().all(|(cut, own)| cut % own == 0)
            && (rule == Interpolation::Multilinear
                || cells.map(|(cut, own)| cut / own).all_equal());
        (fits && whole.weight != 0.0).then_some((whole, axes))
    });
    host.map(|(whole, axes)| add_into(whole, part.clone(), &axes, rule)).is_some()
}

/// A distinct axis of `whole` for each axis of `part`, with the same calibrator.
fn place(part: &[usize], whole: &[usize]) -> Option<Vec<usize>> {
    let axis = |(own, calibrator): (usize, &usize)| {
        let repeats = part[..own].iter().filter(|&earlier| earlier == calibrator).count();
        whole.iter().positions(|each| each == calibrator).nth(repeats)
    };
    part.iter().enumerate().map(axis).collect()
}

/// Leaves one additive term per feature, unless it would have too many knots.
fn sum_additive_terms(spec: &mut Spec) {
    let mut by_feature: BTreeMap<usize, Vec<LinearTerm>> = BTreeMap::new();
    for term in std::mem::take(&mut spec.linear) {
        by_feature.entry(spec.calibrators[term.calibrator].feature).or_default().push(term);
    }
    for terms in by_feature.into_values() {
        let sum = sum_of_terms(spec, &terms);
        if sum.inputs.len() <= MAX_KNOTS {
            spec.linear.push(LinearTerm { calibrator: spec.calibrators.len(), weight: 1.0 });
            spec.calibrators.push(sum);
        } else {
            spec.linear.extend(terms);
        }
    }
}

/// Turns a folded model into one lattice over all its features. An additive term stays beside the
/// lattice only if its feature already has an axis with another calibrator.
pub(super) fn into_single(spec: &mut Spec) -> Result<()> {
    lift_additive_terms(spec);
    let mut calibrators: Vec<usize> = Vec::new();
    for lattice in &spec.lattices {
        for (calibrator, count) in lattice.calibrators.iter().copied().counts() {
            let held = calibrators.iter().filter(|&&each| each == calibrator).count();
            calibrators.extend(std::iter::repeat_n(calibrator, count.saturating_sub(held)));
        }
    }
    calibrators.sort_by_key(|&index| (spec.calibrators[index].feature, index));
    check_shared(spec, &calibrators)?;
    let places: Vec<Vec<usize>> =
        spec.lattices.iter().filter_map(|each| place(&each.calibrators, &calibrators)).collect();
    let sizes = common_sizes(spec, &places, calibrators.len())?;
    let size =
        format!("one lattice of {} axes and {} vertices", sizes.len(), describe_count(&sizes));
    check_sizes(&sizes).map_err(|error| error.within(size))?;
    let values = vec![0.0; sizes.iter().product()];
    let mut whole = Lattice { calibrators, sizes, values, weight: 1.0 };
    for (part, axes) in spec.lattices.drain(..).zip(&places) {
        add_into(&mut whole, part, axes, spec.interpolation);
    }
    spec.lattices.extend((!places.is_empty()).then_some(whole));
    Ok(())
}

fn describe_count(sizes: &[usize]) -> String {
    match Shape(sizes).vertex_count() {
        u128::MAX => "over 10^38".to_owned(),
        count => count.to_string(),
    }
}

/// Makes a one-axis lattice of each additive term whose feature no other term reads.
fn lift_additive_terms(spec: &mut Spec) {
    let read = references(spec).map(|index| *index).collect_vec();
    let readers = read.iter().map(|&index| spec.calibrators[index].feature).counts();
    spec.linear.retain(|&LinearTerm { calibrator: index, weight }| {
        let calibrator = &mut spec.calibrators[index];
        if readers[&calibrator.feature] > 1 {
            return true;
        }
        let Interval { low, high } = Interval::around(calibrator.all_outputs());
        outputs_mut(calibrator).for_each(|y| *y = (*y - low) / (high - low).max(f64::MIN_POSITIVE));
        let (calibrators, values) = (vec![index], vec![low, high]);
        spec.lattices.push(Lattice { calibrators, sizes: vec![2], values, weight });
        false
    });
}

/// Calibrators of one feature may be separate axes only where one lattice already has them so.
fn check_shared(spec: &Spec, axes: &[usize]) -> Result<()> {
    let feature = |&index: &usize| spec.calibrators[index].feature;
    for own in axes.chunk_by(|a, b| feature(a) == feature(b)) {
        ensure!(
            spec.lattices.iter().any(|lattice| place(own, &lattice.calibrators).is_some()),
            "`{}` has {} separate calibrators, and lattices can share an axis only if they share \
             its calibrator. Kept apart, the calibrators would make {} axes and at least {} \
             vertices. Train with `--calibrators shared`, and keep those fixed in the other models",
            spec.features[feature(&own[0])].name,
            own.len(),
            axes.len(),
            describe_count(&vec![2; axes.len()])
        );
    }
    Ok(())
}

/// The fewest vertices along each axis that hold every lattice exactly.
fn common_sizes(spec: &Spec, places: &[Vec<usize>], axis_count: usize) -> Result<Vec<usize>> {
    let mut cells = vec![1; axis_count];
    // Sizes that can be matched stop growing once each has been passed on to every other axis.
    for _ in 0..axis_count + 2 {
        let before = cells.clone();
        for (lattice, axes) in spec.lattices.iter().zip(places) {
            let own = axes.iter().zip(&lattice.sizes).map(|(&axis, size)| (axis, size - 1));
            for (axis, own) in own.clone() {
                cells[axis] = least_multiple(cells[axis], own);
            }
            if spec.interpolation == Interpolation::Simplex {
                let cut = own.clone().map(|(axis, own)| cells[axis] / own).fold(1, least_multiple);
                own.for_each(|(axis, own)| cells[axis] = own.saturating_mul(cut));
            }
        }
        if cells.iter().any(|&count| count >= MAX_AXIS_SIZE) {
            break;
        } else if cells == before {
            return Ok(cells.iter().map(|count| count + 1).collect());
        }
    }
    Err(invalid!(
        "the lattices' cells cannot be cut to common sizes within {MAX_AXIS_SIZE} vertices an axis \
         (a simplex lattice keeps its values only if all its axes are cut by the same factor)"
    ))
}

fn least_multiple(a: usize, b: usize) -> usize {
    let (mut divisor, mut rest) = (a, b);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (a / divisor).saturating_mul(b)
}
