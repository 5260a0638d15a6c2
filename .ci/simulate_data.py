"""Writes made-up data sets that have the columns and tasks of adult and ccpp, and none of their rows.

    python3 .ci/simulate_data.py DATA

The checks can then run unchanged on either these folders or the real ones.
"""

from __future__ import annotations

import csv
import json
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path

TASKS = Path(__file__).resolve().parents[1] / "benches/tasks.json"
SCHOOLING = ["Primary", "Secondary", "HS-grad", "College", "Bachelors", "Masters", "Doctorate"]
LABEL_COUNTS = {
    "workclass": 8,
    "marital-status": 7,
    "occupation": 14,
    "relationship": 6,
    "race": 5,
    "sex": 2,
    "native-country": 40,
}
Row = dict[str, object]


def person(rng: random.Random) -> Row:
    """Has skewed numbers, rare categories, empty cells, a peak and two interactions."""
    age, hours = round(rng.triangular(17, 90, 28)), round(rng.triangular(1, 99, 40))
    school = int(rng.triangular(0, len(SCHOOLING), 2.5))
    years = 2 * school + rng.randint(1, 3)
    gain = round(rng.lognormvariate(8.5, 1)) if rng.random() < 0.08 else 0
    loss = round(rng.uniform(200, 4000)) if rng.random() < 0.05 else 0
    codes = {name: int(count * rng.random() ** 2) for name, count in LABEL_COUNTS.items()}
    is_married = codes["marital-status"] == 0
    odds = -6 - ((age - 50) / 16) ** 2 + 0.3 * years + 2 * math.tanh(hours / 40)
    odds += 5 * math.tanh(gain / 10_000) + loss * years / 15_000 + is_married * (1 + hours / 30)
    odds += 0.7 * math.sin(3 * codes["occupation"]) + 0.3 * math.cos(2 * codes["workclass"])
    row: Row = {name: f"{name}-{code}" for name, code in codes.items()}
    if rng.random() < 0.05:
        row |= {"workclass": "", "occupation": ""}
    return row | {
        "age": age,
        "fnlwgt": round(rng.lognormvariate(12, 0.6)),
        "education": SCHOOLING[school],
        "education-num": years,
        "capital-gain": gain,
        "capital-loss": loss,
        "hours-per-week": hours,
        "income": ">50K" if rng.random() < 1 / (1 + math.exp(-odds)) else "<=50K",
    }


def plant_hour(rng: random.Random) -> Row:
    heat, pressure, humidity = rng.uniform(2, 37), rng.gauss(1013, 6), rng.uniform(25, 100)
    vacuum = 30 + 1.2 * heat + rng.gauss(0, 6)
    power = 500 - 1.4 * heat - 0.3 * vacuum + 0.2 * (pressure - 1013) - heat * humidity / 150
    values = {"AT": heat, "V": vacuum, "AP": pressure, "RH": humidity, "PE": rng.gauss(power, 4)}
    return {name: round(value, 2) for name, value in values.items()}


def write(folder: Path, make_row: Callable[[random.Random], Row], train: int, test: int) -> None:
    task = json.loads(TASKS.read_text(encoding="utf-8"))[folder.name]
    columns, rng = task.pop("columns"), random.Random(1)
    folder.mkdir(parents=True, exist_ok=True)
    origin = {"source": "simulated by .ci/simulate_data.py", "credit": None, "licence": None}
    (folder / "task.json").write_text(json.dumps(task | origin))
    for name, count in ("train.csv", train), ("test.csv", test):
        with (folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            writer.writeheader()
            writer.writerows(make_row(rng) for _ in range(count))


if __name__ == "__main__":
    write(Path(sys.argv[1], "adult"), person, 32_000, 16_000)
    write(Path(sys.argv[1], "ccpp"), plant_hour, 8000, 2000)
