"""PyMC models as users give them, against quadrature. Each model costs seconds to compile, so few are unmarked."""

import json
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import optimize, special, stats

import hyperprior as hp
from hyperprior.cli import main

from hierarchies import CASES, SCHOOLS, NormalGroups, log_hyperprior


@cache
def truth(case):
    return CASES[case].truth()


def assert_true(result, case):
    reference, posterior = result.summary["reference"], result.idata["posterior"]
    assert reference["certified"] and reference["log_evidence"]["certified"], reference["reasons"]
    draws = np.array([posterior["mu"], np.log(posterior["tau"])])
    assert np.abs((draws.mean((1, 2)) - truth(case).mean) / truth(case).sd).max() < 0.15
    assert np.abs(draws.std((1, 2)) / truth(case).sd - 1).max() < 0.15
    assert abs(reference["log_evidence"]["value"] - truth(case).log_evidence) < 0.2


def peak_of(log_density, start):
    options = {"xatol": 1e-9, "fatol": 1e-14}
    return optimize.minimize(lambda point: -log_density(*point), start, method="Nelder-Mead", options=options).x


@pytest.fixture(scope="module")
def schools(tmp_path_factory):
    return hp.check(CASES["normal"].model(), variables=["theta"], out=tmp_path_factory.mktemp("schools"))


def test_normal_groups_match_quadrature(schools):
    assert_true(schools, "normal")
    assert schools.summary["model"]["hyperparameters"] == ["mu", "tau"]
    assert schools.idata["posterior"]["theta"].dims == ("chain", "draw", "group")
    assert schools.idata["posterior"]["group"].values.tolist() == [f"g{i}" for i in range(8)]


def test_the_evidence_is_exact_on_normal_groups(schools):
    case, found = CASES["normal"], schools.summary["approximations"]["evidence"]
    mu, log_tau = peak_of(case.log_joint, [5, 1])
    assert found["hyperparameters"] == pytest.approx({"mu": mu, "tau": np.exp(log_tau)}, rel=1e-6)
    at_peak = case.log_joint(mu, log_tau) - log_hyperprior(mu, log_tau, case.scale)
    assert found["log_evidence"]["at_peak"] == pytest.approx(at_peak, abs=1e-6)


def test_the_other_peaks_are_those_of_their_definitions(schools):
    (y, se), found = SCHOOLS, schools.summary["approximations"]

    def joint(mu, tau, *z):
        likelihood = stats.norm.logpdf(y, np.expand_dims(mu, -1) + np.multiply.outer(tau, z), se).sum(-1)
        return likelihood - np.square(z).sum() / 2 - (mu**2 + tau**2) / 200

    mu, tau, *_ = optimize.minimize(lambda point: -joint(*point), [5, 5, *np.zeros(8)], tol=1e-9).x
    assert found["map"]["hyperparameters"] == pytest.approx({"mu": mu, "tau": tau}, rel=1e-3)
    mu, tau = np.meshgrid(np.linspace(-30, 40, 36), np.arange(0.1, 50, 0.2))
    z = optimize.minimize(lambda z: -special.logsumexp(joint(mu, tau, *z)), np.zeros(8)).x
    implied = (special.softmax(joint(mu, tau, *z)) * np.log(tau)).sum()
    assert found["exact"]["unconstrained"]["log tau"] == pytest.approx(implied, abs=0.03)


def test_fixing_the_hyperparameters_is_the_only_error_on_normal_groups(schools):
    evidence, averaged = (schools.summary["approximations"][name] for name in ("evidence", "averaged"))
    assert evidence["verdicts"]["variables"] == "differs"
    assert set(averaged["verdicts"].values()) == {"agrees"}
    steps = {name: step["variables"] for name, step in evidence["budget"].items()}
    assert steps["fixing"]["value"] > 0.02 and steps["gaussian"]["value"] < 0.005
    distance, bound = (
        evidence["conditions"]["distance"]["total_variation"],
        evidence["conditions"]["theorem_2"]["bound"],
    )
    assert 3 * distance["se"] < distance["value"] < bound["value"]


def test_sensitivity_matches_quadrature_under_the_other_prior(schools):
    line = next(
        each
        for each in schools.summary["sensitivity"]
        if (each["precision"], each["hyperprior"]) == ("tau", "half as wide")
    )
    mu, log_tau = np.meshgrid(np.linspace(-40, 40, 161), np.linspace(-12, 5, 171))
    ratio = stats.halfnorm.pdf(np.exp(log_tau), scale=5) / stats.halfnorm.pdf(np.exp(log_tau), scale=10)
    change = np.log((special.softmax(CASES["normal"].log_joint(mu, log_tau)) * ratio).sum())
    assert abs(line["log_evidence_change"]["value"] - change) < 4 * line["log_evidence_change"]["se"] < change


def test_a_run_exports_its_own_numbers(schools, tmp_path):
    assert main(["export", str(schools.folder), "--out", str(tmp_path), "--format", "svg"]) == 0
    table = pd.read_csv(tmp_path / "hyperparameters.csv").set_index(["method", "quantity"])
    assert table.loc[("reference", "mu"), "value"] == pytest.approx(float(schools.idata["posterior"]["mu"].mean()))
    assert "Joint MAP" in (tmp_path / "verdicts.tex").read_text() and (tmp_path / "error_bars.svg").is_file()
    assert "hyperparameters were mu" in (tmp_path / "methods.md").read_text()
    assert "wolpert1993" in (tmp_path / "references.bib").read_text()


def test_a_saved_run_opens_redraws_and_validates_without_the_model(schools, tmp_path):
    loaded = hp.load(schools.folder)
    assert loaded.summary == schools.summary and repr(loaded) == repr(schools)
    assert loaded.idata["posterior"].to_dataset().identical(schools.idata["posterior"].to_dataset())
    assert (
        hp.report(schools.folder, tmp_path / "again.html").read_text() == (schools.folder / "report.html").read_text()
    )
    own = {name: np.concatenate(values.values) for name, values in loaded.idata["posterior"].data_vars.items()}
    assert hp.validate(schools.folder, own).summary["verdicts"] == {"hyperparameters": "agrees", "variables": "agrees"}
    moved = own | {"mu": own["mu"] + 10}
    assert hp.validate(loaded, moved, out=tmp_path / "moved").summary["verdicts"]["hyperparameters"] == "differs"
    assert hp.validate(schools, moved).summary["verdicts"]["predictions"] == "differs"
    with pytest.raises(hp.InputError, match="z has shape"):
        hp.validate(schools, own | {"z": own["z"][:, :3]})
    with pytest.raises(hp.InputError, match="outside the support"):
        hp.validate(loaded, own | {"tau": -own["tau"]})


def test_two_unequal_modes_are_weighed_from_a_file(tmp_path, capsys):
    (tmp_path / "m.py").write_text(
        "from hierarchies import CASES\nprint('chatter')\nroots = CASES['two modes'].model()"
    )
    assert main(["check", str(tmp_path / "m.py"), "--out", str(tmp_path / "run")]) == 2
    assert "m.py:roots" in capsys.readouterr().err
    assert main(["check", f"{tmp_path / 'm.py'}:roots", "--no-explain", "--json", "--out", str(tmp_path / "run")]) == 0
    assert len(json.loads(capsys.readouterr().out)["reference"]["modes"]) == 2
    assert_true(hp.load(tmp_path / "run"), "two modes")


def small(prior=lambda: pm.Normal("a"), observed=(1.0, 2.0)):
    with pm.Model() as model:
        pm.Normal("y", prior(), 1, observed=observed)
    return model


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda: small(lambda: pm.Poisson("k", 2)), {}, "discrete: k"),
        (lambda: small(observed=None), {}, "no observed variable"),
        (lambda: small(lambda: pm.Normal("a", shape=1001).sum()), {}, "limit is 1,000"),
        (lambda: small(observed=(1.0, np.inf)), {}, "log density of y is not finite"),
        (small, {"hyperparameters": ["b"]}, "no free variable 'b'"),
        (small, {"hidden": 3}, "hidden is for a table"),
        (lambda: "sine", {"hyperparameters": "a"}, "option for a PyMC model"),
        (lambda: "absent.py", {}, "no file"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(hp.InputError, match=message):
        hp.check(model(), **options)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: small(lambda: pm.Flat("a")), "improper"),
        (lambda: small(lambda: pm.Normal("a", transform=pm.distributions.transforms.log, initval=1)), "integrate to 1"),
        (lambda: small(lambda: pm.Potential("b", -(pm.Normal("a") ** 2))), "potential"),
        (lambda: small(observed=(1.0, 3.0)), "different data"),
    ],
)
def test_evidences_that_mean_nothing_are_not_compared(other, message):
    with pytest.raises(hp.InputError, match=message):
        hp.compare([small(), other()])


def test_an_unchanged_net_is_checked_as_a_net():
    options = {"hidden": 0, "alpha": "gamma:1,0.1"}
    ours, theirs = hp.fit("sine", **options), hp.fit(model := hp.build_model("sine", **options))
    assert theirs.summary == ours.summary
    pm.set_data({"x": 2 * model["x"].get_value()}, model=model)
    with pytest.raises(hp.InputError, match="option for nets"):
        hp.fit(model, curvature="hessian")


@pytest.mark.slow
@pytest.mark.parametrize("case", [name for name in CASES if name != "centred funnel"])
def test_five_seeds_match_quadrature(case):
    for seed in range(5):
        assert_true(hp.check(CASES[case].model(), seed=seed, explain=False), case)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_funnel_is_either_sampled_or_named(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", hp.HyperpriorWarning)
        result = hp.check(CASES["centred funnel"].model(), seed=seed, explain=False)
    if result.summary["reference"]["certified"]:
        assert_true(result, "centred funnel")
    else:
        assert "Write theta non-centred" in result.summary["reference"]["reasons"][-1]
        assert result.summary["approximations"]["evidence"]["verdicts"]["predictions"] == "undecided"


@pytest.mark.slow
def test_binary_groups_match_another_laplace_fit_and_show_its_bias():
    case = CASES["binary"]

    def laplace(mu, log_tau):
        tau, f = np.exp(log_tau), np.zeros(len(case.y))
        for _ in range(60):
            curvature = 3 * special.expit(f) * special.expit(-f) + tau**-2
            f += (case.y - 3 * special.expit(f) - (f - mu) / tau**2) / curvature
        each = case.log_likelihood(case.y, f) + stats.norm.logpdf(f, mu, tau) + 0.5 * np.log(2 * np.pi / curvature)
        return each.sum() + log_hyperprior(mu, log_tau, case.scale)

    found = hp.check(case.model(), explain=False, advi=True).summary["approximations"]
    peak = peak_of(laplace, [0, 0])
    assert list(found["evidence"]["unconstrained"].values()) == pytest.approx(peak, abs=1e-5)
    at_peak = laplace(*peak) - log_hyperprior(*peak, case.scale)
    assert found["evidence"]["log_evidence"]["at_peak"] == pytest.approx(at_peak, abs=1e-4)
    assert found["evidence"]["measures"]["hyperparameters"]["signed"] < -0.5
    assert found["evidence"]["verdicts"]["log_evidence"] == "differs"
    assert abs(found["advi"]["unconstrained"]["mu"] - truth("binary").mean[0]) < truth("binary").sd[0]


@pytest.mark.slow
def test_compare_ranks_by_the_true_evidence(schools, tmp_path):
    narrow = NormalGroups(*SCHOOLS, scale=3.0)
    comparison = hp.compare([schools.folder, narrow.model()], out=tmp_path)
    gap, factor = truth("normal").log_evidence - narrow.truth().log_evidence, comparison.summary["bayes_factors"][0]
    assert factor["better"] == (gap < 0) and abs(factor["log_value"] - abs(gap)) < 4 * factor["se"] < 0.2
    assert repr(hp.load(tmp_path)) == repr(comparison)


@pytest.mark.slow
def test_a_net_taken_as_any_model_has_the_nets_evidence():
    options = {"hidden": 1, "alpha": "gamma:2,1", "beta": "gamma:2,0.1"}
    as_net = hp.check("sine", explain=False, **options)
    as_model = hp.check(hp.build_model("sine", **options), hyperparameters=["alpha", "beta"], explain=False)
    one, two = (result.summary["reference"]["log_evidence"] for result in (as_net, as_model))
    assert two["certified"] and abs(one["value"] - two["value"]) < 4 * np.hypot(one["se"], two["se"])
