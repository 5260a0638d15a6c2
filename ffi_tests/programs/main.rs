//! Compiles each program in `c/` against the static library, and runs it among the model files.
//!
//! `CFLAGS` and `CXXFLAGS` add flags, such as a sanitizer's, and `FFI_RUNNER` names a program to
//! run them under, such as valgrind.

mod fixtures;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
enum Language {
    C,
    Cpp,
}

#[test]
fn c_gets_every_result_and_status() {
    run("api.c", Language::C, "-fshort-enums");
    run("outputs.c", Language::C, "-fshort-enums");
}

#[test]
fn cpp_gets_every_result_and_status() {
    run("api.c", Language::Cpp, "-fno-short-enums");
    run("outputs.c", Language::Cpp, "-fno-short-enums");
}

#[test]
fn the_cpp_wrapper_works_without_exceptions() {
    run("wrapper.cpp", Language::Cpp, "-fno-exceptions");
}

#[test]
#[cfg(unix)]
fn scores_match_rust_beside_unmapped_pages_and_across_threads() {
    run("bounds.c", Language::C, "-pthread");
}

#[test]
fn no_row_raises_a_floating_point_exception() {
    run("traps.c", Language::C, "-O1");
}

#[test]
fn the_csv_example_reads_untidy_cells_as_the_command_does() {
    let program = compile("../../examples/score_csv.c", Language::C, "-Wno-conversion");
    execute(&program, &["labels.mlat", "untidy.csv", "untidy-scores.csv"]);
}

#[test]
fn batches_match_single_rows_while_being_timed() {
    run("timing.c", Language::C, "-O2");
}

fn run(source: &str, language: Language, flag: &str) {
    execute(&compile(source, language, flag), &[]);
}

fn compile(source: &str, language: Language, flag: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = fixtures::folder();
    let (name, standard) = match language {
        Language::C => ("c", "c11"),
        Language::Cpp => ("c++", "c++17"),
    };
    let file_name = Path::new(source).file_name().unwrap().display();
    let program = folder.join(format!("{file_name}-as-{name}.exe"));
    let archive = env::current_exe().unwrap().with_file_name("libmonolattice.a");
    let compiler = cc::Build::new()
        .target(env!("TARGET"))
        .host(env!("TARGET"))
        .cargo_metadata(false)
        .opt_level(1)
        .debug(true)
        .cpp(language == Language::Cpp)
        .std(standard)
        .warnings_into_errors(true)
        .include(root.join("../include"))
        .flags(["-pedantic", "-Wconversion", "-Wshadow", flag])
        .get_compiler();
    let mut build = compiler.to_command();
    build.args(["-x", name]).arg(root.join("c").join(source)).args(["-x", "none"]).arg(archive);
    if cfg!(windows) {
        build.args(["-lntdll", "-luserenv", "-lws2_32"]);
    }
    succeed(build.args(["-lm", "-o"]).arg(&program));
    program
}

fn execute(program: &Path, arguments: &[&str]) {
    let runner = env::var("FFI_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().map(Path::new).chain([program]);
    succeed(
        Command::new(words.next().unwrap())
            .args(words)
            .args(arguments)
            .current_dir(fixtures::folder()),
    );
}

fn succeed(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(status.success(), "{command:?}: {status}");
}
