//! One run of training, from a table to a file and its summary.

use super::dataset::{Dataset, Sample};
use super::engine::{self, Grid};

use super::loss::{Label, Loss, Objective};
use super::options::FeatureOptions;
use super::outcomes::{Outcomes, Task};
use super::problem::{self, Problem};
use super::random::Random;
use super::structure::Blueprint;
use super::summary::{self, CrossValidation, Refinement, Size, Summary};
use super::{Fitted, Options, Progress, Trained, advice, plan, refine, schema, stream};
use crate::constraint::Constraint;
use crate::data::{Rows, Table};
use crate::error::ensure;
use crate::evaluate::Metrics;
use crate::file::ModelFile;
use crate::grid_table::ARRANGEMENT_NOTE;
use crate::spec::{Precision, Spec};
use crate::{Result, score};

/// Every choice is made on a sample of at most so many examples, and so many cells.
const SAMPLE_EXAMPLES: usize = 1 << 16;
const SAMPLE_CELLS: usize = 1 << 23;
/// Of a table larger than the sample, one row in so many is kept for validation, up to a limit.
const VALIDATION_STRIDE: usize = 25;
const VALIDATION_ROWS: usize = 1 << 14;
/// The rise in the loss past which rounding to 16 bits is said to cost accuracy.
const ROUNDING_TOLERANCE: f64 = 0.01;

pub struct Job<'a> {
    options: &'a Options,
    progress: &'a dyn Progress,
    task: Task,
    /// The starting model, or a new one's features and constraints.
    model: Spec,
    start: Option<&'a ModelFile>,
    settings: Vec<FeatureOptions>,
    dataset: Dataset<'a>,
    given_validation: Option<Dataset<'a>>,
    /// The rows to fit, in random order.
    rows: Vec<u32>,
    /// Those on which the choices are made.
    sampled: Vec<u32>,
    /// The weight of a sampled negative and positive row, where a class was favoured.
    class_weights: [f32; 2],
    /// Rows of the validation table, or else rows of the training table that are not fitted.
    validation_rows: Vec<u32>,
}

impl<'a> Job<'a> {
    pub fn new(
        (table, validation): (&'a Table, Option<&'a Table>),
        start: Option<&'a ModelFile>,
        options: &'a Options,
        progress: &'a dyn Progress,
        random: &mut Random,
    ) -> Result<Self> {
        let task = schema::task(table, options, start.map(ModelFile::spec))?;
        let outcomes = Outcomes::read(table, &task)?;
        let (mut model, settings) = match start {
            Some(start) => {
                let spec = Spec { precision: Some(start.precision()), ..start.spec().clone() };
                refine::prepare(&spec, &task, options)?
            }
            None => {
                let (features, settings) = schema::features(table, &task, &outcomes, options)?;
                (
                    Spec { features, constraints: options.constraints.clone(), ..Spec::default() },
                    settings,
                )
            }
        };
        model.constraints.iter().try_for_each(|claim| claim.check(&model.features))?;
        let mut record = task.record();
        // A refined table is to go back into its sheet as it was laid out there.
        let earlier = model
            .training
            .take()
            .and_then(|mut training| training.notes.remove_entry(ARRANGEMENT_NOTE));
        record.notes.extend(earlier);
        model.training = Some(record);
        let dataset = Dataset::new(table, &model.features, &task, outcomes)?;
        let read_validation = |table: &'a Table| {
            let optional =
                |name: &Option<String>| name.clone().filter(|name| table.position(name).is_ok());
            let group = if task.loss == Loss::Ranking { task.group.clone() } else { None };
            let task = Task { weight: optional(&task.weight), group, ..task.clone() };
            Dataset::new(table, &model.features, &task, Outcomes::read(table, &task)?)
        };
        let given_validation =
            validation.map(read_validation).transpose().map_err(|e| e.within("validation data"))?;

        let capacity =
            SAMPLE_EXAMPLES.min(SAMPLE_CELLS / model.features.len()) / dataset.examples_per_row();
        let mut rows = dataset.shuffled(task.group.is_some(), random);
        let validation_rows = match &given_validation {
            Some(given) => given
                .shuffled(task.loss == Loss::Ranking, random)
                .into_iter()
                .take(capacity)
                .collect(),
            None if rows.len() > capacity => dataset
                .split_off(&mut rows, |count| (count / VALIDATION_STRIDE).min(VALIDATION_ROWS)),
            None => Vec::new(),
        };
        if task.loss != Loss::Ranking && task.group.is_some() {
            random.shuffle(&mut rows);
        }
        let (sampled, class_weights) = match task.classes {
            Some(_) if rows.len() > capacity => dataset.favour_rare_class(&rows, capacity),
            _ => (rows[..rows.len().min(capacity)].to_vec(), [1.0; 2]),
        };

        Ok(Self {
            options,
            progress,
            task,
            model,
            start,
            settings,
            dataset,
            given_validation,
            rows,
            sampled,
            class_weights,
            validation_rows,
        })
    }

    fn sample_rows(&self) -> &[u32] {
        &self.sampled
    }

    /// The rows that the training figures are measured on.
    fn typical_rows(&self) -> (&Dataset<'a>, &[u32]) {
        (&self.dataset, &self.rows[..self.sampled.len()])
    }

    fn weigh_classes(&self, labels: &mut [Label]) {
        labels
            .iter_mut()
            .for_each(|label| label.weight *= self.class_weights[usize::from(label.target > 0.5)]);
    }

    fn validation(&self) -> (&Dataset<'a>, &[u32]) {
        (self.given_validation.as_ref().unwrap_or(&self.dataset), &self.validation_rows)
    }

    /// The sampled rows, then those for validation.
    fn sample(&self, grids: Vec<Grid>, objective: Objective) -> Sample {
        let (validation, validation_rows) = self.validation();
        let mut sample = self.dataset.sample(self.sample_rows(), grids.clone(), objective);
        self.weigh_classes(&mut sample.labels);
        sample.append(validation.sample(validation_rows, grids, objective));
        sample
    }

    fn problem(&self, random: &mut Random) -> Result<Problem<'a>> {
        let Self { options, progress, task, dataset, model, .. } = self;
        let mut labels = dataset.labels(self.sample_rows());
        self.weigh_classes(&mut labels);
        let is_varied = labels.iter().any(|label| label.target != labels[0].target);
        let has_signal = is_varied
            || self.start.is_some()
            || !matches!(task.loss, Loss::Logistic | Loss::Ranking);
        ensure!(
            has_signal,
            "target `{}` has only one class, so there is nothing to learn",
            task.target
        );
        let mut objective = Objective::new(task.loss, &labels);
        if let Some(delta) = options.huber_delta {
            objective.delta = (delta / objective.units.scale) as f32;
        }
        let grids = match self.start.is_some() {
            true => Grid::all(model),
            false => {
                plan::grids(dataset, self.sample_rows(), &model.features, &self.settings, options)?
            }
        };
        let sample = self.sample(grids, objective);
        let rows: Vec<u32> = (0..labels.len() as u32).collect();
        let has_examples = !objective.examples(&rows, &labels, random).is_empty();
        ensure!(
            has_examples,
            "no group has two different values of `{}`, so there is nothing to rank",
            task.target
        );
        let folds = problem::folds(&sample, labels.len(), random);
        Ok(Problem {
            options,
            progress: *progress,
            folds,
            sample,
            rows,
            table_ratio: self.rows.len() as f64 / self.sampled.len() as f64,
            jumps: Vec::new(),
            regularisers: self.settings.iter().map(|each| each.regularisers(options)).collect(),
        })
    }

    pub fn run(self, random: &mut Random) -> Result<Trained> {
        let Self { options, dataset, settings, .. } = &self;
        let mut problem = self.problem(random)?;
        let mut fitted = if self.start.is_some() {
            refine::train(&mut problem, &self.model, random)?
        } else {
            let blueprint = plan::blueprint(self.model.clone(), &problem.sample, settings, options);
            let add_jumps = |blueprint: &mut Blueprint, problem: &mut Problem, residuals: &[_]| {
                let is_free =
                    |feature: usize| options.knots.is_none() && settings[feature].knots.is_none();
                problem.jumps =
                    plan::add_jumps(blueprint, dataset, self.sample_rows(), residuals, is_free);
                problem.sample = self.sample(blueprint.grids.clone(), problem.sample.objective);
            };
            plan::train(&mut problem, blueprint, add_jumps, random)?
        };
        if self.sampled.len() < self.rows.len() {
            self.fit_all_rows(&mut fitted, &problem, random)?;
        }
        self.deliver(fitted, &problem)
    }

    /// Goes over the whole of a large table, and keeps the result unless validation finds it worse.
    fn fit_all_rows(
        &self,
        fitted: &mut Fitted,
        problem: &Problem,
        random: &mut Random,
    ) -> Result<()> {
        let held = if self.start.is_some() {
            refine::held_calibrators(&fitted.spec, self.options)
        } else {
            vec![]
        };
        let base = problem.settings(fitted.level.for_continuing(), random.seed());
        let base = engine::Settings { held: &held, holds_head: self.start.is_some(), ..base };
        let settings =
            stream::settings(self.options, base, self.rows.len() * self.dataset.examples_per_row());
        let mut spec = fitted.spec.clone();
        stream::fit(&mut spec, &self.dataset, &self.rows, problem.sample.objective, &settings)?;
        let folds = problem.folds_for(1);
        let loss = |spec: &Spec| {
            let scores = folds
                .iter()
                .flat_map(|fold| engine::predict(spec, problem.sample.examples(), &fold.held_out));
            problem.judge(folds, scores.collect()).loss
        };
        if loss(&spec) <= loss(&fitted.spec) {
            fitted.spec = spec;
            fitted.choices += &format!(", on {} rows; then fitted to all", self.sampled.len());
        }
        Ok(())
    }

    fn deliver(&self, fitted: Fitted, problem: &Problem) -> Result<Trained> {
        let Fitted { mut spec, level, choices, held_out, excess } = fitted;
        let objective = problem.sample.objective;
        let mut warnings = self.warnings(problem);
        if self.options.reference {
            spec.reference =
                Some(plan::reference(&self.dataset, self.sample_rows(), &spec.features));
        }
        if let Some(training) = &mut spec.training {
            training.notes.insert("rows".into(), self.rows.len().into());
            training.notes.insert("smoothing".into(), level.name().into());
            if self.task.loss == Loss::Huber {
                let delta = f64::from(objective.delta) * objective.units.scale;
                training.notes.insert("huber_delta".into(), delta.into());
            }
        }
        spec.precision = self.options.precision.or(spec.precision);
        let mut file = super::finish(spec.clone(), self.options)?;
        let mut training = self.measure(&file, self.typical_rows())?;
        if spec.precision.is_none() && self.options.max_bytes.is_none() {
            let wide = super::finish(
                Spec { precision: Some(Precision::Bits32), ..spec.clone() },
                self.options,
            )?;
            let exact = self.measure(&wide, self.typical_rows())?;
            if training.loss() > exact.loss() * (1.0 + ROUNDING_TOLERANCE)
                && training.loss() > 1e-6 * objective.units.scale
            {
                warnings
                    .push("the model has precision 32, because 16 bits would cost accuracy".into());
                (file, training, spec.precision) = (wide, exact, Some(Precision::Bits32));
            }
        }

        let has_validation = !self.validation_rows.is_empty();
        let cross_validation = held_out.filter(|_| !has_validation).map(|held_out| {
            let labels = self.dataset.labels(self.sample_rows());
            let mut scored: Vec<_> = held_out.rows.iter().zip(held_out.scores).collect();
            // Ranking lists a row once for each of its pairs.
            scored.sort_by_key(|entry| entry.0);
            scored.dedup_by_key(|entry| entry.0);
            let scored = scored.into_iter().map(|(&row, score)| {
                (within_bounds(&spec, objective.finish(score)), labels[row as usize])
            });
            CrossValidation {
                metrics: Metrics::new(&self.task, scored.collect()),
                compression_cost: excess,
            }
        });
        let refinement = self.start.map(|start| -> Result<_> {
            let before = self.measure(start, self.typical_rows())?;
            Ok(Refinement { largest_change: refine::largest_change(&self.model, &spec), before })
        });
        let summary = Summary {
            target: self.task.target.clone(),
            loss: self.task.loss.name(),
            positive: self.task.classes.as_ref().map(|classes| classes[1].clone()),
            rows: self.rows.len(),
            size: Size::of(&file),
            choices,
            constraints: summary::constraints(&file),
            training,
            validation: has_validation
                .then(|| self.measure(&file, self.validation()))
                .transpose()?,
            cross_validation,
            refinement: refinement.transpose()?,
            warnings,
        };
        Ok(Trained { file, spec, summary })
    }

    fn warnings(&self, problem: &Problem) -> Vec<String> {
        let mut warnings = self.dataset.outcomes.warnings.clone();
        let features = &self.model.features;
        if self.start.is_some() {
            warnings.extend(advice::unknown_categories(&self.dataset, features));
        } else {
            warnings.extend(advice::constant_columns(&self.dataset, self.sample_rows(), features));
            warnings.extend(advice::rare_categories(&self.dataset, features));
            warnings.extend(advice::guessed_label(&self.task, self.options));
        }
        warnings.extend(advice::contrary_directions(problem, features));
        if problem.folds.is_empty() && self.task.group.is_some() {
            warnings.push("there are too few groups to hold any out".into());
        }
        warnings
    }

    /// The figures of a saved model, from the same scorer that users run.
    fn measure(&self, file: &ModelFile, (dataset, rows): (&Dataset, &[u32])) -> Result<Metrics> {
        const ROWS_AT_A_TIME: usize = 4096;
        let mut scores = Vec::new();
        for rows in rows.chunks(ROWS_AT_A_TIME) {
            let width = file.spec().features.len();
            let cells = 0..rows.len() * dataset.examples_per_row() * width;
            let value = |cell| f64::from(dataset.value(rows, cell / width, cell % width));
            let values: Vec<f64> = cells.map(value).collect();
            scores.extend(score::scores(file, &Rows::from_real(file.spec(), &values))?);
        }
        Ok(Metrics::new(&self.task, scores.into_iter().zip(dataset.labels(rows)).collect()))
    }
}

/// A score as the model's bounds would cut it off.
fn within_bounds(spec: &Spec, score: f64) -> f64 {
    spec.constraints.iter().fold(score, |score, claim| match *claim {
        Constraint::Bounds { min, max } => {
            score.max(min.unwrap_or(score)).min(max.unwrap_or(f64::INFINITY))
        }
        _ => score,
    })
}
