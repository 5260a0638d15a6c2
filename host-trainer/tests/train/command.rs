//! `train` and `evaluate` on the command line.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use monolattice_trainer::file::ModelFile;

/// Standard output, or standard error if the command failed.
fn run(folder: &Path, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_monolattice"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn folder_with_data() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let row = |i: usize| {
        format!(
            "{},{},{}\n",
            i * 7 % 50,
            ["ash", "elm"][i % 2],
            ["no", "yes"][usize::from(i * 7 % 50 + i % 9 > 30)]
        )
    };
    fs::write(
        folder.path().join("data.csv"),
        format!("size,wood,split\n{}", (0..200).map(row).collect::<String>()),
    )
    .unwrap();
    folder
}

#[test]
fn a_config_gives_the_same_file_as_flags_and_flags_override_it() {
    let folder = folder_with_data();
    let (path, config) = (
        folder.path(),
        "target = 'split'\nstructure = 'single'\nknots = 9\n[features.size]\nmonotonic = 'increasing'",
    );
    fs::write(path.join("c.toml"), config).unwrap();
    run(path, "train data.csv --config c.toml --knots 4 -o a.mlat").unwrap();
    let text = run(
        path,
        "train data.csv --target split --structure single --knots 4 --increasing size -o b.mlat",
    )
    .unwrap();
    assert_eq!(fs::read(path.join("a.mlat")).unwrap(), fs::read(path.join("b.mlat")).unwrap());
    assert!(
        text.contains("split is yes")
            && text.contains("size increasing")
            && text.contains("Next: monolattice"),
        "{text}"
    );

    fs::write(path.join("c.toml"), "target = 'split'\nlatices = 3").unwrap();
    assert!(run(path, "train data.csv --config c.toml -o a.mlat").unwrap_err().contains("latices"));
    assert!(run(path, "train data.csv --target split -o data.csv").is_err());
}

#[test]
fn the_summary_reports_what_evaluate_finds_in_the_saved_file() {
    let folder = folder_with_data();
    let json =
        |arguments| serde_json::from_str::<Value>(&run(folder.path(), arguments).unwrap()).unwrap();
    let summary =
        json("train data.csv --target split --validation data.csv --epochs 30 --json -o m.mlat");
    let found = json("evaluate m.mlat data.csv --json");
    let loss = |figures: &Value| figures["log_loss"].as_f64().unwrap();
    assert!((loss(&summary["validation"]) - loss(&found)).abs() < 1e-12);
    assert_eq!(summary["bytes"], fs::metadata(folder.path().join("m.mlat")).unwrap().len());
}

#[test]
fn a_config_takes_the_shape_flags_and_flags_override_those_too() {
    let folder = folder_with_data();
    let path = folder.path();
    let train = "train data.csv --target split --structure single --epochs 5";
    let config = "concave = ['size']\norder = ['wood=ash,elm']\nmax-score = 0.5";
    fs::write(path.join("c.toml"), config).unwrap();
    run(path, &format!("{train} --config c.toml --max-score 0.9 -o a.mlat")).unwrap();
    let flags = "--concave size --order wood=ash,elm --max-score 0.9";
    run(path, &format!("{train} {flags} -o b.mlat")).unwrap();
    assert_eq!(fs::read(path.join("a.mlat")).unwrap(), fs::read(path.join("b.mlat")).unwrap());

    fs::write(path.join("c.toml"), "max-bytes = 900\nmax_bytes = 9000").unwrap();
    let error = run(path, &format!("{train} --config c.toml -o a.mlat")).unwrap_err();
    assert!(error.contains("`max_bytes` is set twice"), "{error}");
}

#[test]
fn a_list_names_a_column_without_its_commas() {
    let folder = folder_with_data();
    let (path, data) = (folder.path(), folder.path().join("data.csv"));
    fs::write(&data, fs::read_to_string(&data).unwrap().replace("size", "\"size,cm\"")).unwrap();
    let train = "train data.csv --target split --structure single --epochs 5 -o a.mlat";
    let error = run(path, &format!("{train} --increasing size,cm")).unwrap_err();
    assert!(error.contains("write `size,cm` as `sizecm`"), "{error}");
    run(path, &format!("{train} --increasing sizecm --concave sizecm")).unwrap();
    assert!(run(path, "verify a.mlat").unwrap().contains("never falls as size,cm rises"));
}

#[test]
fn train_and_explain_store_the_same_reference_row() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path();
    // An even count, a tie, a special value and gaps.
    let rows = "x,kind,y\n1,b,1\n4,a,2\n9,b,3\n16,a,5\n-9,c,4\n,,6\n25,,7\n36,,8\n";
    fs::write(path.join("data.csv"), rows).unwrap();
    run(path, "train data.csv --target y --special x=-9 --epochs 5 --reference -o a.mlat").unwrap();
    run(path, "explain a.mlat data.csv --store-reference b.mlat").unwrap();
    for name in ["a.mlat", "b.mlat"] {
        let file = ModelFile::read(path.join(name)).unwrap();
        assert_eq!(file.spec().reference, Some(vec![Some(9.0), Some(0.0)]), "{name}");
    }
}

#[test]
fn rows_that_do_not_count_leave_the_reference_row_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path();
    fs::write(path.join("data.csv"), "x,w,y\n1,1,1\n2,1,2\n3,1,3\n50,0,4\n60,0,5\n70,1,\n80,1,\n")
        .unwrap();
    run(path, "train data.csv --target y --weight w --epochs 5 --reference -o a.mlat").unwrap();
    assert_eq!(
        ModelFile::read(path.join("a.mlat")).unwrap().spec().reference,
        Some(vec![Some(2.0)])
    );
}

#[test]
fn merged_models_keep_their_quantiles_even_if_they_read_different_columns() {
    let folder = folder_with_data();
    let path = folder.path();
    let train = "train data.csv --target size --quantiles 0.1,0.9 --structure single --epochs 5";
    run(path, &format!("{train} --ignore split -o a.mlat")).unwrap();
    run(path, &format!("{train} -o b.mlat")).unwrap();
    run(path, "merge a.mlat b.mlat -o both.mlat").unwrap();
    let figures = run(path, "evaluate both.mlat data.csv").unwrap();
    assert!(figures.contains("below_0.1") && figures.contains("below_0.9"), "{figures}");
}
