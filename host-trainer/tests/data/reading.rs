use monolattice_trainer::Result;
use monolattice_trainer::data::{
    NO_LABEL, RawValues, ReadOptions, Table, Values, assemble_table, read_cells, read_table,
};

use crate::{Scratch, assert_mentions, lines};

const CLEAN: &str = "size,tree,y\n1.5,ash,1\n,oak,0\n-20.25,,1\n4,ash,0\n";

fn names(list: &[&str]) -> Vec<String> {
    list.iter().map(ToString::to_string).collect()
}

fn read_with(text: impl AsRef<[u8]>, options: &ReadOptions) -> Result<(Table, Vec<String>)> {
    read_table(Scratch::new().file("data.csv", text), options)
}

fn read(text: impl AsRef<[u8]>) -> Result<(Table, Vec<String>)> {
    read_with(text, &ReadOptions { required: names(&["y"]), ..ReadOptions::default() })
}

fn categorical(name: &str) -> ReadOptions {
    ReadOptions { categorical: names(&[name]), ..ReadOptions::default() }
}

/// Each column's name and cells, as text that compares equal even with NaN in it.
fn shown(table: &Table) -> Vec<String> {
    let cells = |values: &Values| -> Vec<String> {
        match values {
            Values::Numbers(numbers) => numbers.iter().map(f32::to_string).collect(),
            Values::Labels { labels, codes } => {
                let label = |code| if code == NO_LABEL { "" } else { &labels[code as usize] };
                codes.iter().map(|&code| format!("<{}>", label(code))).collect()
            }
        }
    };
    table.columns.iter().map(|c| format!("{}: {}", c.name, cells(&c.values).join(" "))).collect()
}

#[test]
fn ordinary_variations_give_the_same_table() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let semicolons = CLEAN.replace(',', ";");
    let variations = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n  \n,,\n"),
        CLEAN.replace("1.5", "\"1,5\"").replace("-20.25", "\"-20,25\""),
        CLEAN.replace("1.5", "+15E-1").replace("ash", " \"ash\""),
        CLEAN.replace("\n,", "\nNA,").replace(",,", ",?,"),
        CLEAN.replace("\n,", "\n null ,").replace(",,", ",N/A,"),
        CLEAN.replace("4,ash", "4,ash\u{a0}"),
        CLEAN.replace('-', "−"),
        semicolons.replace('.', ","),
        format!("sep=;\n{semicolons}"),
        format!("\u{feff}\"size\"{}", &CLEAN[4..]),
        format!("Trees, by size\n\n{CLEAN}"),
        format!("Trees,,\nTarget,y,\n,,\n{CLEAN}"),
        format!("Measured,Measured,Result\n{CLEAN}"),
        ",size,tree,y\n0,1.5,ash,1\n1,,oak,0\n2,-20.25,,1\n3,4,ash,0\n".to_owned(),
    ];
    let expected = ["size: 1.5 NaN -20.25 4", "tree: <ash> <oak> <> <ash>", "y: 1 0 1 0"];
    let files = variations.map(String::into_bytes).into_iter();
    for file in files.chain([utf16(&format!("\u{feff}{CLEAN}"))]) {
        let text = String::from_utf8_lossy(&file);
        let (table, _) = read(&file).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(shown(&table), expected, "{text:?}");
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_place() {
    let cases: [(&[u8], &[&str]); 16] = [
        (b"x,y\n2,1\n3,0\n2.5,1\n,\n7.5,2\n", &["last row", "totals"]),
        (b"x;y\n800;0\n2.500;1\n", &["line 3, column 1", "thousands separator"]),
        (b"x,y\n-,-\n1,0\n2,1\n", &["line 2, column 1", "`-` is not a number"]),
        (b"x,y\n1,0\n2,1\nabout 3,0\n", &["line 4, column 1 (`x`)", "`about 3` is not a number"]),
        (b"x,y\n1,0\n08:15:00,1\n3,0\n", &["line 3, column 1", "08:15:00"]),
        (b"x,y\r\nkg,\r\n1,0\r\n2,1\r\n", &["line 2, column 1", "kg"]),
        (b"x\ty\n1,234\t0\n2,500\t1\n", &["line 2", "thousands separator"]),
        (b"x;y\n1,5;0\n2,5;1\n3.5;0\n", &["line 4", "one decimal mark"]),
        (b"x,y\n$5,0\n$6,1\n", &["line 2", "unit"]),
        (b"x,y\n1,0\n2\n3,1\n", &["line 3 has 1 cell, but the header has 2"]),
        (b"x,y\n1,0\n2,5,1\n3,1\n", &["line 3 has 3 cells"]),
        (b"x,y\na,0\n\"b,1\nc,1\n", &["line 3", "never closes"]),
        (b"x,y\na,1\nb,1\na,1\nTotal,3\n", &["line 5", "totals"]),
        (b"x,y\ncaf\xe9,0\n", &["line 2, column 1", "UTF-8"]),
        (b"x,x,y\n1,2,3\n", &["columns 1 and 2 are both named `x`"]),
        (b"x,y\n", &["no rows"]),
    ];
    for (text, parts) in cases {
        assert_mentions(read(text).unwrap_err(), parts);
    }
    assert_mentions(read("").unwrap_err(), &["data.csv", "empty"]);
}

#[test]
fn a_misspelt_column_gets_a_suggestion() {
    assert_mentions(read_with(CLEAN, &categorical("tre")).unwrap_err(), &["did you mean `tree`"]);
}

#[test]
fn a_stray_word_is_found_anywhere_in_a_long_file() {
    for stray in [0, 70_000, 199_999] {
        let row = |row| if row == stray { "oops,1".into() } else { format!("{row}.5,1") };
        let error = read(format!("x,y\n{}", lines(200_000, row))).unwrap_err();
        assert_mentions(error, &[&format!("line {}, column 1", stray + 2), "oops"]);
    }
}

#[test]
fn a_common_word_does_not_hide_varied_numbers() {
    let row = |row| if row % 3 == 0 { format!("{row},1") } else { "unknown,0".into() };
    assert_mentions(read(format!("x,y\n{}", lines(60, row))).unwrap_err(), &["unknown"]);
}

#[test]
fn text_may_start_after_many_missing_cells() {
    let (table, _) = read(format!("x,y\n{}a,1\n", lines(100_000, |_| ",0".into()))).unwrap();
    let Values::Labels { labels, codes } = &table.columns[0].values else { panic!("numbers") };
    assert_eq!((labels, &codes[99_999..]), (&names(&["a"]), &[NO_LABEL, 0][..]));
}

#[test]
fn ids_and_dates_are_left_out_unless_asked_for() {
    let row =
        |row| format!("{row},K{row}x,2024-01-{:02},{} Jan 2024,{row},1", 1 + row % 3, row % 2);
    let text = format!("user_id,key,day,month,x,y\n{}", lines(30, row));
    let (table, warnings) = read(&text).unwrap();
    assert!(table.columns.iter().map(|column| &column.name).eq(["x", "y"]));
    assert_mentions(warnings, &["`user_id` is left", "`key` is left", "`day` is", "`month` is"]);
    assert!(read_with(&text, &categorical("day")).unwrap().0.column("DAY").is_ok());
}

#[test]
fn a_spreadsheets_day_numbers_get_a_warning() {
    let text = format!("day,y\n{}", lines(30, |row| format!("{},{row}", 45_292 + row)));
    assert_mentions(read(text).unwrap().1, &["`day` may hold a spreadsheet's dates"]);
}

#[test]
fn numbers_that_merge_in_f32_get_a_warning() {
    let (_, warnings) = read("day,tiny,y\n20270100,1e-50,0.1\n20270101,2e-50,0.2\n").unwrap();
    assert_eq!(warnings.len(), 2);
    assert_mentions(warnings, &["`day` loses values", "20270101", "`tiny` loses values"]);
}

#[test]
fn spellings_of_a_label_merge_unless_the_column_is_named() {
    let text = "x,y\nAsh,0\nash,1\nash,1\ncafé,0\ncafe\u{301},1\ncafé,0\n";
    let (table, warnings) = read(text).unwrap();
    assert_eq!(shown(&table)[0], "x: <ash> <ash> <ash> <café> <café> <café>");
    assert_mentions(warnings, &["`Ash` and `ash`"]);
    let (table, _) = read_with(text, &categorical("x")).unwrap();
    assert_eq!(shown(&table)[0], "x: <Ash> <ash> <ash> <café> <café> <café>");
    assert_eq!(shown(&read("y\nno\nno.\nno\n").unwrap().0), ["y: <no> <no> <no>"]);
}

#[test]
fn numbers_as_labels_keep_leading_zeros_and_lose_a_zero_fraction() {
    let (table, _) = read_with("x,y\n007,0\n7,1\n7.0,1\n", &categorical("x")).unwrap();
    assert_eq!(shown(&table)[0], "x: <007> <7> <7>");
}

#[test]
fn both_zeros_are_one_label_and_na_among_codes_is_a_label() {
    let (table, _) = read_with("x,y\n-0.0,NA\n0.0,DE\n0,\n", &categorical("x")).unwrap();
    assert_eq!(shown(&table), ["x: <0> <0> <0>", "y: <NA> <DE> <>"]);
}

#[test]
fn columns_in_memory_give_the_table_of_their_csv() {
    let text = |labels: &[&str], codes: &[u32]| RawValues::Text {
        labels: names(labels),
        codes: codes.to_vec(),
    };
    let columns = [
        RawValues::Numbers(vec![10.0, 2.0, f64::NAN]),
        text(&["oak ", "unused", "NA", "ash"], &[0, 2, 3]),
        text(&["1.5", "?"], &[0, 1, NO_LABEL]),
    ];
    let fetch = |index: usize| Ok(columns[index].clone());
    let (table, _) = assemble_table(&names(&["a", "b", "c"]), fetch, &categorical("a")).unwrap();
    let (read, _) = read_with("a,b,c\n10,oak,1.5\n2,,\n,ash,\n", &categorical("a")).unwrap();
    assert_eq!(shown(&table), shown(&read));
}

#[test]
fn cells_agree_with_the_csv_crate_across_many_pieces() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    while text.len() < 1 << 20 {
        let cells =
            ["a", "", "5\" pipe", "\"b,c\"", "\"d\ne\"", "\"f\"\"\r\n,g\"", "\"\"", "\"h\"i"];
        text += &format!("x,{},{}", random.choice(cells).unwrap(), random.choice(cells).unwrap());
        text += random.choice(["\n", "\r\n"]).unwrap();
    }
    let read = read_cells(Scratch::new().file("cells.csv", &text)).unwrap();
    let oracle = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    let expected: Vec<_> = oracle.into_records().map(Result::unwrap).collect();
    assert_eq!(read.rows.len(), expected.len());
    let mut line = 1;
    for (row, record) in read.rows.iter().zip(&expected) {
        assert_eq!((row.line, record), (line, &row.cells.iter().collect()));
        line += 1 + record.as_slice().matches('\n').count();
    }
}

#[test]
fn any_bytes_give_a_table_or_an_error() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut tables = 0;
    for _ in 0..2000 {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for _ in 0..random.usize(1..6) {
            let byte = *random.choice(b",;\t\"\r\n .-1y\0\xff\xef").unwrap();
            let at = random.usize(..bytes.len());
            bytes.splice(at..at + random.usize(..2), [byte]);
        }
        if let Ok((table, _)) = read(&bytes) {
            let rows = |column| Table { columns: vec![column] }.row_count();
            assert!(table.columns.iter().cloned().all(|column| rows(column) == table.row_count()));
            tables += 1;
        }
    }
    assert!(tables > 100);
}
