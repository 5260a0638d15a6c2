#!/usr/bin/env python3
"""Trains `crystals` and `rtl` at TensorFlow Lattice's shapes, and compares loss and CPU time."""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

CLI = Path(__file__).resolve().parents[2] / "target/release/monolattice"
STRUCTURES = {"crystals": "crystals", "rtl_layer": "rtl"}
SHAPE_FLAGS = {
    "lattices": "--lattices",
    "rank": "--axes",
    "lattice_size": "--axis-size",
    "knots": "--knots",
}


def run(*arguments: object) -> Any:
    command = [str(part) for part in (CLI, *arguments, "--json")]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def loss(figures: dict[str, Any]) -> float:
    return float(figures.get("log_loss") or figures["rmse"])


def train_and_test(folder: Path, peer: dict[str, Any], model: Path) -> tuple[float, float]:
    """The test loss, and the CPU seconds of training."""
    task = json.loads((folder / "task.json").read_text(encoding="utf-8"))
    flags = ["--target", task["target"], "--threads", 1, "--structure", STRUCTURES[peer["method"]]]
    if task["positive"]:
        flags += ["--positive", task["positive"]]
    for kind in ("increasing", "decreasing", "categorical"):
        if task[kind]:
            flags += [f"--{kind}", ",".join(task[kind])]
    for key, flag in SHAPE_FLAGS.items():
        flags += [flag, peer["settings"][key]]
    start = child_cpu_seconds()
    run("train", folder / "train.csv", *flags, "-o", model)
    seconds = child_cpu_seconds() - start
    return loss(run("evaluate", model, folder / "test.csv")), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder per set, with train.csv, test.csv and task.json"
    )
    parser.add_argument("results", type=Path, help="TensorFlow Lattice's results, as JSON lines")
    options = parser.parse_args()
    peers = [json.loads(line) for line in options.results.read_text(encoding="utf-8").splitlines()]
    for method, structure in STRUCTURES.items():
        ratios, ours, theirs = [], 0.0, 0.0
        for peer in (peer for peer in peers if peer["method"] == method):
            with tempfile.TemporaryDirectory() as work:
                found, seconds = train_and_test(
                    options.data / peer["dataset"], peer, Path(work) / "model.mlat"
                )
            ratios.append(found / loss(peer))
            ours, theirs = ours + seconds, theirs + peer["cpu_s"]
            times = f"CPU s {seconds:5.2f} / {peer['cpu_s']}"
            print(f"{peer['dataset']:12} loss ratio {ratios[-1]:.3f}   {times}")
        ratio, speed = geometric_mean(ratios), theirs / ours
        print(f"{structure}: loss ratio {ratio:.3f}, {speed:.0f} times as fast")


if __name__ == "__main__":
    main()
