//! Chooses the kernels for a model, and holds every threshold between them.
//!
//! A choice is a plain value that depends only on the model and on [`Widths`]. The drivers carry it
//! out. All kernels give the same bits, so a threshold can only change the speed.

#[cfg(all(test, feature = "full"))]
mod tests;

use super::Line;
use crate::format::{
    Bank, BankKind, Banks, Block, Blocks, InputType, Interpolation, OutputKind, Precision,
};
use crate::lanes::{Isa, Scalar, Word};
use crate::model::Contents;
use crate::outputs::Joint;
use crate::scalar;

/// All that a choice knows about a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Widths {
    /// The bytes of a register.
    register: usize,
    /// The bytes of a register of [`Isa::Narrow`].
    narrow: usize,
    precision: Precision,
}

impl Widths {
    #[inline(always)]
    pub const fn of<I: Isa, W: Word>() -> Self {
        let narrow = size_of::<<I::Narrow as Isa>::Register>();
        Self { register: size_of::<I::Register>(), narrow, precision: W::PRECISION }
    }

    #[inline(always)]
    const fn narrowed(self) -> Self {
        Self { register: self.narrow, ..self }
    }

    #[inline(always)]
    const fn words(self) -> usize {
        self.register / self.precision.word_bytes()
    }

    #[inline(always)]
    pub const fn floats(self) -> usize {
        // A register is never empty. Saying so keeps a panic for dividing by zero unlinked.
        if self.register < size_of::<f32>() { 1 } else { self.register / size_of::<f32>() }
    }
}

/// Which drivers score a model. [`GridSpan`] and [`BlockKernel`] choose the kernel of each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Plan {
    pub row: RowDriver,
    /// `None` if every batch is scored row by row.
    pub batch: Option<Tiles>,
}

impl Plan {
    pub fn new(
        widths: Widths,
        contents: &Contents,
        input: InputType,
        joint: Option<&Joint>,
    ) -> Self {
        let row = RowDriver::new(widths, contents, input, joint);
        // A batch has only float rows.
        Self {
            row,
            batch: Tiles::new(widths, contents, joint).filter(|_| input == InputType::Float),
        }
    }
}

/// How one row is scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RowDriver {
    Scalar,
    Map(MapKernel),
    /// A map for each output, all on the same calibrators.
    Maps(MapKernel),
    /// Runs steps that loading has kept, with so many lines of scratch.
    Kept {
        lines: usize,
    },
    /// Runs the steps of the first output for each of several that are alike.
    KeptAlike,
    /// Prepares each step when it comes to it.
    AsItGoes,
}

/// The steps that a model has room to keep.
pub(super) const KEPT_GRID_STEPS: usize = 8;
pub(super) const KEPT_BLOCK_STEPS: usize = 7;
/// Kept steps clear all of their scratch, which is a power of two of lines, up to this.
pub(super) const KEPT_LINES: usize = 32;

impl RowDriver {
    fn new(widths: Widths, contents: &Contents, input: InputType, joint: Option<&Joint>) -> Self {
        let is_float = input == InputType::Float;
        if !is_float && (scalar::Map::new(contents).is_some() || has_long_span(contents)) {
            return Self::Scalar;
        }
        let map = is_float.then(|| MapKernel::new(contents)).flatten();
        let alone = map.map_or_else(|| Self::in_steps(widths, contents), Self::Map);
        let Some(joint) = joint else { return alone };
        match (joint.heads().kind, joint.viewed, joint.lists.stride) {
            (OutputKind::OrderedClasses, ..) | (OutputKind::Targets, Some(_), _) => alone,
            // A view of a class sums its own list for a raw score, and every list for a score.
            (_, Some(_), _) | (_, _, None) => Self::AsItGoes,
            _ => match alone {
                Self::Map(kernel) if kernel.serves_several() => Self::Maps(kernel),
                _ if Self::in_steps(widths, contents) == Self::AsItGoes => Self::AsItGoes,
                _ => Self::KeptAlike,
            },
        }
    }

    fn in_steps(widths: Widths, contents: &Contents) -> Self {
        let grid_steps = Banks(contents.banks).map(|bank| bank.count.div_ceil(widths.floats()));
        let lines = row_lines(contents.calibrators, widths.precision);
        if lines <= KEPT_LINES
            && grid_steps.sum::<usize>() <= KEPT_GRID_STEPS
            && Blocks(contents.blocks, widths.precision).count() <= KEPT_BLOCK_STEPS
        {
            Self::Kept { lines: lines.next_power_of_two().max(4) }
        } else {
            Self::AsItGoes
        }
    }
}

/// Whether two neighbouring integer knots lie too far apart for the lanes.
fn has_long_span(contents: &Contents) -> bool {
    let mut grids = Banks(contents.banks).flat_map(|bank| bank.grids());
    grids.any(|grid| {
        let key = |index| i32::from_le_bytes(grid.key(index));
        let mut highs = grid.specials + 1..grid.rows.saturating_sub(1);
        !grid.is_categorical && highs.any(|high| key(high).checked_sub(key(high - 1)).is_none())
    })
}

/// The lines of scratch for one row. Vectors are stored and permuted whole, so it runs past the
/// last calibrator.
pub(super) const fn row_lines(calibrators: usize, precision: Precision) -> usize {
    calibrators * precision.word_bytes() / size_of::<Line>() + 2
}

/// The kernel for a model that is one curve or one small lattice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct MapKernel {
    pub axis_count: usize,
    pub is_simplex: bool,
    /// The segments that it has room for on each axis.
    pub segments: usize,
}

/// The two sizes of map: the most axes, and the most segments on each.
pub(super) const SHORT_MAP: (usize, usize) = (3, 16);
pub(super) const LONG_MAP: (usize, usize) = (2, 32);

impl MapKernel {
    fn new(contents: &Contents) -> Option<Self> {
        let precision = contents.precision;
        let mut blocks = Blocks(contents.blocks, precision);
        let block = blocks.next().filter(|block| block.count == 1 && blocks.next().is_none())?;
        let axis_count = block.axis_count;
        let mut needed = 0;
        for axis in 0..axis_count.max(1) {
            needed = Self::segments_of(contents, &block, axis)?.max(needed);
        }
        let (_, segments) = [SHORT_MAP, LONG_MAP]
            .into_iter()
            .find(|&(axes, segments)| axis_count <= axes && needed <= segments)?;
        // The kernel reads four bytes at each vertex.
        let has_slack = (map_reach(&block) - 1) * precision.word_bytes() + 4 <= block.values.len();
        // On one axis the two rules agree, so only the multilinear kernel exists.
        let is_built = axis_count != 1 || cfg!(feature = "multilinear");
        let is_simplex = contents.interpolation == Interpolation::Simplex && axis_count > 1;
        (has_slack && is_built && (!is_simplex || (axis_count, segments) == (2, SHORT_MAP.1)))
            .then_some(Self { axis_count, is_simplex, segments })
    }

    /// Whether it also exists for several outputs. Few do, as each is a kernel of its own.
    fn serves_several(self) -> bool {
        !self.is_simplex && self.axis_count == 2
    }

    /// The segments of an axis's calibrator, unless it needs a step that the kernel leaves out.
    fn segments_of(contents: &Contents, block: &Block, axis: usize) -> Option<usize> {
        let precision = contents.precision;
        let (grid, outputs) = contents.grid_of(block.calibrator(0, axis))?;
        let knot = |index| f32::from_le_bytes(grid.key(index));
        let output = |row| match precision {
            Precision::Bits16 => Scalar::<i16>::read(outputs, row).0,
            Precision::Bits32 => Scalar::<i32>::read(outputs, row).0,
        };
        let end = (block.size(axis) as i32 - 1) << precision.cell_bits(block.size(axis));
        // The kernel scales each segment's length down beforehand, which must be exact.
        let shortest = f32::MIN_POSITIVE * (1u32 << precision.fraction_bits()) as f32;
        let is_plain = !grid.is_categorical
            && (grid.specials, grid.width) == (0, 1)
            && (block.axis_count == 0 || (0..grid.rows).all(|row| output(row) <= end))
            && (1..grid.knots()).all(|high| knot(high) - knot(high - 1) >= shortest);
        is_plain.then(|| grid.knots() - 1)
    }
}

/// The words that a map's kernel may read. To it, the end of an axis is the start of one more
/// cell, whose far corners get no weight.
pub(super) fn map_reach(block: &Block) -> usize {
    let (mut stride, mut diagonal) = (1, 0);
    for axis in 0..block.axis_count.max(1) {
        (stride, diagonal) = (stride * block.size(axis), diagonal + stride);
    }
    stride + diagonal
}

/// As many grids of a bank as there are lanes, and the kernel that calibrates them for one row.
pub(super) struct GridSpan {
    pub count: usize,
    pub calibrators: usize,
    /// The words of all their outputs.
    pub words: usize,
    pub kernel: GridKernel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct GridKernel {
    /// Whether it runs on [`Isa::Narrow`].
    pub is_narrow: bool,
    pub search: Search,
    pub blend: Blend,
}

/// How a row's values are placed in some grids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Search {
    /// The values are categories.
    Codes,
    /// Picks one of two runs of segments, and halves that.
    TwoRunsOf4,
    TwoRunsOf8,
    /// Scans any number of runs, and halves one.
    RunsOf8,
    Called(CalledSearch),
}

/// The searches that a blend calls, so that they are not compiled into each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CalledSearch {
    /// Scans any number of segments, one at a time.
    Segments,
    /// Searches each grid alone.
    Bisect(InputType),
    IntegerCodes,
    IntegerSegments,
    IntegerRunsOf4,
}

/// How the calibrators of some grids are blended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blend {
    /// A grid to a lane.
    Together,
    /// A calibrator to a lane, and each grid in one narrow register, or in one or more whole ones.
    EachNarrow,
    EachSeveral,
}

/// With more knots than this for each grid, searching each alone beats scanning them together.
const SCAN_KNOTS: usize = 128;
/// Rows of up to this many registers are shuffled rather than gathered from.
pub(super) const SHUFFLED_REGISTERS: usize = 6;

impl GridSpan {
    /// The span that starts at grid `first`.
    #[inline(always)]
    pub fn new(widths: Widths, bank: &Bank, first: usize, input: InputType) -> Self {
        let count = widths.floats().min(bank.count - first);
        let (mut words, mut calibrators, mut widest) = (0, 0, 0);
        if bank.kind == BankKind::Uniform {
            (words, calibrators, widest) = (count * bank.grid(first).rows, count, 1);
        } else {
            for grid in (first..first + count).map(|index| bank.grid(index)) {
                words += grid.rows * grid.width;
                calibrators += grid.width;
                widest = grid.width.max(widest);
            }
        }
        Self {
            count,
            calibrators,
            words,
            kernel: GridKernel::new(widths, bank, input, count, widest),
        }
    }
}

impl GridKernel {
    /// For `count` grids of a bank, of which none has more than `widest` calibrators.
    #[inline(always)]
    fn new(widths: Widths, bank: &Bank, input: InputType, count: usize, widest: usize) -> Self {
        let narrow = widths.narrowed();
        let search = match (bank.knots, input) {
            (knots, _) if knots > SCAN_KNOTS * bank.count => {
                Search::Called(CalledSearch::Bisect(input))
            }
            (0, InputType::Float) => Search::Codes,
            (1..5, InputType::Float) => Search::Called(CalledSearch::Segments),
            (5..10, InputType::Float) => Search::TwoRunsOf4,
            (10..18, InputType::Float) => Search::TwoRunsOf8,
            (_, InputType::Float) => Search::RunsOf8,
            (0, InputType::Integer) => Search::Called(CalledSearch::IntegerCodes),
            (1..5, InputType::Integer) => Search::Called(CalledSearch::IntegerSegments),
            (_, InputType::Integer) => Search::Called(CalledSearch::IntegerRunsOf4),
        };
        let blend = match bank.kind {
            BankKind::Uniform if search != Search::RunsOf8 => Blend::Together,
            _ if widest <= narrow.words() => Blend::EachNarrow,
            _ => Blend::EachSeveral,
        };
        Self { is_narrow: count <= narrow.floats() && widest <= narrow.words(), search, blend }
    }
}

/// How the terms of a block are summed for one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BlockKernel {
    /// A term to a lane.
    Terms {
        shape: Shape,
        /// A bit for the first corner of each cell, or 0 unless scanning those beats gathering.
        cells: u64,
    },
    /// A term to a 32-bit lane, although words have 16 bits.
    Wide { is_narrow: bool },
    /// Multilinear cubes that leave room for several of their vertices in a vector.
    Folded(Folding),
}

/// How a few cubes fill a vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Folding {
    /// The first axes, which lie across the lanes.
    pub axes: u8,
    /// The base-2 logarithm of the number of axes whose inputs are looked up in one vector.
    pub sharing: u8,
}

/// The most vectors that the inputs of folded cubes take.
pub(super) const FOLDED_INPUTS: usize = 4;
/// With fewer axes left, a further fold would cost more than the blends that it saves.
const LEAST_OUTER_AXES: usize = 3;

impl Folding {
    /// For a block of multilinear cubes, if it pays.
    #[inline(always)]
    fn new(widths: Widths, block: &Block) -> Option<Self> {
        let sharing = (widths.words() / block.count.max(1)).checked_ilog2()? as usize;
        let axes = block.axis_count.saturating_sub(LEAST_OUTER_AXES).min(sharing);
        // A single fold of small cubes saves less than the wait for its shuffles.
        let pays = axes > 1 || axes == 1 && block.axis_count > 6;
        (pays && block.axis_count <= FOLDED_INPUTS << sharing)
            .then_some(Self { axes: axes as u8, sharing: sharing as u8 })
    }
}

impl BlockKernel {
    #[inline(always)]
    pub fn new(widths: Widths, block: &Block, interpolation: Interpolation) -> Self {
        if needs_wide_lanes(widths, block, interpolation) {
            // A gather takes time for its spare lanes too.
            return Self::Wide { is_narrow: block.count <= widths.narrowed().floats() };
        }
        let is_multilinear = interpolation == Interpolation::Multilinear;
        if block.is_cube()
            && is_multilinear
            && let Some(folding) = Folding::new(widths, block)
        {
            return Self::Folded(folding);
        }
        // Gathering costs about as much for each lane in use as scanning two cells.
        let most_cells = 2 * widths.words().min(block.count);
        let cells = if is_multilinear && !block.is_cube() { cell_starts(block) } else { None };
        let cells = cells.filter(|cells| cells.count_ones() as usize <= most_cells).unwrap_or(0);
        Self::Terms { shape: Shape::of(block, interpolation), cells }
    }
}

/// Whether a block has more vertices than a 16-bit lane can count. A multilinear cube counts none.
#[inline(always)]
pub(super) fn needs_wide_lanes(
    widths: Widths,
    block: &Block,
    interpolation: Interpolation,
) -> bool {
    widths.precision == Precision::Bits16
        && block.vertices > 1 << 15
        && !(block.is_cube() && interpolation == Interpolation::Multilinear)
}

/// A bit for the first corner of each cell, if they all fit.
#[inline(always)]
fn cell_starts(block: &Block) -> Option<u64> {
    let (mut starts, mut stride, mut last) = (1u64, 1, 0);
    for axis in 0..block.axis_count {
        let size = block.size(axis);
        last += size.wrapping_sub(2) * stride;
        if last >= 64 {
            return None;
        }
        for _ in 2..size {
            starts |= starts << stride;
        }
        stride *= size;
    }
    Some(starts)
}

/// Whether a simplex walk that may be at any of so many corners selects its vertex from them all,
/// rather than gathering it.
#[inline(always)]
pub(super) fn selects_corner(widths: Widths, corners: usize) -> bool {
    corners <= widths.words().max(20)
}

/// Hands a macro the shapes whose loops are unrolled into registers: whether simplex, whether a
/// cube, the numbers of axes, and further ones for precision 16 alone.
/// Each is a kernel in both drivers, for every back end.
macro_rules! unrolled_shapes {
    ($taker:ident) => {
        $taker! {
            false true [0 2 3 4 6] [5],
            false false [1 2 3] [],
            true true [2 3 4 6 8] [5],
            true false [] [],
        }
    };
}

pub(super) use unrolled_shapes;

/// What picks a block's kernel from [`unrolled_shapes`], in a row or a batch. A shape that is not
/// listed there gets a kernel that loops over the axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub is_simplex: bool,
    pub is_cube: bool,
    pub axis_count: usize,
}

impl Shape {
    #[inline(always)]
    pub fn of(block: &Block, interpolation: Interpolation) -> Self {
        let is_simplex = interpolation == Interpolation::Simplex && block.axis_count > 0;
        // One axis is too rare for two kernels.
        Self {
            is_simplex,
            is_cube: block.is_cube() && block.axis_count != 1,
            axis_count: block.axis_count,
        }
    }
}

/// The strips of a tile: 48 KiB, so that they stay in or near the first-level cache.
pub(super) const TILE_LINES: usize = 768;
/// The longest strip.
const STRIP_BYTES: usize = 2048;
/// The most grids of a model that is scored in tiles.
pub(super) const TILE_GRIDS: usize = 384;
/// The strips of a grid's places: its rows, then its fractions.
pub(super) const PLACES: usize = 2;
/// The features that are taken out of a tile's rows together.
pub(super) const COLUMNS: usize = 4;

/// What a model's size says about batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tiles {
    /// How many rows repay fetching every array for a tile.
    least_rows: u16,
    /// The strips that are needed beside the calibrators'.
    working_strips: u16,
    /// The vectors that fit in a tile if every calibrator has a strip.
    vectors_of_outputs: u16,
    /// The same if a grid with many calibrators keeps only its places.
    vectors_of_places: u16,
    /// Whether terms seldom share a calibrator, so that blending it on demand repeats little.
    is_separate: bool,
}

/// How one batch is cut into tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cut {
    /// The first rows, which go through tiles. The rest are scored one by one.
    pub rows: usize,
    /// The vectors of rows in a tile.
    pub vectors: usize,
    /// Whether every calibrator has a strip.
    pub keeps_outputs: bool,
    pub working_strips: usize,
}

impl Tiles {
    fn new(widths: Widths, contents: &Contents, joint: Option<&Joint>) -> Option<Self> {
        let word_bytes = widths.precision.word_bytes();
        let (mut grids, mut fewest_strips) = (0, 0);
        for grid in Banks(contents.banks).flat_map(|bank| bank.grids()) {
            grids += 1;
            fewest_strips += grid.width.min(PLACES);
        }
        let (mut terms, mut inputs, mut axis_count) = (0, 0, 1);
        let mut count_list = |list| {
            for block in Blocks(list, widths.precision) {
                terms += block.count;
                inputs += block.count * block.axis_count.max(1);
                axis_count = block.axis_count.max(axis_count);
            }
        };
        match joint.filter(|joint| joint.viewed.is_none()) {
            Some(joint) => {
                let mut previous = None;
                let heads = joint.heads().iter();
                let distinct =
                    heads.filter(|head| previous.replace(head.blocks) != Some(head.blocks));
                distinct.for_each(|head| count_list(joint.lists.of(&head)));
            }
            None => count_list(contents.blocks),
        }
        // Calibrating needs one grid's places and some columns of floats. After that, the same
        // strips hold the sums and the inputs of one term.
        let parts = size_of::<f32>() / word_bytes;
        let working = (PLACES + COLUMNS * parts).max(parts + axis_count);
        let fitting = |strips: usize| {
            TILE_LINES * size_of::<Line>() / (widths.register * (strips + working)).max(1)
        };
        // A fit to timings. One row is at its best with many terms, and slower with wide words.
        let least_rows =
            (56 + contents.calibrators.min(1024) / 2 + terms.min(64)).div_ceil(1 + word_bytes / 2);
        (grids <= TILE_GRIDS && fitting(fewest_strips) > 0).then(|| Self {
            least_rows: least_rows.max(widths.words()) as u16,
            working_strips: working as u16,
            vectors_of_outputs: fitting(contents.calibrators) as u16,
            vectors_of_places: fitting(fewest_strips) as u16,
            is_separate: inputs <= 2 * contents.calibrators,
        })
    }

    /// Whether a batch is long enough to repay tiles.
    #[inline(always)]
    pub fn pay_for(self, rows: usize) -> bool {
        rows >= self.least_rows.into()
    }

    /// The tiles for such a batch.
    #[inline(always)]
    pub fn cut(self, widths: Widths, rows: usize) -> Cut {
        // The last few rows are quicker one by one than in a vector of their own.
        let lanes = widths.words();
        let rows = rows.min((rows + 3 * lanes / 4) / lanes * lanes);
        let all = rows.div_ceil(lanes);
        let wanted = all.min(STRIP_BYTES / widths.register);
        let keeps_outputs =
            usize::from(self.vectors_of_outputs) >= if self.is_separate { wanted } else { 2 };
        let fitting = if keeps_outputs { self.vectors_of_outputs } else { self.vectors_of_places };
        let tiles = all.div_ceil(wanted.min(fitting.into()).max(1));
        Cut {
            rows,
            vectors: all.div_ceil(tiles.max(1)),
            keeps_outputs,
            working_strips: self.working_strips.into(),
        }
    }
}
