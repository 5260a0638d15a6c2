//! The exports that a C compiler reads.
//!
//! In a template, `prefix_` and `PREFIX_` stand for the user's name in each case.

mod arrays;
mod interface;
mod text;

use std::path::Path;

use minijinja::{Environment, Value, context};

use super::document::{Document, MARKER};
use super::layout::{Extras, Layout};
use crate::Result;
use crate::error::ensure;
use crate::file::JointFile;
use interface::Interface;

const NOTICE: &str = include_str!("templates/notice.h");
const HEADER: &str = include_str!("templates/model.h");
/// Each part uses only those before it, and is empty unless the model needs it.
const SCORER: &str = concat!(
    include_str!("templates/source/common.c"),
    include_str!("templates/source/platform.c"),
    include_str!("templates/source/tables.c"),
    include_str!("templates/source/arithmetic.c"),
    include_str!("templates/source/locate.c"),
    include_str!("templates/source/seek.c"),
    include_str!("templates/source/calibrate.c"),
    include_str!("templates/source/axis.c"),
    include_str!("templates/source/cell.c"),
    include_str!("templates/source/cohorts.c"),
    include_str!("templates/source/rest.c"),
    include_str!("templates/source/sum.c"),
    include_str!("templates/source/stages.c"),
    include_str!("templates/source/score.c"),
    include_str!("templates/source/real.c"),
    include_str!("templates/source/motion.c"),
    include_str!("templates/source/pull.c"),
    include_str!("templates/source/gain.c"),
    include_str!("templates/source/slopes.c"),
    include_str!("templates/source/solve.c"),
    include_str!("templates/source/self_test.c"),
);
const ARRAY: &str = include_str!("templates/array.c");
const PROPERTIES: &str = include_str!("templates/library.properties");
const SKETCH: &str = include_str!("templates/Score.ino");

/// One model under one name.
pub(super) struct Writer<'a> {
    file: &'a JointFile,
    prefix: String,
    /// What every template may use.
    common: Value,
}

impl<'a> Writer<'a> {
    /// Without a `name`, the destination's serves.
    pub fn new(
        file: &'a JointFile,
        name: Option<&str>,
        destination: &Path,
        extras: Extras,
    ) -> Result<Self> {
        let stem = destination.file_stem().unwrap_or_default().to_string_lossy();
        let prefix = name.map_or_else(|| text::prefix_like(&stem), str::to_owned);
        text::check_prefix(&prefix)?;
        let interface = Value::from_serialize(Interface::new(file, &prefix, extras));
        let own = context! { marker => MARKER, name => prefix };
        let common = context! { ..own, ..interface, ..Value::from_serialize(extras) };
        Ok(Self { file, prefix, common })
    }

    /// The scorer in C, and its header beside it.
    pub fn source(&self, layout: &Layout, path: &Path) -> Result<Vec<Document>> {
        ensure!(
            !has_extension(path, "h"),
            "{}: name the .c file; its header is written beside it",
            path.display()
        );
        let [notice, interface] = [NOTICE, HEADER].map(|text| self.render(text, context! {}));
        let values = context! { notice, interface, ..arrays::values(layout, &self.prefix) };
        Ok(with_header(path, self.render(SCORER, values), notice + &interface))
    }

    /// The stripped file as an array: in a `.c` file with a header beside it, or else in one header.
    pub fn array(&self, path: &Path) -> Vec<Document> {
        let stripped = self.file.stripped();
        let size = stripped.bytes().len();
        let bytes = stripped.bytes().iter().map(|byte| format!("0x{byte:02x}")).collect();
        let (bytes, is_static) = (text::initialiser(&[bytes]), !has_extension(path, "c"));
        let array = self.render(ARRAY, context! { bytes, is_static });
        let template = [NOTICE, HEADER].concat();
        if is_static {
            let header = self.render(&template, context! { size, array => array.trim_end() });
            return vec![Document::named(path, header)];
        }
        let header = self.render(&template, context! { size });
        with_header(path, format!("{header}\n{array}"), header)
    }

    /// A folder that the Arduino tools take as a library, with an example sketch.
    pub fn arduino_library(&self, layout: &Layout, folder: &Path) -> Result<Vec<Document>> {
        ensure!(folder != Path::new("-"), "an Arduino library is a folder; give -o its name");
        let sources =
            self.source(layout, &folder.join("src").join(format!("{}.c", self.prefix)))?;
        let others = [("library.properties", PROPERTIES), ("examples/Score/Score.ino", SKETCH)]
            .map(|(path, text)| {
                Document::named(&folder.join(path), self.render(text, context! {}))
            });
        Ok(sources.into_iter().chain(others).map(Document::implied).collect())
    }

    fn render(&self, template: &str, values: Value) -> String {
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_keep_trailing_newline(true);
        let template =
            template.replace("prefix_", "{{ name }}_").replace("PREFIX_", "{{ name|upper }}_");
        let rendered =
            environment.render_str(&template, context! { ..values, ..self.common.clone() });
        rendered.expect("the templates are valid")
    }
}

/// A source file holds its header's text too, so on standard output it stands alone.
fn with_header(path: &Path, source: String, header: String) -> Vec<Document> {
    let header = Document::named(&path.with_extension("h"), header).implied();
    let header = (path != Path::new("-") && (path.is_file() || !path.exists())).then_some(header);
    [Document::named(path, source)].into_iter().chain(header).collect()
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
