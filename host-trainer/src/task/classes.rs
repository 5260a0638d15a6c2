//! The labels of a target: two, of which one is positive, or one for each output.

use itertools::Itertools;

use super::outcomes::{as_labels, labels_of};
use crate::Result;
use crate::data::{Column, Values, is_mark, parse_number, without_marks};
use crate::error::{ensure, invalid};
use crate::wording::{find_name, fold};

/// The first `most` different labels of a column, whatever it holds.
pub fn distinct(column: &Column, most: usize) -> Vec<String> {
    match &column.values {
        Values::Labels { labels, .. } => {
            labels.iter().unique_by(|label| fold(label)).take(most).cloned().collect()
        }
        Values::Numbers(numbers) => {
            let present = numbers.iter().filter(|number| !number.is_nan());
            let distinct = present.map(|number| number + 0.0).unique_by(|number| number.to_bits());
            distinct.take(most).sorted_by(f32::total_cmp).map(|it| it.to_string()).collect()
        }
    }
}

/// The two labels of a target, the positive last, or none if it holds other numbers.
pub fn two(column: &Column, positive: Option<&str>) -> Result<Vec<String>> {
    let (name, mut labels) = (&column.name, distinct(column, 3));
    if matches!(column.values, Values::Numbers(_)) && labels.len() != 2 && positive.is_none() {
        return Ok(Vec::new());
    }
    check_several(column, &labels)?;
    ensure!(
        labels.len() == 2,
        "target `{name}` has more than two labels, such as {}, but the logistic loss and a \
         positive label are for two",
        labels.iter().map(|label| format!("`{label}`")).format(", ")
    );
    let index = match positive {
        Some(label) => class_index(&labels, label)
            .map_err(|error| error.within(format_args!("target `{name}`")))?,
        None => evident_positive(&labels)
            .unwrap_or(usize::from(labels[0].to_lowercase() < labels[1].to_lowercase())),
    };
    labels.swap(index, 1);
    Ok(labels)
}

/// Every label of a target, up to a limit: by value if all are numbers, and else by the alphabet.
pub fn all(column: &Column, most: usize) -> Result<Vec<String>> {
    let (name, first) = (&column.name, distinct(column, most + 1));
    check_several(column, &first)?;
    ensure!(
        first.len() <= most,
        "target `{name}` has more than {most} labels, such as `{}`, which is the most classes \
         that this kind of model has",
        first[0]
    );
    let values = as_labels(column)?;
    let mut labels = labels_of(&values).iter().unique_by(|it| fold(it)).cloned().collect_vec();
    if are_numbers(&labels) {
        let value = |label: &String| parse_number(label).unwrap_or_default();
        labels.sort_by(|a, b| value(a).total_cmp(&value(b)));
    } else {
        labels.sort_by_cached_key(|label| fold(label));
    }
    Ok(labels)
}

/// The labels of a target in the user's order, each spelled as in the data if it occurs there.
pub fn in_order(column: &Column, order: &[String], most: usize) -> Result<Vec<String>> {
    let name = &column.name;
    ensure!(
        order.len() <= most,
        "`{name}` has {} ordered classes; the limit is {most}",
        order.len()
    );
    ensure!(!order.contains(&String::new()), "the order of `{name}` has an empty label");
    let present = all(column, most)?;
    let spelled = |label| class_index(&present, label).map_or(label, |index| &present[index]);
    let labels = order.iter().map(|label| spelled(label).to_owned()).collect_vec();
    let mut pairs = order.iter().zip(&labels).tuple_combinations();
    if let Some(((first, _), (second, _))) = pairs.find(|(a, b)| fold(a.1) == fold(b.1)) {
        let cause = match first == second {
            true => format!("it has `{first}` twice"),
            false => format!(
                "a model takes `{first}` and `{second}` for one; rename one in the data to keep \
                 them apart"
            ),
        };
        return Err(invalid!("the order of `{name}` must name each label once, but {cause}"));
    }
    if let Some(label) = present.iter().find(|label| class_index(&labels, label).is_err()) {
        let remedy = match label.contains(',') {
            true => format!(
                "; in a list, write it as `{}`, or give the order in a config file",
                label.replace(',', "")
            ),
            false => String::new(),
        };
        return Err(invalid!(
            "target `{name}` has the label `{label}`, which its order leaves out{remedy}"
        ));
    }
    if let Some(mark) = labels.iter().find(|label| is_mark(label)) {
        ensure!(
            !are_numbers(&present),
            "among the numbers of `{name}`, `{mark}` is a missing value; rename that class"
        );
    }
    Ok(labels)
}

/// Whether a target has two labels, of which this is one.
pub fn can_be_positive(column: &Column, label: &str) -> bool {
    two(&without_marks(column, |mark| fold(mark) == fold(label)), Some(label)).is_ok()
}

pub fn are_numbers(labels: &[String]) -> bool {
    labels.iter().all(|label| parse_number(label).is_some())
}

fn check_several(Column { name, .. }: &Column, labels: &[String]) -> Result<()> {
    ensure!(labels.len() > 1, "target `{name}` has only one class, so there is nothing to learn");
    Ok(())
}

/// Which of two labels is plainly the positive one: the greater number, or a yes against a no.
pub fn evident_positive(labels: &[String]) -> Option<usize> {
    const YES: [&str; 7] = ["yes", "y", "true", "t", "positive", "pos", "on"];
    const NO: [&str; 7] = ["no", "n", "false", "none", "negative", "neg", "off"];
    let assent = |label: &String| {
        let is_among = |words: [&str; 7]| words.iter().any(|word| word.eq_ignore_ascii_case(label));
        i8::from(is_among(YES)) - i8::from(is_among(NO))
    };
    match (labels[0].parse::<f64>(), labels[1].parse::<f64>()) {
        (Ok(first), Ok(second)) => Some(usize::from(first < second)),
        _ => (assent(&labels[0]) != assent(&labels[1]))
            .then(|| usize::from(assent(&labels[0]) < assent(&labels[1]))),
    }
}

/// Refuses a positive label that is not the one that a model already has.
pub fn check_positive(classes: &[String; 2], positive: &str, model: &str) -> Result<()> {
    let is_same = class_index(classes, positive)? == 1;
    ensure!(is_same, "{model}'s positive label is `{}`, not `{positive}`", classes[1]);
    Ok(())
}

/// Which class a label names, in any letter case or spelling of a number.
pub fn class_index(classes: &[String], label: &str) -> Result<usize> {
    let value = |text: &str| parse_number(text).map(|number| number as f32);
    let number = value(label);
    let same_number = classes.iter().position(|class| number.is_some() && value(class) == number);
    find_name(classes, label, "label").or_else(|error| same_number.ok_or(error))
}
