"""Builds timer.c around a model, and runs it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from command import run

from .encoded import Array

GCC = ("gcc", "-O3", "-march=native")
ROUNDS = 5
TYPES = {"float": np.float32, "double": np.float64}


@dataclass(frozen=True)
class Timer:
    folder: Path
    real: str

    @classmethod
    def build(cls, folder: Path, rows: Array, real: str, *model: object) -> Timer:
        """`real` is the C type of the rows, and `model` is the model's flags and files."""
        folder.mkdir(exist_ok=True)
        rows.astype(TYPES[real]).tofile(folder / "rows")
        defines = f"-DREAL={real}", f"-DROWS={rows.shape[0]}", f"-DFEATURES={rows.shape[1]}"
        source = Path(__file__).with_suffix(".c")
        run(*GCC, *defines, source, *model, "-lm", "-o", folder / "timer")
        return cls(folder, real)

    def run(self) -> list[float]:
        """Nanoseconds per row: with a call for each, and in one batch."""
        printed = run(*(self.folder / name for name in ("timer", "rows", "scores")))
        return [float(word) for word in printed.split()]

    def scores(self) -> Array:
        """One line of scores for each way of calling."""
        self.run()
        return np.fromfile(self.folder / "scores", TYPES[self.real]).astype(float).reshape(2, -1)


def best_times(timers: list[Timer]) -> Array:
    """The timers take turns, so that a slow spell of the machine does not fall on one alone."""
    return np.asarray(np.min([[each.run() for each in timers] for _ in range(ROUNDS)], axis=0))
