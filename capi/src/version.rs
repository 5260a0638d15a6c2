//! The versions of the library and of the file format.

use core::ffi::c_char;

/// This header's release: major * 10000 + minor * 100 + patch.
pub const MLAT_VERSION_NUMBER: u32 = 100;

const _: () = {
    let major = number(env!("CARGO_PKG_VERSION_MAJOR"));
    let minor = number(env!("CARGO_PKG_VERSION_MINOR"));
    let patch = number(env!("CARGO_PKG_VERSION_PATCH"));
    assert!(MLAT_VERSION_NUMBER == major * 10000 + minor * 100 + patch);
};

const fn number(digits: &str) -> u32 {
    match u32::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => u32::MAX,
    }
}

/// The linked library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn mlat_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The linked library's `MLAT_VERSION_NUMBER`.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_version_number() -> u32 {
    MLAT_VERSION_NUMBER
}

/// The newest version of the file format that the linked library reads.
#[unsafe(no_mangle)]
pub extern "C" fn mlat_format_version() -> u32 {
    mlat::format::VERSION.into()
}
