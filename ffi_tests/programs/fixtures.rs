//! The model files that the C programs read.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use mlat::format::{CHECKSUM_BYTES, InputType, KNOT_BOUND, checksum};
use mlat::{Backend, MISSING_INT, Model};
use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::model::{Input, Interpolation, Joint, Precision, Spec};
use simulate::{Ensemble, KINDS};

/// As in `c/bounds.c`, `c/traps.c` and `c/check.h`.
const RANDOM_MODELS: u64 = 72;
const EXTREME_MODELS: u64 = 240;
const RANDOM_ROWS: usize = 115;
/// From these seeds on, models have several outputs.
const FIRST_RANDOM_JOINT: u64 = 48;
const FIRST_EXTREME_JOINT: u64 = 192;

/// The folder that holds them, written by the first caller.
pub fn folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ffi_tests");
        fs::create_dir_all(&folder).unwrap();
        let small = known().into_iter().chain(several()).chain(untidy()).chain(timed());
        for (name, bytes) in small.chain(random()).chain((0..EXTREME_MODELS).flat_map(extreme)) {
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
    [
        file("known", &build(&spec)),
        file("stripped", &build(&spec).stripped()),
        file("integer", &build(&for_integers(spec.clone()))),
        file("no-reference", &build(&Spec { reference: None, ..spec })),
    ]
}

fn for_integers(mut spec: Spec) -> Spec {
    spec.features[0].scale = Some(100.0);
    spec.features[2].scale = Some(1.0);
    Spec { input: Input::Integer, ..spec }
}

/// The models that `c/outputs.c` describes, and one that needs a newer library.
fn several() -> Vec<File> {
    let known = Spec::from_json(include_str!("../c/known.json")).unwrap();
    let mut files = Vec::new();
    for (prefix, known) in [("", known.clone()), ("integer-", for_integers(known))] {
        let raw = Spec { output: Default::default(), ..known.clone() };
        let zero = Spec { linear: Vec::new(), ..raw.clone() };
        for (name, joint) in [
            ("targets", Joint::targets(["a", "b"], [known, Spec { bias: 1.0, ..raw.clone() }])),
            ("classes", Joint::classes(["a", "b", "c"], [zero.clone(), raw.clone(), zero])),
            ("ordered", Joint::ordered(["a", "b", "c"], raw, [1.0, -1.0])),
        ] {
            let file = JointFile::unproved(&joint, Precision::Bits16).unwrap();
            files.push((format!("{prefix}{name}.mlat"), file.bytes().to_vec()));
        }
    }
    let mut extended = files[0].1.clone();
    let heads = Model::load(&extended).unwrap().payload().unwrap().heads().unwrap().heads;
    let extensions = heads.as_ptr().addr() - extended.as_ptr().addr() - 3;
    extended[extensions] = 1;
    files.push(("extended.mlat".into(), with_checksum(extended)));
    files
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let (body, sum) = bytes.split_last_chunk_mut().unwrap();
    *sum = checksum(body).to_le_bytes();
    bytes
}

/// A model that has labels which are alike, a CSV file for it, and that file's scores.
fn untidy() -> [File; 3] {
    let mut spec = Spec::from_json(include_str!("../c/known.json")).unwrap();
    spec.features[1].categories = Some(["Elm", "ELM", " ash ", "É", "7"].map(String::from).into());
    spec.calibrators[1].outputs = vec![0.5, -0.5, 1.0, -1.0, 0.0];
    spec.features[0].special = vec![1.0];
    // The last depth is just over halfway from 1 to the next float, and as a double it is halfway.
    // So it rounds to the special value only by way of a double.
    let rows = "depth, wood ,unread\n0,Elm,0\n 0 ,ELM,0\r\n\n0,elm,0\n2,ASH,0\n ,yew,0\n1.0000000596046448,,0\n";
    [
        file("labels", &ModelFile::unproved(&spec, Precision::Bits16).unwrap()),
        ("untidy.csv".into(), rows.into()),
        ("untidy-scores.csv".into(), "score\n1\n-1\n1\n10\n2.5\n6.5\n".into()),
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
        let kind = KINDS[seed as usize / 4 % 3];
        let joint = match (seed < FIRST_RANDOM_JOINT, seed % 4 == 3) {
            (true, false) => simulate::model(seed).into(),
            (true, true) => simulate::integer_model(seed).into(),
            (false, false) if seed.is_multiple_of(8) => simulate::maps(3, &[9, 5], seed),
            (false, false) => simulate::joint(seed, kind),
            (false, true) => simulate::integer_joint(seed, kind),
        };
        let precision = if seed % 3 == 0 { Precision::Bits32 } else { Precision::Bits16 };
        // A stripped file leaves the least room after its tables.
        let file = JointFile::unproved(&joint, precision).unwrap().stripped();
        let cases =
            cases(file.model(), &simulate::probes::values(&joint.inputs(), RANDOM_ROWS, seed));
        [
            (format!("random-{seed}.mlat"), file.bytes().into()),
            (format!("random-{seed}.cases"), cases),
        ]
    })
}

/// A random model with knots at an end of the floats, and rows that reach both ends.
fn extreme(seed: u64) -> [File; 2] {
    const EXTREMES: [f32; 8] = [f32::MAX, f32::MIN, 3e9, -3e9, 1e-45, -1e-45, 2147483648.0, 0.0];
    let mut joint = match (seed < FIRST_EXTREME_JOINT, seed.is_multiple_of(4)) {
        (true, true) => map(seed).into(),
        (true, false) => simulate::model(seed).into(),
        (false, true) => simulate::maps(3, &[9, 5], seed),
        (false, false) => simulate::joint(seed, KINDS[seed as usize % 4 - 1]),
    };
    for spec in joint.specs_mut() {
        for calibrator in &mut spec.calibrators {
            let knots = &mut calibrator.inputs;
            let largest = knots.iter().fold(0.0, |largest: f64, knot| largest.max(knot.abs()));
            let wanted =
                [0.99 * f64::from(KNOT_BOUND), 1e-20, largest, 1e-36][seed as usize / 4 % 4];
            knots.iter_mut().for_each(|knot| *knot *= wanted / largest);
        }
        let reference = (0..spec.features.len()).map(|feature| (feature % 2 == 1).then_some(0.0));
        spec.reference = Some(reference.collect());
    }
    let precision = if seed.is_multiple_of(3) { Precision::Bits32 } else { Precision::Bits16 };
    let file = JointFile::unproved(&joint, precision).unwrap();

    let mut rows = simulate::probes::values(&joint.inputs(), RANDOM_ROWS, seed);
    for (value, extreme) in rows.iter_mut().step_by(7).zip(EXTREMES.into_iter().cycle()) {
        *value = extreme.into();
    }
    let bytes = match file.only() {
        Some(only) if seed % 2 == 1 => with_signalling_sections(only),
        _ => file.bytes().into(),
    };
    let name = format!("extreme-{seed}");
    [(format!("{name}.mlat"), bytes), (format!("{name}.cases"), cases(file.model(), &rows))]
}

/// One small lattice, which has a kernel of its own.
fn map(seed: u64) -> Spec {
    let axes = 1 + seed as usize / 16 % 4;
    let ensemble = Ensemble {
        features: axes,
        lattices: 1,
        sizes: vec![3; axes],
        knots: [2, 9, 30][seed as usize / 64],
        shared_calibrators: true,
        interpolation: Interpolation::Multilinear,
    };
    ensemble.model(seed)
}

/// Fills the bytes after the banks, which spare lanes load, with signalling NaNs at every alignment.
fn with_signalling_sections(file: &ModelFile) -> Vec<u8> {
    let sections = file.model().payload().unwrap().sections.len();
    let mut bytes = file.bytes().to_vec();
    let body = bytes.iter_mut().rev().skip(CHECKSUM_BYTES);
    for (byte, part) in body.take(sections).zip([0x7F, 0xA0, 1].iter().cycle()) {
        *byte = *part;
    }
    with_checksum(bytes)
}

fn cases(model: Model, rows: &[f64]) -> Vec<u8> {
    let model = model.with_backend(Backend::Scalar).unwrap();
    let (width, outputs) = (model.feature_count(), model.output_count());
    if model.input_type() == InputType::Integer {
        let whole = |&value: &f64| if value.is_nan() { MISSING_INT } else { value as i32 };
        let (rows, mut scores): (Vec<i32>, _) =
            (rows.iter().map(whole).collect(), vec![0; RANDOM_ROWS * outputs]);
        for (row, scores) in rows.chunks(width).zip(scores.chunks_mut(outputs)) {
            model.score_outputs_int(row, scores).unwrap();
        }
        rows.into_iter().chain(scores).flat_map(i32::to_ne_bytes).collect()
    } else {
        let rows: Vec<f32> = rows.iter().map(|&value| value as f32).collect();
        let mut scores = vec![0.0; RANDOM_ROWS * outputs];
        model.score_outputs_batch(&rows, &mut scores).unwrap();
        rows.into_iter().chain(scores).flat_map(f32::to_ne_bytes).collect()
    }
}
