//! Version 2 files: their bytes, and each rule that the loader holds them to.

use itertools::{Itertools, iproduct};
use monolattice::format::{self, Head, Heads, Link, OutputKind, Payload, section};
use monolattice::{Backend, LoadError, Model, Part};
use monolattice_trainer::file::JointFile;
use monolattice_trainer::model::{Joint, Precision};
use simulate::KINDS;

use crate::damage::reframe;
use crate::outputs::{outputs, views};
use crate::{PRECISIONS, back_ends, floats, listing, parse};

/// The second example of `docs/format.md`.
fn example() -> Joint {
    let line = |values: &str| {
        parse(&format!(
            r#""features": [{{"name": "x"}}],
               "calibrators": [{{"feature": 0, "inputs": [0, 10], "outputs": [0, 1], "missing": 0.5}}],
               "lattices": [{{"calibrators": [0], "sizes": [2], "values": {values}}}]"#
        ))
    };
    Joint::targets(["a", "b"], ["[1, 4]", "[40, 0]"].map(line))
}

#[test]
fn the_bytes_of_the_specifications_example_are_pinned() {
    let file = JointFile::unproved(&example(), Precision::Bits16).unwrap().stripped();
    assert!(file.bytes() == listing(1), "{:02x?}", file.bytes());
    assert_eq!(outputs(&file.model(), &[2.5]), [1.75, 30.0]);
}

/// The parts of a file, to be changed and written again.
struct Parts<'a> {
    version: u16,
    payload: Payload<'a>,
    extensions: u16,
    kind: u8,
    heads: Vec<Head>,
    /// What follows the heads in their section.
    extra: Vec<u8>,
    tag: u8,
}

fn rewritten(file: &JointFile, edit: impl FnOnce(&mut Parts)) -> Vec<u8> {
    let payload = file.model().payload().unwrap();
    let Heads { kind, .. } = payload.heads().unwrap();
    let heads = payload.heads().unwrap().iter().collect();
    let mut parts = Parts {
        version: 2,
        payload,
        extensions: 0,
        kind: kind as u8,
        heads,
        extra: vec![],
        tag: section::HEADS,
    };
    edit(&mut parts);
    let heads = parts.heads.iter().flat_map(Head::to_bytes).chain(parts.extra);
    let body =
        parts.extensions.to_le_bytes().into_iter().chain([parts.kind]).chain(heads).collect_vec();
    let padding = (section::PADDING, &[0u8; format::SLACK_BYTES][..]);
    let sections = postcard::to_allocvec(&((parts.tag, &body[..]), padding)).unwrap();
    let payload = postcard::to_allocvec(&Payload { sections: &sections, ..parts.payload }).unwrap();
    let length = (format::HEADER_BYTES + payload.len() + format::CHECKSUM_BYTES) as u32;
    let mut bytes = [
        &format::MAGIC[..],
        &parts.version.to_le_bytes(),
        &length.to_le_bytes(),
        &payload,
        &[0; 4],
    ]
    .concat();
    reframe(&mut bytes);
    bytes
}

/// A file of three outputs or more. Unless they are ordered, each has a list of its own.
fn sample(kind: usize) -> JointFile {
    let files = (0..).map(|seed| {
        JointFile::unproved(&simulate::joint(seed, KINDS[kind]), Precision::Bits16).unwrap()
    });
    let suits = |file: &JointFile| {
        let heads = file.model().payload().unwrap().heads().unwrap().iter().collect_vec();
        heads.len() >= 3
            && (kind == 2 || heads.iter().map(|head| head.blocks).all_unique())
            && (kind != 0 || heads[0].points > 1 && heads[1].points > 1)
    };
    files.into_iter().find(suits).unwrap()
}

#[test]
fn each_broken_rule_is_refused() {
    type Edit = fn(&mut Parts);
    let any: &[(Edit, Part)] = &[
        (|it| it.tag = 77, Part::Heads),
        (|it| it.kind = 3, Part::Heads),
        (|it| it.heads.clear(), Part::Heads),
        (|it| it.extra = vec![0], Part::Heads),
        (|it| it.extra = vec![0; 19], Part::Heads),
        (|it| it.extra = vec![3; 20], Part::Heads),
        (|it| it.heads.resize(256, it.heads[it.heads.len() - 1]), Part::Heads),
        (|it| it.heads[0].blocks = 1, Part::Heads),
        (|it| it.heads[1].blocks += 1, Part::Heads),
        (|it| it.heads[2].blocks = 0, Part::Heads),
        (|it| it.heads[2].blocks = u32::MAX, Part::Heads),
        (|it| it.heads[1].first_point += 1, Part::Heads),
        (|it| it.heads.last_mut().unwrap().points += 1, Part::Heads),
        (|it| it.heads.iter_mut().for_each(|head| head.raw_exponent = 97), Part::Payload),
        (|it| it.payload.settings.bias = 1, Part::Payload),
        (|it| it.payload.settings.output_bias = -1, Part::Payload),
        (|it| it.payload.settings.link = Link::Exponential, Part::Payload),
        (|it| it.payload.settings.raw_exponent = -1, Part::Payload),
        (|it| it.payload.settings.output_exponent = 1, Part::Payload),
        (|it| it.payload.settings.score_exponent = 1, Part::Payload),
        (|it| it.payload.blocks = [it.payload.blocks, &[0]].concat().leak(), Part::Terms),
        (|it| it.payload.blocks = it.payload.blocks.split_last().unwrap().1, Part::Terms),
        (|it| it.payload.curve = [it.payload.curve, &[0; 8]].concat().leak(), Part::Heads),
    ];
    let classes: &[(Edit, Part)] = &[
        (|it| it.version = 1, Part::Terms),
        (|it| it.heads.truncate(1), Part::Heads),
        (|it| it.heads[2].link = Link::Exponential, Part::Heads),
        (|it| it.heads[0].score_exponent = -29, Part::Heads),
        (|it| it.heads[2].raw_exponent += 1, Part::Heads),
        (|it| it.heads[2].output_exponent += 1, Part::Heads),
    ];
    let own: [&[(Edit, Part)]; 3] = [
        &[
            (|it| it.kind = OutputKind::Classes as u8, Part::Heads),
            (
                |it| (it.heads[1].link, it.heads[1].output_exponent) = (Link::Logistic, 0),
                Part::Payload,
            ),
            (|it| it.payload.curve = vec![0; it.payload.curve.len()].leak(), Part::Output),
        ],
        &[
            (|it| it.kind = OutputKind::OrderedClasses as u8, Part::Heads),
            (|it| it.heads[0].output_exponent += 1, Part::Heads),
        ],
        &[
            (|it| it.heads[2].bias = it.heads[1].bias + 1, Part::Heads),
            (|it| it.heads[0].bias = (31 << -it.heads[0].output_exponent) - 1, Part::Heads),
        ],
    ];
    for (kind, own) in own.into_iter().enumerate() {
        let file = sample(kind);
        assert!(Model::load(&rewritten(&file, |_| ())).is_ok());
        let edits = any.iter().chain(own).chain(if kind == 0 { &[] } else { classes });
        for (number, &(edit, part)) in edits.enumerate() {
            let error = Model::load(&rewritten(&file, edit)).err();
            assert_eq!(error, Some(LoadError::Malformed(part)), "kind {kind}, edit {number}");
        }
    }
}

#[test]
fn the_least_certain_bias_gives_exactly_one() {
    for make in [simulate::joint, simulate::integer_joint] {
        let file = JointFile::unproved(&make(1, KINDS[2]), Precision::Bits16).unwrap();
        let bytes = rewritten(&file, |it| it.heads[0].bias = 31 << -it.heads[0].output_exponent);
        let (model, row) = (Model::load(&bytes).unwrap(), vec![0.0; file.model().feature_count()]);
        assert_eq!(outputs(&model, &row), outputs(&file.model(), &row));
    }
}

#[test]
fn an_extension_asks_for_a_newer_library_whatever_else_it_changes() {
    let bytes =
        rewritten(&sample(0), |it| (it.extensions, it.kind, it.payload.banks) = (0x100, 9, &[]));
    let error = Model::load(&bytes).unwrap_err();
    assert_eq!(error, LoadError::Extensions { found: 0x100 });
    assert!(error.to_string().contains("newer library"), "{error}");
}

#[test]
fn one_head_is_an_ordinary_model_and_version_1_ignores_heads() {
    let file = JointFile::unproved(&example(), Precision::Bits16).unwrap();
    let only_the_first = |it: &mut Parts| {
        it.payload.blocks = &it.payload.blocks[..it.heads[1].blocks as usize];
        it.heads.truncate(1);
    };
    let bytes = rewritten(&file, only_the_first);
    for model in back_ends(Model::load(&bytes).unwrap()) {
        assert_eq!((model.output_count(), model.score(&[2.5])), (1, Ok(1.75)));
        assert_eq!(crate::score_all(&model.output(0).unwrap(), &[2.5; 99]), [1.75; 99]);
    }
    let bytes = rewritten(&file, |it| {
        only_the_first(it);
        it.payload = it.heads[0].payload(&it.payload).unwrap();
        (it.version, it.extensions) = (1, 1);
    });
    assert_eq!(Model::load(&bytes).unwrap().score(&[2.5]), Ok(1.75));
}

#[test]
fn whatever_loads_after_damage_scores_alike_on_every_back_end_and_in_views() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut loaded, mut refused) = (0, 0);
    let random = iproduct!(0..25, KINDS).map(|(seed, kind)| {
        if seed % 5 == 0 {
            simulate::integer_joint(seed, kind)
        } else {
            simulate::joint(seed, kind)
        }
    });
    let maps = (0..6).map(|seed| simulate::maps(3, &[3, 2], seed));
    for (joint, precision) in random.chain(maps).zip(PRECISIONS.into_iter().cycle()) {
        let original = JointFile::unproved(&joint, precision).unwrap().stripped();
        for _ in (0..150).filter(|_| original.bytes().len() < 1500) {
            let mut bytes = original.bytes().to_vec();
            for _ in 0..rng.usize(1..3) {
                let place = rng.usize(format::HEADER_BYTES..bytes.len());
                bytes[place] = [0, 1, 0x7F, 0xFF, bytes[place] ^ 1 << rng.u8(..8)][rng.usize(..5)];
            }
            reframe(&mut bytes);
            _ = JointFile::from_bytes(bytes.clone());
            let Ok(model) = Model::load(&bytes) else {
                refused += 1;
                continue;
            };
            loaded += 1;
            let row =
                (0..model.feature_count()).map(|_| f64::from(rng.i8(-20..20)) / 4.0).collect_vec();
            let expected = outputs(&model.with_backend(Backend::Scalar).unwrap(), &row);
            if model.output_kind() != OutputKind::OrderedClasses {
                let alone = views(&model).iter().flat_map(|view| outputs(view, &row)).collect_vec();
                assert_eq!(alone, expected, "{bytes:?}");
            }
            for model in back_ends(model) {
                assert_eq!(outputs(&model, &row), expected, "{bytes:?}");
                let mut batch = vec![0.0; 70 * expected.len()];
                if model.score_outputs_batch(&floats(&row).repeat(70), &mut batch).is_ok() {
                    assert_eq!(batch, floats(&expected).repeat(70), "{bytes:?}");
                }
            }
        }
    }
    assert!(loaded > 500 && refused > 500, "{loaded} loaded, {refused} refused");
}
