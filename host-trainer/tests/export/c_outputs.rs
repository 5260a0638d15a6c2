//! The C source of several outputs, and with slopes and the inverse.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use monolattice_trainer::export::{Format, Options, export};
use monolattice_trainer::file::JointFile;
use monolattice_trainer::model::{Input, Joint, OutputKind, Precision, Spec};

use crate::c::{assert_self_tests_pass, small_tables, write_main};
use crate::{PRECISIONS, export_options, import_table, random_file, run, write_with};

/// Every twelve seeds give each kind with both input types at both precisions.
pub fn random_joint(seed: u64) -> JointFile {
    let make = if seed % 4 < 2 { simulate::joint } else { simulate::integer_joint };
    let joint = make(seed, simulate::KINDS[seed as usize % 3]);
    JointFile::unproved(&joint, PRECISIONS[seed as usize % 2]).unwrap()
}

/// Each of the small tables with two others on its axes, in each kind by turns.
pub fn joint_tables() -> Vec<JointFile> {
    let tables = small_tables().into_iter().zip(simulate::KINDS.into_iter().cycle());
    let joined = tables.map(|(table, kind)| {
        let (names, spec) = (["a", "b", "c"], table.spec());
        let specs = [1.0, -0.3, 0.02].map(|gain| scaled(spec, gain));
        let joint = match kind {
            OutputKind::Targets => Joint::targets(names, specs),
            OutputKind::Classes => Joint::classes(names, specs),
            OutputKind::OrderedClasses => Joint::ordered(names, scaled(spec, 0.1), [1.0, -2.0]),
        };
        JointFile::unproved(&joint, table.precision()).unwrap()
    });
    joined.collect()
}

/// The model with each term multiplied.
pub fn scaled(spec: &Spec, gain: f64) -> Spec {
    let mut spec = spec.clone();
    spec.lattices.iter_mut().for_each(|lattice| lattice.weight *= gain);
    spec.linear.iter_mut().for_each(|term| term.weight *= gain);
    spec
}

/// The options for all that a model can offer.
pub fn everything(file: &JointFile, test_rows: usize) -> Options {
    let slopes = file.stored().grids.iter().any(|grid| !grid.knots.is_empty());
    let solve = slopes && file.kind() != OutputKind::Classes;
    Options { self_test: Some(test_rows), slopes, solve, ..export_options(Format::C) }
}

#[test]
fn several_outputs_have_the_librarys_bits() {
    let files = (0..24).map(random_joint).chain(joint_tables()).collect_vec();
    assert_self_tests_pass(&files, |_| Options {
        self_test: Some(60),
        ..export_options(Format::C)
    });
}

#[test]
fn slopes_and_the_inverse_have_the_librarys_bits() {
    let single = (0..24).map(random_file).chain(small_tables()).map_into();
    let files = single.chain((24..48).map(random_joint)).chain(joint_tables()).collect_vec();
    assert_self_tests_pass(&files, |file| everything(file, 60));
}

#[test]
fn slopes_and_the_inverse_each_come_alone() {
    let tables = small_tables().into_iter().step_by(5).map_into();
    let files = tables.chain([0, 2].map(random_joint)).collect_vec();
    for slopes in [false, true] {
        let options = Options { self_test: Some(9), ..export_options(Format::C) };
        assert_self_tests_pass(&files, |_| Options { slopes, solve: !slopes, ..options.clone() });
    }
}

/// Two lines over `0..=8`: `count`, which rises to 4, and a hostile name, which falls from 16.
fn two_lines(input: Input) -> JointFile {
    let specs = ["x,y\n0,0\n8,4\n", "x,y\n0,16\n8,0\n"].map(|text| {
        let mut spec = Spec { input, ..import_table(text).spec().clone() };
        spec.features[0].scale = (input == Input::Integer).then_some(1.0);
        spec
    });
    JointFile::unproved(&Joint::targets(["count", "*/ flow"], specs), Precision::Bits16).unwrap()
}

#[test]
fn a_program_finds_each_output_and_its_unit_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let file = two_lines(Input::Integer);
    write_with(&file, &everything(&file, 1), folder.path(), "m");
    let main = r#"#include <stdio.h>
        #include "m.h"
        int main(void) {
            m_int x = 2, scores[M_OUTPUT_COUNT], found = -1;
            m_slope slope;
            m_score_outputs_int(&x, scores);
            printf("%ld ", scores[M_OUTPUT_COUNT_0] / M_SCORE_ONE_COUNT);
            printf("%d ", scores[M_OUTPUT_FLOW] >> -M_SCORE_EXPONENT_FLOW);
            m_slopes_int(&x, M_OUTPUT_FLOW, &slope);
            printf("%ld ", m_slope_times(&slope, 3) / M_SCORE_ONE_FLOW);
            m_slopes_int(&x, M_OUTPUT_COUNT, &slope);
            printf("%d ", slope.mantissa);
            printf("%d", m_solve_int(&x, M_OUTPUT_FLOW, M_FEATURE_X, -1, &found) == M_OUT_OF_REACH);
            printf("%d", m_solve_int(&x, M_OUTPUT_COUNT, M_FEATURE_X, 0, &found) == M_NO_INVERSE);
            printf("%d", m_solve_int(&x, 0, M_FEATURE_COUNT, 0, &found) == M_NO_INVERSE);
            printf("%d", m_solve_int(&x, 0, 0, M_MISSING, &found) == M_NO_INVERSE && found == -1);
            printf("%d", m_solve_int(&x, M_OUTPUT_FLOW, 0, 5 * M_SCORE_ONE_FLOW, &found) == M_SOLVED);
            printf(" %d", found);
        }"#;
    fs::write(folder.path().join("main.c"), main).unwrap();
    run(folder.path(), "cc -Wall -Werror main.c m.c -o main");
    assert_eq!(run(folder.path(), "./main"), "1 12 -6 0 11111 6");
}

#[test]
fn self_test_notices_a_wrong_output_slope_or_inverse() {
    let folder = tempfile::tempdir().unwrap();
    let file = two_lines(Input::Float);
    write_with(&file, &everything(&file, 16), folder.path(), "m0");
    write_main(folder.path(), 1);
    let source = fs::read_to_string(folder.path().join("m0.c")).unwrap();
    let faults =
        [("(sums[1])", "(sums[0])"), ("= m0_to_float", "= -m0_to_float"), ("(high)", "(low)")];
    for (right, wrong) in faults {
        fs::write(folder.path().join("m0.c"), source.replace(right, wrong)).unwrap();
        run(folder.path(), "cc main.c -o main");
        assert_ne!(run(folder.path(), "./main"), "0", "{wrong}");
    }
}

#[test]
fn what_has_no_inverse_or_slopes_is_refused() {
    let refusal = |file: &JointFile| {
        let options = Options { solve: true, ..export_options(Format::C) };
        export(file, &options, Path::new("-")).unwrap_err().to_string()
    };
    assert!(refusal(&joint_tables()[1]).contains("unordered class"));
    let constant =
        Spec { features: two_lines(Input::Float).inputs().features.clone(), ..Spec::default() };
    let constant = JointFile::unproved(&constant.into(), Precision::Bits16).unwrap();
    assert!(refusal(&constant).contains("reads no number"));
}
