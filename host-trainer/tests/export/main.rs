//! Importing, exporting and inspecting models.
//!
//! The ignored tests need cross compilers and emulators; `.ci/export` runs them.

mod c;
mod c_outputs;
mod instructions;
mod integers;
mod json;
mod outputs;
mod panels;
mod tables;
mod toolchains;

use std::fs;
use std::path::Path;
use std::process::Command;

use monolattice_trainer::data::Rows;
use monolattice_trainer::export::{self, Format, Options};
use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::import::{ImportOptions, import};
use monolattice_trainer::model::{Precision, Spec};
use monolattice_trainer::{Result, score};

const BOARD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/firmware/board");
const PRECISIONS: [Precision; 2] = [Precision::Bits16, Precision::Bits32];

/// Every four seeds give both input types at both precisions.
fn random_file(seed: u64) -> ModelFile {
    let spec = if seed % 4 < 2 { simulate::model(seed) } else { simulate::integer_model(seed) };
    ModelFile::unproved(&spec, PRECISIONS[seed as usize % 2]).unwrap()
}

/// Probe rows in the user's units.
fn probes(spec: &Spec, count: usize) -> Vec<f64> {
    let scales = spec.features.iter().map(|feature| feature.scale.unwrap_or(1.0)).cycle();
    simulate::probes::values(spec, count, 7)
        .into_iter()
        .zip(scales)
        .map(|(x, scale)| x / scale)
        .collect()
}

fn scores(file: &ModelFile, rows: &[f64]) -> Vec<f64> {
    score::scores(file, &Rows::from_real(file.spec(), rows)).unwrap()
}

fn import_text(name: &str, text: &str, options: &ImportOptions) -> Result<ModelFile> {
    import_joint(name, text, options)?.alone(0)
}

fn import_joint(name: &str, text: &str, options: &ImportOptions) -> Result<JointFile> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    Ok(import(&folder.path().join(name), options)?.file)
}

fn import_table(text: &str) -> ModelFile {
    import_text("table.csv", text, &ImportOptions::default()).unwrap()
}

fn export_options(to: Format) -> Options {
    Options {
        to,
        name: None,
        self_test: None,
        slopes: false,
        solve: false,
        small: false,
        breakpoints: vec![],
        conversion: Default::default(),
    }
}

fn export_text(file: impl Into<JointFile>, to: Format) -> String {
    let mut exported = export::export(file, &export_options(to), Path::new("-")).unwrap();
    String::from_utf8(exported.files.remove(0).bytes).unwrap()
}

/// Writes `NAME.c` and `NAME.h`, with a self-test if `test_rows` is given.
fn write_c(file: &ModelFile, folder: &Path, name: &str, test_rows: Option<usize>) {
    write_with(file, &Options { self_test: test_rows, ..export_options(Format::C) }, folder, name);
}

fn write_with(file: impl Into<JointFile>, options: &Options, folder: &Path, name: &str) {
    export::export(file, options, &folder.join(format!("{name}.c"))).unwrap().write(&[]).unwrap();
}

/// Runs a command line of plain words in a folder, and returns all that it printed.
fn run(folder: &Path, line: &str) -> String {
    let mut words = line.split_whitespace();
    let program = words.next().unwrap();
    let program = program.strip_prefix("./").map_or(program.into(), |local| folder.join(local));
    let output = Command::new(program).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|cause| panic!("{line}: {cause}"));
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{line}\n{printed}");
    printed
}
