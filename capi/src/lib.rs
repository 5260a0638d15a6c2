//! The C boundary: it turns pointers into slices and errors into codes, and holds no other logic.
//!
//! cbindgen copies each item's comment into `include/monolattice.h`, so they are written for C.
//! The header's preamble, in `cbindgen.toml`, is the safety contract of every function.
#![no_std]
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

// Another crate of the same build may turn on a dependency's `std`, and with it std's handler.
#[cfg(not(target_os = "none"))]
extern crate std;

mod backend;
mod describe;
mod explain;
mod load;
mod model;
mod outputs;
mod pointer;
mod score;
mod slopes;
mod status;
mod version;

/// Never linked into a program: `.ci/firmware` checks that no function can reach it.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
