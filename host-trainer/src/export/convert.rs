//! Rebuilds a model for integer input or at another precision, and says what that cost.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::probes;
use crate::data::Rows;
use crate::error::{ensure, invalid};
use crate::file::{ModelFile, rounding_bound};
use crate::model::{Input, Precision, Spec, feature_index};
use crate::seal::seal;
use crate::wording::{brief_limit, shortest};
use crate::{Result, score};

/// The values, over all rows, on which two models are compared.
const PROBE_VALUES: usize = 200_000;
/// A default scale gives a feature's range this many steps, as a 12-bit converter would.
const STEPS_IN_RANGE: f64 = 4096.0;
/// It also gives this many to the narrowest segment between two knots.
const STEPS_IN_SEGMENT: f64 = 16.0;

/// How to change a model before it is written.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Conversion {
    /// Take 32-bit integers and return fixed point, so that scoring needs no floating point
    #[arg(long)]
    pub integer: bool,
    /// A row holds this feature times this number; implies --integer [default: 1 if the feature's
    /// knots are whole numbers, or else a power of ten]
    #[arg(long, value_name = "FEATURE=SCALE", value_delimiter = ',')]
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
    /// The power of two that one unit of an integer model's result is worth.
    pub score_exponent: Option<i32>,
    /// The most that a score can move, for a row that the new model takes exactly.
    pub bound: f64,
    /// The most that a score moved on probe rows, whose inputs are rounded to integers if need be.
    pub largest_error: f64,
}

impl Conversion {
    /// The changed model, or `None` if no change was asked for.
    pub fn apply(&self, file: &ModelFile) -> Result<Option<(ModelFile, Converted)>> {
        let precision = self.precision.unwrap_or(file.precision());
        let mut spec = file.spec().clone();
        if !self.scale.is_empty() || (self.integer && spec.input == Input::Float) {
            self.set_scales(&mut spec)?;
        } else if precision == file.precision() {
            return Ok(None);
        }
        let converted = seal(&spec, precision)?;
        let scales = spec.features.iter().filter_map(|each| Some((each.name.clone(), each.scale?)));
        let report = Converted {
            scales: scales.collect(),
            score_exponent: (spec.input == Input::Integer)
                .then(|| converted.model().score_exponent()),
            // Each file rounds as it blends, in its own way.
            bound: rounding_bound(&spec, precision)?.score
                + rounding_bound(file.spec(), file.precision())?.score,
            largest_error: largest_difference(file, &converted, |_| true)?,
        };
        Ok(Some((converted, report)))
    }

    fn set_scales(&self, spec: &mut Spec) -> Result<()> {
        if spec.input == Input::Float {
            // The float nearest to 0.1 stands for 0.1, which a decimal scale then hits exactly.
            let knots = spec.calibrators.iter_mut().flat_map(|each| &mut each.inputs);
            let specials = spec.features.iter_mut().flat_map(|each| &mut each.special);
            knots.chain(specials).for_each(|key| *key = shortest(*key as f32));
        }
        let mut given = vec![None; spec.features.len()];
        for setting in &self.scale {
            let (name, scale) = setting
                .rsplit_once('=')
                .and_then(|(name, scale)| Some((name.trim(), scale.trim().parse::<f64>().ok()?)))
                .ok_or_else(|| invalid!("write a scale as FEATURE=NUMBER, not {setting:?}"))?;
            let index = feature_index(&spec.features, name)?;
            ensure!(given[index].replace(scale).is_none(), "{name:?} is given two scales");
            spec.features[index].scale = Some(scale);
        }
        spec.input = Input::Integer;
        let curves = spec.calibrators.iter().map(|each| (each.feature, &each.inputs[..]));
        let curves = curves.into_group_map();
        for (index, feature) in spec.features.iter_mut().enumerate() {
            if feature.categories.is_none() {
                let curves = curves.get(&index).map_or(&[][..], Vec::as_slice);
                let scale =
                    *feature.scale.get_or_insert_with(|| default_scale(curves, &feature.special));
                if let Some(special) = feature.special.iter().find(|&&each| !is_whole(each * scale))
                {
                    let name = &feature.name;
                    return Err(invalid!(
                        "{name:?}: its special value {special} times the scale {scale} is not a \
                         whole number, so it would take in other values; choose another scale"
                    ));
                }
            }
        }
        Ok(())
    }
}

/// How far apart two models score those of the first one's probe rows that `counts` accepts.
pub(super) fn largest_difference(
    first: &ModelFile,
    second: &ModelFile,
    counts: impl Fn(&[f64]) -> bool,
) -> Result<f64> {
    let spec = first.spec();
    let probes = probes::rows(spec, (PROBE_VALUES / spec.features.len()).min(10_000), 0);
    let rows = (0..probes.len()).map(|row| probes.real_row(row, spec));
    let mut reals = rows.filter(|row| counts(row)).concat();
    for (value, feature) in reals.iter_mut().zip(spec.features.iter().cycle()) {
        // A code such as 1.5 means missing, and must not be rounded to a category.
        if feature.categories.is_some() && value.fract() != 0.0 {
            *value = f64::NAN;
        }
    }
    let scores = |file: &ModelFile| score::scores(file, &Rows::from_real(file.spec(), &reals));
    let pairs = scores(first)?.into_iter().zip(scores(second)?);
    Ok(pairs.map(|(first, second)| (first - second).abs()).fold(0.0, f64::max))
}

/// 1 for counts; otherwise the least power of ten that resolves the curves and fits in 32 bits.
fn default_scale(curves: &[&[f64]], specials: &[f64]) -> f64 {
    let knots = curves.iter().copied().flatten().copied();
    let keys = knots.clone().chain(specials.iter().copied());
    let largest = keys.clone().fold(0.0, |largest: f64, key| largest.max(key.abs()));
    let fits = |scale: &f64| largest * scale <= i32::MAX.into();
    if keys.clone().all(|key| key.fract() == 0.0) && fits(&1.0) {
        return 1.0;
    }
    let range = knots.minmax().into_option().map_or(0.0, |(least, most)| most - least);
    let segments = curves.iter().flat_map(|knots| knots.windows(2).map(|two| two[1] - two[0]));
    let narrowest = segments.fold(range, f64::min);
    let resolves = |scale: &f64| {
        range * scale >= STEPS_IN_RANGE
            && narrowest * scale >= STEPS_IN_SEGMENT
            && specials.iter().all(|special| is_whole(special * scale))
    };
    let powers = (-40..=50).filter_map(|power| format!("1e{power}").parse().ok());
    powers.take_while(fits).find_or_last(resolves).unwrap_or(1.0)
}

fn is_whole(value: f64) -> bool {
    (value - value.round()).abs() <= 1e-7 * value.abs()
}

impl fmt::Display for Converted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bound, error) = (brief_limit(self.bound), brief_limit(self.largest_error));
        let Some(exponent) = self.score_exponent else {
            return writeln!(f, "Scores move by at most {bound}, and by {error} on probe rows.");
        };
        writeln!(f, "A row holds each number times its scale, rounded:")?;
        for (name, scale) in &self.scales {
            writeln!(f, "  {} x {scale}", name.escape_debug())?;
        }
        writeln!(f, "The score is the result x 2^{exponent}.")?;
        writeln!(f, "Where inputs need no rounding, scores move by at most {bound}.")?;
        writeln!(f, "With inputs rounded, they moved by up to {error} on probe rows.")
    }
}
