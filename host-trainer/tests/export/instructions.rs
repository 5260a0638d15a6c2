//! The counts of `cost::instructions`, against those of emulated chips.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use itertools::Itertools;
use monolattice_trainer::cost::{Count, instructions, planned_instructions, worst_instructions};
use monolattice_trainer::export::{Conversion, Format};
use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::model::{
    Calibrator, Feature, Input, Interpolation, Lattice, LinearTerm, Link, Spec,
};
use simulate::Ensemble;
use simulate::probes::{self, pick};

use crate::c::many_shapes;
use crate::c_outputs::random_joint;
use crate::{
    BOARD, PRECISIONS, export_options, import_table, random_file, run, scores, write_with,
};

/// Each chip, and the megahertz of its clock.
const CHIPS: [(&str, u32); 2] = [("cortex-m4f", 25), ("cortex-m0", 16)];

/// An ensemble of one shape, so that no other part hides a wrong count of it.
fn random_ensemble(seed: u64) -> JointFile {
    let rng = &mut Rng::with_seed(seed);
    let sizes = match rng.u8(..5) {
        0 | 1 => (0..rng.usize(1..=4)).map(|_| pick(rng, &[2, 3, 4, 9, 12])).collect(),
        2 => (0..rng.usize(5..=6)).map(|_| pick(rng, &[2, 3, 3])).collect(),
        _ => vec![2; rng.usize(1..=9)],
    };
    let room = 20_000 / sizes.iter().product::<usize>();
    let ensemble = Ensemble {
        features: sizes.len() + pick(rng, &[0, 0, 3, 10]),
        lattices: pick(rng, &[1, 2, 8, 30]).min(room.max(1)),
        sizes,
        knots: pick(rng, &[2, 3, 5, 8, 16, 40]),
        shared_calibrators: rng.bool(),
        interpolation: pick(rng, &[Interpolation::Multilinear, Interpolation::Simplex]),
    };
    with_any_settings(ensemble.model(seed), rng, seed)
}

/// What a tight limit leaves: a curve for each feature, with knots of its own, and few lattices.
fn random_curves(seed: u64) -> JointFile {
    let (rng, mut spec) = (&mut Rng::with_seed(seed), Spec::default());
    let (most_knots, first_knot) = (pick(rng, &[4, 9, 20, 40]), pick(rng, &[0.0, 0.0, -2.0]));
    for feature in 0..rng.usize(3..=14) {
        let (count, is_numeric) = (rng.usize(2..=most_knots), rng.u8(..5) > 0);
        let inputs = (0..count).filter(|_| is_numeric).map(|knot| first_knot + knot as f64);
        let categories = (!is_numeric).then(|| (0..count).map(|code| code.to_string()).collect());
        spec.features.push(Feature {
            name: format!("x{feature}"),
            categories,
            ..Feature::default()
        });
        let outputs = (0..count).map(|_| rng.f64()).collect();
        let inputs = inputs.collect();
        spec.calibrators.push(Calibrator { feature, inputs, outputs, ..Calibrator::default() });
        spec.linear.push(LinearTerm { calibrator: feature, weight: 0.5 });
    }
    if rng.u8(..3) == 0 {
        let calibrators = spec.linear.drain(..2).map(|term| term.calibrator).collect();
        let values = vec![0.0, 0.3, 0.4, 1.0];
        spec.lattices.push(Lattice { calibrators, sizes: vec![2; 2], values, weight: 1.0 });
    }
    with_any_settings(spec, rng, seed)
}

fn with_any_settings(mut spec: Spec, rng: &mut Rng, seed: u64) -> JointFile {
    spec.output.link = pick(rng, &[Link::Identity, Link::Identity, Link::Logistic]);
    if seed % 4 >= 2 {
        let scale = pick(rng, &[1e3, 1e3, 1e6, 4e7]);
        spec.input = Input::Integer;
        let numeric = spec.features.iter_mut().filter(|each| each.categories.is_none());
        numeric.for_each(|feature| feature.scale = Some(scale));
    }
    ModelFile::unproved(&spec, PRECISIONS[seed as usize % 2]).unwrap().into()
}

/// Whether a model has room between its knots, too many calibrators for the compiler to fold, and
/// sums that do not all lie beyond its output calibrator.
fn is_ordinary(file: &JointFile) -> bool {
    let knots = file.stored().grids.iter().map(|grid| &grid.knots);
    let is_step = |two: &[f64]| match file.inputs().input {
        Input::Float => f64::from((two[0] as f32).next_up().next_up()) >= two[1],
        Input::Integer => two[0] + 2.0 >= two[1],
    };
    let is_flat = |only| scores(only, &crate::probes(file.inputs(), 60)).iter().all_equal();
    file.model().calibrator_count() > 2
        && !knots.flat_map(|knots| knots.windows(2)).any(is_step)
        && !file.only().is_some_and(is_flat)
}

fn with_integer_twin(file: ModelFile) -> [JointFile; 2] {
    let conversion = Conversion { integer: true, ..Conversion::default() };
    [conversion.apply(&file).unwrap().unwrap().0.into(), file.into()]
}

fn trained() -> impl Iterator<Item = JointFile> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/train/pinned");
    let read = move |name| ModelFile::read(folder.join(format!("{name}.mlat"))).unwrap();
    ["auto", "poisson"].into_iter().map(read).flat_map(with_integer_twin)
}

/// Rows as the model takes them, with valid categories, and with numbers between knots.
fn ordinary_values(spec: &Spec, count: usize) -> Vec<f64> {
    let mut rng = Rng::with_seed(0);
    let cells = (0..count).flat_map(|_| spec.features.iter().enumerate());
    let values = cells.map(|(index, feature)| {
        let calibrator = spec.calibrators.iter().find(|each| each.feature == index);
        match (&feature.categories, calibrator.map(|each| &each.inputs[..])) {
            (Some(labels), _) => rng.usize(..labels.len()) as f64,
            (None, Some(knots @ [_, _, ..])) => {
                let at = rng.usize(1..knots.len());
                let value = knots[at - 1] + rng.f64() * (knots[at] - knots[at - 1]);
                value * feature.scale.unwrap_or(1.0)
            }
            (None, _) => 0.0,
        }
    });
    values.collect()
}

/// The mean of ordinary rows and the dearest row found, on each chip.
fn measure(file: &JointFile) -> [Count; 2] {
    let (folder, spec) = (tempfile::tempdir().unwrap(), file.inputs());
    let (folder, is_float) = (folder.path(), spec.input == Input::Float);
    write_with(file, &export_options(Format::C), folder, "m");
    fs::write(folder.join("main.c"), include_str!("count_rows.c")).unwrap();
    let bits = |&value: &f64| match is_float {
        true => (value as f32).to_bits(),
        false if value.is_nan() => 1 << 31,
        false => (value as i32).cast_unsigned(),
    };
    let array = |name: &str, values: Vec<f64>| {
        let rows = values.chunks(spec.features.len());
        let rows = rows.map(|row| format!("{{{}u}}", row.iter().map(bits).format("u,"))).join(",");
        format!("static const uint32_t {name}[][M_FEATURE_COUNT] = {{{rows}}};")
    };
    let (value, suffix) = if is_float { ("float", "") } else { ("int32_t", "_int") };
    let call = match file.only() {
        Some(_) => format!("scores[0] = m_score{suffix}(row)"),
        None => format!("m_score_outputs{suffix}(row, scores)"),
    };
    let lines = [
        format!("typedef {value} value;\n#define SCORE(row, scores) {call}"),
        array("ordinary", ordinary_values(spec, 60)),
        array("awkward", probes::values(spec, 60, 1)),
    ];
    fs::write(folder.join("rows.h"), lines.join("\n")).unwrap();
    CHIPS.map(|(chip, clock)| {
        run(folder, &format!("{BOARD} {chip} link -O2 -DCLOCK_MHZ={clock} main.c m.c -o main.elf"));
        let printed = run(folder, &format!("{BOARD} {chip} run main.elf"));
        let counts = printed.split(' ').map(|count| count.parse().unwrap());
        let (typical, worst) = counts.collect_tuple().unwrap();
        Count { typical, worst }
    })
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, picolibc and qemu-system-arm"]
fn typical_counts_are_near_and_no_row_passes_the_worst() {
    let map = import_table(include_str!("../../../examples/tables/ignition.csv"));
    let random =
        |make: fn(u64) -> JointFile, count| (0..).map(make).filter(is_ordinary).take(count);
    let files = itertools::chain!(
        random(|seed| random_file(seed).into(), 4),
        random(random_joint, 3),
        random(random_ensemble, 8),
        random(random_curves, 8),
        many_shapes().take(1).map_into(),
        with_integer_twin(map),
        trained()
    );
    for file in files {
        let (said, [m4f, m0]) = (instructions(&file), measure(&file));
        for (said, measured, slack) in [(said.cortex_m4f, m4f, 1.3), (said.cortex_m0, m0, 1.6)] {
            println!("instructions: said {said}; measured {measured}");
            let typical = said.typical as f64 / measured.typical as f64;
            assert!((0.85..=1.15).contains(&typical), "{file:?}");
            assert!(said.worst >= measured.worst, "{file:?}");
            assert!(said.worst as f64 <= slack * measured.worst as f64 + 50.0, "{file:?}");
        }
    }
}

#[test]
fn a_plan_costs_what_its_file_does_or_a_little_more() {
    let files = (0..60).flat_map(|seed| [random_file(seed).into(), random_joint(seed)]);
    for file in files.chain((0..40).map(random_ensemble)).chain(trained()) {
        let specs = file.joint().specs().cloned().collect_vec();
        let planned = planned_instructions(file.kind(), &specs, file.precision());
        let [planned, actual] = [planned, instructions(&file)].map(|it| it.cortex_m4f.worst);
        assert!(worst_instructions(&specs, file.precision()) >= actual, "{file:?}");
        assert!((actual..=actual * 5 / 4).contains(&planned), "{planned} for {actual}: {file:?}");
        if file.only().is_some_and(|only| only.stored().curve.is_empty()) {
            assert_eq!(planned, actual, "{file:?}");
        }
    }
}
