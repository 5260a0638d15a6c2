"""The scikit-learn estimators."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _cells, _classes, _native
from ._cells import label, library
from ._frame import Frame, as_array, class_label, columns_of, has_names
from ._options import (
    Columns,
    Options,
    add_categorical_types,
    directions_to_orders,
    library_options,
    named_as,
)
from .model import Model, Path, Scores

if TYPE_CHECKING:
    from typing_extensions import Self

Signs: TypeAlias = Sequence[int] | Mapping[str, int]
Strength: TypeAlias = float | Mapping[str, float] | None
Weighing: TypeAlias = Callable[[NDArray[Any], Any], Any]
"""Gives the weights of some rows, if any, from their targets and their own weights."""


@dataclass(kw_only=True, repr=False, eq=False)
class _LatticeEstimator(BaseEstimator):
    monotonic_cst: Signs | Mapping[Any, int | Signs] | None = None
    increasing: Columns = None
    decreasing: Columns = None
    categorical: Columns = None
    ignore: Columns = None
    as_is: Columns = None
    special: Mapping[str, float | Sequence[float]] | None = None
    range: Mapping[str, tuple[float, float]] | None = None
    constraints: Sequence[Mapping[str, Any]] | None = None
    features: Mapping[str, Mapping[str, Any]] | None = None
    target: str | Sequence[str] | None = None
    weight: str | None = None
    group: str | None = None
    max_bytes: int | None = None
    max_instructions: int | None = None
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
    calibrate: bool = False
    max_change: float | None = None
    pull: float | None = None
    no_weight: bool = False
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
        self._column_names = list(frame.names)
        options = self._options = library_options(self.get_params(deep=False), frame.names)
        start = self._start_model(options)
        if start is None:
            add_categorical_types(options, frame)
        given, y = y, self._target(y)
        options["target"] = _target_names(options["target"], given, y, start, frame)
        if options["weight"] is not None:
            options["weight"] = frame.names[frame.position(options["weight"])]
            if sample_weight is not None:
                raise ValueError("give `sample_weight` or the column `weight`, not both")
        self._learn_target(y, given, start)
        weigh = self._weighing(y, sample_weight, start)
        weights = weigh(y, sample_weight)
        if weights is not None:
            options["weight"] = frame.unused_name("sample_weight")
        self._prepare(frame, y, weights, start)
        directions_to_orders(options, frame, start)

        validation = None
        if (X_val is None) != (y_val is None):
            raise ValueError("give both `X_val` and `y_val`, or neither")
        if X_val is not None:
            validation = self._frame(X_val, reset=False)
            y_val = self._target(_in_order_of(given, y_val))
            self._prepare(validation, y_val, weigh(y_val, sample_weight_val), start)
            if start is None:
                validation.expect_like(frame)
        start_file = start._file if start else None
        file, summary, importances = _native.fit(
            frame, validation, start_file, json.dumps(options), weights is not None
        )
        model = Model(file)
        self._learn_outputs(model)
        self.model_, self.summary_ = model, json.loads(summary)
        self.feature_importances_ = np.array(importances[: len(self._column_names)])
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
        columns = columns_of(X)
        if columns is None:
            X = as_array(X) if isinstance(X, np.ndarray | list | tuple) else X
            least = 2 if reset else 1
            X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=least)
        # scikit-learn holds its own kinds of frame to the columns of `fit`, in their order.
        is_checked = columns is None or library(X) in ("pandas", "polars")
        if is_checked:
            validate_data(self, X, reset=reset, skip_check_array=True)
        frame = Frame.of(X, None if reset else self._column_names)
        if reset and not is_checked:
            self.n_features_in_ = len(frame.names)
            if has_names(columns):
                self.feature_names_in_ = np.array(frame.names, dtype=object)
            elif hasattr(self, "feature_names_in_"):
                del self.feature_names_in_
        if is_checked and not (reset or hasattr(self, "feature_names_in_")):
            frame.names = list(self._column_names)
        return frame

    def _target(self, y: Any, is_one_of_several: bool = False) -> NDArray[Any]:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        if len(columns := columns_of(y) or []) > 1:
            return np.column_stack([self._target(column, True) for _, column in columns])
        y = _one_kind(columns[0][1] if isinstance(y, Mapping) and columns else y)
        # A row that lacks one of several targets still serves the others.
        has_several = is_one_of_several or (isinstance(y, np.ndarray) and y.shape[1:] > (1,))
        checked = check_array(
            y,
            ensure_2d=False,
            dtype=None,
            ensure_all_finite="allow-nan" if has_several else True,
            input_name="y",
            estimator=self,
        )
        if checked.ndim == 2 and checked.shape[1] > 1:
            return np.asarray(checked)
        return np.asarray(column_or_1d(checked, warn=True))

    def _start_model(self, options: Options) -> Model | None:
        if isinstance(self.start, Model):
            is_view = self.start._file.viewed is not None
            return Model.from_bytes(self.start.to_bytes()) if is_view else self.start
        return options["start"] and Model(_native.ModelFile.read_start(options["start"]))

    def _learn_target(self, y: NDArray[Any], given: Any, start: Model | None) -> None:
        """Completes the options, from the target as an array and as it was given."""
        raise NotImplementedError

    def _learn_outputs(self, model: Model) -> None:
        """If the model has several outputs, finds the one for each column of a prediction."""
        raise NotImplementedError

    def _weighing(self, y: NDArray[Any], sample_weight: Any, start: Model | None) -> Weighing:
        return lambda _, weights: weights

    def _prepare(self, frame: Frame, y: Any, weights: Any, start: Model | None) -> None:
        """Adds the outcomes to the features, and says which columns hold categories."""
        options = self._options
        if start is None:
            for name in named_as(options, "categorical"):
                frame.expect(name, ())
            frame.verbatim += [i for i in frame.labels if _cells.is_categorical(frame.sources[i])]
        targets = options["target"]
        columns = y.T if y.ndim == 2 else [y]
        if len(columns) != len(targets):
            raise ValueError(f"`y_val` has {len(columns)} columns, but y has {len(targets)}")
        for name, column in zip(targets, columns, strict=True):
            frame.add(name, column)
        if start is not None:
            start._expect(frame, targets[0])
        if weights is not None:
            weight = options["weight"]
            if weight is None or weight.lower() in map(str.lower, frame.names):
                raise ValueError("`sample_weight_val` needs `sample_weight`")
            frame.add(weight, _one_per_row(weights, frame.row_count))

    def _scores(self, X: Any, raw: bool = False) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        return self._in_own_order(self.model_.score(self._frame(X, reset=False), raw=raw))

    def _in_own_order(self, scores: Scores) -> NDArray[np.float64]:
        return np.asarray(scores if scores.ndim == 1 else scores.take(self._outputs, 1), np.float64)


@dataclass(kw_only=True, repr=False, eq=False)
class LatticeClassifier(ClassifierMixin, _LatticeEstimator):
    """A monotone lattice model of the probability of each class.

    The parameters are the options of `monolattice train`, with `_` for `-`; `None` leaves the
    choice to the trainer. `random_state` is `--seed`, and `n_jobs` is `--threads`.
    `monotonic_cst` holds 1, -1 or 0 for each column, or by name. With two classes it refers to the
    probability of `positive`, which by default is the later one if ordered, and else `classes_[1]`.
    With more that are `ordered`, it refers to that of each class or a later one. Other classes each
    have their own, as in `{"worn": {"hours": 1}}`, which holds for that class's raw score.

    `ordered` lists the classes from the lowest, or says whether they have an order: that of an
    ordered categorical `y`, or else of `classes_`. By default, only such a `y` has one.
    `class_weight` is `"balanced"` or a factor for any class, and multiplies `sample_weight`.

    After `fit`, `model_` is the `Model`, and `summary_` holds the trainer's figures.
    `feature_importances_` has each column's share of how far the probabilities move when one
    column at a time is shuffled.
    """

    positive: object = None
    ordered: bool | Sequence[object] | None = None
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`."""
        scores = self._scores(X)
        if scores.ndim == 2:
            return scores
        return np.column_stack([1 - scores, scores][:: 1 if self._positive_index else -1])

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """With two classes, the log-odds of `classes_[1]`. With more, a column for each, whose
        softmax is `predict_proba`: its raw score, or for ordered classes its log-probability."""
        check_is_fitted(self, "model_")
        if self.model_._has_plain_logits:
            logits = self._scores(X, raw=True)
        else:
            logits = np.log(np.maximum(self.predict_proba(X), np.finfo(np.float32).tiny))
        if logits.ndim == 1:
            return logits if self._positive_index else -logits
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def _learn_target(self, y: NDArray[Any], given: Any, start: Model | None) -> None:
        if y.ndim > 1:
            raise ValueError(f"y should be a 1d array of classes, not of the shape {y.shape}")
        check_classification_targets(y)
        options, self.classes_ = self._options, np.unique(y)
        labels, (target,) = list(map(label, _cells.as_list(self.classes_))), options["target"]
        if len(labels) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        if start and len(start._targets) > 1:
            raise ValueError("`start` has several targets, so choose one with `output(name)`")
        options["categorical"].append(target)
        # A refit keeps its model's order, so only an order that is asked for is checked.
        # Of two classes, a named `positive` or an unordered loss overrules the order of the type.
        is_overruled = len(labels) == 2 and (options["positive"] or options["loss"] == "softmax")
        ordered = False if self.ordered is None and (start or is_overruled) else self.ordered
        order = _classes.order(ordered, given, self.classes_)
        self._has_class_outputs = (
            max(len(labels), len(order or ())) > 2
            or options["loss"] in ("softmax", "ordinal")
            or (start is not None and start.output_kind != "targets")
        )
        if self._has_class_outputs:
            _classes.check_labels(labels)
            if order is not None:
                claim = {"kind": "category-order", "feature": target, "order": [*map(label, order)]}
                options["constraints"].append(claim)
        else:
            self._learn_positive(labels, order, start)

    def _learn_positive(
        self, labels: list[str], order: list[Any] | None, start: Model | None
    ) -> None:
        options, known = self._options, start._classes if start else None
        if order is not None:
            places = sorted(_classes.index(self.classes_, label(each)) for each in order)
            if places != [0, 1] or options["positive"]:
                raise ValueError("`ordered` must list each class once, and excludes `positive`")
        named = label(order[1]) if order else options["positive"] or (known and known[1])
        self._positive_index = _classes.index(self.classes_, named) if named else 1
        is_evident = not isinstance(self.classes_[1], str) or _native.evident_positive(labels) == 1
        if not (named or is_evident):
            warnings.warn(
                f"the score and the directions refer to the probability of {labels[1]!r}; "
                f"for {labels[0]!r}, name that as `positive`",
                stacklevel=4,
            )
        positive = _cells.as_list(self.classes_)[self._positive_index]
        options["positive"] = class_label(positive, known)

    def _learn_outputs(self, model: Model) -> None:
        if self._has_class_outputs:
            self.classes_, self._outputs = _classes.with_outputs(self.classes_, model.output_names)

    def _weighing(self, y: NDArray[Any], sample_weight: Any, start: Model | None) -> Weighing:
        if self.class_weight is None:
            return super()._weighing(y, sample_weight, start)
        options = self._options
        inherits = start is not None and sample_weight is None and not options["no_weight"]
        if column := options["weight"] or (start and inherits and start._weight_column):
            raise ValueError(
                "`class_weight` multiplies only `sample_weight`, so give the column "
                f"`{column}` as that"
            )

        def own(y: NDArray[Any], weights: Any) -> NDArray[np.float64]:
            return _one_per_row(1 if weights is None else weights, len(y))

        factors = _classes.weights(self.class_weight, y, own(y, sample_weight))
        options["no_weight"] = False
        return lambda y, weights: own(y, weights) * [factors.get(each, 1) for each in y.tolist()]

    def _prepare(self, frame: Frame, y: Any, weights: Any, start: Model | None) -> None:
        super()._prepare(frame, y, weights, start)
        if self._has_class_outputs and start is None:
            # A class may well be called "None".
            frame.expect(self._options["target"][0], (), verbatim=True)


@dataclass(kw_only=True, repr=False, eq=False)
class LatticeRegressor(RegressorMixin, _LatticeEstimator):
    """A monotone lattice model of a number, or of one for each column of `y`.

    The parameters are the options of `monolattice train`, with `_` for `-`; `None` leaves the
    choice to the trainer. `random_state` is `--seed`, and `n_jobs` is `--threads`.
    `monotonic_cst` holds 1, -1 or 0 for each column, or by name. Under a target's name it holds
    those of that target alone, as in `{"density": {"pressure": 1}}`. `max_error` may be a
    dictionary by target too.

    After `fit`, `model_` is the `Model`, and `summary_` holds the trainer's figures.
    `feature_importances_` has each column's share of how far the scores move when one column at a
    time is shuffled.
    """

    loss: Literal["squared", "huber", "poisson", "quantile", "ranking", "logistic"] | None = None
    quantiles: Sequence[float] | None = None
    huber_delta: float | None = None
    max_error: float | str | Mapping[str, float | str] | None = None

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's score. Several targets add an axis, and several `quantiles` a last one."""
        check_is_fitted(self, "model_")
        levels = self._options["quantiles"]
        if len(levels) < 2:
            return self._scores(X)
        columns = []
        for level in levels:
            frame = self._frame(X, reset=False)
            frame.add(self.model_.feature_names[-1], np.full(frame.row_count, level))
            columns.append(self._in_own_order(self.model_.score(frame)))
        return np.stack(columns, axis=-1)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², or with several `quantiles` the mean share of pinball loss that is explained."""
        check_is_fitted(self, "model_")
        levels = self._options["quantiles"]
        if len(levels) < 2:
            return float(super().score(X, y, sample_weight))
        shares = [
            d2_pinball_score(y, column, sample_weight=sample_weight, alpha=level)
            for column, level in zip(np.moveaxis(self.predict(X), -1, 0), levels, strict=True)
        ]
        return float(np.mean(shares))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _learn_target(self, y: NDArray[Any], given: Any, start: Model | None) -> None:
        options = self._options
        if options["loss"] in ("softmax", "ordinal") or (start and start.output_kind != "targets"):
            raise ValueError("a model of classes needs `LatticeClassifier`")
        # Left to itself, the trainer would take a target of two values for a classification.
        if not (start or any(options[key] for key in ("loss", "quantiles", "huber_delta"))):
            options["loss"] = "squared"

    def _learn_outputs(self, model: Model) -> None:
        # A starting model may have more targets than y, and in another order.
        if len(names := model.output_names) > 1:
            found = [_native.find_name(names, name, "target") for name in self._options["target"]]
            self._outputs = np.squeeze(found)


def _target_names(
    named: list[str], given: Any, y: NDArray[Any], start: Model | None, frame: Frame
) -> list[str]:
    """One for each column of `y`, and none that a feature has."""
    count = y.shape[1] if y.ndim == 2 else 1
    if named and len(named) != count:
        raise ValueError(f"`target` has {len(named)} names, but y has {count} columns")
    if count == 1:
        own = getattr(given, "name", None)
        names = [own if isinstance(own, str) and own else "y"]
    elif has_names(columns_of(given)):
        names = Frame.of(given).names
    elif start is not None and len(start.output_names) == count:
        names = start.output_names
    else:
        names = [f"y{index}" for index in range(count)]
    return [frame.unused_name(name) for name in named or names]


def _in_order_of(y: Any, other: Any) -> Any:
    """The columns of `other` in the order of those of `y`, if both name several."""
    own, columns = columns_of(y) or [], columns_of(other)
    if not (len(own) > 1 and has_names(own) and has_names(columns)):
        return other
    frame = Frame.of(other)
    return {key: frame.sources[frame.position(str(key))] for key, _ in own}


def _one_kind(values: Any) -> Any:
    """Targets or weights with NaN for what is missing, and numbers in a type of numbers."""
    if not (isinstance(values, np.ndarray | list | tuple) or library(values)):
        return values
    array = as_array(values)
    if array.dtype != object:
        # In other kinds of float, some versions of scikit-learn overlook NaN.
        return _cells.as_floats(array) if array.dtype.kind == "f" else array
    cells = [np.nan if _cells.is_missing(each) else each for each in array.flat]
    are_numbers = all(isinstance(each, _cells.REALS) for each in cells)
    return np.array(cells, None if are_numbers else object).reshape(array.shape)


def _one_per_row(given: Any, rows: int) -> NDArray[np.float64]:
    weights = np.asarray(_one_kind(given), float)
    if weights.shape not in {(), (rows,)}:
        raise ValueError(
            f"`sample_weight` has the shape {weights.shape}, but there are {rows} rows"
        )
    return np.broadcast_to(weights, rows)
