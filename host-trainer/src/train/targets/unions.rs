//! Puts calibrators of different outputs on the union of their knots, which changes no score.

use itertools::Itertools;

use crate::cost::grid_bytes;
use crate::model::edit::{on_knots, union_of_knots};
use crate::model::{Precision, Spec};
use crate::train::options::Options;

/// Some knots of one feature, and the calibrators on them, each after its output's index.
struct Grid {
    knots: Vec<f64>,
    members: Vec<(usize, usize)>,
}

/// Unites two grids for as long as that saves bytes.
pub fn unite_knots(specs: &mut [Spec], options: &Options) {
    let is_wide = specs.iter().any(|spec| spec.precision == Some(Precision::Bits32));
    let precision =
        options.precision.unwrap_or(if is_wide { Precision::Bits32 } else { Precision::Bits16 });
    let bytes = |knots: &[f64], width| grid_bytes(knots.len(), width, precision);
    for feature in 0..specs[0].features.len() {
        let mut united: Vec<Grid> = Vec::new();
        for grid in grids(specs, feature) {
            let saving = |other: &Grid| {
                let knots = union_of_knots([&grid.knots[..], &other.knots]);
                let [own, theirs] = [&grid, other].map(|it| bytes(&it.knots, it.members.len()));
                let after = bytes(&knots, grid.members.len() + other.members.len());
                Some(((own + theirs).checked_sub(after)?, knots))
            };
            let savings = united.iter_mut().filter_map(|other| Some((saving(other)?, other)));
            match savings.max_by_key(|entry| entry.0.0) {
                Some(((_, knots), other)) => {
                    other.knots = knots;
                    other.members.extend(grid.members);
                }
                None => united.push(grid),
            }
        }
        for Grid { knots, members } in united {
            for (output, index) in members {
                let calibrator = &mut specs[output].calibrators[index];
                *calibrator = on_knots(calibrator, &knots);
            }
        }
    }
}

fn grids(specs: &[Spec], feature: usize) -> Vec<Grid> {
    let mut grids: Vec<Grid> = Vec::new();
    for (output, spec) in specs.iter().enumerate() {
        let own =
            spec.calibrators.iter().positions(|it| it.feature == feature && !it.inputs.is_empty());
        for index in own {
            let knots = &spec.calibrators[index].inputs;
            match grids.iter_mut().find(|grid| grid.knots == *knots) {
                Some(grid) => grid.members.push((output, index)),
                None => grids.push(Grid { knots: knots.clone(), members: vec![(output, index)] }),
            }
        }
    }
    grids
}
