//! The instructions that the C export takes for one row.

use itertools::Itertools;

use crate::model::{Interpolation, Link, Precision, Spec};

/// The most that a row takes on a Cortex-M4F, for outputs that share their grids.
pub fn worst_instructions(specs: &[Spec], precision: Precision) -> usize {
    let blend = if precision == Precision::Bits16 { 3 } else { 6 };
    let calibrators = specs.iter().flat_map(|spec| &spec.calibrators);
    let grids = calibrators.clone().map(|each| (each.feature, each.inputs.len())).unique();
    let searches = grids.map(|(_, knots)| 40 + 6 * knots.next_power_of_two().ilog2() as usize);
    let output = |spec: &Spec| {
        let lattices = spec.lattices.iter().map(|lattice| {
            let axes = lattice.sizes.len();
            let cell = 5 + lattice.sizes.iter().map(|&size| size.min(3) * 5 - 7).sum::<usize>();
            cell + match spec.interpolation {
                Interpolation::Multilinear => ((1 + blend) << axes) - blend,
                Interpolation::Simplex => axes * (2 * axes + blend),
            }
        });
        let link = if spec.output.link == Link::Identity { 5 } else { 60 };
        let curve = if spec.output.calibrator.is_some() { 70 } else { 0 };
        lattices.sum::<usize>() + 5 * spec.linear.len() + link + curve
    };
    20 + searches.sum::<usize>()
        + calibrators.count() * (5 + blend)
        + specs.iter().map(output).sum::<usize>()
}
