//! Sets `cfg(simd)` where the build has vector lanes, `cfg(dsp)` where it has Arm's DSP
//! instructions, and `cfg(checked)` where a bug should panic.

use std::env::var;

fn main() {
    let is = |name: &str, value: &str| var(name).is_ok_and(|found| found == value);
    let has = |feature: &str| {
        var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.split(',').any(|each| each == feature))
    };
    // Kernel and boot targets switch the vector registers off. A wasm engine cannot be asked
    // what it supports, so there the user opts in with `-C target-feature=+simd128`.
    let has_lanes = is("CARGO_CFG_TARGET_ARCH", "x86_64") && has("sse2")
        || is("CARGO_CFG_TARGET_ARCH", "aarch64") && has("neon")
        || is("CARGO_CFG_TARGET_ARCH", "wasm32") && has("simd128");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(simd, dsp, checked)");
    if has_lanes && is("CARGO_CFG_TARGET_ENDIAN", "little") && var("CARGO_FEATURE_SIMD").is_ok() {
        println!("cargo::rustc-cfg=simd");
    }
    // Stable Rust does not list Arm's features, so this goes by the cores that all have them.
    if var("TARGET").is_ok_and(|target| target.starts_with("thumbv7em-"))
        && var("CARGO_FEATURE_SMALL").is_err()
    {
        println!("cargo::rustc-cfg=dsp");
    }
    // Not `debug_assertions`: the workspace turns those off for this crate, to compile it sooner.
    if is("PROFILE", "debug") || var("CARGO_CFG_FUZZING").is_ok() {
        println!("cargo::rustc-cfg=checked");
    }
}
