"""Each likelihood's kernel, NumPy form and PyMC definition, against each other and against SciPy."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import integrate, special, stats

import hyperprior as hp
from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.models.kernels.target import likelihood_at

from cases import with_ones

KINDS = ["student:3.5", "varying", 2, 3, 7]
GAMMAS = {"alpha": "gamma:2,1", "beta": "gamma:2,0.5"}


def stated(kind, rng, rows=21, targets=2):
    """A number is a count of classes."""
    x = rng.normal(size=(rows, 3))
    if isinstance(kind, int):
        return {"X": x, "y": np.arange(rows) % kind, "likelihood": "categorical", "alpha": GAMMAS["alpha"]}
    y, weights = rng.gamma(2, size=(rows, targets)), rng.uniform(0.3, 2, rows)
    return {"X": x, "y": y, "likelihood": kind, "weights": weights, **GAMMAS}


def by_scipy(problem, kind, w, beta):
    f, y = problem.network.predict(w, problem.x), problem.y
    if isinstance(kind, int):
        p = special.softmax(np.hstack([0 * f, f]) if kind == 2 else f, axis=1)
        return stats.multinomial(1, p).logpmf(np.eye(kind)[y[:, 0].astype(int)]).sum()
    sd, targets = (beta * problem.row_weights[:, None]) ** -0.5, y.shape[1]
    if kind == "varying":
        return stats.norm(f[:, :targets], sd * np.exp(f[:, targets:])).logpdf(y).sum()
    return stats.t(3.5, f, sd).logpdf(y).sum()


@given(
    st.integers(0, 999),
    st.sampled_from(KINDS),
    st.integers(14, 40),
    st.lists(st.integers(1, 9), max_size=2),
    st.sampled_from(["tanh", "relu"]),
)
def test_the_kernel_and_the_numpy_form_match_scipy(seed, kind, rows, hidden, activation):
    rng = np.random.default_rng(seed)
    problem = hp.build_problem(**stated(kind, rng, rows, 1 + seed % 3), hidden=hidden, activation=activation)
    size = problem.network.n_weights
    point, direction = rng.normal(0, 0.5, (2, size + len(problem.priors)))

    def truth(at):
        return by_scipy(problem, kind, at[:size], np.exp(at[size + 1 :]))

    at, h = Expansion(problem, point[:size]), np.exp(point[size:])
    found = [(at.log_likelihood(h), np.r_[at.descent(h) + h[0] * at.w, 0, (rows - h[1:] * at.squares(h)[1:]) / 2])]
    if kind != "varying":
        found.append(likelihood_at(point, problem.density.specification))
    slope = (truth(point + 1e-7 * direction) - truth(point - 1e-7 * direction)) / 2e-7
    for value, gradient in found:
        assert value == pytest.approx(truth(point), rel=1e-10)
        assert gradient @ direction == pytest.approx(slope, rel=1e-4, abs=1e-4)


@given(
    st.integers(0, 999), st.integers(5, 40), st.lists(st.integers(1, 9), max_size=2), st.sampled_from(["single", "ard"])
)
def test_the_kernel_of_varying_noise_matches_dense_algebra(seed, rows, hidden, groups):
    rng, targets = np.random.default_rng(seed), 1 + seed % 3
    problem = hp.build_problem(**stated("varying", rng, rows, targets), hidden=hidden, groups=groups)
    network, density = problem.network, problem.density
    point, direction = rng.normal(0, 0.4, (2, density.n_sampled + len(problem.priors)))

    def truth(at):
        w, h, features = np.zeros(network.n_weights), np.exp(at[density.n_sampled :]), problem.x
        w[density.sampled] = at[: density.n_sampled]
        for layer in network.layers(w)[:-1]:
            features = np.tanh(with_ones(features) @ layer)
        features, alpha = with_ones(features), network.layers(h[network.group])[-1]
        noise = np.exp(2 * features @ network.layers(w)[-1][:, targets:]) / h[-targets:] / problem.row_weights[:, None]
        covariances = [features / alpha[:, t] @ features.T + np.diag(noise[:, t]) for t in range(targets)]
        return sum(stats.multivariate_normal(cov=c).logpdf(y) for c, y in zip(covariances, problem.y.T, strict=True))

    value, gradient = likelihood_at(point, density.specification)
    assert value == pytest.approx(truth(point), rel=1e-8)
    slope = (truth(point + 1e-5 * direction) - truth(point - 1e-5 * direction)) / 2e-5
    assert gradient @ direction == pytest.approx(slope, rel=1e-4, abs=1e-4)


def test_varying_noise_is_its_pymc_definition_with_the_means_weights_integrated_out():
    """The definition is quadratic in those, so Laplace's method integrates them out exactly."""
    rng, options = (
        np.random.default_rng(0),
        stated("varying", np.random.default_rng(1)) | {"hidden": 2, "activation": "relu"},
    )
    problem, plain, fused = (
        hp.build_problem(**options),
        hp.build_model(**options),
        hp.build_model(**options, form="collapsed"),
    )
    point = {name: rng.normal(0, 0.5, value.shape) for name, value in fused.initial_point().items()}
    h, density = np.exp(np.r_[point["alpha_log__"], point["beta_log__"]]), problem.density
    stiffness, w = np.zeros(1), np.zeros(problem.network.n_weights)
    w[density.sampled] = point["w_hidden"]
    w = density.restore(density.position(w, h, stiffness)[None], stiffness)[0][0]
    whole, rest = (
        {"alpha_log__": point["alpha_log__"], "beta_log__": point["beta_log__"], "w": w},
        density.order[density.n_sampled :],
    )
    slope = plain.compile_dlogp([plain["w"]], mode="FAST_COMPILE")
    curvature = [slope(whole)[rest] - slope(whole | {"w": w + step})[rest] for step in np.eye(len(w))[rest]]
    np.testing.assert_allclose(slope(whole)[rest], 0, atol=1e-9)
    expected = (
        plain.compile_logp(mode="FAST_COMPILE")(whole) - np.linalg.slogdet(np.array(curvature) / (2 * np.pi))[1] / 2
    )
    assert fused.compile_logp(mode="FAST_COMPILE")(point) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "more"),
    [("student:3.5", {"transform": "log"}), (2, {"activation": "relu"}), (3, {"groups": "layer"})],
)
def test_the_kernel_matches_the_pymc_definition(kind, more):
    rng = np.random.default_rng(0)
    plain, fused = (
        hp.build_model(**stated(kind, np.random.default_rng(1)), hidden=3, form=form, **more)
        for form in ("plain", "collapsed")
    )
    point = {name: rng.normal(0, 0.5, value.shape) for name, value in plain.initial_point().items()}
    for compiled in ("compile_logp", "compile_dlogp"):
        ours, theirs = (getattr(model, compiled)(mode="FAST_COMPILE")(point) for model in (fused, plain))
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS[:4])
def test_the_hessian_is_the_slope_of_the_gradient_and_gauss_newton_is_its_mean(kind):
    rng = np.random.default_rng(0)
    problem = hp.build_problem(**stated(kind, rng), hidden=2)
    w, direction = rng.normal(0, 0.4, (2, problem.network.n_weights))
    at, h = Expansion(problem, w), rng.uniform(0.5, 2, len(problem.priors))
    slope = (at.moved(-1e-6 * direction).descent(h) - at.moved(1e-6 * direction).descent(h)) / 2e-6
    np.testing.assert_allclose(at.precision(h, "hessian") @ direction, slope, rtol=1e-5, atol=1e-5)

    likelihood, precision = problem.likelihood, problem.precision(h[1:])
    f = np.broadcast_to(at.f, (20_000, *at.f.shape))
    slopes = likelihood.slope(f, likelihood.simulate(f, precision, rng), precision)
    squares = np.einsum("dmk,km->d", slopes, direction @ at.jacobian) ** 2
    fisher = direction @ at.precision(h, "gauss-newton") @ direction - h[0] * direction @ direction
    assert abs(squares.mean() - fisher) < 4 * stats.sem(squares)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_beta_is_integrated_out_as_quadrature_would(kind):
    rng = np.random.default_rng(0)
    problem = hp.build_problem(**stated(kind, rng, targets=1), hidden=2)
    w = rng.normal(0, 0.4, problem.network.n_weights)
    ours = hp.closed_form.log_likelihood(problem, w)
    ratio = integrate.quad(
        lambda b: np.exp(by_scipy(problem, kind, w, b) - ours) * stats.gamma.pdf(b, 2, scale=2), 0, 30
    )
    assert ratio[0] == pytest.approx(1, abs=1e-4)
