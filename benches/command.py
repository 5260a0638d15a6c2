"""Makes models and rows with the `monolattice` command: the release build, or $MONOLATTICE."""

from __future__ import annotations

import csv
import json
import math
import os
import resource
import struct
import subprocess
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MONOLATTICE = os.environ.get("MONOLATTICE", str(ROOT / "target/release/monolattice"))
MISSING_INT = -(2**31)
Row = Sequence[float] | Sequence[int]


def run(*command: object, cwd: Path | None = None) -> str:
    """All that a command prints. It stops the program, showing that, if the command fails."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        raise subprocess.SubprocessError(f"{' '.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout


def cli(*arguments: object) -> str:
    return run(MONOLATTICE, *arguments)


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    """The CPU time of the commands that `work` runs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def import_json(spec: dict[str, Any], model: Path, precision: int = 16) -> Path:
    model.with_suffix(".json").write_text(json.dumps(spec))
    cli("import", model.with_suffix(".json"), "--precision", precision, "-o", model)
    return model


def describe(model: Path) -> Any:
    return json.loads(cli("export", model, "--to", "json", "-o", "-"))


def inputs_of(spec: dict[str, Any]) -> Any:
    """A model of one output that reads the same rows as this one of one output or more."""
    return spec["outputs"][0]["model"] if "outputs" in spec else spec


def host_scores(model: Path, rows: Path) -> list[float]:
    """Exactly what the host computes: a float model's scores are rounded back to 32 bits."""
    lines = cli("score", model, rows).split()[1:]
    scores = [float(cell) for line in lines for cell in line.split(",")]
    if inputs_of(describe(model)).get("input") == "integer":
        return scores
    return [struct.unpack("f", struct.pack("f", score))[0] for score in scores]


def encode(model: Path, rows: Path, count: int) -> list[Row]:
    """The first rows of a CSV file, as a program would hand them to the model."""
    spec = inputs_of(describe(model))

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
