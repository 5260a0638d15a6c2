"""Reruns experiments C.1 to C.5 of the paper that docs/paper.md cites.

Prints each result as a Markdown table, and writes that page's plots.
Needs numpy, pandas, scikit-learn and matplotlib, and `cargo build --release`.
"""

import argparse
import ctypes
import io
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss

Floats = NDArray[np.float64]
Scorer = Callable[[pd.DataFrame], Floats]
MONOTONE_IN_ADULT = "capital-gain,hours-per-week,education-num"


@dataclass
class Lab:
    """Trains and scores through the command, and keeps the plots."""

    command: Path
    library: Path
    work: Path
    plots: Path
    models: int = 0

    def run(self, *arguments: object, stdin: str | None = None) -> str:
        line = [str(self.command), *map(str, arguments)]
        done = subprocess.run(line, input=stdin, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return done.stdout

    def train(self, rows: pd.DataFrame, options: str) -> Scorer:
        self.models += 1
        model = self.work / f"{self.models}.mlat"
        self.run(
            "train",
            "-",
            "--target",
            "y",
            "-o",
            model,
            *options.split(),
            stdin=rows.to_csv(index=False),
        )

        def score(test: pd.DataFrame) -> Floats:
            scores = self.run("score", model, "-", stdin=test.to_csv(index=False))
            return np.asarray(pd.read_csv(io.StringIO(scores))["score"])

        return score

    def save(self, name: str) -> None:
        plt.tight_layout()
        plt.savefig(self.plots / f"paper-{name}.png", dpi=80)
        plt.close()


def forest(rows: pd.DataFrame, trees: int, bagging: float, features: int) -> Scorer:
    """The paper's random forest, with one row per leaf and categories as codes."""
    inputs = rows.drop(columns="y")
    labels = {
        str(name): column.unique()
        for name, column in inputs.select_dtypes(exclude="number").items()
    }

    def encode(table: pd.DataFrame) -> pd.DataFrame:
        codes = {key: pd.Index(known).get_indexer(table[key]) for key, known in labels.items()}
        return table[inputs.columns].assign(**codes)

    is_binary = rows["y"].nunique() == 2
    kind = RandomForestClassifier if is_binary else RandomForestRegressor
    model = kind(trees, max_samples=bagging, max_features=features, random_state=0).fit(
        encode(rows), rows["y"]
    )
    return lambda test: (
        model.predict_proba(encode(test))[:, 1] if is_binary else model.predict(encode(test))
    )


def simulate(features: int, count: int, seed: int) -> tuple[pd.DataFrame, Floats]:
    """Uniform features, and a rising signal of unit variance with sparse interactions."""
    rng = np.random.default_rng(seed)
    inputs = rng.random((count, features)).round(4)
    bent = inputs ** rng.uniform(0.4, 2.5, features)
    signal = bent @ rng.uniform(0, 0.3, features)
    for term in range(features):
        read = bent[:, rng.choice(features, 2 + term % 2, replace=False)]
        signal += rng.uniform(0.5, 2) * (read.prod(axis=1) if term % 3 else read.min(axis=1))
    return pd.DataFrame(inputs).add_prefix("x"), (signal - signal.mean()) / signal.std()


def with_noise(features: int, count: int, seed: int, noise: float) -> pd.DataFrame:
    rows, signal = simulate(features, count, seed)
    return rows.assign(
        y=(signal + np.random.default_rng([seed, 1]).normal(0, noise, count)).round(4)
    )


def rmse(scorer: Scorer, test: pd.DataFrame) -> float:
    return float(np.sqrt(np.mean((scorer(test) - test["y"]) ** 2)))


def show(title: str, header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def monotonicity(lab: Lab, adult: Path) -> None:
    def read(name: str) -> pd.DataFrame:
        table = pd.read_csv(adult / name)
        return table.assign(y=(table.pop("income") == ">50K").astype(int))

    train, test = read("train.csv"), read("test.csv")
    single = "--structure single --interpolation simplex --smoothing light --epochs 10"
    scorers = {
        "Random forest": forest(train, 250, 0.2, 5),
        "Free lattice": lab.train(train, single),
        "Monotone lattice": lab.train(train, f"{single} --increasing {MONOTONE_IN_ADULT}"),
        "Crystals": lab.train(
            train, f"--structure crystals --smoothing light --increasing {MONOTONE_IN_ADULT}"
        ),
    }
    sample = test.head(500)
    sweeps = {"age": range(17, 81, 2), "education-num": range(1, 17)}
    _, plots = plt.subplots(1, 2, figsize=(10, 3.6), sharey=True)
    results = []
    for name, scorer in scorers.items():
        scores = scorer(test)
        results.append(
            [
                name,
                f"{np.mean((scores > 0.5) == test['y']):.2%}",
                f"{log_loss(test['y'], scores):.4f}",
            ]
        )
        for plot, (feature, values) in zip(plots, sweeps.items(), strict=True):
            swept = pd.concat([sample.assign(**{feature: value}) for value in values])
            plot.plot(values, scorer(swept).reshape(len(values), -1).mean(axis=1), label=name)
            plot.set_xlabel(feature)
    plots[0].set_ylabel("mean probability")
    plots[1].legend()
    lab.save("dependence")
    show("C.1: Adult's test rows", ["Model", "Accuracy", "Log-loss"], results)


def draws(lab: Lab) -> None:
    rows = with_noise(16, 6500, seed=2, noise=0.1)
    train, test = rows[:1500], rows[1500:]
    counts, results = [1, 10, 100, 1000], []
    plt.figure(figsize=(6, 3.6))
    for lattices in [8, 16, 32]:
        shape = f"--lattices {lattices} --axes 2 --knots 5 --smoothing light --epochs 30"
        crystals = rmse(lab.train(train, f"--structure crystals {shape}"), test)
        drawn = [
            rmse(lab.train(train, f"--structure rtl --draws {count} {shape}"), test)
            for count in counts
        ]
        (line,) = plt.semilogx(counts, drawn, marker="o", label=f"{lattices} lattices")
        plt.axhline(crystals, color=line.get_color(), linestyle="--")
        results.append([lattices, *(f"{error:.3f}" for error in [crystals, *drawn])])
    plt.gca().set(xlabel="random draws (dashed: Crystals)", ylabel="test RMSE")
    plt.legend()
    lab.save("draws")
    show(
        "C.2: test RMSE",
        ["Lattices", "Crystals", *(f"Best of {count}" for count in counts)],
        results,
    )


def large_ensembles(lab: Lab) -> None:
    rows = with_noise(20, 24000, seed=3, noise=0.3)
    features = ",".join(rows.columns[:-1])
    crystals = f"--structure crystals --smoothing light --epochs 20 --increasing {features}"
    labelled = rows.assign(y=(rows["y"] > rows["y"].quantile(0.9)).astype(int))

    def accuracy(scorer: Scorer) -> str:
        scores = scorer(labelled[4000:])
        return f"{np.mean((scores > np.quantile(scores, 0.9)) == labelled['y'][4000:]):.2%}"

    classifiers = [
        lab.train(labelled[:4000], f"{crystals} --lattices 350 --axes 6"),
        forest(labelled[:4000], 350, 0.6, 15),
    ]
    regressors = [
        lab.train(rows[:4000], f"{crystals} --lattices 150 --axes 8"),
        forest(rows[:4000], 250, 0.8, 5),
    ]
    results = [
        ["C.3: accuracy, 350 lattices of 6", *map(accuracy, classifiers)],
        [
            "C.4: RMSE, 150 lattices of 8",
            *(f"{rmse(scorer, rows[4000:]):.3f}" for scorer in regressors),
        ],
    ]
    show("C.3 and C.4", ["", "Crystals", "Random forest"], results)


def nanoseconds_per_row(lab: Lab, lattices: int, axes: int) -> float:
    """The best of five batches through the C API, with a random simplex model of 20 features."""
    rng = np.random.default_rng(axes)
    values = rng.integers(0, 10, 2**axes).tolist()
    model = {
        "format": "monolattice-model",
        "version": 1,
        "interpolation": "simplex",
        "features": [{"name": f"x{index}"} for index in range(20)],
        "calibrators": [
            {"feature": index, "inputs": [0, 1], "outputs": [0, 1], "missing": 0}
            for index in range(20)
        ],
        "lattices": [
            {
                "calibrators": rng.permutation(20)[:axes].tolist(),
                "sizes": [2] * axes,
                "values": values,
            }
            for _ in range(lattices)
        ],
    }
    lab.run(
        "import", "-", "--precision", 16, "-o", lab.work / "timed.mlat", stdin=json.dumps(model)
    )
    file = (lab.work / "timed.mlat").read_bytes()
    library, size = ctypes.CDLL(str(lab.library)), ctypes.c_size_t
    loaded = (ctypes.c_uint64 * 1024)()  # Room for an mlat_model.
    rows, scores = rng.random((4096, 20), dtype=np.float32), np.empty(4096, np.float32)
    statuses, times = [library.mlat_model_load(loaded, file, size(len(file)))], []
    for _ in range(5):
        start = time.thread_time_ns()
        statuses.append(
            library.mlat_model_score_batch(
                loaded, rows.ctypes, size(len(rows)), size(20), scores.ctypes
            )
        )
        times.append(time.thread_time_ns() - start)
    if any(statuses):
        raise SystemExit(f"the C API returned {statuses}")
    return min(times) / len(rows)


def scoring_time(lab: Lab) -> None:
    # Beyond 16 axes, 100 lattices are hundreds of megabytes of JSON.
    axes = {10: [2, 4, 6, 8, 12, 16, 20], 100: [2, 4, 6, 8, 12, 16]}
    results = []
    for lattices, counts in axes.items():
        times = [nanoseconds_per_row(lab, lattices, count) for count in counts]
        results.append(
            [lattices, *(f"{each:.0f}" for each in times), *[""] * (len(axes[10]) - len(times))]
        )
    show("C.5: ns per row", ["Lattices", *(f"{count} axes" for count in axes[10])], results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "adult", type=Path, help="a folder with Adult's train.csv and test.csv, each with a header"
    )
    parser.add_argument(
        "--build",
        type=Path,
        default=Path("target/release"),
        help="the command's and library's folder",
    )
    parser.add_argument(
        "--plots", type=Path, default=Path("docs/images"), help="where the plots go"
    )
    parser.add_argument(
        "--only", choices=["1", "2", "3", "5"], nargs="+", help="experiments to run; 3 includes 4"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        build = arguments.build.resolve()
        lab = Lab(build / "monolattice", build / "libmonolattice.so", Path(work), arguments.plots)
        experiments: dict[str, Callable[[Lab], None]] = {
            "1": lambda lab: monotonicity(lab, arguments.adult),
            "2": draws,
            "3": large_ensembles,
            "5": scoring_time,
        }
        for number in arguments.only or experiments:
            experiments[number](lab)


if __name__ == "__main__":
    main()
