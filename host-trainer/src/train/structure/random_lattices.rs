//! Random tiny lattices: subsets of the features, drawn without looking at the data.

use crate::train::blueprint::Group;
use crate::train::random::Random;

/// Each lattice takes the least used features, with ties broken at random. So no lattice repeats
/// a feature, and use counts differ by at most one.
pub fn draw(features: usize, lattices: usize, axes: usize, random: &mut Random) -> Vec<Group> {
    let mut uses = vec![0; features];
    let mut order: Vec<usize> = (0..features).collect();
    let lattice = |_| {
        random.shuffle(&mut order);
        order.sort_by_key(|&feature| uses[feature]);
        order[..axes].iter().for_each(|&feature| uses[feature] += 1);
        order[..axes].to_vec()
    };
    (0..lattices).map(lattice).collect()
}
