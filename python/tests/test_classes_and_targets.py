"""The estimators on more than two classes, and on several targets."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, softmax
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import log_loss

from monolattice import LatticeClassifier, LatticeRegressor

QUICK = {"structure": "additive", "smoothing": "light"}
GRADES = ["poor", "fair", "good"]

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.random((600, 3)).round(3), columns=["a", "b", "noise"])
# The class is the third of its range in which `a` lies, but for a little noise.
CODES = np.digitize(X.a + RANDOM.normal(0, 0.03, len(X)), [1 / 3, 2 / 3])
Y = pd.DataFrame({"rise": 100 * X.a + 50 * X.b, "fall": 1 - X.a**2})
GAPPY = Y.assign(rise=Y.rise.mask(X.noise < 0.2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "labels",
    [
        GRADES,
        [10, -2, 9],
        [10.0, 2.0, 0.0],
        ["10", "2", "b"],
        ["None", "Zed", "a:b, c"],
        [2**60 + 1, 2**60, 2**24 + 1],
        np.array(["2021-03", "2020-01", "2020-02"], "M8[D]"),
    ],
)
def test_columns_follow_classes_of_any_type(labels):
    y = np.take(labels, CODES)
    classifier = LatticeClassifier(**QUICK).fit(X, y, X_val=X, y_val=y)
    classifier = pickle.loads(pickle.dumps(classifier))
    assert list(classifier.classes_) == sorted(labels)
    middles = pd.DataFrame({"a": [1 / 6, 3 / 6, 5 / 6], "b": 0.5, "noise": 0.5})
    assert list(classifier.predict(middles)) == list(labels)
    chances = classifier.predict_proba(X)
    assert chances.sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert softmax(classifier.decision_function(X), axis=1) == pytest.approx(chances, abs=1e-5)
    codes = np.searchsorted(classifier.classes_, y)
    expected = log_loss(codes, chances / chances.sum(axis=1, keepdims=True))
    assert classifier.model_.evaluate(X, y)["log_loss"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("estimator", "y", "flags"),
    [
        (
            LatticeClassifier(monotonic_cst={"good": {"a": 1}, "poor": [-1, 0, 0]}),
            pd.Series(np.take(GRADES, CODES), name="y"),
            "--target y --increasing a:good --decreasing a:poor",
        ),
        (
            LatticeClassifier(ordered=GRADES, increasing=["a"]),
            pd.Series(np.take(GRADES, CODES), name="y"),
            "--target y --order y=poor,fair,good --increasing a",
        ),
        (
            LatticeRegressor(monotonic_cst={"b": 1, "fall": {"a": -1}}, increasing=["a:rise"]),
            Y,
            "--target rise --target fall --increasing b,a:rise --decreasing a:fall",
        ),
        (LatticeRegressor(increasing=["b"]), GAPPY, "--target rise --target fall --increasing b"),
    ],
)
def test_the_command_writes_the_same_file(estimator, y, flags, command, tmp_path):
    pd.concat([X, y], axis=1).to_csv(tmp_path / "rows.csv", index=False)
    command(f"train rows.csv -o model.mlat --structure additive --smoothing light {flags}")
    model = estimator.set_params(**QUICK).fit(X, y).model_
    assert model.to_bytes() == (tmp_path / "model.mlat").read_bytes()
    assert model.verify()


def test_classes_are_ordered_by_the_option_or_by_their_type():
    def outputs(y, **options):
        classifier = LatticeClassifier(**QUICK, **options).fit(X, y)
        assert classifier.score(X, y) > 0.85
        chances = classifier.predict_proba(X)
        assert softmax(classifier.decision_function(X), axis=1) == pytest.approx(chances, abs=1e-5)
        return classifier.model_.output_kind, classifier.model_.output_names

    words = np.take(GRADES, CODES)
    typed = pd.Series(pd.Categorical(words, [*GRADES, "unused"], ordered=True))
    enum = pl.Series(words).cast(pl.Enum(GRADES))
    assert outputs(typed) == outputs(enum) == ("ordered_classes", GRADES)
    assert outputs(typed, ordered=False) == ("classes", sorted(GRADES))
    assert outputs(CODES * 5, ordered=True) == ("ordered_classes", ["0", "5", "10"])


def test_the_later_of_two_ordered_classes_is_the_positive_one():
    y = np.where(X.a > 0.5, "high", "low")
    classifier = LatticeClassifier(ordered=["low", "high"], increasing=["a"], **QUICK).fit(X, y)
    assert classifier.score(X, y) > 0.95
    assert np.array_equal(classifier.model_.score(X), classifier.predict_proba(X)[:, 0])


def test_an_ordered_type_of_two_classes_gives_the_positive_one_unless_that_is_named():
    y = pd.cut(X.a, [-1, 0.5, 2], labels=["low", "high"])
    for options in ({"increasing": ["a"]}, {"decreasing": ["a"], "positive": "low"}):
        assert LatticeClassifier(**options, **QUICK).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("ordered", [None, True])
def test_a_refit_keeps_a_class_that_its_rows_lack(ordered):
    first = LatticeClassifier(ordered=ordered, **QUICK).fit(X, CODES)
    refit = LatticeClassifier(start=first.model_, pull=10).fit(X[CODES != 1], CODES[CODES != 1])
    assert refit.classes_.tolist() == [0, 1, 2]
    assert np.array_equal(refit.predict_proba(X), refit.model_.score(X))


@pytest.mark.parametrize("options", [{}, {"positive": 0}, {"output_knots": 4}])
def test_the_decision_of_two_classes_is_the_log_odds_of_the_second(options):
    classifier = LatticeClassifier(**QUICK, **options).fit(X, (X.a > X.noise**2) * 1)
    chances = classifier.predict_proba(X)[:, 1]
    assert expit(classifier.decision_function(X)) == pytest.approx(chances, abs=1e-5)


@pytest.mark.parametrize("y", [CODES, CODES // 2])
def test_class_weights_multiply_the_weights_of_rows(y):
    def file(class_weight, weights, others):
        classifier = LatticeClassifier(class_weight=class_weight, **QUICK)
        classifier.fit(X, y, weights, X_val=X, y_val=y, sample_weight_val=others)
        return classifier.model_.to_bytes(), classifier.summary_["validation"]

    own, fourfold = 1 + X.index.to_numpy() % 2, np.where(y == 1, 4, 1)
    assert file({1: 4}, None, None) == file(None, fourfold, fourfold)
    assert file({1: 4}, own, None) == file(None, own * fourfold, fourfold)
    even = np.array([own.sum() / (y.max() + 1) / own[y == each].sum() for each in y])
    assert file("balanced", own, own)[0] == file(None, own * even, own * even)[0]


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"monotonic_cst": {"a": 1}}, GRADES, "names no class"),
        ({"monotonic_cst": {"best": {"a": 1}}}, GRADES, "no output is named `best`"),
        ({"positive": "good"}, GRADES, "positive"),
        ({"ordered": GRADES[:2]}, GRADES, "`good`, which its order leaves out"),
        ({"ordered": "poor"}, GRADES, "a boolean or a list"),
        ({"class_weight": {"god": 2}}, GRADES, "'god', which is not a class"),
        ({"class_weight": {"good": -1}}, GRADES, "not negative"),
        ({"class_weight": "balanced", "weight": "b"}, GRADES, "give the column `b` as that"),
        ({}, ["a", "A", "b"], "'A' and 'a'"),
        ({}, ["", "a", "b"], "empty label"),
    ],
)
def test_a_mistake_about_classes_is_named(options, labels, message):
    with pytest.raises(ValueError, match=message):
        LatticeClassifier(**QUICK, **options).fit(X, np.take(labels, CODES))


def test_targets_are_named_by_their_frame_or_by_the_option():
    def fit(y, **options):
        regressor = LatticeRegressor(**QUICK, **options).fit(X, y)
        assert regressor.predict(X).shape == Y.shape
        assert regressor.score(X, Y) > 0.99
        return regressor.model_

    expected = fit(Y.to_numpy(), target=list(Y)).to_bytes()
    for y in Y, pl.from_pandas(Y), pa.table(Y), dict(Y):
        assert fit(y).to_bytes() == expected
    assert fit(Y.to_numpy().tolist()).output_names == ["y0", "y1"]
    with pytest.raises(ValueError, match="1 names, but y has 2 columns"):
        fit(Y, target="rise")
    with pytest.raises(ValueError, match="should be a 1d array"):
        LatticeClassifier().fit(X, np.column_stack([CODES, CODES]))


def test_a_row_may_lack_one_of_several_targets():
    for y in GAPPY, GAPPY.to_numpy(), GAPPY.to_numpy().tolist(), pl.from_pandas(GAPPY):
        assert LatticeRegressor(**QUICK).fit(X, y).score(X, Y) > 0.99
    with pytest.raises(ValueError, match="y contains NaN"):
        LatticeRegressor(**QUICK).fit(X, GAPPY[["rise"]].to_numpy())


def test_each_target_keeps_its_own_tolerance():
    rows, y = X[["a"]], Y.assign(rise=np.exp(3 * X.a))
    regressor = LatticeRegressor(max_error={"rise": 0.2, "fall": 0.004}).fit(rows, y)
    assert (np.abs(regressor.predict(rows) - y).max() <= [0.2, 0.004]).all()


def test_validation_targets_are_matched_by_name_and_weights_leave_no_record():
    regressor = LatticeRegressor(**QUICK).fit(X, Y, X.b, X_val=X, y_val=Y[["fall", "rise"]])
    assert regressor.summary_["outputs"][1]["validation"]["rmse"] < 0.05
    for output in regressor.model_.to_dict()["outputs"]:
        assert "weight" not in output["model"]["training"]["notes"]


def test_a_refit_predicts_the_targets_that_it_was_given():
    start = LatticeRegressor(**QUICK).fit(X, Y).model_
    for y in Y[["fall", "rise"]], Y.fall, Y.to_numpy():
        refit = LatticeRegressor(start=start, pull=1).fit(X, y)
        assert refit.model_.output_names == ["rise", "fall"]
        assert refit.score(X, y) > 0.99
    with pytest.raises(ValueError, match="`start` has several targets"):
        LatticeClassifier(start=start).fit(X, Y.fall > 0.5)


def test_quantiles_of_several_targets_have_an_axis_each():
    noisy = Y + np.random.default_rng(1).normal(size=Y.shape) * [10, 0.1]
    regressor = LatticeRegressor(quantiles=[0.2, 0.5, 0.8], **QUICK).fit(X, noisy)
    shares = (noisy.to_numpy()[:, :, np.newaxis] < regressor.predict(X)).mean(axis=0)
    assert shares == pytest.approx(np.tile([0.2, 0.5, 0.8], (2, 1)), abs=0.06)
    assert regressor.score(X, noisy) > 0.4


def test_importances_are_shares_of_the_movement_of_each_output():
    rows = X.assign(left_out=X.a)[["left_out", "b", "a", "noise"]]
    regressor = LatticeRegressor(ignore=["left_out"], **QUICK)
    found = regressor.fit(rows, Y.rise).feature_importances_
    assert found == pytest.approx([0, 1 / 3, 2 / 3, 0], abs=0.04)
    found = regressor.fit(rows, Y).feature_importances_
    assert found == pytest.approx([0, 1 / 6, 5 / 6, 0], abs=0.04)
    selector = SelectFromModel(LatticeClassifier(**QUICK)).fit(X, CODES)
    assert selector.get_feature_names_out().tolist() == ["a"]
