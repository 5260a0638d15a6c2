//! Chooses the lanes that score rows.

#[cfg(not(simd))]
use {
    crate::format::InputType,
    crate::input::Value,
    crate::model::Contents,
    crate::outputs::{Joint, Lists},
    crate::scalar::{self, Map, Row},
};

#[cfg(simd)]
pub(crate) use crate::simd::Kernels;

/// An instruction set that can score. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Plain integer instructions, on any CPU.
    Scalar,
    /// x86-64 with AVX2.
    Avx2,
    /// x86-64 with AVX-512 F and BW.
    Avx512,
    /// AArch64.
    Neon,
    /// WebAssembly, built with `-C target-feature=+simd128`.
    Simd128,
}

impl Backend {
    /// Every back end, the most preferred first.
    pub const ALL: [Self; 5] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Simd128, Self::Scalar];

    /// The name in lower case, such as `avx2`.
    pub const fn name(self) -> &'static core::ffi::CStr {
        match self {
            Self::Scalar => c"scalar",
            Self::Avx2 => c"avx2",
            Self::Avx512 => c"avx512",
            Self::Neon => c"neon",
            Self::Simd128 => c"simd128",
        }
    }
}

/// Without lanes only a map has a kernel of its own, and no pointer keeps unused code linked.
#[cfg(not(simd))]
#[derive(Clone, Copy)]
pub(crate) struct Kernels<'a>(Option<Map<'a>>);

#[cfg(not(simd))]
impl<'a> Kernels<'a> {
    #[inline(always)]
    pub fn fastest(contents: &Contents<'a>, _: InputType, _: Option<&Joint>) -> Self {
        Self(Map::new(contents))
    }

    pub fn new(
        backend: Backend,
        contents: &Contents<'a>,
        input: InputType,
        joint: Option<&Joint>,
    ) -> Option<Self> {
        (backend == Backend::Scalar).then(|| Self::fastest(contents, input, joint))
    }

    #[inline(always)]
    pub fn scalar_map(&self) -> Option<&Map<'a>> {
        self.0.as_ref().filter(|_| !cfg!(feature = "small"))
    }

    pub fn backend(&self) -> Backend {
        Backend::Scalar
    }

    #[inline(always)]
    pub fn raw_units<T: Value>(&self, contents: &Contents, row: &[T]) -> i32 {
        scalar::raw_units(contents, self.scalar_map(), row)
    }

    pub fn add_lists(&self, contents: &Contents, lists: &Lists, row: Row, sums: &mut [i32]) {
        scalar::add_lists(contents, lists, row, sums);
    }

    pub fn score_outputs_batch(
        &self,
        _: &Contents,
        _: &Joint,
        _: &[f32],
        _: &mut crate::Slots<f32>,
    ) -> usize {
        0
    }

    pub fn score_batch(&self, _: &Contents, _: &[f32], _: &mut crate::Slots<f32>) -> usize {
        0
    }
}
