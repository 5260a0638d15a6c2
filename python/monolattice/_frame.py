"""Reads frames, arrays and dictionaries as named columns for the native module."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _cells, _native
from ._cells import Coded, Codes, Numbers, label, library

Text: TypeAlias = tuple[list[str], Codes]
"""The distinct texts of a column, and each row's index into them. Any other index is missing."""

Column: TypeAlias = Numbers | Text

TRUTHS = {"false": 0, "true": 1}


def columns_of(data: Any) -> list[tuple[Any, Any]] | None:
    """Each column with its key, or `None` if the data is an array of rows."""
    if isinstance(data, np.ndarray | np.void):
        return [(name, np.atleast_1d(data)[name]) for name in data.dtype.names or ()] or None
    # One of SciPy's sparse matrices is a dictionary too.
    if isinstance(data, Mapping) and not hasattr(data, "nnz"):
        return [(key, [cells] if _is_scalar(cells) else cells) for key, cells in data.items()]
    if not hasattr(type(data), "columns"):
        return None
    if library(data) == "pandas":
        return list(data.items())
    if library(data) == "pyarrow":
        return list(zip(data.schema.names, data.columns, strict=True))
    return [(name, data[name]) for name in data.columns]


def has_names(columns: list[tuple[Any, Any]] | None) -> bool:
    return any(isinstance(key, str) for key, _ in columns or ())


def as_array(data: Any) -> NDArray[Any]:
    """A plain array, in which text stays text, numbers stay numbers and what is masked is NaN."""
    if isinstance(data, np.ndarray):
        return _cells.unmasked(data)
    if isinstance(data, list | tuple):
        data = [_cells.unmasked(row) if isinstance(row, np.ndarray) else row for row in data]
    array = np.asarray(data)
    return np.asarray(data, dtype=object) if array.dtype.kind in "US" else array


def as_rows(data: Any) -> NDArray[Any]:
    """The same, with one row for each example."""
    if library(data):
        raise TypeError("expected a frame, not a series; one row is `frame[i : i + 1]`")
    rows = as_array(data)
    return rows[np.newaxis] if rows.ndim == 1 else rows


def truth_words(labels: Sequence[str]) -> dict[int, str]:
    """The labels that 0 and 1 stand for, among labels that spell them as false and true."""
    if "0" in labels or "1" in labels:
        return {}
    return {TRUTHS[word.lower()]: word for word in labels if word.lower() in TRUTHS}


def class_label(value: Any, classes: Sequence[str] | None) -> str:
    """A target's value as training reads it, given the classes that a model already has."""
    if isinstance(value, str) or value not in (0, 1):
        return label(value)
    return truth_words(classes or ()).get(int(value), str(int(value)))


@dataclass
class Frame:
    """Named columns, each of which is converted only when it is asked for.

    Booleans are the numbers 1 and 0, unless the column's labels are words.
    """

    names: list[str] = field(default_factory=list)
    sources: list[Any] = field(default_factory=list)
    labels: dict[int, Sequence[str]] = field(default_factory=dict)
    """For each column of categories, the labels that a model has; none, if it is yet to be fitted."""
    verbatim: list[int] = field(default_factory=list)
    """The columns whose labels are not tidied as a CSV file's would be."""

    @classmethod
    def of(cls, data: Any, default_names: Sequence[str] | None = None) -> "Frame":
        """The columns of `data` under their own names, or else these, or else `x0`, `x1`..."""
        columns = columns_of(data)
        if columns is None:
            rows = as_rows(data)
            if rows.ndim != 2:
                raise ValueError(f"expected a frame or a 2-D array, not the shape {rows.shape}")
            columns = list(enumerate(rows.T))
        if has_names(columns):
            names = [str(key) for key, _ in columns]
        else:
            names = list(default_names or (f"x{index}" for index in range(len(columns))))
        if len(names) != len(columns):
            raise ValueError(f"expected {len(names)} columns, not {len(columns)}")
        frame = cls()
        for name, (_, source) in zip(names, columns, strict=True):
            frame.add(name, source)
        return frame

    @property
    def row_count(self) -> int:
        return len(self.sources[0]) if self.sources else 0

    def add(self, name: str, source: Any) -> None:
        if self.sources and len(source) != self.row_count:
            raise ValueError(
                f"`{name}` has {len(source)} rows, but the others have {self.row_count}"
            )
        self.names.append(name)
        self.sources.append(source)

    def put(self, name: str, source: Any) -> None:
        """Adds a column, in place of any that has its name."""
        self.add(name, source)
        with suppress(ValueError):
            index = _native.find_name(self.names[:-1], name, "column")
            self.names.pop()
            self.sources[index] = self.sources.pop()

    def position(self, name: str) -> int:
        if self.names.count(name) == 1:
            return self.names.index(name)
        return _native.find_name(self.names, name, "column")

    def unused_name(self, name: str) -> str:
        while name.lower() in map(str.lower, self.names):
            name += "_"
        return name

    def expect(self, name: str, labels: Sequence[str], *, verbatim: bool = False) -> None:
        """Has a column read as categories. If it is absent, whatever needs it will say so."""
        with suppress(ValueError):
            index = self.position(name)
            self.labels[index] = labels
            if verbatim and index not in self.verbatim:
                self.verbatim.append(index)

    def expect_like(self, other: "Frame") -> None:
        """Leaves the labels of the same columns untidied as `other` does."""
        for index in other.verbatim:
            self.expect(other.names[index], (), verbatim=True)

    def column(self, index: int) -> Column:
        try:
            return _column(_cells.read(self.sources[index]), self.labels.get(index))
        except TypeError as cause:
            raise TypeError(f"column `{self.names[index]}`: {cause}") from None


def target_columns(y: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
    """The columns of several targets, each under its own name, or else under one of these."""
    if columns_of(y) is None and (library(y) or as_array(y).ndim != 2):
        raise ValueError(f"y needs a column for each of the targets {', '.join(names)}")
    frame = Frame.of(y, names)
    return list(zip(frame.names, frame.sources, strict=True))


def _is_scalar(value: Any) -> bool:
    return isinstance(value, _cells.SCALARS) or _cells.is_missing(value)


def _column(cells: Numbers | Coded, labels: Sequence[str] | None) -> Column:
    if isinstance(cells, Coded):
        is_new = labels is not None and not labels
        are_words = is_new and any(isinstance(each, _cells.BOOLEANS) for each in cells.values)
        numbers = None if are_words else cells.numbers()
        if numbers is None:
            return _text(cells)
        cells = numbers
    if words := truth_words(labels or ()):
        distinct, codes = np.unique(cells, return_inverse=True)
        values = [words.get(each, each) for each in distinct.tolist()]
        return _text(Coded(values, codes.astype(np.uint32)))
    return np.require(cells, requirements=["C", "A"])


def _text(cells: Coded) -> Text:
    known: dict[str, int] = {}
    codes = np.array(
        [known.setdefault(label(each), len(known)) for each in cells.values], np.uint32
    )
    is_distinct = len(known) == len(cells.values)
    codes = cells.codes if is_distinct else cells.take(codes, _cells.NO_LABEL)
    return list(known), np.require(codes, requirements=["C", "A"])
