import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.inference.selection.ranking import bayes_factor
from hyperprior.inference.workers import Workers
from hyperprior.jobs import compare as comparison

from cases import GAMMAS, linear_data, linear_quadrature, with_ones

X, Y = linear_data(30, 2)
Y[0] += 4  # An outlier, which importance sampling cannot leave out.


def evidences(result):
    return np.array([model["log_evidence"]["value"] for model in result.summary["models"]])


@pytest.fixture(scope="module")
def fixed():
    options = {"hidden": 0, "beta": "fixed:4", "standardize": False, "prior_odds": "1,3", "precision": 0.01}
    return hp.compare(X, Y, alpha=["fixed:2", "fixed:10"], **options)


@pytest.mark.parametrize(("index", "alpha"), [(0, 2), (1, 10)])
def test_every_term_of_a_linear_model_matches_its_closed_form(fixed, index, alpha):
    model, features = fixed.summary["models"][index], with_ones(X)
    marginal = features @ features.T / alpha + np.eye(30) / 4
    covariance = np.linalg.inv(alpha * np.eye(3) + 4 * features.T @ features)
    mean, exact = 4 * covariance @ features.T @ Y, stats.multivariate_normal.logpdf(Y, cov=marginal)
    best_fit = stats.norm.logpdf(Y, features @ mean, 0.5).sum()

    assert abs(model["log_evidence"]["value"] - exact) < 4 * model["log_evidence"]["se"]
    laplace = [model["laplace"][key] for key in ("value", "best_fit", "occam", "symmetry")]
    np.testing.assert_allclose(laplace, [exact, best_fit, exact - best_fit, 0], atol=1e-8)
    assert model["gamma"] == pytest.approx(3 - alpha * covariance.trace())
    kl = 0.5 * (alpha * (covariance.trace() + mean @ mean) - 3 - np.linalg.slogdet(alpha * covariance)[1])
    assert abs(model["information_gained"]["value"] - kl) < 4 * model["information_gained"]["se"]
    bits = -math.log2([0.25, 0.75][index]) - (exact + 30 * math.log(0.01)) / math.log(2)
    assert model["description_length"]["total"] == pytest.approx(bits, abs=0.02)

    precision = np.linalg.inv(marginal)
    loo = stats.norm.logpdf(precision @ Y / precision.diagonal(), 0, precision.diagonal() ** -0.5)
    np.testing.assert_allclose(model["loo"]["pointwise"][1:], loo[1:], atol=0.1)
    order = Workers(0).rng("order of rows").permutation(30)
    root = np.linalg.cholesky(marginal[np.ix_(order, order)])
    terms = stats.norm.logpdf(np.linalg.solve(root, Y[order])) - np.log(root.diagonal())
    np.testing.assert_allclose(np.diff([0, *model["sequence"]["log_evidence"]]), terms, atol=1e-8)

    for name, factor in (("weights 10 times smaller", 100), ("weights 10 times larger", 0.01)):
        other = stats.multivariate_normal.logpdf(Y, cov=features @ features.T / alpha / factor + np.eye(30) / 4)
        change = model["prior_width"][name]
        assert abs(change["value"] - (other - exact)) < 4 * (change["se"] or 1e-8)


def test_alpha_by_cross_validation_is_that_of_ridge_regression(fixed):
    curve, features = fixed.summary["models"][0]["alpha_by_cross_validation"], with_ones(X)
    folds = np.array_split(Workers(0).rng("folds").permutation(30), 5)
    for factor, error in zip(curve["factors"], curve["error"], strict=True):
        total = 0
        for fold in folds:
            rest, seen = np.delete(features, fold, 0), np.delete(Y, fold)
            w = np.linalg.solve(rest.T @ rest + 2 * factor / 4 * np.eye(3), rest.T @ seen)
            total += 4 * ((features[fold] @ w - Y[fold]) ** 2).sum()
        assert error == pytest.approx(total / 30, rel=1e-6)


def test_with_hyperpriors_the_terms_sum_to_the_evidence_and_an_outlier_is_refitted():
    model = hp.compare(X, Y, hidden=0, inputs=["x1,x2", "x1"], **GAMMAS).summary["models"][0]
    whole = linear_quadrature(X, Y)[3]
    assert model["sequence"]["log_evidence"][-1] == pytest.approx(whole, abs=1e-4)
    assert model["log_evidence"]["value"] == pytest.approx(whole, abs=0.05)
    assert model["loo"]["rows_refitted"] == 1
    # So far out in the tail, 1,200 draws give the density to within about a nat.
    assert model["loo"]["pointwise"][0] == pytest.approx(whole - linear_quadrature(X[1:], Y[1:])[3], abs=1.5)


def test_the_tempered_sequence_matches_the_grids():
    """With one layer, ARD over fixed precisions is the single-α model, but takes the general path."""
    grid, tempered = (
        model["sequence"]
        for model in hp.compare(X, Y, hidden=0, groups=["single", "ard"], alpha="fixed:1").summary["models"]
    )
    expected = np.array(grid["log_evidence"])[np.array(tempered["rows"]) - 1]
    assert len(expected) == 6
    assert (np.abs(tempered["log_evidence"] - expected) < 4 * np.array(tempered["se"])).all()


def test_probabilities_follow_the_prior_odds_and_predictions_average_over_them(fixed, tmp_path):
    shares = np.exp(evidences(fixed) - evidences(fixed).max()) * [1, 3]
    shares /= shares.sum()
    np.testing.assert_allclose([model["probability"] for model in fixed.summary["models"]], shares)
    loaded, x = hp.load(fixed.save(tmp_path)), 3 * X[:4]
    assert loaded.summary == fixed.summary
    each = [result.predict(x) for result in fixed.results]
    mean = shares @ [table["mean"] for table in each]
    variance = shares @ [table["sd"] ** 2 + (table["mean"] - mean) ** 2 for table in each]
    np.testing.assert_allclose(loaded.predict(x)[["mean", "sd"]].T, [mean, np.sqrt(variance)])


@pytest.mark.slow
def test_a_model_ties_with_itself_and_units_change_no_ranking():
    x, y = hp.datasets.sine(rows=25)
    small, large = (hp.compare(x, scale * y, hidden=[3, 3, 0]) for scale in (1, 1000))
    assert evidences(small)[0] != evidences(small)[1]
    for result in (small, large):
        assert sorted([result.summary["best"], *result.summary["tied_with_best"]]) == [0, 1]
    errors = np.hypot(*([model["log_evidence"]["se"] for model in r.summary["models"]] for r in (small, large)))
    assert (np.abs(evidences(large) - evidences(small) + 25 * math.log(1000)) < 4 * errors).all()


def test_a_line_favours_the_linear_model_and_a_bump_two_units():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-2, 2, 60), rng.normal(0, 0.1, 60)
    assert hp.compare(x, x + noise, hidden=[0, 2]).summary["best"] == 0
    summary = hp.compare(x, np.tanh(3 * x + 2) - np.tanh(3 * x - 2) + noise, hidden=[0, 1, 2]).summary
    against = {f["worse"]: (f["jeffreys"], f["kass_raftery"]) for f in summary["bayes_factors"] if f["better"] == 2}
    assert against == dict.fromkeys([0, 1], ("decisive", "very strong"))


def test_ard_wins_where_inputs_are_irrelevant_and_the_report_names_them(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 6))
    result = hp.compare(x, x[:, 0] + rng.normal(0, 0.05, 60), hidden=0, groups=["single", "ard"], out=tmp_path)
    assert result.summary["best"] == 1
    assert [found["relevant"] for found in result.summary["models"][1]["relevance"].values()] == [True] + [False] * 5
    assert (tmp_path / "report.html").read_text().count(">irrelevant<") == 5


def test_fast_says_that_it_is_unchecked_and_an_uncertified_evidence_is_flagged(tmp_path, capsys):
    assert (
        main(["compare", "sine", "--hidden", "0", "--hidden", "3,3", "--fast", "--out", str(tmp_path), "--json"]) == 0
    )
    summary = json.loads(capsys.readouterr().out)
    assert [model["hidden"] for model in summary["models"]] == [[], [3, 3]]
    assert not any(model["log_evidence"]["certified"] for model in summary["models"])
    assert "unchecked" in (tmp_path / "report.html").read_text()

    rough = hp.compare("robot-arm", hidden=[0, 4], draws=50, max_draws=50)
    assert not rough.summary["bayes_factors"][0]["certified"]
    assert "is not certified" in " ".join(repr(rough).split())
    assert "linear model (#1) (not certified)" in rough.report(tmp_path / "rough.html").read_text()


def test_an_interrupted_comparison_repeats_no_finished_model(tmp_path, monkeypatch):
    fitted, measure = [], comparison.model_terms

    def counted(run, *arguments):
        fitted.append(run.problem.network.hidden)
        if fitted == [(2,), ()]:
            raise KeyboardInterrupt
        return measure(run, *arguments)

    monkeypatch.setattr(comparison, "model_terms", counted)
    options = {"hidden": [0, 2], "fast": True, "cores": 1}
    with pytest.raises(KeyboardInterrupt):
        hp.compare("sine", out=tmp_path, **options)
    resumed = hp.compare("sine", out=tmp_path, **options)
    assert fitted == [(2,), (), ()]
    assert resumed.summary == hp.compare("sine", **options).summary


def test_saved_runs_are_compared_only_on_the_same_data():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y})
    one, other = (hp.fit(frame, target="y", hidden=0, inputs=inputs) for inputs in ("a,b", "a"))
    assert len(hp.compare([one, other], fast=True).summary["models"]) == 2
    for table, target, message in [(frame[1:], "y", "different data"), (frame, "b", "predicts b")]:
        with pytest.raises(hp.InputError, match=message):
            hp.compare([one, hp.fit(table, target=target, hidden=0)], fast=True)
    with pytest.raises(hp.InputError, match="no log evidence"):
        hp.compare([one, other])


def test_models_with_different_inputs_share_their_rows():
    frame = pd.DataFrame({"a": X[:, 0], "b": np.r_[np.nan, X[1:, 1]], "y": Y})
    result = hp.compare(frame, target="y", hidden=0, inputs=["a", ["a", "b"]], fast=True)
    assert [each.summary["rows_used"] for each in result.results] == [29, 29]


@pytest.mark.parametrize(
    ("factor", "se", "words"),
    [
        (3.1, 0.01, ("barely worth mentioning", "positive")),
        (15, 0.01, ("strong", "positive")),
        (1 / 120, 0.01, ("decisive", "strong")),
        (15, 1, ("a tie", "a tie")),
    ],
)
def test_bayes_factors_are_worded_on_both_scales(factor, se, words):
    found = bayes_factor(math.log(factor), se)
    assert (found.jeffreys, found.kass_raftery) == words
