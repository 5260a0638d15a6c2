//! What an instruction set must provide. Kernels use it through [`Vector`](super::Vector).

use bytemuck::{Pod, Zeroable};

use super::Word;

/// A type with a lifetime that kernels work on. [`subject`] declares one.
pub(crate) trait Subject {
    type Borrowing<'a>;
    /// What else its kernels take, beside scratch space.
    type Argument: ?Sized;
    type Output: Default;
}

/// Code that [`Isa::compile`] makes a plain function of.
pub(crate) trait Kernel {
    type On: Subject;

    /// Must be `#[inline(always)]`.
    fn run<I: Isa>(
        isa: I,
        subject: &<Self::On as Subject>::Borrowing<'_>,
        argument: &<Self::On as Subject>::Argument,
        scratch: &mut [u8],
    ) -> Option<<Self::On as Subject>::Output>;
}

/// A [`Kernel`] for one instruction set. `None` is [`broken`](crate::invariant::broken).
pub(crate) type Compiled<S> = fn(
    &<S as Subject>::Borrowing<'_>,
    &<S as Subject>::Argument,
    &mut [u8],
) -> <S as Subject>::Output;

macro_rules! subject {
    ($name:ident = $type:ident, $argument:ty => $output:ty) => {
        pub(super) struct $name;

        impl $crate::lanes::Subject for $name {
            type Borrowing<'a> = $type<'a>;
            type Argument = $argument;
            type Output = $output;
        }
    };
}

pub(crate) use subject;

/// A value of this type is proof that the CPU has the instruction set.
///
/// Methods with a `W` work on lanes of that word; the others say what they work on.
pub(crate) trait Isa: Copy {
    type Register: Pod;
    /// The bytes that one [`permute`](Self::permute) can pick from: a whole number of registers.
    type Window: Pod;
    /// Past this many windows, a gather beats permuting each.
    const MAX_WINDOWS: usize;
    /// A set with narrower registers that the CPU then also has, or else this one. Where they are
    /// wide enough, their compares are quicker and their loads cross fewer cache lines.
    type Narrow: Isa;

    fn narrower(self) -> Self::Narrow;

    /// Runs `job`, which must be `#[inline(always)]`, in a function compiled for this set.
    fn run<R>(self, job: impl FnOnce() -> R) -> R;

    /// A kernel, compiled for this set, that a single call reaches.
    fn compile<K: Kernel>(self) -> Compiled<K::On>;

    fn splat<W: Word>(self, value: i32) -> Self::Register;
    fn shl<W: Word>(self, a: Self::Register, bits: u32) -> Self::Register;
    fn shr<W: Word>(self, a: Self::Register, bits: u32) -> Self::Register;
    fn add<W: Word>(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub<W: Word>(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn mul<W: Word>(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn min<W: Word>(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn max<W: Word>(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn bitand<W: Word>(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// Of `[a, b, then, otherwise]`.
    fn if_greater<W: Word>(self, operands: [Self::Register; 4]) -> Self::Register;

    /// Full products, in any order that [`round`](Self::round) undoes.
    fn mul_exact<W: Word>(self, a: Self::Register, b: Self::Register) -> [Self::Register; 2];
    /// Adds lanes of twice the width of `W`.
    fn add_exact<W: Word>(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn round<W: Word>(self, exact: [Self::Register; 2]) -> Self::Register;
    fn mul_round<W: Word>(self, a: Self::Register, b: Self::Register) -> Self::Register;

    /// Sign-extends 16-bit lanes, in order.
    fn widen(self, a: Self::Register) -> [Self::Register; 2];
    /// Truncates 32-bit lanes, in order.
    fn narrow(self, halves: [Self::Register; 2]) -> Self::Register;
    /// Adds each two neighbouring 16-bit lanes into one of 32 bits.
    fn add_pairs(self, a: Self::Register) -> Self::Register;
    /// In each group of four 32-bit lanes, interleaves the first two of `a` and `b`, then the last.
    fn zip(self, a: Self::Register, b: Self::Register) -> [Self::Register; 2];
    /// The wrapping sum of 32-bit lanes.
    fn sum(self, a: Self::Register) -> i32;
    /// For each lane, the word of `window` at its index modulo the window's length.
    fn permute<W: Word>(self, window: &Self::Window, index: Self::Register) -> Self::Register;

    fn add_floats(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub_floats(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn mul_floats(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn div_floats(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// Of `[a, b, then, otherwise]`; false for NaN. No comparison may signal for a quiet NaN.
    fn if_floats_reach(self, operands: [Self::Register; 4]) -> Self::Register;
    /// Of `[a, b, then, otherwise]`; false for NaN.
    fn if_floats_equal(self, operands: [Self::Register; 4]) -> Self::Register;
    /// A bit for each lane, set where float `a` is at least `b`.
    fn floats_reach_bits(self, a: Self::Register, b: Self::Register) -> u32;
    /// Rounds floats towards zero. They must fit, or the CPU signals.
    fn truncate_floats(self, a: Self::Register) -> Self::Register;
    fn convert_to_floats(self, a: Self::Register) -> Self::Register;

    /// [`Lanes::cube_fraction`](super::Lanes::cube_fraction), if the set has a shorter way.
    #[inline(always)]
    fn cube_fraction<W: Word>(self, _position: Self::Register) -> Option<Self::Register> {
        None
    }

    /// What [`look_up`](Self::look_up) would do to a window before every use.
    #[inline(always)]
    fn arrange<W: Word>(self, window: Self::Window) -> Self::Window {
        window
    }

    /// For the first `used` registers, the word of an array at each lane's index.
    #[inline(always)]
    fn look_up<W: Word, const N: usize>(
        self,
        array: Windows<Self>,
        indices: [Self::Register; N],
        used: usize,
    ) -> [Self::Register; N] {
        permute_each::<Self, W, N>(self, array, indices, used)
    }

    /// The four bytes at each 32-bit lane's offset; anything where they are not all in `bytes`.
    #[inline(always)]
    fn gather(self, bytes: &[u8], mut offsets: Self::Register) -> Self::Register {
        for lane in bytemuck::bytes_of_mut(&mut offsets).as_chunks_mut::<4>().0 {
            let rest = bytes.get(u32::from_le_bytes(*lane) as usize..).unwrap_or_default();
            *lane = rest.first_chunk().copied().unwrap_or_default();
        }
        offsets
    }

    /// As many of `floats` as fit, then zeros.
    #[inline(always)]
    fn load_floats(self, floats: &[f32]) -> Self::Register {
        let mut register = Self::Register::zeroed();
        let lanes = bytemuck::bytes_of_mut(&mut register).as_chunks_mut().0;
        lanes.iter_mut().zip(floats).for_each(|(lane, float)| *lane = float.to_le_bytes());
        register
    }
}

/// The windows of an array.
pub(crate) struct Windows<'a, I: Isa> {
    pub first: &'a I::Window,
    pub later: &'a [I::Window],
    /// Whether they have been through [`Isa::arrange`].
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    pub is_arranged: bool,
}

/// [`Isa::look_up`], by permuting each window in turn.
#[inline(always)]
pub(super) fn permute_each<I: Isa, W: Word, const N: usize>(
    isa: I,
    array: Windows<I>,
    indices: [I::Register; N],
    used: usize,
) -> [I::Register; N] {
    let mut found = indices;
    for index in found.iter_mut().take(used) {
        *index = isa.permute::<W>(array.first, *index);
    }
    let mut passed = isa.splat::<W>(-1);
    for window in array.later {
        // Keeps the compiler from unrolling a loop of so few turns.
        core::hint::black_box(());
        passed = isa.add::<W>(passed, isa.splat::<W>((size_of_val(window) / W::BYTES) as i32));
        for (found, index) in found.iter_mut().zip(indices).take(used) {
            *found = isa.if_greater::<W>([index, passed, isa.permute::<W>(window, index), *found]);
        }
    }
    found
}

/// For sets that permute bytes: the place in a window of each byte of each lane's word.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(super) fn byte_indices<I: Isa, W: Word>(isa: I, index: I::Register) -> I::Register {
    let bits = (size_of::<I::Window>() / W::BYTES).ilog2();
    let index = isa.sub::<W>(index, isa.shl::<W>(isa.shr::<W>(index, bits), bits));
    let first_bytes = isa.mul::<W>(index, isa.splat::<W>(0x0101_0101 * W::BYTES as i32));
    isa.add::<W>(first_bytes, isa.splat::<W>(0x0302_0100))
}

/// Defines methods of an [`Isa`] whose bodies only work on registers.
macro_rules! intrinsics {
    ($(fn $name:ident$(<$word:ident>)?($($argument:tt: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name$(<$word: Word>)?(self, $($argument: $type),*) -> $result {
            // SAFETY: `self` proves that the CPU has these instructions.
            unsafe { $body }
        }
    )*};
}

/// Defines methods of an [`Isa`] that are one intrinsic on two registers, for each width if two are
/// given.
macro_rules! binary_intrinsics {
    ($($name:ident => $narrow:ident $(| $wide:ident)?;)*) => {$(
        binary_intrinsics!($name, $narrow $(, $wide)?);
    )*};
    ($name:ident, $narrow:ident, $wide:ident) => {
        intrinsics! {
            fn $name<W>(a: Self::Register, b: Self::Register) -> Self::Register {
                if W::BYTES == 2 { cast($narrow(cast(a), cast(b))) } else { cast($wide(cast(a), cast(b))) }
            }
        }
    };
    ($name:ident, $intrinsic:ident) => {
        intrinsics! {
            fn $name(a: Self::Register, b: Self::Register) -> Self::Register {
                cast($intrinsic(cast(a), cast(b)))
            }
        }
    };
}

/// Defines the methods of an [`Isa`] that compile code with its features.
macro_rules! entry_points {
    ($isa:ident, $features:literal) => {
        #[inline(always)]
        fn run<R>(self, job: impl FnOnce() -> R) -> R {
            #[inline(never)]
            #[target_feature(enable = $features)]
            fn compiled<R>(job: impl FnOnce() -> R) -> R {
                job()
            }
            // SAFETY: `self` proves that the CPU has these features.
            #[allow(unused_unsafe)]
            unsafe {
                compiled(job)
            }
        }

        #[inline(always)]
        fn compile<K: super::Kernel>(self) -> super::Compiled<K::On> {
            #[target_feature(enable = $features)]
            fn kernel<K: super::Kernel>(
                subject: &<K::On as super::Subject>::Borrowing<'_>,
                argument: &<K::On as super::Subject>::Argument,
                scratch: &mut [u8],
            ) -> <K::On as super::Subject>::Output {
                use $crate::invariant::Assured;
                K::run($isa(()), subject, argument, scratch).or_broken(Default::default())
            }
            #[target_feature(enable = $features)]
            fn compiled<K: super::Kernel>() -> super::Compiled<K::On> {
                // Only code that has the features may make a safe pointer of it.
                kernel::<K>
            }
            // SAFETY: `self` proves that the CPU has these features.
            #[allow(unused_unsafe)]
            unsafe {
                compiled::<K>()
            }
        }
    };
}

pub(super) use {binary_intrinsics, entry_points, intrinsics};
