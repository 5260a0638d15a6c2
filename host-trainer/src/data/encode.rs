//! Turns columns of numbers and labels into a model's rows.

use foldhash::HashMap;

use super::cell::{Decimal, is_missing, not_a_number, not_utf8, trim};
use super::text::{Dialect, Page};
use super::{Rows, Table, Values, labels};
use crate::Result;
use crate::error::invalid;
use crate::model::{Feature, Spec};
use crate::wording::{counted, fold, quote};

/// A table's rows for a model, matched by column name, with warnings about unseen categories.
pub fn encode_table(table: &Table, spec: &Spec) -> Result<(Rows, Vec<String>)> {
    let encoder = Encoder::new(spec);
    let mut rows = Rows::missing(spec, table.row_count());
    let mut tally = Tally::default();
    for (index, feature) in spec.features.iter().enumerate() {
        match &table.column(&feature.name)?.values {
            Values::Numbers(numbers) => {
                let numbers = numbers.iter().map(|&number| number.into());
                encoder.put_numbers(&mut rows, index, numbers, &mut tally);
            }
            Values::Labels { labels, codes } => {
                encoder.put_labels(&mut rows, index, labels, codes, &mut tally)?;
            }
        }
    }
    Ok((rows, encoder.warnings(&tally)))
}

/// Knows a model's features and the labels of their categories.
#[derive(Clone, Debug)]
pub struct Encoder {
    features: Vec<Feature>,
    vocabularies: Vec<Option<Vocabulary>>,
}

#[derive(Clone, Debug, Default)]
struct Vocabulary {
    exact: HashMap<Box<[u8]>, u32>,
    /// `None` where two categories differ only in letter case.
    folded: HashMap<String, Option<u32>>,
}

/// The cells that held a category which the model has not seen.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The feature, its count, and the first such cell.
    unseen: Vec<(usize, usize, String)>,
}

impl Tally {
    fn add(&mut self, feature: usize, count: usize, example: impl FnOnce() -> String) {
        match self.unseen.iter_mut().find(|entry| entry.0 == feature) {
            Some(entry) => entry.1 += count,
            None => self.unseen.push((feature, count, example())),
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        for (feature, count, example) in later.unseen {
            self.add(feature, count, || example);
        }
    }
}

impl Vocabulary {
    fn new(categories: &[String]) -> Self {
        let mut vocabulary = Self::default();
        for (label, code) in categories.iter().zip(0..) {
            vocabulary.exact.insert(label.as_bytes().into(), code);
            vocabulary.folded.entry(fold(label)).and_modify(|c| *c = None).or_insert(Some(code));
        }
        vocabulary
    }

    /// A cell's code, NaN if it is missing, or `None` if it is unseen.
    #[inline]
    fn code(&self, cell: &[u8]) -> Option<f64> {
        self.exact.get(cell).map(|&code| code.into()).or_else(|| self.untidy_code(cell))
    }

    #[cold]
    fn untidy_code(&self, cell: &[u8]) -> Option<f64> {
        let label = trim(str::from_utf8(cell).ok()?);
        match self.exact.get(label.as_bytes()) {
            Some(&code) => Some(code.into()),
            None if is_missing(label.as_bytes()) => Some(f64::NAN),
            None => self.folded.get(&fold(label))?.map(f64::from),
        }
    }
}

impl Encoder {
    /// Prepares to encode rows for this model.
    pub fn new(spec: &Spec) -> Self {
        let vocabulary = |feature: &Feature| feature.categories.as_deref().map(Vocabulary::new);
        let vocabularies = spec.features.iter().map(vocabulary).collect();
        Self { features: spec.features.clone(), vocabularies }
    }

    /// Sets one feature of every row. For a categorical feature the numbers are labels, not codes.
    pub fn put_numbers(
        &self,
        rows: &mut Rows,
        feature: usize,
        numbers: impl Iterator<Item = f64>,
        tally: &mut Tally,
    ) {
        let Some(vocabulary) = &self.vocabularies[feature] else {
            return rows.set(feature, &self.features[feature], numbers);
        };
        let mut known = HashMap::default();
        let codes = numbers.map(|number| {
            let label = || labels::of_number(number);
            let code = known.entry(number.to_bits());
            code.or_insert_with(|| vocabulary.code(label().as_bytes())).unwrap_or_else(|| {
                tally.add(feature, 1, || quote(label().as_bytes()));
                f64::NAN
            })
        });
        rows.set(feature, &self.features[feature], codes);
    }

    /// Sets one feature of every row from indices into `labels`; any other index is missing.
    pub fn put_labels(
        &self,
        rows: &mut Rows,
        feature: usize,
        labels: &[String],
        codes: &[u32],
        tally: &mut Tally,
    ) -> Result<()> {
        let vocabulary = self.vocabularies[feature].as_ref();
        let read = |label: &String| match vocabulary {
            Some(vocabulary) => vocabulary.code(label.as_bytes()),
            None => Decimal::Point.number(label.as_bytes()),
        };
        let values: Vec<Option<f64>> = labels.iter().map(read).collect();
        if values.contains(&None) {
            let counts = labels::count(labels.len(), codes);
            for index in (0..labels.len()).filter(|&at| values[at].is_none() && counts[at] > 0) {
                let label = labels[index].as_bytes();
                if vocabulary.is_none() {
                    let name = &self.features[feature].name;
                    return Err(invalid!("column `{name}`: {}", not_a_number(label)));
                }
                tally.add(feature, counts[index], || quote(label));
            }
        }
        let value = |&code: &u32| values.get(code as usize).copied().flatten().unwrap_or(f64::NAN);
        rows.set(feature, &self.features[feature], codes.iter().map(value));
        Ok(())
    }

    /// Encodes a page, whose `columns` hold the features.
    pub(super) fn put_page(
        &self,
        rows: &mut Rows,
        page: &Page,
        columns: &[usize],
        dialect: &Dialect,
    ) -> Result<Tally> {
        let (mut values, mut tally) = (Vec::new(), Tally::default());
        for (feature, &column) in columns.iter().enumerate() {
            let read = match &self.vocabularies[feature] {
                None => page.numbers(column, dialect.decimal, &mut values),
                Some(vocabulary) => {
                    values.clear();
                    page.column(column).enumerate().try_for_each(|(row, cell)| {
                        let code = vocabulary.code(cell);
                        if code.is_none() {
                            str::from_utf8(cell).map_err(|_| row)?;
                            tally.add(feature, 1, || quote(cell));
                        }
                        values.push(code.unwrap_or(f64::NAN));
                        Ok(())
                    })
                }
            };
            read.map_err(|row| {
                let cell = page.cell(row, column);
                let cause = if str::from_utf8(cell).is_ok() { not_a_number } else { not_utf8 };
                invalid!("{}: {}", dialect.place(page.line(row), column), cause(cell))
            })?;
            rows.set(feature, &self.features[feature], values.iter().copied());
        }
        Ok(tally)
    }

    /// What to tell the user about unseen categories.
    pub fn warnings(&self, tally: &Tally) -> Vec<String> {
        let warning = |(feature, count, example): &(usize, usize, String)| {
            let Feature { name, categories, .. } = &self.features[*feature];
            let known = categories.iter().flatten().take(1);
            let known: String = known
                .map(|label| {
                    format!("; the model knows labels such as {}", quote(label.as_bytes()))
                })
                .collect();
            format!(
                "column `{name}`: {} with an unseen category, such as {example}, scored as missing{known}",
                counted(*count, "cell")
            )
        };
        tally.unseen.iter().map(warning).collect()
    }
}
