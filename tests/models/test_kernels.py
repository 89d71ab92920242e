"""The numba kernels against the plain PyTensor graph and dense algebra."""

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import hyperprior as hp
from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.models.kernels.marginal import closed_form_density
from hyperprior.models.kernels.net import pull_back
from hyperprior.models.kernels.target import log_density, restore
from hyperprior.models.network import Network
from hyperprior.models.pymc.forms import network_graph

SPECS = st.sampled_from(["gamma:2,0.5", "loguniform:0.01,100", "uniformsd:0.1,10", "flat:50", "fixed:1.5"])


@numba.njit
def evaluate(target, position):
    gradient = np.empty(len(position))
    log_prior, likelihood = log_density(target, position, 1.0, gradient, np.True_)
    return log_prior, likelihood, gradient


@st.composite
def problems(draw):
    """Sizes on both sides of every block boundary."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    rows, inputs, targets = draw(st.integers(2, 37)), draw(st.integers(1, 9)), draw(st.integers(1, 5))
    problem = hp.build_problem(
        rng.normal(size=(rows, inputs)),
        rng.normal(size=(rows, targets)),
        hidden=draw(st.lists(st.integers(1, 18), max_size=3)),
        groups=draw(st.sampled_from(["single", "layer", "ard"])),
        alpha=draw(SPECS),
        beta=draw(SPECS),
        activation=draw(st.sampled_from(["tanh", "relu"])),
        weights=draw(st.sampled_from([None, rng.uniform(0.2, 3, rows)])),
    )
    return problem, rng.normal(0, 0.6, problem.network.n_weights), rng


def slope_along(function, point, direction):
    return (function(point + 1e-6 * direction) - function(point - 1e-6 * direction)) / 2e-6


@pytest.mark.parametrize("rows", [2048, 2049, 5000])
def test_sums_over_long_tables_are_whole(rows):
    rng = np.random.default_rng(0)
    problem = hp.build_problem(rng.normal(size=(rows, 5)), rng.normal(size=(rows, 2)), hidden=(7, 3))
    at, cotangent = Expansion(problem, rng.normal(size=problem.network.n_weights)), rng.normal(size=(2, rows))
    np.testing.assert_allclose(
        pull_back(problem.network.on(problem.x), at.w, cotangent),
        np.einsum("tnm,tm->n", at.jacobian, cotangent),
        atol=1e-9,
    )


def test_tanh_is_accurate_everywhere():
    x = np.concatenate([np.linspace(-25, 25, 20001), 10.0 ** np.arange(-100, 100, 5)])
    f = Network(("x",), (1,), ("y",)).predict(np.array([1.0, 0, 1, 0]), x[:, None])
    np.testing.assert_allclose(f[:, 0], np.tanh(x), rtol=2e-15)


@pytest.mark.parametrize("hidden", [0, 5, (4, 9), (3, 2, 3)])
def test_outputs_jacobian_and_hessian_match_the_graph(hidden):
    rng = np.random.default_rng(0)
    problem = hp.build_problem(rng.normal(size=(19, 3)), rng.normal(size=(19, 2)), hidden=hidden)
    w, beta = pt.dvector(), np.array([2.0, 3.0])
    f = network_graph(problem.network, w, problem.x)
    energy = 0.5 * (0.7 * (w**2).sum() + (beta * (f - problem.y) ** 2).sum())
    cotangent, direction = rng.normal(size=(19, 2)), rng.normal(size=problem.network.n_weights)
    wanted = [f, pt.grad((f * cotangent).sum(), w), pt.grad(pt.grad(energy, w) @ direction, w)]
    point = rng.normal(size=problem.network.n_weights)
    outputs, pulled, curved = pytensor.function([w], wanted, mode="FAST_COMPILE")(point)

    at = Expansion(problem, point)
    np.testing.assert_allclose(problem.network.predict(point, problem.x), outputs, atol=1e-13)
    np.testing.assert_allclose(np.einsum("tnm,mt->n", at.jacobian, cotangent), pulled, atol=1e-11)
    np.testing.assert_allclose(at.precision(np.array([0.7, *beta]), "hessian") @ direction, curved, atol=1e-5)


@given(problems())
def test_closed_form_kernel_matches_the_public_functions(case):
    problem, w, rng = case
    value, gradient = closed_form_density(w, problem.density.specification)
    assert value == pytest.approx(hp.closed_form.log_prior(problem, w) + hp.closed_form.log_likelihood(problem, w))
    direction = rng.normal(size=len(w))
    expected = slope_along(lambda v: hp.closed_form.log_posterior(problem, v), w, direction)
    assert gradient @ direction == pytest.approx(expected, rel=1e-5, abs=1e-5)


@given(problems(), st.sampled_from([0.0, 0.7, 100.0]))
def test_collapsed_kernel_matches_dense_algebra(case, stiffness):
    problem, w, rng = case
    network, stiffness = problem.network, np.full(problem.n_groups, stiffness)
    h = np.clip(rng.uniform(0.5, 3, len(problem.priors)), *problem.bounds)
    target, position = problem.density.target(stiffness), problem.density.position(w, h, stiffness)
    _, likelihood, gradient = evaluate(target, position)

    features = problem.x
    for layer in network.layers(w)[:-1]:
        summed = features @ layer[:-1] + layer[-1]
        features = np.tanh(summed) if network.activation.name == "tanh" else np.maximum(summed, 0)
    features = np.column_stack([features, np.ones(len(features))])
    alpha = network.layers(h[network.group])[-1]
    expected = 0.0
    for t, beta in enumerate(h[problem.n_groups :]):
        covariance = (
            features / alpha[:, t] @ features.T
            + np.eye(len(features)) / beta / problem.density.specification.row_weights
        )
        expected += stats.multivariate_normal(cov=covariance).logpdf(problem.y[:, t])
    assert likelihood == pytest.approx(expected, rel=1e-10)

    direction = rng.normal(size=len(position))
    slope = slope_along(lambda point: sum(evaluate(target, point)[:2]), position, direction)
    assert gradient @ direction == pytest.approx(slope, rel=1e-5, abs=1e-5)


@given(problems())
def test_restored_output_weights_have_the_conditional_mean_and_covariance(case):
    problem, w, rng = case
    hidden, stiffness = problem.density.n_sampled, np.ones(problem.n_groups)
    h = np.clip(rng.uniform(0.5, 3, len(problem.priors)), *problem.bounds)
    normals = np.vstack([np.zeros(len(w) - hidden), np.eye(len(w) - hidden)])
    positions = np.tile(problem.density.position(w, h, stiffness), (len(normals), 1))
    draws, precisions, _ = restore(problem.density.target(stiffness), positions, normals)
    if linear := problem.density.diagonalised:
        draws = linear.weights(precisions, normals)

    np.testing.assert_allclose(precisions[0], h)
    np.testing.assert_allclose(draws[0, :hidden], w[:hidden])
    at, root = Expansion(problem, draws[0]), (draws[1:] - draws[0])[:, hidden:]
    np.testing.assert_allclose(at.descent(h)[hidden:], 0, atol=1e-9)
    precision = at.precision(h, "gauss-newton")[hidden:, hidden:]
    np.testing.assert_allclose(root.T @ root @ precision, np.eye(len(precision)), atol=1e-9)


@pytest.mark.parametrize(
    ("groups", "names", "counts"),
    [
        ("single", ("all",), [17]),
        ("layer", ("layer 1", "output layer"), [9, 8]),
        ("ard", ("a", "b", "layer 1 biases", "output layer"), [3, 3, 3, 8]),
    ],
)
def test_groups(groups, names, counts):
    network = Network(("a", "b"), (3,), ("y", "z"), groups)
    assert network.group_names == names
    assert np.bincount(network.group).tolist() == counts
