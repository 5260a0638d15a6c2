//! Links the integers of ordinary models into those of one, and takes them apart again.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::stored::{Stored, StoredGrid, StoredJoint, StoredOutput, StoredTerm, in_file_order};
use crate::Result;
use crate::model::OutputKind;

/// One model in which equal grids, and equal calibrators of different outputs, are stored once.
pub(super) fn join<'a>(
    kind: OutputKind,
    models: impl IntoIterator<Item = &'a Stored>,
) -> Result<StoredJoint> {
    let mut pool = Pool::default();
    let mut outputs = Vec::new();
    for Stored { settings, grids, terms, curve } in models {
        let terms = pool.add(grids, terms);
        outputs.push(StoredOutput { settings: *settings, terms, curve: curve.clone() });
    }
    let grids = pool.finish(outputs.iter_mut().flat_map(|output| &mut output.terms))?;
    align_lattices(&mut outputs);
    Ok(StoredJoint { kind, grids, outputs })
}

/// One output, with only the calibrators that it reads.
pub(super) fn split(grids: &[StoredGrid], output: &StoredOutput) -> Result<Stored> {
    let mut pool = Pool::default();
    let mut terms = pool.add(grids, &output.terms);
    let grids = pool.finish(&mut terms)?;
    Ok(Stored { settings: output.settings, grids, terms, curve: output.curve.clone() })
}

/// Gives outputs whose lattices read the same calibrators one order of terms, and so the same
/// blocks, in which the scorer finds each cell only once. The order of a sum changes no score.
fn align_lattices(outputs: &mut [StoredOutput]) {
    let mut orders = HashMap::new();
    for StoredOutput { terms, .. } in outputs {
        let lattices = terms.extract_if(.., |term| !term.sizes.is_empty()).collect_vec();
        let outlines = outlines(&lattices);
        let places: &HashMap<_, usize> = orders
            .entry(outlines.iter().cloned().sorted().collect_vec())
            .or_insert_with(|| outlines.iter().cloned().zip(0..).collect());
        let placed = lattices.into_iter().zip(&outlines).sorted_by_key(|it| places[it.1]);
        terms.extend(placed.map(|it| it.0));
    }
}

/// Each lattice's sizes and calibrators, and how many up to it have the same.
fn outlines(lattices: &[StoredTerm]) -> Vec<(Vec<usize>, Vec<usize>, usize)> {
    let mut counts = HashMap::new();
    let outline = |StoredTerm { sizes, calibrators, .. }: &StoredTerm| {
        let count = counts.entry((sizes.clone(), calibrators.clone())).or_insert(0);
        *count += 1;
        (sizes.clone(), calibrators.clone(), *count)
    };
    lattices.iter().map(outline).collect()
}

/// What makes two grids one: the feature, the rows of a column, and the bits of the keys.
type GridKey = (usize, usize, Vec<u64>);

/// The calibrators that some terms read, numbered in the order in which they were first read.
#[derive(Default)]
struct Pool<'a> {
    grids: Vec<StoredGrid>,
    by_keys: HashMap<GridKey, usize>,
    /// Each calibrator's grid and column.
    places: Vec<(usize, usize)>,
    by_words: HashMap<(usize, &'a [i32]), Vec<usize>>,
}

impl<'a> Pool<'a> {
    /// The terms of one model, reading this pool's calibrators.
    fn add(&mut self, grids: &'a [StoredGrid], terms: &[StoredTerm]) -> Vec<StoredTerm> {
        let columns = grids.iter().flat_map(|grid| grid.columns.iter().map(move |it| (grid, it)));
        let columns = columns.collect_vec();
        let (mut numbers, mut taken) = (HashMap::new(), HashSet::new());
        let mut terms = terms.to_vec();
        for calibrator in terms.iter_mut().flat_map(|term| &mut term.calibrators) {
            let (grid, words) = columns[*calibrator];
            let number = numbers.entry(*calibrator);
            *calibrator = *number.or_insert_with(|| self.number(grid, words, &mut taken));
        }
        terms
    }

    /// A calibrator with these words that its model has not yet `taken`. One model's calibrators
    /// stay apart even if they are equal, so that it splits off with the structure that it had.
    fn number(&mut self, grid: &StoredGrid, words: &'a [i32], taken: &mut HashSet<usize>) -> usize {
        let StoredGrid { feature, specials, knots, .. } = grid;
        let keys = specials.iter().chain(knots).map(|key| key.to_bits()).collect();
        let grid = *self.by_keys.entry((*feature, words.len(), keys)).or_insert_with(|| {
            let (specials, knots) = (specials.clone(), knots.clone());
            self.grids.push(StoredGrid { feature: *feature, specials, knots, columns: Vec::new() });
            self.grids.len() - 1
        });
        let equals = self.by_words.entry((grid, words)).or_default();
        let free = equals.get(equals.partition_point(|each| taken.contains(each))).copied();
        let number = free.unwrap_or_else(|| {
            let columns = &mut self.grids[grid].columns;
            equals.push(self.places.len());
            self.places.push((grid, columns.len()));
            columns.push(words.to_vec());
            self.places.len() - 1
        });
        taken.insert(number);
        number
    }

    /// The grids as a file holds them, with the `terms` renumbered to suit.
    fn finish<'t>(
        self,
        terms: impl IntoIterator<Item = &'t mut StoredTerm>,
    ) -> Result<Vec<StoredGrid>> {
        let (grids, first_columns) = in_file_order(self.grids)?;
        for calibrator in terms.into_iter().flat_map(|term| &mut term.calibrators) {
            let (grid, column) = self.places[*calibrator];
            *calibrator = first_columns[grid] + column;
        }
        Ok(grids)
    }
}
