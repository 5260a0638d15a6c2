//! Which kernels models get, on both sides of each threshold. No CPU needs to have the lanes.

use std::vec;
use std::vec::Vec;

use super::*;
use crate::format::{HEADER_BYTES, Link, Payload, SLACK_BYTES, Settings};
use crate::lattice::Form;
use crate::simd::form::WithForm;
use crate::{Model, load};

const NEON: Widths = Widths { register: 16, narrow: 16, precision: Precision::Bits16 };
const AVX2: Widths = Widths { register: 32, narrow: 32, precision: Precision::Bits16 };
const AVX512: Widths = Widths { register: 64, narrow: 32, precision: Precision::Bits16 };

const fn at_32(widths: Widths) -> Widths {
    Widths { precision: Precision::Bits32, ..widths }
}

/// A model in outline, whose grids are all alike and whose vertices are all zero.
#[derive(Clone)]
struct Sketch {
    grids: usize,
    /// With none, the grids are categorical.
    knots: usize,
    knot_gap: f32,
    specials: usize,
    width: usize,
    output: i32,
    /// The terms of each block, and the sizes of their axes.
    blocks: Vec<(usize, Vec<usize>)>,
    interpolation: Interpolation,
    input: InputType,
}

fn sketch(grids: usize, terms: usize, sizes: &[usize]) -> Sketch {
    Sketch {
        grids,
        knots: 16,
        knot_gap: 1.0,
        specials: 0,
        width: 1,
        output: 0,
        blocks: vec![(terms, sizes.into())],
        interpolation: Interpolation::Multilinear,
        input: InputType::Float,
    }
}

fn halves(values: impl IntoIterator<Item = usize>) -> impl Iterator<Item = u8> {
    values.into_iter().flat_map(|value| (value as u16).to_le_bytes())
}

impl Sketch {
    fn simplex(self) -> Self {
        Self { interpolation: Interpolation::Simplex, ..self }
    }

    fn knots(self, knots: usize) -> Self {
        Self { knots, ..self }
    }

    fn width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    fn rows(&self) -> usize {
        1 + self.specials + self.knots.max(2)
    }

    fn banks(&self) -> Vec<u8> {
        let kind = match (self.knots, self.width) {
            (0, _) => BankKind::Categorical,
            (_, 1) => BankKind::Uniform,
            _ => BankKind::Numeric,
        };
        let mut bytes = Vec::new();
        for first in (0..self.grids).step_by(Bank::MAX_GRIDS) {
            let count = Bank::MAX_GRIDS.min(self.grids - first);
            bytes.extend([count as u8, kind as u8, self.specials as u8]);
            bytes.extend(halves([self.knots].into_iter().chain(first..first + count)));
            bytes.extend(halves([vec![self.rows(); count], vec![self.width; count]].concat()));
            for key in 0..self.specials + self.knots {
                bytes.extend((key as f32 * self.knot_gap).to_le_bytes().repeat(count));
            }
        }
        [bytes, vec![0]].concat()
    }

    fn blocks(&self, word_bytes: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (count, sizes) in &self.blocks {
            let vertices = if sizes.is_empty() { 0 } else { sizes.iter().product() };
            bytes.extend([*count as u8, sizes.len() as u8]);
            bytes.extend((vertices as u32).to_le_bytes());
            if sizes.iter().any(|&size| size > 2) {
                bytes.extend(halves(sizes.clone()));
            }
            let inputs = 0..count * sizes.len().max(1);
            bytes.extend(halves(inputs.map(|input| input % (self.grids * self.width))));
            bytes.extend(vec![0; vertices * count * word_bytes]);
        }
        [bytes, vec![0]].concat()
    }

    /// Writes the model, and lets the loader check it.
    fn loaded<R>(&self, Widths { precision, .. }: Widths, look: impl Fn(&Contents) -> R) -> R {
        let word = &self.output.to_le_bytes()[..precision.word_bytes()];
        let payload = Payload {
            outputs: &word.repeat(self.grids * self.rows() * self.width),
            blocks: &self.blocks(word.len()),
            banks: &self.banks(),
            curve: &[],
            settings: Settings {
                precision,
                interpolation: self.interpolation,
                input: self.input,
                link: Link::Identity,
                feature_count: self.grids as u32,
                bias: 0,
                output_bias: 0,
                raw_exponent: 0,
                output_exponent: 0,
                score_exponent: 0,
            },
            sections: &[0; SLACK_BYTES],
        };
        let file = postcard::to_extend(&payload, vec![0; HEADER_BYTES]).unwrap();
        let payload = postcard::from_bytes(&file[HEADER_BYTES..]).unwrap();
        look(&load::validate(&file, &payload).unwrap().0)
    }

    fn plan(&self, widths: Widths) -> Plan {
        self.loaded(widths, |contents| Plan::new(widths, contents, self.input, None))
    }

    fn row(&self, widths: Widths) -> RowDriver {
        self.plan(widths).row
    }

    fn first_grids(&self, widths: Widths) -> GridKernel {
        self.loaded(widths, |contents| {
            GridSpan::new(widths, &Banks(contents.banks).next().unwrap(), 0, self.input).kernel
        })
    }

    fn first_block(&self, widths: Widths) -> BlockKernel {
        self.loaded(widths, |contents| {
            let block = Blocks(contents.blocks, widths.precision).next().unwrap();
            BlockKernel::new(widths, &block, contents.interpolation)
        })
    }

    fn cut(&self, widths: Widths, rows: usize) -> Option<Cut> {
        let tiles = self.plan(widths).batch?;
        tiles.pay_for(rows).then(|| tiles.cut(widths, rows))
    }
}

fn map(axis_count: usize, segments: usize) -> RowDriver {
    RowDriver::Map(MapKernel { axis_count, is_simplex: false, segments })
}

const SMALLEST_KEPT: RowDriver = RowDriver::Kept { lines: 4 };

#[test]
fn these_tests_have_the_widths_of_the_real_back_ends() {
    #[cfg(target_arch = "x86_64")]
    assert_eq!(Widths::of::<crate::lanes::avx2::Avx2, i16>(), AVX2);
    #[cfg(all(target_arch = "x86_64", not(feature = "avx2-only")))]
    assert_eq!(Widths::of::<crate::lanes::avx512::Avx512, i32>(), at_32(AVX512));
    #[cfg(target_arch = "aarch64")]
    assert_eq!(Widths::of::<crate::lanes::neon::Neon, i16>(), NEON);
}

#[test]
fn integer_models_take_lanes_for_a_row_unless_they_are_maps() {
    let integer = |model| Sketch { input: InputType::Integer, ..model };
    assert_eq!(
        integer(sketch(8, 12, &[2; 3])).plan(AVX2),
        Plan { row: SMALLEST_KEPT, batch: None }
    );
    assert_eq!(integer(sketch(2, 1, &[16, 12])).row(AVX2), RowDriver::Scalar);
    for (knots, search) in [
        (0, CalledSearch::IntegerCodes),
        (4, CalledSearch::IntegerSegments),
        (5, CalledSearch::IntegerRunsOf4),
        (385, CalledSearch::Bisect(InputType::Integer)),
    ] {
        let kernel = integer(sketch(3, 2, &[]).knots(knots)).first_grids(AVX2);
        assert_eq!(kernel.search, Search::Called(search));
    }
}

#[test]
fn one_term_is_a_map_while_its_axes_and_knots_fit() {
    for widths in [NEON, AVX2, at_32(AVX512)] {
        assert_eq!(sketch(1, 1, &[]).row(widths), map(0, 16));
        assert_eq!(sketch(2, 1, &[16, 12]).knots(17).row(widths), map(2, 16));
        assert_eq!(sketch(2, 1, &[16, 12]).knots(18).row(widths), map(2, 32));
        assert_eq!(sketch(2, 1, &[16, 12]).knots(33).row(widths), map(2, 32));
        assert_eq!(sketch(2, 1, &[16, 12]).knots(34).row(widths), SMALLEST_KEPT);
        assert_eq!(sketch(3, 1, &[3; 3]).knots(18).row(widths), SMALLEST_KEPT);
        assert_eq!(sketch(3, 1, &[3; 3]).row(widths), map(3, 16));
        assert_eq!(sketch(4, 1, &[3; 4]).row(widths), SMALLEST_KEPT);
        assert_eq!(sketch(2, 2, &[16, 12]).row(widths), SMALLEST_KEPT);
    }
}

#[test]
fn a_map_is_simplex_only_on_two_axes() {
    assert_eq!(sketch(1, 1, &[5]).simplex().row(AVX2), map(1, 16));
    let kernel = MapKernel { axis_count: 2, is_simplex: true, segments: 16 };
    assert_eq!(sketch(2, 1, &[5, 5]).simplex().row(AVX2), RowDriver::Map(kernel));
    assert_eq!(sketch(3, 1, &[5; 3]).simplex().row(AVX2), SMALLEST_KEPT);
}

#[test]
fn a_map_takes_only_plain_calibrators() {
    let plain = || sketch(2, 1, &[2, 2]);
    // 2^-111, which is the least normal float after a division by 2^15.
    let (least_gap, end_of_axis) = (f32::from_bits(16 << 23), 1 << 14);
    assert_eq!(
        Sketch { knot_gap: least_gap, output: end_of_axis, ..plain() }.row(AVX2),
        map(2, 16)
    );
    for model in [
        plain().knots(0),
        plain().width(2),
        Sketch { specials: 1, ..plain() },
        Sketch { knot_gap: least_gap.next_down(), ..plain().knots(2) },
        Sketch { output: end_of_axis + 1, ..plain() },
    ] {
        assert_eq!(model.row(AVX2), SMALLEST_KEPT);
    }
}

#[test]
fn a_map_whose_kernel_would_read_past_the_file_is_not_one() {
    assert_eq!(sketch(2, 1, &[64, 2]).row(AVX2), map(2, 16));
    assert_eq!(sketch(2, 1, &[512, 2]).row(AVX2), SMALLEST_KEPT);
}

#[test]
fn steps_are_kept_while_there_is_room_for_them() {
    let is_kept = |model: Sketch, widths| matches!(model.row(widths), RowDriver::Kept { .. });
    for (widths, most_grids) in [(NEON, 32), (AVX2, 64), (AVX512, 128)] {
        assert!(is_kept(sketch(most_grids, 8, &[2; 4]), widths));
        assert_eq!(sketch(most_grids + 1, 8, &[2; 4]).row(widths), RowDriver::AsItGoes);
    }
    let blocks = |count| Sketch { blocks: vec![(3, vec![2, 2]); count], ..sketch(4, 0, &[]) };
    assert!(is_kept(blocks(7), AVX2));
    assert_eq!(blocks(8).row(AVX2), RowDriver::AsItGoes);
}

#[test]
fn kept_steps_take_the_least_scratch_that_holds_the_calibrators() {
    let row = |calibrators, widths| sketch(1, 8, &[2; 4]).width(calibrators).row(widths);
    for (calibrators, lines) in [(95, 4), (96, 8), (223, 8), (224, 16), (480, 32), (991, 32)] {
        assert_eq!(row(calibrators, AVX2), RowDriver::Kept { lines });
    }
    assert_eq!(row(992, AVX2), RowDriver::AsItGoes);
    assert_eq!(row(495, at_32(AVX2)), RowDriver::Kept { lines: 32 });
    assert_eq!(row(496, at_32(AVX2)), RowDriver::AsItGoes);
}

#[test]
fn the_search_follows_the_knots() {
    for (knots, search) in [
        (0, Search::Codes),
        (4, Search::Called(CalledSearch::Segments)),
        (5, Search::TwoRunsOf4),
        (9, Search::TwoRunsOf4),
        (10, Search::TwoRunsOf8),
        (17, Search::TwoRunsOf8),
        (18, Search::RunsOf8),
        (384, Search::RunsOf8),
        (385, Search::Called(CalledSearch::Bisect(InputType::Float))),
    ] {
        assert_eq!(sketch(3, 2, &[]).knots(knots).first_grids(AVX2).search, search);
    }
}

#[test]
fn the_blend_follows_the_widest_grid() {
    for (width, blend) in [
        (1, Blend::Together),
        (2, Blend::EachNarrow),
        (16, Blend::EachNarrow),
        (17, Blend::EachSeveral),
    ] {
        for widths in [AVX2, AVX512] {
            assert_eq!(sketch(3, 2, &[]).width(width).first_grids(widths).blend, blend);
        }
    }
}

#[test]
fn grids_that_fit_narrow_registers_use_them() {
    let is_narrow = |grids, width| sketch(grids, 2, &[]).width(width).first_grids(AVX512).is_narrow;
    assert_eq!([is_narrow(8, 16), is_narrow(9, 16), is_narrow(8, 17)], [true, false, false]);
}

/// Tells what a kernel would be compiled for: whether simplex, whether a cube, and the axes.
struct Probe;

impl WithForm for Probe {
    type Word = i16;
    type Result = (bool, bool, Option<usize>);

    fn with<F: Form>(self) -> Self::Result {
        (F::SIMPLEX, F::CUBE, F::AXES)
    }
}

#[test]
fn common_shapes_are_unrolled() {
    let unrolled = |size: usize, interpolation| -> Vec<usize> {
        let axes = |axis_count| {
            let model = Sketch { interpolation, ..sketch(9, 16, &vec![size; axis_count]) };
            let BlockKernel::Terms { shape, .. } = model.first_block(AVX2) else { panic!() };
            let (is_simplex, is_cube, known_axes) = Probe.with_form_of(shape);
            assert_eq!(is_simplex, interpolation == Interpolation::Simplex && axis_count > 0);
            assert_eq!(is_cube, size == 2 && axis_count != 1 || axis_count == 0);
            known_axes
        };
        (0..=9).filter_map(axes).collect()
    };
    assert_eq!(unrolled(2, Interpolation::Multilinear), [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(unrolled(2, Interpolation::Simplex), [0, 2, 3, 4, 5, 6, 8]);
    assert_eq!(unrolled(3, Interpolation::Multilinear), [0, 1, 2, 3]);
    assert_eq!(unrolled(3, Interpolation::Simplex), [0]);
}

#[test]
fn a_few_multilinear_cubes_are_folded_into_the_spare_lanes() {
    let folded = |axes, sharing| BlockKernel::Folded(Folding { axes, sharing });
    let cubes = |terms, axis_count| sketch(12, terms, &vec![2; axis_count]);
    assert_eq!(cubes(1, 5).first_block(AVX512), folded(2, 5));
    assert_eq!(cubes(1, 12).first_block(AVX512), folded(5, 5));
    assert_eq!(cubes(8, 6).first_block(AVX512), folded(2, 2));
    assert_eq!(cubes(16, 7).first_block(AVX512), folded(1, 1));
    assert_eq!(cubes(2, 6).first_block(NEON), folded(2, 2));
    let others = [cubes(1, 4), cubes(9, 6), cubes(17, 7), cubes(16, 9), cubes(1, 8).simplex()];
    for model in others.into_iter().chain([sketch(6, 1, &[3; 6])]) {
        assert!(matches!(model.first_block(AVX512), BlockKernel::Terms { .. }));
    }
}

#[test]
fn lanes_widen_past_the_vertices_that_16_bits_can_count() {
    let is_wide =
        |model: Sketch, widths| matches!(model.first_block(widths), BlockKernel::Wide { .. });
    assert!(!is_wide(sketch(2, 1, &[256, 128]), AVX2));
    assert!(is_wide(sketch(2, 1, &[256, 129]), AVX2));
    assert!(!is_wide(sketch(2, 1, &[256, 129]), at_32(AVX2)));
    assert!(!is_wide(sketch(16, 2, &[2; 16]), AVX2));
    assert!(is_wide(sketch(16, 2, &[2; 16]).simplex(), AVX2));
    for (terms, is_narrow) in [(8, true), (9, false)] {
        let kernel = sketch(2, terms, &[256, 129]).first_block(AVX512);
        assert_eq!(kernel, BlockKernel::Wide { is_narrow });
    }
}

#[test]
fn a_few_cells_are_scanned_and_more_are_gathered() {
    let cells = |terms, sizes: &[usize]| match sketch(2, terms, sizes).first_block(AVX2) {
        BlockKernel::Terms { cells, .. } => cells,
        other => panic!("{other:?}"),
    };
    assert_eq!(cells(2, &[3, 3]), 0b11_011);
    assert_eq!(cells(1, &[3, 3]), 0);
    assert_eq!(cells(40, &[33, 2]), u32::MAX.into());
    assert_eq!(cells(40, &[34, 2]), 0);
}

#[test]
fn a_batch_takes_tiles_once_it_repays_them() {
    let (small, large) = (sketch(2, 1, &[16, 12]), sketch(14, 32, &[2; 4]).width(10));
    for (model, widths, least) in
        [(&small, AVX2, 29), (&small, AVX512, 32), (&large, AVX2, 79), (&large, at_32(AVX2), 53)]
    {
        assert_eq!(model.cut(widths, least - 1), None);
        assert_eq!(model.cut(widths, least).map(|cut| cut.rows), Some(least));
    }
}

#[test]
fn less_than_a_quarter_of_a_vector_is_left_to_single_rows() {
    let tiled = |rows| sketch(2, 1, &[16, 12]).cut(AVX2, rows).unwrap().rows;
    assert_eq!([64, 67, 68, 79].map(tiled), [64, 64, 68, 79]);
}

#[test]
fn tiles_are_even_and_no_longer_than_a_strip() {
    let vectors = |rows| sketch(2, 1, &[16, 12]).cut(AVX2, rows).unwrap().vectors;
    assert_eq!([1024, 1040, 2048].map(vectors), [64, 33, 64]);
}

#[test]
fn calibrators_that_would_shorten_a_tile_are_blended_on_demand_unless_shared() {
    let keeps =
        |terms, rows| sketch(14, terms, &[2; 4]).width(10).cut(AVX2, rows).unwrap().keeps_outputs;
    // Ten vectors of 140 calibrators and ten working strips fit in a tile.
    assert_eq!([keeps(70, 160), keeps(70, 176), keeps(71, 176)], [true, false, true]);
}

#[test]
fn a_model_that_fits_no_tile_is_scored_row_by_row() {
    let has_tiles =
        |grids, width, widths| sketch(grids, 2, &[]).width(width).plan(widths).batch.is_some();
    assert_eq!([has_tiles(384, 1, AVX2), has_tiles(385, 1, AVX2)], [true, false]);
    assert_eq!([has_tiles(379, 2, AVX512), has_tiles(380, 2, AVX512)], [true, false]);
}

#[test]
fn several_outputs_share_what_their_lists_allow() {
    let driver = |file: &[u8], output: Option<usize>| {
        let whole = Model::load(file).unwrap();
        let model = output.map_or(whole, |output| whole.output(output).unwrap());
        let widths = Widths { precision: model.contents.precision, ..AVX512 };
        Plan::new(widths, &model.contents, model.input_type(), model.joint()).row
    };
    let maps = include_bytes!("../../../tests/models/v2-stripped-maps-16.mlat");
    let alike = include_bytes!("../../../tests/models/v2-classes-float-multilinear-16.mlat");
    let unlike = include_bytes!("../../../tests/models/v2-classes-float-simplex-32.mlat");
    let ordered = include_bytes!("../../../tests/models/v2-orderedclasses-float-simplex-16.mlat");
    assert!(matches!(driver(maps, None), RowDriver::Maps(_)));
    assert!(matches!(driver(maps, Some(1)), RowDriver::Map(_)));
    assert_eq!(driver(alike, None), RowDriver::KeptAlike);
    assert_eq!(driver(alike, Some(1)), RowDriver::AsItGoes);
    assert_eq!(driver(unlike, None), RowDriver::AsItGoes);
    assert!(matches!(driver(ordered, None), RowDriver::Kept { .. }));
}
