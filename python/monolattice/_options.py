"""Spells Python's parameters as the library's options."""

import json
import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from . import _cells, _native
from ._frame import Frame
from .model import Model, to_json

Columns: TypeAlias = Sequence[str | int] | None
Options: TypeAlias = dict[str, Any]

DIRECTIONS = ("increasing", "decreasing")
# The classifier turns these into weights and constraints once it has seen the classes.
OWN_PARAMETERS = ("class_weight", "ordered")


def library_options(parameters: Options, names: list[str]) -> Options:
    """Every option, from an estimator's parameters, or else from its config file."""
    options = dict(parameters)
    for key in (*DIRECTIONS, "categorical", "ignore", "as_is"):
        options[key] = _named(options[key], names, key)
    for name, sign in _directions(options.pop("monotonic_cst"), names).items():
        options["increasing" if sign > 0 else "decreasing"].append(name)
    options["special"] = [
        f"{name}={value}"
        for name, values in (options["special"] or {}).items()
        for value in np.atleast_1d(values)
    ]
    ranges = (options["range"] or {}).items()
    options["range"] = [f"{name}={':'.join(map(str, ends))}" for name, ends in ranges]
    if isinstance(options.get("max_error"), Mapping):
        options["max_error"] = [f"{name}={error}" for name, error in options["max_error"].items()]
    state, jobs = options.pop("random_state"), options.pop("n_jobs")
    is_seed = state is None or isinstance(state, Integral)
    options["seed"] = state if is_seed else check_random_state(state).randint(2**31)
    is_relative = isinstance(jobs, Integral) and int(jobs) < 0
    options["threads"] = max(1, (os.cpu_count() or 1) + 1 + int(jobs)) if is_relative else jobs
    if options.get("positive") is not None:
        options["positive"] = _cells.label(options["positive"])
    if isinstance(options["start"], Model):
        del options["start"]
    config = options.pop("config")
    for key in OWN_PARAMETERS:
        options.pop(key, None)
    given = {key: value for key, value in options.items() if value is not None}
    merged: Options = json.loads(_native.options(to_json(given), config))
    return merged


def named_as(options: Options, key: str) -> list[str]:
    """The columns that are listed under `key`, or have it set among their own settings."""
    return [*options[key], *(name for name, own in options["features"].items() if own[key])]


def add_categorical_types(options: Options, frame: Frame) -> None:
    """Names each column of a categorical type as categorical, so that no rule second-guesses it."""
    named = [*named_as(options, "ignore"), *options["categorical"], options["weight"]]
    settled = set(map(frame.position, filter(None, named)))
    for index, (name, source) in enumerate(zip(frame.names, frame.sources, strict=True)):
        if index not in settled and _cells.is_categorical(source):
            options["categorical"].append(name)


def directions_to_orders(options: Options, frame: Frame, start: Model | None) -> None:
    """Turns the direction of each ordered categorical into an order of the model's categories."""

    def add_order(name: str, direction: str) -> bool:
        if name.lower() not in map(str.lower, frame.names):
            return False
        index = frame.position(name)
        source = frame.sources[index]
        order = _cells.declared_order(source)
        if order is None or index not in frame.labels:
            return False
        if start:
            known = set(frame.labels[index])
            order = [each for each in order if _cells.label(each) in known]
        else:
            present = _cells.distinct(source, _counted_rows(options, frame))
            order = [each for each in order if each in present]
        labels = [text for text in map(_cells.label, order) if text]
        if len(labels) > 1:
            labels = labels if direction == "increasing" else labels[::-1]
            claim = {"kind": "category-order", "feature": frame.names[index], "order": labels}
            options["constraints"].append(claim)
        return True

    for direction in DIRECTIONS:
        options[direction] = [name for name in options[direction] if not add_order(name, direction)]
    for name, own in options["features"].items():
        if (
            own["monotonic"] in DIRECTIONS
            and not own["ignore"]
            and add_order(name, own["monotonic"])
        ):
            own["monotonic"] = "none"


def _counted_rows(options: Options, frame: Frame) -> NDArray[np.bool_]:
    """Training has no category for a label that only rows of weight zero hold."""
    weights = options["weight"] and frame.column(frame.position(options["weight"]))
    return weights > 0 if isinstance(weights, np.ndarray) else np.full(frame.row_count, True)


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
    """Each sign under the name `F`, or `F:A` if it stands among the signs of output A."""
    if not isinstance(signs, Mapping):
        return {} if signs is None else _signs(signs, names)
    aimed = {key: own for key, own in signs.items() if isinstance(own, Mapping) or np.ndim(own)}
    directions = _signs({key: sign for key, sign in signs.items() if key not in aimed}, names)
    for output, own in aimed.items():
        suffix = f":{_cells.label(output)}"
        directions |= {name + suffix: sign for name, sign in _signs(own, names).items()}
    return directions


def _signs(signs: Any, names: list[str]) -> dict[str, int]:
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
