//! Typed, safe vectors over any [`Isa`].

use core::marker::PhantomData;
use core::ops::{Add, BitAnd, Div, Mul, Shl, Shr, Sub};

use bytemuck::Zeroable;

use super::{IntoFloats, Isa, Lanes, Scalar, Word};

/// A register of words.
#[derive(Clone, Copy)]
pub(crate) struct Vector<I: Isa, W> {
    pub isa: I,
    pub register: I::Register,
    word: PhantomData<W>,
}

/// A register of floats, held as their bits.
#[derive(Clone, Copy)]
pub(crate) struct Floats<I: Isa>(pub Vector<I, i32>);

impl<I: Isa, W: Word> Vector<I, W> {
    pub const LANES: usize = size_of::<I::Register>() / W::BYTES;
    /// How many vectors of 32-bit lanes have as many lanes as this one.
    pub const PARTS: usize = 4 / W::BYTES;

    #[inline(always)]
    pub fn new(isa: I, register: I::Register) -> Self {
        Self { isa, register, word: PhantomData }
    }

    #[inline(always)]
    pub fn with(self, register: I::Register) -> Self {
        Self::new(self.isa, register)
    }

    #[inline(always)]
    pub fn filled(isa: I, value: i32) -> Self {
        Self::new(isa, isa.splat::<W>(value))
    }

    /// 0, 1, 2 and so on.
    #[inline(always)]
    pub fn lane_numbers(isa: I) -> Self {
        const fn counting(word_bytes: usize) -> [u8; 64] {
            let (mut bytes, mut index) = ([0; 64], 0);
            #[expect(clippy::indexing_slicing, reason = "evaluated while compiling")]
            while index < bytes.len() {
                bytes[index] = (index / word_bytes) as u8;
                index += word_bytes;
            }
            bytes
        }
        Self::load(isa, &const { counting(W::BYTES) }).unwrap_or(Self::filled(isa, 0))
    }

    /// The words at the start of `bytes`, if a whole register is there.
    #[inline(always)]
    pub fn load(isa: I, bytes: &[u8]) -> Option<Self> {
        Some(Self::new(isa, bytemuck::pod_read_unaligned(bytes.get(..size_of::<I::Register>())?)))
    }

    /// Writes every lane at the start of `bytes`, if they all fit.
    #[inline(always)]
    pub fn store(self, bytes: &mut [u8]) -> Option<()> {
        bytes
            .get_mut(..size_of::<I::Register>())?
            .copy_from_slice(bytemuck::bytes_of(&self.register));
        Some(())
    }

    /// The first lanes of a register of `i16`.
    #[inline(always)]
    pub fn from_halves(isa: I, halves: I::Register) -> Self {
        Self::new(isa, if W::BYTES == 2 { halves } else { isa.widen(halves)[0] })
    }

    /// A vector for each register.
    #[inline(always)]
    pub fn each<const N: usize>(isa: I, registers: [I::Register; N]) -> [Self; N] {
        let mut vectors = [Self::filled(isa, 0); N];
        for (vector, register) in vectors.iter_mut().zip(registers) {
            vector.register = register;
        }
        vectors
    }

    /// For each lane, the lane of `self` at its index; anything where that is out of range.
    #[inline(always)]
    pub fn shuffle(self, index: Self) -> Self {
        let mut window = I::Window::zeroed();
        self.store(bytemuck::bytes_of_mut(&mut window));
        self.with(self.isa.permute::<W>(&window, index.register))
    }

    /// The same bits as another word. The first lane of a narrower word keeps its value if it fits.
    #[inline(always)]
    pub fn cast<V: Word>(self) -> Vector<I, V> {
        Vector::new(self.isa, self.register)
    }

    #[inline(always)]
    pub fn first_lane(self) -> i32 {
        Scalar::<W>::read(bytemuck::bytes_of(&self.register), 0).0
    }

    /// The wrapping sum, at 32 bits, of `count` values, given a vector of them from each `first` on.
    #[inline(always)]
    pub fn sum(isa: I, count: usize, values: impl Fn(usize) -> Option<Self>) -> Option<i32> {
        let (mut sums, mut first) = (Vector::<I, i32>::filled(isa, 0), 0);
        loop {
            let value = values(first)?;
            let left = value.splat((count - first) as i32);
            let kept = left.if_greater(Self::lane_numbers(isa), value, value.splat(0)).register;
            sums = sums + sums.with(if W::BYTES == 2 { isa.add_pairs(kept) } else { kept });
            first += Self::LANES;
            if first >= count {
                break;
            }
        }
        Some(match Vector::<_, W>::load(isa.narrower(), bytemuck::bytes_of(&sums.register)) {
            Some(half) if count <= Vector::<I::Narrow, W>::LANES => half.isa.sum(half.register),
            _ => isa.sum(sums.register),
        })
    }

    /// The lanes at 32 bits. Only the first [`PARTS`](Self::PARTS) count.
    #[inline(always)]
    pub fn to_parts(self) -> [Vector<I, i32>; 2] {
        let [low, high] =
            if W::BYTES == 2 { self.isa.widen(self.register) } else { [self.register; 2] };
        [Vector::new(self.isa, low), Vector::new(self.isa, high)]
    }

    /// Undoes [`to_parts`](Self::to_parts).
    #[inline(always)]
    pub fn from_parts([low, high]: [Vector<I, i32>; 2]) -> Self {
        let isa = low.isa;
        Self::new(
            isa,
            if W::BYTES == 2 { isa.narrow([low.register, high.register]) } else { low.register },
        )
    }

    /// For each of the first `lanes` lanes, entry `index * stride + lane * skew` of an array.
    #[inline(always)]
    pub fn gather(self, array: &[u8], stride: usize, skew: usize, lanes: usize) -> Self {
        let isa = self.isa;
        let mut parts = self.to_parts();
        let part_lanes = Vector::<I, i32>::LANES;
        for (number, part) in parts.iter_mut().enumerate().take(Self::PARTS) {
            if number * part_lanes < lanes {
                let lane = Vector::lane_numbers(isa) + part.splat((number * part_lanes) as i32);
                let offsets = *part * part.splat((stride * W::BYTES) as i32)
                    + lane * part.splat((skew * W::BYTES) as i32);
                part.register = isa.gather(array, offsets.register);
            }
        }
        Self::from_parts(parts)
    }
}

impl<I: Isa> Floats<I> {
    /// Four neighbouring columns of as many rows as there are lanes, given each four rows in turn.
    #[inline(always)]
    pub fn transpose(
        isa: I,
        four_rows: impl Fn(usize) -> Option<[[u8; 16]; 4]>,
    ) -> Option<[I::Register; 4]> {
        let mut rows = [I::Register::zeroed(); 4];
        for group in 0..Vector::<I, i32>::LANES / 4 {
            for (register, row) in rows.iter_mut().zip(four_rows(4 * group)?) {
                *bytemuck::bytes_of_mut(register).as_chunks_mut().0.get_mut(group)? = row;
            }
        }
        let ([a, b], [c, d]) = (isa.zip(rows[0], rows[2]), isa.zip(rows[1], rows[3]));
        let ([first, second], [third, fourth]) = (isa.zip(a, c), isa.zip(b, d));
        Some([first, second, third, fourth])
    }

    #[inline(always)]
    pub fn splat(self, value: f32) -> Self {
        Self(self.0.splat(value.to_bits() as i32))
    }

    /// `if self >= other { then } else { otherwise }`
    #[inline(always)]
    pub fn if_reaches(
        self,
        other: Self,
        then: Vector<I, i32>,
        otherwise: Vector<I, i32>,
    ) -> Vector<I, i32> {
        then.with(then.isa.if_floats_reach([
            self.0.register,
            other.0.register,
            then.register,
            otherwise.register,
        ]))
    }

    /// `if self == other { then } else { otherwise }`
    #[inline(always)]
    pub fn if_equals(
        self,
        other: Self,
        then: Vector<I, i32>,
        otherwise: Vector<I, i32>,
    ) -> Vector<I, i32> {
        then.with(then.isa.if_floats_equal([
            self.0.register,
            other.0.register,
            then.register,
            otherwise.register,
        ]))
    }

    /// The lesser of this and a positive `bound`; either of the two for NaN.
    ///
    /// It compares their bits as integers, because the instruction for floats signals for NaN.
    #[inline(always)]
    pub fn at_most(self, bound: Self) -> Self {
        Self(self.0.min(bound.0))
    }

    #[inline(always)]
    pub fn truncate(self) -> Vector<I, i32> {
        self.0.with(self.0.isa.truncate_floats(self.0.register))
    }
}

macro_rules! operators {
    (words: $($operator:ident<$other:ty> $name:ident $(.$field:ident)?),*) => {$(
        impl<I: Isa, W: Word> $operator<$other> for Vector<I, W> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: $other) -> Self {
                self.with(self.isa.$name::<W>(self.register, other$(.$field)?))
            }
        }
    )*};
    (floats: $($operator:ident $name:ident $method:ident),*) => {$(
        impl<I: Isa> $operator for Floats<I> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                Self(self.0.with(self.0.isa.$method(self.0.register, other.0.register)))
            }
        }
    )*};
}

operators!(words: Add<Self> add.register, Sub<Self> sub.register, Mul<Self> mul.register);
operators!(words: BitAnd<Self> bitand.register, Shl<u32> shl, Shr<u32> shr);
operators!(floats: Add add add_floats, Sub sub sub_floats, Mul mul mul_floats, Div div div_floats);

impl<I: Isa, W: Word> Lanes for Vector<I, W> {
    type Word = W;
    type Exact = [I::Register; 2];

    #[inline(always)]
    fn splat(self, value: i32) -> Self {
        Self::filled(self.isa, value)
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.with(self.isa.min::<W>(self.register, other.register))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.with(self.isa.max::<W>(self.register, other.register))
    }
    #[inline(always)]
    fn if_greater(self, other: Self, then: Self, otherwise: Self) -> Self {
        self.with(self.isa.if_greater::<W>([
            self.register,
            other.register,
            then.register,
            otherwise.register,
        ]))
    }
    #[inline(always)]
    fn mul_exact(self, fraction: Self) -> Self::Exact {
        self.isa.mul_exact::<W>(self.register, fraction.register)
    }
    #[inline(always)]
    fn add_exact(self, a: Self::Exact, b: Self::Exact) -> Self::Exact {
        [self.isa.add_exact::<W>(a[0], b[0]), self.isa.add_exact::<W>(a[1], b[1])]
    }
    #[inline(always)]
    fn round(self, exact: Self::Exact) -> Self {
        self.with(self.isa.round::<W>(exact))
    }
    #[inline(always)]
    fn mul_round(self, fraction: Self) -> Self {
        self.with(self.isa.mul_round::<W>(self.register, fraction.register))
    }
    #[inline(always)]
    fn in_own_function(self, job: impl FnOnce()) {
        self.isa.run(job);
    }
    #[inline(always)]
    fn cube_fraction(self) -> Option<Self> {
        Some(self.with(self.isa.cube_fraction::<W>(self.register)?))
    }
}

impl<I: Isa> IntoFloats for Vector<I, i32> {
    type Floats = Floats<I>;

    #[inline(always)]
    fn to_floats(self) -> Floats<I> {
        Floats(self.with(self.isa.convert_to_floats(self.register)))
    }
    #[inline(always)]
    fn as_floats(self) -> Floats<I> {
        Floats(self)
    }
}
