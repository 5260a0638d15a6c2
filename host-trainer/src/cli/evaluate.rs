//! `monolattice evaluate`.

use crate::Result;
use crate::error::invalid;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(invalid!("`evaluate` is not built yet"))
}
