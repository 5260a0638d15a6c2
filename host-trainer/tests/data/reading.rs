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
        CLEAN.replace("4,ash", "4\u{a0},ash"),
        CLEAN.replace("4,ash", "4,ash\0\0"),
        CLEAN.replacen("y\n", "y\n# 5\nm,,-\n", 1),
        CLEAN.replace('-', "−"),
        semicolons.replace('.', ","),
        format!("sep=;\n{semicolons}"),
        format!("\u{feff}\"size\"{}", &CLEAN[4..]),
        format!("Trees, by size\n\n{CLEAN}"),
        format!("Trees,,\nTarget,y,\n,,\n{CLEAN}"),
        format!("Measured,Measured,Result\n{CLEAN}"),
        CLEAN.replace("\n,", "\n—,"),
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",false\n"),
        format!("# {CLEAN}# the end\n"),
        format!(
            "{}{CLEAN}",
            "# rig 4, y\n# by size, tree, y, in June\n".repeat(60).replace("4, y", "4 y")
        ),
        format!("{}# {CLEAN}", "rate,10\n".repeat(60)),
        format!("# size, kind, y\n{CLEAN}"),
        "  size tree   y\n   1.5 ash    1\n    -- oak\t0\n-20.25 NA     1 \n 4 \"ash\"  0\n"
            .to_owned(),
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
    let cases: [(&[u8], &[&str]); 24] = [
        (b"x,y\nUS$5,0\nA$6,1\n", &["line 3, column 1", "`A$` follows one with `US$`"]),
        (b"x,y\n3,0\n4+,1\n", &["`4+` is not a number. Correct"]),
        (b"x,y\n3,0\n(4),1\n", &["`(4)`", "minus sign"]),
        (b"x,y\n2,1\n3,0\n2.5,1\n,\n7.5,2\n", &["last row", "totals"]),
        (b"x;y\n800;0\n2.500;1\n", &["line 3, column 1", "thousands separator"]),
        (b"x,y\n5%,0\n0,1\n0.5,1\n", &["line 4, column 1", "no sign follows one with `%`"]),
        (b"x,y\n$5,0\n\xc2\xa36,1\n", &["line 3, column 1", "`£` follows one with `$`"]),
        (b"x,y\n$1.250,0\n$900,1\n", &["line 2, column 1", "two readings"]),
        (b"x,y\n1,0\n-3.4e38,1\n", &["line 3, column 1 (`x`)", "too large"]),
        (b"x,y\n1,0\n2,1\nabout 3,0\n", &["line 4, column 1 (`x`)", "`about 3` is not a number"]),
        (b"x,y\n1,0\n08:15:00,1\n3,0\n", &["line 3, column 1", "08:15:00"]),
        (b"x,y\r\n1,0\r\nkg,\r\n2,1\r\n", &["line 3, column 1", "kg"]),
        (b"x,y\noops,ash\n1,ash\n2,oak\n", &["line 2, column 1", "oops"]),
        (b"x,y\n1,0\n# hot, dry\n2,1\n", &["line 3, column 1", "# hot"]),
        (b"x,y\n1,0\n2\nx,y\n3,1\n", &["line 3 has 1 cell"]),
        (b"x\ty\n1,234\t0\n2,500\t1\n", &["line 2", "thousands separator"]),
        (b"x;y\n1,5;0\n2,5;1\n3.5;0\n", &["line 4", "one decimal mark"]),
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
fn two_codes_that_merge_get_a_warning_among_any_number_of_values() {
    let value = |row| [999_999_997, 999_999_999].get(row % 50).copied().unwrap_or(row);
    let text = format!("x,y\n{}", lines(500, |row| format!("{},1", value(row))));
    assert_mentions(read(text).unwrap().1, &["`x` loses values", "999999997"]);
}

#[test]
fn a_target_that_floats_blur_is_refused() {
    let options = ReadOptions { target: vec!["y".into()], ..ReadOptions::default() };
    let read = |offset: f64, step: f64| {
        let rows = lines(40, |row| format!("1,{}", offset + step * row as f64));
        read_with(format!("x,y\n{rows}"), &options)
    };
    for (offset, step) in [(1.7e9, 1.0), (1000.0, 1e-6)] {
        assert_mentions(read(offset, step).unwrap_err(), &["`y`", "subtract an offset"]);
    }
    assert!(read(1.7e9, 1000.0).is_ok() && read(1.7e9 + 1.0, 0.0).is_ok());
}

#[test]
fn only_spellings_that_scoring_finds_merge_and_none_if_the_column_is_named() {
    let text = "x,y\nAsh,0\nash,1\n ash,1\nno,0\nno.,1\nÉ,0\né,0\ne\u{301},1\n";
    let rest = "<no> <no.> <É> <é> <e\u{301}>";
    let (table, warnings) = read(text).unwrap();
    assert_eq!(shown(&table)[0], format!("x: <ash> <ash> <ash> {rest}"));
    assert_mentions(warnings, &["`Ash` and `ash` are read as one", "`no` and `no.` stay apart"]);
    let (table, _) = read_with(text, &categorical("x")).unwrap();
    assert_eq!(shown(&table)[0], format!("x: <Ash> <ash> <ash> {rest}"));
}

#[test]
fn numbers_as_labels_keep_their_spelling_and_na_among_codes_is_a_label() {
    let (table, _) = read_with("x,y\n007,NA\n7,DE\n7.0,\n7,na\n", &categorical("x")).unwrap();
    assert_eq!(shown(&table), ["x: <007> <7> <7> <7>", "y: <NA> <DE> <> <NA>"]);
}

#[test]
fn a_loggers_lines_are_not_rows_and_are_counted() {
    let log = |day: usize| {
        let rows = lines(20_000, |row| format!("{row}.5,#{},1", row % 2));
        format!("\u{feff}Log of day {day}\n# x,pump,y\nkPa,,-\n,,Avg\nAt 10 Hz\n{rows}# stop\n")
    };
    let (table, warnings) = read(log(1) + &log(2) + &log(3)).unwrap();
    let expected: Vec<f32> = (0..60_000).map(|row| (row % 20_000) as f32 + 0.5).collect();
    assert_eq!(table.columns[0].name, "x");
    assert_eq!(table.columns[0].values, Values::Numbers(expected));
    assert_mentions(warnings, &["1 line above the header", "16 lines of units", "is line 3"]);
}

#[test]
fn a_row_may_start_with_a_hash_and_a_first_label_is_no_unit() {
    let (table, warnings) = read("x,y\n#1,0\n#N/A,1\n#1,1\n").unwrap();
    assert_eq!((shown(&table)[0].as_str(), warnings.len()), ("x: <#1> <> <#1>", 0));
    let (table, _) = read_with("x\nR\n1\n2\n", &categorical("x")).unwrap();
    assert_eq!(shown(&table), ["x: <R> <1> <2>"]);
}

#[test]
fn signs_and_thousands_are_read_where_they_have_one_reading() {
    let cases = [
        ("x,y\n50%,0\n-7.5 %,0\n0,0\n--,0\n", "50 -7.5 0 NaN"),
        ("x,y\n\"$1,250\",0\n-$900,0\n$-3,0\n", "1250 -900 -3"),
        ("x,y\n\"1,250\",0.5\n900,0\n", "1250 900"),
        ("x,y\n\"1,250,000\",0\n\"1,250\",0\n", "1250000 1250"),
        ("x;y\n1.250,5 €;0\n2.000 €;0\n", "1250.5 2000"),
        ("x;y\nR$ 12,50;0\n-R$ 1.250,00;0\n", "12.5 -1250"),
        ("x,y\n $5.00 ,0\n $-   ,0\n($6.00),0\n $ (7.50),0\n", "5 0 -6 -7.5"),
        ("x;y\n(6,50 €);0\n- €;0\n", "-6.5 0"),
        ("x;y\n1 250;0\n2'000;0\n", "1250 2000"),
        ("x,host,y\n1.250,10.100.200.100,0\n2.125,10.100.200.100,\"0\"\n", "1.25 2.125"),
    ];
    let options = |text: &str| ReadOptions {
        ignore: names(if text.contains("host") { &["host"] } else { &[] }),
        ..ReadOptions::default()
    };
    for (text, expected) in cases {
        let (table, _) = read_with(text, &options(text)).unwrap();
        assert_eq!(shown(&table)[0], format!("x: {expected}"), "{text}");
    }
}

#[test]
fn neither_an_ignored_column_nor_one_of_labels_shows_the_decimal_mark() {
    let text = "note;x\n1,2;1.250\n3;2.500\n";
    let ignoring = ReadOptions { ignore: names(&["note"]), ..ReadOptions::default() };
    for options in [ignoring, categorical("note")] {
        assert_mentions(read_with(text, &options).unwrap_err(), &["`1.250`", "two readings"]);
    }
    let words = "note;y\n1,2;1.250\nall;2.500\nall;3.500\n";
    assert_mentions(read(words).unwrap_err(), &["`1.250`", "two readings"]);
}

#[test]
fn truths_and_dashes_are_numbers_unless_a_word_joins_them_however_late() {
    let start = lines(60_000, |row| format!("{},0", ["True", "FALSE", "-"][row % 3]));
    let first_three = |end: &str| {
        let (table, _) = read(format!("x,y\n{start}{end},1\n")).unwrap();
        shown(&table)[0].split(' ').skip(1).take(3).collect::<Vec<_>>().join(" ")
    };
    assert_eq!([first_three("true"), first_three("1")], ["1 0 NaN"; 2]);
    assert_eq!(first_three("maybe"), "<True> <FALSE> <->");
}

#[test]
fn months_are_dates_and_bands_are_not() {
    let is_kept = |label: &str| read(format!("x,y\n{label},0\n")).unwrap().0.columns.len() == 2;
    let dates =
        "Jan-2014|Dec-15|15-Dec|March 2014|2014-01|01/2014|2014Q3|2024-01-31T08:00|31.1.24|8:15:00";
    let others = "10.0-19.9|10-19|1990-1999|08:00-09:00|1.2.3|May|Junior 1|Q1|<2014-01";
    assert_eq!(dates.split('|').find(|label| is_kept(label)), None);
    assert_eq!(others.split('|').find(|label| !is_kept(label)), None);
}

#[test]
fn every_column_with_a_bad_cell_is_named_at_once() {
    let rows = lines(50_000, |row| format!("{row},1,2,3"));
    let error = read(format!("a,b,c,y\n1,oops,2,3\n{rows}1e300,1,2,huh\n")).unwrap_err();
    assert_mentions(error, &["3 columns", "line 2, column 2", "line 50003, column 1", "`huh`"]);
}

#[test]
fn a_record_may_have_16_mib_and_no_more_whether_or_not_it_is_quoted() {
    for quote in ["", "\""] {
        let text = |size| format!("x,y\na,1\n{quote}{}{quote},0\na,1\n", "b".repeat(size));
        assert_eq!(read(text((16 << 20) - 4)).unwrap().0.row_count(), 3);
        for size in [(16 << 20) + 2, 33 << 20] {
            assert_mentions(read(text(size)).unwrap_err(), &["line 3 starts", "16 MiB"]);
        }
    }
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
        text(&["1.5%", "?"], &[0, 1, NO_LABEL]),
        text(&["True", "false"], &[0, 1, 0]),
    ];
    let fetch = |index: usize| Ok(columns[index].clone());
    let (table, _) =
        assemble_table(&names(&["a", "b", "c", "d"]), fetch, &categorical("a")).unwrap();
    let (read, _) =
        read_with("a,b,c,d\n10,oak,1.5,1\n2,,,0\n,ash,,1\n", &categorical("a")).unwrap();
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
    assert_eq!(read.row_count(), expected.len());
    let mut line = 1;
    for (row, record) in (0..).map(|index| read.row(index)).take(expected.len()).zip(&expected) {
        assert_eq!((row.line, record), (line, &row.cells().collect()));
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
            let byte = *random.choice(b",;\t\"\r\n .-1y#%$\0\xff\xef").unwrap();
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
