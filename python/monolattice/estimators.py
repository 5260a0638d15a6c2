"""The scikit-learn estimators."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._frame import Frame, is_frame, label
from .model import Model, Path, load

if TYPE_CHECKING:
    from typing_extensions import Self

Columns: TypeAlias = Sequence[str | int] | None
Strength: TypeAlias = float | Mapping[str, float] | None
Options: TypeAlias = dict[str, Any]

COLUMN_LISTS = ("increasing", "decreasing", "categorical", "ignore")


@dataclass(kw_only=True, repr=False, eq=False)
class _LatticeEstimator(BaseEstimator):
    monotonic_cst: Sequence[int] | Mapping[str, int] | None = None
    increasing: Columns = None
    decreasing: Columns = None
    categorical: Columns = None
    ignore: Columns = None
    special: Mapping[str, float | Sequence[float]] | None = None
    constraints: Sequence[Mapping[str, Any]] | None = None
    features: Mapping[str, Mapping[str, Any]] | None = None
    target: str | None = None
    weight: str | None = None
    group: str | None = None
    max_bytes: int | None = None
    precision: Literal[16, 32] | None = None
    reference: bool = False
    structure: Literal["auto", "crystals", "rtl", "single", "additive"] | None = None
    lattices: int | None = None
    axes: int | None = None
    lattice: Sequence[Sequence[str]] | None = None
    axis_size: int | None = None
    knots: int | None = None
    calibrators: Literal["separate", "shared"] | None = None
    interpolation: Literal["multilinear", "simplex"] | None = None
    output_knots: int | None = None
    draws: int | None = None
    smoothing: str | None = None
    epochs: int | None = None
    batch: int | None = None
    rate: float | None = None
    laplacian: Strength = None
    hessian: Strength = None
    wrinkle: Strength = None
    lattice_laplacian: Strength = None
    torsion: Strength = None
    start: Model | Path | None = None
    keep_calibrators: bool = False
    pull: float | None = None
    config: Path | None = None
    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = None

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> "Self":
        """Trains the model. Without `X_val` and `y_val`, settings are chosen on part of `X`."""
        frame = self._frame(X, reset=True)
        options = self._library_options(frame)
        own_name = getattr(y, "name", None)
        if options["weight"] is not None:
            _native.find_name(frame.names, options["weight"], "column")
        target = options["target"] or (own_name if isinstance(own_name, str) and own_name else "y")
        options["target"] = frame.unused_name(target)
        if sample_weight is not None:
            if options["weight"] is not None:
                raise ValueError("give `sample_weight` or the column `weight`, not both")
            options["weight"] = frame.unused_name("sample_weight")
        y = self._target(y)
        self._learn_target(y, options)
        self._options = options

        validation = None
        if (X_val is None) != (y_val is None):
            raise ValueError("give both `X_val` and `y_val`, or neither")
        if X_val is not None:
            validation = self._frame(X_val, reset=False)
            self._add_outcomes(validation, self._target(y_val), sample_weight_val)
        self._add_outcomes(frame, y, sample_weight)
        start = self.start._file if isinstance(self.start, Model) else None
        file, summary = _native.fit(frame, validation, start, json.dumps(options))
        self.model_ = Model(file)
        self.summary_ = json.loads(summary)
        return self

    def save(self, path: Path) -> None:
        """Writes the model file, which the command and the C library read."""
        check_is_fitted(self, "model_")
        self.model_.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, reset: bool) -> Frame:
        if isinstance(X, Mapping) or not is_frame(X):
            least = 2 if reset else 1
            X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=least)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return Frame.of(X, None if reset else self._column_names)

    def _target(self, y: Any) -> NDArray[Any]:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        checked = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        return np.asarray(column_or_1d(checked, warn=True))

    def _learn_target(self, y: NDArray[Any], options: Options) -> None:
        raise NotImplementedError

    def _add_outcomes(self, frame: Frame, y: Any, weights: ArrayLike | None) -> None:
        options = self._options
        frame.add(options["target"], y)
        if options["weight"] is not None and options["weight"].lower() not in map(
            str.lower, frame.names
        ):
            weights = np.asarray(1.0 if weights is None else weights, float)
            frame.add(options["weight"], _one_per_row(weights, frame.row_count))
        elif weights is not None:
            raise ValueError("`sample_weight_val` needs `sample_weight`")
        numeric = {*options["increasing"], *options["decreasing"], options["target"]}
        frame.numeric = {name.lower() for name in numeric - set(options["categorical"])}

    def _library_options(self, frame: Frame) -> Options:
        """The parameters as the library spells them, over those of the config file."""
        names = self._column_names = list(frame.names)
        options = self.get_params(deep=False)
        for key in COLUMN_LISTS:
            options[key] = _named(options[key], names, key)
        for name, sign in _directions(options.pop("monotonic_cst"), names).items():
            options["increasing" if sign > 0 else "decreasing"].append(name)
        ignored = set(options["ignore"])
        options["categorical"] += [n for n in frame.numbered_categories() if n not in ignored]
        options["special"] = [
            f"{name}={value}"
            for name, values in (self.special or {}).items()
            for value in np.atleast_1d(values)
        ]
        state, jobs = options.pop("random_state"), options.pop("n_jobs")
        is_seed = state is None or isinstance(state, Integral)
        options["seed"] = state if is_seed else check_random_state(state).randint(2**31)
        is_relative = isinstance(jobs, int) and jobs < 0
        options["threads"] = max(1, (os.cpu_count() or 1) + 1 + jobs) if is_relative else jobs
        if options.get("positive") is not None:
            options["positive"] = label(options["positive"])
        if isinstance(self.start, Model):
            del options["start"]
        config = options.pop("config")
        given = {key: value for key, value in options.items() if value is not None}
        merged: Options = json.loads(_native.options(json.dumps(given, default=_plain), config))
        return merged

    def _scores(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        return self.model_.score(self._frame(X, reset=False)).astype(np.float64)


@dataclass(kw_only=True, repr=False, eq=False)
class LatticeClassifier(ClassifierMixin, _LatticeEstimator):
    """A monotone lattice model of the probability of one class of two.

    The parameters are the options of `monolattice train`, with `_` for `-`; `None` leaves the
    choice to the trainer. `random_state` is `--seed`, and `n_jobs` is `--threads`.
    `monotonic_cst` holds 1, -1 or 0 for each column, or by name. It refers to the probability of
    `positive`, which is `classes_[1]` by default.

    After `fit`, `model_` is the `Model`, and `summary_` holds the trainer's figures.
    """

    positive: object = None

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`."""
        scores = self._scores(X)
        return np.column_stack([1 - scores, scores][:: 1 if self._positive_index else -1])

    def predict(self, X: Any) -> NDArray[Any]:
        """The likelier class."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _learn_target(self, y: NDArray[Any], options: Options) -> None:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        labels = list(map(label, self.classes_))
        if len(labels) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(labels)} classes"
            )
        if len(labels) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        start = (
            self.start
            if isinstance(self.start, Model)
            else options["start"] and load(options["start"])
        )
        known = start.to_dict().get("training", {}).get("labels", labels) if start else labels
        positive = known[1] if options["positive"] is None else options["positive"]
        self._positive_index = _native.find_name(labels, positive, "class")
        options["positive"] = positive
        options["categorical"].append(options["target"])


@dataclass(kw_only=True, repr=False, eq=False)
class LatticeRegressor(RegressorMixin, _LatticeEstimator):
    """A monotone lattice model of a number.

    The parameters are the options of `monolattice train`, with `_` for `-`; `None` leaves the
    choice to the trainer. `random_state` is `--seed`, and `n_jobs` is `--threads`.
    `monotonic_cst` holds 1, -1 or 0 for each column, or by name.

    After `fit`, `model_` is the `Model`, and `summary_` holds the trainer's figures.
    """

    loss: Literal["squared", "huber", "poisson", "quantile", "ranking", "logistic"] | None = None
    quantiles: Sequence[float] | None = None
    huber_delta: float | None = None

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The score of each row; with several `quantiles`, one column for each."""
        check_is_fitted(self, "model_")
        levels = self._options["quantiles"]
        if len(levels) < 2:
            return self._scores(X)
        columns = []
        for level in levels:
            frame = self._frame(X, reset=False)
            frame.add(self.model_.feature_names[-1], np.full(frame.row_count, level))
            columns.append(self.model_.score(frame))
        return np.column_stack(columns).astype(np.float64)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², or with several `quantiles` the mean share of pinball loss that is explained."""
        check_is_fitted(self, "model_")
        levels = self._options["quantiles"]
        if len(levels) < 2:
            return float(super().score(X, y, sample_weight))
        shares = [
            d2_pinball_score(y, column, sample_weight=sample_weight, alpha=level)
            for column, level in zip(self.predict(X).T, levels, strict=True)
        ]
        return float(np.mean(shares))

    def _learn_target(self, y: NDArray[Any], options: Options) -> None:
        # Left to itself, the trainer would take a target of two values for a classification.
        implied = (options[key] for key in ("loss", "quantiles", "huber_delta", "start"))
        if self.start is None and not any(implied):
            options["loss"] = "squared"


def _named(columns: Columns | str, names: list[str], parameter: str) -> list[str]:
    """Columns given by name, by position or by a mask, as names."""
    listed = [] if columns is None else [columns] if isinstance(columns, str) else list(columns)
    if len(listed) == len(names) and all(isinstance(each, bool | np.bool_) for each in listed):
        return [name for name, is_chosen in zip(names, listed, strict=True) if is_chosen]
    for each in listed:
        if not isinstance(each, str) and (isinstance(each, bool) or each not in range(len(names))):
            raise ValueError(
                f"`{parameter}` holds {each!r}, which is not one of {len(names)} columns"
            )
    return [each if isinstance(each, str) else names[int(each)] for each in listed]


def _directions(signs: Any, names: list[str]) -> dict[str, int]:
    if signs is None:
        return {}
    if not isinstance(signs, Mapping):
        if len(signs) != len(names):
            raise ValueError(f"`monotonic_cst` has {len(signs)} entries for {len(names)} features")
        signs = dict(zip(names, signs, strict=True))
    named = dict(zip(_named(list(signs), names, "monotonic_cst"), signs.values(), strict=True))
    for name, sign in named.items():
        _native.find_name(names, name, "column")
        if sign not in (-1, 0, 1):
            raise ValueError(f"`monotonic_cst` of `{name}` must be -1, 0 or 1, not {sign!r}")
    return {name: sign for name, sign in named.items() if sign}


def _one_per_row(weights: NDArray[np.float64], rows: int) -> NDArray[np.float64]:
    if weights.shape not in {(), (rows,)}:
        raise ValueError(
            f"`sample_weight` has the shape {weights.shape}, but there are {rows} rows"
        )
    return np.broadcast_to(weights, rows)


def _plain(value: Any) -> Any:
    """What `json` should write for a NumPy value, a path or another container."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)
