//! Times the Rust API: `cargo bench -p monolattice-benches`.

use std::hint::black_box;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use monolattice::{Backend, Model};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::model::Interpolation::{self, Multilinear, Simplex};
use monolattice_trainer::model::{Curve, Input, Link, Precision, Spec};
use simulate::Ensemble;

/// Too many for the branch predictor to learn.
const ROWS: usize = 4096;

fn ensemble(
    features: usize,
    lattices: usize,
    sizes: &[usize],
    knots: usize,
    interpolation: Interpolation,
) -> Spec {
    let shared_calibrators = sizes != [2; 4];
    Ensemble { features, lattices, sizes: sizes.to_vec(), knots, shared_calibrators, interpolation }
        .model(1)
}

fn tabular() -> Spec {
    ensemble(14, 32, &[2; 4], 16, Multilinear)
}

fn build(spec: &Spec, precision: Precision) -> ModelFile {
    ModelFile::unproved(spec, precision).expect("a simulated model is valid")
}

fn rows(model: &Model, missing_share: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(1);
    let value = |_| if rng.f32() < missing_share { f32::NAN } else { rng.f32() * 4.4 - 2.2 };
    (0..ROWS * model.feature_count()).map(value).collect()
}

fn time(criterion: &mut Criterion, name: &str, model: Model, rows: &[f32], batches: &[usize]) {
    let mut group = criterion.benchmark_group(name);
    let (width, mut scores) = (model.feature_count(), vec![0.0; ROWS]);
    group.throughput(Throughput::Elements(ROWS as u64));
    group.bench_function("one row", |bencher| {
        bencher.iter(|| rows.chunks(width).for_each(|row| _ = black_box(model.score(row))));
    });
    for &batch in batches {
        group.bench_function(BenchmarkId::new("batch", batch), |bencher| {
            bencher.iter(|| {
                let mut batches = rows.chunks(batch * width).zip(scores.chunks_mut(batch));
                batches.try_for_each(|(rows, scores)| model.score_batch(rows, black_box(scores)))
            });
        });
    }
}

/// One model on each back end and precision, and in small batches.
fn back_ends(criterion: &mut Criterion) {
    for precision in [Precision::Bits16, Precision::Bits32] {
        let file = build(&tabular(), precision);
        let rows = rows(&file.model(), 0.0);
        for model in
            Backend::ALL.into_iter().filter_map(|backend| file.model().with_backend(backend))
        {
            time(
                criterion,
                &format!("tabular, {precision:?}, {:?}", model.backend()),
                model,
                &rows,
                &[ROWS],
            );
        }
    }
    let file = build(&tabular(), Precision::Bits16);
    time(
        criterion,
        "small batches",
        file.model(),
        &rows(&file.model(), 0.0),
        &[2, 10, 32, 50, 100, 200],
    );
}

/// What is easy to leave slow.
fn corners(criterion: &mut Criterion) {
    let mut logistic = tabular();
    logistic.output.link = Link::Logistic;
    let mut curved = tabular();
    let knots: Vec<f64> = (0..20).map(|knot| f64::from(knot) / 10.0 - 1.0).collect();
    curved.output.calibrator =
        Some(Curve { outputs: knots.iter().map(|x| x.exp()).collect(), inputs: knots });
    let mut mixed = ensemble(14, 8, &[2; 6], 16, Multilinear);
    for sizes in [&[2; 3][..], &[3, 3], &[4, 3, 2]] {
        mixed.lattices.extend(ensemble(14, 8, sizes, 16, Multilinear).lattices);
    }
    let cases = [
        ("logistic link", logistic, 0.0),
        ("output calibrator", curved, 0.0),
        ("a fifth missing", tabular(), 0.2),
        ("mixed shapes", mixed, 0.0),
        ("255 knots", ensemble(14, 32, &[2; 4], 255, Multilinear), 0.0),
        ("one lattice of 12 axes", ensemble(12, 1, &[2; 12], 16, Multilinear), 0.0),
        ("eight lattices of 8 axes", ensemble(14, 8, &[2; 8], 16, Multilinear), 0.0),
        ("20 MB of simplex tables", ensemble(24, 10, &[2; 20], 16, Simplex), 0.0),
    ];
    for (name, spec, missing_share) in cases {
        let file = build(&spec, Precision::Bits16);
        time(criterion, name, file.model(), &rows(&file.model(), missing_share), &[ROWS]);
    }
}

fn integers(criterion: &mut Criterion) {
    let mut spec = Spec { input: Input::Integer, ..tabular() };
    spec.features.iter_mut().for_each(|feature| feature.scale = Some(1000.0));
    let file = build(&spec, Precision::Bits16);
    let model = file.model();
    let rows: Vec<i32> = rows(&model, 0.0).iter().map(|value| (value * 1000.0) as i32).collect();
    let mut group = criterion.benchmark_group("integer input");
    group.throughput(Throughput::Elements(ROWS as u64)).bench_function("one row", |bencher| {
        bencher.iter(|| {
            rows.chunks(model.feature_count()).for_each(|row| _ = black_box(model.score_int(row)))
        });
    });
}

fn loading(criterion: &mut Criterion) {
    let file = build(&ensemble(14, 48, &[2; 4], 18, Multilinear), Precision::Bits16).stripped();
    let name = format!("load {} bytes", file.bytes().len());
    criterion
        .bench_function(&name, |bencher| bencher.iter(|| Model::load(black_box(file.bytes()))));
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(300));
    targets = back_ends, corners, integers, loading
}
criterion_main!(benches);
