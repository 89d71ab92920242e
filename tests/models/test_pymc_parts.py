"""Reading roles from a graph, and our nets as parts of other models."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import hyperprior as hp
from hyperprior.models.pymc.translation import Translation

from cases import VALUES, assert_moments, reference_case

X = np.random.default_rng(0).normal(size=(4, 2))


def z(name="z", size=4):
    return pm.Normal(name, shape=size)


@pytest.mark.parametrize(
    ("mean", "expected"),
    [
        (lambda: pm.Normal("theta", pm.Normal("mu"), pm.HalfNormal("tau"), shape=4), "mu tau"),
        (lambda: pm.Normal("mu") + pm.HalfNormal("tau") * z() + pm.Normal("slope") * X[:, 0], "mu tau"),
        (lambda: pm.math.exp(pm.Normal("log_tau")) * z(), "log_tau"),
        (lambda: X @ (pm.HalfCauchy("local", 1, shape=2) * pm.HalfNormal("tau") * z(size=2)), "local tau"),
        (lambda: pm.Gamma("rate", pm.Exponential("a", 1), pm.Exponential("b", 1), shape=4), "a b"),
        (lambda: pm.Normal("low", pm.Normal("mid", pm.Normal("top"), 1, shape=4), pm.HalfNormal("s")), "top s"),
        (lambda: pm.Normal("low", pm.HalfNormal("tau") * z(), 1), "tau"),
        (lambda: X @ z(size=2) + pm.Normal("intercept"), ""),
    ],
)
def test_hyperparameters_are_worked_out(mean, expected):
    with pm.Model() as model:
        pm.Normal("y", mean(), pm.HalfNormal("noise"), observed=np.ones(4))
    assert [each.name for each in Translation(model, None).hyperparameters] == [*expected.split(), "noise"]


@pytest.mark.slow
def test_the_plain_model_predicts_new_rows_in_the_users_units():
    x, y = (10 + 3 * frame for frame in hp.datasets.sine())
    result, new = hp.sample(x, y, hidden=0), np.array([[0.0], [12], [30]])
    with hp.build_model(x, y, hidden=0):
        pm.set_data({"x": new}, coords={"row": [1, 2, 3]})
        drawn = pm.sample_posterior_predictive(result.idata, var_names=["f", "y"], predictions=True, progressbar=False)
    predicted = drawn["predictions"]
    assert predicted["y"].shape[2:] == (3, 1)
    np.testing.assert_allclose(predicted["f"].mean(("chain", "draw"))[:, 0], result.predict(new)["mean"], rtol=1e-6)


def test_the_fused_block_is_the_net_with_its_output_layer_integrated_out():
    net, rng = hp.blocks.Net(2, 3), np.random.default_rng(1)
    w, y = rng.normal(size=net.n_weights), rng.normal(size=(4, 1))
    features = np.column_stack([np.tanh(X @ w[:6].reshape(2, 3) + w[6:9]), np.ones(4)])
    np.testing.assert_allclose(net(w, X).eval(mode="FAST_COMPILE")[:, 0], features @ w[9:])
    expected = stats.multivariate_normal.logpdf(y[:, 0], cov=features @ features.T / 0.5 + np.eye(4) / 3)
    fused = net.log_likelihood(w[: net.n_hidden_weights], 0.5, 3.0, X, y)
    assert fused.eval(mode="FAST_COMPILE") == pytest.approx(expected, rel=1e-6)
    with pytest.raises(hp.InputError, match="w has shape"):
        net(w[:5], X)


def test_a_hyperprior_block_has_its_density():
    with pm.Model():
        alpha = hp.blocks.precision("alpha", "loguniform:0.1,10")
    assert pm.logp(alpha, 2.0).eval(mode="FAST_COMPILE") == pytest.approx(stats.loguniform.logpdf(2, 0.1, 10))


@pytest.mark.slow
def test_nutpie_samples_the_known_posterior():
    result, known = hp.sample(**reference_case("step"), sampler="pymc"), VALUES["step"]
    assert result.summary["reference"]["certified"] and result.summary["reference"]["sampler"] == "nutpie"
    assert_moments(np.log(result.idata["posterior"]["alpha"]), known["log_alpha_mean"], known["log_alpha_sd"], 0.003)
    assert_moments(np.log(result.idata["posterior"]["beta"]), known["log_beta_mean"], known["log_beta_sd"], 0.002)
