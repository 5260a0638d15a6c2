"""Trains on a Dask data frame, and scores one. It needs the extra `monolattice[dask]`.

The features, knots and lattices are planned from a sample that holds every category. Then in each
round every partition of the shuffled rows continues the same model, and the fits are averaged.
Last, the scores are made to add up to the targets. All of it runs as Dask tasks, so the work of a
lost worker is done again.
"""

import json
import warnings
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import dask
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from . import _native
from ._frame import Frame
from ._options import library_options, named_as
from .estimators import LatticeClassifier, LatticeRegressor
from .model import Model, to_json

__all__ = ["fit", "score"]

Estimator = TypeVar("Estimator", LatticeClassifier, LatticeRegressor)

# A column of random numbers from 0 to 1, which decides each row's partition and place.
KEY = "__monolattice_key__"
# A column that rises with the rows, in the order in which they were given.
PLACE = "__monolattice_place__"

# `benches/dask_settings.py` compares these with others, on folds of training rows.
SAMPLE_ROWS = 1 << 16
ROUNDS = 10
ROUND_OPTIONS = {"epochs": 1}

ONE_OUTPUT = (
    "training across partitions gives a model of one output; give the rows to the estimator's own "
    "`fit`"
)


def fit(
    estimator: Estimator,
    frame: Any,
    target: str,
    *,
    rounds: int = ROUNDS,
    sample_rows: int | None = None,
) -> Estimator:
    """A fitted copy of `estimator`, trained on a Dask data frame that holds the column `target`.

    Args:
        estimator: Its parameters are the options. Row weights are the column named by `weight`.
        frame: The rows, in any order and partitioning.
        target: The column to predict.
        rounds: The passes over the rows, after each of which the fits are averaged.
        sample_rows: About how many rows one worker plans from. By default 65,536.
    """
    if rounds < 1 or (sample_rows is not None and sample_rows < 1):
        raise ValueError("`rounds` and `sample_rows` must be at least 1")
    if not isinstance(target, str):
        raise ValueError(f"`target` must name one column, since {ONE_OUTPUT}")
    names = list(frame.columns)
    target = names[_native.find_name(names, target, "column")]
    features = [name for name in names if name != target]
    _check(estimator, features)
    roles = _Roles(estimator, frame._meta, target)
    partitions, sizes = _shuffle(frame, estimator)
    total = sum(sizes)
    if total == 0:
        raise ValueError("the frame has no rows")

    sample = _sample(partitions, (sample_rows or SAMPLE_ROWS) / total, roles)
    fitted, notes = _plan(estimator, sample, target)
    if unknown := sum(dask.compute(*(each[target].isna().sum() for each in partitions))):
        notes.append(f"rows without a value of `{target}` are left out: {unknown}")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    counts = dask.compute(*(dask.delayed(_count)(each, roles) for each in partitions))
    fitted.model_ = _train(fitted, partitions, list(counts), target, rounds)
    fitted.summary_ = {"rows": total, "rounds": rounds, "sample": fitted.summary_}
    return fitted


def score(model: Model | LatticeClassifier | LatticeRegressor, frame: Any) -> Any:
    """A lazy Dask series of each row's score, or a frame with a column for each of several outputs.

    Columns are matched by name.
    """
    model = model if isinstance(model, Model) else model.model_
    return frame.map_partitions(_score, model, meta=_score(frame._meta, model))


def _score(partition: pd.DataFrame, model: Model) -> pd.Series | pd.DataFrame:
    scores = model.score(partition)
    if scores.ndim == 1:
        return pd.Series(scores, index=partition.index, name="score")
    return pd.DataFrame(scores, index=partition.index, columns=model.output_names)


def _check(estimator: Estimator, features: list[str]) -> None:
    """Refuses the options that partitions cannot follow."""
    options = library_options(estimator.get_params(deep=False), features)
    if options["max_error"]:
        raise ValueError(
            "`max_error` cannot be kept across partitions; give the rows to the estimator's own "
            "`fit`, or leave it out"
        )
    if getattr(estimator, "class_weight", None) is not None:
        raise ValueError(
            "`class_weight` does not apply across partitions; add a column of weights, and name it "
            "as `weight`"
        )
    start = estimator._start_model(options)
    if start and len(start.output_names) > 1:
        raise ValueError(f"`start` has several outputs, but {ONE_OUTPUT}")


def _shuffle(frame: Any, estimator: Estimator) -> tuple[list[Any], list[int]]:
    """Partitions that are each a random share of the rows, and their sizes."""
    seed = int(estimator.random_state) if isinstance(estimator.random_state, Integral) else 0
    meta = frame._meta.assign(**{KEY: 0.0, PLACE: 0})
    keyed = frame.map_partitions(_with_keys, seed, estimator.group, meta=meta)
    shuffled = keyed.shuffle(KEY, ignore_index=True).map_partitions(_in_key_order, meta=meta)
    partitions = shuffled.persist().to_delayed()
    return partitions, list(dask.compute(*map(dask.delayed(len), partitions)))


def _with_keys(
    partition: pd.DataFrame, seed: int, group: str | None, partition_info: Any = None
) -> pd.DataFrame:
    """The same keys each time, so that a task can be run again. A group shares one."""
    number = partition_info["number"]
    if group is None:
        keys = np.random.default_rng([seed, number]).random(len(partition))
    else:
        groups = partition.iloc[:, _native.find_name(list(partition.columns), group, "column")]
        keys = pd.util.hash_pandas_object(groups, index=False).to_numpy() / 2.0**64
    return partition.assign(
        **{KEY: keys, PLACE: np.arange(len(partition), dtype=np.int64) + (number << 40)}
    )


def _in_key_order(partition: pd.DataFrame) -> pd.DataFrame:
    """Rows reach a partition in an order that depends on timing, which the model must not."""
    return partition.sort_values([KEY, PLACE])


class _Roles:
    """The columns that decide whether a row counts, and those that may hold categories."""

    def __init__(self, estimator: Estimator, meta: pd.DataFrame, target: str) -> None:
        features = Frame.of(meta.drop(columns=target))
        options = library_options(estimator.get_params(deep=False), features.names)
        if start := estimator._start_model(options):
            start._expect(features)

        def spelled(*names: str | None) -> set[str]:
            return {features.names[features.position(name)] for name in names if name}

        labelled = {name for name, kind in meta.dtypes.items() if kind.kind not in "fiuMm"}
        labelled |= spelled(*named_as(options, "categorical"))
        labelled |= {features.names[index] for index in features.labels}
        labelled |= {target} if isinstance(estimator, LatticeClassifier) else set()
        self.labelled = sorted(labelled - spelled(*named_as(options, "ignore"), options["group"]))
        self.target, self.weights = target, spelled(options["weight"])

    def counted(self, partition: pd.DataFrame) -> pd.DataFrame:
        rows = partition.dropna(subset=self.target)
        for weight in self.weights:
            rows = rows[~rows[weight].isin([0])]
        return rows


def _count(partition: pd.DataFrame, roles: _Roles) -> int:
    return len(roles.counted(partition))


def _sample(partitions: list[Any], share: float, roles: _Roles) -> Any:
    """A random share of the rows, and one more for each label that those lack.

    One negative target is as telling as a label, since it rules out a floor at zero.
    """
    drawn = dask.delayed(_join)([dask.delayed(_draw)(each, share, roles) for each in partitions])
    known = dask.delayed(_Known)(drawn, roles)
    found = [known.new_in(each) for each in partitions]
    return dask.delayed(_join)([drawn, known.new_in(dask.delayed(_join)(found))])


def _draw(partition: pd.DataFrame, share: float, roles: _Roles) -> pd.DataFrame:
    return roles.counted(partition[partition[KEY] < share])


class _Known:
    """What a sample holds: each column's labels, and whether a target is negative."""

    def __init__(self, sample: pd.DataFrame, roles: _Roles) -> None:
        labels = {name: sample[name].dropna().drop_duplicates() for name in roles.labelled}
        # Where they are already too many, training will warn of that.
        self.labels = {
            name: own.tolist()
            for name, own in labels.items()
            if len(own) <= _native.MOST_CATEGORIES
        }
        self.roles = roles
        self.has_negative = len(self._negatives(sample)) > 0

    def new_in(self, partition: pd.DataFrame) -> pd.DataFrame:
        """The first row with each thing that is not known, up to just over what a model can hold."""
        rows = self.roles.counted(partition)
        is_chosen = np.zeros(len(rows), bool)
        for name, labels in self.labels.items():
            is_new = rows[name].notna() & ~rows[name].isin(labels) & ~rows[name].duplicated()
            is_chosen[np.flatnonzero(is_new)[: _native.MOST_CATEGORIES + 1]] = True
        if not self.has_negative:
            is_chosen[self._negatives(rows)[:1]] = True
        return rows[is_chosen]

    def _negatives(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        targets = pd.to_numeric(rows[self.roles.target], errors="coerce")
        return np.flatnonzero(targets.astype(float) < 0)


def _join(parts: list[pd.DataFrame]) -> pd.DataFrame:
    # Parts with different categories would lose their categorical type.
    kinds = dict.fromkeys(parts[0].select_dtypes("category"), "category")
    return pd.concat(parts, ignore_index=True).astype(kinds)


def _plan(estimator: Estimator, sample: Any, target: str) -> tuple[Estimator, list[str]]:
    """A copy of the estimator that a worker has fitted to the sample, and its warnings."""
    planned: tuple[Estimator, list[str]]
    planned = dask.delayed(_fit_sample)(clone(estimator), sample, target).compute()
    return planned


def _fit_sample(estimator: Estimator, rows: Any, target: str) -> tuple[Estimator, list[str]]:
    # Only in their own order do the rows show that a column is a clock.
    rows = rows.sort_values(PLACE)
    too_many = ValueError(f"`{target}` needs an output for each of its classes, but {ONE_OUTPUT}")
    if isinstance(estimator, LatticeClassifier) and rows[target].nunique() > 2:
        raise too_many
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        estimator.fit(rows.drop(columns=[target, KEY, PLACE]), rows[target])
    if len(estimator.model_.output_names) > 1:
        raise too_many
    return estimator, [str(warning.message) for warning in caught]


def _train(
    planned: Estimator,
    partitions: list[Any],
    sizes: list[int],
    target: str,
    rounds: int,
    changes: dict[str, Any] = ROUND_OPTIONS,
) -> Model:
    """The planned model after some rounds over all rows, with these changes to its options."""
    model = first = to_json(planned.model_.to_dict())
    options = to_json(planned._options | changes)
    filled = [(each, size) for each, size in zip(partitions, sizes, strict=True) if size]
    for index in range(rounds):
        this_round = to_json({"index": index, "count": rounds, "total_rows": sum(sizes)})
        shared = dask.delayed((planned, target, model, options, this_round), traverse=False)
        fits = [(dask.delayed(_continue)(each, shared), size) for each, size in filled]
        model = dask.delayed(_native.average)(fits).compute()

    def on_partitions(task: Callable[..., Any], file: _native.ModelFile) -> list[Any]:
        shared = dask.delayed((planned, target, Model(file), options), traverse=False)
        return list(dask.compute(*(dask.delayed(task)(each, shared) for each, _ in filled)))

    is_refit = planned.start is not None or planned._options["start"]
    measure = None if is_refit else partial(on_partitions, _totals)
    file = _native.finish(model, options, measure)
    if planned.summary_["loss"] == "squared":
        # The sample's model of precise rows is closer to them than the noisy steps of a round.
        files = file, _native.finish(first, options, measure)
        file = min(files, key=lambda each: sum(on_partitions(_squared_error, each)))
    return Model(file)


def _continue(partition: pd.DataFrame, shared: tuple[Estimator, str, str, str, str]) -> str:
    planned, target, model, options, this_round = shared
    return _native.fit_partition(model, _frame(partition, planned, target), options, this_round)


def _totals(partition: pd.DataFrame, shared: tuple[Estimator, str, Model, str]) -> str:
    planned, target, model, options = shared
    return _native.partition_totals(model._file, _frame(partition, planned, target), options)


def _squared_error(partition: pd.DataFrame, shared: tuple[Estimator, str, Model, str]) -> float:
    planned, target, model, _ = shared
    rmse = model.evaluate(_frame(partition, planned, target))["rmse"]
    return float(rmse**2 * json.loads(_totals(partition, shared))["weight"])


def _frame(partition: pd.DataFrame, planned: Estimator, target: str) -> Frame:
    frame = Frame.of(partition.drop(columns=[target, KEY, PLACE]))
    planned._prepare(frame, partition[target], None, planned.model_)
    return frame
