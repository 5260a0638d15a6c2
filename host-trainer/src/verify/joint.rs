//! The claims of a model of one output or more. Each output is proved as an ordinary model.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::range::sensitivities;
use super::terms::Terms;
use super::verdict::{LARGEST, write_findings, write_sensitivities};
use super::{
    Claim, Claims, Finding, Sensitivity, Subject, Verdict, Verification, findings_about, raw_range,
    score_range, verify,
};
use crate::Result;
use crate::data::Rows;
use crate::error::{ensure, invalid};
use crate::file::{JointFile, rounding_bound};
use crate::model::{Constraint, Interval, OutputKind};
use crate::score::view_scores;
use crate::wording::{feature_and_output, printable, shortest};

/// What verifying any model finds. It prints and serialises as the command does.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum JointVerification {
    /// For a model of one output.
    One(Verification),
    /// For a model of several.
    Several(OutputsVerification),
}

/// The verdicts and limits of several outputs.
#[derive(Clone, Debug, Serialize)]
pub struct OutputsVerification {
    /// What the outputs mean together.
    pub kind: OutputKind,
    /// What a claim about classes does and does not say.
    pub caveat: Option<&'static str>,
    /// Each names its output, unless it holds for all ordered classes.
    pub findings: Vec<Finding>,
    /// The limits of each output that was verified.
    pub outputs: Vec<Limits>,
}

/// The limits that hold for one output on every row.
#[derive(Clone, Debug, Serialize)]
pub struct Limits {
    /// The output's name.
    pub output: String,
    /// No score lies outside this. An unordered class has none, as it depends on the others.
    pub score_range: Option<Interval>,
    /// No raw score lies outside this.
    pub raw_range: Interval,
    /// The most that the scorer's rounding can move a raw score.
    pub raw_rounding: f64,
    /// How far each feature can move the score.
    pub sensitivities: Vec<Sensitivity>,
}

const OF_CLASSES: &str = "A claim holds for its class's raw score. The class's probability need \
    not follow, because the raw scores of the other classes move too.";
const OF_ORDERED_CLASSES: &str = "The score of a class is the chance of that class or a later one. \
    The probability of one class alone may rise and then fall.";

/// Decides the claims of the `output` with this index, or else of all, as [`verify`] does.
///
/// An `extra` direction `F:A` is for output A alone. Other claims are for each output that is
/// verified, but one about unordered classes must name its class.
pub fn verify_joint(
    file: &JointFile,
    output: Option<usize>,
    extra: &Claims,
) -> Result<JointVerification> {
    let (kind, aimed) = (file.kind(), Aimed::new(file, output, extra)?);
    if let Some(only) = file.only() {
        return verify(only, &aimed.at(0)).map(JointVerification::One);
    }
    let chosen = file.varying().filter(|&index| output.is_none_or(|it| it == index)).collect_vec();
    let (mut findings, mut decided) = (Vec::new(), Vec::new());
    for &index in &chosen {
        let (name, output) = (&file.names()[index], &file.outputs()[index]);
        // Ordered classes share their terms, so only bounds need a proof for each.
        let is_shared = |claim: &Claim| kind == OutputKind::OrderedClasses && !claim.is_bounds();
        let mut owners = Vec::new();
        let mut is_new = |claim: &Claim| {
            let is_new = !decided.contains(claim);
            decided.extend(is_shared(claim).then(|| claim.clone()));
            owners.extend(is_new.then(|| (!is_shared(claim)).then(|| name.clone())));
            is_new
        };
        let found = findings_about(output, &aimed.at(index), Subject::of(kind), &mut is_new)?;
        for (finding, output) in found.into_iter().zip(owners) {
            findings.push(with_own_scores(Finding { output, ..finding }, file, index)?);
        }
    }
    // The loader checks the order too, and a stripped file must not pass on that alone.
    if kind == OutputKind::OrderedClasses && !(file.is_stripped() && findings.is_empty()) {
        findings.push(never_cross(file));
    }
    let caveat = match kind {
        OutputKind::Targets => None,
        OutputKind::Classes => Some(OF_CLASSES),
        OutputKind::OrderedClasses => Some(OF_ORDERED_CLASSES),
    };
    let outputs = chosen.into_iter().map(|index| Limits::new(file, index)).try_collect()?;
    Ok(JointVerification::Several(OutputsVerification { kind, caveat, findings, outputs }))
}

/// Extra claims, with the output that each direction names, if any.
struct Aimed<'a> {
    increasing: Vec<(&'a str, Option<usize>)>,
    decreasing: Vec<(&'a str, Option<usize>)>,
    constraints: &'a [Constraint],
}

impl<'a> Aimed<'a> {
    fn new(file: &JointFile, output: Option<usize>, extra: &'a Claims) -> Result<Self> {
        output.iter().try_for_each(|&index| file.check_varies(index))?;
        let features = file.inputs().features.iter().map(|feature| &feature.name).collect_vec();
        let (names, constraints) = (file.names(), &extra.constraints[..]);
        let needs_class = file.kind() == OutputKind::Classes && output.is_none();
        let aim = |text: &'a String| {
            let (feature, named) = feature_and_output(text, &features, names)?;
            named.iter().try_for_each(|&index| file.check_varies(index))?;
            ensure!(
                named.zip(output).is_none_or(|(named, chosen)| named == chosen),
                "`{text}` is about another output than the one that `for` names"
            );
            ensure!(
                named.is_some() || !needs_class,
                "the direction of `{text}` names no class, and the probabilities cannot all rise \
                 or fall; write it as `{text}:{}` for one class's raw score",
                names[0]
            );
            Ok((feature, named))
        };
        ensure!(
            file.kind() != OutputKind::Classes
                || !constraints.iter().any(|it| matches!(it, Constraint::Bounds { .. })),
            "a class's probability depends on the other classes, so its bounds cannot be proved"
        );
        if let Some(constraint) = constraints.first().filter(|_| needs_class) {
            return Err(invalid!("\"{constraint}\" names no class; choose one with `for`"));
        }
        Ok(Self {
            increasing: extra.increasing.iter().map(aim).try_collect()?,
            decreasing: extra.decreasing.iter().map(aim).try_collect()?,
            constraints,
        })
    }

    fn at(&self, output: usize) -> Claims {
        let own = |aims: &[(&str, Option<usize>)]| {
            let kept = aims.iter().filter(|aim| aim.1.is_none_or(|named| named == output));
            kept.map(|aim| aim.0.to_owned()).collect()
        };
        let (increasing, decreasing) = (own(&self.increasing), own(&self.decreasing));
        Claims { increasing, decreasing, constraints: self.constraints.to_vec() }
    }
}

/// Gives the rows that refute a claim the scores of the output within its model.
fn with_own_scores(mut finding: Finding, file: &JointFile, output: usize) -> Result<Finding> {
    if let Verdict::Refuted { reason, rows } = &mut finding.verdict {
        for witness in rows {
            let row = Rows::from_real(file.inputs(), &witness.row);
            witness.score = view_scores(file, output, &row)?[0];
        }
        if finding.output.is_none() {
            *reason += &format!(", for {} or later", file.names()[output]);
        }
    }
    Ok(finding)
}

/// The link never falls, so one sum with biases that never rise gives chances that never do.
fn never_cross(file: &JointFile) -> Finding {
    let later = &file.stored().outputs[1..];
    let is_in_order = later.iter().tuple_windows().all(|(this, next)| {
        let mut settings = next.settings;
        settings.bias = this.settings.bias;
        (&this.terms, this.settings) == (&next.terms, settings)
            && next.settings.bias <= this.settings.bias
    });
    let is_first_certain = score_range(&file.outputs()[0]).low == 1.0;
    let verdict = if is_in_order && is_first_certain && later.iter().all(|it| it.curve.is_empty()) {
        let reason = "they share one sum of terms, and their biases never rise".to_owned();
        Verdict::Proved { reason, tolerance: 0.0 }
    } else {
        Verdict::Undecided { reason: "they differ in more than falling biases".to_owned() }
    };
    let claim = "the classes never cross: none scores above the one before".into();
    Finding { output: None, claim, declared: true, verdict, exceptions: Vec::new() }
}

impl Limits {
    fn new(file: &JointFile, index: usize) -> Result<Self> {
        let (output, has_score) = (&file.outputs()[index], file.kind() != OutputKind::Classes);
        let mut sensitivities = sensitivities(&Terms::new(output.spec()));
        for each in &mut sensitivities {
            each.score_per_unit = each.score_per_unit.filter(|_| has_score);
        }
        Ok(Self {
            output: file.names()[index].clone(),
            score_range: has_score.then(|| score_range(output)),
            raw_range: raw_range(output.spec()),
            raw_rounding: rounding_bound(output.spec(), output.precision())?.raw,
            sensitivities,
        })
    }
}

impl JointVerification {
    /// The verdict on each claim.
    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::One(only) => &only.findings,
            Self::Several(several) => &several.findings,
        }
    }

    /// For each feature, the most that it can move any of the outputs.
    pub fn sensitivities(&self) -> Vec<Sensitivity> {
        match self {
            Self::One(only) => only.sensitivities.clone(),
            Self::Several(several) => several.widest(),
        }
    }
}

impl OutputsVerification {
    fn widest(&self) -> Vec<Sensitivity> {
        let each = self.outputs.iter().map(|limits| limits.sensitivities.clone());
        let wider = |a: Vec<Sensitivity>, b| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
        each.reduce(wider).unwrap_or_default()
    }
}

impl fmt::Display for JointVerification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(only) => only.fmt(f),
            Self::Several(several) => several.fmt(f),
        }
    }
}

impl fmt::Display for OutputsVerification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_findings(f, &self.findings)?;
        self.caveat
            .iter()
            .try_for_each(|caveat| writeln!(f, "\n{}\n", caveat.replace(". ", ".\n")))?;
        if self.kind != OutputKind::Targets {
            self.outputs.iter().try_for_each(|limits| writeln!(f, "{limits}"))?;
            let title = if self.outputs.len() > 1 { "Largest in any class" } else { LARGEST };
            return writeln!(f).and_then(|()| write_sensitivities(f, title, &self.widest()));
        }
        self.outputs.iter().try_for_each(|limits| {
            writeln!(f, "\n{limits}\n")?;
            write_sensitivities(f, LARGEST, &limits.sensitivities)
        })
    }
}

/// The range, as a sentence.
impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, Interval { low, high }) = match self.score_range {
            Some(range) => ("score", range),
            // The scorer gives a raw score as a float, and rounding keeps it within rounded ends.
            None => {
                let ends = [self.raw_range.low, self.raw_range.high];
                ("raw score", Interval::around(ends.map(|end| f64::from(end as f32))))
            }
        };
        let [low, high] = [low, high].map(shortest);
        write!(f, "Every {what} of {} lies between {low:?} and {high:?}.", printable(&self.output))
    }
}
