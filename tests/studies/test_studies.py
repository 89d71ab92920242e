"""Each study's numbers, against values worked out apart from it."""

import json
import math
from functools import cache

import numpy as np
import pytest
from pytest import approx

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.options import STUDIES

study = cache(hp.study)


def numbers(name):
    return study(name).summary["numbers"]


def verdicts(name):
    return [claim["verdict"] for claim in study(name).summary["claims"]]


def test_closed_form():
    found = numbers("closed-form")
    assert found["quadrature_error"] < 1e-5
    assert found["worst_z"] < 4
    assert verdicts("closed-form")[:2] == ["holds", "holds"]  # The third is a timing.


def test_map_at_zero():
    found = numbers("map-at-zero")
    four, eight = found["four_readings"], found["eight_readings"]
    assert four["posterior_mean"] == approx([1.804, -1.804, 2.296, -2.296], abs=5e-4)
    assert four["evidence_mean"] == approx([1.853, -1.853, 2.358, -2.358], abs=5e-4)
    assert four["global_map"] == approx([0.033, -0.033, 0.042, -0.042], abs=5e-4)
    assert (four["evidence_sd"], four["mass_of_sd_under_half"]) == approx((2.311, 0.003), abs=5e-4)
    assert abs(four["first_mean_by_mcmc"]["value"] - 1.804) < 4 * four["first_mean_by_mcmc"]["se"]
    assert (four["interior_mode"], eight["interior_mode"]) == (True, False)
    assert eight["posterior_mean"] == approx(four["posterior_mean"], abs=2e-3)
    assert any(line["global_map"] == "zero" and line["mass_near_zero"] < 0.01 for line in found["by_cutoff"])
    assert found["by_cutoff"][-1]["mass_near_zero"] > 0.99
    assert verdicts("map-at-zero") == ["holds", "holds", "overstated"]


def test_penalty_tradeoff():
    found = numbers("penalty-tradeoff")
    assert found["missing_factor"] == approx((30 + 2) / 2)
    assert found["shared_ratio"] == approx(1, rel=1e-5)
    # At MacKay's fixed point αW = γ and βχ² = m − γ, with γ < N; so the ratio is below N(m + 2)/((m − N)(N + 2)).
    for fit in found["fits"]:
        N, m = fit["N"], fit["m"]
        assert fit["stationarity_ratio"] * max(m - N, 0) * (N + 2) < N * (m + 2)
    assert verdicts("penalty-tradeoff")[:3] == ["fails", "holds", "fails"]


def test_prior_is_not_learned():
    found = numbers("prior-is-not-learned")
    # Under Gamma(1, 1), log p(w) = −1.5 log(1 + w²/2) + c.
    assert found["curvature"]["gamma:1,1"] == approx(-1.5 * math.log(1.25 * 1.75 / 1.5**2) / 0.25)
    for case in found["cases"]:
        alpha = np.geomspace(1e-3, 10, 100_001)
        variance = 1 / alpha + 0.3**2
        best = alpha[np.argmax(np.log(alpha) - alpha - 0.5 * (np.log(variance) + case["reading"] ** 2 / variance))]
        assert case["alpha"] == approx(best, rel=1e-3)
    assert verdicts("prior-is-not-learned") == ["holds"] * 3


def test_sufficiency():
    found = numbers("sufficiency")
    wide, narrow = found["counter_example"].values()
    assert (wide["peak_ratio"], wide["total_variation"]) == approx((49, 0.5))
    assert narrow["total_variation"] == approx(0.0097, abs=5e-5)
    assert not wide["map_is_right"] and not narrow["map_is_right"]
    assert found["met"]["total_variation"]["value"] < 0.1 < 0.5 < found["unmet"]["total_variation"]["value"]
    assert verdicts("sufficiency") == ["holds", "holds", "holds", "overstated"]


def test_evidence_and_test_error():
    found = numbers("evidence-and-test-error")
    # No fit can beat the arm's own noise, and a good one comes within a factor of 2 of it.
    noise = np.mean(0.05**2 / hp.datasets.robot_arm()[1].var(ddof=0))
    for nets in found["nets"].values():
        assert 0.95 * noise < min(nets["test_error"]) < 2 * noise
        ranks = np.argsort(np.argsort([nets["log_evidence"], nets["test_error"]]))
        assert nets["by_evidence"]["value"] == approx(-np.corrcoef(ranks)[0, 1])
    assert max(found["test_error"]) > 2 * min(found["test_error"])


def test_marginal_vs_point():
    assert numbers("marginal-vs-point")["peaks"] == approx({"point": 0.2**0.5, "marginal": 0.5}, abs=5e-4)


def test_laplace_basis():
    found = numbers("laplace-basis")
    shares = [found["poisson"][basis][count] for count in ("2", "10") for basis in ("identity", "log")]
    assert shares == approx([0.92214, 0.95950, 0.99079, 0.99170], abs=6e-6)
    assert found["two_modes"] == approx({"broad": 0.7, "tall": 0.3}, abs=1e-4)


def test_occam():
    found = numbers("occam")
    assert found["exercise_28_1"] == approx(
        {"uniform": 0.03125, "sloped": 0.077019, "peak": 1, "laplace": None}, abs=6e-7
    )
    assert found["exercise_28_2"] == approx({"flat": -40.824963, "sloped": -42.533513}, abs=1e-6)
    assert found["shift_a_decade"] == approx(math.log(10), abs=1e-3)
    assert verdicts("occam") == ["holds", "overstated", "holds", "holds"]


def test_description_length():
    found = numbers("description-length")
    assert found["worst_z"] < 4
    assert found["degrees"][np.argmin(found["bits"]["total"])] == 3
    assert found["bits"]["model"] == approx([math.log2(6)] * 6)


def test_evidence_vs_cv():
    found = numbers("evidence-vs-cv")
    assert found["chain_rule_error"] < 1e-8
    assert verdicts("evidence-vs-cv") == ["holds"] * 3


@pytest.mark.parametrize("name", STUDIES[:-1])
def test_a_saved_study_opens_and_shows_its_claims(name, tmp_path):
    study(name).save(tmp_path)
    saved, page = hp.load(tmp_path), hp.report(tmp_path).read_text()
    assert saved.summary == study(name).summary
    assert page.count('class="card"') == len(saved.summary["claims"])
    assert page.count("<img") == 1


def test_the_command(tmp_path, capsys):
    assert main(["study", "--list"]) == 0
    assert tuple(capsys.readouterr().out.splitlines()) == STUDIES
    assert main(["study", "occam", "--json", "--out", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads((tmp_path / "summary.json").read_text())
    assert main(["study", "ockham", "--out", str(tmp_path / "other")]) == 2
    assert "The studies are closed-form" in capsys.readouterr().err
    assert not (tmp_path / "other").exists()
