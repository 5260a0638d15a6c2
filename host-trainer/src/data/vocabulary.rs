//! Finds a label's category by the rule of the core's `category_code`, so that a row gets the same
//! score here as from C: exactly, or else the first that differs only in padding, ASCII case or
//! a zero fraction.

use foldhash::HashMap;

use super::cell::is_mark;
use crate::wording::label_key;

/// The categories of one feature.
#[derive(Clone, Debug, Default)]
pub(super) struct Vocabulary {
    exact: HashMap<Box<[u8]>, u32>,
    alike: HashMap<String, u32>,
}

impl Vocabulary {
    pub fn new(categories: &[String]) -> Self {
        let mut vocabulary = Self::default();
        for (label, code) in categories.iter().zip(0..) {
            vocabulary.exact.entry(label.as_bytes().into()).or_insert(code);
            vocabulary.alike.entry(label_key(label)).or_insert(code);
        }
        vocabulary
    }

    /// The code of the category that is spelt just so.
    #[inline]
    pub fn exact(&self, label: &[u8]) -> Option<f64> {
        self.exact.get(label).map(|&code| code.into())
    }

    /// A label's code, NaN if it says that it is missing, or `None` if it is unseen.
    pub fn code(&self, label: &str) -> Option<f64> {
        self.exact(label.as_bytes())
            .or_else(|| self.alike.get(&label_key(label)).map(|&code| code.into()))
            .or_else(|| is_mark(label).then_some(f64::NAN))
    }
}
