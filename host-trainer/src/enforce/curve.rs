//! Least-squares projections of one calibrator's outputs onto a shape.

use itertools::Itertools;

/// Neighbouring outputs that share one value.
#[derive(Clone, Copy)]
struct Pool {
    mean: f64,
    count: f64,
}

impl Pool {
    /// Takes in another pool, and returns the squared error that this adds.
    fn absorb(&mut self, other: Self) -> f64 {
        let (gap, count) = (other.mean - self.mean, self.count + other.count);
        let added = gap * gap * self.count * other.count / count;
        *self = Self { mean: self.mean + gap * other.count / count, count };
        added
    }
}

/// Pools adjacent violators, and reports the error of the best rising fit of each prefix.
fn rising_pools(values: impl Iterator<Item = f64>, mut each_error: impl FnMut(f64)) -> Vec<Pool> {
    let mut pools: Vec<Pool> = Vec::new();
    let mut error = 0.0;
    for mean in values {
        let mut pool = Pool { mean, count: 1.0 };
        while let Some(last) = pools.pop_if(|last| last.mean > pool.mean) {
            error += pool.absorb(last);
        }
        pools.push(pool);
        each_error(error);
    }
    pools
}

/// The nearest outputs that rise up to index `top` and then fall; the reverse if `sign` is -1.
/// With `top` at the last index they are monotone.
pub(super) fn fit_peak(outputs: &mut [f64], sign: f64, top: usize) {
    let mut left = rising_pools(outputs[..top].iter().map(|y| sign * y), drop);
    let mut right = rising_pools(outputs[top + 1..].iter().rev().map(|y| sign * y), drop);
    let mut peak = Pool { mean: sign * outputs[top], count: 1.0 };
    loop {
        let height = |side: &[Pool]| side.last().map_or(f64::NEG_INFINITY, |pool| pool.mean);
        let higher = if height(&left) > height(&right) { &mut left } else { &mut right };
        let Some(pool) = higher.pop_if(|pool| pool.mean > peak.mean) else { break };
        peak.absorb(pool);
    }
    let pools = left.iter().chain([&peak]).chain(right.iter().rev());
    let fitted = pools.flat_map(|pool| std::iter::repeat_n(sign * pool.mean, pool.count as usize));
    outputs.iter_mut().set_from(fitted);
}

/// Adds to each `costs[top]` a measure of how far [`fit_peak`] would move the outputs.
pub(super) fn add_peak_costs(outputs: &[f64], sign: f64, weight: f64, costs: &mut [f64]) {
    let signed = outputs.iter().map(|y| sign * y);
    let mut errors = Vec::with_capacity(2 * outputs.len());
    rising_pools(signed.clone(), |error| errors.push(error));
    rising_pools(signed.rev(), |error| errors.push(error));
    for ((cost, rising), falling) in costs.iter_mut().zip(&errors).zip(errors.iter().rev()) {
        *cost += weight * (rising + falling);
    }
}

/// The nearest outputs that are convex, or concave if `bend` is -1, and whose slopes have the sign
/// of `slope` if one is given.
pub(super) fn fit_bend(inputs: &[f64], outputs: &mut [f64], bend: f64, slope: Option<f64>) {
    let mut points: Vec<_> = inputs.iter().zip(&*outputs).map(|(&x, y)| (x, bend * y)).collect();
    let mirrored = slope == Some(-bend);
    if mirrored {
        points = points.iter().rev().map(|&(x, y)| (-x, y)).collect();
    }
    let fitted = ConvexFit { points: &points, rising: slope.is_some() }.solve();
    outputs.iter_mut().set_from(fitted.iter().map(|y| bend * y));
    if mirrored {
        outputs.reverse();
    }
}

/// Convex regression as non-negative least squares over the kinks, by an active set.
///
/// A fit is linear between its *nodes* and flat before the first, so it is one tridiagonal solve.
struct ConvexFit<'a> {
    points: &'a [(f64, f64)],
    /// Whether the first slope counts as a kink too, and so cannot be negative.
    rising: bool,
}

impl ConvexFit<'_> {
    fn solve(&self) -> Vec<f64> {
        let last = self.points.len() - 1;
        let mut nodes = if self.rising || last == 0 { vec![last] } else { vec![0, last] };
        let mut fit = self.through(&nodes);
        // Each round lowers the error. The cap only stops rounding from making two sets alternate.
        for _ in 0..4 * last {
            let Some(kink) = self.best_kink(&fit, &nodes) else { break };
            nodes.insert(nodes.partition_point(|&node| node < kink), kink);
            loop {
                let goal = self.through(&nodes);
                let Some((share, place)) = self.first_lost_kink(&fit, &goal, &nodes) else {
                    fit = goal;
                    break;
                };
                fit.iter_mut().zip(goal).for_each(|(y, goal)| *y += share * (goal - *y));
                nodes.remove(place);
            }
        }
        fit
    }

    /// The point where a new kink lowers the error fastest, if any does.
    fn best_kink(&self, fit: &[f64], nodes: &[usize]) -> Option<usize> {
        let end = self.points[fit.len() - 1].0;
        let size = self.points.iter().fold(0.0, |size: f64, point| size.max(point.1.abs()));
        let (mut residual, mut moment, mut best) = (0.0, 0.0, (1e-11 * size, None));
        for index in (0..fit.len() - 1).rev() {
            let (x, next) = (self.points[index].0, self.points[index + 1]);
            residual += next.1 - fit[index + 1];
            moment += residual * (next.0 - x);
            if moment / (end - x) > best.0 && nodes.binary_search(&index).is_err() {
                best = (moment / (end - x), Some(index));
            }
        }
        best.1
    }

    /// How far `fit` can move towards `goal` before a kink turns negative, and which node that is.
    fn first_lost_kink(&self, fit: &[f64], goal: &[f64], nodes: &[usize]) -> Option<(f64, usize)> {
        let kink = |ys: &[f64], place: usize| {
            let slope = |to: usize| {
                let (a, b) = (nodes[to - 1], nodes[to]);
                (ys[b] - ys[a]) / (self.points[b].0 - self.points[a].0)
            };
            slope(place + 1) - if place == 0 { 0.0 } else { slope(place) }
        };
        (usize::from(!self.rising)..nodes.len() - 1)
            .map(|place| (kink(fit, place).max(0.0), kink(goal, place), place))
            .filter(|&(_, wanted, _)| wanted < 0.0)
            .map(|(now, wanted, place)| (now / (now - wanted), place))
            .min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The least-squares fit with these nodes, at every point.
    fn through(&self, nodes: &[usize]) -> Vec<f64> {
        // Each point is a blend of one node and the next.
        let mut blends = vec![(0, 0.0); nodes[0] + 1];
        for (place, (&a, &b)) in nodes.iter().tuple_windows().enumerate() {
            let (start, width) = (self.points[a].0, self.points[b].0 - self.points[a].0);
            blends.extend(self.points[a + 1..=b].iter().map(|p| (place, (p.0 - start) / width)));
        }
        let [mut diagonal, mut beside, mut heights] = [(); 3].map(|()| vec![0.0; nodes.len() + 1]);
        for (&(place, t), &(_, y)) in blends.iter().zip(self.points) {
            diagonal[place] += (1.0 - t) * (1.0 - t);
            diagonal[place + 1] += t * t;
            beside[place] += (1.0 - t) * t;
            heights[place] += (1.0 - t) * y;
            heights[place + 1] += t * y;
        }
        for place in 1..nodes.len() {
            let factor = beside[place - 1] / diagonal[place - 1];
            diagonal[place] -= factor * beside[place - 1];
            heights[place] -= factor * heights[place - 1];
        }
        for place in (0..nodes.len()).rev() {
            heights[place] =
                (heights[place] - beside[place] * heights[place + 1]) / diagonal[place];
        }
        let value = |&(at, t): &(usize, f64)| heights[at] + t * (heights[at + 1] - heights[at]);
        blends.iter().map(value).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(random: &mut fastrand::Rng, count: usize) -> Vec<f64> {
        (0..count).map(|_| random.f64()).collect()
    }

    /// A point of a cone is the nearest if the residual is orthogonal to it and at no acute angle
    /// to any generator.
    fn assert_nearest(given: &[f64], fit: &[f64], generators: impl Iterator<Item = Vec<f64>>) {
        let along = |ray: &[f64]| -> f64 {
            itertools::izip!(given, fit, ray).map(|(y, fit, ray)| (y - fit) * ray).sum()
        };
        assert!(along(fit).abs() < 1e-8);
        let constants = [1.0, -1.0].map(|level| vec![level; fit.len()]);
        for ray in generators.chain(constants) {
            assert!(along(&ray) < 1e-8, "{given:?} -> {fit:?}");
        }
    }

    #[test]
    fn fit_peak_is_the_nearest_peak() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (1..12).cycle().take(300) {
            let (given, top) = (noise(&mut random, count), random.usize(..count));
            let mut fit = given.clone();
            fit_peak(&mut fit, 1.0, top);
            assert!(fit[..=top].is_sorted() && fit[top..].iter().rev().is_sorted());
            let plateau = |(a, b)| (0..count).map(|i| f64::from((a..=b).contains(&i))).collect();
            assert_nearest(&given, &fit, (0..=top).cartesian_product(top..count).map(plateau));
        }
    }

    #[test]
    fn fit_bend_is_the_nearest_bend_on_uneven_knots() {
        let mut random = fastrand::Rng::with_seed(2);
        for count in (1..30).cycle().take(600) {
            let gaps = noise(&mut random, count);
            let xs: Vec<f64> = (1..=count)
                .map(|end| gaps[..end].iter().map(|gap| 1e-4f64.powf(*gap)).sum())
                .collect();
            let bend = [1.0, -1.0][random.usize(..2)];
            let slope = [None, Some(1.0), Some(-1.0)][random.usize(..3)];
            let given = noise(&mut random, count);
            let mut fit = given.clone();
            fit_bend(&xs, &mut fit, bend, slope);
            let slopes = (1..count).map(|i| (fit[i] - fit[i - 1]) / (xs[i] - xs[i - 1]));
            assert!(slopes.clone().tuple_windows().all(|(a, b)| bend * (b - a) > -1e-8));
            assert!(slopes.clone().all(|each| each * slope.unwrap_or(0.0) > -1e-8));
            let sides = slope.map_or(vec![1.0, -1.0], |slope| vec![slope * bend]);
            let hinge = |(at, side): (&f64, f64)| {
                xs.iter().map(|x| bend * (side * (x - at)).max(0.0)).collect()
            };
            assert_nearest(&given, &fit, xs.iter().cartesian_product(sides).map(hinge));
        }
    }
}
