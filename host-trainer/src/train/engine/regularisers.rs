//! The paper's regularisers. Each adds `l1·Σ|r| + l2·Σr²` over some differences `r`.

use itertools::Itertools;

use super::lanes::LANES;
use super::packing::Packing;
use super::positions::FitGrid;
use crate::model::Shape;
use crate::train::options::Strength;

/// The strengths for one feature.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Regularisers {
    /// Laplacian, Hessian and wrinkle: the first three differences of a calibrator.
    pub calibrator: [Strength; 3],
    pub lattice_laplacian: Strength,
    /// A pair of axes takes the geometric mean of its features' strengths.
    pub torsion: Strength,
}

/// Every penalised difference of a model.
pub struct Differences(Vec<Difference>);

struct Difference {
    parameters: [u32; 4],
    factors: &'static [f32],
    strength: Strength,
}

const STENCILS: [&[f32]; 3] = [&[-1.0, 1.0], &[1.0, -2.0, 1.0], &[-1.0, 3.0, -3.0, 1.0]];
const TWIST: &[f32] = &[1.0, -1.0, -1.0, 1.0];

impl Differences {
    /// `strengths` has an entry for each feature, or none.
    pub fn new(packing: &Packing, grids: &[FitGrid], strengths: &[Regularisers]) -> Self {
        let mut all = Vec::new();
        if strengths.iter().all(|each| *each == Regularisers::default()) {
            return Self(all);
        }
        let mut add = |parameters: [usize; 4], factors, strength: Strength| {
            if strength != Strength::default() {
                all.push(Difference {
                    parameters: parameters.map(|p| p as u32),
                    factors,
                    strength,
                });
            }
        };
        let mut by_calibrator = vec![Regularisers::default(); packing.linear.len()];
        for bundle in &packing.bundles {
            let strengths = strengths[grids[bundle.column].feature];
            for (lane, &calibrator) in bundle.calibrators.iter().enumerate() {
                by_calibrator[calibrator] = strengths;
                for (stencil, strength) in STENCILS.into_iter().zip(strengths.calibrator) {
                    for knot in 0..(bundle.knots + 1).saturating_sub(stencil.len()) {
                        let at = |next| (bundle.vectors.start + knot + next) * LANES + lane;
                        add(std::array::from_fn(at), stencil, strength);
                    }
                }
            }
        }
        for &[copy, original] in &packing.copies {
            by_calibrator[copy] = by_calibrator[original];
        }
        for lattice in &packing.lattices {
            let (shape, start) = (Shape(&lattice.sizes), lattice.vectors.start * LANES);
            let axes = lattice.calibrators.iter().map(|&c| by_calibrator[c]).enumerate();
            for (axis, strengths) in axes.clone() {
                for (low, high) in shape.edges(axis) {
                    add(
                        [start + low, start + high, 0, 0],
                        STENCILS[0],
                        strengths.lattice_laplacian,
                    );
                }
            }
            for ((a, first), (b, second)) in axes.tuple_combinations() {
                let strength = Strength {
                    l1: (first.torsion.l1 * second.torsion.l1).sqrt(),
                    l2: (first.torsion.l2 * second.torsion.l2).sqrt(),
                };
                let stride = shape.stride(b);
                for (low, high) in shape.edges(a) {
                    if shape.coordinate(low, b) + 1 < lattice.sizes[b] {
                        add(
                            [low, high, low + stride, high + stride].map(|v| start + v),
                            TWIST,
                            strength,
                        );
                    }
                }
            }
        }
        Self(all)
    }

    pub fn add_gradient(&self, parameters: &[f32], gradient: &mut [f32]) {
        for difference in &self.0 {
            let terms = difference.parameters.iter().map(|&p| p as usize).zip(difference.factors);
            let value: f32 = terms.clone().map(|(p, factor)| factor * parameters[p]).sum();
            let sign = f32::from(value > 0.0) - f32::from(value < 0.0);
            let slope = difference.strength.l1 * sign + 2.0 * difference.strength.l2 * value;
            terms.for_each(|(p, factor)| gradient[p] += factor * slope);
        }
    }
}
