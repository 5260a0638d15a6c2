//! The student: one small model that copies the teacher, at the size that is worth its bytes.

use super::synthetic::Mixing;
use super::teacher::Teacher;
use super::{AXES, Planner, synthetic};
use crate::Result;
use crate::model::Spec;
use crate::train::engine::{self, CHUNK, Sample, Settings, Smoothing};
use crate::train::problem::{REPLICAS, STEPS};
use crate::train::prune;
use crate::train::random::Random;

/// The teacher's scores are free of noise, so little smoothing is needed.
const SMOOTHING: Smoothing =
    Smoothing { slope: 0.02, bend: 0.04, additive: 0.05, lattice: 0.3, dropout: 0.0, jitter: 0.0 };
/// The made-up rows that are fitted, in all and at most for each real row.
const MADE_UP_ROWS: usize = 50_000;
const MADE_UP_PER_ROW: usize = 100;
/// The made-up rows that measure the student, and are not fitted.
const CHECK_ROWS: usize = 8192;

const FIRST_LATTICES: usize = 32;
const MOST_LATTICES: usize = 128;
/// A student that trails its teacher mostly lacks interactions of many features.
const EXTRA_AXES: usize = 2;
/// Under this budget, more lattices of fewer axes do better.
const TIGHT_BUDGET: usize = 4096;
const TIGHT_AXES: usize = 4;
/// The share of the excess loss that is typically left after doubling the lattices.
const LEFT_AFTER_DOUBLING: f64 = 0.86;
/// The share of the bytes that a round of pruning keeps.
const KEPT_PER_ROUND: f64 = 0.7;
/// A round can fail by chance, so pruning ends only after so many in a row.
const MOST_SETBACKS: usize = 2;

/// The share of the loss that a doubling of the size, and each KiB, must save to be worth it.
const PRICE_PER_DOUBLING: f64 = 0.002;
const PRICE_PER_KIB: f64 = 0.0002;

/// A lower loss of classes rests on a row or two, and is no scale for what a byte is worth.
const SLIGHT_LOSS: f64 = 0.01;
const POOL: usize = 1000;
const STUDENT_STRIDE: f32 = 1.0;

/// The steps of each stage, relative to those of a teacher's member.
const FIRST_FIT: f64 = 0.4;

const AFTER_PRUNING: f64 = 0.13;
const LAST_FIT: f64 = 0.7;
/// A model under this size has more to relearn and takes less time, so it gets more steps.
const SMALL_BYTES: f64 = 12_000.0;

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
    let axes = options.axes.unwrap_or(if budget < TIGHT_BUDGET { TIGHT_AXES } else { AXES });
    let lattices = options.lattices.unwrap_or(planner.share(FIRST_LATTICES));
    let mut student = lessons.enrol(lattices, axes)?;
    if options.lattices.is_none() {
        student = lessons.grow(student, options.axes.unwrap_or(axes + EXTRA_AXES), budget)?;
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
        let mixing = if problem.outputs() > 1 { Mixing::for_classes() } else { Mixing::PLAIN };
        let (positions, sources) = synthetic::extend(
            &problem.sample.positions,
            real,
            count + CHECK_ROWS,
            mixing,
            &mut random,
        );
        let outcomes = problem.sample.outcomes_of(&[&problem.rows[..], &sources].concat());
        let mut sample = Sample::new(positions, outcomes, objective.for_copying());
        let all = sample.all_rows();
        let scores = teacher.predict(sample.examples(), &all);
        sample.relabel(&scores);
        let (fitted, checks) = all.split_at(real + count);
        Self {
            planner,
            rows: [&problem.rows.repeat((count / real).max(1)), &fitted[real..]].concat(),
            checks: checks.to_vec(),
            floor: sample
                .examples()
                .mean_loss(&scores[(real + count) * problem.outputs()..], checks),
            teacher_loss: teacher.loss.unwrap_or(1.0).max(if problem.outputs() > 1 {
                SLIGHT_LOSS
            } else {
                f64::MIN
            }),
            sample,
            random,
        }
    }

    fn enrol(&mut self, lattices: usize, axes: usize) -> Result<Student> {
        let mut blueprint = self.planner.blueprint.clone();
        if self.planner.problem.outputs() > 1 {
            blueprint.most_calibrators = blueprint.most_calibrators.min(POOL);
        }
        let spec = self.planner.grow(&blueprint, lattices, axes, &mut self.random)?;
        self.teach(spec, FIRST_FIT)
    }

    /// Starts again with twice the lattices while that pays.
    fn grow(&mut self, mut student: Student, axes: usize, budget: usize) -> Result<Student> {
        let [first, most] = [FIRST_LATTICES, MOST_LATTICES].map(|count| self.planner.share(count));
        while student.bytes < budget
            && (first..most * 3 / 4).contains(&student.spec[0].lattices.len())
        {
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
        let base = problem.settings(SMOOTHING, self.random.seed());
        let rate = 1.25 * base.rates[0];
        let settings = Settings {
            steps: (length * base.steps.min(STEPS) as f64).ceil() as usize,
            batch: base.batch.max(2 * CHUNK),
            replicas: if problem.split.is_large() { REPLICAS } else { 1 },
            stride: base.stride * STUDENT_STRIDE,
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
        let price = PRICE_PER_DOUBLING * libm::log2(bytes) + PRICE_PER_KIB * bytes / 1024.0;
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
