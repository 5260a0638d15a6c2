//! A Rust program with `std` that links the C library.

#[link(name = "monolattice", kind = "static")]
unsafe extern "C" {
    safe fn mlat_format_version() -> u32;
}

fn main() {
    assert!(mlat_format_version() >= 1);
}
