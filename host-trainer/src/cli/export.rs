//! `monolattice export`.

use crate::Result;
use crate::error::invalid;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(invalid!("`export` is not built yet"))
}
