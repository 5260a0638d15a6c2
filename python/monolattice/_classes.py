"""A classifier's classes: their labels, their order, their weights and their outputs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cells, _native
from ._cells import as_list, label
from ._frame import TRUTHS


def index(classes: NDArray[Any], name: str) -> int:
    """Which class has this label. False and true are also 0 and 1."""
    if not isinstance(classes[0], str) and classes.dtype.kind not in "Mm":
        wanted = TRUTHS.get(name.lower(), name)
        name, classes = str(wanted), classes * 1
    return _native.find_name(list(map(label, as_list(classes))), name, "class")


def check_labels(labels: list[str]) -> None:
    """Refuses classes that a model file could not tell apart."""
    if "" in labels:
        raise ValueError("y has an empty label, which a model takes for a missing one")
    for place, text in enumerate(labels[: _native.MOST_OUTPUTS]):
        twin = None
        with suppress(ValueError):
            twin = labels[_native.find_name(labels[:place], text, "class")]
        if twin is not None:
            raise ValueError(
                f"y has the classes {twin!r} and {text!r}, which a model takes for one label; "
                "rename one of them"
            )


def order(ordered: Any, target: Any, classes: NDArray[Any]) -> list[Any] | None:
    """The classes from the lowest, if the parameter `ordered` or the target's type orders them."""
    if not (ordered is None or isinstance(ordered, _cells.BOOLEANS)):
        if isinstance(ordered, str) or not hasattr(ordered, "__len__"):
            raise ValueError(f"`ordered` must be a boolean or a list of classes, not {ordered!r}")
        return list(ordered)
    present = as_list(classes)
    if not (ordered is None or ordered):
        return None
    if (declared := _cells.declared_order(target)) is not None:
        return [each for each in declared if each in present]
    return present if ordered else None


def with_outputs(classes: NDArray[Any], names: Sequence[str]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The classes, with any that only the model has, and the output of each."""
    outputs = [_native.find_name(names, label(each), "class") for each in as_list(classes)]
    absent = [place for place in range(len(names)) if place not in outputs]
    more = np.array([names[place] for place in absent], object)
    if not isinstance(classes[0], str):
        more = more.astype(float).astype(classes.dtype)
    united = np.append(classes, more.astype(str) if classes.dtype.kind == "U" else more)
    ranking = np.argsort(united)
    return united[ranking], np.take(outputs + absent, ranking)


def weights(class_weight: Any, y: NDArray[Any], row_weights: NDArray[Any]) -> dict[Any, float]:
    """The factor of each class in `y`."""
    classes, codes = np.unique(y, return_inverse=True)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, row_weights)
        factors = np.divide(totals.mean(), totals, out=np.ones(len(totals)), where=totals > 0)
        return dict(zip(classes.tolist(), factors.tolist(), strict=True))
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"`class_weight` must be 'balanced' or a dictionary, not {class_weight!r}")
    # A fold of the rows may lack a class, but a stray key beside an unnamed class is a mistake.
    strays = [key for key in class_weight if key not in classes.tolist()]
    if strays and any(each not in class_weight for each in classes.tolist()):
        raise ValueError(f"`class_weight` names {strays[0]!r}, which is not a class of y")
    if not all(0 <= factor < np.inf for factor in class_weight.values()):
        raise ValueError("each `class_weight` must be finite, and not negative")
    return dict(class_weight)
