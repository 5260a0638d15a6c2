"""A model file in memory."""

import json
import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._cells import as_floats
from ._frame import Frame, as_rows, class_label, columns_of, target_columns, truth_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Path: TypeAlias = str | os.PathLike[str]
Scores: TypeAlias = NDArray[np.floating[Any]]
Encoded: TypeAlias = NDArray[np.number[Any]]
"""Rows as the C library takes them: `float32`, or `int32` for a model with integer input."""
OutputKind: TypeAlias = Literal["targets", "classes", "ordered_classes"]

FLOAT32 = np.dtype(np.float32)
MISSING_INT = np.iinfo(np.int32).min


def load(path: Path) -> "Model":
    """Reads and checks a model file."""
    return Model(_native.ModelFile.read(path))


def to_json(options: Any) -> str:
    """Options for the native module. They may hold NumPy values, paths and any container."""

    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        return value.tolist() if hasattr(value, "tolist") else list(value)

    return json.dumps(options, default=plain)


@dataclass(frozen=True)
class Explanation:
    """Exact Shapley values: `base` plus a row of `contributions` is that row's raw score.

    If several outputs are explained, these three each have a last axis of outputs.
    """

    feature_names: list[str]
    base: Any
    contributions: NDArray[np.float64]
    raw_scores: NDArray[np.float64]
    background: str
    output_names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Verification:
    """The verdict on each claim. It is true if there are claims, and all are proved."""

    details: dict[str, Any]
    """What `monolattice verify --json` prints."""
    text: str = field(compare=False)

    def __bool__(self) -> bool:
        return {finding["verdict"] for finding in self.details["findings"]} == {"proved"}

    def __repr__(self) -> str:
        return self.text


class Model:
    """A model file, from `load`, `from_tfl` or an estimator's `model_`. Threads may share it.

    `X` is a frame, an Arrow table, a record array or a dictionary of columns, matched by name, or
    an array whose columns are the features in order. An array of one dimension is one row.
    A category is always given as its label. Only `score_encoded` takes codes.
    """

    def __init__(self, file: _native.ModelFile) -> None:
        self._file = file
        self._takes_plain_floats = file.takes_plain_floats

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        """Checks the bytes of a model file."""
        return cls(_native.ModelFile(content))

    @classmethod
    def from_json(cls, text: str, *, precision: Literal[16, 32] | None = None) -> "Model":
        """Builds a model from its JSON form, as `monolattice import` does."""
        return cls(_native.ModelFile.from_json(text, precision))

    def to_bytes(self) -> bytes:
        """The bytes of the model file."""
        return self._file.to_bytes()

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, parsed."""
        document: dict[str, Any] = json.loads(self._file.to_json())
        return document

    def save(self, path: Path) -> None:
        """Writes the model file, whole or not at all."""
        _native.write_file(path, self.to_bytes())

    @cached_property
    def _outline(self) -> dict[str, Any]:
        document = json.loads(self._file.outline())
        outline = {key: document.get(key) for key in ("features", "training", "input", "output")}
        outline["outputs"], outline["kind"] = json.loads(self._file.outputs())
        return outline

    @property
    def _features(self) -> list[dict[str, Any]]:
        features: list[dict[str, Any]] = self._outline["features"]
        return features

    @property
    def _training(self) -> dict[str, Any]:
        return self._outline["training"] or {}

    @property
    def _classes(self) -> list[str] | None:
        if self.output_kind == "targets":
            return self._training.get("labels") if len(self.output_names) == 1 else None
        return list(self._outline["outputs"])

    @property
    def _weight_column(self) -> str | None:
        column: str | None = self._training.get("notes", {}).get("weight")
        return column

    @property
    def _has_plain_logits(self) -> bool:
        """Whether the probabilities are the softmax, or the logistic function, of raw scores."""
        if self.output_kind != "targets":
            return self.output_kind == "classes"
        stages = self._outline["output"] or {}
        return stages.get("link") == "logistic" and not stages.get("calibrator")

    @property
    def _targets(self) -> list[str]:
        """The columns of outcomes, as far as the model knows them."""
        if self.output_kind == "targets" and len(self._outline["outputs"]) > 1:
            return self.output_names
        return [self._training["target"]] if self._training else []

    @property
    def feature_names(self) -> list[str]:
        """The features, in the order of a row."""
        return [feature["name"] for feature in self._features]

    @property
    def output_names(self) -> list[str]:
        """The targets, or the labels of the classes, in the order of the scores' columns."""
        names, viewed = self._outline["outputs"], self._file.viewed
        return list(names) if viewed is None else [names[viewed]]

    @property
    def output_kind(self) -> OutputKind:
        """How the outputs belong together. A model of one output has one target."""
        kind: OutputKind = self._outline["kind"]
        return kind

    def output(self, name: str | int) -> "Model":
        """A view of the output that has this name, or if it is an integer, this position.

        Its score is the target's value, the class's probability, or the chance of that ordered
        class or a later one.
        """
        names = self.output_names
        if isinstance(name, str):
            return Model(self._file.view(_native.find_name(names, name, "output")))
        if operator.index(name) not in range(-len(names), len(names)):
            raise ValueError(f"there is no output at position {name}; the outputs are {names}")
        return Model(self._file.view(name % len(names)))

    def score(self, X: Any, *, raw: bool = False) -> Scores:
        """One score for each row, or a column of them for each of several outputs, with C's bits.

        With `raw`, it is the sum before the output calibrator and the link. It warns of a column
        that is far more often missing, or beyond its knots, than in training.
        """
        if self._takes_plain_floats and type(X) is np.ndarray and X.dtype is FLOAT32:
            return self._file.score(X, raw)
        return self._file.score(self.encode(X), raw)

    def encode(self, X: Any) -> Encoded:
        """The rows as the C library takes them: features in order, and categories as codes."""
        X = self._checked(X)
        if type(X) is np.ndarray and not self._has_truth_words:
            numbers = as_floats(X)
            if numbers is not None:
                return self._file.encode_array(numbers)
        return self._file.encode_frame(self._frame(X))

    def score_encoded(self, rows: Encoded, *, raw: bool = False) -> Scores:
        """Scores rows in the form that `encode` gives, which holds each category's code."""
        if type(rows) is not np.ndarray or rows.dtype is not FLOAT32:
            rows = self._in_input_type(as_rows(rows))
        return self._file.score_encoded(rows, raw)

    def slopes(self, X: Any) -> Scores:
        """For each row, the change of the score per unit of each feature.

        It is 0 beyond the knots, and for a category, a special value or a missing value.
        """
        return self._file.slopes(self.encode(X))

    def solve(self, X: Any, feature: str, wanted: ArrayLike) -> Scores:
        """For each row, the least value of a monotone feature at which the score reaches `wanted`.

        It is NaN where no value within the knots does. `wanted` is one score, or one for each
        row, or any number of them for one row. Named columns need not include the feature.
        """
        index = _native.find_name(self.feature_names, feature, "feature")
        # A model of one feature needs no column at all, and then has one row.
        X = Frame() if isinstance(X, Mapping) and not X else self._checked(X)
        if isinstance(X, Frame):
            X.put(self.feature_names[index], np.full(X.row_count if X.names else 1, np.nan))
        rows, scores = self.encode(X), np.atleast_1d(np.asarray(wanted, float))
        if scores.ndim > 1 or not (len(rows) == len(scores) or 1 in (len(rows), len(scores))):
            raise ValueError(
                f"`wanted` has the shape {scores.shape}, but there are {len(rows)} rows"
            )
        rows, columns = np.broadcast_arrays(rows, scores[:, np.newaxis])
        return self._file.solve(np.ascontiguousarray(rows), index, columns[:, 0].tolist())

    def evaluate(self, X: Any, y: Any = None, **options: Any) -> dict[str, Any]:
        """The figures of `monolattice evaluate`, with its options. `X` or `y` holds the target."""
        metrics: dict[str, Any] = json.loads(self._file.evaluate(*self._labelled(X, y, options)))
        return metrics

    def explain(
        self, X: Any, *, background: Any = None, background_rows: int | None = None
    ) -> Explanation:
        """Splits each raw score among the features.

        Rows are compared with `background`, or else the model's reference row, or else `X`.
        """
        frame = self._frame(self._checked(X))
        others = None if background is None else self._frame(self._checked(background))
        outputs, (base, parts, sums), words = self._file.explain(frame, others, background_rows)
        features, names = self.feature_names, [self._outline["outputs"][each] for each in outputs]
        if len(outputs) == 1:
            parts = parts.reshape(-1, len(features))
            return Explanation(features, float(base[0]), parts, sums, words, names)
        parts = parts.reshape(-1, len(outputs), len(features)).swapaxes(1, 2)
        return Explanation(features, base, parts, sums.reshape(-1, len(outputs)), words, names)

    def reasons(
        self,
        X: Any,
        count: int = 3,
        *,
        rank: Literal["largest", "raising", "lowering"] = "largest",
    ) -> list[list[tuple[str, float]]]:
        """Each row's top features and their effects, against the model's reference row.

        Of unordered classes, they are those of the row's likeliest.
        """
        names = self.feature_names
        found = self._file.reasons(self._frame(self._checked(X)), count, rank)
        return [[(names[feature], effect) for feature, effect in row] for row in found]

    def verify(
        self,
        *,
        increasing: Sequence[str] = (),
        decreasing: Sequence[str] = (),
        constraints: Sequence[Mapping[str, Any]] = (),
    ) -> Verification:
        """Proves the model's own claims, and these, from its tables."""
        claims = {"increasing": increasing, "decreasing": decreasing, "constraints": constraints}
        details, text = self._file.verify(to_json(claims))
        return Verification(json.loads(details), text)

    def merge(
        self,
        *others: "Model",
        weights: Sequence[float] = (),
        single: bool = False,
        precision: Literal[16, 32] | None = None,
    ) -> "Model":
        """The model whose raw score is the weighted mean of this one's and the others'."""
        options = {"weights": list(map(float, weights)), "single": single, "precision": precision}
        return Model(_native.merge([each._file for each in (self, *others)], to_json(options)))

    def export(
        self,
        path: Path,
        to: Literal["json", "table", "mlat", "stripped", "c-array", "c", "arduino"],
        *,
        name: str | None = None,
        self_test: int | None = None,
        slopes: bool = False,
        solve: bool = False,
        small: bool = False,
        breakpoints: Mapping[str, Sequence[float]] | None = None,
        integer: bool = False,
        scale: Mapping[str, float] | None = None,
        precision: Literal[16, 32] | None = None,
    ) -> dict[str, Any]:
        """Writes the model as `monolattice export` does, and returns that command's summary.

        `scale` has the steps per unit of any feature, and of a score under its target's name.
        `breakpoints` has the new axis of any feature of a table.
        """
        scales = [f"{column}={factor}" for column, factor in (scale or {}).items()]
        conversion = {"integer": integer, "scale": scales, "precision": precision}
        axes = [f"{key}={','.join(map(str, axis))}" for key, axis in (breakpoints or {}).items()]
        options = to_json([to, name, self_test, slopes, solve, small, axes, conversion])
        summary: dict[str, Any] = json.loads(self._file.export(path, options))
        return summary

    def summary(self, *, tables: bool = False) -> str:
        """What `monolattice inspect` prints."""
        return self._file.inspect(tables)

    def report(
        self,
        X: Any,
        y: Any = None,
        *,
        path: Path | None = None,
        pairs: Sequence[tuple[str, str]] = (),
        title: str | None = None,
        **options: Any,
    ) -> str:
        """The HTML page of `monolattice report`, which is also written to `path`, if given.

        It shows the fit if `X` or `y` holds the target. `options` are those of `evaluate`.
        """
        frame, fit = self._labelled(X, y, options)
        targets = set(map(str.lower, self._targets)) & set(map(str.lower, frame.names))
        has_target = y is not None or options or targets
        layout = to_json({"pairs": pairs, "title": title})
        page = self._file.report(frame, fit if has_target else None, layout)
        if path is not None:
            _native.write_file(path, page.encode())
        return page

    def plot(self, features: Sequence[str] | None = None, *, background: Any = None) -> "Figure":
        """Draws the score against each feature, with matplotlib.

        A curve is the mean over a sample of `background`. Without one, the other features are at
        the model's reference row, or else at their middle knot or first category.
        """
        from ._plot import plot

        return plot(self, features, background)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._file.viewed is not None:
            return Model.output, (Model(self._file.whole()), self._file.viewed)
        return Model.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        count = len(self.output_names)
        outputs = f"{count} {self.output_kind.replace('_', ' ')}, " if count > 1 else ""
        is_view = self._file.viewed is not None
        rest = f"output {self.output_names[0]!r}" if is_view else f"{len(self.to_bytes())} bytes"
        return f"<monolattice.Model: {len(self._features)} features, {outputs}{rest}>"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"

    def _in_input_type(self, rows: NDArray[Any]) -> Encoded:
        if rows.dtype.kind not in "fiub":
            raise TypeError("encoded rows are numbers; `score` takes labels")
        if self._outline["input"] != "integer":
            return rows.astype(np.float32, copy=False)
        with np.errstate(invalid="ignore"):
            integers = np.where(np.isnan(rows), MISSING_INT, rows.astype(np.int32))
        if not np.all((integers == rows) | np.isnan(rows)):
            raise ValueError("this model's encoded rows are int32; `score` takes real units")
        return integers

    @cached_property
    def _has_truth_words(self) -> bool:
        return any(truth_words(each.get("categories", ())) for each in self._features)

    @cached_property
    def _doubtful_numbers(self) -> dict[int, list[int]]:
        """By feature, the numbers that might be meant as codes, and name no such label."""
        doubtful = {}
        for index, feature in enumerate(self._features):
            labels = feature.get("categories", [])
            own = {_native.bare_label(each): code for code, each in enumerate(labels)}
            own |= {str(number): own[word] for number, word in truth_words(labels).items()}
            named = ((code, own.get(str(code))) for code in range(len(labels)))
            # A trained model's rows held its labels, but a converted one's held codes.
            numbers = [n for n, code in named if code is None or (code != n and not self._training)]
            if numbers:
                doubtful[index] = numbers
        return doubtful

    def _checked(self, X: Any) -> Any:
        """`X` as a `Frame` if it comes in columns, and else as a plain array that holds no codes."""
        if isinstance(X, Frame):
            return X
        if (columns := columns_of(X)) is not None:
            return Frame.of(X, self._names_for(len(columns)))
        rows = as_rows(X)
        widths = (self._file.column_count,), (len(self._features),)
        if rows.dtype.kind in "fiu" and rows.shape[1:] in widths:
            for index, numbers in self._doubtful_numbers.items():
                if len(found := rows[np.isin(rows[:, index], numbers), index]):
                    feature, code = self._features[index], int(found[0])
                    raise ValueError(
                        f"feature {feature['name']!r}: {code} could be a label, or the code of "
                        f"{feature['categories'][code]!r}; give labels in a frame or a dictionary, "
                        "or give codes to `score_encoded`"
                    )
        return rows

    def _names_for(self, width: int) -> list[str]:
        """The names of so many unnamed columns, which may lack a quantile's level."""
        return self.feature_names[: max(width, self._file.column_count)]

    def _frame(self, checked: Any) -> Frame:
        frame: Frame = checked
        if not isinstance(checked, Frame):
            frame = Frame.of(checked, self._names_for(checked.shape[-1] if checked.ndim else 0))
        self._expect(frame)
        return frame

    def _expect(self, frame: Frame, target: str | None = None) -> None:
        """Has the frame's labels read as this model knows them."""
        for feature in self._features:
            if "categories" in feature:
                frame.expect(feature["name"], feature["categories"], verbatim=True)
        if target and self._classes:
            frame.expect(target, self._classes, verbatim=self.output_kind != "targets")

    def _labelled(self, X: Any, y: Any, options: dict[str, Any]) -> tuple[Frame, str]:
        frame = self._frame(self._checked(X))
        if y is not None and len(self._targets) > 1:
            for name, column in target_columns(y, self._targets):
                frame.put(self._targets[_native.find_name(self._targets, name, "target")], column)
        elif y is not None:
            options = {**options, "target": frame.unused_name("target")}
            frame.add(options["target"], y)
        self._expect(frame, options.get("target") or self._training.get("target"))
        if options.get("positive") is not None:
            options = {**options, "positive": class_label(options["positive"], self._classes)}
        return frame, to_json(options)
