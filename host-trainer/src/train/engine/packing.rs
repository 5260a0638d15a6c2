//! Where each number of a model lies among the engine's parameters.
//!
//! Calibrators that share a grid form bundles of sixteen, stored `[slot][calibrator]`, so that a
//! row's look-up and its gradient are two whole vectors. Parameters are in standard [`Units`].

use std::ops::Range;

use itertools::Itertools;

use super::lanes::{Buffer, LANES, Vector};
use super::outputs::{self, are_axes};
use super::positions::FitGrid;
use crate::enforce::Trends;
use crate::model::{Calibrator, Interpolation, Lattice, Shape, Spec};
use crate::train::loss::Units;

pub struct Packing {
    pub bundles: Vec<Bundle>,
    pub lattices: Vec<PackedLattice>,
    /// Each calibrator's weight as an additive term.
    pub linear: Vec<f32>,
    /// Whether a lattice reads each calibrator.
    pub is_axis: Vec<bool>,
    /// The calibrators of each output.
    pub outputs: Vec<Range<usize>>,
    /// Each calibrator that has no parameters of its own, and the one whose it shares.
    pub copies: Vec<[usize; 2]>,
    /// The vectors that hold each output's bias, then the outputs of the output calibrator.
    pub head: Range<usize>,
    /// The knots of the output calibrator; empty without one.
    pub curve: Vec<f32>,
    /// `-1` if the output calibrator falls.
    pub curve_sign: f32,

    pub raw_units: Units,
    output_units: Units,
}

/// Up to sixteen calibrators on one grid.
pub struct Bundle {
    pub column: usize,
    /// One vector for each slot. A spare vector follows, so that every slot has a next one.
    pub vectors: Range<usize>,
    /// The number of slots that are knots.
    pub knots: usize,
    pub calibrators: Vec<usize>,
    /// `1` or `-1` in the lanes that must rise or fall, else `0`.
    pub signs: Vector,
    /// `1` in the lanes that lattices read, else `0`.
    pub axes: Vector,
}

/// One lattice.
pub struct PackedLattice {
    pub output: usize,
    pub vectors: Range<usize>,
    pub calibrators: Vec<usize>,
    pub sizes: Vec<usize>,
    /// The pairs of vertices whose first must not exceed its second, axis by axis.
    pub ordered: Vec<[u32; 2]>,
    pub evaluator: Evaluator,
    /// For a mesh, how far each corner of a cell lies from the first.
    pub corners: Vec<usize>,
}

/// Which kernel a lattice takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evaluator {
    /// Multilinear, of one cell.
    Cube,
    /// Multilinear, of several cells.
    Mesh,
    Simplex,
}

impl Evaluator {
    fn of(lattice: &Lattice, interpolation: Interpolation) -> Self {
        match interpolation {
            Interpolation::Simplex => Self::Simplex,
            Interpolation::Multilinear if lattice.sizes.iter().all(|&size| size == 2) => Self::Cube,
            Interpolation::Multilinear => Self::Mesh,
        }
    }
}

impl Packing {
    /// `grids` must hold the grid of every calibrator. Only a lone output may have a curve.
    pub fn new(specs: &[Spec], grids: &[FitGrid], units: Units) -> Self {
        let curve = specs[0].output.calibrator.as_ref();
        let raw_units = curve.map_or(units, |curve| Units::spanning(&curve.inputs));
        let trends = specs.iter().map(Trends::new).collect_vec();
        let signs = trends.iter().flat_map(|each| &each.calibrators).collect_vec();
        let is_axis = specs.iter().flat_map(are_axes).collect_vec();
        let (mut linear, mut spans) = (Vec::new(), Vec::new());
        for spec in specs {
            let first = linear.len();
            linear.resize(first + spec.calibrators.len(), 0.0);
            spec.linear.iter().for_each(|term| linear[first + term.calibrator] += term.weight);
            spans.push(first..linear.len());
        }
        let all = outputs::calibrators(specs).collect_vec();
        let sources = outputs::originals(specs).into_iter().enumerate().map(<[_; 2]>::from);
        let (originals, copies): (Vec<_>, _) = sources.partition(|[own, source]| own == source);

        let mut end = 0;
        let mut claim = |vectors: usize, spare: usize| {
            end += vectors + spare;
            end - vectors - spare..end - spare
        };
        let mut bundles = Vec::new();
        for (column, grid) in grids.iter().enumerate() {
            let members = originals.iter().map(|pair| pair[0]);
            let members = members.filter(|&c| grid.serves(all[c])).collect_vec();
            bundles.extend(members.chunks(LANES).map(|calibrators| {
                let lanes = |value: &dyn Fn(usize) -> f32| {
                    std::array::from_fn(|lane| calibrators.get(lane).map_or(0.0, |&c| value(c)))
                };
                Bundle {
                    column,
                    vectors: claim(grid.slots(), 1),
                    knots: grid.knots.len(),
                    calibrators: calibrators.to_vec(),
                    signs: lanes(&|c| *signs[c] as f32),
                    axes: lanes(&|c| f32::from(is_axis[c])),
                }
            }));
        }
        let mut lattices = Vec::new();
        for (output, spec) in specs.iter().enumerate() {
            for lattice in &spec.lattices {
                let orders = trends[output].orders(lattice).into_iter();
                let evaluator = Evaluator::of(lattice, spec.interpolation);
                let is_mesh = evaluator == Evaluator::Mesh;
                lattices.push(PackedLattice {
                    output,
                    vectors: claim(lattice.values.len().div_ceil(LANES), 0),
                    calibrators: lattice
                        .calibrators
                        .iter()
                        .map(|c| spans[output].start + c)
                        .collect(),
                    sizes: lattice.sizes.clone(),
                    ordered: orders.map(|(low, high)| [low as u32, high as u32]).collect(),
                    evaluator,
                    corners: if is_mesh { corners(lattice.shape()) } else { Vec::new() },
                });
            }
        }
        let knots = curve.iter().flat_map(|curve| &curve.inputs);
        let curve: Vec<f32> = knots.map(|&knot| raw_units.standardise(knot)).collect();
        let linear = linear.iter().zip(&is_axis);
        Self {
            bundles,
            lattices,
            linear: linear
                .map(|(w, &axis)| if axis { w / raw_units.scale } else { *w } as f32)
                .collect(),
            is_axis,
            outputs: spans,
            copies,
            head: claim((specs.len() + curve.len()).div_ceil(LANES), 0),
            curve,
            curve_sign: trends[0].output as f32,

            raw_units,
            output_units: units,
        }
    }

    pub fn zeros(&self) -> Buffer {
        Buffer::zeros(self.head.end)
    }

    /// What one unit of a packed calibrator stands for.
    pub fn scale_of(&self, calibrator: usize) -> f64 {
        if self.is_axis[calibrator] { 1.0 } else { self.raw_units.scale }
    }

    pub fn pack(&self, specs: &[Spec]) -> Buffer {
        let mut parameters = self.zeros();
        let all = outputs::calibrators(specs).collect_vec();
        for bundle in &self.bundles {
            for (lane, &c) in bundle.calibrators.iter().enumerate() {
                let vectors = parameters[bundle.vectors.clone()].iter_mut();
                for (vector, value) in vectors.zip(slots(all[c])) {
                    vector[lane] = (value / self.scale_of(c)) as f32;
                }
            }
        }
        for (own, lattice) in self.lattices.iter().zip(specs.iter().flat_map(|spec| &spec.lattices))
        {
            let packed = parameters[own.vectors.clone()].as_flattened_mut();
            for (packed, value) in packed.iter_mut().zip(&lattice.values) {
                *packed = (value * lattice.weight / self.raw_units.scale) as f32;
            }
        }
        let (biases, head) =
            parameters[self.head.clone()].as_flattened_mut().split_at_mut(specs.len());
        for (packed, spec) in biases.iter_mut().zip(specs) {
            *packed = self.raw_units.standardise(spec.bias);
        }
        let outputs = specs[0].output.calibrator.iter().flat_map(|curve| &curve.outputs);
        for (packed, &output) in head.iter_mut().zip(outputs) {
            *packed = self.output_units.standardise(output);
        }
        parameters
    }

    /// Writes the parameters back, but for the calibrators that are `held`.
    pub fn unpack(&self, parameters: &[Vector], held: &[bool], specs: &mut [Spec]) {
        let mut all = specs.iter_mut().flat_map(|spec| &mut spec.calibrators).collect_vec();
        for bundle in &self.bundles {
            for (lane, &c) in bundle.calibrators.iter().enumerate().filter(|(_, c)| !held[**c]) {
                let vectors = &parameters[bundle.vectors.clone()];
                for (vector, value) in vectors.iter().zip(slots_mut(all[c])) {
                    *value = f64::from(vector[lane]) * self.scale_of(c);
                }
            }
        }
        for &[copy, original] in &self.copies {
            *all[copy] = all[original].clone();
        }
        let lattices = specs.iter_mut().flat_map(|spec| &mut spec.lattices);
        for (own, lattice) in self.lattices.iter().zip(lattices) {
            let packed = parameters[own.vectors.clone()].as_flattened();
            lattice.weight = 1.0;
            for (value, &packed) in lattice.values.iter_mut().zip(packed) {
                *value = f64::from(packed) * self.raw_units.scale;
            }
        }
        let (biases, head) = parameters[self.head.clone()].as_flattened().split_at(specs.len());
        for (spec, &packed) in specs.iter_mut().zip(biases) {
            spec.bias = self.raw_units.restore(packed);
        }
        let outputs = specs[0].output.calibrator.iter_mut().flat_map(|curve| &mut curve.outputs);
        for (output, &packed) in outputs.zip(head) {
            *output = self.output_units.restore(packed);
        }
    }
}

/// A calibrator's outputs in the order of its grid's slots.
pub fn slots(calibrator: &Calibrator) -> impl Iterator<Item = f64> + Clone {
    calibrator.outputs.iter().chain([&calibrator.missing]).chain(&calibrator.special).copied()
}

pub fn slots_mut(calibrator: &mut Calibrator) -> impl Iterator<Item = &mut f64> {
    calibrator.outputs.iter_mut().chain([&mut calibrator.missing]).chain(&mut calibrator.special)
}

fn corners(shape: Shape) -> Vec<usize> {
    let strides = (0..shape.0.len()).map(|axis| shape.stride(axis));
    strides.fold(vec![0], |corners, stride| {
        corners.iter().flat_map(|&low| [low, low + stride]).collect()
    })
}
