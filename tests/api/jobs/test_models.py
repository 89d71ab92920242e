"""Classes, Student and varying noise, ReLU, transforms and row weights, through the jobs that users run."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.inference.sampling.chains import choose_stiffness, start_near
from hyperprior.inference.sampling.search.rounds import search
from hyperprior.inference.workers import Workers

from cases import REFERENCE, assert_mean, linear_data, with_ones

CASES = json.loads((REFERENCE / "likelihoods" / "values.json").read_text())
PROBES = pd.DataFrame({"x": [-1.0, 0, 1]})


def reference_run(name, folder, seed):
    options = shlex.split(CASES[name]["options"])
    file = REFERENCE / "likelihoods" / f"{name}.csv"
    assert main(["check", str(file), "--target", "y", *options, "--seed", str(seed), "--out", str(folder)]) == 0
    return hp.load(folder)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
@pytest.mark.parametrize("name", CASES)
def test_the_reference_cases(name, seed, tmp_path):
    result, truth = reference_run(name, tmp_path, seed), CASES[name]
    reference = result.summary["reference"]
    assert reference["certified"] and reference["log_evidence"]["certified"]
    assert reference["log_evidence"]["value"] == pytest.approx(truth["log_evidence"], abs=0.2)
    assert_mean(
        np.log(result.idata["posterior"]["alpha"]),
        truth["log_alpha_mean"],
        truth["log_alpha_sd"] / truth["effective_draws"] ** 0.5,
    )
    table = result.predict(PROBES)
    means = table["mean"][table["class"] == "yes"] if name == "binary" else table["mean"]
    np.testing.assert_allclose(means, np.ravel(truth["at_probes"]), atol=0.03)


def logistic(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3))
    return x, (rng.random(rows) < special.expit(x @ [1.5, -1, 0] + 0.5)).astype(int)


def test_logistic_regression_against_newton_and_importance_sampling():
    x, y = logistic(500)
    features, options = with_ones(x), {"hidden": 0, "standardize": False}

    def log_likelihood(w):
        return special.log_expit((2 * y - 1) * (w @ features.T)).sum(-1)

    w = optimize.minimize(lambda w: w @ w - log_likelihood(w), np.zeros(4), tol=1e-10).x
    p = special.expit(features @ w)
    precision = 2 * np.eye(4) + features.T * p * (1 - p) @ features
    fitted = hp.fit(x, y, alpha="fixed:2", **options)
    np.testing.assert_allclose(fitted.approximations["evidence"].w, w, atol=1e-5)
    np.testing.assert_allclose(fitted.approximations["evidence"].covariance, np.linalg.inv(precision), atol=1e-6)
    laplace = log_likelihood(w) - w @ w + 2 * np.log(2) - np.linalg.slogdet(precision)[1] / 2
    assert fitted.summary["approximations"]["evidence"]["log_evidence"]["value"] == pytest.approx(laplace, abs=1e-4)
    variance = np.einsum("mi,ij,mj->m", features, np.linalg.inv(precision), features)
    moderated = special.expit(features @ w / np.sqrt(1 + np.pi * variance / 8))
    np.testing.assert_allclose(fitted.predict(x)["mean"][1::2], moderated, atol=1e-5)

    proposal = stats.multivariate_t(w, 1.2 * np.linalg.inv(precision), df=8, seed=0)
    draws = proposal.rvs(20_000)
    prior = stats.multivariate_t(np.zeros(4), np.eye(4) / 2, df=4)  # α ~ Gamma(2, 1), integrated out.
    truth = special.logsumexp(log_likelihood(draws) + prior.logpdf(draws) - proposal.logpdf(draws)) - np.log(len(draws))
    summary = hp.check(x, y, alpha="gamma:2,1", **options).summary
    assert summary["reference"]["log_evidence"]["value"] == pytest.approx(truth, abs=0.1)
    assert summary["approximations"]["evidence"]["verdicts"]["predictions"] == "agrees"


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["no", "yes"], ["no", "yes"]),
        ([False, True], ["False", "True"]),
        ([0.0, 1.0], ["0", "1"]),
        (["b", "a"], ["a", "b"]),
    ],
)
def test_text_truth_values_and_zeros_and_ones_are_classes(labels, classes):
    x, y = logistic(60)
    table = hp.fit(x, np.array(labels)[y], hidden=0).predict(x)
    assert list(table) == ["row", "target", "class", "mean", "sd", "lower", "upper", "outside"]
    assert list(table["class"][:2]) == classes
    np.testing.assert_allclose(table.groupby("row")["mean"].sum(), 1)
    plain = hp.fit(x, y, hidden=0).predict(x)["mean"].to_numpy().reshape(-1, 2)
    np.testing.assert_allclose(table["mean"], plain[:, :: -1 if labels[0] == "b" else 1].ravel(), atol=1e-6)


def test_a_class_in_another_case_is_the_same_class_and_a_missing_one_drops_its_row():
    x, y = logistic(60)
    clean = pd.DataFrame({"x": x[:, 0], "y": np.array(["no", "yes"])[y]})
    messy = pd.concat([clean, pd.DataFrame({"x": [9.0], "y": [None]})], ignore_index=True)
    messy.loc[3, "y"] = messy.loc[3, "y"].upper()
    with pytest.warns(hp.HyperpriorWarning, match="merged|Missing values cost 1"):
        found = hp.fit(messy, target="y", hidden=0).predict(clean)
    pd.testing.assert_frame_equal(found, hp.fit(clean, target="y", hidden=0).predict(clean))


@pytest.mark.parametrize("hidden", [0, 3])
def test_separable_classes_get_a_sound_answer(hidden):
    x = np.random.default_rng(0).normal(size=(60, 2))
    x[:, 0] += np.sign(x[:, 0])
    result = hp.check(x, x[:, 0] > 0, hidden=hidden, explain=False)
    assert result.summary["reference"]["certified"]
    later = result.predict(np.array([[-2.0, 0], [0, 0], [2, 0]]))[1::2]
    assert later["mean"].iloc[0] < 0.02 and 0.2 < later["mean"].iloc[1] < 0.8 and later["mean"].iloc[2] > 0.98
    assert later["sd"].iloc[1] > 0.2


def test_student_noise_shrugs_off_gross_outliers():
    (x, y), (new, truth) = hp.datasets.sine(100), hp.datasets.sine(300, seed=1)
    spoilt = y.copy()
    spoilt.iloc[::20] += np.array([[30], [-8], [15], [200], [-12]])
    robust, fragile = (hp.fit(x, spoilt, hidden=4, likelihood=name) for name in ("student", "gaussian"))
    clean, robust, fragile = (
        np.std(run.predict(new)["mean"] - truth["y"]) for run in (hp.fit(x, y, hidden=4), robust, fragile)
    )
    assert robust < 1.1 * clean < 0.5 * fragile


def test_varying_noise_is_found_and_wins_a_comparison():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (200, 1))
    y = x[:, 0] + rng.normal(size=200) * np.exp(2 * x[:, 0] - 1)
    compared = hp.compare(x, y, hidden=0, likelihood=["gaussian", "varying"])
    assert compared.summary["best"] == 1 and "varying" in compared.summary["models"][1]["name"]
    for method in ("reference", "evidence"):
        sd = compared.results[1].predict(np.array([[-0.7], [0.7]]), method)["sd"]
        np.testing.assert_allclose(sd, np.exp([-2.4, 0.4]), rtol=0.25)


@pytest.mark.parametrize("likelihood", ["student:3", "varying", "categorical"])
def test_a_gaussians_predictive_is_that_of_its_own_linearised_draws(likelihood):
    rng, (x, y) = np.random.default_rng(0), linear_data(25, 2)
    y = np.digitize(y, [0, 1]) if likelihood == "categorical" else y
    result = hp.fit(x, y, hidden=0, likelihood=likelihood, standardize=False, alpha="fixed:1")
    gaussian, table = result.approximations["evidence"], result.predict(x[:4], level=0.9)
    f = with_ones(x[:4]) @ rng.multivariate_normal(gaussian.w, gaussian.covariance, 200_000).reshape(200_000, 3, -1)
    if likelihood == "categorical":
        new = special.softmax(f, axis=-1).reshape(len(f), -1)
    else:
        noise = (
            rng.standard_t(3, f.shape[:2])
            if likelihood != "varying"
            else np.exp(f[..., 1]) * rng.normal(size=f.shape[:2])
        )
        new = f[..., 0] + noise / np.sqrt(gaussian.beta)
    np.testing.assert_allclose(table["mean"], new.mean(0), atol=0.02)
    for end, share in (("lower", 0.05), ("upper", 0.95)):
        np.testing.assert_allclose(
            (new < table[end].to_numpy()).mean(0), share, atol=0.02 if likelihood == "categorical" else 0.003
        )


@pytest.mark.parametrize("likelihood", ["student:3", "varying"])
def test_the_references_intervals_hold_its_own_simulations(likelihood):
    x, y = linear_data(25, 2)
    result = hp.sample(x, y, hidden=0, likelihood=likelihood)
    table, new = result.predict(x, level=0.9), result.idata["posterior_predictive"]["y"].values[..., 0]
    assert_mean(((table["lower"].values < new) & (new < table["upper"].values)).mean(-1), 0.9, 0.001)


def test_row_weights_against_dense_algebra(tmp_path):
    (x, y), weights = linear_data(30, 2), np.random.default_rng(1).uniform(0.1, 5, 30)
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(y=y, c=weights)
    options = {"target": "y", "weights": "c", "hidden": 0, "alpha": "fixed:2", "beta": "fixed:3", "standardize": False}
    hp.check(frame, **options, explain=False, test=frame, out=tmp_path)
    result, features = hp.load(tmp_path), with_ones(x)
    truth = stats.multivariate_normal(cov=features @ features.T / 2 + np.diag(1 / (3 * weights))).logpdf(y)
    assert result.summary["approximations"]["evidence"]["log_evidence"]["value"] == pytest.approx(truth)
    assert result.summary["reference"]["log_evidence"]["value"] == pytest.approx(truth, abs=0.05)
    covariance = np.linalg.inv(2 * np.eye(3) + 3 * features.T * weights @ features)
    mean, variance = features @ covariance @ features.T @ (3 * weights * y), np.diag(features @ covariance @ features.T)
    for rows, noise in ((frame, 1 / (3 * weights)), (frame[["a", "b"]], 1 / 3)):
        table = result.predict(rows, "evidence")
        np.testing.assert_allclose(table[["mean", "sd"]].T, [mean, np.sqrt(variance + noise)], atol=1e-6)
    score = stats.norm(mean, np.sqrt(variance + 1 / (3 * weights))).logpdf(y).mean()
    assert result.summary["test"]["evidence"]["y"]["log_score"]["value"] == pytest.approx(score)


def test_weights_are_relative_and_a_weight_of_zero_drops_its_row():
    (x, y), weights = linear_data(30, 2), np.arange(30.0)
    with pytest.warns(hp.HyperpriorWarning, match="weight of 0: row 1"):
        whole = hp.fit(x, y, hidden=0, weights=1000 * weights)
    pd.testing.assert_frame_equal(whole.predict(x), hp.fit(x[1:], y[1:], hidden=0, weights=weights[1:]).predict(x))


def test_a_log_transform_is_a_lognormal_model(tmp_path):
    x, z = linear_data(40, 2)
    hp.fit(x, np.exp(z), hidden=0, transform="log", test=(x, np.exp(z)), out=tmp_path)
    ours, by_hand = hp.load(tmp_path), hp.fit(x, z, hidden=0)
    evidence, plain = (run.summary["approximations"]["evidence"]["log_evidence"]["value"] for run in (ours, by_hand))
    assert evidence == pytest.approx(plain - z.sum())
    normal = by_hand.predict(x)
    truth = stats.lognorm(normal["sd"], scale=np.exp(normal["mean"]))
    expected = [truth.mean(), truth.std(), *truth.interval(0.95)]
    np.testing.assert_allclose(ours.predict(x)[["mean", "sd", "lower", "upper"]].T, expected, rtol=1e-5)
    assert ours.summary["test"]["evidence"]["y"]["log_score"]["value"] == pytest.approx(truth.logpdf(np.exp(z)).mean())


def test_transforms_are_compared_on_one_scale_and_averaged():
    x, z = linear_data(40, 1)
    y = (z + 6) ** 3
    compared = hp.compare(x, y, hidden=0, transform=["none", "sqrt", "cbrt"], fast=True)
    by_hand = hp.fit(x, z, hidden=0).summary["approximations"]["evidence"]["log_evidence"]["value"]
    assert compared.summary["models"][2]["log_evidence"]["value"] == pytest.approx(
        by_hand - np.log(3 * (z + 6) ** 2).sum()
    )
    shares, upper = [model["probability"] for model in compared.summary["models"]], compared.predict(x[:3])["upper"]
    reached = 0
    for share, transform in zip(shares, [np.array, np.sqrt, np.cbrt], strict=True):
        normal = hp.fit(x, transform(y), hidden=0).predict(x[:3])
        reached += share * stats.norm(normal["mean"], normal["sd"]).cdf(transform(upper))
    np.testing.assert_allclose(reached, 0.975, atol=1e-4)


def test_a_classifier_of_the_users_own_is_judged_in_each_form(tmp_path):
    x, y = logistic(200)
    run = hp.sample(x[:150], y[:150], hidden=0, test=(x[150:], y[150:]))
    table = run.predict(x[150:])
    p = table["mean"].to_numpy().reshape(-1, 2)
    table.to_csv(tmp_path / "own.csv", index=False)
    for given in (tmp_path / "own.csv", p, p[:, 1], pd.DataFrame(p, columns=["0", "1"])):
        assert hp.validate(run, given).summary["verdicts"]["predictions"] == "agrees"
    hp.validate(run, special.expit(3 * special.logit(p[:, 1])), out=tmp_path / "bold")
    assert hp.load(tmp_path / "bold").summary["verdicts"] == {"predictions": "differs"}
    with pytest.raises(hp.InputError, match="sum to 1"):
        hp.validate(run, 2 * p)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.arange(30.0), {"likelihood": "poisson"}, "not a likelihood"),
        (np.arange(30.0), {"likelihood": "student:0"}, "degrees of freedom"),
        (np.arange(30.0), {"likelihood": "categorical"}, "too many for classes"),
        (np.arange(30.0), {"transform": "log"}, "goes down to 0"),
        (np.arange(30.0), {"weights": np.arange(30.0) - 1}, "cannot be negative"),
        (np.arange(30.0), {"weights": [1, 2]}, "one number for each of the 30 rows"),
        (np.arange(30.0), {"activation": "relu", "curvature": "hessian"}, "no Hessian"),
        (["a", "b"] * 15, {"likelihood": "gaussian"}, "Classes need"),
        (["a", "b"] * 15, {"transform": "log"}, "read as classes"),
        (["a"] * 30, {}, "only one class"),
    ],
)
def test_what_cannot_be_modelled_is_refused(y, options, message):
    with pytest.raises(hp.InputError, match=message):
        hp.fit(linear_data(30, 2)[0], y, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [{"likelihood": "student"}, {"likelihood": "varying"}, {"likelihood": "categorical"}, {"activation": "relu"}],
)
def test_calibration(model):
    assert hp.calibrate(hidden=2, **model).summary["calibration"]["methods"]["reference"]["passes"]


def test_no_chain_starts_where_varying_noise_has_vanished():
    """A net passes through four rows, so its best fits leave them next to no noise."""
    rng, starts = np.random.default_rng(0), 0
    for _ in range(6):
        problem = hp.build_problem(rng.normal(size=(4, 2)), rng.normal(size=4), hidden=1, likelihood="varying")
        for fit in search(problem, 4, Workers(cores=1), 0.01).for_fitting:
            stiffness = choose_stiffness(problem, fit)
            positions = np.array([start_near(problem, fit, stiffness, rng) for _ in range(20)])
            assert np.isfinite(problem.density.log_density(positions, stiffness)).all()
            starts += len(positions)
    assert starts >= 120
