//! The vector kernels. [`plan`] chooses between them, and `docs/kernels.md` gives the reasons.
//!
//! A kernel returns `None` where it would leave an array, which loading has ruled out. Its
//! caller treats that as [`broken`](crate::invariant::broken).
//!
//! For one [`row`], a lane is a grid, a calibrator or a lattice. For a [`batch`], it is a row.

mod batch;
mod form;
mod place;
mod plan;
mod row;
mod wide;

use bytemuck::{Pod, Zeroable};

use self::batch::Batch;
use self::plan::{Plan, Tiles, Widths};
use crate::Backend;
use crate::format::{InputType, Precision};
use crate::input::Value;
use crate::invariant::broken;
use crate::lanes::{Isa, Slots, Word};
use crate::model::Contents;
use crate::outputs::{Joint, Lists};
use crate::scalar::{Map, Row};

/// A back end that this CPU has, ready for one model.
#[derive(Clone, Copy)]
pub(crate) struct Kernels<'a> {
    row: row::Driver<'a>,
    batch: Option<Tiles>,
    lanes: Found,
}

macro_rules! back_ends {
    ($(#[$condition:meta] $name:ident in $module:ident,)*) => {
        #[derive(Clone, Copy)]
        enum Found {
            Scalar,
            $(#[$condition] $name(crate::lanes::$module::$name),)*
        }

        impl<'a> Kernels<'a> {
            pub fn new(
                backend: Backend,
                contents: &Contents<'a>,
                input: InputType,
                joint: Option<&Joint<'a>>,
            ) -> Option<Self> {
                match backend {
                    Backend::Scalar => Some(Self::scalar(contents)),
                    $(#[$condition] Backend::$name => {
                        let isa = crate::lanes::$module::$name::detect()?;
                        Self::on(isa, Found::$name(isa), contents, input, joint)
                    })*
                    _ => None,
                }
            }

            pub fn backend(&self) -> Backend {
                match self.lanes {
                    Found::Scalar => Backend::Scalar,
                    $(#[$condition] Found::$name(_) => Backend::$name,)*
                }
            }

            fn score_tiles(&self, batch: Batch, scores: &mut Slots<f32>) -> usize {
                match self.lanes {
                    Found::Scalar => 0,
                    $(#[$condition] Found::$name(isa) => self.score_with(isa, batch, scores),)*
                }
            }
        }
    };
}

back_ends! {
    #[cfg(all(target_arch = "x86_64", not(feature = "avx2-only")))] Avx512 in avx512,
    #[cfg(target_arch = "x86_64")] Avx2 in avx2,
    #[cfg(target_arch = "aarch64")] Neon in neon,
    #[cfg(target_arch = "wasm32")] Simd128 in wasm,
}

impl<'a> Kernels<'a> {
    fn scalar(contents: &Contents<'a>) -> Self {
        Self { row: row::Driver::scalar(contents), batch: None, lanes: Found::Scalar }
    }

    pub fn fastest(contents: &Contents<'a>, input: InputType, joint: Option<&Joint<'a>>) -> Self {
        Backend::ALL
            .into_iter()
            .find_map(|backend| Self::new(backend, contents, input, joint))
            .unwrap_or_else(|| Self::scalar(contents))
    }

    #[inline(always)]
    pub fn raw_units<T: Value>(&self, contents: &Contents, row: &[T]) -> i32 {
        self.row.raw_units(contents, row)
    }

    #[inline(always)]
    pub fn scalar_map(&self) -> Option<&Map<'a>> {
        self.row.scalar_map()
    }

    /// Adds each output's terms to its place in `sums`.
    #[inline(always)]
    pub fn add_lists(&self, contents: &Contents, lists: &Lists, row: Row, sums: &mut [i32]) {
        self.row.add_lists(contents, lists, row, sums);
    }

    /// Scores as many of the first rows as pays, and returns how many.
    pub fn score_batch(&self, contents: &Contents, rows: &[f32], scores: &mut Slots<f32>) -> usize {
        self.score_tiles(Batch { contents, joint: None, rows, count: scores.len() }, scores)
    }

    /// [`score_batch`](Self::score_batch), for every output.
    pub fn score_outputs_batch(
        &self,
        contents: &Contents,
        joint: &Joint,
        rows: &[f32],
        scores: &mut Slots<f32>,
    ) -> usize {
        let count = scores.len() / joint.heads().heads.len().max(1);
        self.score_tiles(Batch { contents, joint: Some(joint), rows, count }, scores)
    }

    fn on<I: Isa>(
        isa: I,
        lanes: Found,
        contents: &Contents<'a>,
        input: InputType,
        joint: Option<&Joint<'a>>,
    ) -> Option<Self> {
        match contents.precision {
            Precision::Bits16 if cfg!(feature = "precision-16") => {
                Self::planned::<I, i16>(isa, lanes, contents, input, joint)
            }
            Precision::Bits32 if cfg!(feature = "precision-32") => {
                Self::planned::<I, i32>(isa, lanes, contents, input, joint)
            }
            _ => broken(None),
        }
    }

    fn planned<I: Isa, W: Word>(
        isa: I,
        lanes: Found,
        contents: &Contents<'a>,
        input: InputType,
        joint: Option<&Joint<'a>>,
    ) -> Option<Self> {
        let Plan { row, batch } = Plan::new(Widths::of::<I, W>(), contents, input, joint);
        let row =
            row::Driver::new::<I, W>(isa, row, contents, input, joint.map(|joint| joint.lists))
                .or_else(|| broken(None))?;
        Some(Self { row, batch, lanes })
    }

    fn score_with<I: Isa>(&self, isa: I, batch: Batch, scores: &mut Slots<f32>) -> usize {
        let Some(tiles) = self.batch else { return 0 };
        match batch.contents.precision {
            Precision::Bits16 if cfg!(feature = "precision-16") => {
                batch::score::<I, i16>(isa, tiles, batch, scores)
            }
            Precision::Bits32 if cfg!(feature = "precision-32") => {
                batch::score::<I, i32>(isa, tiles, batch, scores)
            }
            _ => broken(0),
        }
    }
}

/// A cache line of scratch space, aligned for any register.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);
