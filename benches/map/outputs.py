"""Instructions per row in the library: three 16 x 12 maps on shared axes, against one such map.

    python3 benches/map/outputs.py

It fails if the three take over 1.5 times as many, or do not give the host's bits.
"""

from __future__ import annotations

import sys
from itertools import product
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "ffi_tests/firmware"))
from boards import M0, M4F, OUTPUT
from budgets import alike, failures, for_integers, joint, random_case, require
from shapes import SHAPES, random_model

MOST = 1.5


def main() -> None:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    floats = random_model(SHAPES["map"], 1)
    print("chip input precision one three ratio")
    for (name, spec), precision in product(
        {"float": floats, "integer": for_integers(floats)}.items(), (16, 32)
    ):
        cases = [
            random_case("one-map", spec, precision),
            random_case("three-maps", joint("targets", alike(spec, 3)), precision),
        ]
        for board in M4F, M0:
            one, three = (case.measure(board).instructions for case in cases)
            print(board.name, name, precision, one, three, f"{three / one:.2f}")
            require(three <= MOST * one, f"three {name} maps on {board.name} are within {MOST}")
    if failures:
        sys.exit("\n".join(f"Not true: {claim}" for claim in failures))


if __name__ == "__main__":
    main()
