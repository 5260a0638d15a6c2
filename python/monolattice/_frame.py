"""Reads pandas and Polars frames, arrays and dictionaries as columns for the native module."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Text: TypeAlias = tuple[list[str], NDArray[np.uint32]]
"""The distinct texts of a column, and each row's index into them. Any other index is missing."""

Column: TypeAlias = NDArray[np.float64] | Text

NO_LABEL = np.iinfo(np.uint32).max
SCALARS = (str, bytes, Number, np.generic, date, time, timedelta)


def _library(value: object) -> str:
    """The package of a value's type or of a base of it, found without importing either."""
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    return next((name for name in ("pandas", "polars") if name in packages), "")


def is_frame(data: object) -> bool:
    """Whether the data comes as columns, rather than as an array of rows."""
    return isinstance(data, Mapping) or (bool(_library(data)) and hasattr(data, "columns"))


def has_names(data: Any) -> bool:
    names = data if isinstance(data, Mapping) else data.columns if is_frame(data) else [0]
    return all(isinstance(name, str) for name in names)


def as_rows(data: Any) -> NDArray[Any]:
    """An array with one row for each example. Text stays text, and numbers stay numbers."""
    if _library(data):
        raise TypeError("expected a frame, not a series; one row is `frame[i : i + 1]`")
    rows: NDArray[Any] = np.asanyarray(data)
    if rows.dtype.kind in "US":
        rows = np.asarray(data, dtype=object)
    return rows[np.newaxis] if rows.ndim == 1 else rows


def default_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


@dataclass
class Frame:
    """Named columns, each of which is converted only when it is asked for."""

    names: list[str] = field(default_factory=list)
    sources: list[Any] = field(default_factory=list)
    numeric: set[str] = field(default_factory=set)
    """Columns in which `True` and `False` are numbers, not labels, in lower case."""
    boolean: set[str] = field(default_factory=set)
    """Columns in which 1 and 0 are the labels `True` and `False`, in lower case."""

    @classmethod
    def of(cls, data: Any, names: Sequence[str] | None = None) -> "Frame":
        """The columns of `data`, under `names`, or else its own, or else `x0`, `x1`..."""
        if isinstance(data, Mapping):
            own, sources = (
                list(data),
                [[v] if v is None or np.isscalar(v) else v for v in data.values()],
            )
        elif not is_frame(data):
            rows = as_rows(data)
            if rows.ndim != 2:
                raise ValueError(f"expected a frame or a 2-D array, not the shape {rows.shape}")
            own, sources = [], list(rows.T)
        elif _library(data) == "pandas":
            own, sources = list(data.columns), [column for _, column in data.items()]
        else:
            own, sources = data.columns, data.get_columns()
        if names is None:
            names = own if has_names(data) else default_names(len(sources))
        if len(names) != len(sources):
            raise ValueError(f"expected {len(names)} columns, not {len(sources)}")
        frame = cls()
        for name, source in zip(names, sources, strict=True):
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

    def unused_name(self, name: str) -> str:
        while name.lower() in map(str.lower, self.names):
            name += "_"
        return name

    def numbered_categories(self) -> list[str]:
        """The columns whose type says that they are categorical, though their labels do not."""
        return [
            name
            for name, source in zip(self.names, self.sources, strict=True)
            if _is_categorical(source) and any(map(_is_number, _read(source, False)[0]))
        ]

    def column(self, index: int) -> Column:
        name = self.names[index]
        try:
            column = _read(self.sources[index], name.lower() in self.numeric)
        except TypeError as cause:
            raise TypeError(f"column `{name}`: {cause}") from None
        if name.lower() in self.boolean and isinstance(column, np.ndarray):
            numbers, codes = np.unique(column, return_inverse=True)
            labels = [label(bool(each) if each in (0, 1) else each) for each in numbers]
            return labels, codes.astype(np.uint32)
        return column


def _is_number(text: Any) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _is_categorical(source: Any) -> bool:
    return type(getattr(source, "dtype", None)).__name__ in {
        "CategoricalDtype",
        "Categorical",
        "Enum",
    }


def _read(source: Any, is_numeric: bool) -> Column:
    library = _library(source)
    if library == "polars":
        return _read_polars(source, is_numeric)
    if library != "pandas":
        source = source if isinstance(source, np.ndarray) else np.asarray(source, dtype=object)
        if source.ndim != 1:
            raise TypeError(f"expected one value per row, not the shape {source.shape}")
    if source.dtype.kind in ("fiub" if is_numeric else "fiu"):
        if library == "pandas":
            return np.asarray(source.to_numpy(dtype=np.float64, na_value=np.nan))
        return np.asarray(np.ma.filled(source.astype(np.float64, copy=False), np.nan))
    if library == "pandas":
        codes, values = source.factorize()
        return [label(value, is_numeric) for value in values.tolist()], codes.astype(np.uint32)
    known: dict[str, int] = {}
    labels = (label(value, is_numeric) for value in source.tolist())
    codes = np.fromiter((known.setdefault(each, len(known)) for each in labels), np.uint32)
    return list(known), codes


def _read_polars(series: Any, is_numeric: bool) -> Column:
    import polars as pl

    if series.dtype.is_numeric() or (is_numeric and series.dtype == pl.Boolean):
        return np.asarray(series.cast(pl.Float64).to_numpy())
    if series.dtype == pl.Boolean:
        return ["False", "True"], series.cast(pl.UInt32).fill_null(NO_LABEL).to_numpy()
    if series.dtype.is_nested():
        raise TypeError(f"each argument must be a string or a number, not {series.dtype}")
    text = series.cast(pl.String)
    labels = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(labels)).to_physical().cast(pl.UInt32).fill_null(NO_LABEL)
    return labels.to_list(), codes.to_numpy()


def label(value: object, is_numeric: bool = False) -> str:
    """The text that a CSV file would hold."""
    if value is None or type(value).__name__ in {"NAType", "NaTType"}:
        return ""
    if isinstance(value, complex) or not (isinstance(value, SCALARS) or _library(value)):
        raise TypeError(f"each argument must be a string or a number, not {type(value).__name__}")
    if is_numeric and isinstance(value, bool | np.bool_):
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)
