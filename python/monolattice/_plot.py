"""Draws a model's curves."""

import json
from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from . import _native

if TYPE_CHECKING:
    from .model import Encoded, Model

COLUMNS = 4
BACKGROUND_ROWS = 200
LABELS = 20


def plot(model: "Model", names: Sequence[str] | None, background: Any) -> Figure:
    document, outputs = json.loads(model._file.outline()), model.output_names
    features = document["features"]
    knots = [_knots(document, index) for index in range(len(features))]
    if names is None:
        chosen = [index for index, points in enumerate(knots) if len(points)]
    else:
        chosen = [_native.find_name(model.feature_names, name, "feature") for name in names]

    if background is None:
        middle = [points[len(points) // 2] if len(points) else np.nan for points in knots]
        first = [0 if "categories" in f else x for f, x in zip(features, middle, strict=True)]
        rows = _encoded(document, np.array([document.get("reference") or first], dtype=float))
    else:
        rows = np.random.default_rng(0).permutation(model.encode(background))[:BACKGROUND_ROWS]

    width = max(1, min(COLUMNS, len(chosen)))
    height = max(1, ceil(len(chosen) / width))
    figure = plt.figure(figsize=(3.2 * width, 2.6 * height), layout="constrained")
    for place, index in enumerate(chosen):
        axes = figure.add_subplot(height, width, place + 1)
        feature, points = features[index], knots[index]
        if "categories" not in feature and len(points):
            points = np.union1d(points, np.linspace(points[0], points[-1], 50))
        values = _encoded(document, np.outer(points, np.ones(len(features))))[:, index]
        swept = np.tile(rows, (len(values), 1))
        swept[:, index] = np.repeat(values, len(rows))
        scores = model.score_encoded(swept)
        means = scores.reshape(len(values), len(rows), *scores.shape[1:]).mean(axis=1)
        if "categories" in feature:
            axes.plot(points, means, "o")
            if len(points) <= LABELS:
                labels = feature["categories"]
                axes.set_xticks(points, labels, rotation=60, ha="right", size=7, parse_math=False)
        else:
            axes.plot(points, means)
        is_kept = feature.get("monotonic") and len(outputs) == 1 and model.output_kind != "classes"
        direction = f" ({feature['monotonic']})" if is_kept else ""
        axes.set_title(feature["name"] + direction, size=10, parse_math=False)
    if len(outputs) > 1 and chosen:
        legend = figure.legend(figure.axes[0].lines, [""] * len(outputs), loc="outside right upper")
        # Given as labels, names would be read as formulas, or hidden for a leading underscore.
        for text, name in zip(legend.get_texts(), outputs, strict=True):
            text.set(text=name, parse_math=False)
    figure.supylabel("score")
    return figure


def _knots(document: dict[str, Any], index: int) -> NDArray[np.float64]:
    """The knots or category indices of a feature; none if no term reads it."""
    mine = [each for each in document["calibrators"] if each["feature"] == index]
    lists = [each.get("inputs") or range(len(each["outputs"])) for each in mine]
    return np.unique(np.array([point for points in lists for point in points], dtype=float))


def _encoded(document: dict[str, Any], rows: NDArray[np.float64]) -> "Encoded":
    if document.get("input") != "integer":
        return rows.astype(np.float32)
    scaled = np.round(rows * [feature.get("scale", 1) for feature in document["features"]])
    limits = np.iinfo(np.int32)
    return np.asarray(np.nan_to_num(scaled.clip(-limits.max, limits.max), nan=limits.min), np.int32)
