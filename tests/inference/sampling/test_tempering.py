"""Hidden modes and the log evidence, against importance sampling and quadrature."""

import json

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from scipy.special import logsumexp

import hyperprior as hp
from hyperprior.inference.sampling import reference as reference_module
from hyperprior.inference.sampling.kernels.jumps import DEGREES, align_all
from hyperprior.inference.sampling.proposals import build_mixture
from hyperprior.models.activations import ACTIVATIONS
from hyperprior.models.hyperpriors import as_hyperprior
from hyperprior.models.network import Network

from cases import GAMMAS, REFERENCE, VALUES, assert_mean, linear_data, linear_quadrature, reference_case, relabel

TWO_MODES = json.loads((REFERENCE / "two_modes.json").read_text())


def certified_evidence(result):
    reference = result.summary["reference"]
    assert reference["certified"], reference["reasons"]
    assert reference["log_evidence"]["certified"], reference["log_evidence"]["reasons"]
    return reference["log_evidence"]


def noise_indicator(result, cut):
    return 1.0 * (np.log(result.idata.posterior["beta"].values) < cut)


@pytest.mark.parametrize("name", VALUES)
def test_log_evidence_of_the_known_cases(name):
    result, known = hp.check(**reference_case(name), explain=False), VALUES[name]
    found = certified_evidence(result)
    error = abs(found["value"] - known["log_evidence"])
    assert error < min(0.2, 4 * np.hypot(found["se"], known["log_evidence_se"]))
    verdict = result.summary["approximations"]["evidence"]["verdicts"]["log_evidence"]
    assert verdict == ("differs" if name == "sine" else "agrees")


def test_the_hidden_mode_gets_its_true_mass_and_is_reported(tmp_path):
    result = hp.sample(**reference_case("hidden_mode"))
    reference = result.summary["reference"]
    assert (reference["certified"], reference["sampler"]) == (True, "tempering")
    assert noise_indicator(result, 0.7).mean() == pytest.approx(0.62, abs=0.08)
    assert sorted(mode["mass"]["value"] for mode in reference["modes"])[-2:] == pytest.approx([0.38, 0.62], abs=0.08)
    assert "The fit of each mode" in result.report(tmp_path / "report.html").read_text()


def test_one_mode_pays_for_no_tempering(monkeypatch):
    monkeypatch.setattr(reference_module, "TemperedSampler", None)
    assert hp.sample(**reference_case("sine")).summary["reference"]["certified"]


def test_modes_that_the_budget_cannot_weigh_are_not_certified():
    summary = hp.check(**reference_case("hidden_mode"), draws=50, max_draws=50).summary
    assert not summary["reference"]["certified"]
    assert set(summary["approximations"]["evidence"]["verdicts"].values()) == {"undecided"}


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] * (i >= 4), id=str(i)) for i, case in enumerate(TWO_MODES)]
)
def test_a_certified_answer_to_a_two_mode_case_is_right(case):
    result = hp.check(
        case["x"], case["y"], standardize=False, explain=False, **{k: case[k] for k in ("hidden", "alpha", "beta")}
    )
    assert certified_evidence(result)["value"] == pytest.approx(case["log_evidence"], abs=0.3)
    assert noise_indicator(result, case["cut"]).mean() == pytest.approx(case["noise_mass"], abs=0.1)
    assert_mean(noise_indicator(result, case["cut"]), case["noise_mass"], case["noise_mass_se"])


@pytest.mark.parametrize("gamma", [(1, 0.1), (0.001, 0.001)])
@pytest.mark.parametrize(("rows", "inputs"), [(40, 3), (12, 20)])
def test_linear_log_evidence_matches_quadrature(rows, inputs, gamma):
    x, y = linear_data(rows, inputs)
    prior = hp.Gamma(*gamma)
    found = certified_evidence(hp.check(x, y, hidden=0, **GAMMAS | {"alpha": prior, "beta": prior}))
    assert found["value"] == pytest.approx(linear_quadrature(x, y, gamma, gamma)[3], abs=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": (2, 2), "groups": "layer", "alpha": "loguniform:0.3,30", "beta": "flat:5"},
        {"hidden": 2, "groups": "ard", "alpha": "flat:4", "beta": "gamma:2,1"},
        {"hidden": 3, "groups": "single", "alpha": "fixed:1", "beta": "fixed:2"},
    ],
)
def test_log_evidence_of_any_model_is_the_prior_mean_of_the_likelihood(options):
    """With five rows that average can be taken directly. It is in the user's units."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(5, 2)), rng.normal(3, 10, size=(5, 2))
    problem, count = hp.build_problem(x, y, **options), 400_000
    alpha = as_hyperprior(options["alpha"]).conditional_quantile(rng.random(5000), 0, 0)
    alpha = rng.choice(alpha, (count, problem.n_groups))[:, problem.network.group]
    logs = hp.closed_form.log_likelihood(problem, rng.normal(size=alpha.shape) / np.sqrt(alpha))
    weights = np.exp(logs - logsumexp(logs))
    expected = logsumexp(logs) - np.log(count) - 5 * np.log(y.std(0)).sum()
    found = certified_evidence(hp.check(x, y, **options))
    assert abs(found["value"] - expected) < 4 * np.sqrt(found["se"] ** 2 + (weights**2).sum() + 1 / 5000)


def test_vague_gamma_hyperpriors_give_a_net_the_reweighted_answer():
    vague = {"alpha": "gamma:0.001,0.001", "beta": "gamma:0.001,0.001"}
    case = reference_case("bump")
    w = hp.sample(**case).idata.posterior["w"].values
    logs = np.subtract(*(hp.closed_form.log_posterior(hp.build_problem(**c), w) for c in (case | vague, case)))
    expected = VALUES["bump"]["log_evidence"] + logsumexp(logs) - np.log(logs.size)
    assert certified_evidence(hp.check(**case | vague))["value"] == pytest.approx(expected, abs=0.2)


@given(st.integers(0, 10**6), st.lists(st.integers(1, 4), min_size=1, max_size=2), st.sampled_from(["tanh", "relu"]))
def test_the_proposal_density_ignores_labels_and_alignment_keeps_the_function(seed, hidden, activation):
    rng, network = (
        np.random.default_rng(seed),
        Network(("a", "b"), tuple(hidden), ("y", "z"), activation=ACTIVATIONS[activation]),
    )
    size = network.n_weights + 2
    roots = rng.normal(size=(3, size, 2 * size))
    mixture = build_mixture(network.layout, [(rng.normal(size=size), root @ root.T) for root in roots], np.ones(3), rng)
    w = other = rng.normal(size=network.n_weights)
    for layer, width in enumerate(hidden):
        signs = rng.choice([-1, 1], width) if activation == "tanh" else np.ones(width)
        other = relabel(network, other, layer, rng.permutation(width), signs)
    aligned, logs = align_all(mixture, np.array([np.r_[v, 0.1, 0.2] for v in (w, other)]))
    np.testing.assert_array_equal(aligned[:, 0], aligned[:, 1])
    peer = stats.multivariate_t(mixture.means[0], mixture.factors[0] @ mixture.factors[0].T, df=DEGREES)
    assert logs[0, 0] == pytest.approx(peer.logpdf(aligned[0, 0]) - np.log(3))
    x = rng.normal(size=(5, 2))
    np.testing.assert_allclose(network.predict(aligned[0, 0, :-2], x), network.predict(w, x), atol=1e-12)
