//! A vertex count that overflows is refused, whatever the width of `usize`.

use monolattice::format::checksum;
use monolattice::{Capacity, LoadError, Model, Part};

/// Loads a pinned model whose first block has been made one lattice of 16 axes of size 4.
fn load_claiming(vertices: u32) -> LoadError {
    let mut file = include_bytes!("models/v1-stripped-cube-multilinear-16.mlat").to_vec();
    let blocks = Model::load(&file).unwrap().payload().unwrap().blocks.as_ptr_range();
    let [start, end] = [blocks.start, blocks.end].map(|at| at.addr() - file.as_ptr().addr());
    let block = [&[1, 16][..], &vertices.to_le_bytes(), &[4, 0].repeat(16)].concat();
    file[start..end].fill(0);
    file[start..][..block.len()].copy_from_slice(&block);
    let (body, sum) = file.split_last_chunk_mut().unwrap();
    *sum = checksum(body).to_le_bytes();
    Model::load(&file).unwrap_err()
}

#[test]
fn sizes_whose_product_wraps_to_the_stated_count_are_refused() {
    assert_eq!(load_claiming(0), LoadError::Malformed(Part::Terms));
}

#[test]
fn a_count_whose_bytes_wrap_to_none_is_refused() {
    let refusals = [
        LoadError::Capacity { of: Capacity::Vertices, needed: 1 << 31 },
        // With 64 bits they do not wrap, and the file is too short for them.
        LoadError::Malformed(Part::Terms),
    ];
    assert_eq!(load_claiming(1 << 31), refusals[usize::from(usize::BITS == 64)]);
}
