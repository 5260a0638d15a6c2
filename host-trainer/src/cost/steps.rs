//! How often the fast C export takes each of its steps for one row.

use itertools::Itertools;
use monolattice::format::{InputType, Interpolation, Link};

use super::outline::{Outline, Stack, WRITTEN_AXES, overshoots, reach};
use crate::model::OutputKind;

/// The most axes of a simplex whose fractions and edges all stay in registers.
const ROOMY_AXES: usize = 4;

/// A part of the exported code that takes about the same instructions in every model.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// The call, and the return.
    Call,
    /// Setting up the loops of a model that is not unrolled.
    Loops,
    /// One turn of the loop over numeric grids.
    Grid,
    /// Entering a grid's loop over its calibrators, unless every grid has one.
    Columns,
    /// Reading a grid's number of knots, unless all grids have the same.
    Record,
    /// Fetching the knots that a search has found.
    Search,
    /// Choosing the search for a negative float.
    Sign,
    /// One step of the search.
    Halving,
    /// The same where the knots are known at compile time.
    KnownHalving,
    /// The test before a step that only some grids take.
    Guard,
    /// How far a float lies between two knots.
    FloatFraction,
    /// The same for an integer, with one division.
    ShortFraction,
    /// The same with two.
    SplitFraction,
    /// The same by long division.
    LongFraction,
    /// Entering the loop over special values, if any grid has some.
    Specials,
    /// Comparing a float with one of them.
    FloatSpecial,
    /// Comparing an integer with one.
    IntegerSpecial,
    /// A numeric calibrator, in a loop.
    Blend,
    /// The only calibrator of its grid.
    LoneBlend,
    /// One that only numbers a map's breakpoints.
    Ladder,
    /// A categorical grid, for a float.
    FloatCategory,
    /// The same for an integer.
    IntegerCategory,
    /// A categorical calibrator.
    Lookup,
    /// An additive term.
    Additive,
    /// The same for one of several sums.
    OutputAdditive,
    /// Calling the loop of a cohort, or of the rest.
    Cohort,
    /// One turn of a cohort's loop.
    Stack,
    /// Reading which calibrator feeds an axis there.
    Wire,
    /// An axis of two vertices there.
    ShortAxis,
    /// A longer axis.
    LongAxis,
    /// Keeping to the last cell of an axis.
    Limit,
    /// A blend within a cohort's multilinear cell.
    Corner,
    /// One turn of the loop over its faces.
    Face,
    /// Ordering two axes of a cohort's simplex.
    Pair,
    /// What that adds where the axes outnumber the registers.
    CrowdedPair,
    /// Starting and rounding its walk.
    Walk,
    /// A step of that.
    Edge,
    /// Adding a term to one of several sums.
    Reader,
    /// One turn of the loop for any shape.
    RestStack,
    /// An axis there, if that loop has only cubes.
    RestCubeAxis,
    /// An axis there otherwise.
    RestAxis,
    /// A blend within a multilinear cell there.
    RestCorner,
    /// Ordering two axes of a simplex there.
    RestPair,
    /// A step of its walk.
    RestEdge,
    /// Starting and storing one of several outputs.
    Output,
    /// Setting up the loops over ordered classes.
    Order,
    /// An output calibrator, with one division.
    Curve,
    /// One step of the search among its points.
    CurveHalving,
    /// What long division adds to it.
    LongCurve,
    /// A float score without a link.
    FloatScore,
    /// The power of two in a link.
    Power,
    /// The rest of the logistic link, for a float.
    FloatLogistic,
    /// The same for an integer.
    IntegerLogistic,
    /// Taking the next ordered class's chance from a float.
    FloatDifference,
    /// The rest of a class's probability, for a float.
    FloatClass,
    /// The same for an integer.
    IntegerClass,
}

/// Steps, each with how often it is taken.
pub fn steps(outline: &Outline) -> Vec<(Step, usize)> {
    let mut tally = Tally { outline, steps: vec![(Step::Call, 1)] };
    tally.add_in_loops(Step::Loops, 1);
    tally.add_searches();
    tally.add_numbers();
    tally.add_categories();
    let additive = if outline.summed.len() > 1 { Step::OutputAdditive } else { Step::Additive };
    tally.add_in_loops(additive, outline.additive.len());
    outline.cohorts.iter().for_each(|cohort| tally.add_cohort(cohort));
    tally.add_rest();
    tally.add_outputs();
    tally.steps
}

struct Tally<'a> {
    outline: &'a Outline<'a>,
    steps: Vec<(Step, usize)>,
}

impl Tally<'_> {
    fn add(&mut self, step: Step, count: usize) {
        self.steps.push((step, count));
    }

    fn add_if(&mut self, is_taken: bool, step: Step, count: usize) {
        self.steps.extend(is_taken.then_some((step, count)));
    }

    fn add_in_loops(&mut self, step: Step, count: usize) {
        self.add_if(!self.outline.is_unrolled, step, count);
    }

    fn by_input(&self, float: Step, integer: Step) -> Step {
        if self.outline.settings.input == InputType::Float { float } else { integer }
    }

    fn add_searches(&mut self) {
        let (outline, grids) = (self.outline, &self.outline.stored.grids);
        let (knots, count) =
            (outline.numeric().map(|grid| grid.knots.len()), outline.numeric().count());
        // The compiler makes no loop of one turn.
        let is_loop = !outline.is_unrolled && count > 1;
        let is_even = grids.iter().map(|grid| grid.knots.len()).all_equal();
        let searched = knots.filter(|&knots| knots > 2 || (is_loop && !is_even));
        let halvings = searched.map(|knots| reach(knots).ilog2() as usize + 1).collect_vec();
        let (fewest, most) = halvings.iter().minmax().into_option().unwrap_or((&0, &0));
        self.add_if(is_loop, Step::Grid, count);
        self.add_if(is_loop && !is_even, Step::Record, count);
        self.add_if(is_loop, Step::Guard, count * (most - fewest));
        self.add(Step::Search, halvings.len());
        self.add_if(outline.has_negative_floats(), Step::Sign, halvings.len());
        self.add(if is_loop { Step::Halving } else { Step::KnownHalving }, halvings.iter().sum());
    }

    fn add_numbers(&mut self) {
        let (outline, grids) = (self.outline, &self.outline.stored.grids);
        let count = outline.numeric().count();
        let division = match outline.divisions() {
            1 => Step::ShortFraction,
            2 => Step::SplitFraction,
            _ => Step::LongFraction,
        };
        self.add(self.by_input(Step::FloatFraction, division), count);
        let specials = grids.iter().map(|grid| grid.specials.len()).sum();
        self.add_if(specials > 0 && count > 1, Step::Specials, count);
        self.add(self.by_input(Step::FloatSpecial, Step::IntegerSpecial), specials);
        if grids.iter().any(|grid| grid.columns.len() > 1) {
            self.add_if(count > 1, Step::Columns, count);
            self.add(Step::Blend, outline.numeric().map(|grid| grid.columns.len()).sum());
        } else {
            self.add(outline.ladders().map_or(Step::LoneBlend, |_| Step::Ladder), count);
        }
    }

    fn add_categories(&mut self) {
        for grid in self.outline.stored.grids.iter().filter(|grid| grid.knots.is_empty()) {
            self.add(self.by_input(Step::FloatCategory, Step::IntegerCategory), 1);
            self.add(Step::Lookup, grid.columns.len());
        }
    }

    fn add_cohort(&mut self, stacks: &[Stack]) {
        let (sizes, count) = (stacks[0].sizes(), stacks.len());
        let (axes, terms) = (sizes.len(), count * stacks[0].readers.len());
        self.add_in_loops(Step::Cohort, 1);
        self.add_if(count > 1, Step::Stack, count);
        self.add_if(count > 1, Step::Wire, count * axes);
        let mut stride = 1;
        for &size in sizes {
            self.add(if size == 2 { Step::ShortAxis } else { Step::LongAxis }, count);
            self.add_if(size > 2 && !overshoots(size, stride), Step::Limit, count);
            stride *= size;
        }
        if self.outline.settings.interpolation == Interpolation::Simplex {
            self.add(Step::Pair, count * pairs(axes));
            self.add(Step::CrowdedPair, count * (pairs(axes) - pairs(axes.min(ROOMY_AXES))));
            self.add(Step::Walk, terms);
            self.add(Step::Edge, terms * axes);
        } else {
            self.add(Step::Corner, terms * ((1 << axes) - 1));
            self.add_if(axes > WRITTEN_AXES, Step::Face, (terms << axes) >> WRITTEN_AXES);
        }
        if self.outline.summed.len() > 1 {
            self.add_in_loops(Step::Reader, terms);
        }
    }

    fn add_rest(&mut self) {
        let Outline { rest, summed, settings, .. } = self.outline;
        let are_cubes = rest.iter().flat_map(Stack::sizes).all(|&size| size == 2);
        self.add_if(!rest.is_empty(), Step::Cohort, 1);
        for stack in rest {
            let (axes, terms) = (stack.sizes().len(), stack.readers.len());
            self.add(Step::RestStack, 1);
            self.add(if are_cubes { Step::RestCubeAxis } else { Step::RestAxis }, axes);
            if settings.interpolation == Interpolation::Simplex {
                self.add(Step::RestPair, terms * pairs(axes));
                self.add(Step::RestEdge, terms * axes);
            } else {
                self.add(Step::RestCorner, terms * ((1 << axes) - 1));
            }
            self.add_if(summed.len() > 1, Step::Reader, terms);
        }
    }

    fn add_outputs(&mut self) {
        let (outline, kind) = (self.outline, self.outline.stored.kind);
        let outputs = &outline.stored.outputs[usize::from(kind == OutputKind::OrderedClasses)..];
        self.add_if(outline.stored.outputs.len() > 1, Step::Output, outputs.len());
        self.add_if(kind == OutputKind::OrderedClasses, Step::Order, 1);
        let is_float = outline.settings.input == InputType::Float;
        for output in outputs {
            if !output.curve.is_empty() {
                self.add(Step::Curve, 1);
                self.add(
                    Step::CurveHalving,
                    output.curve.len().next_power_of_two().ilog2() as usize,
                );
                self.add_if(!outline.has_short_curves(), Step::LongCurve, 1);
            }
            let link = output.settings.link;
            self.add_if(link != Link::Identity, Step::Power, 1);
            match link {
                _ if kind == OutputKind::Classes => {
                    self.add(self.by_input(Step::FloatClass, Step::IntegerClass), 1);
                }
                Link::Identity => self.add_if(is_float, Step::FloatScore, 1),
                Link::Logistic => {
                    self.add(self.by_input(Step::FloatLogistic, Step::IntegerLogistic), 1)
                }
                Link::Exponential => {}
            }
            self.add_if(is_float && kind == OutputKind::OrderedClasses, Step::FloatDifference, 1);
        }
    }
}

fn pairs(axes: usize) -> usize {
    axes * (axes - 1) / 2
}
