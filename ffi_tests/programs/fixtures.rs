//! The model files that the C programs read.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use mlat::{Backend, MISSING_INT};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::model::{Input, Interpolation, Precision, Spec};
use simulate::Ensemble;

/// As `RANDOM_MODELS` and `RANDOM_ROWS` in `c/bounds.c`.
const RANDOM_MODELS: u64 = 48;
const RANDOM_ROWS: usize = 115;

/// The folder that holds them, written by the first caller.
pub fn folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ffi_tests");
        fs::create_dir_all(&folder).unwrap();
        for (name, bytes) in known().into_iter().chain(timed()).chain(random()) {
            fs::write(folder.join(name), bytes).unwrap();
        }
        folder
    })
}

type File = (String, Vec<u8>);

fn file(name: &str, model: &ModelFile) -> File {
    (format!("{name}.mlat"), model.bytes().to_vec())
}

/// Forms of one model whose scores can be worked out by hand.
fn known() -> [File; 4] {
    let build = |spec: &Spec| ModelFile::unproved(spec, Precision::Bits16).unwrap();
    let spec = Spec::from_json(include_str!("../c/known.json")).unwrap();
    let mut integer = Spec { input: Input::Integer, ..spec.clone() };
    integer.features[0].scale = Some(100.0);
    integer.features[2].scale = Some(1.0);
    [
        file("known", &build(&spec)),
        file("stripped", &build(&spec).stripped()),
        file("integer", &build(&integer)),
        file("no-reference", &build(&Spec { reference: None, ..spec })),
    ]
}

fn timed() -> [File; 2] {
    [("12x3", 8, 12, 3), ("32x4", 14, 32, 4)].map(|(name, features, lattices, axes)| {
        let ensemble = Ensemble {
            features,
            lattices,
            sizes: vec![2; axes],
            knots: 16,
            shared_calibrators: false,
            interpolation: Interpolation::Multilinear,
        };
        file(name, &ModelFile::unproved(&ensemble.model(1), Precision::Bits16).unwrap())
    })
}

/// Each random model, and a file of its rows followed by their scores.
fn random() -> impl Iterator<Item = File> {
    (0..RANDOM_MODELS).flat_map(|seed| {
        let spec =
            if seed % 4 == 3 { simulate::integer_model(seed) } else { simulate::model(seed) };
        let precision = if seed % 3 == 0 { Precision::Bits32 } else { Precision::Bits16 };
        // A stripped file leaves the least room after its tables.
        let model = ModelFile::unproved(&spec, precision).unwrap().stripped();
        let cases = cases(&model, &simulate::probes::values(&spec, RANDOM_ROWS, seed));
        [file(&format!("random-{seed}"), &model), (format!("random-{seed}.cases"), cases)]
    })
}

fn cases(file: &ModelFile, rows: &[f64]) -> Vec<u8> {
    let model = file.model().with_backend(Backend::Scalar).unwrap();
    let width = model.feature_count();
    if file.spec().input == Input::Integer {
        let whole = |&value: &f64| if value.is_nan() { MISSING_INT } else { value as i32 };
        let rows: Vec<i32> = rows.iter().map(whole).collect();
        let scores = rows.chunks(width).map(|row| model.score_int(row).unwrap());
        rows.iter().copied().chain(scores).flat_map(i32::to_ne_bytes).collect()
    } else {
        let rows: Vec<f32> = rows.iter().map(|&value| value as f32).collect();
        let scores = rows.chunks(width).map(|row| model.score(row).unwrap());
        rows.iter().copied().chain(scores).flat_map(f32::to_ne_bytes).collect()
    }
}
