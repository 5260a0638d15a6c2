//! What the parts of a model are worth, roughly. That ranks the cuts; their result is then measured.

use monolattice::format;

use crate::model::{Interpolation, Precision};
use crate::train::budget::{Cost, Rates};

const KNOT_BYTES: usize = 4;
/// A grid, without its knots.
const GRID: Cost = Cost { bytes: 6, instructions: 55 };
/// The search among a grid's knots takes this many times their logarithm.
const SEARCH_INSTRUCTIONS: f64 = 7.0;
const CALIBRATOR_INSTRUCTIONS: usize = 10;

#[derive(Clone, Copy)]
pub struct Tariff {
    rates: Rates,
    word_bytes: usize,
    interpolation: Interpolation,
}

impl Tariff {
    pub fn new(rates: Rates, precision: Precision, interpolation: Interpolation) -> Self {
        Self { rates, word_bytes: format::Precision::from(precision).word_bytes(), interpolation }
    }

    /// One of a grid's knots, on which so many calibrators lie.
    pub fn knot(self, knots: usize, calibrators: usize) -> f64 {
        let bytes = KNOT_BYTES + self.word_bytes * calibrators;
        self.rates.worth(Cost { bytes, instructions: 0 })
            + self.rates.instructions * SEARCH_INSTRUCTIONS / knots as f64
    }

    /// A grid without its calibrators.
    pub fn grid(self, knots: usize) -> f64 {
        self.rates.worth(Cost { bytes: GRID.bytes + KNOT_BYTES * knots, ..GRID })
    }

    pub fn calibrator(self, outputs: usize) -> f64 {
        let bytes = self.word_bytes * outputs;
        self.rates.worth(Cost { bytes, instructions: CALIBRATOR_INSTRUCTIONS })
    }

    /// A term without its calibrators. An additive one has no vertices.
    pub fn term(self, axes: usize, vertices: usize) -> f64 {
        let instructions = match self.interpolation {
            _ if vertices == 0 => 4,
            Interpolation::Multilinear => (13 << axes) / 4 + 4 * axes,
            Interpolation::Simplex => (3 * axes + 9) * axes,
        };
        self.rates.worth(Cost { bytes: 2 * axes + self.word_bytes * vertices, instructions })
    }
}
