import pickle

import numpy as np
import pytest
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hyperprior as hp

X, Y = (frame.to_numpy() for frame in hp.datasets.sine())
NOT_COUNTS = {"check_sample_weight_equivalence_on_dense_data": "A weight is a precision, and not a count of rows."}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        hp.BayesianMLPRegressor(hidden=2, restarts=2),
        hp.BayesianMLPRegressor(hidden=0, method="mcmc", draws=100, max_draws=100),
        # On the checks' pure noise, the closed form has an interior mode only if α cannot run away.
        hp.BayesianMLPRegressor(hidden=0, method="exact", alpha="fixed:1", beta="loguniform:0.01,1e10"),
        hp.BayesianMLPClassifier(hidden=0),
    ],
    expected_failed_checks=lambda estimator: NOT_COUNTS if is_regressor(estimator) else {},
)
def test_estimator_checks(estimator, check, request):
    if estimator.hidden and "sample_weight" in request.node.name:
        pytest.skip("The linear models run these, and a net is slow on their noise-free data.")
    check(estimator)


@pytest.mark.parametrize("method", ["evidence", "exact", "averaged", "mixture", "mcmc"])
def test_it_predicts_as_the_functions_do_after_pickling(method):
    estimator = pickle.loads(pickle.dumps(hp.BayesianMLPRegressor(hidden=4, method=method).fit(X, Y[:, 0])))
    expected = (hp.sample(X, Y, hidden=4) if method == "mcmc" else hp.fit(X, Y, hidden=4, method=method)).predict(X)
    np.testing.assert_allclose(estimator.predict(X, return_std=True), expected[["mean", "sd"]].T)


def test_pipelines_and_cross_validation():
    pipeline = make_pipeline(RobustScaler(), hp.BayesianMLPRegressor(hidden=4))
    assert cross_val_score(pipeline, X, Y[:, 0], cv=KFold(3, shuffle=True, random_state=0)).min() > 0.8
    mean, sd = pipeline.fit(X, np.hstack([Y, -Y])).predict(X, return_std=True)
    assert mean.shape == sd.shape == (40, 2)


def test_uncertified_draws_warn():
    with pytest.warns(ConvergenceWarning, match="not certified"):
        hp.BayesianMLPRegressor(hidden=2, method="mcmc", draws=50, max_draws=50).fit(X, Y[:, 0])


def test_it_keeps_names_and_refuses_rows_in_another_order():
    x, y = hp.datasets.robot_arm(rows=20)
    x = x.rename(columns={"x1": "shoulder", "x2": "elbow"})
    net = hp.BayesianMLPRegressor(hidden=0).fit(x, y["y2"])
    table = net.result_.predict(x[["elbow", "shoulder"]])
    assert set(table["target"]) == {"y2"}
    np.testing.assert_allclose(table["mean"], net.predict(x))
    with pytest.raises(hp.InputError, match="different orders"):
        net.fit(x, y["y2"][::-1])


def test_coefficients_are_those_of_weighted_least_squares():
    rng = np.random.default_rng(0)
    x, weights = np.insert(rng.normal(5, [1, 30], (40, 2)), 1, 7.0, axis=1), rng.uniform(0.2, 5, 40)
    y = x @ rng.normal(size=(3, 2)) + rng.normal(size=(40, 2))
    for target in (y, y[:, 0]):
        with pytest.warns(hp.HyperpriorWarning, match="constant"):
            ours = hp.BayesianMLPRegressor(hidden=0, alpha="fixed:1e-8").fit(x, target, sample_weight=weights)
        theirs = LinearRegression().fit(x, target, sample_weight=weights)
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6, strict=True)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5, strict=True)
    assert not hasattr(hp.BayesianMLPRegressor(hidden=2).fit(X, Y[:, 0]), "coef_")


@pytest.mark.parametrize("classes", [2, 3])
def test_coefficients_are_those_of_logistic_regression_on_counted_rows(classes):
    rng = np.random.default_rng(0)
    x, counts = rng.normal(1, [1, 3], (90, 2)), rng.integers(0, 4, 90)
    y = (x @ rng.normal(0, 0.5, (2, classes)) + rng.gumbel(size=(90, classes))).argmax(1)
    ours = hp.BayesianMLPClassifier(hidden=0, alpha="fixed:1e-6").fit(x, y, sample_weight=counts)
    theirs = LogisticRegression(C=1e8, tol=1e-10).fit(x, y, sample_weight=counts)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3, strict=True)
    with pytest.raises(hp.InputError, match="whole numbers"):
        ours.fit(x, y, sample_weight=counts / 2)


def test_scikit_learns_names_replace_seed_and_cores():
    def seed(**parameters):
        return hp.BayesianMLPRegressor(hidden=0, **parameters).fit(X, Y[:, 0]).result_.summary["seed"]

    assert (seed(seed=3, cores=1), seed(seed=3, random_state=5, n_jobs=-1)) == (3, 5)
    assert seed(random_state=np.random.RandomState(1)) == seed(random_state=np.random.RandomState(1)) != 0
    with pytest.raises(hp.InputError, match="n_jobs"):
        seed(n_jobs=0)
