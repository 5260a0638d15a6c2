//! The JSON form: a [`Spec`] under a format name and a version.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, IgnoredAny, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::Spec;
use crate::Result;
use crate::error::{ensure, invalid};

const FORMAT: &str = "monolattice-model";
const VERSION: u64 = 1;

impl Spec {
    /// Parses the JSON form. It does not check what that says.
    pub fn from_json(text: &str) -> Result<Self> {
        let Heading { format, version } =
            serde_json::from_str(text).map_err(|cause| invalid!("not a JSON model: {cause}"))?;
        ensure!(format == FORMAT, "not a JSON model: `format` must be \"{FORMAT}\"");
        ensure!(version == VERSION, "`version` is {version}, but this release reads {VERSION}");
        // Straight from the text: a `Value` would drop a repeated key, and lose each error's line.
        let mut document = serde_json::Deserializer::from_str(text);
        let mut track = serde_path_to_error::Track::new();
        let spec = serde_path_to_error::Deserializer::new(&mut document, &mut track)
            .deserialize_map(SpecVisitor);
        spec.map_err(|cause| match track.path() {
            path if path.iter().len() == 0 => invalid!("{cause}"),
            path => invalid!("{path}: {cause}"),
        })
    }

    /// Writes the JSON form, with numbers that read back exactly.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            format: &'static str,
            version: u64,
            #[serde(flatten)]
            model: &'a Spec,
        }
        let document = Document { format: FORMAT, version: VERSION, model: self };
        serde_json::to_string_pretty(&document).expect("a model has only string keys") + "\n"
    }
}

/// The keys that are read first, because they say what the others mean.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Heading {
    format: Value,
    version: Value,
}

struct SpecVisitor;

impl<'de> Visitor<'de> for SpecVisitor {
    type Value = Spec;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Spec, A::Error> {
        Spec::deserialize(MapAccessDeserializer::new(WithoutHeading(map)))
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
