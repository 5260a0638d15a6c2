"""Prints flash, stack and instructions per row on each chip, and fails if one is past its budget.

    python3 ffi_tests/firmware/budgets.py [DATA/adult]

Alone, it measures the library's builds, and random models of fixed shapes. With a data set, it
measures the model that default options train on it. Every score is also compared with the host's.
"""

from __future__ import annotations

import json
import os
import random
import re
import subprocess
import sys
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "benches"))
sys.path.append(str(Path(__file__).resolve().parents[2] / "benches/compiled"))
from boards import (
    BOARDS,
    M0,
    M4F,
    OUTPUT,
    RV32,
    Board,
    Cost,
    flash_and_ram,
    library,
    link_alone,
    measure_export,
    measure_library,
    measure_source,
    symbols,
)
from command import ROOT, cli, encode, host_scores, import_json, inputs_of
from data_sets import DataSet
from shapes import SHAPES, Shape, random_model, rising_table
from specialise import specialise

ROWS = 32
FUNCTIONS = re.findall(
    r"^\w.*\b(mlat_\w+)\(", (ROOT / "include/monolattice.h").read_text(), re.MULTILINE
)
SCORERS = {"float-input": "mlat_model_score", "integer-input": "mlat_model_score_int"}
FLOAT_BUILD = "precision-16,multilinear,float-input,links"
INTEGER_BUILD = "precision-16,multilinear,integer-input,links"
OTHER_BUILD = "precision-32,simplex,integer-input,output-calibrator"
ONE_OUTPUT = f"{FLOAT_BUILD},{OTHER_BUILD}"

SMALL_BUDGETS = {
    M4F: {
        FLOAT_BUILD: 4608,
        INTEGER_BUILD: 4608,
        OTHER_BUILD: 4608,
        ONE_OUTPUT: 8192,
        "full": 9728,
    },
    M0: {INTEGER_BUILD: 5632, ONE_OUTPUT: 12288, "full": 13824},
    RV32: {ONE_OUTPUT: 14336, "full": 15872},
}
FAST_BUDGETS = {
    M4F: {FLOAT_BUILD: 7680, INTEGER_BUILD: 7680, "full": 12288},
    M0: {INTEGER_BUILD: 8704, "full": 17408},
    RV32: {"full": 19456},
}
SMALL = "full,small"
# For a typical model and for loading: of the default build, and then of the small one.
STACK_BUDGETS = {M4F: (960, 768), M0: (1024, 896), RV32: (896, 768)}
LOAD_STACK_BUDGETS = (768, 512)
INSTRUCTION_BUDGETS = {
    "map": {M4F: 340, M0: 2100, RV32: 1600},
    "map-integer": {M4F: 270, M0: 700, RV32: 480},
    "sensor": {M4F: 3400, M0: 11500, RV32: 8000},
    "sensor-integer": {M4F: 3200, M0: 7600, RV32: 5300},
    "tabular": {M4F: 8600, M0: 30000, RV32: 21000},
    "tabular-integer": {M4F: 8400, M0: 22300, RV32: 15500},
    "tabular-simplex": {M4F: 8000, M0: 25000, RV32: 17000},
}

# Between them, they reach every kernel of the scalar driver, with odd and even numbers of terms.
OTHER_SHAPES = {
    "multi-cell": SHAPES["multi-cell"],
    "7x6": Shape(9, 7, (2,) * 6, 12, False, "multilinear"),
    "5x2": Shape(4, 5, (2, 2), 40, False, "multilinear"),
    "3x5-cells": Shape(6, 3, (3, 2, 4, 2, 3), 5, True, "multilinear"),
    "3x3-simplex": Shape(5, 3, (2,) * 3, 3, False, "simplex"),
    "4x6-simplex": Shape(8, 4, (2,) * 6, 8, True, "simplex"),
}

failures: list[str] = []


@dataclass(frozen=True)
class Case:
    """A model file, and a CSV file of rows for it."""

    model: Path
    rows: Path
    outputs: int = 1

    def measure(self, board: Board, features: str = "full", offset: int = 1) -> Cost:
        rows, archive = encode(self.model, self.rows, ROWS), library(board, features)
        cost = measure_library(board, archive, self.model, rows, offset, self.outputs)
        require(
            cost.scores == host_scores(self.model, self.rows)[: ROWS * self.outputs],
            f"{self.model.stem} has the host's bits",
        )
        return cost

    def convert(self, name: str, *options: object) -> Case:
        cli("export", self.model, "--to", "mlat", *options, "-o", OUTPUT / f"{name}.mlat")
        return Case(OUTPUT / f"{name}.mlat", self.rows)


def require(holds: bool, claim: str) -> None:
    if not holds:
        failures.append(claim)


def within(budget: int, figure: int, what: str) -> str:
    require(figure <= budget, f"{what}: {figure} is within {budget}")
    return f"{figure} of {budget}"


def random_case(name: str, spec: dict[str, Any], precision: int = 16) -> Case:
    """Its inputs are multiples of 1/1024 that reach a little beyond the knots."""
    rng, names = random.Random(1), [feature["name"] for feature in inputs_of(spec)["features"]]
    lines = [names, *([str(rng.randint(-2252, 2252) / 1024) for _ in names] for _ in range(ROWS))]
    (OUTPUT / f"{name}.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    model = import_json(spec, OUTPUT / f"{name}.mlat", precision)
    return Case(model, OUTPUT / f"{name}.csv", len(spec.get("outputs", [spec])))


def alike(spec: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """Models that differ from this one only in their vertices."""
    rng = random.Random(2)

    def redrawn(lattice: dict[str, Any]) -> dict[str, Any]:
        return lattice | {"values": rising_table(tuple(lattice["sizes"]), rng)}

    return [spec | {"lattices": list(map(redrawn, spec["lattices"]))} for _ in range(count)]


def joint(kind: str, specs: list[dict[str, Any]]) -> dict[str, Any]:
    link = {} if kind == "targets" else {"output": {"link": "logistic"}}
    bodies = [{key: spec[key] for key in spec.keys() - {"format", "version"}} for spec in specs]
    outputs = [{"name": f"y{index}", "model": body | link} for index, body in enumerate(bodies)]
    return {"format": "monolattice-model", "version": 2, "kind": kind, "outputs": outputs}


def for_integers(spec: dict[str, Any]) -> dict[str, Any]:
    return spec | {
        "input": "integer",
        "features": [feature | {"scale": 1024} for feature in spec["features"]],
    }


def with_curve(spec: dict[str, Any], link: str) -> dict[str, Any]:
    return spec | {
        "output": {"link": link, "calibrator": {"inputs": [-1, -0.5, 1], "outputs": [-2, 0, 1]}}
    }


def flash(board: Board, features: str, outputs: int = 1) -> int:
    """The loader, the checksum and the scorer."""
    scorers = [
        function if outputs == 1 else function.replace("score", "score_outputs")
        for feature, function in SCORERS.items()
        if feature in features or "full" in features
    ]
    size, ram = flash_and_ram(
        board, link_alone(board, library(board, features), ["mlat_model_load", *scorers])
    )
    require(ram == 0, f"{board.name} takes no static RAM")
    return size


def check_links() -> None:
    for board in BOARDS:
        small = {f"{features},small": budget for features, budget in SMALL_BUDGETS[board].items()}
        for features, budget in (FAST_BUDGETS[board] | small).items():
            size = within(budget, flash(board, features), f"flash of {features} on {board.name}")
            print(
                f"{board.name:12}{features.replace(ONE_OUTPUT, 'all but outputs'):62}flash {size}"
            )
            linked = symbols(board, link_alone(board, library(board, features), FUNCTIONS))
            panics = [name for name in linked if re.search("panic|unwind|_fail|fmt", name)]
            require(
                set(FUNCTIONS) <= set(linked) and not panics,
                f"{board.name} reaches no panic: {panics}",
            )
    integer = [function for function in FUNCTIONS if function.endswith("_int")]
    for board in M0, RV32:
        require(links_floats(board, ["mlat_model_score"]), "float routines can be recognised")
        require(
            not links_floats(
                board, ["mlat_model_load", "mlat_model_output", "mlat_slope_times", *integer]
            ),
            f"integer scoring links no float routine on {board.name}",
        )


def links_floats(board: Board, functions: list[str]) -> bool:
    linked = symbols(board, link_alone(board, library(board), functions))
    return any(
        re.search(r"::float::|^__aeabi_([fd]|\w+2[fd])|^__\w+[sd]f", name) for name in linked
    )


def check_costs(cases: dict[str, Case]) -> None:
    for board in BOARDS:
        for name, case in cases.items():
            costs, what = (
                (case.measure(board), case.measure(board, SMALL)),
                f"{name} on {board.name}",
            )
            if name in INSTRUCTION_BUDGETS:
                within(INSTRUCTION_BUDGETS[name][board], costs[0].instructions, what)
            for cost, typical, loading in zip(
                costs, STACK_BUDGETS[board], LOAD_STACK_BUDGETS, strict=True
            ):
                if name in ("trained", "tabular"):
                    within(typical, cost.stack, f"stack of {what}")
                within(loading, cost.load_stack, f"stack of loading {what}")
            fast, small = (f"{cost.instructions} ({cost.stack})" for cost in costs)
            print(f"{board.name:12}{name:18}instructions (stack) {fast:16} small {small}")


def report_slopes(case: Case) -> None:
    for board in M4F, M0:
        rows = encode(case.model, case.rows, ROWS)
        cost = measure_library(board, library(board), case.model, rows, slopes=True)
        print(f"{board.name:12}{case.model.stem:18}slopes: {cost.instructions} ({cost.stack})")


def check_inspect(case: Case) -> None:
    """With just the features that `inspect` lists, the model scores within what it states."""
    stated = json.loads(cli("inspect", case.model, "--json"))
    features, footprint = ",".join(stated["build_features"]), stated["footprint"]
    cost = case.measure(M4F, features)
    code = flash(M4F, features, case.outputs)
    code_text = within(footprint["code"], code, f"inspect's flash for {case.model.stem}")
    stack_text = within(
        footprint["stack"],
        max(cost.stack, cost.load_stack),
        f"inspect's stack for {case.model.stem}",
    )
    print(
        f"{M4F.name:12}{case.model.stem:18}as inspect lists: flash {code_text}, stack {stack_text}"
    )


def check_refusal(spec: dict[str, Any], precision: int, features: str, words: str) -> None:
    try:
        random_case("refused", spec, precision).measure(M4F, features)
        require(False, f"a model is refused for {words}")
    except subprocess.SubprocessError as error:
        require(words in str(error).splitlines()[-1], f"a model is refused for {words}: {error}")


def check_refusals(small: dict[str, Any], wide: dict[str, Any]) -> None:
    simplex = small | {"interpolation": "simplex"}
    for spec, precision, build, feature in (
        (small, 32, FLOAT_BUILD, "precision-32"),
        (simplex, 16, FLOAT_BUILD, "simplex"),
        (for_integers(small), 16, FLOAT_BUILD, "integer-input"),
        (with_curve(small, "identity"), 16, FLOAT_BUILD, "output-calibrator"),
        (for_integers(simplex), 16, OTHER_BUILD, "precision-16"),
        (for_integers(small), 32, OTHER_BUILD, "multilinear"),
        (simplex, 32, OTHER_BUILD, "float-input"),
        (with_curve(for_integers(simplex), "logistic"), 32, OTHER_BUILD, "links"),
        (joint("targets", alike(small, 2)), 16, FLOAT_BUILD, "outputs"),
        (joint("classes", alike(small, 2)), 16, FLOAT_BUILD.replace("links", "outputs"), "links"),
    ):
        check_refusal(spec, precision, build, f"needs the build feature {feature}")
    check_refusal(wide, 16, "full", "more axes in one lattice")


def largest_model() -> dict[str, Any]:
    """As many features, calibrators and axes as a firmware build takes."""
    rng, ranks = random.Random(1), [12] + [4] * 509
    calibrators = [
        {"feature": index % 512, "inputs": [-2, 2], "outputs": [rng.random(), 1], "missing": 0}
        for index in range(sum(ranks))
    ]
    unused = iter(range(len(calibrators)))
    lattices = [
        {
            "calibrators": list(islice(unused, rank)),
            "sizes": [2] * rank,
            "values": [rng.random() for _ in range(2**rank)],
        }
        for rank in ranks
    ]
    features = [{"name": f"x{index}"} for index in range(512)]
    heading = {"format": "monolattice-model", "version": 1}
    return heading | {"features": features, "calibrators": calibrators, "lattices": lattices}


def check_largest(case: Case) -> None:
    """The largest model loads on a 2 KiB stack, in a debug build too."""
    rows, expected = encode(case.model, case.rows, 2), host_scores(case.model, case.rows)[:2]
    for profile in "dev", "firmware":
        cost = measure_library(M4F, library(M4F, "full", profile), case.model, rows)
        stack = within(2048, cost.load_stack, f"stack of loading in the {profile} profile")
        require(cost.scores == expected, f"the {profile} profile has the host's bits")
        print(f"{M4F.name:12}largest, {profile:9}stack of loading {stack}")


def race_floats(name: str, source: str, floats: Case, integers: Case) -> None:
    """Integer scoring against float C that was generated for the model, on a chip with no FPU."""
    (OUTPUT / "baseline.c").write_text(source.replace("UNROLL", "1"))
    rows, flags = (
        encode(floats.model, floats.rows, ROWS),
        ("-O3", "-ffast-math", "-fno-finite-math-only"),
    )
    baseline = measure_source(
        M0, OUTPUT / "baseline.c", "baseline_score", rows, *flags
    ).instructions
    exported = measure_export(M0, integers.model, integers.rows, ROWS, "-O2")
    ours = integers.measure(M0).instructions
    within(baseline // 10, exported, f"the integer C export of {name}")
    print(
        f"{M0.name:12}{name:18}float C {baseline}; "
        f"integer library {ours} ({baseline / ours:.1f}x fewer), "
        f"C export {exported} ({baseline / exported:.1f}x fewer)"
    )


def check_trained(data: DataSet) -> None:
    floats = Case(data.train(OUTPUT / "trained.mlat"), data.test_rows)
    cases = {"trained": floats, "trained-integer": floats.convert("trained-integer", "--integer")}
    check_costs(cases)
    for case in cases.values():
        check_inspect(case)


def check_shapes() -> None:
    specs = {name: random_model(SHAPES[name], 1) for name in ("map", "sensor", "tabular")}
    specs |= {f"{name}-integer": for_integers(specs[name]) for name in list(specs)}
    specs["tabular-simplex"] = specs["tabular"] | {"interpolation": "simplex"}
    cases = {name: random_case(name, spec) for name, spec in specs.items()}
    for name, shape in OTHER_SHAPES.items():
        cases[name] = random_case(name, random_model(shape, 1))
    cases["everything"] = random_case("everything", with_curve(specs["sensor"], "exponential"), 32)
    for name in "sensor", "sensor-integer":
        classes = name.replace("sensor", "4-classes")
        cases[classes] = random_case(classes, joint("classes", alike(specs[name], 4)))
    unlike = [with_curve(specs["sensor"], "exponential"), random_model(SHAPES["sensor"], 2)]
    cases["2-targets"] = random_case("2-targets", joint("targets", unlike), 32)
    simplex = joint("classes", alike(specs["tabular-simplex"], 3))
    cases["3-classes-simplex"] = random_case("3-classes-simplex", simplex, 32)

    check_costs(cases)
    for name in "map-integer", "sensor-integer":
        report_slopes(cases[name])
    for name in "sensor", "tabular":
        race_floats(name, specialise(specs[name]), cases[name], cases[f"{name}-integer"])
        cases[f"{name}-integer"].measure(M0, INTEGER_BUILD)
    for board in M0, M4F:
        for offset in range(8):
            cases["sensor"].measure(board, offset=offset)
    for name in (
        "everything",
        "tabular-simplex",
        "4-classes",
        "4-classes-integer",
        "2-targets",
        "3-classes-simplex",
    ):
        check_inspect(cases[name])
    check_refusals(specs["map"], random_model(Shape(13, 1, (2,) * 13, 2, True, "simplex"), 1))
    check_largest(random_case("largest", largest_model()))

    large = random_model(Shape(20, 100, (2,) * 6, 16, True, "multilinear"), 1)
    os.environ |= {"FLASH": "64K", "RAM": "8K"}
    check_inspect(random_case("100x6", with_curve(large, "logistic"), 32))


def main() -> None:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    if len(sys.argv) > 1:
        check_trained(DataSet.read(Path(sys.argv[1])))
    else:
        check_links()
        check_shapes()
    if failures:
        sys.exit("\n".join(f"Not true: {claim}" for claim in failures))


if __name__ == "__main__":
    main()
