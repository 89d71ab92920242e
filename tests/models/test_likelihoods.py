"""Each likelihood's kernel, NumPy form and PyMC definition, against each other and against SciPy."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import integrate, special, stats

import hyperprior as hp
from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.models.kernels.target import likelihood_at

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

    value, gradient = likelihood_at(point, problem.density.specification)
    assert value == pytest.approx(truth(point), rel=1e-10)
    slope = (truth(point + 1e-7 * direction) - truth(point - 1e-7 * direction)) / 2e-7
    assert gradient @ direction == pytest.approx(slope, rel=1e-4, abs=1e-4)
    at, h = Expansion(problem, point[:size]), np.exp(point[size:])
    assert at.log_likelihood(h) == pytest.approx(value, rel=1e-10)
    np.testing.assert_allclose(at.descent(h) + h[0] * at.w, gradient[:size], rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose((rows - h[1:] * at.squares(h)[1:]) / 2, gradient[size + 1 :], rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "more"),
    [("student:3.5", {"transform": "log"}), ("varying", {"activation": "relu"}), (2, {}), (3, {"groups": "layer"})],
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
