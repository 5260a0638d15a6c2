//! A checked, borrowed view of a model file, and scoring with it.

use core::fmt;

use crate::backend::Kernels;
use crate::format::{Banks, Grid, InputType, Interpolation, OutputKind, Payload, Precision};
use crate::input::Value;
use crate::invariant::Assured;
use crate::output::Output;
use crate::outputs::Joint;
use crate::{Backend, Feature, Input, LoadError, MISSING_INT, RowError, Slots, load};

/// A model, read in place. It is cheap to copy, and threads and interrupt handlers may share it.
///
/// A row holds the features in the model's order, a category as its index. NaN (for integers,
/// [`MISSING_INT`](crate::MISSING_INT)) and an invalid category both count as missing.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    /// Of the last output, in a model that shows several.
    pub(crate) contents: Contents<'a>,
    pub(crate) kernels: Kernels<'a>,
    pub(crate) sections: &'a [u8],
    file: &'a [u8],
    input: InputType,
    /// What a unit is worth, if the raw score is the score. Small models gain a tenth by it.
    #[cfg(simd)]
    plain_unit: Option<f32>,
    #[cfg(feature = "outputs")]
    direct: Option<InputType>,
    /// Kept apart from `joint`, since the optimiser may test a field of an absent one, and valgrind
    /// reports that.
    #[cfg(feature = "outputs")]
    output_count: u8,
    #[cfg(feature = "outputs")]
    joint: Option<Joint<'a>>,
}

/// What the kernels read. An array may run on to the end of the file, for loads that pass it.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    pub banks: &'a [u8],
    pub outputs: &'a [u8],
    pub blocks: &'a [u8],
    pub features: usize,
    pub calibrators: usize,
    pub bias: i32,
    pub precision: Precision,
    pub interpolation: Interpolation,
    pub output: Output<'a>,
}

impl<'a> Contents<'a> {
    /// The grid of a calibrator, and that grid's outputs.
    pub fn grid_of(&self, mut calibrator: usize) -> Option<(Grid<'a>, &'a [u8])> {
        let mut outputs = self.outputs;
        for bank in Banks(self.banks) {
            for grid in bank.grids() {
                if calibrator < grid.width {
                    return Some((grid, outputs));
                }
                calibrator -= grid.width;
                outputs = outputs.get(grid.rows * grid.width * self.precision.word_bytes()..)?;
            }
        }
        None
    }
}

impl<'a> Model<'a> {
    /// Checks a whole model file, which may lie at any address.
    pub fn load(bytes: &'a [u8]) -> Result<Self, LoadError> {
        let model = Self::load_prefix(bytes)?;
        let (expected, found) = (model.file.len(), bytes.len());
        if expected == found {
            Ok(model)
        } else {
            Err(LoadError::TrailingBytes { expected, found })
        }
    }

    /// Checks the model file at the start of `bytes`, such as a padded page of flash.
    pub fn load_prefix(bytes: &'a [u8]) -> Result<Self, LoadError> {
        let file = load::frame(bytes)?;
        let payload = load::decode(file)?;
        let (contents, joint) = load::validate(file, &payload)?;
        let input = payload.settings.input;
        #[cfg(feature = "outputs")]
        let output_count = joint.map_or(1, |joint| joint.heads().heads.len() as u8);
        Ok(Self {
            contents,
            kernels: Kernels::fastest(&contents, input, joint.as_ref()),
            sections: payload.sections,
            file,
            input,
            #[cfg(simd)]
            plain_unit: contents.output.plain_unit(),
            #[cfg(feature = "outputs")]
            direct: (output_count == 1).then_some(input),
            #[cfg(feature = "outputs")]
            output_count,
            #[cfg(feature = "outputs")]
            joint,
        })
    }

    /// The same model on another back end, if this build and CPU have it. Scores do not change.
    pub fn with_backend(self, backend: Backend) -> Option<Self> {
        let kernels = Kernels::new(backend, &self.contents, self.input, self.joint())?;
        Some(Self { kernels, ..self })
    }

    /// A view of the output that has these contents.
    pub(crate) fn showing(&self, contents: Contents<'a>, joint: Joint<'a>) -> Option<Self> {
        Some(Self {
            contents,
            kernels: Kernels::new(self.backend(), &contents, self.input, Some(&joint))?,
            #[cfg(simd)]
            plain_unit: contents.output.plain_unit(),
            #[cfg(feature = "outputs")]
            direct: joint.share.is_none().then_some(self.input),
            #[cfg(feature = "outputs")]
            output_count: 1,
            #[cfg(feature = "outputs")]
            joint: Some(joint),
            ..*self
        })
    }

    /// The number of values that [`score_outputs`](Self::score_outputs) gives. A view has one.
    #[inline]
    pub fn output_count(&self) -> usize {
        #[cfg(feature = "outputs")]
        return self.output_count.into();
        #[cfg(not(feature = "outputs"))]
        1
    }

    /// The outputs of the model's file, if it has version 2.
    #[inline(always)]
    pub(crate) fn joint(&self) -> Option<&Joint<'a>> {
        #[cfg(feature = "outputs")]
        return self.joint.as_ref();
        #[cfg(not(feature = "outputs"))]
        None
    }

    /// The type of a row, if one raw score decides the model's one score.
    #[inline(always)]
    fn direct(&self) -> Option<InputType> {
        #[cfg(feature = "outputs")]
        return self.direct;
        #[cfg(not(feature = "outputs"))]
        Some(self.input)
    }

    /// The back end that scores rows.
    pub fn backend(&self) -> Backend {
        self.kernels.backend()
    }

    /// The model file, without anything that followed it.
    pub fn bytes(&self) -> &'a [u8] {
        self.file
    }

    /// The parts of the file, for tools that take models apart.
    pub fn payload(&self) -> Result<Payload<'a>, LoadError> {
        load::decode(self.file)
    }

    /// The number of values in a row.
    #[inline]
    pub fn feature_count(&self) -> usize {
        self.contents.features
    }

    /// The number of stored calibrators, which decides how much stack scoring takes.
    pub fn calibrator_count(&self) -> usize {
        self.contents.calibrators
    }

    /// Whether rows hold floats or integers.
    pub fn input_type(&self) -> InputType {
        self.input
    }

    /// The score of a row.
    #[inline(always)]
    pub fn score(&self, row: &[f32]) -> Result<f32, RowError> {
        self.score_with(row, Self::finish_float)
    }

    /// Scores rows that lie one after another, one for each place in `scores`.
    #[inline]
    pub fn score_batch(&self, rows: &[f32], scores: &mut [f32]) -> Result<(), RowError> {
        self.score_batch_into(rows, scores.into())
    }

    /// [`score_batch`](Self::score_batch), into memory that need not be initialised.
    #[inline]
    pub fn score_batch_into(&self, rows: &[f32], mut scores: Slots<f32>) -> Result<(), RowError> {
        self.admit(rows, scores.len())?;
        let done = match self.direct() {
            Some(_) => self.kernels.score_batch(&self.contents, rows, &mut scores),
            None => 0,
        };
        for (index, row) in rows.chunks_exact(self.feature_count().max(1)).enumerate().skip(done) {
            scores.write(index, &[self.score(row)?]).or_broken(());
        }
        Ok(())
    }

    /// The sum of the terms, before the output calibrator and the link.
    #[inline]
    pub fn raw_score<T: Input>(&self, row: &[T]) -> Result<f32, RowError> {
        Ok(self.raw_units(row)? as f32 * self.contents.output.raw_unit())
    }

    /// The raw score as the exact integer that the model works with.
    #[inline]
    pub fn raw_units<T: Input>(&self, row: &[T]) -> Result<i32, RowError> {
        self.admit(row, 1)?;
        Ok(T::raw_units(self, row))
    }

    /// What one of [`raw_units`](Self::raw_units) is worth.
    ///
    /// Several targets each have their own, so it is NaN for them: ask each view.
    pub fn raw_unit(&self) -> f32 {
        if self.has_several_units() { f32::NAN } else { self.contents.output.raw_unit() }
    }

    /// The score of an integer row, in units of two to the power of
    /// [`score_exponent`](Self::score_exponent). Only vector lanes use any floating point for it.
    #[inline(always)]
    pub fn score_int(&self, row: &[i32]) -> Result<i32, RowError> {
        self.score_with(row, |model, raw| i32::finish(&model.contents.output, raw))
    }

    /// The [`score`](Self::score) of any row with these [`raw_units`](Self::raw_units).
    ///
    /// It is NaN where one raw score is not enough: for several outputs, and for an unordered class.
    #[inline(always)]
    pub fn finish(&self, raw_units: i32) -> f32 {
        self.direct().map_or(f32::NAN, |_| self.finish_float(raw_units))
    }

    #[inline(always)]
    fn finish_float(&self, raw_units: i32) -> f32 {
        #[cfg(simd)]
        if let Some(unit) = self.plain_unit {
            return raw_units as f32 * unit;
        }
        self.calibrate_and_link(raw_units)
    }

    #[cfg_attr(simd, inline(never))]
    fn calibrate_and_link(&self, raw_units: i32) -> f32 {
        f32::finish(&self.contents.output, raw_units)
    }

    /// The [`score_int`](Self::score_int) of any row with these [`raw_units`](Self::raw_units).
    ///
    /// It is [`MISSING_INT`] where [`finish`](Self::finish) is NaN.
    #[inline]
    pub fn finish_int(&self, raw_units: i32) -> i32 {
        self.direct().map_or(MISSING_INT, |_| i32::finish(&self.contents.output, raw_units))
    }

    /// The power of two that one unit of [`score_int`](Self::score_int) is worth.
    ///
    /// Several targets each have their own, so it is [`MISSING_INT`] for them: ask each view.
    pub fn score_exponent(&self) -> i32 {
        if self.has_several_units() {
            MISSING_INT
        } else {
            self.contents.output.score_exponent.into()
        }
    }

    fn has_several_units(&self) -> bool {
        self.several().is_some_and(|joint| joint.heads().kind == OutputKind::Targets)
    }

    /// One comparison both checks the type of the row and finds the models that need more.
    #[inline(always)]
    fn score_with<T: Input>(
        &self,
        row: &[T],
        finish: impl FnOnce(&Self, i32) -> T,
    ) -> Result<T, RowError> {
        if self.direct() != Some(T::TYPE) {
            return if Feature::Outputs.is_built() {
                self.score_class(row)
            } else {
                Err(RowError::InputType)
            };
        }
        self.admit_length(row, 1)?;
        Ok(finish(self, T::raw_units(self, row)))
    }

    /// Whether this model has one output, and `values` are `rows` rows for it.
    #[inline(always)]
    pub(crate) fn admit<T: Input>(&self, values: &[T], rows: usize) -> Result<(), RowError> {
        if self.direct() == Some(T::TYPE) {
            self.admit_length(values, rows)
        } else if self.several().is_some() {
            Err(RowError::SeveralOutputs)
        } else {
            self.admit_rows(values, rows)
        }
    }

    /// Whether `values` are `rows` rows for this model.
    #[inline(always)]
    pub(crate) fn admit_rows<T: Input>(&self, values: &[T], rows: usize) -> Result<(), RowError> {
        if T::TYPE != self.input {
            return Err(RowError::InputType);
        }
        self.admit_length(values, rows)
    }

    /// [`admit_rows`](Self::admit_rows), for values of the model's type.
    #[inline(always)]
    fn admit_length<T: Input>(&self, values: &[T], rows: usize) -> Result<(), RowError> {
        let is_built = match T::TYPE {
            InputType::Float => cfg!(feature = "float-input"),
            InputType::Integer => cfg!(feature = "integer-input"),
        };
        let (expected, found) = (rows.saturating_mul(self.feature_count()), values.len());
        if !is_built {
            Err(RowError::InputType)
        } else if expected != found {
            Err(RowError::Length { expected, found })
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Model<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("bytes", &self.file.len())
            .field("features", &self.feature_count())
            .field("backend", &self.backend())
            .finish_non_exhaustive()
    }
}
