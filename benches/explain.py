"""Times `explain` and `report` against LightGBM's `pred_contrib`, in CPU seconds on one thread.

    python benches/explain.py FOLDER [OPTIONS FOR TRAIN...]

FOLDER holds train.csv, test.csv and a task.json that names the target and the constraints. Our
times are of the whole command, with reading and writing; LightGBM's is of the call alone.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import pandas
from command import cli, cpu_seconds
from data_sets import DataSet

RUNS = 3


def least_seconds(*arguments: object) -> float:
    return min(cpu_seconds(cli, *arguments) for _ in range(RUNS))


def time_lightgbm(data: DataSet) -> float:
    """Monotone LightGBM with its defaults, stopped early on a fifth of the training rows."""
    train, test = map(pandas.read_csv, (data.train_rows, data.test_rows))
    rows = pandas.concat([train.sample(frac=1, random_state=0), test])
    rows = rows.astype(dict.fromkeys(data.categorical, "category"))
    target = rows.pop(data.target)
    if data.is_binary:
        target = target.astype(str) == data.positive
    settings = {
        "objective": "binary" if data.is_binary else "regression",
        "monotone_constraints": [data.direction(name) for name in rows],
        "verbosity": -1,
    }
    fit, held_out = (
        lightgbm.Dataset(rows.iloc[part], target.iloc[part])
        for part in (slice(len(train) * 4 // 5), slice(len(train) * 4 // 5, len(train)))
    )
    stop = lightgbm.early_stopping(50, verbose=False)
    booster = lightgbm.train(
        settings | {"num_threads": 1}, fit, 5000, valid_sets=[held_out], callbacks=[stop]
    )
    start = time.process_time()
    booster.predict(rows.iloc[len(train) :], pred_contrib=True, num_threads=1)
    return time.process_time() - start


def main() -> None:
    data = DataSet.read(Path(sys.argv[1]))
    os.environ["RAYON_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        model = data.train(Path(scratch, "model.mlat"), *sys.argv[2:])
        explain = least_seconds("explain", model, data.test_rows, "--background", data.train_rows)
        report = least_seconds("report", model, data.test_rows, "-o", Path(scratch, "report.html"))
    peer = time_lightgbm(data)
    print(f"explain {explain:.3f}\nreport {report:.3f}\npred_contrib {peer:.3f}")


if __name__ == "__main__":
    main()
