//! Seeded rows that probe a model where rounding is most likely to go wrong.

use fastrand::Rng;
use itertools::Itertools;

use crate::data::Rows;
use crate::model::{Feature, Input, Spec};

/// Some [`values`] as rows.
pub fn rows(spec: &Spec, count: usize, seed: u64) -> Rows {
    let scales = spec.features.iter().map(|feature| feature.scale.unwrap_or(1.0)).cycle();
    let values = values(spec, count, seed).into_iter().zip(scales);
    Rows::from_real(spec, &values.map(|(value, scale)| value / scale).collect_vec())
}

/// Rows, one after another, as the model takes them: an integer model's are scaled.
///
/// They hold knots and their neighbours, values between and beyond the knots, and special, missing
/// and invalid values.
pub fn values(spec: &Spec, count: usize, seed: u64) -> Vec<f64> {
    let mut rng = Rng::with_seed(seed);
    let knots = spec
        .calibrators
        .iter()
        .flat_map(|each| each.inputs.iter().map(|&knot| (each.feature, knot)));
    let knots = knots.into_group_map();
    let mut value = |index: usize, feature: &Feature| {
        let scale = feature.scale.unwrap_or(1.0);
        let knots = knots.get(&index).map_or(&[0.0][..], |knots| knots);
        let [near, far] = [(); 2].map(|()| pick(&mut rng, knots) * scale);
        let value = match (rng.u8(..20), &feature.categories) {
            (0, _) => f64::NAN,
            (1, Some(labels)) => pick(&mut rng, &[-1.0, 1.5, 1e9, 3e9, labels.len() as f64]),
            (_, Some(labels)) => rng.usize(..labels.len()) as f64,
            (1, None) => pick(&mut rng, &[f64::INFINITY, f64::NEG_INFINITY, 1e30, -1e30, -0.0]),
            (2, None) if !feature.special.is_empty() => pick(&mut rng, &feature.special) * scale,
            (3..6, None) => near,
            (6..9, None) if spec.input == Input::Integer => near + pick(&mut rng, &[-1.0, 1.0]),
            (6..9, None) => {
                pick(&mut rng, &[(near as f32).next_up(), (near as f32).next_down()]).into()
            }
            _ => near + (far - near) * (1.2 * rng.f64() - 0.1),
        };
        match spec.input {
            Input::Float => f64::from(value as f32),
            Input::Integer => value.round().clamp(-f64::from(i32::MAX), i32::MAX.into()),
        }
    };
    (0..count)
        .flat_map(|_| spec.features.iter().enumerate())
        .map(|(index, feature)| value(index, feature))
        .collect()
}

/// One of the choices.
pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
