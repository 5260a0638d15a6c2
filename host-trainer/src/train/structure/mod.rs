//! Trains the structures of the paper, whose shapes the user sets.

mod crystals;
mod random_lattices;

use itertools::Itertools;

use super::blueprint::{Blueprint, Group};
use super::engine::{self, Settings, Smoothing};
use super::options::{SmoothingLevel, Structure};
use super::problem::{Fitted, HeldOut, Problem};
use super::prune;
use super::random::Random;
use crate::Result;
use crate::error::ensure;
use crate::model::Spec;
use crate::wording::find_name;
use crystals::{Torsions, cover_pairs};

const LATTICES: usize = 16;
const AXES: usize = 5;
/// About so many held-out rows choose the smoothing.
const JUDGING_ROWS: usize = 300;

/// An untrained model, and how it is to be smoothed.
pub struct Design {
    pub start: Vec<Spec>,
    pub level: SmoothingLevel,
    pub smoothing: Smoothing,
    pub seed: u64,
}

pub fn train(
    problem: &Problem,
    blueprint: &Blueprint,
    random: &mut Random,
) -> Result<Fitted<Vec<Spec>>> {
    let seed = random.seed();
    let design = |groups: &[Group], level| Design::new(blueprint, groups, level, seed);
    let draws = candidates(problem, blueprint, random)?;
    let levels = problem.smoothing_levels();
    let judges = |choices: usize| if choices > 1 { problem.folds_for(JUDGING_ROWS) } else { &[] };
    let (level, by_level) =
        problem.choose("smoothing", &levels, judges(levels.len()), |&level, rows| {
            design(&draws[0], level)?.fit(problem, rows, 1)
        })?;
    let level = levels[level];
    let (draw, by_draw) =
        problem.choose("draws", &draws, judges(draws.len()), |groups, rows| {
            design(groups, level)?.fit(problem, rows, 1)
        })?;
    design(&draws[draw], level)?.finish(problem, by_draw.or(by_level))
}

impl Design {
    /// These lattices, or without any, a curve for each feature.
    pub fn new(
        blueprint: &Blueprint,
        groups: &[Group],
        level: SmoothingLevel,
        seed: u64,
    ) -> Result<Self> {
        let base = if groups.is_empty() { blueprint.additive() } else { blueprint.blanks.clone() };
        let start = blueprint.add_lattices(base, groups, &mut Random::new(seed))?;
        Ok(Self { start, level, smoothing: adapt(level, groups.len()), seed })
    }

    /// Fits some rows, in one of every `haste` of the usual steps.
    pub fn fit(&self, problem: &Problem, rows: &[u32], haste: usize) -> Result<Vec<Spec>> {
        let (mut spec, settings) =
            (self.start.clone(), problem.settings(self.smoothing, self.seed));
        let settings = Settings { steps: settings.steps.div_ceil(haste), ..settings };
        engine::fit(&mut spec, problem.sample.examples(), rows, &settings)?;
        Ok(spec)
    }

    /// Fits what has been chosen to all rows, within any budget.
    pub fn finish(
        &self,
        problem: &Problem,
        held_out: Option<HeldOut>,
    ) -> Result<Fitted<Vec<Spec>>> {
        problem.progress.update("fitting", 0.0);
        let mut spec = self.fit(problem, &problem.rows, 1)?;
        let settings = problem.settings(self.smoothing, self.seed);
        let excess = prune::to_budget(&mut spec, problem, &settings)?;
        let choices = format!("{} smoothing", self.level.name());
        Ok(Fitted { spec, level: self.level, choices, held_out, excess, saw_bounds: false })
    }
}

/// Dropout needs other lattices to stand in, and without lattices the level has to act on the curves.
fn adapt(level: SmoothingLevel, lattices: usize) -> Smoothing {
    let smoothing = level.smoothing();
    let dropout = smoothing.dropout * (lattices.saturating_sub(1) as f32 / 24.0).min(1.0);
    Smoothing {
        dropout,
        additive: 2.0 * smoothing.slope.max(smoothing.lattice / 20.0),
        ..smoothing
    }
}

/// The structures to choose among: several only for the best of some random draws.
fn candidates(
    problem: &Problem,
    blueprint: &Blueprint,
    random: &mut Random,
) -> Result<Vec<Vec<Group>>> {
    let options = problem.options;
    let features = blueprint.grids.len();
    let axes = options.axes.unwrap_or(AXES).min(features);
    let lattices = options.lattices.unwrap_or(LATTICES.max(2 * features / axes));
    let structure = options.structure.unwrap_or_default();
    ensure!(
        lattices * axes >= features,
        "{lattices} lattices of {axes} axes cannot hold {features} features; use more, or ignore some columns"
    );
    if matches!(structure, Structure::Crystals | Structure::Rtl) {
        blueprint.check_request(lattices, axes)?;
    }
    let candidates = match structure {
        Structure::Auto => vec![named_groups(problem, blueprint)?],
        Structure::Additive => vec![vec![]],
        Structure::Single => vec![vec![(0..features).collect()]],
        Structure::Crystals if axes > 1 && axes < features => {
            vec![prefit(problem, blueprint, axes, random)?.arrange(lattices, axes)]
        }
        Structure::Crystals | Structure::Rtl => (0..options.draws.unwrap_or(1))
            .map(|_| random_lattices::draw(features, lattices, axes, random))
            .collect(),
    };
    let (widest, most) =
        (candidates[0].iter().map(Vec::len).max().unwrap_or(0), options.most_axes());
    ensure!(widest <= most, "a lattice would have {widest} axes, but the limit is {most}");
    Ok(candidates)
}

fn named_groups(problem: &Problem, blueprint: &Blueprint) -> Result<Vec<Group>> {
    let features = &blueprint.blanks[0].features;
    let names: Vec<&str> =
        blueprint.grids.iter().map(|grid| features[grid.feature].name.as_str()).collect();
    let group = |listed: &[String]| {
        let group: Group =
            listed.iter().map(|name| find_name(&names, name, "feature")).try_collect()?;
        ensure!(!group.is_empty(), "a lattice needs at least one feature");
        Ok(group)
    };
    problem.options.lattice.iter().map(|listed| group(&listed.0)).collect()
}

fn prefit(
    problem: &Problem,
    blueprint: &Blueprint,
    axes: usize,
    random: &mut Random,
) -> Result<Torsions> {
    /// Wider lattices would cost more, and tell no more about pairs.
    const MOST_AXES: usize = 6;
    problem.progress.update("prefitting", 0.0);
    let plain = blueprint.for_probing();
    let groups = cover_pairs(plain.grids.len(), axes.min(MOST_AXES), random);
    let mut spec = plain.add_lattices(plain.blanks.clone(), &groups, random)?;
    let settings = problem.settings(SmoothingLevel::Light.smoothing(), random.seed());
    let settings = Settings { steps: settings.steps.min(1500), ..settings };
    engine::fit(&mut spec, problem.sample.examples(), &problem.rows, &settings)?;
    Ok(Torsions::measure(&spec, &plain))
}
