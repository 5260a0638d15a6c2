import math
import re

import numpy as np
import pytest

from monolattice import LatticeRegressor, approximate

QUICK = {"samples": 3000}


def grid(*axes):
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes)).astype(np.float32)


def errors(model, function, points):
    return np.abs(model.score_encoded(points) - function(*points.T.astype(float)))


def test_the_tolerance_holds_at_the_tip_of_a_cone():
    ranges = {"x": (0, 1), "y": (0, 2)}
    model = approximate(
        math.hypot, ranges, max_error=0.01, increasing=["x", "y"], target="radius", **QUICK
    )
    axis = np.linspace(0, 1, 400) ** 3
    assert errors(model, np.hypot, grid(axis, 2 * axis)).max() <= 0.01
    assert model.verify()
    assert model.feature_names == ["x", "y"]
    assert model.to_dict()["training"]["target"] == "radius"


def test_a_share_holds_in_every_decade():
    model = approximate(np.sqrt, {"x": (1e-3, 1e5)}, max_error="1%", vectorized=True, **QUICK)
    points = grid(np.geomspace(1e-3, 1e5, 100_000))
    assert (errors(model, np.sqrt, points) <= 0.01 * np.sqrt(points[:, 0])).all()


@pytest.mark.parametrize("vectorized", [False, True])
def test_each_of_several_values_keeps_its_own_tolerance(vectorized):
    def both(x):
        return np.sin(x), np.exp(x)

    options = {"target": ["sine", "growth"], "vectorized": vectorized, **QUICK}
    tolerances = {"growth": "1%", "sine": 0.001}
    model = approximate(both, {"x": (0, 3)}, max_error=tolerances, **options)
    x = np.linspace(0, 3, 10_000, dtype=np.float32).astype(float)
    assert np.abs(model.output("sine").score({"x": x}) - np.sin(x)).max() <= 0.001
    assert np.abs(model.output("growth").score({"x": x}) / np.exp(x) - 1).max() <= 0.01
    assert model.output(1).to_dict()["training"]["notes"]["max_error"]["tolerance"] == "1.0%"
    with pytest.raises(ValueError, match="must give 2 numbers for each"):
        approximate(np.sin, {"x": (0, 3)}, max_error=0.1, **options)
    with pytest.raises(ValueError, match="one tolerance for each of the targets"):
        approximate(both, {"x": (0, 3)}, max_error={"sine": 0.1}, **options)


def spike(x):
    return x + 0.1 * np.exp(-(((x - 0.637) / 0.001) ** 2))


def test_later_rounds_resolve_a_narrow_peak():
    options = {"max_error": 0.002, "vectorized": True, "samples": 3000}
    with pytest.raises(ValueError, match=r"x=0\.63"):
        approximate(spike, {"x": (0, 1)}, rounds=1, **options)
    model = approximate(spike, {"x": (0, 1)}, **options)
    assert errors(model, spike, grid(np.linspace(0, 1, 200_000))).max() <= 0.002


def test_a_jump_is_not_passed_over():
    with pytest.raises(ValueError, match=r"with `rounds=1`.* at x=0\.(3|29)"):
        approximate(lambda x: x > 0.3, {"x": (0, 1)}, max_error=0.01, rounds=1, **QUICK)


def test_after_a_lower_aim_the_model_records_the_tolerance_that_was_asked_for(monkeypatch):
    aims, fit = [], LatticeRegressor.fit

    def coarse_at_first(self, *rows, **others):
        aims.append(self.max_error)
        self.max_error = 0.1 if len(aims) < 3 else self.max_error
        return fit(self, *rows, **others)

    monkeypatch.setattr(LatticeRegressor, "fit", coarse_at_first)
    model = approximate(math.sin, {"x": (0, 6)}, max_error=0.01, **QUICK)
    assert [aim["value"] for aim in aims[:3]] == pytest.approx([0.01, 0.01, 0.009])
    largest = errors(model, np.sin, grid(np.linspace(0, 6, 100_000))).max()
    margin = {"tolerance": 0.01, "used": largest / 0.01, "room": 0.01 - largest}
    assert model.to_dict()["training"]["notes"]["max_error"] == pytest.approx(margin, rel=0.02)


def test_the_seed_alone_decides_the_model():
    def fitted(**options):
        model = approximate(lambda x: x * x, {"x": (-1, 2)}, max_error=0.01, **QUICK, **options)
        return model.to_bytes()

    assert fitted(seed=1) == fitted(seed=1, vectorized=True) != fitted(seed=2)


def test_the_function_sees_32_bit_floats_within_the_ranges_and_every_corner():
    seen = []

    def function(*point):
        seen.append(point)
        return sum(point)

    approximate(function, {"a": (0.7, 1.1), "b": (-3, 5), "c": (0, 1)}, max_error=0.1, **QUICK)
    points = np.array(seen)
    assert np.array_equal(points, points.astype(np.float32))
    low, high = points.min(axis=0), points.max(axis=0)
    assert 0.7 < low[0] < 0.7000001
    assert 1.0999999 < high[0] < 1.1
    assert set(map(tuple, grid(*zip(low, high, strict=True)).tolist())) <= set(seen)


def test_a_budget_is_kept_or_named_with_the_worst_point(tmp_path):
    model = approximate(math.sin, {"x": (0, 6)}, max_bytes=200, **QUICK)
    model.export(tmp_path / "sine.mlat", "stripped")
    assert (tmp_path / "sine.mlat").stat().st_size <= 200
    assert errors(model, np.sin, grid(np.linspace(0, 6, 1000))).max() < 0.05
    with pytest.raises(ValueError, match=r"the point \(x=[\d.e-]+\).*`max-bytes` is too small"):
        approximate(math.sin, {"x": (0, 6)}, max_error=1e-3, max_bytes=200, **QUICK)


def refuses_two(x, y):
    if np.any((x == 2) & (y == 2)):
        raise ZeroDivisionError("no")
    return x


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda x, y: np.where(x + y == 4, np.nan, x), "gives nan"),
        (lambda x, y: np.where(x + y == 4, -np.inf, x), "gives -inf"),
        (refuses_two, "raises ZeroDivisionError('no')"),
    ],
)
def test_a_fault_of_the_function_names_the_point(function, fault, vectorized):
    with pytest.raises(ValueError, match=re.escape(f"{fault} at x=2.0, y=2.0")):
        approximate(function, {"x": (1, 2), "y": (1, 2)}, max_error=1, vectorized=vectorized)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_error": None}, "give `max_error`, `max_bytes` or `max_instructions`"),
        ({"max_error": None, "max_instructions": 5}, "`max-instructions` is 5, but the least"),
        ({"max_error": "tight"}, "is not an error above 0"),
        ({"ranges": {}}, "at least one input"),
        ({"ranges": {"x": (1, 0)}}, "the range of `x`"),
        ({"ranges": {"x": (0, math.inf)}}, "the range of `x`"),
        ({"ranges": {"x": (1, 1 + 1e-9)}}, "the range of `x`"),
        ({"rounds": 0}, "at least"),
        ({"function": np.sum, "vectorized": True}, "one number for each"),
    ],
)
def test_bad_arguments_are_refused(changes, message):
    arguments = {"function": math.sin, "ranges": {"x": (0, 1)}, "max_error": 0.1} | changes
    with pytest.raises(ValueError, match=message):
        approximate(**arguments)
