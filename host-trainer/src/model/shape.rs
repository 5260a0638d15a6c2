//! Index arithmetic on a table whose last axis runs fastest.

/// The axis sizes of a lattice.
#[derive(Clone, Copy, Debug)]
pub struct Shape<'a>(pub &'a [usize]);

impl Shape<'_> {
    /// The number of vertices, exact even where it passes every limit.
    pub fn vertex_count(self) -> u128 {
        self.0.iter().fold(1, |count: u128, &size| count.saturating_mul(size as u128))
    }

    /// The distance between neighbours along an axis.
    pub fn stride(self, axis: usize) -> usize {
        self.0[axis + 1..].iter().product()
    }

    /// A vertex's index along an axis.
    pub fn coordinate(self, vertex: usize, axis: usize) -> usize {
        vertex / self.stride(axis) % self.0[axis]
    }

    /// Where each vertex comes from, once the axes are put in this order.
    pub(crate) fn reordered(self, axes: impl IntoIterator<Item = usize>) -> Vec<usize> {
        axes.into_iter().fold(vec![0], |starts, axis| {
            let offsets = (0..self.0[axis] * self.stride(axis)).step_by(self.stride(axis));
            starts.iter().flat_map(|start| offsets.clone().map(move |by| start + by)).collect()
        })
    }

    /// Each pair of neighbours along an axis, the lower first, in rising order.
    pub fn edges(self, axis: usize) -> impl Iterator<Item = (usize, usize)> + Clone + use<> {
        let stride = self.stride(axis);
        let span = stride * self.0[axis];
        (0..self.0.iter().product()).step_by(span).flat_map(move |start| {
            (start..start + span - stride).map(move |low| (low, low + stride))
        })
    }
}
