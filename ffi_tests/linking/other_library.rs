//! Someone else's Rust static library, with a runtime or a panic handler of its own.
#![cfg_attr(target_os = "none", no_std)]

#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

#[unsafe(no_mangle)]
pub extern "C" fn other_divide(a: u32, b: u32) -> u32 {
    a / b
}
