//! Models of several outputs, and views of one of them.

use core::ffi::CStr;

use heapless::vec::VecView;

use crate::backend::Kernels;
use crate::format::{Head, Heads, OutputKind, Settings, find_section, section};
use crate::input::Value;
use crate::invariant::Assured;
use crate::model::Contents;
use crate::names::Strings;
use crate::output::Output;
use crate::scratch::with_scratch;
use crate::softmax::Softmax;
use crate::{Model, RowError, Slots};

/// The outputs of a version 2 file.
#[derive(Clone, Copy)]
pub(crate) struct Joint<'a> {
    pub heads: Heads<'a>,
    /// Every output's list.
    pub blocks: &'a [u8],
    /// Every output's points.
    pub curve: &'a [u8],
    pub settings: Settings,
    /// The one output that the model shows, unless it shows all.
    pub viewed: Option<u8>,
}

impl<'a> Joint<'a> {
    /// What the kernels read for one output, given what they read for any other.
    pub fn contents(&self, any: &Contents<'a>, head: &Head) -> Contents<'a> {
        Contents {
            blocks: self.blocks.get(head.blocks as usize..).or_broken(&[]),
            bias: head.bias,
            output: self.output(head),
            ..*any
        }
    }

    fn output(&self, head: &Head) -> Output<'a> {
        Output::new(head.curve(self.curve).or_broken(&[]), &head.settings(self.settings))
    }

    /// Turns the raw scores of one row into the bits of its scores.
    fn finish<T: Value>(&self, values: &mut [i32]) {
        let outputs = self.heads.iter().map(|head| self.output(&head));
        if self.heads.kind == OutputKind::Classes {
            let Some(output) = outputs.clone().next() else { return };
            let softmax = Softmax::new(&output, values);
            for value in values {
                *value = bytemuck::must_cast(T::of_share(softmax.share(*value)));
            }
            return;
        }
        for (value, output) in values.iter_mut().zip(outputs) {
            *value = bytemuck::must_cast(T::finish(&output, *value));
        }
        if self.heads.kind == OutputKind::OrderedClasses {
            let mut later = T::zeroed();
            for value in bytemuck::must_cast_slice_mut::<_, T>(values).iter_mut().rev() {
                (*value, later) = (value.excess_over(later), *value);
            }
        }
    }
}

impl<'a> Model<'a> {
    /// The number of values that [`score_outputs`](Self::score_outputs) gives. A view has one.
    #[inline]
    pub fn output_count(&self) -> usize {
        self.several().map_or(1, |joint| joint.heads.heads.len())
    }

    /// How the outputs of the model's file belong together.
    pub fn output_kind(&self) -> OutputKind {
        self.joint().map_or(OutputKind::Targets, |joint| joint.heads.kind)
    }

    /// A view of one output, which is a model of its own.
    ///
    /// Its score is the target's value, the class's probability, or the chance of that ordered
    /// class or a later one. The raw score and the reasons of a class are that class's own.
    pub fn output(&self, output: usize) -> Option<Self> {
        if output >= self.output_count() {
            return None;
        }
        let mut view = *self;
        if self.several().is_some() {
            view.show(Some(output as u8))?;
            view.kernels = Kernels::new(self.backend(), &view.contents, self.input_type())?;
        }
        Some(view)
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
    pub fn score_outputs_into<T: crate::Input>(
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
            Some(joint) => {
                let mut values = scores.bits();
                self.raw_outputs(joint, row, &mut values);
                joint.finish::<T>(values.pushed());
            }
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
        if self.several().is_none() {
            return self.score_batch_into(rows, scores);
        }
        for (index, row) in rows.chunks_exact(features).enumerate() {
            self.score_outputs_into(row, scores.part(index * outputs, outputs))?;
        }
        Ok(())
    }

    /// The file's outputs, if the model shows more than one.
    #[inline(always)]
    pub(crate) fn several(&self) -> Option<&Joint<'a>> {
        self.joint().filter(|joint| joint.viewed.is_none())
    }

    /// The place of the unordered class that this is a view of.
    #[inline(always)]
    pub(crate) fn class_index(&self) -> Option<usize> {
        let joint = self.joint().filter(|joint| joint.heads.kind == OutputKind::Classes)?;
        joint.viewed.map(usize::from)
    }

    /// What the kernels read for each output of a version 2 file, from a view too.
    pub(crate) fn siblings(&self) -> impl Iterator<Item = Contents<'a>> + Clone {
        let each = |joint: &'_ Joint<'a>| {
            let (joint, any) = (*joint, self.contents);
            joint.heads.iter().map(move |head| joint.contents(&any, &head))
        };
        self.joint().into_iter().flat_map(each)
    }

    /// Runs `job` on the softmax and the raw scores of every class, given an admitted row.
    pub(crate) fn with_classes<T: Value, R>(
        &self,
        row: &[T],
        job: &mut dyn FnMut(&Softmax, &[i32]) -> R,
    ) -> Option<R> {
        let joint = self.joint()?;
        with_scratch(joint.heads.heads.len(), &mut |scratch: &mut VecView<i32>| {
            let mut raws = Slots::from(scratch.spare_capacity_mut());
            self.raw_outputs(joint, row, &mut raws);
            let raws = raws.pushed();
            Some(job(&Softmax::new(&self.contents.output, raws), raws))
        })
    }

    /// The score of a view of an unordered class, given an admitted row.
    pub(crate) fn class_score<T: Value>(&self, row: &[T]) -> Option<T> {
        let class = self.class_index()?;
        let share =
            self.with_classes(row, &mut |softmax, raws| Some(softmax.share(*raws.get(class)?)));
        Some(T::of_share(share??))
    }

    fn raw_outputs<T: Value>(&self, _: &Joint, row: &[T], raws: &mut Slots<i32>) {
        for contents in self.siblings() {
            raws.push(crate::scalar::raw_units(&contents, row));
        }
    }
}
