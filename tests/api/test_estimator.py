import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hyperprior as hp

X, Y = (frame.to_numpy() for frame in hp.datasets.sine())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        hp.BayesianMLPRegressor(hidden=2, restarts=2),
        hp.BayesianMLPRegressor(hidden=0, method="mcmc", draws=100, max_draws=100),
        # On the checks' pure noise, the closed form has an interior mode only if α cannot run away.
        hp.BayesianMLPRegressor(hidden=0, method="exact", alpha="fixed:1", beta="loguniform:0.01,1e10"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["evidence", "exact", "mcmc"])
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
