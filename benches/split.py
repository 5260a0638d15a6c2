#!/usr/bin/env python3
"""Makes the folder of a public data set from its prepared rows. See docs/datasets.md."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from data_sets import TASKS


def read(path: Path, columns: list[str]) -> Any:
    """The task's columns in its order, with each cell as it is spelled."""
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    if absent := [column for column in columns if column not in rows]:
        raise SystemExit(f"{path} lacks the columns {', '.join(absent)}")
    return rows[columns]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds a folder for each set")
    parser.add_argument("name", choices=TASKS)
    parser.add_argument("rows", type=Path, help="a CSV file with a header, in the source's order")
    parser.add_argument("--test", type=Path, help="the test rows, if the source has its own split")
    options = parser.parse_args()
    task = dict(TASKS[options.name])
    columns = task.pop("columns")
    rows = read(options.rows, columns)
    if options.test:
        train, test = rows, read(options.test, columns)
    else:
        rows = rows.iloc[np.random.RandomState(0).permutation(len(rows))]
        cut = round(0.8 * len(rows))
        train, test = rows[:cut], rows[cut:]
    folder = options.data / options.name
    folder.mkdir(parents=True, exist_ok=True)
    train.to_csv(folder / "train.csv", index=False, lineterminator="\n")
    test.to_csv(folder / "test.csv", index=False, lineterminator="\n")
    text = json.dumps(task, indent=2, ensure_ascii=False)
    (folder / "task.json").write_text(f"{text}\n", encoding="utf-8")
    print(f"{folder}: {len(train):,} training rows and {len(test):,} test rows")


if __name__ == "__main__":
    main()
