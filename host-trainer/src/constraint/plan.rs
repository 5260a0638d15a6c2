//! What a model's constraints ask of each feature, once they are known to fit together.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Constraint, category_index, feature_index};
use crate::Result;
use crate::error::ensure;
use crate::spec::{Direction, Feature, Spec};

/// The constraints of a model, by feature index.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub roles: Vec<Role>,
    pub pairs: Vec<Pair>,
}

/// What one feature's calibrators must look like.
#[derive(Clone, Debug, Default)]
pub(super) struct Role {
    pub direction: Option<Direction>,
    pub form: Option<Form>,
    pub clamped: bool,
    /// Whether any constraint names the feature.
    pub named: bool,
}

/// A shape that lattices pass on from their calibrators, as long as their axes rise.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    /// A peak if `sign` is 1, a valley if it is -1.
    Turn { sign: f64, at: Option<f64> },
    /// Convex if `sign` is 1, concave if it is -1.
    Bend { sign: f64 },
    /// Pairs of category codes, the lower-scoring first.
    Order(Vec<(usize, usize)>),
}

/// A constraint between a monotone feature and another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub main: usize,
    pub other: usize,
    pub bond: Bond,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bond {
    Edgeworth(Direction),
    Trapezoid(Direction),
    Dominance,
}

impl Role {
    /// Whether the lattice axes of this feature never fall.
    pub fn has_rising_axes(&self) -> bool {
        self.direction.is_some() || self.form.is_some()
    }
}

impl Plan {
    /// Resolves the model's constraints, or says why they cannot be trained together.
    pub fn new(spec: &Spec) -> Result<Self> {
        let role = |feature: &Feature| Role { direction: feature.monotonic, ..Role::default() };
        let mut plan = Self { roles: spec.features.iter().map(role).collect(), pairs: vec![] };
        for constraint in &spec.constraints {
            constraint.check(&spec.features)?;
            plan.add(constraint, &spec.features)?;
        }
        for (role, Feature { name, .. }) in plan.roles.iter().zip(&spec.features) {
            match &role.form {
                Some(Form::Turn { .. }) => {
                    ensure!(
                        role.direction.is_none(),
                        "`{name}` cannot both be monotone and have a peak or valley"
                    );
                }
                Some(Form::Order(steps)) => {
                    ensure!(!has_cycle(steps.clone()), "the orders of `{name}` run in a circle");
                }
                _ => {}
            }
        }
        for pair in &plan.pairs {
            let (role, name) = (&plan.roles[pair.other], &spec.features[pair.other].name);
            ensure!(
                role.form.is_none() || role.direction.is_some(),
                "`{name}` gives trust, which needs calibrators that never turn; \
                 drop its shape, or declare it increasing or decreasing"
            );
        }
        let dominances = plan.pairs.iter().filter(|pair| pair.bond == Bond::Dominance);
        ensure!(
            !has_cycle(dominances.map(|pair| (pair.other, pair.main)).collect()),
            "the range dominances run in a circle"
        );
        Ok(plan)
    }

    fn add(&mut self, constraint: &Constraint, features: &[Feature]) -> Result<()> {
        let named: Vec<usize> =
            constraint.features().iter().map(|name| feature_index(features, name)).try_collect()?;
        for &feature in &named {
            self.roles[feature].named = true;
        }
        let mut give = |form: Form| {
            let name = &features[named[0]].name;
            ensure!(
                *self.roles[named[0]].form.get_or_insert_with(|| form.clone()) == form,
                "`{name}` can have only one of peak, valley, convex and concave"
            );
            Ok(())
        };
        match *constraint {
            Constraint::Bounds { .. } => {}
            Constraint::Peak { at, .. } => give(Form::Turn { sign: 1.0, at })?,
            Constraint::Valley { at, .. } => give(Form::Turn { sign: -1.0, at })?,
            Constraint::Convex { .. } => give(Form::Bend { sign: 1.0 })?,
            Constraint::Concave { .. } => give(Form::Bend { sign: -1.0 })?,
            Constraint::CategoryOrder { ref order, .. } => {
                let code = |label: &String| category_index(&features[named[0]], label);
                let codes: Vec<usize> = order.iter().map(code).try_collect()?;
                let mut steps: Vec<_> = codes.into_iter().tuple_windows().collect();
                if let Some(Form::Order(earlier)) = self.roles[named[0]].form.take() {
                    steps.extend(earlier);
                }
                self.roles[named[0]].form = Some(Form::Order(steps));
            }
            Constraint::Clamped { .. } => self.roles[named[0]].clamped = true,
            Constraint::Edgeworth { direction, .. } => {
                self.bind(&named, Bond::Edgeworth(direction))
            }
            Constraint::Trapezoid { direction, .. } => {
                self.bind(&named, Bond::Trapezoid(direction))
            }
            Constraint::RangeDominance { .. } => self.bind(&named, Bond::Dominance),
        }
        Ok(())
    }

    /// Constraints on a feature's ends are kept on the ends of its axes, so the two must meet.
    fn bind(&mut self, named: &[usize], bond: Bond) {
        let (main, other) = (named[0], named[1]);
        self.roles[main].clamped |= !matches!(bond, Bond::Edgeworth(_));
        self.roles[other].clamped |= bond == Bond::Dominance;
        self.pairs.push(Pair { main, other, bond });
    }
}

/// Steps that start where no step ends are on no cycle; a cycle is what remains without them.
fn has_cycle(mut steps: Vec<(usize, usize)>) -> bool {
    loop {
        let ends: HashSet<usize> = steps.iter().map(|step| step.1).collect();
        let before = steps.len();
        steps.retain(|step| ends.contains(&step.0));
        if steps.len() == before {
            return before > 0;
        }
    }
}
