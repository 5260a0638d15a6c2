#!/usr/bin/env python3
"""Trains `crystals` and `rtl` at TensorFlow Lattice's shapes, and compares loss and CPU time."""

from __future__ import annotations

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from command import cpu_seconds
from data_sets import DataSet

RECORDS = Path(__file__).parent / "peers/tfl.jsonl"
STRUCTURES = {"crystals": "crystals", "rtl_layer": "rtl"}
SHAPE_FLAGS = {
    "lattices": "--lattices",
    "rank": "--axes",
    "lattice_size": "--axis-size",
    "knots": "--knots",
}
Record = dict[str, Any]


def rerun(data: Path, record: Record) -> Record:
    from peers import tfl  # Only this needs TensorFlow.

    settings = tfl.Settings(record["method"], **record["settings"])
    loss, seconds = tfl.measure(DataSet.read(data / record["set"]), settings)
    return record | {"loss": round(loss, 5), "cpu_s": round(seconds, 1)}


def compare(folder: Path, structure: str, records: list[Record], model: Path) -> None:
    ratios, ours, theirs = [], 0.0, 0.0
    for record in records:
        data = DataSet.read(folder / record["set"])
        shape = [f"{flag}={record['settings'][key]}" for key, flag in SHAPE_FLAGS.items()]
        seconds = cpu_seconds(data.train, model, "--threads", 1, "--structure", structure, *shape)
        ratios.append(data.test_loss(model) / record["loss"])
        ours, theirs = ours + seconds, theirs + record["cpu_s"]
        times = f"CPU s {seconds:5.2f} / {record['cpu_s']}"
        print(f"{record['set']:12} loss ratio {ratios[-1]:.3f}   {times}", flush=True)
    ratio, speed = geometric_mean(ratios), theirs / ours
    print(f"{structure}: loss ratio {ratio:.3f}, {speed:.0f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of docs/datasets.md")
    parser.add_argument("sets", nargs="*", help="default: all")
    parser.add_argument(
        "--rerun",
        action="store_true",
        help=f"train TensorFlow Lattice again first, and rewrite its results in {RECORDS.name}",
    )
    options = parser.parse_args()
    records = [json.loads(line) for line in RECORDS.read_text().splitlines()]
    chosen = [record for record in records if record["set"] in options.sets or not options.sets]
    if options.rerun:
        for record in chosen:
            # Each run has a new process, so that none finds TensorFlow warmed up by another.
            with ProcessPoolExecutor(1) as process:
                record |= process.submit(rerun, options.data, record).result()
        RECORDS.write_text("".join(json.dumps(record) + "\n" for record in records))
    with tempfile.TemporaryDirectory() as work:
        for method, structure in STRUCTURES.items():
            if runs := [record for record in chosen if record["method"] == method]:
                compare(options.data, structure, runs, Path(work, "model.mlat"))


if __name__ == "__main__":
    main()
