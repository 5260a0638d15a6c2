//! What a model says about itself, from its optional sections.

use core::ffi::CStr;

use crate::Model;
use crate::format::{find_section, section};

/// Two hashes that survive stripping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// Of everything that decides a score.
    pub id: u64,
    /// Of the input type, each feature's name, categories and scale, in order, and the unit of an
    /// integer result. Code that is right for one model is right for any with the same schema.
    pub schema: u64,
}

impl<'a> Model<'a> {
    /// The model's ID and the hash of its input schema.
    pub fn identity(&self) -> Option<Identity> {
        match find_section(self.sections, section::IDENTITY)?.as_chunks().0 {
            &[id, schema] => {
                Some(Identity { id: u64::from_le_bytes(id), schema: u64::from_le_bytes(schema) })
            }
            _ => None,
        }
    }

    /// The name of each feature, in the order of a row. A stripped model has none.
    pub fn feature_names(&self) -> impl Iterator<Item = &'a CStr> + use<'a> {
        self.name_lists().filter_map(|mut names| names.next())
    }

    /// The labels of a categorical feature, in the order of their codes.
    pub fn category_names(&self, feature: usize) -> impl Iterator<Item = &'a CStr> + use<'a> {
        self.name_lists().nth(feature).into_iter().flatten().skip(1)
    }

    /// The place in a row of the feature with this UTF-8 name.
    pub fn feature_index(&self, name: impl AsRef<[u8]>) -> Option<usize> {
        self.feature_names().position(|each| each.to_bytes() == name.as_ref())
    }

    /// The value that a row holds for the category with this UTF-8 label.
    ///
    /// A label that is not spelt exactly as any category takes the first that differs from it only
    /// in ASCII case, or in what [`bare_label`] takes off.
    pub fn category_code(&self, feature: usize, label: impl AsRef<[u8]>) -> Option<usize> {
        let (label, names) = (label.as_ref(), || self.category_names(feature).map(CStr::to_bytes));
        let is_alike = |name: &[u8]| bare_label(name).eq_ignore_ascii_case(bare_label(label));
        names().position(|name| name == label).or_else(|| names().position(is_alike))
    }

    /// For each feature, its name and then its labels.
    fn name_lists(&self) -> impl Iterator<Item = Strings<'a>> + use<'a> {
        let mut rest = find_section(self.sections, section::NAMES).unwrap_or_default();
        let lists = core::iter::from_fn(move || {
            let list;
            (list, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(Strings(list))
        });
        lists.take(self.feature_count())
    }
}

/// A label without ASCII white space at its ends, and `7` for `7.0`, which is how many tools write
/// a column of whole numbers once it has a gap.
pub fn bare_label(label: &[u8]) -> &[u8] {
    let label = label.trim_ascii();
    let mut parts = label.splitn(2, |&byte| byte == b'.');
    let (Some(whole), Some(fraction)) = (parts.next(), parts.next()) else { return label };
    let digits = whole.strip_prefix(b"-").unwrap_or(whole);
    let is_whole = !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    if is_whole && fraction.iter().all(|&digit| digit == b'0') { whole } else { label }
}

/// Strings that each end with a zero byte, so that C can use them in place.
pub(crate) struct Strings<'a>(pub &'a [u8]);

impl<'a> Iterator for Strings<'a> {
    type Item = &'a CStr;

    fn next(&mut self) -> Option<&'a CStr> {
        let string = CStr::from_bytes_until_nul(self.0).ok()?;
        self.0 = self.0.get(string.count_bytes() + 1..)?;
        Some(string)
    }
}
