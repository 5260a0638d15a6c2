//! The C source and the C array, through the host's compiler.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use monolattice_trainer::export::{Conversion, Format, Options, export};
use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::model::{
    Curve, Feature, Input, Interpolation, Lattice, Link, Precision, Spec,
};
use simulate::Ensemble;

use crate::{
    PRECISIONS, export_options, export_text, import_table, random_file, run, write_c, write_with,
};

pub const STRICT: &str = "-std=c89 -pedantic -Wall -Wextra -Wconversion -Wshadow -Wundef \
                          -Wdouble-promotion -Wmissing-prototypes -Werror";

/// A curve and a map, which take the template's unrolled form, in every variant.
pub fn small_tables() -> Vec<ModelFile> {
    let texts = ["x,y\n-40,7\n0,-3\n90000,250\n", "a\\b,1,5,900\n-3,0,4,9\n8,-7,30,2\n"];
    let rules = [Interpolation::Multilinear, Interpolation::Simplex];
    let variants = itertools::iproduct!(texts, rules, PRECISIONS);
    let files = variants.flat_map(|(text, interpolation, precision)| {
        let spec = Spec { interpolation, ..import_table(text).spec().clone() };
        let file = ModelFile::unproved(&spec, precision).unwrap();
        let conversion = Conversion { integer: true, ..Conversion::default() };
        [conversion.apply(&file).unwrap().unwrap().0, file]
    });
    files.collect()
}

/// Models with more shapes than can have code of their own, and every other part, in every variant.
pub fn many_shapes() -> impl Iterator<Item = ModelFile> {
    let rules = [Interpolation::Multilinear, Interpolation::Simplex];
    let variants = itertools::iproduct!(PRECISIONS, rules, [Input::Float, Input::Integer]);
    variants.zip(0..).map(|((precision, interpolation, input), seed)| {
        let make = if input == Input::Float { simulate::model } else { simulate::integer_model };
        let is_crowded = |spec: &Spec| {
            spec.output.calibrator.is_some()
                && !spec.linear.is_empty()
                && spec.features.iter().any(|feature| !feature.special.is_empty())
                && spec.features.iter().any(|feature| feature.categories.is_some())
                && spec.calibrators.iter().any(|each| each.inputs.len() > 100)
        };
        let mut spec = (1000 * seed..).map(make).find(is_crowded).unwrap();
        let mut rng = fastrand::Rng::with_seed(seed);
        let read = 0..spec.calibrators.len();
        let long = [&[7][..], &[5, 2], &[4, 3, 3], &[9, 9, 3], &[3, 3, 2, 2, 2], &[3; 5]];
        let shapes = (1..=9).map(|axes| vec![2; axes]).chain(long.map(Vec::from)).collect_vec();
        let lattice = |sizes: Vec<usize>| Lattice {
            calibrators: sizes.iter().map(|_| rng.usize(read.clone())).collect(),
            values: (0..sizes.iter().product()).map(|_| rng.f64() - 0.5).collect(),
            sizes,
            weight: 0.5,
        };
        // The more of a shape there are, the sooner it gets its own code.
        let counts = (seed as usize..).map(|turn| [1, 1, 4][turn % 3]);
        let shapes = shapes.into_iter().zip(counts).flat_map(|(sizes, count)| vec![sizes; count]);
        spec.lattices = shapes.map(lattice).collect();
        (spec.interpolation, spec.output.link) = (interpolation, Link::Logistic);
        ModelFile::unproved(&spec, precision).unwrap()
    })
}

/// Writes each model with a self-test, and [`write_main`].
pub fn write_self_tests(folder: &Path, files: &[ModelFile], rows: usize) {
    for (index, file) in files.iter().enumerate() {
        write_c(file, folder, &format!("m{index}"), Some(rows));
    }
    write_main(folder, files.len());
}

/// Writes `main.c`, which holds the models `m0` and so on, and prints how many results of each are wrong.
pub fn write_main(folder: &Path, count: usize) {
    let mut main = "#include <stdio.h>\n".to_owned();
    main.extend(
        (0..count).map(|index| format!("#include \"m{index}.h\"\n#include \"m{index}.c\"\n")),
    );
    let calls = (0..count).map(|index| format!("printf(\"%d\", m{index}_self_test());\n"));
    main += &format!("int main(void) {{\n{}return 0; }}\n", calls.format(""));
    fs::write(folder.join("main.c"), main).unwrap();
}

/// Exports each model in both forms, and runs the self-tests.
pub fn assert_self_tests_pass(files: &[JointFile], options: impl Fn(&JointFile) -> Options) {
    let folder = tempfile::tempdir().unwrap();
    for (index, (file, small)) in files.iter().cartesian_product([false, true]).enumerate() {
        write_with(file, &Options { small, ..options(file) }, folder.path(), &format!("m{index}"));
    }
    write_main(folder.path(), 2 * files.len());
    run(folder.path(), &format!("cc {STRICT} -Wunused-const-variable main.c -o main"));
    assert_eq!(run(folder.path(), "./main"), "00".repeat(files.len()));
}

#[test]
fn source_gives_the_librarys_bits_on_random_models() {
    let files = (0..24).map(random_file).chain(small_tables()).chain(many_shapes());
    let options = Options { self_test: Some(100), ..export_options(Format::C) };
    assert_self_tests_pass(&files.map_into().collect_vec(), |_| options.clone());
}

#[test]
fn the_last_vertex_of_any_cohort_reads_nothing_beyond_the_tables() {
    let folder = tempfile::tempdir().unwrap();
    let rules = [Interpolation::Multilinear, Interpolation::Simplex];
    let shapes = [vec![5], vec![4, 3], vec![9, 9, 3], vec![3, 3, 3, 3, 2]];
    let files =
        itertools::iproduct!(shapes, rules, [1, 2]).map(|(sizes, interpolation, lattices)| {
            let (features, knots, shared_calibrators) = (sizes.len(), 2, true);
            let shape =
                Ensemble { features, lattices, sizes, knots, shared_calibrators, interpolation };
            let mut spec = shape.model(0);
            spec.calibrators.iter_mut().for_each(|each| each.outputs = vec![0.9, 1.0]);
            ModelFile::unproved(&spec, Precision::Bits16).unwrap()
        });
    let files = files.collect_vec();
    write_self_tests(folder.path(), &files, 300);
    run(folder.path(), "cc -fsanitize=address main.c -o main");
    assert_eq!(run(folder.path(), "./main"), "0".repeat(files.len()));
}

#[test]
fn fast_maths_changes_no_bit() {
    let folder = tempfile::tempdir().unwrap();
    let lines = ["x,y\n0.5,0\n4.2,10\n", "a\\b,0.1,0.7\n0.3,0,4\n1.1,-7,30\n"].map(import_table);
    write_self_tests(folder.path(), &lines, 300);
    for flags in ["-ffast-math -fno-finite-math-only", "-freciprocal-math"] {
        run(folder.path(), &format!("cc -O2 {flags} main.c -o main"));
        assert_eq!(run(folder.path(), "./main"), "00", "{flags}");
    }
}

#[test]
fn the_header_gives_the_schema_the_ranges_and_the_results_unit() {
    let table = import_table("volts,bar\n-0.5,0\n4.25,10\n");
    let scale = vec!["volts=100".into(), "bar=50".into()];
    let (integer, _) =
        Conversion { scale, ..Conversion::default() }.apply(&table).unwrap().unwrap();
    let folder = tempfile::tempdir().unwrap();
    write_c(&table, folder.path(), "f", None);
    write_c(&integer, folder.path(), "m", None);
    let main = r#"#include <stdio.h>
        #include "f.h"
        #include "m.h"
        #ifdef M_SCORE_EXPONENT
        #error "no exponent gives this score"
        #endif
        int main(void) {
            const m_int top = M_MAX_VOLTS;
            printf("%llx %lx %g %g ", M_SCHEMA, M_SCHEMA_LOW, F_MIN_VOLTS, F_MAX_VOLTS);
            printf("%d %d %ld %d", -M_MIN_VOLTS, M_MAX_VOLTS, M_SCORE_ONE, m_score_int(&top));
        }"#;
    fs::write(folder.path().join("main.c"), main).unwrap();
    run(folder.path(), "cc -Wall -Werror main.c m.c -o main");
    let schema = integer.model().identity().unwrap().schema;
    let expected = format!("{schema:x} {:x} -0.5 4.25 50 425 50 500", schema as u32);
    assert_eq!(run(folder.path(), "./main"), expected);
}

#[test]
fn source_has_no_idle_arithmetic_and_no_keyword_of_an_8051_compiler() {
    let mut bounded = import_table("x,y\n0,0\n10,4\n").spec().clone();
    bounded.output.calibrator = Some(Curve { inputs: vec![0.0, 3.0], outputs: vec![0.0, 3.0] });
    let bounded = ModelFile::unproved(&bounded, Precision::Bits16).unwrap();
    for file in (0..24).map(random_file).chain(small_tables()).chain([bounded]) {
        let source = export_text(&file, Format::C);
        let code =
            source.split("/*").map(|part| part.split_once("*/").map_or(part, |it| it.1)).join("");
        assert!(!code.contains("+ (0)") && !code.contains(" 1u * "), "{source}");
        let mut words = code.split(|each: char| !each.is_alphanumeric() && each != '_');
        let keywords = ["bit", "code", "data", "far", "large", "small", "using", "xdata"];
        assert_eq!(words.find(|word| keywords.contains(word)), None);
    }
}

#[test]
fn an_arduino_library_fills_in_every_property() {
    let exported = export(random_file(0), &export_options(Format::Arduino), Path::new("pump"));
    let files = exported.unwrap().files;
    let properties = files.iter().find(|each| each.path.ends_with("library.properties")).unwrap();
    let text = String::from_utf8_lossy(&properties.bytes);
    assert!(text.contains("\nurl=") && !text.contains("=\n"), "{text}");
}

#[test]
fn self_test_notices_a_changed_table() {
    let folder = tempfile::tempdir().unwrap();
    write_self_tests(folder.path(), &[import_table("x,y\n0,0\n10,4\n77,9\n")], 16);
    let source = fs::read_to_string(folder.path().join("m0.c")).unwrap();
    fs::write(folder.path().join("m0.c"), source.replace("10.0f", "11.0f")).unwrap();
    run(folder.path(), "cc main.c -o main");
    assert_ne!(run(folder.path(), "./main"), "0");
}

#[test]
fn awkward_knots_and_a_constant_model_survive_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let knots = import_table("x,y\n1e-30,0\n7.038531e-26,3\n0.1,1\n16777218,2\n");
    let features = vec![Feature { name: "x".into(), ..Feature::default() }];
    let constant = Spec { features, bias: -2.5, ..Spec::default() };
    let constant = ModelFile::unproved(&constant, Precision::Bits16).unwrap();
    write_self_tests(folder.path(), &[knots, constant], 200);
    run(folder.path(), &format!("cc {STRICT} main.c -o main"));
    assert_eq!(run(folder.path(), "./main"), "00");
}

#[test]
fn missing_and_invalid_codes_are_not_category_zero() {
    let spec = Spec::from_json(
        r#"{"format": "monolattice-model", "version": 1,
            "features": [{"name": "tree", "categories": ["ash", "elm", "oak"]}],
            "calibrators": [{"feature": 0, "outputs": [1, 5, 7], "missing": 9}],
            "linear": [{"calibrator": 0, "weight": 1}]}"#,
    );
    let folder = tempfile::tempdir().unwrap();
    write_c(
        &ModelFile::unproved(&spec.unwrap(), Precision::Bits16).unwrap(),
        folder.path(),
        "m",
        None,
    );
    let main = r#"#include <math.h>
        #include <stdio.h>
        #include "m.h"
        int main(void) {
            const float rows[] = {NAN, 0.0f, -0.0f, M_TREE_OAK, 3.0f, -1.0f, 1.5f, 1e9f};
            for (int i = 0; i < 8; i++) printf("%g ", m_score(&rows[i]));
        }"#;
    fs::write(folder.path().join("main.c"), main).unwrap();
    run(folder.path(), "cc main.c m.c -o main");
    assert_eq!(run(folder.path(), "./main"), "9 1 1 7 9 9 9 9 ");
}

#[test]
fn names_become_distinct_identifiers_and_never_code() {
    let long = "w".repeat(300);
    let awkward = ["*/ #error x /*", "a b", "a_b", "A-B", "??/", "end\\", "two\nlines", "count"];
    let more = ["A+", "A-", "Größe", "日本", "", "{{ name }}", "//", &long, &(long.clone() + "x")];
    let labels = awkward.iter().chain(&more).map(|&text| text.to_owned()).collect_vec();
    let features = labels.iter().map(String::as_str).chain(["feature", "score"]).map(|name| {
        Feature { name: name.into(), categories: Some(labels.clone()), ..Feature::default() }
    });
    let spec = Spec { features: features.collect(), ..Spec::default() };
    let folder = tempfile::tempdir().unwrap();
    write_c(&ModelFile::unproved(&spec, Precision::Bits16).unwrap(), folder.path(), "m", None);
    let main = "#include \"m.c\"\n#include <stdio.h>\nint main(void) { printf(\"%d %d %d %d\", \
                M_FEATURE_COUNT, M_FEATURE_COUNT_7, M_FEATURE_A_PLUS, M_SCORE_A_MINUS); return 0; }\n";
    fs::write(folder.path().join("main.c"), main).unwrap();
    run(folder.path(), &format!("cc {STRICT} main.c -o main"));
    assert_eq!(run(folder.path(), "./main"), "19 7 8 9");
    assert!(fs::read_to_string(folder.path().join("m.c")).unwrap().is_ascii());
}

#[test]
fn array_holds_the_stripped_file_and_its_schema() {
    let file = random_file(3);
    let main = "#include <stdio.h>\n#include \"m.h\"\nint main(void) {\n\
                for (unsigned i = 0; i < M_SIZE; i++) printf(\"%02x\", m_bytes[i]);\n\
                printf(\" %llu\", (unsigned long long)M_SCHEMA); }\n";
    let bytes = file.stripped().bytes().iter().map(|byte| format!("{byte:02x}")).join("");
    let expected = format!("{bytes} {}", file.model().identity().unwrap().schema);
    for (name, sources) in [("m.h", "main.c"), ("m.c", "main.c m.c")] {
        let folder = tempfile::tempdir().unwrap();
        let exported = export(&file, &export_options(Format::CArray), &folder.path().join(name));
        exported.unwrap().write(&[]).unwrap();
        fs::write(folder.path().join("main.c"), main).unwrap();
        run(folder.path(), &format!("cc -Wall -Wextra -Werror {sources} -o main"));
        assert_eq!(run(folder.path(), "./main"), expected);
    }
}

#[test]
fn a_users_own_header_is_never_replaced() {
    let (folder, file) = (tempfile::tempdir().unwrap(), random_file(0));
    write_c(&file, folder.path(), "m", None);
    write_c(&file, folder.path(), "m", None);
    fs::write(folder.path().join("pump.h"), "mine").unwrap();
    let exported =
        export(&file, &export_options(Format::C), &folder.path().join("pump.c")).unwrap();
    assert!(exported.write(&[]).unwrap_err().to_string().contains("pump.h"));
    assert_eq!(fs::read_to_string(folder.path().join("pump.h")).unwrap(), "mine");
    assert!(!folder.path().join("pump.c").exists());
}

#[test]
fn a_prefix_must_be_an_identifier() {
    for name in ["", "1st", "_x", "a-b", "x; y", "é"] {
        let options = Options { name: Some(name.into()), ..export_options(Format::C) };
        assert!(export(random_file(0), &options, Path::new("-")).is_err(), "{name:?}");
    }
}

#[test]
fn source_holds_only_what_the_model_needs() {
    let curve = import_table("x,y\n0,0\n10,4\n77,9\n");
    let conversion =
        Conversion { integer: true, precision: Some(Precision::Bits16), ..Conversion::default() };
    let source = export_text(&conversion.apply(&curve).unwrap().unwrap().0, Format::C);
    for unneeded in ["float", "uint64_t", "model_interpolate", "model_exp2", "model_category"] {
        assert!(!source.contains(unneeded), "{unneeded}");
    }
}
