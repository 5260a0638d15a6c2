//! The DSP instructions of a Cortex-M4 or M7, which work on two 16-bit words at once.

use core::arch::asm;

use super::Words;

/// One instruction that only works on registers.
macro_rules! compute {
    ($instruction:literal; $($name:ident = $value:expr),+) => {{
        let result;
        // SAFETY: the target has the instruction, and it touches only the registers named.
        unsafe {
            asm!($instruction, result = lateout(reg) result, $($name = in(reg) $value,)+
                options(pure, nomem, nostack));
        }
        result
    }};
}

const HALF: i32 = 1 << 14;

/// `round(a * b / 2^15)`. The compiler would not keep the half in a register.
#[inline(always)]
pub(super) fn mul_round_16(a: i32, b: i32) -> i32 {
    let exact: i32 = compute!("mla {result}, {a}, {b}, {half}"; a = a, b = b, half = HALF);
    exact >> 15
}

/// `round(a * b / 2^31)`, where `a` has a bit to spare.
#[inline(always)]
pub(super) fn mul_round_32(a: i32, b: i32) -> i32 {
    compute!("smmulr {result}, {a}, {b}"; a = a << 1, b = b)
}

/// Two 16-bit words.
#[derive(Clone, Copy)]
pub(crate) struct Pair(u32);

impl Pair {
    #[inline(always)]
    pub fn filled(word: i32) -> Self {
        Self(compute!("pkhbt {result}, {word}, {word}, lsl #16"; word = word))
    }
}

impl Words for Pair {
    const LANES: usize = 2;
    type Word = i16;
    type Bytes = [u8; 4];
    type Indices = [u8; 4];

    #[inline(always)]
    fn from_le(bytes: [u8; 4]) -> Self {
        Self(u32::from_le_bytes(bytes))
    }

    #[inline(always)]
    fn from_register(register: i32) -> Self {
        Self(register as u32)
    }

    #[inline(always)]
    fn register(self) -> i32 {
        self.0 as i32
    }

    #[inline(always)]
    fn cube_fractions([a, b, c, d]: [u8; 4], calibrated: &[i16]) -> Option<Self> {
        let position = |index| {
            calibrated.get(usize::from(u16::from_le_bytes(index))).map(|&it| u32::from(it as u16))
        };
        let (low, high) = (position([a, b])?, position([c, d])?);
        let both: u32 = compute!("pkhbt {result}, {low}, {high}, lsl #16"; low = low, high = high);
        let once: u32 = compute!("ssub16 {result}, {zero}, {both}"; zero = 0, both = both);
        Some(Self(compute!("qadd16 {result}, {once}, {once}"; once = once)))
    }

    #[inline(always)]
    fn blend(self, high: Self, fraction: Self) -> Self {
        let drop: u32 = compute!("ssub16 {result}, {low}, {high}"; low = self.0, high = high.0);
        let first: u32 = compute!("smlabb {result}, {drop}, {by}, {half}"; drop = drop, by = fraction.0, half = HALF);
        let second: u32 = compute!("smlatt {result}, {drop}, {by}, {half}"; drop = drop, by = fraction.0, half = HALF);
        let rise: u32 = compute!("pkhtb {result}, {second}, {first}, asr #15"; second = second << 1, first = first);
        Self(compute!("sadd16 {result}, {low}, {rise}"; low = self.0, rise = rise))
    }

    #[inline(always)]
    fn sum(self, lanes: usize) -> i32 {
        (self.0 % (1 << 16) + if lanes > 1 { self.0 >> 16 } else { 0 }) as i32
    }
}
