"""A model file in memory."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._frame import Frame, as_rows, has_names, is_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Path: TypeAlias = str | os.PathLike[str]
Scores: TypeAlias = NDArray[np.floating[Any]]
Encoded: TypeAlias = NDArray[np.number[Any]]
"""Rows as the C library takes them: `float32`, or `int32` for a model with integer input."""

FLOAT32 = np.dtype(np.float32)


def load(path: Path) -> "Model":
    """Reads and checks a model file."""
    return Model(_native.ModelFile.read(path))


@dataclass(frozen=True)
class Explanation:
    """Exact Shapley values: `base` plus a row of `contributions` is that row's raw score."""

    feature_names: list[str]
    base: float
    contributions: NDArray[np.float64]
    raw_scores: NDArray[np.float64]
    background: str


@dataclass(frozen=True)
class Verification:
    """The verdict on each claim. It is true if all are proved."""

    details: dict[str, Any]
    """What `monolattice verify --json` prints."""
    text: str = field(compare=False)

    def __bool__(self) -> bool:
        return all(finding["verdict"] == "proved" for finding in self.details["findings"])

    def __repr__(self) -> str:
        return self.text


class Model:
    """A model file, from `load`, `from_tfl` or an estimator's `model_`. Threads may share it.

    `X` is a pandas or Polars frame or a dictionary of columns, matched by name, or an array whose
    columns are the features in order. In an array of numbers, a category is its label if the
    feature's labels are numbers, and otherwise its index. An array of one dimension is one row.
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
    def _features(self) -> list[dict[str, Any]]:
        return list(self.to_dict()["features"])

    @property
    def feature_names(self) -> list[str]:
        """The features, in the order of a row."""
        return [feature["name"] for feature in self._features]

    def score(self, X: Any, *, raw: bool = False) -> Scores:
        """One score for each row, with the bits that the C library gives.

        With `raw`, it is the sum before the output calibrator and the link.
        """
        if self._takes_plain_floats and type(X) is np.ndarray and X.dtype is FLOAT32:
            return self._file.score(X, raw)
        return self._file.score(self.encode(X), raw)

    def encode(self, X: Any) -> Encoded:
        """The rows as the C library takes them: features in order, and categories as indices."""
        if not (isinstance(X, Frame) or is_frame(X)):
            X = as_rows(X)
            if type(X) is np.ndarray and X.dtype.kind in "fiu":
                return self._file.encode_array(X if X.dtype == FLOAT32 else np.asarray(X, float))
        return self._file.encode_frame(self._frame(X))

    def score_encoded(self, rows: Encoded, *, raw: bool = False) -> Scores:
        """Scores rows in the form that `encode` gives."""
        return self._file.score(rows, raw)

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
        others = None if background is None else self.encode(background)
        base, parts, sums, description = self._file.explain(self.encode(X), others, background_rows)
        names = self.feature_names
        return Explanation(names, base, parts.reshape(-1, len(names)), sums, description)

    def reasons(
        self,
        X: Any,
        count: int = 3,
        *,
        rank: Literal["largest", "raising", "lowering"] = "largest",
    ) -> list[list[tuple[str, float]]]:
        """Each row's top features and their effects, against the model's reference row."""
        names, found = self.feature_names, self._file.reasons(self.encode(X), count, rank)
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
        details, text = self._file.verify(json.dumps(claims))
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
        return Model(_native.merge([each._file for each in (self, *others)], json.dumps(options)))

    def export(
        self,
        path: Path,
        to: Literal["json", "table", "mlat", "stripped", "c-array", "c", "arduino"],
        *,
        name: str | None = None,
        self_test: int | None = None,
        integer: bool = False,
        scale: Mapping[str, float] | None = None,
        precision: Literal[16, 32] | None = None,
    ) -> dict[str, Any]:
        """Writes the model as `monolattice export` does, and returns that command's summary."""
        scales = [f"{feature}={factor}" for feature, factor in (scale or {}).items()]
        conversion = {"integer": integer, "scale": scales, "precision": precision}
        options = json.dumps([to, name, self_test, conversion])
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
        target = self.to_dict().get("training", {}).get("target", "").lower()
        has_target = y is not None or options or target in map(str.lower, frame.names)
        layout = json.dumps({"pairs": pairs, "title": title})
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
        return Model.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<monolattice.Model: {len(self._features)} features, {len(self.to_bytes())} bytes>"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"

    def _frame(self, X: Any) -> Frame:
        frame = (
            X if isinstance(X, Frame) else Frame.of(X, None if has_names(X) else self.feature_names)
        )
        frame.numeric.update(f["name"].lower() for f in self._features if "categories" not in f)
        truths = (f for f in self._features if f.get("categories") == ["False", "True"])
        frame.boolean.update(feature["name"].lower() for feature in truths)
        return frame

    def _labelled(self, X: Any, y: Any, options: dict[str, Any]) -> tuple[Frame, str]:
        frame = self._frame(X)
        if y is not None:
            options = {**options, "target": frame.unused_name("target")}
            frame.add(options["target"], y)
        return frame, json.dumps(options)
