//! On one axis the two interpolations share a kernel. `.ci/builds` runs this without `multilinear`.

use monolattice::Model;

#[test]
fn a_simplex_lattice_of_one_axis_is_interpolated() {
    // The vertices are 0, 10 and 4, at the inputs 0, 1 and 2.
    let model = Model::load(include_bytes!("one-axis-simplex.mlat")).unwrap();
    assert_eq!([0.5, 1.0, 1.5].map(|x| model.score(&[x]).unwrap()), [5.0, 10.0, 7.0]);
}
