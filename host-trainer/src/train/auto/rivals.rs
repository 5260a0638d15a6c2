//! Simple models that may take the student's place. Where one of them is right, it has far less
//! room to follow the noise than an ensemble has.

use super::sparse::Terms;
use super::teacher::JUDGING_ROWS;
use crate::Result;
use crate::model::Spec;
use crate::train::blueprint::Blueprint;
use crate::train::budget::Cost;
use crate::train::options::SmoothingLevel::{self, Heavy, Light};
use crate::train::problem::{Fitted, HeldOut, Problem};
use crate::train::structure::Design;

#[derive(Clone, Copy)]
enum Kind {
    /// A straight line for each feature.
    Lines,
    /// Only the features, knots and pairs that the rows give evidence of.
    Sparse,
    /// The same, grown from one feature, for a table with too few rows to start from them all.
    Picked,
    /// A curve for each feature.
    Curves(SmoothingLevel),
    /// One lattice over all features, which often suits a sensor.
    Single(SmoothingLevel),
}

/// The simple model that did best on held-out rows.
pub struct Rival {
    kind: Kind,
    seed: u64,
    held_out: HeldOut,
    /// The share by which its loss exceeds the teacher's.
    lag: f64,
}

/// Who wins if chance could explain the difference between the rival and the teacher.
#[derive(Clone, Copy)]
pub enum Doubt {
    None,
    /// The rest of a large table will do more for the larger model.
    ForTeacher,
    /// The teacher's features were picked on the held-out rows too, which flatters it.
    ForRival,
}

impl Rival {
    /// There is none if the user has asked for lattices.
    pub fn best(
        problem: &Problem,
        blueprint: &Blueprint,
        teacher: &HeldOut,
        doubt: Doubt,
        seed: u64,
    ) -> Result<Option<Self>> {
        let (options, features) = (problem.options, blueprint.grids.len());
        if (options.lattices, options.axes) != (None, None) {
            return Ok(None);
        }
        let curves = Kind::Curves(options.smoothing.unwrap_or(Heavy));
        let mut kinds = vec![Kind::Sparse, Kind::Lines, curves];
        if features > super::WIDE && 2 * features > problem.rows.len() {
            kinds.push(Kind::Picked);
        }
        if !problem.split.is_large()
            && features <= super::AXES
            && blueprint.is_small(&(0..features).collect(), super::AXES)
        {
            // The other levels add noise, which suits an ensemble.
            let levels = options.smoothing.map_or(vec![Light, Heavy], |level| vec![level]);
            kinds.extend(levels.into_iter().map(Kind::Single));
        }
        let folds = problem.folds_for(JUDGING_ROWS);
        let (best, held_out) = problem.choose("simple models", &kinds, folds, |kind, rows| {
            // Additive terms settle soon, and most of these trials are lost.
            let haste = if matches!(kind, Kind::Single(_)) { 1 } else { 3 };
            kind.design(problem, blueprint, rows, seed)?.fit(problem, rows, haste)
        })?;
        Ok(held_out.map(|held_out| {
            let handicap = match doubt {
                Doubt::None => 0.0,
                Doubt::ForTeacher => problem.margin(&held_out, teacher),
                Doubt::ForRival => -problem.margin(&held_out, teacher),
            };
            let rise = held_out.loss + handicap - teacher.loss;
            let lag = problem.sample.objective.share(rise, problem.typical_loss(teacher));
            Self { kind: kinds[best], seed, held_out, lag }
        }))
    }

    /// The model on all rows, if it meets any budget and then lags by less than this share.
    pub fn finish_within(
        &self,
        lag: f64,
        problem: &Problem,
        blueprint: &Blueprint,
    ) -> Result<Option<Fitted<Vec<Spec>>>> {
        if self.lag >= lag {
            return Ok(None);
        }
        let design = self.kind.design(problem, blueprint, &problem.rows, self.seed)?;
        let fitted = design.finish(problem, Some(self.held_out.clone()))?;
        let cost = Cost::of(&fitted.spec, problem.split.job)?;
        let wins = self.lag + fitted.excess < lag && problem.options.budget().allows(cost);
        let choices = match self.kind {
            Kind::Lines => "a line for each feature".into(),
            Kind::Sparse | Kind::Picked => {
                "only the terms and knots that the rows give evidence of".into()
            }
            Kind::Curves(_) => format!("a curve for each feature, with {}", fitted.choices),
            Kind::Single(_) => format!("one lattice, with {}", fitted.choices),
        };
        Ok(wins.then_some(Fitted { choices, ..fitted }))
    }
}

impl Kind {
    fn design(
        self,
        problem: &Problem,
        blueprint: &Blueprint,
        rows: &[u32],
        seed: u64,
    ) -> Result<Design> {
        match self {
            Self::Lines => Terms::lines(problem, blueprint, rows, seed)?.design(),
            Self::Sparse => Terms::lines(problem, blueprint, rows, seed)?.grown()?.design(),
            Self::Picked => Terms::picked(problem, blueprint, rows, seed)?.design(),
            Self::Curves(level) => Design::new(blueprint, &[], level, seed),
            Self::Single(level) => {
                Design::new(blueprint, &[(0..blueprint.grids.len()).collect()], level, seed)
            }
        }
    }
}
