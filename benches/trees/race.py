"""Races default-trained models against compiled LightGBM and against trees packed in 8 KiB.

    python benches/trees/race.py SHARED BUILD_DIR

SHARED holds the data sets and the peers' scripts. All are called from C on the test rows. Our times
include the link; the trees' do not. BUILD_DIR keeps the compiled trees for the next run.
"""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from numpy.typing import ArrayLike

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "ffi_tests/firmware"))

from boards import run  # noqa: E402
from models import encode, train  # noqa: E402
from race_trees import grow_packed_trees  # noqa: E402

ROUNDS = 3


def time_from_c(
    shared: Path, folder: Path, rows: ArrayLike, *sources: object
) -> tuple[float, float]:
    """Nanoseconds per row: with a call for each, and in one batch."""
    table = np.asarray(rows, dtype=np.float32)
    table.tofile(folder / "rows")
    defines = ("-DREAL=float", f"-DROWS={table.shape[0]}", f"-DFEATURES={table.shape[1]}")
    adapter = Path(__file__).with_name("library.c")
    flags = ("-O3", "-march=native", "-I", ROOT / "include", *defines)
    run("gcc", *flags, shared / "peers/bench.c", adapter, *sources, "-lm", "-o", folder / "bench")
    times = [
        run(folder / "bench", folder / "rows", folder / "scores").split() for _ in range(ROUNDS)
    ]
    single, batch = np.array(times, dtype=float).min(axis=0)
    return single, batch


def race(shared: Path, name: str, folder: Path) -> list[float]:
    data = shared / "data" / name
    peers = importlib.import_module("compiled_trees")
    compiled = peers.measure(peers.load(data.parent, name), folder)
    fastest = [min(record[key] for record in compiled) for key in ("single_ns", "batch_ns")]
    task, _, source = grow_packed_trees(shared, name, folder)
    packed = time_from_c(shared, folder, task.test.x, source)
    model = train(data, data / "train.csv", folder / f"{name}.mlat")
    rows = encode(model, data / "test.csv", len(task.test.y))
    ours = time_from_c(
        shared, folder, rows, f'-DMODEL="{model}"', ROOT / "target/release/libmonolattice.a"
    )
    print(
        f"{name:12}"
        + "".join(f"{one:10.1f} /{many:7.1f}" for one, many in (ours, fastest, packed)),
        flush=True,
    )
    return [theirs / ours[mode] for peer in (fastest, packed) for mode, theirs in enumerate(peer)]


def main() -> None:
    shared, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    sys.path.append(str(shared / "peers"))
    folder.mkdir(parents=True, exist_ok=True)
    print(f"{'ns per row':12}{'monolattice':>19}{'compiled':>19}{'packed':>19}   (one row / batch)")
    gains = zip(
        *(race(shared, name, folder) for name in ("adult", "california", "ai4i")), strict=True
    )
    print(
        "against compiled {:.1f}x / {:.1f}x, packed {:.1f}x / {:.1f}x".format(
            *map(geometric_mean, gains)
        )
    )


if __name__ == "__main__":
    main()
