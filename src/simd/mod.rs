//! The vector kernels, and the choice between them.
//!
//! For one [`row`], a lane is a grid, a calibrator or a lattice. For a [`batch`], it is a row.

mod batch;
mod place;
mod row;

use bytemuck::{Pod, Zeroable};

use crate::format::{Block, Blocks, Interpolation, Precision};
use crate::lanes::Isa;
use crate::lattice::Form;
use crate::model::Tables;
use crate::{Backend, scalar};

/// A back end that this CPU has, ready for one model.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    lanes: Found,
    /// Whether the batch kernel can score the model.
    batches: bool,
}

macro_rules! back_ends {
    ($(#[$condition:meta] $name:ident in $module:ident,)*) => {
        #[derive(Clone, Copy)]
        enum Found {
            Scalar,
            $(#[$condition] $name(crate::lanes::$module::$name),)*
        }

        impl Kernels {
            pub fn new(backend: Backend, tables: &Tables) -> Option<Self> {
                let lanes = match backend {
                    Backend::Scalar => Found::Scalar,
                    $(#[$condition] Backend::$name => Found::$name(crate::lanes::$module::$name::detect()?),)*
                    _ => return None,
                };
                Some(Self { lanes, batches: can_batch(tables) })
            }

            pub fn backend(self) -> Backend {
                match self.lanes {
                    Found::Scalar => Backend::Scalar,
                    $(#[$condition] Found::$name(_) => Backend::$name,)*
                }
            }

            pub fn raw_units(self, tables: &Tables, row: &[f32]) -> i32 {
                match self.lanes {
                    Found::Scalar => scalar::raw_units(tables, row),
                    $(#[$condition] Found::$name(isa) => score_row(isa, tables, row),)*
                }
            }

            /// Scores as many of the first rows as pays, and returns how many.
            pub fn score_batch(self, tables: &Tables, rows: &[f32], scores: &mut [f32]) -> usize {
                match self.lanes {
                    $(#[$condition] Found::$name(isa) if self.batches => score_batch(isa, tables, rows, scores),)*
                    _ => 0,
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

impl Kernels {
    pub fn fastest(tables: &Tables) -> Self {
        let found = Backend::ALL.into_iter().find_map(|backend| Self::new(backend, tables));
        found.unwrap_or(Self { lanes: Found::Scalar, batches: false })
    }
}

#[inline(always)]
fn score_row<I: Isa>(isa: I, tables: &Tables, row: &[f32]) -> i32 {
    match tables.precision {
        Precision::Bits16 if cfg!(feature = "precision-16") => {
            row::score::<I, i16>(isa, tables, row)
        }
        Precision::Bits32 if cfg!(feature = "precision-32") => {
            row::score::<I, i32>(isa, tables, row)
        }
        _ => 0,
    }
}

fn score_batch<I: Isa>(isa: I, tables: &Tables, rows: &[f32], scores: &mut [f32]) -> usize {
    match tables.precision {
        Precision::Bits16 if cfg!(feature = "precision-16") => {
            batch::score::<I, i16>(isa, tables, rows, scores)
        }
        Precision::Bits32 if cfg!(feature = "precision-32") => {
            batch::score::<I, i32>(isa, tables, rows, scores)
        }
        _ => 0,
    }
}

fn can_batch(tables: &Tables) -> bool {
    Blocks(tables.blocks, tables.precision).all(|block| fits_lanes(&block, tables))
}

/// Whether each lane can hold the vertex indices that it needs.
#[inline(always)]
fn fits_lanes(block: &Block, tables: &Tables) -> bool {
    block.vertices <= 1 << 15
        || tables.precision == Precision::Bits32
        || block.is_cube() && tables.interpolation == Interpolation::Multilinear
}

/// A job that is compiled anew for each common form of block, so that its loops unroll.
trait PerForm<I: Isa>: Sized {
    fn run<F: Form>(self, block: &Block, interpolation: Interpolation);

    #[inline(always)]
    fn specialise(self, isa: I, block: &Block, interpolation: Interpolation) {
        use Interpolation::{Multilinear, Simplex};
        match (interpolation, block.is_cube(), block.rank) {
            (_, _, 0) => self.compiled::<Known<false, true, 0>>(isa, block),
            (Multilinear, true, 2) => self.compiled::<Known<false, true, 2>>(isa, block),
            (Multilinear, true, 3) => self.compiled::<Known<false, true, 3>>(isa, block),
            (Multilinear, true, 4) => self.compiled::<Known<false, true, 4>>(isa, block),
            (Multilinear, true, _) => self.compiled::<Known<false, true, ANY_RANK>>(isa, block),
            (Multilinear, false, 2) => self.compiled::<Known<false, false, 2>>(isa, block),
            (Multilinear, false, 3) => self.compiled::<Known<false, false, 3>>(isa, block),
            (Multilinear, false, _) => self.compiled::<Known<false, false, ANY_RANK>>(isa, block),
            (Simplex, true, 2) => self.compiled::<Known<true, true, 2>>(isa, block),
            (Simplex, true, 3) => self.compiled::<Known<true, true, 3>>(isa, block),
            (Simplex, true, 4) => self.compiled::<Known<true, true, 4>>(isa, block),
            (Simplex, true, _) => self.compiled::<Known<true, true, ANY_RANK>>(isa, block),
            (Simplex, false, _) => self.compiled::<Known<true, false, ANY_RANK>>(isa, block),
        }
    }

    #[inline(always)]
    fn compiled<F: Form>(self, isa: I, block: &Block) {
        isa.run(
            #[inline(always)]
            move || {
                self.run::<F>(
                    block,
                    if F::SIMPLEX { Interpolation::Simplex } else { Interpolation::Multilinear },
                )
            },
        );
    }
}

/// A [`Form`] with its rule fixed, and perhaps its shape.
struct Known<const SIMPLEX: bool, const CUBE: bool, const RANK: usize>;

const ANY_RANK: usize = usize::MAX;

impl<const SIMPLEX: bool, const CUBE: bool, const RANK: usize> Form for Known<SIMPLEX, CUBE, RANK> {
    const MULTILINEAR: bool = cfg!(feature = "multilinear") && !SIMPLEX && RANK > 0;
    const SIMPLEX: bool = cfg!(feature = "simplex") && SIMPLEX;
    const CUBE: bool = CUBE;
    const RANK: Option<usize> = if RANK == ANY_RANK { None } else { Some(RANK) };
}

/// A cache line of scratch space, aligned for any register.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);
