"""Trains on a Dask data frame, and scores one. It needs the extra `monolattice[dask]`.

The features, knots and lattices are planned from a sample. Then the rows are shuffled, and in each
round every partition continues the same model, and the fits are averaged. All of it runs as Dask
tasks, so the work of a lost worker is done again.
"""

import json
import warnings
from typing import Any, TypeVar

import dask
import numpy as np
import pandas as pd
from sklearn.base import clone

from . import _native
from ._frame import Frame
from .estimators import LatticeClassifier, LatticeRegressor
from .model import Model

__all__ = ["fit", "score"]

Estimator = TypeVar("Estimator", LatticeClassifier, LatticeRegressor)

# A column of random numbers from 0 to 1, which decides each row's partition and place.
KEY = "__monolattice_key__"

SAMPLE_ROWS = 1 << 16


def fit(
    estimator: Estimator,
    frame: Any,
    target: str,
    *,
    rounds: int = 10,
    sample_rows: int | None = None,
) -> Estimator:
    """A fitted copy of `estimator`, trained on a Dask data frame that holds the column `target`.

    Args:
        estimator: Its parameters are the options. Row weights are the column named by `weight`.
        frame: The rows, in any order and partitioning.
        target: The column to predict.
        rounds: The passes over the rows, after each of which the fits are averaged.
        sample_rows: About how many rows one worker plans from. By default 65,536, or three
            quarters of a smaller table.
    """
    if rounds < 1 or (sample_rows is not None and sample_rows < 1):
        raise ValueError("`rounds` and `sample_rows` must be at least 1")
    names = list(frame.columns)
    target = names[_native.find_name(names, target, "column")]
    seed = estimator.random_state if isinstance(estimator.random_state, int) else 0
    meta = frame._meta.assign(**{KEY: 0.0})
    keyed = frame.map_partitions(_with_keys, seed, estimator.group, meta=meta)
    shuffled = keyed.shuffle(KEY, ignore_index=True).map_partitions(_in_key_order, meta=meta)
    partitions = shuffled.persist().to_delayed()
    sizes = dask.compute(*map(dask.delayed(len), partitions))
    total = sum(sizes)
    if total == 0:
        raise ValueError("the frame has no rows")

    share = (sample_rows or min(SAMPLE_ROWS, 3 * total // 4)) / total
    samples = [dask.delayed(_sample)(partition, share) for partition in partitions]
    fitted: Estimator
    fitted, notes = dask.delayed(_plan)(clone(estimator), samples, target).compute()
    for note in notes:
        warnings.warn(note, stacklevel=2)

    model = json.dumps(fitted.model_.to_dict())
    for index in range(rounds):
        this_round = json.dumps({"index": index, "count": rounds, "total_rows": total})
        shared = dask.delayed((fitted, model, target, this_round), traverse=False)
        fits = [
            (dask.delayed(_continue)(partition, shared), size)
            for partition, size in zip(partitions, sizes, strict=True)
            if size
        ]
        model = dask.delayed(_native.average)(fits).compute()
    fitted.model_ = Model(_native.finish(model, json.dumps(fitted._options)))
    fitted.summary_ = {"rows": total, "rounds": rounds, "sample": fitted.summary_}
    return fitted


def score(model: Model | LatticeClassifier | LatticeRegressor, frame: Any) -> Any:
    """A lazy Dask series of each row's score. Columns are matched by name."""
    model = model if isinstance(model, Model) else model.model_
    return frame.map_partitions(_score, model, meta=_score(frame._meta, model))


def _score(partition: pd.DataFrame, model: Model) -> pd.Series:
    return pd.Series(model.score(partition), index=partition.index, name="score")


def _with_keys(
    partition: pd.DataFrame, seed: int, group: str | None, partition_info: Any = None
) -> pd.DataFrame:
    """The same keys each time, so that a task can be run again. A group shares one."""
    if group is None:
        keys = np.random.default_rng([seed, partition_info["number"]]).random(len(partition))
    else:
        groups = partition.iloc[:, _native.find_name(list(partition.columns), group, "column")]
        keys = pd.util.hash_pandas_object(groups, index=False).to_numpy() / 2.0**64
    return partition.assign(**{KEY: keys})


def _in_key_order(partition: pd.DataFrame) -> pd.DataFrame:
    """Rows reach a partition in an order that depends on timing, which the model must not."""
    if partition[KEY].is_unique:
        return partition.sort_values(KEY)
    contents = pd.util.hash_pandas_object(partition, index=False).to_numpy()
    return partition.iloc[np.lexsort([contents, partition[KEY].to_numpy()])]


def _sample(partition: pd.DataFrame, share: float) -> pd.DataFrame:
    return partition[partition[KEY] < share].drop(columns=KEY)


def _plan(
    estimator: Estimator, samples: list[pd.DataFrame], target: str
) -> tuple[Estimator, list[str]]:
    # Partitions with different categories would lose their categorical type.
    kinds = dict.fromkeys(samples[0].select_dtypes("category"), "category")
    sample = pd.concat(samples, ignore_index=True).astype(kinds).dropna(subset=target)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        estimator.fit(sample.drop(columns=target), sample[target])
    return estimator, [str(warning.message) for warning in caught]


def _continue(partition: pd.DataFrame, shared: tuple[Estimator, str, str, str]) -> str:
    estimator, model, target, this_round = shared
    frame = Frame.of(partition.drop(columns=[target, KEY]))
    estimator._add_outcomes(frame, partition[target], None)
    # One pass a round: with more, each fit drifts towards its own partition's noise.
    options = json.dumps(estimator._options | {"epochs": 1})
    return _native.fit_partition(model, frame, options, this_round)
