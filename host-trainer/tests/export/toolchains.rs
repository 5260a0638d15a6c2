//! The C source through other compilers, flags and CPUs.

use std::fs;

use itertools::Itertools;
use monolattice_trainer::export::{Conversion, Format, Options, export};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::model::{Input, Interpolation, Link, Precision, Spec};

use crate::c::{STRICT, small_tables, write_self_tests};
use crate::{PRECISIONS, export_options, import_table, random_file, run, write_c};

const CORTEX_M4F: &str =
    "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16";
const SIMAVR: &str = "timeout 60 simavr -m atmega328p -f 16000000";
/// The rules of MISRA C:2012 that `docs/c-export.md` lists as deviations.
const DEVIATIONS: [&str; 8] = ["10.8", "18.4", "19.2", "2.3", "2.4", "2.5", "8.7", "8.9"];

#[test]
#[ignore = "needs gcc for i686, and qemu-user"]
fn bits_hold_at_every_level_with_fma_and_with_x87() {
    let folder = tempfile::tempdir().unwrap();
    let crowded = with_everything().into_iter().step_by(9);
    let files = (100..128).map(random_file).chain(small_tables()).chain(crowded).collect_vec();
    write_self_tests(folder.path(), &files, 300);
    let builds = [
        (format!("gcc {STRICT} -O0 -fsanitize=undefined,address -fno-sanitize-recover"), "./main"),
        (format!("gcc {STRICT} -Os"), "./main"),
        ("gcc -O3 -mfma -ffp-contract=fast".into(), "./main"),
        ("gcc -Ofast -mfma".into(), "./main"),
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
    for file in (0..).map(random_file).filter(fits).take(32).chain(small_tables()) {
        write_c(&file, folder, "m", Some(60));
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
    fs::create_dir(folder.join("Thermometer")).unwrap();
    let sketch = include_str!("../../../examples/arduino/Thermometer/Thermometer.ino");
    fs::write(folder.join("Thermometer/Thermometer.ino"), sketch).unwrap();
    // A sketch never ends, so the simulator is stopped; its ADC reads 0, the curve's first entry.
    fs::write(folder.join("run.sh"), "timeout 1 simavr -m atmega328p -f 16000000 $1 || true")
        .unwrap();
    let sketches = [
        ("libraries/thermistor/examples/Score", "Score", "self-test passed"),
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
fn code_fits_in_a_kibibyte_and_needs_no_library_on_cortex_m4f() {
    let folder = tempfile::tempdir().unwrap();
    let sizes =
        (0..40).map(random_file).chain(small_tables()).chain(with_everything()).map(|file| {
            write_c(&file, folder.path(), "m", None);
            run(folder.path(), &format!("{CORTEX_M4F} {STRICT} -Os -c m.c"));
            assert_eq!(run(folder.path(), "arm-none-eabi-nm -u m.o"), "", "{file:?}");
            let sections = run(folder.path(), "arm-none-eabi-size -A m.o");
            assert_eq!(section_bytes(&sections, &[".data", ".bss"]), 0);
            section_bytes(&sections, &[".text"])
        });
    let sizes = sizes.sorted().collect_vec();
    let (least, median, most) = (sizes[0], sizes[sizes.len() / 2], sizes[sizes.len() - 1]);
    println!("code on Cortex-M4F: least {least}, median {median}, most {most} bytes");
    assert!(most <= 1024);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn integer_source_links_no_floating_point_on_cortex_m0() {
    let folder = tempfile::tempdir().unwrap();
    for file in (0..24).map(random_file).filter(|file| file.spec().input == Input::Integer) {
        write_c(&file, folder.path(), "m", None);
        run(folder.path(), "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -c m.c");
        let needed = run(folder.path(), "arm-none-eabi-nm -uj m.o");
        let is_integer =
            |name| ["__aeabi_uidiv", "__aeabi_uidivmod", "__aeabi_lmul"].contains(&name);
        assert!(needed.lines().all(is_integer), "{needed}");
    }
}

#[test]
#[ignore = "needs cppcheck"]
fn misra_finds_only_the_listed_deviations() {
    let folder = tempfile::tempdir().unwrap();
    let is_small = |file: &ModelFile| file.stripped().bytes().len() < 1200;
    let files = (0..).map(random_file).filter(is_small).take(16);
    let found = files.chain(small_tables().into_iter().step_by(5)).flat_map(|file| {
        write_c(&file, folder.path(), "m", Some(2));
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
