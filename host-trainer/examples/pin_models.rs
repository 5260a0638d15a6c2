//! Adds the model files of one format version, with their scores, to a folder.
//!
//! `tests/pinned` holds every later release to them, so files that exist are never replaced.

#[path = "../../tests/pinned/words.rs"]
mod pinned;

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use itertools::{Itertools, iproduct};
use monolattice::{MISSING_INT, Model};
use monolattice_trainer::cost::joint_bytes;
use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::model::{Input, Interpolation, Joint, Link, OutputKind, Precision, Spec};
use simulate::Ensemble;

type Outcome = Result<(), Box<dyn Error>>;

const ROWS: usize = 40;
/// The first rows, for which a file of several outputs also pins slopes and the inverse.
const SLOPED_ROWS: usize = 8;

fn main() -> Outcome {
    match &std::env::args().skip(1).collect_vec()[..] {
        [version, folder] if version == "1" => pin_version_1(Path::new(folder)),
        [version, folder] if version == "2" => pin_version_2(Path::new(folder)),
        _ => Err("usage: pin_models VERSION FOLDER".into()),
    }
}

/// `inputs` has every feature's knots.
fn write(folder: &Path, name: &str, inputs: &Spec, model: Model) -> Outcome {
    let path = folder.join(name.to_lowercase());
    File::create_new(path.with_extension("mlat"))?.write_all(model.bytes())?;
    let rows = simulate::probes::values(inputs, ROWS, 1);
    let (rows, width) = (in_bits(inputs.input, &rows), inputs.features.len());
    let write_lines = |extension, lines: Vec<Vec<u32>>| {
        let text: String =
            lines.iter().map(|words| format!("{:x}\n", words.iter().format(" "))).collect();
        File::create_new(path.with_extension(extension))?.write_all(text.as_bytes())
    };
    write_lines(
        "txt",
        rows.chunks(width).map(|row| [row, &pinned::scores(&model, row)].concat()).collect(),
    )?;
    if model.output_count() > 1 {
        let rows = rows.chunks(width).take(SLOPED_ROWS).enumerate();
        write_lines("slopes", rows.map(|(line, row)| pinned::slopes(&model, line, row)).collect())?;
    }
    Ok(())
}

fn in_bits(input: Input, values: &[f64]) -> Vec<u32> {
    let bits = |&value: &f64| match input {
        Input::Float => (value as f32).to_bits(),
        Input::Integer => (if value.is_nan() { MISSING_INT } else { value as i32 }) as u32,
    };
    values.iter().map(bits).collect()
}

fn pin_version_2(folder: &Path) -> Outcome {
    use {Input::*, Interpolation::*, OutputKind::*, Precision::*};
    // Each kind has each input type, precision and interpolation. The last column says whether all
    // outputs have lattices of the same shapes on the same calibrators.
    for (kind, input, rule, precision, is_alike) in [
        (Targets, Float, Multilinear, Bits16, false),
        (Targets, Float, Simplex, Bits32, true),
        (Targets, Integer, Multilinear, Bits32, true),
        (Targets, Integer, Simplex, Bits16, false),
        (Classes, Float, Multilinear, Bits16, true),
        (Classes, Float, Simplex, Bits32, false),
        (Classes, Integer, Multilinear, Bits32, false),
        (Classes, Integer, Simplex, Bits16, true),
        (OrderedClasses, Float, Multilinear, Bits32, false),
        (OrderedClasses, Float, Simplex, Bits16, false),
        (OrderedClasses, Integer, Multilinear, Bits16, false),
        (OrderedClasses, Integer, Simplex, Bits32, false),
    ] {
        let make = if input == Float { simulate::joint } else { simulate::integer_joint };
        let suits = |joint: &Joint| {
            let mut shapes = joint.specs().map(|spec| {
                spec.lattices.iter().map(|it| (&it.calibrators, &it.sizes)).collect_vec()
            });
            let has_curve = joint.specs().skip(1).any(|spec| spec.output.calibrator.is_some());
            let lists = if kind == OrderedClasses { 2 } else { joint.outputs.len() };
            (3..=4).contains(&joint.outputs.len())
                && joint.inputs().interpolation == rule
                && joint.specs().last().is_some_and(is_varied)
                && joint.specs().map(|spec| &spec.lattices).dedup().count() == lists
                && shapes.all_equal() == is_alike
                && has_curve == (kind == Targets)
                && joint_bytes(joint, precision).is_ok_and(|bytes| bytes < 4000)
        };
        let joint = (0..).map(|seed| make(seed, kind)).find(suits).ok_or("no such model")?;
        let file = JointFile::unproved(&joint, precision)?;
        let file = if rule == Simplex { file.stripped() } else { file };
        let name = format!("v2-{kind:?}-{input:?}-{rule:?}-{}", u8::from(precision));
        write(folder, &name, &joint.inputs(), file.model())?;
    }
    let maps = simulate::maps(3, &[7, 5], 1);
    write(
        folder,
        "v2-stripped-maps-16",
        &maps.inputs(),
        JointFile::unproved(&maps, Bits16)?.stripped().model(),
    )
}

fn pin_version_1(folder: &Path) -> Outcome {
    let pin = |kind: String, spec: &Spec, file: ModelFile| {
        write(folder, &format!("v1-{kind}-{}", u8::from(file.precision())), spec, file.model())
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
