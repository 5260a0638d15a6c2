//! Rebuilds a model for integer input or at another precision, and says what that cost.

use std::collections::HashSet;
use std::fmt;

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize, Serializer};

use super::tolerance::{Allowance, Kept};
use super::{codes, probes, scales};
use crate::cost::instructions;
use crate::data::Rows;
use crate::error::{ensure, invalid};
use crate::file::{JointFile, ModelFile, rounding_bound, rounding_bounds};
use crate::model::{Input, Joint, OutputKind, Precision, Spec};
use crate::seal::{prove, seal_joint};
use crate::wording::{brief_limit, exact, find_name, shortest};
use crate::{Result, enforce, score};

/// The values, over all rows, on which two models are compared.
const PROBE_VALUES: usize = 200_000;
/// What a scale may call the target of any model.
const SCORE: &str = "score";

/// How to change a model before it is written.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Conversion {
    /// Take 32-bit integers and return fixed point, so that scoring needs no floating point
    #[arg(long)]
    pub integer: bool,
    /// A row holds this feature times this number, or the result is this target times it; implies
    /// --integer [default: a power of ten for a feature, and of two for the target]
    #[arg(long, value_name = "NAME=SCALE", value_delimiter = ',')]
    pub scale: Vec<String>,
    /// The bits of each table entry [default: the model's]
    #[arg(long)]
    pub precision: Option<Precision>,
}

/// What a [`Conversion`] did.
#[derive(Clone, Debug, Serialize)]
pub struct Converted {
    /// The name and the scale of each numeric feature of an integer model.
    pub scales: Vec<(String, f64)>,
    /// The most that a row takes in the C export on a Cortex-M4F, before and after.
    pub instructions: [usize; 2],
    /// What it did to each output. In JSON, the keys of the only one stand beside `scales`.
    #[serde(flatten, serialize_with = "only_or_each")]
    pub outputs: Vec<ConvertedOutput>,
    /// What had to give way. An export lists these among its own.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// What a [`Conversion`] did to one output.
#[derive(Clone, Debug, Serialize)]
pub struct ConvertedOutput {
    /// Its name, if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What the library gives as an integer model's exponent.
    pub score_exponent: Option<i32>,
    /// The result of an integer model that stands for a score of 1.
    pub score_scale: Option<f64>,
    #[serde(skip)]
    score_rule: Option<String>,
    /// The most that a score can move, for a row that the new model takes exactly.
    pub bound: f64,
    /// The most that a score moved on probe rows, whose inputs are rounded to integers if need be.
    pub largest_error: f64,
    /// Whether the model still meets the `max-error` that it was trained for.
    pub tolerance: Option<Kept>,
}

fn only_or_each<S: Serializer>(outputs: &[ConvertedOutput], to: S) -> Result<S::Ok, S::Error> {
    match outputs {
        [only] => only.serialize(to),
        _ => to.collect_map([("outputs", outputs)]),
    }
}

/// Each output's allowance, if it has one.
type Allowances<'a> = [Option<Allowance<'a>>];

impl Conversion {
    /// The changed model, or `None` if no change was asked for.
    pub fn apply(&self, file: &ModelFile) -> Result<Option<(ModelFile, Converted)>> {
        let converted = self.apply_joint(&file.into())?;
        Ok(converted.map(|(file, report)| (file.outputs()[0].clone(), report)))
    }

    /// The same for a model of one output or more. They all get the same scales for their features.
    pub fn apply_joint(&self, file: &JointFile) -> Result<Option<(JointFile, Converted)>> {
        if !self.rescales(file) && self.precision.is_none_or(|wanted| wanted == file.precision()) {
            return Ok(None);
        }
        let allowances: Vec<_> = file.outputs().iter().map(Allowance::of).try_collect()?;
        let (converted, mut report) = self.convert(file, &allowances)?;
        for (index, ConvertedOutput { name, tolerance, .. }) in
            report.outputs.iter_mut().enumerate()
        {
            if let Some(kept) = tolerance.as_mut().filter(|kept| !kept.holds) {
                kept.remedy = self.remedy(file, &converted, &allowances, index);
                let of = name.as_ref().map(|name| format!(" for {name:?}")).unwrap_or_default();
                let tolerance = kept.max_error;
                report
                    .warnings
                    .push(format!("the tolerance of {tolerance}{of} may no longer hold"));
            }
        }
        Ok(Some((converted, report)))
    }

    fn rescales(&self, file: &JointFile) -> bool {
        !self.scale.is_empty() || (self.integer && file.inputs().input == Input::Float)
    }

    fn convert(&self, file: &JointFile, allowances: &Allowances) -> Result<(JointFile, Converted)> {
        let mut precision = self.precision.unwrap_or(file.precision());
        let (mut joint, mut warnings) = (file.joint().clone(), Vec::new());
        if self.rescales(file) {
            let least = allowances.iter().flatten().map(|each| each.least_scales(precision));
            warnings = self.set_scales(&mut joint, &least.collect::<Result<Vec<_>>>()?)?;
        }
        // Only claims that are true can be carried over.
        joint.try_map(|index, _| prove(&file.outputs()[index]))?;
        joint.check()?;
        let is_too_fine = joint
            .specs()
            .any(|spec| spec.output.scale.is_some() && rounding_bound(spec, precision).is_err());
        if is_too_fine && self.precision.is_none() && precision == Precision::Bits16 {
            precision = Precision::Bits32;
            warnings.push("the model has precision 32, because the score's scale needs it".into());
        }
        let bounds = carry(&mut joint, file, precision)?;
        let tolerances = izip!(joint.specs_mut(), allowances, &bounds)
            .map(|(spec, allowance, &bound)| Some(allowance.as_ref()?.spend(spec, bound)))
            .collect_vec();
        let converted = seal_joint(&joint, precision)?;
        let errors = largest_differences(file, &converted, |_| true)?;
        let Spec { features, input, .. } = &joint.outputs[0].spec;
        let is_integer = *input == Input::Integer;
        let outputs = izip!(file.names(), converted.outputs(), bounds, errors, tolerances).map(
            |(name, output, bound, largest_error, tolerance)| ConvertedOutput {
                name: file.only().is_none().then(|| name.clone()),
                score_exponent: is_integer.then(|| output.model().score_exponent()),
                score_scale: is_integer.then(|| output.score_scale()),
                score_rule: output.score_rule(),
                bound,
                largest_error,
                tolerance,
            },
        );
        let scales = features.iter().filter_map(|each| Some((each.name.clone(), each.scale?)));
        let report = Converted {
            scales: scales.collect(),
            instructions: [file, &converted].map(|it| instructions(it).cortex_m4f.worst),
            outputs: outputs.collect(),
            warnings,
        };
        Ok((converted, report))
    }

    /// The flags of a conversion that keeps the tolerance of one output, where this one `failed`.
    fn remedy(
        &self,
        file: &JointFile,
        failed: &JointFile,
        allowances: &Allowances,
        output: usize,
    ) -> Option<String> {
        let features = &failed.inputs().features;
        let targets = failed.names().iter().zip(failed.joint().specs());
        let own = (features.iter().map(|each| (&each.name, each.scale)))
            .chain(targets.map(|(name, spec)| (name, spec.output.scale)))
            .collect_vec();
        let attempt = |(precision, is_finer): (Option<Precision>, bool)| {
            let bits = precision.or(self.precision).unwrap_or(file.precision());
            let mut least = allowances[output].as_ref()?.least_scales(bits).ok()?;
            // The other outputs' scales stay as they are.
            least.splice(features.len()..features.len(), vec![0.0; output]);
            least.resize(own.len(), 0.0);
            let (mut scale, mut flags) = (Vec::new(), Vec::new());
            for ((name, own), least) in own.iter().zip(least) {
                let Some(own) = *own else { continue };
                let finer = scales::powers_of_ten().find(|&each| each >= least);
                let finer = finer.filter(|_| is_finer && own < least);
                let setting = format!("{name}={}", exact(finer.unwrap_or(own)));
                flags.extend(finer.map(|_| format!("--scale {setting}")));
                scale.push(setting);
            }
            flags.extend(precision.map(|bits| format!("--precision {}", u8::from(bits))));
            let trial = Self { scale, precision: precision.or(self.precision), ..*self };
            let kept =
                trial.convert(file, allowances).ok()?.1.outputs.swap_remove(output).tolerance?;
            kept.holds.then(|| flags.join(" "))
        };
        let wide = Some(Precision::Bits32);
        [(None, true), (wide, false), (wide, true)].into_iter().find_map(attempt)
    }

    /// No feature's default is less than its entry in any list of `least`. Returns the warnings.
    fn set_scales(&self, joint: &mut Joint, least: &[Vec<f64>]) -> Result<Vec<String>> {
        let was_float = joint.outputs[0].spec.input == Input::Float;
        joint.specs_mut().for_each(take_integers);
        self.set_given_scales(joint)?;
        let (inputs, mut warnings) = (joint.inputs(), Vec::new());
        for index in inputs.features.iter().positions(|each| each.categories.is_none()) {
            let least = least.iter().map(|each| each[index]).fold(0.0, f64::max);
            let scale = scales::choose(&inputs, index, least)?;
            for spec in joint.specs_mut() {
                warnings.extend(scales::serve(spec, index, scale)?);
                if was_float {
                    warnings.extend(codes::serve_rounded(spec, index));
                }
            }
        }
        Ok(warnings.into_iter().unique().collect())
    }

    fn set_given_scales(&self, joint: &mut Joint) -> Result<()> {
        let first = &joint.outputs[0].spec;
        let targets = match joint.kind {
            OutputKind::Targets => joint.names(),
            _ => vec![first.output_name().to_owned()],
        };
        let features = first.features.iter().map(|each| each.name.clone()).collect_vec();
        let names = features.iter().chain(&targets).cloned().chain([SCORE.into()]);
        let (names, mut given) = (names.unique().collect_vec(), HashSet::new());
        for setting in &self.scale {
            let (name, scale) = setting
                .rsplit_once('=')
                .and_then(|(name, scale)| Some((name.trim(), scale.trim().parse::<f64>().ok()?)))
                .ok_or_else(|| invalid!("write a scale as FEATURE=NUMBER, not {setting:?}"))?;
            let found = find_name(&names, name, "feature or target")?;
            let feature = Some(found).filter(|&index| index < features.len());
            let target = targets.iter().position(|each| *each == names[found]);
            for (output, spec) in joint.specs_mut().enumerate() {
                let slot = match feature {
                    Some(index) => &mut spec.features[index].scale,
                    None if target.is_none_or(|target| target == output) => &mut spec.output.scale,
                    None => continue,
                };
                ensure!(given.insert((output, feature)), "{name:?} is given two scales");
                *slot = Some(scale);
            }
        }
        Ok(())
    }
}

/// Makes a model take integers, before it is given its scales.
fn take_integers(spec: &mut Spec) {
    if spec.input == Input::Float {
        codes::restore_limits(spec);
        // The float nearest to 0.1 stands for 0.1, which a decimal scale then hits exactly.
        let knots = spec.calibrators.iter_mut().flat_map(|each| &mut each.inputs);
        let specials = spec.features.iter_mut().flat_map(|each| &mut each.special);
        knots.chain(specials).for_each(|key| *key = shortest(*key));
    } else {
        // Its rows are settled, so a feature without a scale keeps the scale 1.
        let numeric = spec.features.iter_mut().filter(|each| each.categories.is_none());
        numeric.for_each(|each| _ = each.scale.get_or_insert(1.0));
    }
    spec.input = Input::Integer;
}

/// Carries the claims of `file` over to `joint`. Returns how far each score can lie from the file's.
fn carry(joint: &mut Joint, file: &JointFile, precision: Precision) -> Result<Vec<f64>> {
    let carried = enforce::carry_joint(joint, file, precision)?;
    // Each file rounds as it blends, in its own way.
    let new = rounding_bounds(joint, precision)?;
    let old = rounding_bounds(file.joint(), file.precision())?;
    let own = izip!(carried, new, old).map(|(carried, new, old)| carried + new.score + old.score);
    Ok(joint.kind.score_bounds(own.collect()))
}

/// For each output, how far apart two models score those of the first one's probe rows that
/// `counts` accepts.
pub(super) fn largest_differences(
    first: &JointFile,
    second: &JointFile,
    counts: impl Fn(&[f64]) -> bool,
) -> Result<Vec<f64>> {
    let spec = first.inputs();
    let probes = probes::rows(spec, (PROBE_VALUES / spec.features.len()).min(10_000), 0);
    let rows = (0..probes.len()).map(|row| probes.real_row(row, spec));
    let mut reals = rows.filter(|row| counts(row)).concat();
    for (value, feature) in reals.iter_mut().zip(second.inputs().features.iter().cycle()) {
        *value = feature.widen(*value);
        // A code such as 1.5 means missing, and must not be rounded to a category.
        let is_no_code = feature.categories.is_some() && value.fract() != 0.0;
        if is_no_code || !scales::holds(feature, *value) {
            *value = f64::NAN;
        }
    }
    let scores =
        |file: &JointFile| score::output_scores(file, &Rows::from_real(file.inputs(), &reals));
    let mut largest = vec![0.0; first.outputs().len()];
    for (output, first, second) in
        izip!((0..largest.len()).cycle(), scores(first)?, scores(second)?)
    {
        largest[output] = f64::max(largest[output], (first - second).abs());
    }
    Ok(largest)
}

impl fmt::Display for Converted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.outputs.iter().any(|output| output.score_rule.is_some()) {
            writeln!(f, "A row holds each number times its scale, rounded:")?;
            for (name, scale) in &self.scales {
                writeln!(f, "  {} x {scale}", name.escape_debug())?;
            }
        }
        let [before, after] = self.instructions;
        writeln!(
            f,
            "As exported C on a Cortex-M4F, the worst row goes from {before} to {after} instructions."
        )?;
        self.outputs.iter().try_for_each(|output| match &output.name {
            Some(name) => {
                writeln!(f, "For {name:?}:")?;
                output.to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))
            }
            None => output.fmt(f),
        })
    }
}

impl fmt::Display for ConvertedOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bound, error) = (brief_limit(self.bound), brief_limit(self.largest_error));
        if let Some(rule) = &self.score_rule {
            writeln!(f, "The score is {rule}.")?;
            writeln!(f, "Where inputs need no rounding, scores move by at most {bound}.")?;
            writeln!(f, "With inputs rounded, they moved by up to {error} on probe rows.")?;
        } else {
            writeln!(f, "Scores move by at most {bound}, and by {error} on probe rows.")?;
        }
        self.tolerance.iter().try_for_each(|kept| kept.fmt(f))
    }
}
