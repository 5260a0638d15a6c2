//! What a C caller sees of a model: the values of `templates/model.h`.

use itertools::Itertools;
use serde::Serialize;

use super::text::{self, Constants};
use crate::export::layout::Extras;
use crate::file::{JointFile, ModelFile};
use crate::model::{Direction, Feature, Input, Interval, OutputKind};
use crate::wording::{exact, shortest};

#[derive(Serialize)]
pub struct Interface {
    id: String,
    schema: String,
    is_integer: bool,
    kind: OutputKind,
    /// It is empty for a model of one output.
    outputs: Vec<COutput>,
    #[serde(flatten)]
    results: Results,
    features: Vec<CFeature>,
    /// Constants for the ends of the numeric features, and their values as a row holds them.
    ends: Vec<(String, String)>,
}

#[derive(Serialize)]
struct COutput {
    constant: String,
    about: String,
}

/// The units of an integer model's results. Several targets each have their own.
#[derive(Default, Serialize)]
struct Results {
    /// Constants and their values, but for a score whose scale is no power of two.
    result_exponents: Vec<(String, i32)>,
    score_ones: Vec<(String, String)>,
    /// What follows a result to make it a score: an operator and a constant.
    units: Vec<(&'static str, String)>,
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
    pub fn new(file: &JointFile, prefix: &str, extras: Extras) -> Self {
        let spec = file.inputs();
        let is_integer = spec.input == Input::Integer;
        let held = |feature: &Feature, value: f64| match spec.input {
            Input::Float => text::float(value as f32),
            Input::Integer => text::integer((value * feature.scale.unwrap_or(1.0)).round() as i32),
        };
        let mut constants = Constants::new(prefix);
        let names = if file.only().is_some() { &[] } else { file.names() };
        if !names.is_empty() {
            constants.reserve(&["OUTPUT_COUNT"]);
        }
        if extras.has_solve {
            constants.reserve(&["OUT_OF_REACH", "NO_INVERSE"]);
        }
        let output = |(at, name): (usize, &String)| COutput {
            constant: constants.name("OUTPUT", name, at),
            about: text::quoted(name),
        };
        let outputs = names.iter().enumerate().map(output).collect();
        let results = Results::new(file, &mut constants);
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
            let scale = (is_integer && feature.categories.is_none()).then(|| {
                (
                    constants.name("SCALE", &feature.name, index),
                    factor(feature.scale.unwrap_or(1.0)),
                )
            });
            let middle = range.map_or(0.0, |range| range.low.midpoint(range.high));
            let example = match categories.first() {
                Some((constant, _)) => constant.clone(),
                None => held(feature, middle),
            };
            CFeature {
                constant,
                about: about(feature, range, direction(file, index)),
                categories,
                scale,
                example,
            }
        });
        let features = features.collect();
        let mut ends = Vec::new();
        for (index, feature, range) in itertools::izip!(0.., &spec.features, spec.knot_ranges()) {
            let Some(Interval { low, high }) = range else { continue };
            for (group, end) in [("MIN", low), ("MAX", high)] {
                ends.push((constants.name(group, &feature.name, index), held(feature, end)));
            }
        }
        let [id, schema] = file.model().identity().map_or([0; 2], |each| [each.id, each.schema]);
        let [id, schema] = [id, schema].map(|hash| format!("{hash:016x}"));
        Self { id, schema, is_integer, kind: file.kind(), outputs, results, features, ends }
    }
}

impl Results {
    fn new(file: &JointFile, constants: &mut Constants) -> Self {
        let mut results = Self::default();
        match file.outputs() {
            [_, _, ..] if file.kind() == OutputKind::Targets => {
                for (at, (output, name)) in file.outputs().iter().zip(file.names()).enumerate() {
                    results.add(output, |group| constants.name(group, name, at));
                }
            }
            outputs => results.add(&outputs[0], |group| constants.fixed(group)),
        }
        results
    }

    fn add(&mut self, output: &ModelFile, mut name: impl FnMut(&str) -> String) {
        let (exponent, scale) = (output.model().score_exponent(), output.score_scale());
        let [exponent_name, one_name] = ["SCORE_EXPONENT", "SCORE_ONE"].map(&mut name);
        if libm::ldexp(scale, exponent) == 1.0 {
            self.units.push(("* 2^", exponent_name.clone()));
            self.result_exponents.push((exponent_name, exponent));
        } else {
            self.units.push(("/ ", one_name.clone()));
        }
        let is_long = scale.fract() == 0.0 && scale <= i32::MAX.into();
        let one = (is_long.then(|| format!("{scale}L"))).or(output.spec().output.scale.map(factor));
        self.score_ones.extend(one.map(|one| (one_name, one)));
    }
}

/// The direction of a feature, if every result follows it. A class's probability need not.
fn direction(file: &JointFile, feature: usize) -> Option<Direction> {
    let directions = file.outputs().iter().map(|output| output.spec().features[feature].monotonic);
    directions.dedup().exactly_one().ok()?.filter(|_| file.kind() == OutputKind::Targets)
}

/// A literal for a scale, which is an integer if it can be.
fn factor(scale: f64) -> String {
    if scale < 2e9 { scale.to_string() } else { format!("{scale:e}") }
}

fn about(feature: &Feature, range: Option<Interval>, direction: Option<Direction>) -> String {
    let range =
        range.map(|Interval { low, high }| format!("{:?} to {:?}", low as f32, high as f32));
    let direction = direction.map(|direction| direction.to_string());
    let special = feature.special.iter().map(|&value| exact(shortest(value))).join(" or ");
    let special = (!special.is_empty()).then(|| format!("special {special}"));
    [Some(text::quoted(&feature.name)), range, direction, special].into_iter().flatten().join(", ")
}
