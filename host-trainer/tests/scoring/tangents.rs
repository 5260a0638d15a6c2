//! Naive one-sided derivatives in `f64`, by dual numbers. They share no code with the product.

use monolattice_trainer::model::{Calibrator, Interpolation, Lattice, Link, Spec};

/// A value, and how fast it changes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dual {
    pub value: f64,
    pub rate: f64,
}

/// A row in which one feature moves.
pub struct Tangent<'a> {
    pub spec: &'a Spec,
    /// As the model takes it.
    pub row: &'a [f64],
    pub feature: usize,
    /// 1 if the feature rises, and -1 if it falls.
    pub way: f64,
    /// Values that are this close count as equal, so that their rates decide.
    pub slack: f64,
}

impl Tangent<'_> {
    /// The raw score, and the most that its terms' rates could add up to.
    pub fn raw(&self) -> (Dual, f64) {
        let spec = self.spec;
        let calibrated: Vec<Dual> = spec.calibrators.iter().map(|it| self.calibrate(it)).collect();
        let (mut raw, mut reach) = (Dual { value: spec.bias, rate: 0.0 }, 0.0);
        for term in &spec.linear {
            raw = plus(raw, term.weight, calibrated[term.calibrator]);
            reach += (term.weight * calibrated[term.calibrator].rate).abs();
        }
        for lattice in &spec.lattices {
            raw = plus(raw, lattice.weight, self.interpolate(lattice, &calibrated));
            let most = lattice.values.iter().fold(0.0, |most, value| value.abs().max(most));
            for (&calibrator, &size) in lattice.calibrators.iter().zip(&lattice.sizes) {
                reach += (lattice.weight * most * size as f64 * calibrated[calibrator].rate).abs();
            }
        }
        (raw, reach)
    }

    /// The rate of the score for each unit of the raw score's rate.
    pub fn gain(&self, raw: Dual) -> f64 {
        let unit = Dual { rate: raw.rate.signum(), ..raw };
        let curve = self.spec.output.calibrator.as_ref();
        let z = curve.map_or(unit, |it| follow(&it.inputs, &it.outputs, unit, self.slack));
        let link = match self.spec.output.link {
            Link::Identity => 1.0,
            Link::Logistic => 0.25 / (z.value / 2.0).cosh().powi(2),
            Link::Exponential => z.value.exp(),
        };
        link * z.rate * unit.rate
    }

    fn calibrate(&self, calibrator: &Calibrator) -> Dual {
        let (feature, value) =
            (&self.spec.features[calibrator.feature], self.row[calibrator.feature]);
        let key = |&x: &f64| crate::key(feature, x);
        let fixed = if feature.categories.is_some() {
            let code = (0..calibrator.outputs.len()).find(|&code| code as f64 == value);
            code.map_or(calibrator.missing, |code| calibrator.outputs[code])
        } else if let Some(special) = feature.special.iter().position(|it| key(it) == value) {
            calibrator.special[special]
        } else if value.is_nan() {
            calibrator.missing
        } else {
            let rate = if calibrator.feature == self.feature { self.way } else { 0.0 };
            let knots: Vec<f64> = calibrator.inputs.iter().map(key).collect();
            return follow(&knots, &calibrator.outputs, Dual { value, rate }, 0.0);
        };
        Dual { value: fixed, rate: 0.0 }
    }

    /// Weighs every vertex by its offsets from the point.
    fn interpolate(&self, lattice: &Lattice, calibrated: &[Dual]) -> Dual {
        let (zero, one) = (Dual::default(), Dual { value: 1.0, rate: 0.0 });
        let max = |a: Dual, b: Dual| {
            let is_tied = (a.value - b.value).abs() <= self.slack;
            if if is_tied { a.rate > b.rate } else { a.value > b.value } { a } else { b }
        };
        let mut sum = zero;
        for (vertex, &value) in lattice.values.iter().enumerate() {
            let (mut rest, mut product, mut ahead, mut behind) = (vertex, one, zero, zero);
            for (&calibrator, &size) in lattice.calibrators.iter().zip(&lattice.sizes).rev() {
                let start = Dual { value: -((rest % size) as f64), rate: 0.0 };
                let offset = plus(start, (size - 1) as f64, calibrated[calibrator]);
                let opposite = plus(zero, -1.0, offset);
                rest /= size;
                let hat = max(plus(one, -1.0, max(offset, opposite)), zero);
                product = Dual {
                    value: product.value * hat.value,
                    rate: product.rate * hat.value + product.value * hat.rate,
                };
                (ahead, behind) = (max(ahead, offset), max(behind, opposite));
            }
            let weight = match self.spec.interpolation {
                Interpolation::Multilinear => product,
                Interpolation::Simplex => max(plus(plus(one, -1.0, ahead), -1.0, behind), zero),
            };
            sum = plus(sum, value, weight);
        }
        sum
    }
}

fn plus(sum: Dual, weight: f64, term: Dual) -> Dual {
    Dual { value: sum.value + weight * term.value, rate: sum.rate + weight * term.rate }
}

/// A line through points, which is flat beyond them.
fn follow(xs: &[f64], ys: &[f64], x: Dual, slack: f64) -> Dual {
    let is_passed = |&&knot: &&f64| {
        if (x.value - knot).abs() <= slack { x.rate >= 0.0 } else { x.value > knot }
    };
    match xs.iter().filter(is_passed).count() {
        0 => Dual { value: ys[0], rate: 0.0 },
        passed if passed == xs.len() => Dual { value: ys[passed - 1], rate: 0.0 },
        high => {
            let slope = (ys[high] - ys[high - 1]) / (xs[high] - xs[high - 1]);
            Dual { value: ys[high - 1] + slope * (x.value - xs[high - 1]), rate: slope * x.rate }
        }
    }
}
