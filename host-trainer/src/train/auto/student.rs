//! The student: one small model that copies the teacher, at the size that is worth its bytes.

use super::teacher::Teacher;
use super::{AXES, Planner, synthetic};
use crate::Result;
use crate::model::Spec;
use crate::train::engine::{self, CHUNK, Sample, Settings, Smoothing};
use crate::train::problem::{Problem, REPLICAS, STEPS};
use crate::train::prune;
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
/// The share of the bytes that a round of pruning keeps.
const KEPT_PER_ROUND: f64 = 0.7;
/// A round can fail by chance, so pruning ends only after so many in a row.
const MOST_SETBACKS: usize = 2;

/// The steps of each stage, relative to those of a teacher's member.
const FIRST_FIT: f64 = 0.4;

const AFTER_PRUNING: f64 = 0.13;
const LAST_FIT: f64 = 0.7;
/// A model under this size has more to relearn and takes less time, so it gets more steps.
const SMALL_BYTES: f64 = 12_000.0;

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
    /// A student that trails its teacher mostly lacks interactions of many features.
    extra_axes: usize,
    /// The share of the loss that a doubling of the size, and each KiB, must save to be worth it.
    price_per_doubling: f64,
    price_per_kib: f64,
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
        extra_axes: 2,
        price_per_doubling: 0.002,
        price_per_kib: 0.0002,
        least_loss: 0.0,
    };

    /// A row is scored for every class, so their lattices are held to a stricter price.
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
                extra_axes: 0,
                price_per_doubling: 0.016,
                price_per_kib: 0.0015 / classes as f64,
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
    bytes: usize,
}

/// Rows that the teacher has labelled.
struct Lessons<'a> {
    planner: &'a Planner<'a>,
    habits: Habits,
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
    let budget = options.max_bytes.unwrap_or(usize::MAX);
    let axes = options.axes.unwrap_or(if is_tight(planner.problem) { TIGHT_AXES } else { AXES });
    let lattices = options.lattices.unwrap_or(planner.share(FIRST_LATTICES));
    let mut student = lessons.enrol(lattices, axes)?;
    if options.lattices.is_none() {
        let axes = options.axes.unwrap_or(axes + lessons.habits.extra_axes);
        student = lessons.grow(student, axes, budget)?;
    }
    student = lessons.prune(student, budget)?;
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
            rows: [&problem.rows.repeat((count / real).max(1)), &fitted[real..]].concat(),
            checks: checks.to_vec(),
            floor: sample.examples().mean_loss(checked, checks),
            teacher_loss: teacher.loss.unwrap_or(1.0).max(habits.least_loss),
            sample,
            random,
        }
    }

    fn enrol(&mut self, lattices: usize, axes: usize) -> Result<Student> {
        let mut blueprint = self.planner.blueprint.clone();
        blueprint.most_calibrators = blueprint.most_calibrators.min(self.habits.calibrators);
        let spec = self.planner.grow(&blueprint, lattices, axes, &mut self.random)?;
        self.teach(spec, FIRST_FIT)
    }

    /// Starts again with twice the lattices while that pays.
    fn grow(&mut self, mut student: Student, axes: usize, budget: usize) -> Result<Student> {
        let first = self.planner.share(FIRST_LATTICES);
        let most = first << self.habits.doublings;
        while student.bytes < budget && (first..most).contains(&student.spec[0].lattices.len()) {
            let hoped = self.cost(student.excess * LEFT_AFTER_DOUBLING, 2 * student.bytes);
            if hoped >= self.cost(student.excess, student.bytes) {
                break;
            }
            let count = student.spec[0].lattices.len();
            self.planner.problem.progress.update("growing", count as f64 / most as f64);
            let larger = self.enrol(2 * count, axes)?;
            // Pruning will take back the bytes that are not worth their price.
            if larger.excess > student.excess * LEFT_AFTER_DOUBLING.sqrt() {
                break;
            }
            student = larger;
        }
        Ok(student)
    }

    /// Prunes in rounds down to the budget, and on while that pays.
    fn prune(&mut self, mut best: Student, budget: usize) -> Result<Student> {
        let problem = self.planner.problem;
        let yardsticks =
            prune::yardsticks(&best.spec, self.sample.examples(), &self.rows, &mut self.random);
        let first_bytes = best.bytes as f64;
        let mut student = best.clone();
        let mut setbacks = 0;
        while (problem.options.lattices.is_none() && setbacks < MOST_SETBACKS)
            || student.bytes > budget
        {
            problem.progress.update("pruning", 1.0 - student.bytes as f64 / first_bytes);
            let goal = (student.bytes as f64 * KEPT_PER_ROUND) as usize;
            let goal = if student.bytes > budget { goal.max(budget) } else { goal };
            if !prune::shrink(&mut student.spec, &yardsticks, goal, problem.options)? {
                break;
            }
            student = self.teach(student.spec, AFTER_PRUNING)?;
            setbacks += 1;
            if best.bytes > budget || self.is_better(&student, &best) {
                (best, setbacks) = (student.clone(), 0);
            }
        }
        Ok(best)
    }

    fn teach(&mut self, mut spec: Vec<Spec>, length: f64) -> Result<Student> {
        let problem = self.planner.problem;
        let bytes = prune::stripped_bytes(&spec, problem.options)?;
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
        let bytes = prune::stripped_bytes(&spec, problem.options)?;
        Ok(Student { spec, excess, bytes })
    }

    /// The loss and the size in one figure, as a share of the teacher's loss.
    fn cost(&self, excess: f64, bytes: usize) -> f64 {
        let (problem, bytes) = (self.planner.problem, bytes as f64);
        let Habits { price_per_doubling, price_per_kib, .. } = self.habits;
        let price = price_per_doubling * libm::log2(bytes) + price_per_kib * bytes / 1024.0;
        // A budget says what size is fine, and the rest of a large table will put bytes to use.
        let table_ratio = problem.split.rows.len() as f64 / problem.split.sampled.len() as f64;
        let discount = match problem.options.max_bytes {
            Some(_) => 10.0,
            None if problem.split.has_more_to_learn() => table_ratio.min(4.0),
            None => 1.0,
        };
        libm::log1p(excess) + price / discount
    }

    fn is_better(&self, new: &Student, old: &Student) -> bool {
        self.cost(new.excess, new.bytes) < self.cost(old.excess, old.bytes)
    }
}
