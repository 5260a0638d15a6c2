//! From the bytes of a CSV file to rows of cells.
//!
//! A `Source` cuts the text into pieces that end with a record, so that threads can split them
//! into `Block`s independently. The cuts depend on the text alone, never on the thread count.

mod block;
mod cells;
mod layout;
mod record;
mod source;

use std::path::Path;

use rayon::prelude::*;

use crate::Result;
use crate::error::ensure;
use crate::wording::counted;
pub(super) use block::Block;
pub use cells::{CellRow, Cells, read_cells};
pub(super) use layout::Layout;
pub(super) use source::name_of;
use source::{Piece, Source};

/// How many pieces are held at once, for each thread.
const PIECES_PER_THREAD: usize = 8;

/// What to make of a row such as `,,,`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EmptyRows {
    /// It holds nothing to learn from.
    Skip,
    /// Every value is missing, and the row keeps its place.
    Keep,
}

/// A CSV file whose header has been read.
pub(super) struct Reader {
    pub layout: Layout,
    pub warnings: Vec<String>,
    source: Source,
    first: Option<Piece>,
    empty_rows: EmptyRows,
}

impl Reader {
    /// Opens a file. The `expected` column names help to tell the header from what is above it.
    pub fn open(path: &Path, expected: &[&str], empty_rows: EmptyRows) -> Result<Self> {
        let mut source = Source::open(path)?;
        let (layout, body) = Layout::detect(source.head()?, expected)?;
        let mut first = source.next(layout.delimiter)?.unwrap_or_default();
        ensure!(body <= first.text.len(), "the header is too long");
        first.skip(body);
        let mut warnings = Vec::new();
        if layout.titles > 0 {
            warnings.push(format!("skipped {} above the header", counted(layout.titles, "line")));
        }
        Ok(Self { layout, warnings, source, first: Some(first), empty_rows })
    }

    /// Maps the next few blocks, in parallel. The result is in order, and empty at the end.
    pub fn map_batch<T: Send>(
        &mut self,
        map: impl Fn(Block) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut pieces = Vec::from_iter(self.first.take());
        // A file of one piece should not pay for starting threads, as counting them does.
        while (pieces.len() < 2 || pieces.len() < PIECES_PER_THREAD * rayon::current_num_threads())
            && let Some(piece) = self.source.next(self.layout.delimiter)?
        {
            pieces.push(piece);
        }
        let (layout, empty_rows) = (&self.layout, self.empty_rows);
        let work = |piece| map(Block::split(piece, layout, empty_rows)?);
        if pieces.len() <= 1 {
            return pieces.into_iter().map(work).collect();
        }
        let results: Vec<Result<T>> = pieces.into_par_iter().map(work).collect();
        results.into_iter().collect()
    }
}
