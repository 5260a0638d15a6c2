"""Imports each reference case at both precisions, and compares it with TensorFlow Lattice.

Usage: golden.py MONOLATTICE CASES

Each folder in CASES has model.json, rows.csv and expected.csv. The printed bound is checked against
a plain float64 scorer, since the expected scores carry float32 errors of their own.
"""

import bisect
import csv
import json
import math
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TOLERANCES = {16: 2e-3, 32: 1e-5}


def follow(curve: Json, value: float) -> float:
    knots, outputs = curve["inputs"], curve["outputs"]
    above = bisect.bisect_right(knots, value)
    if above in (0, len(knots)):
        return float(outputs[max(above - 1, 0)])
    share = (value - knots[above - 1]) / (knots[above] - knots[above - 1])
    return float(outputs[above - 1] + share * (outputs[above] - outputs[above - 1]))


def calibrate(calibrator: Json, feature: Json, cell: str) -> float:
    if "categories" in feature:
        outputs: dict[str, float] = dict(
            zip(feature["categories"], calibrator["outputs"], strict=True)
        )
        return outputs.get(cell, float(calibrator["missing"]))
    return (
        follow(calibrator, float(cell))
        if cell and not math.isnan(float(cell))
        else calibrator["missing"]
    )


def interpolate(lattice: Json, calibrated: list[float], rule: str) -> float:
    origin, stride, axes = 0, 1, []
    for calibrator, size in reversed(
        list(zip(lattice["calibrators"], lattice["sizes"], strict=True))
    ):
        position = min(max(calibrated[calibrator], 0), 1) * (size - 1)
        cell = min(int(position), size - 2)
        origin += cell * stride
        axes.append((position - cell, stride))
        stride *= size
    weights = [(origin, 1.0)]
    if rule == "simplex":
        for share, step in sorted(axes, reverse=True):
            vertex, weight = weights.pop()
            weights += [(vertex, weight - share), (vertex + step, share)]
    else:
        for share, step in axes:
            weights = [
                pair
                for at, weight in weights
                for pair in [(at, weight * (1 - share)), (at + step, weight * share)]
            ]
    return float(sum(lattice["values"][vertex] * weight for vertex, weight in weights))


def score(model: Json, row: dict[str, str]) -> float:
    features = [model["features"][each["feature"]] for each in model["calibrators"]]
    calibrated = [
        calibrate(each, feature, row[feature["name"]])
        for each, feature in zip(model["calibrators"], features, strict=True)
    ]
    raw: float = model.get("bias", 0)
    raw += sum(
        each.get("weight", 1) * interpolate(each, calibrated, model["interpolation"])
        for each in model["lattices"]
    )
    raw += sum(term["weight"] * calibrated[term["calibrator"]] for term in model.get("linear", []))
    if curve := model["output"].get("calibrator"):
        raw = follow(curve, raw)
    link = model["output"]["link"]
    return (
        raw
        if link == "identity"
        else math.exp(raw)
        if link == "exponential"
        else 1 / (1 + math.exp(-raw))
    )


def column(text: str) -> list[float]:
    """The float32 values under a header."""
    return [struct.unpack("f", struct.pack("f", float(line)))[0] for line in text.split()[1:]]


def distance(first: list[float], second: list[float]) -> float:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def check(command: str, source: Path, file: Path) -> dict[int, float]:
    """The largest error at each precision, relative to the case's largest score."""

    def run(*arguments: object) -> str:
        return subprocess.run(
            [command, *map(str, arguments)], check=True, capture_output=True, text=True
        ).stdout

    model = json.loads(source.read_text())
    rows = source.with_name("rows.csv")
    exact = [score(model, row) for row in csv.DictReader(rows.read_text().splitlines())]
    expected = column(source.with_name("expected.csv").read_text())
    errors = {}
    for precision, tolerance in TOLERANCES.items():
        report = json.loads(run("import", source, "-o", file, "--precision", precision, "--json"))
        scores = column(run("score", file, rows))
        errors[precision] = distance(scores, expected) / max(map(abs, expected))
        faults = {
            f"the error is {errors[precision]:.2e}": errors[precision] > tolerance,
            "the bound does not hold": distance(scores, exact) > report["bound"]["score"],
            "its dips were not reported": "dips" in source.name and not report["repairs"],
        }
        for fault in filter(faults.get, faults):
            sys.exit(f"{source} at precision {precision}: {fault}")
    return errors


def main(command: str, cases: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        errors = [
            check(command, source, Path(folder, "m.mlat"))
            for source in sorted(Path(cases).glob("*/model*.json"))
        ]
    for precision in TOLERANCES:
        largest = max(each[precision] for each in errors)
        print(f"precision {precision}: {len(errors)} bounds hold; relative error {largest:.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
