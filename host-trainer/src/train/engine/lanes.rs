//! Sixteen floats at a time, with the same bits on every CPU.
//!
//! Each operation is one that IEEE 754 rounds exactly, and the width never changes, so neither
//! does the order of any sum.

use std::ops::{Add, Deref, DerefMut, Div, Mul, Sub};

pub const LANES: usize = 16;

/// [`Lanes`] in memory.
pub type Vector = [f32; LANES];

/// Proof that an instruction set is present, and the maker of its vectors.
pub trait Cpu: Copy {
    type Lanes: Lanes;

    fn load(self, vector: Vector) -> Self::Lanes;

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Lanes {
        self.load([value; LANES])
    }
}

pub trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn vector(self) -> Vector;
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn sqrt(self) -> Self;
    /// `value` where `self > limit`, and zero elsewhere.
    fn if_above(self, limit: Self, value: Self) -> Self;
    /// The lanes of both in turn: `a0 b0 a1 b1 …`.
    fn interleave(self, other: Self) -> [Self; 2];

    #[inline(always)]
    fn sum(self) -> f32 {
        let mut partial = self;
        for _ in 0..LANES.ilog2() {
            let [low, high] = partial.interleave(partial);
            partial = low + high;
        }
        partial.vector()[0]
    }
}

/// Work that is compiled once for each instruction set. `run` must be `#[inline(always)]`.
pub trait Kernel: Sized {
    type Output;

    fn run<C: Cpu>(self, cpu: C) -> Self::Output;

    /// Runs on the widest instructions that this CPU has.
    fn dispatch(self) -> Self::Output {
        #[cfg(target_arch = "x86_64")]
        if let Some(cpu) = pulp::x86::V4::try_new() {
            return cpu.vectorize(
                #[inline(always)]
                || self.run(cpu),
            );
        } else if let Some(cpu) = pulp::x86::V3::try_new() {
            return cpu.vectorize(
                #[inline(always)]
                || self.run(cpu),
            );
        }
        self.run(Portable)
    }
}

/// One round of the perfect shuffle; four of them transpose.
#[inline(always)]
fn shuffle<V: Lanes>(rows: [V; LANES]) -> [V; LANES] {
    let mut next = rows;
    for index in 0..LANES / 2 {
        [next[2 * index], next[2 * index + 1]] = rows[index].interleave(rows[index + LANES / 2]);
    }
    next
}

#[inline(always)]
pub fn transpose<V: Lanes>(rows: [V; LANES]) -> [V; LANES] {
    shuffle(shuffle(shuffle(shuffle(rows))))
}

/// The sum of each vector, one to a lane.
#[inline(always)]
pub fn sum_each<V: Lanes>(mut rows: [V; LANES]) -> V {
    macro_rules! fold {
        ($($half:literal)*) => {$(
            for index in 0..$half {
                let [low, high] = rows[index].interleave(rows[index + $half]);
                rows[index] = low + high;
            }
        )*};
    }
    fold!(8 4 2 1);
    rows[0]
}

/// Vectors that each fill one cache line.
pub struct Buffer {
    floats: Vec<f32>,
    start: usize,
}

impl Buffer {
    pub fn zeros(vectors: usize) -> Self {
        let floats = vec![0.0; (vectors + 1) * LANES];
        let start = floats.as_ptr().addr().wrapping_neg() % size_of::<Vector>() / size_of::<f32>();
        Self { floats, start }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Buffer {
    type Target = [Vector];

    #[inline(always)]
    fn deref(&self) -> &[Vector] {
        self.floats[self.start..][..self.floats.len() - LANES].as_chunks().0
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Vector] {
        let length = self.floats.len() - LANES;
        self.floats[self.start..][..length].as_chunks_mut().0
    }
}

/// Implements the four operators with a type's own `lanewise!` macro.
macro_rules! operators {
    ($type:ty, $lanewise:ident: $($trait:ident $method:ident $operation:tt),*) => {$(
        impl $trait for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                $lanewise!($operation, self, other)
            }
        }
    )*};
}

/// Any CPU; the compiler vectorises what it can.
#[derive(Clone, Copy)]
pub struct Portable;

#[derive(Clone, Copy)]
pub struct Array(Vector);

impl Array {
    // Few x86 CPUs come this way, so there it is kept cheap to compile.
    #[cfg_attr(target_arch = "x86_64", inline(never))]
    fn from_fn(value: impl Fn(usize) -> f32) -> Self {
        Self(std::array::from_fn(value))
    }
}

macro_rules! each_float {
    ($operation:tt, $($input:ident),*) => {
        Array::from_fn(|lane| $operation($($input.0[lane]),*))
    };
}

operators!(Array, each_float:
    Add add (f32::add), Sub sub (f32::sub), Mul mul (f32::mul), Div div (f32::div));

impl Cpu for Portable {
    type Lanes = Array;

    fn load(self, vector: Vector) -> Array {
        Array(vector)
    }
}

impl Lanes for Array {
    fn vector(self) -> Vector {
        self.0
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        each_float!((f32::mul_add), self, factor, addend)
    }

    // `f32::min` and `f32::max` may return either zero; these return the one that x86 does.
    fn min(self, other: Self) -> Self {
        each_float!((|a, b| if a < b { a } else { b }), self, other)
    }

    fn max(self, other: Self) -> Self {
        each_float!((|a, b| if a > b { a } else { b }), self, other)
    }

    fn sqrt(self) -> Self {
        each_float!((f32::sqrt), self)
    }

    fn if_above(self, limit: Self, value: Self) -> Self {
        each_float!((|a, b, value| if a > b { value } else { 0.0 }), self, limit, value)
    }

    fn interleave(self, other: Self) -> [Self; 2] {
        let from = |start| Array::from_fn(|lane| [self, other][lane % 2].0[start + lane / 2]);
        [from(0), from(LANES / 2)]
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, __m512, _CMP_GT_OQ};

    use pulp::cast;
    use pulp::x86::{V3, V4};

    use super::{Add, Cpu, Div, Lanes, Mul, Sub, Vector};

    /// The methods that are one instruction on each register.
    macro_rules! lanewise_methods {
        ($lanewise:ident: $($method:ident($($input:ident),*) $instruction:ident),*) => {
            #[inline(always)]
            fn vector(self) -> Vector {
                cast(self.1)
            }
            $(
                #[inline(always)]
                fn $method(self, $($input: Self),*) -> Self {
                    $lanewise!($instruction, self $(, $input)*)
                }
            )*
        };
    }

    #[derive(Clone, Copy)]
    pub struct Avx512(V4, __m512);

    macro_rules! whole {
        ($instruction:ident, $first:ident $(, $input:ident)*) => {
            Avx512($first.0, $first.0.avx512f.$instruction($first.1 $(, $input.1)*))
        };
    }

    operators!(Avx512, whole:
        Add add _mm512_add_ps, Sub sub _mm512_sub_ps, Mul mul _mm512_mul_ps, Div div _mm512_div_ps);

    impl Cpu for V4 {
        type Lanes = Avx512;

        #[inline(always)]
        fn load(self, vector: Vector) -> Avx512 {
            Avx512(self, cast(vector))
        }

        #[inline(always)]
        fn splat(self, value: f32) -> Avx512 {
            Avx512(self, self.avx512f._mm512_set1_ps(value))
        }
    }

    impl Lanes for Avx512 {
        lanewise_methods!(whole: mul_add(factor, addend) _mm512_fmadd_ps, sqrt() _mm512_sqrt_ps,
            min(other) _mm512_min_ps, max(other) _mm512_max_ps);

        #[inline(always)]
        fn if_above(self, limit: Self, value: Self) -> Self {
            let mask = self.0.avx512f._mm512_cmp_ps_mask::<_CMP_GT_OQ>(self.1, limit.1);
            Self(self.0, self.0.avx512f._mm512_maskz_mov_ps(mask, value.1))
        }

        #[inline(always)]
        fn interleave(self, other: Self) -> [Self; 2] {
            const LOW: [u32; 16] = [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23];
            const HIGH: [u32; 16] = [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31];
            let avx = self.0.avx512f;
            [
                Self(self.0, avx._mm512_permutex2var_ps(self.1, cast(LOW), other.1)),
                Self(self.0, avx._mm512_permutex2var_ps(self.1, cast(HIGH), other.1)),
            ]
        }
    }

    #[derive(Clone, Copy)]
    pub struct Avx2(V3, [__m256; 2]);

    macro_rules! halves {
        (_mm256_fmadd_ps, $($input:ident),*) => { halves!(fma._mm256_fmadd_ps, $($input),*) };
        ($instruction:ident, $($input:ident),*) => { halves!(avx.$instruction, $($input),*) };
        ($set:ident.$instruction:ident, $first:ident $(, $input:ident)*) => {
            Avx2($first.0, [
                $first.0.$set.$instruction($first.1[0] $(, $input.1[0])*),
                $first.0.$set.$instruction($first.1[1] $(, $input.1[1])*),
            ])
        };
    }

    operators!(Avx2, halves:
        Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);

    impl Cpu for V3 {
        type Lanes = Avx2;

        #[inline(always)]
        fn load(self, vector: Vector) -> Avx2 {
            Avx2(self, cast(vector))
        }

        #[inline(always)]
        fn splat(self, value: f32) -> Avx2 {
            Avx2(self, [self.avx._mm256_set1_ps(value); 2])
        }
    }

    impl Avx2 {
        #[inline(always)]
        fn interleave_half(self, other: Self, half: usize) -> Self {
            let avx = self.0.avx;
            let low = avx._mm256_unpacklo_ps(self.1[half], other.1[half]);
            let high = avx._mm256_unpackhi_ps(self.1[half], other.1[half]);
            let first = avx._mm256_permute2f128_ps::<0x20>(low, high);
            Self(self.0, [first, avx._mm256_permute2f128_ps::<0x31>(low, high)])
        }
    }

    impl Lanes for Avx2 {
        lanewise_methods!(halves: mul_add(factor, addend) _mm256_fmadd_ps, sqrt() _mm256_sqrt_ps,
            min(other) _mm256_min_ps, max(other) _mm256_max_ps);

        #[inline(always)]
        fn if_above(self, limit: Self, value: Self) -> Self {
            let low = self.0.avx._mm256_cmp_ps::<_CMP_GT_OQ>(self.1[0], limit.1[0]);
            let high = self.0.avx._mm256_cmp_ps::<_CMP_GT_OQ>(self.1[1], limit.1[1]);
            let mask = Self(self.0, [low, high]);
            halves!(_mm256_and_ps, mask, value)
        }

        #[inline(always)]
        fn interleave(self, other: Self) -> [Self; 2] {
            [self.interleave_half(other, 0), self.interleave_half(other, 1)]
        }
    }
}
