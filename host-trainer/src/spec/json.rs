//! The JSON form: a [`Spec`] under a format name and a version.

use serde::Serialize;
use serde_json::Value;

use super::Spec;
use crate::Result;
use crate::error::{ensure, invalid};

const FORMAT: &str = "monolattice-model";
const VERSION: u64 = 1;

impl Spec {
    /// Parses the JSON form. [`Spec::repair`] then checks what it says.
    pub fn from_json(text: &str) -> Result<Self> {
        let mut document: serde_json::Map<String, Value> =
            serde_json::from_str(text).map_err(|cause| invalid!("not a JSON model: {cause}"))?;
        ensure!(
            document.remove("format").is_some_and(|format| format == FORMAT),
            "not a JSON model: `format` must be \"{FORMAT}\""
        );
        let version = document.remove("version").unwrap_or_default();
        ensure!(version == VERSION, "`version` is {version}, but this release reads {VERSION}");
        serde_path_to_error::deserialize(Value::Object(document))
            .map_err(|cause| invalid!("{cause}"))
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
