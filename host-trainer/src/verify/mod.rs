//! Proves a model's claims from its stored tables.
//!
//! The scorer rounds each term by itself, and monotonely. So an order that every term keeps holds
//! for the score to the last bit, and a difference holds within the rounding bound.

mod joint;
mod prover;
mod range;
mod search;
mod slack;
mod terms;
mod verdict;

use itertools::Itertools;

pub use joint::{JointVerification, Limits, OutputsVerification, verify_joint};
use prover::Prover;
pub use range::{Sensitivity, raw_range, score_range};
use terms::Terms;
pub use verdict::{Exception, Finding, Verdict, Verification, Witness};

use crate::Result;
use crate::error::ensure;
use crate::file::{ModelFile, rounding_bound};
use crate::model::{Constraint, Direction, OutputKind, Spec, feature_index};

/// Claims to test beside those that a model declares.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Claims {
    /// Features in which the score is said never to fall.
    pub increasing: Vec<String>,
    /// Features in which it is said never to rise.
    pub decreasing: Vec<String>,
    /// Other shapes.
    pub constraints: Vec<Constraint>,
}

/// One thing to decide.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Claim {
    Direction(usize, Direction),
    Shape(Constraint),
}

impl Claim {
    fn is_bounds(&self) -> bool {
        matches!(self, Self::Shape(Constraint::Bounds { .. }))
    }
}

/// What a direction or an order is claimed of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Score,
    RawScore,
    ChanceOfLater,
}

impl Subject {
    pub(crate) fn of(kind: OutputKind) -> Self {
        match kind {
            OutputKind::Targets => Self::Score,
            OutputKind::Classes => Self::RawScore,
            OutputKind::OrderedClasses => Self::ChanceOfLater,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Score => "the score",
            Self::RawScore => "the raw score",
            Self::ChanceOfLater => "the chance of each class or a later one",
        }
    }
}

/// Decides each declared claim and each of `extra`, and bounds the score and its slopes.
pub fn verify(file: &ModelFile, extra: &Claims) -> Result<Verification> {
    Ok(Verification {
        findings: findings(file, extra)?,
        score_range: score_range(file),
        raw_range: raw_range(file.spec()),
        raw_rounding: rounding_bound(file.spec(), file.precision())?.raw,
        sensitivities: range::sensitivities(&Terms::new(file.spec())),
    })
}

/// The tolerance that the claims of `spec` on the raw score need, if a file's own rounding does not
/// explain how far its tables break them.
pub(crate) fn needed_tolerance(file: &ModelFile, spec: &Spec) -> Result<Option<f64>> {
    let terms = Terms::new(file.spec());
    let prover = Prover::new(file, &terms, &spec.features)?;
    let slacks: Vec<_> = spec.constraints.iter().map(|each| prover.slack(each)).try_collect()?;
    let unexplained = slacks.into_iter().filter(|slack| slack.found > slack.excused);
    Ok(unexplained.map(|slack| slack.found).reduce(f64::max))
}

/// The value at which a file has a feature's peak or valley, and the one that it claims.
pub(crate) fn turning_point(file: &ModelFile, feature: usize) -> Result<Option<(f64, f64)>> {
    let (spec, terms) = (file.spec(), Terms::new(file.spec()));
    let prover = Prover::new(file, &terms, &spec.features)?;
    let turns = spec.claims_on(feature).filter_map(|claim| match *claim {
        Constraint::Peak { at, .. } => Some((1.0, at)),
        Constraint::Valley { at, .. } => Some((-1.0, at)),
        _ => None,
    });
    let turn = turns.max_by_key(|(_, at)| at.is_some());
    Ok(turn.and_then(|(sign, at)| {
        prover.turning_point(feature, sign, at).map(|place| (place, at.unwrap_or(place)))
    }))
}

/// The declared directions, those of `extra`, the declared shapes, and then those of `extra`.
pub(crate) fn findings(file: &ModelFile, extra: &Claims) -> Result<Vec<Finding>> {
    findings_about(file, extra, Subject::Score, &mut |_| true)
}

/// The same in the words of a subject, and only for the claims that are wanted.
pub(crate) fn findings_about(
    file: &ModelFile,
    extra: &Claims,
    subject: Subject,
    is_wanted: &mut dyn FnMut(&Claim) -> bool,
) -> Result<Vec<Finding>> {
    let spec = file.spec();
    let mut features = spec.features.clone();
    let declared = features.iter().enumerate();
    let mut directions =
        declared.filter_map(|(at, each)| Some((at, each.monotonic?))).collect_vec();
    for (name, direction) in Direction::of_each(&extra.increasing, &extra.decreasing) {
        let index = feature_index(&features, name)?;
        ensure!(features[index].categories.is_none(), "`{name}` is categorical; give an order");
        features[index].monotonic.get_or_insert(direction);
        if !directions.contains(&(index, direction)) {
            directions.push((index, direction));
        }
    }
    let terms = Terms::new(spec);
    let prover = Prover::new(file, &terms, &features)?.about(subject);
    let decide = |claim: Claim| {
        let (claim, declared, named, verdict) = match claim {
            Claim::Direction(index, direction) => {
                let never = if direction == Direction::Increasing { "falls" } else { "rises" };
                let words =
                    format!("{} never {never} as {} rises", subject.name(), features[index].name);
                let declared = spec.features[index].monotonic == Some(direction);
                (words, declared, vec![index], prover.monotone(index, direction))
            }
            Claim::Shape(shape) => {
                let declared = spec.constraints.contains(&shape);
                (shape.to_string(), declared, prover.named(&shape)?, prover.constraint(&shape)?)
            }
        };
        let exceptions = Exception::all(spec, &named);
        Ok(Finding { output: None, claim, declared, verdict, exceptions })
    };
    let monotone =
        directions.into_iter().map(|(index, direction)| Claim::Direction(index, direction));
    let undeclared = extra.constraints.iter().filter(|each| !spec.constraints.contains(each));
    let shapes = spec.constraints.iter().chain(undeclared).cloned().map(Claim::Shape);
    monotone.chain(shapes).filter(|claim| is_wanted(claim)).map(decide).collect()
}
