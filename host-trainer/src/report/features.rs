//! The parts of the page about single features and pairs.

use itertools::Itertools;
use minijinja::{Value, context};
use rayon::prelude::*;

use super::chart::shorten;
use super::class_plot::Classes;
use super::dependence::{Dependence, Interaction};
use super::feature_plot::{self, Profile};
use super::heat_map::{self, Side};
use super::spread::Spread;
use super::subject::Subject;
use crate::data::Rows;
use crate::error::ensure;
use crate::explain::{Background, Explainer, sample};
use crate::file::ModelFile;
use crate::model::{Constraint, Interval, Link, OutputKind, Spec, feature_index};
use crate::train::Progress;
use crate::verify::Sensitivity;
use crate::wording::{brief, brief_limit};
use crate::{Error, Result};

/// Enough for a smooth histogram.
const DISTRIBUTION_ROWS: usize = 50_000;
/// The table entries that scoring the sample at every point of every plot may read.
const EFFORT: u64 = 1 << 33;
const STRONGEST_PAIRS: usize = 4;
/// A shape of more classes than this is tagged with their number.
const CLASSES_TAGGED: usize = 2;

/// A model, with the rows that it is studied on.
pub(super) struct Study<'a> {
    dependence: Dependence<'a>,
    columns: Vec<Vec<f64>>,
    pub spreads: Vec<Spread>,
    is_read: Vec<bool>,
    progress: &'a dyn Progress,
}

impl<'a> Study<'a> {
    pub fn new(subject: Subject<'a>, rows: &Rows, progress: &'a dyn Progress) -> Self {
        let (spec, is_read) = (subject.inputs(), subject.inputs().is_read());
        // A class's probability takes the raw scores of all.
        let is_joint = subject.file.kind() == OutputKind::Classes;
        let scored = if is_joint { subject.file.outputs() } else { subject.models() };
        let per_row: usize = scored.iter().map(|file| entries_read(file.spec())).sum();
        let plots = is_read.iter().filter(|&&is_read| is_read).count();
        let points = plots * feature_plot::MOST_POINTS + STRONGEST_PAIRS * heat_map::MOST_CELLS;
        let count = (EFFORT / per_row as u64 / points as u64).clamp(64, 1000);
        let dependence = Dependence { subject, sample: sample(rows, count as usize) };
        let shown = sample(rows, DISTRIBUTION_ROWS);
        let column = |(index, feature)| shown.real_column(index, feature).collect();
        let columns: Vec<Vec<f64>> = spec.features.iter().enumerate().map(column).collect();
        let spread = |(feature, values): (_, &Vec<f64>)| Spread::new(feature, values);
        let spreads = spec.features.par_iter().zip(&columns).map(spread).collect();
        Self { dependence, columns, spreads, is_read, progress }
    }

    /// Says that step `index` of `count` is starting, unless the caller wants to stop.
    fn step(&self, stage: &str, index: usize, count: usize) -> Result<()> {
        self.progress.update(stage, index as f64 / count as f64);
        if self.progress.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub fn sample_rows(&self) -> usize {
        self.dependence.sample.len()
    }

    fn name(&self, feature: usize) -> &str {
        &self.dependence.subject.inputs().features[feature].name
    }

    /// The features that no term reads.
    pub fn unused(&self) -> Vec<&str> {
        self.is_read
            .iter()
            .positions(|is_read| !is_read)
            .map(|feature| self.name(feature))
            .collect()
    }

    /// Each feature's mean absolute Shapley value, with the sample as its own background. What a
    /// feature adds to all classes alike moves no probability, and so does not count.
    fn importances(&self) -> Result<Vec<f64>> {
        let Dependence { subject, sample } = &self.dependence;
        let explain = |file: &ModelFile| -> Result<_> {
            let background = Background::choose(file.spec(), Some(sample), sample, None)?;
            Ok(Explainer::new(file, &background.rows)?.explain(sample)?.contributions)
        };
        let outputs: Vec<Vec<f64>> = subject.models().iter().map(explain).try_collect()?;
        let count = outputs.len() as f64;
        let size = |place: usize| {
            let values = outputs.iter().map(|contributions| contributions[place]);
            let common = if count > 1.0 { values.clone().sum::<f64>() / count } else { 0.0 };
            values.map(|value| (value - common).abs()).sum::<f64>() / count
        };
        let total =
            |feature| (0..sample.len()).map(|row| size(row * sample.width + feature)).sum::<f64>();
        Ok((0..sample.width).map(|feature| total(feature) / sample.len() as f64).collect())
    }

    /// The features that the model reads, the most important first.
    pub fn features(&self, sensitivities: &[Sensitivity]) -> Result<Vec<Value>> {
        let Dependence { subject, sample } = &self.dependence;
        self.step("importance", 0, 1)?;
        let importances = self.importances()?;
        let read = self.is_read.iter().positions(|&is_read| is_read);
        let ranked =
            read.sorted_by(|&a, &b| importances[b].total_cmp(&importances[a])).collect_vec();
        let profile = |(place, &feature): (usize, &usize)| {
            self.step("features", place, ranked.len())?;
            Profile::new(&self.dependence, feature, &self.spreads[feature])
        };
        let profiles: Vec<Profile> = ranked.iter().enumerate().map(profile).try_collect()?;

        let (mean, classes) = (subject.means(sample)?[0], Classes::of(*subject));
        let least_span = profiles.iter().map(|each| each.range().width()).fold(0.0, f64::max) / 4.0;
        let greatest = importances.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let possible = match subject.models()[0].spec().output.link {
            Link::Identity => Interval { low: f64::MIN, high: f64::MAX },
            Link::Logistic => Interval { low: 0.0, high: 1.0 },
            Link::Exponential => Interval { low: 0.0, high: f64::MAX },
        };
        let entry = |(&index, profile): (&usize, &Profile)| {
            let limits = &sensitivities[index];
            let (chart, key) = match &classes {
                Some(classes) => classes.draw(profile),
                None => (profile.draw(mean, least_span, possible), Vec::new()),
            };
            context! {
                index,
                name => self.name(index),
                tags => self.tags(index),
                importance => brief(importances[index]),
                bar => format!("{:.1}", 100.0 * importances[index] / greatest),
                raw_per_unit => limits.raw_per_unit.map(brief_limit),
                score_per_unit => limits.score_per_unit.map(brief_limit),
                chart,
                key,
                caveat => profile.caveat(),
            }
        };
        Ok(ranked.iter().zip(&profiles).map(entry).collect())
    }

    /// The shapes that the feature's own plot should show.
    fn tags(&self, feature: usize) -> Vec<String> {
        let subject = self.dependence.subject;
        let own = |output: usize| shapes(subject.file.outputs()[output].spec(), feature);
        if subject.file.kind() != OutputKind::Classes {
            return subject.outputs().flat_map(own).collect();
        }
        let all =
            subject.outputs().flat_map(|class| own(class).into_iter().map(move |it| (it, class)));
        let tag = |(shape, classes): (String, Vec<usize>)| {
            let owners = match classes.len() {
                ..=CLASSES_TAGGED => classes
                    .iter()
                    .map(|&class| shorten(&subject.file.names()[class], 16))
                    .join(", "),
                count => format!("{count} classes"),
            };
            format!("raw score of {owners}: {shape}")
        };
        all.into_group_map().into_iter().sorted().map(tag).collect()
    }

    /// Heat maps of the `chosen` pairs, or else of the strongest.
    pub fn pairs(&self, chosen: &[[String; 2]]) -> Result<Vec<Value>> {
        let features = &self.dependence.subject.inputs().features;
        self.step("pairs", 0, 1)?;
        let strengths = self.dependence.interactions();
        let mut pairs = Vec::new();
        for [a, b] in chosen {
            let pair = [feature_index(features, a)?, feature_index(features, b)?];
            ensure!(pair[0] != pair[1], "a pair needs two features, but has `{a}` twice");
            let found = strengths.iter().find(|each| pair.iter().all(|at| each.pair.contains(at)));
            let none = Interaction {
                pair,
                strength: 0.0,
                output: self.dependence.subject.outputs().start,
            };
            pairs.push(Interaction { pair, ..found.copied().unwrap_or(none) });
        }
        if chosen.is_empty() {
            pairs.extend(strengths.iter().take(STRONGEST_PAIRS).filter(|each| each.strength > 0.0));
        }
        let side = |feature: usize| Side {
            feature,
            name: self.name(feature),
            spread: &self.spreads[feature],
            values: &self.columns[feature],
        };
        let entry = |(place, &Interaction { pair, strength, output }): (usize, &Interaction)| {
            self.step("pairs", place, pairs.len())?;
            let dependence = self.dependence.of(output);
            Ok(context! {
                score => dependence.subject.class_score(),
                title => pair.map(|feature| self.name(feature)).join(" and "),
                strength => brief(strength),
                chart => heat_map::draw(&dependence, pair.map(side))?,
            })
        };
        pairs.iter().enumerate().map(entry).collect()
    }
}

/// About how many table entries one row reads.
fn entries_read(spec: &Spec) -> usize {
    let corners = spec.lattices.iter().map(|lattice| 1 << lattice.sizes.len().min(12));
    1 + spec.calibrators.len() + corners.sum::<usize>()
}

/// The claims of one output on one feature, in a word or two each.
fn shapes(spec: &Spec, feature: usize) -> Vec<String> {
    let shapes = spec.claims_on(feature).filter_map(|each| match each {
        Constraint::CategoryOrder { .. } => Some("ordered"),
        Constraint::Peak { .. } => Some("one peak"),
        Constraint::Valley { .. } => Some("one valley"),
        Constraint::Convex { .. } => Some("convex"),
        Constraint::Concave { .. } => Some("concave"),
        _ => None,
    });
    let direction = spec.features[feature].monotonic.map(|direction| direction.to_string());
    direction.into_iter().chain(shapes.unique().map(String::from)).collect()
}
