//! Decides one claim: by a proof from the tables if there is one, or else by looking for rows.

use itertools::Itertools;

use super::range::score_range;
use super::search::{Failure, Leg, Search, Test, spans, with};
use super::slack::{self, Slack};
use super::terms::{Pin, Step, Terms};
use super::{Subject, Verdict, Witness};
use crate::Result;
use crate::file::{ModelFile, Resolution, rounding_bound};
use crate::model::{Constraint, category_index, feature_index};
use crate::wording::{brief, shortest};

use crate::model::{Direction, Feature};

pub(super) struct Prover<'a> {
    file: &'a ModelFile,
    terms: &'a Terms<'a>,
    search: Search<'a>,
    /// The model's features, with the directions that the caller claims as well.
    features: &'a [Feature],
    resolution: Resolution,
    /// The most that the scorer's arithmetic can move one raw score.
    rounding: f64,
    /// Whether orders are claimed of the raw score, as those of an unordered class are.
    on_raw_score: bool,
}

const EXACT: f64 = 0.0;

impl<'a> Prover<'a> {
    pub fn new(file: &'a ModelFile, terms: &'a Terms, features: &'a [Feature]) -> Result<Self> {
        let rounding = rounding_bound(file.spec(), file.precision())?.raw;
        let (search, resolution) = (Search::new(file, terms), Resolution::of(file));
        Ok(Self { file, terms, search, features, resolution, rounding, on_raw_score: false })
    }

    pub fn about(self, subject: Subject) -> Self {
        Self { on_raw_score: subject == Subject::RawScore, ..self }
    }

    pub fn monotone(&self, feature: usize, direction: Direction) -> Verdict {
        self.ordered(feature, &self.terms.profile(feature, None), direction.sign(), None)
    }

    pub fn constraint(&self, constraint: &Constraint) -> Result<Verdict> {
        let named = self.named(constraint)?;
        let slack = self.slack(constraint)?;
        Ok(match *constraint {
            Constraint::Bounds { min, max } => self.bounds(min, max),
            Constraint::CategoryOrder { ref order, .. } => {
                let code = |label: &String| category_index(&self.features[named[0]], label);
                let codes: Vec<usize> = order.iter().map(code).try_collect()?;
                let pairs = codes.into_iter().tuple_windows().collect_vec();
                self.ordered(named[0], &self.terms.category_steps(named[0], &pairs), 1.0, None)
            }
            Constraint::Peak { at, .. } => self.turn(named[0], 1.0, at),
            Constraint::Valley { at, .. } => self.turn(named[0], -1.0, at),
            Constraint::Convex { .. } => self.bend(named[0], 1.0, slack),
            Constraint::Concave { .. } => self.bend(named[0], -1.0, slack),
            Constraint::Edgeworth { direction, .. } => {
                self.edgeworth([named[0], named[1]], direction.sign(), slack)
            }
            Constraint::Trapezoid { direction, .. } => {
                self.trapezoid([named[0], named[1]], direction.sign())
            }
            Constraint::RangeDominance { .. } => self.dominance([named[0], named[1]], slack),
            Constraint::Clamped { .. } => self.clamped(named[0]),
        })
    }

    /// The features of a constraint, once it is known to make sense.
    pub fn named(&self, constraint: &Constraint) -> Result<Vec<usize>> {
        constraint.check(self.features)?;
        constraint.features().iter().map(|name| feature_index(self.features, name)).collect()
    }

    /// How far the tables break a claim on the raw score. The others have no slack.
    pub fn slack(&self, constraint: &Constraint) -> Result<Slack> {
        let (terms, resolution) = (self.terms, self.resolution);
        Ok(match (constraint, &self.named(constraint)?[..]) {
            (Constraint::Convex { .. }, &[feature]) => slack::bend(terms, resolution, feature, 1.0),
            (Constraint::Concave { .. }, &[feature]) => {
                slack::bend(terms, resolution, feature, -1.0)
            }
            (Constraint::Edgeworth { direction, .. }, &[main, given]) => {
                let sign = direction.sign() * self.raw_sign(main);
                slack::interaction(terms, resolution, [main, given], sign)
            }
            (Constraint::RangeDominance { .. }, &[strong, weak]) => {
                slack::sweeps(terms, resolution, self.signed([strong, weak]))
            }
            _ => Slack::default(),
        })
    }

    /// Where the score stops moving with `sign`: by the stated value, or where its last term does.
    pub fn turning_point(&self, feature: usize, sign: f64, at: Option<f64>) -> Option<f64> {
        let before = self.moving(&self.terms.profile(feature, None), sign);
        at.map(|at| self.search.held(feature, at)).or(before.last().map(|step| step.to))
    }

    /// The way that the score moves as the raw score rises, unless the output calibrator turns.
    fn output_sign(&self) -> Option<f64> {
        let outputs = self.terms.spec.output.calibrator.as_ref().map_or(&[][..], |c| &c.outputs);
        [1.0, -1.0].into_iter().find(|sign| outputs.iter().map(|y| sign * y).is_sorted())
    }

    /// The way that the raw score is claimed to move as a monotone feature rises.
    fn raw_sign(&self, feature: usize) -> f64 {
        self.score_sign(feature) * self.output_sign().unwrap_or(1.0)
    }

    fn score_sign(&self, feature: usize) -> f64 {
        self.features[feature].monotonic.map_or(1.0, Direction::sign)
    }

    /// The steps along which the score may move in the direction of `sign`.
    fn moving(&self, steps: &[Step], sign: f64) -> Vec<Step> {
        let moves = |step: &&Step| match self.output_sign() {
            Some(output) => step.may_move(sign * output),
            None => step.may_move(1.0) || step.may_move(-1.0),
        };
        steps.iter().filter(moves).copied().collect()
    }

    /// Looks for a row whose score moves in the direction of `sign` along one of the steps.
    fn find_move(
        &self,
        feature: usize,
        steps: &[Step],
        sign: f64,
        pin: Option<Pin>,
    ) -> Option<Failure> {
        let held = pin.map(|pin| (pin.feature, self.end(pin.feature, pin.at_last)));
        let leg = |factor, value| -> Leg {
            (
                factor,
                held.into_iter().chain([(feature, self.search.ordinary(feature, value))]).collect(),
            )
        };
        self.search.run(&Test {
            features: &[feature],
            cases: [steps.len(), 1],
            legs: &|[at, _]| vec![leg(sign, steps[at].from), leg(-sign, steps[at].to)],
            on_raw_score: self.on_raw_score,
            floor: 0.0,
        })
    }

    fn end(&self, feature: usize, last: bool) -> f64 {
        let grid = self.search.grid(feature);
        grid[if last { grid.len() - 1 } else { 0 }]
    }

    /// The score never moves against `sign` along the steps.
    fn ordered(&self, feature: usize, steps: &[Step], sign: f64, pin: Option<Pin>) -> Verdict {
        let doubtful = self.moving(steps, -sign);
        if doubtful.is_empty() {
            return proved(EXACT, "no term ever moves the other way".into());
        }
        if let Some(failure) = self.find_move(feature, &doubtful, -sign, pin) {
            let moves = if sign > 0.0 { "falls" } else { "rises" };
            let score = if self.on_raw_score { "raw score" } else { "score" };
            let reason =
                format!("from one row to the next the {score} {moves} by {}", brief(-failure.sum));
            return self.refuted(reason, &failure.rows);
        }
        let only_rounding = self.output_sign().is_some_and(|output| {
            doubtful.iter().all(|step| (step.net * (sign * output)).low >= 0.0)
        });
        undecided(if only_rounding {
            "it holds in exact arithmetic, but terms pull both ways, so rounding may break it"
        } else {
            "some terms move the other way, though no row was found where they win"
        })
    }

    /// The score moves with `sign` up to one value of the feature, and against it from there.
    fn turn(&self, feature: usize, sign: f64, at: Option<f64>) -> Verdict {
        let steps = self.terms.profile(feature, None);
        let (mut before, mut after) = (self.moving(&steps, sign), self.moving(&steps, -sign));
        let earliest = before.last().map_or(f64::NEG_INFINITY, |step| step.to);
        let latest = after.first().map_or(f64::INFINITY, |step| step.from);
        let held = |value| self.search.held(feature, value);
        let stated = at.map(held);
        if stated.map_or(earliest <= latest, |at| held(earliest) <= at && at <= held(latest)) {
            let place = [earliest, latest].into_iter().find(|place| place.is_finite());
            let reason = at.or(place).map_or("the feature has no effect".into(), |place| {
                format!("every term turns at {}", place as f32)
            });
            return proved(self.turn_tolerance(feature), reason);
        }
        let mut rows = Vec::new();
        let mut latest = stated.unwrap_or(f64::INFINITY);
        after.retain(|step| held(step.from) < latest);
        while let Some(early) = self.find_move(feature, &after, -sign, None) {
            if stated.is_some() {
                return self.refuted("the score turns too early in these rows".into(), &early.rows);
            }
            (latest, rows) = (after[early.case[0]].from, early.rows);
            after.truncate(early.case[0]);
        }
        before.retain(|step| held(step.to) > held(latest));
        let Some(late) = self.find_move(feature, &before, sign, None) else {
            return undecided("terms turn at different places, though no rows were found that do");
        };
        let reason = match stated {
            Some(_) => "the score turns too late in these rows",
            None => {
                "the first two rows have already turned, but the last two, further on, have not"
            }
        };
        self.refuted(reason.into(), &[rows, late.rows].concat())
    }

    /// Calibrators that turn at a knot do so exactly. Different ones that cross a turning vertex
    /// may each round the place differently.
    fn turn_tolerance(&self, feature: usize) -> f64 {
        let axes = self.terms.axes(feature);
        let never_turns = |axis| {
            let edges = self.terms.edges(axis, None);
            edges.iter().all(|edge| edge.low >= 0.0) || edges.iter().all(|edge| edge.high <= 0.0)
        };
        let is_one_axis = axes.clone().map(|axis| (axis.calibrator, axis.cells())).all_equal();
        if is_one_axis || axes.clone().all(never_turns) { EXACT } else { 2.0 * self.rounding }
    }

    fn trapezoid(&self, [main, given]: [usize; 2], trust: f64) -> Verdict {
        let at_end = |at_last: bool| {
            let pin = Some(Pin { feature: main, at_last });
            let sign = trust * self.score_sign(main) * if at_last { 1.0 } else { -1.0 };
            self.ordered(given, &self.terms.profile(given, pin), sign, pin)
        };
        match (at_end(false), at_end(true)) {
            (Verdict::Proved { .. }, Verdict::Proved { .. }) => {
                proved(EXACT, "at both ends, no term ever moves inwards".into())
            }
            (refuted @ Verdict::Refuted { .. }, _) => refuted,
            (doubt, Verdict::Proved { .. }) | (_, doubt) => doubt,
        }
    }

    fn bounds(&self, min: Option<f64>, max: Option<f64>) -> Verdict {
        let range = score_range(self.file);
        let [low, high] = [range.low, range.high].map(|end| format!("{:?}", shortest(end)));
        let sides = [(1.0, min, range.low), (-1.0, max, range.high)].into_iter();
        let doubtful = sides.filter_map(|(sign, limit, reach)| {
            limit.map(|limit| (sign, sign * limit)).filter(|&(_, floor)| sign * reach < floor)
        });
        if doubtful.clone().next().is_none() {
            return proved(EXACT, format!("the tables reach only from {low} to {high}"));
        }
        for (sign, floor) in doubtful {
            let legs = &|_| vec![(sign, vec![])];
            let test = Test { features: &[], cases: [1, 1], legs, on_raw_score: false, floor };
            if let Some(failure) = self.search.run(&test) {
                return self.refuted("this row scores outside the bounds".into(), &failure.rows);
            }
        }
        undecided(&format!("the tables allow {low} to {high}, though no row was found outside"))
    }

    fn bend(&self, feature: usize, sign: f64, slack: Slack) -> Verdict {
        let grid = self.search.grid(feature);
        let chords = spans(grid.len()).into_iter().filter(|(a, b)| b - a > 1).collect_vec();
        let legs = |[at, _]: [usize; 2]| {
            let (first, last) = chords[at];
            let [a, x, b] = [first, first.midpoint(last), last].map(|index| grid[index]);
            let t = (x - a) / (b - a);
            let legs = [(1.0 - t, a), (-1.0, x), (t, b)].into_iter();
            legs.map(|(factor, value)| (sign * factor, vec![(feature, value)])).collect()
        };
        let wording =
            ["every term bends that way", "the middle row is on the wrong side of the chord"];
        self.within(slack, 2.0, wording, &[feature], [chords.len(), 1], &legs)
    }

    fn edgeworth(&self, features: [usize; 2], trust: f64, slack: Slack) -> Verdict {
        let sign = trust * self.raw_sign(features[0]);
        let grids = features.map(|feature| self.search.grid(feature));
        let spans = grids.each_ref().map(|grid| spans(grid.len()));
        let legs = |case: [usize; 2]| {
            let [[a0, a1], [b0, b1]] = [0, 1].map(|side| {
                let (from, to) = spans[side][case[side]];
                [from, to].map(|index| (features[side], grids[side][index]))
            });
            let corners = [(sign, a0, b0), (-sign, a1, b0), (-sign, a0, b1), (sign, a1, b1)];
            corners.map(|(factor, a, b)| (factor, vec![a, b])).into()
        };
        let wording =
            ["every cell twists that way", "the effects of the two steps are in the wrong order"];
        self.within(slack, 4.0, wording, &features, spans.each_ref().map(Vec::len), &legs)
    }

    /// A dominant feature and the other, each with the sign of its sweep in their difference.
    fn signed(&self, [strong, weak]: [usize; 2]) -> [(usize, f64); 2] {
        [(strong, self.raw_sign(strong)), (weak, -self.raw_sign(weak))]
    }

    fn dominance(&self, features: [usize; 2], slack: Slack) -> Verdict {
        let sweep = |(feature, sign): (usize, f64)| {
            [(-sign, false), (sign, true)]
                .map(|(factor, last)| (factor, vec![(feature, self.end(feature, last))]))
        };
        let legs = self.signed(features).map(sweep).concat();
        let wording = ["it holds at every vertex", "the second sweep is wider than the first"];
        self.within(slack, 4.0, wording, &features, [1, 1], &|_| legs.clone())
    }

    /// Decides a claim on a sum of raw scores, whose factors have magnitudes that add up to `size`.
    fn within(
        &self,
        slack: Slack,
        size: f64,
        [holds, fails]: [&str; 2],
        features: &[usize],
        cases: [usize; 2],
        legs: &dyn Fn([usize; 2]) -> Vec<Leg>,
    ) -> Verdict {
        let noise = size * self.rounding;
        let excused = slack.excused + self.terms.spec.tolerance.unwrap_or(0.0);
        if slack.found <= excused {
            return proved(slack.found + noise, holds.into());
        }
        let floor = -excused - noise;
        match self.search.run(&Test { features, cases, legs, on_raw_score: true, floor }) {
            Some(failure) => {
                self.refuted(format!("{fails}, by {}", brief(-failure.sum)), &failure.rows)
            }
            None => undecided(&format!(
                "the tables allow a violation of {}, though no rows were found that show one",
                brief(slack.found)
            )),
        }
    }

    fn clamped(&self, feature: usize) -> Verdict {
        let axes = self.terms.axes(feature).filter(|axis| !self.terms.is_additive(axis.term));
        for axis in axes {
            let ends = [false, true].map(|last| axis.end(last) / axis.cells() as f64);
            if ends != [0.0, 1.0] && ends != [1.0, 0.0] {
                let row = self.search.typical_row();
                let rows =
                    [false, true].map(|last| with(&row, &[(feature, self.end(feature, last))]));
                let (lattice, [first, last]) = (axis.term, ends.map(brief));
                let reason = format!("in lattice {lattice} these rows lie at {first} and {last}");
                return self.refuted(reason + ", on an axis from 0 to 1", &rows);
            }
        }
        proved(EXACT, "every axis starts and ends there".into())
    }

    fn refuted(&self, reason: String, rows: &[Vec<f64>]) -> Verdict {
        Verdict::Refuted {
            reason,
            rows: rows.iter().map(|row| Witness::new(self.file, row)).collect(),
        }
    }
}

fn proved(tolerance: f64, reason: String) -> Verdict {
    Verdict::Proved { reason, tolerance }
}

fn undecided(reason: &str) -> Verdict {
    Verdict::Undecided { reason: reason.to_owned() }
}
