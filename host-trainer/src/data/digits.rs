//! Reads a short decimal, such as `-12.5`, with no branch on its length.
//!
//! A general parser loops over the digits, and mispredicts the end of nearly every cell. Here all
//! the bytes of a cell are handled at once, in one integer. With `fast-float2` alone, `score` takes
//! a third longer on rows like those of `benches/score_csv.rs`, which earns this its place.

/// How many bytes are loaded at a cell: a sign, and the longest short decimal.
pub(super) const WINDOW: usize = 1 + WIDTH;

const WIDTH: usize = 8;

const POWERS_OF_TEN: [f64; WIDTH] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; WIDTH])
}

/// The number in the first `length` bytes, if they are digits with at most one `mark` among them.
///
/// It is correctly rounded: both the digits and the power of ten are exact in `f64`.
#[inline(always)]
pub(super) fn short_decimal(text: &[u8], length: usize, mark: u8) -> Option<f64> {
    let window = text.first_chunk::<WINDOW>()?;
    let sign = usize::from(window[0] == b'-');
    let length = length.wrapping_sub(sign);
    if !(1..=WIDTH).contains(&length) {
        return None;
    }
    // Digits become their values. The last is the top byte, and leading zeros fill the rest.
    let bytes = u64::from_le_bytes(*window[sign..].first_chunk()?);
    let values = (bytes ^ each(b'0')) << (8 * (WIDTH - length));
    // The low bit of each byte that is above 9.
    let others = ((values.wrapping_add(each(0x76)) | values) & each(0x80)) >> 7;
    let before = others.wrapping_sub(1);
    let has_mark = others != 0;
    let digits = values ^ others.wrapping_mul((mark ^ b'0').into());
    if (others & before | digits & others.wrapping_mul(0xff)) != 0
        || length == usize::from(has_mark)
    {
        return None;
    }
    // What stands before the mark moves up into its place.
    let moved = digits & before & u64::from(has_mark).wrapping_neg();
    let digits = (digits ^ moved) | moved << 8;
    let places = others.leading_zeros() as usize / 8 % WIDTH;
    let size = f64::from(eight_digits(digits)) / POWERS_OF_TEN[places];
    Some(f64::from_bits(size.to_bits() | (sign as u64) << 63))
}

/// The value of eight digits, the first in the lowest byte: pairs, then fours, then all.
#[inline(always)]
fn eight_digits(digits: u64) -> u32 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_decimals_have_the_bits_of_the_standard_parser_and_nothing_else_is_taken() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut taken = 0;
        for _ in 0..300_000 {
            let byte = |_| match random.u8(..20) {
                0 | 1 => b'.',
                2 => *random.choice(b"-/:e ,\xb0\xff\x8a").unwrap(),
                _ => random.u8(b'0'..=b'9'),
            };
            let mut text: [u8; WINDOW + 2] = std::array::from_fn(byte);
            if random.bool() {
                text[0] = b'-';
            }
            let cell = &text[..random.usize(..text.len())];
            let body = cell.strip_prefix(b"-").unwrap_or(cell);
            let is_short = body.len() <= WIDTH && body.iter().all(|b| b".0123456789".contains(b));
            let expected = str::from_utf8(cell).ok().and_then(|cell| cell.parse::<f64>().ok());
            let found = short_decimal(&text, cell.len(), b'.').map(f64::to_bits);
            assert_eq!(found, expected.filter(|_| is_short).map(f64::to_bits), "{cell:?}");
            taken += usize::from(found.is_some());
        }
        assert!(taken > 100_000);
    }
}
