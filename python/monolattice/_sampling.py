"""Chooses points in a box, and calls a user's function at them."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Points: TypeAlias = NDArray[np.float32]
Values: TypeAlias = NDArray[np.float64]

# How closely a sample closes in on zero, in powers of ten.
DECADES_TO_ZERO = 6
# With more inputs than this, only a random share of the corners is sampled.
MOST_CORNER_INPUTS = 12


class Box:
    """The ranges of the inputs, and a seeded source of points within them."""

    def __init__(self, ranges: Mapping[str, tuple[float, float]], seed: int) -> None:
        if not ranges:
            raise ValueError("`ranges` must name at least one input")
        self.names = list(ranges)
        self.low, self.high = np.array([_ends(*each) for each in ranges.items()], float).T
        self.random = np.random.default_rng(seed)

    def sample(self, count: int) -> Points:
        """The corners, and about so many other points, all distinct and in random order."""
        random, shape = self.random, (count, len(self.names))
        points = random.uniform(self.low, self.high, shape)

        # A quarter are spread evenly over the decades, which a uniform draw would hardly reach.
        least, most = np.clip(0, self.low, self.high), np.maximum(-self.low, self.high)
        ratio = np.where(least == 0, 10.0**-DECADES_TO_ZERO, np.abs(least) / most)
        shrunk = least + (points - least) * ratio ** random.random(shape)
        points = np.where(random.random((count, 1)) < 0.25, shrunk, points)

        # A third have some inputs at an end, or at zero, where a function often has a kink.
        is_pinned = random.random(shape) < random.uniform(-2, 1, (count, 1))
        ends = np.where(random.random(shape) < 0.5, self.low, self.high)
        is_zero = (least == 0) & (random.random(shape) < 0.2)
        points = np.where(is_pinned, np.where(is_zero, 0, ends), points)

        if len(self.names) <= MOST_CORNER_INPUTS:
            corners = itertools.product(*zip(self.low, self.high, strict=True))
            points = np.vstack([points, list(corners)])
        return random.permutation(np.unique(self._rounded(points), axis=0))

    def between(self, knots: list[list[float]], count: int) -> Points:
        """Points that fall equally often into each gap of each input's knots, however narrow."""
        columns = []
        for own, low, high in zip(knots, self.low, self.high, strict=True):
            edges = np.unique(np.clip([low, *own, high], low, high))
            gaps = self.random.integers(len(edges) - 1, size=count)
            columns.append(self.random.uniform(edges[gaps], edges[gaps + 1]))
        return self._rounded(np.column_stack(columns))

    def near(self, points: Points, others: Points) -> Points:
        """A neighbour of each point. Its steps are shares of the way to one of the `others`, so
        they are fine where those are dense."""
        random = self.random
        ways = random.choice(others, len(points)).astype(float) - points
        shares = 10 ** random.uniform(-3, 0, (len(points), 1)) * random.normal(size=points.shape)
        # Inputs that stay as they are let a point move along an edge or a ridge.
        moves = random.random(points.shape) < max(0.5, 1 / len(self.names))
        return self._rounded(points + ways * shares * moves)

    def columns(self, points: Points) -> dict[str, Points]:
        return dict(zip(self.names, points.T, strict=True))

    def describe(self, point: Points) -> str:
        return ", ".join(f"{name}={x!s}" for name, x in zip(self.names, point, strict=True))

    def _rounded(self, points: Values) -> Points:
        return np.clip(points, self.low, self.high).astype(np.float32)


def _ends(name: str, ends: tuple[float, float]) -> Points:
    """The ends as 32-bit floats, rounded inwards, since the function may not exist beyond them."""
    given = np.array(ends, float)
    if given.shape == (2,) and np.all(np.abs(given) < np.finfo(np.float32).max):
        rounded = given.astype(np.float32)
        is_outside = (rounded - given) * [-1, 1] > 0
        rounded = np.where(is_outside, np.nextafter(rounded, rounded[::-1]), rounded)
        if rounded[0] < rounded[1]:
            return rounded
    raise ValueError(
        f"the range of `{name}` must be (low, high), finite and rising in 32-bit floats, not {ends}"
    )


@dataclass
class Function:
    """A user's function of many points, whose errors name the point."""

    function: Callable[..., Any]
    vectorized: bool
    box: Box
    shape: tuple[int, ...]
    """That of its value at one point."""

    def __call__(self, points: Points) -> Values:
        values = self._at_all(points) if self.vectorized else np.array([*map(self._at, points)])
        if values.shape != (len(points), *self.shape):
            numbers = f"{self.shape[0]} numbers" if self.shape else "one number"
            given = values.T.shape if self.vectorized else values.shape
            raise ValueError(
                f"the function must give {numbers} for each of {len(points)} points, "
                f"not an array of the shape {given}"
            )
        for index, *_ in np.argwhere(~np.isfinite(values))[:1]:
            where = self.box.describe(points[index])
            raise ValueError(f"the function gives {values[index]} at {where}")
        return values

    def _at_all(self, points: Points) -> Values:
        try:
            return np.array(self.function(*points.T.astype(float, order="C")), float).T
        except Exception:
            for point in points:
                self._at(point)
            raise

    def _at(self, point: Points) -> Values:
        inputs = point.astype(float)[:, np.newaxis] if self.vectorized else point.tolist()
        try:
            return np.array(self.function(*inputs), float)
        except Exception as cause:
            where = self.box.describe(point)
            raise ValueError(f"the function raises {cause!r} at {where}") from cause
