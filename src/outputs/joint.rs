//! What loading keeps of the outputs of a version 2 file.

use core::num::NonZeroUsize;

use crate::Model;
use crate::format::{Head, Heads, OutputKind};
use crate::input::Value;
use crate::invariant::Assured;
use crate::model::Contents;
use crate::output::Output;
use crate::scalar::Row;
use crate::softmax::{self, Share};

/// The outputs of a file, and which of them a model shows.
#[derive(Clone, Copy)]
pub(crate) struct Joint<'a> {
    pub lists: Lists<'a>,
    /// Every output's points.
    pub curve: &'a [u8],
    /// Whether no output has a curve or a link.
    pub are_plain: bool,
    /// The one output that the model shows, unless it shows all.
    pub viewed: Option<u8>,
    /// How a view of an unordered class scores. Only making one sets it, so that a program which
    /// makes none does not link the softmax.
    pub share: Option<fn(&Model, Row) -> Share>,
}

/// The terms of every output.
#[derive(Clone, Copy)]
pub(crate) struct Lists<'a> {
    pub heads: Heads<'a>,
    /// From the first list on.
    pub blocks: &'a [u8],
    /// The bytes from each list to the next, if the lists are alike. They then differ only in
    /// their vertices and in the calibrators of additive terms.
    pub stride: Option<NonZeroUsize>,
}

impl<'a> Lists<'a> {
    /// The blocks from an output's list on.
    #[inline(always)]
    pub fn of(&self, head: &Head) -> &'a [u8] {
        self.blocks.get(head.blocks as usize..).or_broken(&[])
    }
}

impl<'a> Joint<'a> {
    #[inline(always)]
    pub fn heads(&self) -> Heads<'a> {
        self.lists.heads
    }

    /// What the kernels read for one output, given what they read for any other.
    pub fn contents(&self, any: &Contents<'a>, head: &Head) -> Contents<'a> {
        Contents {
            blocks: self.lists.of(head),
            bias: head.bias,
            output: self.output(&any.output, head),
            ..*any
        }
    }

    #[inline(always)]
    fn output(&self, any: &Output, head: &Head) -> Output<'a> {
        Output::new(head.curve(self.curve).or_broken(&[]), any.precision, head)
    }

    /// Turns the raw score of each output into the bits of the score that it has on its own.
    #[inline(always)]
    pub fn finish_each<T: Value>(&self, any: &Output, values: &mut [i32]) {
        let each = values.iter_mut().zip(self.heads().heads);
        if !self.are_plain {
            return each.for_each(|(value, head)| {
                *value = bytemuck::must_cast(self.finish_in_stages::<T>(any, head, *value))
            });
        }
        // As most maps are. This compiles to a few instructions, and for integers to none.
        for (value, head) in each {
            let output = Output::new(&[], any.precision, &Head::without_link(head));
            *value = bytemuck::must_cast(T::finish(&output, *value));
        }
    }

    #[inline(never)]
    fn finish_in_stages<T: Value>(&self, any: &Output, head: &[u8; Head::BYTES], raw: i32) -> T {
        let score = Head::from_bytes(head).map(|head| T::finish(&self.output(any, &head), raw));
        score.or_broken(T::zeroed())
    }

    /// Gives classes their probabilities: unordered ones from their raw scores, and ordered ones
    /// from their own scores. `any` is the output of any class.
    #[inline(always)]
    pub fn finish_together<T: Value>(&self, any: &Output, values: &mut [i32]) {
        match self.heads().kind {
            OutputKind::Targets => {}
            OutputKind::Classes => softmax::in_place::<T>(any, values),
            OutputKind::OrderedClasses => {
                let mut later = T::zeroed();
                for value in bytemuck::must_cast_slice_mut::<_, T>(values).iter_mut().rev() {
                    (*value, later) = (value.excess_over(later), *value);
                }
            }
        }
    }
}
