//! How well scores order the rows of each group.

use itertools::Itertools;

use super::metrics::Scored;

/// The places that the discounted gain looks at.
const TOP: usize = 10;

/// Both are means over the groups that have an order to get right, by their mean row weight.
pub fn figures(scored: &mut [Scored]) -> Vec<(&'static str, f64)> {
    scored.sort_by(|a, b| a.1.group.cmp(&b.1.group).then(b.0.total_cmp(&a.0)));
    let (mut wrong, mut gain, mut total) = (0.0, 0.0, 0.0);
    for group in scored.chunk_by(|a, b| a.1.group == b.1.group) {
        let grades: Vec<f32> =
            group.iter().map(|entry| entry.1.target).sorted_by(f32::total_cmp).collect();
        if grades[0] < grades[grades.len() - 1] {
            let weight = group.iter().map(|entry| f64::from(entry.1.weight)).sum::<f64>()
                / group.len() as f64;
            wrong += weight * wrong_pairs(group, &grades);
            gain += weight * normalised_gain(group, &grades);
            total += weight;
        }
    }
    vec![("wrong_pairs", wrong / total), ("ndcg_10", gain / total)]
}

/// The share of pairs with different targets that are in the wrong order, a tie counting half.
/// `group` is by falling score, and `grades` holds its targets in rising order.
fn wrong_pairs(group: &[Scored], grades: &[f32]) -> f64 {
    let place = |entry: &Scored| grades.partition_point(|&grade| grade < entry.1.target);
    let mut seen = Counts(vec![0; grades.len() + 1]);
    let mut doubled = 0;
    for tied in group.chunk_by(|a, b| a.0 == b.0) {
        // Worse rows that score higher are counted twice, and those that score the same once.
        doubled += tied.iter().map(|entry| seen.below(place(entry))).sum::<u64>();
        tied.iter().for_each(|entry| seen.add(place(entry)));
        doubled += tied.iter().map(|entry| seen.below(place(entry))).sum::<u64>();
    }
    doubled as f64 / 2.0 / group.iter().map(|entry| place(entry) as f64).sum::<f64>()
}

/// The gain is the target itself, raised if any is negative. Tied rows share their mean.
fn normalised_gain(group: &[Scored], grades: &[f32]) -> f64 {
    let gain = |target: f32| f64::from(target) - f64::from(grades[0].min(0.0));
    let discounted = |gains: &mut dyn Iterator<Item = f64>| -> f64 {
        gains.take(TOP).zip(2..).map(|(gain, place)| gain / libm::log2(place.into())).sum()
    };
    let mut found = group.chunk_by(|a, b| a.0 == b.0).flat_map(|tied| {
        let mean = tied.iter().map(|entry| gain(entry.1.target)).sum::<f64>() / tied.len() as f64;
        std::iter::repeat_n(mean, tied.len())
    });
    discounted(&mut found) / discounted(&mut grades.iter().rev().map(|&grade| gain(grade)))
}

/// A Fenwick tree of how many rows have each place.
struct Counts(Vec<u64>);

impl Counts {
    fn add(&mut self, place: usize) {
        let mut node = place + 1;
        while let Some(count) = self.0.get_mut(node) {
            *count += 1;
            node += node & node.wrapping_neg();
        }
    }

    fn below(&self, place: usize) -> u64 {
        std::iter::successors(Some(place), |&node| (node > 0).then(|| node & (node - 1)))
            .map(|node| self.0[node])
            .sum()
    }
}
