"""Fails on any use of a module that is not in a lower layer of the trainer.

The layers are the `text` picture in the header of lib.rs, or of a mod.rs for its own modules.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "host-trainer/src"
# The crate's root passes these on from its lowest layer.
ALIASES = {"Error": "error", "Result": "error"}
# Only these may round a model without proving its claims. None hands the result to a user.
MAY_SKIP_PROOF = {"file", "cost", "enforce", "seal"}
# A string that is only a path stays, since serde calls what it names.
NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | pub\(in[^)]*\) | '(?:\\.|[^\\'])' | \br(\#*)".*?"\1
    | "((?:crate|super)::[\w:]+)" | "(?:\\.|[^\\"])*\"""",
    re.DOTALL | re.VERBOSE,
)

Module = tuple[str, ...]


def paths(tokens: list[str], start: Module = ()) -> Iterator[Module]:
    """Takes a path off the end of the reversed tokens, and gives each one that its braces hold."""
    token = tokens.pop()
    if token == "{":
        while tokens[-1] != "}":
            yield from paths(tokens, start)
            while tokens[-1] not in ",}":
                tokens.pop()
            if tokens[-1] == ",":
                tokens.pop()
        tokens.pop()
    elif tokens and tokens[-1] == "::":
        tokens.pop()
        yield from paths(tokens, (*start, token))
    else:
        yield (*start, token)


def used(module: Module, code: str) -> Iterator[Module]:
    """What a module's code names, each from the crate's root."""
    tokens = re.findall(r"\w+|::|\S", code)[::-1]
    inline: list[int] = []
    depth = 0
    while tokens:
        if tokens[-1] in ("crate", "super") and tokens[-2:-1] == ["::"]:
            for path in paths(tokens):
                here = (*module, *["inline"] * len(inline))
                ups = path.count("super")
                whole = (*here[: len(here) - ups], *path[ups:]) if ups else path[1:]
                yield (ALIASES.get(whole[0], whole[0]), *whole[1:])
            continue
        if tokens[-1] == "mod" and tokens[-3:-2] == ["{"]:
            inline.append(depth)
        token = tokens.pop()
        depth += (token == "{") - (token == "}")
        if token == "}" and inline[-1:] == [depth]:
            inline.pop()


def faults(sources: dict[Module, str]) -> Iterator[str]:
    heights: dict[Module, dict[str, int]] = {}
    for module, text in sources.items():
        if picture := re.search(r"^//! ```text\n(.*?)^//! ```", text, re.MULTILINE | re.DOTALL):
            lines = [line.split()[1:] for line in picture[1].splitlines()]
            heights[module] = {name: -row for row, line in enumerate(lines) for name in line}
    for module, text in sources.items():
        name, code = "::".join(module), NOT_CODE.sub(r" \2 ", text)
        if module and module[0] not in MAY_SKIP_PROOF and re.search(r"::unproved\b", code):
            yield f"{name} makes a file without `seal`"
        if re.search(r"\b(crate|super) as\b", code):
            yield f"{name} renames a parent module, which hides what it uses"
        for level in (level for level in range(len(module)) if module[:level] in heights):
            parent, own, height = module[:level], module[level], heights[module[:level]]
            if own not in height:
                yield f"{name} is in no layer"
                continue
            for path in used(module, code):
                # The parent, and what it defines itself, stand above all of its modules.
                other = (*path, "self")[level] if path[:level] == parent else own
                if other != own and height.get(other, 1) >= height[own]:
                    yield f"{name} uses {'::'.join(path)}, which is not in a lower layer"


def main() -> None:
    sources: dict[Module, str] = {}
    for file in sorted(SOURCE.rglob("*.rs")):
        parts = file.relative_to(SOURCE).with_suffix("").parts
        if parts[0] != "bin":
            sources[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = file.read_text()
    planted: list[tuple[Module, str]] = [
        (("model", "shape"), "use crate::{Result, file::{self, ModelFile as File}};"),
        (("merge", "fold"), "fn f() { super::super::train::train() }"),
        (("train", "split"), "use super::problem::Problem;"),
        (("train", "engine", "fit"), "use crate::train::Trained;"),
        (("train", "split"), "use crate::train;"),
        (("export", "layout"), 'const A: &str = r"\\"; use super::c::Writer; const B: &str = "";'),
        (("model", "json"), '#[serde(with = "crate::file::bytes")]'),
        (("import",), "fn f() { ModelFile::unproved() }"),
        (("unlisted",), ""),
    ]
    found = list(faults(sources))
    for module, code in planted:
        if not found and not any(faults({**sources, module: code})):
            found.append(f"the check misses `{code}` in {'::'.join(module)}")
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
