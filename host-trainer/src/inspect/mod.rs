//! A description of a model, for people and for scripts.

mod joint;

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::Result;
use crate::cost::{Footprint, Instructions, instructions, joint_footprint};
use crate::file::{JointFile, ModelFile};
use crate::model::{
    Calibrator, Curve, Direction, Feature, Input, Interpolation, Interval, Link, Precision, Spec,
    Training,
};
use crate::wording::{counted, exact, printable, shortest};
pub use joint::{JointInspection, OutputsInspection, inspect_joint};

/// The labels that the text lists for one feature.
const LABELS_SHOWN: usize = 6;

/// What [`inspect`] found. Its `Display` is the command's text.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    #[serde(flatten)]
    frame: Frame,
    score_exponent: Option<i32>,
    score_scale: Option<f64>,
    #[serde(skip)]
    score_rule: Option<String>,
    interpolation: Interpolation,
    link: Link,
    output_knots: usize,
    calibrators: usize,
    additive_terms: usize,
    lattices: Vec<LatticeGroup>,
    features: Vec<FeatureSummary>,
    constraints: Vec<String>,
    has_reference: bool,
    training: Option<Training>,
    #[serde(skip)]
    predicts: Option<String>,
    #[serde(flatten)]
    costs: Costs,
    #[serde(skip_serializing_if = "Option::is_none")]
    tables: Option<Contents>,
}

/// What holds for a file, however many outputs it has.
#[derive(Clone, Debug, Serialize)]
struct Frame {
    id: Option<String>,
    schema: Option<String>,
    bytes: usize,
    stripped_bytes: usize,
    is_stripped: bool,
    precision: Precision,
    input: Input,
}

#[derive(Clone, Debug, Serialize)]
struct Costs {
    build_features: Vec<&'static str>,
    footprint: Footprint,
    instructions: Instructions,
}

/// Lines of text under their labels. One without a text is left out.
type Lines = Vec<(&'static str, Option<String>)>;

#[derive(Clone, Debug, Serialize)]
struct LatticeGroup {
    sizes: Vec<usize>,
    count: usize,
}

#[derive(Clone, Debug, Serialize)]
struct FeatureSummary {
    name: String,
    monotonic: Option<Direction>,
    categories: Option<Vec<String>>,
    range: Option<[f64; 2]>,
    knots: usize,
    special: Vec<f64>,
    scale: Option<f64>,
    calibrators: usize,
}

/// Every number of the model.
#[derive(Clone, Debug, Serialize)]
struct Contents {
    bias: f64,
    calibrators: Vec<CalibratorTable>,
    lattices: Vec<LatticeTable>,
    output_calibrator: Option<Curve>,
}

#[derive(Clone, Debug, Serialize)]
struct CalibratorTable {
    feature: String,
    is_additive: bool,
    /// Each knot, category, special value and "missing", with its output.
    outputs: Vec<(String, f64)>,
}

#[derive(Clone, Debug, Serialize)]
struct LatticeTable {
    features: Vec<String>,
    calibrators: Vec<usize>,
    /// The coordinates of each, with its value.
    vertices: Vec<(Vec<usize>, f64)>,
}

/// Describes a model; `with_tables` adds every calibrator's outputs and every lattice's vertices.
pub fn inspect(file: &ModelFile, with_tables: bool) -> Result<Inspection> {
    let (spec, model, whole) = (file.spec(), file.model(), file.clone().into());
    Ok(Inspection {
        frame: Frame::new(&whole),
        score_exponent: (spec.input == Input::Integer).then(|| model.score_exponent()),
        score_scale: (spec.input == Input::Integer).then(|| file.score_scale()),
        score_rule: file.score_rule(),
        interpolation: spec.interpolation,
        link: spec.output.link,
        output_knots: file.stored().curve.len(),
        calibrators: model.calibrator_count(),
        additive_terms: spec.linear.len(),
        lattices: lattice_groups(spec),
        features: features(spec),
        has_reference: spec.reference.is_some(),
        constraints: spec.constraints.iter().map(ToString::to_string).collect(),
        training: spec.training.clone(),
        predicts: predicts(spec),
        costs: Costs::new(&whole)?,
        tables: with_tables.then(|| contents(spec)),
    })
}

fn lattice_groups(spec: &Spec) -> Vec<LatticeGroup> {
    let shapes = spec.lattices.iter().map(|lattice| &lattice.sizes).sorted().dedup_with_count();
    shapes.map(|(count, sizes)| LatticeGroup { sizes: sizes.clone(), count }).collect()
}

fn predicts(spec: &Spec) -> Option<String> {
    let (task, loss) = (spec.task()?, spec.training.as_ref()?.loss_name());
    let target = printable(&task.target);
    Some(match task.two_labels() {
        Some([_, label]) => format!("the probability that {target} is {label:?}"),
        None if task.loss.has_classes() => format!("a part of a model of the classes of {target}"),
        None => format!("{target}, by {} loss", printable(&loss)),
    })
}

fn features(spec: &Spec) -> Vec<FeatureSummary> {
    let knots = spec.calibrators.iter().map(|each| (each.feature, each.inputs.len()));
    let knots = knots.into_group_map();
    let summary = |(index, (feature, range)): (usize, (&Feature, Option<Interval>))| {
        let knots = knots.get(&index).map_or(&[][..], Vec::as_slice);
        FeatureSummary {
            name: feature.name.clone(),
            monotonic: feature.monotonic,
            categories: feature.categories.clone(),
            range: range.map(|ends| [ends.low, ends.high].map(|end| as_typed(spec, end))),
            knots: knots.iter().copied().max().unwrap_or(0),
            special: feature.special.iter().map(|&special| as_typed(spec, special)).collect(),
            scale: feature.scale,
            calibrators: knots.len(),
        }
    };
    spec.features.iter().zip(spec.knot_ranges()).enumerate().map(summary).collect()
}

/// A stored input, without the digits that widening a float adds.
fn as_typed(spec: &Spec, input: f64) -> f64 {
    if spec.input == Input::Float { shortest(input) } else { input }
}

fn contents(spec: &Spec) -> Contents {
    let name = |calibrator: &Calibrator| spec.features[calibrator.feature].name.clone();
    let calibrator = |(index, calibrator): (usize, &Calibrator)| {
        let feature = &spec.features[calibrator.feature];
        let typed = |&input: &f64| exact(as_typed(spec, input));
        let labels = ["missing".to_owned()]
            .into_iter()
            .chain(feature.special.iter().map(|special| format!("special {}", typed(special))))
            .chain(calibrator.inputs.iter().map(typed))
            .chain(feature.categories.iter().flatten().map(|label| format!("{label:?}")));
        let mut outputs = labels.zip(calibrator.all_outputs()).collect_vec();
        outputs.rotate_left(1 + feature.special.len());
        let is_additive = spec.linear.iter().any(|term| term.calibrator == index);
        CalibratorTable { feature: name(calibrator), is_additive, outputs }
    };
    let lattices = spec.lattices.iter().map(|lattice| {
        let coordinates = lattice.sizes.iter().map(|&size| 0..size).multi_cartesian_product();
        LatticeTable {
            features: lattice.calibrators.iter().map(|&at| name(&spec.calibrators[at])).collect(),
            calibrators: lattice.calibrators.clone(),
            vertices: coordinates.zip(lattice.values.iter().copied()).collect(),
        }
    });
    Contents {
        bias: spec.bias,
        calibrators: spec.calibrators.iter().enumerate().map(calibrator).collect(),
        lattices: lattices.collect(),
        output_calibrator: spec.output.calibrator.clone(),
    }
}

/// With the digits of a float, which is all that a score has.
fn as_score(value: f64) -> String {
    exact(shortest(value as f32))
}

fn word(value: &dyn fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn link_text(curve_knots: usize, link: Link) -> String {
    let curve = (curve_knots > 0).then(|| format!("a curve of {curve_knots} knots, then the "));
    format!("{}{} link", curve.unwrap_or_default(), word(&link))
}

impl Frame {
    fn new(file: &JointFile) -> Self {
        let identity = file.model().identity();
        Self {
            id: identity.map(|identity| format!("{:016x}", identity.id)),
            schema: identity.map(|identity| format!("{:016x}", identity.schema)),
            bytes: file.bytes().len(),
            stripped_bytes: file.stripped().bytes().len(),
            is_stripped: file.is_stripped(),
            precision: file.precision(),
            input: file.inputs().input,
        }
    }

    /// The `rule` says how to read an integer result.
    fn opening(&self, rule: Option<String>) -> Lines {
        let input = if self.input == Input::Float { "floats" } else { "32-bit integers" };
        let input = [input].into_iter().chain(rule.as_deref()).join("; ");
        vec![("ID", self.id.clone()), ("Schema", self.schema.clone()), ("Input", Some(input))]
    }

    fn closing(&self, costs: &Costs) -> Lines {
        let Instructions { compiler, cortex_m4f, cortex_m0 } = costs.instructions;
        let size = match self.is_stripped {
            true => format!("{} bytes, stripped of names, claims and notes", self.bytes),
            false => format!("{} bytes; {} stripped", self.bytes, self.stripped_bytes),
        };
        vec![
            ("Precision", Some(u8::from(self.precision).to_string())),
            ("File", Some(size)),
            ("Build features", Some(costs.build_features.join(","))),
            ("On Cortex-M4F", Some(costs.footprint.to_string())),
            ("Instructions", Some(format!("for a row of the C export, with {compiler}:"))),
            ("", Some(format!("{cortex_m4f} on Cortex-M4F; {cortex_m0} on Cortex-M0"))),
        ]
    }
}

impl Costs {
    fn new(file: &JointFile) -> Result<Self> {
        let needs = file.model().payload()?.needs().into_iter().flatten();
        let build_features = needs.map(|feature| feature.name()).chain(["small"]).collect();
        Ok(Self {
            build_features,
            footprint: joint_footprint(file),
            instructions: instructions(file),
        })
    }
}

impl Inspection {
    fn overview(&self) -> Lines {
        let lattices = (!self.lattices.is_empty()).then(|| {
            format!("{}; {}", self.lattices.iter().format(", "), word(&self.interpolation))
        });
        let additive = counted(self.additive_terms, "additive term");
        let rule = self.score_rule.as_ref().map(|rule| format!("the score is {rule}"));
        let mut lines = vec![("Predicts", self.predicts.clone())];
        lines.extend(self.frame.opening(rule));
        lines.extend([
            ("Calibrators", Some(format!("{}, with {additive}", self.calibrators))),
            ("Lattices", lattices),
            ("Output", Some(link_text(self.output_knots, self.link))),
        ]);
        lines.extend(self.frame.closing(&self.costs));
        lines
    }
}

fn write_overview(f: &mut fmt::Formatter<'_>, indent: &str, lines: Lines) -> fmt::Result {
    let mut lines = lines.into_iter().filter_map(|(label, text)| Some((label, text?)));
    lines.try_for_each(|(label, text)| writeln!(f, "{indent}{label:<16}{text}"))
}

fn name_width<'a>(names: impl Iterator<Item = &'a String>) -> usize {
    names.map(|name| printable(name).chars().count()).max().unwrap_or(0).min(40)
}

fn write_features(
    f: &mut fmt::Formatter<'_>,
    features: &[FeatureSummary],
    has_reference: bool,
) -> fmt::Result {
    writeln!(f, "\nFeatures, in the order of a row")?;
    let width = name_width(features.iter().map(|feature| &feature.name));
    for (index, feature) in features.iter().enumerate() {
        writeln!(f, "{index:>4}  {:<width$}  {feature}", printable(&feature.name))?;
    }
    if has_reference {
        writeln!(f, "\nIt holds a reference row, so C can give reasons.")?;
    }
    Ok(())
}

impl fmt::Display for LatticeGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.count, self.sizes.iter().format("x"))
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_overview(f, "", self.overview())?;
        write_features(f, &self.features, self.has_reference)?;
        if !self.constraints.is_empty() {
            writeln!(f, "\nConstraints")?;
            self.constraints.iter().try_for_each(|each| writeln!(f, "  {}", printable(each)))?;
        }
        self.tables.iter().try_for_each(|tables| tables.fmt(f))
    }
}

impl fmt::Display for FeatureSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let categories = self.categories.as_ref().map(|labels| {
            let shown = labels.iter().take(LABELS_SHOWN).map(|label| printable(label)).join(", ");
            let more = if labels.len() > LABELS_SHOWN { ", ..." } else { "" };
            format!("categories ({}): {shown}{more}", labels.len())
        });
        let special = self.special.iter().copied().map(exact).join(", ");
        let parts = [
            self.monotonic.map(|direction| direction.to_string()),
            self.range.map(|[least, most]| {
                format!("{} knots from {} to {}", self.knots, exact(least), exact(most))
            }),
            categories,
            (!special.is_empty()).then(|| format!("special {special}")),
            self.scale.map(|scale| format!("scale {}", exact(scale))),
            (self.calibrators == 0).then(|| "not used".into()),
        ];
        parts.into_iter().flatten().format("; ").fmt(f)
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nBias {}", as_score(self.bias))?;
        for (index, table) in self.calibrators.iter().enumerate() {
            let role =
                if table.is_additive { "added to the score" } else { "places it on an axis" };
            writeln!(f, "\nCalibrator {index} reads {}: {role}", printable(&table.feature))?;
            for (input, output) in &table.outputs {
                writeln!(f, "  {input:>16} -> {}", as_score(*output))?;
            }
        }
        for (index, table) in self.lattices.iter().enumerate() {
            writeln!(f, "\nLattice {index} reads calibrators {:?}", table.calibrators)?;
            for (coordinates, value) in &table.vertices {
                let axes = table.features.iter().zip(coordinates);
                let place = axes.map(|(name, at)| format!("{}={at}", printable(name))).join(", ");
                writeln!(f, "  [{place}] {}", as_score(*value))?;
            }
        }
        if let Some(Curve { inputs, outputs }) = &self.output_calibrator {
            writeln!(f, "\nThe output calibrator reads the raw score")?;
            for (&input, &output) in inputs.iter().zip(outputs) {
                writeln!(f, "  {:>16} -> {}", as_score(input), as_score(output))?;
            }
        }
        Ok(())
    }
}
