//! Lays a model's integers out for `templates/model.c`, and tells it which code they need.

use std::collections::BTreeMap;

use itertools::Itertools;
use monolattice::format::EXP2_COEFFICIENTS;
use serde::Serialize;

use super::text;
use crate::data::{RowValues, Rows};
use crate::error::ensure;
use crate::export::probe_rows;
use crate::file::{Grid, ModelFile, Tables, Term};
use crate::spec::{Input, Interpolation, Link, Shape};
use crate::{Result, score};

/// Up to this many integer knots, stepping through them takes fewer instructions than halving.
const MOST_SCANNED_KNOTS: usize = 20;

#[derive(Default, Serialize)]
pub struct Scorer {
    /// Of a fraction.
    bits: u32,
    bias: i32,
    link: Link,
    link_bits: u8,
    output_bias: i32,
    unit: String,
    is_simplex: bool,
    /// Whether the model is one curve or map, which is scored without loops.
    is_unrolled: bool,
    /// If such a map's calibrators only number its breakpoints: each one's output for a missing
    /// value, and the bits of its step. They then need no table.
    ladders: Option<Vec<(i32, u32)>>,

    /// The numeric ones first.
    grids: Vec<CGrid>,
    numeric: usize,
    calibrators: usize,
    key_type: String,
    has_specials: bool,
    scans_knots: bool,
    /// How many 32-bit divisions an integer fraction takes.
    divisions: u32,

    additive: usize,
    lattices: usize,
    axes: Vec<CAxis>,
    most_axes: usize,
    are_cubes: bool,
    curve: usize,
    test_rows: usize,

    tables: Vec<CTable>,
    grid_records: Records,
    additive_records: Records,
    lattice_records: Records,
    axis_records: Records,
    table_bytes: usize,
    has_long_tables: bool,
    #[serde(skip)]
    prefix: String,
}

#[derive(Serialize)]
struct CGrid {
    feature: usize,
    count: usize,
    first_key: usize,
    first_output: usize,
    first_calibrator: usize,
}

#[derive(Serialize)]
struct CAxis {
    calibrator: usize,
    size: usize,
    bits: usize,
    stride: usize,
}

/// Where the fields of a table of records are.
#[derive(Default, Serialize)]
struct Records {
    /// The fields that are left out, because every record has the same value.
    constants: BTreeMap<&'static str, usize>,
    columns: BTreeMap<&'static str, usize>,
    r#type: &'static str,
}

#[derive(Serialize)]
struct CTable {
    name: &'static str,
    about: String,
    r#type: String,
    length: usize,
    entries: String,
}

impl Scorer {
    pub fn new(file: &ModelFile, prefix: &str, test_rows: usize) -> Result<Self> {
        let (tables, spec) = (file.tables(), file.spec());
        let settings = &tables.settings;
        ensure!(is_canonical(tables), "this file is irregular; export it to JSON and import that");
        let is_plain = |grid: &Grid| {
            !grid.knots.is_empty() && grid.specials.is_empty() && grid.columns.len() == 1
        };
        let mut scorer = Self {
            bits: settings.precision.fraction_bits(),
            bias: settings.bias,
            link: spec.output.link,
            link_bits: settings.output_exponent.unsigned_abs(),
            output_bias: settings.output_bias,
            unit: text::float(libm::ldexpf(1.0, settings.output_exponent.into())),
            is_simplex: spec.interpolation == Interpolation::Simplex,
            is_unrolled: matches!(&tables.terms[..], [term] if term.sizes.len() <= 2)
                && tables.grids.iter().all(is_plain),
            prefix: prefix.to_owned(),
            ..Self::default()
        };
        scorer.ladders = scorer.is_unrolled.then(|| ladders(tables)).flatten();
        if !tables.grids.is_empty() {
            scorer.add_keys(&tables.grids, spec.input);
            scorer.add_grids(&tables.grids);
            scorer.add_terms(tables);
        }
        scorer.add_output(tables);
        scorer.add_known_rows(file, &probe_rows(spec, test_rows))?;
        Ok(scorer)
    }

    fn add_keys(&mut self, grids: &[Grid], input: Input) {
        let grids = grids.iter().filter(|grid| !grid.knots.is_empty()).collect_vec();
        let keys =
            grids.iter().map(|grid| [&grid.specials[..], &grid.knots].concat()).collect_vec();
        let gaps = grids.iter().flat_map(|grid| grid.knots.windows(2).map(|two| two[1] - two[0]));
        let room = (gaps.fold(2.0, f64::max) as u32 - 1).leading_zeros();
        self.divisions = if room == 0 { self.bits } else { self.bits.div_ceil(room) };
        self.numeric = grids.len();
        self.has_specials = grids.iter().any(|grid| !grid.specials.is_empty());
        self.scans_knots = input == Input::Integer
            && grids.iter().all(|grid| grid.knots.len() <= MOST_SCANNED_KNOTS);
        let are_short = keys.iter().flatten().all(|key| key.abs() <= i16::MAX.into());
        let bytes;
        (self.key_type, bytes) = match input {
            Input::Float => ("float".into(), 4),
            Input::Integer if are_short => ("short".into(), 2),
            Input::Integer => (self.own("int"), 4),
        };
        let literal = |&key: &f64| match input {
            Input::Float => text::float(key as f32),
            Input::Integer => text::integer(key as i32),
        };
        let groups = keys.iter().map(|keys| keys.iter().map(literal).collect());
        let about = "Each numeric grid's special values, if any, and then its knots.";
        self.add_table("keys", about, (self.own("key"), bytes), groups.collect());
    }

    fn add_grids(&mut self, grids: &[Grid]) {
        let mut groups = Vec::new();
        let (mut first_key, mut first_output, mut reach) = (0, 0, 0);
        for grid in grids {
            let (rows, width) = (grid.rows(), grid.columns.len());
            groups
                .push((0..rows).flat_map(|row| grid.columns.iter().map(move |c| c[row])).collect());
            self.grids.push(CGrid {
                feature: grid.feature,
                count: rows - 1 - grid.specials.len(),
                first_key,
                first_output,
                first_calibrator: self.calibrators,
            });
            first_key += grid.specials.len() + grid.knots.len();
            first_output += rows * width;
            self.calibrators += width;
            reach = reach.max(first_output + width);
        }
        groups.push(vec![0; reach - first_output]);
        let about = "Each grid's outputs, a column for each calibrator. The rows are for a missing \
                     value, each\n * special value, then each knot or category. Zeros give the last \
                     row one to blend with.";
        if self.ladders.is_none() {
            self.add_words("outputs", about, groups);
        }

        let field = |get: fn(&Grid) -> usize| grids.iter().map(get).collect();
        let fields = [
            ("feature", field(|grid| grid.feature)),
            ("specials", field(|grid| grid.specials.len())),
            ("count", self.grids.iter().map(|grid| grid.count).collect()),
            ("width", field(|grid| grid.columns.len())),
        ];
        self.grid_records = self.add_records("grids", "grid of knots or categories", &fields);
    }

    fn add_terms(&mut self, tables: &Tables) {
        let (additive, lattices): (Vec<_>, Vec<_>) =
            tables.terms.iter().partition(|term| term.sizes.is_empty());
        for term in &lattices {
            let mut stride = 1;
            for (&calibrator, &size) in term.calibrators.iter().zip(&term.sizes) {
                let bits = tables.settings.precision.cell_bits(size) as usize;
                self.axes.push(CAxis { calibrator, size, bits, stride });
                stride *= size;
            }
        }
        let ranks = lattices.iter().map(|term| term.sizes.len()).collect_vec();
        (self.additive, self.lattices) = (additive.len(), lattices.len());
        self.most_axes = ranks.iter().copied().max().unwrap_or(0);
        self.are_cubes = self.axes.iter().all(|axis| axis.size == 2);

        let additive = additive.iter().map(|term| term.calibrators[0]).collect();
        self.additive_records =
            self.add_records("additive", "additive term", &[("calibrator", additive)]);
        self.lattice_records = self.add_records("lattices", "lattice", &[("rank", ranks)]);
        let (calibrators, sizes, bits) =
            self.axes.iter().map(|axis| (axis.calibrator, axis.size, axis.bits)).multiunzip();
        let fields = [("calibrator", calibrators), ("size", sizes), ("bits", bits)];
        self.axis_records = self.add_records("axes", "axis of each lattice", &fields);

        let mut vertices = lattices.iter().map(|term| first_axis_fastest(term)).collect_vec();
        if let ([all], Some(axis), true) = (&vertices[..], self.axes.first(), self.is_unrolled) {
            vertices = all.chunks(axis.size).map(<[i32]>::to_vec).collect();
        }
        self.add_words("vertices", "Each lattice's values, with the first axis fastest.", vertices);
    }

    fn add_output(&mut self, tables: &Tables) {
        self.curve = tables.curve.len();
        let (knots, outputs) =
            tables.curve.iter().map(|&(knot, output)| (text::integer(knot), output)).unzip();
        let about = "The sums at which the output calibrator bends.";
        self.add_table("curve_knots", about, (self.own("i32"), 4), vec![knots]);
        self.add_words("curve_outputs", "Its output at each.", vec![outputs]);
        if self.link != Link::Identity {
            let terms = EXP2_COEFFICIENTS.iter().map(|term| format!("{term}u")).collect();
            let about = "A polynomial for 2^x - 1 on [0, 1] that never falls, in units of 2^-30.";
            self.add_table("exp2_terms", about, (self.own("u32"), 4), vec![terms]);
        }
    }

    fn add_known_rows(&mut self, file: &ModelFile, rows: &Rows) -> Result<()> {
        let scores = score::scores(file, rows)?.into_iter();
        let bits = |value: f32| format!("0x{:08X}u", value.to_bits());
        let units = |score| libm::ldexp(score, -file.model().score_exponent()) as i32;
        let (r#type, values, scores): (_, Vec<_>, Vec<_>) = match &rows.values {
            RowValues::Float(values) => (
                "u32",
                values.iter().copied().map(bits).collect(),
                scores.map(|score| bits(score as f32)).collect(),
            ),
            RowValues::Integer(values) => (
                "int",
                values.iter().copied().map(text::integer).collect(),
                scores.map(units).map(text::integer).collect(),
            ),
        };
        let groups =
            values.chunks(rows.width).zip(scores).map(|(row, last)| [row, &[last]].concat());
        self.test_rows = rows.len();
        let about = "For the self-test: each row, and then the library's score for it.";
        self.add_table("known_rows", about, (self.own(r#type), 4), groups.collect());
        Ok(())
    }

    /// Adds a table of those fields that vary, in the narrowest type that holds them.
    fn add_records(
        &mut self,
        name: &'static str,
        record: &str,
        fields: &[(&'static str, Vec<usize>)],
    ) -> Records {
        let mut records = Records::default();
        let (mut names, mut columns) = (Vec::new(), Vec::new());
        for &(field, ref values) in fields {
            if values.iter().all_equal() {
                records.constants.extend(values.first().map(|&only| (field, only)));
            } else {
                records.columns.insert(field, columns.len());
                names.push(field);
                columns.push(values);
            }
        }
        if !columns.is_empty() && !self.is_unrolled {
            let are_bytes = columns.iter().copied().flatten().all(|&entry| entry <= u8::MAX.into());
            let bytes;
            (records.r#type, bytes) =
                if are_bytes { ("unsigned char", 1) } else { ("unsigned short", 2) };
            let rows = (0..columns[0].len()).cartesian_product(&columns);
            let entries = rows.map(|(row, column)| format!("{}u", column[row])).collect();
            let about = format!("For each {record}: {}.", names.join(", "));
            self.add_table(name, &about, (records.r#type.into(), bytes), vec![entries]);
        }
        records
    }

    fn add_words(&mut self, name: &'static str, about: &str, groups: Vec<Vec<i32>>) {
        let literals = |words: &Vec<i32>| words.iter().map(|word| format!("{word}u")).collect();
        let r#type = (self.own("word"), (self.bits as usize).div_ceil(8));
        self.add_table(name, about, r#type, groups.iter().map(literals).collect());
    }

    fn add_table(
        &mut self,
        name: &'static str,
        about: &str,
        (r#type, bytes): (String, usize),
        groups: Vec<Vec<String>>,
    ) {
        let length = groups.iter().map(Vec::len).sum();
        if length > 0 {
            self.table_bytes += length * bytes;
            self.has_long_tables |= length > u16::MAX.into();
            let entries = text::initialiser(&groups);
            self.tables.push(CTable { name, about: about.into(), r#type, length, entries });
        }
    }

    /// The name of one of the template's types.
    fn own(&self, r#type: &str) -> String {
        format!("{}_{type}", self.prefix)
    }
}

/// Whether the tables keep the rules that every built file does, which spare the C code some checks.
fn is_canonical(tables: &Tables) -> bool {
    let most = tables.calibrators().map(|(_, outputs)| outputs.iter().max()).collect_vec();
    let stays_on_axis = |(&calibrator, &size): (&usize, &usize)| {
        most[calibrator] <= Some(&((size as i32 - 1) << tables.settings.precision.cell_bits(size)))
    };
    tables.grids.is_sorted_by_key(|grid| grid.knots.is_empty())
        && tables.grids.iter().all(|grid| grid.specials.iter().all(|key| key.is_finite()))
        && tables.terms.iter().all(|t| t.calibrators.iter().zip(&t.sizes).all(stays_on_axis))
        && tables.settings.bias.min(tables.settings.output_bias) > i32::MIN
}

/// See [`Scorer::ladders`].
fn ladders(tables: &Tables) -> Option<Vec<(i32, u32)>> {
    let Term { calibrators, sizes, .. } = tables.terms.first()?;
    let ladder = |(index, (_, outputs)): (usize, (&Grid, &[i32]))| {
        let size = *sizes.get(calibrators.iter().position(|&each| each == index)?)?;
        let step = tables.settings.precision.cell_bits(size);
        let rungs = (0..size as i32).map(|vertex| vertex << step);
        rungs.eq(outputs[1..].iter().copied()).then_some((outputs[0], step))
    };
    tables.calibrators().enumerate().map(ladder).collect()
}

/// A lattice's values, in an order that puts the first pairs to be blended side by side.
fn first_axis_fastest(term: &Term) -> Vec<i32> {
    let mut sources = vec![0];
    for (axis, &size) in term.sizes.iter().enumerate() {
        let stride = Shape(&term.sizes).stride(axis);
        let layers = (0..size).flat_map(|at| sources.iter().map(move |start| start + at * stride));
        sources = layers.collect();
    }
    sources.iter().map(|&source| term.values[source]).collect()
}
