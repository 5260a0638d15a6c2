//! Gives any bytes to a reader, and uses whatever it accepts. An error is fine; a panic is a fault.
//!
//! The seeded test in `damage.rs` and the fuzzers in `fuzz/` both call these.

use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use monolattice_trainer::data::{ReadOptions, Rows, Table, Values, read_rows, read_table};
use monolattice_trainer::export::{self, Format};
use monolattice_trainer::file::JointFile;
use monolattice_trainer::import::{ImportOptions, Imported, import};
use monolattice_trainer::inspect::inspect;
use monolattice_trainer::model::{Joint, Spec};
use monolattice_trainer::train::{self, Options, SmoothingLevel, Structure};
use monolattice_trainer::verify::{Claims, verify};
use monolattice_trainer::{Result, score};
use tempfile::NamedTempFile;

/// The columns of the sample data, configs and model agree, so that damage can go deep.
static MODEL: LazyLock<JointFile> =
    LazyLock::new(|| import_json(include_str!("samples/json/shapes.json")).unwrap());
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let file = csv_file(include_bytes!("samples/data/plain.csv"));
    read_table(file.path(), &ReadOptions::default()).unwrap().0
});

/// A model file.
pub fn model(bytes: &[u8]) -> Result<()> {
    use_model(&JointFile::from_bytes(bytes.to_vec())?)
}

/// The JSON form. What is imported keeps its scores through a round trip.
pub fn json(bytes: &[u8]) -> Result<()> {
    let file = import_json(&String::from_utf8_lossy(bytes))?;
    let again = import_json(&file.joint().to_json()).unwrap();
    assert_eq!(probe(&file, file.inputs()), probe(&again, file.inputs()));
    use_model(&file)
}

/// A look-up table.
pub fn table(bytes: &[u8]) -> Result<()> {
    use_model(&import(csv_file(bytes).path(), &ImportOptions::default())?.file)
}

/// A config, with which a few rows are then trained on.
pub fn config(bytes: &[u8]) -> Result<()> {
    let options = Options::from_toml(&String::from_utf8_lossy(bytes))?;
    options.check()?;
    assert_eq!(Options::default().or(&options).target, options.target);
    let at_most = |most: usize| move |count: usize| count.min(most);
    let is_searched = options.structure.unwrap_or_default() == Structure::Auto;
    let mut quick = Options {
        structure: if is_searched && options.lattice.is_empty() {
            Some(Structure::Rtl)
        } else {
            options.structure
        },
        smoothing: options.smoothing.or(Some(SmoothingLevel::Light)),
        epochs: Some(1),
        threads: Some(1),
        lattices: options.lattices.map(at_most(4)),
        draws: options.draws.map(at_most(2)),
        axis_size: options.axis_size.map(at_most(3)),
        start: None,
        ..options
    };
    for feature in quick.features.values_mut() {
        feature.axis_size = feature.axis_size.map(at_most(4));
    }
    let file = train::train(None, &TABLE, None, &quick, &())?.file.into();
    probe(&file, file.inputs());
    Ok(())
}

/// Rows, for training and for scoring.
pub fn data(bytes: &[u8]) -> Result<()> {
    let file = csv_file(bytes);
    let table = read_table(file.path(), &ReadOptions::default());
    if let Ok((table, _)) = &table {
        for column in &table.columns {
            let rows = match &column.values {
                Values::Numbers(numbers) => numbers.len(),
                Values::Labels { codes, .. } => codes.len(),
            };
            assert_eq!(rows, table.row_count());
        }
    }
    let columns = score::Columns { keep: &["job"], raw: true, output: None };
    score::write_csv(&*MODEL, file.path(), columns, |_| Ok(()))?;
    let dataset = read_rows(file.path(), MODEL.inputs(), &["y"])?;
    assert_eq!(dataset.rows.len(), dataset.extra.row_count());
    table.map(drop)
}

fn csv_file(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::with_suffix(".csv").unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn import_json(text: &str) -> Result<JointFile> {
    Ok(Imported::new(Joint::from_json(text)?, &ImportOptions::default())?.file)
}

/// The scores of rows around the knots of `spec`.
fn probe(file: &JointFile, spec: &Spec) -> Vec<f64> {
    let rows = Rows::from_real(spec, &simulate::probes::values(spec, 8, 0));
    let scores = score::output_scores(file, &rows).unwrap();
    assert!(scores.iter().all(|score| score.is_finite()));
    scores
}

fn use_model(file: &JointFile) -> Result<()> {
    assert_eq!(probe(file, file.inputs()), probe(&file.stripped(), file.inputs()));
    for output in file.outputs() {
        inspect(output, true)?.to_string();
        verify(output, &Claims::default())?.to_string();
    }
    let (to, conversion) = (Format::CArray, Default::default());
    let options = export::Options {
        to,
        name: None,
        self_test: None,
        slopes: false,
        solve: false,
        small: false,
        breakpoints: vec![],
        conversion,
    };
    export::export(file, &options, Path::new("model.h")).map(drop)
}
