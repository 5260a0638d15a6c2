//! A model as the integers that its file holds, without the file's interleaving.

use std::cmp::Reverse;
use std::f64::consts::LN_2;

use itertools::Itertools;
use monolattice::Capacity;
use monolattice::format::{self, Settings};

use crate::Result;
use crate::model::{self, OutputKind, admit};

/// The integer tables of a model. `docs/format.md` says how they are scored.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    /// The choices that hold for the whole model.
    pub settings: Settings,
    /// The calibrators, which are numbered through the grids in order.
    pub grids: Vec<StoredGrid>,
    /// The lattices and additive terms.
    pub terms: Vec<StoredTerm>,
    /// The output calibrator, if any: raw scores and their outputs.
    pub curve: Vec<(i32, i32)>,
}

/// The integer tables of a model of one output or more.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredJoint {
    /// What the outputs mean together.
    pub kind: OutputKind,
    /// The calibrators of all outputs, which are numbered through the grids in order.
    pub grids: Vec<StoredGrid>,
    /// What each output makes of them.
    pub outputs: Vec<StoredOutput>,
}

/// What a [`Stored`] model has beside its grids.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredOutput {
    /// Its own link, biases and exponents, and the choices that all outputs share.
    pub settings: Settings,
    /// The lattices and additive terms.
    pub terms: Vec<StoredTerm>,
    /// The output calibrator, if any: raw scores and their outputs.
    pub curve: Vec<(i32, i32)>,
}

/// Calibrators that read one feature through the same knots.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredGrid {
    /// The index of the feature.
    pub feature: usize,
    /// The special values, each exactly an `f32` or an `i32`.
    pub specials: Vec<f64>,
    /// The knots, likewise; empty for a categorical feature.
    pub knots: Vec<f64>,
    /// Each calibrator's outputs: for missing, each special value, then each knot or category.
    pub columns: Vec<Vec<i32>>,
}

/// A lattice, or an additive term: one calibrator, with no sizes and no values.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredTerm {
    /// The calibrator of each axis. Multilinear interpolation blends the first axis first.
    pub calibrators: Vec<usize>,
    /// The vertices along each axis.
    pub sizes: Vec<usize>,
    /// The value at each vertex, with the last axis fastest.
    pub values: Vec<i32>,
}

impl StoredGrid {
    /// The entries of each column.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }
}

impl Stored {
    /// Each calibrator's grid and outputs, in the order that terms number them.
    pub fn calibrators(&self) -> impl Iterator<Item = (&StoredGrid, &[i32])> {
        self.grids
            .iter()
            .flat_map(|grid| grid.columns.iter().map(move |column| (grid, &column[..])))
    }

    /// What one unit of the raw score is worth.
    pub fn raw_unit(&self) -> f64 {
        let link = if self.curve.is_empty() { self.settings.link } else { format::Link::Identity };
        unit(self.settings.raw_exponent, link)
    }

    /// The greatest sum of the terms and the bias, in units.
    pub(super) fn greatest_sum(&self) -> i64 {
        let most = |words: &[i32]| i64::from(words.iter().copied().max().unwrap_or(0));
        let calibrators: Vec<i64> = self.calibrators().map(|(_, outputs)| most(outputs)).collect();
        let terms = self.terms.iter().map(|term| match term.sizes[..] {
            [] => calibrators[term.calibrators[0]],
            _ => most(&term.values),
        });
        i64::from(self.settings.bias) + terms.sum::<i64>()
    }

    /// What one unit of the output calibrator's result is worth, unless the score has a scale.
    pub fn output_unit(&self) -> f64 {
        unit(self.settings.output_exponent, self.settings.link)
    }
}

/// The grids, with like ones together, and where each one's first column went.
pub(super) fn in_file_order(grids: Vec<StoredGrid>) -> Result<(Vec<StoredGrid>, Vec<usize>)> {
    let mut first_columns = vec![0; grids.len()];
    let likeness = |(_, grid): &(usize, StoredGrid)| {
        (
            grid.knots.is_empty(),
            grid.specials.len(),
            Reverse(grid.knots.len()),
            grid.columns.len() > 1,
            grid.feature,
        )
    };
    let (mut ordered, mut columns) = (Vec::new(), 0);
    for (number, grid) in grids.into_iter().enumerate().sorted_by_key(likeness) {
        admit(Capacity::Knots, grid.knots.len() as u128)?;
        first_columns[number] = columns;
        columns += grid.columns.len();
        ordered.push(grid);
    }
    admit(Capacity::Calibrators, columns as u128)?;
    Ok((ordered, first_columns))
}

/// The integer result that stands for a score of 1, given any scale that was chosen for it.
pub(super) fn score_scale(settings: &Settings, chosen: Option<f64>) -> f64 {
    chosen.unwrap_or_else(|| libm::ldexp(1.0, -i32::from(settings.score_exponent)))
}

/// A link reads base-2 logarithms, which spares scoring a multiplication.
pub(super) fn unit(exponent: i8, link: format::Link) -> f64 {
    libm::ldexp(if link == format::Link::Identity { 1.0 } else { LN_2 }, exponent.into())
}

/// The calibrator output that stands for the last vertex of an axis.
pub(super) fn axis_end(precision: format::Precision, size: usize) -> i32 {
    (size as i32 - 1) << precision.cell_bits(size)
}

/// The file and the JSON form each name these choices, and neither may change with the other.
macro_rules! twins {
    ($($ours:ident = $theirs:ident { $($variant:ident),* })*) => {$(
        impl From<model::$ours> for format::$theirs {
            fn from(value: model::$ours) -> Self {
                match value { $(model::$ours::$variant => Self::$variant),* }
            }
        }

        impl From<format::$theirs> for model::$ours {
            fn from(value: format::$theirs) -> Self {
                match value { $(format::$theirs::$variant => Self::$variant),* }
            }
        }
    )*};
}

twins! {
    Precision = Precision { Bits16, Bits32 }
    Interpolation = Interpolation { Multilinear, Simplex }
    Input = InputType { Float, Integer }
    Link = Link { Identity, Logistic, Exponential }
    OutputKind = OutputKind { Targets, Classes, OrderedClasses }
}
