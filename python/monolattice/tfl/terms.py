"""What each number in a Keras model stands for: a weighted sum of the parts below."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]


class ConversionError(ValueError):
    """The model holds something that a monolattice model cannot."""


@dataclass(eq=False)
class Input:
    """One feature, as the model receives it."""

    index: int


@dataclass(eq=False)
class Calibrator:
    """One unit of a calibration layer. A categorical one has no knots."""

    layer: str
    source: "Sum"
    knots: Floats | None
    outputs: Floats
    missing: float
    sentinel: float | None = None
    direction: int = 0


@dataclass(eq=False)
class Lattice:
    """One unit of a lattice layer."""

    layer: str
    sources: list["Sum"]
    sizes: list[int]
    values: Floats
    directions: list[int]
    interpolation: str
    clips: bool


@dataclass(eq=False)
class Sigmoid:
    """The logistic function of a sum."""

    layer: str
    source: "Sum"


Part: TypeAlias = Input | Calibrator | Lattice | Sigmoid


@dataclass
class Sum:
    """`bias` plus each part times its weight."""

    weights: dict[Part, float] = field(default_factory=dict)
    bias: float = 0.0

    @classmethod
    def of(cls, part: Part) -> "Sum":
        return cls({part: 1.0})

    @classmethod
    def mix(cls, sums: list["Sum"], factors: Floats, bias: float = 0.0) -> "Sum":
        total = cls(bias=bias)
        for index in np.flatnonzero(factors):
            factor = float(factors[index])
            total.bias += factor * sums[index].bias
            for part, weight in sums[index].weights.items():
                total.weights[part] = total.weights.get(part, 0.0) + factor * weight
        return total

    def single(self) -> tuple[Part | None, float]:
        """The only part and its weight, or `None` if there are more or fewer."""
        return next(iter(self.weights.items())) if len(self.weights) == 1 else (None, 0.0)

    def plain(self) -> Part | None:
        """The part that this sum equals, if there is one."""
        part, weight = self.single()
        return part if weight == 1 and self.bias == 0 else None
