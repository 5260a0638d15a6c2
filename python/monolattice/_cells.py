"""Reads one column of NumPy, pandas, Polars or Arrow, without importing any but its own."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from functools import cache
from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.uint32]

NO_LABEL = np.iinfo(np.uint32).max
SCALARS = (str, bytes, Number, np.generic, date, time, timedelta)
BOOLEANS = (bool, np.bool_)
REALS = (*BOOLEANS, int, float, np.integer, np.floating)

# From here on, whole numbers such as IDs merge in a `float64`.
EXACT_INTEGERS = 2**53


class Coded(NamedTuple):
    """Values of any type, and each row's index into them. Any other index is missing."""

    values: Sequence[Any]
    codes: Codes

    def take(self, table: NDArray[Any], missing: object) -> NDArray[Any]:
        """For each row, the entry of `table` that stands for its value."""
        extended = np.append(table, np.array(missing, table.dtype))
        return np.asarray(extended[np.minimum(self.codes, np.uint32(len(table)))])

    def numbers(self) -> Numbers | None:
        """The rows as numbers, if all are; booleans are 1 and 0."""
        if not all(_is_float(value) or is_missing(value) for value in self.values):
            return None
        numbers = [np.nan if is_missing(value) else value for value in self.values]
        return self.take(np.array(numbers, np.float64), np.nan)


def library(value: Any) -> str:
    """The package of a value's type or of a base of it, if that is a library of frames."""
    return _library_of(value.__class__)


@cache
def _library_of(kind: type) -> str:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next((name for name in ("pandas", "polars", "pyarrow") if name in packages), "")


def read(source: Any) -> Numbers | Coded:
    source = _unwrapped(source)
    readers = {"pandas": _read_pandas, "polars": _read_polars, "pyarrow": _read_arrow}
    return readers.get(library(source), _read_numpy)(source)


def distinct(source: Any, rows: NDArray[np.bool_]) -> set[Any]:
    """The values that these rows hold."""
    cells = read(source)
    if not isinstance(cells, Coded):
        return set(np.unique(cells[rows]).tolist())
    return {cells.values[code] for code in np.unique(cells.codes[rows]) if code != NO_LABEL}


def is_categorical(source: Any) -> bool:
    """Whether the column's type says that it holds categories."""
    source = _unwrapped(source)
    kind = source.type if library(source) == "pyarrow" else getattr(source, "dtype", None)
    return type(kind).__name__ in {"CategoricalDtype", "Categorical", "Enum", "DictionaryType"}


def declared_order(source: Any) -> list[Any] | None:
    """The categories of an ordered type, from the lowest."""
    source = _unwrapped(source)
    if not is_categorical(source):
        return None
    if library(source) == "pyarrow":
        first, *rest = (chunk.dictionary for chunk in getattr(source, "chunks", [source]))
        return first.to_pylist() if source.type.ordered and all(map(first.equals, rest)) else None
    is_ordered = getattr(source.dtype, "ordered", type(source.dtype).__name__ == "Enum")
    return source.dtype.categories.to_list() if is_ordered else None


def unmasked(array: NDArray[Any]) -> NDArray[Any]:
    """A plain array, with NaN in place of what is masked."""
    if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        kind = np.float64 if _fits_floats(array) else object
        array = np.ma.filled(_with_python_times(array).astype(kind), np.nan)
    return np.asarray(array)


def as_floats(array: NDArray[Any]) -> NDArray[np.floating[Any]] | None:
    """A plain array of numbers as native floats, unless that would change one."""
    if array.dtype == np.float32:
        return array
    return array.astype(np.float64, copy=False) if _fits_floats(array) else None


def as_list(array: NDArray[Any]) -> list[Any]:
    """The values from which a plain array's labels are made."""
    values: list[Any] = _with_python_times(array).tolist()
    return values


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in {"NAType", "NaTType", "MaskedConstant"}


def label(value: object) -> str:
    """The text that a CSV file would hold."""
    if type(value) is str:
        return value
    if is_missing(value):
        return ""
    if isinstance(value, float | np.floating):
        return _shortest(float(value))
    if isinstance(value, complex) or not (isinstance(value, SCALARS) or library(value) == "pandas"):
        raise TypeError(f"each argument must be a string or a number, not {type(value).__name__}")
    return value.decode() if isinstance(value, bytes) else str(value)


def _shortest(number: float) -> str:
    """The label that the library gives to a number, which may have been a `float32`."""
    with np.errstate(over="ignore"):
        is_short = not number.is_integer() and float(np.float32(number)) == number
    return np.format_float_positional(np.float32(number) if is_short else number + 0.0, trim="-")


def _is_float(value: Any) -> bool:
    if isinstance(value, int | np.integer):
        return -EXACT_INTEGERS < int(value) < EXACT_INTEGERS
    return isinstance(value, REALS)


def _fits_floats(array: NDArray[Any]) -> bool:
    if array.dtype.kind in "iu" and array.itemsize == 8:
        return _are_exact(np.asarray(array))
    return array.dtype.kind in "fiub"


def _are_exact(integers: NDArray[Any]) -> bool:
    low, high = (bound.reduce(integers, axis=None, initial=0) for bound in (np.fmin, np.fmax))
    return float(low) > -EXACT_INTEGERS and float(high) < EXACT_INTEGERS


def _unwrapped(source: Any) -> Any:
    """The Arrow array inside a pandas column, or else the column."""
    if type(getattr(source, "dtype", None)).__name__ != "ArrowDtype":
        return source
    return getattr(source, "array", source).__arrow_array__()


def _with_python_times(array: NDArray[Any]) -> NDArray[Any]:
    """In a finer unit, NumPy would list dates and durations as integers."""
    kind = array.dtype.kind
    return array.astype(f"{kind}8[us]") if kind in "Mm" else array


def _listed(values: list[Any]) -> Coded:
    return Coded(values, np.arange(len(values), dtype=np.uint32))


def _read_numpy(source: Any) -> Numbers | Coded:
    array = unmasked(np.asanyarray(source, None if hasattr(source, "dtype") else object))
    if array.ndim != 1:
        raise TypeError(f"expected one value per row, not the shape {array.shape}")
    if array.dtype.kind == "b":
        return Coded([False, True], array.astype(np.uint32))
    if _fits_floats(array):
        return array.astype(np.float64, copy=False)
    return _listed(as_list(array))


def _read_pandas(series: Any) -> Numbers | Coded:
    if series.ndim != 1:
        raise TypeError(f"expected one value per row, not the shape {series.shape}")
    if series.dtype.kind in "fiu":
        numbers = np.asarray(series.to_numpy(dtype=np.float64, na_value=np.nan))
        if series.dtype.kind == "f" or _are_exact(numbers):
            return numbers
    codes, values = series.factorize()
    return Coded(values.tolist(), codes.astype(np.uint32))


def _read_polars(series: Any) -> Numbers | Coded:
    import polars as pl

    if series.dtype.is_numeric():
        numbers = np.asarray(series.cast(pl.Float64).to_numpy())
        if not series.dtype.is_integer() or _are_exact(numbers):
            return numbers
    if series.dtype == pl.Boolean:
        return Coded([False, True], series.cast(pl.UInt32).fill_null(NO_LABEL).to_numpy())
    if not (series.dtype == pl.String or is_categorical(series)):
        return _listed(series.to_list())
    text = series.cast(pl.String)
    labels = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(labels)).to_physical().cast(pl.UInt32).fill_null(NO_LABEL)
    return Coded(labels.to_list(), codes.to_numpy())


def _read_arrow(array: Any) -> Numbers | Coded:
    import pyarrow as pa

    if not hasattr(array, "type"):
        raise TypeError(f"expected one value per row, not a {type(array).__name__}")
    array = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    if is_categorical(array):
        # Each chunk may have its own dictionary, and nulls within it.
        chunks = [chunk.dictionary_decode() for chunk in array.chunks]
        array = pa.chunked_array(chunks, array.type.value_type)
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        numbers = array.to_numpy().astype(np.float64, copy=False)
        if pa.types.is_floating(array.type) or _are_exact(numbers):
            return np.asarray(numbers)
    if array.type not in (pa.string(), pa.large_string(), pa.bool_()):
        return _listed(array.to_pylist())
    coded = array.dictionary_encode().combine_chunks()
    codes = coded.indices.fill_null(-1).to_numpy().astype(np.uint32)
    return Coded(coded.dictionary.to_pylist(), codes)
