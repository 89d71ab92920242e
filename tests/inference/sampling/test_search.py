import numpy as np
import pytest

import hyperprior as hp
from hyperprior.inference.approximations.evidence import fit_from
from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.sampling.search import rounds
from hyperprior.inference.sampling.search.rounds import Search, search
from hyperprior.inference.workers import Workers
from hyperprior.jobs import pipeline
from hyperprior.models.network import Network

from cases import taught


def test_hopping_escapes_a_fit_that_the_random_starts_all_agree_on(monkeypatch):
    x, y, w = taught()
    problem = hp.build_problem(x, y, hidden=3, standardize=False)
    teachers = fit_from(problem, Start(w, np.array([0.3, 400.0])), Workers())
    one_unit_twice = w.copy()
    Network(("a", "b", "c"), (3,), ("y",)).layers(one_unit_twice)[0][:, 2] = 0
    one_unit_twice[-2] = 0
    monkeypatch.setattr(rounds, "multistart", lambda *_: [Start(one_unit_twice, np.array([0.3, 10.0]))] * 8)
    found = search(problem, 8, Workers())
    assert found.restarts[0].log_evidence < teachers.log_evidence - 50
    assert found.fits[0].log_evidence > teachers.log_evidence - 0.5
    assert found.rugged and found.settled and found.finds >= 10


@pytest.mark.parametrize(("hidden", "helps"), [(1, True), (3, False)])
def test_it_says_whether_a_wider_net_would_help(hidden, helps):
    result = hp.fit(*taught()[:2], hidden=hidden)
    assert result.summary["search"]["wider_helps"] == helps
    assert ("a wider net would fit these data better" in " ".join(str(result).split())) == helps


def test_a_net_with_room_to_spare_is_fitted_without_hopping():
    assert hp.fit("sine").summary["search"]["searches"] == 1


@pytest.mark.parametrize(
    ("finds", "flukes", "last_gain", "settled"),
    [(3, 0.0, 5, True), (2, 0.0, 5, False), (3, 0.0, 15, False), (10, 0.0, 15, True), (12, 0.4, 5, False)],
)
def test_when_a_rugged_search_is_settled(finds, flukes, last_gain, settled):
    assert Search([], [], ([],) * 20, finds, flukes, last_gain, rugged=True).settled == settled


def test_without_a_settled_search_perfect_chains_give_no_certificate_and_no_agreement(monkeypatch):
    arguments = {"X": taught()[0], "y": taught()[1], "hidden": 3, "explain": False}
    sure = hp.check(**arguments).summary
    assert sure["reference"]["certified"] and sure["approximations"]["evidence"]["verdicts"]["predictions"] == "agrees"
    monkeypatch.setattr(pipeline, "search", lambda problem, restarts, workers, _: search(problem, restarts, workers))
    monkeypatch.setattr(Search, "settled", False)
    monkeypatch.setattr(rounds, "WORK_A_RESTART", 1e9)
    with pytest.warns(hp.HyperpriorWarning, match="not certified"):
        unsure = hp.check(**arguments).summary
    assert unsure["reference"]["r_hat"] < 1.01
    assert not unsure["reference"]["certified"] and not unsure["reference"]["log_evidence"]["certified"]
    assert "agrees" not in unsure["approximations"]["evidence"]["verdicts"].values()
    assert unsure["reference"]["log_evidence"]["lower_bound"] < sure["reference"]["log_evidence"]["value"]
