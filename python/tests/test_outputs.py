"""Models of several outputs, their slopes and their inverse, against plain formulas."""

import io
import json
import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest

from monolattice import Model, load

matplotlib.use("agg")

# By output: the bias, and the slopes in `a` and `b` between their knots at 0 and 4.
PLANES = {"up": (1, 0.5, 0.25), "down": (2, -0.75, 0), "_flat $": (-1, 0, 0.5)}
NAMES = list(PLANES)
THRESHOLDS = [1, -1]
KINDS = ["targets", "classes", "ordered_classes"]
ROWS = pd.DataFrame(np.random.default_rng(0).integers(0, 64, (300, 2)) / 16, columns=["a", "b"])


def plane(bias, a, b, integer, link):
    features = [{"name": "a"}, {"name": "b"}]
    if a:
        features[0]["monotonic"] = "increasing" if a > 0 else "decreasing"
    if integer:
        features[0]["scale"], features[1]["scale"] = 16, 160
    read = [(feature, slope) for feature, slope in enumerate([a, b]) if slope]
    return {
        "features": features,
        "input": "integer" if integer else "float",
        "calibrators": [
            {"feature": feature, "inputs": [0, 4], "outputs": [0, 4 * slope], "missing": 0}
            for feature, slope in read
        ],
        "linear": [{"calibrator": index, "weight": 1} for index in range(len(read))],
        "bias": bias,
        "output": {"link": link},
        "reference": [0, 0],
    }


def build(kind, integer=False, shift=0):
    planes = [(bias + shift, a, b) for bias, a, b in PLANES.values()]
    if kind == "ordered_classes":
        planes = [(40, 0, 0)] + [(bias + shift, 0.5, 0.25) for bias in THRESHOLDS]
    link = "identity" if kind == "targets" else "logistic"
    outputs = [
        {"name": name, "model": plane(*own, integer, link)}
        for name, own in zip(NAMES, planes, strict=True)
    ]
    document = {"format": "monolattice-model", "version": 2, "kind": kind, "outputs": outputs}
    return Model.from_json(json.dumps(document))


def raw_scores(rows):
    return np.column_stack([bias + a * rows.a + b * rows.b for bias, a, b in PLANES.values()])


def view_scores(kind, rows):
    if kind == "ordered_classes":
        odds = [np.exp(bias + 0.5 * rows.a + 0.25 * rows.b) for bias in THRESHOLDS]
        return np.column_stack([np.ones(len(rows)), *(each / (1 + each) for each in odds)])
    raw = raw_scores(rows)
    return raw if kind == "targets" else np.exp(raw) / np.exp(raw).sum(axis=1, keepdims=True)


def scores(kind, rows):
    views = view_scores(kind, rows)
    return -np.diff(views, append=0) if kind == "ordered_classes" else views


def outcomes(kind):
    if kind == "targets":
        return pd.DataFrame(raw_scores(ROWS) + np.array([1, 2, 3]), columns=NAMES)
    return pd.Series(np.resize(NAMES, len(ROWS)), name="state")


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_scores_have_a_column_for_each_output_and_the_bits_of_the_command(
    kind, integer, command, tmp_path
):
    build(kind, integer).save(tmp_path / "model.mlat")
    model = pickle.loads(pickle.dumps(load(tmp_path / "model.mlat")))
    assert (model.output_names, model.output_kind) == (NAMES, kind)
    found = model.score(ROWS)
    assert found == pytest.approx(scores(kind, ROWS), abs=1e-5)
    for same in ROWS.to_numpy("f4").copy("C"), ROWS.to_numpy("f4").copy("F"), ROWS.to_numpy():
        assert np.array_equal(model.score(same), found)
    assert (model.score(ROWS[:0]).shape, model.score([1, 2]).shape) == ((0, 3), (1, 3))

    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    text = io.StringIO(command("score model.mlat rows.csv --raw"))
    printed = pd.read_csv(text, float_precision="round_trip").astype(found.dtype)
    assert np.array_equal(np.hstack([found, model.score(ROWS, raw=True)]), printed)
    for index, name in enumerate(NAMES):
        view = pickle.loads(pickle.dumps(model.output(name)))
        assert view.output_names == model.output(index - 3).output(0).output_names == [name]
        assert view.score(ROWS) == pytest.approx(view_scores(kind, ROWS)[:, index], abs=1e-5)
        assert kind == "ordered_classes" or np.array_equal(view.score(ROWS), found[:, index])


def test_a_view_stands_alone_unless_it_is_of_an_unordered_class():
    for kind in "targets", "ordered_classes":
        view = build(kind).output("down")
        assert np.array_equal(Model.from_bytes(view.to_bytes()).score(ROWS), view.score(ROWS))
    model = build("classes")
    assert "3 classes" in repr(model)
    assert "output 'down'" in repr(model.output(1))
    with pytest.raises(ValueError, match="cannot stand alone"):
        model.output("down").to_bytes()
    with pytest.raises(ValueError, match="did you mean `down`"):
        model.output("dwn")
    with pytest.raises(ValueError, match="no output at position 3"):
        model.output(3)


@pytest.mark.parametrize("kind", KINDS)
def test_the_figures_and_the_files_are_those_of_the_command(kind, command, tmp_path):
    model, y = build(kind), outcomes(kind)
    model.save(tmp_path / "model.mlat")
    pd.concat([ROWS, y], axis=1).to_csv(tmp_path / "rows.csv", index=False)
    target = "" if kind == "targets" else "--target state"
    for flag, shown in ("", model), ("--for down", model.output("down")):
        own = y["down"] if flag and kind == "targets" else y
        figures = json.loads(command(f"evaluate model.mlat rows.csv --json {target} {flag}"))
        assert shown.evaluate(ROWS, own) == shown.evaluate(ROWS, own.to_numpy()) == figures
        assert shown.summary() == command(f"inspect model.mlat {flag}")
        assert shown.verify().details == json.loads(command(f"verify model.mlat --json {flag}"))
        command(f"report model.mlat rows.csv -o page {target} {flag}")
        page = shown.report(ROWS, own, title="T")
        assert page.count("<svg") == (tmp_path / "page").read_text("utf-8").count("<svg")
        assert page.count("<svg") > shown.report(ROWS).count("<svg") > 0
    command("export model.mlat --to stripped --scale a=100 -o theirs")
    model.export(tmp_path / "ours", "stripped", scale={"a": 100})
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    assert Model.from_json(json.dumps(model.to_dict())).to_bytes() == model.to_bytes()


def test_the_columns_of_y_are_matched_by_name_and_outrank_those_of_x():
    model, y = build("targets"), outcomes("targets")
    figures = model.evaluate(ROWS.assign(up=9.0), y[NAMES[::-1]])
    assert [figures[name]["rmse"] for name in NAMES] == pytest.approx([1, 2, 3])
    with pytest.raises(ValueError, match="a column for each of the targets"):
        model.evaluate(ROWS, y["up"])
    with pytest.raises(ValueError, match="no target is named `other`"):
        model.evaluate(ROWS, y.assign(other=1))


def test_claims_and_merges_are_by_output():
    model = build("targets")
    assert model.verify(increasing=["b:up"])
    assert not model.verify(increasing=["a"])
    merged = model.merge(build("targets", shift=4), weights=[3, 1])
    assert merged.score(ROWS) == pytest.approx(raw_scores(ROWS) + 1, abs=1e-5)


@pytest.mark.parametrize("kind", ["targets", "classes"])
def test_explanations_have_a_last_axis_of_outputs(kind):
    model, table = build(kind), np.array(list(PLANES.values()))
    found = model.explain(ROWS)
    assert found.output_names == NAMES
    assert found.base == pytest.approx(table[:, 0], abs=1e-5)
    expected = ROWS.to_numpy()[:, :, np.newaxis] * table[:, 1:].T
    assert found.contributions == pytest.approx(expected, abs=1e-5)
    assert found.raw_scores == pytest.approx(raw_scores(ROWS), abs=1e-5)
    own = model.output("down").explain(ROWS)
    assert np.array_equal(own.contributions, found.contributions[:, :, 1])
    none = model.explain(ROWS[:0])
    assert (none.contributions.shape, none.base.tolist()) == ((0, 2, 3), found.base.tolist())


def test_reasons_are_of_one_raw_score():
    rows = [[0.5, 0], [4, 1]]
    assert build("classes").reasons(rows, 1) == [
        [("a", pytest.approx(-0.375, abs=1e-4))],
        [("a", pytest.approx(2, abs=1e-4))],
    ]
    assert build("ordered_classes").explain(rows).output_names == ["down"]
    assert build("targets").output("down").reasons(rows, 1)[1] == [("a", -3)]
    with pytest.raises(ValueError, match=r"choose one with `output\(name\)`"):
        build("targets").reasons(rows)


def test_a_plot_has_a_line_for_each_output():
    figure = build("classes").plot(["a"])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == NAMES
    lines = figure.axes[0].lines
    expected = scores("classes", pd.DataFrame({"a": lines[0].get_xdata(), "b": 0}))
    assert np.column_stack([line.get_ydata() for line in lines]) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_slopes_are_those_of_the_formula(kind, integer):
    model, step = build(kind, integer), 1e-6
    for index in range(3):
        moved = [view_scores(kind, ROWS + step * each)[:, index] for each in np.eye(2)]
        expected = (np.column_stack(moved) - view_scores(kind, ROWS)[:, [index]]) / step
        assert model.output(index).slopes(ROWS) == pytest.approx(expected, abs=1e-5)
    assert model.output(1).slopes({"a": [5, None], "b": [-1, None]}).tolist() == [[0, 0], [0, 0]]
    with pytest.raises(ValueError, match="several outputs"):
        model.slopes(ROWS)


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize(
    ("kind", "name", "sign"),
    [("targets", "up", 1), ("targets", "down", -1), ("ordered_classes", "down", 1)],
)
def test_a_solved_value_is_the_least_that_reaches_the_score(kind, name, sign, integer):
    view = build(kind, integer).output(name)
    at_ends = [view.score(ROWS.assign(a=end)).astype(float) for end in (0, 4)]
    wanted = np.float32(
        at_ends[0] + np.linspace(0.01, 0.99, len(ROWS)) * np.subtract(*at_ends[::-1])
    )
    if integer:
        # Each is just at, short of or beyond the score of a whole count.
        hair = np.resize([0, 1e-12, -1e-12], len(ROWS))
        wanted = view.score(ROWS.assign(a=ROWS.a.clip(0.5, 3.5))) + hair
    found = view.solve(ROWS[["b"]], "a", wanted)
    below = found - 1 / 16 if integer else np.nextafter(found, np.float32(-1))
    assert (sign * view.score(ROWS.assign(a=found)) >= sign * wanted).all()
    assert (sign * view.score(ROWS.assign(a=below)) < sign * wanted).all()
    assert np.array_equal(view.solve(ROWS.to_numpy(), "A", wanted), found)


@pytest.mark.parametrize("integer", [False, True])
def test_a_score_out_of_reach_gives_nan(integer):
    model = build("targets", integer)
    up, down = model.output("up"), model.output("down")
    found = up.solve({"b": 0}, "a", [-np.inf, 0, 2, 3.1, 1e30])
    assert found == pytest.approx([0, 0, 2, np.nan, np.nan], abs=1e-5, nan_ok=True)
    assert up.solve({"b": [0, 4]}, "a", 3.5) == pytest.approx([np.nan, 3], abs=1e-5, nan_ok=True)
    assert down.solve({}, "a", [0.5, -1e30]) == pytest.approx([2, np.nan], abs=1e-5, nan_ok=True)
    assert up.solve(ROWS[:0], "a", 1).shape == (0,)
    with pytest.warns(UserWarning, match="declares no direction for `b`"):
        assert up.solve({"a": 0}, "b", 1.5) == pytest.approx([2], abs=1e-5)
    for view, feature, wanted, message in [
        (up, "a", np.nan, "wanted score is NaN"),
        (up, "a", [1, 2], r"shape \(2,\), but there are 300 rows"),
        (up, "c", 1, "no feature is named `c`"),
        (down, "b", 1, "`b`: the score does not depend"),
        (model, "a", 1, "several outputs"),
        (build("classes", integer).output("up"), "a", 0.5, "unordered class"),
    ]:
        with pytest.raises(ValueError, match=message):
            view.solve(ROWS, feature, wanted)
