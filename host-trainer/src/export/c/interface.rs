//! What a C caller sees of a model: the values of `templates/model.h`.

use itertools::Itertools;
use serde::Serialize;

use super::text::{self, Constants};
use crate::file::ModelFile;
use crate::model::{Feature, Input, Interval};

#[derive(Serialize)]
pub struct Interface {
    id: String,
    schema: String,
    is_integer: bool,
    score_exponent: i32,
    score_one: Option<i32>,
    features: Vec<CFeature>,
}

#[derive(Serialize)]
struct CFeature {
    constant: String,
    about: String,
    /// The constant and the label of each.
    categories: Vec<(String, String)>,
    /// A constant and its value.
    scale: Option<(String, String)>,
    /// A value that a row might hold.
    example: String,
}

impl Interface {
    pub fn new(file: &ModelFile, prefix: &str) -> Self {
        let (spec, model) = (file.spec(), file.model());
        let is_integer = spec.input == Input::Integer;
        let mut constants = Constants::new(prefix);
        // Features are named first, so that no category takes the name that one of them should have.
        let features = spec.features.iter().enumerate();
        let names =
            features.map(|(at, each)| constants.name("FEATURE", &each.name, at)).collect_vec();
        let features = itertools::izip!(0.., &spec.features, names, spec.knot_ranges());
        let features = features.map(|(index, feature, constant, range)| {
            let labels = feature.categories.iter().flatten().enumerate();
            let categories = labels
                .map(|(at, label)| (constants.name(&feature.name, label, at), text::quoted(label)))
                .collect_vec();
            let scale = feature.scale.map(|scale| {
                let literal = if scale < 2e9 { scale.to_string() } else { format!("{scale:e}") };
                (constants.name("SCALE", &feature.name, index), literal)
            });
            let middle = range.map_or(0.0, |range| range.low.midpoint(range.high));
            let example = match categories.first() {
                Some((constant, _)) => constant.clone(),
                None if is_integer => {
                    text::integer((middle * feature.scale.unwrap_or(1.0)).round() as i32)
                }
                None => text::float(middle as f32),
            };
            CFeature { constant, about: about(feature, range), categories, scale, example }
        });
        let [id, schema] = model.identity().map_or([0; 2], |each| [each.id, each.schema]);
        let score_exponent = model.score_exponent();
        Self {
            id: format!("{id:016x}"),
            schema: format!("{schema:016x}"),
            is_integer,
            score_exponent,
            score_one: (-30..=0).contains(&score_exponent).then(|| 1 << -score_exponent),
            features: features.collect(),
        }
    }
}

fn about(feature: &Feature, range: Option<Interval>) -> String {
    let range =
        range.map(|Interval { low, high }| format!("{:?} to {:?}", low as f32, high as f32));
    let direction = feature.monotonic.map(|direction| direction.to_string());
    [Some(text::quoted(&feature.name)), range, direction].into_iter().flatten().join(", ")
}
