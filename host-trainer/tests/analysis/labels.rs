//! The labels of a target: which are classes, how options name them, and what messages advise.

use crate::folder::Folder;

const TRAIN: &str =
    "train rows.csv --structure additive --smoothing light --epochs 2 --threads 1 -o m.mlat";

/// Writes rows in which `y` takes some labels in turn.
fn write(folder: &Folder, name: &str, labels: &[&str]) {
    folder.table(name, "x,y", 60, |row, rng| {
        format!("{},{}", (row % labels.len()) as f32 + rng.f32(), labels[row % labels.len()])
    });
}

fn with_labels(labels: &[&str]) -> Folder {
    let folder = Folder::new();
    write(&folder, "rows.csv", labels);
    folder
}

fn train(flags: &str) -> String {
    format!("{TRAIN} --target y {flags}").trim_end().to_owned()
}

fn classes(folder: &Folder) -> String {
    folder.ok("score m.mlat rows.csv").lines().next().unwrap().to_owned()
}

#[test]
fn labels_never_become_one_class_in_silence() {
    for twins in [["a", "A"], ["é", "É"], ["no", "no."]] {
        let folder = with_labels(&[twins[0], twins[1], "b", "c"]);
        for flags in ["", "--categorical y", &format!("--order y={},b,c", twins[0])] {
            let warnings = folder.warnings(&train(flags));
            assert!(warnings.contains("read as one; rename one"), "{flags}: {warnings}");
            assert_eq!(warnings.matches("spellings").count(), 1, "{flags}: {warnings}");
        }
        let both = format!("--order y={},b,c", twins.join(","));
        folder.refuses(&train(&both), "rename one in the data");
    }
}

#[test]
fn a_mark_for_a_missing_value_is_a_class_on_the_word_of_the_user() {
    let folder = with_labels(&["None", "Mild", "Severe", "NA"]);
    for (flags, names) in [
        ("--order y=None,Mild,Severe,NA", "None,Mild,Severe,NA"),
        ("--categorical y", "Mild,NA,None,Severe"),
        ("--order y=None,Mild,Severe", "None,Mild,Severe"),
        ("", "Mild,None,Severe"),
    ] {
        let first = train(&format!("--validation rows.csv {flags}"));
        let refit = "train rows.csv --start m.mlat --epochs 2 --threads 1 -o refit.mlat";
        for line in [&first, "evaluate m.mlat rows.csv", refit] {
            let warnings = folder.warnings(line);
            assert_eq!(warnings.contains("left out: 15"), !names.contains("NA"), "{warnings}");
        }
        assert_eq!(classes(&folder), names);
    }
}

#[test]
fn a_mark_can_be_one_of_two_labels_but_not_a_class_among_numbers() {
    let folder = with_labels(&["ok", "NA"]);
    for flags in ["--positive NA", "--order y=ok,NA", "--categorical y --positive ok"] {
        folder.ok(&train(flags));
        assert_eq!(folder.warnings("evaluate m.mlat rows.csv"), "");
    }
    let folder = with_labels(&["1", "2", "3", "NA"]);
    folder.ok(&train("--categorical y"));
    assert_eq!(classes(&folder), "1,2,3");
    folder.refuses(&train("--order y=1,2,3,NA"), "`NA` is a missing value");
}

#[test]
fn a_list_names_a_label_without_its_commas() {
    let folder = with_labels(&["\"a,b\"", "c", "d"]);
    folder.refuses(&train("--order y=a,b,c,d"), "write it as `ab`");
    folder.refuses(&train("--increasing x:a,b"), "write `a,b` as `ab`");
    folder.refuses(&train("--increasing x:c,typo"), "`typo`");
    folder.ok(&train("--order y=d,ab,c"));
    assert_eq!(classes(&folder), "d,\"a,b\",c");
    assert!(folder.ok(&train("--increasing x:ab")).contains("x increasing for a,b"));
}

#[test]
fn rows_of_an_unseen_class_are_not_measured_and_cannot_be_refitted() {
    for labels in [&["a", "b", "c"][..], &["a", "b"]] {
        let folder = with_labels(labels);
        write(&folder, "new.csv", &["a", "b", "rare", ""]);
        for line in [&train("--validation new.csv"), "evaluate m.mlat new.csv"] {
            let warnings = folder.warnings(line);
            assert!(warnings.contains("lacks, `rare`, are left out: 15"), "{warnings}");
            assert!(warnings.contains("without a value of `y` are left out: 15"), "{warnings}");
        }
        folder.refuses("train new.csv --start m.mlat -o refit.mlat", "no label is named `rare`");
        write(&folder, "other.csv", &["odd"]);
        folder.refuses("evaluate m.mlat other.csv", "holds `odd`, but the model's classes are `a`");
    }
}

#[test]
fn a_direction_of_one_raw_score_names_no_class_and_a_merge_says_what_it_holds_for() {
    let folder = with_labels(&["a", "b", "c"]);
    folder.refuses(&train("--order y=a,b,c --increasing x:b"), "take a plain direction, `x`");
    for (flags, claim) in [
        ("--increasing x:c", "the raw score never falls"),
        ("--order y=a,b,c --increasing x", "each class or a later one never falls"),
    ] {
        folder.ok(&train(flags));
        let summary = folder.ok("merge m.mlat m.mlat -o both.mlat");
        assert!(summary.contains(claim), "{summary}");
    }
}

#[test]
fn a_class_whose_rows_have_no_weight_is_not_said_to_have_no_rows() {
    let folder = Folder::new();
    folder.table("rows.csv", "x,y,w", 60, |row, rng| {
        format!("{},{},{}", rng.f32(), ["a", "b", "c"][row % 3], row % 3)
    });
    assert!(folder.warnings(&train("--weight w")).contains("with a weight above zero is `a`"));
}

#[test]
fn options_for_labels_or_for_numbers_find_their_targets() {
    let folder = Folder::new();
    folder.table("rows.csv", "x,y,z", 60, |row, rng| {
        format!("{},{},{}", rng.f32(), ["no", "yes"][row % 2], rng.f32())
    });
    let summary = folder.ok(&train("--target z --positive no --max-error z=1"));
    assert!(summary.contains("that y is no") && summary.contains("z, under the squared loss"));
    for (flags, cause) in [
        ("--target z --positive maybe", "`positive` is `maybe`, but no target"),
        ("--target z --max-error 5", "`max-error` is a tolerance on numbers, but target `y`"),
        ("--target z --max-error y=1,z=2", "repeat `--max-error`"),
        ("--target x,z", "repeat `--target`"),
    ] {
        folder.refuses(&train(flags), cause);
    }
    folder.write("maps.csv", b"a,b,y,z\n0,0,1,5\n0,1,2,6\n1,0,3,7\n1,1,4,8\n");
    folder.refuses("import maps.csv -o m.mlat", "`--target`, which can be repeated");
    folder.refuses("import maps.csv --target y,z -o m.mlat", "repeat `--target`");
}
