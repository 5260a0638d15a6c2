//! The C source through other compilers, flags and CPUs.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use monolattice_trainer::cost::footprint;
use monolattice_trainer::export::{Conversion, Format, Options, export};
use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::model::{Input, Interpolation, Joint, Link, Precision, Spec};

use crate::c::{STRICT, many_shapes, small_tables, write_main, write_self_tests};
use crate::c_outputs::{everything, joint_tables, random_joint, scaled};
use crate::{
    BOARD, PRECISIONS, export_options, import_table, random_file, run, write_c, write_with,
};

const CORTEX_M4F: &str =
    "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16";
const SIMAVR: &str = "timeout 60 simavr -m atmega328p -f 16000000";
/// The rules of MISRA C:2012 that `docs/c-export.md` lists as deviations.
const DEVIATIONS: [&str; 8] = ["10.8", "18.4", "19.2", "2.3", "2.4", "2.5", "8.7", "8.9"];

/// A model, what its export offers, and in which form.
#[derive(Debug)]
struct Case {
    file: JointFile,
    /// Whether it has the slopes and any inverse.
    has_extras: bool,
    small: bool,
}

impl Case {
    fn write(&self, folder: &Path, name: &str, test_rows: usize) {
        let options = match self.has_extras {
            true => everything(&self.file, test_rows.min(40)),
            false => Options { self_test: Some(test_rows), ..export_options(Format::C) },
        };
        write_with(&self.file, &Options { small: self.small, ..options }, folder, name);
    }

    fn input(&self) -> Input {
        self.file.inputs().input
    }
}

/// Some models for their scores, and some with their extras. The forms take turns, out of step with
/// the turns that precisions, inputs and kinds take.
fn cases(
    scores: impl IntoIterator<Item = ModelFile>,
    extras: impl IntoIterator<Item = JointFile>,
) -> impl Iterator<Item = Case> {
    let files = scores.into_iter().map(|file| (file.into(), false));
    let files = files.chain(extras.into_iter().map(|file| (file, true)));
    let forms = [false, true, false, false, true].into_iter().cycle();
    files.zip(forms).map(|((file, has_extras), small)| Case { file, has_extras, small })
}

/// Small models of one output and of several, to be given their extras.
fn with_extras(count: usize) -> impl Iterator<Item = JointFile> {
    let files = (0..).flat_map(|seed| [random_file(seed).into(), random_joint(seed)]);
    let fits = |file: &JointFile| {
        let model = file.model();
        file.stripped().bytes().len() < 3000
            && model.calibrator_count() <= 10
            && model.feature_count() <= 5
    };
    files.filter(fits).take(count).chain(joint_tables().into_iter().step_by(5))
}

#[test]
#[ignore = "needs clang, gcc for i686, and qemu-user"]
fn bits_hold_at_every_level_with_fma_and_with_x87() {
    let folder = tempfile::tempdir().unwrap();
    let crowded = with_everything().into_iter().step_by(9);
    let files = (100..128).map(random_file).chain(small_tables()).chain(crowded);
    let files = cases(files, with_extras(20)).collect_vec();
    for (index, file) in files.iter().enumerate() {
        file.write(folder.path(), &format!("m{index}"), 300);
    }
    write_main(folder.path(), files.len());
    let builds = [
        (format!("gcc {STRICT} -O0 -fsanitize=undefined,address -fno-sanitize-recover"), "./main"),
        (format!("gcc {STRICT} -Os"), "./main"),
        ("gcc -O3 -mfma -ffp-contract=fast".into(), "./main"),
        ("gcc -Ofast -mfma".into(), "./main"),
        ("gcc -O2 -ffast-math -fno-finite-math-only".into(), "./main"),
        ("clang -O2 -funsafe-math-optimizations".into(), "./main"),
        ("g++ -x c++ -O1 -Wall -Wextra -Werror".into(), "./main"),
        (format!("i686-linux-gnu-gcc {STRICT} -static -O1 -mfpmath=387"), "qemu-i386 main"),
        (
            "i686-linux-gnu-gcc -static -O2 -mfpmath=387 -fexcess-precision=fast".into(),
            "qemu-i386 main",
        ),
    ];
    for (compiler, program) in builds {
        run(folder.path(), &format!("{compiler} main.c -o main"));
        assert_eq!(run(folder.path(), program), "0".repeat(files.len()), "{compiler}");
    }
}

#[test]
#[ignore = "needs avr-gcc and simavr"]
fn bits_hold_on_avr_with_the_tables_in_program_memory() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("main.c"), include_str!("avr_main.c")).unwrap();
    let fits = |file: &ModelFile| {
        file.stripped().bytes().len() < 14_000 && file.model().calibrator_count() < 250
    };
    let files = (0..).map(random_file).filter(fits).take(32).chain(small_tables());
    for file in cases(files, with_extras(16)) {
        file.write(folder, "m", 60);
        run(folder, &format!("avr-gcc -mmcu=atmega328p -Os {STRICT} -c m.c"));
        assert_eq!(
            section_bytes(&run(folder, "avr-size -A m.o"), &[".data", ".rodata", ".bss"]),
            0
        );
        run(folder, "avr-gcc -mmcu=atmega328p -Os main.c m.o -lm -o main.elf");
        assert!(run(folder, &format!("{SIMAVR} main.elf")).contains("passed"), "{file:?}");
    }
}

#[test]
#[ignore = "needs avr-gcc and simavr"]
fn avr_reads_tables_from_a_section_of_the_users_choice() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("main.c"), include_str!("avr_main.c")).unwrap();
    let section = r#"-DM_SECTION=__attribute__((section(".calibration")))"#;
    for file in small_tables().into_iter().take(2) {
        write_c(&file, folder, "m", Some(20));
        run(folder, &format!("avr-gcc -mmcu=atmega328p -Os {section} main.c m.c -lm -o main.elf"));
        // From an ELF file, the simulator loads only the usual sections.
        run(folder, "avr-objcopy -O ihex main.elf main.hex");
        assert!(run(folder, &format!("{SIMAVR} main.hex")).contains("passed"), "{file:?}");
    }
}

#[test]
#[ignore = "needs avr-gcc and simavr"]
fn a_table_over_32_kibibytes_compiles_on_avr_and_elsewhere() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("avr.c"), include_str!("avr_main.c")).unwrap();
    let entry = |at: usize| at * 7919 % 1000;
    let map =
        (0..100).map(|row| format!("{row},{}", (0..100).map(|at| entry(100 * row + at)).join(",")));
    let map = import_table(&format!("a\\b,{}\n{}\n", (0..100).join(","), map.format("\n")));
    let curve = (0..9000).map(|at| format!("{at},{}", entry(at))).join("\n");
    let curve = import_table(&format!("x,y\n{curve}\n"));
    let curve = ModelFile::unproved(curve.spec(), Precision::Bits16).unwrap();
    let ensemble = simulate::Ensemble {
        features: 9,
        lattices: 70,
        sizes: vec![2; 8],
        knots: 5,
        shared_calibrators: true,
        interpolation: Interpolation::Simplex,
    };
    let ensemble = ModelFile::unproved(&ensemble.model(1), Precision::Bits16).unwrap();
    for file in [map, curve, ensemble] {
        write_c(&file, folder, "m", Some(60));
        assert!(fs::read_to_string(folder.join("m.c")).unwrap().contains("m_tail"));
        run(folder, &format!("avr-gcc -mmcu=atmega1284p -Os {STRICT} -c m.c"));
        run(folder, "avr-gcc -mmcu=atmega1284p -Os avr.c m.o -lm -o main.elf");
        let printed = run(folder, &format!("{} main.elf", SIMAVR.replace("328p", "1284p")));
        assert!(printed.contains("passed"), "{file:?}");
        write_self_tests(folder, &[file], 60);
        run(folder, &format!("cc {STRICT} main.c -o main"));
        assert_eq!(run(folder, "./main"), "0");
    }
}

/// Small models of both interpolations, with all that an 8-bit chip has room for.
fn for_small_chips() -> impl Iterator<Item = ModelFile> {
    let fits = |file: &ModelFile| {
        file.stripped().bytes().len() < 3000 && file.model().calibrator_count() < 40
    };
    (0..).map(random_file).filter(fits).take(16).chain(small_tables())
}

#[test]
#[ignore = "needs sdcc and sdcc-ucsim"]
fn sdcc_compiles_every_kind_for_the_8051_and_integers_keep_their_bits_on_an_stm8() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    // The simulator prints the byte that follows a `p` at this address, and stops at an `s`.
    let main = r#"#include "m.h"
        void main(void) {
            volatile char *const simulator = (char *)0x7FFF;
            const char verdict = m_self_test() == 0 ? '#' : '!';
            *simulator = 'p'; *simulator = verdict; *simulator = 's';
        }
        "#;
    fs::write(folder.join("main.c"), main).unwrap();
    for file in cases(for_small_chips(), with_extras(12)) {
        file.write(folder, "m", 8);
        run(folder, "sdcc -mmcs51 --model-large --Werror -c m.c");
        if file.input() == Input::Integer {
            run(folder, "sdcc -mstm8 --Werror -c m.c");
            run(folder, "sdcc -mstm8 main.c m.rel");
            let printed = run(folder, "timeout 60 sstm8 -I if=rom[0x7fff] -e run -e quit main.ihx");
            assert!(printed.contains('#'), "{file:?}\n{printed}");
        }
    }
}

#[test]
#[ignore = "needs cc65"]
fn integers_keep_their_bits_on_a_6502() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(
        folder.join("main.c"),
        "#include \"m.h\"\nint main(void) { return m_self_test(); }\n",
    )
    .unwrap();
    // cc65 has no floats and no 64-bit integers.
    let short = Precision::Bits16;
    let scores = for_small_chips().map(|it| ModelFile::unproved(it.spec(), short).unwrap());
    let extras = with_extras(20).map(|it| JointFile::unproved(it.joint(), short).unwrap());
    for file in cases(scores, extras).filter(|file| file.input() == Input::Integer) {
        file.write(folder, "m", 20);
        run(folder, "cl65 -t sim6502 -O main.c m.c -o main");
        run(folder, "timeout 60 sim65 main");
    }
}

#[test]
fn a_model_past_any_limit_of_firmware_has_no_footprint() {
    let has_footprint = |features, axes| {
        let ensemble = simulate::Ensemble {
            features,
            lattices: 1,
            sizes: vec![2; axes],
            knots: 2,
            shared_calibrators: true,
            interpolation: Interpolation::Simplex,
        };
        let file = ModelFile::unproved(&ensemble.model(0), Precision::Bits16).unwrap();
        footprint(&file).stack.is_some()
    };
    assert!(has_footprint(512, 12) && !has_footprint(513, 2) && !has_footprint(20, 13));
}

#[test]
#[ignore = "needs arduino-builder and simavr"]
fn the_arduino_library_builds_and_runs_in_a_sketch() {
    let builder = "arduino-builder -compile -hardware /usr/share/arduino/hardware -hardware \
        /usr/share/arduino-builder -tools /usr/bin -libraries libraries -fqbn arduino:avr:uno \
        -prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__";
    let folder = tempfile::tempdir().unwrap();
    let (folder, build) = (folder.path(), folder.path().join("build"));
    fs::create_dir(&build).unwrap();
    let thermistor = import_table(include_str!("../../../examples/tables/thermistor.csv"));
    let conversion =
        Conversion { integer: true, precision: Some(Precision::Bits16), ..Conversion::default() };
    let options = Options { self_test: Some(16), conversion, ..export_options(Format::Arduino) };
    export(&thermistor, &options, &folder.join("libraries/thermistor"))
        .unwrap()
        .write(&[])
        .unwrap();
    let options =
        Options { slopes: true, solve: true, conversion: Conversion::default(), ..options };
    export(&joint_tables()[0], &options, &folder.join("libraries/three"))
        .unwrap()
        .write(&[])
        .unwrap();
    fs::create_dir(folder.join("Thermometer")).unwrap();
    let sketch = include_str!("../../../examples/arduino/Thermometer/Thermometer.ino");
    fs::write(folder.join("Thermometer/Thermometer.ino"), sketch).unwrap();
    // A sketch never ends, so the simulator is stopped; its ADC reads 0, the curve's first entry.
    fs::write(folder.join("run.sh"), "timeout 1 simavr -m atmega328p -f 16000000 $1 || true")
        .unwrap();
    let sketches = [
        ("libraries/thermistor/examples/Score", "Score", "self-test passed"),
        ("libraries/three/examples/Score", "Score", "THREE_OUTPUT_C "),
        ("Thermometer", "Thermometer", "tenths of a degree: -400"),
    ];
    for (path, name, wanted) in sketches {
        run(folder, &format!("{builder} -build-path {} {path}/{name}.ino", build.display()));
        let printed = run(folder, &format!("sh run.sh build/{name}.ino.elf"));
        assert!(printed.contains(wanted), "{printed}");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn small_code_fits_in_a_kibibyte_and_needs_no_library_on_cortex_m4f() {
    let files = (0..40).map(random_file).chain(small_tables()).chain(with_everything());
    assert!(most_code(files, true, "-Os") <= 1024);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn fast_code_fits_in_two_and_a_half_kibibytes_and_needs_no_library_on_cortex_m4f() {
    for level in ["-O2", "-Os"] {
        let files = (0..16).map(random_file).chain(many_shapes());
        assert!(most_code(files, false, level) <= 2560);
    }
}

fn most_code(files: impl Iterator<Item = ModelFile>, small: bool, level: &str) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let sizes = files.map(|file| {
        write_with(&file, &Options { small, ..export_options(Format::C) }, folder.path(), "m");
        run(folder.path(), &format!("{CORTEX_M4F} {STRICT} {level} -c m.c"));
        assert_eq!(run(folder.path(), "arm-none-eabi-nm -u m.o"), "", "{file:?}");
        let sections = run(folder.path(), "arm-none-eabi-size -A m.o");
        assert_eq!(section_bytes(&sections, &[".data", ".bss"]), 0);
        section_bytes(&sections, &[".text"])
    });
    let sizes = sizes.sorted().collect_vec();
    let (median, most) = (sizes[sizes.len() / 2], sizes[sizes.len() - 1]);
    let form = if small { "small" } else { "fast" };
    println!("{form} code on Cortex-M4F at {level}: median {median}, most {most} bytes");
    most
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn integer_source_links_no_floating_point_on_cortex_m0() {
    let folder = tempfile::tempdir().unwrap();
    let files = cases((0..24).map(random_file), with_extras(20));
    for file in files.filter(|file| file.input() == Input::Integer) {
        file.write(folder.path(), "m", 1);
        run(folder.path(), "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -c m.c");
        let needed = run(folder.path(), "arm-none-eabi-nm -uj m.o");
        let is_integer =
            |name| ["__aeabi_uidiv", "__aeabi_uidivmod", "__aeabi_lmul"].contains(&name);
        assert!(needed.lines().all(is_integer), "{needed}");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, picolibc and qemu-system-arm"]
fn bits_hold_on_cortex_m() {
    let folder = tempfile::tempdir().unwrap();
    let extras = with_extras(12).chain(joint_tables().into_iter().skip(1).step_by(3));
    let files = cases(many_shapes().take(2), extras).collect_vec();
    for (index, file) in files.iter().enumerate() {
        file.write(folder.path(), &format!("m{index}"), 30);
    }
    write_main(folder.path(), files.len());
    for chip in ["cortex-m0", "cortex-m4f"] {
        run(folder.path(), &format!("{BOARD} {chip} link {STRICT} main.c -o main.elf"));
        let printed = run(folder.path(), &format!("{BOARD} {chip} run main.elf"));
        assert_eq!(printed, "0".repeat(files.len()), "{chip}");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, picolibc and qemu-system-arm"]
fn three_maps_on_shared_axes_take_at_most_half_again_the_instructions_of_one() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("main.c"), include_str!("count_maps.c")).unwrap();
    let map = import_table(include_str!("../../../examples/tables/ignition.csv"));
    let three =
        Joint::targets(["a", "b", "c"], [1.0, -0.3, 7.0].map(|gain| scaled(map.spec(), gain)));
    for (precision, integer) in PRECISIONS.into_iter().cartesian_product([false, true]) {
        let scale = if integer { vec!["rpm=1".into(), "load=1".into()] } else { Vec::new() };
        let conversion = Conversion { scale, ..Conversion::default() };
        let options = Options { conversion, ..export_options(Format::C) };
        for (name, joint) in [("one.c", &map.spec().clone().into()), ("three.c", &three)] {
            let file = JointFile::unproved(joint, precision).unwrap();
            export(file, &options, &folder.join(name)).unwrap().write(&[]).unwrap();
        }
        for (chip, level) in itertools::iproduct!(["cortex-m4f", "cortex-m0"], ["-O2", "-Os"]) {
            run(folder, &format!("{BOARD} {chip} link {level} main.c one.c three.c -o main.elf"));
            let printed = run(folder, &format!("{BOARD} {chip} run main.elf"));
            let (one, three) = printed.split_once(' ').unwrap();
            let ratio = three.parse::<f64>().unwrap() / one.parse::<f64>().unwrap();
            println!(
                "three maps to one: {ratio:.2} ({chip} {level}, {precision:?}, integer {integer})"
            );
            assert!((1.0..=1.5).contains(&ratio));
        }
    }
}

#[test]
#[ignore = "needs cppcheck"]
fn misra_finds_only_the_listed_deviations() {
    let folder = tempfile::tempdir().unwrap();
    let is_small = |file: &ModelFile| file.stripped().bytes().len() < 1200;
    let files = (0..).map(random_file).filter(is_small).take(16);
    let files = files.chain(small_tables().into_iter().step_by(5));
    let found = cases(files, with_extras(8)).flat_map(|file| {
        file.write(folder.path(), "m", 2);
        let check = "cppcheck -q --addon=misra --enable=warning,portability --platform=unix32 \
                     -U__AVR__ -DINT_MAX=2147483647 --template={id} m.c";
        run(folder.path(), check).lines().map(str::to_owned).collect_vec()
    });
    let found = found.sorted().dedup().collect_vec();
    assert_eq!(found, DEVIATIONS.map(|rule| format!("misra-c2012-{rule}")));
}

/// Models that need every part of the template at once, in every variant.
fn with_everything() -> Vec<ModelFile> {
    let has_everything = |spec: &Spec| {
        spec.output.calibrator.is_some()
            && !spec.linear.is_empty()
            && spec.features.iter().any(|feature| !feature.special.is_empty())
            && spec.features.iter().any(|feature| feature.categories.is_some())
            && spec.lattices.iter().any(|lattice| lattice.sizes.len() == 1)
            && spec.lattices.iter().any(|lattice| lattice.sizes.len() > 2 && lattice.sizes[0] > 2)
    };
    let seeds = (0..).filter(|&seed| has_everything(&simulate::model(seed))).take(2);
    let specs = seeds.flat_map(|seed| [simulate::model(seed), simulate::integer_model(seed)]);
    let rules = [Interpolation::Multilinear, Interpolation::Simplex];
    let variants =
        itertools::iproduct!(specs, rules, [Link::Logistic, Link::Exponential], PRECISIONS);
    let build = |(mut spec, interpolation, link, precision): (Spec, _, _, _)| {
        (spec.interpolation, spec.output.link) = (interpolation, link);
        ModelFile::unproved(&spec, precision).unwrap()
    };
    variants.map(build).collect()
}

/// The total of some sections in the output of `size -A`.
fn section_bytes(listing: &str, names: &[&str]) -> usize {
    let rows = listing.lines().filter_map(|line| line.split_whitespace().next_tuple());
    let wanted = rows.filter(|(name, _)| names.iter().any(|each| name.starts_with(each)));
    wanted.map(|(_, bytes)| bytes.parse::<usize>().unwrap()).sum()
}
