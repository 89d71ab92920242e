"""Bridged masses, against importance sampling that shares no code with them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st

import hyperprior as hp
from hyperprior.inference.approximations.evidence import functions_of
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import pool
from hyperprior.inference.posterior.monte_carlo import posterior_mean
from hyperprior.inference.sampling import reference
from hyperprior.inference.sampling.log_evidence import lower_bound
from hyperprior.inference.sampling.modes import Modes
from hyperprior.inference.sampling.regions import partition, survey
from hyperprior.inference.sampling.regions.bridge import annealed_bridge, total
from hyperprior.inference.sampling.search.rounds import rough_fits
from hyperprior.inference.workers import Workers

from cases import REFERENCE, VALUES, assert_mean, reference_case

TWO_MODES = [case for case in json.loads((REFERENCE / "two_modes.json").read_text()) if case["hidden"] == 2]


@pytest.fixture
def by_regions(monkeypatch):
    real = reference.terrain_of
    monkeypatch.setattr(reference, "terrain_of", lambda task: replace(real(task), rugged=True))


def assert_evidence(found, known):
    assert abs(found["value"] - known["log_evidence"]) < 4 * np.hypot(found["se"], known["log_evidence_se"])
    assert known["log_evidence"] - 1 < found["lower_bound"] < known["log_evidence"] + 3 * known["log_evidence_se"]


@pytest.mark.parametrize("name", ["step", "bump"])
def test_the_evidence_counts_every_copy_once(name, by_regions):
    found = hp.check(**reference_case(name), explain=False).summary["reference"]
    assert (found["sampler"], found["certified"], found["log_evidence"]["certified"]) == ("regions", True, True)
    assert_evidence(found["log_evidence"], VALUES[name])


@pytest.mark.parametrize("case", TWO_MODES, ids=range(len(TWO_MODES)))
def test_two_regions_get_their_true_masses(case, by_regions):
    model = {key: case[key] for key in ("hidden", "alpha", "beta")}
    result = hp.check(case["x"], case["y"], standardize=False, explain=False, **model)
    assert result.summary["reference"]["sampler"] == "regions"
    assert_evidence(result.summary["reference"]["log_evidence"], case)
    assert_mean(1.0 * (np.log(result.draws.beta) < case["cut"]), case["noise_mass"], case["noise_mass_se"])


def surveyed(copies):
    problem, workers = hp.build_problem(**reference_case("bump")), Workers()
    found = survey.Survey(problem, rough_fits(problem, 1, workers) * copies, 4, workers)
    found.divide()
    found.extend(2000)
    return found


def assert_bump(mass):
    known = VALUES["bump"]
    assert mass.resolved and mass.se < 0.1
    assert abs(mass.value - known["log_evidence"]) < 4 * np.hypot(mass.se, known["log_evidence_se"])
    assert mass.low < known["log_evidence"] < mass.high


def test_a_region_that_is_cut_into_cells_keeps_its_mass(monkeypatch):
    def each_alone(network, visits, rng):
        return [([i], (visit.positions.mean(0), visit.covariance)) for i, visit in enumerate(visits)]

    assert len(surveyed(3).regions) == 1
    monkeypatch.setattr(survey, "places", each_alone)
    regions = surveyed(3).regions
    assert len(regions) == 3 + len(survey._HEATS)
    assert_bump(total([region.mass for region in regions]))


def test_annealing_bridges_to_the_same_mass(monkeypatch):
    cells, real = [], survey.bridge
    monkeypatch.setattr(survey, "bridge", lambda cell, rng: cells.append(cell) or real(cell, rng))
    tuning = surveyed(1)._leaders[0]
    assert_bump(annealed_bridge(cells[-1], *tuning, 600_000, np.random.default_rng(0), Workers()))


def test_relabelled_visits_are_to_one_place():
    rng, layout = np.random.default_rng(0), hp.build_problem("sine", hidden=2).density.layout
    centre = np.array([1.0, 3, -2, 0.5, 0, 0])
    means = centre, centre[[1, 0, 3, 2, 4, 5]] * [-1, 1, -1, 1, 1, 1], centre + 2
    visits = [partition.Visit(rng.normal(mean, 0.1, (200, 6)), 0.01 * np.eye(6), -i) for i, mean in enumerate(means)]
    assert [members for members, _ in partition.places(layout, visits, rng)] == [[0, 1], [2]]


@given(st.floats(0.1, 8), st.integers(1, 3000), st.integers(0, 999))
def test_the_lower_bound_holds_however_heavy_the_tail(sd, count, seed):
    bound = lower_bound(np.random.default_rng(seed).normal(-(sd**2) / 2, sd, count))  # The mean weight is 1.
    assert bound < 0
    assert bound > -0.6 or sd > 1 or count < 500


@given(st.floats(0.1, 0.9), st.floats(0.02, 0.1), st.integers(0, 999))
def test_pooled_draws_carry_the_error_of_the_weights(share, error, seed):
    problem = hp.build_problem("sine", hidden=0)
    regions = [Draws(problem, np.full((4, 2000, 2), value), np.ones((4, 2000, 2)), {}) for value in (1.0, 0.0)]
    pooled = pool(regions, np.log([share, 1 - share]), np.array([error, 0]), 2000, np.random.default_rng(seed))
    found = posterior_mean(pooled.w[..., 0])
    assert found.value == pytest.approx(share, abs=0.003)
    assert found.se == pytest.approx(share * (1 - share) * error, rel=0.3)
    np.testing.assert_array_equal(pooled.statistics["mode"], 1 - pooled.w[..., 0])


def test_to_be_nearest_to_a_mode_is_not_to_visit_it(checked):
    draws = checked.draws
    fit = rough_fits(draws.problem, 1, Workers())[0]
    both = functions_of(draws.problem, [fit, fit])
    for shift, visited in ((0.01, True), (1.0, False)):
        modes = Modes([fit, fit], replace(both, values=both.values + np.array([-shift, shift])[:, None, None]))
        labelled = modes.label(draws)
        assert 0.2 < labelled.statistics["mode"].mean() < 0.8
        assert modes.all_visited(labelled) == visited


def test_a_shelf_with_no_optimum_is_weighed():
    """Every search ends at one fit, whose region holds e^−42.3. Importance sampling proves e^−41.4 in all."""
    rng = np.random.default_rng([12, 150])
    rows, inputs = int(rng.integers(100, 401)), int(rng.integers(3, 7))
    x = rng.uniform(-1.7, 1.7, (rows, inputs)) @ (np.eye(inputs) + rng.normal(0, 0.3, (inputs, inputs)))
    x[:, 0] = np.round(x[:, 0]) if rng.random() < 0.4 else x[:, 0]
    u = x @ rng.normal(size=(inputs, 3))
    u = (u / u.std(0)).T
    signal = np.sin(1.5 * u[0]) + 0.5 * u[1] ** 2 + 0.5 * np.abs(u[2])
    y = signal + rng.normal(0, signal.std() * np.exp(rng.uniform(np.log(0.01), np.log(0.1))), rows)
    found = hp.check(x, y / y.std(), hidden=3, explain=False).summary["reference"]
    assert found["certified"] and found["log_evidence"]["value"] == pytest.approx(-41.32, abs=0.15)
