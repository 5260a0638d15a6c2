"""Writes pumps.csv: made-up inspections of pumps, and whether each failed in the month after.

python3 examples/pumps/simulate.py > examples/pumps/pumps.csv
"""

import math
import random

ROWS = 2000
KIND_RISK = {"centrifugal": 0.0, "gear": 0.5, "piston": 1.0}


def inspection(rng: random.Random) -> str:
    kind = rng.choice(list(KIND_RISK))
    hours = rng.randrange(4000)
    load = rng.randrange(20, 111)
    temperature = rng.gauss(45 + 0.25 * load, 8)
    vibration = rng.lognormvariate(0.7 + hours / 8000, 0.45)
    oil_pressure = max(0.3, rng.gauss(3.2, 0.8))
    heat, dryness = max(0.0, temperature - 60) / 10, max(0.0, 3 - oil_pressure)
    # Heat and a lack of oil are worse together, and a pump suffers on both sides of its best load.
    risk = 0.7 * heat + 0.8 * dryness + 1.5 * heat * dryness + ((load - 70) / 40) ** 2
    risk += 2.2 * math.log(vibration) + hours / 2000 + KIND_RISK[kind] - 6.5
    failed = "yes" if rng.random() < 1 / (1 + math.exp(-risk)) else "no"
    oil_reading = "" if rng.random() < 0.03 else f"{oil_pressure:.2f}"
    return f"{kind},{hours},{load},{temperature:.1f},{vibration:.2f},{oil_reading},{failed}"


def main() -> None:
    rng = random.Random(1)
    print("kind,hours,load,temperature,vibration,oil_pressure,failed")
    for _ in range(ROWS):
        print(inspection(rng))


if __name__ == "__main__":
    main()
