"""A data set as the peers take it, with the split and the loss that their settings are chosen by."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from data_sets import LEAST_PROBABILITY, DataSet
from numpy.typing import NDArray

SEED = 0
Array = NDArray[np.float64]


def read_cells(path: Path) -> Any:
    return pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])


def shuffled(rows: Any) -> Any:
    return rows.iloc[np.random.RandomState(SEED).permutation(len(rows))]


@dataclass(frozen=True)
class Rows:
    """Features and targets. A category is its code, and a missing or unseen value is NaN."""

    x: Array
    y: Array


@dataclass(frozen=True)
class Encoded:
    """`fit` is the first 80% of `train`, and `valid` is the rest."""

    is_binary: bool
    features: list[str]
    directions: list[int]
    categorical: list[int]
    train: Rows
    test: Rows

    @classmethod
    def read(cls, data: DataSet, shuffle: bool = True) -> Encoded:
        train, test = read_cells(data.train_rows), read_cells(data.test_rows)
        train = shuffled(train) if shuffle else train
        features = [name for name in train if name != data.target]
        codes = {
            name: {label: code for code, label in enumerate(sorted(train[name].dropna().unique()))}
            for name in data.categorical
        }

        def encode(cells: Any) -> Rows:
            coded = cells.assign(**{name: cells[name].map(codes[name]) for name in codes})
            target = cells[data.target] == data.positive if data.is_binary else cells[data.target]
            x = np.ascontiguousarray(coded[features].astype(float))
            return Rows(x, target.astype(float).to_numpy())

        directions = [data.direction(name) for name in features]
        categorical = [features.index(name) for name in data.categorical]
        return cls(data.is_binary, features, directions, categorical, encode(train), encode(test))

    @property
    def cut(self) -> int:
        return round(0.8 * len(self.train.y))

    @property
    def fit(self) -> Rows:
        return Rows(self.train.x[: self.cut], self.train.y[: self.cut])

    @property
    def valid(self) -> Rows:
        return Rows(self.train.x[self.cut :], self.train.y[self.cut :])

    def with_numbers(self, train: Array, test: Array) -> Encoded:
        """The same targets with other features, none of which is categorical."""
        return replace(
            self, categorical=[], train=Rows(train, self.train.y), test=Rows(test, self.test.y)
        )

    def link(self, raw: Array) -> Array:
        return 1 / (1 + np.exp(-raw)) if self.is_binary else raw

    def loss(self, rows: Rows, scores: Array) -> float:
        """The log-loss of probabilities, or the RMSE."""
        if not self.is_binary:
            return float(np.sqrt(np.mean((scores - rows.y) ** 2)))
        chances = np.where(rows.y == 1, scores, 1 - scores)
        return float(-np.mean(np.log(np.maximum(chances, LEAST_PROBABILITY))))
