//! Several targets: each is fitted as a model of its own, and then they share what they can.

mod shares;
mod unions;

use itertools::Itertools;

use super::budget::{Budget, Cost};
use super::deliver::{Trained, deliver};
use super::options::Options;
use super::problem::Fitted;
use super::run::{Run, fit_output};
use super::summary::Summary;
use super::{precise, refine, target};
use crate::error::ensure;
use crate::file::{JointFile, ModelFile};
use crate::model::{Joint, Precision, Spec};
use crate::seal::seal_joint;
use crate::{Error, Result};
use shares::Shares;

const WIDE: Option<Precision> = Some(Precision::Bits32);

/// One output to train.
struct Target<'a> {
    name: String,
    options: Options,
    start: Option<&'a ModelFile>,
}

/// Trains the targets that the options name. Any other output of `start` stays as it is.
pub fn train(run: Run, start: Option<&JointFile>) -> Result<(JointFile, Vec<Summary>)> {
    let mut targets = read(run, start)?;
    let mut shares = Shares::new(run.options.budget(), start, &targets);
    let mut fits: Vec<Option<Fitted>> = vec![None; targets.len()];
    let mut best = None;
    loop {
        // A tolerance may need 32 bits, which the others must then fit into their shares.
        for index in (0..targets.len()).sorted_by_key(|&index| shares.of(index).is_set()) {
            let (target, budget) = (&mut targets[index], shares.of(index));
            if fits[index].is_none() || target.options.budget() != budget {
                let is_wide = fits.iter().flatten().any(|fit| fit.spec.precision == WIDE);
                let precision =
                    run.options.precision.or(WIDE.filter(|_| is_wide && budget.is_set()));
                target.options = Options { precision, ..target.options.with_budget(budget) };
                fits[index] = Some(target.fit(run)?);
            }
        }
        let trained = share(run, &targets, fits.iter().flatten().cloned().collect())?;
        let file = join(start, &targets, &trained)?;
        let total = Cost::of_file(&file);
        let (costs, summaries): (Vec<_>, _) = trained
            .into_iter()
            .map(|each| (Cost::of_file(&each.file.into()), each.summary))
            .unzip();
        let is_worth_again = shares.revise(total, &costs);
        match run.options.budget().check(total) {
            Ok(()) => best = Some((file, summaries)),
            Err(error) if best.is_none() && !is_worth_again => return Err(error),
            Err(_) => {}
        }
        if let Some(best) = best.take_if(|_| !is_worth_again) {
            return Ok(best);
        }
    }
}

fn read<'a>(run: Run, start: Option<&'a JointFile>) -> Result<Vec<Target<'a>>> {
    let Run { table, options, .. } = run;
    let name = |target: &String| table.column(target).map(|column| column.name.clone());
    let names: Vec<String> = options.target.iter().map(name).try_collect()?;
    let read = |(index, name): (usize, &String)| {
        // A file has one interpolation, so no output may choose its own.
        let interpolation = Some(options.interpolation.unwrap_or_default());
        let options = Options { interpolation, ..options.for_target(index, &names, table)? };
        let start = start.map(|file| file.find(name).map(|at| &file.outputs()[at])).transpose()?;
        let task = target::task(table, &options, start.map(ModelFile::spec))?;
        ensure!(
            !task.loss.has_classes(),
            "target `{name}` has classes, which take all of a model's outputs; train it on its own"
        );
        Ok(Target { name: name.clone(), options, start })
    };
    names.iter().enumerate().map(read).collect()
}

impl Target<'_> {
    fn fit(&self, run: Run) -> Result<Fitted> {
        let fitted = Run { options: &self.options, ..run }
            .on_problem(self.start.map(ModelFile::spec), |problem, random| {
                Ok(fit_output(problem, self.start, random)?.1)
            });
        self.named(fitted)
    }

    /// Delivers the fit as it is shared with the others, or else as it was.
    fn deliver(&self, run: Run, options: &Options, candidates: Candidates) -> Result<Trained> {
        let Candidates { own, mut united, others } = candidates;
        let start = self.start.map(ModelFile::spec);
        let within_share = Run { options, ..run }.on_problem(start, |problem, random| {
            if start.is_some() {
                return deliver(&refine::adapt_loss(problem), own.clone(), self.start);
            }
            united.spec = precise::adopt(&problem, united.spec, &others, random)?;
            // The last bit of a rounding may take a shared model past a tolerance or a budget.
            deliver(&problem, united, None).or_else(|_| deliver(&problem, own.clone(), None))
        });
        if !(options.budget().is_set() && matches!(within_share, Err(Error::Invalid(_)))) {
            return self.named(within_share);
        }
        // An output that can be no smaller overruns its share, as only the whole file has a limit.
        let precision = options.precision.or(own.spec.precision).or(Some(Precision::Bits16));
        let free = Options { precision, ..options.with_budget(Budget::default()) };
        self.deliver(run, &free, Candidates { own, united: own.clone(), others: Vec::new() })
    }

    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.within(format_args!("output `{}`", self.name)))
    }
}

/// An output as it was fitted, the same on knots that it shares, and the other outputs.
struct Candidates<'a> {
    own: &'a Fitted,
    united: Fitted,
    others: Vec<&'a Spec>,
}

/// Delivers each output, on the others' knots and calibrators where that saves bytes.
fn share(run: Run, targets: &[Target], fits: Vec<Fitted>) -> Result<Vec<Trained>> {
    let mut specs = fits.iter().map(|fit| fit.spec.clone()).collect_vec();
    if targets.iter().all(|target| target.start.is_none()) {
        unions::unite_knots(&mut specs, run.options);
    }
    let mut deliver = |index: usize, precision: Option<Precision>| -> Result<Trained> {
        let (target, own) = (&targets[index], &fits[index]);
        let others = specs.iter().enumerate().filter(|it| it.0 != index).map(|it| it.1).collect();
        let united = Fitted { spec: specs[index].clone(), ..own.clone() };
        let options =
            Options { precision: precision.or(target.options.precision), ..target.options.clone() };
        let trained = target.deliver(run, &options, Candidates { own, united, others })?;
        specs[index] = trained.spec.clone();
        Ok(trained)
    };
    let mut all: Vec<Trained> =
        (0..targets.len()).map(|index| deliver(index, None)).try_collect()?;
    if !all.iter().map(|each| each.file.precision()).all_equal() {
        for (index, narrow) in all.iter_mut().enumerate() {
            if narrow.file.precision() == Precision::Bits16 {
                *narrow = deliver(index, WIDE)?;
            }
        }
    }
    Ok(all)
}

fn join(start: Option<&JointFile>, targets: &[Target], trained: &[Trained]) -> Result<JointFile> {
    let specs = trained.iter().map(|each| each.file.spec().clone());
    let mut joint = Joint::targets(targets.iter().map(|target| &target.name), specs);
    if let Some(start) = start {
        let mut all = start.joint().clone();
        for output in joint.outputs {
            all.outputs[start.find(&output.name)?].spec = output.spec;
        }
        joint = all;
    }
    joint.unify_features()?;
    seal_joint(&joint, trained[0].file.precision())
}
