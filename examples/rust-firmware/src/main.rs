//! Scores the pump model where it lies in flash, and compares the score with the host's.
#![no_std]
#![no_main]

#[cfg(target_arch = "arm")]
use cortex_m_rt::entry;
use monolattice::Model;
#[cfg(target_arch = "riscv32")]
use riscv_rt::entry;
use semihosting::{println, process};

static MODEL: &[u8] = include_bytes!(env!("MODEL"));

#[entry]
fn main() -> ! {
    let model = Model::load(MODEL).expect("a valid model");
    let gear = model.category_code(0, "gear").expect("a known kind of pump");
    let risk = model.score(&[gear as f32, 2600.0, 95.0, 74.5, 3.8, 2.25]).expect("a whole row");
    println!("risk of failure: {}%", (100.0 * risk) as u32);
    assert!(env!("HOST_SCORE").parse() == Ok(risk), "the host's score differs");
    process::exit(0)
}
