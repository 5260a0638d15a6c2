//! The sections of the page on one output, or on all classes.

use itertools::Itertools;
use minijinja::{Value, context};

use super::features::Study;
use super::fit_plot::{self, Tally};
use super::subject::Subject;
use super::{errors, summary};
use crate::Result;
use crate::data::Rows;
use crate::evaluate::{ClassEvaluation, Evaluation};
use crate::model::{Link, OutputKind};
use crate::task::Metrics;
use crate::train::Progress;
use crate::verify::{Claims, Finding, JointVerification, Verdict, Witness, verify_joint};
use crate::wording::{brief, grouped, shortest};

/// How well a part's scores fit the rows.
#[derive(Clone, Copy)]
pub(super) enum Measured<'a> {
    Not,
    Score(&'a Evaluation),
    Classes(&'a ClassEvaluation),
}

pub(super) struct Part<'a> {
    pub subject: Subject<'a>,
    pub measured: Measured<'a>,
    pub verification: JointVerification,
}

impl<'a> Part<'a> {
    pub fn new(subject: Subject<'a>, measured: Measured<'a>) -> Result<Self> {
        let verification = verify_joint(subject.file, subject.output, &Claims::default())?;
        Ok(Self { subject, measured, verification })
    }

    pub fn sections(
        &self,
        rows: &Rows,
        pairs: &[[String; 2]],
        progress: &dyn Progress,
    ) -> Result<Value> {
        let (Self { subject, verification, .. }, kind) = (self, self.subject.file.kind());
        let (study, spec) = (Study::new(*subject, rows, progress), subject.models()[0].spec());
        let fit = match self.measured {
            Measured::Not => context!(),
            Measured::Score(evaluation) => context! {
                metrics => metrics(&evaluation.metrics),
                fit => fit_plot::figures(spec.output.link, &evaluation.examples),
                errors => errors::section(spec, evaluation, &study.spreads),
            },
            Measured::Classes(evaluation) => context! {
                metrics => metrics(&evaluation.metrics),
                fit => fit_plot::class_figures(evaluation),
                confusion => confusion(evaluation),
            },
        };
        let (range, caveat) = match verification {
            JointVerification::One(only) => (Some(only.score_range), None),
            JointVerification::Several(all) => {
                (subject.output.and(all.outputs[0].score_range), all.caveat)
            }
        };
        let findings = verification.findings().iter().map(|each| finding(each, kind));
        Ok(context! {
            name => subject.output.map(|index| &subject.file.names()[index]),
            meaning => summary::meaning(*subject),
            classes => subject.classes().map(|_| kind),
            findings => findings.collect_vec(),
            standing => standing(verification.findings().iter()),
            caveat,
            range => range.map(|it| [it.low, it.high].map(|end| format!("{:?}", shortest(end)))),
            raw_unit => match spec.output.link {
                _ if kind == OutputKind::Classes => "",
                Link::Identity => "",
                Link::Logistic => " (log-odds)",
                Link::Exponential => " (the logarithm of the rate)",
            },
            sample_rows => grouped(study.sample_rows()),
            pairs => study.pairs(pairs)?,
            features => study.features(&verification.sensitivities())?,
            unused => study.unused(),
            ..fit
        })
    }
}

/// How many of the claims are proved, and the worst verdict, if there are any.
pub(super) fn standing<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<Value> {
    let verdicts = findings.map(|finding| &finding.verdict).collect_vec();
    let worst = ["refuted", "undecided", "proved"]
        .into_iter()
        .find(|&name| verdicts.iter().any(|verdict| verdict.name() == name))?;
    let proved = verdicts.iter().filter(|verdict| verdict.is_proved()).count();
    Some(context!(worst, proved, count => verdicts.len()))
}

fn metrics(metrics: &Metrics) -> Vec<(String, String)> {
    let label = |name: &str| match name {
        "auc" | "rmse" | "mae" | "ndcg" => name.to_uppercase(),
        "r2" => "R²".to_owned(),
        _ => name[..1].to_uppercase() + &name[1..].replace('_', " "),
    };
    metrics.iter().map(|(name, value)| (label(name), brief(value))).collect()
}

/// A line for each true class. A cell's shade is its share of that line.
fn confusion(evaluation: &ClassEvaluation) -> Vec<Value> {
    let table = &evaluation.confusion;
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let line = |(class, texts): (usize, Vec<String>)| {
        let (counts, total) = (&table.rows[class], table.rows[class].iter().sum::<f64>());
        let cell = |(text, &count): (String, &f64)| {
            (count > 0.0)
                .then(|| context!(text, shade => format!("{:.2}", 0.5 * (count / total).sqrt())))
        };
        let (predicted, actual) = Tally::of(&evaluation.examples(|_| class)).means();
        let shares = [table.recall(class), table.precision(class), Some(actual), Some(predicted)];
        context! {
            label => table.labels[class],
            cells => texts.into_iter().zip(counts).map(cell).collect_vec(),
            shares => shares.map(|share| share.map(percent)),
        }
    };
    table.cells().into_iter().enumerate().map(line).collect()
}

fn finding(finding @ Finding { output, claim, verdict, .. }: &Finding, kind: OutputKind) -> Value {
    let claim = [claim.clone()].into_iter().chain(finding.excepted()).join(", ");
    let class = output.as_ref().filter(|_| kind != OutputKind::Targets);
    let rows = match verdict {
        Verdict::Refuted { rows, .. } => Some(Witness::to_csv(rows)),
        _ => None,
    };
    context!(class, claim, rows, verdict => verdict.name(), holds => verdict.closeness(), reason => verdict.reason())
}
