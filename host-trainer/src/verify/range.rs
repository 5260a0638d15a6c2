//! How far the score can go.

use super::terms::{Interval, Terms, vertices_around};
use crate::spec::Spec;
use itertools::Itertools;

/// Limits that no row's raw score passes. A rounded blend stays between its ends, so for a file's
/// tables they hold to the last bit.
pub fn raw_range(spec: &Spec) -> Interval {
    let terms = Terms::new(spec);
    let bias = Interval::around([spec.bias]);
    (0..terms.all.len()).map(|term| term_range(&terms, term)).fold(bias, |sum, term| sum + term)
}

fn term_range(terms: &Terms, term: usize) -> Interval {
    let lattice = &terms.all[term];
    if terms.is_additive(term) {
        return terms.axis(term, 0).reach() * lattice.weight;
    }
    let vertices = (0..lattice.sizes.len()).fold(vec![0], |starts, index| {
        let Interval { low, high } = terms.axis(term, index).reach();
        let reached = *vertices_around(low).start()..=*vertices_around(high).end();
        let vertices = starts.into_iter().cartesian_product(reached);
        vertices.map(|(start, at)| start * lattice.sizes[index] + at).collect()
    });
    Interval::around(vertices.into_iter().map(|vertex| lattice.values[vertex])) * lattice.weight
}
