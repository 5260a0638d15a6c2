#!/usr/bin/env python3
"""Races default-trained models against compiled LightGBM and against trees packed in 8 KiB.

All are called from C on the test rows. Our times include the link function; the trees' do not.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from command import ROOT, encode
from data_sets import RACED, DataSet
from peers import compiled, packed
from peers.encoded import Encoded
from peers.timer import Timer, best_times


def race(data: DataSet, folder: Path) -> list[float]:
    """Our gains on the compiled and on the packed trees, for one row and in a batch."""
    encoded = Encoded.read(data)
    model = data.train(folder / "model.mlat")
    rows = np.array(encode(model, data.test_rows, len(encoded.test.y)))
    library = f'-DMODEL="{model}"', "-I", ROOT / "include", ROOT / "target/release/libmonolattice.a"
    search = packed.Search(encoded)
    trees = search.best_within(8192, folder).source
    ours, small, *variants = best_times(
        [
            Timer.build(folder / "library", rows, "float", *library),
            Timer.build(folder / "packed", search.rows.test.x, "float", "-DPACKED", trees),
            *compiled.timers(encoded, folder),
        ]
    )
    fastest = np.min(variants, axis=0)
    cells = (f"{one:10.1f} /{many:7.1f}" for one, many in (ours, fastest, small))
    print(f"{data.folder.name:12}{''.join(cells)}", flush=True)
    return [*(fastest / ours), *(small / ours)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of docs/datasets.md")
    parser.add_argument("sets", nargs="*", default=RACED)
    options = parser.parse_args()
    print(f"{'ns per row':12}{'monolattice':>19}{'compiled':>19}{'packed':>19}   (one row / batch)")
    gains = []
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            gains.append(race(DataSet.read(options.data / name), Path(folder)))
    means = map(geometric_mean, zip(*gains, strict=True))
    print("against compiled {:.1f}x / {:.1f}x, packed {:.1f}x / {:.1f}x".format(*means))


if __name__ == "__main__":
    main()
