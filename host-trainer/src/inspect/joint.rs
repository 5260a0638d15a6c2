//! A description of a model of one output or more.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::{
    Contents, Costs, FeatureSummary, Frame, Inspection, LatticeGroup, Lines, as_score, contents,
    features, inspect, lattice_groups, link_text, name_width, predicts, word, write_features,
    write_overview,
};
use crate::Result;
use crate::file::JointFile;
use crate::model::{Direction, Input, Interpolation, Link, MaxError, OutputKind, Training};
use crate::wording::{counted, printable};

/// What [`inspect_joint`] found. It prints and serialises as the command does.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum JointInspection {
    /// For a model of one output.
    One(Box<Inspection>),
    /// For a model of several.
    Several(Box<OutputsInspection>),
}

/// A description of a model of several outputs.
#[derive(Clone, Debug, Serialize)]
pub struct OutputsInspection {
    kind: OutputKind,
    format_version: u16,
    output_count: usize,
    #[serde(flatten)]
    frame: Frame,
    interpolation: Interpolation,
    calibrators: usize,
    shared: Shared,
    features: Vec<FeatureSummary>,
    has_reference: bool,
    #[serde(flatten)]
    costs: Costs,
    outputs: Vec<OutputSummary>,
    #[serde(skip)]
    predicts: String,
}

/// What the file holds once for more than one output.
#[derive(Clone, Debug, Serialize)]
struct Shared {
    /// The sets of knots or categories that several outputs read.
    grids: usize,
    calibrators: usize,
    /// Whether there is one list of terms.
    terms: bool,
    /// What the outputs would take as stripped files of their own.
    stripped_bytes_apart: usize,
}

#[derive(Clone, Debug, Serialize)]
struct OutputSummary {
    index: usize,
    name: String,
    increasing: Vec<String>,
    decreasing: Vec<String>,
    constraints: Vec<String>,
    tolerance: Option<MaxError>,
    score_exponent: Option<i32>,
    score_scale: Option<f64>,
    link: Link,
    output_knots: usize,
    bias: f64,
    additive_terms: usize,
    lattices: Vec<LatticeGroup>,
    training: Option<Training>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tables: Option<Contents>,
    #[serde(skip)]
    predicts: Option<String>,
    #[serde(skip)]
    score_rule: Option<String>,
}

/// Describes a model as [`inspect`] does, with the `output` of this index, or else with all.
pub fn inspect_joint(
    file: &JointFile,
    output: Option<usize>,
    with_tables: bool,
) -> Result<JointInspection> {
    // Version 2 may hold a single output too, in other bytes than that has on its own.
    if let Some(only) = file.only().filter(|only| only.bytes() == file.bytes()) {
        return Ok(JointInspection::One(inspect(only, with_tables)?.into()));
    }
    let (kind, inputs, count) = (file.kind(), file.inputs(), file.outputs().len());
    let mut features = features(inputs);
    for (index, feature) in features.iter_mut().enumerate() {
        let grids = file.stored().grids.iter().filter(|grid| grid.feature == index);
        feature.calibrators = grids.map(|grid| grid.columns.len()).sum();
        feature.monotonic = None;
    }
    let summary = |index: usize| {
        let repeats = kind == OutputKind::OrderedClasses && output.is_none() && index != 1;
        OutputSummary::new(file, index, with_tables && !repeats)
    };
    let of = inputs.task().map(|task| format!(" of {}", printable(&task.target)));
    let of = of.unwrap_or_default();
    Ok(JointInspection::Several(Box::new(OutputsInspection {
        kind,
        format_version: monolattice::format::VERSION,
        output_count: count,
        frame: Frame::new(file),
        interpolation: inputs.interpolation,
        calibrators: file.model().calibrator_count(),
        shared: Shared::new(file),
        features,
        has_reference: inputs.reference.is_some(),
        costs: Costs::new(file)?,
        outputs: output.map_or(0..count, |index| index..index + 1).map(summary).collect(),
        predicts: match kind {
            OutputKind::Targets => counted(count, "target"),
            OutputKind::Classes => format!("the probabilities of {count} classes{of}"),
            OutputKind::OrderedClasses => {
                format!("the probabilities of {count} ordered classes{of}")
            }
        },
    })))
}

impl Shared {
    fn new(file: &JointFile) -> Self {
        let stored = file.stored();
        let grids = stored.grids.iter().enumerate();
        let grid_of =
            grids.flat_map(|(at, grid)| grid.columns.iter().map(move |_| at)).collect_vec();
        let read_by_several = |key: &dyn Fn(usize) -> usize| {
            let read = stored.outputs.iter().flat_map(|output| {
                output.terms.iter().flat_map(|term| &term.calibrators).map(|&at| key(at)).unique()
            });
            read.duplicates().count()
        };
        let apart = file.varying().map(|index| file.outputs()[index].stripped().bytes().len());
        Self {
            grids: read_by_several(&|calibrator| grid_of[calibrator]),
            calibrators: read_by_several(&|calibrator| calibrator),
            terms: file.kind() == OutputKind::OrderedClasses,
            stripped_bytes_apart: apart.sum(),
        }
    }
}

impl OutputSummary {
    fn new(whole: &JointFile, index: usize, with_tables: bool) -> Self {
        let file = &whole.outputs()[index];
        let (spec, is_integer) = (file.spec(), file.spec().input == Input::Integer);
        let directed = |direction| {
            let features = spec.features.iter().filter(|it| it.monotonic == Some(direction));
            features.map(|feature| feature.name.clone()).collect()
        };
        Self {
            index,
            name: whole.names()[index].clone(),
            increasing: directed(Direction::Increasing),
            decreasing: directed(Direction::Decreasing),
            constraints: spec.constraints.iter().map(ToString::to_string).collect(),
            tolerance: spec.training.as_ref().and_then(|training| Some(training.margin?.tolerance)),
            score_exponent: is_integer.then(|| file.model().score_exponent()),
            score_scale: is_integer.then(|| file.score_scale()),
            link: spec.output.link,
            output_knots: file.stored().curve.len(),
            bias: spec.bias,
            additive_terms: spec.linear.len(),
            lattices: lattice_groups(spec),
            training: spec.training.clone(),
            tables: with_tables.then(|| contents(spec)),
            predicts: predicts(spec),
            score_rule: file.score_rule(),
        }
    }

    /// Its claims and terms, under their labels.
    fn shape(&self) -> Lines {
        let listed = |texts: &[String], separator: &str| {
            (!texts.is_empty()).then(|| printable(&texts.join(separator)))
        };
        let lattices = self.lattices.iter().join(", ");
        vec![
            ("Increasing", listed(&self.increasing, ", ")),
            ("Decreasing", listed(&self.decreasing, ", ")),
            ("Constraints", listed(&self.constraints, "; ")),
            ("Additive terms", Some(self.additive_terms.to_string())),
            ("Lattices", Some(lattices).filter(|text| !text.is_empty())),
        ]
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, lines: Lines) -> fmt::Result {
        write_overview(f, "  ", lines)?;
        self.tables.iter().try_for_each(|tables| write!(f, "{tables}"))
    }

    /// What only a target has of its own.
    fn stages(&self) -> Lines {
        vec![
            ("Predicts", self.predicts.clone()),
            ("Tolerance", self.tolerance.map(|tolerance| tolerance.to_string())),
            ("Output", Some(link_text(self.output_knots, self.link))),
            ("Score", self.score_rule.clone()),
        ]
    }
}

impl OutputsInspection {
    fn overview(&self) -> Lines {
        let rule = match self.kind {
            OutputKind::Targets => None,
            _ => self.outputs[0].score_rule.as_ref().map(|rule| format!("a probability is {rule}")),
        };
        let Shared { grids, calibrators, terms, stripped_bytes_apart: apart } = self.shared;
        let shared = match terms {
            true => "all terms".to_owned(),
            false => format!(
                "{} of knots or categories, {}",
                counted(grids, "set"),
                counted(calibrators, "calibrator")
            ),
        };
        let mut lines = vec![("Predicts", Some(self.predicts.clone()))];
        lines.extend(self.frame.opening(rule));
        lines.extend([
            ("Calibrators", Some(self.calibrators.to_string())),
            ("Interpolation", Some(word(&self.interpolation))),
            (
                "Shared",
                Some(format!("{shared}; apart, the outputs would take {apart} bytes stripped")),
            ),
            ("Format", Some(format!("version {}", self.format_version))),
        ]);
        lines.extend(self.frame.closing(&self.costs));
        lines
    }

    /// Ordered classes differ only in their bias, so what they share is said once.
    fn write_ordered(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nClasses in order, with the bias of the chance of each or a later one")?;
        let width = name_width(self.outputs.iter().map(|output| &output.name));
        for OutputSummary { index, name, bias, .. } in &self.outputs {
            let bias = if *index == 0 { "certain".to_owned() } else { as_score(*bias) };
            writeln!(f, "{index:>4}  {:<width$}  {bias}", printable(name))?;
        }
        let later = self.outputs.iter().filter(|output| output.index > 0);
        for (shape, mut alike) in &later.chunk_by(|output| output.shape()) {
            let Some(first) = alike.next() else { continue };
            writeln!(f, "\nFrom class {} on", first.index)?;
            first.write(f, shape)?;
        }
        Ok(())
    }
}

impl fmt::Display for JointInspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(only) => only.fmt(f),
            Self::Several(several) => several.fmt(f),
        }
    }
}

impl fmt::Display for OutputsInspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_overview(f, "", self.overview())?;
        write_features(f, &self.features, self.has_reference)?;
        let (noun, is_target) = match self.kind {
            OutputKind::OrderedClasses => return self.write_ordered(f),
            OutputKind::Classes => ("The raw score of class", false),
            OutputKind::Targets => ("Output", true),
        };
        self.outputs.iter().try_for_each(|output| {
            writeln!(f, "\n{noun} {}: {}", output.index, printable(&output.name))?;
            let stages = output.stages().into_iter().filter(|_| is_target);
            output.write(f, stages.chain(output.shape()).collect())
        })
    }
}
