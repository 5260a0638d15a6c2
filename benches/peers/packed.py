"""Monotone LightGBM in a table of four bytes a node, within a budget of Cortex-M4F flash.

A model is a C function, `float score(const float *x)`. Its size is that of the linked image, with
the code and the scaling of the inputs, but with no link function.
"""

from __future__ import annotations

import ctypes
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from command import ROOT, run

from . import boosted
from .encoded import Array, Encoded

MAX_LEAVES = 4400  # In a whole model: a little more than 32 KiB can hold.
LEAST_BYTES_PER_LEAF = 7
Node = dict[str, Any]


def c_float(value: float) -> str:
    return f"{float(np.float32(np.clip(value, -3e38, 3e38))):.9e}f"


def order_categories(data: Encoded) -> Encoded:
    """Numbers categories by their mean target, which suits splits at a threshold."""
    train, test = data.train.x.copy(), data.test.x.copy()
    for column in data.categorical:
        codes = data.fit.x[:, column]
        means = {
            code: data.fit.y[codes == code].mean() for code in np.unique(codes[~np.isnan(codes)])
        }
        places = {code: place for place, code in enumerate(sorted(means, key=means.__getitem__))}
        for x in train, test:
            x[:, column] = [places.get(code, np.nan) for code in x[:, column]]
    return data.with_numbers(train, test)


class Scaling:
    """Fills gaps with the median, and scales to even 16-bit integers, so that splits are whole."""

    def __init__(self, x: Array) -> None:
        self.fill = np.nanmedian(x, axis=0).astype(np.float32)
        self.low = np.nanmin(x, axis=0).astype(np.float32)
        span = np.nanmax(x, axis=0) - self.low
        self.scale = (16383 / np.where(span > 0, span, 1)).astype(np.float32)

    def __call__(self, x: Array) -> Array:
        filled = np.where(np.isnan(x), self.fill, x).astype(np.float32)
        return np.asarray(
            2 * np.clip((filled - self.low) * self.scale, 0, 16383).astype(int), float
        )


def flatten(node: Node) -> list[tuple[int, int, float]]:
    """A tree in pre-order: the feature, the jump to the right child (0 in a leaf), and the value."""
    if "leaf_value" in node:
        return [(0, 0, node["leaf_value"])]
    left, right = flatten(node["left_child"]), flatten(node["right_child"])
    return [(node["split_feature"], len(left) + 1, node["threshold"]), *left, *right]


def c_source(roots: list[Node], scaling: Scaling) -> str:
    trees = [flatten(root) for root in roots]
    leaves = [np.array([value for _, jump, value in tree if not jump]) for tree in trees]
    means = [values.mean() for values in leaves]
    step = max(np.abs(values - values.mean()).max() for values in leaves) / 32767
    nodes = ", ".join(
        f"{{{feature}, {jump}, {int(value) if jump else round((value - mean) / step)}}}"
        for tree, mean in zip(trees, means, strict=True)
        for feature, jump, value in tree
    )
    scales = np.column_stack([scaling.fill, scaling.low, scaling.scale])
    return f"""
        #include <stdint.h>
        struct node {{ uint8_t feature, jump; int16_t value; }};
        static const struct node nodes[] = {{{nodes}}};
        static const float scaling[] = {{{", ".join(map(c_float, scales.ravel()))}}};
        float score(const float *x) {{
            int16_t q[{len(scales)}];
            for (int i = 0; i < {len(scales)}; i++) {{
                const float *s = scaling + 3 * i;
                float v = ((x[i] == x[i] ? x[i] : s[0]) - s[1]) * s[2];
                q[i] = 2 * (int)(v < 0 ? 0 : v > 16383 ? 16383 : v);
            }}
            const struct node *n = nodes;
            int32_t sum = 0;
            for (int tree = 0; tree < {len(trees)}; tree++) {{
                const struct node *at = n;
                while (at->jump) at += q[at->feature] <= at->value ? 1 : at->jump;
                sum += at->value;
                while (n->jump) n += n->jump; /* the next tree follows the rightmost leaf */
                n++;
            }}
            return sum * {c_float(step)} + {c_float(sum(means))};
        }}"""


def flash_bytes(source: Path) -> int:
    image = source.with_suffix(".elf")
    flags = "-Os", "-ffreestanding", "-nostdlib", "-Wl,--gc-sections,--entry=score"
    run(ROOT / "examples/firmware/board", "cortex-m4f", "cc", *flags, source, "-o", image)
    text, data, *_ = run("arm-none-eabi-size", image).splitlines()[1].split()
    return int(text) + int(data)


def raw_scores(source: Path, x: Array) -> Array:
    """What the C gives, when it is compiled for the host."""
    with tempfile.TemporaryDirectory() as folder:
        run("gcc", "-shared", "-fPIC", source, "-o", f"{folder}/trees.so")
        score = ctypes.CDLL(f"{folder}/trees.so").score
    score.argtypes, score.restype = [ctypes.c_void_p], ctypes.c_float
    return np.array([score(row.ctypes.data) for row in np.ascontiguousarray(x, np.float32)])


@dataclass(frozen=True)
class Candidate:
    """The first `trees` of a model's `roots`."""

    roots: list[Node]
    trees: int
    leaves: int
    valid_loss: float


@dataclass(frozen=True)
class Packed:
    source: Path
    valid_loss: float
    test_loss: float


def candidates(data: Encoded) -> Iterator[Candidate]:
    """Every prefix of models with 30 pairs of tree size and learning rate."""
    for size, rate in product((2, 4, 8, 16, 32, 64), (0.1, 0.2, 0.35, 0.6, 1.0)):
        settings = {
            "num_leaves": size,
            "learning_rate": rate,
            "lambda_l2": 1.0,
            "num_iterations": MAX_LEAVES // size,
            "monotone_constraints_method": "intermediate",
        }
        booster = boosted.train(data, settings)
        trees = booster.dump_model()["tree_info"]
        roots = [tree["tree_structure"] for tree in trees]
        raw, leaves = np.zeros(len(data.valid.y)), 0
        for index, tree in enumerate(trees):
            raw += booster.predict(data.valid.x, index, 1, raw_score=True, num_threads=1)
            leaves += tree["num_leaves"]
            yield Candidate(roots, index + 1, leaves, data.loss(data.valid, data.link(raw)))


class Search:
    """Grows the candidates once for all budgets. `rows` holds the features as the C takes them."""

    def __init__(self, data: Encoded) -> None:
        self.rows = rows = order_categories(data)
        self.scaling = Scaling(rows.fit.x)
        scaled = rows.with_numbers(self.scaling(rows.train.x), self.scaling(rows.test.x))
        self.candidates = list(candidates(scaled))

    def best_within(self, budget: int, folder: Path) -> Packed:
        """Takes the best candidate under a limit on leaves, and lowers that until the image fits."""
        source, limit = folder / "trees.c", budget / LEAST_BYTES_PER_LEAF
        while True:
            allowed = (each for each in self.candidates if each.leaves <= limit)
            best = min(allowed, key=lambda each: each.valid_loss)
            source.write_text(c_source(best.roots[: best.trees], self.scaling))
            if (size := flash_bytes(source)) <= budget:
                break
            limit = best.leaves * budget / size
        valid_loss, test_loss = (
            self.rows.loss(part, self.rows.link(raw_scores(source, part.x)))
            for part in (self.rows.valid, self.rows.test)
        )
        if not np.isclose(valid_loss, best.valid_loss, rtol=0.03):
            raise SystemExit(f"packing changed the loss from {best.valid_loss} to {valid_loss}")
        return Packed(source, valid_loss, test_loss)
