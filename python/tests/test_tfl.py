"""Needs the real TensorFlow Lattice; docs/python.md says how to run it."""

import numpy as np
import pytest

import monolattice
from monolattice.tfl import ConversionError

tfl = pytest.importorskip("tensorflow_lattice")
tf = pytest.importorskip("tensorflow")
keras = tf.keras

SENTINEL = -999.0
TREES = ["ash", "elm", "oak"]


def columns(seed, rows=512):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(4, rows)).astype(np.float32) * 1.5
    tree = rng.integers(-1, 3, rows)
    target = numbers[0] - np.tanh(numbers[1]) + numbers[2] * numbers[3] / 3 + tree % 2
    numbers[0, rng.random(rows) < 0.1] = SENTINEL
    return [*numbers, tree.astype(np.int32)], target


def feature_configs(size, knots):
    numeric = [("a", "increasing"), ("b", "decreasing"), ("c", "none"), ("d", "none")]
    configs = [
        tfl.configs.FeatureConfig(
            name,
            lattice_size=size,
            monotonicity=direction,
            default_value=SENTINEL if name == "a" else None,
            pwl_calibration_input_keypoints=np.linspace(-3, 3, 24).tolist(),
            pwl_calibration_input_keypoints_type=knots,
        )
        for name, direction in numeric
    ]
    tree = tfl.configs.FeatureConfig(
        "tree", lattice_size=size, num_buckets=4, vocabulary_list=TREES, default_value=-1
    )
    return [tree, *configs]


def premade_inputs(values):
    return [column[:, None] for column in (values[4], *values[:4])]


def fit(model, inputs, target):
    model.compile(keras.optimizers.legacy.Adam(0.05), "mse")
    model.fit(inputs, target, batch_size=64, epochs=3, verbose=0)
    return model


def premade(kind, size=2, knots="fixed", **options):
    keras.utils.set_random_seed(0)
    values, target = columns(0)
    inputs = premade_inputs(values)
    options |= {
        "feature_configs": feature_configs(size, knots),
        "output_initialization": [-2, 0, 2],
    }
    if kind == "linear":
        model = tfl.premade.CalibratedLinear(tfl.configs.CalibratedLinearConfig(**options))
    elif kind == "lattice":
        model = tfl.premade.CalibratedLattice(tfl.configs.CalibratedLatticeConfig(**options))
    else:
        config = tfl.configs.CalibratedLatticeEnsembleConfig(
            lattices=kind, num_lattices=4, lattice_rank=3, **options
        )
        if kind == "random":
            tfl.premade_lib.set_random_lattice_ensemble(config)
        elif kind == "crystals":
            trial_config = tfl.premade_lib.construct_prefitting_model_config(config)
            trial = fit(tfl.premade.CalibratedLatticeEnsemble(trial_config), inputs, target)
            tfl.premade_lib.set_crystals_lattice_ensemble(config, trial_config, trial)
        model = tfl.premade.CalibratedLatticeEnsemble(config)
    return fit(model, inputs, target)


def assert_close(scores, expected):
    expected = np.ravel(expected)
    gap = np.abs(scores - expected).max() / np.abs(expected).max()
    print(f"relative gap {gap:.1e}")
    assert gap <= 1e-5


KRONECKER = {"parameterization": "kronecker_factored", "num_terms": 3}
PREMADE = {
    "linear": ("linear", {}),
    "linear, output calibration": ("linear", {"output_calibration": True, "use_bias": False}),
    "lattice": ("lattice", {"size": 3}),
    "lattice, simplex": ("lattice", {"interpolation": "simplex"}),
    "lattice, Kronecker": ("lattice", {"size": 3, **KRONECKER}),
    "explicit": ([["a", "b"], ["tree", "c", "a"], ["d", "b", "c"], ["a", "d"]], {}),
    "random, learned knots": ("random", {"knots": "learned_interior"}),
    "random, output calibration": ("random", {"output_calibration": True}),
    "Crystals, weighted": ("crystals", {"use_linear_combination": True, "use_bias": True}),
    "RTL": ("rtl_layer", {}),
    "RTL, shared": ("rtl_layer", {"separate_calibrators": False, "use_linear_combination": True}),
    "RTL, Kronecker": ("rtl_layer", KRONECKER),
}


@pytest.mark.parametrize("name", PREMADE)
def test_premade_models_keep_their_scores_and_directions(name):
    kind, options = PREMADE[name]
    original = premade(kind, **options)
    model = monolattice.from_tfl(original)
    values, _ = columns(1)
    frame = dict(zip("abcd", values, strict=False))
    frame["tree"] = [None if code < 0 else TREES[code] for code in values[4]]
    expected = original(premade_inputs(values))
    assert_close(model.score(frame), expected)
    frame["a"] = np.where(frame["a"] == SENTINEL, np.nan, frame["a"])
    assert_close(model.score(frame), expected)
    directions = [feature.get("monotonic") for feature in model.to_dict()["features"]]
    assert directions == [None, "increasing", "decreasing", None, None]


def test_a_link_turns_logits_into_probabilities():
    original = premade("linear")
    rows = np.float32([[1, 0.5, -1, 0, 2]])
    expected = tf.sigmoid(original([np.int32([[1]]), *rows.T[1:, None]]))
    assert_close(monolattice.from_tfl(original, link="logistic").score(rows), expected)


def curve(**options):
    return tfl.layers.PWLCalibration(np.linspace(-3, 3, 6), **options)


def sequential():
    calibrators = tfl.layers.ParallelCombination()
    calibrators.append(curve(impute_missing=True, missing_input_value=SENTINEL))
    for _ in range(3):
        calibrators.append(curve(output_min=-0.5, output_max=2.5))
    calibrators.append(tfl.layers.CategoricalCalibration(3, default_input_value=-1))
    lattice = tfl.layers.Lattice([2, 3, 2, 2, 2])
    return keras.Sequential([calibrators, lattice, keras.layers.Dense(1, activation="sigmoid")])


def functional():
    rows = keras.Input((5,))
    first = curve(output_min=0, output_max=1, units=2)(rows[:, 1:2])
    second = curve(output_min=0, output_max=1, units=2)(rows[:, 2:4])
    pair = tfl.layers.Lattice([2, 2], units=2)(tf.stack([first, second], axis=-1))
    bare = tfl.layers.Lattice([3, 2])([rows[:, 3:4], first[:, :1]])
    tiny = tfl.layers.RTL(3, 2, separate_outputs=True)(
        {"increasing": first, "unconstrained": second}
    )
    parts = [pair, bare, tiny["unconstrained"], tiny["increasing"], curve()(rows[:, 2:3])]
    joined = keras.layers.Concatenate()(parts)
    total = tfl.layers.Linear(joined.shape[1])(keras.layers.Dropout(0.1)(joined))
    return keras.Model(rows, 2 * curve()(total) + 1)


@pytest.mark.parametrize("build", [sequential, functional])
def test_hand_wired_models_keep_their_scores(build):
    keras.utils.set_random_seed(0)
    values, target = columns(0)
    original = fit(build(), np.float32(values).T, target)
    rows = np.float32(columns(1)[0]).T
    assert_close(monolattice.from_tfl(original).score(rows), original(rows))


def unit_curve(rows):
    return curve(output_min=0, output_max=1, units=2)(rows)


@pytest.mark.parametrize(
    ("name", "wire"),
    [
        ("hidden", lambda x: keras.layers.Dense(1, "relu", name="hidden")(unit_curve(x) - 0.5)),
        ("x0", lambda x: tfl.layers.Linear(2)(x)),
        ("2 outputs", unit_curve),
        (
            "upper",
            lambda x: tfl.layers.Lattice([2], name="upper")(
                tfl.layers.Lattice([2, 2])(unit_curve(x))
            ),
        ),
        (
            "loose",
            lambda x: tfl.layers.Lattice([2, 2], clip_inputs=False, name="loose")(
                3 * unit_curve(x)
            ),
        ),
    ],
)
def test_what_cannot_be_converted_is_refused_by_name(name, wire):
    rows = keras.Input((2,))
    with pytest.raises(ConversionError, match=name):
        monolattice.from_tfl(keras.Model(rows, wire(rows)))
