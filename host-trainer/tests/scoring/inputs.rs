//! Wrong rows, the check of a row, names and reasons.

use monolattice::{InputStatus, Model, Rank, Reason, RowError};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::model::Precision;

use crate::{build, floats, parse};

fn file() -> ModelFile {
    let spec = parse(
        r#""features": [{"name": "age", "special": [-9]}, {"name": "job", "categories": ["a", "é"]}, {"name": "idle"}],
           "calibrators": [{"feature": 0, "inputs": [18, 90], "outputs": [0, 1], "missing": 2, "special": [3]},
                           {"feature": 1, "outputs": [0, 0], "missing": 0}],
           "linear": [{"calibrator": 0, "weight": 1}, {"calibrator": 1, "weight": 1}]"#,
    );
    build(&spec, Precision::Bits16)
}

#[test]
fn a_model_can_be_shared_and_copied() {
    fn require<T: Copy + Send + Sync>() -> usize {
        size_of::<T>()
    }
    assert!(require::<Model<'static>>() <= 2040);
}

#[test]
fn a_row_of_the_wrong_length_or_type_is_refused() {
    let file = file();
    let mut scores = [7.0; 2];
    assert_eq!(file.model().score(&[1.0]), Err(RowError::Length { expected: 3, found: 1 }));
    assert_eq!(
        file.model().score_batch(&[1.0; 5], &mut scores),
        Err(RowError::Length { expected: 6, found: 5 })
    );
    assert_eq!(file.model().score_int(&[1; 3]), Err(RowError::InputType));
    assert_eq!(scores, [7.0; 2]);
}

#[test]
fn checking_a_row_tells_how_each_input_is_read() {
    use InputStatus::*;
    let cases = [
        ([18.0, 1.0], [Ok, Ok]),
        ([17.9, 2.0], [Below, Unseen]),
        ([90.1, f32::NAN], [Above, Missing]),
        ([-9.0, 0.5], [Special, Unseen]),
    ];
    for ([age, job], [age_status, job_status]) in cases {
        let mut statuses = [Ok; 3];
        file().model().check_row(&[age, job, 0.0], &mut statuses).unwrap();
        assert_eq!(statuses, [age_status, job_status, Unused]);
    }
    assert_eq!(file().model().score(&[-9.0, 0.0, 0.0]), Result::Ok(3.0));
}

#[test]
fn names_are_looked_up_until_the_file_is_stripped() {
    let file = file();
    assert_eq!(file.model().feature_index("job"), Some(1));
    assert_eq!(file.model().category_code(1, "é"), Some(1));
    assert_eq!(file.model().category_code(0, "age"), None);
    assert_eq!(file.stripped().model().feature_index("job"), None);
}

#[test]
fn the_schema_follows_the_inputs_and_the_id_follows_the_tables() {
    let identity = |change: fn(&mut monolattice_trainer::model::Spec)| {
        let mut spec = file().spec().clone();
        change(&mut spec);
        build(&spec, Precision::Bits16).model().identity().unwrap()
    };
    let original = identity(|_| {});
    let (retrained, renamed) =
        (identity(|spec| spec.bias += 1.0), identity(|spec| spec.features[0].name.push('s')));
    assert!(retrained.id != original.id && retrained.schema == original.schema);
    assert!(renamed.id == original.id && renamed.schema != original.schema);
}

#[test]
fn reasons_are_the_top_effects_of_resetting_one_feature() {
    assert_eq!(
        file().model().reasons(&[0.0; 3], Rank::Largest, &mut []),
        Err(RowError::NoReference)
    );
    for seed in 0..40 {
        let mut spec = simulate::model(seed);
        let width = spec.features.len();
        let mut rows = simulate::probes::values(&spec, 2, seed);
        rows.iter_mut().for_each(|value| *value = value.clamp(-1e30, 1e30));
        spec.reference =
            Some(rows[width..].iter().map(|&value| (!value.is_nan()).then_some(value)).collect());
        let (file, rows) = (build(&spec, Precision::Bits16).stripped(), floats(&rows));
        let (model, (row, reference)) = (file.model(), rows.split_at(width));
        let effect = |feature: usize| {
            let reset =
                [&row[..feature], &reference[feature..=feature], &row[feature + 1..]].concat();
            Reason {
                feature: feature as u32,
                effect: model.raw_units(row).unwrap() - model.raw_units(&reset).unwrap(),
            }
        };
        let strengths: [fn(i32) -> i32; 3] = [|effect| effect, |effect| -effect, i32::abs];
        for (rank, strength) in
            [Rank::Raising, Rank::Lowering, Rank::Largest].into_iter().zip(strengths)
        {
            let mut expected: Vec<Reason> =
                (0..width).map(effect).filter(|each| strength(each.effect) > 0).collect();
            expected.sort_by_key(|each| -strength(each.effect));
            expected.truncate(3);
            let mut found = [Reason::default(); 3];
            let count = model.reasons(row, rank, &mut found).unwrap();
            assert_eq!(found[..count], expected, "seed {seed}, {rank:?}");
        }
    }
}
