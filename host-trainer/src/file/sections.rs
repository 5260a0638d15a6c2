//! The optional sections of a file: all that scoring does not need.

use itertools::Itertools;
use monolattice::Model;
use monolattice::format::{Payload, Settings, find_section, section};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::knots::Domain;
use super::pack::key_bytes;
use super::stored::{StoredJoint, score_scale};
use crate::error::{ensure, invalid};
use crate::model::{Constraint, Direction, Feature, Input, Joint, Link, Spec, Training};
use crate::{Error, Result};

const HASH: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);

/// The body of [`section::NOTES`]. As JSON, it can gain keys that older readers skip.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Notes {
    pub monotonic: Vec<Option<Direction>>,
    pub scales: Vec<Option<f64>>,
    pub constraints: Vec<Constraint>,
    pub training: Option<Training>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score_scale: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The special values that the keys of a float model round, each after its feature's index.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub special: Vec<(usize, f64)>,
}

/// The notes of several outputs. A key on which they all agree stands once, beside `outputs`.
#[derive(Default, Serialize, Deserialize)]
struct JointNotes {
    #[serde(flatten)]
    shared: Map<String, Value>,
    #[serde(default)]
    outputs: Vec<Map<String, Value>>,
}

impl Notes {
    fn of(spec: &Spec) -> Self {
        let features = spec.features.iter().enumerate().filter(|_| spec.input == Input::Float);
        let specials =
            features.flat_map(|(at, each)| each.special.iter().map(move |&code| (at, code)));
        Self {
            monotonic: spec.features.iter().map(|feature| feature.monotonic).collect(),
            scales: spec.features.iter().map(|feature| feature.scale).collect(),
            constraints: spec.constraints.clone(),
            training: spec.training.clone(),
            score_scale: spec.output.scale,
            tolerance: spec.tolerance,
            special: specials.filter(|entry| Feature::is_long_code(entry.1)).collect(),
        }
    }

    pub fn read(sections: &[u8]) -> Result<Self> {
        read_notes(sections)
    }

    /// The notes of each of `count` outputs.
    pub fn read_each(
        sections: &[u8],
        count: usize,
    ) -> Result<impl Iterator<Item = Result<Self>> + use<>> {
        let JointNotes { shared, outputs } = read_notes(sections)?;
        ensure!(
            outputs.is_empty() || outputs.len() == count,
            "the model's notes are malformed: they describe {} of {count} outputs",
            outputs.len()
        );
        Ok(outputs.into_iter().pad_using(count, |_| Map::new()).map(move |own| {
            let keys = shared.clone().into_iter().chain(own);
            serde_json::from_value(keys.collect()).map_err(malformed_notes)
        }))
    }
}

impl JointNotes {
    fn of(joint: &Joint) -> Self {
        let keys = |spec| match serde_json::to_value(Notes::of(spec)) {
            Ok(Value::Object(keys)) => keys,
            _ => unreachable!("notes are an object with only string keys"),
        };
        let mut outputs = joint.specs().map(keys).collect_vec();
        let mut shared = outputs[0].clone();
        shared.retain(|key, value| outputs.iter().all(|own| own.get(key) == Some(value)));
        outputs.iter_mut().for_each(|own| own.retain(|key, _| !shared.contains_key(key)));
        Self { shared, outputs }
    }
}

fn read_notes<T: Default + DeserializeOwned>(sections: &[u8]) -> Result<T> {
    let notes = find_section(sections, section::NOTES).map(serde_json::from_slice).transpose();
    Ok(notes.map_err(malformed_notes)?.unwrap_or_default())
}

fn malformed_notes(cause: serde_json::Error) -> Error {
    invalid!("the model's notes are malformed: {cause}")
}

/// Every section of the file of `spec`, given its payload without any.
pub(super) fn describe(payload: &Payload, spec: &Spec) -> Vec<u8> {
    let mut sections = Vec::new();
    put_identity(&mut sections, &encode(payload), &schema(spec, &payload.settings));
    put_row(&mut sections, spec);
    put_notes(&mut sections, &Notes::of(spec));
    sections
}

/// The same for several outputs, given the body of their `heads` too.
pub(super) fn describe_joint(
    payload: &Payload,
    heads: &[u8],
    stored: &StoredJoint,
    joint: &Joint,
) -> Vec<u8> {
    let names = zero_ended(joint.outputs.iter().map(|output| &output.name));
    let outputs = joint.specs().zip(&stored.outputs);
    let schemas = outputs.map(|(spec, output)| schema(spec, &output.settings)).collect_vec();
    let mut sections = Vec::new();
    put(&mut sections, section::HEADS, heads);
    put_identity(
        &mut sections,
        &encode(&(payload, heads)),
        &encode(&(joint.kind, &names, schemas)),
    );
    put_row(&mut sections, &joint.outputs[0].spec);
    put(&mut sections, section::OUTPUT_NAMES, &names);
    put_notes(&mut sections, &JointNotes::of(joint));
    sections
}

/// The sections of one output of a stripped model, given its payload without any.
pub(super) fn pass_on(payload: &Payload, whole: &Model, output: usize) -> Vec<u8> {
    let mut sections = Vec::new();
    if let Some(identity) = whole.identity() {
        // The names are gone, but the same output of the same schema still takes the same rows.
        put_identity(&mut sections, &encode(payload), &encode(&(identity.schema, output)));
    }
    copy(&mut sections, section::REFERENCE, whole.payload().map_or(&[], |it| it.sections));
    sections
}

/// What a program must know of one output to call it.
fn schema(spec: &Spec, settings: &Settings) -> Vec<u8> {
    let scales = spec.features.iter().map(|feature| feature.scale.unwrap_or(1.0)).collect_vec();
    let mut schema = encode(&(settings.input, feature_names(spec), scales));
    // A probability always has the same unit, and any other integer result may change its own.
    if spec.input == Input::Integer && spec.output.link != Link::Logistic {
        schema.extend(encode(&score_scale(settings, spec.output.scale)));
    }
    schema
}

fn feature_names(spec: &Spec) -> Vec<u8> {
    let texts = |feature: &Feature| {
        encode(&zero_ended([&feature.name].into_iter().chain(feature.categories.iter().flatten())))
    };
    spec.features.iter().flat_map(texts).collect()
}

fn zero_ended<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<u8> {
    texts.flat_map(|text| text.bytes().chain([0])).collect()
}

fn put_identity(sections: &mut Vec<u8>, scored: &[u8], schema: &[u8]) {
    let hashes = [scored, schema].map(|bytes| HASH.checksum(bytes).to_le_bytes());
    put(sections, section::IDENTITY, hashes.as_flattened());
}

/// The reference row, and the names of a row's values.
fn put_row(sections: &mut Vec<u8>, spec: &Spec) {
    if let Some(reference) = &spec.reference {
        let missing = if spec.input == Input::Float {
            f32::NAN.to_bits() as i32
        } else {
            monolattice::MISSING_INT
        };
        let keys = reference.iter().zip(&spec.features).flat_map(|(value, feature)| match value {
            Some(value) => {
                key_bytes(Domain::of(feature, spec.input).key(*value), spec.input.into())
            }
            None => missing.to_le_bytes(),
        });
        put(sections, section::REFERENCE, &keys.collect_vec());
    }
    put(sections, section::NAMES, &feature_names(spec));
}

fn put_notes(sections: &mut Vec<u8>, notes: &impl Serialize) {
    put(sections, section::NOTES, &serde_json::to_vec(notes).expect("notes have only string keys"));
}

/// Adds the section with this tag, if `source` has one.
pub(super) fn copy(sections: &mut Vec<u8>, tag: u8, source: &[u8]) {
    if let Some(body) = find_section(source, tag) {
        put(sections, tag, body);
    }
}

pub(super) fn put(sections: &mut Vec<u8>, tag: u8, body: &[u8]) {
    sections.extend(encode(&(tag, body)));
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every sequence has a known length")
}
