import _thread
import io
import json
import os
import pickle
import re
import signal
import threading
import warnings

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.inspection import PartialDependenceDisplay
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from monolattice import LatticeClassifier, LatticeRegressor, Model, load

matplotlib.use("agg")

QUICK = {"structure": "additive", "smoothing": "light"}
# With default options, scikit-learn's hundreds of small fits take minutes.
CHECKED = {} if os.environ.get("CHECK_DEFAULTS") else QUICK


def expected_failures(_):
    return {
        "check_sample_weight_equivalence_on_dense_data": "Training draws rows at random, into "
        "batches and held-out folds, so a weight of two only approximates a repeated row."
    }


@parametrize_with_checks(
    [LatticeClassifier(**CHECKED), LatticeRegressor(**CHECKED)],
    expected_failed_checks=expected_failures,
)
def test_conventions_of_scikit_learn(estimator, check):
    check(estimator)


def test_every_option_of_the_command_is_a_parameter(command):
    flags = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", command("train --help"), re.MULTILINE))
    shapes = set(re.findall(r"^ +--([\w-]+)", command("verify --help"), re.MULTILINE))
    parameters = LatticeClassifier().get_params() | LatticeRegressor().get_params()
    otherwise = {"help", "output", "validation", "seed", "threads"}
    assert flags - shapes - otherwise <= {name.replace("_", "-") for name in parameters}


def test_the_command_writes_the_same_file(classifier, loans, X, command, tmp_path):
    loans.assign(w=1 + loans.owner * 2).to_csv(tmp_path / "loans.csv")
    train = "train loans.csv -o model.mlat --categorical branch --increasing debt"
    command(f"{train} --target outcome --ignore loss,w --decreasing income --reference")
    assert (tmp_path / "model.mlat").read_bytes() == classifier.model_.to_bytes()

    limits = "--max-bytes 400 --max-instructions 450"
    command(f"{train} --target loss --ignore outcome --weight w --seed 3 {limits}")
    regressor = LatticeRegressor(
        increasing=["debt"], random_state=3, max_bytes=400, max_instructions=450
    )
    regressor.fit(X, loans.loss, sample_weight=1 + loans.owner * 2)
    # Only a column of weights has a name to record.
    expected = load(tmp_path / "model.mlat").to_dict()
    del expected["training"]["notes"]["weight"]
    assert regressor.model_.to_dict() == expected
    regressor.set_params(weight="w").fit(X.assign(w=1 + loans.owner * 2), loans.loss)
    assert (tmp_path / "model.mlat").read_bytes() == regressor.model_.to_bytes()


def test_every_kind_of_frame_gives_the_same_file(X, loans):
    def file(rows, **options):
        return LatticeRegressor(**QUICK, **options).fit(rows, loans.loss).model_.to_bytes()

    polars = pl.from_pandas(X.astype({"branch": str})).cast({"branch": pl.Categorical})
    assert file(X) == file(X.convert_dtypes()) == file(polars)
    assert file(X) == file(X.astype(object), categorical=["branch"])
    assert file(X.set_axis(range(5), axis=1)) == file(X.to_numpy(), categorical=[3])


def test_a_saved_model_scores_an_array_as_its_estimator_does(tmp_path):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.choice([2, 1, 10], 300), rng.random(300)]).astype(np.float32)
    target = (rows[:, 0] == 2) * 5 + rows[:, 1]
    regressor = LatticeRegressor(categorical=[0], **QUICK).fit(rows, target)
    regressor.save(tmp_path / "model.mlat")
    assert np.array_equal(load(tmp_path / "model.mlat").score(rows), regressor.predict(rows))
    assert np.abs(regressor.predict(rows) - target).max() < 0.2


def test_a_direction_holds_against_the_data():
    x = np.arange(200.0)[:, np.newaxis]
    for signs, sign in ([1], 1), ([-1], -1):
        scores = LatticeRegressor(monotonic_cst=signs).fit(x, -sign * x[:, 0]).predict(x)
        assert (sign * np.diff(scores) >= 0).all()


def test_probabilities_follow_classes_whichever_is_positive(classifier, X, loans):
    other = LatticeClassifier(positive="fine", **QUICK).fit(X, loans.outcome)
    assert np.abs(other.predict_proba(X) - classifier.predict_proba(X)).mean() < 0.1
    assert np.array_equal(other.predict_proba(X)[:, 0], other.model_.score(X))
    assert classifier.score(X, loans.outcome) > 0.7


def test_a_refit_keeps_the_positive_class_of_its_start(X, loans):
    first = LatticeClassifier(positive="fine", **QUICK).fit(X, loans.outcome)
    refit = LatticeClassifier(start=first.model_, pull=1, smoothing="light").fit(X, loans.outcome)
    assert np.abs(refit.predict_proba(X) - first.predict_proba(X)).mean() < 0.05


def test_booleans_may_come_back_as_numbers(classifier, X):
    as_numbers = X.astype({"owner": float})
    assert np.array_equal(classifier.predict_proba(as_numbers), classifier.predict_proba(X))


def test_a_model_of_booleans_scores_the_frame_s_own_csv(X, loans, command, tmp_path):
    rows = X.assign(sure=X.owner.astype("boolean").mask(X.debt < 0.1), kept=X.debt > 0.5)
    late = (loans.outcome == "late").rename("late")
    model = LatticeClassifier(categorical=["kept"], **QUICK).fit(rows, late).model_
    assert [f.get("categories") for f in model.to_dict()["features"][4:6]] == [None, None]
    model.save(tmp_path / "model.mlat")
    rows.assign(late=late).to_csv(tmp_path / "rows.csv", index=False)
    printed = pd.read_csv(io.StringIO(command("score model.mlat rows.csv")), dtype="f4")
    assert np.array_equal(printed.score, model.score(rows))
    assert json.loads(command("evaluate model.mlat rows.csv --json")) == model.evaluate(rows, late)


def test_a_model_that_spells_booleans_as_words_evaluates_and_refits(X, loans):
    late = (loans.outcome == "late").rename("late")
    document = LatticeClassifier(categorical=["owner"], **QUICK).fit(X, late).model_.to_dict()
    document["features"][4]["categories"] = document["training"]["labels"] = ["False", "True"]
    model, as_words = Model.from_json(json.dumps(document)), X.astype({"owner": str})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.array_equal(model.score(X), model.score(as_words))
        assert model.evaluate(X, late, positive=True) == model.evaluate(as_words, late.astype(str))
        refit = LatticeClassifier(start=model, pull=30).fit(X, late, X_val=X, y_val=late)
    assert np.abs(refit.predict_proba(X)[:, 1] - model.score(X)).mean() < 0.02


@pytest.mark.parametrize("positive", [False, np.False_, 0, "False"])
def test_a_boolean_class_may_be_named_in_any_way(X, positive):
    estimator = LatticeClassifier(positive=positive, **QUICK).fit(X[["debt"]], X.debt > 0.5)
    assert estimator.model_.score({"debt": 0.1}) > 0.9
    assert estimator.predict(pd.DataFrame({"debt": [0.1, 0.9]})).tolist() == [False, True]


def test_a_guessed_positive_label_is_a_warning(X, loans):
    with pytest.warns(UserWarning, match="probability of 'late'; for 'fine'") as caught:
        first = LatticeClassifier(**QUICK).fit(X, loans.outcome)
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        LatticeClassifier(positive="late", **QUICK).fit(X, loans.outcome)
        LatticeClassifier(start=first.model_, pull=1).fit(X, loans.outcome)
        for no, yes in ("No", "Yes"), (False, True), (1, 2):
            LatticeClassifier(**QUICK).fit(X, np.where(loans.outcome == "late", yes, no))


def test_integers_may_be_numpy_s(X, loans):
    def file(kind):
        options = {"n_jobs": -1, "random_state": 3, "epochs": 2, "max_bytes": 900, "precision": 16}
        options = {key: kind(value) for key, value in options.items()}
        regressor = LatticeRegressor(monotonic_cst={kind(1): kind(1)}, **options, **QUICK)
        return regressor.fit(X, loans.loss).model_.to_bytes()

    assert file(np.int64) == file(np.int16) == file(int)


CATEGORICALS = {
    "pandas": lambda codes, labels: pd.Categorical.from_codes(codes, labels, ordered=True),
    "Polars": lambda codes, labels: pl.Series(np.take(labels, codes)).cast(pl.Enum(labels)),
    "Arrow": lambda codes, labels: pa.DictionaryArray.from_arrays(codes, labels, ordered=True),
    "Arrow in pandas": lambda *both: pd.arrays.ArrowExtensionArray(CATEGORICALS["Arrow"](*both)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", CATEGORICALS)
@pytest.mark.parametrize(
    "labels",
    [
        ["m", "M", "m."],
        ["10.0-19.9", "20.0-29.9", "30.0-39.9"],
        ["NA", "?", "x"],
        ["1", "1.0", " 1"],
    ],
)
def test_a_categorical_type_is_taken_as_it_is(kind, labels):
    codes = np.arange(300) % 3
    rows = {"c": CATEGORICALS[kind](codes, labels)}
    regressor = LatticeRegressor(as_is=["y"], **QUICK).fit(rows, codes, X_val=rows, y_val=codes)
    assert regressor.model_.to_dict()["features"][0]["categories"] == sorted(labels)
    assert regressor.predict({"c": labels}) == pytest.approx([0, 1, 2], abs=0.1)
    assert regressor.model_.evaluate(rows, codes)["rmse"] < 0.1
    assert regressor.summary_["validation"]["rmse"] < 0.1


@pytest.mark.parametrize("kind", CATEGORICALS)
@pytest.mark.parametrize(
    ("options", "sign"),
    [
        ({"monotonic_cst": [1]}, 1),
        ({"decreasing": ["Grade"]}, -1),
        ({"features": {"grade": {"monotonic": "increasing"}}}, 1),
    ],
)
def test_an_ordered_categorical_takes_a_direction(kind, options, sign):
    labels = ["poor", "unused", "fair", "weightless", "good", "best"]
    codes = np.resize([0, 2, 3, 4, 5], 500)
    rows, target = {"grade": CATEGORICALS[kind](codes, labels)}, np.take([0, 0, 3, 0, 1, 4], codes)
    regressor = LatticeRegressor(as_is=["y"], **options, **QUICK)
    regressor.fit(rows, sign * target, codes != 3)
    order = ["poor", "fair", "good", "best"]
    assert sign * regressor.predict({"grade": order}) == pytest.approx([0, 2, 2, 4], abs=0.2)
    refit = LatticeRegressor(start=regressor.model_, pull=1, **options)
    for model in regressor.model_, refit.fit(rows, sign * target, codes != 3).model_:
        assert [claim["order"] for claim in model.to_dict()["constraints"]] == [order[::sign]]
        assert model.verify()


def test_only_an_ordered_categorical_takes_a_direction(X, loans):
    with pytest.raises(ValueError, match="`branch` is categorical"):
        LatticeRegressor(increasing=["branch"]).fit(X, loans.loss)
    ordered = X.assign(branch=X.branch.cat.reorder_categories([30, 10, 2], ordered=True))
    model = LatticeRegressor(increasing=["branch"], **QUICK).fit(ordered, loans.loss).model_
    assert model.to_dict()["constraints"][0]["order"] == ["30", "10", "2"]
    small = {"dose": pd.Categorical(np.float32([1e-7, 0.1, 2])[X.index % 3], ordered=True)}
    model = LatticeRegressor(increasing=["dose"], **QUICK).fit(small, loans.loss).model_
    assert model.to_dict()["constraints"][0]["order"] == ["0.0000001", "0.1", "2"]


def test_a_categorical_type_adds_to_a_config_file(X, loans, tmp_path):
    (tmp_path / "a.toml").write_text('categorical = ["rooms"]\nignore = ["JOB"]')
    rows = X.astype({"job": "category"}).assign(rooms=X.index % 3)
    model = LatticeRegressor(config=tmp_path / "a.toml", **QUICK).fit(rows, loans.loss).model_
    features = model.to_dict()["features"]
    assert [each["name"] for each in features if "categories" in each] == ["branch", "rooms"]


@pytest.mark.parametrize("hold", [pd.DataFrame, dict, pa.table, pd.DataFrame.to_numpy])
def test_an_estimator_still_takes_a_column_that_training_left_out(X, loans, hold):
    days = (np.datetime64("2024-01-01") + X.index.to_numpy()).astype(str)
    wider = pd.DataFrame({"day": days, "debt": X.debt, "job": X.job})
    regressor = LatticeRegressor(monotonic_cst=[0, 1, 0], quantiles=[0.2, 0.8], **QUICK)
    with pytest.warns(UserWarning, match="is left out"):
        regressor.fit(hold(wider), loans.loss, X_val=hold(wider), y_val=loans.loss)
    narrow = clone(regressor).set_params(monotonic_cst=[1, 0])
    rest = wider.drop(columns="day")
    narrow.fit(rest, loans.loss, X_val=rest, y_val=loans.loss)
    assert np.array_equal(regressor.predict(hold(wider)), narrow.predict(rest))


def test_a_regressor_of_two_values_predicts_them():
    x = np.repeat([[0.0], [1.0]], 50, axis=0)
    scores = LatticeRegressor().fit(x, 10 + 10 * x[:, 0]).predict([[0], [1]])
    assert scores == pytest.approx([10, 20], abs=0.5)


def test_several_quantiles_give_ordered_columns(X, loans):
    regressor = LatticeRegressor(quantiles=[0.1, 0.9], **QUICK).fit(X, loans.loss)
    assert regressor.score(X, loans.loss) > 0.3
    bounds = regressor.predict(X)
    assert (bounds[:, 0] <= bounds[:, 1]).all()
    assert (loans.loss.to_numpy()[:, None] < bounds).mean(0) == pytest.approx([0.1, 0.9], abs=0.04)


def test_weights_and_validation_rows_count(X, loans):
    shifted = np.where(X.index % 2, loans.loss, 100)
    regressor = LatticeRegressor(**QUICK)
    regressor.fit(X, shifted, X.index % 2, X_val=X[:100], y_val=loans.loss[:100])
    assert regressor.score(X, loans.loss) > 0.6
    assert regressor.summary_["validation"]["rows"] == 100


def test_parameters_override_a_config_file(X, loans, tmp_path):
    (tmp_path / "a.toml").write_text('structure = "additive"\nknots = 9\nincreasing = ["debt"]')
    regressor = LatticeRegressor(
        config=tmp_path / "a.toml", knots=np.int64(3), special={"debt": -9}
    )
    document = regressor.fit(X, loans.loss).model_.to_dict()
    assert document["features"][1] == {"name": "debt", "monotonic": "increasing", "special": [-9]}
    assert max(len(each.get("inputs", [])) for each in document["calibrators"]) <= 3


def test_pipelines_searches_and_partial_dependence(classifier, X, loans):
    pipeline = make_pipeline(StandardScaler(), LatticeRegressor(monotonic_cst=[0, 1], **QUICK))
    search = GridSearchCV(pipeline, {"latticeregressor__epochs": [0, 30]}, cv=2)
    assert search.fit(X[["income", "debt"]], loans.loss).best_params_ == {
        "latticeregressor__epochs": 30
    }
    display = PartialDependenceDisplay.from_estimator(classifier, X[:200], ["debt"])
    curve = display.pd_results[0].average[0]
    assert (np.diff(curve) >= 0).all()
    assert curve[-1] > curve[0] + 0.3


def test_pickling_keeps_every_bit(classifier, X):
    copy = pickle.loads(pickle.dumps(classifier))
    assert np.array_equal(copy.predict_proba(X), classifier.predict_proba(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic_cst": {"incme": 1}}, "did you mean `income`"),
        ({"monotonic_cst": [1, 0, 0]}, "3 entries for 5 features"),
        ({"monotonic_cst": {"debt": 2}}, "-1, 0 or 1"),
        ({"increasing": ["job"]}, "`job` is categorical"),
        ({"categorical": [7]}, "not one of 5 columns"),
        ({"knots": 1}, "`knots` must be from 2"),
        ({"structure": "forest"}, "structure: unknown variant `forest`"),
    ],
)
def test_a_mistake_is_named(X, loans, options, message):
    with pytest.raises(ValueError, match=message):
        LatticeClassifier(**options).fit(X, loans.outcome)


def test_a_stray_word_is_an_error_and_ids_and_dates_are_left_out(X, loans):
    dirty = X.astype({"debt": object})
    dirty.loc[7, "debt"] = "lots"
    with pytest.raises(ValueError, match="column `debt`: `lots` is not a number"):
        LatticeRegressor().fit(dirty, loans.loss)
    wider = X.assign(id=X.index, day=pd.Timestamp("2024-01-01") + pd.to_timedelta(X.index % 9, "D"))
    with pytest.warns(UserWarning, match="is left out"):
        regressor = LatticeRegressor(**QUICK).fit(wider, loans.loss)
    assert regressor.model_.feature_names == list(X.columns)
    assert np.array_equal(regressor.predict(wider), regressor.model_.score(X))


def test_training_lets_other_threads_run_and_stops_at_ctrl_c(classifier, X, loans):
    # A shell starts background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    endless = clone(classifier).set_params(epochs=1_000_000)
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(X, loans.outcome)
    assert not hasattr(endless, "model_")
