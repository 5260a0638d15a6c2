import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

from monolattice import LatticeClassifier, LatticeRegressor
from monolattice.dask import fit, score


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def rows(simulate):
    return simulate(8000, 1)


def partitioned(rows, target):
    return dd.from_pandas(rows.sort_values(target).reset_index(drop=True), npartitions=8)


def test_partitions_sorted_by_the_target_train_as_one_machine_does(client, rows, simulate):
    estimator = LatticeRegressor(increasing=["debt"], ignore=["outcome"])
    spread = fit(estimator, partitioned(rows, "loss"), "loss", rounds=4, sample_rows=6000)
    alone = estimator.fit(rows.drop(columns="loss"), rows.loss)
    test = simulate(20_000, 2)
    assert spread.model_.evaluate(test)["rmse"] < 1.01 * alone.model_.evaluate(test)["rmse"]
    assert spread.model_.verify()
    assert spread.summary_["sample"]["rows"] < 0.8 * len(rows)
    scores = score(spread, dd.from_pandas(test, npartitions=3)).compute()
    assert np.array_equal(scores, spread.model_.score(test))


QUICK = {"structure": "additive", "smoothing": "light"}


def test_categories_that_the_sample_lacks_are_found(client):
    place = np.arange(4000)
    rare = np.where(place < 40, 2 + place // 2, place % 2)
    rows = pd.DataFrame({"text": [f"t{n}" for n in rare], "number": rare[::-1], "id": place})
    rows["kind"] = pd.Categorical(np.roll(rows.text, 100), rows.text.unique(), ordered=True)
    rows["flag"], rows["weight"], rows["y"] = place % 3 == 0, place % 2 + place // 40, place % 3
    estimator = LatticeRegressor(
        categorical=["number"], increasing=["kind"], weight="weight", **QUICK
    ).set_params(random_state=np.int64(1))
    with pytest.warns(UserWarning, match="`id` is left out"):
        fitted = fit(estimator, partitioned(rows, "y"), "y", rounds=np.int64(2), sample_rows=200)
    document = fitted.model_.to_dict()
    for feature in document["features"][:3]:
        assert set(feature["categories"]) == set(rows[feature["name"]].astype(str))
    assert document["constraints"][0]["order"] == rows.kind.cat.categories.tolist()
    assert fitted.summary_["sample"]["rows"] < 350


def test_rows_without_a_target_are_counted(client, rows):
    gappy = rows[["debt"]].assign(y=rows.loss.mask(rows.index < 30))
    with pytest.warns(UserWarning, match="`y` are left out: 30$"):
        fit(LatticeRegressor(**QUICK), partitioned(gappy, "y"), "y", rounds=1, sample_rows=200)


def test_more_categories_than_a_model_holds_are_a_warning(client):
    place = np.arange(10_000)
    rows = pd.DataFrame({"shop": place // 2, "y": place % 7})
    estimator = LatticeRegressor(categorical=["shop"], epochs=1, **QUICK)
    with pytest.warns(UserWarning, match="`shop` has over 4096 categories"):
        fit(estimator, partitioned(rows, "y"), "y", rounds=1, sample_rows=200)


@pytest.mark.parametrize("loss", ["logistic", "squared", "poisson"])
def test_scores_add_up_to_the_targets_of_all_rows(client, loss):
    rng = np.random.default_rng(3)
    x, site = rng.random(6000), rng.integers(0, 12, 6000)
    # A site lies in one partition, so the partitions differ in size, weight and rate.
    rate = 0.02 + 0.2 * x + 0.03 * site
    y = rng.random(6000) < rate if loss == "logistic" else rng.poisson(rate)
    rows = pd.DataFrame({"x": x, "site": site, "w": site**2, "y": y * 1})
    estimator = LatticeRegressor(loss=loss, weight="w", group="site", **QUICK)
    model = fit(estimator, partitioned(rows, "y"), "y", rounds=1, sample_rows=4000).model_
    assert rows.w @ model.score(rows) == pytest.approx(rows.w @ rows.y, rel=1e-3)


def test_a_refit_is_not_moved_to_the_new_totals(client, rows):
    start = LatticeRegressor(**QUICK).fit(rows[["debt"]], rows.loss).model_
    higher = rows[["debt"]].assign(y=rows.loss + 5)
    estimator = LatticeRegressor(start=start, rate=1e-6, epochs=1)
    model = fit(estimator, partitioned(higher, "y"), "y", rounds=1).model_
    assert model.score(rows).mean() < start.score(rows).mean() + 4


@pytest.mark.parametrize("last", [0, -1])
def test_one_negative_target_anywhere_rules_out_the_floor(client, last):
    x = np.random.default_rng(4).random(8000)
    rows = pd.DataFrame({"x": x, "y": [*np.maximum(x[:-1] - 0.5, 0), last]})
    fitted = fit(LatticeRegressor(**QUICK), partitioned(rows, "y"), "y", rounds=1, sample_rows=200)
    claims = [claim["kind"] for claim in fitted.model_.to_dict().get("constraints", [])]
    assert claims == ([] if last else ["bounds"])
    assert fitted.model_.score(rows).sum() == pytest.approx(rows.y.sum(), rel=1e-3)


def test_rounds_do_not_spoil_a_model_of_precise_rows(client):
    rows = pd.DataFrame(np.random.default_rng(5).uniform(1, 2, (8000, 2)), columns=["a", "b"])
    rows["y"] = np.exp(rows.a) / rows.b
    estimator = LatticeRegressor(max_bytes=400, range={"a": (0, 3)})
    fitted = fit(estimator, partitioned(rows, "y"), "y", rounds=2, sample_rows=3000)
    planned = fitted.summary_["sample"]["training"]["rmse"]
    assert fitted.model_.evaluate(rows)["rmse"] < 1.2 * planned


def test_a_tolerance_is_refused(client, rows):
    with pytest.raises(ValueError, match="`max_error` cannot be kept across partitions"):
        fit(LatticeRegressor(max_error=9), partitioned(rows, "loss"), "loss")


def test_several_outputs_are_scored_but_not_trained(client, rows):
    table = rows[["debt", "branch", "outcome"]]
    frame = partitioned(table, "debt")
    branches = LatticeClassifier(**QUICK).fit(table[["debt"]], table.branch).model_
    scores = score(branches, dd.from_pandas(table, npartitions=3)).compute()
    assert scores.columns.tolist() == ["2", "10", "30"]
    assert np.array_equal(scores, branches.score(table))
    for estimator, target, message in [
        (LatticeClassifier(), "branch", "`branch` needs an output for each of its classes"),
        (LatticeClassifier(start=branches), "branch", "`start` has several outputs"),
        (LatticeClassifier(class_weight="balanced"), "outcome", "`class_weight` does not apply"),
        (LatticeRegressor(), ["debt", "branch"], "must name one column"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(estimator, frame, target)


def test_a_clock_is_left_out_as_on_one_machine(client, rows):
    log = rows[["debt", "loss"]].assign(time_s=rows.index / 10)
    estimator = LatticeRegressor(**QUICK)
    with pytest.warns(UserWarning, match="`time_s` is left out"):
        fitted = fit(
            estimator, dd.from_pandas(log, npartitions=5), "loss", rounds=1, sample_rows=500
        )
    assert fitted.model_.feature_names == ["debt"]
    fitted = fit(estimator, partitioned(log, "loss"), "loss", rounds=1, sample_rows=500)
    assert fitted.model_.feature_names == ["debt", "time_s"]


class DiesInALaterRound(WorkerPlugin):
    """Ends the first worker process that gets there, as a crash would."""

    def __init__(self, marker):
        self.marker, self.fits = marker, 0

    def transition(self, key, start, finish, **kwargs):
        self.fits += finish == "executing" and str(key).startswith("_continue")
        if self.fits > 8 and not self.marker.exists():
            self.marker.touch()
            os._exit(1)


def test_losing_a_worker_changes_nothing(client, rows, tmp_path):
    estimator = LatticeClassifier(
        positive="late", ignore=["loss"], structure="rtl", lattices=3, axes=2
    )
    frame = partitioned(rows, "outcome")
    undisturbed = fit(estimator, frame, "outcome", rounds=3)
    client.register_plugin(DiesInALaterRound(tmp_path / "died"))
    disturbed = fit(estimator, frame, "outcome", rounds=3)
    assert (tmp_path / "died").exists()
    assert disturbed.model_.to_bytes() == undisturbed.model_.to_bytes()
