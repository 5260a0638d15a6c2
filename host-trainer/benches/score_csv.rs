//! Races `monolattice score` against only parsing the same file, and measures memory.
//!
//! `cargo bench -p monolattice-trainer --bench score_csv [-- ROWS]`

use std::error::Error;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use monolattice_trainer::data::{ReadOptions, read_table};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::score::{Columns, write_csv};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NUMBERS: usize = 17;
const LABELS: [&str; 5] = ["north", "east", "south", "west", "far away"];

fn main() -> Result<()> {
    let rows = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(10_000_000);
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    for (name, rows) in [("large.csv", rows), ("train.csv", 20_000), ("small.csv", 10)] {
        simulate(&folder.join(name), rows)?;
    }
    let large = folder.join("large.csv");
    monolattice(folder, "train train.csv --target y -o model.mlat", "0")?;
    let model = ModelFile::read(folder.join("model.mlat"))?;
    println!("{rows} rows of 20 columns, {} MB", large.metadata()?.len() / 1_000_000);
    println!("a model of {} bytes", model.bytes().len());

    let parsing = fastest(3, || parse_only(&large))?;
    println!("parsing alone: {parsing:.2} s");
    for (threads, label) in [("1", "one thread"), ("0", "all threads")] {
        let seconds = fastest(3, || monolattice(folder, "score model.mlat large.csv", threads))?;
        println!("score, {label}: {seconds:.2} s, {:.2}x the speed", parsing / seconds);
    }
    let start_up = fastest(50, || monolattice(folder, "score model.mlat small.csv", "0"))?;
    println!("start and score ten rows: {:.2} ms", 1e3 * start_up);

    write_csv(&model, &large, Columns::default(), |_| Ok(()))?;
    println!("peak memory of scoring: {}", peak_memory());
    let reading = fastest(1, || Ok(read_table(&large, &ReadOptions::default()).map(drop)?))?;
    println!("reading a table of {} kB: {reading:.2} s, {}", rows * 80 / 1024, peak_memory());
    Ok(())
}

/// Whole numbers and fractions of several lengths, two columns of labels, and a target.
fn simulate(path: &Path, rows: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut file = BufWriter::new(File::create(path)?);
    (0..NUMBERS).try_for_each(|column| write!(file, "x{column},"))?;
    writeln!(file, "from,to,y")?;
    let mut digits = ryu::Buffer::new();
    for _ in 0..rows {
        let values: [f32; NUMBERS] = std::array::from_fn(|_| random.f32());
        for (column, value) in values.iter().enumerate() {
            let divisor = [1.0, 10.0, 100.0, 1000.0][column % 4];
            let number = digits.format((value * 200.0 * divisor).round() / divisor);
            write!(file, "{},", number.strip_suffix(".0").unwrap_or(number))?;
        }
        let [from, to] = [(); 2].map(|()| random.usize(..LABELS.len()));
        let effect: f32 = values.windows(2).map(|pair| (pair[0] - 0.5) * pair[1]).sum();
        let target = effect + (from as f32 - to as f32) / 8.0 > random.f32() - 0.5;
        writeln!(file, "{},{},{}", LABELS[from], LABELS[to], u8::from(target))?;
    }
    Ok(file.flush()?)
}

/// The bar: the `csv` crate without allocation, and the fastest common parser of floats.
fn parse_only(path: &Path) -> Result<()> {
    let mut reader = csv::ReaderBuilder::new().buffer_capacity(1 << 16).from_path(path)?;
    let mut record = csv::ByteRecord::new();
    while reader.read_byte_record(&mut record)? {
        for cell in record.iter().take(NUMBERS) {
            black_box(fast_float2::parse::<f32, _>(cell)?);
        }
    }
    Ok(())
}

fn monolattice(folder: &Path, arguments: &str, threads: &str) -> Result<()> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_monolattice"));
    command.args(arguments.split(' ')).current_dir(folder).env("RAYON_NUM_THREADS", threads);
    let output = command.stdout(Stdio::null()).output()?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr)?.into()) }
}

/// The least of several wall-clock times, in seconds.
fn fastest(repeats: usize, work: impl Fn() -> Result<()>) -> Result<f64> {
    (0..repeats).try_fold(f64::INFINITY, |least, _| {
        let start = Instant::now();
        work()?;
        Ok(least.min(start.elapsed().as_secs_f64()))
    })
}

fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    peak.unwrap_or("unknown on this system").trim().to_owned()
}
