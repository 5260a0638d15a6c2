//! The structure that a model's file will have, found without rounding a number of its tables.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use monolattice::format::Settings;

use crate::file::{Domain, StoredGrid, StoredJoint, StoredOutput, StoredTerm};
use crate::model::{Calibrator, Lattice, OutputKind, Precision, Spec};

/// The most segments into which a score's scale cuts one of the output calibrator's.
const MOST_PIECES: usize = 34;

/// Grids and terms as a file has them, but with no words. Where those would decide, it is the dearer
/// model: the output calibrator's points lie far apart, and tables that differ stay apart.
pub fn skeleton(kind: OutputKind, specs: &[Spec], precision: Precision) -> StoredJoint {
    let mut grids = Grids::default();
    let outputs = specs.iter().map(|spec| output(spec, precision, &mut grids)).collect();
    StoredJoint { kind, grids: grids.grids, outputs }
}

fn output(spec: &Spec, precision: Precision, grids: &mut Grids) -> StoredOutput {
    let placed = spec.calibrators.iter().map(|each| (each.feature, bits(&each.inputs)));
    let placed = placed.collect_vec();
    let mut columns = HashMap::new();
    let mut terms = Vec::new();
    // The linear terms on one grid are added up beforehand.
    for term in spec.linear.iter().unique_by(|term| &placed[term.calibrator]) {
        let calibrators = vec![grids.add_column(spec, &spec.calibrators[term.calibrator])];
        terms.push(StoredTerm { calibrators, sizes: Vec::new(), values: Vec::new() });
    }
    let mut repeats = HashMap::new();
    for Lattice { calibrators, sizes, .. } in &spec.lattices {
        let axes = calibrators.iter().zip(sizes).sorted_by_key(|&(_, size)| Reverse(size));
        let axes = axes.map(|(&index, &size)| {
            let column = columns.entry((index, size)).or_insert_with(|| {
                let calibrator = &spec.calibrators[index];
                let table =
                    (placed[index].clone(), bits(&calibrator.all_outputs().collect_vec()), size);
                let repeat = *repeats.entry(table.clone()).and_modify(|it| *it += 1).or_insert(0);
                grids.share_column(spec, calibrator, (table, repeat))
            });
            (*column, size)
        });
        let (calibrators, sizes) = axes.unzip();
        terms.push(StoredTerm { calibrators, sizes, values: Vec::new() });
    }
    let points = spec.output.calibrator.as_ref().map_or(0, |curve| curve.inputs.len().max(2));
    let points = if spec.output.scale.is_some() { MOST_PIECES * points.max(2) } else { points };
    let curve = [(i32::MIN, 0), (0, 0)].into_iter().cycle().take(points).collect();
    let settings = Settings {
        precision: precision.into(),
        interpolation: spec.interpolation.into(),
        input: spec.input.into(),
        link: spec.output.link.into(),
        feature_count: spec.features.len() as u32,
        bias: 0,
        output_bias: 0,
        raw_exponent: 0,
        output_exponent: 0,
        score_exponent: 0,
    };
    StoredOutput { settings, terms, curve }
}

fn bits(numbers: &[f64]) -> Vec<u64> {
    numbers.iter().map(|number| number.to_bits()).collect()
}

/// A feature and its knots.
type GridKey = (usize, Vec<u64>);
/// A grid, a calibrator's outputs and the size of its axis, and how many alike its output had before.
type ColumnKey = ((GridKey, Vec<u64>, usize), usize);

/// The grids of all outputs. Their calibrators are numbered as they come, which changes no cost.
#[derive(Default)]
struct Grids {
    grids: Vec<StoredGrid>,
    by_knots: HashMap<GridKey, usize>,
    shared: HashMap<ColumnKey, usize>,
    columns: usize,
}

impl Grids {
    fn add_column(&mut self, spec: &Spec, calibrator: &Calibrator) -> usize {
        let Calibrator { feature: index, ref inputs, ref outputs, .. } = *calibrator;
        let grid = *self.by_knots.entry((index, bits(inputs))).or_insert_with(|| {
            let feature = &spec.features[index];
            let knots = match feature.categories {
                Some(_) => Vec::new(),
                None => Domain::of(feature, spec.input).place(inputs, outputs).keys,
            };
            let specials = feature.special.clone();
            self.grids.push(StoredGrid { feature: index, specials, knots, columns: Vec::new() });
            self.grids.len() - 1
        });
        self.grids[grid].columns.push(Vec::new());
        self.columns += 1;
        self.columns - 1
    }

    /// The column that another output has for the same table, or else a new one.
    fn share_column(&mut self, spec: &Spec, calibrator: &Calibrator, key: ColumnKey) -> usize {
        let known = self.shared.get(&key).copied();
        let column = known.unwrap_or_else(|| self.add_column(spec, calibrator));
        *self.shared.entry(key).or_insert(column)
    }
}
