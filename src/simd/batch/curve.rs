//! Applies an output calibrator to a tile's raw scores.

use crate::lanes::{CopiedLookup, Isa, Lanes, Vector, blend};
use crate::output::{Output, curve_point};
use crate::simd::place::integer_fraction;

/// [`Output::calibrate`], for each 32-bit lane of `sums`.
#[inline(always)]
pub(super) fn calibrate<I: Isa>(
    isa: I,
    output: &Output,
    buffer: &mut [u8],
    sums: &mut [I::Register],
) -> Option<()> {
    let points = output.curve;
    let span = curve_point(points.last()?).0.checked_sub(curve_point(points.first()?).0);
    // The lanes need a segment, and none as long as 2^31.
    if span.is_none_or(|span| span == 0) {
        let lanes: &mut [i32] = bytemuck::try_cast_slice_mut(sums).ok()?;
        lanes.iter_mut().for_each(|raw| *raw = output.calibrate(*raw));
        return Some(());
    }
    let (bytes, bits) = (points.as_flattened(), output.precision.fraction_bits());
    let (first, second) = buffer.split_at_mut(buffer.len() / 2);
    let raws = CopiedLookup::<I, i32>::new(isa, bytes, points.len(), 2, first)?;
    let outputs = CopiedLookup::<I, i32>::new(isa, bytes.get(4..)?, points.len(), 2, second)?;
    for sum in sums {
        let raw = Vector::<I, i32>::new(isa, *sum);
        let (mut segment, mut left) = (raw.splat(0), points.len() - 1);
        while left > 1 {
            let middle = segment + raw.splat((left / 2) as i32);
            segment = raws.get(middle).if_greater(raw, segment, middle);
            left -= left / 2;
        }
        let ends = [segment, segment + raw.splat(1)];
        // A short fraction, widened, blends to the same value.
        let fraction = integer_fraction(raw, raws.get_each(ends, 2), bits) << (31 - bits);
        let [low, high] = outputs.get_each(ends, 2);
        *sum = (blend(low, high, fraction) + raw.splat(output.bias)).register;
    }
    Some(())
}
