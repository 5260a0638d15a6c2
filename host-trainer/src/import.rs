//! Makes a model file from the JSON form or from a table.

use std::fmt;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::{ensure, invalid};
use crate::file::{Bound, JointFile, rounding_bounds};
use crate::flags::feature_and_output;
use crate::lookup;
use crate::model::{Direction, Interpolation, Joint, OutputKind, Precision, Spec, feature_index};
use crate::seal::seal_joint;
use crate::wording::{brief_limit, counted};
use crate::{Result, enforce, io};

const MAX_JSON_BYTES: usize = 1 << 30;

/// How to read a model.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct ImportOptions {
    /// The bits of each table entry [default: the JSON's own, or 32]
    #[arg(long)]
    pub precision: Option<Precision>,
    /// Claim that the score never falls as these features rise, or with F:A that of output A alone; refused if it does
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    pub increasing: Vec<String>,
    /// Claim that it never rises
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    pub decreasing: Vec<String>,
    /// Name a table's axes, or choose their columns; for a map, the side and then the top
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub features: Vec<String>,
    /// Name a table's values; with one row per vertex, their column [default: the last]. Repeat it to choose or name several
    #[arg(long, value_name = "COLUMN")]
    pub target: Vec<String>,
    /// How to blend a table's entries [default: multilinear]
    #[arg(long)]
    pub interpolation: Option<Interpolation>,
}

/// A model that was read, and what reading did to it.
#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    /// The model.
    #[serde(skip)]
    pub file: JointFile,
    /// What was found, in words.
    pub found: String,
    /// The bits of each table entry.
    pub precision: Precision,
    /// The size of the file.
    pub bytes: usize,
    /// How far rounding can move a result.
    pub bound: Bound,
    /// The same for each output by its name, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<(String, Bound)>,
    /// The violations, each no larger than float rounding, that were mended.
    pub repairs: Vec<String>,
    /// What was left unread.
    pub warnings: Vec<String>,
}

/// Reads a table from a `.csv`, `.tsv` or `.txt` file, and the JSON form from any other.
pub fn import(path: &Path, options: &ImportOptions) -> Result<Imported> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let within = |error: crate::Error| error.within(path.display());
    if ["csv", "tsv", "txt"].iter().any(|table| extension == *table) {
        let (tables, mut warnings) = lookup::read(path, &options.features, &options.target)?;
        let named = options.target.iter().chain(&options.features);
        if named.chain(&options.increasing).chain(&options.decreasing).next().is_none()
            && let [only] = &tables[..]
        {
            warnings.extend(only.guessed_target());
        }
        let joint = lookup::to_joint(&tables, options.interpolation.unwrap_or_default());
        let found = lookup::describe(&tables);
        // Sealing makes copies of the values, so this one goes first.
        drop(tables);
        let imported = joint.and_then(|joint| Imported::new(joint, options)).map_err(within)?;
        return Ok(Imported { found, warnings, ..imported });
    }
    ensure!(
        options.features.is_empty() && options.target.is_empty() && options.interpolation.is_none(),
        "`features`, `target` and `interpolation` are for tables; a JSON model states its own"
    );
    ensure!(
        !["xlsx", "xls", "ods"].iter().any(|workbook| extension == *workbook),
        "{}: save the sheet as CSV, and import that",
        path.display()
    );
    let joint = Joint::from_json(&io::read_text(path, MAX_JSON_BYTES)?).map_err(within)?;
    Imported::new(joint, options).map_err(within)
}

/// Reads a model file, or else the look-up table in a `.csv` file.
pub fn read_model(path: &Path) -> Result<JointFile> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv")) {
        return Ok(import(path, &ImportOptions::default())?.file);
    }
    JointFile::read(path)
}

impl Imported {
    /// Holds a model to its claims and those of `options`, and rounds it to a file.
    pub fn new(model: impl Into<Joint>, options: &ImportOptions) -> Result<Self> {
        let mut joint = model.into();
        joint.check()?;
        add_directions(&mut joint, options)?;
        let own = own_precision(&joint)?;
        let precision = options.precision.or(own).unwrap_or(Precision::Bits32);
        let repairs = joint.try_edit(|spec| {
            spec.check_task()?;
            if spec.precision != Some(precision) {
                // Its margin was measured on other tables.
                spec.training.iter_mut().for_each(|training| training.margin = None);
            }
            Ok(enforce::repair(spec)?.iter().map(ToString::to_string).collect())
        })?;
        let (file, carried) = seal_at(&mut joint, own.unwrap_or(Precision::Bits32), precision)?;
        let rounding = rounding_bounds(&joint, precision)?;
        let scores = rounding.iter().zip(carried).map(|(bound, carried)| bound.score + carried);
        let scores = joint.kind.score_bounds(scores.collect());
        let bounds = rounding.iter().zip(scores).map(|(&bound, score)| Bound { score, ..bound });
        let worst =
            |a: Bound, b: Bound| Bound { raw: a.raw.max(b.raw), score: a.score.max(b.score) };
        Ok(Self {
            found: describe(&joint),
            precision,
            bytes: file.bytes().len(),
            bound: bounds.clone().fold(Bound { raw: 0.0, score: 0.0 }, worst),
            outputs: joint
                .names()
                .into_iter()
                .zip(bounds)
                .filter(|_| file.only().is_none())
                .collect(),
            repairs: joint.attribute(&repairs),
            warnings: Vec::new(),
            file,
        })
    }
}

fn add_directions(joint: &mut Joint, options: &ImportOptions) -> Result<()> {
    let (kind, outputs) = (joint.kind, joint.names());
    let features = joint.outputs[0].spec.features.clone();
    let columns = features.iter().map(|feature| &feature.name).collect_vec();
    for (text, direction) in Direction::of_each(&options.increasing, &options.decreasing) {
        let (name, output) = feature_and_output(text, &columns, &outputs)?;
        let feature = feature_index(&features, name)?;
        ensure!(
            kind != OutputKind::Classes || output.is_some(),
            "a direction holds for the raw score of one class, so name it, as in `{name}:{}`",
            outputs[0]
        );
        for (index, spec) in joint.specs_mut().enumerate() {
            ensure!(
                output.is_some_and(|output| output != index)
                    || *spec.features[feature].monotonic.get_or_insert(direction) == direction,
                "{text:?} cannot be both increasing and decreasing"
            );
        }
    }
    Ok(())
}

fn own_precision(joint: &Joint) -> Result<Option<Precision>> {
    let stated = joint.specs().filter_map(|spec| spec.precision).dedup().at_most_one();
    stated.map_err(|_| invalid!("the outputs differ in their `precision`, which all must share"))
}

/// Seals a model whose claims hold at this precision or at its `own`. Also returns the most that
/// carrying them over from its own moves each output's score.
fn seal_at(
    joint: &mut Joint,
    own: Precision,
    precision: Precision,
) -> Result<(JointFile, Vec<f64>)> {
    match seal_joint(joint, precision) {
        Err(refusal) if own != precision => {
            let proved = seal_joint(joint, own).map_err(|_| refusal)?;
            let rounding = rounding_bounds(joint, own)?;
            joint.clone_from(proved.joint());
            let carried = enforce::carry_joint(joint, &proved, precision)?;
            let moved = rounding.iter().zip(carried).map(|(bound, carried)| bound.score + carried);
            Ok((seal_joint(joint, precision)?, moved.collect()))
        }
        sealed => Ok((sealed?, vec![0.0; joint.outputs.len()])),
    }
}

fn describe(joint: &Joint) -> String {
    let total = |count: fn(&Spec) -> usize| joint.specs().map(count).sum();
    let outputs = match joint.outputs.len() {
        1 => String::new(),
        count => format!("{count} outputs, "),
    };
    format!(
        "{outputs}{}, {} and {}",
        counted(joint.outputs[0].spec.features.len(), "feature"),
        counted(total(|spec| spec.lattices.len()), "lattice"),
        counted(total(|spec| spec.linear.len()), "additive term")
    )
}

impl fmt::Display for Imported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { found, bytes, .. } = self;
        writeln!(f, "Imported {found}: {bytes} bytes at precision {}.", u8::from(self.precision))?;
        if !self.repairs.is_empty() {
            writeln!(f, "Repaired what float rounding had bent:")?;
            self.repairs.iter().try_for_each(|repair| writeln!(f, "  {repair}"))?;
        }
        if self.outputs.is_empty() {
            writeln!(f, "Rounding moves a score by at most {}.", brief_limit(self.bound.score))?;
        }
        self.outputs.iter().try_for_each(|(name, bound)| {
            writeln!(f, "Rounding moves {name:?} by at most {}.", brief_limit(bound.score))
        })
    }
}
