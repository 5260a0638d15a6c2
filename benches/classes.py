#!/usr/bin/env python3
"""Compares models of classes with tuned LightGBM, and in 4 KiB with a network of that size."""

from __future__ import annotations

import argparse
import json
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product, starmap
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from command import cli
from data_sets import LEAST_PROBABILITY
from numpy.typing import NDArray
from peers.boosted import PATIENCE, Settings
from peers.encoded import SEED, Array
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

SETS = ("jobs", "satellite", "shuttle", "vehicle")
SMALL_BYTES = 4096
MAX_ROUNDS = 2000
# Smaller losses count as this, since they rest on a row or two.
LEAST_LOSS = 0.01


@dataclass(frozen=True)
class Classes:
    """A data set, and its rows as the peers take them. They choose settings on those from `cut`."""

    folder: Path
    target: str
    labels: list[str]
    x: Array
    y: NDArray[np.intp]
    test_x: Array
    test_y: NDArray[np.intp]

    @classmethod
    def read(cls, folder: Path) -> Classes:
        target = json.loads((folder / "task.json").read_text(encoding="utf-8"))["target"]
        train, test = (pd.read_csv(folder / name) for name in ("train.csv", "test.csv"))
        rows, end = pd.concat([train, test]), len(train)
        y, labels = pd.factorize(rows.pop(target).astype(str))
        x = pd.get_dummies(rows).to_numpy(float)
        return cls(folder, target, list(labels), x[:end], y[:end], x[end:], y[end:])

    @property
    def cut(self) -> int:
        return round(0.8 * len(self.y))

    def test_loss(self, chances: Array) -> float:
        own = chances[np.arange(len(self.test_y)), self.test_y]
        return float(-np.mean(np.log(np.maximum(own, LEAST_PROBABILITY))))


def lattices(data: Classes, work: Path, budget: int | None) -> Array:
    model, stripped, scores = work / "model.mlat", work / "stripped.mlat", work / "scores.csv"
    limit = ("--max-bytes", budget) if budget else ()
    cli("train", data.folder / "train.csv", "--target", data.target, *limit, "-o", model)
    cli("export", model, "--to", "stripped", "-o", stripped)
    if budget and (size := stripped.stat().st_size) > budget:
        raise SystemExit(f"{data.folder}: {size} bytes exceed the budget of {budget}")
    scores.write_text(cli("score", model, data.folder / "test.csv"), encoding="utf-8")
    return np.asarray(pd.read_csv(scores).reindex(columns=data.labels, fill_value=0))


def tuned_trees(data: Classes) -> Array:
    x, y, cut = data.x, data.y, data.cut

    def trial(leaves: int, least_rows: int, feature_share: float) -> tuple[float, int, Settings]:
        settings = {
            "objective": "multiclass",
            "num_class": len(data.labels),
            "num_leaves": leaves,
            "min_data_in_leaf": least_rows,
            "feature_fraction": feature_share,
            "lambda_l2": 1,
            "learning_rate": 0.05,
            "num_threads": 1,
            "seed": SEED,
            "verbosity": -1,
        }
        fit, valid = lightgbm.Dataset(x[:cut], y[:cut]), lightgbm.Dataset(x[cut:], y[cut:])
        stop = lightgbm.early_stopping(PATIENCE, verbose=False)
        booster = lightgbm.train(settings, fit, MAX_ROUNDS, [valid], callbacks=[stop])
        return booster.best_score["valid_0"]["multi_logloss"], booster.best_iteration, settings

    trials = starmap(trial, product((4, 12, 32), (5, 20), (0.5, 1)))
    _, rounds, settings = min(trials, key=lambda result: result[0])
    return np.asarray(lightgbm.train(settings, lightgbm.Dataset(x, y), rounds).predict(data.test_x))


def small_network(data: Classes) -> Array:
    """One hidden layer, as wide as its 32-bit weights and the scaling of its inputs allow."""
    x, y, cut = data.x, data.y, data.cut
    inputs, classes = x.shape[1], len(data.labels)
    width = (SMALL_BYTES // 4 - 2 * inputs - classes) // (inputs + 1 + classes)

    def fit(rows: int, decay: float) -> Any:
        network = MLPClassifier(
            hidden_layer_sizes=(width,),
            solver="lbfgs",
            alpha=decay,
            max_iter=400,
            random_state=SEED,
        )
        return make_pipeline(StandardScaler(), network).fit(x[:rows], y[:rows])

    def loss(decay: float) -> float:
        model = fit(cut, decay)
        seen = np.isin(y[cut:], model.classes_)
        chances = model.predict_proba(x[cut:][seen])
        return float(log_loss(y[cut:][seen], chances, labels=model.classes_))

    decay = min((0.03, 0.3, 1, 3, 10, 30), key=loss)
    return np.asarray(fit(len(y), decay).predict_proba(data.test_x))


def compare(
    sets: list[Classes], peer: Callable[[Classes], Array], work: Path, budget: int | None = None
) -> None:
    ratios = []
    for data in sets:
        ours, theirs = data.test_loss(lattices(data, work, budget)), data.test_loss(peer(data))
        ratios.append(max(ours, LEAST_LOSS) / max(theirs, LEAST_LOSS))
        print(f"{data.folder.name:12} {ours:.4f} / {theirs:.4f} = {ratios[-1]:.3f}", flush=True)
    name = peer.__name__.replace("_", " ")
    print(f"loss ratio against {name} {geometric_mean(ratios):.3f} (worst {max(ratios):.3f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of docs/datasets.md")
    parser.add_argument("sets", nargs="*", help=f"default: {', '.join(SETS)}")
    options = parser.parse_args()
    sets = [Classes.read(options.data / name) for name in options.sets or SETS]
    warnings.simplefilter("ignore", ConvergenceWarning)
    with tempfile.TemporaryDirectory() as work, threadpool_limits(1):
        compare(sets, tuned_trees, Path(work))
        compare(sets, small_network, Path(work), SMALL_BYTES)


if __name__ == "__main__":
    main()
