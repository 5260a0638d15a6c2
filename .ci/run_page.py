"""Runs the fenced blocks of one page of the manual, in order, in a scratch folder.

    python3 .ci/run_page.py PAGE

`monolattice` must be on the path, and the release build in target/.
"""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

NOT_RUN = {
    r"sudo apt-get |rustup target add ": ".ci/install does it",
    r"cargo test --workspace|examples/quickstart|cbindgen |\S+ \S+/budgets\.py": "CI runs it anyway",
    r"cargo build --release$": "the release build is there already",
    r"cargo build .*avx2-only": "it is for a measurement, and .ci/lint checks that build",
    r"cargo build .*windows": ".ci/package does it, unoptimised",
    r"(\S+ )?cargo (bench|test --release|fuzz|install cargo-fuzz)|pip install (numpy|-r benches/)|(\S+ )?\S*(benches/|race_trees)": (
        "it is for a measurement, which takes minutes or needs real data"
    ),
}
IN_THE_CHECKOUT = r"cargo |pip |examples/"

# The files that pages take for granted.
SETUP = """
ln -s "$ROOT"/{cmake,examples,include,target} .
echo "include(\\"$ROOT/install.cmake\\")" >install.cmake
mkdir -p Arduino/libraries
awk '{ print (NR == 1 ? "id" : NR) "," $0 }' examples/pumps/pumps.csv | tee new.csv >rows.csv
cp examples/pumps/pumps.csv examples/tables/ignition.csv .
monolattice train pumps.csv --target failed --structure additive --reference -o pumps.mlat
"""

# The names that fragments take for granted. Each fragment is the last block of `main`.
C_PROGRAM = """
#include <stdio.h>
#include <monolattice.h>
%(includes)s
void act_on(float risk) { printf("%%g\\n", risk); }
int main(void) {
    static uint8_t bytes[1 << 20];
    const size_t len = fread(bytes, 1, sizeof bytes, fopen("pumps.mlat", "rb")), row_len = 6;
    const float row[] = {1, 9000, 70, 81.5f, 4.2f, 2.9f};
    mlat_model model;
    if (mlat_model_load(&model, bytes, len) != MLAT_OK) return 1;
    { %(body)s }
}
"""
CPP_PROGRAM = """
#include <cstdio>
#include <fstream>
#include <iterator>
#include <vector>
#include <monolattice.hpp>
%(includes)s
int report(const char *message) { return std::puts(message), 1; }
void use(float risk) { std::printf("%%g\\n", risk); }
int main() {
    std::ifstream file("pumps.mlat", std::ios::binary);
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    const std::vector<float> row{1, 9000, 70, 81.5f, 4.2f, 2.9f};
    { %(body)s }
}
"""
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(app C)
add_executable(app "$ENV{ROOT}/examples/score_csv.c")
"""


def shell_line(line: str) -> str:
    command = line.strip()
    for pattern, reason in NOT_RUN.items():
        if re.match(pattern, command):
            scripts = re.findall(r"\S+\.(?:py|txt)\b", command)
            exists = [f'test -e "$ROOT/{script}"' for script in scripts]
            return "\n".join(
                [*exists, f"echo {shlex.quote(f'Not run, as {reason}: {command}')} >&2"]
            )
    return (
        f'(cd "$ROOT" && HOME=$REAL_HOME && {line}\n)'
        if re.match(IN_THE_CHECKOUT, command)
        else line
    )


def write(name: str, text: str) -> str:
    return f"printf %s {shlex.quote(text)} >{name}\n"


def compiled(template: str, compiler: str, source: str, code: str) -> str:
    includes = re.compile(r"^#include.*$", re.MULTILINE)
    parts = {"includes": "\n".join(includes.findall(code)), "body": includes.sub("", code)}
    exported = "pumps.c" if '"pumps.h"' in code else ""
    return write(source, template % parts) + (
        f"{compiler} -Wall -Werror -Wno-unused -Iinclude {source} {exported} "
        "target/release/libmonolattice.a -lm -lpthread -o fragment\n./fragment"
    )


def script(language: str, code: str) -> str:
    """The shell commands that try one block."""
    match language:
        case "sh":
            return "\n".join(map(shell_line, code.replace("\\\n", "").splitlines()))
        case "c":
            return compiled(C_PROGRAM, "cc", "fragment.c", code)
        case "cpp":
            return compiled(CPP_PROGRAM, "c++ -std=c++17", "fragment.cpp", code)
        case "python":
            return write("fragment.py", code) + "python fragment.py"
        case "json":
            return (
                write("fragment.json", code) + "monolattice import fragment.json -o fragment.mlat"
            )
        case "toml":
            train = "monolattice train pumps.csv --target failed --config fragment.toml"
            return write("fragment.toml", code) + f"{train} -o fragment.mlat"
        case "cmake":
            return write("CMakeLists.txt", CMAKE_PROJECT + code) + (
                'mkdir third_party\nln -s "$ROOT" third_party/monolattice\ncmake -B build'
            )
        # `py` marks what needs TensorFlow, which `.ci/python tfl` tests.
        case "text" | "hex" | "py":
            return ""
        case _:
            sys.exit(f"There is no way to run a block of `{language}`")


def main() -> None:
    page = Path(sys.argv[1])
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    # A page's Python is one program, as later blocks use the names of earlier ones.
    if program := "\n".join(code for language, code in blocks if language == "python"):
        blocks = [*(block for block in blocks if block[0] != "python"), ("python", program)]
    steps = [step for block in blocks if (step := script(*block))]
    if not steps:
        return
    print(f"== {page}: {len(steps)} blocks", flush=True)
    # Pages install into the home folder, so that is the scratch folder too.
    environment = f"""
export ROOT={shlex.quote(str(ROOT))} REAL_HOME=$HOME
export CARGO_HOME=${{CARGO_HOME:-$HOME/.cargo}} RUSTUP_HOME=${{RUSTUP_HOME:-$HOME/.rustup}} HOME=$PWD
trap 'echo "Failed: $BASH_COMMAND" >&2' ERR
"""
    with tempfile.TemporaryDirectory() as folder:
        command = ["bash", "-Eeuo", "pipefail", "-c", "\n".join([environment, SETUP, *steps])]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False)
    sys.exit(done.returncode)


if __name__ == "__main__":
    main()
