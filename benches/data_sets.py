"""A data set: a folder with train.csv, test.csv and task.json, as docs/datasets.md describes."""

from __future__ import annotations

import csv
import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from command import cli, host_scores

TASKS: dict[str, dict[str, Any]] = json.loads(
    Path(__file__).with_name("tasks.json").read_text(encoding="utf-8")
)
# The sets on which small and compiled trees are raced.
RACED = ["adult", "california", "ai4i"]
# Log-loss takes no probability as nearer to 0 or 1 than this.
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class DataSet:
    folder: Path
    target: str
    positive: str | None
    increasing: list[str]
    decreasing: list[str]
    categorical: list[str]

    @classmethod
    def read(cls, folder: Path) -> DataSet:
        task = json.loads((folder / "task.json").read_text(encoding="utf-8"))
        keys = "target", "positive", "increasing", "decreasing", "categorical"
        return cls(folder, *(task[key] for key in keys))

    @property
    def train_rows(self) -> Path:
        return self.folder / "train.csv"

    @property
    def test_rows(self) -> Path:
        return self.folder / "test.csv"

    @property
    def is_binary(self) -> bool:
        return self.positive is not None

    def direction(self, column: str) -> int:
        return (column in self.increasing) - (column in self.decreasing)

    def train(self, model: Path, *options: object, rows: Path | None = None) -> Path:
        """Trains with the task's target and directions, on train.csv unless `rows` is given."""
        values = {
            "target": self.target,
            "positive": self.positive,
            "increasing": ",".join(self.increasing),
            "decreasing": ",".join(self.decreasing),
            "categorical": ",".join(self.categorical),
        }
        flags = [f"--{key}={value}" for key, value in values.items() if value]
        cli("train", rows or self.train_rows, *flags, *options, "-o", model)
        return model

    def test_loss(self, model: Path) -> float:
        """Log-loss or RMSE. It is worked out here, so that it does not rest on `evaluate`."""
        with self.test_rows.open(encoding="utf-8", newline="") as file:
            labels = [row[self.target] for row in csv.DictReader(file)]
        pairs = zip(host_scores(model, self.test_rows), labels, strict=True)
        if not self.is_binary:
            return math.sqrt(fmean((score - float(label)) ** 2 for score, label in pairs))
        chances = (score if label == self.positive else 1 - score for score, label in pairs)
        return -fmean(math.log(max(chance, LEAST_PROBABILITY)) for chance in chances)
