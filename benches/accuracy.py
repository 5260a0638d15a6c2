#!/usr/bin/env python3
"""Trains each data set with default options, and compares it with tuned monotone LightGBM."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from command import cli, cpu_seconds
from data_sets import RACED, TASKS, DataSet
from peers import boosted, packed
from peers.encoded import Encoded

BYTE_BUDGETS = (2048, 4096, 8192)


def against_tuned_trees(sets: list[DataSet], model: Path) -> None:
    ratios, our_total, their_total = [], 0.0, 0.0
    for data in sets:
        encoded = Encoded.read(data)
        start = time.process_time()
        booster = boosted.tune(encoded)
        their_seconds = time.process_time() - start
        scores = np.asarray(booster.predict(encoded.test.x, num_threads=1))
        theirs = encoded.loss(encoded.test, scores)
        our_seconds = cpu_seconds(data.train, model, "--threads", 1)
        ours = data.test_loss(model)
        ratios.append(ours / theirs)
        our_total, their_total = our_total + our_seconds, their_total + their_seconds
        print(
            f"{data.folder.name:12} loss {ours:10.5g} / {theirs:<10.5g} = {ratios[-1]:.3f}   "
            f"CPU s {our_seconds:5.1f} / {their_seconds:<5.1f} {model.stat().st_size:7} bytes",
            flush=True,
        )
    print(
        f"loss ratio {geometric_mean(ratios):.3f} (worst {max(ratios):.3f}), "
        f"time ratio {our_total / their_total:.2f}"
    )


def against_packed_trees(sets: list[DataSet], model: Path) -> None:
    """The stripped model gets half the bytes of the packed trees."""
    ratios, stripped = [], model.with_name("stripped.mlat")
    for data in sets:
        search = packed.Search(Encoded.read(data))
        for budget in BYTE_BUDGETS:
            theirs = search.best_within(2 * budget, model.parent).test_loss
            ours = data.test_loss(data.train(model, "--max-bytes", budget))
            cli("export", model, "--to", "stripped", "-o", stripped)
            if (size := stripped.stat().st_size) > budget:
                raise SystemExit(f"{data.folder}: {size} bytes exceed the budget of {budget}")
            ratios.append(ours / theirs)
            print(
                f"{data.folder.name:12} {budget:5} bytes: "
                f"loss {ours:10.5g} / {theirs:<10.5g} = {ratios[-1]:.3f}",
                flush=True,
            )
    print(f"loss ratio at half the bytes {geometric_mean(ratios):.3f} (worst {max(ratios):.3f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of docs/datasets.md")
    parser.add_argument("sets", nargs="*", help=f"default: all, or with --small {', '.join(RACED)}")
    parser.add_argument(
        "--small", action="store_true", help="compare under byte budgets with packed trees"
    )
    options = parser.parse_args()
    compare, names = (
        (against_packed_trees, RACED) if options.small else (against_tuned_trees, list(TASKS))
    )
    sets = [DataSet.read(options.data / name) for name in options.sets or names]
    with tempfile.TemporaryDirectory() as work:
        compare(sets, Path(work, "model.mlat"))


if __name__ == "__main__":
    main()
