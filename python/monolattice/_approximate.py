"""Fits a model to a function, which it samples more densely where the error is."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._frame import Frame
from ._sampling import Box, Function, Points, Values
from .estimators import LatticeRegressor
from .model import Model, to_json

# The steps that a check takes from each of its worst points, in search of larger errors.
SEARCH_STEPS = 40
# Each model has weak spots of its own, so from the second failed check on, training aims lower.
TIGHTENING = 0.9


def approximate(
    function: Callable[..., Any],
    ranges: Mapping[str, tuple[float, float]],
    *,
    max_error: float | str | Mapping[str, float | str] | None = None,
    max_bytes: int | None = None,
    max_instructions: int | None = None,
    target: str | Sequence[str] = "value",
    vectorized: bool = False,
    samples: int = 20_000,
    rounds: int = 8,
    seed: int = 0,
    **options: Any,
) -> Model:
    """The smallest model found that is within `max_error` of a function, all over its ranges.

    Args:
        function: Takes one number for each input, in the order of `ranges`, and returns a number.
        ranges: Each input's name, with its least and greatest value.
        max_error: In the function's units, or a share of its value, such as `"0.1%"`. For several
            targets, it may be a dictionary that has one for each.
        max_bytes: A limit on the stripped file. Alone, it gives the best fit to the first sample.
        max_instructions: The same for the worst row in the C export, on a Cortex-M4F.
        target: The name of the function's value, or a name for each number that it returns.
        vectorized: Whether the function takes an array for each input, and returns an array.
        samples: About how many points the first sample has. A check takes four times as many.
        rounds: How often to train and check before giving up.
        seed: Decides the points and the training.
        options: Other parameters of `LatticeRegressor`, such as `increasing`.

    Raises:
        ValueError: If the function fails at a point, or no model passes the check.
    """
    if max_error is None and max_bytes is None and max_instructions is None:
        raise ValueError("give `max_error`, `max_bytes` or `max_instructions`")
    if rounds < 1 or samples < 100:
        raise ValueError("`rounds` must be at least 1, and `samples` at least 100")
    box = Box(ranges, seed)
    targets = [target] if isinstance(target, str) else list(target)
    truth = Function(function, vectorized, box, (len(targets),) if len(targets) > 1 else ())
    # The guesses that suit a log, such as of clocks and error codes, do not suit a function.
    outputs = list(map(Frame(box.names).unused_name, targets))
    estimator = LatticeRegressor(
        max_bytes=max_bytes,
        max_instructions=max_instructions,
        random_state=seed,
        target=targets,
        as_is=box.names + outputs,
        **options,
    )
    tolerances = None if max_error is None else _tolerances(max_error, targets)
    points = box.sample(samples)
    values = truth(points)
    if tolerances is None:
        return estimator.fit(box.columns(points), values).model_

    misses, was_unmet = 0, False
    for _ in range(rounds):
        aim = TIGHTENING ** max(misses - 1, 0)
        estimator.max_error = dict(
            zip(outputs, (each.spelled(aim) for each in tolerances), strict=True)
        )
        try:
            model = _fit(estimator, box, points, values)
        except _Unmet as unmet:
            # Too few points may lie on a narrow peak. Failing is slow, so that gets one more try.
            reason, worst = unmet.args
            if aim == 1:
                problem = reason
            if was_unmet:
                break
            misses, was_unmet = 0, True
            added = box.near(np.tile(worst, (samples // 10, 1)), points)
        else:
            added, errors = _check(model, truth, tolerances, samples)
            if errors.max() <= 1:
                summaries = estimator.summary_.get("outputs", [estimator.summary_])
                used = [max(errors.max(), aim * each["max_error"]["used"]) for each in summaries]
                return _with_margins(model, tolerances, used, values)
            misses, was_unmet = misses + 1, False
            problem = (
                f"with `rounds={rounds}`, the error is still {errors.max():.4g} times `max_error` "
                f"at {box.describe(added[errors.argmax()])}; unless the function jumps or is noisy "
                "there, try more `rounds` or `samples`"
            )
        added = np.unique(added, axis=0)
        points, values = np.vstack([points, added]), np.concatenate([values, truth(added)])
    raise ValueError(problem)


@dataclass(frozen=True)
class _Tolerance:
    amount: float
    is_percent: bool

    @classmethod
    def of(cls, max_error: float | str) -> "_Tolerance":
        options = _native.options(to_json({"max_error": max_error}), None)
        (checked,) = json.loads(options)["max_error"]
        return cls(float(checked.removesuffix("%")), checked.endswith("%"))

    def spelled(self, factor: float = 1) -> float | str:
        return f"{factor * self.amount}%" if self.is_percent else factor * self.amount

    def allowed(self, values: Values) -> Values:
        units = np.abs(values) / 100 if self.is_percent else np.ones_like(values)
        return self.amount * np.maximum(units, np.finfo(np.float32).tiny)


def _tolerances(
    max_error: float | str | Mapping[str, float | str], targets: list[str]
) -> list[_Tolerance]:
    each = max_error if isinstance(max_error, Mapping) else dict.fromkeys(targets, max_error)
    if each.keys() != set(targets):
        raise ValueError(f"`max_error` must have one tolerance for each of the targets {targets}")
    return [_Tolerance.of(each[name]) for name in targets]


def _allowed(tolerances: list[_Tolerance], values: Values) -> Values:
    """The error that each point may have, with a column for each target."""
    pairs = zip(tolerances, values.reshape(len(values), -1).T, strict=True)
    return np.column_stack([tolerance.allowed(column) for tolerance, column in pairs])


def _outputs(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Each output of a model's JSON form, as an ordinary model."""
    return [each["model"] for each in document["outputs"]] if "outputs" in document else [document]


class _Unmet(Exception):
    """Training missed the tolerance on the sample. The arguments are why, and the worst point."""


def _fit(estimator: LatticeRegressor, box: Box, points: Points, values: Values) -> Model:
    """Holds no point out: it might be the only one on a peak, and the check has fresh ones."""
    # These are fitted too. Given as validation rows, they keep training from choosing its own.
    some = slice(len(points) // 5 + 1)
    try:
        estimator.fit(
            box.columns(points), values, X_val=box.columns(points[some]), y_val=values[some]
        )
    except ValueError as error:
        if not (row := re.search(r"\brow (\d+)", str(error))):
            raise
        # The caller never sees the rows, so a row's number would say nothing.
        point = points[int(row[1]) - 1]
        reason = str(error).replace(row[0], f"the point ({box.describe(point)})")
        raise _Unmet(reason, point) from None
    return estimator.model_


def _check(
    model: Model, truth: Function, tolerances: list[_Tolerance], samples: int
) -> tuple[Points, Values]:
    """The worst of many fresh points and the peaks that they climb to, each with its largest
    error as a share of the tolerance."""

    def measure(points: Points) -> Values:
        values = truth(points)
        errors = np.abs(model.score_encoded(points) - values).reshape(len(points), -1)
        return np.asarray((errors / _allowed(tolerances, values)).max(axis=1))

    box = truth.box
    calibrators = [each for output in _outputs(model.to_dict()) for each in output["calibrators"]]
    knots = [
        [x for each in calibrators if each["feature"] == index for x in each["inputs"]]
        for index in range(len(box.names))
    ]
    fresh = np.vstack([box.sample(samples * 3 // 2), box.between(knots, samples // 2)])
    errors = measure(fresh)
    worst = np.argsort(-errors, kind="stable")[: samples // 20]
    peaks, heights = fresh[worst], errors[worst]
    for _ in range(SEARCH_STEPS):
        tried = box.near(peaks, fresh)
        reached = measure(tried)
        is_higher = reached > heights
        peaks[is_higher], heights[is_higher] = tried[is_higher], reached[is_higher]
    return np.vstack([fresh[worst], peaks]), np.append(errors[worst], heights)


def _with_margins(
    model: Model, tolerances: list[_Tolerance], shares: list[float], values: Values
) -> Model:
    """Records the caller's tolerances and what the check left of them, for exports to judge by."""
    document, least = model.to_dict(), _allowed(tolerances, values).min(axis=0)
    for output, tolerance, used, allowed in zip(
        _outputs(document), tolerances, shares, least, strict=True
    ):
        margin = {"tolerance": tolerance.spelled(), "used": used, "room": (1 - used) * allowed}
        output["training"]["notes"]["max_error"] = margin
    return Model.from_json(to_json(document))
