"""What ArviZ and PyMC make of `idata`, and what a large run leaves out of its file."""

import pickle
import tracemalloc

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import hyperprior as hp
from hyperprior.runs import derived

from cases import REFERENCE, linear_data

X, Y = linear_data(25, 2)
Y = 500 + 100 * Y
QUICK = {"progressbar": False, "compile_kwargs": {"mode": "FAST_COMPILE"}}
DENSITIES = {
    "loguniform:0.001,1e6": stats.loguniform(0.001, 1e6),
    "loguniform:0.01,1e10": stats.loguniform(0.01, 1e10),
    "uniformsd:1e-5,10": stats.truncpareto(0.5, 1e12, scale=0.01),
    "gamma:2,0.5": stats.gamma(2, scale=2),
    "flat:50": stats.uniform(0, 50),
}


def assert_pymc_reads(result, model):
    """Replications are f plus noise of the drawn sd, and the log prior is SciPy's."""
    idata, draws = result.idata, result.draws
    centre, spread = (idata.constant_data[f"y_{name}"].values for name in ("centre", "spread"))
    replicated = pm.sample_posterior_predictive(idata, model=model, random_seed=0, **QUICK)
    for tree in (replicated, idata):
        residuals = (tree.posterior_predictive["y"].values - centre) / spread - draws.f(draws.problem.x)
        assert stats.kstest((residuals * np.sqrt(draws.beta[:, :, None])).ravel(), "norm").pvalue > 0.001
    expected = {"w": stats.norm.logpdf(draws.w, 0, draws.alpha**-0.5)}
    for name in ("alpha", "beta"):
        if density := DENSITIES.get(result.summary["model"][name]):
            expected[name] = density.logpdf(getattr(draws, name))
    for found in (idata.log_prior, pm.stats.compute_log_prior(idata, model=model, extend_inferencedata=False, **QUICK)):
        assert set(found.data_vars) == set(expected)
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=1e-8)


@pytest.mark.parametrize(
    "priors", [{}, {"alpha": "gamma:2,0.5", "beta": "flat:50"}, {"alpha": "uniformsd:1e-5,10", "beta": "fixed:9"}]
)
def test_pymc_reads_the_draws_under_every_kind_of_hyperprior(priors):
    result = hp.sample(X, Y, hidden=0, chains=2, draws=100, max_draws=100, **priors)
    assert_pymc_reads(result, hp.build_model(X, Y, hidden=0, **priors))


def test_pymc_reads_a_run_of_the_first_format():
    result = hp.load(REFERENCE.parent / "format-1" / "check")
    stored = xr.load_datatree(REFERENCE.parent / "format-1" / "check" / "posterior.nc")
    for name in stored.children:
        found = result.idata[name].to_dataset().drop_vars(["named_w", "connection", "noise_sd"], errors="ignore")
        xr.testing.assert_allclose(found, stored[name].to_dataset())
    model = {name: result.summary["model"][name] for name in ("hidden", "alpha", "beta")}
    assert_pymc_reads(
        result, hp.build_model(stored["constant_data/x"].values, stored["observed_data/y"].values, **model)
    )


@pytest.fixture(scope="module")
def known_noise():
    return hp.sample(X, Y, hidden=0, alpha=20.0, beta=4.0)


def test_loo_pit_is_that_of_the_exact_leave_one_out_and_the_plots_draw(known_noise):
    problem = known_noise.draws.problem
    precision = np.linalg.inv((problem.x @ problem.x.T + 1) / 20 + np.eye(25) / 4)
    expected = stats.norm.cdf(precision @ problem.y[:, 0] / np.sqrt(precision.diagonal()))
    # A share of 4,000 draws, of which at least half count.
    assert np.abs(az.loo_pit(known_noise.idata)["y"].values[:, 0] - expected).max() < 4 * 0.5 / np.sqrt(2000)
    for plot in (az.plot_ppc_dist, az.plot_loo_pit):
        figure = plot(known_noise.idata, backend="matplotlib").get_viz("figure")
        assert figure.axes[0].has_data()
        plt.close(figure)


def test_power_scaling_finds_the_weight_that_the_prior_holds_back(known_noise):
    table = az.psense_summary(known_noise.idata, var_names=["w"])
    largest = np.abs(known_noise.draws.w.mean((0, 1))).argmax()
    assert table["prior"].argmax() == largest
    assert table["diagnosis"].iloc[largest] == "potential prior-data conflict"


def test_a_loaded_run_has_the_same_idata_and_it_can_be_pickled(known_noise, tmp_path):
    known_noise._write_numbers(tmp_path)
    xr.testing.assert_equal(pickle.loads(pickle.dumps(hp.load(tmp_path).idata)), known_noise.idata)


def test_a_large_run_saves_no_pointwise_group_and_still_gives_loo(known_noise, tmp_path, monkeypatch):
    whole = known_noise.idata.log_likelihood["y"]
    monkeypatch.setattr(derived, "_MOST_STORED", 1000)
    monkeypatch.setattr(derived, "_MOST_HELD", 2000)
    known_noise._write_numbers(tmp_path)
    assert "log_likelihood" not in xr.load_datatree(tmp_path / "posterior.nc")
    idata = hp.load(tmp_path).idata
    xr.testing.assert_equal(idata.posterior, known_noise.idata.posterior)
    thinned = idata.log_likelihood["y"]
    assert thinned.shape == (4, 250, 25, 1)
    xr.testing.assert_allclose(thinned, whole.sel(draw=thinned["draw"]))
    error = whole.sum(("row", "target")).std() / np.sqrt(thinned[..., 0, 0].size / 2)
    assert abs(az.loo(idata).elpd - az.loo(known_noise.idata).elpd) < 4 * error
    assert len(az.psense_summary(idata.sel(draw=thinned["draw"]), var_names=["w"])) == 3


@pytest.mark.slow
def test_100_000_rows_make_a_small_run_that_predicts_in_little_memory(tmp_path):
    x, y = linear_data(100_000, 5)
    expected = hp.sample(x, y, hidden=0, out=tmp_path).predict(x[:2])
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 20e6
    tracemalloc.start()
    result = hp.load(tmp_path)
    table, rows = result.predict(x[:2]), result.idata.log_likelihood.sizes["row"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    pd.testing.assert_frame_equal(table, expected)
    assert rows == 100_000
    assert peak < 150e6
