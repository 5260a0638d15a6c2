//! Prints a [`Layout`] as C arrays of the narrowest types, and tells `templates/source` which code
//! they need.

use std::collections::BTreeMap;

use itertools::Itertools;
use minijinja::{Value, context};
use monolattice::SolveError;
use monolattice::format::{EXP2_COEFFICIENTS, InputType, Link, Precision, Settings};
use serde::Serialize;

use super::text;
use crate::cost::outline::WRITTEN_AXES;
use crate::export::layout::{GridPlace, HeadPlace, Known, Layout};

/// Up to this many integer knots, stepping through them takes fewer instructions than halving.
const MOST_SCANNED_KNOTS: usize = 20;
/// The largest object that avr-gcc takes.
const AVR_OBJECT_BYTES: usize = i16::MAX as usize;
/// What is left for tables in the 64 KiB that `pgm_read` reaches. Only one can be too large.
const AVR_TABLE_BYTES: usize = 60_000;

/// Added to an exponent, so that a record can hold it.
const EXPONENT_OFFSET: i32 = 160;

struct Printer<'a> {
    layout: &'a Layout,
    prefix: &'a str,
    arrays: Vec<Array>,
    array_bytes: usize,
    has_long_arrays: bool,
}

#[derive(Serialize)]
struct Array {
    name: &'static str,
    about: String,
    r#type: String,
    length: usize,
    entries: String,
    /// If it is too large for avr-gcc: how many of its entries come first, and the others.
    tail: Option<(usize, String)>,
}

/// Where the fields of an array of records are.
#[derive(Default, Serialize)]
struct Fields {
    /// The fields that are left out, because every record has the same value.
    constants: BTreeMap<&'static str, usize>,
    columns: BTreeMap<&'static str, usize>,
    r#type: &'static str,
}

/// The values of the template.
pub fn values(layout: &Layout, prefix: &str) -> Value {
    let mut printer =
        Printer { layout, prefix, arrays: Vec::new(), array_bytes: 0, has_long_arrays: false };
    let key_type = printer.add_keys();
    let grid_records = printer.add_grids();
    let [additive_records, lattice_records, axis_records] = printer.add_terms();
    printer.add_output();
    let head_records = printer.add_heads();
    printer.add_spans();
    printer.add_known_rows();
    let Printer { arrays, array_bytes, has_long_arrays, .. } = printer;
    let fits_avr = array_bytes <= AVR_TABLE_BYTES;
    let split =
        arrays.iter().find(|array| fits_avr && array.tail.is_some()).map(|array| array.name);
    let settings = layout.heads.iter().map(|head| head.settings);
    // The first of ordered classes is certain, so its units do not matter.
    let scored = settings.clone().rev().take(layout.sums);
    let linked = scored.filter(|each| each.link != Link::Identity);
    let power = |each: Settings| {
        let exponent = each.output_exponent;
        (exponent.to_string(), text::float(libm::ldexpf(1.0, exponent.into())))
    };
    let long_axes = layout.cohorts.iter().flat_map(|each| &each.axes).filter(|it| it.size > 2);
    context! {
        arrays, fits_avr, split, has_long_arrays, key_type,
        grid_records, additive_records, lattice_records, axis_records, head_records,
        exponent_offset => EXPONENT_OFFSET,
        written_axes => WRITTEN_AXES,
        reaches => layout.grids.iter().filter_map(|grid| grid.reach).sorted().dedup().collect_vec(),
        cohort_axes => layout.cohorts.iter().map(|each| each.axes.len()).sorted().dedup().collect_vec(),
        has_overshoots => long_axes.clone().any(|axis| axis.overshoots),
        has_limits => layout.rest.is_some() || long_axes.clone().any(|axis| !axis.overshoots),
        scans_knots => layout.input == InputType::Integer
            && layout.knots().all(|knots| knots.len() <= MOST_SCANNED_KNOTS),
        numeric => layout.keys.len(),
        has_specials => layout.grids.iter().any(|grid| grid.specials > 0),
        most_axes => layout.lattices.iter().map(|each| each.axes).max(),
        has_readers => layout.lattices.iter().any(|each| each.readers.len() > 1),
        links => settings.clone().map(|each| each.link).unique_by(|&link| link as u8).collect_vec(),
        // Unless they differ.
        link_bits => linked.map(|each| each.output_exponent.unsigned_abs()).all_equal_value().ok(),
        powers => settings.map(power).collect::<BTreeMap<_, _>>(),
        span_sets => layout.spans.ends.len(),
        skipped => layout.spans.skipped,
        ..Value::from_serialize(layout)
    }
}

impl Printer<'_> {
    /// Returns their type.
    fn add_keys(&mut self) -> String {
        let Layout { keys, input, .. } = self.layout;
        let are_short = keys.iter().flatten().all(|key| key.abs() <= i16::MAX.into());
        let (key_type, bytes) = match input {
            InputType::Float => ("float".into(), 4),
            InputType::Integer if are_short => ("short".into(), 2),
            InputType::Integer => (self.own("int"), 4),
        };
        let literal = |&key: &f64| match input {
            InputType::Float => text::float(key as f32),
            InputType::Integer => text::integer(key as i32),
        };
        let groups = keys.iter().map(|keys| keys.iter().map(literal).collect());
        let about = "Each numeric grid's special values, if any, and then its knots.";
        self.add_array("keys", about, (self.own("key"), bytes), groups.collect());
        key_type
    }

    fn add_grids(&mut self) -> Fields {
        let Layout { grids, outputs, ladders, extras, is_unrolled, .. } = self.layout;
        let about = "Each grid's outputs, a column for each calibrator. The rows are for a missing \
                     value, each\n * special value, then each knot or category. Zeros give the last \
                     row one to blend with.";
        if ladders.is_none() || extras.has_slopes {
            self.add_words("outputs", about, outputs);
        }
        let field = |get: fn(&GridPlace) -> usize| grids.iter().map(get).collect();
        let fields = [
            ("feature", field(|grid| grid.feature)),
            ("specials", field(|grid| grid.specials)),
            ("count", field(|grid| grid.count)),
            ("width", field(|grid| grid.width)),
        ];
        let top = extras.has_slopes.then(|| ("is_top", field(|grid| grid.is_top.into())));
        // A category takes any other grid's, so that it does not make the field vary.
        let any_reach = grids.first().and_then(|grid| grid.reach).filter(|_| !extras.is_small);
        let reach = any_reach
            .filter(|_| !is_unrolled)
            .map(|any| ("reach", grids.iter().map(|it| it.reach.unwrap_or(any)).collect()));
        let fields = fields.into_iter().chain(reach).chain(top).collect_vec();
        self.add_records("grids", "grid of knots or categories", &fields)
    }

    fn add_terms(&mut self) -> [Fields; 3] {
        let Layout { additive, lattices, axes, sums, .. } = self.layout;
        let (calibrators, read_by) =
            additive.iter().map(|term| (term.calibrator, term.sum)).unzip();
        let additive_fields = [("calibrator", calibrators), ("sum", read_by)];
        let (counts, readers) = lattices.iter().map(|it| (it.axes, it.readers.len())).unzip();
        let lattice_fields = [("axes", counts), ("readers", readers)];
        let (calibrators, sizes, bits) =
            axes.iter().map(|axis| (axis.calibrator, axis.size, axis.bits)).multiunzip();
        let axis_fields = [("calibrator", calibrators), ("size", sizes), ("bits", bits)];
        // A cohort's code has its shape built in.
        let reads_shapes = self.layout.rest.is_some() || self.layout.extras.has_slopes;
        let (lattice_fields, axis_fields) = match reads_shapes {
            true => (&lattice_fields[..], &axis_fields[..]),
            false => (&[][..], &axis_fields[..1]),
        };
        let found = [
            self.add_records("additive", "additive term", &additive_fields),
            self.add_records("lattices", "lattice", lattice_fields),
            self.add_records("axes", "axis of each lattice", axis_fields),
        ];
        self.add_vertices();
        if *sums > 1 && self.has_loops() {
            let readers = lattices.iter().flat_map(|each| &each.readers);
            let readers = readers.map(|sum| format!("{sum}u")).collect();
            let about = "The outputs that read each lattice. They share its cell and fractions.";
            self.add_array("readers", about, ("unsigned char".into(), 1), vec![readers]);
        }
        found
    }

    fn add_vertices(&mut self) {
        let Layout { axes, vertices, spare_vertices, is_unrolled, sums, .. } = self.layout;
        let each = if *sums > 1 { " for each of its readers" } else { "" };
        let mut about = format!("Each lattice's values{each}, with the first axis fastest.");
        // A map is printed as its sheet shows it.
        let mut groups = match axes.first() {
            Some(axis) if *is_unrolled => {
                vertices.concat().chunks(axis.size).map(<[i32]>::to_vec).collect()
            }
            _ => vertices.clone(),
        };
        if *spare_vertices > 0 {
            about += "\n * Zeros give the last vertices a cell to begin.";
            groups.push(vec![0; *spare_vertices]);
        }
        self.add_words("vertices", &about, &groups);
    }

    fn add_output(&mut self) {
        let (knots, outputs) = self.layout.curve.iter().copied().unzip();
        self.add_integers(
            "curve_knots",
            "The sums at which the output calibrator bends.",
            &[knots],
        );
        self.add_words("curve_outputs", "Its output at each.", &[outputs]);
        if self.has_link() {
            let terms = EXP2_COEFFICIENTS.iter().map(|term| format!("{term}u")).collect();
            let about = "A polynomial for 2^x - 1 on [0, 1] that never falls, in units of 2^-30.";
            self.add_array("exp2_terms", about, (self.own("u32"), 4), vec![terms]);
        }
    }

    fn add_heads(&mut self) -> Fields {
        let Layout { heads, sums, curve, extras, input, .. } = self.layout;
        let list = |get: fn(&Settings) -> i32| [heads.iter().map(|it| get(&it.settings)).collect()];
        if heads.len() > 1 && (self.has_loops() || *sums == 1) {
            self.add_integers("biases", "Each output's bias.", &list(|each| each.bias));
        }
        if !extras.has_slopes {
            return Fields::default();
        }
        if heads.len() > 1 && !curve.is_empty() {
            let about = "What is added to each output calibrator's result.";
            self.add_integers("output_biases", about, &list(|each| each.output_bias));
        }
        // The unit of the link's input once it is widened, and that unit in the result's.
        let extra_bits =
            (Precision::Bits32.value_bits() - heads[0].settings.precision.value_bits()) as i32;
        let unit = |head: &HeadPlace| i32::from(head.settings.output_exponent) - extra_bits;
        let scale = |head: &HeadPlace| match (input, head.settings.link) {
            (InputType::Float, _) => unit(head),
            (InputType::Integer, Link::Identity) => -extra_bits,
            (InputType::Integer, _) => unit(head) - i32::from(head.settings.score_exponent),
        };
        // Ordered classes have the stages of the last.
        let heads = &heads[heads.len() - sums..];
        let field = |get: &dyn Fn(&HeadPlace) -> usize| heads.iter().map(get).collect();
        let fields = [
            ("first_point", field(&|head| head.first_point)),
            ("points", field(&|head| head.points)),
            ("link", field(&|head| head.settings.link as usize)),
            ("scale", field(&|head| (scale(head) + EXPONENT_OFFSET) as usize)),
        ];
        let units = ("unit", field(&|head| (unit(head) + EXPONENT_OFFSET) as usize));
        let fields = fields.into_iter().chain(self.has_link().then_some(units)).collect_vec();
        self.add_records("heads", "output", &fields)
    }

    fn add_spans(&mut self) {
        let spans = &self.layout.spans;
        let ends =
            spans.ends.iter().flatten().map(|ends| ends.map_or(vec![1, 0], |(a, b)| vec![a, b]));
        let about =
            "The first and last values that the inverse tries for each feature, or 1 and 0.";
        self.add_integers("spans", about, &ends.collect_vec());
        let skipped = spans.skipped.iter().map(|&(feature, at)| vec![feature as i32, at]);
        let about = "Each feature and special value that it steps over.";
        self.add_integers("skipped", about, &skipped.collect_vec());
    }

    fn add_known_rows(&mut self) {
        let Layout { known, input, extras, .. } = self.layout;
        let has_more = extras.has_slopes || extras.has_solve;
        let words = |Known { row, scores, output, slopes, solution }: &Known| {
            let output = (has_more && scores.len() > 1).then_some(*output as u32);
            let solution = solution.iter().flat_map(|call| {
                let status = match call.found {
                    Ok(_) => 0,
                    Err(SolveError::OutOfReach) => 1,
                    Err(_) => 2,
                };
                [call.feature as u32, call.wanted, status, call.found.unwrap_or(0)]
            });
            let words = itertools::chain!(row, scores, &output, slopes).copied().chain(solution);
            let literal = |bits: u32| match input {
                InputType::Float => format!("0x{bits:08X}u"),
                InputType::Integer => text::integer(bits.cast_signed()),
            };
            words.map(literal).collect()
        };
        let r#type = self.own(if *input == InputType::Float { "u32" } else { "int" });
        let about = "For the self-test: each row, and then the library's results for it.";
        self.add_array("known_rows", about, (r#type, 4), known.iter().map(words).collect());
    }

    fn has_link(&self) -> bool {
        self.layout.heads.iter().any(|head| head.settings.link != Link::Identity)
    }

    /// Whether any code walks the records.
    fn has_loops(&self) -> bool {
        !self.layout.is_unrolled || self.layout.extras.has_slopes
    }

    /// Adds an array of those fields that vary, in the narrowest type that holds them.
    fn add_records(
        &mut self,
        name: &'static str,
        record: &str,
        fields: &[(&'static str, Vec<usize>)],
    ) -> Fields {
        let mut found = Fields::default();
        let (mut names, mut columns) = (Vec::new(), Vec::new());
        for &(field, ref values) in fields {
            if values.iter().all_equal() {
                found.constants.extend(values.first().map(|&only| (field, only)));
            } else {
                found.columns.insert(field, columns.len());
                names.push(field);
                columns.push(values);
            }
        }
        if !columns.is_empty() && self.has_loops() {
            let are_bytes = columns.iter().copied().flatten().all(|&entry| entry <= u8::MAX.into());
            let bytes;
            (found.r#type, bytes) =
                if are_bytes { ("unsigned char", 1) } else { ("unsigned short", 2) };
            let rows = (0..columns[0].len()).cartesian_product(&columns);
            let entries = rows.map(|(row, column)| format!("{}u", column[row])).collect();
            let about = format!("For each {record}: {}.", names.join(", "));
            self.add_array(name, &about, (found.r#type.into(), bytes), vec![entries]);
        }
        found
    }

    fn add_words(&mut self, name: &'static str, about: &str, groups: &[Vec<i32>]) {
        let literals = |words: &Vec<i32>| words.iter().map(|word| format!("{word}u")).collect();
        let r#type = (self.own("word"), (self.layout.bits as usize).div_ceil(8));
        self.add_array(name, about, r#type, groups.iter().map(literals).collect());
    }

    fn add_integers(&mut self, name: &'static str, about: &str, groups: &[Vec<i32>]) {
        let literals = |group: &Vec<i32>| group.iter().copied().map(text::integer).collect();
        self.add_array(name, about, (self.own("i32"), 4), groups.iter().map(literals).collect());
    }

    fn add_array(
        &mut self,
        name: &'static str,
        about: &str,
        (r#type, bytes): (String, usize),
        groups: Vec<Vec<String>>,
    ) {
        let length = groups.iter().map(Vec::len).sum();
        if length > 0 {
            self.array_bytes += length * bytes;
            self.has_long_arrays |= length > u16::MAX.into();
            let (entries, tail) =
                if (AVR_OBJECT_BYTES + 1..=AVR_TABLE_BYTES).contains(&(length * bytes)) {
                    let mut head = groups.concat();
                    let tail = head.split_off(length / 2);
                    (text::initialiser(&[head]), Some((length / 2, text::initialiser(&[tail]))))
                } else {
                    (text::initialiser(&groups), None)
                };
            self.arrays.push(Array { name, about: about.into(), r#type, length, entries, tail });
        }
    }

    /// The name of one of the template's types.
    fn own(&self, r#type: &str) -> String {
        format!("{}_{type}", self.prefix)
    }
}
