#!/usr/bin/env python3
"""Measures the time and peak memory of training on simulated tables of 20 columns (Linux)."""

from __future__ import annotations

import argparse
import hashlib
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from command import MONOLATTICE

FEATURES = 19
NOISE = 0.5
ROWS_PER_BLOCK = 250_000
DIGITS = 5


def simulate(path: Path, rows: int) -> None:
    """Writes features in [0, 1) and a target in [0, 100), each with a fixed number of digits."""
    random = np.random.default_rng(0)
    with path.open("wb") as table:
        table.write((",".join([f"x{index}" for index in range(FEATURES)] + ["y"]) + "\n").encode())
        for start in range(0, rows, ROWS_PER_BLOCK):
            x = random.random((FEATURES, min(ROWS_PER_BLOCK, rows - start)))
            y = 4 * x[0] * x[1] + 2 * np.sin(6 * x[2] * x[3]) + 3 * np.maximum(x[4], x[5] * x[6])
            y += np.cos(5 * x[7:13]).sum(axis=0) + 20 + NOISE * random.standard_normal(y.size)
            whole = (np.vstack([x, y / 100]).T * 10**DIGITS).astype(np.int32)
            text = np.full((*whole.shape, DIGITS + 2), ord(","), dtype=np.uint8)
            for place in range(DIGITS):
                text[:, :, DIGITS - place] = ord("0") + whole // 10**place % 10
            text[:, :, 0] = ord(".")
            text[:, -1, :3] = np.roll(text[:, -1, :3], -1, axis=1)
            text[:, -1, -1] = ord("\n")
            table.write(text.tobytes())


def measure(table: Path, rows: int, threads: int) -> float:
    """Prints the figures of one run, and returns its seconds."""
    model = table.with_suffix(".mlat")
    flags = ["--target", "y", "--increasing", "x0,x1,x4", "--threads", str(threads), "--json"]
    start = time.perf_counter()
    with subprocess.Popen(
        [MONOLATTICE, "train", table, *flags, "-o", model], stdout=subprocess.PIPE
    ) as child:
        assert child.stdout
        summary = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    seconds = time.perf_counter() - start
    digest = hashlib.sha256(model.read_bytes()).hexdigest()[:8]
    memory = usage.ru_maxrss * 1024 / (rows * (FEATURES + 1) * 4)
    print(
        f"{rows:>10,} rows, {threads} threads: {seconds:5.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:5.1f} CPU s, peak memory {memory:.2f} x the table, "
        f"rmse {summary['validation']['rmse']:.4f} (noise {NOISE}), "
        f"{summary['stripped_bytes']} bytes, file {digest}"
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3, help="the thread counts take turns")
    options = parser.parse_args()
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as work:
            table = Path(work) / "table.csv"
            # In a process of its own, because a child's peak memory starts at its parent's.
            writer = multiprocessing.Process(target=simulate, args=(table, rows))
            writer.start()
            writer.join()
            turns = [
                [measure(table, rows, threads) for threads in options.threads]
                for _ in range(options.repeats)
            ]
            best = np.min(turns, axis=0)
            print(f"best: {best.round(1)} s, speed-ups {(best[0] / best).round(2)}")


if __name__ == "__main__":
    main()
