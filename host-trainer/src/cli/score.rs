//! `monolattice score`.

use crate::Result;
use crate::error::invalid;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(invalid!("`score` is not built yet"))
}
