//! The same data, options and seed give the same file. `.ci/cross` also trains the pinned ones on
//! x86-64 without AVX-512, and `.ci/package` on AArch64.

use std::fs;
use std::path::Path;

use monolattice_trainer::data::read_table;

use super::*;

#[test]
fn the_file_depends_on_the_seed_and_not_on_the_threads() {
    let table = interacting(500, 0);
    let bytes =
        |more| train(&table, &format!("epochs = 10\nbatch = 512\n{more}")).file.bytes().to_vec();
    assert_eq!(bytes("threads = 1"), bytes("threads = 3"));
    assert_ne!(bytes("seed = 1"), bytes("seed = 2"));
}

#[test]
fn replicas_fit_a_large_table_whole_and_alike_on_any_number_of_threads() {
    let table = interacting(90_000, 0);
    let toml = "lattice = [['a', 'b'], ['c', 'd'], ['e']]\nsmoothing = 'light'\nepochs = 2";
    let [Trained { file, summary, .. }, others @ ..] =
        [1, 2, 5].map(|threads| train(&table, &format!("{toml}\nthreads = {threads}")));
    assert!(summary.choices.ends_with("then fitted to all"), "{}", summary.choices);
    assert_eq!(summary.rows + summary.validation.as_ref().unwrap().rows(), 90_000);
    assert!(summary.validation.unwrap().loss() < 0.105);
    assert!(others.iter().all(|other| other.file.bytes() == file.bytes()));
}

/// A change to training may change these files. Then copy the new ones from where the failure says.
#[test]
fn trained_files_have_their_pinned_bytes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/train/pinned");
    let configured = ["auto", "poisson", "shapes"].map(|name| {
        let config = fs::read_to_string(folder.join(name).with_extension("toml")).unwrap();
        let options = Options::from_toml(&config).unwrap();
        let (table, _) = read_table(folder.join("rows.csv"), &options.read_options()).unwrap();
        (name, train(&table, &config).file)
    });
    let exact = simulate(["a", "b", "y"], 60, 0, |_, random| {
        let (a, b) = (random.f32(), random.f32());
        [a, b, a / (0.5 + a * b)]
    });
    let precise = train(&exact, "increasing = ['a']\nmax-bytes = 220").file;
    let mut changed = Vec::new();
    for (name, file) in configured.into_iter().chain([("precise", precise)]) {
        let name = format!("{name}.mlat");
        if file.bytes() != fs::read(folder.join(&name)).unwrap_or_default() {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
            fs::write(&path, file.bytes()).unwrap();
            changed.push(path);
        }
    }
    assert!(changed.is_empty(), "training now gives {changed:?}");
}
