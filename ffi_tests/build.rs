//! Tells the tests which target `cc` should compile for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=TARGET={}", std::env::var("TARGET").expect("Cargo sets it"));
}
