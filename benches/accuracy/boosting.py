#!/usr/bin/env python3
"""Trains each data set with default options and compares it with tuned monotone LightGBM.

Run it from the project's root. The loss is worked out here, from the scores that the CLI prints.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

CLI = "target/release/monolattice"
SHARED = Path("../shared")


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass(frozen=True)
class Result:
    loss: float
    accuracy: float | None
    cpu_seconds: float


def child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def scores(model: Path, rows: Path) -> list[float]:
    return [
        float(row["score"]) for row in csv.DictReader(run(CLI, "score", model, rows).splitlines())
    ]


def train_and_test(folder: Path, model: Path, *extra: object) -> Result:
    """Test log-loss or RMSE of a model trained on one thread."""
    task = json.loads((folder / "task.json").read_text(encoding="utf-8"))
    options = ["--target", task["target"], "--threads", "1"]
    if task["positive"]:
        options += ["--positive", task["positive"]]
    for kind in ("increasing", "decreasing", "categorical"):
        if task[kind]:
            options += [f"--{kind}", ",".join(task[kind])]
    start = child_cpu_seconds()
    run(CLI, "train", folder / "train.csv", *options, *extra, "-o", model)
    seconds = child_cpu_seconds() - start
    with open(folder / "test.csv", encoding="utf-8", newline="") as rows:
        labels = [row[task["target"]] for row in csv.DictReader(rows)]
    pairs = list(zip(scores(model, folder / "test.csv"), labels, strict=True))
    if task["task"] == "regression":
        return Result(
            math.sqrt(fmean((score - float(label)) ** 2 for score, label in pairs)), None, seconds
        )
    likelihoods = [score if label == task["positive"] else 1 - score for score, label in pairs]
    loss = -fmean(math.log(max(p, 1e-6)) for p in likelihoods)
    return Result(loss, fmean(p > 0.5 for p in likelihoods), seconds)


def peer_rows(results: Path, peer: str) -> list[dict[str, Any]]:
    rows = [json.loads(line) for line in results.read_text(encoding="utf-8").splitlines()]
    return [
        {**row, "loss": row.get("log_loss") or row["rmse"]} for row in rows if row["peer"] == peer
    ]


def against_tuned_trees(
    data: Path, results: Path, names: list[str], work: Path
) -> tuple[list[float], float]:
    """Prints a table; returns each set's loss ratio, and the ratio of total training time."""
    ratios, ours, theirs = [], 0.0, 0.0
    for peer in peer_rows(results, "lightgbm_tuned"):
        if names and peer["set"] not in names:
            continue
        model = work / "model.mlat"
        result = train_and_test(data / peer["set"], model)
        ratios.append(result.loss / peer["loss"])
        ours, theirs = ours + result.cpu_seconds, theirs + peer["train_cpu_s"]
        print(
            f"{peer['set']:12} loss {result.loss:10.5g} / {peer['loss']:<10.5g} = {ratios[-1]:.3f}   "
            f"CPU s {result.cpu_seconds:5.1f} / {peer['train_cpu_s']:<5.1f} {model.stat().st_size:7} bytes"
        )
    print(
        f"loss ratio {geometric_mean(ratios):.3f} (worst {max(ratios):.3f}), time ratio {ours / theirs:.2f}"
    )
    return ratios, ours / theirs


def against_packed_trees(work: Path) -> list[float]:
    """Loss ratios when the stripped model gets half the bytes of the packed trees."""
    ratios = []
    for peer in peer_rows(SHARED / "peers/small_trees.jsonl", "lightgbm_packed"):
        if peer["budget_kib"] not in (4, 8, 16):
            continue
        budget, model, stripped = (
            peer["budget_kib"] * 512,
            work / "model.mlat",
            work / "stripped.mlat",
        )
        result = train_and_test(SHARED / "data" / peer["set"], model, "--max-bytes", budget)
        run(CLI, "export", model, "--to", "stripped", "-o", stripped)
        if stripped.stat().st_size > budget:
            raise SystemExit(
                f"{peer['set']}: {stripped.stat().st_size} bytes exceed the budget of {budget}"
            )
        ratios.append(result.loss / peer["loss"])
        print(
            f"{peer['set']:12} {budget:5} bytes: loss {result.loss:10.5g} / {peer['loss']:<10.5g} = {ratios[-1]:.3f}"
        )
    print(f"loss ratio at half the bytes {geometric_mean(ratios):.3f} (worst {max(ratios):.3f})")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="default: all")
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument(
        "--peers",
        type=Path,
        default=SHARED / "peers/trees.jsonl",
        help="output of peers/trees.py; make a fresh one before you compare times",
    )
    parser.add_argument(
        "--small", action="store_true", help="compare under byte budgets with packed trees"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if options.small:
            against_packed_trees(Path(work))
        else:
            against_tuned_trees(options.data, options.peers, options.sets, Path(work))


if __name__ == "__main__":
    main()
