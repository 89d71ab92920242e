"""Verdicts on draws that are not certified."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import hyperprior as hp
from hyperprior.inference.diagnosis.relevance import relevance
from hyperprior.inference.diagnosis.verdicts import Judge
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import Ensemble, pool
from hyperprior.inference.posterior.predictive import NormalPredictive
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.sampling import convergence
from hyperprior.inference.sampling.log_evidence import LogEvidence
from hyperprior.inference.sampling.search.rounds import Search
from hyperprior.inference.workers import Workers

from cases import taught

PROBES = Probes(np.zeros((1, 1)), np.zeros((0, 1)))
ONE = np.ones((1, 1))
STANDARD = SimpleNamespace(h=None, predictive=lambda x: NormalPredictive(0 * ONE, 0.6 * ONE, ONE))


def constant(means, seed=0):
    """Chains of a constant function, each N(its mean, 0.6²), under noise of sd 0.8."""
    f = np.random.default_rng(seed).normal(np.reshape(means, (-1, 1)), 0.6, (len(means), 4000))
    w = np.stack([0 * f, f], axis=-1)
    return Draws(hp.build_problem([0.0, 1, 2], [0.0, 1, 2], hidden=0), w, np.full(w.shape, 0.8**-2), {})


def predictions(means, low, high, complete=True):
    regions = tuple(constant([mean] * 4, seed) for seed, mean in enumerate(means))
    doubt = Ensemble(regions, np.array(low, float), np.array(high, float), complete)
    pooled = pool(list(regions), doubt.high, 0 * doubt.high, 4000, np.random.default_rng(0))
    return Judge(pooled, doubt, PROBES, Workers()).measure(STANDARD)["predictions"]


def test_the_range_is_that_of_quadrature_over_all_weightings():
    y = np.linspace(-9, 9, 3001)
    mixtures = [
        share * stats.norm.pdf(y, 1.2) + (1 - share) * stats.norm.pdf(y, -0.9) for share in np.linspace(0, 1, 101)
    ]
    exact = [stats.entropy(p, stats.norm.pdf(y)) for p in mixtures]
    found = predictions([1.2, -0.9], [-np.inf] * 2, [0, 0], complete=False)
    assert (found.verdict, found.basis) == ("differs", "range")
    assert 0.85 * min(exact) < found.low < min(exact)  # Bins lose a little, and the Monte Carlo error is taken off.
    assert found.high == pytest.approx(max(exact), rel=0.06)


def test_regions_that_each_differ_may_agree_together():
    assert predictions([0.3, -0.3], [-np.inf] * 2, [0, 0]).verdict == "undecided"
    assert predictions([0.3, -0.3], [-0.1] * 2, [0.1, 0.1]).verdict == "agrees"


@pytest.mark.parametrize(("own", "verdict"), [((-30, -20), "differs"), ((-3, 3), "undecided"), ((20, 30), "agrees")])
def test_rough_weights_narrow_the_range(own, verdict):
    assert predictions([0.0, 1.0], [own[0], -1], [own[1], 1]).verdict == verdict


def test_agreement_needs_a_complete_ensemble():
    found = predictions([0.0], [0], [0], complete=False)
    assert found.verdict == "undecided" and found.high < found.tolerance


def test_a_certificate_does_not_cover_probes_at_which_the_chains_differ():
    found = Judge(constant([0.3, 0.3, -0.3, -0.3]), None, PROBES, Workers()).measure(STANDARD)["predictions"]
    assert found.value < 0.005
    assert (found.verdict, found.basis) == ("undecided", "range")


@pytest.mark.parametrize(
    ("claimed", "doubts", "verdict"),
    [
        (-10.5, (), "agrees"),
        (-10.78, (), "undecided"),
        (-10.5, ("x",), "undecided"),
        (-14, ("x",), "differs"),
        (0, ("x",), "undecided"),
    ],
)
def test_a_doubted_evidence_is_judged_by_its_bound_alone(claimed, doubts, verdict):
    """At −10.78 the margin of 16 batches would agree, and that of 8 replicates does not."""
    truth = LogEvidence(-10.0, 0.1, 7, -12.0, doubts)
    assert Judge(constant([0.0]), None, PROBES, Workers()).log_evidence(claimed, truth).verdict == verdict


def test_draws_that_contradict_the_closed_form_are_not_certified(checked):
    wrong = replace(checked.draws, precisions=checked.draws.precisions * [1, 1.1])
    found = convergence.assess(wrong, checked._run.probes)
    assert found.r_hat < 1.01 and not found.exact
    assert "closed form" in found.reasons[0]


def test_doubted_draws_call_no_input_irrelevant():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    draws = hp.sample(x, x[:, 0] + rng.normal(0, 0.3, 60), hidden=0, groups="ard").draws
    for doubt, verdicts in ((None, [True, False]), (Ensemble.of(draws, False), [True, None])):
        assert [found.relevant for found in relevance(draws.problem, draws, doubt).values()] == verdicts


@pytest.mark.filterwarnings("ignore::hyperprior.HyperpriorWarning")
def test_an_uncertified_run_keeps_its_regions_and_says_so_wherever_it_predicts(monkeypatch, tmp_path):
    monkeypatch.setattr(Search, "settled", False)
    x, y, _ = taught()
    result = hp.check(x, y, hidden=2, restarts=1, test=x[:30], out=tmp_path)
    page, loaded = (tmp_path / "report.html").read_text(), hp.load(tmp_path)
    assert "independent searches" in page and "A wider net would help" in page
    assert "not certified" in loaded.idata["predictions"].attrs["warning"]
    for method in ("reference", "evidence"):
        with pytest.warns(hp.HyperpriorWarning, match="not certified"):
            table = loaded.predict(x[:30], method)
    shifted = table.assign(mean=table["mean"] + table["sd"])
    before, after = (hp.validate(run, shifted) for run in (result, loaded))
    assert before.summary["measures"] == after.summary["measures"]
    assert after.summary["verdicts"]["predictions"] == "differs"
    assert "however the fits are weighted" in after.report(tmp_path / "yours.html").read_text()
