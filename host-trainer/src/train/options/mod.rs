//! The one set of training options: command-line flags, TOML keys and Python's keywords alike.

mod check;
mod config;
mod outputs;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::{Either, Itertools};
use serde::{Deserialize, Serialize};

use super::clock::is_clock;
use crate::Result;
use crate::data::{Column, ReadOptions, Table, Values};
use crate::error::invalid;
use crate::model::{
    Constraint, Interpolation, LEVEL_FEATURE, Loss, LossKind, MaxError, Precision, Spec,
};
use crate::task::Weighting;
use crate::wording::find_name;
use values::one_or_more;
pub use values::{
    AllowedError, Knots, Monotonic, Names, Range, Sharing, SmoothingLevel, Special, Strength,
    Structure,
};

const SHAPE: &str = "Structure";
const FIT: &str = "Fitting";
const PENALTIES: &str = "Regularisers (each a number for l2, or l1=A,l2=B)";
const START: &str = "Starting from a model";

/// How to train. Only `target` is needed; what is unset is chosen from the data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The column to predict; repeat it for several outputs
    #[arg(long, value_name = "COLUMN")]
    #[serde(deserialize_with = "one_or_more")]
    pub target: Vec<String>,
    /// The label whose probability is the score [default: yes, true or the greater number]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// Columns in which the score never falls; F:A is for the target or class A alone
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub increasing: Vec<String>,
    /// Columns in which the score never rises
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub decreasing: Vec<String>,
    /// Columns whose numbers are labels; a target's are then classes
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub categorical: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// A number that stands outside a feature's order, such as an error code
    #[arg(long, value_name = "FEATURE=VALUE", value_delimiter = ',')]
    pub special: Vec<Special>,
    /// Cover this range of a feature, by carrying the slope on beyond the data
    #[arg(long, value_name = "FEATURE=LOW:HIGH", value_delimiter = ',')]
    pub range: Vec<Range>,
    /// Columns to take as they are: never a clock, with no error codes, and no floor at zero
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub as_is: Vec<String>,
    /// The column of row weights [default: with --start, that model's own]
    #[arg(long, value_name = "COLUMN")]
    pub weight: Option<String>,
    /// The column that names each row's unit, run or query; a group is held out as a whole
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
    /// What the score estimates [default: logistic for two labels, softmax for more, else squared]
    #[arg(long)]
    pub loss: Option<LossKind>,
    /// The levels of the quantile loss; several add an increasing input `quantile` [default: 0.5]
    #[arg(long, value_name = "P,Q", value_delimiter = ',')]
    pub quantiles: Vec<f64>,
    /// The error at which the Huber loss turns linear [default: from the noise]
    #[arg(long, value_name = "ERROR")]
    pub huber_delta: Option<f64>,
    /// Find the smallest model within this error on every row; E% is a share of the row's target
    #[arg(long, value_name = "[TARGET=]E|E%")]
    #[serde(deserialize_with = "one_or_more")]
    pub max_error: Vec<AllowedError>,
    /// The greatest size of the stripped file
    #[arg(long, value_name = "N")]
    pub max_bytes: Option<usize>,
    /// The most instructions for any row, in the C export on a Cortex-M4F at gcc -O2
    #[arg(long, value_name = "N")]
    pub max_instructions: Option<usize>,
    /// The width of table entries [default: 16, unless that costs accuracy]
    #[arg(long)]
    pub precision: Option<Precision>,
    /// Store the typical values as the row that reasons are measured against
    #[arg(long)]
    pub reference: bool,
    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Threads to use; the model does not depend on it [default: one per core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,

    /// How the lattices and their features are chosen [default: auto]
    #[arg(long, help_heading = SHAPE)]
    pub structure: Option<Structure>,
    /// The number of lattices
    #[arg(long, value_name = "L", help_heading = SHAPE)]
    pub lattices: Option<usize>,
    /// The features in each lattice
    #[arg(long, value_name = "S", help_heading = SHAPE)]
    pub axes: Option<usize>,
    /// The features of one lattice; repeat it to spell out the structure
    #[arg(long, value_name = "A,B", help_heading = SHAPE)]
    pub lattice: Vec<Names>,
    /// The vertices along each axis [default: 2]
    #[arg(long, value_name = "N", help_heading = SHAPE)]
    pub axis_size: Option<usize>,
    /// The most knots of a numeric feature
    #[arg(long, value_name = "K", help_heading = SHAPE)]
    pub knots: Option<usize>,
    /// One calibrator for each lattice axis, or one for each feature [default: separate]
    #[arg(long, help_heading = SHAPE)]
    pub calibrators: Option<Sharing>,
    /// How a lattice blends its vertices [default: multilinear]
    #[arg(long, help_heading = SHAPE)]
    pub interpolation: Option<Interpolation>,
    /// Pass the raw score through a rising curve of so many knots
    #[arg(long, value_name = "K", help_heading = SHAPE)]
    pub output_knots: Option<usize>,
    /// For rtl: keep the best of so many draws on held-out rows [default: 1]
    #[arg(long, value_name = "N", help_heading = SHAPE)]
    pub draws: Option<usize>,

    /// The built-in penalties and noise [default: chosen on held-out rows]
    #[arg(long, help_heading = FIT)]
    pub smoothing: Option<SmoothingLevel>,
    /// Passes over the rows in each fit [default: from the number of rows]
    #[arg(long, value_name = "N", help_heading = FIT)]
    pub epochs: Option<usize>,
    /// Rows per step, rounded up to a multiple of 128 [default: from the number of rows]
    #[arg(long, value_name = "N", help_heading = FIT)]
    pub batch: Option<usize>,
    /// The first step size of Adam [default: 0.02]
    #[arg(long, value_name = "STEP", help_heading = FIT)]
    pub rate: Option<f64>,

    /// On the first differences of each calibrator
    #[arg(long, value_name = "STRENGTH", help_heading = PENALTIES)]
    pub laplacian: Option<Strength>,
    /// On the second differences of each calibrator
    #[arg(long, value_name = "STRENGTH", help_heading = PENALTIES)]
    pub hessian: Option<Strength>,
    /// On the third differences of each calibrator
    #[arg(long, value_name = "STRENGTH", help_heading = PENALTIES)]
    pub wrinkle: Option<Strength>,
    /// On the difference along each edge of a lattice
    #[arg(long, value_name = "STRENGTH", help_heading = PENALTIES)]
    pub lattice_laplacian: Option<Strength>,
    /// On the twist of each face of a lattice
    #[arg(long, value_name = "STRENGTH", help_heading = PENALTIES)]
    pub torsion: Option<Strength>,

    /// Refit this model or look-up table (.csv), keeping its features, knots and structure
    #[arg(long, value_name = "MODEL", help_heading = START)]
    pub start: Option<PathBuf>,
    /// Also keep the calibrators that its lattices read, so that refits merge with no growth
    #[arg(long, help_heading = START)]
    pub keep_calibrators: bool,
    /// Move the whole model by a gain, an offset and a gentle bow, also where no row lies
    #[arg(long, help_heading = START)]
    pub calibrate: bool,
    /// The most that any cell of a table, or any score, may change
    #[arg(long, value_name = "E", help_heading = START)]
    pub max_change: Option<f64>,
    /// How firmly values are held at their start [default: chosen from the rows]
    #[arg(long, value_name = "STRENGTH", help_heading = START)]
    pub pull: Option<f64>,
    /// Count the rows equally, though it was trained with weights
    #[arg(long, conflicts_with = "weight", help_heading = START)]
    pub no_weight: bool,

    /// Shape constraints beyond the features' directions.
    #[arg(skip)]
    pub constraints: Vec<Constraint>,
    /// Settings for single features, by name.
    #[arg(skip)]
    pub features: BTreeMap<String, FeatureOptions>,
}

/// Settings for one feature, which override those of [`Options`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FeatureOptions {
    /// The way that the score may move as this feature rises.
    pub monotonic: Monotonic,
    /// Whether its numbers are labels.
    pub categorical: bool,
    /// Whether it is left out.
    pub ignore: bool,
    /// Numbers that stand outside its order.
    pub special: Vec<f64>,
    /// The most knots, or the knots themselves.
    pub knots: Option<Knots>,
    /// The vertices along its axes.
    pub axis_size: Option<usize>,
    /// See [`Options::laplacian`].
    pub laplacian: Option<Strength>,
    /// See [`Options::hessian`].
    pub hessian: Option<Strength>,
    /// See [`Options::wrinkle`].
    pub wrinkle: Option<Strength>,
    /// See [`Options::lattice_laplacian`].
    pub lattice_laplacian: Option<Strength>,
    /// See [`Options::torsion`]. A pair of axes takes the geometric mean of its two strengths.
    pub torsion: Option<Strength>,
}

impl Options {
    /// Runs some work on the number of threads that these options ask for.
    pub fn with_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build();
        pool.map_err(|cause| invalid!("cannot start threads: {cause}"))?.install(work)
    }

    /// The tolerance, once these are the options of one target.
    pub(super) fn tolerance(&self) -> Option<MaxError> {
        self.max_error.last().map(|each| each.limit)
    }

    /// Whether the user has said that a column is just what it seems.
    pub(super) fn takes_as_is(&self, column: &str) -> bool {
        self.as_is.iter().any(|name| find_name(&[column], name, "column").is_ok())
    }

    /// How to read validation rows like this training table. They need no weights or groups.
    pub fn validation_read_options(&self, table: &Table, start: Option<&Spec>) -> ReadOptions {
        let optional = self.weight.as_deref().or(self.weighting(start).inherited());
        let mut optional = Vec::from_iter(optional.map(String::from));
        let group = self.ranking_group(start);
        if start.is_some() {
            let own = Self {
                target: self.target.clone(),
                loss: self.loss_from(start),
                group,
                ..Self::default()
            };
            let mut read = own.read_options_from(start);
            read.optional.extend(optional);
            return read;
        }
        let spare = self.weight.iter().chain(self.group.as_ref().filter(|_| group.is_none()));
        let spare = spare.filter_map(|name| table.position(name).ok()).collect_vec();
        let needed = table.columns.iter().enumerate().filter(|entry| !spare.contains(&entry.0));
        // A clock that is a feature after all is asked for with the other features.
        let (clocks, needed): (Vec<_>, Vec<_>) =
            needed.map(|entry| entry.1).partition(|column| is_clock(column));
        optional.extend(clocks.into_iter().map(|column| column.name.clone()));
        let (categorical, required) =
            needed.into_iter().partition_map(|Column { name, values }| match values {
                Values::Labels { .. } => Either::Left(name.clone()),
                Values::Numbers(_) => Either::Right(name.clone()),
            });
        ReadOptions { categorical, required, optional, ..ReadOptions::default() }
    }

    /// How to read a table for these options.
    pub fn read_options(&self) -> ReadOptions {
        let with = |listed: &[String], has: fn(&FeatureOptions) -> bool| {
            let named = self.features.iter().filter(|(_, settings)| has(settings));
            listed.iter().chain(named.map(|(name, _)| name)).cloned().collect::<Vec<_>>()
        };
        // Only the header can tell whether `F:A` is a column, or a feature and an output.
        let (aimed, directed): (Vec<_>, Vec<_>) = self
            .increasing
            .iter()
            .chain(&self.decreasing)
            .cloned()
            .partition(|it| it.contains(':'));
        let features =
            aimed.iter().flat_map(|it| it.match_indices(':').map(|(at, _)| it[..at].trim()));
        let optional = features.map(String::from).chain(aimed.clone()).collect();
        let mut required = with(&directed, |settings| !settings.ignore);
        required.extend(self.as_is.iter().cloned());
        required.extend([&self.weight, &self.group].into_iter().flatten().cloned());
        required.extend(self.special.iter().map(|special| special.feature.clone()));
        required.extend(self.range.iter().map(|range| range.feature.clone()));
        required.extend(self.lattice.iter().flat_map(|names| names.0.iter().cloned()));
        required.extend(self.constraints.iter().flat_map(Constraint::features).map(String::from));
        if self.quantiles.len() > 1 {
            required.retain(|name| name != LEVEL_FEATURE);
        }
        let mut categorical = with(&self.categorical, |settings| settings.categorical);
        // As numbers, long IDs would merge.
        categorical.extend(self.group.clone());
        // An order is one of labels, even if these are true and false.
        categorical.extend(self.constraints.iter().filter_map(|claim| match claim {
            Constraint::CategoryOrder { feature, .. } => Some(feature.clone()),
            _ => None,
        }));
        ReadOptions {
            categorical,
            ignore: with(&self.ignore, |settings| settings.ignore),
            required,
            optional,
            target: self.target.clone(),
        }
    }

    /// The same, with the columns that a starting model brings along.
    pub fn read_options_from(&self, start: Option<&Spec>) -> ReadOptions {
        let mut read = self.read_options();
        let Some(start) = start else { return read };
        if start.columns().len() < start.features.len() {
            read.required.retain(|name| name != LEVEL_FEATURE);
        }
        read.expect(start);
        if read.target.is_empty() {
            read.target.extend(start.task().map(|task| task.target));
        }
        read.categorical.extend(self.ranking_group(Some(start)));
        self.weighting(Some(start)).add_to(&mut read);
        read
    }

    pub(super) fn weighting<'a>(&'a self, start: Option<&'a Spec>) -> Weighting<'a> {
        Weighting { column: self.weight.as_deref(), is_off: self.no_weight, model: start }
    }

    /// The loss that these options name or imply, or else that of the starting model.
    pub(super) fn loss_from(&self, start: Option<&Spec>) -> Option<LossKind> {
        let implied = [
            (!self.quantiles.is_empty(), LossKind::Quantile),
            (self.huber_delta.is_some(), LossKind::Huber),
            (self.positive.is_some(), LossKind::Logistic),
            (!self.max_error.is_empty(), LossKind::Squared),
        ];
        let own = |spec: &Spec| spec.task().map_or(Loss::for_link(spec.output.link), |it| it.loss);
        (self.loss.or(implied.iter().find(|entry| entry.0).map(|entry| entry.1)))
            .or(start.map(|spec| own(spec).kind()))
    }

    /// The column of groups, if the loss is the ranking loss.
    pub(super) fn ranking_group(&self, start: Option<&Spec>) -> Option<String> {
        let group = self.group.clone().or_else(|| start?.task()?.group);
        group.filter(|_| self.loss_from(start) == Some(LossKind::Ranking))
    }
}
