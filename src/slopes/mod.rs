//! The change of the score per unit of each feature.
//!
//! These are the slopes of the function that the model's tables describe. The work is in integers
//! with more bits than scoring keeps, so every CPU gives the same bits and the score's rounding
//! does not show. `docs/slopes.md` has the rules where that function bends.

mod motion;
mod real;
mod stages;
mod terms;

use heapless::vec::VecView;

use self::motion::{Motion, Nudge, extra_bits, set_in_motion};
use self::real::Real;
use crate::format::Link;
use crate::input::Value;
use crate::invariant::Assured;
use crate::model::Contents;
use crate::scratch::{on_stack, with_scratch};
use crate::{Input, Model, RowError, Slots};

/// A slope of an integer model: the result changes by `mantissa * 2^exponent` for each count of
/// the feature.
///
/// The mantissa has the slope's sign, and a magnitude from 2^29 to below 2^30. Both fields are 0
/// for a slope of zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Slope {
    /// The slope's sign and leading bits.
    pub mantissa: i32,
    /// The power of two that one unit of the mantissa is worth.
    pub exponent: i32,
}

impl Slope {
    /// The change of the result over `step` counts at this slope, rounded, and limited to
    /// `±i32::MAX`. A step of `1 << 16` gives the slope with 16 fraction bits.
    pub fn times(self, step: i32) -> i32 {
        // Further out, every product is 0 or at the limit.
        let exponent = self.exponent.clamp(-64, 64);
        (Real::new(self.mantissa, exponent) * Real::new(step, 0)).round()
    }
}

impl Model<'_> {
    /// Writes the change of the score per unit of each feature.
    ///
    /// Where the score bends, a slope is the one that holds as its feature rises. At the feature's
    /// last knot, it is the one that holds just below. It is 0 beyond the knots, and for a
    /// category, a special value or a missing value.
    #[inline]
    pub fn slopes(&self, row: &[f32], slopes: &mut [f32]) -> Result<(), RowError> {
        self.slopes_into(row, slopes.into())
    }

    /// [`slopes`](Self::slopes), into memory that need not be initialised.
    pub fn slopes_into(&self, row: &[f32], slopes: Slots<f32>) -> Result<(), RowError> {
        self.write_slopes(row, slopes, Real::to_float)
    }

    /// [`slopes`](Self::slopes) for an integer row: the change of [`score_int`](Self::score_int)
    /// for each count of a feature. It uses no floating point.
    #[inline]
    pub fn slopes_int(&self, row: &[i32], slopes: &mut [Slope]) -> Result<(), RowError> {
        self.slopes_int_into(row, slopes.into())
    }

    /// [`slopes_int`](Self::slopes_int), into memory that need not be initialised.
    pub fn slopes_int_into(&self, row: &[i32], slopes: Slots<Slope>) -> Result<(), RowError> {
        self.write_slopes(row, slopes, |slope| {
            let Real { mantissa, exponent } = slope.shifted(self.result_shift());
            Slope { mantissa, exponent }
        })
    }

    /// The power of two that turns a change of the score into one of an integer model's result.
    fn result_shift(&self) -> i32 {
        let output = &self.contents.output;
        let is_plain = output.link() == Link::Identity;
        -i32::from(if is_plain { output.exponent } else { output.score_exponent })
    }

    fn write_slopes<T: Input, S: Copy>(
        &self,
        row: &[T],
        mut slopes: Slots<S>,
        convert: impl Fn(Real) -> S,
    ) -> Result<(), RowError> {
        self.admit(row, 1)?;
        if slopes.len() != row.len() {
            return Err(RowError::Length { expected: row.len(), found: slopes.len() });
        }
        with_tight_scratch(row.len(), &mut |nudges: &mut VecView<Nudge>| {
            with_tight_scratch(self.contents.calibrators, &mut |motions: &mut VecView<Motion>| {
                self.nudge(row, nudges, motions).or_broken(());
            });
            for &Nudge { rises, effect } in &*nudges {
                slopes.push(convert(if rises { effect } else { -effect }));
            }
        });
        Ok(())
    }

    /// Finds each feature's effect on the score.
    fn nudge<T: Value>(
        &self,
        row: &[T],
        nudges: &mut VecView<Nudge>,
        motions: &mut VecView<Motion>,
    ) -> Option<()> {
        let contents = &self.contents;
        set_in_motion(contents, row, nudges, motions)?;
        let raw = terms::pull(contents, motions)?;
        let [if_falling, if_rising] = match self.class_index() {
            Some(class) => [self.compete(class, raw, nudges, motions)?; 2],
            None => {
                gather(motions, Real::ONE, nudges)?;
                stages::gains(&contents.output, raw, extra_bits(contents.precision))
            }
        };
        for Nudge { effect, .. } in nudges {
            *effect = *effect * if effect.mantissa < 0 { if_falling } else { if_rising };
        }
        Some(())
    }

    /// Gathers how a class gains on each other class, weighted by that one's odds against it.
    /// Returns what turns the sum into the change of its probability.
    #[inline(never)]
    fn compete(
        &self,
        class: usize,
        raw: i64,
        nudges: &mut [Nudge],
        motions: &mut [Motion],
    ) -> Option<Real> {
        let Contents { output, precision, .. } = self.contents;
        let unit = i32::from(output.exponent) - extra_bits(precision) as i32;
        // The class's own weight is known only at the end.
        gather(motions, Real::ZERO, nudges)?;
        let mut against = Real::ZERO;
        for (_, rival) in self.siblings().enumerate().filter(|&(index, _)| index != class) {
            let odds = stages::odds(terms::pull(&rival, motions)? - raw, unit);
            gather(motions, -odds, nudges)?;
            against = against + odds;
        }
        terms::pull(&self.contents, motions)?;
        gather(motions, against, nudges)?;
        Some(stages::chance_gain(against).shifted(unit))
    }
}

/// Moves each calibrator's pull into its feature's effect, with a weight.
fn gather(motions: &mut [Motion], weight: Real, nudges: &mut [Nudge]) -> Option<()> {
    for motion in motions {
        if motion.pull != 0 && !motion.speed().is_zero() {
            let Nudge { effect, .. } = nudges.get_mut(usize::from(motion.feature))?;
            let own = Real::from_wide(motion.pull, -30) * motion.speed();
            *effect = *effect + if weight == Real::ONE { own } else { own * weight };
        }
        motion.pull = 0;
    }
    Some(())
}

/// [`with_scratch`], with a step for maps and other small models, since these items are large.
#[inline(always)]
fn with_tight_scratch<T>(len: usize, job: &mut dyn FnMut(&mut VecView<T>)) {
    const FEW: usize = 8;
    if len <= FEW { on_stack::<T, (), FEW>(job) } else { with_scratch(len, job) }
}
