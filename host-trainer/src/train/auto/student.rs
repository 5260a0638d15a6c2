//! The student: one small model that copies the teacher, at the size that is worth its cost.

use super::prices::Prices;
use super::teacher::Teacher;
use super::{AXES, Planner, synthetic};
use crate::Result;
use crate::model::{Interpolation, Spec};
use crate::train::budget::Cost;
use crate::train::engine::{self, CHUNK, Sample, Settings, Smoothing};
use crate::train::options::Options;
use crate::train::problem::{Problem, REPLICAS, STEPS};
use crate::train::prune::{self, Goal};
use crate::train::random::Random;

/// The made-up rows that are fitted, in all and at most for each real row.
const MADE_UP_ROWS: usize = 50_000;
const MADE_UP_PER_ROW: usize = 100;
/// The made-up rows that measure the student, and are not fitted.
const CHECK_ROWS: usize = 8192;

const FIRST_LATTICES: usize = 32;
/// Under this budget for each output, more lattices of fewer axes do better.
const TIGHT_BUDGET: usize = 4096;
const TIGHT_AXES: usize = 4;
/// The share of the excess loss that is typically left after doubling the lattices.
const LEFT_AFTER_DOUBLING: f64 = 0.86;
/// The share of the cost that a round of pruning keeps.
const KEPT_PER_ROUND: f64 = 0.8;
/// A round can fail by chance, so pruning ends only after so many in a row.
const MOST_SETBACKS: usize = 2;

/// The steps of each stage, relative to those of a teacher's member.
const FIRST_FIT: f64 = 0.25;
const AFTER_PRUNING: f64 = 0.08;
const LAST_FIT: f64 = 0.9;
/// A model under this size has more to relearn and takes less time, so it gets more steps.
const SMALL_BYTES: f64 = 10_000.0;

/// What sets a student of classes apart.
#[derive(Clone, Copy)]
struct Habits {
    /// The teacher's scores are free of noise, so little is needed.
    smoothing: Smoothing,
    /// The rows among which a made-up row's second parent is the nearest.
    candidates: usize,
    /// The most calibrators of one feature that an output's lattices read.
    calibrators: usize,
    /// How often the lattices may be doubled.
    doublings: usize,
    /// The share of a doubling's price that it is charged, as pruning takes back the rest.
    doubling_charge: f64,
    /// A lower loss rests on a row or two, and is no scale for what a byte is worth.
    least_loss: f64,
}

impl Habits {
    const ONE_OUTPUT: Self = Self {
        smoothing: Smoothing {
            slope: 0.02,
            bend: 0.04,
            additive: 0.05,
            lattice: 0.3,
            dropout: 0.0,
            jitter: 0.0,
        },
        candidates: 16,
        calibrators: usize::MAX,
        doublings: 2,
        doubling_charge: 0.27,
        least_loss: 0.0,
    };

    fn of(problem: &Problem) -> Self {
        match problem.outputs() {
            1 => Self::ONE_OUTPUT,
            classes => Self {
                smoothing: Smoothing {
                    slope: 0.05,
                    bend: 0.1,
                    additive: 0.15,
                    lattice: 0.6,
                    ..Smoothing::default()
                },
                // A small student does best to spend itself close to the real rows.
                candidates: if is_tight(problem) { 8 * classes.min(16) } else { 16 },
                calibrators: if is_tight(problem) { 4 } else { 8 },
                doublings: 1,
                doubling_charge: 1.0,
                least_loss: 0.01,
            },
        }
    }
}

fn is_tight(problem: &Problem) -> bool {
    problem.options.max_bytes.is_some_and(|budget| budget < TIGHT_BUDGET * problem.outputs())
}

/// A student, and how it compares with its teacher.
#[derive(Clone)]
pub struct Student {
    pub spec: Vec<Spec>,
    /// The share by which its loss exceeds the teacher's.
    pub excess: f64,
    cost: Cost,
}

/// The lattices that a student starts with.
#[derive(Clone, Copy)]
struct Course {
    axes: usize,
    interpolation: Interpolation,
}

impl Course {
    fn usual(problem: &Problem) -> Self {
        let axes = if is_tight(problem) { TIGHT_AXES } else { AXES };
        let Options { axes: chosen, interpolation, .. } = *problem.options;
        Self { axes: chosen.unwrap_or(axes), interpolation: interpolation.unwrap_or_default() }
    }

    /// The ways to more lattices for the same instructions that the options leave open.
    fn quicker(
        self,
        Planner { problem, blueprint, .. }: &Planner,
    ) -> impl Iterator<Item = Self> + use<> {
        let (options, features) = (problem.options, blueprint.grids.len());
        let may_narrow = options.axes.is_none() && self.axes.min(features) > TIGHT_AXES;
        // Some claims on a feature's shape hold only under multilinear interpolation.
        let is_shaped = (0..blueprint.axis_sizes.len()).any(|it| problem.split.job.constrains(it));
        let may_change = options.interpolation.is_none() && features > 2 && !is_shaped;
        let narrow = may_narrow.then_some(Self { axes: TIGHT_AXES, ..self });
        let simplex = may_change.then_some(Self { interpolation: Interpolation::Simplex, ..self });
        narrow.into_iter().chain(simplex)
    }
}

/// Rows that the teacher has labelled.
struct Lessons<'a> {
    planner: &'a Planner<'a>,
    habits: Habits,
    prices: Prices,
    sample: Sample,
    /// The made-up rows, and the real ones repeated to about as many.
    rows: Vec<u32>,
    checks: Vec<u32>,
    /// The teacher's own loss on the checks, which is not zero for a probability.
    floor: f64,
    teacher_loss: f64,
    random: Random,
}

/// Takes the teacher, to free its memory as soon as the rows are labelled.
pub fn train(planner: &Planner, teacher: Teacher, random: &mut Random) -> Result<Student> {
    let (options, progress) = (planner.problem.options, planner.problem.progress);
    progress.update("student", 0.0);
    let mut lessons = Lessons::new(planner, teacher, random.fork());
    let usual = Course::usual(planner.problem);
    let grown = lessons.grow(usual)?;
    let is_too_slow = options.max_instructions.is_some_and(|most| grown.cost.instructions > most);
    let mut student = lessons.prune(grown)?;
    for course in usual.quicker(planner).filter(|_| is_too_slow) {
        let other = lessons.grow(course).and_then(|grown| lessons.prune(grown))?;
        if lessons.is_better(&other, &student) {
            student = other;
        }
    }
    if student.spec.iter().all(|spec| spec.lattices.is_empty()) {
        // Firmware would otherwise need a build feature for lattices that are gone.
        student.spec.iter_mut().for_each(|spec| spec.interpolation = usual.interpolation);
    }
    progress.update("polishing", 0.0);
    lessons.teach(student.spec, LAST_FIT)
}

impl<'a> Lessons<'a> {
    fn new(planner: &'a Planner, teacher: Teacher, mut random: Random) -> Self {
        let problem = planner.problem;
        let (real, objective) = (problem.rows.len(), problem.sample.objective);
        let count = MADE_UP_ROWS.min(real * MADE_UP_PER_ROW);
        let (positions, habits) = (&problem.sample.positions, Habits::of(problem));
        let (positions, sources) =
            synthetic::extend(positions, real, count + CHECK_ROWS, habits.candidates, &mut random);
        let outcomes = problem.sample.outcomes_of(&[&problem.rows[..], &sources].concat());
        let mut sample = Sample::new(positions, outcomes, objective.for_copying());
        let all = sample.all_rows();
        let scores = teacher.predict(sample.examples(), &all);
        sample.relabel(&scores);
        let (fitted, checks) = all.split_at(real + count);
        let checked = &scores[(real + count) * problem.outputs()..];
        Self {
            planner,
            habits,
            prices: Prices::of(problem),
            rows: [&problem.rows.repeat((count / real).max(1)), &fitted[real..]].concat(),
            checks: checks.to_vec(),
            floor: sample.examples().mean_loss(checked, checks),
            teacher_loss: teacher.loss.unwrap_or(1.0).max(habits.least_loss),
            sample,
            random,
        }
    }

    fn enrol(
        &mut self,
        lattices: usize,
        Course { axes, interpolation }: Course,
    ) -> Result<Student> {
        let mut blueprint = self.planner.blueprint.clone();
        blueprint.most_calibrators = blueprint.most_calibrators.min(self.habits.calibrators);
        blueprint.blanks.iter_mut().for_each(|blank| blank.interpolation = interpolation);
        let spec = self.planner.grow(&blueprint, lattices, axes, &mut self.random)?;
        self.teach(spec, FIRST_FIT)
    }

    /// Fits a student, and starts again with twice the lattices while that pays.
    fn grow(&mut self, course: Course) -> Result<Student> {
        let Problem { options, progress, .. } = self.planner.problem;
        if let Some(lattices) = options.lattices {
            return self.enrol(lattices, course);
        }
        let first = self.planner.share(FIRST_LATTICES);
        let most = first << self.habits.doublings;
        let mut student = self.enrol(first, course)?;
        while let Student { excess, cost, ref spec } = student
            && (first..most).contains(&spec[0].lattices.len())
            && options.budget().filled_by(cost) < 1.0
        {
            let hoped = libm::log1p(excess) - libm::log1p(excess * LEFT_AFTER_DOUBLING);
            let price = self.prices.total(cost.map(|amount| 2 * amount)) - self.prices.total(cost);
            if hoped <= self.habits.doubling_charge * price {
                break;
            }
            let count = spec[0].lattices.len();
            progress.update("growing", count as f64 / most as f64);
            let larger = self.enrol(2 * count, course)?;
            if larger.excess > excess * LEFT_AFTER_DOUBLING.sqrt() {
                break;
            }
            student = larger;
        }
        Ok(student)
    }

    /// Prunes in rounds down to the budget, and on while that pays.
    fn prune(&mut self, mut best: Student) -> Result<Student> {
        let Problem { options, progress, split, .. } = self.planner.problem;
        let yardsticks =
            prune::yardsticks(&best.spec, self.sample.examples(), &self.rows, &mut self.random);
        let first_bytes = best.cost.bytes as f64;
        let mut student = best.clone();
        let mut setbacks = 0;
        loop {
            let (cost, may_pay) =
                (student.cost, options.lattices.is_none() && setbacks < MOST_SETBACKS);
            let goal = match Goal::towards(options.budget(), cost, KEPT_PER_ROUND) {
                Some(goal) => goal,
                None if may_pay => Goal::share_of(cost, KEPT_PER_ROUND, self.prices.marginal(cost)),
                None => break,
            };
            progress.update("pruning", 1.0 - cost.bytes as f64 / first_bytes);
            if !prune::shrink(&mut student.spec, cost, goal, &yardsticks, split.job)? {
                break;
            }
            student = self.teach(student.spec, AFTER_PRUNING)?;
            setbacks += 1;
            if self.is_better(&student, &best) {
                (best, setbacks) = (student.clone(), 0);
            }
        }
        Ok(best)
    }

    fn teach(&mut self, mut spec: Vec<Spec>, length: f64) -> Result<Student> {
        let problem = self.planner.problem;
        let bytes = Cost::of(&spec, problem.split.job)?.bytes;
        let length = length * (SMALL_BYTES / bytes as f64).clamp(1.0, 2.5);
        let base = problem.settings(self.habits.smoothing, self.random.seed());
        let rate = 1.25 * base.rates[0];
        let settings = Settings {
            steps: (length * base.steps.min(STEPS) as f64).ceil() as usize,
            batch: base.batch.max(2 * CHUNK),
            replicas: if problem.split.is_large() { REPLICAS } else { 1 },
            rates: [rate, rate / 50.0],
            ..base
        };
        let positions = &*self.sample.positions.for_model(&spec);
        let examples = engine::Examples { positions, ..self.sample.examples() };
        engine::fit(&mut spec, examples, &self.rows, &settings)?;
        let scores = engine::predict(&spec, examples, &self.checks);
        let loss = examples.mean_loss(&scores, &self.checks);
        let excess =
            problem.sample.objective.excess((loss - self.floor).max(0.0), self.teacher_loss);
        Ok(Student { cost: Cost::of(&spec, problem.split.job)?, spec, excess })
    }

    /// Keeping to the budget comes first, and then the loss and the price together.
    fn is_better(&self, new: &Student, old: &Student) -> bool {
        let budget = self.planner.problem.options.budget();
        let rank = |&Student { excess, cost, .. }: &Student| {
            (budget.filled_by(cost).max(1.0), libm::log1p(excess) + self.prices.total(cost))
        };
        rank(new) < rank(old)
    }
}
