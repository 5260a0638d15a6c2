//! The weighted mean of models' raw scores, as one model.

mod claims;
mod fold;
mod outputs;
mod record;
mod schema;
mod truths;
mod unify;

use std::fmt;

use itertools::Itertools;
use monolattice::Model;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::enforce::clip;
use crate::error::ensure;
use crate::file::{ModelFile, Resolution, rounding_bound};
use crate::model::{Curve, Interval, Precision, Spec};
use crate::verify::Subject;
use crate::verify::raw_range;
use crate::wording::brief_limit;
pub use outputs::merge_joint;

/// How to merge.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct MergeOptions {
    /// One weight for each model, such as its number of rows [default: equal]
    #[arg(long, value_name = "W", value_delimiter = ',', allow_negative_numbers = true)]
    pub weights: Vec<f64>,
    /// Make one lattice over all the features
    #[arg(long)]
    pub single: bool,
    /// The precision of the result [default: the highest among the models]
    #[arg(long)]
    pub precision: Option<Precision>,
}

/// The result of [`merge`] or [`merge_joint`].
#[derive(Debug)]
pub struct Merged<File = ModelFile> {
    /// The model.
    pub file: File,
    /// What became of the parts.
    pub summary: MergeSummary,
}

/// What became of the merged models.
#[derive(Clone, Debug, Default, Serialize)]
pub struct MergeSummary {
    /// The lattices of all the parts.
    pub lattices_before: usize,
    /// The lattices of the result.
    pub lattices: usize,
    /// Its additive terms.
    pub additive_terms: usize,
    /// Its size when stripped.
    pub stripped_bytes: usize,
    /// The most that a raw score can differ from the weighted mean of the parts' raw scores.
    pub raw_rounding: f64,
    /// The parts' claims that are proved for it.
    pub kept: Vec<String>,
    /// Those that are not.
    pub dropped: Vec<String>,
    /// What to tell the user.
    pub warnings: Vec<String>,
}

/// Merges models, matching features and categories by name, and folds what folds exactly.
pub fn merge(models: &[&ModelFile], options: &MergeOptions) -> Result<Merged> {
    Ok(merge_unrounded(models, Subject::Score, options)?.1)
}

/// The same, after the model that the file was rounded from.
fn merge_unrounded(
    models: &[&ModelFile],
    subject: Subject,
    options: &MergeOptions,
) -> Result<(Spec, Merged)> {
    let shares = shares(models.len(), &options.weights)?;
    check_schemas(models.iter().map(|file| file.model()))?;
    let parts = models.iter().zip(shares).filter(|&(_, share)| share > 0.0).collect_vec();
    let given = parts.iter().map(|(file, _)| file.spec()).collect_vec();
    let alike = given.iter().map(|spec| truths::as_numbers(spec, &given)).collect_vec();
    let weighted = alike.iter().zip(&parts).map(|(spec, part)| (&**spec, part.1)).collect_vec();
    let specs = weighted.iter().map(|part| part.0).collect_vec();
    let resolutions = parts.iter().map(|(file, _)| Resolution::of(file));
    let resolution = resolutions.fold(Resolution::default(), Resolution::coarser);
    let mut warnings = Vec::new();

    let mut spec = schema::concatenate(&weighted)?;
    spec.output.calibrator = common_curve(&specs, resolution)?;
    spec.training = record::common(&specs, &mut warnings)?;
    spec.reference = schema::common_reference(&specs, &spec.features);
    if spec.reference.is_none() && specs.iter().any(|part| part.reference.is_some()) {
        warnings.push("the models share no reference row, so the result has none".to_owned());
    }
    let lattices_before = spec.lattices.len();
    let mut raw_rounding = unify::unify(&mut spec, resolution);
    fold::fold(&mut spec);
    if options.single {
        fold::into_single(&mut spec)?;
        if !spec.linear.is_empty() {
            warnings.push(
                "additive terms with calibrators of their own stay beside the lattice".to_owned(),
            );
        }
    }

    let highest = parts.iter().map(|(file, _)| file.precision()).max_by_key(|&each| u8::from(each));
    let precision = options.precision.or(highest).unwrap_or(Precision::Bits32);
    for (part, share) in &parts {
        raw_rounding += share * rounding_bound(part.spec(), part.precision())?.raw;
    }
    let inherited = claims::inherited_tolerance(parts.iter().map(|part| *part.0), raw_rounding)?;
    let (file, [kept, dropped]) = claims::build(&mut spec, &specs, precision, inherited, subject)?;
    warnings.extend(dropped.iter().map(|claim| format!("dropped, as it is not proved: {claim}")));
    raw_rounding += rounding_bound(&spec, precision)?.raw;
    let summary = MergeSummary {
        lattices_before,
        lattices: spec.lattices.len(),
        additive_terms: spec.linear.len(),
        stripped_bytes: file.stripped().bytes().len(),
        raw_rounding,
        kept,
        dropped,
        warnings,
    };
    Ok((spec, Merged { file, summary }))
}

fn check_schemas<'a>(mut models: impl Iterator<Item = Model<'a>> + Clone) -> Result<()> {
    let is_stripped = |model: Model| model.feature_names().next().is_none();
    let mut schemas = models.clone().map(|it| (is_stripped(it), it.identity().map(|it| it.schema)));
    ensure!(
        !models.any(is_stripped) || schemas.all_equal(),
        "a stripped model has no names to match its features by; merge the full files"
    );
    Ok(())
}

fn shares(count: usize, weights: &[f64]) -> Result<Vec<f64>> {
    ensure!(count > 0, "there are no models to merge");
    let weights = if weights.is_empty() { &vec![1.0; count] } else { weights };
    ensure!(weights.len() == count, "there are {count} models, but {} weights", weights.len());
    let total: f64 = weights.iter().sum();
    ensure!(
        weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite(),
        "weights must be finite and not negative, and one must be above zero"
    );
    Ok(weights.iter().map(|weight| weight / total).collect())
}

/// The output calibrator that all models have, give or take their rounding. One that only keeps
/// bounds is made anew for the result.
fn common_curve(specs: &[&Spec], resolution: Resolution) -> Result<Option<Curve>> {
    let span = |curve: &Curve| Interval::around(curve.inputs.iter().copied()).width();
    // A file may cut its curve short where its raw score cannot go.
    let curves = specs.iter().filter_map(|spec| clip::uncut(spec));
    let Some(widest) = curves.max_by(|a, b| span(a).total_cmp(&span(b))) else { return Ok(None) };
    let outputs = Interval::around(widest.outputs.iter().copied());
    let rounding = 2.0 * resolution.raw * widest.steepest()
        + 2e-4 * outputs.width()
        + 1e-6 * outputs.magnitude();
    let agrees = |spec: &&Spec| {
        let Interval { low, high } = raw_range(spec);
        clip::uncut(spec).is_some_and(|own| {
            let mut knots = own.inputs.iter().chain(&widest.inputs).map(|x| x.clamp(low, high));
            knots.all(|x| (own.at(x) - widest.at(x)).abs() <= rounding)
        })
    };
    ensure!(
        specs.iter().all(agrees),
        "the models have different output calibrators, so their raw scores are in different units"
    );
    Ok(Some(widest.clone()))
}

impl fmt::Display for MergeSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "lattices        {}, from {}", self.lattices, self.lattices_before)?;
        writeln!(f, "additive terms  {}", self.additive_terms)?;
        writeln!(f, "stripped size   {} bytes", self.stripped_bytes)?;
        writeln!(
            f,
            "raw score       within {} of the parts' mean",
            brief_limit(self.raw_rounding)
        )?;
        self.kept.iter().try_for_each(|claim| writeln!(f, "proved          {claim}"))
    }
}
