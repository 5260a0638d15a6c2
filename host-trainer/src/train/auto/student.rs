//! The student: one small model that copies the teacher, at the size that is worth its bytes.

use super::teacher::Teacher;
use super::{AXES, Planner, synthetic};
use crate::Result;
use crate::spec::Spec;
use crate::train::dataset::Sample;
use crate::train::engine::{self, Settings, Smoothing};
use crate::train::knob::knob;

use crate::train::prune::{self, Yardstick};
use crate::train::random::Random;

const SMOOTHING: Smoothing =
    Smoothing { slope: 0.005, bend: 0.01, additive: 0.05, lattice: 0.1, dropout: 0.0, jitter: 0.0 };
/// The made-up rows that measure the student, and are not fitted.
const CHECK_ROWS: usize = 8192;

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
}

/// A student, and how it compares with its teacher.
#[derive(Clone)]
pub struct Student {
    pub spec: Spec,
    /// The share by which its loss exceeds the teacher's.
    pub excess: f64,
        pub bytes: usize,
}

impl<'a> Lessons<'a> {
    fn new(planner: &'a Planner, teacher: &Teacher, random: &mut Random) -> Self {
        let problem = planner.problem;
        let (real, objective) = (problem.rows.len(), problem.sample.objective);
        let count =
            (knob("SYN", 50000.0) as usize).min(real * knob("SYNPER", 100.0) as usize).max(real);
        let mut positions = problem.sample.positions.clone();
        positions.cells.truncate(real * positions.grids.len());
        let sources = synthetic::append(&mut positions, real, count + CHECK_ROWS, random);
        let labels = problem.sample.labels_of(&[&problem.rows[..], &sources].concat());
        let mut sample = Sample { positions, labels, objective: objective.for_copying() };
        let all = sample.all_rows();
        let scores = teacher.predict(sample.examples(), &all);
        for (label, &score) in sample.labels.iter_mut().zip(&scores) {
            label.target = sample.objective.expectation(score);
        }
        let (fitted, checks) = all.split_at(real + count);
        let floor = sample.objective.mean_loss(&scores[real + count..], &sample.labels_of(checks));
        Self {
            planner,
            rows: [
                &problem.rows.repeat((knob("REAL", 1.0) * count as f64) as usize / real),
                &fitted[real..],
            ]
            .concat(),
            checks: checks.to_vec(),
            floor,
            teacher_loss: teacher.held_out.as_ref().map_or(1.0, |held_out| held_out.loss),
            sample,
        }
    }

    /// Fits for a multiple of the steps that a member of the teacher took.
    fn teach(
        &self,
        mut spec: Spec,
        length: f64,
        rate: f64,
        random: &mut Random,
    ) -> Result<Student> {
        let problem = self.planner.problem;
        let scale = knob("SSM", 1.0) as f32;
        let settings = problem.settings(
            Smoothing {
                slope: SMOOTHING.slope * scale,
                bend: SMOOTHING.bend * scale,
                lattice: knob("SLAT", 0.1) as f32,
                dropout: knob("SDROP", 0.0) as f32, jitter: knob("SJIT", 0.0) as f32, ..SMOOTHING
            },
            random.seed(),
        );
        let first = settings.rates[0] * rate as f32;
        let settings = Settings {
            steps: (length * (settings.steps.min(3000)) as f64 * knob("SSTEPS", 1.0)) as usize,
            batch: if problem.table_ratio > 1.0 { 768 + 256 } else { knob("SBATCH", 256.0) as usize },
            rates: [first, first / 50.0],
            ..settings
        };
        engine::fit(&mut spec, self.sample.examples(), &self.rows, &settings)?;
        let scores = engine::predict(&spec, self.sample.examples(), &self.checks);
        let gap = self.sample.objective.mean_loss(&scores, &self.sample.labels_of(&self.checks))
            - self.floor;
        let excess = problem.sample.objective.excess(gap.max(0.0), self.teacher_loss);
        let bytes = prune::stripped_bytes(&spec, problem.options)?;
        if knob("LOG", 0.0) > 1.0 {
            eprintln!(
                "  L={} bytes={bytes} excess={excess:.4} valid={:.5}",
                spec.lattices.len(),
                super::debug_loss(problem, |e, r| engine::predict(&spec, e, r))
            );
        }
        Ok(Student { spec, excess, bytes })
    }

    /// The loss and the size in one figure, as a share of the teacher's loss.
    fn cost(&self, excess: f64, bytes: usize) -> f64 {
        let bytes = bytes as f64;
        let price = knob("P2", 0.002) * libm::log2(bytes) + knob("PK", 0.0002) * bytes / 1024.0;
        // With a budget, the user has said what size is fine.
        let discount = if self.planner.problem.options.max_bytes.is_some() { 0.1 } else { 1.0 };
        libm::log1p(excess) + discount * price / self.planner.problem.table_ratio.sqrt()
    }

    fn is_better(&self, new: &Student, old: &Student) -> bool {
        self.cost(new.excess, new.bytes) < self.cost(old.excess, old.bytes)
    }
}

pub fn train(planner: &Planner, teacher: &Teacher, random: &mut Random) -> Result<Student> {
    let (options, progress) = (planner.problem.options, planner.problem.progress);
    progress.update("student", 0.0);
    let lessons = Lessons::new(planner, teacher, random);
    let budget = options.max_bytes.unwrap_or(usize::MAX);
    let axes =
        options.axes.unwrap_or(knob("SA", if budget < 4096 { 4.0 } else { AXES as f64 }) as usize);
    let lattices = options.lattices.unwrap_or(knob("SL", 32.0) as usize);
    let spec = planner.grow(planner.blueprint.additive(), lattices, axes, random)?;
    let mut student = lessons.teach(spec, knob("LEN0", 0.4), knob("R0", 1.0), random)?;
    let is_free = options.lattices.is_none() && knob("FIX", 0.0) == 0.0;

    // Doubling takes away about a third of the excess.
    while is_free
        && student.bytes < budget
        && student.spec.lattices.len() < knob("MAXL", 128.0) as usize
        && lessons.cost(student.excess * knob("GROW", 0.83), 2 * student.bytes)
            < lessons.cost(student.excess, student.bytes)
    {
        progress.update("growing", 0.0);
        let spec =
            planner.grow(student.spec.clone(), student.spec.lattices.len().max(1), axes, random)?;
        let larger = lessons.teach(spec, knob("LENG", 0.35), knob("RG", 1.0), random)?;
        if !lessons.is_better(&larger, &student) {
            break;
        }
        student = larger;
    }

    let yardstick = Yardstick::new(&student.spec, lessons.sample.examples(), &lessons.rows, random);
    let first_bytes = student.bytes as f64;
    while is_free || student.bytes > budget {
        progress.update("pruning", 1.0 - student.bytes as f64 / first_bytes);
        let goal = (student.bytes as f64 * knob("KEEP", 0.7)) as usize;
        let goal = if student.bytes > budget { goal.max(budget) } else { goal };
        let mut spec = student.spec.clone();
        if !prune::shrink(&mut spec, &yardstick, goal, options)? {
            break;
        }
        let smaller = lessons.teach(spec, knob("LENP", 0.12), knob("RP", 0.7), random)?;
        if student.bytes <= budget && !lessons.is_better(&smaller, &student) {
            break;
        }
        student = smaller;
    }
    progress.update("polishing", 0.0);
    lessons.teach(student.spec, knob("LENF", 0.6), knob("RF", 0.7), random)
}
