//! Multilinear interpolation along the axes that a kernel does not write out.

use super::Axis;

/// Visits a cell's faces depth first, so that only one value per axis waits for its partner.
pub(crate) struct Walk<'a, V, Extra> {
    outer: &'a mut [Axis<V, Extra>],
    finished: usize,
    pub offset: usize,
}

impl<'a, V: Copy, Extra> Walk<'a, V, Extra> {
    #[inline(always)]
    pub fn new(outer: &'a mut [Axis<V, Extra>], offset: usize) -> Self {
        Self { outer, finished: 0, offset }
    }

    /// Takes the value of the face at `offset` and moves on. After the last, returns the result.
    #[inline(always)]
    pub fn finish_face(&mut self, mut value: V, blend: impl Fn(V, V, V) -> V) -> Option<V> {
        let mut waiting = self.finished;
        self.finished += 1;
        for axis in self.outer.iter_mut().rev() {
            if waiting & 1 == 0 {
                axis.work = value;
                self.offset += axis.stride;
                return None;
            }
            value = blend(axis.work, value, axis.fraction);
            self.offset -= axis.stride;
            waiting >>= 1;
        }
        Some(value)
    }
}
