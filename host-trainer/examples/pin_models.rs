//! Adds model files of the current format version, with their scores, to a folder.
//!
//! `tests/pinned.rs` holds every later release to them, so files that exist are never replaced.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use itertools::{Itertools, iproduct};
use monolattice::MISSING_INT;
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::model::{Input, Interpolation, Link, Precision, Spec};
use simulate::Ensemble;

const ROWS: usize = 40;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: pin_models FOLDER")?);
    let pin = |kind: String, spec: &Spec, file: ModelFile| {
        let name = format!(
            "v{}-{kind}-{}",
            monolattice::format::FIRST_VERSION,
            u8::from(file.precision())
        );
        let path = folder.join(name.to_lowercase());
        File::create_new(path.with_extension("mlat"))?.write_all(file.bytes())?;
        let rows = simulate::probes::values(spec, ROWS, 1);
        let lines = rows.chunks(spec.features.len()).map(|row| scored_line(&file, row));
        File::create_new(path.with_extension("txt"))?
            .write_all(lines.collect::<String>().as_bytes())
    };
    let rules = [Interpolation::Multilinear, Interpolation::Simplex];
    for (precision, rule) in iproduct!([Precision::Bits16, Precision::Bits32], rules) {
        let links = [Link::Identity, Link::Logistic, Link::Exponential];
        for (input, link) in iproduct!([Input::Float, Input::Integer], links) {
            let make =
                if input == Input::Float { simulate::model } else { simulate::integer_model };
            let has_curve = (link == Link::Logistic) != (rule == Interpolation::Simplex);
            let mut specs = (0..)
                .map(make)
                .filter(|spec| (spec.interpolation, spec.output.link) == (rule, link));
            let mut spec = specs
                .find(|spec| is_varied(spec) && spec.output.calibrator.is_some() == has_curve)
                .unwrap_or_default();
            spec.reference = Some(vec![Some(0.0); spec.features.len()]);
            pin(
                format!("{input:?}-{rule:?}-{link:?}"),
                &spec,
                ModelFile::unproved(&spec, precision)?,
            )?;
        }
        for (kind, features, lattices, sizes) in
            [("map", 2, 1, vec![7, 5]), ("cube", 9, 1, vec![2; 9]), ("wide", 18, 40, vec![2; 3])]
        {
            let spec = Ensemble {
                features,
                lattices,
                sizes,
                knots: 11,
                shared_calibrators: true,
                interpolation: rule,
            }
            .model(1);
            pin(
                format!("stripped-{kind}-{rule:?}"),
                &spec,
                ModelFile::unproved(&spec, precision)?.stripped(),
            )?;
        }
    }
    Ok(())
}

/// Whether a model is small, yet has every kind of feature and term.
fn is_varied(spec: &Spec) -> bool {
    let outputs = spec.calibrators.iter().map(|each| each.outputs.len());
    outputs.chain(spec.lattices.iter().map(|each| each.values.len())).sum::<usize>() < 600
        && spec.features.len() <= 8
        && spec.features.iter().any(|feature| feature.categories.is_some())
        && spec.calibrators.iter().any(|calibrator| !calibrator.special.is_empty())
        && spec
            .lattices
            .iter()
            .any(|lattice| lattice.sizes.len() > 1 && lattice.sizes.iter().any(|&size| size > 2))
        && !spec.linear.is_empty()
}

/// The bits of a row's values and of its score, in hexadecimal.
fn scored_line(file: &ModelFile, row: &[f64]) -> String {
    let words: Vec<u32> = if file.spec().input == Input::Float {
        let row = row.iter().map(|&value| value as f32).collect_vec();
        row.iter().copied().chain(file.model().score(&row)).map(f32::to_bits).collect()
    } else {
        let row = row
            .iter()
            .map(|&value| if value.is_nan() { MISSING_INT } else { value as i32 })
            .collect_vec();
        row.iter().copied().chain(file.model().score_int(&row)).map(|value| value as u32).collect()
    };
    format!("{:x}\n", words.iter().format(" "))
}
