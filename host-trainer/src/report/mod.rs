//! One self-contained HTML page on a model, for whoever must sign it off. It has no scripts.

mod chart;
mod class_plot;
mod dependence;
mod errors;
mod feature_plot;
mod features;
mod fit_plot;
mod heat_map;
mod part;
mod spread;
mod subject;
mod summary;

use itertools::Itertools;
use minijinja::{Environment, context};
use serde::Deserialize;

use crate::Result;
use crate::data::Rows;
use crate::error::{ensure, invalid};
use crate::evaluate::{Evaluation, Fit, JointEvaluation};
use crate::file::{JointFile, ModelFile};
use crate::model::OutputKind;
use crate::task::at_each_level;
use crate::train::Progress;
use chart::shorten;
use part::{Measured, Part, standing};
use subject::Subject;

/// What to show.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReportOptions {
    /// The pairs of features to map; by default, those that interact most.
    pub pairs: Vec<[String; 2]>,
    /// The heading; by default, the model's target.
    pub title: Option<String>,
    /// What to call the rows, such as the name of their file.
    pub source: Option<String>,
    /// What was wrong with the rows, beside the warnings of their evaluation.
    pub warnings: Vec<String>,
}

/// The page for a model on some rows. Without an `evaluation` it says nothing about the fit.
pub fn report(
    file: &ModelFile,
    rows: &Rows,
    evaluation: Option<&Evaluation>,
    options: &ReportOptions,
) -> Result<String> {
    report_with_progress(file, rows, evaluation, options, &())
}

/// The same, for a caller that shows how far it has come, or may stop it.
pub fn report_with_progress(
    file: &ModelFile,
    rows: &Rows,
    evaluation: Option<&Evaluation>,
    options: &ReportOptions,
    progress: &dyn Progress,
) -> Result<String> {
    let evaluation = evaluation.map(|only| JointEvaluation {
        fit: Fit::One(only.clone()),
        rows: rows.clone(),
        warnings: only.warnings.clone(),
    });
    report_joint(&file.clone().into(), None, rows, evaluation.as_ref(), options, progress)
}

/// The same for the `output` with this index, or else for all. Each target gets a part of the page,
/// and classes share one. The `evaluation` must be of the same outputs.
pub fn report_joint(
    file: &JointFile,
    output: Option<usize>,
    rows: &Rows,
    evaluation: Option<&JointEvaluation>,
    options: &ReportOptions,
    progress: &dyn Progress,
) -> Result<String> {
    ensure!(!rows.is_empty(), "there are no rows to report on");
    let outputs = match (file.kind(), output) {
        (OutputKind::Targets, None) => file.varying().map(Some).collect(),
        _ => vec![output],
    };
    progress.update("proving", 0.0);
    let part = |output| {
        let subject = Subject { file, output };
        Part::new(subject, evaluation.map_or(Measured::Not, |each| measured(subject, &each.fit)))
    };
    let parts: Vec<Part> = outputs.into_iter().map(part).try_collect()?;
    let rows_of = |part: &Part| at_each_level(part.subject.inputs(), rows.clone());
    let sections = |part: &Part| part.sections(&rows_of(part), &options.pairs, progress);
    let (meaning, target) = match &parts[..] {
        [Part { subject, .. }] => {
            let name = output.filter(|_| file.only().is_none()).map(|at| file.names()[at].clone());
            (summary::meaning(*subject), name.or(subject.inputs().task().map(|it| it.target)))
        }
        _ => (
            Some(format!("It has {} targets.", parts.len())),
            Some(shorten(&file.names().join(", "), 80)),
        ),
    };
    let (count, source) = (rows_of(&parts[0]).len(), options.source.as_deref());
    let evaluated = evaluation.iter().flat_map(|each| &each.warnings);
    let page = context! {
        style => include_str!("page.css"),
        title => options.title.as_deref().or(target.as_deref()).unwrap_or("Lattice model"),
        summary => summary::introduction(file, meaning, count, source),
        id => summary::id(file),
        warnings => options.warnings.iter().chain(evaluated).collect_vec(),
        standing => standing(parts.iter().flat_map(|part| part.verification.findings())),
        parts => parts.iter().map(sections).collect::<Result<Vec<_>>>()?,
        is_joint => file.only().is_none(),
        ..summary::cost(file)
    };
    // The name's extension turns on escaping.
    let rendered =
        Environment::new().render_named_str("page.html", include_str!("page.html"), page);
    rendered.map_err(|cause| invalid!("the report's template failed: {cause}"))
}

fn measured<'a>(subject: Subject, fit: &'a Fit) -> Measured<'a> {
    let name = subject.output.map(|index| &subject.file.names()[index]);
    match fit {
        Fit::One(only) => Measured::Score(only),
        Fit::Classes(classes) => Measured::Classes(classes),
        Fit::Targets(all) => {
            let own = all.iter().find(|target| Some(&target.0) == name);
            own.map_or(Measured::Not, |target| Measured::Score(&target.1))
        }
    }
}
