//! A naive scorer in `f64`, from the textbook weights. It shares no code with the product.

use monolattice_trainer::model::{Calibrator, Interpolation, Lattice, Link, Spec};

/// The raw score and the score. An integer model's row is scaled.
pub fn score(spec: &Spec, row: &[f64]) -> (f64, f64) {
    let calibrated: Vec<f64> =
        spec.calibrators.iter().map(|each| calibrate(spec, each, row[each.feature])).collect();
    let mut raw = spec.bias;
    for term in &spec.linear {
        raw += term.weight * calibrated[term.calibrator];
    }
    for lattice in &spec.lattices {
        raw += lattice.weight * interpolate(lattice, &calibrated, spec.interpolation);
    }
    let value =
        spec.output.calibrator.as_ref().map_or(raw, |each| curve(&each.inputs, &each.outputs, raw));
    let score = match spec.output.link {
        Link::Identity => value,
        Link::Logistic => 1.0 / (1.0 + (-value).exp()),
        Link::Exponential => value.exp(),
    };
    (raw, score)
}

fn calibrate(spec: &Spec, calibrator: &Calibrator, value: f64) -> f64 {
    let feature = &spec.features[calibrator.feature];
    if feature.categories.is_some() {
        let code = (0..calibrator.outputs.len()).find(|&code| code as f64 == value);
        return code.map_or(calibrator.missing, |code| calibrator.outputs[code]);
    }
    let is_value =
        |special: &f64| feature.scale.map_or(*special, |scale| (special * scale).round()) == value;
    match feature.special.iter().position(is_value) {
        Some(special) => calibrator.special[special],
        None if value.is_nan() => calibrator.missing,
        None => {
            curve(&calibrator.inputs, &calibrator.outputs, value / feature.scale.unwrap_or(1.0))
        }
    }
}

fn curve(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let rise =
        |i: usize| (ys[i] - ys[i - 1]) * ((x - xs[i - 1]) / (xs[i] - xs[i - 1])).clamp(0.0, 1.0);
    ys[0] + (1..xs.len()).map(rise).sum::<f64>()
}

/// Weighs every vertex by its offsets from the point.
fn interpolate(lattice: &Lattice, calibrated: &[f64], interpolation: Interpolation) -> f64 {
    let mut sum = 0.0;
    for (vertex, value) in lattice.values.iter().enumerate() {
        let (mut rest, mut product, mut ahead, mut behind) = (vertex, 1.0, 0.0f64, 0.0f64);
        for (&calibrator, &size) in lattice.calibrators.iter().zip(&lattice.sizes).rev() {
            let offset = calibrated[calibrator] * (size - 1) as f64 - (rest % size) as f64;
            rest /= size;
            product *= (1.0 - offset.abs()).max(0.0);
            (ahead, behind) = (ahead.max(offset), behind.max(-offset));
        }
        sum += value
            * match interpolation {
                Interpolation::Multilinear => product,
                Interpolation::Simplex => (1.0 - ahead - behind).max(0.0),
            };
    }
    sum
}
