import os
import subprocess
import sys

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats
from scipy.special import logsumexp

import hyperprior as hp

from cases import VALUES, assert_mean, assert_moments, mean_and_error, reference_case

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(15, 2)), RNG.normal(5, 3, size=(15, 2))


def value_and_gradient(model, point, mode=None):
    return model.compile_fn([model.logp(), model.dlogp()], mode=mode)(point)


@pytest.mark.parametrize("mode", ["NUMBA", "FAST_COMPILE"])
def test_the_closed_form_op_is_the_plain_graph_when_precisions_are_fixed(mode):
    options = {"hidden": (3, 2), "alpha": "fixed:0.5", "beta": "fixed:4"}
    point = {"w": RNG.normal(size=23)}
    plain = value_and_gradient(hp.build_model(X, Y, **options), point, "FAST_COMPILE")
    fused = value_and_gradient(hp.build_model(X, Y, form="closed-form", **options), point, mode)
    np.testing.assert_allclose(fused[0], plain[0], rtol=1e-12)
    np.testing.assert_allclose(fused[1], plain[1], atol=1e-10)


@pytest.mark.parametrize("beta", ["flat:0.8", "uniformsd:1,5"])
def test_the_closed_form_is_the_plain_model_integrated_over_alpha_and_beta(beta):
    options = {"hidden": 2, "alpha": "loguniform:0.3,2", "beta": beta}
    w, grid = RNG.normal(size=9), np.arange(-16, 16, 0.4)
    plain = hp.build_model(X, Y[:, 0], **options)
    logp, names = plain.compile_logp(), [value.name for value in plain.value_vars]
    joint = [logp(dict(zip(names, ([a], [b], w), strict=True))) for a in grid for b in grid]
    fused = hp.build_model(X, Y[:, 0], form="closed-form", **options).compile_logp()({"w": w})
    assert fused == pytest.approx(logsumexp(joint) + 2 * np.log(0.4), abs=1e-4)


def test_the_collapsed_op_is_the_plain_graph_with_the_output_layer_integrated():
    """At the output layer's conditional mode, the integral is the joint density times √det(2π covariance)."""
    options = {"hidden": 3, "groups": "ard", "alpha": "gamma:2,1", "beta": "gamma:3,1"}
    precisions = {"alpha_log__": RNG.normal(size=4), "beta_log__": RNG.normal(size=2)}
    hidden, plain = RNG.normal(size=9), hp.build_model(X, Y, **options)
    joint = plain.compile_fn([plain.logp(), plain.dlogp()], mode="FAST_COMPILE")

    def at(output):
        return joint(precisions | {"w": np.concatenate([hidden, output])})

    slope = at(np.zeros(8))[1][-8:]
    precision = np.array([slope - at(unit)[1][-8:] for unit in np.eye(8)])
    expected = at(np.linalg.solve(precision, slope))[0] - 0.5 * np.linalg.slogdet(precision / (2 * np.pi))[1]
    collapsed = hp.build_model(X, Y, form="collapsed", **options)
    density = collapsed.compile_fn([collapsed.logp(), collapsed.dlogp()])
    value, gradient = density(precisions | {"w_hidden": hidden})
    assert value == pytest.approx(expected, rel=1e-10)

    def moved(step):
        parts = np.split(step, [4, 6])
        point = precisions | {"w_hidden": hidden}
        return density({name: point[name] + part for name, part in zip(point, parts, strict=True)})[0]

    np.testing.assert_allclose(gradient, [(moved(e) - moved(-e)) / 2e-6 for e in 1e-6 * np.eye(15)], atol=1e-6)


@pytest.mark.parametrize("form", ["plain", "closed-form", "collapsed"])
def test_every_form_samples_the_known_posterior(form):
    case, known = reference_case("step"), VALUES["step"]
    model = hp.build_model(form=form, **case)
    with model:
        trace = pm.sample(2000, chains=4, nuts_sampler="nutpie", target_accept=0.95, random_seed=1, progressbar=False)
    if form == "closed-form":
        problem = hp.build_problem(**case)
        squares = problem.squares(trace.posterior["w"].values)
        h = np.random.default_rng(0).gamma(1 + problem.counts / 2, 1 / (np.array([0.1, 0.01]) + squares / 2))
        alpha, beta = h[..., 0], h[..., 1]
    else:
        alpha, beta = trace.posterior["alpha"], trace.posterior["beta"]
    assert_moments(np.log(alpha), known["log_alpha_mean"], known["log_alpha_sd"], 0.003)
    assert_moments(np.log(beta), known["log_beta_mean"], known["log_beta_sd"], 0.002)
    assert_mean(np.log(alpha), *mean_and_error(np.log(hp.sample(**case).idata.posterior["alpha"])))


def test_the_plain_model_fits_by_advi():
    with hp.build_model(**reference_case("step")):
        draws = pm.fit(20000, obj_optimizer=pm.adam(learning_rate=0.01), random_seed=0, progressbar=False).sample(
            500, random_seed=0
        )
    known = VALUES["step"]
    assert abs(np.log(draws.posterior["beta"]).mean() - known["log_beta_mean"]) < 2 * known["log_beta_sd"]


def test_default_priors_reach_from_flat_functions_to_wild_ones():
    """The figures that `docs/models.md` quotes."""
    x, y = hp.datasets.sine()
    model = hp.build_model(x, y)
    assert {"alpha", "beta", "w", "y"} <= set(model.named_vars)
    with model:
        prior = pm.sample_prior_predictive(4000, random_seed=0)
    assert prior.prior_predictive["y"].shape == (1, 4000, 40, 1)
    problem = hp.build_problem(x, y)
    f_sd = problem.network.predict(prior.prior["w"].values[0], problem.x).std(1)
    by_hand = RNG.normal(size=(4000, 25)) * 10 ** RNG.uniform(-3, 1.5, (4000, 1))
    assert stats.ks_2samp(f_sd.ravel(), problem.network.predict(by_hand, problem.x).std(1).ravel()).pvalue > 0.001
    shares = np.histogram(f_sd, [0, 0.01, 0.1, 10, np.inf])[0] / 4000
    assert shares.min() > 0.1
    assert stats.kstest(prior.prior["beta"].values.ravel() ** -0.5, stats.uniform(0, 10).cdf).pvalue > 0.001


@pytest.mark.parametrize("form", ["plain", "closed-form", "collapsed"])
def test_single_precision_gives_the_same_density(form):
    double = hp.build_model(X, Y, hidden=2, form=form)
    point = {name: RNG.normal(value).astype("f4") for name, value in double.initial_point().items()}
    expected = value_and_gradient(double, point, "FAST_COMPILE")
    with pytensor.config.change_flags(floatX="float32"):
        found = value_and_gradient(hp.build_model(X, Y, hidden=2, form=form), point, "FAST_COMPILE")
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-5)
    np.testing.assert_allclose(found[1], expected[1], atol=1e-5 * np.abs(expected[1]).max())


SINGLE_PRECISION = """
import pymc as pm, hyperprior as hp
for form in ("plain", "closed-form", "collapsed"):
    pm.sample(50, tune=50, chains=1, model=hp.build_model("sine", hidden=1, form=form), random_seed=0, quiet=True)
result = hp.check("sine", hidden=0, alpha=1.0, advi=True, explain=False, log_evidence=False)
print(result.summary["approximations"]["advi"]["verdicts"]["predictions"])
"""


@pytest.mark.slow
def test_every_form_samples_and_advi_fits_under_the_float32_flag():
    env = os.environ | {"PYTENSOR_FLAGS": "floatX=float32"}
    printed = subprocess.run([sys.executable, "-c", SINGLE_PRECISION], env=env, check=True, capture_output=True).stdout
    assert printed.split()[-1] == b"agrees"


def test_an_improper_model_is_refused():
    with pytest.raises(hp.InputError, match=r"improper.*cut-off"):
        hp.build_model(X, Y, alpha="flat")
