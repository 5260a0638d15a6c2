"""Makes models and rows with the `monolattice` command, which $MONOLATTICE names."""

from __future__ import annotations

import csv
import json
import math
import os
import struct
from itertools import islice
from pathlib import Path
from typing import Any

from boards import ROOT, Board, Row, measure_source, run

MISSING_INT = -(2**31)


def cli(*arguments: object) -> str:
    return run(os.environ.get("MONOLATTICE", ROOT / "target/release/monolattice"), *arguments)


def train(data_set: Path, rows: Path, model: Path, *options: object) -> Path:
    """Trains with the target and constraints in a data set's task.json."""
    task = json.loads((data_set / "task.json").read_text())
    flags = [
        f"--{key}={','.join(task[key])}"
        for key in ("increasing", "decreasing", "categorical")
        if task[key]
    ]
    flags += [f"--{key}={task[key]}" for key in ("target", "positive") if task[key] is not None]
    cli("train", rows, *flags, *options, "-o", model)
    return model


def import_json(spec: dict[str, Any], model: Path, precision: int = 16) -> Path:
    model.with_suffix(".json").write_text(json.dumps(spec))
    cli("import", model.with_suffix(".json"), "--precision", precision, "-o", model)
    return model


def describe(model: Path) -> Any:
    return json.loads(cli("export", model, "--to", "json", "-o", "-"))


def host_scores(model: Path, rows: Path) -> list[float]:
    """Exactly what the host computes: a float model's scores are rounded back to 32 bits."""
    scores = [float(line) for line in cli("score", model, rows).split()[1:]]
    if describe(model).get("input") == "integer":
        return scores
    return [struct.unpack("f", struct.pack("f", score))[0] for score in scores]


def encode(model: Path, rows: Path, count: int) -> list[Row]:
    """The first rows of a CSV file, as a program would hand them to the model."""
    spec = describe(model)

    def real(feature: dict[str, Any], cell: str) -> float:
        if "categories" in feature:
            return (
                float(feature["categories"].index(cell))
                if cell in feature["categories"]
                else math.nan
            )
        return float(cell or "nan") * float(feature.get("scale", 1))

    def whole(value: float) -> int:
        return (
            MISSING_INT
            if math.isnan(value)
            else int(math.copysign(math.floor(abs(value) + 0.5), value))
        )

    with rows.open(newline="") as file:
        lines = islice(csv.DictReader(file), count)
        reals = [
            [real(feature, line[feature["name"]]) for feature in spec["features"]] for line in lines
        ]
    if spec.get("input") == "integer":
        return [[whole(value) for value in row] for row in reals]
    return list(reals)


def measure_export(board: Board, model: Path, rows: Path, count: int, optimisation: str) -> int:
    """The instructions per row of the model's C export."""
    source = model.with_name("exported.c")
    cli("export", model, "--to", "c", "-o", source)
    function = (
        "exported_score_int" if describe(model).get("input") == "integer" else "exported_score"
    )
    return measure_source(
        board, source, function, encode(model, rows, count), optimisation
    ).instructions
