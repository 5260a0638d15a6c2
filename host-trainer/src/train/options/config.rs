//! Config files: the options and the shape flags, as TOML keys.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Options;
use crate::error::{ensure, invalid};
use crate::flags::ShapeFlags;
use crate::{Result, io};

const MAX_BYTES: usize = 16 << 20;

impl Options {
    /// Parses a config file. A key is spelled as its flag, with hyphens or underscores.
    pub fn from_toml(text: &str) -> Result<Self> {
        let (options, shapes) = parse(text)?;
        options.with_shapes(&shapes)
    }

    /// These options and shapes, with what they leave unset taken from a config file.
    pub fn with_config(self, shapes: ShapeFlags, path: &Path) -> Result<Self> {
        self.check().and(shapes.constraints())?;
        let checked = |(options, shapes): (Self, ShapeFlags)| {
            options.check().and(shapes.constraints()).map(|_| (options, shapes))
        };
        let config = parse(&io::read_text(path, MAX_BYTES)?).and_then(checked);
        let (defaults, default_shapes) = config.map_err(|error| error.within(path.display()))?;
        self.or(&defaults).with_shapes(&overlay(shapes, &default_shapes))
    }

    /// These options, with the constraints that some flags state added to theirs.
    pub fn with_shapes(mut self, shapes: &ShapeFlags) -> Result<Self> {
        self.constraints.extend(shapes.constraints()?);
        Ok(self)
    }

    /// These options, with what they leave unset taken from `defaults`.
    #[must_use]
    pub fn or(self, defaults: &Self) -> Self {
        overlay(self, defaults)
    }
}

fn parse(text: &str) -> Result<(Options, ShapeFlags)> {
    let mut table = with_underscores(text.parse().map_err(|cause| invalid!("{cause}"))?)?;
    let features = table.get_mut("features").and_then(toml::Value::as_table_mut);
    for (_, settings) in features.into_iter().flatten() {
        if let toml::Value::Table(settings) = settings {
            *settings = with_underscores(std::mem::take(settings))?;
        }
    }
    let shape_keys = json!(ShapeFlags::default());
    let (shapes, options) = table.into_iter().partition(|(key, _)| shape_keys.get(key).is_some());
    Ok((convert(options)?, convert(shapes)?))
}

fn with_underscores(table: toml::Table) -> Result<toml::Table> {
    let mut respelled = toml::Table::new();
    for (key, value) in table {
        ensure!(respelled.insert(key.replace('-', "_"), value).is_none(), "`{key}` is set twice");
    }
    Ok(respelled)
}

fn convert<T: DeserializeOwned>(table: toml::Table) -> Result<T> {
    serde_path_to_error::deserialize(table)
        .map_err(|cause| invalid!("`{}`: {}", cause.path(), cause.inner().message()))
}

/// `defaults`, with each field that `own` sets replaced.
fn overlay<T: Default + Serialize + DeserializeOwned>(own: T, defaults: &T) -> T {
    let (mut merged, unset) = (json!(defaults), json!(T::default()));
    for (key, value) in json!(own).as_object().into_iter().flatten() {
        if *value != unset[key] {
            merged[key] = value.clone();
        }
    }
    serde_json::from_value(merged).unwrap_or(own)
}
