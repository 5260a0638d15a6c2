"""Prints made-up rows for the page on several outputs.

python3 examples/monitor/readings.py machine > machine.csv    four states, from four noisy readings
python3 examples/monitor/readings.py battery > battery.csv    a cell's charge, from its voltage at rest
python3 examples/monitor/readings.py gas > gas.csv            three properties, from two readings
"""

import argparse
import math
import random
from collections.abc import Iterator

# For each state: how common it is, and what it adds to the vibration, the temperature and the current.
STATES = {
    "normal": (6, 0.0, 0.0, 0.0),
    "unbalanced": (2, 3.0, 1.0, 0.3),
    "worn": (1, 1.5, 14.0, 0.5),
    "dry": (1, 0.6, 8.0, -2.5),
}


def machine() -> Iterator[str]:
    """A fault shows more at speed, so the readings interact."""
    rng = random.Random(1)
    yield "rpm,vibration,temperature,current,state"
    for state in rng.choices(list(STATES), [each[0] for each in STATES.values()], k=2000):
        _, shake, heat, load = STATES[state]
        rpm = rng.randint(900, 3000)
        speed = rpm / 3000
        vibration = rng.lognormvariate(math.log(1 + (1 + shake) * speed), 0.15)
        temperature = rng.gauss(35 + (20 + heat) * speed, 3)
        current = rng.gauss(2 + (6 + load) * speed**2, 0.3)
        yield f"{rpm},{vibration:.2f},{temperature:.1f},{current:.2f},{state}"


def battery() -> Iterator[str]:
    """The voltage falls steeply near empty, and in the cold."""
    yield "millivolts,celsius,charge"
    for celsius in range(-10, 51, 5):
        for millivolts in range(3200, 4201, 5):
            level = (millivolts - 3200 + 1.5 * (25 - celsius) * (4200 - millivolts) / 1000) / 1000
            charge = 25 * level + 75 / (1 + math.exp(-9 * (level - 0.55)))
            yield f"{millivolts},{celsius},{charge:.3f}"


def gas() -> Iterator[str]:
    """A gas with a second virial coefficient."""
    yield "bar,kelvin,density,enthalpy,entropy"
    for kelvin in range(300, 601, 10):
        for bar in (2 + step / 2 for step in range(37)):
            excess, slope = 0.001 - 300 / kelvin**2, 600 / kelvin**3
            density = 1 / (0.002 * kelvin / bar + excess)
            enthalpy = 0.5 * kelvin + 0.0008 * kelvin**2 + 100 * bar * (excess - kelvin * slope)
            entropy = (
                0.5 * math.log(kelvin) + 0.0016 * kelvin - 0.2 * math.log(bar) - 100 * bar * slope
            )
            yield f"{bar},{kelvin},{density:.5f},{enthalpy:.4f},{entropy:.6f}"


def main() -> None:
    sources = {"machine": machine, "battery": battery, "gas": gas}
    parser = argparse.ArgumentParser(
        description="Prints made-up rows for the page on several outputs."
    )
    parser.add_argument("source", choices=sources)
    print(*sources[parser.parse_args().source](), sep="\n")


if __name__ == "__main__":
    main()
