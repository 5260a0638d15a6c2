"""Races our models against boosted trees packed in 8 KiB, in instructions per row on a Cortex-M4F.

    python ffi_tests/firmware/race_trees.py SHARED [train options...]

SHARED holds the data sets and the peers' scripts. Both sides learn from the first 80% of a set's
training rows. Ours is the smallest model whose loss on the other 20% is no worse, or else the best.
"""

from __future__ import annotations

import importlib
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from boards import M4F, library, measure_library, measure_source
from models import cli, encode, host_scores, measure_export, train

BYTE_BUDGETS = (768, 1024, 1536, 2048, 3072, 4096, 6144, 8192)
ROWS = 200


def grow_packed_trees(shared: Path, name: str, folder: Path) -> tuple[Any, float, Path]:
    """The peers' task, and the validation loss and C source of their best 8 KiB trees for it."""
    peers = importlib.import_module("small_trees")
    records = map(json.loads, (shared / "peers/small_trees.jsonl").read_text().splitlines())
    wanted = (name, "lightgbm_packed", 8)
    best = next(
        each["settings"]
        for each in records
        if (each["set"], each["peer"], each["budget_kib"]) == wanted
    )
    task = peers.order_categories(peers.load(shared / "data", name))
    features = peers.Int16Features(task.fit.x)
    scaled = task.with_numeric_features(features(task.train.x), features(task.test.x))
    settings = {key: best[key] for key in ("num_leaves", "learning_rate", "lambda_l2")}
    booster = peers.train_lightgbm(
        scaled,
        settings | {"num_iterations": best["trees"], "monotone_constraints_method": "intermediate"},
    )
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    source = folder / "trees.c"
    source.write_text(peers.packed_source(roots, features))
    return task, task.loss(task.valid, booster.predict(scaled.valid.x)), source


def our_models(data: Path, folder: Path, options: list[str]) -> Iterator[tuple[float, Path]]:
    """Each budget's validation loss and model, the smallest first, on the peers' split."""
    common = importlib.import_module("common")
    task = common.load(data.parent, data.name)
    rows: Any = pd.read_csv(data / "train.csv", dtype=str, keep_default_na=False)
    rows = rows.iloc[np.random.RandomState(common.SEED).permutation(len(rows))]
    rows[: task.cut].to_csv(folder / "fit.csv", index=False)
    rows[task.cut :].to_csv(folder / "valid.csv", index=False)
    for budget in BYTE_BUDGETS:
        model = train(
            data, folder / "fit.csv", folder / f"{budget}.mlat", "--max-bytes", budget, *options
        )
        yield task.loss(task.valid, np.array(host_scores(model, folder / "valid.csv"))), model


def race(shared: Path, name: str, folder: Path, options: list[str]) -> tuple[float, float]:
    task, their_loss, source = grow_packed_trees(shared, name, folder)
    theirs = measure_source(M4F, source, "score", task.valid.x[:ROWS].tolist(), "-Os").instructions
    tried = []
    for loss, model in our_models(shared / "data" / name, folder, options):
        tried.append((loss, model))
        if loss <= their_loss:
            break
    loss, model = min(tried)
    size = json.loads(cli("inspect", model, "--json"))["stripped_bytes"]
    rows = folder / "valid.csv"
    ours = measure_library(M4F, library(M4F), model, encode(model, rows, ROWS)).instructions
    exported = measure_export(M4F, model, rows, ROWS, "-Os")
    print(
        f"{name:12}{their_loss:11.5g}{loss:11.5g}{size:8}{theirs:10}{ours:10}{exported:10}",
        flush=True,
    )
    return ours / theirs, exported / theirs


def main() -> None:
    shared = Path(sys.argv[1]).resolve()
    sys.path.append(str(shared / "peers"))
    print("              tree loss   our loss   bytes     trees   library  C export")
    with tempfile.TemporaryDirectory() as folder:
        ratios = [
            race(shared, name, Path(folder), sys.argv[2:])
            for name in ("adult", "california", "ai4i")
        ]
    ours, exported = map(geometric_mean, zip(*ratios, strict=True))
    print(f"instructions, as a multiple of the trees': library {ours:.2f}, C export {exported:.2f}")


if __name__ == "__main__":
    main()
