"""Monotone LightGBM with its defaults, compiled in six ways by TL2cgen and lleaves."""

from __future__ import annotations

from itertools import product
from pathlib import Path

import lleaves
import numpy as np
import tl2cgen
import treelite

from . import boosted
from .encoded import Array, Encoded
from .timer import Timer


def with_tl2cgen(model: Path, rows: Array, quantize: int) -> Timer:
    """The generated branch hints come from the training counts in the model file."""
    folder = model.with_name(f"tl2cgen-{quantize}")
    trees = treelite.frontend.load_lightgbm_model(model)
    tl2cgen.generate_c_code(trees, folder, {"quantize": quantize})
    flags = "-DTL2CGEN", "-I", folder, "-no-pie"
    return Timer.build(folder, rows, "double", *flags, *folder.glob("*.c"))


def with_lleaves(model: Path, rows: Array, real: str, block: int) -> Timer:
    folder = model.with_name(f"lleaves-{real}-{block}")
    code = folder.with_suffix(".o")
    lleaves.Model(str(model)).compile(
        str(code), raw_score=True, fblocksize=block, fcodemodel="small", use_fp64=real == "double"
    )
    return Timer.build(folder, rows, real, "-no-pie", code)


def timers(data: Encoded, folder: Path) -> list[Timer]:
    """Each build is checked against LightGBM's own raw scores on the test rows."""
    booster, model, rows = boosted.train(data, {}), folder / "lightgbm.txt", data.test.x
    booster.save_model(model)
    # lleaves advises blocks of 34 trees for batches, and a single block for single rows.
    variants = product(("double", "float"), (34, booster.num_trees()))
    built = [with_tl2cgen(model, rows, quantize) for quantize in (0, 1)]
    built += [with_lleaves(model, rows, real, block) for real, block in variants]
    expected = np.asarray(booster.predict(rows, raw_score=True, num_threads=1))
    for timer in built:
        if not np.allclose(timer.scores(), expected, rtol=0, atol=1e-4 * expected.std()):
            raise SystemExit(f"{timer.folder.name} does not give LightGBM's scores")
    return built
