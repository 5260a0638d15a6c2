//! `monolattice inspect`.

use crate::Result;
use crate::error::invalid;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(invalid!("`inspect` is not built yet"))
}
