import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

import hyperprior as hp

BROAD = {"hidden": 0, "alpha": "fixed:1e-9"}
SMALL = {"hidden": 2, "restarts": 1}


def table(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"a": rng.normal(50, 10, rows), "b": rng.uniform(0, 0.1, rows)})
    x["kind"], x["on"] = rng.permutation(np.resize(list("pqr"), rows)), rng.permutation(np.resize([True, False], rows))
    signal = np.tanh((x["a"] - 50) / 10) + 5 * x["b"] + 0.5 * (x["kind"] == "r")
    return x, (3 + signal + rng.normal(0, 0.2, rows)).rename("y")


def design(x):
    return np.column_stack([np.ones(len(x)), x["a"], x["b"], x["kind"] == "q", x["kind"] == "r", x["on"]])


def least_squares(x, y):
    b, squares, *_ = np.linalg.lstsq(design(x), y)
    return b, np.sqrt(squares / (len(y) - 6) * np.diag(np.linalg.inv(design(x).T @ design(x))))


def means(result, x, method=None):
    return result.predict(x, method, level=None)["mean"].to_numpy().reshape(len(x), -1)


def function(source):
    exec(source, names := {})
    return names["predict"]


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(-3, 3), st.floats(-100, 100))
def test_a_linear_models_effects_are_least_squares_in_any_units(seed, log_scale, shift):
    x, y = table(30, seed)
    x["a"], y = (x["a"] + shift) * 10**log_scale, (y - shift) / 10**log_scale
    result, (b, se) = hp.fit(x, y, **BROAD), least_squares(x, y)
    effects = result.effects(level=0.8)
    assert list(effects) == ["input", "target", "mean", "sd", "lower", "upper"]
    assert effects["input"].tolist()[:4] == ["a", "b", "kind=q", "kind=r"]
    np.testing.assert_allclose((effects["mean"] - b[1:]) / se[1:], 0, atol=1e-3)
    # The hyperprior, uniform in the sd, takes one degree of freedom.
    np.testing.assert_allclose(effects["sd"], se[1:] * np.sqrt(24 / 23), rtol=1e-2)
    np.testing.assert_allclose((effects["upper"] - effects["mean"]) / effects["sd"], stats.norm.ppf(0.9), rtol=1e-4)
    intercept, *slopes = (line["mean"] for line in result.summary["coefficients"])
    assert intercept == pytest.approx(b[0], abs=1e-3 * se[0]) and slopes == effects["mean"].tolist()


def test_a_linear_reference_has_students_intervals_and_straight_curves():
    x, y = table()
    x = x[["a", "b"]]
    result, line = hp.sample(x, y, **BROAD), np.column_stack([np.ones(60), x])
    (b, squares, *_), effects, tables = np.linalg.lstsq(line, y), result.effects(), result.tables
    scale = np.sqrt(squares / 56 * np.diag(np.linalg.inv(line.T @ line)))[1:]
    np.testing.assert_allclose((effects["upper"] - b[1:]) / scale, stats.t.ppf(0.975, 56), atol=0.15)
    curve = tables["effect_curves"].query("input == 'a'")
    np.testing.assert_allclose(curve["mean"], y.mean() + b[1] * (curve["value"] - x["a"].mean()), atol=0.02)
    assert tables["importance"]["mean"][0] == pytest.approx(b[1] * x["a"].std(ddof=0), rel=0.02)
    assert "(intercept)" in repr(result)
    np.testing.assert_allclose(function(result.formula())(x), means(result, x))


MODELS = {
    "tanh": {},
    "averaged": {"method": "averaged"},
    "relu": {"activation": "relu"},
    "student": {"likelihood": "student"},
    "varying": {"likelihood": "varying", "hidden": 1},
    "log": {"transform": "log"},
    "cbrt": {"transform": "cbrt", "hidden": 0},
    "two classes": {"hidden": 1},
    "three classes": {"hidden": 0},
}


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    x, y = table()
    if "classes" in request.param:
        cuts = 2 if "two" in request.param else 3
        y = pd.qcut(y + np.random.default_rng(1).normal(0, 0.6, 60), cuts, list("uvw")[:cuts]).astype(str)
    y = np.exp(2 * y) if request.param == "log" else y
    return x, hp.fit(x, y, **SMALL | MODELS[request.param])


def test_effects_and_curves_are_differences_and_means_of_predictions(fitted):
    x, result = fitted
    step = x["a"].std(ddof=0) / 10
    moved = [x.assign(a=x["a"] + step), x.assign(a=x["a"] - step), x.assign(kind="r"), x.assign(kind="p")]
    above, below, last, first = (means(result, rows).mean(0) for rows in moved)
    on, off = (means(result, x.assign(on=value)).mean(0) for value in (True, False))
    curves = result.tables["effect_curves"]
    for found, expected in (
        (result.effects().query("input == 'a'"), (above - below) / (2 * step)),
        (result.effects().query("input == 'kind=r'"), last - first),
        (result.effects().query("input == 'on'"), on - off),
        (curves.query("level == 'r'"), last),
    ):
        # MacKay's moderation of probabilities is itself an approximation.
        np.testing.assert_allclose((found["mean"] - expected) / found["sd"], 0, atol=0.2)


def test_function_draws_have_the_spread_that_predict_states(fitted):
    x, result = fitted
    rows = x[:4].assign(a=[40, np.nan, 50, 60])
    draws, stated = result.function_draws(rows, draws=4000), result.predict(rows, level=0.6, function=True)
    assert draws.isnull().all(["draw", draws.dims[-1]]).values.tolist() == [False, True, False, False]
    lower, upper = (stated[end].to_numpy().reshape(4, -1)[[0, 2, 3]] for end in ("f_lower", "f_upper"))
    known = draws.values[:, [0, 2, 3]]
    np.testing.assert_allclose(((lower < known) & (known < upper)).mean(0), 0.6, atol=0.05)
    np.testing.assert_allclose(result.function_draws(rows[3:], draws=4000)[:, 0], draws[:, 3])


def test_the_formula_is_the_most_probable_net(fitted):
    x, result = fitted
    found, probe = function(result.formula("evidence"))(x), result.predict(x, "evidence", 1e-9, function=True)
    if "class" in probe:  # Moderation moves the mean, so the net itself is the standard.
        run = result._run
        expected = run.problem.likelihood.mean(run.problem.network.predict(run.methods["evidence"].w, run.problem.x))
    else:
        expected = probe[["f_lower"]]
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    with pytest.raises(ValueError):
        function(result.formula())(x.assign(kind="new"))


def test_importance_sees_an_interaction_that_has_no_slope_and_curves_see_every_row():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-1, 1, (200, 3)), columns=["a", "b", "idle"])
    result = hp.fit(x, x["a"] * x["b"] + rng.normal(0, 0.05, 200), hidden=4, restarts=2)
    tables = result.tables
    np.testing.assert_allclose(tables["importance"]["mean"], [1 / 3, 1 / 3, 0], atol=0.04)
    np.testing.assert_allclose(tables["effects"]["mean"], [x["b"].mean(), x["a"].mean(), 0], atol=0.03)
    for _, point in tables["effect_curves"][::12].iterrows():
        exact = means(result, x.assign(**{point["input"]: point["value"]})).mean()
        assert abs(point["mean"] - exact) < point["sd"]


def test_a_comparison_averages_effects_by_probability():
    x, y = table()
    compared = hp.compare(x, y, hidden=0, inputs=["a,b,kind", "a,b,kind,on"], fast=True)
    shares = [model["probability"] for model in compared.summary["models"]]
    own = [result.effects().set_index("input")["mean"] * p for result, p in zip(compared.results, shares, strict=True)]
    found = compared.effects().set_index("input")["mean"]
    assert min(shares) > 0.01
    pd.testing.assert_series_equal(found.sort_index(), own[0].add(own[1], fill_value=0).sort_index())


def test_what_cannot_be_given_is_refused():
    x, y = table()
    result = hp.fit(x, y, hidden=0)
    for attempt, words in (
        (lambda: result.effects(level=95), "level"),
        (lambda: result.effects("reference"), "no method"),
        (lambda: result.function_draws(x, draws=0), "draws"),
        (lambda: result.function_draws(x, draws=10**9), "too many"),
        (lambda: hp.fit(x, y, hidden=0, method="mixture"), "no restarts"),
        (lambda: hp.fit(x, y, alpha=1, beta=1, method="averaged"), "nothing to average"),
    ):
        with pytest.raises(hp.InputError, match=words):
            attempt()
