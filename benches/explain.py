"""Times `explain` and `report` against LightGBM's `pred_contrib`, in CPU seconds on one thread.

    python benches/explain.py FOLDER [OPTIONS FOR TRAIN...]

FOLDER holds train.csv, test.csv and a task.json that names the target and the constraints. Our
times are of the whole command, with reading and writing; LightGBM's is of the call alone.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import lightgbm
import pandas

MONOLATTICE = os.environ.get("MONOLATTICE", "target/release/monolattice")
RUNS = 3


def run(*arguments: str | Path) -> float:
    """Runs one command, and returns its CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"RAYON_NUM_THREADS": "1"}
    subprocess.run([MONOLATTICE, *arguments], check=True, capture_output=True, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_lightgbm(folder: Path, task: dict[str, Any]) -> float:
    """Monotone LightGBM with its defaults, stopped early on a fifth of the training rows."""
    train, test = (pandas.read_csv(folder / name) for name in ("train.csv", "test.csv"))
    rows = pandas.concat([train.sample(frac=1, random_state=0), test])
    rows = rows.astype(dict.fromkeys(task["categorical"], "category"))
    target = rows.pop(task["target"])
    if task["task"] == "binary":
        target = target.astype(str) == task["positive"]
    signs = [(name in task["increasing"]) - (name in task["decreasing"]) for name in rows]
    settings = {"objective": task["task"], "monotone_constraints": signs, "verbosity": -1}
    fit, held_out = (
        lightgbm.Dataset(rows.iloc[part], target.iloc[part])
        for part in (slice(len(train) * 4 // 5), slice(len(train) * 4 // 5, len(train)))
    )
    stop = lightgbm.early_stopping(50, verbose=False)
    booster = lightgbm.train(
        settings | {"num_threads": 1}, fit, 5000, valid_sets=[held_out], callbacks=[stop]
    )
    start = time.process_time()
    booster.predict(rows.iloc[len(train) :], pred_contrib=True, num_threads=1)
    return time.process_time() - start


def main() -> None:
    folder, options = Path(sys.argv[1]), sys.argv[2:]
    task = json.loads((folder / "task.json").read_text())
    for key in ("increasing", "decreasing", "categorical"):
        options += [f"--{key}={name}" for name in task[key]]
    train, test = folder / "train.csv", folder / "test.csv"
    with tempfile.TemporaryDirectory() as scratch:
        model, page = Path(scratch, "model.mlat"), Path(scratch, "report.html")
        run("train", train, "--target", task["target"], "-o", model, *options)
        explain = min(run("explain", model, test, "--background", train) for _ in range(RUNS))
        report = min(run("report", model, test, "-o", page) for _ in range(RUNS))
    peer = time_lightgbm(folder, task)
    print(f"explain {explain:.3f}\nreport {report:.3f}\npred_contrib {peer:.3f}")


if __name__ == "__main__":
    main()
