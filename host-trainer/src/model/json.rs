//! The JSON form: a [`Spec`] or a [`Joint`] under a format name and a version.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{
    DeserializeOwned, DeserializeSeed, IgnoredAny, IntoDeserializer, MapAccess, Visitor,
};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Joint, Spec};
use crate::Result;
use crate::error::{ensure, invalid};

const FORMAT: &str = "monolattice-model";
/// The version that holds one output, and the one that holds several.
const PLAIN_VERSION: u64 = 1;
const JOINT_VERSION: u64 = 2;

impl Spec {
    /// Parses the JSON form of one output. It does not check what that says.
    pub fn from_json(text: &str) -> Result<Self> {
        ensure!(
            version(text)? == PLAIN_VERSION,
            "`version` {JOINT_VERSION} holds several outputs, but this needs a model of one"
        );
        parse(text)
    }

    /// Writes the JSON form, with numbers that read back exactly.
    pub fn to_json(&self) -> String {
        write(PLAIN_VERSION, self)
    }
}

impl Joint {
    /// Parses the JSON form of one output or more. It does not check what that says.
    pub fn from_json(text: &str) -> Result<Self> {
        if version(text)? == PLAIN_VERSION {
            parse::<Spec>(text).map(Self::from)
        } else {
            parse(text)
        }
    }

    /// Writes the JSON form. One output is written as an ordinary model.
    pub fn to_json(&self) -> String {
        match &self.outputs[..] {
            [only] => only.spec.to_json(),
            _ => write(JOINT_VERSION, self),
        }
    }
}

fn version(text: &str) -> Result<u64> {
    let Heading { format, version } =
        serde_json::from_str(text).map_err(|cause| invalid!("not a JSON model: {cause}"))?;
    ensure!(format == FORMAT, "not a JSON model: `format` must be \"{FORMAT}\"");
    [PLAIN_VERSION, JOINT_VERSION].into_iter().find(|&known| version == known).ok_or_else(|| {
        invalid!(
            "`version` is {version}, but this release reads {PLAIN_VERSION} and {JOINT_VERSION}"
        )
    })
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    // Straight from the text: a `Value` would drop a repeated key, and lose each error's line.
    let mut document = serde_json::Deserializer::from_str(text);
    let mut track = serde_path_to_error::Track::new();
    let model = serde_path_to_error::Deserializer::new(&mut document, &mut track)
        .deserialize_map(ModelVisitor(PhantomData));
    model.map_err(|cause| match track.path() {
        path if path.iter().len() == 0 => invalid!("{cause}"),
        path => invalid!("{path}: {cause}"),
    })
}

fn write(version: u64, model: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Document<T> {
        format: &'static str,
        version: u64,
        #[serde(flatten)]
        model: T,
    }
    let document = Document { format: FORMAT, version, model };
    serde_json::to_string_pretty(&document).expect("a model has only string keys") + "\n"
}

/// The keys that are read first, because they say what the others mean.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Heading {
    format: Value,
    version: Value,
}

struct ModelVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ModelVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(WithoutHeading(map)))
    }
}

/// An object's entries, less those of [`Heading`].
struct WithoutHeading<A>(A);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for WithoutHeading<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.0.next_key::<String>()? {
            if key != "format" && key != "version" {
                return seed.deserialize(key.into_deserializer()).map(Some);
            }
            self.0.next_value::<IgnoredAny>()?;
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}
