import re

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.signal import lfilter

import hyperprior as hp
from hyperprior.inference.model_check import mean, noise
from hyperprior.inference.model_check.check import LEVEL, TESTS, check_model, distinct_faults
from hyperprior.inference.model_check.findings import Fault
from hyperprior.inference.model_check.remedies import InUse, remedy
from hyperprior.inference.model_check.residuals import Residuals

from cases import exact_linear_draws

ROWS = 600
X = np.random.default_rng(0).uniform(-2, 2, (ROWS, 3))
X = X[np.argsort(X[:, 0])]
NOISE = np.random.default_rng(1).normal(size=ROWS)
LINE = X @ [1.0, -0.5, 0.0]


def findings(y):
    fitted = np.linalg.lstsq(np.column_stack([X, np.ones(ROWS)]), y)[1][0]
    return check_model(*exact_linear_draws(X, y, 1e-4, ROWS / fitted)).findings


def residuals(z, x=None):
    x = np.random.default_rng(2).normal(size=(len(z), 2)) if x is None else x
    return Residuals("y", ("a", "b"), x, x.sum(1) + z, x.sum(1), x.sum(1), z, np.zeros(len(z), bool))


@pytest.mark.parametrize(
    ("y", "kind", "along", "option"),
    [
        (LINE + NOISE * np.exp(0.6 * X[:, 2]), "spread", ("x3",), "--likelihood varying"),
        (LINE + stats.t.ppf(stats.norm.cdf(NOISE), 2.5), "tails", None, "--likelihood student"),
        (LINE + NOISE + 40 * (np.arange(ROWS) == 9), "outliers", None, "--likelihood student"),
        (LINE + 20 + stats.gamma.ppf(stats.norm.cdf(NOISE), 2), "skew", None, "--transform log"),
        (LINE + NOISE + 2 * np.cos(3 * X[:, 0]), "structure", ("x1",), "--hidden 8"),
        (LINE + NOISE + X[:, 1] * X[:, 2], "structure", ("x2", "x3"), "--hidden 8"),
        (np.exp(LINE + 0.5 * NOISE), "range", None, "--transform log"),
        (np.maximum(LINE + NOISE, 0), "range", None, "--transform cbrt"),
        (1.0 + (LINE + NOISE > 0), "few_values", None, "--likelihood categorical"),
        (LINE + lfilter([1], [1, -0.8], NOISE), "dependence", None, "--inputs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_fault_is_one_finding_with_its_remedy(y, kind, along, option):
    (found,) = findings(y)
    assert (found.kind, found.along, found.target) == (kind, along, "y")
    assert option in found.remedy and found.p < LEVEL


@pytest.mark.parametrize("y", [LINE + NOISE, LINE + NOISE + 30, np.round(0.2 * LINE + 1.3 * NOISE).clip(-4, 4)])
def test_right_models_pass_though_positive_or_finely_rounded(y):
    assert not findings(y)


def test_two_separate_faults_are_both_told():
    found = findings(LINE + NOISE * np.exp(0.6 * X[:, 2]) + 2 * np.cos(3 * X[:, 1]))
    assert {(each.kind, each.along) for each in found} == {("spread", ("x3",)), ("structure", ("x2",))}


def test_sizes_are_those_that_were_put_in():
    rng = np.random.default_rng(3)
    z, x = rng.normal(size=20_000), np.column_stack([rng.random(20_000) < 0.3, rng.random(20_000)])
    assert noise.spread(residuals(z * (1 + 2 * x[:, 0]), x), 0.01).size == pytest.approx(3, rel=0.05)
    assert mean.structure(residuals(z + np.cos(2 * np.pi * x[:, 1]), x)).size == pytest.approx(1 / 3, abs=0.02)
    assert mean.dependence(residuals(lfilter([1], [1, -0.5], z))).size == pytest.approx(0.5, abs=0.03)


def test_a_sure_fault_that_is_too_small_to_matter_is_not_told():
    rng = np.random.default_rng(4)
    x = rng.uniform(-1, 1, (50_000, 2))
    z = lfilter([1], [1, -0.1], rng.standard_t(15, len(x))) * (1 + 0.1 * x[:, 0]) + 0.15 * np.cos(3 * x[:, 1])
    assert stats.kurtosistest(z).pvalue < 1e-10 and stats.pearsonr(np.abs(z), x[:, 0]).pvalue < 1e-10
    assert not distinct_faults(residuals(z, x), None, LEVEL / TESTS)


def test_noise_alone_fails_no_more_often_than_the_level():
    rng = np.random.default_rng(5)
    alarms = sum(bool(distinct_faults(residuals(rng.normal(size=60)), None, LEVEL / TESTS)) for _ in range(300))
    assert alarms <= stats.binom.ppf(0.99, 300, LEVEL)


@given(arrays(float, st.tuples(st.integers(5, 60), st.just(3)), elements=st.integers(-400, 400).map(lambda n: n / 8)))
def test_any_residuals_give_at_most_two_faults_and_their_sign_changes_none(table):
    z, x = table[:, 0], table[:, 1:]
    found, mirrored = (distinct_faults(residuals(each, x), None, 0.01) for each in (z, -z))
    assert len(found) <= 2 and all(0 <= fault.p < 0.01 and 0 < fault.size < np.inf for fault in found)
    assert [fault.kind for fault in found] == [fault.kind for fault in mirrored]


@given(
    st.sampled_from(["spread", "tails", "outliers", "skew", "range", "structure", "dependence"]),
    st.booleans(),
    st.sampled_from([("gaussian", np.inf), ("student", 4.0), ("student", 1.0), ("varying", np.inf)]),
    st.sampled_from([None, "sqrt", "cbrt", "log"]),
    st.sampled_from([-1.0, 0.0, 1.0]),
)
def test_a_remedy_is_neither_in_use_nor_impossible(kind, rising, likelihood, transform, least):
    said = remedy(
        Fault(kind, "", 1, 0, bound=0.0, rising=rising), np.array([least, 5]), InUse((8,), *likelihood, transform)
    )
    offered = set(re.findall(r"(--\w+) ([\w:.]*\w)", said))
    spellings = [likelihood[0], f"student:{likelihood[1]:g}"]
    assert not offered & {("--hidden", "8"), ("--transform", transform), *(("--likelihood", s) for s in spellings)}
    assert least > 0 or ("--transform", "log") not in offered


@pytest.mark.parametrize("factor", [3, 1 / 3])
def test_a_fixed_noise_level_that_is_wrong_is_named(factor):
    (found,) = check_model(*exact_linear_draws(X, LINE + factor * NOISE / 2)).findings
    assert found.kind == "scale" and found.size == pytest.approx(3, rel=0.1)


def test_exact_data_have_no_noise_to_find_fault_with():
    for y, units in ((LINE, True), (np.ones(ROWS), False)):
        options = {"hidden": 0, "draws": 300, "restarts": 1, "standardize": units}
        assert hp.sample(X[::15], y[::15], **options).summary["model_check"]["passed"]
