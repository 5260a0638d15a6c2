//! No damage to a file makes its reader panic. `fuzz/` does the same for longer.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use monolattice::format::checksum;
use monolattice_trainer::Result;
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::model::{Precision, Spec};

use crate::readers;

const NUMBERS: [&str; 12] =
    ["0", "1", "2", "3", "-1", "0.5", "255", "4097", "1e-45", "8e37", "1e308", "4294967296"];
const MARKS: &[u8] = b",;\t\"\r\n .-=[]{}1y\0\xff\xef";

/// Most changes swap a number or move a line, which gets past the syntax.
fn damage(text: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..text.len());
    let run = |from: usize, holds: fn(&u8) -> bool| {
        from..from + text[from..].iter().take_while(|byte| holds(byte)).count()
    };
    let number = run(run(at, |byte| !byte.is_ascii_digit()).end, u8::is_ascii_digit);
    let next_line = (run(at, |&byte| byte != b'\n').end + 1).min(text.len());
    let line = run(next_line, |&byte| byte != b'\n');
    let (place, new) = match random.u8(..6) {
        0 => (at..at + random.usize(..2), vec![*random.choice(MARKS).unwrap()]),
        1 => (line, Vec::new()),
        2 => (line.clone(), [&text[line.clone()], b"\n", &text[line]].concat()),
        _ => (number, random.choice(NUMBERS).unwrap().into()),
    };
    text.splice(place, new);
}

fn survives_damage(kind: &str, rounds: usize, read: fn(&[u8]) -> Result<()>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/samples").join(kind);
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let sample = fs::read(&path).unwrap();
        read(&sample).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let mut random = Rng::with_seed(1);
        let accepted = (0..rounds).filter(|_| {
            let mut text = sample.clone();
            (0..random.usize(1..4)).for_each(|_| damage(&mut text, &mut random));
            let outcome = std::panic::catch_unwind(|| read(&text));
            outcome.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&text))).is_ok()
        });
        let accepted = accepted.count();
        assert!(accepted > rounds / 20 && accepted < rounds, "{path:?}: {accepted} accepted");
    }
}

#[test]
fn json_survives_damage() {
    survives_damage("json", 500, readers::json);
}

#[test]
fn configs_survive_damage() {
    survives_damage("config", 100, readers::config);
}

#[test]
fn data_survives_damage() {
    survives_damage("data", 500, readers::data);
}

#[test]
fn tables_survive_damage() {
    survives_damage("table", 300, readers::table);
}

#[test]
fn names_and_notes_survive_damage() {
    let spec = Spec::from_json(include_str!("samples/json/shapes.json")).unwrap();
    let file = ModelFile::unproved(&spec, Precision::Bits16).unwrap();
    let sections = file.model().payload().unwrap().sections.len();
    let mut random = Rng::with_seed(1);
    let accepted = (0..1000).filter(|_| {
        let mut bytes = file.bytes().to_vec();
        let (body, sum) = bytes.split_last_chunk_mut().unwrap();
        body[body.len() - random.usize(1..=sections)] = *random.choice(MARKS).unwrap();
        *sum = checksum(body).to_le_bytes();
        readers::model(&bytes).is_ok()
    });
    assert!((50..950).contains(&accepted.count()));
}

/// A fuzzer's find: with its names the file passed, and stripping it then panicked.
#[test]
fn a_grid_that_no_term_reads_must_still_fit_its_feature() {
    let error = readers::model(include_bytes!("finds/unread-grid-without-categories.mlat"));
    crate::assert_mentions(error.unwrap_err(), &["categories disagree with its calibrators"]);
}
