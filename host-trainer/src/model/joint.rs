//! Several outputs in one model: ordinary models that read the same row.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Constraint, Feature, Link, Spec};
use crate::error::{ensure, invalid};
use crate::wording::counted;
use crate::{Error, Result};

/// The most outputs of one model.
pub const MAX_OUTPUTS: usize = monolattice::format::Heads::MAX;
/// The name of the one output of a model that records no target.
const UNNAMED: &str = "score";
/// Log-odds whose chance is exactly 1, as a float and as an integer.
const CERTAIN: f64 = 40.0;
/// Log-odds just below the least that are: 31 in base 2.
const LEAST_CERTAIN: f64 = 21.48;

/// A model of one output or more.
///
/// The outputs have the same features, input type, interpolation and reference row. Each has its
/// own directions, constraints, calibrators, terms, output stages and record of training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Joint {
    /// What the outputs mean together.
    #[serde(default)]
    pub kind: OutputKind,
    /// The outputs, in the order of their scores.
    pub outputs: Vec<NamedSpec>,
}

/// One output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedSpec {
    /// A target's name, or a class's label.
    pub name: String,
    /// The output as an ordinary model.
    #[serde(rename = "model")]
    pub spec: Spec,
}

/// What the outputs of a model mean together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputKind {
    /// Each is a value of its own.
    #[default]
    Targets,
    /// The softmax of their raw scores gives the probabilities. Only a raw score has a meaning alone.
    Classes,
    /// Each is the chance of its class or a later one. They differ only in their bias, but for the
    /// first, which has no terms.
    OrderedClasses,
}

impl Joint {
    /// Several targets, each under its name.
    pub fn targets(
        names: impl IntoIterator<Item: Into<String>>,
        specs: impl IntoIterator<Item = Spec>,
    ) -> Self {
        let named = names.into_iter().map_into().zip_eq(specs);
        let outputs = named.map(|(name, spec)| NamedSpec { name, spec }).collect();
        Self { kind: OutputKind::Targets, outputs }
    }

    /// Classes, from one raw score for each label.
    pub fn classes(
        labels: impl IntoIterator<Item: Into<String>>,
        specs: impl IntoIterator<Item = Spec>,
    ) -> Self {
        let mut joint = Self { kind: OutputKind::Classes, ..Self::targets(labels, specs) };
        joint.specs_mut().for_each(|spec| spec.output.link = Link::Logistic);
        joint
    }

    /// Ordered classes, from one raw score and the bias that it takes for each label but the first.
    pub fn ordered(
        labels: impl IntoIterator<Item: Into<String>>,
        spec: Spec,
        biases: impl IntoIterator<Item = f64>,
    ) -> Self {
        let later = biases.into_iter().map(|bias| Spec { bias, ..spec.clone() });
        let specs = [certain(&spec)].into_iter().chain(later);
        Self { kind: OutputKind::OrderedClasses, ..Self::classes(labels, specs) }
    }

    /// Each output's name.
    pub fn names(&self) -> Vec<String> {
        self.outputs.iter().map(|output| output.name.clone()).collect()
    }

    /// Each output's model.
    pub fn specs(&self) -> impl ExactSizeIterator<Item = &Spec> + Clone {
        self.outputs.iter().map(|output| &output.spec)
    }

    /// Each output's model, to edit.
    pub fn specs_mut(&mut self) -> impl ExactSizeIterator<Item = &mut Spec> {
        self.outputs.iter_mut().map(|output| &mut output.spec)
    }

    /// Each target's value, or each class's probability, in plain `f64`.
    pub fn scores(&self, row: &[f64]) -> Vec<f64> {
        let own = self.specs().map(|spec| spec.score(row));
        match self.kind {
            OutputKind::Targets => own.collect(),
            OutputKind::OrderedClasses => {
                own.chain([0.0]).tuple_windows().map(|(this, later)| this - later).collect()
            }
            OutputKind::Classes => {
                let raw = self.specs().map(|spec| spec.raw_score(row)).collect_vec();
                let most = raw.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let weights = raw.iter().map(|raw| libm::exp(raw - most));
                let sum: f64 = weights.clone().sum();
                weights.map(|weight| weight / sum).collect()
            }
        }
    }

    /// A model to read and make up rows with, but not to score: it has the calibrators of all outputs
    /// and no terms. With one output, it is that output.
    pub fn inputs(&self) -> Spec {
        let first = &self.outputs[0].spec;
        if self.outputs.len() == 1 {
            return first.clone();
        }
        let calibrators = self.specs().flat_map(|spec| &spec.calibrators).cloned().collect();
        let mut inputs = Spec { calibrators, ..without_terms(first) };
        if let Some(training) = &mut inputs.training {
            // An output records odd values only in the features that it reads.
            let seen = self.specs().filter_map(|spec| spec.training.as_ref()?.seen.clone());
            training.seen = seen.reduce(|all, more| all.union(&more));
        }
        inputs
    }

    /// Checks each output, and that together they make one model.
    pub fn check(&self) -> Result<()> {
        let count = self.outputs.len();
        let least = if self.kind == OutputKind::Targets { 1 } else { 2 };
        ensure!(
            (least..=MAX_OUTPUTS).contains(&count),
            "the model has {}, but needs {least} to {MAX_OUTPUTS}",
            counted(count, "output")
        );
        if let [only] = &self.outputs[..] {
            return only.spec.check();
        }
        if let Some(name) = self.outputs.iter().map(|output| &output.name).duplicates().next() {
            return Err(invalid!("two outputs are named {name:?}"));
        }
        ensure!(
            !self.outputs.iter().any(|output| output.name.contains('\0')),
            "the name of an output holds a NUL character"
        );
        self.try_map(|index, spec| spec.check().and_then(|()| self.check_output(index))).map(drop)
    }

    /// Works on each output and its index. If there are several, an error says on which it arose.
    pub fn try_map<T>(&self, mut work: impl FnMut(usize, &Spec) -> Result<T>) -> Result<Vec<T>> {
        let count = self.outputs.len();
        let each = self.outputs.iter().enumerate().map(|(index, output)| {
            work(index, &output.spec).map_err(|error| output.blame(error, count))
        });
        each.collect()
    }

    /// Edits each output, likewise.
    pub fn try_edit<T>(&mut self, mut edit: impl FnMut(&mut Spec) -> Result<T>) -> Result<Vec<T>> {
        let count = self.outputs.len();
        let each = (self.outputs.iter_mut())
            .map(|output| edit(&mut output.spec).map_err(|error| output.blame(error, count)));
        each.collect()
    }

    /// One list of remarks from one for each output. A remark names its output unless all have it.
    pub(crate) fn attribute(&self, remarks: &[Vec<String>]) -> Vec<String> {
        let named = self.outputs.iter().zip(remarks).flat_map(|(NamedSpec { name, .. }, own)| {
            own.iter().map(move |remark| match remarks.iter().all(|each| each.contains(remark)) {
                true => remark.clone(),
                false => format!("output {name:?}: {remark}"),
            })
        });
        named.unique().collect()
    }

    fn check_output(&self, index: usize) -> Result<()> {
        let (spec, first) = (&self.outputs[index].spec, &self.outputs[0]);
        if let Some(key) = row_difference(spec, &first.spec) {
            return Err(invalid!(
                "it differs from {:?} in {key}, which all outputs must share",
                first.name
            ));
        }
        ensure!(
            self.kind == OutputKind::Targets
                || (spec.output.link == Link::Logistic && spec.output.calibrator.is_none()),
            "a class needs the logistic link, and cannot have an output calibrator"
        );
        let labels = spec.training.as_ref().map_or(&[][..], |training| &training.task.labels);
        ensure!(
            self.kind == OutputKind::Targets || labels.is_empty() || labels == self.names(),
            "its `labels` must be the names of the outputs, in their order"
        );
        match (self.kind, index) {
            (OutputKind::Classes, _) => {
                ensure!(
                    !spec.constraints.iter().any(|it| matches!(it, Constraint::Bounds { .. })),
                    "a class's probability depends on the other classes, so it cannot have bounds"
                );
            }
            (OutputKind::OrderedClasses, 0) => {
                ensure!(
                    spec.lattices.is_empty() && spec.linear.is_empty() && spec.bias > LEAST_CERTAIN,
                    "every row is in the first ordered class or a later one, so it must have no \
                     terms and a bias of {CERTAIN}"
                );
            }
            (OutputKind::OrderedClasses, 2..) => {
                let NamedSpec { name, spec: before } = &self.outputs[index - 1];
                ensure!(
                    (&spec.calibrators, &spec.lattices, &spec.linear)
                        == (&before.calibrators, &before.lattices, &before.linear),
                    "its terms differ from those of {name:?}, but ordered classes share theirs"
                );
                ensure!(
                    spec.bias <= before.bias,
                    "its bias is above that of {name:?}, so the ordered classes would cross"
                );
            }
            _ => {}
        }
        Ok(())
    }
}

impl NamedSpec {
    fn blame(&self, error: Error, outputs: usize) -> Error {
        if outputs == 1 { error } else { error.within(format!("output {:?}", self.name)) }
    }
}

impl OutputKind {
    /// How far each score can move, given how far each output's can as an ordinary model.
    pub(crate) fn score_bounds(self, own: Vec<f64>) -> Vec<f64> {
        if self == Self::Targets {
            return own;
        }
        // A softmax is at most twice as steep as the logistic link, and so is a difference of two.
        vec![2.0 * own.iter().copied().fold(0.0, f64::max); own.len()]
    }
}

impl From<Spec> for Joint {
    fn from(spec: Spec) -> Self {
        Self::targets([spec.output_name().to_owned()], [spec])
    }
}

impl Spec {
    /// What this model's output is called when it is the only one.
    pub(crate) fn output_name(&self) -> &str {
        self.training.as_ref().map_or(UNNAMED, |training| &training.task.target)
    }
}

/// The chance of the first ordered class or a later one.
fn certain(spec: &Spec) -> Spec {
    Spec { bias: CERTAIN, ..without_terms(spec) }
}

fn without_terms(spec: &Spec) -> Spec {
    Spec {
        features: spec.features.clone(),
        interpolation: spec.interpolation,
        input: spec.input,
        reference: spec.reference.clone(),
        training: spec.training.clone(),
        precision: spec.precision,
        ..Spec::default()
    }
}

/// Where two outputs disagree on what a row is, if they do.
fn row_difference(a: &Spec, b: &Spec) -> Option<String> {
    let keys = [
        ("`input`", a.input == b.input),
        ("`interpolation`", a.interpolation == b.interpolation),
        ("the number of features", a.features.len() == b.features.len()),
    ];
    let in_feature = |(a, b): (&Feature, &Feature)| {
        let keys = [
            ("name", a.name == b.name),
            ("categories", a.categories == b.categories),
            ("special", a.special == b.special),
            ("scale", a.scale.unwrap_or(1.0) == b.scale.unwrap_or(1.0)),
        ];
        let (key, _) = keys.into_iter().find(|key| !key.1)?;
        Some(format!("the `{key}` of feature {:?}", a.name))
    };
    let whole = keys.into_iter().find(|key| !key.1).map(|key| key.0.to_owned());
    whole
        .or_else(|| a.features.iter().zip(&b.features).find_map(in_feature))
        .or_else(|| (a.reference != b.reference).then(|| "`reference`".to_owned()))
}
