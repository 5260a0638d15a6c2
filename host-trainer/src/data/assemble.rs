//! The rules that turn columns into a training table, whether they come from a file or memory.

use itertools::Itertools;
use monolattice::limits::MAX_FEATURES;

use super::faults::Faults;
use super::narrowing::{Narrowing, too_large};
use super::number::{Notation, Symbols};
use super::screen;
use super::{Column, Table, Values, labels};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::model::Spec;
use crate::wording::{find_name, find_target};

/// What the user has said about the columns. Names match in any letter case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// Columns that hold labels, which are taken as they are: even as numbers or dates, and unmerged.
    pub categorical: Vec<String>,
    /// Columns that are not read.
    pub ignore: Vec<String>,
    /// Columns that must exist, and are kept even if they look like IDs or dates.
    pub required: Vec<String>,
    /// Columns that may be absent, even if they are named above. If they exist, they are kept.
    pub optional: Vec<String>,
    /// The columns to learn, which are required, and refused if 32-bit floats blur them. Among
    /// their words, a mark such as `NA` stays a label, since only the task knows if it is a class.
    pub target: Vec<String>,
}

/// What is known about a column before it is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Free,
    Required,
    Target,
    Categorical,
    /// A target that is categorical.
    Classes,
    Ignored,
}

impl Role {
    fn is_needed(self) -> bool {
        self == Self::Required || self.is_target()
    }

    fn is_target(self) -> bool {
        matches!(self, Self::Target | Self::Classes)
    }

    pub fn is_categorical(self) -> bool {
        matches!(self, Self::Categorical | Self::Classes)
    }

    pub fn of_target(self) -> Self {
        if self.is_categorical() { Self::Classes } else { Self::Target }
    }
}

impl ReadOptions {
    /// Has a model's columns read as it knows them. One that it never reads may be absent.
    pub fn expect(&mut self, spec: &Spec) {
        for (feature, is_needed) in spec.columns().iter().zip(spec.is_needed()) {
            let is_label = feature.categories.is_some();
            let list = if is_label { &mut self.categorical } else { &mut self.required };
            list.push(feature.name.clone());
            self.optional.extend((!is_needed).then(|| feature.name.clone()));
        }
    }

    /// Ignores each of these columns that is not named in another way.
    pub fn ignore_others(&mut self, names: &[String]) {
        let wanted =
            self.required.iter().chain(&self.optional).chain(&self.categorical).chain(&self.target);
        let wanted: Vec<usize> = wanted.flat_map(|name| find_name(names, name, "column")).collect();
        let others = names.iter().enumerate().filter(|(index, _)| !wanted.contains(index));
        self.ignore = others.map(|(_, name)| name.clone()).collect();
    }

    pub(super) fn roles(&self, names: &[String]) -> Result<Vec<Role>> {
        let default = |name: &String| match screen::is_unnamed(name) {
            true => Role::Ignored,
            false => Role::Free,
        };
        let mut roles: Vec<Role> = names.iter().map(default).collect();
        let required = self.required.iter().map(|name| (name, Role::Required));
        let required = required.chain(self.target.iter().map(|name| (name, Role::Target)));
        let categorical = self.categorical.iter().map(|name| (name, Role::Categorical));
        let mut faults = Faults::default();
        for (place, (name, role)) in required.chain(categorical).unique().enumerate() {
            let found = match role {
                Role::Target => find_target(names, name),
                _ => find_name(names, name, "column"),
            };
            if (found.is_ok() || !self.optional.contains(name))
                && let Some(column) = faults.note(place, found)
            {
                roles[column] = if roles[column].is_target() { role.of_target() } else { role };
            }
        }
        faults.refuse()?;
        for name in &self.ignore {
            let role = &mut roles[find_name(names, name, "column")?];
            ensure!(!role.is_needed(), "column `{name}` is needed, and so cannot be ignored");
            *role = Role::Ignored;
        }
        for index in self.optional.iter().flat_map(|name| find_name(names, name, "column")) {
            if roles[index] == Role::Free {
                roles[index] = Role::Required;
            }
        }
        let unmentioned = roles.iter().filter(|&&role| role == Role::Free).count();
        ensure!(
            unmentioned <= MAX_FEATURES,
            "{unmentioned} columns would be features, but the limit is {MAX_FEATURES}; ignore some"
        );
        let read = names.iter().zip(&roles).filter(|(_, role)| **role != Role::Ignored);
        if let Some(name) = read.map(|(name, _)| name).duplicates().next() {
            find_name(names, name, "column")?;
        }
        Ok(roles)
    }
}

/// The cells of a column in memory, such as a data frame's.
#[derive(Clone, Debug, PartialEq)]
pub enum RawValues {
    /// Numbers; NaN is missing.
    Numbers(Vec<f64>),
    /// Text, in any order and spelling.
    Text {
        /// The distinct texts.
        labels: Vec<String>,
        /// Each row's index into `labels`; any other code is missing.
        codes: Vec<u32>,
    },
}

/// Makes the table that [`read_table`](super::read_table) would make of these columns as CSV.
///
/// `fetch` is asked for one column at a time, by its index, so that only one is held twice.
pub fn assemble_table(
    names: &[String],
    mut fetch: impl FnMut(usize) -> Result<RawValues>,
    options: &ReadOptions,
) -> Result<(Table, Vec<String>)> {
    let (mut assembly, mut faults) = (Assembly::default(), Faults::default());
    for (index, (name, role)) in names.iter().zip(options.roles(names)?).enumerate() {
        if role != Role::Ignored {
            let added = assembly.add_raw(name, role, fetch(index)?);
            faults
                .note(index, added.map_err(|error| error.within(format_args!("column `{name}`"))));
        }
    }
    faults.refuse()?;
    Ok((assembly.table, assembly.warnings))
}

/// A table that gains one column after another.
#[derive(Default)]
pub(super) struct Assembly {
    pub table: Table,
    pub warnings: Vec<String>,
}

impl Assembly {
    pub fn add_numbers(
        &mut self,
        name: &str,
        role: Role,
        numbers: Vec<f32>,
        watch: Narrowing,
    ) -> Result<()> {
        let sample = watch.finish();
        if role == Role::Target {
            sample.check_target()?;
        }
        if self.add(name, role, Values::Numbers(numbers)) {
            self.warnings.extend(sample.warning(name));
        }
        Ok(())
    }

    /// Adds a column as numbers if all its texts read as such, and else as labels.
    pub fn add_text(
        &mut self,
        name: &str,
        role: Role,
        texts: &[String],
        codes: Vec<u32>,
        notation: Notation,
    ) -> Result<()> {
        let counts = labels::count(texts.len(), &codes);
        let used = texts.iter().zip(&counts).filter(|entry| *entry.1 > 0).map(|entry| entry.0);
        if !role.is_categorical() {
            match used.clone().find(|text| notation.number(text.as_bytes()).is_none()) {
                Some(word) if screen::are_numbers(texts, &counts, notation) => {
                    return Err(screen::stray(word.as_bytes()));
                }
                Some(_) => {}
                None => {
                    check_symbols(used, notation)?;
                    let numbers = numbers_of(texts, &codes, notation);
                    return self.add_raw(name, role, RawValues::Numbers(numbers));
                }
            }
        }
        let numbers = used.map(|text| notation.number(text.as_bytes()));
        let keeps_marks = role.is_target() && !are_codes_of_classes(numbers);
        let (values, merged) = labels::tidy(texts, codes, role.is_categorical(), |_| keeps_marks);
        let merged = merged.map(|[rare, common]| {
            let remedy =
                if role.is_needed() { "rename one" } else { "name the column as categorical" };
            format!(
                "spellings such as {rare} and {common} are read as one; {remedy} to keep them apart"
            )
        });
        let apart = match &values {
            // A target's labels are matched as names are, and a target is always required.
            Values::Labels { labels, .. } if !role.is_needed() => labels::look_alikes(labels),
            _ => None,
        };
        if self.add(name, role, values) {
            let warnings = merged.into_iter().chain(apart);
            self.warnings.extend(warnings.map(|warning| format!("column `{name}`: {warning}")));
        }
        Ok(())
    }

    pub fn leave_out(&mut self, name: &str, reason: &str) {
        self.warnings.push(format!("column `{name}` is left out: {reason}"));
    }

    fn add(&mut self, name: &str, role: Role, values: Values) -> bool {
        let reason = (role == Role::Free).then(|| screen::unfit(name, &values)).flatten();
        match reason {
            Some(reason) => self.leave_out(name, reason),
            None => self.table.columns.push(Column { name: name.to_owned(), values }),
        }
        reason.is_none()
    }

    fn add_raw(&mut self, name: &str, role: Role, values: RawValues) -> Result<()> {
        match values {
            RawValues::Numbers(numbers) if role.is_categorical() => {
                let (texts, codes) = labels::of_numbers(&numbers);
                self.add_text(name, role, &texts, codes, Notation::POINT)
            }
            RawValues::Numbers(numbers) => {
                let (mut narrowed, mut watch) = (Vec::new(), Narrowing::default());
                watch.extend(&mut narrowed, &numbers).map_err(|row| too_large(numbers[row]))?;
                self.add_numbers(name, role, narrowed, watch)
            }
            RawValues::Text { labels, codes } => {
                self.add_text(name, role, &labels, codes, Notation::of_texts(&labels))
            }
        }
    }
}

/// Whether texts are numbers with gaps, given the number in each. `NA` is then surely a gap.
fn are_codes_of_classes(mut numbers: impl Iterator<Item = Option<f64>> + Clone) -> bool {
    numbers.clone().flatten().any(|number| !number.is_nan()) && numbers.all(|it| it.is_some())
}

/// Each row's number, which is NaN for a text that is none.
pub(super) fn numbers_of(texts: &[String], codes: &[u32], notation: Notation) -> Vec<f64> {
    let numbers = texts.iter().map(|text| notation.number(text.as_bytes())).collect_vec();
    let number = |&code: &u32| numbers.get(code as usize).copied().flatten().unwrap_or(f64::NAN);
    codes.iter().map(number).collect()
}

/// Refuses numbers that differ in their percent or currency sign.
pub(super) fn check_symbols<'a>(
    texts: impl Iterator<Item = &'a String>,
    notation: Notation,
) -> Result<()> {
    let mut symbols = Symbols::default();
    for cell in texts.map(String::as_bytes) {
        symbols.add(cell, notation.number(cell).unwrap_or(f64::NAN), || ());
    }
    symbols.clash().map_or(Ok(()), |((), clash)| Err(invalid!("{clash}")))
}
