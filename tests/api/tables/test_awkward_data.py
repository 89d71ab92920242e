"""Data at the edges give a right answer, or a message that names the cause."""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest

import hyperprior as hp

from cases import linear_data

X, Y = linear_data(40, 2)
QUICK = {"draws": 300, "max_draws": 600}


def means(result, x, method=None):
    return result.predict(x, method)["mean"].to_numpy()


def test_scales_1e12_apart_and_float32_change_nothing():
    expected, scale = means(hp.fit(X, Y, hidden=2), X), np.array([1e-6, 1e6])
    np.testing.assert_allclose(means(hp.fit(X * scale, 1e9 * Y, hidden=2), X * scale), 1e9 * expected, rtol=1e-5)
    np.testing.assert_allclose(means(hp.fit(X.astype("f4"), Y.astype("f4"), hidden=2), X), expected, atol=1e-4)


def test_a_duplicated_input_is_one_input_with_twice_the_variance():
    twice, once = np.column_stack([X[:, 0], X[:, 0]]), np.sqrt(2) * X[:, :1]
    found, expected = (hp.fit(x, Y, hidden=0, standardize=False).predict(x) for x in (twice, once))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5)


@pytest.mark.parametrize("hidden", [0, 2])
def test_noise_free_data_are_fitted_and_the_bound_on_beta_is_named(hidden, tmp_path):
    y = np.tanh(X[:, 0]) if hidden else X @ [1, 2]
    result = hp.check(X, y, hidden=hidden, out=tmp_path, **QUICK)
    np.testing.assert_allclose(means(result, X), y, atol=1e-4)
    assert "β presses against the upper end" in repr(result)


@pytest.mark.parametrize(("rows", "hidden"), [(2, 0), (2, 8), (6, 8)])
def test_two_rows_and_more_weights_than_rows_give_wide_error_bars(rows, hidden, tmp_path):
    result = hp.check(X[:rows], Y[:rows], hidden=hidden, out=tmp_path, **QUICK)
    table = result.predict(X[rows:])
    assert np.isfinite(table[["mean", "sd", "lower", "upper"]]).all(axis=None)
    assert table["sd"].median() > 0.2 * Y[:rows].std()


def test_a_constant_target_used_as_given_is_predicted():
    np.testing.assert_allclose(means(hp.fit(X, np.full(40, 3.0), hidden=0, standardize=False), X), 3, atol=1e-4)


@pytest.mark.parametrize("job", [hp.fit, hp.sample])
def test_error_bars_are_wider_far_from_the_data_before_and_after_reloading(job, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(80, 100, 50)
    result = job(x, np.sin(x / 3) + rng.normal(0, 0.1, 50), hidden=4, out=tmp_path)
    table = result.predict([0.0, 90.0], function=True)
    assert table.loc[0, "sd"] > 2 * table.loc[1, "sd"]
    # Far away the noise is too small a part to be sure of moving a quantile outwards.
    assert table.loc[1, ["lower", "f_lower", "f_upper", "upper"]].is_monotonic_increasing
    assert table.loc[1, "f_upper"] - table.loc[1, "f_lower"] == pytest.approx(3.92 * table.loc[1, "f_sd"], rel=0.05)
    pd.testing.assert_frame_equal(hp.load(tmp_path).predict([0.0, 90.0], function=True), table)


@pytest.mark.parametrize(("method", "rows"), [("evidence", 1_000_000), ("reference", 30_000)])
def test_memory_for_predictions_is_that_of_their_table(checked, method, rows, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    x = np.linspace(-2, 2, rows)
    tracemalloc.start()
    table = checked.predict(x, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 + 200 * rows
    assert table["mean"].iloc[-1] == pytest.approx(means(checked, x[-1:], method)[0])


def test_jobs_run_under_the_spawn_start_method():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(hp.sample, X, Y, hidden=1, **QUICK).result()
    np.testing.assert_array_equal(there.draws.w, hp.sample(X, Y, hidden=1, **QUICK).draws.w)


def test_a_notebook_shows_the_verdicts():
    import nbclient
    import nbformat

    cell = nbformat.v4.new_code_cell("import hyperprior as hp\nhp.check('sine', hidden=0)")
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    assert "Extrapolation" in cell.outputs[-1].data["text/html"]
    assert [output.output_type for output in cell.outputs] == ["display_data", "execute_result"]  # One bar.


def interpolable():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(15, 4))
    return x, np.sin(x[:, 0]) + rng.normal(0, 0.05, 15)


def test_a_net_that_interpolates_is_not_certified_and_gets_a_remedy():
    reasons = hp.sample(*interpolable(), hidden=5, beta="loguniform:0.01,1e10", **QUICK).summary["reference"]["reasons"]
    assert "more weights than rows" in reasons[-1]


@pytest.mark.slow
def test_the_remedy_for_interpolation_works():
    assert hp.sample(*interpolable(), hidden=5, beta="uniformsd:0.01,10").summary["reference"]["certified"]


def test_weights_too_large_for_the_hyperprior_are_named():
    assert "α presses against the lower end" in repr(
        hp.fit(X, 1000 * Y, hidden=0, alpha="loguniform:0.001,1e6", standardize=False)
    )
