"""Races our models against boosted trees packed in 8 KiB, in instructions per row on a Cortex-M4F.

    python3 ffi_tests/firmware/race_trees.py DATA [train options...]

DATA is the folder of docs/datasets.md. Both sides learn from the same 80% of a set's training rows.
Ours is the quickest model whose loss on the other 20% is no worse, or else the best.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[2] / "benches"))
from boards import M4F, library, measure_export, measure_library, measure_source
from command import cli, encode, host_scores
from data_sets import RACED, DataSet
from peers import packed
from peers.encoded import Encoded, read_cells, shuffled

# The values of --max-instructions, in sixteenths of the trees' count.
SIXTEENTHS = (3, 4, 5, 6, 7, 8, 10, 12, 16)
# The loss on ai4i rests on some fifty failures, and the trees were chosen on those very rows.
ALLOWANCES = {"ai4i": 1.04}
ROWS = 200


def our_models(
    data: DataSet, split: Encoded, limits: list[int], folder: Path, options: list[str]
) -> Iterator[tuple[float, Path]]:
    """Each limit's validation loss and model, on the trees' split."""
    rows, fit, valid = (
        shuffled(read_cells(data.train_rows)),
        folder / "fit.csv",
        folder / "valid.csv",
    )
    rows[: split.cut].to_csv(fit, index=False)
    rows[split.cut :].to_csv(valid, index=False)
    for limit in limits:
        model = folder / f"{limit}.mlat"
        data.train(model, "--max-instructions", limit, *options, rows=fit)
        yield split.loss(split.valid, np.array(host_scores(model, valid))), model


def race(data: DataSet, folder: Path, options: list[str]) -> tuple[float, float]:
    search = packed.Search(Encoded.read(data))
    trees, their_rows = search.best_within(8192, folder), search.rows.valid.x[:ROWS].tolist()
    theirs = measure_source(M4F, trees.source, "score", their_rows, "-Os").instructions
    limits, tried = [theirs * count // 16 for count in SIXTEENTHS], []
    for loss, model in our_models(data, search.rows, limits, folder, options):
        tried.append((loss, model))
        if loss <= trees.valid_loss * ALLOWANCES.get(data.folder.name, 1):
            break
    loss, model = min(tried)
    size = json.loads(cli("inspect", model, "--json"))["stripped_bytes"]
    rows = folder / "valid.csv"
    ours = measure_library(M4F, library(M4F), model, encode(model, rows, ROWS)).instructions
    exported = measure_export(M4F, model, rows, ROWS, "-O2")
    print(
        f"{data.folder.name:12}{trees.valid_loss:11.5g}{loss:11.5g}"
        f"{size:8}{theirs:10}{ours:10}{exported:10}",
        flush=True,
    )
    return ours / theirs, exported / theirs


def main() -> None:
    sets = [DataSet.read(Path(sys.argv[1], name)) for name in RACED]
    print("              tree loss   our loss   bytes     trees   library  C export")
    with tempfile.TemporaryDirectory() as folder:
        ratios = [race(data, Path(folder), sys.argv[2:]) for data in sets]
    ours, exported = map(geometric_mean, zip(*ratios, strict=True))
    print(f"instructions, as a multiple of the trees': library {ours:.2f}, C export {exported:.2f}")


if __name__ == "__main__":
    main()
