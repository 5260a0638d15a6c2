"""Builds the library for microcontrollers, and measures programs on QEMU's boards."""

from __future__ import annotations

import math
import shutil
import struct
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import fmean

sys.path.append(str(Path(__file__).resolve().parents[2] / "benches"))
from command import ROOT, Row, cli, describe, encode, run

OUTPUT = ROOT / "target" / "firmware-checks"


@dataclass(frozen=True)
class Board:
    """A chip, under the name that examples/firmware/board knows it by."""

    name: str
    target: str
    tools: str
    clock_mhz: int


M0 = Board("cortex-m0", "thumbv6m-none-eabi", "arm-none-eabi-", 16)
M4F = Board("cortex-m4f", "thumbv7em-none-eabihf", "arm-none-eabi-", 25)
RV32 = Board("rv32imc", "riscv32imc-unknown-none-elf", "riscv64-unknown-elf-", 0)
BOARDS = (M4F, M0, RV32)


@dataclass(frozen=True)
class Cost:
    """Mean instructions and the deepest stack over some rows, and the scores of one row after another."""

    instructions: int
    stack: int
    load_stack: int
    scores: list[float]


def on(board: Board, action: str, *arguments: object) -> str:
    return run(ROOT / "examples/firmware/board", board.name, action, *arguments)


@cache
def library(board: Board, features: str = "full", profile: str = "firmware") -> Path:
    """The archive as Cargo builds it, with these features."""
    options = "--profile", profile, "--target", board.target, "--features", features
    run("cargo", "build", "-p", "monolattice-capi", "--no-default-features", *options, cwd=ROOT)
    OUTPUT.mkdir(exist_ok=True)
    built = (
        ROOT / "target" / board.target / {"dev": "debug"}.get(profile, profile) / "libmonolattice.a"
    )
    return Path(
        shutil.copy(built, OUTPUT / f"{board.name}-{profile}-{features.replace(',', '+')}.a")
    )


def link_alone(board: Board, archive: Path, functions: Sequence[str]) -> Path:
    """An image of these functions and all that they reach, compiler routines included."""
    image = archive.with_suffix(".elf")
    roots = [f"-Wl,-u,{function}" for function in functions]
    on(
        board,
        "cc",
        "-nostdlib",
        f"-Wl,--gc-sections,-z,noexecstack,-e,{functions[0]}",
        *roots,
        archive,
        "-o",
        image,
    )
    return image


def flash_and_ram(board: Board, image: Path) -> tuple[int, int]:
    text, data, zeroed = map(int, run(f"{board.tools}size", image).splitlines()[1].split()[:3])
    return text + data, data + zeroed


def symbols(board: Board, image: Path) -> list[str]:
    return run(
        f"{board.tools}nm", "--demangle", "--defined-only", "--format=just-symbols", image
    ).splitlines()


def measure_library(
    board: Board,
    archive: Path,
    model: Path,
    rows: Sequence[Row],
    offset: int = 1,
    outputs: int = 1,
    slopes: bool = False,
) -> Cost:
    """Scores a model that lies in flash, `offset` bytes past an aligned address."""
    flash = ",".join(map(str, bytes(offset) + model.read_bytes()))
    case = {"MODEL_BYTES": flash, "MODEL_OFFSET": offset, "OUTPUTS": outputs, "SLOPES": int(slopes)}
    return _measure(board, rows, case, archive)


def measure_source(
    board: Board, source: Path, function: str, rows: Sequence[Row], *flags: str
) -> Cost:
    """Scores with a C function that takes a row and returns its score."""
    compiled = source.with_suffix(".o")
    on(board, "cc", "--specs=picolibc.specs", *flags, "-c", source, "-o", compiled)
    return _measure(board, rows, {"SCORE": function}, compiled)


def measure_export(board: Board, model: Path, rows: Path, count: int, optimisation: str) -> int:
    """The instructions per row of the model's C export."""
    source = model.with_name("exported.c")
    cli("export", model, "--to", "c", "-o", source)
    function = (
        "exported_score_int" if describe(model).get("input") == "integer" else "exported_score"
    )
    return measure_source(
        board, source, function, encode(model, rows, count), optimisation
    ).instructions


def _measure(board: Board, rows: Sequence[Row], case: dict[str, object], scorer: Path) -> Cost:
    is_integer = isinstance(rows[0][0], int)
    layout = "<i" if is_integer else "<f"
    words = [[struct.unpack("<I", struct.pack(layout, value))[0] for value in row] for row in rows]
    case |= {
        "CLOCK_MHZ": board.clock_mhz,
        "INTEGER_ROWS": int(is_integer),
        "ROW_COUNT": len(rows),
        "ROW_LEN": len(rows[0]),
        "ROW_BITS": ",".join("{" + ",".join(map(hex, row)) + "}" for row in words),
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.h").write_text(
            "".join(f"#define {name} {value}\n" for name, value in case.items())
        )
        image = Path(folder, "measure.elf")
        on(board, "link", "-I", folder, Path(__file__).with_name("measure.c"), scorer, "-o", image)
        lines = [line.split() for line in on(board, "run", image).splitlines()]

    def column(name: str, index: int) -> list[int]:
        return [int(line[index]) for line in lines if line[0] == name]

    scores = [struct.unpack(layout, struct.pack("<i", bits))[0] for bits in column("score", 1)]
    if is_integer:
        scores = list(map(math.ldexp, scores, cycle(column("exponent", 1) or [0])))
    return Cost(
        round(fmean(column("row", 1))), max(column("row", 2)), sum(column("load", 2)), scores
    )
