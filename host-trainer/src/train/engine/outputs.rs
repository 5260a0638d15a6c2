//! Models of one raw score, or of one for each class.

use std::slice;

use foldhash::HashMap;

use crate::model::{Calibrator, Spec};

/// The raw scores that are fitted together, each as an ordinary model.
///
/// Where one list runs over the calibrators of all, those of the first come first.
pub trait Outputs: Sync {
    fn specs(&self) -> &[Spec];
    fn specs_mut(&mut self) -> &mut [Spec];
}

impl Outputs for Spec {
    fn specs(&self) -> &[Spec] {
        slice::from_ref(self)
    }

    fn specs_mut(&mut self) -> &mut [Spec] {
        slice::from_mut(self)
    }
}

impl Outputs for Vec<Spec> {
    fn specs(&self) -> &[Spec] {
        self
    }

    fn specs_mut(&mut self) -> &mut [Spec] {
        self
    }
}

pub fn calibrators(specs: &[Spec]) -> impl Iterator<Item = &Calibrator> {
    specs.iter().flat_map(|spec| &spec.calibrators)
}

/// Whether a lattice reads each calibrator.
pub fn are_axes(spec: &Spec) -> Vec<bool> {
    let mut is_axis = vec![false; spec.calibrators.len()];
    spec.lattices.iter().flat_map(|each| &each.calibrators).for_each(|&c| is_axis[c] = true);
    is_axis
}

/// For each calibrator, the first of those that are one with it.
///
/// Outputs share an axis's calibrator by having equal ones under equal rules, and a fit keeps these
/// equal. Equal calibrators of one output stay apart, and pair off with another's in their order.
pub fn originals(specs: &[Spec]) -> Vec<usize> {
    let mut known: HashMap<_, Vec<usize>> = HashMap::default();
    let mut originals = Vec::new();
    for spec in specs {
        let mut counts = HashMap::default();
        let mut may_share = are_axes(spec);
        spec.linear.iter().for_each(|term| may_share[term.calibrator] = false);
        for (calibrator, may_share) in spec.calibrators.iter().zip(may_share) {
            let own = originals.len();
            if !may_share || specs.len() == 1 || !spec.constraints.is_empty() {
                originals.push(own);
                continue;
            }
            let numbers = calibrator.inputs.iter().copied().chain(calibrator.all_outputs());
            let bits: Vec<u64> = numbers.map(f64::to_bits).collect();
            let direction = spec.features[calibrator.feature].monotonic.map(|way| way as u8);
            let equals = known.entry((calibrator.feature, direction, bits)).or_default();
            let count = counts.entry(equals.first().copied().unwrap_or(own)).or_insert(0);
            equals.extend((*count == equals.len()).then_some(own));
            originals.push(equals[*count]);
            *count += 1;
        }
    }
    originals
}
