//! How much each column moves a model's scores.

use monolattice_trainer::Result;
use monolattice_trainer::data::{Encoder, Table, encode_table};
use monolattice_trainer::explain::sample;
use monolattice_trainer::file::JointFile;
use monolattice_trainer::model::OutputKind;
use monolattice_trainer::score::output_scores;
use monolattice_trainer::task::{at_each_level, without_level};

const SAMPLE_ROWS: usize = 1000;

/// For each of the columns with these `names`, its share of how far the scores of the table's rows
/// move when one column at a time is shuffled. Targets have units of their own, and count equally.
pub fn importances(file: &JointFile, table: &Table, names: &[String]) -> Result<Vec<f64>> {
    let (inputs, columns) = (file.inputs(), without_level(file.inputs()));
    let rows = sample(&encode_table(table, &columns)?.0, SAMPLE_ROWS);
    // The sample is in random order, so its mirror image is a shuffle.
    let others = rows.select(&Vec::from_iter((0..rows.len()).rev()));
    let scores = output_scores(file, &at_each_level(inputs, rows.clone()))?;

    let units = if file.kind() == OutputKind::Targets { file.outputs().len() } else { 1 };
    let mut moves = vec![vec![0.0; names.len()]; units];
    for (index, column) in Encoder::new(&columns).columns(names)?.into_iter().enumerate() {
        let Some(column) = column else { continue };
        let (mut shuffled, feature) = (rows.clone(), &columns.features[index]);
        shuffled.set(index, feature, others.real_column(index, feature));
        let moved = output_scores(file, &at_each_level(inputs, shuffled))?;
        for (place, (after, before)) in moved.iter().zip(&scores).enumerate() {
            moves[place % units][column] += (after - before).abs();
        }
    }
    let each: Vec<_> = moves.into_iter().map(shares).collect();
    Ok(shares((0..names.len()).map(|column| each.iter().map(|it| it[column]).sum()).collect()))
}

/// The amounts over their sum, unless all are zero.
fn shares(amounts: Vec<f64>) -> Vec<f64> {
    let total = amounts.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    amounts.into_iter().map(|amount| amount / total).collect()
}
