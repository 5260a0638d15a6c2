//! Models of several outputs, and views of one of them.

mod joint;

use core::ffi::CStr;

use heapless::vec::VecView;

pub(crate) use self::joint::{Joint, Lists};
use crate::format::{OutputKind, find_section, section};
use crate::input::Value;
use crate::invariant::{Assured, broken};
use crate::model::Contents;
use crate::names::Strings;
use crate::scalar::Row;
use crate::scratch::with_scratch;
use crate::softmax::Share;
use crate::{Input, Model, RowError, Slots};

impl<'a> Model<'a> {
    /// How the outputs of the model's file belong together.
    pub fn output_kind(&self) -> OutputKind {
        self.joint().map_or(OutputKind::Targets, |joint| joint.heads().kind)
    }

    /// A view of one output, which is a model of its own.
    ///
    /// Its score is the target's value, the class's probability, or the chance of that ordered
    /// class or a later one. The raw score and the reasons of a class are that class's own.
    pub fn output(&self, output: usize) -> Option<Self> {
        if output >= self.output_count() {
            return None;
        }
        let Some(&joint) = self.several() else { return Some(*self) };
        let contents = joint.contents(&self.contents, &joint.heads().get(output)?);
        let share = (joint.heads().kind == OutputKind::Classes).then_some(share as _);
        self.showing(contents, Joint { viewed: Some(output as u8), share, ..joint })
    }

    /// The name of a target or the label of a class. A stripped model has none, and nor has a file
    /// of one output.
    pub fn output_name(&self, output: usize) -> Option<&'a CStr> {
        let first = self.joint()?.viewed.unwrap_or(0);
        let names = Strings(find_section(self.sections, section::OUTPUT_NAMES)?);
        names.skip(first.into()).take(self.output_count()).nth(output)
    }

    /// Writes the score of each output: a target's value, or a class's probability.
    #[inline]
    pub fn score_outputs(&self, row: &[f32], scores: &mut [f32]) -> Result<(), RowError> {
        self.score_outputs_into(row, scores.into())
    }

    /// [`score_outputs`](Self::score_outputs) for an integer row. Each score counts in the
    /// [`score_exponent`](Self::score_exponent) of its [`output`](Self::output).
    #[inline]
    pub fn score_outputs_int(&self, row: &[i32], scores: &mut [i32]) -> Result<(), RowError> {
        self.score_outputs_into(row, scores.into())
    }

    /// [`score_outputs`](Self::score_outputs) for either type of row, into memory that need not be
    /// initialised.
    #[inline]
    pub fn score_outputs_into<T: Input>(
        &self,
        row: &[T],
        mut scores: Slots<T>,
    ) -> Result<(), RowError> {
        self.admit_rows(row, 1)?;
        if scores.len() != self.output_count() {
            return Err(RowError::OutputCount {
                expected: self.output_count(),
                found: scores.len(),
            });
        }
        match self.several() {
            Some(joint) => self.score_several(joint, row, scores.bits()),
            None => scores.push(T::score(self, row)?),
        }
        Ok(())
    }

    /// Scores rows that lie one after another. `scores` gets the outputs of one row after another.
    #[inline]
    pub fn score_outputs_batch(&self, rows: &[f32], scores: &mut [f32]) -> Result<(), RowError> {
        self.score_outputs_batch_into(rows, scores.into())
    }

    /// [`score_outputs_batch`](Self::score_outputs_batch), into memory that need not be initialised.
    pub fn score_outputs_batch_into(
        &self,
        rows: &[f32],
        mut scores: Slots<f32>,
    ) -> Result<(), RowError> {
        let (features, outputs) = (self.feature_count().max(1), self.output_count().max(1));
        let count = rows.len().div_ceil(features);
        self.admit_rows(rows, count)?;
        let (expected, found) = (count.saturating_mul(outputs), scores.len());
        if expected != found {
            return Err(RowError::OutputCount { expected, found });
        }
        let Some(joint) = self.several() else { return self.score_batch_into(rows, scores) };
        let done = self.kernels.score_outputs_batch(&self.contents, joint, rows, &mut scores);
        let mut values = scores.bits();
        for (index, row) in rows.chunks_exact(features).enumerate().skip(done) {
            self.score_several(joint, row, values.part(index * outputs, outputs));
        }
        Ok(())
    }

    /// The file's outputs, if the model shows more than one.
    #[inline(always)]
    pub(crate) fn several(&self) -> Option<&Joint<'a>> {
        self.joint().filter(|_| self.output_count() > 1)
    }

    /// The place of the unordered class that this is a view of.
    #[inline(always)]
    pub(crate) fn class_index(&self) -> Option<usize> {
        let joint = self.joint().filter(|joint| joint.heads().kind == OutputKind::Classes)?;
        joint.viewed.map(usize::from)
    }

    /// What the kernels read for each output of a version 2 file, from a view too.
    pub(crate) fn siblings(&self) -> impl Iterator<Item = Contents<'a>> + Clone {
        let each = |joint: &'_ Joint<'a>| {
            let (joint, any) = (*joint, self.contents);
            joint.heads().iter().map(move |head| joint.contents(&any, &head))
        };
        self.joint().into_iter().flat_map(each)
    }

    /// The score of a model that is not scored by its raw score alone, or why there is none.
    #[inline(always)]
    pub(crate) fn score_class<T: Input>(&self, row: &[T]) -> Result<T, RowError> {
        let Some(share) = self.joint().and_then(|joint| joint.share) else {
            return Err(if self.several().is_some() {
                RowError::SeveralOutputs
            } else {
                RowError::InputType
            });
        };
        self.admit_rows(row, 1)?;
        Ok(share(self, Row::new(row)).probability())
    }

    /// Fills `values` with the bits of every output's score, given an admitted row.
    #[inline(always)]
    fn score_several<T: Value>(&self, joint: &Joint, row: &[T], mut values: Slots<i32>) {
        let are_alike = joint.heads().kind == OutputKind::Targets && joint.lists.stride.is_some();
        match self.kernels.scalar_map().filter(|map| are_alike && map.has_cells()) {
            Some(map) => {
                map.push_each(&self.contents, &joint.lists, row, &mut values).or_broken(());
                joint.finish_each::<T>(&self.contents.output, values.pushed());
            }
            None => self.score_lists(joint, row, values),
        }
    }

    #[inline(never)]
    fn score_lists<T: Value>(&self, joint: &Joint, row: &[T], mut values: Slots<i32>) {
        let heads = joint.heads();
        heads.iter().for_each(|head| values.push(head.bias));
        let values = values.pushed();
        if heads.kind == OutputKind::OrderedClasses {
            // All but the first have the terms of the last, whose contents the model holds.
            let sum = T::raw_units(self, row).wrapping_sub(self.contents.bias);
            values.iter_mut().skip(1).for_each(|value| *value = value.wrapping_add(sum));
        } else {
            self.kernels.add_lists(&self.contents, &joint.lists, Row::new(row), values);
        }
        if heads.kind != OutputKind::Classes {
            joint.finish_each::<T>(&self.contents.output, values);
        }
        joint.finish_together::<T>(&self.contents.output, values);
    }
}

/// See [`Joint::share`].
fn share(view: &Model, row: Row) -> Share {
    let Some((class, joint)) = view.class_index().zip(view.joint()) else {
        return broken(Share::NONE);
    };
    with_scratch(joint.heads().heads.len(), &mut |scratch: &mut VecView<i32>| {
        let mut raws = Slots::spare(scratch);
        joint.heads().iter().for_each(|head| raws.push(head.bias));
        let raws = raws.pushed();
        view.kernels.add_lists(&view.contents, &joint.lists, row, raws);
        Share::new(&view.contents.output, raws, class).or_broken(Share::NONE)
    })
}
