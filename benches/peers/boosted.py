"""Monotone LightGBM on one thread."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np

from .encoded import SEED, Encoded, Rows

MAX_ROUNDS = 3000
PATIENCE = 50
TRIALS = 12
Settings = dict[str, Any]


def train(data: Encoded, settings: Settings, rounds: int | None = None) -> lightgbm.Booster:
    """Stops early on the validation rows, or else grows `rounds` trees on all the training rows."""
    parameters = {
        "objective": "binary" if data.is_binary else "regression",
        "monotone_constraints": data.directions,
        "num_threads": 1,
        "seed": SEED,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
        **settings,
    }

    def dataset(rows: Rows, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            rows.x, rows.y, categorical_feature=data.categorical, reference=reference
        )

    if rounds is not None:
        return lightgbm.train(parameters, dataset(data.train), rounds)
    fit, stop = dataset(data.fit), lightgbm.early_stopping(PATIENCE, verbose=False)
    valid = dataset(data.valid, fit)
    return lightgbm.train(parameters, fit, MAX_ROUNDS, valid_sets=[valid], callbacks=[stop])


def search_space() -> Iterator[Settings]:
    """The defaults, then random settings. Constraint methods and tree sizes are taken in turn."""
    yield {}
    rng = np.random.RandomState(SEED)
    for trial in range(1, TRIALS):
        yield {
            "monotone_constraints_method": ("basic", "intermediate", "advanced")[trial % 3],
            "learning_rate": float(rng.choice([0.03, 0.05, 0.1])),
            "num_leaves": (4, 8, 16, 32, 64)[trial % 5],
            "min_data_in_leaf": int(rng.choice([3, 10, 20, 50])),
            "feature_fraction": float(rng.choice([0.5, 0.75, 1.0])),
            "bagging_fraction": float(rng.choice([0.7, 1.0])),
            "bagging_freq": 1,
            "lambda_l2": float(rng.choice([0, 1, 10])),
            "max_bin": int(rng.choice([255, 1023])),
        }


def tune(data: Encoded) -> lightgbm.Booster:
    """The best settings on the validation rows, fitted again on all the training rows."""

    def trial(settings: Settings) -> tuple[float, int, Settings]:
        booster = train(data, settings)
        (loss,) = booster.best_score["valid_0"].values()
        return loss, booster.best_iteration, settings

    _, rounds, settings = min(map(trial, search_space()), key=lambda result: result[0])
    return train(data, settings, rounds)
